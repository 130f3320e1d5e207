"""What a line meets among a world's colliders. Triggers and sensors are passed through."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import checks, mathutil, model
from ._core import queries
from .checks import FieldError, Floats, Vec
from .world import PhysicsWorld

NO_TRIANGLE = -1
DEFAULT_RANGE = 10000.0  # m


@dataclass(frozen=True)
class RayHit:
    body: int
    distance: float
    point: Floats
    normal: Floats  # faces back along the ray
    triangle: int = NO_TRIANGLE


def raycast(
    world: PhysicsWorld, origin: Vec, direction: Vec, max_distance: float = DEFAULT_RANGE,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> RayHit | None:
    """The nearest hit. A ray that starts inside a solid hits it at distance 0."""
    return raycast_many(world, [origin], [direction], max_distance, skip, filter)[0]


def raycast_many(
    world: PhysicsWorld, origins: Any, directions: Any, max_distance: float = DEFAULT_RANGE,
    skip: Iterable[int] = (), filter: model.CollisionFilter | None = None,
) -> list[RayHit | None]:
    starts, paths = checks.points("origins", origins), checks.points("directions", directions)
    reach = min(checks.positive("max_distance", max_distance, infinite=True), checks.FARTHEST)
    lengths = mathutil.length(paths)
    if starts.shape != paths.shape or not lengths.all():
        raise FieldError("directions", "must be one non-zero vector for each origin")
    paths *= (reach / lengths)[:, None]
    with world._lock:
        rule = None if filter is None else world._core_filter(filter)
        bodies, triangles, fractions, normals = queries.cast_rays(
            world._engine, starts, paths, np.array([*skip, -1], np.int32), rule)
    points = starts + paths * fractions[:, None]
    return [RayHit(int(bodies[i]), float(fractions[i] * reach), points[i], normals[i],
                   int(triangles[i])) if bodies[i] >= 0 else None for i in range(len(starts))]
