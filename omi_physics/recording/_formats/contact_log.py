"""Contact logs as JSON Lines or CSV, written as the run goes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..._util.files import PathLike, atomic_write_text, suffix_of
from ..._util.spreadsheet import csv_line
from ..events import FIELDS, Event
from .jsonl import json_line

_VECTORS = ("point", "normal")


@contextmanager
def contact_writer(path: PathLike) -> Iterator[Callable[[list[Event]], None]]:
    """Yields `write(events)`, to call as events arrive. The file appears when the block ends."""
    is_csv = suffix_of(path, (".jsonl", ".csv"), "a contact log", streamed=".jsonl") == ".csv"
    line = _csv_line if is_csv else _json_line
    with atomic_write_text(path) as file:
        if is_csv:
            headings = {f: [f"{f}_{axis}" for axis in "xyz"] for f in _VECTORS}
            file.write(csv_line([h for f in Event._fields for h in headings.get(f, [f])]))
        yield lambda events: file.writelines(map(line, events))


def _json_line(event: Event) -> str:
    return json_line({field: getattr(event, field) for field in FIELDS[event.kind]})


def _csv_line(event: Event) -> str:
    cells: list[object] = []
    for field, value in event._asdict().items():
        cells += (value or [None] * 3) if field in _VECTORS else [value]
    return csv_line(cells)
