"""The settings of bodies, joints and worlds that no glTF extension has a field for.

A file keeps them in `extras.omiSim`, under these names.
"""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

from .._util import checks
from .._util.checks import FieldError, Rule, Vec3, between, flag, within
from .._util.schema import Table, key
from .frames import ORIGIN
from .water import Water

MAX_EXTRA_SUBSTEPS = 252
MAX_ITERATIONS = 10000

# Which bodies a gravity volume acts on: those that overlap its trigger, those whose centre of mass
# is in that trigger, or all.
GRAVITY_REGIONS = OVERLAP, CENTER_OF_MASS, EVERYWHERE = "overlap", "centerOfMass", "everywhere"
# How a joint's angles are measured: as glTF does, or as the preset of that name does.
JOINT_FORMS = SIX_AXIS, ANGULAR_MOTOR, MOTOR, UNIVERSAL = (
    "sixAxis", "angularMotor", "motor", "universal")

# One number for each free axis of a joint, or six: along its X, Y and Z, and then about them.
PerAxis = float | tuple[float, ...]

_FREE = (False, False, False)
_FRACTION = between(0, 1)
_STRENGTH = partial(checks.positive, infinite=True)
_DURATION = partial(checks.number, least=0, infinite=True)
_ITERATIONS = partial(checks.whole, least=1, most=MAX_ITERATIONS)


def _choice(options: tuple[str, ...]) -> Rule:
    def rule(field: str, value: Any) -> Any:
        checks.one_of(field, value, options)
        return value

    return rule


def _flags(field: str, value: Any) -> tuple[bool, ...]:
    return tuple(flag(field, each) for each in checks.vector(field, value))


def _rates(field: str, value: Any) -> tuple[float, ...]:
    return tuple(within(field, each) for each in checks.vector(field, value))


def _wrench(field: str, value: Any) -> tuple[float, ...]:
    if not isinstance(value, list | tuple) or len(value) != 6:
        raise FieldError(field, "must be six numbers: along X, Y and Z, and then about them")
    return tuple(checks.amount(field, each) for each in value)


def per_axis(field: str, value: Any) -> PerAxis:
    """Checks for one number from 0 up, or for six. Six zeros are returned as one."""
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        return within(field, value)
    if len(value) != 6:
        raise FieldError(field, "must be one number, or six: along X, Y and Z, and then about them")
    six = tuple(within(field, each) for each in value)
    return six if any(six) else 0.0


def _water(field: str, value: Any) -> Water:
    return checks.instance(field, value, Water)


@dataclass(frozen=True, kw_only=True)
class BodyOptions(Table):
    """A body's settings. Each is that of a `set_` method or a column of `PhysicsWorld`."""

    sensor: bool = key(flag, False)
    lockedTranslation: tuple[bool, ...] = key(_flags, _FREE)  # along the world's axes
    lockedRotation: tuple[bool, ...] = key(_flags, _FREE)
    axisDamping: Vec3 = key(_rates, ORIGIN)  # 1/s, about the body's axes
    dominance: int = key(partial(checks.whole, least=-127, most=127), 0)
    continuous: bool = key(flag, True)
    extraSubsteps: int = key(partial(checks.whole, least=0, most=MAX_EXTRA_SUBSTEPS), 0)
    sleepLinearSpeed: float | None = key(within)  # m/s; None takes the world's
    sleepAngularSpeed: float | None = key(within)  # rad/s
    sleepTime: float | None = key(_DURATION)  # s
    asleep: bool = key(flag, False)
    force: Vec3 = key(checks.bounded, ORIGIN)  # N in the world's axes, in every step
    torque: Vec3 = key(checks.bounded, ORIGIN)  # N·m
    gravityRegion: str = key(_choice(GRAVITY_REGIONS), OVERLAP)  # of the volume on its trigger
    water: Water | None = key(_water)  # that its trigger holds


@dataclass(frozen=True)
class Coupling:
    """Holds a hinge or a slider at `ratio` times the position of another, plus `offset`.

    `leader` is the other joint's name. Positions are in radians and metres.
    """

    leader: str
    ratio: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        name = unicodedata.normalize("NFC", checks.instance("leader", self.leader, str))
        vars(self).update(leader=name, ratio=checks.amount("ratio", self.ratio),
                          offset=checks.amount("offset", self.offset))


def _couplings(field: str, value: Any) -> tuple[Coupling, ...]:
    return tuple(checks.instance(field, each, Coupling) for each in value)


@dataclass(frozen=True, kw_only=True)
class JointOptions(Table):
    """A joint's settings. Most are attributes of the classes in `omi_physics.joints`."""

    breakForce: float = key(_STRENGTH, inf)  # N
    breakTorque: float = key(_STRENGTH, inf)  # N·m
    erp: float | None = key(_FRACTION)  # None leaves it to the engine
    cfm: float = key(within, 0.0)
    stopBounce: float = key(_FRACTION, 0.0)
    stopErp: float | None = key(_FRACTION)
    friction: PerAxis = key(per_axis, 0.0)  # N or N·m
    passiveDamping: PerAxis = key(per_axis, 0.0)  # N·s/m or N·m·s/rad, apart from any drive's
    armature: PerAxis = key(per_axis, 0.0)  # kg or kg·m²
    # N and N·m that its drives add: along its X, Y and Z, and then about them
    feedforward: tuple[float, ...] | None = key(_wrench)
    # rad: each twist is first read as the angle nearest this, which says how many turns it has made
    startAngles: Vec3 | None = key(checks.bounded)
    form: str = key(_choice(JOINT_FORMS), SIX_AXIS)
    axisCosine: float = key(between(-1, 1), 0.0)  # between the two axes of a universal joint
    couplings: tuple[Coupling, ...] = key(_couplings, ())  # those in which it is the follower


@dataclass(frozen=True)
class PairFriction:
    """The friction between two materials, by index. -1 stands for colliders that have none."""

    materials: tuple[int, int]
    staticFriction: float
    dynamicFriction: float

    def __post_init__(self) -> None:
        within("staticFriction", self.staticFriction)
        within("dynamicFriction", self.dynamicFriction)


def _pair_frictions(field: str, value: Any) -> tuple[PairFriction, ...]:
    rules = tuple(checks.instance(field, each, PairFriction) for each in value)
    if len({frozenset(rule.materials) for rule in rules}) < len(rules):
        raise FieldError(field, "names one pair of materials twice; keep one")
    return rules


@dataclass(frozen=True, kw_only=True)
class WorldOptions(Table):
    """The settings of a `PhysicsWorld` and of its `contact_solver`. None keeps the default."""

    fixedDt: float | None = key(checks.positive)
    maxFrame: float | None = key(checks.positive)
    sleepEnabled: bool | None = key(flag)
    sleepLinearSpeed: float | None = key(within)
    sleepAngularSpeed: float | None = key(within)
    sleepTime: float | None = key(_DURATION)
    defaultLinearDamping: float | None = key(within)
    defaultAngularDamping: float | None = key(within)
    jointIterations: int | None = key(_ITERATIONS)

    velocityIterations: int | None = key(_ITERATIONS)
    slop: float | None = key(within)
    restitutionThreshold: float | None = key(within)
    warmStart: bool | None = key(flag)
    maxCorrection: float | None = key(between(1e-12, checks.LARGEST))
    correction: float | None = key(_FRACTION)
    softness: float | None = key(within)

    pairFriction: tuple[PairFriction, ...] = key(_pair_frictions, ())
    animationTime: float = key(within, 0.0)  # s of the file's animations that have been played
    water: Water | None = key(_water)  # the sea


# The options that change nothing. Items that have none share these.
NO_BODY_OPTIONS, NO_JOINT_OPTIONS, NO_WORLD_OPTIONS = BodyOptions(), JointOptions(), WorldOptions()
