"""The `[[input]]` table of a .sim.toml: an action on a body or a joint at a given time."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeAlias

from ..._util import checks
from ..._util.checks import LARGEST, FieldError, Quat, Vec3
from ..._util.schema import Table, key
from ...joints.drives import AXIS_NAMES, named_axis
from .target_tables import TableFile

# The keys of an input, in groups that follow the same rules.
LOADS = ("impulse", "angular_impulse", "force", "torque")
VELOCITIES = ("velocity", "angular_velocity")
MOVES = ("position", "orientation")
TARGETS = ("position_target", "velocity_target", "feedforward")
GAINS = ("stiffness", "damping", "max_effort")
CONTROLS = ("linear_activation", "angular_activation")
_BODY_ACTIONS = (*LOADS, *VELOCITIES, *MOVES, *CONTROLS, "remove")
_JOINT_ACTIONS = (*TARGETS, *GAINS, "table")

Target: TypeAlias = float | tuple[tuple[float, float], ...]  # or rows of a time and a value


def steps_in(seconds: float, dt: float) -> int:
    """Returns the number of steps of `dt` that it takes to reach a time.

    Rounding errors are forgiven, so 0.1 s is 6 steps of 1/60 and never 7.
    """
    return math.ceil(min(seconds / dt - 1e-6, 2.0**62))


def _velocity(name: str, value: Any) -> Vec3:
    velocity = checks.strict_vector(name, value)
    if max(map(abs, velocity)) > LARGEST:
        raise FieldError(name, f"must be at most {LARGEST:g} in size, not {value!r}")
    return velocity


def _activation(name: str, value: Any) -> Vec3:
    activation = checks.strict_vector(name, value)
    if max(map(abs, activation)) > 1:
        raise FieldError(name, f"must be from -1 to 1 along each axis, not {value!r}")
    return activation


def axis_name(name: str, value: Any) -> str:
    """Checks for the name of one of a joint's axes, in either letter case."""
    return AXIS_NAMES[named_axis(checks.strict_name(name, value))]


def _bounded(name: str, value: Any, least: float = -math.inf) -> float:
    if abs(number := checks.strict_number(name, value, least)) > LARGEST:
        raise FieldError(name, f"must be at most {LARGEST:g} in size, not {value!r}")
    return number


def _gain(name: str, value: Any) -> float:
    return _bounded(name, value, 0)


def _effort_limit(name: str, value: Any) -> float:
    """Checks for a gain, or for `inf`, which lifts a drive's limit."""
    return LARGEST if value == math.inf else _gain(name, value)


def _target(name: str, value: Any) -> Target:
    """Checks for a number, or for rows of a time and a value whose times rise."""
    if not isinstance(value, list | tuple):
        return checks.strict_number(name, value)
    if not value or not all(isinstance(row, list | tuple) and len(row) == 2 for row in value):
        raise FieldError(name, "must be a number, or rows of a time and a value: [[0, 0], [2, 1]]")
    rows = tuple((_bounded(name, time), _bounded(name, target)) for time, target in value)
    if rows[0][0] < 0 or any(a[0] >= b[0] for a, b in pairwise(rows)):
        raise FieldError(name, "must have times that rise, from 0 or later")
    return rows


@dataclass(frozen=True, kw_only=True)
class Input(Table):
    """An action that is applied before the first step that starts at `at` seconds or later.

    Vectors are in world space, except a vehicle's controls.
    """

    at: float = key(checks.strict_non_negative, 0.0)  # s
    body: str | None = key(checks.strict_name)  # a name or a pattern
    impulse: Vec3 | None = key(checks.strict_vector)  # N·s
    point: Vec3 | None = key(checks.strict_vector)  # of the impulse; default: the centre of mass
    angular_impulse: Vec3 | None = key(checks.strict_vector)  # N·m·s
    force: Vec3 | None = key(checks.strict_vector)  # N
    torque: Vec3 | None = key(checks.strict_vector)  # N·m
    velocity: Vec3 | None = key(_velocity)  # m/s
    angular_velocity: Vec3 | None = key(_velocity)  # rad/s
    position: Vec3 | None = key(checks.strict_vector)  # where a kinematic body goes
    orientation: Quat | None = key(checks.strict_quaternion)
    linear_activation: Vec3 | None = key(_activation)  # a vehicle's controls, in its own frame
    angular_activation: Vec3 | None = key(_activation)
    # Seconds. Without it, a force or a control lasts to the end, and a move takes one step.
    duration: float | None = key(checks.strict_positive)
    remove: bool = key(checks.strict_flag, False)
    joint: str | None = key(checks.strict_name)  # a name or a pattern
    drive: int | None = key(checks.strict_count)  # the drive's index, if the joint has several
    axis: str | None = key(axis_name)  # of a joint with several free axes
    position_target: Target | None = key(_target)  # m or rad
    velocity_target: Target | None = key(_target)  # m/s or rad/s
    feedforward: Target | None = key(_target)  # N or N·m
    stiffness: float | None = key(_gain)  # N/m or N·m/rad
    damping: float | None = key(_gain)  # N·s/m or N·m·s/rad
    max_effort: float | None = key(_effort_limit)  # N or N·m
    table: str | None = key(checks.strict_name)  # a CSV file of targets; `joint` picks columns

    contents: TableFile | None = field(default=None, repr=False, hash=False)  # of `table`

    def _check_combination(self) -> None:
        if (self.body is None) != bool(self.given("joint", "table")):
            raise FieldError("body", "or joint must be given, and not both")
        subject = "joint" if self.body is None else "body"
        actions = _JOINT_ACTIONS if self.body is None else _BODY_ACTIONS
        if not self.given(*actions):
            raise FieldError(subject, f"needs an action beside it: {', '.join(actions)}")
        if self.table is not None and (clash := self.given(*TARGETS, "drive")):
            raise FieldError(clash[0], "cannot go with a table; give it an [[input]] of its own")
        if len(self.given("axis", "drive")) == 2:
            raise FieldError("axis", "and drive both pick a drive; keep one")
        # Each key on the left is valid only together with one of the keys on its right.
        companions = dict.fromkeys(_BODY_ACTIONS, ["body"])
        companions |= dict.fromkeys((*TARGETS, "drive"), ["joint"])
        companions |= dict.fromkeys((*GAINS, "axis"), ["joint", "table"])
        companions |= {"point": ["impulse"], "duration": ["force", "torque", *MOVES, *CONTROLS]}
        for name in self.given(*companions):
            if not self.given(*companions[name]):
                raise FieldError(name, f"goes with {' or '.join(companions[name])}")
        if self.given(*MOVES) and (clash := self.given(*VELOCITIES)):
            raise FieldError(clash[0], "contradicts a move to a position or an orientation")
