"""Applies the `[[input]]` tables that drive joints: their gains, targets and tables of targets."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from ..._util.capability import OWN_ENGINE
from ..._util.checks import LARGEST
from ...diagnostics import InputError
from ...joints import drives
from ...joints.drives import AXIS_NAMES, MOTOR_DAMPING
from ..free_axes import NamedAxis, axes_of, free_axes
from ..select import select_joints
from .inputs import GAINS, TARGETS, Input, steps_in
from .target_tables import Curve

if TYPE_CHECKING:
    from ...joints import SixAxisJoint
    from ...world import JointGroup
    from ..loading import Scene

POSITION, VELOCITY, FEEDFORWARD = TARGETS


class _Unit(NamedTuple):
    """What the unit in a column's heading says."""

    field: str
    rotates: bool | None  # None suits any axis
    factor: float = 1.0  # to SI


_DEGREE = math.pi / 180
_UNITS = {
    "m": _Unit(POSITION, False),
    "rad": _Unit(POSITION, True),
    **dict.fromkeys(("deg", "°"), _Unit(POSITION, True, _DEGREE)),
    "m/s": _Unit(VELOCITY, False),
    "rad/s": _Unit(VELOCITY, True),
    **dict.fromkeys(("deg/s", "°/s"), _Unit(VELOCITY, True, _DEGREE)),
    "n": _Unit(FEEDFORWARD, False),
    **dict.fromkeys(("nm", "n m", "n·m"), _Unit(FEEDFORWARD, True)),
}
_WITH_UNIT = re.compile(r"(.+)[(\[]([^()\[\]]+)[)\]]")

# One setting of one drive: the axis, and the name of a JointGroup's array.
_Setting = tuple[NamedAxis, str]


class _Playing(NamedTuple):
    """A curve that a setting follows."""

    curve: Curve
    origin: float  # s: the world's time at the curve's time 0
    is_slope: bool  # the setting is the velocity that goes with a curve of positions


class JointInputs:
    """Plans the inputs on a scene's joints, and moves their targets along tables as it runs."""

    def __init__(self, scene: Scene, dt: float) -> None:
        self._scene, self._world, self._dt = scene, scene.world, dt
        self._gains: dict[NamedAxis, dict[str, float]] = {}  # after the inputs planned so far
        self._playing: dict[_Setting, _Playing] = {}
        self._advanced_at = -1  # the step count

    @property
    def next_step(self) -> float:
        """The step count at which `advance` is due, or infinity if no table is being followed."""
        return self._advanced_at + 1 if self._playing else math.inf

    def plan(self, entry: Input, pointer: str) -> tuple[list[str], list[Callable[[], None]]]:
        """Checks an input. Returns the names of its joints, and the calls to make at its time.

        Inputs must be planned in the order of their times.
        """
        joints = self._scene.joints
        if entry.joint is not None:
            joints = select_joints(self._scene, entry.joint, f"{pointer}/joint")
        calls: list[Callable[[], None]] = []
        by_index = [name for name, j in joints.items() if self._goes_by_index(entry, name, j)]
        for name in by_index:
            calls.append(self._plan_by_index(entry, name, pointer))
        planned = set(by_index)  # beside those, a pattern may match fixed joints, to no effect
        others = {
            name: joint
            for name, joint in joints.items()
            if name not in planned and (not planned or free_axes(joint.joint))
        }
        values: dict[_Setting, float | Curve] = {}
        if entry.table is not None:
            values = self._from_file(entry, joints, f"{pointer}/table")
        elif others:
            values = self._from_keys(entry, others, pointer)
        for axis in dict.fromkeys(axis for axis, _ in values):
            values |= {(axis, name): getattr(entry, name) for name in entry.given(*GAINS)}
            self._check_gains(entry, axis, [f for f in TARGETS if (axis, f) in values], pointer)
        if values:
            calls.append(partial(self._begin, values, steps_in(entry.at, self._dt) * self._dt))
        return [*by_index, *(axis.joint for axis, _ in values)], calls

    def advance(self) -> None:
        """Gives each setting that follows a table its value for the coming step.

        A target is held for the whole step, so it is the table's in the middle of the step. After
        the last row it is that row's, and the table is dropped.
        """
        self._advanced_at, dt = self._world.step_count, self._dt
        values = {}
        for setting, (curve, origin, is_slope) in list(self._playing.items()):
            time = self._world.time - origin
            if time >= curve.times[-1] - 1e-6 * dt:
                del self._playing[setting]
                values[setting] = 0.0 if is_slope else curve.values[-1]
            elif is_slope:
                slope = (curve.at(time + dt) - curve.at(time)) / dt
                values[setting] = max(-LARGEST, min(slope, LARGEST))
            else:
                values[setting] = curve.at(time + dt / 2)
        self._write(values)

    def _goes_by_index(self, entry: Input, name: str, joint: SixAxisJoint) -> bool:
        """Tells whether an input only gives plain targets to one of the drives in the file."""
        is_plain = not entry.given("axis", "table", FEEDFORWARD, *GAINS) and not any(
            isinstance(getattr(entry, target), tuple) for target in TARGETS
        )
        return is_plain and (entry.drive is not None or bool(joint.joint.drives))

    def _drive_axis(self, entry: Input, name: str, pointer: str) -> NamedAxis:
        """Returns the axis of the drive that `drive` picks, or of the joint's only one."""
        described = self._scene.joints[name].joint.drives
        count = len(described)
        if (entry.drive or 0) >= count or (entry.drive is None and count > 1):
            cure = f"choose one with `axis`, or with drive = 0 to {count - 1}"
            cure = cure if count else "leave out `drive`, and give `stiffness` or `damping`"
            raise InputError("bad-input", f"joint {name!r} has {count} drives; {cure}", pointer)
        drive = described[entry.drive or 0]
        return NamedAxis(name, AXIS_NAMES[drives.axis_number(drive.type, drive.axis)])

    def _plan_by_index(self, entry: Input, name: str, pointer: str) -> Callable[[], None]:
        joint, axis = self._scene.joints[name], self._drive_axis(entry, name, pointer)
        targets = {"positionTarget": entry.position_target, "velocityTarget": entry.velocity_target}
        changed = {field: value for field, value in targets.items() if value is not None}

        def set_drive() -> None:
            self._stop_tables((axis, field) for field in entry.given(POSITION, VELOCITY))
            if not joint.broken:
                joint.set_drive(self._world, entry.drive or 0, **changed)

        return set_drive

    def _from_keys(
        self, entry: Input, joints: dict[str, SixAxisJoint], pointer: str
    ) -> dict[_Setting, float | Curve]:
        """Returns the settings that an input's own keys give. Gains alone go to every free axis."""
        if entry.drive is not None:
            axes = [self._drive_axis(entry, name, pointer) for name in joints]
        elif entry.given(*TARGETS):
            axes = self._one_axis_each(joints, entry.axis, 'axis = "{}"', pointer)
        else:
            axes = axes_of(joints, entry.axis, pointer)
        given = {name: getattr(entry, name) for name in entry.given(*TARGETS, *GAINS)}
        for name, value in given.items():
            if isinstance(value, tuple):
                given[name] = Curve(*zip(*value, strict=True))
        return {(axis, name): value for axis in axes for name, value in given.items()}

    def _one_axis_each(
        self, joints: dict[str, SixAxisJoint], axis: str | None, spelling: str, pointer: str
    ) -> list[NamedAxis]:
        """Returns the axes for a target. Of several free axes, the only one with a drive is meant.

        `spelling` is the template of an axis in the error for a joint that needs one.
        """
        found = axes_of(joints, axis, pointer)
        counts, chosen = Counter(each.joint for each in found), []
        for each in found:
            described = joints[each.joint].joint
            if counts[each.joint] > 1:
                free = free_axes(described)
                driven = [a for a in free if drives.drive_on(described, AXIS_NAMES.index(a))]
                if len(driven) != 1:
                    example = spelling.format(free[-1], each.joint)
                    message = f"joint {each.joint!r} has {len(driven)} drives and the free axes "
                    message += f"{', '.join(free)}; choose an axis, as in {example}"
                    raise InputError("bad-input", message, pointer)
                if each.axis not in driven:
                    continue
            chosen.append(each)
        return chosen

    def _from_file(
        self, entry: Input, joints: dict[str, SixAxisJoint], pointer: str
    ) -> dict[_Setting, float | Curve]:
        """Returns the settings of those columns of an input's file that are for `joints`."""
        assert entry.contents is not None, "`with_tables` reads it"
        values: dict[_Setting, float | Curve] = {}
        for heading, problem in entry.contents.texts.items():
            if self._is_of_joint(heading):
                raise InputError("table-malformed", f"{entry.table}: {problem}", pointer)
        for heading, curve in entry.contents.columns.items():
            try:
                for setting, scaled in self._from_column(heading, curve, entry.axis, joints):
                    if setting in values:
                        message = f"an earlier column also drives {'.'.join(setting[0])}"
                        raise InputError("table-malformed", message)
                    values[setting] = scaled
            except InputError as error:
                message = f"{entry.table}: column {heading!r}: {error.diagnostic.message}"
                raise InputError(error.diagnostic.code, message, pointer) from None
        if not values:
            raise InputError("bad-input", f"{entry.table} has no column for these joints", pointer)
        return values

    def _is_of_joint(self, heading: str) -> bool:
        """Tells whether a heading names a joint, even with a wrong axis or unit."""
        try:
            list(self._from_column(heading, Curve((), ()), None, {}))
        except InputError as error:
            return error.diagnostic.code != "unknown-joint"
        return True

    def _from_column(
        self, heading: str, curve: Curve, only_axis: str | None, among: dict[str, SixAxisJoint]
    ) -> Iterator[tuple[_Setting, Curve]]:
        """Yields the settings that a heading such as `Hip.rx (deg)` names, with the curve in SI."""
        name, axis, unit = heading, None, _Unit(POSITION, None)
        if name.casefold() not in self._by_folded_name and (match := _WITH_UNIT.fullmatch(name)):
            if (spelt := match[2].strip().lower()) in _UNITS:
                name, unit = match[1].strip(), _UNITS[spelt]
            elif match[1].strip().casefold() in self._by_folded_name:
                message = f"the unit must be m, rad, deg, m/s, rad/s, deg/s, N or Nm, not {spelt!r}"
                raise InputError("table-malformed", message)
        stem, _, suffix = name.rpartition(".")
        if name.casefold() not in self._by_folded_name and stem and suffix.lower() in AXIS_NAMES:
            name, axis = stem, suffix.lower()
        joints = {each: among[each] for each in self._joints_called(name) if each in among}
        if not joints or (axis and only_axis and axis != only_axis):
            return
        if unit.factor != 1:
            curve = Curve(curve.times, [value * unit.factor for value in curve.values])
        for each in self._one_axis_each(joints, axis or only_axis, "{1}.{0}", ""):
            if unit.rotates not in (None, each.rotates):
                motion = "rotates" if each.rotates else "slides"
                raise InputError("table-malformed", f"the unit does not suit an axis that {motion}")
            yield (each, unit.field), curve

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._scene.joints:
            found.setdefault(name.casefold(), []).append(name)
        return found

    def _joints_called(self, name: str) -> list[str]:
        """Returns the joints that a heading names. Letter case counts only to tell two apart."""
        if name in self._scene.joints:
            return [name]
        try:
            return list(select_joints(self._scene, name))
        except InputError:
            if len(found := self._by_folded_name.get(name.casefold(), [])) != 1:
                raise
            return found

    def _check_gains(self, entry: Input, axis: NamedAxis, targets: list[str], pointer: str) -> None:
        """Notes an input's gains. Raises InputError if its targets would then move nothing."""
        if FEEDFORWARD in targets and (engine := self._world.engine) != OWN_ENGINE:
            message = f"engine {engine!r} has no feedforward; use the default"
            raise InputError("engine-cannot", message, pointer)
        described = self._scene.joints[axis.joint].joint
        if axis not in self._gains:
            number = AXIS_NAMES.index(axis.axis)
            drive = drives.drive_on(described, number) or drives.idle_drive(number)
            settings = drives.settings_of(drive, 0.0)
            self._gains[axis] = {"stiffness": settings[drives.STIFFNESS],
                                 "damping": settings[drives.DAMPING]}
        gains = self._gains[axis]
        gains |= {name: getattr(entry, name) for name in entry.given(*GAINS)}
        if POSITION in targets and not gains["stiffness"]:
            lacking = "stiffness"
        elif VELOCITY in targets and not gains["damping"]:
            lacking = "damping"
        elif entry.stiffness and gains["damping"] == MOTOR_DAMPING:
            message = f"joint {axis.joint!r} has a motor, which would hold its speed against "
            raise InputError("bad-input", message + "any stiffness; give `damping` too", pointer)
        else:
            return
        has = f"no {lacking} on {axis.axis}" if described.drives else "0 drives"
        message = f"joint {axis.joint!r} has {has}, so the target would do nothing; "
        raise InputError("bad-input", message + f"give `{lacking}` in the input", pointer)

    def _begin(self, values: dict[_Setting, float | Curve], origin: float) -> None:
        """Writes the numbers, and starts the curves. A curve of positions also gives velocities."""
        self._stop_tables(values)
        self._write({key: value for key, value in values.items() if not isinstance(value, Curve)})
        for (axis, field), value in values.items():
            if isinstance(value, Curve):
                self._playing[axis, field] = _Playing(value, origin, False)
                if field == POSITION and (axis, VELOCITY) not in values:
                    self._playing[axis, VELOCITY] = _Playing(value, origin, True)
        self._advanced_at = self._world.step_count - 1

    def _stop_tables(self, settings: Iterable[_Setting]) -> None:
        """Stops the curves that these settings follow, as a later input takes over."""
        stopped = {}
        for axis, field in settings:
            self._playing.pop((axis, field), None)
            velocity = self._playing.get((axis, VELOCITY))
            if field == POSITION and velocity and velocity.is_slope:
                del self._playing[axis, VELOCITY]
                stopped[axis, VELOCITY] = 0.0
        self._write(stopped)

    @cached_property
    def _group(self) -> tuple[JointGroup, dict[NamedAxis, int]]:
        """The group of the planned axes whose joints are still there, and each one's entry."""
        joints, holds = self._scene.joints, self._world._internals.joints.holds
        axes = [each for each in self._gains if holds(joints[each.joint])]
        group = self._world.joint_group([(joints[each.joint], each.axis) for each in axes])
        return group, {each: index for index, each in enumerate(axes)}

    def _write(self, values: dict[_Setting, float]) -> None:
        """Assigns whole arrays, as that wakes the bodies at once and not only in the next step."""
        for field in dict.fromkeys(field for _, field in values):
            group, entries = self._group
            array = getattr(group, field).copy()
            for (axis, name), value in values.items():
                if name == field and axis in entries:
                    array[entries[axis]] = value
            setattr(group, field, array)
