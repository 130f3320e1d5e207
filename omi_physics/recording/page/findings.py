"""Describes `Annotations` to the replay page."""

from __future__ import annotations

from math import isfinite

import numpy as np

from ..._interchange.values import Json
from ..._util.checks import Floats
from ...scene.spec import SceneSpec
from ..annotations import Annotations, Marker


def annotations_header(annotations: Annotations, spec: SceneSpec, origin: Floats) -> Json:
    """Returns all but the areas' corners, with positions relative to `origin`."""
    bodies = {body.name: row for row, body in enumerate(spec.bodies)}
    joints = {joint.name: index for index, joint in enumerate(spec.joints)}

    def described(marker: Marker) -> Json:
        placed = marker.position is not None and np.isfinite(marker.position).all()
        name = marker.body or ""
        return {
            "title": marker.title,
            "message": marker.message,
            "severity": marker.severity,
            "name": name,
            "body": bodies.get(name, -1),
            "joint": -1 if name in bodies else joints.get(name, -1),
            "step": None if marker.step is None else int(marker.step),
            "position": (np.asarray(marker.position) - origin).tolist() if placed else None,
            "radius": float(marker.radius) if isfinite(marker.radius) else 0,
            "amount": marker.amount,
            "allowance": marker.allowance,
        }

    return {
        "heading": annotations.heading,
        "markers": [described(marker) for marker in annotations.markers],
        "areas": [{"kind": each.kind, "count": len(each.triangles)} for each in annotations.areas],
        "routes": [
            {
                "goal": route.goal,
                "arrives": bool(route.arrives),
                "points": (route.points - origin).round(4).tolist(),
            }
            for route in annotations.routes
            if len(route.points)
        ],
    }


def area_corners(annotations: Annotations, origin: Floats) -> Floats:
    """Returns the (N, 3) corners of the triangles of all areas in turn, relative to `origin`."""
    corners = [np.reshape(area.triangles, (-1, 3)) for area in annotations.areas]
    return np.concatenate([np.empty((0, 3)), *corners]) - origin
