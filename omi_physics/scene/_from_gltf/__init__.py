"""The glTF importer: turns a file's nodes, in any dialect, into a `SceneSpec`."""

from __future__ import annotations

from ..._interchange import values
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._util.files import PathLike
from ...gltf.core.container import Asset, Source, read_asset, read_with_text
from ...gltf.core.report import Report
from ...gltf.core.versions import external_assets
from ...gltf.read.context import ReadContext
from ...gltf.read.physics import read_physics
from ..spec import SceneSpec
from .assembly import assemble
from .lint import lint_dialects


def read_spec(
    source: Source, asset_root: PathLike | None, scene: int | None, need_physics: bool
) -> SceneSpec:
    """Imports one of a file's scenes. Raises InputError for the first error."""
    asset, text = (source, b"") if isinstance(source, Asset) else read_with_text(source, asset_root)
    report = Report(asset)
    with report.catching():
        context = read_physics(asset, report, editable=False)
        spec = _build_spec(context, scene, need_physics)
    report.raise_first_error()
    spec.diagnostics = report.diagnostics
    if text:  # the asset is not the caller's, so nothing else holds its JSON or has edited it
        asset.drop_parsed_json(text)
        del context.tree.nodes
    return spec


def check(source: Source, asset_root: PathLike | None) -> tuple[SceneSpec, DiagnosticLog]:
    """Logs every fault in a file. Returns the sound parts of its default scene, and the log."""
    report, spec = Report(read_asset(source, asset_root)), SceneSpec()
    with report.catching():
        context = read_physics(report.asset, report, editable=False)
        spec = _build_spec(context, None, need_physics=True)
        if len(nodes := context.tree.parents_first()) > len(context.tree.in_scene()):
            assemble(context, nodes)  # to find the faults of the other scenes
        for index in range(len(context.document.shapes)):
            context.load_shape(index)  # and those of shapes that nothing uses
        if not report.asset.sources:  # a translated file has no dialect of its own
            lint_dialects(context)
    return spec, report


def _build_spec(context: ReadContext, scene: int | None, need_physics: bool) -> SceneSpec:
    """Builds the spec of one scene. What has a fault is reported and left out."""
    nodes = context.tree.in_scene(scene)
    spec = assemble(context, nodes)
    _report_left_out(context, nodes)
    if need_physics and not (spec.bodies or context.document.global_gravity):
        report_no_physics(context)
    return spec


def report_no_physics(context: ReadContext) -> None:
    """Reports that there is nothing to simulate."""
    for pointer, message in external_assets(context.asset.json):  # the physics may be in there
        context.report.add_grouped("unsupported-version", pointer, message)
    if not context.report.errors:  # an error may be the reason
        where = "the scene" if context.document.node_bodies else "the file"
        message = f"{where} has no physics; `omi-sim cook` gives its meshes colliders and mass"
        context.report.add("no-physics", "", message)


def _report_left_out(context: ReadContext, nodes: list[int]) -> None:
    """Reports the nodes that have physics but are not among the scene's `nodes`."""
    left_out = context.document.node_bodies.keys() - set(nodes)
    if not left_out:
        return
    scenes = context.asset.root.children("scenes")
    roots = {n for each in scenes for n in each.get("nodes", values.each(context.node_index), ())}
    elsewhere = context.tree.nearest(roots)
    for node in sorted(left_out):
        if elsewhere[node] >= 0:
            message = "it is in another scene, and is not simulated; choose that one with --scene"
            context.report.add_grouped("other-scene", f"/nodes/{node}", message)
        else:
            message = "it is in no scene, so its physics is not simulated; add it to one"
            context.report.add_grouped("outside-scene", f"/nodes/{node}", message)
