"""Describes shapes, joints and gravity as JSON fields that do not depend on the file's format."""

from __future__ import annotations

from dataclasses import asdict
from math import inf, isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import massprops, mathutil
from ..._geometry.shape_types import operations
from ..._geometry.shape_types.height_field import as_trimesh, is_all_holes
from ..._interchange import model_json
from ..._interchange.model_json import DAMPINGS
from ..._interchange.values import Json
from ...model import Gravity, Joint, Shape
from ...model.options import OVERLAP, WorldOptions

if TYPE_CHECKING:
    from ...model.vehicles import CraftPart, VehicleBody

# The value of each field that is left out of a description.
DEFAULTS: Json = {
    **dict.fromkeys(("position", "centerOfMass", "linearVelocity", "angularVelocity"), [0, 0, 0]),
    **dict.fromkeys(("orientation", "inertiaOrientation"), [0, 0, 0, 1]),
    **dict.fromkeys(("orientationA", "orientationB"), [0, 0, 0, 1]),
    **dict.fromkeys(("staticFriction", "dynamicFriction"), 0.6),
    **dict.fromkeys(("restitution", "priority", *DAMPINGS), 0),
    **dict.fromkeys(("enableCollision", "replace", "stop"), False),
    "gravityFactor": 1,
    "gravityRegion": OVERLAP,
    "inertiaDiagonal": "computed",
}  # fmt: skip


def rounded_json(value: Any) -> Any:
    """Converts a value to JSON's types, with 9 significant digits. Infinity becomes "inf"."""
    if isinstance(value, float):
        return float(f"{value:.9g}") + 0.0 if isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: rounded_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [rounded_json(item) for item in value]
    return value


def gravity_fields(gravity: Gravity) -> Json:
    """Describes a gravity volume's field, with no nesting by type."""
    fields = model_json.gravity_volume(gravity, -1)
    fields.update(fields.pop(gravity.type))
    if shape := gravity.shape:
        fields["shape"] = shape_fields(shape)
    return fields


def shape_fields(shape: Shape) -> Json:
    """Describes a shape by its type and sizes. A mesh is summed up, whatever its vertex order."""
    shape = operations(shape).simplest(shape)
    if shape.type == "heightfield":
        summary = {} if is_all_holes(shape) else shape_fields(as_trimesh(shape))
        return summary | {"shape": shape.type, **operations(shape).parameters(shape)}
    if shape.points is None:
        return {"shape": shape.type, **operations(shape).parameters(shape)}
    fields: Json = {"shape": shape.type, "low": shape.points.min(0), "high": shape.points.max(0)}
    if shape.indices is None:
        return fields | {"volume": massprops.volume(shape), "centroid": massprops.centroid(shape)}
    a, b, c = shape.points[shape.indices.T]
    areas = mathutil.length(mathutil.cross(b - a, c - a)) / 2
    area = float(areas.sum())
    centroid = (areas[:, None] * (a + b + c)).sum(axis=0) / (3 * area or 1)
    return fields | {"triangles": len(areas), "area": area, "centroid": centroid}


def joint_fields(joint: Joint) -> Json:
    """Describes a joint's limits and drives by axis. Locks are merged, as some tools split them."""
    fields: Json = {}
    for kind in ("linear", "angular"):
        locked: set[int] = set()
        for limit in joint.limits:
            axes = getattr(limit, f"{kind}Axes")
            if limit.min == limit.max == 0 and limit.stiffness == inf:
                locked.update(axes)
            elif axes:
                _add(fields, f"{kind} limit {_letters(axes)}", model_json.limit_range(limit))
        if locked:
            fields[f"{kind} lock"] = _letters(locked)
    for drive in joint.drives:
        numbers = {k: v for k, v in model_json.drive(drive).items() if k not in ("type", "axis")}
        _add(fields, f"{drive.type} drive {_letters([drive.axis])}", numbers)
    return fields


def _add(fields: Json, key: str, value: Json) -> None:
    fields[f"{key} ({len(fields)})" if key in fields else key] = value


def _letters(axes: Any) -> str:
    return "".join("XYZ"[axis] for axis in sorted(axes))


def world_option_fields(options: WorldOptions) -> Json:
    """Describes a world's settings. Pair friction shows on colliders, and time in animations."""
    sea = options.water and options.water.replaced(level=options.water.level or 0.0)
    return model_json.options(options.replaced(pairFriction=(), animationTime=0.0, water=sea))


def pair_frictions(options: WorldOptions, material: int) -> list[list[float]]:
    """Returns the static and dynamic friction of each pair that a material is in, in order."""
    rules = (rule for rule in options.pairFriction if material in rule.materials)
    return sorted([rule.staticFriction, rule.dynamicFriction] for rule in rules)


def vehicle_fields(piece: VehicleBody | CraftPart) -> Json:
    """Describes a vehicle's controls or one of its parts. q and -q give the same orientation."""
    fields = asdict(piece)
    if turn := fields.get("orientation"):
        fields["orientation"] = np.multiply(turn, np.sign(max(turn, key=abs)))
    return fields
