"""Finds the fixed bodies that close the way between two floors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._util.checks import Floats
from ..model import Shape
from ..queries import overlap_shape
from .floor_plan import FLAT, FloorPlan, Mask, Nodes
from .obstacles import UNFILTERED, Obstacles
from .walker import COMPASS, walk

_MOST_BODIES = 16  # through which ways are laid, and the most ways that are then walked
_DEPTHS = (0, 3, 6)  # radii of the character beyond a body, at which the other floor may begin


class Crossing(NamedTuple):
    """A straight way from one floor to another."""

    node: int  # at which it starts
    start: Floats
    end: Floats


def find_crossing(
    obstacles: Obstacles, plan: FloorPlan, rows: set[int], near: Mask, far: Mask
) -> Crossing | None:
    """Returns a way from the floor `near` to the floor `far` that only bodies of `rows` close.

    It is the way whose bodies are lowest, and then narrowest, so crates in a doorway come before
    the wall beside them. The controller confirms that the way is open without them.
    """
    obstacles.show(rows)
    ways = [(way, closers) for way in _ways(obstacles, plan, near, far)
            if (closers := _bodies_on(obstacles, way))]

    def bulk(way: Crossing, closers: set[int]) -> tuple[float, float, float]:
        low, high = _boxes(obstacles, sorted(closers))
        return (round(float(high[:, 1].max() - way.start[1]), 2),
                float(mathutil.length((high - low) * FLAT).sum()),
                float(mathutil.length(way.end - way.start)))

    for way, closers in sorted(ways, key=lambda each: bulk(*each))[:_MOST_BODIES]:
        obstacles.show(rows - closers)
        if walk(obstacles, np.array([way.start, way.end])).arrives:
            return way
    return None


def _boxes(obstacles: Obstacles, rows: list[int]) -> Floats:
    """Returns the low and the high corners of the bodies' bounding boxes."""
    return np.array([obstacles.solids.bounds[row] for row in rows]).reshape(-1, 2, 3).swapaxes(0, 1)


def _ways(obstacles: Obstacles, plan: FloorPlan, near: Mask, far: Mask) -> Iterator[Crossing]:
    """Yields straight ways between the floors, through the middles of the lowest fixed bodies."""
    radius, height, _, _ = obstacles.capsule
    low, high = _boxes(obstacles, sorted(obstacles.fixed & obstacles.solids.bounds.keys()))
    clear = ((high - low)[:, None] / 2 * np.abs(COMPASS)).sum(axis=2) + 1.5 * radius

    def floor_at(distances: Floats, floor: Mask) -> tuple[Floats, Nodes]:
        """Returns points round each body, and the node of each if it is on `floor`, or else -1."""
        points = (low + high)[:, None] / 2 + distances[..., None] * COMPASS
        nodes = plan.nodes_at(points.reshape(-1, 3), 0).reshape(distances.shape)
        points[..., 1] = 0
        points[..., 1] = plan.height_at(nodes, points)
        return points, np.where(floor[nodes] & (low[:, 1:2] < points[..., 1] + height), nodes, -1)

    starts, nodes = floor_at(clear, near)
    ends, arrives = np.zeros_like(starts), np.zeros(nodes.shape, bool)
    for depth in _DEPTHS[::-1]:
        points, found = floor_at(-clear - depth * radius, far)
        ends[found >= 0], arrives[found >= 0] = points[found >= 0], True
    crosses = (nodes >= 0) & arrives
    bodies = np.flatnonzero(crosses.any(axis=1))
    rises = high[bodies, 1] - np.where(crosses, starts[..., 1], np.inf)[bodies].min(axis=1)
    order = np.lexsort((mathutil.length((high - low)[bodies] * FLAT), rises.round(2)))
    for body in bodies[order][:_MOST_BODIES]:
        for side in np.flatnonzero(crosses[body]):
            yield Crossing(int(nodes[body, side]), starts[body, side], ends[body, side])


def _bodies_on(obstacles: Obstacles, way: Crossing) -> set[int]:
    """Returns the shown bodies that stand in the middle of a way, above the character's step."""
    radius, height, step, _ = obstacles.capsule
    probe = Shape.capsule(max(height - step - radius, 0), radius / 2)
    count = min(int(2 * mathutil.length(way.end - way.start) / radius), 200) + 2
    points = np.linspace(way.start, way.end, count) + (0, (height + step) / 2, 0)
    return obstacles.solids.bounds.keys() & {
        row for point in points
        for row in overlap_shape(obstacles.world, probe, point, filter=UNFILTERED)}
