"""The set of a world's bodies: which rows are in use, and the record of the body in each."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import model
from .._core.api import editing
from .._core.api.engine import Engine
from .._core.parts.body_rows import BodyRows
from .._interchange.frames import Frame, relative_frame
from .._util import checks
from .._util.checks import FieldError, Floats
from ..contactevents import BodyRef
from ._body_records import BodyRecord
from ._shapes import ShapeTable
from ._tables import ReadOnlyList, Saved


class BodyTemplate(NamedTuple):
    """Everything about a body except its pose and its handle. Like bodies share one template."""

    record: BodyRecord
    for_core: tuple[Any, ...]  # as `editing.add_body` takes it


class BodySet(BodyRows):
    """A world's bodies. A body's row is its index here, in the columns and in the core.

    The row of a removed body is used again, lowest first, and its generation is then one higher.
    A parameter named `i` is checked, and one named `row` must have been.
    """

    def __init__(self, engine: Engine, shapes: ShapeTable) -> None:
        self._engine, self._shapes = engine, shapes
        self.records = ReadOnlyList[BodyRecord | None]()  # None where a body was removed
        self.generations: list[int] = []
        self.flagged: set[int] = set()  # the rows that are reported at the level 'flagged'
        self._free_rows: list[int] = []  # a heap
        self._children: dict[int, tuple[int, ...]] = {}  # the attached bodies, by parent
        self.attachments: dict[int, Frame] = {}  # each attached body's pose in its parent

    def save(self) -> Saved:
        return (tuple(self.records), tuple(self.generations), self.flagged.copy(),
                tuple(self._free_rows), self._children.copy(), self.attachments.copy())

    def restore(self, saved: Saved) -> None:
        records, generations, flagged, free_rows, children, attachments = saved
        earlier = self.records
        self.records, self.generations = ReadOnlyList(records), list(generations)
        self.flagged, self._free_rows = flagged.copy(), list(free_rows)
        self._children, self.attachments = children.copy(), attachments.copy()
        self._show_records(0, earlier)

    @property
    def live_count(self) -> int:
        """The number of bodies, not counting removed ones."""
        return len(self.records) - len(self._free_rows)

    def check_rows(self, rows: ArrayLike) -> NDArray[np.intp]:
        """Returns rows as an array, if all are in range. Those of removed bodies are allowed."""
        chosen = np.array(rows, np.intp).reshape(-1)
        if len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(self.records):
            raise IndexError(f"rows must be from 0 to {len(self.records) - 1}")
        return chosen

    def ref(self, i: int) -> BodyRef:
        """Returns a body's row with its generation. For an empty row, that of its last body."""
        try:
            row = self.check_row(i)
        except IndexError:
            if self.is_empty(i):
                return BodyRef(int(i), self.generations[i] - 1)
            raise
        return BodyRef(row, self.generations[row])

    def is_empty(self, i: int) -> bool:
        """Returns whether a row's body has been removed, and no other has taken its place."""
        return 0 <= operator.index(i) < len(self.records) and self.records[i] is None

    def is_alive(self, ref: BodyRef) -> bool:
        """Returns whether the body that a reference was taken from is still here."""
        return (0 <= ref.index < len(self.records) and self.records[ref.index] is not None
                and self.generations[ref.index] == ref.generation)

    def instantiate_copies(
        self, template: BodyTemplate, positions: Floats, orientations: Floats, flagged: bool
    ) -> NDArray[np.intp]:
        """Adds a body at each of the checked poses, in free rows first. Returns their rows."""
        free, count = sorted(self._free_rows), len(self.records)
        reused, added = free[: len(positions)], max(0, len(positions) - len(free))
        rows = np.concatenate([np.array(reused, np.intp), np.arange(count, count + added)])
        try:
            self._append([template.record] * added)
            editing.add_bodies(self._engine, rows, positions, orientations,
                               [template.for_core] * len(rows), flagged)
        except Exception:
            self._truncate(count)
            raise
        self._free_rows = free[len(reused):]
        self._shapes.add_user(template.record, added)
        for row in reused:
            self.put(row, template.record)
        if flagged:
            self.flagged.update(rows.tolist())
        return rows

    def instantiate_each(
        self, templates: list[BodyTemplate], positions: Floats, orientations: Floats,
        handles: list[Any],
    ) -> None:
        """Adds a body for each template, in new rows at the end. Loading a scene uses this."""
        first, count = len(self.records), len(templates)
        editing.add_bodies(self._engine, np.arange(first, first + count),
                           checks.places("position", positions),
                           checks.quaternions("orientation", orientations, count),
                           [template.for_core for template in templates], False)
        self._append([_with_handle(template.record, handle)
                      for template, handle in zip(templates, handles, strict=True)])
        for template in templates:
            self._shapes.add_user(template.record)

    def reserve(self, bodies: int, colliders: int, moving: int) -> None:
        """Allocates room in the core for these totals. `moving` of the bodies are not static."""
        editing.reserve(self._engine, bodies, colliders, moving)

    def attach(self, i: int, parent: int) -> None:
        """Makes a body follow another, keeping their present relative pose."""
        row, parent = self.check_row(i), self.check_row(parent, "parent")
        record = self.get(row)
        if record.collider is not None or record.motion.type == model.DYNAMIC:
            raise FieldError("i", "must be a body with no collider that is not dynamic")
        if row == parent or record.parent >= 0 or self._children.get(row):
            raise FieldError("i", "is already attached, or has bodies attached to it")
        editing.attach(self._engine, row, parent)
        base, own = ((self._engine.read("position", each), self._engine.read("orientation", each))
                     for each in (parent, row))
        self.attachments[row] = relative_frame(base, own)
        self._children[parent] = (*self._children.get(parent, ()), row)
        self.put(row, record._replace(parent=parent))

    def remove(self, row: int) -> None:
        """Removes a body that has no joints left. Bodies that were attached to it become static."""
        for child in self._children.pop(row, ()):
            editing.detach(self._engine, child)
            del self.attachments[child]
            record = self.get(child)
            motion = replace(record.motion, type=model.STATIC)
            self.put(child, record._replace(parent=-1, motion=motion))
        if row in self.attachments:
            parent = self.get(row).parent
            editing.detach(self._engine, row)
            del self.attachments[row]
            self._children[parent] = tuple(each for each in self._children[parent] if each != row)
        self._free(row)

    def _append(self, records: list[BodyRecord]) -> None:
        list.extend(self.records, records)
        self.generations += [0] * len(records)
        self._show_records(len(self.records) - len(records))

    def _truncate(self, count: int) -> None:
        """Takes back the rows that were appended for bodies that the core did not get.

        The lists grow first, so that running out of memory leaves no body only in the core.
        """
        list.__delitem__(self.records, slice(count, None))
        del self.generations[count:]


def _with_handle(record: BodyRecord, handle: Any) -> BodyRecord:
    """Returns `record._replace(handle=handle)`, at a fifth of that call's cost."""
    motion, collider, trigger, _, parent, mass, sensor, tuning = record
    fields = motion, collider, trigger, handle, parent, mass, sensor, tuning
    return tuple.__new__(BodyRecord, fields)
