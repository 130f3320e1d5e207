"""Keeps the count of a joint's turns right in a file whose bodies have been given new poses."""

from __future__ import annotations

from ..._interchange.mirrors import axial, mirrored_vector
from ..._interchange.transforms import signs_of
from ...gltf.extensions import EXTRAS_KEY, EXTRAS_VERSION
from ...gltf.read.context import ReadContext
from ...world import PhysicsWorld
from ..origin import Origin
from ..spec import SceneSpec


def update_start_angles(context: ReadContext, world: PhysicsWorld, spec: SceneSpec) -> None:
    """Sets each `startAngles` in the file to the present angles of its joint in the world.

    A coupled joint gets one, as its coupling needs the count of its turns.
    """
    coupled = {joint for each in world.couplings for joint in (each.leader, each.follower)}
    for joint in world.joint_constraints:
        loaded = Origin(spec).joint(joint)
        if loaded and (joint in coupled or loaded.options.startAngles):
            raw = context.asset.at(context.pointer(loaded.node, "joint"))
            angles = world._internals.joints.twists(joint)
            if angles and joint in coupled and type(raw.setdefault("extras", {})) is dict:
                raw["extras"].setdefault(EXTRAS_KEY, {"version": EXTRAS_VERSION})
            if type(raw.get("extras")) is dict and (own := raw["extras"].get(EXTRAS_KEY)):
                signs = axial(signs_of(spec.tree.world.stretch[loaded.node]))
                now = tuple(angles.get(axis, 0.0) for axis in range(3))
                own["startAngles"] = list(mirrored_vector(now, signs))
