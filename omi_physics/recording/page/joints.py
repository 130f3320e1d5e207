"""Describes each joint to the replay page: its two frames, and the coordinates to plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from ..._interchange.values import Json
from ..._util.checks import Floats
from ...model import Joint
from ...model.joints import bounds_each_axis, locked_axes
from ...scene.spec import JointSpec

_UNLIMITED = 1e9  # m or rad: files write a huge number for no limit, as JSON has no infinity


def joints_header(joints: Sequence[JointSpec], origin: Floats) -> list[Json]:
    """Returns each joint's name, ends and coordinates. An end on the world has the row -1."""
    return [
        {
            "name": joint.name,
            "ends": [
                {"body": row, "frame": [*np.subtract(at, origin * (row < 0)).tolist(), *turn]}
                for row, (at, turn) in ((joint.a, joint.frame_a), (joint.b, joint.frame_b))
            ],
            "coordinates": coordinates(joint.definition),
        }
        for joint in joints
    ]


def coordinates(joint: Joint) -> list[Json]:
    """Lists what each limit bounds, and then each free axis. Those that are locked come last.

    A coordinate has the axes of a `JointLimit`, and means what they mean there. Its `limits` are
    the finite ends of the range, in metres or radians.
    """
    ranges: dict[tuple[str, tuple[int, ...]], set[float]] = {}
    for kind, axes, ends in _limited(joint):
        ranges.setdefault((kind, axes), set()).update(end for end in ends if abs(end) < _UNLIMITED)
    for kind in ("angular", "linear"):
        free = {0, 1, 2}.difference(*(axes for each, axes in ranges if each == kind))
        if kind == "angular" and len(free) == 3:
            ranges[kind, (0, 1, 2)] = set()
        ranges.update({(kind, (axis,)): set() for axis in sorted(free)})
    locks = locked_axes(joint)
    listed: list[Json] = [
        {
            "angular": kind == "angular",
            "axes": axes,
            "limits": sorted(ends),
            "locked": all((kind, axis) in locks for axis in axes),
        }
        for (kind, axes), ends in ranges.items()
    ]
    return sorted(listed, key=lambda each: each["locked"])


def _limited(joint: Joint) -> Iterator[tuple[str, tuple[int, ...], tuple[float, float]]]:
    """Yields the kind, the axes and the range of each coordinate that a limit bounds."""
    for limit in joint.limits:
        for kind, axes in (("angular", limit.angularAxes), ("linear", limit.linearAxes)):
            if bounds_each_axis(limit, kind):
                yield from ((kind, (axis,), (limit.min, limit.max)) for axis in axes)
            else:  # a distance or a cone's angle, which is never below 0
                yield kind, tuple(sorted(axes)), (limit.min if limit.min > 0 else -inf, limit.max)
