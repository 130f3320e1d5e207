"""Safe access to users' files: outputs are written atomically and never overwrite an input."""

from __future__ import annotations

import io
import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeAlias

from ..diagnostics import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_STDOUT = 1  # the file descriptor
_temporary_files: dict[Path, _Output | None] = {}  # of unfinished outputs; None until it is open


def is_stdout(path: PathLike) -> bool:
    """Tells whether `path` leads to this process's standard output, as /dev/stdout does."""
    try:
        found = os.stat(path)
        # Windows gives every pipe and device the number 0.
        return found.st_ino != 0 and os.path.samestat(found, os.fstat(_STDOUT))
    except (OSError, ValueError):
        return False


def is_stream(path: PathLike) -> bool:
    """Tells whether `path` is a pipe, a device or standard output, which cannot be replaced."""
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) or is_stdout(path)


def check_writable(path: PathLike) -> None:
    """Raises InputError if `path` is a folder, its folder is missing, or Windows has it locked.

    Call it before long work, so that the mistake shows at once.
    """
    if Path(path).is_dir():
        raise InputError("unwritable", f"cannot write {path}: it is a folder")
    if not Path(path).parent.is_dir():
        raise InputError("unwritable", f"cannot write {path}: its folder does not exist")
    if os.name == "nt" and Path(path).is_file() and not is_stream(path):
        try:
            open(path, "r+b").close()
        except PermissionError:
            problem = "it is read-only, or open in another program; close it there"
            raise InputError("unwritable", f"cannot write {path}: {problem}") from None


@contextmanager
def naming_errors(path: PathLike) -> Iterator[None]:
    """Gives `path` as the file name of an OSError that has none, as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = os.fspath(path)
        raise


class _Output(io.FileIO):
    """An output file whose errors name `path`, which the user gave, and not a temporary file."""

    def __init__(self, file: PathLike | int, mode: str, path: PathLike) -> None:
        self._path, self._is_stream = path, mode == "wb"
        try:
            super().__init__(file, mode)
        except OSError as error:
            raise InputError("unwritable", f"cannot write {path}: {error.strerror}") from None

    def seekable(self) -> bool:
        return not self._is_stream  # standard output may be a file that is only appended to

    def write(self, data: Any) -> int:
        with naming_errors(self._path):
            return super().write(data)

    def close(self) -> None:
        with naming_errors(self._path):
            super().close()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a temporary binary file that replaces `path` if the block ends without an exception.

    So the output appears whole or not at all. A symbolic link is followed, and a file that is
    replaced keeps its permissions. A stream is written to directly.
    """
    check_writable(path)
    if is_stream(path):
        stream = os.dup(_STDOUT) if is_stdout(path) else path
        with io.BufferedWriter(_Output(stream, "wb", path)) as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".omi-sim-{os.urandom(6).hex()}.tmp")
    _temporary_files[temporary] = None
    try:
        _temporary_files[temporary] = output = _Output(temporary, "xb", path)
        with io.BufferedWriter(output) as file:
            yield file
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        _replace(temporary, target, path)
    finally:
        _remove_temporary(temporary)


def _replace(finished: Path, target: Path, path: PathLike) -> None:
    """Renames a finished file to `target`, or else keeps it beside that and raises InputError."""
    try:
        finished.replace(target)
    except OSError as error:
        _temporary_files.pop(finished, None)
        with suppress(OSError):
            name = f"{target.stem}-{os.urandom(3).hex()}{target.suffix}"
            finished = finished.rename(target.with_name(name))
        message = (
            f"cannot replace {path}: {error.strerror}; it may be open in another program, "
            f"so the output is in {finished}"
        )
        raise InputError("unwritable", message) from None


def _remove_temporary(temporary: Path) -> None:
    if temporary in _temporary_files:
        with suppress(OSError):
            if sys.platform == "win32" and (output := _temporary_files.get(temporary)):
                output.close()  # Windows does not delete a file that is open
        with suppress(OSError):  # it has been renamed, or was never made
            temporary.unlink()
        _temporary_files.pop(temporary, None)


def remove_temporary_files() -> None:
    """Deletes the temporary file of every unfinished output, for a process that is about to end."""
    for temporary in _temporary_files.copy():
        _remove_temporary(temporary)


@contextmanager
def atomic_write_text(path: PathLike) -> Iterator[TextIO]:
    """Like `atomic_write`, for UTF-8 text with the same line ends on every system."""
    with (
        atomic_write(path) as file,
        io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text,
    ):
        yield text


@contextmanager
def reading_text(path: PathLike) -> Iterator[TextIO]:
    """Opens a UTF-8 file, with or without a byte-order mark. A failed read raises InputError."""
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise InputError("unreadable", f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("not-utf-8", f"{path} is not UTF-8 text; save it as UTF-8") from None


def same_file(a: PathLike, b: PathLike) -> bool:
    """Tells whether two paths name the same file, which need not exist yet."""
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.realpath(a) == os.path.realpath(b)


def refuse_overwrite(
    output: PathLike, inputs: Iterable[PathLike], cure: str = "choose another name"
) -> None:
    """Raises an InputError if writing `output` would destroy one of `inputs`."""
    if any(same_file(output, path) for path in inputs):
        raise InputError("output-is-input", f"{output} is an input of this command; {cure}")


def suffix_of(path: PathLike, known: Collection[str], role: str, streamed: str = "") -> str:
    """Returns the suffix of `path` in lower case, or raises InputError if it is not in `known`.

    `role` completes the message "PATH cannot be ...", as in "a trajectory". `streamed` is the
    result for a stream whose name has no suffix, such as /dev/stdout.
    """
    suffix = Path(path).suffix.lower() or (streamed if streamed and is_stream(path) else "")
    if suffix not in known:
        raise InputError(
            "unknown-format", f"{path} cannot be {role}: its name must end in {', '.join(known)}"
        )
    return suffix
