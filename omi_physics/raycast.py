"""Ray casts against a world's colliders. Rays pass through triggers and sensors.

`skip` gives the rows of more bodies to pass through. With a `filter`, a ray hits only the colliders
that a collider with that filter would. Directions need not be of unit length, and a ray whose
direction is zero hits nothing.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import mathutil, model
from ._core.api import arguments
from ._util import checks
from ._util.checks import FieldError, Floats, Vec
from .world import PhysicsWorld

__all__ = [
    "DEFAULT_RANGE", "NO_TRIANGLE", "RayHit", "RayHits", "bodies_along", "cast_rays",
    "line_of_sight", "raycast", "raycast_many",
]

NO_TRIANGLE = -1  # The `triangle` of a hit on a shape that is no mesh or height field.
DEFAULT_RANGE = 10000.0  # How far a query reaches unless `max_distance` is given, in m.
_SHORTEST = 1e-12  # m
_NO_LENGTH = 1e-150  # the longest vector that `checks.direction` refuses


@dataclass(frozen=True)
class RayHit:
    """Where a ray hits a body."""

    body: int
    distance: float
    point: Floats
    normal: Floats  # The unit normal, on the side that faces the ray's origin.
    triangle: int = NO_TRIANGLE  # The index of the triangle that was hit.
    part: int = 0  # The part of the body's compound. Nested compounds are numbered depth first.


_HIT_FIELDS = tuple(field.name for field in fields(RayHit))


class RayHits(NamedTuple):
    """The hits of many rays, as arrays with a row for each ray. The fields are RayHit's.

    A miss has body -1, an infinite distance and a point of NaN.
    """

    body: NDArray[np.int32]
    distance: Floats
    point: Floats
    normal: Floats
    triangle: NDArray[np.int32]
    part: NDArray[np.int32]


def checked_reach(max_distance: float) -> float:
    """Checks a query's `max_distance`, and clamps it to the range that the core can use."""
    if type(max_distance) is float and _SHORTEST <= max_distance <= checks.FARTHEST:
        return max_distance
    reach = arguments.number("max_distance", max_distance, 0, infinite=True)
    return min(max(reach, _SHORTEST), checks.FARTHEST)


def raycast(
    world: PhysicsWorld, origin: Vec, direction: Vec, max_distance: float = DEFAULT_RANGE,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> RayHit | None:
    """Returns a ray's nearest hit, or None. A ray that starts in a solid hits at distance 0."""
    start = arguments.place("origin", origin)
    try:
        unit = arguments.direction("direction", direction)
    except FieldError:
        if _is_zero("direction", direction):
            return None
        raise
    internals = world._internals
    with internals.lock:
        hit = internals.simulation.cast_ray(start, unit, checked_reach(max_distance), skip, filter)
    return None if hit is None else arguments.frozen_instance(RayHit, _HIT_FIELDS, hit)


def _is_zero(field: str, direction: Vec) -> bool:
    """Checks a vector, and returns whether it is too short to have a direction."""
    return bool(mathutil.length(checks.vector(field, direction)) <= _NO_LENGTH)


def cast_rays(
    world: PhysicsWorld, origins: ArrayLike, directions: ArrayLike,
    max_distance: float = DEFAULT_RANGE, skip: Iterable[int] = (),
    filter: model.CollisionFilter | None = None,
) -> RayHits:
    """Returns the nearest hit of each of N rays, as arrays.

    A single origin, or a single direction, is used for all of them.
    """
    starts, vectors = _as_rows("origins", origins), _as_rows("directions", directions)
    if len(starts) != len(vectors):
        if 1 not in (len(starts), len(vectors)):
            raise FieldError("directions", f"number {len(vectors)}, for {len(starts)} origins")
        starts, vectors = map(np.ascontiguousarray, np.broadcast_arrays(starts, vectors))
    reach, skip = checked_reach(max_distance), list(skip)
    with world._internals.lock:
        hits = world._internals.simulation.cast_rays(starts, vectors, reach, skip, filter)
    if hits is not None:
        return RayHits(*hits)
    with np.errstate(over="ignore"):
        zero = mathutil.length(vectors) <= _NO_LENGTH
    if zero.any():  # cast those in any direction, and then blank their hits
        found = cast_rays(world, starts, np.where(zero[:, None], 1.0, vectors), reach, skip, filter)
        found.body[zero], found.distance[zero], found.point[zero] = -1, np.inf, np.nan
        found.normal[zero], found.triangle[zero], found.part[zero] = 0, NO_TRIANGLE, 0
        return found
    for ray, (start, vector) in enumerate(zip(starts.tolist(), vectors.tolist(), strict=True)):
        checks.place(f"origins[{ray}]", start)  # find the ray that was refused, to name it
        checks.direction(f"directions[{ray}]", vector)
    raise FieldError("origins", "or directions changed during the call")


def _as_rows(field: str, vectors: Any) -> Floats:
    """Returns one vector, or many, as an array of shape (N, 3)."""
    single = len(vectors) == 3 and np.isscalar(vectors[0])
    return checks.table(field, [vectors] if single else vectors, 3)


def raycast_many(
    world: PhysicsWorld, origins: Any, directions: Any, max_distance: float = DEFAULT_RANGE,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> list[RayHit | None]:
    """Returns a list of what `raycast` would return for each of many rays."""
    hits = cast_rays(world, origins, directions, max_distance, skip, filter)
    columns = (column if column.ndim > 1 else column.tolist() for column in hits)
    return [RayHit(*hit) if hit[0] >= 0 else None for hit in zip(*columns, strict=True)]


def bodies_along(
    world: PhysicsWorld, origin: Vec, direction: Vec, max_distance: float = DEFAULT_RANGE,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> list[RayHit]:
    """Returns the first hit on each body that a ray passes through, nearest first."""
    start = checks.place("origin", origin)
    if _is_zero("direction", direction):
        return []
    with world._internals.lock:
        found = world._internals.simulation.cast_ray_all(
            start, checks.direction("direction", direction), checked_reach(max_distance), skip,
            filter)
    first: dict[int, RayHit] = {}
    for hit in sorted(found, key=lambda hit: (hit[1], hit[0], hit[-1])):
        first.setdefault(hit[0], RayHit(*hit))
    return list(first.values())


def line_of_sight(world: PhysicsWorld, start: Vec, end: Vec, skip: Iterable[int] = ()) -> bool:
    """Returns whether no collider lies between two points."""
    path = np.subtract(checks.place("end", end), checks.place("start", start))
    distance = float(mathutil.length(path))
    return distance < _SHORTEST or raycast(world, start, path, distance, skip) is None
