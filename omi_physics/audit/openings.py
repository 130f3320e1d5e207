"""Finds where things fall out of a level, and tells holes, gaps in walls and open edges apart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._core.navigation.graph import Graph
from .._util.checks import Floats
from .floor_plan import PLAN, Capsule, FloorPlan, Mask, Nodes, groups_of, path_to

# These lengths are in radii of the character.
_WIDEST_CRACK = 10 / 3  # a wider channel that is open to the outside is part of the outside
_NARROWEST_FLOOR = 4.0  # a narrower top, like that of a wall, counts only if the character is on it
_FRINGE = 4.5  # the floor this near to an outer edge is the ledge outside a wall, if there is one
_OPEN_SHARE = 0.5  # the longest opening that is a gap, as a share of the walls round its floor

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
    rows: list[int]  # the bodies at its rim


class Gap(NamedTuple):
    """An opening in the walls round a floor."""

    path: Nodes  # from that floor, through the opening, to the edge
    extent: float


def likely_floors(plan: FloorPlan, least_area: float) -> Mask:
    """Returns the nodes that are reached from any surface that is wide and large enough for a floor.
    """
    brinks = np.flatnonzero(plan.nodes["brink"] & plan.solid)
    distance, _ = plan.graph.search(brinks, plan.solid, (_NARROWEST_FLOOR / 2 + 1)
                                    * plan.capsule.radius)
    inner = np.isinf(distance) & plan.on_floor
    labels = plan.graph.components(plan.stands & ~plan.nodes["brink"])
    areas = np.bincount(labels + 1, plan.side**2 * plan.on_floor)
    seeds = np.flatnonzero(inner & (areas[labels + 1] >= least_area))
    return plan.graph.flood(seeds, plan.solid)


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
        self._depth, _ = plan.graph.search(np.unique(rim).astype(np.intp), void,
                                           heights=self.heights, tops=tops)
        air = np.isfinite(self._depth)
        links = plan.links[air[a] & air[b]]
        links = links[tops[links[:, 1]] >= self.heights[links[:, 0]]]
        inwards = Graph(plan.position, links[:, ::-1])
        # A morphological opening: the outside is the wide air that reaches the border, grown back.
        reach = _WIDEST_CRACK * unit / 2 - plan.radius
        border = np.flatnonzero(air & plan.nodes["border"])
        outside = inwards.flood(border, air & (self._depth >= reach))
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
            length, width = _rectangle(places, sides - plan.cell) + 2 * plan.radius + plan.cell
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
                bodies[np.argsort(-counts, kind="stable")][:4].tolist())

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
        bridges = {int(ledge) for ledge, room in np.unique(np.c_[ledges[line], room_of[line]], axis=0)
                   if open_lengths[room] > limits[room] and plan.area(members[room]) > self._unit**2}
        for nodes in groups_of(plan.graph.components(line)):
            room = room_of[nodes[0]]
            if open_lengths[room] > limits[room] or ledges[nodes[0]] in bridges or not (
                    walled[nodes].any()):
                continue
            places = plan.position[nodes]
            middle = nodes[np.argmin(mathutil.length(places - places.mean(axis=0)))]
            yield Gap(path_to(middle, parents)[::-1], float(mathutil.length(np.ptp(places, axis=0))))


def exact_clearance(plan: FloorPlan, hole: Hole, least: float, length: float = 0.0) -> float:
    """Returns the diameter of the largest ball that falls through a hole, or 0 if below `least`.

    It is also 0 if the part of the hole that is `least` wide is shorter than `length`. Small plans
    of the hole's widest part, with fine cells and the true radius, decide.
    """
    if hole.clearance > max(least, length) + 4 * plan.cell:
        return hole.clearance
    near = plan.triangles.near(hole.widest, hole.clearance + length + 4 * plan.cell)

    def passes(diameter: float, reach: float) -> Floats:
        ball = Capsule(diameter / 2, diameter, 0, 45)
        fine = FloorPlan(near, ball, hole.widest - reach, hole.widest + reach,
                         min(reach / 24, diameter), exact=True)
        return fine.position[~fine.solid & (fine.nodes["top"] >= hole.widest[1])][:, PLAN]

    low, high = least, hole.clearance + 2 * plan.cell
    if not len(passes(least, 1.5 * plan.cell)):
        return 0.0
    if length > least + plan.cell:
        free = passes(least, length)
        if not len(free) or _rectangle(free, np.zeros(len(free)))[0] < 0.9 * (length - least):
            return 0.0
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (middle, high) if len(passes(middle, 1.5 * plan.cell)) else (low, middle)
    return (low + high) / 2


def _rectangle(places: Floats, sides: Floats) -> Floats:
    """Returns the long and the short side of the smallest rectangle round squares of the plan."""
    order = np.lexsort(places.T)
    turns = np.flatnonzero(np.diff(places[order, 1]))
    ends = order[np.r_[0, turns, turns + 1, -1]]  # only the ends of each row can be on its outline
    along = (places[ends, None] * _TURNS).sum(axis=2)
    half = sides[ends, None] / 2 * np.abs(_TURNS).sum(axis=1)
    extents = ((along + half).max(axis=0) - (along - half).min(axis=0)).reshape(2, -1)
    return np.sort(extents[:, np.argmin(extents.sum(axis=0))])[::-1]
