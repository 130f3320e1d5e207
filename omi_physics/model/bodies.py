"""The three things that a body can have: motion, a collider and a trigger."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._core.api import arguments
from .._util import checks
from .._util.checks import FieldError, Rule, Vec, Vec3
from .checked import Checked
from .frames import IDENTITY, ORIGIN

STATIC = "static"  # the motion type of a body that never moves by itself
KINEMATIC = "kinematic"  # the motion type of a body that moves as told, and that nothing can push
DYNAMIC = "dynamic"  # the motion type of a body that forces and contacts move
MOTION_TYPES = (STATIC, KINEMATIC, DYNAMIC)  # the values of `Motion.type`


@dataclass
class Motion(Checked):
    """How a body moves. Velocities are in world space; the linear one is the centre of mass's.

    An `inertiaDiagonal` of all zeros is computed from the collider, about `centerOfMass`. An
    infinite mass or moment cannot be moved or turned by any force.
    """

    type: str = DYNAMIC
    mass: float = 1.0
    centerOfMass: Vec = ORIGIN
    inertiaDiagonal: Vec = ORIGIN
    inertiaOrientation: Vec = IDENTITY
    linearVelocity: Vec = ORIGIN
    angularVelocity: Vec = ORIGIN
    gravityFactor: float = 1.0
    linearDamping: float = 0.0  # 1/s
    angularDamping: float = 0.0  # 1/s
    quadraticDrag: float = 0.0  # 1/m: deceleration over speed squared

    def __post_init__(self) -> None:
        arguments.check_fields(self, _MOTION_RULES)
        if self.mass == 0 and self.type == DYNAMIC:
            raise FieldError("mass", "of a dynamic body must be greater than 0")
        self._passed()


def _motion_type(field: str, value: Any) -> Any:
    if value not in MOTION_TYPES:
        checks.one_of(field, value, MOTION_TYPES)
    return value


def _mass(field: str, value: Any) -> float:
    return arguments.number(field, value, 0, infinite=True)


def _moments(field: str, value: Any) -> Vec3:
    moments = arguments.vector(field, value, infinite=True)
    if min(moments) < 0:
        raise FieldError(field, f"cannot be negative: {moments}")
    return moments


def _rate(field: str, value: Any) -> float:
    return arguments.amount(field, value, 0)


# Each field's name, default and rule. A default needs no check, and most bodies have many.
_MOTION_RULES: tuple[tuple[str, Any, Rule], ...] = tuple(
    (name, getattr(Motion, name), rule) for name, rule in dict[str, Rule](
        type=_motion_type, mass=_mass, centerOfMass=arguments.bounded, inertiaDiagonal=_moments,
        inertiaOrientation=checks.quaternion, linearVelocity=arguments.bounded,
        angularVelocity=arguments.bounded, gravityFactor=arguments.amount, linearDamping=_rate,
        angularDamping=_rate, quadraticDrag=_rate).items())


@dataclass
class Collider:
    """A body's solid part, as indices into a world's shapes, materials and filters; -1 is none."""

    shape: int = -1
    physicsMaterial: int = -1
    collisionFilter: int = -1


@dataclass
class Trigger:
    """A volume that reports what overlaps it and pushes nothing."""

    shape: int = -1
    collisionFilter: int = -1
