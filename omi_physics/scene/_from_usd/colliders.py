"""Turns a geometric prim into collision shapes, at its scale."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from ... import massprops, mathutil
from ..._geometry.mesh import Mesh
from ..._geometry.shape_types import operations
from ..._geometry.shape_types.base import Stretch
from ..._geometry.shape_types.height_field import field_of_mesh
from ..._interchange import mirrors, transforms, values
from ..._interchange.frames import Frame, compose_frames
from ..._interchange.height_grid import decoded_grid
from ..._interchange.transforms import Transforms
from ..._util.checks import Floats
from ...diagnostics import InputError
from ...model import ORIGIN, Shape, ShapePart
from .._usd.custom_data import EXACT_POINTS
from .._usd.decomposition import Cooker
from .geometry import IMPLICIT, implicit_shape, read_faces
from .prims import Prim
from .scene import UsdScene

COLLIDER_TYPES = (*IMPLICIT, "Mesh", "Points")
# The last two are PhysX's.
_APPROXIMATIONS = (
    "none",
    "meshSimplification",
    "convexHull",
    "convexDecomposition",
    "boundingCube",
    "boundingSphere",
    "sdf",
    "sphereFill",
)


class ShapeReader:
    """Reads colliders. Equal ones share their Shape, whose geometry is then built once."""

    def __init__(self, scene: UsdScene) -> None:
        self._scene = scene
        self._known: dict[Hashable, Any] = {}

    def shapes(self, prim: Prim, holder: Prim) -> list[tuple[Shape, Frame]]:
        """Returns a prim's shapes, each with its frame in the world.

        `holder` is the prim that has the CollisionAPI: itself, or an Xform above it.
        """
        scene, world = self._scene, self._scene.world.take([prim.index])
        if not world.stretch[0].diagonal().all():
            message = "its scale is 0 along an axis, so its shape is left out"
            scene.log.add_grouped("zero-scale", prim.path, message)
            return []
        if prim.type == "Mesh" and "plane" not in prim.kept:
            default = "convexHull" if holder.kept.get("trigger") == "convex" else "none"
            approximation = holder.token("physics:approximation", _APPROXIMATIONS, default)
            return [
                (part.shape, compose_frames(world.frame(0), (part.position, part.orientation)))
                for part in self._mesh_parts(prim, approximation, world.stretch[0])
            ]
        holder.used.add("physics:approximation")  # which only a mesh needs
        found = []
        for part in self._implicit_parts(prim):
            placed = transforms.compose(world, Transforms.rigid(part.position, part.orientation))
            position, rotation = placed.frame(0)
            if part.shape.type == "plane" and placed.stretch[0, 1, 1] < 0:  # it faces -Y
                rotation = mirrors.half_turned(rotation, np.array([1, -1, -1]))
            shape = self._scaled(prim, part.shape, placed.stretch[0])
            found.append(
                (
                    self._known.setdefault(repr(shape), shape) if shape.points is None else shape,
                    (position, rotation),
                )
            )
        return found

    def _implicit_parts(self, prim: Prim) -> list[ShapePart]:
        metres = self._scene.metres
        if prim.type == "Points":
            points, widths = prim.array("points", 3) * metres, prim.array("widths") * metres
            if len(widths) != len(points):
                raise prim.error("widths", "must have a diameter for each point")
            return [ShapePart(Shape.sphere(w / 2), p) for w, p in zip(widths, points, strict=True)]
        if prim.type == "Mesh":  # that stands for a plane
            with self._scene.reading_kept(prim):
                return [ShapePart(Shape.plane(*prim.kept["plane"]))]
            return []
        shape, turn = implicit_shape(prim, metres)
        return [ShapePart(shape, ORIGIN, turn)]

    def _scaled(self, prim: Prim, shape: Shape, matrix: Floats) -> Shape:
        if (matrix == np.eye(3)).all():
            return shape
        x, y, z = factors = mathutil.length(matrix.T).tolist()
        stretch = Stretch(matrix, factors, bool(np.count_nonzero(matrix) > 3))
        fields, lengths, radial = operations(shape).stretched(shape, stretch)
        if not all(values.SMALLEST <= length <= values.LARGEST for length in lengths):
            message = (
                f"the scale ({x:.4g}, {y:.4g}, {z:.4g}) takes its shape outside"
                f" {values.SMALLEST:g} to {values.LARGEST:g} m; check the units"
            )
            raise InputError("invalid-value", message, prim.path)
        if radial is not None:
            message = (
                f"a {shape.type} cannot take an uneven scale, so its radius takes the"
                " largest factor; apply the scale, or use a mesh"
            )
            self._scene.log.add_grouped("non-uniform-scale", prim.path, message)
        return Shape(**vars(shape) | fields)

    def _mesh_parts(self, prim: Prim, approximation: str, stretch: Floats) -> list[ShapePart]:
        mesh = read_faces(prim, self._scene.metres).mesh
        if not len(mesh.triangles) and (approximation != "convexHull" or not len(mesh.points)):
            self._scene.report_loss(prim, "its mesh has no faces, so it is no collider")
            return []
        if field := self._height_field(prim, mesh):
            return [ShapePart(self._scaled(prim, field, stretch))]
        key = approximation, mesh.points.tobytes(), mesh.triangles.tobytes(), stretch.tobytes()
        if key not in self._known:
            winding = -1 if transforms.determinant(stretch) < 0 else 1
            mesh = Mesh(transforms.stretched(stretch, mesh.points), mesh.triangles[:, ::winding])
            self._known[key] = _approximated(mesh, approximation)
        return list(self._known[key])

    def _height_field(self, prim: Prim, mesh: Mesh) -> Shape | None:
        """Returns the height field that a mesh was written for, unless it has been edited."""
        if "heightField" in prim.kept:
            exact = prim.array(EXACT_POINTS, 3)
            if np.array_equal(exact.astype(np.float32), mesh.points):
                with self._scene.reading_kept(prim):
                    samples, size = prim.kept["heightField"]
                    grid = decoded_grid({"samples": samples, "size": size})
                    return field_of_mesh(Mesh(exact, mesh.triangles), *grid)
        return None


def _approximated(mesh: Mesh, approximation: str) -> list[ShapePart]:
    if approximation in ("convexDecomposition", "sphereFill"):
        return [ShapePart(hull) for hull in Cooker.decompose(mesh)]
    if approximation == "convexHull":
        hull = Shape.convex(mesh.points)
        massprops.is_flat(hull)  # raises FieldError if there is no hull
        return [ShapePart(hull)]
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    center = (low + high) / 2
    if approximation == "boundingCube":
        return [ShapePart(Shape.box(np.maximum(high - low, 1e-3 * (high == low))), center)]
    if approximation == "boundingSphere":
        return [ShapePart(Shape.sphere(float(mathutil.length(mesh.points - center).max())), center)]
    return [ShapePart(Shape.trimesh(*mesh))]
