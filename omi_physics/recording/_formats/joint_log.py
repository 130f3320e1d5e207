"""Joint logs as CSV or JSON Lines, written as the run goes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._util.files import PathLike, atomic_write_text, suffix_of
from ..._util.spreadsheet import csv_line, text_field
from .jsonl import json_line

if TYPE_CHECKING:
    from ..joint_log import JointLog

# What a log has for each frame and entry.
READINGS = (
    "position", "velocity", "effort", "force", "torque", "peak_force", "peak_torque", "active",
)
_LABELS = ("node", "name", "axis")
_VECTORS = {name: [f"{name}_{axis}" for axis in "xyz"] for name in ("force", "torque")}
_HEADER = ["step", "time", *_LABELS, *(h for r in READINGS for h in _VECTORS.get(r, [r])), "format"]


@contextmanager
def joint_writer(path: PathLike) -> Iterator[Callable[[JointLog], None]]:
    """Yields `write(log)`, for consecutive parts of a run. The file appears when the block ends."""
    is_csv = suffix_of(path, (".csv", ".jsonl"), "a joint log", streamed=".csv") == ".csv"
    lines = _csv_lines if is_csv else _json_lines
    with atomic_write_text(path) as file:
        if is_csv:
            file.write(csv_line([*_HEADER]))
        yield lambda log: file.writelines(lines(log))


def _csv_lines(log: JointLog) -> Iterator[str]:
    """Yields a line for each frame and entry. Numbers keep every bit, and NaN is an empty cell."""
    named = zip(log.node.tolist(), log.name.tolist(), log.axis.tolist(), strict=True)
    labels = [f"{node},{text_field(name)},{axis}" for node, name, axis in named]
    for frame, (step, time) in enumerate(zip(log.step.tolist(), log.time.tolist(), strict=True)):
        table = np.column_stack([getattr(log, reading)[frame] for reading in READINGS])
        for label, (*numbers, active) in zip(labels, table.tolist(), strict=True):
            cells = ",".join(map(repr, numbers)).replace("nan", "")
            yield f"{step},{time!r},{label},{cells},{active:.0f},{log.format}\n"


def _json_lines(log: JointLog) -> Iterator[str]:
    """Yields a line for each frame, in which NaN is null."""
    labels = {label: getattr(log, label).tolist() for label in _LABELS}
    for frame, (step, time) in enumerate(zip(log.step.tolist(), log.time.tolist(), strict=True)):
        state = {reading: _with_nulls(getattr(log, reading)[frame]) for reading in READINGS}
        yield json_line({"format": log.format, "step": step, "time": time} | labels | state)


def _with_nulls(values: Any) -> Any:
    cells = values.astype(object)
    cells[~np.isfinite(values)] = None
    return cells.tolist()
