"""Checks the couplings of a file's joints, once all the joints have their names."""

from __future__ import annotations

from collections.abc import Mapping

from ..._interchange import mirrors
from ..._util.spelling import suggestion
from ...gltf.read.context import ReadContext
from ...model.joints import only_free_axis
from ..spec import JointSpec


def resolve_couplings(
    context: ReadContext, joints: list[JointSpec], signs: Mapping[int, float]
) -> None:
    """Drops each coupling that cannot act, with a warning, and mirrors the others.

    `signs` is -1 for the node of each joint whose position a mirror has reversed.
    """
    by_name = {joint.name: joint for joint in joints}
    by_name_signs = {joint.name: signs.get(joint.node, 1.0) for joint in joints}
    pairs: set[frozenset[str]] = set()
    for joint in joints:
        kept = []
        for coupling in joint.options.couplings:
            pair = frozenset((joint.name, coupling.leader))
            problem = _problem(joint, coupling.leader, by_name)
            if not problem and pair in pairs:
                problem = "the two joints have a coupling already; keep one"
            if problem:
                message = f"its coupling to {coupling.leader!r} does nothing, as {problem}"
                context.report.add("idle-coupling", context.pointer(joint.node, "joint"), message)
                continue
            pairs.add(pair)
            kept.append(coupling)
        if joint.options.couplings:
            joint.options = mirrors.mirrored_couplings(
                joint.options.replaced(couplings=kept), by_name_signs[joint.name], by_name_signs)


def _problem(follower: JointSpec, name: str, joints: Mapping[str, JointSpec]) -> str:
    """Returns why a joint cannot follow the one of that name, or nothing if it can."""
    if name not in joints:
        cure = suggestion(name, joints) or "; `omi-sim inspect` lists the joints"
        return f"no joint has that name{cure}"
    if joints[name] is follower:
        return "that is the joint itself; name another"
    for joint in (follower, joints[name]):
        if only_free_axis(joint.definition) is None:
            return f"{joint.name!r} is not a hinge or a slider; leave it one free axis"
    return ""
