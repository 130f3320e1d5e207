"""Describes a world's gravity and its gravity volumes, each of which needs a trigger in a file."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._geometry.shape_copies import SMALLEST
from ..._interchange.frames import compose_frames
from ..._util.checks import Vec
from ...gravity import BoxRegion, GravityVolume, SphereRegion, TriggerRegion
from ...model import DIRECTIONAL, IDENTITY, ORIGIN, Gravity, Shape
from ...model.options import CENTER_OF_MASS, EVERYWHERE, OVERLAP, BodyOptions
from ...world import PhysicsWorld
from ..colliders import ColliderSpec
from ..origin import Origin
from ..similarity import same_frame, same_geometry
from ..spec import BodySpec, GravityVolumeSpec, SceneSpec, pack_pose

_ENDLESS = 2e7  # m: the side of the trigger that stands for a region with no bounds
_LAST_BITS = 1e-10  # m: more than moving a centre into its trigger and back changes it by


def add_gravity(spec: SceneSpec, world: PhysicsWorld, origin: Origin, rows: dict[int, int]) -> None:
    """Sets a spec's gravity, and adds its volumes in the order in which they are summed."""
    volumes = list(world._internals.gravity_volumes.in_core)
    if world.gravity.type == DIRECTIONAL:
        uniform = _directed(world.gravity)
        spec.gravity = Gravity(gravity=uniform.gravity, direction=uniform.direction)
    else:  # any other type is the last volume, whatever its priority
        spec.gravity = Gravity(gravity=0)
        last = min(volume.priority for volume in volumes)
        volumes[-1] = GravityVolume(replace(volumes[-1].field, priority=last))
    # The triggers that stood for regions in the file that the world came from.
    spare = [
        rows[row]
        for row, _ in origin.spec.volumes
        if row in rows and (loaded := origin.body(world, row))
        if loaded.options.gravityRegion != OVERLAP
    ]
    for volume in volumes:
        if volume._is_custom:  # `add_drivers` reports the loss
            continue
        field = _directed(volume.field)
        if isinstance(volume.region, TriggerRegion):
            row = _row_on_trigger(spec, rows[volume.region.body], field)
        else:
            row = _row_of_region(spec, _region_trigger(volume), spare)
        if row >= 0:
            spec.volumes.append(GravityVolumeSpec(row, replace(field, center=ORIGIN)))


def _directed(field: Gravity) -> Gravity:
    """Replaces a direction of zero, which a file cannot have, by a strength of zero."""
    if field.type != DIRECTIONAL or any(field.direction):
        return field
    return replace(field, gravity=0.0, direction=Gravity.direction)


def _row_on_trigger(spec: SceneSpec, row: int, field: Gravity) -> int:
    """Returns the body to hold a field that acts in a body's trigger, or -1 if that has none.

    A file centres a field on its trigger's origin, and allows one for each trigger. So any other
    gets a copy of the trigger.
    """
    owner, center = spec.bodies[row], ORIGIN if field.type == DIRECTIONAL else field.center
    if not owner.triggers:
        return -1
    if not any(center) and all(each.row != row for each in spec.volumes):
        return row
    pose = pack_pose(*compose_frames(owner.frame, (center, IDENTITY)))
    parts, parent = _seen_from(center, owner.triggers), row if owner.parent < 0 else owner.parent
    spec.bodies.append(BodySpec("Gravity", None, pose, triggers=parts, parent=parent))
    return len(spec.bodies) - 1


def _region_trigger(volume: GravityVolume) -> BodySpec:
    """Makes the trigger that stands for a region in the world, with its origin at the field's."""
    region, center, kind = volume.region, volume.field.center, CENTER_OF_MASS
    if isinstance(region, SphereRegion):
        part = ColliderSpec(Shape.sphere(max(region.radius, SMALLEST)), region.center)
    elif isinstance(region, BoxRegion):
        part = ColliderSpec(Shape.box(np.maximum(region.half * 2, SMALLEST)), region.center)
    else:
        part, kind = ColliderSpec(Shape.box((_ENDLESS,) * 3), center), EVERYWHERE
    parts, options = _seen_from(center, (part,)), BodyOptions(gravityRegion=kind)
    return BodySpec("Gravity", None, pack_pose(center), triggers=parts, options=options)


def _row_of_region(spec: SceneSpec, trigger: BodySpec, spare: list[int]) -> int:
    """Adds a region's trigger, unless one of the `spare` bodies is the same. Returns its row."""
    for row in spare:
        body = spec.bodies[row]
        is_same = same_geometry(body.triggers, trigger.triggers, _LAST_BITS)  # it needs no filter
        if is_same and same_frame(body.frame, trigger.frame) and not body.moves and body.parent < 0:
            spare.remove(row)
            body.options = body.options.replaced(gravityRegion=trigger.options.gravityRegion)
            return row
    spec.bodies.append(trigger)
    return len(spec.bodies) - 1


def _seen_from(center: Vec, parts: tuple[ColliderSpec, ...]) -> tuple[ColliderSpec, ...]:
    return tuple(
        part._replace(position=tuple(np.subtract(part.position, center).tolist())) for part in parts
    )
