"""Joints, as limits and drives on the six axes between two frames."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf, isclose
from typing import NamedTuple

from .._util import checks
from .._util.checks import FieldError
from .options import NO_JOINT_OPTIONS, JointOptions


def _axes(name: str, axes: Iterable[int]) -> tuple[int, ...]:
    given = tuple(axes)
    for axis in given:
        checks.one_of(name, axis, (0, 1, 2))
    return tuple(sorted({int(axis) for axis in given}))


@dataclass
class JointLimit:
    """Limits how far a joint may move on some of its axes, in metres or radians.

    One linear axis bounds a signed offset, two the distance from a line, three that from a point.
    One angular axis bounds the twist about it, counted through whole turns; two a cone round the
    third; three the whole angle. A finite negative `min` cannot be a distance or a cone's angle, so
    it bounds the axes one by one, except that an angular range from -`max` to `max` stays a cone.
    A finite `stiffness` makes it a spring that acts outside the range.
    """

    linearAxes: tuple[int, ...] = ()
    angularAxes: tuple[int, ...] = ()
    min: float = -inf
    max: float = inf
    stiffness: float = inf
    damping: float = 0.0

    def __post_init__(self) -> None:
        self.linearAxes = _axes("linearAxes", self.linearAxes)
        self.angularAxes = _axes("angularAxes", self.angularAxes)
        self.min = checks.number("min", self.min, infinite=True)
        self.max = checks.number("max", self.max, self.min, infinite=True)
        if self.min == inf or self.max == -inf:
            raise FieldError("min", "and max leave no finite value")
        self.stiffness = checks.number("stiffness", self.stiffness, 0, infinite=True)
        self.damping = checks.number("damping", self.damping, 0)


@dataclass
class JointDrive:
    """A motor or a spring on one axis of a joint.

    Its force is stiffness · (positionTarget − x) + damping · (velocityTarget − v).
    In `acceleration` mode that is multiplied by the mass that the axis moves. With no
    `positionTarget` the stiffness is unused; with no `velocityTarget` the damping brakes towards 0.
    """

    type: str = "linear"
    mode: str = "force"
    axis: int = 0
    maxForce: float = inf
    positionTarget: float | None = None
    velocityTarget: float | None = None
    stiffness: float = 0.0
    damping: float = 0.0

    def __post_init__(self) -> None:
        checks.one_of("type", self.type, ("linear", "angular"))
        checks.one_of("mode", self.mode, ("force", "acceleration"))
        (self.axis,) = _axes("axis", (self.axis,))
        self.maxForce = checks.number("maxForce", self.maxForce, 0, infinite=True)
        if self.positionTarget is not None:
            self.positionTarget = checks.number("positionTarget", self.positionTarget)
        if self.velocityTarget is not None:
            self.velocityTarget = checks.number("velocityTarget", self.velocityTarget)
        self.stiffness = checks.number("stiffness", self.stiffness, 0)
        self.damping = checks.number("damping", self.damping, 0, infinite=True)


@dataclass
class Joint:
    """The limits and drives of a joint. Any number of joints may share one description."""

    limits: list[JointLimit] = field(default_factory=list)
    drives: list[JointDrive] = field(default_factory=list)


@dataclass
class JointAttach:
    """Attaches a joint to a glTF node, by the indices of the joint and of the other node."""

    joint: int = -1
    connectedNode: int = -1
    enableCollision: bool = False
    options: JointOptions = NO_JOINT_OPTIONS


def bounds_each_axis(limit: JointLimit, kind: str) -> bool:
    """Tells whether a limit bounds its "linear" or "angular" axes one by one, not as a whole."""
    if len(limit.linearAxes if kind == "linear" else limit.angularAxes) < 2:
        return True
    symmetric = isclose(limit.min, -limit.max, rel_tol=1e-6)  # as float32 rounds the two ends
    return -inf < limit.min < 0 and (kind == "linear" or not symmetric)


def single_axis_limits(limit: JointLimit) -> list[JointLimit]:
    """Returns a limit with the same range and spring for each axis of `limit`."""
    return [
        *(replace(limit, linearAxes=(axis,), angularAxes=()) for axis in limit.linearAxes),
        *(replace(limit, linearAxes=(), angularAxes=(axis,)) for axis in limit.angularAxes),
    ]


def locked_axes(joint: Joint) -> set[tuple[str, int]]:
    """Returns the axes that a hard limit holds at one value, each as "linear" or "angular" too."""
    return {
        (kind, axis)
        for limit in joint.limits
        if limit.stiffness == inf
        for kind, axes in (("linear", limit.linearAxes), ("angular", limit.angularAxes))
        if (limit.min == limit.max if bounds_each_axis(limit, kind) else limit.max <= 0)
        for axis in axes
    }


class JointAxis(NamedTuple):
    """One of a joint's six axes."""

    type: str  # "linear" or "angular"
    axis: int


def free_axes(joint: Joint) -> list[JointAxis]:
    """Returns the axes that no hard limit holds at one value, the linear ones first."""
    locked = locked_axes(joint)
    return [JointAxis(kind, axis) for kind in ("linear", "angular") for axis in range(3)
            if (kind, axis) not in locked]


def only_free_axis(joint: Joint) -> JointAxis | None:
    """Returns the axis of a hinge or a slider, or None for any other joint."""
    free = free_axes(joint)
    return free[0] if len(free) == 1 else None
