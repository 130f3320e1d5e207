"""Reads geometric prims: USD's implicit shapes, and the faces of meshes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import mathutil
from ..._geometry.mesh import Mesh
from ..._util.checks import Floats, Vec
from ...model import IDENTITY, Shape
from .prims import Prim

IMPLICIT = ("Cube", "Sphere", "Capsule", "Capsule_1", "Cylinder", "Cylinder_1", "Cone", "Plane")
_HALF = 0.7071067811865476  # the square root of a half
# The rotation that lays the Y axis of a shape along each of USD's.
_TURNS = {"X": (0.0, 0.0, -_HALF, _HALF), "Y": IDENTITY, "Z": (_HALF, 0.0, 0.0, _HALF)}
_MOST_CLIPPED = 200  # corners of a concave face that is cut into ears; a larger one is a fan


def implicit_shape(prim: Prim, metres: float) -> tuple[Shape, Vec]:
    """Returns the unscaled shape of a prim whose type is in IMPLICIT, and its rotation there."""

    def length(name: str, default: float) -> float:
        return prim.number(name, default) * metres

    if prim.type == "Cube":
        return Shape.box([length("size", 2)] * 3), IDENTITY
    if prim.type == "Sphere":
        return Shape.sphere(length("radius", 1)), IDENTITY
    turn = _TURNS[prim.token("axis", _TURNS, "Z")]
    if prim.type == "Plane":
        return Shape.plane(), turn
    kind, radius, height = ("capsule", 0.5, 1) if "Capsule" in prim.type else ("cylinder", 1, 2)
    if prim.type.endswith("_1"):
        bottom, top = length("radiusBottom", radius), length("radiusTop", radius)
    else:
        bottom = length("radius", radius)
        top = 0.0 if prim.type == "Cone" else bottom
    return Shape(kind, height=length("height", height), radiusBottom=bottom, radiusTop=top), turn


class Faces(NamedTuple):
    """A Mesh prim cut into triangles that wind anticlockwise."""

    points: Floats  # in metres
    indices: NDArray[Any]  # the point at each corner of each face, as the file lists them
    corners: NDArray[Any]  # (triangles, 3) places in `indices`
    faces: NDArray[Any]  # the face of each triangle

    @property
    def mesh(self) -> Mesh:
        """Its points and triangles."""
        return Mesh(self.points, self.indices[self.corners])


def read_faces(prim: Prim, metres: float) -> Faces:
    """Reads a mesh. A subdivision surface is read as its control mesh."""
    points = prim.array("points", 3) * metres
    counts = prim.array("faceVertexCounts", dtype=np.int64)
    indices = prim.array("faceVertexIndices", dtype=np.int64)
    if counts.sum() != len(indices) or (counts < 0).any():
        problem = f"must add up to the {len(indices)} of faceVertexIndices; export the mesh again"
        raise prim.error("faceVertexCounts", problem)
    if len(indices) and not 0 <= indices.min() <= indices.max() < len(points):
        problem = f"must lie between 0 and {len(points) - 1}; export the mesh again"
        raise prim.error("faceVertexIndices", problem)
    starts, triangles = np.cumsum(counts) - counts, np.maximum(counts - 2, 0)
    faces, first = np.repeat(np.arange(len(counts)), triangles), np.cumsum(triangles) - triangles
    second = starts[faces] + 1 + np.arange(len(faces)) - first[faces]
    corners = np.column_stack([starts[faces], second, second + 1])
    if counts.max(initial=0) > 3:  # a fan covers a face unless one of its triangles is reversed
        normals, sums = Mesh(points, indices[corners]).area_normals, np.zeros((len(counts), 3))
        np.add.at(sums, faces, normals)
        for face in np.unique(faces[mathutil.dot(normals, sums[faces]) < 0]).tolist():
            if counts[face] <= _MOST_CLIPPED:
                outline = points[indices[starts[face] : starts[face] + counts[face]]]
                own = slice(first[face], first[face] + triangles[face])
                corners[own] = starts[face] + np.array(_ears(outline, sums[face]))
    if prim.get("orientation") == "leftHanded":
        corners = corners[:, ::-1]
    solid = ~np.isin(faces, prim.array("holeIndices", dtype=np.int64))
    return Faces(points, indices, corners[solid], faces[solid])


def _ears(outline: Floats, normal: Floats) -> list[list[int]]:
    """Cuts a polygon into triangles by ear clipping. Returns places in `outline`."""
    axis = int(np.abs(normal).argmax())
    flat = (outline[:, [(axis + 1) % 3, (axis + 2) % 3]] * (np.sign(normal[axis]), 1)).tolist()

    def area(a: int, b: int, c: int) -> float:
        (ax, ay), (bx, by), (cx, cy) = flat[a], flat[b], flat[c]
        return float((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))

    def is_ear(a: int, b: int, c: int) -> bool:
        others = (p for p in left if flat[p] not in (flat[a], flat[b], flat[c]))
        return area(a, b, c) > 0 and not any(
            min(area(a, b, p), area(b, c, p), area(c, a, p)) >= 0 for p in others
        )

    left, found = list(range(len(flat))), []
    while len(left) > 2:
        candidates = ([left[i - 2], left[i - 1], left[i]] for i in range(len(left)))
        found.append(next((each for each in candidates if is_ear(*each)), left[:3]))
        left.remove(found[-1][1])
    return found
