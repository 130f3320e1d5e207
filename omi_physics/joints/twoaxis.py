"""Joints with an axis on each body. The first is X of a's frame, and the second Y of b's."""

from __future__ import annotations

from math import inf

import numpy as np

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from ..model import Joint, JointLimit
from .interface import World
from .presets import ALL_AXES, Preset, X, Y, Z, lock, motor, perpendicular
from .rows import Coordinate, JointRow, RowSet, RowType, as_heading, rows_of
from .sixaxis import SolverParams


def universal_rows(joint: Joint, cosine: float) -> RowSet:
    """Returns a description's rows, with a fixed `cosine` between the axes for its lock on Z."""
    limits = [limit for limit in joint.limits if limit.angularAxes != (Z,)]
    rows = [as_heading(row) if row[:2] == (Coordinate.TWIST, X) else row
            for row in rows_of(Joint(limits, joint.drives)).rows]
    rows.append(JointRow(Coordinate.COSINE, X, Y, RowType.LOCK, cosine, cosine))
    return RowSet.of(row._replace(start=0.0) for row in rows)


class UniversalJoint(Preset):
    """A universal joint: the bodies share a point, and two axes keep the angle between them.

    `axis1` is fixed to a and `axis2` to b, so the spin of one shaft is carried to the other.
    """

    _RESISTED_AXES = (3 + X, 3 + Y)

    def __init__(self, a: int, b: int, anchor: Vec, axis1: Vec, axis2: Vec) -> None:
        super().__init__(a, b)
        self.anchor = checks.place("anchor", anchor)
        self._axes = checks.direction("axis1", axis1), checks.direction("axis2", axis2)
        self._cosine = float(mathutil.dot(*self._axes))
        if abs(self._cosine) > 1 - 1e-6:
            raise FieldError("axis2", "cannot be parallel to axis1")

    def axis1(self, world: World) -> Floats:
        """Returns the first axis in world coordinates, as it now lies on `a`."""
        return self._axis(world, 0, X)

    def axis2(self, world: World) -> Floats:
        """Returns the second axis in world coordinates, as it now lies on `b`."""
        return self._axis(world, 1, Y)

    def _description(self) -> Joint:
        """Locks the twist about Z, which is the nearest that glTF has to a fixed angle."""
        return Joint([lock(ALL_AXES), lock((), (Z,))])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        first, second = self._axes
        return ((self.anchor, mathutil.quat_from_axes(first, perpendicular(first, second))),
                (self.anchor, mathutil.quat_from_axes(perpendicular(second, first), second)))

    def _rows(self) -> RowSet:
        return universal_rows(self.joint, self._cosine)


class TwoAxisHingeJoint(UniversalJoint):
    """A wheel `b` that spins about `axis2`, and is steered about and sprung along `axis1`.

    The stops and motors are as for HingeJoint, numbered by their axis. The suspension is in N/m and
    N·s/m; with neither stiffness nor damping it is rigid.
    """

    _MOTORS = (motor(3 + X, "motor1_speed", "motor1_torque")
               | motor(3 + Y, "motor2_speed", "motor2_torque"))

    def __init__(
        self, a: int, b: int, anchor: Vec, axis1: Vec, axis2: Vec, lower1: float = -inf,
        upper1: float = inf, stop1_bounce: float = 0.0, stop1_erp: float = 0.2,
        motor1_speed: float = 0.0, motor1_torque: float = 0.0, motor2_speed: float = 0.0,
        motor2_torque: float = 0.0, suspension_stiffness: float = 0.0,
        suspension_damping: float = 0.0,
    ) -> None:
        super().__init__(a, b, anchor, axis1, axis2)
        self.lower1, self.upper1 = lower1, upper1
        self.stop1_bounce, self.stop1_erp = stop1_bounce, stop1_erp
        self.motor1_speed, self.motor1_torque = motor1_speed, motor1_torque
        self.motor2_speed, self.motor2_torque = motor2_speed, motor2_torque
        self.suspension_stiffness = suspension_stiffness  # N/m
        self.suspension_damping = suspension_damping  # N·s/m

    def angle1(self, world: World) -> float:
        """Returns the steering angle, in radians."""
        return self._twist(world, X)

    def angle2(self, world: World) -> float:
        """Returns the angle that the wheel has spun, in radians, counted through whole turns."""
        return self._twist(world, Y)

    def angle1_rate(self, world: World) -> float:
        """Returns the rate of steering, in rad/s."""
        return self._rates(world)[0]

    def angle2_rate(self, world: World) -> float:
        """Returns the rate of the wheel's spin, in rad/s."""
        return self._rates(world)[1]

    def _rates(self, world: World) -> tuple[float, float]:
        """Splits the relative angular velocity along the two axes, which may be oblique."""
        spin, cosine = self._relative_spin(world), self._cosine
        one, two = (float(mathutil.dot(spin, axis(world))) for axis in (self.axis1, self.axis2))
        squared = 1 - cosine * cosine
        return (one - cosine * two) / squared, (two - cosine * one) / squared

    def _twist(self, world: World, axis: int) -> float:
        turn = self._relative_rotation(world)
        if axis == X:  # where the wheel's axle points, in a's frame
            _, cosine, sine = mathutil.quat_rotate(turn, np.eye(3)[Y])
        else:  # and where the steering axis does, in the wheel's
            cosine, _, sine = mathutil.quat_rotate(mathutil.quat_conjugate(turn), np.eye(3)[X])
        return self._unwrap(world, axis, mathutil.atan2(sine, cosine))

    def _description(self) -> Joint:
        stiffness = checks.number("suspension_stiffness", self.suspension_stiffness, 0)
        damping = checks.number("suspension_damping", self.suspension_damping, 0)
        spring = JointLimit((X,), (), 0, 0, stiffness if stiffness or damping else inf, damping)
        stops = self._stops("angular", X, "lower1", "upper1")
        return Joint([lock((Y, Z)), spring, lock((), (Z,)), stops],
                     [self._motor("angular", X, "motor1_speed", "motor1_torque"),
                      self._motor("angular", Y, "motor2_speed", "motor2_torque")])

    def _solver_params(self) -> SolverParams:
        return self._with_stops("stop1_bounce", "stop1_erp")
