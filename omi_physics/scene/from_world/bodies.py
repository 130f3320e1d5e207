"""Describes the bodies and the collision filters of a world."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from math import inf
from typing import Any

import numpy as np

from ..._geometry.core_shapes import leaves
from ..._geometry.shape_types.height_field import is_all_holes
from ..._interchange.filters import system_names
from ..._interchange.frames import compose_frames
from ...model import DYNAMIC, ORIGIN, STATIC, CollisionFilter, Motion
from ...model.options import NO_BODY_OPTIONS
from ...world import PhysicsWorld
from ..colliders import ColliderSpec
from ..options import body_options
from ..origin import Origin
from ..spec import BodySpec, pack_pose, pack_poses, unpack_poses

# The fields of a Motion whose present values are in the world's columns.
_COLUMNS = {
    "linearVelocity": "linear_velocity",
    "angularVelocity": "angular_velocity",
    "gravityFactor": "gravity_factor",
    "linearDamping": "linear_damping",
    "angularDamping": "angular_damping",
    "quadraticDrag": "quadratic_drag",
}


def describe_bodies(world: PhysicsWorld, origin: Origin, rows: dict[int, int]) -> list[BodySpec]:
    """Describes each body that is in the world. `rows` gives their rows in the result."""

    @cache
    def parts(shape: int, material: int, filter_: int) -> tuple[ColliderSpec, ...]:
        """Takes a shape apart. `material` and `filter_` are for the parts that have none."""
        return tuple(
            ColliderSpec(
                leaf.shape,
                leaf.position,
                leaf.orientation,
                leaf.physicsMaterial if leaf.physicsMaterial >= 0 else material,
                leaf.collisionFilter if leaf.collisionFilter >= 0 else filter_,
            )
            for leaf in (leaves(world._internals.shapes.frozen(shape)) if shape >= 0 else ())
            if not is_all_holes(leaf.shape)
        )

    columns = {key: getattr(world, name).tolist() for key, name in _COLUMNS.items()}
    poses, options = pack_poses(world.position, world.orientation), body_options(world)
    for row, within in world._internals.bodies.attachments.items():  # each after its parent
        # `place_body` may have left it behind. It catches up in the next step, if either is awake.
        above = world._internals.body(parent := world._internals.body(row).parent)
        if above.motion.type != STATIC or above.parent >= 0 or world.awake[row]:
            (position,), (orientation,) = unpack_poses([poses[parent]])
            poses[row] = pack_pose(*compose_frames((position, orientation), within))
    bodies = []
    for row, record in enumerate(world.bodies):
        if not record:
            continue
        body = BodySpec(record.handle if isinstance(record.handle, str) else "", pose=poses[row])
        body.parent, body.options = rows[record.parent], options.get(row, NO_BODY_OPTIONS)
        if loaded := origin.body(world, row):
            body.node, body.animated = loaded.node, loaded.animated
        if body.parent < 0:
            now = {key: column[row] for key, column in columns.items()}
            body.motion = _motion(record.motion, now, body.animated)
        if collider := record.collider:
            body.colliders = parts(*vars(collider).values())
        if trigger := record.trigger:
            found = parts(trigger.shape, -1, trigger.collisionFilter)
            body.triggers = tuple(part._replace(material=-1) for part in found)
        bodies.append(body)
    return bodies


def _motion(added: Motion, now: dict[str, Any], animated: bool) -> Motion | None:
    """Returns a body's motion with the values of its columns. A plain static body has none."""
    if added.type == STATIC or animated:
        now |= {"linearVelocity": ORIGIN, "angularVelocity": ORIGIN}
    if added.type == DYNAMIC and any(added.inertiaDiagonal):
        # A world does not turn a body about an axis whose moment is 0, but a file computes it.
        now["inertiaDiagonal"] = np.where(added.inertiaDiagonal, added.inertiaDiagonal, inf)
    motion = replace(added, **now)
    return None if motion.type == STATIC and motion == Motion(STATIC) else motion


def one_list_filters(filters: list[CollisionFilter]) -> list[CollisionFilter]:
    """Returns filters that let the same pairs collide, none of which has both lists.

    The dialects allow only one. So a filter with both gets a system of its own to collide with,
    which is added to each filter that it accepts. A default filter stays one, as it is
    `collideWithUnfiltered` that accepts it.
    """
    result = [replace(each) for each in filters]
    taken = system_names(filters)
    for index, given in enumerate(filters):
        if given.collideWithSystems and given.notCollideWithSystems:
            system = f"CollidesWithFilter{index}"
            while system in taken:
                system += "_"
            result[index].collideWithSystems, result[index].notCollideWithSystems = (system,), ()
            for other, written in zip(filters, result, strict=True):
                if given._accepts(other) and not other.is_default:
                    written.collisionSystems += (system,)
    return result
