"""Decides what a picture is of: the points to frame, and the direction to see them from."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ... import mathutil
from ..._util.checks import Floats
from ..annotations import Annotations
from .camera import sphere_around
from .model import BOX_CORNERS

OUTLIER = 3.5  # times the distance from the middle within which four fifths of the action lies
SETTING = 1.5  # radii of the action: scenery that lies wholly within this is framed with it
FLOOR = 2.5  # radii of the action: the nearest point of scenery within this is framed too
CLOSE_UP = 3.0  # radii of a body: what a close view of it takes in
_MOST_POINTS = 4000


def action(boxes: Floats, rows: NDArray[np.intp], scenery: Floats) -> Floats:
    """Returns those of the (N, 8, 3) boxes of moving bodies, from any frames, that are the action.

    It leaves out a body once it has fallen below the scenery, and what strays far from the rest.
    """
    if len(scenery) and len(boxes):
        above = boxes[:, :, 1].max(axis=1) >= scenery[:, :, 1].min()
        first = np.unique(rows, return_index=True)[1]
        above |= np.isin(rows, rows[first][~above[first]])  # it starts there, as one that hangs
        if (above & np.isin(rows, rows[first][above[first]])).any():
            boxes, rows = boxes[above], rows[above]
    if len(np.unique(rows)) < 3:
        return boxes
    distance = mathutil.length(boxes - np.median(boxes.mean(axis=1), axis=0)).max(axis=1)
    strays = distance > OUTLIER * np.quantile(distance, 0.8)
    strays[np.unique(rows, return_index=True)[1]] = False  # where a body starts is never astray
    return np.asarray(boxes[~strays])


def with_setting(points: Floats, scenery: Floats) -> Floats:
    """Adds the corners of the scenery near the points, and the floor below them if it is near."""
    if not len(points):
        return scenery.reshape(-1, 3) if len(scenery) else BOX_CORNERS - 0.5
    centre, radius = sphere_around(points)
    near = mathutil.length(scenery - centre).max(axis=1, initial=0) < SETTING * radius
    nearest = centre.clip(scenery.min(axis=1), scenery.max(axis=1))
    nearest = nearest[mathutil.length(nearest - centre) < FLOOR * radius]
    return np.concatenate([points, scenery[near].reshape(-1, 3), nearest])


def annotated(annotations: Annotations) -> Floats:
    """Returns points all over the areas and the routes."""
    points = [area.triangles.reshape(-1, 3) for area in annotations.areas]
    points += [np.reshape(route.points, (-1, 3)) for route in annotations.routes]
    return np.concatenate([np.empty((0, 3)), *points])


def floor_points(annotations: Annotations) -> Floats:
    """Returns points that are spread evenly over the areas, at the height of a knee."""
    triangles = np.concatenate([np.empty((0, 3, 3)), *(a.triangles for a in annotations.areas)])
    if not len(triangles):
        return np.empty((0, 3))
    a, b, c = triangles.swapaxes(0, 1)
    total = np.cumsum(mathutil.length(mathutil.cross(b - a, c - a)))
    chosen = np.searchsorted(total, (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS * total[-1])
    weights = np.random.default_rng(0).dirichlet(np.ones(3), _MOST_POINTS)
    return np.asarray(np.einsum("ni,nij->nj", weights, triangles[chosen]) + (0, 0.5, 0))


def best_direction(points: Floats, from_above: bool) -> tuple[float, float]:
    """Returns an azimuth that lays the points' long side across the picture, and an elevation."""
    across, high, deep = np.ptp(points, axis=0)
    azimuth = 62.0 if deep > 1.4 * across else 28.0
    if from_above:
        return (78.0 if deep > 1.4 * across else 12.0), 60.0
    return azimuth, 38.0 if min(across, deep) > 2 * high else 24.0
