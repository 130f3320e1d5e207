"""The physics of a glTF file in one model, whichever dialect it was written in."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..model import (
    Collider,
    CollisionFilter,
    Gravity,
    Joint,
    JointAttach,
    Material,
    Motion,
    Shape,
    Trigger,
)

DENSITY = 1000.0  # kg/m³, for a body whose file leaves its mass to the engine


@dataclass(slots=True)
class NodeBody:
    """The physics on one node. Lengths are in the node's own space, velocities in the world's."""

    motion: Motion | None = None
    collider: Collider | None = None
    trigger: Trigger | None = None
    gravity: Gravity | None = None
    joint: JointAttach | None = None
    trigger_nodes: tuple[int, ...] = ()  # descendants whose triggers are part of this one
    # Old OMI joints name two bodies, or -1 for the world; this node's pose is the frame on both.
    joint_bodies: tuple[int, int] | None = None
    computed_mass: bool = False  # from the colliders' volume and DENSITY, not `motion.mass`
    computed_center: bool = False  # the colliders' centroid, not `motion.centerOfMass`


@dataclass
class PhysicsDocument:
    """The indices in `node_bodies` point into these lists. A mesh shape may only name its mesh."""

    shapes: list[Shape] = field(default_factory=list)
    materials: list[Material] = field(default_factory=list)
    filters: list[CollisionFilter] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    global_gravity: Gravity | None = None
    node_bodies: dict[int, NodeBody] = field(default_factory=dict)
