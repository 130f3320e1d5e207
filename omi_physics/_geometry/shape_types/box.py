"""The operations on a box."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from math import inf
from operator import mul
from typing import Any

import numpy as np

from ... import mathutil
from ..._core.api import geometry
from ..._core.api.geometry import Geometry
from ..._util.checks import Floats, Vec, Vec3
from ...model import ORIGIN, Shape
from ..mesh import Mesh
from .base import ShapeType, Solid, Stretch, Stretched, diagonal

# The corners of each face of the cube, anticlockwise from outside.
_QUADS = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
UNIT_CUBE = Mesh(
    np.array(list(product((-0.5, 0.5), repeat=3))), _QUADS[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)
)
_UNIT_BOX = Shape.box()


class Box(ShapeType):
    """A box whose sides lie along its axes."""

    is_centered = True

    def geometry(self, shape: Shape) -> Geometry:
        return geometry.box(*shape.size)

    def solid(self, shape: Shape) -> Solid:
        x, y, z = shape.size
        return Solid(x * y * z, ORIGIN, diagonal(x * x / 12, y * y / 12, z * z / 12))

    def bounds(self, shape: Shape) -> tuple[Floats, Floats]:
        half = np.array(shape.size) * 0.5
        return -half, half

    def support_distances(self, shape: Shape, directions: Floats) -> Floats | float:
        half = [0 if side == inf else side / 2 for side in shape.size]  # a plane's may be infinite
        return mathutil.dot(half, np.abs(directions))

    def dimensions(self, shape: Shape) -> list[tuple[str, float]]:
        x, y, z = shape.size
        return [("size", x), ("size", y), ("size", z)]

    def scaled(self, shape: Shape, factors: Vec3) -> Shape:
        return replace(shape, size=np.abs(np.multiply(shape.size, factors)))

    def stretched(self, shape: Shape, stretch: Stretch) -> Stretched:
        """A sheared box becomes the hull of its corners."""
        if stretch.is_sheared:
            points = stretch.apply(UNIT_CUBE.points * shape.size)
            return Stretched({"type": "convex", "points": points}, [geometry.extent(points)[0]])
        size = tuple(map(mul, shape.size, stretch.factors))
        return Stretched({"size": size}, [side for side in size if 0 < side < inf])

    def parameters(self, shape: Shape) -> dict[str, Any]:
        return {"size": [float(side) for side in shape.size]}

    def unit_shape(self, shape: Shape) -> tuple[Shape, Vec]:
        return _UNIT_BOX, shape.size

    def surface(self, shape: Shape, segments: int) -> Mesh:
        return Mesh(UNIT_CUBE.points * shape.size, UNIT_CUBE.triangles)
