"""Hands a scene to another engine, and reports where it needs something that the engine lacks."""

from __future__ import annotations

from ..diagnostics import Diagnostic
from ..engines import Capability, ForeignWorld, Shortfall
from ..world import PhysicsWorld
from .spec import SceneSpec


def hand_over(world: PhysicsWorld, spec: SceneSpec) -> list[Diagnostic]:
    """Returns warnings of what is approximated. Raises InputError for what the engine cannot do."""
    if not isinstance(world, ForeignWorld):
        return []
    joints = dict(zip(world.joint_constraints, spec.joints, strict=True))

    def pointer(shortfall: Shortfall) -> str:
        if not isinstance(shortfall.owner, int):
            return spec.source.pointer(joints[shortfall.owner], "joint")
        if shortfall.owner < 0:  # the sea
            return ""
        body = spec.bodies[shortfall.owner]
        is_field = shortfall.capability in (Capability.GRAVITY_VOLUMES, Capability.WATER)
        part = "trigger" if is_field or not body.colliders else "collider"
        return spec.source.pointer(body, part)

    log = spec.source.new_log()
    for shortfall in world.shortfalls():
        log.add_grouped(shortfall.code, pointer(shortfall), str(shortfall))
    log.raise_first_error()
    world.hand_over()
    return log.diagnostics
