"""Finds the surfaces of a scene's sea and pools, to draw them."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._geometry.tessellate import surface
from .._util.checks import Floats
from ..gltf.core.placing import matrix_of
from ..model import Shape
from ..scene.colliders import ColliderSpec
from ..scene.spec import BodySpec, SceneSpec

_SEGMENTS = 32  # in the rim of a round pool
_SEA_REACH = 50.0  # m that the sea is drawn beyond the outermost body
_SURFACE_COSINE = 0.7  # the least upward part of the normal of a face that is drawn


def water_surfaces(spec: SceneSpec) -> Iterator[tuple[int, Floats, NDArray[Any]]]:
    """Yields each surface's row, or -1 for the sea, and its points in the world and triangles."""
    down = np.multiply(spec.gravity.direction, spec.gravity.gravity)
    up = -down / mathutil.length(down) if down.any() else np.array((0.0, 1.0, 0.0))
    if sea := spec.options.water:
        places = np.array([body.position for body in spec.bodies] or [(0, 0, 0)], float)
        middle = (places.min(axis=0) + places.max(axis=0)) / 2
        reach = mathutil.length(places - middle).max() + _SEA_REACH
        middle += up * ((sea.level or 0) - mathutil.dot(middle, up))
        u = mathutil.cross(up, np.eye(3)[np.abs(up).argmin()])
        u *= reach / mathutil.length(u)
        v = mathutil.cross(up, u)
        yield -1, middle + np.array([u + v, v - u, -u - v, u - v]), np.array([(0, 1, 2), (0, 2, 3)])
    for row, body in enumerate(spec.bodies):
        if (water := body.options.water) and water.density:
            above = inf if water.level is None else water.level
            level = float(mathutil.dot(body.position, up)) + above
            for part in body.triggers:
                if top := _top(*_corners(body, part), up, level):
                    yield row, *top


def _corners(body: BodySpec, part: ColliderSpec) -> tuple[Floats, NDArray[Any]]:
    """Returns the points, in the world, and the triangles of the solid that a trigger fills."""
    points, triangles = surface(part.shape, _SEGMENTS)
    if part.shape.type not in ("box", "sphere", "capsule", "cylinder", "convex"):
        low, high = points.min(axis=0), points.max(axis=0)
        if part.shape.type == "plane":
            low[1] = -_SEA_REACH
        corners, triangles = surface(Shape.box((1, 1, 1)), _SEGMENTS)
        points = corners * (high - low) + (low + high) / 2
    matrix = matrix_of(*body.frame) @ matrix_of(part.position, part.orientation)
    return mathutil.dot(points[:, None], matrix[:3, :3]) + matrix[:3, 3], triangles


def _top(
    points: Floats, triangles: NDArray[Any], up: Floats, level: float
) -> tuple[Floats, NDArray[Any]] | None:
    """Returns the upward faces of what lies below a level of a convex solid, if it has any."""
    depths = level - mathutil.dot(points, up)
    a, b = triangles.ravel(), triangles[:, (1, 2, 0)].ravel()
    crosses = (depths[a] > 0) & (depths[b] <= 0)
    a, b = a[crosses], b[crosses]
    rim = points[a] + (points[b] - points[a]) * (depths[a] / (depths[a] - depths[b]))[:, None]
    if not (depths > 0).any():
        return None
    points, triangles = surface(Shape.convex(np.r_[points[depths > 0], rim]), _SEGMENTS)
    a, b, c = points[triangles].swapaxes(0, 1)
    areas = mathutil.cross(b - a, c - a)
    upward = mathutil.dot(areas, up) > _SURFACE_COSINE * mathutil.length(areas)
    return (points, triangles[upward]) if upward.any() else None
