"""The limits and drives that a UsdPhysics joint can have, and the nearest to those of any joint."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import inf, pi

from ...model import Joint, JointDrive, JointLimit
from ...model.joints import JointAxis, bounds_each_axis

DEGREE = pi / 180  # rad
AXES = [JointAxis(kind, axis) for kind in ("linear", "angular") for axis in range(3)]
# The instance names of LimitAPI and DriveAPI on a generic joint.
AXIS_NAMES = dict(zip(AXES, ("transX", "transY", "transZ", "rotX", "rotY", "rotZ"), strict=True))
LOCKED = (0.0, 0.0)


@dataclass
class JointForm:
    """A joint in UsdPhysics' terms, but in metres and radians. All its limits are hard."""

    ranges: dict[JointAxis, tuple[float, float]] = field(default_factory=dict)
    distance: tuple[float, float] | None = None  # between the two anchors
    cone: tuple[int, float] | None = None  # its axis and its half angle
    drives: dict[JointAxis, JointDrive] = field(default_factory=dict)
    is_exact: bool = True  # whether it moves as the joint that it was made from

    @property
    def free(self) -> list[JointAxis]:
        """The axes that are not locked at 0."""
        return [axis for axis in AXES if self.ranges.get(axis) != LOCKED]

    def joint(self) -> Joint:
        """Returns the same joint in the model's terms."""
        limits = []
        if locked := [axis for axis in AXES if axis not in self.free]:
            limits.append(_limit(locked, *LOCKED))
        bounded = [axis for axis in self.free if self.ranges.get(axis, (-inf, inf)) != (-inf, inf)]
        limits += [_limit([axis], *self.ranges[axis]) for axis in bounded]
        if self.distance:
            limits.append(JointLimit((0, 1, 2), (), self.distance[0] or -inf, self.distance[1]))
        if self.cone:
            across = tuple({0, 1, 2} - {self.cone[0]})
            limits.append(JointLimit((), across, -inf, self.cone[1]))
        return Joint(limits, [_plain(self.drives[axis]) for axis in AXES if axis in self.drives])


def _limit(axes: list[JointAxis], low: float, high: float) -> JointLimit:
    linear = tuple(axis for kind, axis in axes if kind == "linear")
    return JointLimit(linear, tuple(axis for kind, axis in axes if kind == "angular"), low, high)


def _plain(drive: JointDrive) -> JointDrive:
    """Drops each target that nothing pulls towards, as USD cannot tell 0 from no target."""
    stiffness = 0.0 if drive.positionTarget is None else drive.stiffness
    return replace(
        drive,
        positionTarget=drive.positionTarget if stiffness or drive.positionTarget else None,
        velocityTarget=drive.velocityTarget or (0.0 if drive.damping else None),
        stiffness=stiffness,
        damping=min(drive.damping, 1e30),  # it must fit a float32
    )


def nearest_form(joint: Joint) -> JointForm:
    """Returns the UsdPhysics joint that is most like this one."""
    form = JointForm()
    for drive in joint.drives:
        _add_drive(form, _plain(drive))
    for limit in joint.limits:
        if (limit.min, limit.max) != (-inf, inf):
            _add_limit(form, limit, "linear", limit.linearAxes)
            _add_limit(form, limit, "angular", limit.angularAxes)
    is_ball = form.free == AXES[3:] and len(form.ranges) == 3
    if form.cone and (not is_ball or form.drives or form.distance):  # only a ball joint has a cone
        (along, angle), form.cone, form.is_exact = form.cone, None, False
        for axis in {0, 1, 2} - {along}:
            _narrow(form, JointAxis("angular", axis), -angle, angle)
    return form


def _add_drive(form: JointForm, drive: JointDrive) -> None:
    if form.drives.setdefault(JointAxis(drive.type, drive.axis), drive) is not drive:
        form.is_exact = False  # an axis has one drive


def _add_limit(form: JointForm, limit: JointLimit, kind: str, axes: tuple[int, ...]) -> None:
    if not axes:
        return
    low, high, each = limit.min, limit.max, bounds_each_axis(limit, kind)
    if not each and high <= 0:
        low, high, each = 0.0, 0.0, True
    if limit.stiffness < inf:
        if each and low == high:  # a spring
            for axis in axes:
                spring = JointDrive(
                    kind, "force", axis, inf, low, 0, limit.stiffness, limit.damping
                )
                _add_drive(form, spring)
            return
        form.is_exact = False
        if low == high or not limit.stiffness:  # a hard limit would be less like it than none
            return
    if not each and kind == "linear" and len(axes) == 3 and not form.distance:
        form.distance = max(low, 0.0), high
    elif not each and kind == "angular" and len(axes) == 2 and low <= 0 and not form.cone:
        form.cone = 3 - sum(axes), high
    else:
        form.is_exact &= each
        for axis in axes:
            _narrow(form, JointAxis(kind, axis), low if each else -high, high)


def _narrow(form: JointForm, axis: JointAxis, low: float, high: float) -> None:
    old_low, old_high = form.ranges.get(axis, (-inf, inf))
    if max(low, old_low) <= min(high, old_high):
        form.ranges[axis] = max(low, old_low), min(high, old_high)
    else:
        form.is_exact = False
