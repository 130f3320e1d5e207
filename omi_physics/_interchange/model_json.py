"""Converts model values to JSON, with the model's field names, for files and for reports."""

from __future__ import annotations

from math import inf
from typing import Any

from .._util.checks import Vec
from .._util.schema import Table
from ..model import DIRECTIONAL, CollisionFilter, Gravity, JointDrive, JointLimit, Material
from ..model.options import Coupling, PairFriction
from .values import Json

DAMPINGS = (
    "linearDamping",
    "angularDamping",
    "quadraticDrag",
)  # the fields of a Motion that slow it

# The fields that each type of gravity has, beyond those that all have.
_GRAVITY_FIELDS = {
    DIRECTIONAL: ("direction",),
    "point": ("unitDistance",),
    "disc": ("unitDistance", "radius"),
    "torus": ("unitDistance", "radius"),
    "line": ("unitDistance", "points"),
    "shaped": ("unitDistance",),
}


def floats(vector: Vec) -> list[float]:
    """Returns a vector as a list of plain floats."""
    return [float(component) + 0.0 for component in vector]  # adding 0 turns -0.0 into 0.0


def finite(**fields: float | None) -> Json:
    """Returns the fields that are neither None nor infinite. In a file, those are left out."""
    return {key: value for key, value in fields.items() if value not in (None, inf, -inf)}


def material(value: Material) -> Json:
    """Encodes a material, without its unset combine modes."""
    return {key: field for key, field in vars(value).items() if field is not None}


def collision_filter(value: CollisionFilter) -> Json:
    """Encodes a collision filter, without its empty lists."""
    keys = ("collisionSystems", "collideWithSystems", "notCollideWithSystems")
    return {key: list(systems) for key in keys if (systems := getattr(value, key))}


def drive(value: JointDrive) -> Json:
    """Encodes a joint drive. The schemas require a target and its coefficient together."""
    result = {"type": value.type, "mode": value.mode, "axis": value.axis}
    result |= finite(maxForce=value.maxForce)
    if value.positionTarget is not None:
        result.update(positionTarget=value.positionTarget, stiffness=value.stiffness)
    if value.velocityTarget is not None or value.damping:
        result.update(velocityTarget=value.velocityTarget or 0.0, damping=min(value.damping, 3e38))
    return result


def gravity_volume(value: Gravity, shape_index: int) -> Json:
    """Encodes a gravity volume's field. `shape_index` is used only by the type "shaped"."""
    nested: Json = {key: getattr(value, key) for key in _GRAVITY_FIELDS[value.type]}
    if value.type == DIRECTIONAL:
        nested["direction"] = floats(value.direction)
    elif value.type == "line":
        nested["points"] = floats(nested["points"].ravel())
    elif value.type == "shaped":
        nested["shape"] = shape_index
    order = {key: given for key in ("priority", "replace", "stop") if (given := vars(value)[key])}
    return {"type": value.type, "gravity": value.gravity, **order, value.type: nested}


def options(value: Table) -> Json:
    """Encodes the options of a body, a joint or a world that differ from their defaults."""
    return {key: _plain(given) for key, given in value.to_toml().items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, Table):
        return options(value)
    if isinstance(value, PairFriction | Coupling):
        return {key: _plain(given) for key, given in vars(value).items()}
    return 3e38 if value == inf else value  # JSON has no infinity, and `values.bound` reads this so


def limit_range(value: JointLimit) -> Json:
    """Returns a limit's bounds and spring, without its axes."""
    return finite(
        min=value.min, max=value.max, stiffness=value.stiffness, damping=value.damping or None
    )
