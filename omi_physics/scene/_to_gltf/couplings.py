"""Writes a spec's couplings, once every joint has its node."""

from __future__ import annotations

from dataclasses import replace

from ..._interchange.mirrors import mirrored_couplings, position_sign
from ..._interchange.transforms import signs_of
from .spec_writer import SpecWriter


def write_couplings(writer: SpecWriter) -> None:
    """Gives each coupling the name that its leader has in the file, and the nodes' mirrors.

    The name differs from the spec's if another node has it too.
    """
    joints = dict(zip(writer.joint_nodes, writer.spec.joints, strict=True))
    if not any(joint.options.couplings for joint in joints.values()):
        return
    read = writer.read_back()
    names = {joints[each.node].name: each.name for each in read.joints if each.node in joints}
    signs = {joint.name: position_sign(joint.definition, signs_of(read.tree.world.stretch[node]))
             for node, joint in joints.items()}
    for node, joint in joints.items():
        if joint.options.couplings and (attachment := writer.physics(node).joint):
            couplings = mirrored_couplings(joint.options, signs[joint.name], signs).couplings
            attachment.options = attachment.options.replaced(couplings=[
                replace(each, leader=names.get(each.leader, each.leader)) for each in couplings])
