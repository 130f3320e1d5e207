"""What decides whether two colliders touch, and how: filters and materials."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .._util import checks
from .._util.checks import FieldError, Vec
from .checked import Checked

AVERAGE = "average"  # the combine mode that gives a pair the mean of its two coefficients
MINIMUM = "minimum"  # the combine mode that gives a pair the smaller coefficient
MAXIMUM = "maximum"  # the combine mode that gives a pair the larger coefficient
MULTIPLY = "multiply"  # the combine mode that gives a pair the product of its coefficients
COMBINE_MODES = (AVERAGE, MINIMUM, MAXIMUM, MULTIPLY)  # where two materials differ, the first wins


@dataclass
class Material:
    """The friction and restitution of a surface.

    A combine mode of None leaves the choice to the other surface.
    """

    staticFriction: float = 0.6
    dynamicFriction: float = 0.6
    restitution: float = 0.0
    frictionCombine: str | None = AVERAGE
    restitutionCombine: str | None = AVERAGE

    def __post_init__(self) -> None:
        self.staticFriction = checks.amount("staticFriction", self.staticFriction, 0)
        self.dynamicFriction = checks.amount("dynamicFriction", self.dynamicFriction, 0)
        self.restitution = checks.amount("restitution", self.restitution, 0)
        for name in ("frictionCombine", "restitutionCombine"):
            if getattr(self, name) is not None:
                checks.one_of(name, getattr(self, name), COMBINE_MODES)


# Typical materials by name: wood, metal, rubber and ice.
MATERIAL_PRESETS = {
    "wood": Material(0.5, 0.4, 0.2),
    "metal": Material(0.6, 0.45, 0.1),
    "rubber": Material(1.0, 0.8, 0.8),
    "ice": Material(0.1, 0.03, 0.05),
}


def combine(a: float, b: float, mode: str) -> float:
    """Combines the friction or restitution coefficients of two surfaces by a combine mode."""
    checks.one_of("mode", mode, COMBINE_MODES)
    return {AVERAGE: (a + b) / 2, MINIMUM: min(a, b), MAXIMUM: max(a, b), MULTIPLY: a * b}[mode]


@dataclass
class ContactParameters(Checked):
    """Contact settings for one pair of bodies, which a pair rule returns to override materials.

    Each pair of values is along `friction_direction`, in the world, and then across it: along the
    normal from the first body to the second, crossed with that direction. None means the default.
    """

    restitution: float = 0.0
    bounce_speed: float | None = None  # m/s of closing, below which nothing bounces
    friction: float | tuple[float, float] = 0.6
    friction_direction: Vec | None = None
    surface_speed: tuple[float, float] = (0.0, 0.0)  # m/s at which the first carries the second
    slip: tuple[float, float] = (0.0, 0.0)  # m/s for each newton of friction
    softness: float | None = None  # m/s for each newton along the normal
    error_correction: float | None = None  # the share of an overlap that a step takes out

    def __post_init__(self) -> None:
        self.restitution = checks.amount("restitution", self.restitution, 0)
        if isinstance(self.friction, Iterable):
            self.friction = checks.pair("friction", self.friction, 0)
        else:
            self.friction = checks.amount("friction", self.friction, 0)
        if self.friction_direction is not None:
            along = self.friction_direction
            self.friction_direction = checks.direction("friction_direction", along)
        self.surface_speed = checks.pair("surface_speed", self.surface_speed)
        self.slip = checks.pair("slip", self.slip, 0)
        for name, most in (("bounce_speed", checks.LARGEST), ("softness", checks.LARGEST),
                           ("error_correction", 1)):
            if getattr(self, name) is not None:
                setattr(self, name, checks.amount(name, getattr(self, name), 0, most))
        self._passed()

    @property
    def frictions(self) -> tuple[float, float]:
        """The friction coefficients along `friction_direction` and across it."""
        return self.friction if isinstance(self.friction, tuple) else (self.friction,) * 2


@dataclass
class CollisionFilter:
    """The collision groups ("systems") that a collider is in, and those that it collides with.

    An empty list restricts nothing. A collider with no filter is in no system, so a
    `collideWithSystems` refuses it unless `collideWithUnfiltered` is True, as it is in a scene that
    was loaded from a file.
    """

    collisionSystems: tuple[str, ...] = ()
    collideWithSystems: tuple[str, ...] | None = None
    notCollideWithSystems: tuple[str, ...] = ()
    collideWithUnfiltered: bool = False

    def __post_init__(self) -> None:
        for name in ("collisionSystems", "collideWithSystems", "notCollideWithSystems"):
            systems = getattr(self, name)
            if isinstance(systems, str):
                raise FieldError(name, f"must be a sequence of names, such as ({systems!r},)")
            if systems is not None:
                setattr(self, name, tuple(systems))
        self.collideWithUnfiltered = bool(self.collideWithUnfiltered)

    @property
    def is_default(self) -> bool:
        """Whether all its lists are empty, which is the same as having no filter."""
        return not (self.collisionSystems or self.collideWithSystems or self.notCollideWithSystems)

    def collides_with(self, other: CollisionFilter) -> bool:
        """Whether colliders with these two filters collide: each must accept the other."""
        return self._accepts(other) and other._accepts(self)

    def _accepts(self, other: CollisionFilter) -> bool:
        systems = set(other.collisionSystems)
        if self.collideWithSystems and systems.isdisjoint(self.collideWithSystems):
            return self.collideWithUnfiltered and other.is_default
        return systems.isdisjoint(self.notCollideWithSystems)
