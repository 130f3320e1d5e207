"""Carries values that are written along a mirrored node's axes over to its body's frame.

A body's frame is always right-handed. `signs` is -1 for each of its axes that the node's own axis
points against, and 1 for the others. A displacement or a linear velocity changes sign along such an
axis. A rotation is an axial vector: an odd number of mirrors reverses it as well.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import mathutil
from .._util.checks import Floats, Vec
from ..model import Joint, JointDrive, JointLimit
from ..model.joints import bounds_each_axis, only_free_axis, single_axis_limits
from ..model.options import JointOptions


def axial(signs: ArrayLike) -> Floats:
    """Returns the signs that a rotation, an angular velocity or a torque takes."""
    signs = np.asarray(signs, np.float64)
    return np.asarray(signs * signs.prod(axis=-1, keepdims=True))


def mirrored_vector(vector: Vec, signs: ArrayLike) -> Vec:
    """Multiplies a vector's components by the signs."""
    return tuple((np.multiply(vector, signs) + 0.0).tolist())  # no negative zeros


def mirrored_rotation(rotation: Vec, signs: ArrayLike) -> Vec:
    """Returns the quaternion of a rotation's mirror image."""
    return mirrored_vector(rotation, np.append(axial(signs), 1))


def mirrored_joint(joint: Joint, signs: ArrayLike) -> Joint:
    """Returns a joint with its ranges and targets mirrored, or `joint` itself if none changes."""
    by_type = {"linear": np.asarray(signs).tolist(), "angular": axial(signs).tolist()}
    result = Joint(
        [part for limit in joint.limits for part in _mirrored_limit(limit, by_type)],
        [_reversed(each) if by_type[each.type][each.axis] < 0 else each for each in joint.drives],
    )
    return joint if result == joint else result


def mirrored_options(options: JointOptions, signs: ArrayLike) -> JointOptions:
    """Returns a joint's options with those that have a sign mirrored."""
    if options.feedforward:
        both = np.concatenate([signs, axial(signs)])
        options = options.replaced(feedforward=mirrored_vector(options.feedforward, both))
    if options.startAngles:
        options = options.replaced(startAngles=mirrored_vector(options.startAngles, axial(signs)))
    if options.axisCosine:  # between one frame's X and the other's Y
        x, y, _ = np.asarray(signs).tolist()
        options = options.replaced(axisCosine=options.axisCosine * x * y)
    return options


def position_sign(joint: Joint, signs: ArrayLike) -> float:
    """Returns -1 if the mirror reverses the position of a hinge or a slider, and otherwise 1."""
    if (free := only_free_axis(joint)) is None:
        return 1.0
    return float((np.asarray(signs) if free.type == "linear" else axial(signs))[free.axis])


def mirrored_couplings(
    options: JointOptions, sign: float, leaders: Mapping[str, float]
) -> JointOptions:
    """Mirrors a joint's couplings, given its `position_sign` and those of the leaders by name."""
    if not options.couplings:
        return options
    return options.replaced(couplings=[
        replace(each, ratio=each.ratio * sign * leaders.get(each.leader, 1) + 0.0,
                offset=each.offset * sign + 0.0)
        for each in options.couplings])


def _mirrored_limit(limit: JointLimit, by_type: dict[str, list[float]]) -> list[JointLimit]:
    """Reverses the range on each mirrored axis. A distance or a cone has no sign to change."""
    if limit.min == -limit.max:
        return [limit]
    result = []
    for kind, key in (("linear", "linearAxes"), ("angular", "angularAxes")):
        axes = getattr(limit, key)
        part = replace(limit, **{"linearAxes": (), "angularAxes": (), key: axes})
        if not bounds_each_axis(limit, kind):
            result.append(part)
            continue
        for axis, single in zip(axes, single_axis_limits(part), strict=True):
            flipped = replace(single, min=0.0 - limit.max, max=0.0 - limit.min)
            result.append(flipped if by_type[kind][axis] < 0 else single)
    unchanged = all((part.min, part.max) == (limit.min, limit.max) for part in result)
    return [limit] if unchanged else result


def _reversed(drive: JointDrive) -> JointDrive:
    position, velocity = (
        None if target is None else 0.0 - target
        for target in (drive.positionTarget, drive.velocityTarget)
    )
    return replace(drive, positionTarget=position, velocityTarget=velocity)


def matching_signs(rotations: Floats, signs: Floats) -> Floats:
    """Returns the signs, of a half turn or of none, that a joint's second frame must take.

    Row 0 of each argument is for the joint's node, and row 1 for the connected node, in world
    space. With the result, the two frames line up whenever the nodes' own axes do. If only one node
    is mirrored those never can, so the connected node's axis that is most opposed is reversed.
    """
    result: Floats = signs[0] * signs[1]
    if result.prod() < 0:
        between = mathutil.quat_mul(mathutil.quat_conjugate(rotations[0]), rotations[1])
        result[(mathutil.quat_to_matrix(between).diagonal() * result).argmin()] *= -1
    return result


def half_turned(rotation: Vec, signs: Floats) -> Vec:
    """Turns a frame so that the axes whose sign is -1, which must be two or none, are reversed."""
    if signs.min() > 0:
        return rotation
    return tuple(mathutil.quat_mul(rotation, (*(signs > 0).tolist(), 0.0)).tolist())
