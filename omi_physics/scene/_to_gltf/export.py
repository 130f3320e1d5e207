"""Writes the physics of a `SceneSpec` into a new glTF asset."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from math import inf

from ..._util import checks
from ...gltf.core.container import Asset
from ...gltf.core.report import Report
from ...gltf.extensions import OMI_GRAVITY
from ...gltf.read.context import ReadContext
from ...gltf.write.physics import TARGETS, Target, write_physics
from ...model import DYNAMIC, Gravity
from ..spec import SceneSpec
from .animations import write_animation
from .couplings import write_couplings
from .proofreading import report_differences
from .spec_writer import SpecWriter


def export_spec(spec: SceneSpec, target: Target | None = None) -> Report:
    """Returns a report whose `asset` is the new file, and whose diagnostics list what was lost.

    Bodies become the first nodes, in row order. The spec's `nodes` are written, and its `tree` is
    not. By default the dialect is OMI, or KHR if the spec has something that only KHR can express.
    """
    asset = Asset()
    asset.json.update(scene=0, scenes=[{}])
    writer = SpecWriter(ReadContext(asset, Report(asset)), spec)
    if spec.bodies or not spec.nodes or spec.gravity != Gravity():  # else it has no physics
        writer.document.global_gravity = spec.gravity
    writer.add_bodies(range(len(spec.bodies)), spec.nodes)
    for index, joint in enumerate(spec.joints):
        writer.add_joint(index, joint.name)
    for row, field in writer.ordered_volumes():
        writer.set_volume(writer.nodes[row], field)
    for row, vehicle in spec.vehicles.items():
        writer.add_vehicle(writer.nodes[row], vehicle)
    write_animation(writer)
    return finish(writer, target or ("khr" if needs_khr(spec) else "omi"))


def intermediate_asset(spec: SceneSpec) -> Asset:
    """Returns the glTF that stands for a spec between two other formats, or before a run.

    Its `warnings` are the losses. Raises InputError if the spec cannot be written.
    """
    report = export_spec(spec)
    report.raise_first_error()
    asset = report.asset.copy()
    asset.warnings = [
        replace(found, pointer="")
        for found in report.diagnostics
        # A KHR file keeps the world's gravity. That KHR engines ignore it matters only to them.
        if found.code == "conversion-loss" and found.pointer != f"/extensions/{OMI_GRAVITY}"
    ]
    return asset


def finish(
    writer: SpecWriter, target: Target, *, rearrange: bool = True, new_joints: Collection[int] = ()
) -> Report:
    """Gives what has been written its dialect, as `write_physics` does. Returns the report."""
    checks.one_of("to", target, TARGETS)
    for found in writer.spec.diagnostics:
        if found.code == "conversion-loss":
            writer.context.report_loss("", found.message)
    write_couplings(writer)
    report_differences(writer)
    write_physics(writer.source, target, rearrange=rearrange, new_joints=new_joints)
    return writer.source.report


def needs_khr(spec: SceneSpec) -> bool:
    """Tells whether there is a plane, an infinite mass or an infinite moment of inertia."""
    parts = (part for body in spec.bodies for part in body.colliders + body.triggers)
    motions = (body.motion for body in spec.bodies if body.motion and body.kind == DYNAMIC)
    return any(part.shape.type == "plane" for part in parts) or any(
        inf in (motion.mass, *motion.inertiaDiagonal) for motion in motions
    )
