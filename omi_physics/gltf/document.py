"""The physics of a glTF file in one model, whichever dialect it was written in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeVar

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

T = TypeVar("T")


def altered(value: T, **changes: Any) -> T:
    """`dataclasses.replace` at a tenth of the cost, for changes that need no checking."""
    twin = object.__new__(type(value))
    object.__setattr__(twin, "__dict__", value.__dict__ | changes)  # frozen or not
    return twin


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
    computed_mass: bool = False  # `motion.mass` is to be the colliders' volume at DENSITY
    computed_center: bool = False  # `motion.centerOfMass` is to be the colliders' centroid

    def copy(self) -> NodeBody:
        """One whose parts can be changed without changing this one's."""
        return NodeBody(
            self.motion and altered(self.motion),
            self.collider and altered(self.collider),
            self.trigger and altered(self.trigger),
            self.gravity and altered(self.gravity),
            self.joint and altered(self.joint),
            self.trigger_nodes,
            self.joint_bodies,
            self.computed_mass,
            self.computed_center,
        )


@dataclass
class PhysicsDocument:
    """The indices in `node_bodies` point into these lists. A mesh shape may only name its mesh."""

    shapes: list[Shape] = field(default_factory=list)
    materials: list[Material] = field(default_factory=list)
    filters: list[CollisionFilter] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    global_gravity: Gravity | None = None
    node_bodies: dict[int, NodeBody] = field(default_factory=dict)
