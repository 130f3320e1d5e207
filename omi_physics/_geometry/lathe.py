"""Meshes and lines for a surface of revolution about Y, made from its (radius, y) outline."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .. import mathutil
from .._util.checks import Floats
from .mesh import Mesh, Wireframe

_cos = np.vectorize(mathutil.cos, otypes=[float])
_sin = np.vectorize(mathutil.sin, otypes=[float])


def surface(outline: Floats, segments: int) -> Mesh:
    """Revolves an outline in `segments` steps. Triangles with no area, at a pole, are left out."""
    angles = np.arange(segments) * 2 * np.pi / segments
    radius, y = outline.T[:, :, None]
    index = np.arange(len(outline) * segments).reshape(-1, segments)
    a, b = index[:-1], index[1:]
    c, d = np.roll(b, -1, axis=1), np.roll(a, -1, axis=1)
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    mesh = Mesh(_points(radius, y, angles).reshape(-1, 3), triangles)
    return mesh.only(mathutil.length(mesh.area_normals) > 0)


def smooth_normals(mesh: Mesh, flat_ends: bool) -> tuple[Mesh, Floats]:
    """Returns a revolved mesh with a unit normal for each point.

    With `flat_ends`, the points of the end discs are duplicated, so that their rims stay sharp.
    """
    faces = mesh.area_normals / mathutil.length(mesh.area_normals)[:, None]
    is_end = flat_ends & (abs(faces[:, 1:2]) > 1 - 1e-9)
    used, triangles = np.unique(2 * mesh.triangles + is_end, return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    points, normals = mesh.points[used // 2], np.zeros((len(used), 3))
    np.add.at(normals, triangles, faces[:, None])
    # The true normal lies in the plane through the axis, however the surface was triangulated.
    radial = points * (1, 0, 1)
    radial /= np.maximum(mathutil.length(radial), 1e-300)[:, None]
    normals = radial * mathutil.dot(normals, radial)[:, None] + normals * (0, 1, 0)
    return Mesh(points, triangles), normals / mathutil.length(normals)[:, None]


def wireframe(outline: Floats, rings: Iterable[int], segments: int) -> Wireframe:
    """Draws the outline on four sides, and a circle through each of its points in `rings`."""
    radius, y = outline.T
    angles = np.linspace(0, 2 * np.pi, segments + 1)
    curves = [_points(radius, y, angle) for angle in angles[: -1 : segments // 4]]
    curves += [_points(radius[index], y[index], angles) for index in rings]
    points = np.concatenate([np.repeat(curve, 2, axis=0)[1:-1] for curve in curves])
    return Wireframe(points, np.arange(len(points)).reshape(-1, 2))


def cosines_and_sines(angles: Floats) -> tuple[Floats, Floats]:
    """The cosine and sine of each angle, with the same bits on every machine, unlike NumPy's."""
    return _cos(angles), _sin(angles)


def _points(radius: Floats, y: Floats, angle: Floats) -> Floats:
    """Converts cylindrical coordinates, which are broadcast together, to points."""
    cosine, sine = cosines_and_sines(angle)
    return np.stack(np.broadcast_arrays(radius * cosine, y, radius * sine), -1)
