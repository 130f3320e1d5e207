"""Finds the axes on which a scene's joints can move, for logs, inputs and expectations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .._util.checks import FieldError
from ..diagnostics import InputError
from ..joints import SixAxisJoint
from ..joints.drives import AXIS_NAMES, axis_number, sole_axis
from ..model import Joint
from ..model import joints as descriptions


class NamedAxis(NamedTuple):
    """A joint's name and one of AXIS_NAMES. With an empty `axis` it stands for the whole joint."""

    joint: str
    axis: str = ""

    @property
    def rotates(self) -> bool:
        """Whether its position is an angle."""
        return self.axis.startswith("r")


def free_axes(joint: Joint) -> list[str]:
    """Returns the names of the axes that no hard limit locks."""
    return [AXIS_NAMES[axis_number(*each)] for each in descriptions.free_axes(joint)]


def default_axes(joint: Joint) -> list[str]:
    """Returns the axis of a hinge or a slider, even with soft locks, or else all free axes."""
    try:
        return [AXIS_NAMES[sole_axis(joint)]]
    except FieldError:
        return free_axes(joint)


def axes_of(joints: Mapping[str, SixAxisJoint], axis: str | None, pointer: str) -> list[NamedAxis]:
    """Returns `axis` of each joint on which it is free, or with None their `default_axes`.

    Raises InputError if that leaves none.
    """
    found = [
        NamedAxis(name, each)
        for name, joint in joints.items()
        for each in (free_axes if axis else default_axes)(joint.joint)
        if axis in (None, each)
    ]
    if not found:
        name, joint = next(iter(joints.items()))
        free = ", ".join(free_axes(joint.joint))
        problem = f"is locked on {axis}; its free axes are {free}" if free else "has no free axis"
        raise InputError("unknown-axis", f"joint {name!r} {problem}", pointer)
    return found
