"""Trajectories as CSV, with one line for each frame and body.

The reader also accepts a file that a spreadsheet saved again, or that another program wrote.
"""

from __future__ import annotations

import csv
import itertools
import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from ..._util.checks import Floats
from ..._util.files import PathLike, atomic_write_text, reading_text
from ..._util.spreadsheet import header_candidates, text_field, unescape_formula
from .columns import malformed, normalize_name, validate_columns

if TYPE_CHECKING:
    from ..trajectory import Trajectory
    from . import Write

HEADINGS = {  # the CSV columns that hold each vector
    "position": ("x", "y", "z"),
    "orientation": ("qx", "qy", "qz", "qw"),
    "linear_velocity": ("vx", "vy", "vz"),
    "angular_velocity": ("wx", "wy", "wz"),
}
_HEADER = ("step", "time", "node", "name", *itertools.chain(*HEADINGS.values()), "awake")
_NEEDED = ("time", "name", "x", "y", "z")
_SYNONYMS = {"t": "time", "body": "name"}
_SI_UNIT = re.compile(r"\s*[(\[](?:s|m|m/s|rad/s)[)\]]$")
_BOOLEANS = {"true": 1.0, "false": 0.0}


@contextmanager
def writer(path: PathLike) -> Iterator[Write]:
    """Yields `write(batch)`, which appends the batch's frames. Numbers keep every bit."""
    row = "%s%s" + "%r," * sum(map(len, HEADINGS.values())) + "%d\n"

    def write(batch: Trajectory) -> None:
        named = zip(batch.node.tolist(), batch.name.tolist(), strict=True)
        bodies = [f"{node},{text_field(name)}," for node, name in named]
        for frame, step in enumerate(batch.step.tolist()):
            when = itertools.repeat(f"{step},{float(batch.time[frame])!r},")
            state = np.column_stack([getattr(batch, c)[frame] for c in (*HEADINGS, "awake")])
            file.writelines(map(row.__mod__, zip(when, bodies, *state.T.tolist(), strict=False)))

    with atomic_write_text(path) as file:
        file.write(",".join(_HEADER) + "\n")
        yield write


def read(path: PathLike) -> dict[str, Any]:
    """Reads a CSV file whose lines may be in any order, and returns its validated columns."""
    with reading_text(path) as file:
        try:
            names, body, table = _read_rows(path, file)
        except csv.Error as error:
            raise malformed(path, f"is not CSV: {error}") from None
    if not names:
        raise malformed(path, "has a header but no rows")
    if not np.isfinite(table["time"]).all():
        raise malformed(path, "its times must be finite")
    times, frame = np.unique(table["time"], return_inverse=True)
    order = _grid_order(path, times, names, frame * len(names) + body)
    grid = {heading: values[order].reshape(len(times), -1) for heading, values in table.items()}
    columns: dict[str, Any] = {"time": times, "name": names}
    for column, headings in HEADINGS.items():
        absent = [heading for heading in headings if heading not in grid]
        if not absent:
            columns[column] = np.stack([grid[heading] for heading in headings], axis=-1)
        elif len(absent) < len(headings):
            raise malformed(path, f"has a part of {', '.join(headings)}: add {', '.join(absent)}")
    for column, pick in (("step", np.s_[:, 0]), ("node", np.s_[0]), ("awake", np.s_[:])):
        if column in grid:
            if not (np.abs(grid[column]) < 2**53).all():
                raise malformed(path, f"{column} must hold whole numbers")
            columns[column] = grid[column][pick]
    return validate_columns(path, columns)


def _find_header(path: PathLike, file: TextIO) -> tuple[int, str, list[str]]:
    """Reads up to the header, and returns its line number, the delimiter and the headings."""
    for number, delimiter, cells in header_candidates(file):
        headings = [_SI_UNIT.sub("", cell.strip().lower()) for cell in cells]
        headings = [h if _SYNONYMS.get(h, h) in headings else _SYNONYMS[h] for h in headings]
        if set(_NEEDED) <= set(headings):
            for heading in _HEADER:
                if headings.count(heading) > 1:
                    raise malformed(path, f"has two columns called {heading}; remove one")
            return number, delimiter, headings
    raise malformed(path, f"needs a header row with {', '.join(_NEEDED)}, in seconds and metres")


def _read_rows(path: PathLike, file: TextIO) -> tuple[list[str], Any, dict[str, Floats]]:
    """Returns the bodies' names, each line's index into them, and the numbers by heading."""
    header_line, delimiter, headings = _find_header(path, file)
    numeric = {h: headings.index(h) for h in _HEADER if h in headings and h != "name"}
    name_at, width = headings.index("name"), max(headings.index("name"), *numeric.values()) + 1
    names: dict[str, int] = {}
    body, values = array("q"), array("d")
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if not any(map(str.strip, row)):
            continue
        line = header_line + rows.line_num
        if len(row) < width or any(map(str.strip, row[len(headings) :])):
            raise malformed(path, f"line {line} has {len(row)} cells, the header {len(headings)}")
        body.append(names.setdefault(normalize_name(row[name_at]), len(names)))
        try:
            values.extend([float(row[at]) for at in numeric.values()])
        except ValueError:
            values.extend([_number(path, line, h, row[at]) for h, at in numeric.items()])
    table = np.frombuffer(values).reshape(-1, len(numeric)).T
    by_heading = dict(zip(numeric, table, strict=True))
    return list(map(unescape_formula, names)), np.asarray(body), by_heading


def _number(path: PathLike, line: int, heading: str, cell: str) -> float:
    """Parses a number as a spreadsheet may write it: with a decimal comma, or as TRUE or FALSE."""
    text = cell.strip().lower()
    if heading == "awake" and text in _BOOLEANS:
        return _BOOLEANS[text]
    try:
        # Steps and nodes are whole numbers, so there a comma separates thousands.
        return float(text.replace(",", "" if heading in ("step", "node") else "."))
    except ValueError:
        raise malformed(path, f"line {line}: {heading} must be a number, not {cell!r}") from None


def _grid_order(path: PathLike, times: Floats, names: list[str], cell: Any) -> Any:
    """Returns the permutation that sorts the lines by frame and then by body.

    `cell` is frame * len(names) + body for each line. Raises InputError unless each pair of a frame
    and a body has exactly one line.
    """
    order = np.argsort(cell, kind="stable")
    found = np.append(cell[order], len(times) * len(names))
    wrong = np.flatnonzero(found != np.arange(len(found)))
    if not len(wrong):
        return order
    # The first mismatch is a repeated cell if it is too small, and else follows a missing one.
    repeated = found[wrong[0]] < wrong[0]
    frame, body = divmod(int(min(found[wrong[0]], wrong[0])), len(names))
    problem = "two rows" if repeated else "no row"
    cure = "were the times rounded?" if repeated else "each body needs one in each frame"
    similar = [name for name in names if name.strip() == names[body].strip()]
    if len(similar) > 1 and not repeated:
        cure = f"{similar[0]!r} and {similar[1]!r} differ by a space, so they are two bodies"
    raise malformed(path, f"{names[body]!r} has {problem} at time {times[frame]:g}; {cure}")
