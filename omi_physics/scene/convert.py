"""Converts a scene to .gltf, .glb or USD, and between dialects of physics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from .._util import checks
from .._util.files import PathLike, suffix_of
from ..diagnostics import Diagnostic, InputError
from ..gltf.core.container import read_asset
from ..gltf.core.packing import write_asset
from ..gltf.core.report import Report
from ..gltf.read.physics import read_physics
from ..gltf.write.for_blender import arrange_for_blender
from ..gltf.write.inertia import leave_out_inertia
from ..gltf.write.physics import TARGETS, Target, write_physics
from . import _usd
from ._from_gltf import report_no_physics
from ._imported.source import ImportOptions
from ._to_gltf.export import export_spec, intermediate_asset
from ._to_gltf.write_back import make_masses_explicit
from .importers import GLTF, SceneSource, importer_for, translated
from .spec import SceneSpec

CONVERT_TARGETS = (*TARGETS, "blender")  # the dialects, and KHR as Blender's add-on keeps it
_OUTPUT_SUFFIXES = (".gltf", ".glb", *_usd.SUFFIXES)


@dataclass
class Conversion:
    """The result of `convert`. If there are losses, the file is written only with `allow_loss`."""

    written: bool = False  # whether the output was written
    losses: list[Diagnostic] = field(default_factory=list)  # what the target cannot express
    diagnostics: list[Diagnostic] = field(default_factory=list)  # other warnings and notes


def convert(
    source: SceneSource,
    output: PathLike,
    *,
    to: Target | Literal["blender"] | None = None,
    allow_loss: bool = False,
    inertia: bool = True,
    asset_root: PathLike | None = None,
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> Conversion:
    """Writes `source` as the .gltf, .glb or USD file `output`.

    `to` is "omi", "khr", "godot" or "blender". Without it, a glTF file keeps its dialect. If the
    dialect cannot express something, nothing is written unless `allow_loss` is True. With `inertia`
    False, moments of inertia are left out. Raises InputError for a file that has an error.
    `packages` and `fixed_base` are as in `load_scene`.
    """
    check_output(output, to)  # before the work
    if to is not None:
        checks.one_of("to", to, CONVERT_TARGETS)
    dialect: Target | None = "khr" if to == "blender" else to
    source = translated(source, ImportOptions(asset_root, packages, fixed_base))
    if isinstance(source, SceneSpec) and _usd.is_usd(output):
        source = intermediate_asset(source)
    importer = importer_for(source)
    if importer is GLTF:  # the file is edited, so that all but its physics is kept as it is
        report = Report(read_asset(source, asset_root).copy())
        report.add_asset_warnings()
    else:
        report = export_spec(importer.read(source, asset_root, None, True), dialect)
    if not inertia:
        leave_out_inertia(report)
    if _usd.is_usd(output):
        return _write_usd(report, output, allow_loss, inertia)
    if importer is GLTF and to is not None:
        change_dialect(report, to)
    elif to == "blender":
        report.raise_first_error()
        arrange_for_blender(report)
    return write_unless_lossy(report, output, allow_loss)


def check_output(output: PathLike, to: str | None) -> None:
    """Raises InputError if `convert` cannot write a file of this name in this dialect."""
    if not _usd.is_usd(output):
        suffix_of(output, _OUTPUT_SUFFIXES, "a scene", ".glb")
    elif to is not None:
        message = f"{output} is USD, and {to} is a dialect of glTF; leave out --to"
        raise InputError("unknown-format", message)


def _write_usd(report: Report, output: PathLike, allow_loss: bool, inertia: bool) -> Conversion:
    """Writes the scene of the report's asset as USD, unless there is a forbidden loss."""
    report.raise_first_error()
    spec = GLTF.read(report.asset, None, None, False)
    with _usd.quiet_library():
        from ._to_usd import export_usd, packing  # imported here, as they need OpenUSD

        stage = export_usd(spec, inertia=inertia)
        found = dict.fromkeys(report.diagnostics + spec.diagnostics + stage.log.diagnostics)
        result = _sorted_out(found, allow_loss)
        if allow_loss or not result.losses:
            packing.save(stage.layer, stage.textures, output)
            result.written = True
    return result


def _sorted_out(diagnostics: Iterable[Diagnostic], allow_loss: bool) -> Conversion:
    """Returns a result with the losses apart from the other diagnostics, and nothing written."""
    result = Conversion()
    for found in diagnostics:
        if found.code == "conversion-loss":
            result.losses.append(found if allow_loss else replace(found, severity="error"))
        elif found.code != "legacy-dialect":
            result.diagnostics.append(found)
    return result


def change_dialect(report: Report, to: str) -> None:
    """Rewrites the physics of the report's asset for one of CONVERT_TARGETS, and reports losses."""
    with report.catching():
        context = read_physics(report.asset, report)
        make_masses_explicit(context)
        if not (context.document.node_bodies or context.document.global_gravity):
            report_no_physics(context)
    report.raise_first_error()
    with report.catching():
        write_physics(context, "khr" if to == "blender" else cast(Target, to))
    if to == "blender":
        report.raise_first_error()
        arrange_for_blender(report)


def write_unless_lossy(report: Report, output: PathLike, allow_loss: bool) -> Conversion:
    """Raises the report's first error, or writes its asset unless there is a forbidden loss."""
    report.raise_first_error()
    result = _sorted_out(report.diagnostics, allow_loss)
    if allow_loss or not result.losses:
        with report.catching():
            result.diagnostics += write_asset(report.asset, output)
        report.raise_first_error()
        result.written = True
    return result
