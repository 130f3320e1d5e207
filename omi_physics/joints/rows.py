"""Converts a joint's limits and drives to the constraint rows that the solver takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from math import inf, isfinite, pi
from typing import Any, NamedTuple

from .._util.checks import FieldError
from ..model import Joint, JointDrive, JointLimit
from ..model.joints import bounds_each_axis
from .drives import axis_number, drive_index, sole_axis

MAX_ROWS = 36  # the most that the core takes for one joint


class Coordinate(IntEnum):
    """The quantity that a row constrains. The numbers are those of the core's enum."""

    POINT = 0  # the gap between the anchors along a world axis, where all three are locked
    OFFSET = 1  # the position of b's anchor along one of a's axes
    RADIUS = 2  # the anchors' distance, leaving out `axis` unless that is -1
    COSINE = 3  # the cosine between a's `axis` and b's `other_axis`
    TWIST = 4  # the angle about one axis, counted through whole turns
    CONE = 5  # the angle between a's and b's `axis`
    ANGLE = 6  # the whole angle between the two frames
    SWING = 7  # a hinge's error: how far b's `other_axis` leans towards a's `axis`
    SPIN = 8  # no value, only the speed of rotation about `axis` of a (`other_axis` 0) or b (1)


class RowType(IntEnum):
    """How a row acts on its coordinate. The numbers are those of the core's enum."""

    LOCK = 0  # holds it at `low`
    LIMIT = 1  # keeps it between `low` and `high`
    SPRING = 2  # pulls it back to that range, and towards `target_velocity`
    FRICTION = 3  # stops it with at most `max_force`
    ROTOR = 4  # adds `damping` and the inertia `armature`


class DriveRole(IntEnum):
    """What a row is to a joint group. The numbers are those of the core's enum."""

    NONE = 0
    AXIS = 1  # the drive that takes the targets of its axis
    EXTRA = 2  # another drive on that axis, which only adds to its effort


class JointRow(NamedTuple):
    """One scalar constraint of a joint. Units are m and N, or rad and N·m."""

    coordinate: Coordinate
    axis: int
    other_axis: int
    type: RowType
    low: float = 0.0
    high: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    target_velocity: float = 0.0
    max_force: float = inf
    acceleration_mode: bool = False  # whether stiffness and damping give an acceleration
    armature: float = 0.0  # kg or kg·m²
    role: DriveRole = DriveRole.NONE
    start: float = 0.0  # a twist is first read as the angle nearest this


class RowSet(NamedTuple):
    """All the rows of one joint, in the order in which the solver takes them."""

    rows: tuple[JointRow, ...]  # locks, rotors, friction, springs and drives, and limits
    locks: int  # how many of them are locks
    layout: tuple[tuple[int, ...], ...]  # each row's first four fields, without its values
    fields: tuple[Any, ...] = ()  # those of the limits and the drives that `rows_of` was given

    @classmethod
    def of(cls, rows: Iterable[JointRow]) -> RowSet:
        """Sorts rows into a set. Raises FieldError if there are more than MAX_ROWS."""
        ordered = tuple(sorted(rows, key=lambda row: (row.type != RowType.LOCK, -row.type)))
        if len(ordered) > MAX_ROWS:
            problem = f"and drives make {len(ordered)} rows; a joint takes {MAX_ROWS}"
            raise FieldError("limits", problem)
        locks = sum(row.type == RowType.LOCK for row in ordered)
        return cls(ordered, locks, tuple(row[:4] for row in ordered))

    def started_at(self, angles: Sequence[float]) -> RowSet:
        """Returns the set with its counts of whole turns starting at these angles, by axis.

        A hinge that has no twist row takes its angle from its swing rows.
        """
        def started(row: JointRow) -> JointRow:
            if row.coordinate == Coordinate.SWING:
                return row._replace(start=angles[row.other_axis])
            is_twist = row.coordinate == Coordinate.TWIST
            return row._replace(start=angles[row.axis]) if is_twist else row

        return self._replace(rows=tuple(map(started, self.rows)))

    def description(self) -> Joint | None:
        """Returns a new copy of the description that `rows_of` made the set from, if it did."""
        if not self.fields:
            return None
        limits, drives = self.fields
        return Joint([JointLimit(*each) for each in limits], [JointDrive(*each) for each in drives])


def as_heading(row: JointRow) -> JointRow:
    """Makes a twist row measure how far b's next axis has turned about a's axis.

    That angle does not depend on how b spins about that next axis, as a wheel does while it is
    steered.
    """
    return row._replace(other_axis=(row.axis + 1) % 3)


def rows_of(joint: Joint) -> RowSet:
    """Returns the rows for a joint's description. Equal descriptions share the result."""
    return _build_rows(tuple(tuple(vars(limit).values()) for limit in joint.limits),
                       tuple(tuple(vars(drive).values()) for drive in joint.drives))


@lru_cache(maxsize=256)
def _build_rows(limits: tuple[tuple[Any, ...], ...], drives: tuple[tuple[Any, ...], ...]) -> RowSet:
    """Builds the rows from the fields of limits and drives. A locked axis gets no other row."""
    bounds = [row for values in limits for row in _limit_rows(JointLimit(*values))]
    locks = {(row.coordinate, row.axis): row for row in bounds if row.type == RowType.LOCK}
    described = [JointDrive(*values) for values in drives]
    others = [row for row in (*(_drive_row(described, i) for i in range(len(drives))), *bounds)
              if (row.coordinate, row.axis) not in locks]
    starts = {row.axis: _start_angle(row) for row in bounds if row.coordinate == Coordinate.TWIST}
    rows = (row._replace(start=starts.get(row.axis, 0.0)) for row in (*_merged(locks), *others))
    return RowSet.of(rows)._replace(fields=(limits, drives))


@lru_cache(maxsize=256)
def sole_axis_of(limits: tuple[tuple[Any, ...], ...]) -> int:
    """Does what `drives.sole_axis` does, for the fields of a joint's limits."""
    return sole_axis(Joint([JointLimit(*values) for values in limits]))


def _start_angle(row: JointRow) -> float:
    """Returns the angle near which a limited twist is first read.

    That is the middle of its range. A range over a turn wide has room for any reading, so there it
    is the angle nearest 0 that is a quarter turn inside the range.
    """
    if row.high - row.low <= 2 * pi:
        return (row.low + row.high) / 2
    return min(max(0.0, row.low + pi / 2), row.high - pi / 2)


def _limit_rows(limit: JointLimit) -> Iterator[JointRow]:
    """Yields a limit's rows: one for each axis, or one for a distance, cone or total angle."""
    hard = limit.stiffness == inf
    if not (isfinite(limit.min) or isfinite(limit.max)):
        return
    for axes, single, whole in ((limit.linearAxes, Coordinate.OFFSET, Coordinate.RADIUS),
                                (limit.angularAxes, Coordinate.TWIST, Coordinate.CONE)):
        low, high = limit.min, limit.max
        if bounds_each_axis(limit, "linear" if single == Coordinate.OFFSET else "angular"):
            measures = [(single, axis) for axis in axes]
        elif high <= 0:
            measures, low, high = [(single, axis) for axis in axes], 0.0, 0.0
        else:
            low = low if low > 0 else -inf
            measures = [(whole, 3 - sum(axes))]
            if len(axes) == 3:
                measures = [(whole, -1) if whole == Coordinate.RADIUS else (Coordinate.ANGLE, 0)]
        for coordinate, axis in measures:
            if hard:
                kind = RowType.LOCK if low == high else RowType.LIMIT
                yield JointRow(coordinate, axis, axis, kind, low, high)
            else:
                yield JointRow(coordinate, axis, axis, RowType.SPRING, low, high, limit.stiffness,
                               limit.damping)


def _drive_row(drives: list[JointDrive], index: int) -> JointRow:
    """Returns one of the drives as a spring towards its target position and velocity."""
    drive = drives[index]
    takes_targets = index == drive_index(drives, axis_number(drive.type, drive.axis))
    target = drive.positionTarget or 0.0
    return JointRow(Coordinate.OFFSET if drive.type == "linear" else Coordinate.TWIST, drive.axis,
                    drive.axis, RowType.SPRING, target, target,
                    0.0 if drive.positionTarget is None else drive.stiffness, drive.damping,
                    drive.velocityTarget or 0.0, drive.maxForce, drive.mode == "acceleration",
                    role=DriveRole.AXIS if takes_targets else DriveRole.EXTRA)


def _merged(locks: dict[tuple[Coordinate, int], JointRow]) -> list[JointRow]:
    """Returns the locks, with three linear ones as a shared point and two angular as a hinge."""
    def at_zero(coordinate: Coordinate) -> list[int]:
        return [axis for axis in range(3)
                if (coordinate, axis) in locks and locks[coordinate, axis].low == 0]

    rows, rest = [], dict(locks)
    if len(at_zero(Coordinate.OFFSET)) == 3:
        for axis in range(3):
            rows.append(rest.pop((Coordinate.OFFSET, axis))._replace(coordinate=Coordinate.POINT))
    across = at_zero(Coordinate.TWIST)[:2]
    for axis in across if len(across) == 2 else ():
        del rest[Coordinate.TWIST, axis]
        rows.append(JointRow(Coordinate.SWING, axis, 3 - sum(across), RowType.LOCK))
    return rows + sorted(rest.values())
