"""Motors: joints that constrain nothing, and only apply torque between two bodies."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

import numpy as np

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from ..model import Joint
from .interface import World
from .presets import ALL_AXES, Preset, Z, axes_with_z, constant_drive, perpendicular
from .rows import DriveRole, RowSet, as_heading, rows_of


def heading_rows(joint: Joint) -> RowSet:
    """Returns the rows of an AngularMotor with this description."""
    return RowSet.of(map(as_heading, rows_of(joint).rows))


def motor_rows(joint: Joint) -> RowSet:
    """Returns the rows of a MotorJoint with this description."""
    rows = rows_of(joint).rows
    # A second row on each axis applies no torque, and only counts the turns.
    counters = [row._replace(max_force=0.0, role=DriveRole.NONE) for row in rows]
    return RowSet.of([*map(as_heading, rows), *counters])


class MotorJoint(Preset):
    """Applies constant `torques` to b about up to three axes, and the opposite to a.

    The axes are given in world coordinates, and then turn with a.
    """

    _RESISTED_AXES = (3, 4, 5)

    def __init__(self, a: int, b: int, axes: Sequence[Vec], torques: Sequence[float]) -> None:
        super().__init__(a, b)
        if not 1 <= len(axes) <= 3:
            raise FieldError("axes", f"must number from 1 to 3, not {len(axes)}")
        first, *others = given = [checks.direction("axes", axis) for axis in axes]
        apart = others and abs(mathutil.dot(first, others[0])) < 1 - 1e-6
        second = perpendicular(first, others[0] if apart else None)
        self._axes = mathutil.quat_from_axes(first, second)
        self._local = mathutil.quat_rotate(mathutil.quat_conjugate(self._axes), given)
        self.torques = torques

    @property
    def torques(self) -> Sequence[float]:
        """The torque about each axis, in N·m. To change one, assign the whole sequence."""
        return self._torques

    @torques.setter
    def torques(self, torques: Sequence[float]) -> None:
        if len(torques) != len(self._local):
            raise FieldError("torques", f"must be one for each of the {len(self._local)} axes")
        self._torques = tuple(checks.amount("torques", torque) for torque in torques)

    def axis(self, world: World, index: int) -> Floats:
        """Returns one of the axes in world coordinates, as it now lies on `a`."""
        return mathutil.quat_rotate(self._world_frame(world, 0)[1], self._local[index])

    def angle(self, world: World, index: int) -> float:
        """Returns b's angle about one axis, in radians.

        Whole turns are counted if the axes are at right angles to each other.
        """
        turn, local = self._relative_rotation(world), self._local[index]
        nearest = int(np.abs(local).argmax())
        sign = 1.0 if local[nearest] > 0 else -1.0
        angle = 2 * mathutil.atan2(float(mathutil.dot(turn[:3], local)), turn[3])
        return sign * self._unwrap(world, nearest, sign * angle)

    def angle_rate(self, world: World, index: int) -> float:
        """Returns b's angular velocity relative to a about one axis, in rad/s."""
        return float(mathutil.dot(self._relative_spin(world), self.axis(world, index)))

    def _description(self) -> Joint:
        total = sum(map(np.multiply, self._torques, self._local), np.zeros(3))
        return Joint([], [constant_drive("angular", axis, total[axis]) for axis in ALL_AXES])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self._default_anchor(world), self._axes),) * 2

    def _rows(self) -> RowSet:
        return motor_rows(self.joint)


class AngularMotor(Preset):
    """Spins a body about an axis of the world at `target` rad/s, with at most `max_force` N·m."""

    _FIXED = (*Preset._FIXED, "axis")
    _RESISTED_AXES = (3 + Z,)
    _SOLE_AXIS = 3 + Z

    def __init__(self, body: int, axis: Vec, target: float, max_force: float = inf) -> None:
        super().__init__(-1, body)
        self.axis, self.target, self.max_force = checks.direction("axis", axis), target, max_force

    def _description(self) -> Joint:
        return Joint([], [self._motor("angular", Z, "target", "max_force")])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self._default_anchor(world), axes_with_z(self.axis)),) * 2

    def _rows(self) -> RowSet:
        return heading_rows(self.joint)
