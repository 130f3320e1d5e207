"""Printing: results go to stdout; diagnostics and progress go to stderr."""

from __future__ import annotations

import dataclasses
import errno
import io
import json
import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import click

from omi_physics._util.files import is_stdout, naming_errors
from omi_physics.diagnostics import Diagnostic

# Exit statuses.
FINDINGS = 1  # the command worked, and found a failure or a difference
MISUSE = 2  # a wrong argument, or an input that cannot be used

JSON_FORMAT = 1  # the version of the output of `--format json`
_PROGRESS_DELAY = 0.8  # s: shorter work shows no bar, and does not pay for importing rich
_PROGRESS_REFRESH = 0.1  # s
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escapes the control characters in `text`, so that a node's name cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_text(text: str) -> None:
    """Prints text to stdout, with its control characters escaped."""
    _print_result(printable(text))


def _print_result(text: str) -> None:
    """Prints to stdout, or to stderr if the command was given stdout as an output file."""
    context = click.get_current_context(silent=True)
    values = context.params.values() if context else ()
    given = (each for value in values for each in (value if type(value) is tuple else [value]))
    is_taken = any(isinstance(each, PurePath) and is_stdout(each) for each in given)
    try:
        with naming_errors("standard output"):
            click.echo(text, err=is_taken)
    except OSError as error:
        sys.stdout = io.StringIO()  # or Python would fail to flush it once more at exit
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # its word for a closed pipe
            raise BrokenPipeError(errno.EPIPE, "the reader has left") from None
        raise


def log_progress(text: str) -> None:
    """Prints a line of progress to stderr, unless that is a terminal, which shows a bar."""
    if not sys.stderr.isatty():
        click.echo(printable(text).replace("\n", "\\n"), err=True)


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """Prints each diagnostic on one line of stderr."""
    for diagnostic in diagnostics:
        click.echo(printable(str(diagnostic)).replace("\n", "\\n"), err=True)


def print_json(result: Mapping[str, Any]) -> None:
    """Prints one JSON object. It may hold dataclasses, arrays and paths; NaN becomes null."""
    _print_result(json.dumps(_json_value({"format": JSON_FORMAT, **result}), indent=2))


def _json_value(value: Any) -> Any:
    """Converts a value, and all within it, to types that `json` can write."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: _json_value(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, PurePath):
        return value.as_posix()
    return _json_value(value.tolist()) if hasattr(value, "tolist") else value


def github_annotation(level: str, path: str, title: str, message: str) -> str:
    """Formats a GitHub Actions annotation. `level` is 'error', 'warning' or 'notice'."""

    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", text)

    place = f"file={escaped(path, ':,')},title={escaped(title, ':,')}"
    return f"::{level} {place}::{escaped(message, '')}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Formats a count with its noun: "1 body" or "2 bodies". The default plural adds an s."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def mass_range(masses: list[float], digits: int) -> str:
    """Formats masses as "2 kg", or as "2 to 5 kg" if they differ."""
    ends = dict.fromkeys(f"{mass:.{digits}g}" for mass in (min(masses), max(masses)))
    return f"{' to '.join(ends)} kg"


def aligned(rows: list[tuple[str, ...]]) -> Iterable[str]:
    """Yields a table's lines and then a blank one. The first two columns are aligned left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{c:{'<' if i < 2 else '>'}{widths[i]}}" for i, c in enumerate(row))
    yield ""


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `report(done, total)`. On a terminal, a bar appears once work has taken a while."""
    latest = [0, 0]
    finished = threading.Event()

    def report(done: int, total: int) -> None:
        latest[:] = done, total

    def show() -> None:
        if finished.wait(_PROGRESS_DELAY):
            return
        from rich.console import Console
        from rich.progress import Progress, TimeElapsedColumn

        columns = *Progress.get_default_columns(), TimeElapsedColumn()
        quiet: dict[str, Any] = dict.fromkeys(("redirect_stdout", "auto_refresh"), False)
        with Progress(*columns, console=Console(stderr=True), transient=True, **quiet) as bar:
            task = bar.add_task(description, total=None)  # it pulses until something is done
            while not finished.wait(_PROGRESS_REFRESH):
                done, total = latest
                bar.update(task, completed=done, total=total if done else None, refresh=True)

    drawer = threading.Thread(target=show, daemon=True)
    if sys.stderr.isatty():
        drawer.start()
    try:
        yield report
    finally:
        finished.set()
        if drawer.ident is not None:
            drawer.join()
