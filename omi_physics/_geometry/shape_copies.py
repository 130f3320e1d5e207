"""Makes checked copies and scaled copies of shapes, compounds included."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.api import arguments
from .._util import checks
from .._util.checks import FieldError, Vec
from ..model import Shape, ShapePart
from .core_shapes import MAX_NESTING
from .shape_types import SHAPE_OPERATIONS, operations
from .shape_types.height_field import EditedHeightField

SMALLEST = 1e-9  # m, the least size of a shape
_LONGEST = 2 * checks.LARGEST  # m
MAX_PARTS = 100_000  # a limit is needed, as compounds that share parts can double at every level


def private_copy(shape: Shape) -> Shape:
    """Returns a copy that shares no mutable data. Refuses a size that the engine cannot hold."""
    return _copy(shape, 0, {})[0] if shape.type == "compound" else _copy_leaf(shape)


def _copy_leaf(shape: Shape) -> Shape:
    """Returns the copy of a shape that is not a compound."""
    if isinstance(shape, EditedHeightField):  # the geometry that it shares never changes
        return EditedHeightField.of(shape.geometry)
    for array in (shape.points, shape.indices, shape.heights):
        if array is not None and np.asarray(array).flags.writeable:
            shape.__post_init__()
    copy = arguments.private_copy(shape)
    for field, length in SHAPE_OPERATIONS[copy.type].dimensions(copy):
        if not SMALLEST <= length <= _LONGEST:
            checks.amount(field, length, SMALLEST, _LONGEST)
    return copy


def _copy(shape: Shape, depth: int, made: dict[Any, tuple[Shape, int]]) -> tuple[Shape, int]:
    """Returns the copy and its number of leaves. A shared shape is copied once at each depth."""
    if (id(shape), depth) in made:
        return made[id(shape), depth]
    if checks.instance("shape", shape, Shape).type != "compound":
        copy, pieces = _copy_leaf(shape), 1
    elif depth == MAX_NESTING:
        raise FieldError("parts", f"are nested more than {MAX_NESTING} deep")
    else:
        copy = shape._private_copy()
        copy.__post_init__()
        parts = [(part, *_copy(part.shape, depth + 1, made)) for part in copy.parts or ()]
        copy.parts = [replace(part, shape=own) for part, own, _ in parts]
        pieces = sum(count for *_, count in parts)
    if pieces > MAX_PARTS:
        raise FieldError("parts", f"number more than {MAX_PARTS:,}")
    made[id(shape), depth] = copy, pieces
    return copy, pieces


def scaled(shape: Shape, scale: Vec) -> Shape:
    """Returns the shape scaled along its own axes. A negative factor mirrors it.

    A round shape stays round, so it takes one factor across its radius, and a capsule one in all.
    """
    x, y, z = factors = checks.bounded("scale", scale)
    if not (x and y and z):
        raise FieldError("scale", f"cannot be 0 along an axis, as in {factors}")
    if shape.type != "compound":
        return operations(shape).scaled(shape, factors)
    even = abs(x) == abs(y) == abs(z)
    return Shape.compound(_scaled_part(part, factors, even) for part in shape.parts or ())


def _scaled_part(part: ShapePart, factors: Vec, even: bool) -> ShapePart:
    *axis, w = part.orientation
    if any(axis) and not even:
        raise FieldError("scale", f"{factors} would shear a turned part; scale it evenly")
    signs = np.sign(factors)
    return replace(part, shape=scaled(part.shape, factors),
                   position=np.multiply(part.position, factors),
                   orientation=(*(signs * signs.prod() * axis), w))
