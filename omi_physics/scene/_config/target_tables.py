"""Tables of a drive's targets over time, as a .sim.toml holds them or names a CSV file of them."""

from __future__ import annotations

import bisect
import csv
import hashlib
import math
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from ..._interchange import uris
from ..._util.checks import LARGEST
from ..._util.files import reading_text
from ..._util.spreadsheet import header_candidates, unescape_formula
from ...diagnostics import InputError

JOINT_LOG_VERSION = 1  # of the format of `run --joints`, whose CSV can be read as a table
MAX_BYTES = 64 << 20  # in a table's file
MAX_COLUMNS = 100_000

_TIME = re.compile(r"(t|time)\s*([(\[]s[)\]])?")
_LOG_HEADINGS = ("name", "axis", "position")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Curve(NamedTuple):
    """Values at rising times, joined by straight lines and held before and after them."""

    times: Sequence[float]  # s
    values: Sequence[float]

    def at(self, time: float) -> float:
        """Returns the value at a time."""
        times, values = self
        after = bisect.bisect_right(times, time)
        if not 0 < after < len(times):
            return values[-1 if after else 0]
        fraction = (time - times[after - 1]) / (times[after] - times[after - 1])
        return values[after - 1] + fraction * (values[after] - values[after - 1])


class TableFile(NamedTuple):
    """A CSV file of targets that has been read."""

    path: Path
    columns: dict[str, Curve]  # by heading
    # The columns that hold no number, as of remarks. Each has the error to give if it is a joint's.
    texts: dict[str, str]

    def digest(self) -> str:
        """Returns a hash of the headings and the numbers, whatever their order and spelling."""
        found = hashlib.sha256()
        for heading, curve in sorted(self.columns.items()):
            found.update(f"{heading}\n{len(curve.times)}\n".encode())
            found.update((np.array(curve) + 0.0).astype("<f8").tobytes())  # -0 becomes 0
        return found.hexdigest()[:16]


def read_table(name: str, folder: Path, roots: Sequence[Path], pointer: str) -> TableFile:
    """Reads the file `name` in `folder`. Raises InputError unless it is a table below `roots`."""
    path = uris.locate(name.replace("%", "%25"), folder, roots, pointer)
    try:
        if path.exists() and not path.is_file():  # a folder, or a device that may never end
            raise InputError("unreadable", f"{path} is not a file")
        with reading_text(path) as file:
            if path.stat().st_size > MAX_BYTES:
                raise InputError("too-large", f"{name} has over {MAX_BYTES:,} bytes")
            return TableFile(path, *_read_columns(file))
    except (_Malformed, csv.Error) as error:
        raise InputError("table-malformed", f"{name}: {error}", pointer) from None
    except OSError as error:
        raise InputError("unreadable", f"cannot read {path}: {error.strerror}", pointer) from None
    except InputError as error:
        raise InputError(error.diagnostic.code, error.diagnostic.message, pointer) from None


class _Malformed(Exception):
    """What is wrong with a table. `read_table` adds the name of its file."""


def _read_columns(file: TextIO) -> tuple[dict[str, Curve], dict[str, str]]:
    """Returns a TableFile's `columns` and `texts`. An empty cell is no point."""
    header_line, delimiter, headings, time_at = _find_header(file)
    keys = [heading.lower() for heading in headings]
    is_log = set(_LOG_HEADINGS) <= set(keys)
    if not is_log and len(named := list(filter(None, headings))) > len(set(named)):
        twice = next(a for a, b in zip(sorted(named), sorted(named)[1:], strict=False) if a == b)
        raise _Malformed(f"it has two columns called {twice!r}; remove one")
    columns: dict[str, tuple[array[float], array[float]]] = {}
    texts: dict[str, str] = {}
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if not any(map(str.strip, row)):
            continue
        line = f"line {header_line + rows.line_num}"
        try:
            if len(row) <= time_at or any(map(str.strip, row[len(headings) :])):
                raise _Malformed(f"it has {len(row)} cells, and the header {len(headings)}")
            time = _number("time", row[time_at], delimiter)
            cells = _log_cells(keys, row) if is_log else _table_cells(headings, row, time_at)
            for heading, cell in cells:
                try:
                    value = _number(repr(heading), cell, delimiter)
                except _Malformed as error:
                    if is_log or heading in columns:
                        raise
                    texts.setdefault(heading, f"{line}: {error}")
                    continue
                if heading not in columns:
                    if len(columns) == MAX_COLUMNS:
                        raise _Malformed(f"a table may have at most {MAX_COLUMNS:,} columns")
                    columns[heading] = array("d"), array("d")
                times, values = columns[heading]
                if time < 0 or (times and time <= times[-1]):
                    after = f" after {times[-1]:g}" if times else ""
                    raise _Malformed(f"time is {time:g}{after}; times must rise, from 0 or later")
                times.append(time)
                values.append(value)
        except _Malformed as error:
            raise _Malformed(f"{line}: {error}") from None
    for heading, problem in texts.items():
        if heading in columns or not columns:
            raise _Malformed(problem)
    if not columns:
        raise _Malformed("it has a header but no targets")
    return {heading: Curve(*column) for heading, column in columns.items()}, texts


def _find_header(file: TextIO) -> tuple[int, str, list[str], int]:
    """Reads up to the header. Returns its line, the delimiter, the headings and that of time."""
    for line, delimiter, cells in header_candidates(file):
        times = [index for index, cell in enumerate(cells) if _TIME.fullmatch(cell.strip().lower())]
        if times and len(cells) > 1:
            return line, delimiter, list(map(_name, cells)), times[0]
    raise _Malformed("it needs a header row with `time`, in seconds, and the names of joints")


def _name(cell: str) -> str:
    return unicodedata.normalize("NFC", unescape_formula(cell.strip()))


def _table_cells(headings: list[str], row: list[str], time_at: int) -> Iterator[tuple[str, str]]:
    """Yields the heading and the text of each target in a row."""
    for index, (heading, cell) in enumerate(zip(headings, row, strict=False)):
        if index != time_at and cell.strip():
            if not heading:
                raise _Malformed(f"column {index + 1} has no heading; name its joint")
            yield heading, cell


def _log_cells(keys: list[str], row: list[str]) -> Iterator[tuple[str, str]]:
    """Does what `_table_cells` does for a row of a joint log, whose position is the target."""
    cells = dict(zip(keys, row, strict=False))
    version = cells.get("format", "").strip()
    if version and _number("format", version, ";") != JOINT_LOG_VERSION:
        raise _Malformed(f"it has format {version}; this omi-sim reads {JOINT_LOG_VERSION}")
    name, axis, position = (cells.get(key, "") for key in _LOG_HEADINGS)
    if position.strip():
        name = unicodedata.normalize("NFC", unescape_formula(name))
        yield f"{name}.{axis.strip().lower()}", position


def _number(what: str, cell: str, delimiter: str) -> float:
    """Parses a number with a decimal point or comma. Semicolons go with a decimal comma."""
    text = cell.strip()
    if "," in text and delimiter != ";" and _THOUSANDS.fullmatch(text):
        either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise _Malformed(f"{what} is {text!r}, which is ambiguous; write {either}")
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) <= LARGEST:
        raise _Malformed(f"{what} must be a number up to {LARGEST:g} in size, not {cell!r:.40}")
    return value
