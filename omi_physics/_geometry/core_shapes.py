"""Takes a compound apart into its leaves, and builds the geometry that the core collides."""

from __future__ import annotations

from collections.abc import Iterator

from .. import mathutil
from .._core.api.geometry import Geometry
from .._util.checks import FieldError
from ..model import Shape, ShapePart
from .shape_types import operations

MAX_NESTING = 32  # of compounds in compounds


def leaves(shape: Shape, depth: int = 0) -> Iterator[ShapePart]:
    """Yields the parts that are not compounds, each placed in the frame of the whole shape."""
    if shape.type != "compound":
        yield ShapePart(shape)
        return
    if depth == MAX_NESTING:
        raise FieldError("parts", f"are nested more than {MAX_NESTING} deep")
    for part in shape.parts or ():
        if part.shape.type != "compound":
            yield part
            continue
        for leaf in leaves(part.shape, depth + 1):
            yield ShapePart(
                leaf.shape,
                mathutil.quat_rotate(part.orientation, leaf.position) + part.position,
                mathutil.quat_mul(part.orientation, leaf.orientation),
                leaf.physicsMaterial if leaf.physicsMaterial >= 0 else part.physicsMaterial,
                leaf.collisionFilter if leaf.collisionFilter >= 0 else part.collisionFilter,
            )


def build_geometry(shape: Shape) -> Geometry:
    """Builds the core's geometry for a shape that is not a compound."""
    return operations(shape).geometry(shape)
