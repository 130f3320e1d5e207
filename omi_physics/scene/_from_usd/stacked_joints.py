"""Puts in series the joints that MuJoCo stacks between two bodies, such as the three of a hip.

In plain UsdPhysics such joints all act at once, and would lock the two bodies together.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ... import massprops
from ...model import DYNAMIC
from .._imported.masses import BORROWED
from .._usd.inertia import computed_inertia
from ..spec import BodySpec, JointSpec
from .prims import Prim


def find_stacks(joints: dict[Prim, JointSpec]) -> list[list[JointSpec]]:
    """Returns each list of two or more of MuJoCo's joints that have the same two bodies."""
    by_ends = defaultdict(list)
    for prim, joint in joints.items():
        if "MjcJointAPI" in prim.apis and joint.b >= 0:
            by_ends[joint.a, joint.b].append(joint)
    return [stack for stack in by_ends.values() if len(stack) > 1]


def put_in_series(bodies: list[BodySpec], stack: list[JointSpec]) -> None:
    """Adds a body between each two joints, which takes a small share of the second body's mass."""
    last = bodies[stack[0].b]
    if not (motion := last.motion) or last.kind != DYNAMIC:
        return
    if not any(motion.inertiaDiagonal):
        tensor = computed_inertia(last.colliders, motion.mass, motion.centerOfMass)
        moments, axes = massprops.principal_axes(tensor)
        motion = replace(motion, inertiaDiagonal=moments, inertiaOrientation=axes)
    lent, last.motion = (
        replace(
            motion,
            mass=motion.mass * share,
            inertiaDiagonal=[moment * share for moment in motion.inertiaDiagonal],
        )
        for share in (BORROWED, 1 - BORROWED * (len(stack) - 1))
    )
    for joint, following in zip(stack, stack[1:], strict=False):
        joint.b = following.a = len(bodies)
        following.frame_a = following.frame_b
        bodies.append(BodySpec(f"{joint.name}_link", lent, last.pose))
