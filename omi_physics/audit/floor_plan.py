"""`FloorPlan`: the places where a capsule can stand in a level, and its moves between them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._core.navigation.graph import Graph
from .._core.navigation.height_field import HeightField
from .._util.checks import Floats
from ..diagnostics import InputError
from .solids import Triangles

Mask: TypeAlias = NDArray[np.bool_]  # a flag for each node
Nodes: TypeAlias = NDArray[np.intp]

MOST_NODES = 6_000_000  # of one plan, which then needs over 1 GB
# The widest cell, in radii. The thinned capsule is then wider than a cell's diagonal, so no link
# passes through a wall that has no thickness.
_COARSEST = 0.8
PLAN = [0, 2]  # the horizontal axes
FLAT = (1, 0, 1)  # the factors that keep the horizontal part of a vector


class Capsule(NamedTuple):
    """The size and abilities of what moves through a level, in metres and degrees."""

    radius: float
    height: float
    step: float
    slope: float

    @property
    def cosine(self) -> float:
        """The least upward component of a floor's normal, as the controller computes it."""
        return max(mathutil.cos(math.radians(self.slope)) - 1e-6, 1e-3)


class Lift(NamedTuple):
    """A moving platform: its row, and the corners of its bounding box along its way."""

    row: int
    lows: Floats
    highs: Floats


class FloorPlan:
    """A height field of one capsule, as arrays with an entry for each node.

    Unless it is `exact`, the capsule is half a cell thinner than asked, so that no way that it fits
    through falls between two samples. What the plan finds must therefore be confirmed. Cells grow
    from `cell` up to nearly the capsule's radius if the level would need too many.
    """

    def __init__(
        self, triangles: Triangles, capsule: Capsule, low: Floats, high: Floats, cell: float,
        lifts: Iterable[Lift] = (), exact: bool = False,
    ) -> None:
        self.triangles, self.capsule = triangles, capsule
        coarsest = cell if exact else _COARSEST * capsule.radius
        cell = min(cell, coarsest)
        while True:
            self.cell, self.radius = cell, capsule.radius - (0 if exact else cell / 2)
            self._field = HeightField(self.radius, capsule.height, capsule.step, capsule.cosine,
                                      cell)
            span = float((high - low)[PLAN].max())
            built = span / cell < 2**30 and self._field.build(
                *triangles, low[PLAN], high[PLAN], MOST_NODES)
            if built:
                break
            if cell >= coarsest:
                raise InputError("too-large", (
                    f"the level needs more than {MOST_NODES:,} samples at {cell:.3g} m apart; "
                    "audit it in parts, or with a wider character"))
            cell = min(2 * cell, coarsest)
        self.nodes, self.links = built
        self.position: Floats = self.nodes["position"]
        self.side: Floats = self.nodes["side"].astype(float)
        self.solid: Mask = np.isfinite(self.position[:, 1])  # it is not the void
        self.stands: Mask = self.nodes["stands"].copy()
        # A seam between tiles is floor, but an edge from which the capsule hangs is not.
        self.on_floor: Mask = self.nodes["level"] & (
            self.nodes["on_face"] | (np.abs(self.nodes["slope"]).sum(axis=1) < 0.5))
        self.rides: set[tuple[int, int]] = set()  # the links that a lift makes
        for lift in lifts:
            self._add_rides(lift)
        if self.rides:
            self.links = np.vstack([self.links, np.array(sorted(self.rides), np.int32)])
        self.graph = Graph(self.position, self.links)

    @cached_property
    def backwards(self) -> Graph:
        """The graph with each link reversed."""
        return Graph(self.position, self.links[:, ::-1])

    @cached_property
    def costs(self) -> Floats:
        """The cost of a metre at each node, by which routes keep away from walls and edges."""
        risky = self.solid & (self.nodes["walled"] | self.nodes["brink"] | ~self.stands)
        room = 2 * self.capsule.radius
        distance, _ = self.graph.search(np.flatnonzero(risky), self.solid, room)
        return np.asarray(1 + 4 * np.maximum(1 - distance / room, 0))

    def area(self, nodes: Mask | Nodes) -> float:
        """Returns the area of floor, seen from above, among some nodes."""
        return float((self.side[nodes] ** 2 * self.on_floor[nodes]).sum())

    def without_ledges(self, nodes: Mask) -> Mask:
        """Returns some nodes, less the ledges that the capsule's axis cannot be over.

        The plinth outside a wall is one. The capsule could hang on it, but a character falls off.
        """
        brinks = np.flatnonzero(self.nodes["brink"] & nodes)
        from_brink, _ = self.graph.search(brinks, nodes, self.radius - self.cell / 2)
        firm = np.flatnonzero(nodes & self.on_floor & np.isinf(from_brink))
        from_firm, _ = self.graph.search(firm, nodes, 2 * self.capsule.radius)
        return np.isfinite(from_firm)

    def nodes_at(self, points: Floats, slack: float) -> Nodes:
        """Returns the node that holds feet at each point or up to `slack` above it, or -1."""
        first, count = self._field.columns_at(np.ascontiguousarray(points))
        found = np.full(len(points), -1)
        for layer in range(count.max(initial=0)):
            node = np.where(layer < count, first + layer, 0)
            floor = self.height_at(node, points)
            found = np.where((layer < count) & (floor <= points[:, 1] + slack)
                             & (self.nodes["top"][node] >= np.minimum(points[:, 1], floor)),
                             node, found)
        return found

    def height_at(self, nodes: Nodes, points: Floats) -> Floats:
        """Returns the height of the feet at a point of each node's cell."""
        middle = self.position[nodes]
        rise = (points - middle)[..., PLAN] * self.nodes["slope"][nodes]
        return np.asarray(middle[..., 1] + rise.sum(axis=-1))

    def nearest_points(self, nodes: Nodes, points: Floats) -> Floats:
        """Returns the place on each node that is nearest to a point, seen from above."""
        half = (self.side[nodes, None] - self.cell) / 2
        places = np.clip(points, self.position[nodes] - half, self.position[nodes] + half)
        places[:, 1] = 0
        places[:, 1] = self.height_at(nodes, places)
        return np.asarray(places)

    def standing_near(self, low: Floats, high: Floats, reach: float) -> Nodes:
        """Returns the nodes to stand on that are within `reach` of a box, seen from above."""
        nodes = np.flatnonzero(self.stands)
        for axis in PLAN:
            middle, half = self.position[nodes, axis], (self.side[nodes] - self.cell) / 2 + reach
            nodes = nodes[(middle + half >= low[axis]) & (middle - half <= high[axis])]
        return nodes

    def waypoints(self, path: Nodes, start: Floats, end: Floats) -> tuple[Floats, Nodes]:
        """Returns points along a path, with the node of each. It cuts across large cells."""
        points, nodes = [start], [path[0]]
        for index, node in enumerate(path):
            if self.side[node] < 1.5 * self.cell:
                stops = [self.position[node]]
            else:
                after = self.position[path[index + 1]] if index + 1 < len(path) else end
                stops = list(self.nearest_points(path[[index, index]],
                                                 np.array([points[-1], after])))
            points += stops
            nodes += [node] * len(stops)
        return np.array(points[1:]), np.array(nodes[1:])

    def surface(self, chosen: Mask, heights: Floats | None = None) -> Floats:
        """Returns triangles that cover nodes, at their floors or at `heights`.

        Level cells that follow each other along X are joined.
        """
        nodes = np.flatnonzero(chosen)
        (x, y, z), side = self.position[nodes].T, self.side[nodes]
        slope = self.nodes["slope"][nodes] * self.nodes["on_face"][nodes, None]
        lift = self.radius * (np.sqrt(1 + (slope**2).sum(axis=1)) - 1)
        y = np.where(self.nodes["on_face"][nodes], y - lift, self.nodes["touch"][nodes])
        y = y if heights is None else heights[nodes]
        layer = np.round(y * 4 / self.cell)
        order = np.lexsort((x, layer, z, side))
        x, y, z, side, slope, layer = (each[order] for each in (x, y, z, side, slope, layer))
        level = np.abs(slope).sum(axis=1) < 1e-3
        first = np.ones(len(nodes), bool)
        first[1:] = ~(level[1:] & level[:-1] & (np.diff(layer) == 0) & (np.diff(z) == 0)
                      & (np.abs(np.diff(x) - side[1:]) < self.cell / 4) & (np.diff(side) == 0))
        last, half = np.roll(first, -1), side[first] / 2
        corners = [
            np.stack([x[end] + dx * half, y[first] + half * (slope[first] * (dx, dz)).sum(axis=1),
                      z[first] + dz * half], axis=1)
            for end, dx, dz in ((first, -1, -1), (first, -1, 1), (last, 1, 1), (last, 1, -1))]
        return np.stack(corners, axis=1)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)

    def _add_rides(self, lift: Lift) -> None:
        """Links a lift's top to each floor that it passes within a step of."""
        deck = np.flatnonzero(self.on_floor & (self.nodes["body"] == lift.row))
        if not len(deck):
            return
        middle = (lift.lows[0] + lift.highs[0]) / 2
        hub = int(deck[np.argmin(mathutil.length(self.position[deck] - middle))])
        near = self.standing_near(lift.lows.min(axis=0), lift.highs.max(axis=0), self.radius)
        near = near[self.nodes["body"][near] != lift.row]
        places, reach = self.position[near], 0.8 * self.radius  # too short to reach through a wall
        for low, high in zip(lift.lows, lift.highs, strict=True):
            height = self.nodes["touch"][hub] + high[1] - lift.highs[0, 1]
            beside = ((places >= low - reach) & (places <= high + reach))[:, PLAN].all(axis=1)
            level = np.abs(self.nodes["touch"][near] - height) <= self.capsule.step + self.cell / 2
            for node in near[beside & level].tolist():
                self.rides |= {(hub, node), (node, hub)}


def path_to(node: int, parents: NDArray[np.int32]) -> Nodes:
    """Returns the nodes from a search's source to one that it reached."""
    path = [node]
    while parents[path[-1]] >= 0:
        path.append(int(parents[path[-1]]))
    return np.array(path[::-1], np.intp)


def groups_of(labels: NDArray[np.int32]) -> list[Nodes]:
    """Returns the nodes of each component, from the result of `Graph.components`."""
    nodes = np.flatnonzero(labels >= 0)
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    return np.split(nodes, np.flatnonzero(np.diff(labels[nodes])) + 1) if len(nodes) else []
