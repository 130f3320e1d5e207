"""2D joints, which are given in world coordinates as the bodies stand when one is added.

Each constrains only what the plane leaves free, so that none of its rows fights a body's locks.
"""

from __future__ import annotations

from dataclasses import replace
from math import inf
from typing import Any, ClassVar

import numpy as np

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, pair
from ..joints.drives import ANGULAR, EFFORT, VELOCITY_TARGET
from ..joints.interface import World
from ..joints.presets import Preset, X, Y, Z, lock
from ..joints.resistance import NO_RESISTANCE, Resistance, on_each_axis
from ..joints.sixaxis import JointLoad, SolverParams
from ..model import IDENTITY, Joint, JointLimit
from ..model.joints import JointAxis
from .plane import quat_of, to_3d


class Joint2D(Preset):
    """The base of 2D joints. It joins the bodies in rows `a` and `b`; -1 is the world.

    Its attributes and methods are those of a 3D joint, in the units of its `PhysicsWorld2D`.
    """

    _unit = 1.0  # given by the world
    _RESISTED_AXES: ClassVar[tuple[int, ...]] = (X, Y, 3 + Z)

    def __init__(self, a: int, b: int, collide_connected: bool) -> None:
        super().__init__(a, b)
        self.collide_connected = collide_connected

    def anchor_a(self, world: Any) -> Floats:
        with world._in_core() as core:
            return super().anchor_a(core)[:2] * self._unit

    def anchor_b(self, world: Any) -> Floats:
        with world._in_core() as core:
            return super().anchor_b(core)[:2] * self._unit

    def gap(self, world: Any) -> float:
        """Returns how far the anchors are outside the joint's hard linear limits."""
        with world._in_core() as core:
            return super().gap(core) * self._unit

    def load(self, world: Any) -> JointLoad:
        """Returns the last step's mean and peak load. Forces have two numbers, and torques one."""
        load, unit = super().load(world.core), self._unit
        return JointLoad(load.mean_force[:2] * unit, load.mean_torque[2:] * unit * unit,
                         load.peak_force[:2] * unit, load.peak_torque[2:] * unit * unit)

    def reaction_force(self, world: Any) -> Floats:
        """Returns the mean force that the joint applied to `b` in the last step."""
        return super().reaction_force(world.core)[:2] * self._unit

    def reaction_torque(self, world: Any, axis: Vec | None = None) -> float:
        """Returns the size of the last step's mean torque about the anchor on `b`.

        With the `axis` (0, 0, 1) it has a sign, and is positive if anticlockwise.
        """
        return super().reaction_torque(world.core, axis) * self._unit * self._unit

    def _read(self, world: Any, axis: str | None, reading: int) -> float:
        with world._in_core() as core:
            value, rotates = super()._read(core, axis, reading), self._axis_number(axis) >= ANGULAR
        if not rotates:
            return value * self._unit
        return value * self._unit * self._unit if reading == EFFORT else value

    def _solver_params(self) -> SolverParams:
        params, unit = super()._solver_params(), self._unit
        return params._replace(break_force=params.break_force / unit,
                               break_torque=params.break_torque / (unit * unit))

    def _resistance(self) -> Resistance:
        given, unit = super()._resistance(), self._unit
        if given == NO_RESISTANCE:
            return given
        # Along an axis, only a force has a length in its unit. About one, all have its square.
        return Resistance._make(
            tuple(each / (linear if axis < 3 else unit * unit)
                  for axis, each in enumerate(on_each_axis(value)))
            for value, linear in zip(given, (unit, 1, 1), strict=True))

    def _frame(self, world: World, body: int, anchor: Vec | None, axes: Vec = IDENTITY) -> Frame:
        """Returns a 3D frame at the anchor, or at the body's centre of mass if there is none."""
        if anchor is not None:
            return to_3d("anchor", anchor, self._unit), axes
        if body == -1:
            raise FieldError("anchor", "is needed at the end that is the world")
        return world.center_of_mass(body), axes


class PinJoint(Joint2D):
    """Makes two bodies share a point, about which they can turn.

    The stops and the motor act on b's angle relative to a, which is 0 when the joint is added.
    """

    _SOLE_AXIS = 3 + Z
    # `motor_torque` is not the drive's own setting, as it is in the world's unit.
    _MOTORS = {"motor_speed": (3 + Z, VELOCITY_TARGET)}

    def __init__(
        self, a: int, b: int, anchor: Vec, *, lower: float = -inf, upper: float = inf,
        motor_speed: float = 0.0, motor_torque: float = 0.0, collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self.anchor, self.lower, self.upper = pair("anchor", anchor), lower, upper
        self.motor_speed, self.motor_torque = motor_speed, motor_torque

    def angle(self, world: Any) -> float:
        """Returns b's angle relative to a, in radians, counted through whole turns."""
        with world._in_core() as core:
            return self._twist(core, Z)

    def angle_rate(self, world: Any) -> float:
        """Returns the rate of change of the angle, in rad/s."""
        with world._in_core() as core:
            return float(self._relative_spin(core)[Z])

    def _free_axis(self) -> JointAxis:
        return JointAxis("angular", Z)

    def _description(self) -> Joint:
        motor = self._motor("angular", Z, "motor_speed", "motor_torque")
        return Joint([lock((X, Y)), self._stops("angular", Z, "lower", "upper")],
                     [replace(motor, maxForce=motor.maxForce / (self._unit * self._unit))])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return (self._frame(world, self.b, self.anchor),) * 2


class WeldJoint(Joint2D):
    """Welds two bodies together."""

    def __init__(self, a: int, b: int, *, collide_connected: bool = False) -> None:
        super().__init__(a, b, collide_connected)

    def _description(self) -> Joint:
        return Joint([lock((X, Y), (Z,))])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self._default_anchor(world), IDENTITY),) * 2


class SpringJoint(Joint2D):
    """A spring between two anchors, with a `rest_length` that is by default their distance.

    An anchor that is left out is its body's centre of mass. `stiffness` is force per length and
    `damping` force per speed, so neither depends on the length unit. Infinite stiffness makes a
    rod.
    """

    _RESISTED_AXES = ()

    def __init__(
        self, a: int, b: int, anchor_a: Vec | None = None, anchor_b: Vec | None = None, *,
        rest_length: float | None = None, stiffness: float = 100.0, damping: float = 1.0,
        collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self._anchors = [None if anchor is None else pair(name, anchor)
                         for name, anchor in (("anchor_a", anchor_a), ("anchor_b", anchor_b))]
        self.rest_length, self.stiffness, self.damping = rest_length, stiffness, damping

    def _bind(self, world: World) -> None:
        super()._bind(world)
        if self.rest_length is None:
            self.rest_length = float(mathutil.length(self._offset(world))) * self._unit

    def _description(self) -> Joint:
        rest = checks.amount("rest_length", self.rest_length, 0) / self._unit
        return Joint([JointLimit((X, Y), (), rest, rest, self.stiffness, self.damping)])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        on_a, on_b = self._anchors
        return self._frame(world, self.a, on_a), self._frame(world, self.b, on_b)


class GrooveJoint(Joint2D):
    """Keeps b's point `anchor` in a groove on a, from `start` to `end`. b is free to turn."""

    _FIXED = (*Joint2D._FIXED, "start", "end")

    def __init__(
        self, a: int, b: int, start: Vec, end: Vec, anchor: Vec | None = None, *,
        collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self.start, self.end, self.anchor = pair("start", start), pair("end", end), anchor
        if self.start == self.end:
            raise FieldError("end", f"must differ from start, but both are {self.start}")

    def _groove(self) -> Floats:
        """Returns the vector from the groove's start to its end, in 3D."""
        return np.subtract(to_3d("end", self.end, self._unit),
                           to_3d("start", self.start, self._unit))

    def _description(self) -> Joint:
        return Joint([lock((Y,)), JointLimit((X,), (), 0, float(mathutil.length(self._groove())))])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        x, y, _ = self._groove()
        axes = quat_of(mathutil.atan2(y, x))
        return (self._frame(world, self.a, self.start, axes),
                self._frame(world, self.b, self.anchor, axes))
