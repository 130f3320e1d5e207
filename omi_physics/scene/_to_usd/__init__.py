"""The USD exporter: writes the `SceneSpec` of a glTF asset as UsdPhysics, with its visuals.

Import it inside `_usd.quiet_library`, which gives a clear error if OpenUSD is missing.
"""

from __future__ import annotations

from pxr import Usd

from ...diagnostics import InputError
from .._analysis.description import describe
from .._from_gltf import read_spec
from .._from_usd.assembly import read_stage
from .._to_gltf.export import export_spec
from .._usd.prim_log import PrimLog
from ..comparison import compare
from ..spec import SceneSpec
from .bodies import write_bodies
from .filtering import write_filtering
from .joints import write_joints
from .stage import StageWriter
from .visuals import write_visuals
from .world import write_materials, write_scene


def export_usd(spec: SceneSpec, *, inertia: bool = True) -> StageWriter:
    """Returns a writer that holds the new layer and its textures, and whose log has the losses."""
    stage = StageWriter(spec)
    materials = write_materials(stage)
    parts = write_bodies(stage, materials, inertia)
    write_joints(stage)
    write_scene(stage, materials, write_filtering(stage, parts))
    stage.finish()
    _report_differences(stage)
    write_visuals(stage)
    return stage


def _report_differences(stage: StageWriter) -> None:
    """Reads the physics back as any verb would, and reports what `diff` would find as losses."""
    log = PrimLog()
    try:
        imported = read_stage(Usd.Stage.Open(stage.layer), log)
        log.raise_first_error()
        read = read_spec(export_spec(imported).asset.copy(), None, None, False)
    except InputError as error:
        stage.log.add("conversion-loss", "", f"it would not load again: {error.diagnostic.message}")
        return
    for found in compare(describe(stage.spec), describe(read)):
        if found.field != "animation":  # which is reported when it is sampled
            stage.log.add("conversion-loss", "", f"USD cannot express all of the scene: {found}")
