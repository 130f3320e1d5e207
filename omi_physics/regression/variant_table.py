"""A sweep's rows, the table that they go into, and the journal from which a sweep resumes."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from .._util.files import PathLike, atomic_write_text, naming_errors, suffix_of
from .._util.locking import locked_file
from .._util.spreadsheet import csv_line
from ..accuracy import Cause
from ..recording._formats.csv import HEADINGS
from ..recording._formats.jsonl import json_line

FORMAT = 1  # the version of the formats of the table and the journal
_POSE = (*HEADINGS["position"], *HEADINGS["orientation"])
_POSE_BYTES = struct.Struct(f"<{len(_POSE)}d")


@dataclass(frozen=True)
class VariantRow:
    """The result of one variant of a sweep. docs/sweeps.md describes the columns."""

    variant: int  # its number, from 0
    values: dict[str, Any]  # the value of each key that is varied
    nudge: int | None = None  # the number of its random start
    steps: int | None = None
    time_to_rest: float | None = None  # s; None if something still moves at the end
    moved: float | None = None  # m: the farthest that a body ends from its start
    expectations_met: int | None = None
    expectations: int | None = None
    failed: list[str] = field(default_factory=list)  # BODY.RULE
    state_hash: str | None = None
    error: str | None = None  # why the variant has no result
    poses: dict[str, list[float]] = field(default_factory=dict)  # final: x, y, z, qx, qy, qz, qw
    # What went wrong, for each cause of lost accuracy. It is not written to the table.
    accuracy_limited: dict[Cause, str] = field(default_factory=dict)


def _columns(row: VariantRow) -> dict[str, Any]:
    """Returns the fields of a row that are columns of the table."""
    return {name: value for name, value in vars(row).items() if name != "accuracy_limited"}


def table_writer(path: PathLike) -> Callable[[list[VariantRow]], None]:
    """Returns `write(rows)` for a .csv or .jsonl table. Any other suffix is refused at once."""
    is_csv = suffix_of(path, (".csv", ".jsonl"), "a sweep's table", streamed=".csv") == ".csv"

    def write(rows: list[VariantRow]) -> None:
        lines = (json_line({"format": FORMAT} | _columns(row)) for row in rows)
        with atomic_write_text(path) as file:
            file.writelines(_csv_lines(rows) if is_csv else lines)

    return write


def _csv_lines(rows: list[VariantRow]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row.poses))
    results = [name for name in _columns(rows[0]) if name not in ("variant", "values", "poses")]
    poses = [f"{name}.{part}" for name in names for part in _POSE]
    yield csv_line(["variant", *rows[0].values, *results, *poses])
    for row in rows:
        values = [json.dumps(v) if isinstance(v, list) else v for v in row.values.values()]
        cells = vars(row) | {"failed": " ".join(row.failed)}
        final = [part for name in names for part in row.poses.get(name, ("",) * len(_POSE))]
        yield csv_line([row.variant, *values, *(cells[column] for column in results), *final])


class Journal:
    """The file OUTPUT.partial, which gets each row as it is finished, so that a sweep can resume.

    Its first line has a digest of the sweep's inputs. On entry, `rows` is filled from an existing
    file with the same digest. Poses are stored in hexadecimal, as formatting them in decimal would
    be most of the cost. The file is locked while it is open, and deleted on exit if `is_complete`.
    """

    def __init__(self, output: PathLike, inputs_digest: str) -> None:
        self.path = Path(f"{output}.partial")
        self.rows: dict[int, VariantRow] = {}
        self.is_complete = False
        self._busy = f"another sweep is writing {output}; wait for it, or choose another name"
        self._heading = json_line({"format": FORMAT, "sweep": inputs_digest})

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._file = stack.enter_context(locked_file(self.path, self._busy))
            self._file.truncate(usable := self._read())
            self._append("" if usable else self._heading)
            self._close = stack.pop_all().close
        return self

    def _read(self) -> int:
        """Fills `rows`, and returns the length of the usable part of the file.

        An interruption may have cut the last line short.
        """
        self._file.seek(0)
        if self._file.readline() != self._heading.encode():
            return 0
        usable = len(self._heading)
        with suppress(ValueError, TypeError, struct.error):
            for line in takewhile(lambda line: line.endswith(b"\n"), self._file):
                row = _parse_journal_line(line)
                self.rows[row.variant] = row
                usable += len(line)
        return usable

    def __exit__(self, *_: object) -> None:
        self._close()
        if self.is_complete:
            with suppress(FileNotFoundError, PermissionError):  # the next sweep has taken it
                self.path.unlink()

    def add(self, row: VariantRow) -> None:
        """Keeps a finished row, and appends it to the file at once."""
        self.rows[row.variant] = row
        self._append(_journal_line(row))

    def _append(self, text: str) -> None:
        with naming_errors(self.path):
            self._file.write(text.encode(errors="backslashreplace"))
            self._file.flush()


def _journal_line(row: VariantRow) -> str:
    poses = {name: _POSE_BYTES.pack(*pose).hex() for name, pose in row.poses.items()}
    fields = vars(row) if row.accuracy_limited else _columns(row)
    return json_line(fields | {"poses": poses})


def _parse_journal_line(line: bytes) -> VariantRow:
    row = VariantRow(**json.loads(line))
    poses = {k: list(_POSE_BYTES.unpack(bytes.fromhex(str(v)))) for k, v in dict(row.poses).items()}
    return replace(row, poses=poses)
