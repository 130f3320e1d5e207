"""The operations on a height field, and its conversion to and from a triangle mesh."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import mathutil
from ..._core.api.height_fields import HeightFieldGeometry, height_field
from ..._util.checks import Floats, Vec3
from ...model import ORIGIN, Shape
from ..mesh import Mesh, Wireframe
from .base import ShapeType, Solid, Stretch, Stretched
from .meshes import ConvexHull, TriangleMesh


class EditedHeightField(Shape):
    """A height field whose heights stay in the core's geometry until they are read.

    An edit, and a snapshot after it, then copy only the rows that changed.
    """

    geometry: HeightFieldGeometry

    def __new__(cls, *fields: Any, **named: Any) -> Any:
        return Shape(*fields, **named)  # so `dataclasses.replace` gives a plain shape

    @classmethod
    def of(cls, geometry: HeightFieldGeometry) -> EditedHeightField:
        """Returns the shape that a geometry has."""
        shape, (x, z) = object.__new__(cls), geometry.size
        shape.type, shape.size, shape.geometry = "heightfield", (x, 0.0, z), geometry
        return shape

    @property
    def heights(self) -> Floats:  # type: ignore[override]
        heights = self.geometry.read(0, 0, *self.geometry.samples)
        heights.flags.writeable = False
        return heights

    def _private_copy(self) -> Any:
        return Shape("heightfield", size=self.size, heights=self.heights)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return EditedHeightField.of, (self.geometry,)


class HeightField(ShapeType):
    """A surface given by its heights on a regular grid. It acts as the mesh of its triangles."""

    is_concave = True

    def geometry(self, shape: Shape) -> HeightFieldGeometry:
        if isinstance(shape, EditedHeightField):
            return shape.geometry
        return height_field(_heights_of(shape), shape.size[0], shape.size[2])

    def solid(self, shape: Shape) -> Solid:
        """Like any mesh that encloses no volume, it counts as its hull."""
        points = self.surface(shape, 0).points
        if not len(points):
            return Solid(0.0, ORIGIN, (ORIGIN,) * 3)
        return ConvexHull().solid(Shape.convex(points))

    def bounds(self, shape: Shape) -> tuple[Floats, Floats]:
        heights, (x, _, z) = _heights_of(shape), np.divide(shape.size, 2)
        low, high = np.nan_to_num([np.fmin.reduce(heights, None), np.fmax.reduce(heights, None)])
        return np.array([-x, low, -z]), np.array([x, high, z])

    def support_distances(self, shape: Shape, directions: Floats) -> Floats | float:
        points = _sample_points(shape)
        distances = [np.fmax.reduce(mathutil.dot(points, each))
                     for each in directions.reshape(-1, 3)]
        return np.nan_to_num(distances).reshape(directions.shape[:-1])

    def dimensions(self, shape: Shape) -> list[tuple[str, float]]:
        return [("size", side) for side in shape.size[::2]]

    def scaled(self, shape: Shape, factors: Vec3) -> Shape:
        """A mirror reverses the order of the samples. It does not change the cells' diagonals."""
        size = shape.size[0] * abs(factors[0]), shape.size[2] * abs(factors[2])
        return Shape.heightfield(scaled_heights(_heights_of(shape), factors), size)

    def stretched(self, shape: Shape, stretch: Stretch) -> Stretched:
        """With shear or a mirror it becomes a mesh, so that its surface stays the file's."""
        x, y, z = stretch.matrix.diagonal().tolist()
        if not stretch.is_sheared and min(x, y, z) > 0:
            size, heights = (shape.size[0] * x, 0.0, shape.size[2] * z), _heights_of(shape) * y
            tallest = np.fmax.reduce(np.abs(heights), None, initial=size[0])
            return Stretched({"size": size, "heights": heights}, [size[0], size[2], tallest])
        mesh = as_trimesh(shape)
        fields, lengths, _ = TriangleMesh().stretched(mesh, stretch)
        return Stretched(vars(mesh) | fields, lengths)

    def parameters(self, shape: Shape) -> dict[str, Any]:
        return {"samples": list(samples_of(shape)), "size": list(shape.size[::2])}

    def surface(self, shape: Shape, segments: int) -> Mesh:
        """The triangles are in the core's order, less those at holes."""
        points, (nx, nz) = _sample_points(shape), samples_of(shape)
        cells = np.arange(nx * nz, dtype=np.int32).reshape(nx, nz)[:-1, :-1].reshape(-1, 1)
        triangles = (cells + np.array([0, 1, nz, nz + 1, nz, 1], np.int32)).reshape(-1, 3)
        mesh, holes = Mesh(points, triangles), np.isnan(points[:, 1])
        return mesh.only(holes[triangles].sum(axis=1) == 0) if holes.any() else mesh

    def wireframe(self, shape: Shape, segments: int) -> Wireframe:
        return self.surface(shape, segments).edges(creases_only=False)


def samples_of(shape: Shape) -> tuple[int, int]:
    """Returns the numbers of a height field's samples along x and z."""
    if isinstance(shape, EditedHeightField):
        return shape.geometry.samples
    nx, nz = _heights_of(shape).shape
    return nx, nz


def read_heights(shape: Shape, i: int, k: int, rows: int, columns: int) -> Floats:
    """Returns a copy of a height field's heights from sample (i, k) on."""
    if isinstance(shape, EditedHeightField):
        return shape.geometry.read(i, k, rows, columns)
    return _heights_of(shape)[i : i + rows, k : k + columns].copy()


def scaled_heights(heights: Floats, factors: Vec3) -> Floats:
    """Returns the heights of a field, or of a patch of one, at a scale."""
    x, y, z = factors
    return np.ascontiguousarray(heights[:: -1 if x < 0 else 1, :: -1 if z < 0 else 1] * y)


def is_all_holes(shape: Shape) -> bool:
    """Tells whether a shape is a height field with no triangle, which no mesh can stand for."""
    if shape.type != "heightfield":
        return False
    solid = ~np.isnan(_heights_of(shape))
    return not (solid[1:, :-1] & solid[:-1, 1:] & (solid[:-1, :-1] | solid[1:, 1:])).any()


def as_trimesh(shape: Shape) -> Shape:
    """Returns the triangle mesh that has the same surface as a height field."""
    return Shape.trimesh(*HeightField().surface(shape, 0))


def field_of_mesh(mesh: Mesh, samples: tuple[int, int], size: tuple[float, float]) -> Shape | None:
    """Returns the height field on this grid whose surface is exactly the mesh, if there is one."""
    cells = np.rint((mesh.points[:, ::2] / size + 0.5) * np.subtract(samples, 1))
    if cells.min() < 0 or (cells >= samples).any():
        return None
    heights = np.full(samples, np.nan)
    heights[tuple(cells.astype(np.intp).T)] = mesh.points[:, 1]
    field = Shape.heightfield(heights, size)
    same = all(map(np.array_equal, HeightField().surface(field, 0), mesh))
    return field if same else None


def _sample_points(shape: Shape) -> Floats:
    """Returns the (nx·nz, 3) positions of the samples, with the same bits as in the core."""
    heights = _heights_of(shape)
    x, z = ((np.arange(count) / (count - 1) - 0.5) * side
            for count, side in zip(heights.shape, shape.size[::2], strict=True))
    return np.stack(np.broadcast_arrays(x[:, None], heights, z), axis=-1).reshape(-1, 3)


def _heights_of(shape: Shape) -> Floats:
    heights = shape.heights
    if isinstance(heights, np.ndarray) and not heights.flags.writeable:
        return heights
    shape.__post_init__()  # they were assigned since the shape's check
    return _heights_of(shape)
