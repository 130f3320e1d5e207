"""Writes a document into its asset in one dialect, after lowering it to what that dialect has."""

from __future__ import annotations

from collections.abc import Collection
from math import inf
from typing import Literal, TypeAlias

from ..extensions import READ
from ..read.context import ReadContext
from ..read.godot_joints import as_godot_means
from .context import ExportContext
from .extension_json import install, khr_extensions, omi_extensions
from .extras import write_options
from .joint_nodes import arrange_joints, install_world_bodies, world_bodies
from .labels import Labels
from .lower_filters import lower_filters
from .lower_godot import lower_to_godot
from .lower_khr import lower_to_khr
from .lower_omi import lower_to_omi

Target: TypeAlias = Literal["omi", "khr", "godot"]
TARGETS: tuple[Target, ...] = ("omi", "khr", "godot")  # the dialects that can be written


def write_physics(
    source: ReadContext, target: Target, *, rearrange: bool = True, new_joints: Collection[int] = ()
) -> None:
    """Replaces the physics in a context's asset with its document, which may have been edited.

    Masses and centres of mass must be explicit. Each loss goes to the context's report. Without
    `rearrange`, for a file that stays in its own dialect, only the spelling follows the target:
    joints, meshes and scales stay on their nodes. The joints on the nodes `new_joints` are arranged
    even so.
    """
    context = ExportContext(source)
    labels = Labels(source, context.moved_from)
    _report_dropped(context)
    context.upgrade_old_joints()
    context.split_compounds()
    if target == "khr":
        as_kinematic = lower_to_khr(context)
        lower_filters(context.document, khr=True)
        context.store_meshes()
        written = khr_extensions(context.document, labels, context.tree.world, as_kinematic)
    else:
        lower_to_omi(context)
        lower_filters(context.document, khr=False)
        context.world_bodies = world_bodies(context)
        if rearrange and target == "godot":
            lower_to_godot(context)
        else:
            arrange_joints(context, only=None if rearrange else new_joints)
        context.store_meshes()
        written = omi_extensions(context.document, labels, godot=target == "godot")
        install_world_bodies(context, written[1])
    write_options(context, written, target)
    install(context.asset, written)
    if target != "khr" and _would_be_misread(context):
        about = context.asset.json["asset"]
        about["generator"] = f"omi-sim (from {about['generator']})"


def _would_be_misread(context: ExportContext) -> bool:
    """Tells whether the handling of the file's `generator` would misread the new physics."""
    generator, document = context.source.generator, context.document
    if generator == "blender":
        motions = [body.motion for body in context.bodies.values() if body.motion]
        return any(any((*m.centerOfMass, *m.linearVelocity, *m.angularVelocity)) for m in motions)
    soft = any(limit.stiffness < inf for joint in document.joints for limit in joint.limits)
    differs = soft or any(as_godot_means(joint) != joint for joint in document.joints)
    return generator == "godot 3" or (generator == "godot" and differs)


def _report_dropped(context: ExportContext) -> None:
    """Reports what is lost in every dialect: unknown fields, and animations of physics fields."""
    for found in context.report.diagnostics:
        # One among the asset's own warnings is of the file that the asset was translated from.
        if found.code == "unknown-field" and found not in context.asset.warnings:
            context.report_loss(found.pointer, "a field that is not understood is dropped")
        elif found.code == "unused-shape":
            context.report_loss(found.pointer, "an unused shape of an unknown type becomes a box")
    for animation in context.asset.root.children("animations"):
        for channel in animation.children("channels"):
            target = channel.child("target").extension("KHR_animation_pointer")
            if target and any(name in str(target.raw.get("pointer")) for name in READ):
                context.report_loss(
                    target.pointer, "its pointer to a physics field is not rewritten"
                )
