"""A joint's own friction, damping and rotor inertia, and the rows that give them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from .._util.checks import FieldError
from ..model.options import PerAxis, per_axis
from .rows import Coordinate, JointRow, RowSet, RowType

SIX_AXES = (0, 1, 2, 3, 4, 5)  # along X, Y and Z, and then about them
_RIGID = 1e18  # N·s/m: friction is a damper so strong that only its maximum force matters
_LINEAR = (Coordinate.POINT, Coordinate.OFFSET)


class Resistance(NamedTuple):
    """Each field is one number for all the free axes, or one for each of the six axes."""

    friction: PerAxis = 0.0  # N or N·m
    damping: PerAxis = 0.0  # N·s/m or N·m·s/rad
    armature: PerAxis = 0.0  # kg or kg·m²


NO_RESISTANCE = Resistance()


def checked_per_axis(field: str, value: Any, axes: Collection[int]) -> PerAxis:
    """Checks a field of a Resistance, for a joint in which one number stands for `axes`."""
    checked = per_axis(field, value)
    if checked == 0 or axes == SIX_AXES or isinstance(checked, tuple):
        return checked
    if not axes:
        raise FieldError(field, "needs an axis, and this joint has none; use a SliderJoint")
    return tuple(checked if axis in axes else 0.0 for axis in SIX_AXES)


def on_each_axis(value: PerAxis) -> tuple[float, ...]:
    """Returns a field of a Resistance as six numbers."""
    return value if isinstance(value, tuple) else (value,) * 6


def with_resistance(rows: RowSet, resistance: Resistance) -> RowSet:
    """Returns the rows together with those that resist the motion of their free axes."""
    return rows if resistance == NO_RESISTANCE else _extended(rows, resistance)


@lru_cache(maxsize=256)
def _extended(rows: RowSet, resistance: Resistance) -> RowSet:
    added = []
    friction, damping, armature = map(on_each_axis, resistance)
    for axis, row in _free_axes(rows):
        if damping[axis] or armature[axis]:
            added.append(row._replace(damping=damping[axis], armature=armature[axis]))
        if friction[axis]:
            added.append(
                row._replace(type=RowType.FRICTION, damping=_RIGID, max_force=friction[axis]))
    return RowSet.of([*rows.rows, *added])._replace(fields=rows.fields)


def _free_axes(rows: RowSet) -> Iterator[tuple[int, JointRow]]:
    """Yields each of the six axes that no row locks, with a rotor's row for it.

    Rotations are about b's axes. But of just two free ones the first is about a's, as in a
    universal joint.
    """
    locked = set()
    for row in rows.rows[:rows.locks]:
        if row.coordinate in _LINEAR:
            locked.add(row.axis)
        elif row.coordinate in (Coordinate.TWIST, Coordinate.SWING):
            locked.add(3 + row.axis)
        elif row.coordinate == Coordinate.COSINE:
            locked.add(6 - row.axis - row.other_axis)
    for axis in range(3):
        if axis not in locked:
            yield axis, JointRow(Coordinate.OFFSET, axis, axis, RowType.ROTOR)
    rotations = [axis for axis in range(3) if 3 + axis not in locked]
    for axis in rotations:
        side = 0 if len(rotations) == 2 and axis == rotations[0] else 1
        yield 3 + axis, JointRow(Coordinate.SPIN, axis, side, RowType.ROTOR)
