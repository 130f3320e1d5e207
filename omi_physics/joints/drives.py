"""Converts between a joint's drives, as glTF describes them, and the settings of a joint group.

An axis is a number: 0 to 2 along X, Y and Z of the joint's frame on a, and 3 to 5 about them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

from .._util import checks
from .._util.checks import FieldError
from ..model import Joint, JointDrive, JointLimit
from ..model.joints import free_axes

AXIS_NAMES = ("x", "y", "z", "rx", "ry", "rz")
ANGULAR = 3  # the first angular axis

# A drive's settings, in the core's order.
POSITION_TARGET, VELOCITY_TARGET, STIFFNESS, DAMPING, FEEDFORWARD, MAX_EFFORT = range(6)
POSITION, VELOCITY, EFFORT = range(3)  # what the core reads of an axis
NO_FEEDFORWARD: tuple[float, ...] = (0.0,) * 6  # by axis

# A motor is a drive with so much damping that only its maximum force matters. A constant force is
# such a drive with a target speed that it never reaches.
MOTOR_DAMPING = 1e12  # N·s/m
OUT_OF_REACH = 1e6  # m/s


def axis_number(kind: str, axis: int) -> int:
    """Returns the number of the "linear" or "angular" X, Y or Z axis."""
    return axis + ANGULAR * (kind == "angular")


def named_axis(name: Any) -> int:
    """Checks for one of AXIS_NAMES, in either letter case, and returns its number."""
    checks.one_of("axis", checks.instance("axis", name, str).lower(), AXIS_NAMES)
    return AXIS_NAMES.index(name.lower())


def sole_axis(joint: Joint) -> int:
    """Returns a joint's one free axis, or raises FieldError.

    If it has several, those that a soft limit holds at one value do not count.
    """
    hardened = [JointLimit(each.linearAxes, each.angularAxes, each.min, each.max)
                for each in joint.limits]
    free, slack = ([axis_number(*each) for each in free_axes(description)]
                   for description in (joint, Joint(hardened)))
    if len(free) == 1 or len(slack) == 1:
        return (slack or free)[0]
    names = ", ".join(repr(AXIS_NAMES[axis]) for axis in free)
    raise FieldError("axis", f"is needed, as the joint's free axes are {names}" if free
                     else "is needed, as the joint has no free axis")


def drive_index(drives: Sequence[JointDrive], axis: int) -> int | None:
    """Returns which drive takes an axis's targets: the last on it that is no constant force."""
    for index, drive in reversed(list(enumerate(drives))):
        is_constant = (drive.damping == MOTOR_DAMPING
                       and drive.velocityTarget in (OUT_OF_REACH, -OUT_OF_REACH))
        if axis_number(drive.type, drive.axis) == axis and not is_constant:
            return index
    return None


def drive_on(joint: Joint, axis: int) -> JointDrive | None:
    """Returns the drive that takes an axis's targets, if there is one."""
    index = drive_index(joint.drives, axis)
    return None if index is None else joint.drives[index]


def with_drive(joint: Joint, drive: JointDrive) -> Joint:
    """Returns a description in which `drive` takes the targets of its axis."""
    index = drive_index(joint.drives, axis_number(drive.type, drive.axis))
    if index is None:
        return Joint(joint.limits, [*joint.drives, drive])
    return Joint(joint.limits, [*joint.drives[:index], drive, *joint.drives[index + 1:]])


def idle_drive(axis: int) -> JointDrive:
    """Returns a drive with no gains."""
    return JointDrive("linear" if axis < ANGULAR else "angular", axis=axis % ANGULAR)


def settings_of(drive: JointDrive, feedforward: float) -> list[float]:
    """Returns a drive's settings. A motor that is off counts as a drive with no gains."""
    is_off = (drive.damping, drive.maxForce) == (MOTOR_DAMPING, 0)
    return [drive.positionTarget or 0.0, drive.velocityTarget or 0.0,
            0.0 if drive.positionTarget is None else drive.stiffness,
            0.0 if is_off else drive.damping, feedforward, inf if is_off else drive.maxForce]


def with_settings(drive: JointDrive, settings: Sequence[float]) -> JointDrive:
    """Returns the drive with these settings. A target that it lacks is added only if it matters."""
    position, velocity, stiffness, damping, _, max_effort = settings
    if (stiffness, damping, max_effort, drive.damping) == (0, 0, inf, MOTOR_DAMPING):
        damping, max_effort = MOTOR_DAMPING, 0.0
    drive = replace(drive, damping=damping, maxForce=max_effort)
    if position or stiffness or drive.positionTarget is not None:
        drive.positionTarget, drive.stiffness = position, stiffness
    if velocity or drive.velocityTarget is not None:
        drive.velocityTarget = velocity
    return drive
