"""The `[[expect]]` table of a .sim.toml: conditions that a run must meet.

This module parses them and resolves their names. The package `regression` evaluates them.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._util import checks
from ..._util.capability import OWN_ENGINE
from ..._util.checks import FieldError, Vec3
from ..._util.schema import Table, key
from ...diagnostics import InputError
from ..free_axes import NamedAxis, axes_of, default_axes
from ..select import select_bodies, select_joints
from .inputs import axis_name

if TYPE_CHECKING:
    from ..loading import Scene

# The keys that are rules. The others say what a rule applies to, or qualify it.
EVENT_RULES = ("enters", "never_enters", "touches", "never_touches")
BREAK_RULES = ("breaks", "never_breaks")
LOAD_RULES = ("max_force", "max_torque")
_JOINT_RULES = ("joint_gap", *BREAK_RULES, *LOAD_RULES)  # which a body has for its joints
_MOTION_RULES = ("never_below", "never_above", "stays_within", "top_speed", "ends_near")
_JOINT_ONLY_RULES = ("near", "reaches", "max_effort")
_AXIS_RULES = (*_MOTION_RULES, *_JOINT_ONLY_RULES)  # for a joint, these are about its axes
RULES = ("at_rest_by", *_MOTION_RULES, *EVENT_RULES, *_JOINT_RULES, *_JOINT_ONLY_RULES)


def _is_range(value: Any) -> bool:
    """Tells a pair of numbers from a box or a point."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and all(isinstance(end, Real) for end in value)


def _number_or_range(name: str, value: Any) -> float | tuple[float, float]:
    if not isinstance(value, list | tuple):
        return checks.strict_number(name, value)
    if not (_is_range(value) and value[0] <= value[1]):
        raise FieldError(name, f"must be a number, or a range [low, high], not {value!r}")
    return checks.strict_number(name, value[0]), checks.strict_number(name, value[1])


def _region(name: str, value: Any) -> float | tuple[float, float] | tuple[Vec3, ...]:
    """Checks for a distance, a joint's range, or the low and high corners of a box."""
    if _is_range(value):
        return _number_or_range(name, value)
    if not isinstance(value, list | tuple):
        return checks.strict_non_negative(name, value)
    if len(value) == 2:
        low, high = corners = checks.strict_vectors(name, value)
        if all(a <= b for a, b in zip(low, high, strict=True)):
            return corners
    raise FieldError(name, f"must be a distance, or a box's low and high corners, not {value!r}")


def _place(name: str, value: Any) -> str | Vec3 | float:
    """Checks for a body's name, a point or a joint's position."""
    if isinstance(value, Real):
        return checks.strict_number(name, value)
    return value if isinstance(value, str) else checks.strict_vector(name, value)


class BoundRule(NamedTuple):
    """One rule of an expectation, with its names resolved in a loaded scene."""

    expectation: Expectation
    rule: str
    subjects: list[str]  # the bodies or joints for each of which the rule must hold
    # By name, the rows of the bodies or triggers in the rule's value. A rule about breaks has the
    # indices of its joints here, and its pattern as the one subject.
    others: dict[str, int]
    axes: tuple[NamedAxis, ...] = ()  # of each subject, if the rule is read from a joint log


@dataclass(frozen=True, kw_only=True)
class Expectation(Table):
    """Rules that must hold for each body that `body` matches, or each joint that `joint` matches.

    A body's height and position are those of its origin. A joint's position is that on its axis, in
    m or rad. docs/sim-toml.md defines each rule.
    """

    body: str | None = key(checks.strict_name)
    joint: str | None = key(checks.strict_name)
    at_rest_by: float | None = key(checks.strict_non_negative)  # s
    never_below: float | None = key(checks.strict_number)  # m
    never_above: float | None = key(checks.strict_number)  # m
    # The distance from the start, a box, or a joint's range.
    stays_within: float | tuple[Vec3, Vec3] | tuple[float, float] | None = key(_region)
    ends_near: str | Vec3 | float | None = key(_place)
    within: float | None = key(checks.strict_non_negative)  # for ends_near, near and reaches
    top_speed: float | None = key(checks.strict_non_negative)  # m/s
    enters: str | None = key(checks.strict_name)
    never_enters: str | None = key(checks.strict_name)
    touches: str | None = key(checks.strict_name)
    never_touches: str | None = key(checks.strict_name)
    times: int | None = key(checks.strict_positive_count)  # for enters, touches and breaks
    by: float | None = key(checks.strict_non_negative)  # s, for those three and reaches
    joint_gap: float | None = key(checks.strict_non_negative)  # m
    breaks: bool | None = key(checks.strict_flag)  # at least one of the joints does
    never_breaks: bool | None = key(checks.strict_flag)  # none of them does
    max_force: float | None = key(checks.strict_non_negative)  # N, of a joint's peak load
    max_torque: float | None = key(checks.strict_non_negative)  # N·m
    axis: str | None = key(axis_name)  # by default, each of the joint's free axes
    near: float | None = key(checks.strict_number)  # m or rad
    at: float | None = key(checks.strict_non_negative)  # s, for near
    reaches: float | tuple[float, float] | None = key(_number_or_range)  # m or rad
    max_effort: float | None = key(checks.strict_non_negative)  # N or N·m, of the drives

    def _check_combination(self) -> None:
        if self.breaks is False:
            object.__setattr__(self, "never_breaks", True)
        if self.breaks and self.never_breaks:
            raise FieldError("breaks", "and never_breaks cannot both hold")
        if (self.body is None) == (self.joint is None):
            raise FieldError("body", "or joint must be given, and not both")
        if not self.rules:
            raise FieldError("body", f"needs a rule beside it: {', '.join(RULES)}")
        if self.joint is None:
            self._check_for_body()
        else:
            self._check_for_joint()
        if self.within is not None and not self.given("ends_near", "near", "reaches"):
            problem = "goes with ends_near, near or reaches; did you mean stays_within?"
            raise FieldError("within", problem)
        if self.at is not None and self.near is None:
            raise FieldError("at", "goes with near, the position that a joint has at that time")
        if self.near is not None and self.at is None:
            raise FieldError("near", "needs a time `at`; for the end of the run, write ends_near")
        counted = self.given("enters", "touches", "breaks")
        if self.times is not None and len(counted) != 1:
            problem = "needs either enters or touches, or breaks, in the same [[expect]]"
            raise FieldError("times", problem)
        if self.by is not None and len(counted + self.given("reaches")) != 1:
            problem = "needs either enters or touches, or breaks or reaches, in the same [[expect]]"
            raise FieldError("by", problem)

    def _check_for_body(self) -> None:
        if wrong := self.given(*_JOINT_ONLY_RULES, "axis"):
            raise FieldError(wrong[0], "is about a joint; give `joint` instead of `body`")
        if isinstance(self.ends_near, float):
            raise FieldError("ends_near", "must be a body's name, or three numbers [x, y, z]")
        if _is_range(self.stays_within):
            raise FieldError("stays_within", "must be a distance, or a box's low and high corners")

    def _check_for_joint(self) -> None:
        if wrong := self.given("at_rest_by", *EVENT_RULES):
            raise FieldError(wrong[0], "is about a body; give `body` instead of `joint`")
        if not isinstance(self.ends_near, float | None):
            raise FieldError("ends_near", "must be a number for a joint, in m or rad")
        if isinstance(self.stays_within, tuple) and not _is_range(self.stays_within):
            raise FieldError("stays_within", "must be a distance or [low, high] for a joint")
        if self.axis is not None and not self.given(*_AXIS_RULES):
            raise FieldError("axis", f"goes with {', '.join(_AXIS_RULES)}")

    @property
    def rules(self) -> list[str]:
        """The names of the rules that are set."""
        return self.given(*RULES)

    def bind(self, scene: Scene, pointer: str) -> list[BoundRule]:
        """Resolves the names in `scene`, and returns the rules that are set.

        Raises InputError for a name that the scene lacks. `pointer` is the table's place in the
        file.
        """
        if self.body is None:
            joints = list(select_joints(scene, self.joint or "", f"{pointer}/joint"))
            return [self._on_joints(rule, joints, scene, pointer) for rule in self.rules]
        bodies = select_bodies(scene, self.body, f"{pointer}/body")
        bound_rules = []
        for rule in self.rules:
            if rule not in _JOINT_RULES:
                others = self._others(rule, scene, pointer)
                bound_rules.append(BoundRule(self, rule, list(bodies), others))
                continue
            rows = set(bodies.values())
            if not (joints := [name for name, j in scene.joints.items() if rows & {j.a, j.b}]):
                message = f"no joint holds {self.body!r}, so it has no {rule}"
                raise InputError("unknown-joint", message, f"{pointer}/{rule}")
            bound_rules.append(self._on_joints(rule, joints, scene, pointer))
        return bound_rules

    def _on_joints(self, rule: str, joints: list[str], scene: Scene, pointer: str) -> BoundRule:
        """Binds a rule to joints. One about breaks applies to all of them taken together."""
        if rule in (*LOAD_RULES, "max_effort") and (engine := scene.world.engine) != OWN_ENGINE:
            message = f"engine {engine!r} does not measure what {rule} limits; use the default"
            raise InputError("engine-cannot", message, f"{pointer}/{rule}")
        if rule in LOAD_RULES:
            return BoundRule(self, rule, joints, {}, tuple(map(NamedAxis, joints)))
        if rule in _AXIS_RULES:
            axes = axes_of({name: scene.joints[name] for name in joints}, self.axis, pointer)
            subjects = [
                name if default_axes(scene.joints[name].joint) == [axis] else f"{name}.{axis}"
                for name, axis in axes
            ]
            return BoundRule(self, rule, subjects, {}, tuple(axes))
        if rule not in BREAK_RULES:
            return BoundRule(self, rule, joints, {})
        index = {name: place for place, name in enumerate(scene.joints)}
        pattern = self.joint or self.body or ""
        return BoundRule(self, rule, [pattern], {name: index[name] for name in joints})

    def _others(self, rule: str, scene: Scene, pointer: str) -> dict[str, int]:
        """Returns the bodies or triggers that the value of `rule` names, if it is a name."""
        pattern, pointer = getattr(self, rule), f"{pointer}/{rule}"
        if not isinstance(pattern, str):
            return {}
        if rule == "ends_near":
            return select_bodies(scene, pattern, pointer)
        parts, noun = ("triggers", "trigger") if "enters" in rule else ("colliders", "solid body")
        among = [row for row, body in enumerate(scene.spec.bodies) if getattr(body, parts)]
        return select_bodies(scene, pattern, pointer, among, noun)
