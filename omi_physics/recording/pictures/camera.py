"""Cameras, and how to choose and aim one."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ... import mathutil
from ..._interchange import values
from ..._util.checks import Floats
from ..._util.spelling import suggestion
from ...diagnostics import InputError
from .figures import Figures, Pose
from .model import placed

# Each is an azimuth, from +Z towards +X, and an elevation, in degrees.
VIEWS = {"front": (0, 8), "right": (90, 8), "back": (180, 8), "left": (270, 8), "top": (0, 90)}
ZOOM = 2.0  # the focal length over the picture's height: a view 28° high
FAR_AWAY = 200.0  # radii: from here, a view is as good as orthographic
MARGIN = 0.92  # the share of the picture's width or height that a subject fills


class Camera(NamedTuple):
    """A pinhole camera, and the sphere that it is interested in."""

    view: Floats  # (4, 4) from the world to its own space: x right, y down and z ahead
    zoom: float  # the focal length over the picture's height
    focus: Floats
    radius: float
    near: float = 0.0  # m: what is nearer is not drawn

    def project(self, points: Floats, size: tuple[int, int]) -> Floats:
        """Returns each point's column, row and 1 / z. A sample's centre is at whole numbers."""
        seen = placed(self.view, points)
        with np.errstate(divide="ignore", invalid="ignore"):
            nearness = 1 / seen[..., 2:]
            flat = seen[..., :2] * nearness * (self.zoom * size[1]) + (np.array(size) - 1) / 2
        return np.concatenate([flat, nearness], axis=-1)

    def moved(self, offset: Floats) -> Camera:
        """Returns the camera and its focus shifted in the world."""
        view = self.view.copy()
        view[:3, 3] -= mathutil.dot(view[:3, :3], offset)
        return self._replace(view=view, focus=self.focus + offset)


def axes(azimuth: float, elevation: float) -> Floats:
    """Returns the right, down and forward axes of a view from a direction, in degrees."""
    around, up = math.radians(azimuth), math.radians(elevation)
    sin, cos = mathutil.sin, mathutil.cos
    forward = -np.array([sin(around) * cos(up), sin(up), cos(around) * cos(up)])
    right = np.array([cos(around), 0, -sin(around)])
    return np.array([right, mathutil.cross(forward, right), forward])


def sphere_around(points: Floats) -> tuple[Floats, float]:
    """Returns the centre of the points' bounding box, and their greatest distance from it."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, max(float(mathutil.length(points - centre).max()), 1e-4)


def looking_from(eye: Floats, rows: Floats, zoom: float, focus: Floats, radius: float) -> Camera:
    """Makes a camera at `eye` whose axes are `rows`."""
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = rows, -mathutil.dot(rows, eye)
    return Camera(view, zoom, focus, radius)


def framing(points: Floats, direction: tuple[float, float], aspect: float) -> Camera:
    """Returns the nearest camera that sees all the points from a direction."""
    (centre, radius), rows = sphere_around(points), axes(*direction)
    seen = mathutil.dot(rows, (points - centre)[:, None])
    slopes = np.array([aspect, 1]) * MARGIN / (2 * ZOOM)
    high = (seen[:, :2] - slopes * seen[:, 2:]).max(axis=0)
    low = (seen[:, :2] + slopes * seen[:, 2:]).min(axis=0)
    back = min(((low - high) / (2 * slopes)).min(), seen[:, 2].min() - 0.2 * radius)
    eye = centre + mathutil.dot(rows.T, np.array([*(high + low) / 2, back]))
    return looking_from(eye, rows, ZOOM, centre, radius)


def direction_of(view: str) -> tuple[float, float] | None:
    """Reads the name of one of VIEWS, or AZIMUTH,ELEVATION. Returns None for anything else."""
    try:
        azimuth, elevation = VIEWS.get(view.strip().lower()) or map(float, view.split(","))
    except ValueError:
        return None
    if not (math.isfinite(azimuth) and abs(elevation) <= 90):
        message = f"the camera {view!r} needs a finite azimuth, and an elevation from -90 to 90"
        raise InputError("invalid-value", message)
    return azimuth % 360, elevation


def camera_node(figures: Figures, name: str) -> int:
    """Returns the node of a file's camera, by the node's name or the camera's own."""
    asset, tree = figures.asset, figures.tree
    nodes = {tree.names[n]: n for n, raw in enumerate(tree.nodes) if "camera" in raw}
    for node in list(nodes.values()):
        index = asset.entry("nodes", node).get("camera", asset.index_into("cameras"))
        if own := asset.entry("cameras", index).get("name", values.text, ""):
            nodes.setdefault(own, node)
    if name not in nodes:
        known = [*VIEWS, *nodes]
        cure = suggestion(name, known) or f"; give AZIMUTH,ELEVATION or one of {', '.join(known)}"
        raise InputError("unknown-camera", f"there is no camera {name!r}{cure}")
    return nodes[name]


def file_camera(figures: Figures, node: int, pose: Pose, subject: Floats) -> Camera:
    """Returns the view of a file's camera, which moves with the body that it is part of.

    It need not look at the subject. So its sphere of interest, beyond which surfaces fade into the
    background, also holds what it sees at the subject's distance.
    """
    asset, matrix = figures.asset, figures.frame_of(node, pose)
    lens = asset.entry("cameras", figures.tree.nodes[node]["camera"])
    eye, rows = matrix[:3, 3], matrix[:3, :3].T * [[1], [-1], [-1]]
    focus, radius = sphere_around(subject)
    ahead = abs(float(mathutil.dot(focus - eye, rows[2])))
    if "orthographic" in lens:  # a long lens, which has the right scale at the focus
        half = abs(lens.child("orthographic").get("ymag", values.number)) or 1.0
        zoom, back = FAR_AWAY / 2, half * FAR_AWAY - ahead
    else:
        angle = min(max(lens.child("perspective").get("yfov", values.number, 0.8), 0.01), 3) / 2
        zoom, back = mathutil.cos(angle) / mathutil.sin(angle) / 2, 0.0
        half = ahead / (2 * zoom)
    aside = float(mathutil.length(eye + rows[2] * ahead - focus))
    camera = looking_from(eye - rows[2] * back, rows, zoom, focus, max(radius, aside + half))
    return camera._replace(near=back)
