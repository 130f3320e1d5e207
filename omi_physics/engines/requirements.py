"""The capabilities that shapes and joints require of an engine, and their approximations."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from math import inf, isfinite, pi
from typing import NamedTuple

from .._geometry.tessellate import surface
from .._util.capability import Capability
from ..joints import SixAxisJoint
from ..joints.rows import Coordinate, RowType, rows_of
from ..model import Joint, JointLimit, Shape
from .interface import Piece

_HULL_SIDES = 32
_HALF_TURN = pi + 1e-4  # files round π up

_DESCRIPTIONS = {
    Capability.GRAVITY_VOLUMES: "gravity volumes or fields that pull towards a place",
    Capability.WATER: "water",
    Capability.QUADRATIC_DRAG: "quadratic drag",
    Capability.STATIC_FRICTION: "static friction apart from the dynamic",
    Capability.TAPERED_SHAPES: "tapered capsules or cylinders",
    Capability.SOFT_LIMITS: "soft joint limits",
    Capability.LEAST_DISTANCE: "joint limit on how near two points may come",
    Capability.LEAST_ANGLE: "joint limit on how narrow a cone may become",
    Capability.TOTAL_ANGLE: "joint limit on three angular axes together",
    Capability.WHOLE_TURNS: "joint limits or targets beyond half a turn",
    Capability.FULL_API: (
        "sensors, free-turning motors, or joints that break, give, bounce or have friction, "
        "passive damping, armature or feed-forward"),
    Capability.COUPLINGS: "couplings between joints",
}
_APPROXIMATIONS = {
    Capability.STATIC_FRICTION: "the dynamic coefficient is used for both",
    Capability.TAPERED_SHAPES: f"a hull with {_HULL_SIDES} sides stands in",
    Capability.SOFT_LIMITS: "the limit is hard",
}


class Shortfall(NamedTuple):
    """A capability that `engine` lacks and `owner` needs. The owner is a joint or a body's row."""

    engine: str
    capability: Capability
    owner: int | SixAxisJoint

    @property
    def fatal(self) -> bool:
        """Whether there is no approximation for it, so that the world cannot run."""
        return self.capability not in _APPROXIMATIONS

    @property
    def code(self) -> str:
        """The code of its diagnostic: 'engine-cannot' or 'engine-approximates'."""
        return "engine-cannot" if self.fatal else "engine-approximates"

    def __str__(self) -> str:
        outcome = _APPROXIMATIONS.get(self.capability)
        ending = f", so {outcome}" if outcome else "; do without, or use the default engine"
        return f"engine {self.engine!r} has no {_DESCRIPTIONS[self.capability]}{ending}"


def required_by_piece(piece: Piece) -> Iterator[Capability]:
    """Yields the capabilities that an engine needs to simulate a piece as it is."""
    shape, material = piece.shape, piece.material
    if material.staticFriction > material.dynamicFriction:
        yield Capability.STATIC_FRICTION
    if shape.type in ("capsule", "cylinder") and shape.radiusBottom != shape.radiusTop:
        is_cone = shape.type == "cylinder" and 0 in (shape.radiusBottom, shape.radiusTop)
        if not is_cone:
            yield Capability.TAPERED_SHAPES


def required_by_joint(joint: SixAxisJoint) -> Iterator[Capability]:
    """Yields the capabilities that an engine needs to simulate a joint as it is."""
    plain = _as_six_axis(joint, joint.joint)
    is_described = joint._rows().layout == plain._rows().layout
    params = joint._solver_params()._replace(stop_erp=None)  # an engine may ignore this one
    if not is_described or params != plain._solver_params():
        yield Capability.FULL_API
    if any(map(_is_soft_range, joint.joint.limits)):
        yield Capability.SOFT_LIMITS
    for row in plain._rows().rows:
        is_spring = row.type == RowType.SPRING and row.low == row.high
        if row.coordinate == Coordinate.RADIUS and row.low > 0 and not is_spring:
            yield Capability.LEAST_DISTANCE
        elif row.coordinate == Coordinate.CONE and row.low > 0:
            yield Capability.LEAST_ANGLE
        elif row.coordinate == Coordinate.ANGLE:
            yield Capability.TOTAL_ANGLE
        elif row.coordinate == Coordinate.TWIST and not (is_spring and row.stiffness == 0):
            ends = abs(row.low), abs(row.high)
            if max(ends) > _HALF_TURN and any(map(isfinite, ends)):
                yield Capability.WHOLE_TURNS


def approximate_piece(piece: Piece, capabilities: Collection[Capability]) -> Piece:
    """Returns the piece, approximated wherever it needs more than these capabilities."""
    lacking = set(required_by_piece(piece)).difference(capabilities)
    if Capability.STATIC_FRICTION in lacking:
        sliding = replace(piece.material, staticFriction=piece.material.dynamicFriction)
        piece = piece._replace(material=sliding)
    if Capability.TAPERED_SHAPES in lacking:
        piece = piece._replace(shape=Shape.convex(surface(piece.shape, _HULL_SIDES).points))
    return piece


def approximate_joint(joint: SixAxisJoint, capabilities: Collection[Capability]) -> SixAxisJoint:
    """Returns the joint as a plain SixAxisJoint, with soft limits made hard if they must be."""
    hardens = Capability.SOFT_LIMITS not in capabilities
    limits = [
        replace(limit, stiffness=inf) if hardens and _is_soft_range(limit) else limit
        for limit in joint.joint.limits
    ]
    return _as_six_axis(joint, replace(joint.joint, limits=limits))


def _as_six_axis(joint: SixAxisJoint, description: Joint) -> SixAxisJoint:
    """Returns a SixAxisJoint with the joint's bodies and frames, and with default settings."""
    return SixAxisJoint(
        joint.a, joint.b, description, joint.frame_a, joint.frame_b, joint.collide_connected
    )


def _is_soft_range(limit: JointLimit) -> bool:
    """Returns whether a limit is soft and is more than a plain spring on an axis or a distance."""
    return any(
        row.type == RowType.SPRING
        and (row.low != row.high or row.coordinate in (Coordinate.CONE, Coordinate.ANGLE))
        for row in rows_of(Joint([limit])).rows
    )
