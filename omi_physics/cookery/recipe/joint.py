"""`[[joint]]`: its keys. The package `cookery.joints` makes the joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..._util import checks
from ..._util.checks import FieldError, Vec3
from ..._util.schema import key
from .keys import amount, between, direction, new_name, positive, signed, word
from .rule import RecipeContext, Rule

# The keys that only some types of joint take.
_SPRING = ("stiffness", "damping")
_GEAR = ("follows", "ratio")
_KEYS_OF_TYPE = {
    "fixed": (),
    "ball": ("axis", "limits", "cone", "twist", *_SPRING),
    "hinge": ("axis", "limits", "motor_speed", "motor_torque", "target", *_SPRING, *_GEAR),
    "slider": ("axis", "limits", "motor_speed", "motor_force", "target", *_SPRING, *_GEAR),
    "rope": ("to", "length", "limits"),
    "spring": ("to", "length", "limits", *_SPRING),
}


def _place(name: str, value: Any) -> str | Vec3:
    """Checks for a node's name or a point."""
    if isinstance(value, str):
        return value
    return checks.place(name, checks.strict_vector(name, value))


def _range(name: str, value: Any) -> tuple[float, float]:
    """Checks for [low, high], or for one number that stands for that much either way."""
    if not isinstance(value, list | tuple):
        return 0.0 - amount(name, value), float(value)
    if len(value) != 2 or signed(name, value[0]) > signed(name, value[1]):
        raise FieldError(name, f"must be [low, high], with the lower first, not {value!r}")
    return float(value[0]), float(value[1])


@dataclass(frozen=True, kw_only=True)
class JointRule(Rule):
    """A `[[joint]]` table. Points and directions are in world space, and angles in degrees.

    docs/recipe-joints.md defines each key.
    """

    name: str | None = key(new_name)
    type: str = key(word(_KEYS_OF_TYPE, weld="fixed"), "")
    a: tuple[str, ...] = key(checks.strict_names, ())  # none means the world
    b: tuple[str, ...] = key(checks.strict_names, ())
    at: str | Vec3 | None = key(_place)
    to: str | Vec3 | None = key(_place)  # the end of a rope or a spring that is on b
    axis: Vec3 | None = key(direction)
    limits: tuple[float, float] | None = key(_range)  # degrees or m
    cone: float | None = key(between(0, 180))  # degrees from the axis
    twist: tuple[float, float] | None = key(_range)  # degrees about the axis
    length: float | None = key(amount)  # m
    motor_speed: float | None = key(signed)  # degrees/s or m/s
    motor_torque: float | None = key(amount)  # N·m
    motor_force: float | None = key(amount)  # N
    target: float | None = key(signed)  # degrees or m, at which the spring is relaxed
    stiffness: float | None = key(amount)  # N/m or N·m/rad
    damping: float | None = key(amount)  # N·s/m or N·m·s/rad
    follows: str | None = key(new_name)  # the joint that it is coupled to
    ratio: float | None = key(signed)  # its degrees or m, for each of that joint's
    break_force: float | None = key(positive)  # N
    break_torque: float | None = key(positive)  # N·m
    collide: bool = key(checks.strict_flag, False)
    chain: bool = key(checks.strict_flag, False)  # joins each b to the one before it
    touching: bool = key(checks.strict_flag, False)  # joins the bodies wherever they touch
    gap: float | None = key(positive)  # m: bodies this far apart still touch
    ground: bool = key(checks.strict_flag, False)  # joins them to what they stand on too

    @property
    def has_two_anchors(self) -> bool:
        """Whether it is a rope or a spring."""
        return self.type in ("rope", "spring")

    def _check_combination(self) -> None:
        if not self.type:
            raise FieldError("type", f"must be given: {', '.join(_KEYS_OF_TYPE)}")
        if not self.b:
            raise FieldError("b", "must be given: the node that the joint holds")
        for name in self.given(*self._rules):
            types = [kind for kind, keys in _KEYS_OF_TYPE.items() if name in keys]
            if types and self.type not in types:
                raise FieldError(name, f"is for a {' or '.join(types)}, not a {self.type} joint")
        for name in () if self.touching else self.given("gap", "ground"):
            raise FieldError(name, "needs touching = true")
        for name in self.given("at", "to", "chain") if self.touching else ():
            raise FieldError(name, "cannot go with touching, which joins bodies where they touch")
        if self.ratio is not None and self.follows is None:
            raise FieldError("ratio", "needs follows, the name of the joint that this one follows")
        if self.limits:
            self._check_limits(*self.limits)

    def _check_limits(self, low: float, high: float) -> None:
        if self.type == "ball" and (self.cone is not None or low not in (0, -high) or high > 180):
            problem = "of a ball joint are one cone, the same on all sides; give cone and twist"
            raise FieldError("limits", problem)
        if self.type == "rope" and self.length is not None:
            raise FieldError("limits", "and length cannot both be given for a rope")
        if self.has_two_anchors and high <= 0:
            raise FieldError("limits", f"of a {self.type} are lengths, and must reach above 0")

    @classmethod
    def plan(cls, rules: Sequence[Self], context: RecipeContext) -> None:
        """Has the nodes at the joints' ends cooked as bodies."""
        from ..joints.ends import plan_ends

        plan_ends(rules, context)

    @classmethod
    def apply(cls, rules: Sequence[Self], context: RecipeContext) -> None:
        """Adds the joints."""
        from ..joints.making import add_joints

        add_joints(rules, context)
