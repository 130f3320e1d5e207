"""Finds where things fall out of a level, and tells holes, gaps in walls and open edges apart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._core.navigation.graph import Graph
from .._util.checks import Floats
from .floor_plan import FLAT, PLAN, Capsule, FloorPlan, Mask, Nodes, groups_of, path_to

# These lengths are in radii of the character.
_WIDEST_CRACK = 10 / 3  # a wider channel that is open to the outside is part of the outside
_NARROWEST_FLOOR = 4.0  # a narrower top, like that of a wall, counts only if the character is on it
_FRINGE = 4.5  # the floor this near to an outer edge is the ledge outside a wall, if there is one
_OPEN_SHARE = 0.5  # the longest opening that is a gap, as a share of the walls round its floor
_MEASURED = 1.0  # m: the width of a narrower hole is always measured exactly

_TURNS = np.array([(mathutil.cos(k * math.pi / 180), mathutil.sin(k * math.pi / 180))
                   for k in range(180)])


class Hole(NamedTuple):
    """A part of the void that floors and walls surround."""

    nodes: Nodes
    position: Floats  # at the height of its rim
    widest: Floats  # the point that is farthest from its rim
    length: float  # of the smallest rectangle round it
    width: float
    clearance: float  # about the diameter of the largest ball that falls through
    rows: list[int]  # the bodies at its rim, that with the most of it first


class Gap(NamedTuple):
    """An opening in the walls round a floor."""

    path: Nodes  # from that floor, through the opening, to the edge
    across: Floats  # from one end of the opening to the other


def likely_floors(plan: FloorPlan, least_area: float) -> Mask:
    """Returns the nodes reached from any surface that is wide and large enough for a floor.

    Roofs are left out. If no surface is wide enough, the lowest that is large enough is the floor.
    """
    brinks = np.flatnonzero(plan.nodes["brink"] & plan.solid)
    distance, _ = plan.graph.search(brinks, plan.solid, (_NARROWEST_FLOOR / 2 + 1)
                                    * plan.capsule.radius)
    surfaces = plan.graph.components(plan.stands & ~plan.nodes["brink"]) + 1
    areas = np.bincount(surfaces, plan.side**2 * plan.on_floor).astype(float)
    is_floor = (areas >= least_area) & ~_are_roofs(plan, surfaces, areas)
    is_floor[0] = False  # the nodes that are on no surface
    large = plan.on_floor & is_floor[surfaces]
    seeds = np.flatnonzero(large & np.isinf(distance))
    if not len(seeds) and large.any():
        seeds = np.flatnonzero(large)[[np.argmin(plan.position[large, 1])]]
    return plan.graph.flood(seeds, plan.solid)


def _are_roofs(plan: FloorPlan, surfaces: NDArray[np.int32], areas: Floats) -> Mask:
    """Tells which surfaces lie mostly between a floor and the sky, with more edge than wall."""
    above_floor = np.roll(plan.on_floor, 1)  # a column's nodes follow each other, lowest first
    covering = plan.on_floor & above_floor & np.isinf(plan.nodes["top"])
    a, b = plan.links.T
    at_edge = np.zeros(len(surfaces), bool)
    at_edge[a[plan.nodes["brink"][b]]] = True
    edge, wall = (np.bincount(surfaces, plan.side * each)
                  for each in (at_edge, plan.nodes["walled"]))
    return (np.bincount(surfaces, plan.side**2 * covering) > areas / 2) & (edge > 2 * wall)


class Openings:
    """The void next to some floors. `unit` is the character's radius, which sets the scale."""

    def __init__(self, plan: FloorPlan, floors: Mask, unit: float) -> None:
        self._plan, self._unit = plan, unit
        a, b = plan.links.T
        void, tops = ~plan.solid, plan.nodes["top"]
        self._falls = plan.links[floors[a] & void[b]]
        edge, rim = self._falls.T
        # The air is the void at the height of the nearest rim. It does not pass under that floor.
        self.heights = np.full(len(void), math.inf)
        np.minimum.at(self.heights, rim, np.minimum(plan.nodes["touch"][edge], tops[rim]))
        self._depth, parents = plan.graph.search(np.unique(rim).astype(np.intp), void,
                                                 heights=self.heights, tops=tops)
        air = np.isfinite(self._depth)
        links = plan.links[air[a] & air[b]]
        links = links[tops[links[:, 1]] >= self.heights[links[:, 0]]]
        inwards = Graph(plan.position, links[:, ::-1])
        # A morphological opening: the outside is the wide air that reaches the border, grown back.
        reach = _WIDEST_CRACK * unit / 2 - plan.radius
        border = np.flatnonzero(air & plan.nodes["border"])
        wide = _wide_air(plan, links, self._depth, parents, reach - plan.cell / 2)
        outside = inwards.flood(border, wide)
        outside[links[outside[links[:, 1]], 0]] = True
        distance, _ = inwards.search(np.flatnonzero(outside), air, 2 * reach + 3 * plan.cell)
        self._outside = np.isfinite(distance)
        self._leads_out = inwards.flood(border, air)
        self._labels = inwards.components(air & ~self._outside)

    def holes(self) -> Iterator[Hole]:
        """Yields the holes, and the cracks that run in from the outer edge."""
        plan = self._plan
        falls = self._falls[np.argsort(self._labels[self._falls[:, 1]], kind="stable")]
        labels = self._labels[falls[:, 1]]
        for nodes in groups_of(self._labels):
            edge, rim = falls[slice(*np.searchsorted(labels, (nodes[0], nodes[0] + 1)))].T
            if not len(rim):
                continue
            places, sides = plan.position[nodes][:, PLAN], plan.side[nodes]
            length, width = _rectangle(places, sides - plan.cell / 2) + 2 * plan.radius
            if self._leads_out[nodes].any() and length < _WIDEST_CRACK * self._unit:
                continue
            middle = np.average(places, axis=0, weights=sides**2)
            offsets = np.abs(places - middle).max(axis=1) - sides / 2
            depth = self._depth[nodes]
            deep = np.flatnonzero(depth >= depth.max() - plan.cell / 4)
            widest = deep[np.argmin(offsets[deep])]
            if offsets.min() > plan.cell:
                middle = places[widest]
            bodies, counts = np.unique(plan.nodes["body"][edge], return_counts=True)
            yield Hole(
                nodes, np.insert(middle, 1, np.median(self.heights[rim])),
                np.insert(places[widest], 1, self.heights[nodes[widest]]), length, width,
                min(2 * (depth.max() + plan.radius) + plan.cell, width),
                bodies[np.argsort(-counts, kind="stable")].tolist())

    def edges(self, floors: Mask) -> Nodes:
        """Returns the nodes among some floors from which one falls to the outside."""
        edge, rim = self._falls.T
        return np.unique(edge[self._outside[rim] & floors[edge]]).astype(np.intp)

    def gaps(self, floors: Mask) -> Iterator[Gap]:
        """Yields the ways to the outer edge from floors that are otherwise walled.

        The fringe is the floor near that edge. Where it meets the rest of a floor is an opening,
        which is a gap if it lies between walls and is short beside them.
        """
        plan, (a, b) = self._plan, self._plan.links.T
        if not len(edges := self.edges(floors)):
            return
        brink, walled = plan.nodes["brink"], plan.nodes["walled"]
        # A drop to another floor ends the fringe, or each roof would draw one on the floor below.
        distance, parents = plan.backwards.search(edges, floors & (~brink | ~plan.on_floor),
                                                  _FRINGE * self._unit)
        fringe = np.isfinite(distance)
        inner = floors & ~fringe
        crossing = plan.links[inner[a] & fringe[b] & ~brink[a]]
        rooms = plan.graph.components(inner & ~brink)
        line = np.zeros(len(inner), bool)
        line[crossing[:, 1]] = True
        room_of = np.full(len(inner), -1)
        room_of[crossing[:, 1]] = rooms[crossing[:, 0]]
        open_lengths = np.bincount(room_of[line], plan.side[line], len(inner))
        ledges = plan.graph.components(fringe)
        members = {int(nodes[0]): nodes for nodes in groups_of(rooms)}
        limits = {}
        for room in np.unique(room_of[line]).tolist():
            nodes = members[room]
            size = _rectangle(plan.position[nodes][:, PLAN], plan.side[nodes])
            walls = plan.side[nodes][walled[nodes]].sum()
            limits[room] = _OPEN_SHARE * min(walls, 2 * size.sum() - open_lengths[room])
        # A ledge that leads on to an open floor is a bridge, and the way on to it is no gap.
        meetings = np.unique(np.c_[ledges[line], room_of[line]], axis=0).tolist()
        bridges = {ledge for ledge, room in meetings if open_lengths[room] > limits[room]
                   and plan.area(members[room]) > self._unit**2}
        for nodes in groups_of(plan.graph.components(line)):
            room = room_of[nodes[0]]
            if open_lengths[room] > limits[room] or ledges[nodes[0]] in bridges or not (
                    walled[nodes].any()):
                continue
            places = plan.position[nodes]
            offsets = mathutil.length(places - places.mean(axis=0))
            across = (places - places[np.argmax(offsets)]) * FLAT
            yield Gap(path_to(nodes[np.argmin(offsets)], parents)[::-1],
                      across[np.argmax(mathutil.length(across))])


def _wide_air(
    plan: FloorPlan, links: NDArray[np.int32], depth: Floats, parents: NDArray[np.int32],
    reach: float,
) -> Mask:
    """Returns the nodes whose cells have a point at least `reach` from the nearest rim.

    The middle of a channel may lie between two large cells. It is then as wide as their nearest
    rims are apart.
    """
    wide = np.isfinite(depth) & (depth >= reach)
    unsure = ~wide & (depth + plan.side / 2 >= reach)
    links = links[unsure[links[:, 0]]]
    rims = links
    while (parents[rims] >= 0).any():
        rims = np.where(parents[rims] >= 0, parents[rims], rims)
    first, second = (plan.position[each][:, PLAN] for each in rims.T)
    wide[links[((first - second) ** 2).sum(axis=1) >= (2 * reach) ** 2].ravel()] = True
    return wide


def exact_clearance(plan: FloorPlan, hole: Hole, least: float, length: float = 0.0) -> float:
    """Returns the diameter of the largest ball that falls through a hole, or 0 if below `least`.

    It is also 0 if the part of the hole that is `least` wide is shorter than `length`. Small plans
    of the hole's widest part, with fine cells and the true radius, decide.
    """
    if hole.clearance > max(least, length, _MEASURED) + 4 * plan.cell:
        return hole.clearance
    near = plan.triangles.near(hole.widest, 2 * hole.clearance + length + 6 * plan.cell)

    def free_places(diameter: float, middle: Floats, reach: float) -> Floats:
        ball, reach = Capsule(diameter / 2, diameter, 0, 45), max(reach, 1.5 * plan.cell)
        fine = FloorPlan(near, ball, middle - reach, middle + reach, min(reach / 24, diameter),
                         exact=True)
        free = ~fine.solid & (fine.nodes["top"] >= hole.widest[1])
        return np.asarray(fine.position[free][:, PLAN])

    low, high, middle = least, hole.clearance + 3 * plan.cell, hole.widest.copy()
    if not len(free_places(least, middle, 0)):
        return 0.0
    if length > least + plan.cell:
        free = free_places(least, middle, length)
        if not len(free) or _rectangle(free, np.zeros(len(free)))[0] < 0.9 * (length - least):
            return 0.0
    for _ in range(8):  # a bisection, which follows the ball to where the hole is wider
        diameter = (low + high) / 2
        if len(free := free_places(diameter, middle, (high - low) / 2)):
            low, middle[PLAN] = diameter, free[np.argmin(np.abs(free - middle[PLAN]).sum(axis=1))]
        else:
            high = diameter
    return (low + high) / 2


def _rectangle(places: Floats, sides: Floats) -> Floats:
    """Returns the long and the short side of the smallest rectangle round squares of the plan."""
    order = np.lexsort(places.T)
    turns = np.flatnonzero(np.diff(places[order, 1]))
    ends = order[np.r_[0, turns, turns + 1, -1]]  # only the ends of each row can be on its outline
    along = (places[ends, None] * _TURNS).sum(axis=2)
    half = sides[ends, None] / 2 * np.abs(_TURNS).sum(axis=1)
    extents = ((along + half).max(axis=0) - (along - half).min(axis=0)).reshape(2, -1)
    return np.asarray(np.sort(extents[:, np.argmin(extents.sum(axis=0))])[::-1])
