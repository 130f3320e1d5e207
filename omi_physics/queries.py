"""Shape casts and overlap tests against a world's colliders.

The shape is a `model.Shape`, or the index of one of the world's. `skip` and `filter` are as in
`omi_physics.raycast`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import mathutil, model
from ._core.api import spatial_queries
from ._geometry import core_shapes, shape_copies
from ._util import checks
from ._util.checks import FieldError, Floats, Vec
from .raycast import DEFAULT_RANGE, checked_reach
from .world import PhysicsWorld

__all__ = ["ShapeHit", "overlap_point", "overlap_shape", "shape_cast"]

_POINT = model.Shape.sphere(shape_copies.SMALLEST)


@dataclass(frozen=True)
class ShapeHit:
    """Where a shape that is swept along a line first touches a body."""

    body: int
    distance: float  # How far the shape can move without overlapping, in m.
    point: Floats  # The point of contact, on the body.
    normal: Floats  # The unit normal, pointing out of the body.
    part: int = 0  # The part of the body's compound that was hit.


def shape_cast(
    world: PhysicsWorld, shape: model.Shape | int, origin: Vec, direction: Vec,
    max_distance: float = DEFAULT_RANGE, orientation: Vec = model.IDENTITY,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> ShapeHit | None:
    """Sweeps a shape along a line without turning it, and returns its first hit or None.

    What the shape touches at the start stops it only if it moves further in, so it can slide along
    a floor.
    """
    unit, reach = checks.direction("direction", direction), checked_reach(max_distance)
    with world._internals.lock:
        placed = _placed_geometries(world, shape, checks.place("origin", origin), orientation)
        rows, index = world._internals.query_filter(skip, filter)
        hit = spatial_queries.nearest_shape_hit(
            world._internals.engine, placed, unit, reach, rows, index)
    return None if hit is None else ShapeHit(*hit)


def overlap_shape(
    world: PhysicsWorld, shape: model.Shape | int, position: Vec,
    orientation: Vec = model.IDENTITY, skip: Iterable[int] = (),
    filter: model.CollisionFilter | None = None, triggers: bool = False,
) -> list[int]:
    """Returns the rows of the bodies that overlap a shape, in order.

    With `triggers`, triggers and sensors count too.
    """
    with world._internals.lock:
        placed = _placed_geometries(world, shape, checks.place("position", position), orientation)
        rows, index = world._internals.query_filter(skip, filter)
        found = spatial_queries.overlapping_bodies(
            world._internals.engine, placed, rows, index, triggers)
    return sorted(found)


def overlap_point(
    world: PhysicsWorld, point: Vec, skip: Iterable[int] = (),
    filter: model.CollisionFilter | None = None, triggers: bool = False,
) -> list[int]:
    """Returns the rows of the bodies that contain a point, in order."""
    return overlap_shape(world, _POINT, point, skip=skip, filter=filter, triggers=triggers)


def _placed_geometries(
    world: PhysicsWorld, shape: model.Shape | int, position: Vec, orientation: Vec
) -> list[tuple[Any, ...]]:
    """Returns the core geometry, position and orientation of each part of a query's shape."""
    rotation = checks.quaternion("orientation", orientation)
    if not isinstance(shape, model.Shape) and world._internals.shapes.check("shape", shape) >= 0:
        frozen = world._internals.shapes.frozen(shape)
    else:
        frozen = shape_copies.private_copy(checks.instance("shape", shape, model.Shape))
    leaves = list(core_shapes.leaves(frozen))
    if any(leaf.shape.type == "plane" for leaf in leaves):
        raise FieldError("shape", "of a query cannot be a plane; use a box")
    if frozen.type != "compound":
        return [(core_shapes.build_geometry(frozen), position, rotation)]
    return [(core_shapes.build_geometry(leaf.shape),
             position + mathutil.quat_rotate(rotation, leaf.position),
             mathutil.quat_mul(rotation, leaf.orientation)) for leaf in leaves]
