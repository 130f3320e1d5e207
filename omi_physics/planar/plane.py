"""Between the plane and the core's space, where it is z = 0 and lengths are metres."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from .. import checks, mathutil
from ..checks import FieldError, Floats, Quat, Vec, Vec3

Result = TypeVar("Result")

# Fields of the core's events and hits that hold a length to the first power, and directions.
_SCALED = (
    "point",
    "velocity",
    "distance",
    "depth",
    "approach",
    "slip",
    "impulse",
    "friction_impulse",
)
_DIRECTIONS = ("normal", "floor_normal")


def pair(field: str, value: Any) -> tuple[float, float]:
    try:
        x, y = value
    except (TypeError, ValueError):
        raise FieldError(field, f"must be two numbers, not {value!r}") from None
    return checks.number(field, x), checks.number(field, y)


def lifted(field: str, value: Vec, unit: float = 1.0) -> Vec3:
    """In space. `unit` is how many of the value's lengths make a metre."""
    x, y = pair(field, value)
    return x / unit, y / unit, 0.0


def turned(angle: float) -> Quat:
    half = checks.number("angle", angle) / 2
    return 0.0, 0.0, mathutil.sin(half), mathutil.cos(half)


def angle_of(orientation: Vec) -> Floats:
    """From −π to π."""
    return mathutil.rotation_vector(orientation)[..., 2]


def flattened(result: Result, unit: float) -> Result:
    """An event, a hit or a slide of the core, with two-component vectors in the world's unit."""
    found: Any = result
    if found is None:
        return result
    is_tuple = isinstance(found, tuple)
    changes: dict[str, Any] = {}
    for name in found._fields if is_tuple else [field.name for field in fields(found)]:
        value = getattr(found, name)
        if name == "collisions":
            changes[name] = [flattened(hit, unit) for hit in value]
        elif name in (*_SCALED, *_DIRECTIONS) and value is not None:
            value = np.array(value[:2]) if np.ndim(value) else value
            changes[name] = value * unit if name in _SCALED else value
    found = found._replace(**changes) if is_tuple else replace(found, **changes)
    return found  # type: ignore[no-any-return]
