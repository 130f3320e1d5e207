"""Turns a scene's colliders into the triangles that a floor plan is made from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._geometry.mesh import Mesh
from .._geometry.shape_types import operations
from .._geometry.tessellate import surface
from .._util.checks import Floats
from ..model import CollisionFilter, Shape
from ..scene import Scene

_SHEET, _CLOSED, _CONVEX = range(3)  # the core's numbers for what a piece's triangles enclose
_SEGMENTS = 24  # round a circle, which is then within 1% of its radius


class Triangles(NamedTuple):
    """Triangles in world space, in the arrays that the core's height field takes."""

    corners: Floats  # (N, 3, 3)
    neighbours: NDArray[np.int32]  # (N, 3): the triangle beyond each edge, or -1
    owners: NDArray[np.int32]  # (N, 3): its piece, its body's row and what the piece encloses

    def near(self, point: Floats, reach: float) -> Triangles:
        """Returns those that may be within `reach` of a point, seen from above."""
        chosen = np.arange(len(self.corners))
        for axis in (0, 2):
            a, b, c = self.corners[chosen, :, axis].T - point[axis]
            chosen = chosen[(np.minimum(np.minimum(a, b), c) <= reach)
                            & (np.maximum(np.maximum(a, b), c) >= -reach)]
        return Triangles(self.corners[chosen], np.full((len(chosen), 3), -1, np.int32),
                         self.owners[chosen])


class _Piece(NamedTuple):
    corners: Floats
    neighbours: NDArray[np.int32]
    enclosure: int


class Solids:
    """The colliders of a scene's bodies, where they are when it is made.

    `low` and `high` are the corners of a box round them and `points`, with `margin` to spare. An
    infinite plane is cut off beyond that box.
    """

    def __init__(
        self, scene: Scene, rows: Iterable[int], points: Iterable[Floats], margin: float
    ) -> None:
        self._world = world = scene.world
        self._pieces: dict[int, list[tuple[int, _Piece]]] = {}  # by row, each with its filter
        self.bounds: dict[int, tuple[Floats, Floats]] = {}  # of each body's finite colliders
        shapes: dict[int, _Piece] = {}
        planes, extremes = [], list(points)
        positions, orientations = np.array(world.position), np.array(world.orientation)
        axes = mathutil.quat_to_matrix(orientations).reshape(-1, 3, 3)
        for row in rows:
            pieces = self._pieces[row] = []
            for part in scene.spec.bodies[row].colliders:
                origin, turn = positions[row], axes[row]
                if not part.centered:
                    origin = origin + _turned(np.array(part.position), turn)
                    turn = mathutil.quat_to_matrix(
                        mathutil.quat_mul(orientations[row], part.orientation))
                if part.shape.type == "plane" and np.isinf(part.shape.size).any():
                    planes.append((row, part, origin, turn))
                    extremes.append(origin)
                    continue
                if id(part.shape) not in shapes:
                    shapes[id(part.shape)] = _piece_of(part.shape)
                local = shapes[id(part.shape)]
                if len(local.corners):
                    placed = _turned(local.corners, turn) + origin
                    pieces.append((part.filter, local._replace(corners=placed)))
            if pieces:
                every = np.concatenate([piece.corners for _, piece in pieces]).reshape(-1, 3)
                self.bounds[row] = every.min(axis=0), every.max(axis=0)
                extremes += self.bounds[row]
        self.low: Floats = np.min(extremes or [np.zeros(3)], axis=0) - margin
        self.high: Floats = np.max(extremes or [np.zeros(3)], axis=0) + margin
        side = 4 * float(mathutil.length(self.high - self.low))
        for row, part, origin, turn in planes:
            local = _piece_of(part.shape)
            half = np.abs(local.corners).max(axis=(0, 1))
            scale = np.where(np.isinf(part.shape.size), side / np.maximum(half, 1), 1)
            placed = _turned(local.corners * scale, turn) + origin
            self._pieces[row].append((part.filter, local._replace(corners=placed)))

    def triangles(self, rows: Iterable[int], filter: CollisionFilter) -> Triangles:
        """Returns the triangles of these bodies that stop a collider with this filter."""
        filters = [each or CollisionFilter() for each in (*self._world.filters, None)]
        stops = [each.collides_with(filter) for each in filters]
        chosen = [(row, piece) for row in sorted(rows) for index, piece in self._pieces[row]
                  if stops[index]]
        counts = np.array([len(piece.corners) for _, piece in chosen], np.int32)
        corners = np.concatenate([np.empty((0, 3, 3)), *(piece.corners for _, piece in chosen)])
        local = np.concatenate([np.empty((0, 3)), *(piece.neighbours for _, piece in chosen)])
        firsts = np.repeat(np.cumsum(counts) - counts, counts)[:, None]
        owners = [(index, row, piece.enclosure) for index, (row, piece) in enumerate(chosen)]
        return Triangles(corners, np.where(local < 0, -1, local + firsts).astype(np.int32),
                         np.repeat(np.array(owners, np.int32).reshape(-1, 3), counts, axis=0))


def _turned(points: Floats, matrix: Floats) -> Floats:
    """Multiplies points by a matrix without BLAS, whose bits differ between machines."""
    x, y, z = (points[..., k, None] * matrix[:, k] for k in range(3))
    return np.asarray(x + y + z)


def _piece_of(shape: Shape) -> _Piece:
    """Tessellates a shape in its own frame, and finds which triangles share an edge."""
    mesh = surface(shape, _SEGMENTS)
    points, welded = np.unique(np.asarray(mesh.points, float) + 0.0, axis=0, return_inverse=True)
    mesh = Mesh(points, welded.reshape(-1)[mesh.triangles])
    mesh = Mesh(points, mesh.triangles[mesh.area_normals.any(axis=1)])
    starts, ends = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    edges, twins = starts * len(points) + ends, ends * len(points) + starts
    order = np.argsort(edges, kind="stable")
    found = order[np.searchsorted(edges[order], twins) % max(len(edges), 1)]
    neighbours = np.where(edges[found] == twins, found // 3, -1).astype(np.int32).reshape(-1, 3)
    corners = mesh.corners
    if not operations(shape).is_concave:
        return _Piece(corners, neighbours, _CONVEX)
    outward = mathutil.dot(corners[:, 0], mesh.area_normals).sum() > 0
    return _Piece(corners, neighbours, _CLOSED if outward and (neighbours >= 0).all() else _SHEET)
