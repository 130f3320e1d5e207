"""Joints in the plane, given in world coordinates as the bodies stand when they are added.

Each holds only what the plane leaves free, so that no row of it fights a body's locks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from math import inf

import numpy as np

from .. import checks, mathutil
from ..checks import FieldError, Floats, Vec
from ..joints import SixAxisJoint
from ..model import IDENTITY, ORIGIN, Joint, JointDrive, JointLimit
from ..world import PhysicsWorld
from .plane import lifted, pair, turned

_X, _Y, _Z, _XY = (0,), (1,), (2,), (0, 1)


class Joint2D(ABC):
    """Joins the bodies in rows `a` and `b`; -1 is the world."""

    def __init__(self, a: int, b: int, collide_connected: bool) -> None:
        self.a, self.b, self.collide_connected = a, b, collide_connected

    @abstractmethod
    def _in_space(self, core: PhysicsWorld, unit: float) -> SixAxisJoint: ...

    def _between(
        self, core: PhysicsWorld, joint: Joint, on_a: Vec, on_b: Vec, axes: Vec = IDENTITY
    ) -> SixAxisJoint:
        frames = []
        for body, anchor in ((self.a, on_a), (self.b, on_b)):
            position, orientation = _pose(core, body)
            back = mathutil.quat_conjugate(orientation)
            frames.append(
                (mathutil.quat_rotate(back, anchor - position), mathutil.quat_mul(back, axes))
            )
        return SixAxisJoint(self.a, self.b, joint, frames[0], frames[1], self.collide_connected)


class PinJoint(Joint2D):
    """The bodies share a point. Stops and the motor act on b's angle from where it was added."""

    def __init__(
        self,
        a: int,
        b: int,
        anchor: Vec,
        *,
        lower: float = -inf,
        upper: float = inf,
        motor_speed: float = 0.0,
        motor_torque: float = 0.0,
        collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self.anchor = pair("anchor", anchor)
        self.lower = checks.number("lower", lower, infinite=True)
        self.upper = checks.number("upper", upper, self.lower, infinite=True)
        self.motor_speed = checks.number("motor_speed", motor_speed)
        self.motor_torque = checks.number("motor_torque", motor_torque, 0, infinite=True)

    def _in_space(self, core: PhysicsWorld, unit: float) -> SixAxisJoint:
        limits = [JointLimit(_XY, (), 0, 0), JointLimit((), _Z, self.lower, self.upper)]
        motor = JointDrive(
            "angular",
            axis=2,
            maxForce=self.motor_torque / (unit * unit),
            velocityTarget=self.motor_speed,
            damping=inf,
        )
        anchor = lifted("anchor", self.anchor, unit)
        return self._between(
            core, Joint(limits, [motor] if self.motor_torque else []), anchor, anchor
        )


class WeldJoint(Joint2D):
    """The bodies move as one."""

    def __init__(self, a: int, b: int, *, collide_connected: bool = False) -> None:
        super().__init__(a, b, collide_connected)

    def _in_space(self, core: PhysicsWorld, unit: float) -> SixAxisJoint:
        centers = [_center(core, body) for body in (self.a, self.b) if body != -1] or [ORIGIN]
        anchor = np.add(centers[0], centers[-1]) / 2
        return self._between(core, Joint([JointLimit(_XY, _Z, 0, 0)]), anchor, anchor)


class SpringJoint(Joint2D):
    """Pulls two points towards `rest_length` apart, by default as far as they are.

    An anchor left out is its body's centre of mass. `stiffness` is force per length and `damping`
    force per speed, so neither depends on the length unit. Infinite stiffness makes a rod.
    """

    def __init__(
        self,
        a: int,
        b: int,
        anchor_a: Vec | None = None,
        anchor_b: Vec | None = None,
        *,
        rest_length: float | None = None,
        stiffness: float = 100.0,
        damping: float = 1.0,
        collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self.anchor_a, self.anchor_b = anchor_a, anchor_b
        self.rest_length = (
            None if rest_length is None else checks.number("rest_length", rest_length, 0)
        )
        self.stiffness = checks.number("stiffness", stiffness, 0, infinite=True)
        self.damping = checks.number("damping", damping, 0)

    def _in_space(self, core: PhysicsWorld, unit: float) -> SixAxisJoint:
        ends = (("anchor_a", self.anchor_a, self.a), ("anchor_b", self.anchor_b, self.b))
        on_a, on_b = (
            _center(core, body) if anchor is None else lifted(name, anchor, unit)
            for name, anchor, body in ends
        )
        length = float(mathutil.length(np.subtract(on_b, on_a)))
        length = length if self.rest_length is None else self.rest_length / unit
        spring = JointLimit(_XY, (), length, length, self.stiffness, self.damping)
        return self._between(core, Joint([spring]), on_a, on_b)


class GrooveJoint(Joint2D):
    """The point `anchor` of b slides, free to turn, in a groove on a from `start` to `end`."""

    def __init__(
        self,
        a: int,
        b: int,
        start: Vec,
        end: Vec,
        anchor: Vec | None = None,
        *,
        collide_connected: bool = False,
    ) -> None:
        super().__init__(a, b, collide_connected)
        self.start, self.end, self.anchor = pair("start", start), pair("end", end), anchor
        if self.start == self.end:
            raise FieldError("end", f"must differ from start, but both are {self.start}")

    def _in_space(self, core: PhysicsWorld, unit: float) -> SixAxisJoint:
        start = lifted("start", self.start, unit)
        run = np.subtract(lifted("end", self.end, unit), start)
        limits = [JointLimit(_Y, (), 0, 0), JointLimit(_X, (), 0, float(mathutil.length(run)))]
        anchor = (
            _center(core, self.b) if self.anchor is None else lifted("anchor", self.anchor, unit)
        )
        return self._between(
            core, Joint(limits), start, anchor, turned(mathutil.atan2(run[1], run[0]))
        )


def _pose(core: PhysicsWorld, body: int) -> tuple[Floats, Floats]:
    if body == -1:
        return np.array(ORIGIN), np.array(IDENTITY)
    frame = core.frame([core.ref(body).index])
    return frame.position[0, 0], frame.orientation[0, 0]


def _center(core: PhysicsWorld, body: int) -> Vec:
    position, orientation = _pose(core, body)
    own = ORIGIN if body == -1 else core.mass_properties(body).center
    return position + mathutil.quat_rotate(orientation, own)
