"""Describes a world's present state as a `SceneSpec`, so that an exporter can save it.

It reads the world's own copies of shapes, materials, filters, joints and gravity volumes, as the
caller may have changed the originals to no effect.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import count

import numpy as np

from ...diagnostics import Diagnostic
from ...joints._options import describe_joint
from ...model import CollisionFilter, Material
from ...model.options import WorldOptions
from ...world import PhysicsWorld
from ..options import world_options
from ..origin import Origin, origin_of
from ..similarity import ROUNDING, same_frame
from ..spec import JointSpec, SceneSpec
from .bodies import describe_bodies, one_list_filters
from .drivers import add_drivers
from .gravity import add_gravity


def spec_from_world(world: PhysicsWorld) -> SceneSpec:
    """Describes a world for export. What a spec cannot hold is listed in its `diagnostics`.

    Removed bodies are left out, so later rows move down. What was loaded keeps its name and its
    node. Another body's name is its handle if that is a string, and is otherwise empty.
    """
    internals, origin = world._internals, origin_of(world)
    with internals.lock:
        internals.settings.apply()
        present = [row for row, record in enumerate(world.bodies) if record]
        rows = {old: new for new, old in enumerate(present)} | {-1: -1}
        spec = SceneSpec(
            describe_bodies(world, origin, rows),
            # A removed material or filter leaves a default one, so the others keep their indices.
            materials=[replace(internals.materials.applied.get(index) or Material())
                       for index in range(len(world.materials))],
            filters=one_list_filters([internals.filters.applied.get(index) or CollisionFilter()
                                      for index in range(len(world.filters))]),
            tree=origin.spec.tree,
            source=origin.spec.source,
            options=_options(world, origin),
        )
        losses = _add_joints(spec, world, origin, rows)
        add_gravity(spec, world, origin, rows)
        losses += add_drivers(spec, world, origin, rows)
    spec.diagnostics = [Diagnostic("conversion-loss", "warning", "", each) for each in losses]
    return spec


def _options(world: PhysicsWorld, origin: Origin) -> WorldOptions:
    played = origin.spec.options.animationTime + (world.time if _has_played(world, origin) else 0)
    return world_options(world).replaced(animationTime=played)


def _has_played(world: PhysicsWorld, origin: Origin) -> bool:
    """Tells whether the animations have kept up with the clock. `world.step` alone leaves them."""
    animation = origin.spec.animation
    if not (animation.rows and world.time):
        return bool(animation.channels)
    positions, orientations = animation.poses(np.array([world.time]))
    return any(
        same_frame(world._internals.pose(row), (position, orientation), ROUNDING)
        for row, position, orientation in zip(
            animation.rows, positions[0], orientations[0], strict=True
        )
        if world.bodies[row]
    )


def _add_joints(
    spec: SceneSpec, world: PhysicsWorld, origin: Origin, rows: dict[int, int]
) -> list[str]:
    """Adds the joints, and returns the losses. New ones are named Joint0, Joint1 and so on."""
    taken = {*origin.spec.tree.names, *(body.name for body in spec.bodies)}
    taken.update(joint.name for joint in origin.spec.joints)
    names = (name for number in count() if (name := f"Joint{number}") not in taken)
    losses = []
    for joint in world.joint_constraints:
        loaded = origin.joint(joint)
        name, node = (loaded.name, loaded.node) if loaded else (next(names), -1)
        description, options, is_exact = describe_joint(world, joint)
        ends, frames = (rows[joint.a], rows[joint.b]), (joint.frame_a, joint.frame_b)
        collide = bool(joint.collide_connected)
        spec.joints.append(JointSpec(name, description, *ends, *frames, collide, node, options))
        if not is_exact:
            kind = type(joint).__name__
            losses.append(f"joint {name!r}: a {kind} is saved as its limits and drives alone")
    return losses
