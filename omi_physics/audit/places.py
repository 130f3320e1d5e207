"""Finds where a character stands to be at a start or a goal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._util.checks import Floats, Vec3
from ..queries import overlap_point
from ..raycast import raycast
from .floor_plan import FLAT, FloorPlan, Nodes
from .obstacles import UNFILTERED, Obstacles

_ARM = 3.0  # how far the character reaches from its axis, in radii
_MOST_RAYS = 400  # that test from where a body can be seen


class Place(NamedTuple):
    """A start or a goal."""

    name: str  # as the user gave it
    position: Vec3
    body: int = -1  # the row, if the user named a body


class Footing(NamedTuple):
    """The nodes that count as a place, nearest first. If there are none, `fault` says why."""

    nodes: Nodes
    fault: str = ""
    row: int = -1  # the body that is named in `fault`


def find_footing(obstacles: Obstacles, plan: FloorPlan, place: Place) -> Footing:
    """Returns the floor under a point, or that from which a body is within reach.

    A point in a prop, or in anything lower than the character, stands for that body.
    """
    radius, height, step, _ = obstacles.capsule
    point, bounds, row = np.array(place.position, float), obstacles.solids.bounds, place.body
    slack = max(step, radius)  # how far a point may be sunk in its floor
    if row < 0 or not obstacles.scene.spec.bodies[row].colliders:
        inside = overlap_point(obstacles.world, point + (0, slack + radius / 10, 0),
                               filter=UNFILTERED)
        row = inside[0] if inside else -1
        if row in obstacles.fixed and (
                row not in bounds or bounds[row][1][1] - bounds[row][0][1] > height):
            return Footing(np.empty(0, np.intp), f"is inside {obstacles.name(row)}", row)
    if row in bounds:
        nodes = _beside(obstacles, plan, row, point)
        return Footing(nodes, "has no floor within reach that the character fits on", row)
    for reach in (radius / 2, radius + 2 * plan.cell, _ARM * radius):
        nodes = plan.standing_near(point, point, reach)
        places = plan.nearest_points(nodes, point)
        head = plan.nodes["top"][nodes] + places[:, 1] - plan.position[nodes, 1] + plan.capsule.height
        fits = (places[:, 1] <= point[1] + slack) & (head >= point[1]) & plan.on_floor[nodes]
        nodes, places = nodes[fits], places[fits]
        scores = mathutil.length((places - point) * FLAT) + np.abs(point[1] - places[:, 1])
        for index in np.argsort(scores, kind="stable")[:_MOST_RAYS]:
            eye = np.array((point[0], max(point[1], places[index, 1] + slack + radius), point[2]))
            if _sees(obstacles, np.array((places[index, 0], eye[1], places[index, 2])), eye, -1):
                return Footing(nodes[[index]])
    below = raycast(obstacles.world, point + (0, slack, 0), (0, -1, 0), filter=UNFILTERED)
    if below is None:
        return Footing(np.empty(0, np.intp), "has no floor under it")
    return Footing(np.empty(0, np.intp), (
        f"is over {obstacles.name(below.body)}, where it is too steep, low or narrow for the "
        "character to stand"), below.body)


def _beside(obstacles: Obstacles, plan: FloorPlan, row: int, origin: Floats) -> Nodes:
    """Returns nodes from which a body is within reach, with nothing fixed in between."""
    radius, height, step, _ = obstacles.capsule
    low, high = obstacles.solids.bounds[row]
    middle = (low + high) / 2
    nodes = plan.standing_near(low, high, _ARM * radius)
    places = plan.nearest_points(nodes, middle)
    fits = (places[:, 1] >= low[1] - height) & (places[:, 1] <= high[1] + step) & plan.on_floor[nodes]
    order = np.argsort(mathutil.length(places[fits] - origin), kind="stable")
    order = order[:: len(order) // _MOST_RAYS + 1]
    eyes = places[fits][order] + (0, 0.9 * height, 0)
    aims = np.clip(eyes, (low + middle) / 2, (high + middle) / 2)
    seen = [_sees(obstacles, eye, aim, row) for eye, aim in zip(eyes, aims, strict=True)]
    return np.asarray(nodes[fits][order][np.array(seen, bool)])


def _sees(obstacles: Obstacles, eye: Floats, aim: Floats, row: int) -> bool:
    """Tells whether the line between two points is free of fixed bodies and doors, but for `row`."""
    distance = float(mathutil.length(aim - eye))
    hit = distance > 1e-6 and raycast(obstacles.world, eye, aim - eye, distance, filter=UNFILTERED)
    return not hit or hit.body == row or not (hit.body in obstacles.fixed
                                              or hit.body in obstacles.shut)
