"""Hinges and sliders as robot formats give them: an axis, limits and a position at the start.

The free axis is X of the joint's frames, and the joint's position is the file's own coordinate.
"""

from __future__ import annotations

from math import inf, pi

import numpy as np

from ... import mathutil
from ..._interchange.frames import Frame
from ..._util.checks import Vec, Vec3
from ...model import IDENTITY, ORIGIN, Joint, JointLimit
from .source import ImportedFile

ALL = (0, 1, 2)


def lock(linear: tuple[int, ...] = (), angular: tuple[int, ...] = ()) -> list[JointLimit]:
    """Returns the limits that hold these axes at 0."""
    limits = [JointLimit(linear, (), 0, 0), JointLimit((), angular, 0, 0)]
    return [each for each in limits if each.linearAxes or each.angularAxes]


def on_free_axis(kind: str, lower: float, upper: float, stiffness: float = inf) -> JointLimit:
    """Returns a limit along X if `kind` is "linear", and about it if that is "angular"."""
    linear, angular = ((0,), ()) if kind == "linear" else ((), (0,))
    return JointLimit(linear, angular, lower, upper, stiffness)


def one_axis_joint(kind: str, lower: float, upper: float) -> Joint:
    """Returns a slider if `kind` is "linear", and a hinge if it is "angular"."""
    limits = lock((1, 2), ALL) if kind == "linear" else lock(ALL, (1, 2))
    return Joint(limits + [on_free_axis(kind, lower, upper)] * ((lower, upper) != (-inf, inf)))


def along(axis: Vec) -> Vec:
    """Returns a rotation that takes X to the direction of `axis`."""
    x = mathutil.normalize(axis)
    y = mathutil.normalize(mathutil.cross((0, 0, 1) if abs(x[2]) < 0.9 else (1, 0, 0), x))
    return tuple(np.asarray(mathutil.quat_from_axes(x, y)).tolist())


def displacement(kind: str, position: float) -> Frame:
    """Returns a hinge's or a slider's second frame within its first, at a position."""
    if kind == "linear":
        return (position, 0.0, 0.0), IDENTITY
    return ORIGIN, tuple(mathutil.quat_from_axis_angle((1, 0, 0), position).tolist())


def start_angles(kind: str, position: float) -> Vec3 | None:
    """Returns `JointOptions.startAngles`, which a hinge needs from about half a turn."""
    return (position, 0.0, 0.0) if kind == "angular" and abs(position) > 0.99 * pi else None


def start_within(
    source: ImportedFile, name: str, position: float, lower: float, upper: float
) -> float:
    """Returns the position nearest `position` that the limits allow, and warns if it differs."""
    start = min(max(position, lower), upper)
    if abs(start - position) > 1e-6:
        message = (
            f"joint {name!r} would start at {position:g}, outside its limits of {lower:g} to"
            f" {upper:g}, so it starts at {start:g}; other programs may throw it there"
        )
        source.report("limit-excludes-start", message)
    return start
