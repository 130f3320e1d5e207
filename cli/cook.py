"""`omi-sim cook`: gives meshes colliders and mass."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from omi_physics._util.files import atomic_write, refuse_overwrite
from omi_physics._util.grouping import first_few, grouped, name_stem, short_list
from omi_physics.cookery import MATERIALS, Cooked, CookedMesh, CookOptions, cook
from omi_physics.cookery.folders import CookedFile
from omi_physics.cookery.folders.layout import output_name
from omi_physics.cookery.options import SHAPES, UNITS, UP_AXES
from omi_physics.cookery.results import has_warning
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.packing import file_pieces
from omi_physics.model import MOTION_TYPES
from omi_physics.recording.pictures import check_picture
from omi_physics.scene.convert import CONVERT_TARGETS

from .cook_folder import run_folder
from .cook_options import cache_folder, pipeline_options
from .cook_sheet import draw_sheet, sheet_option
from .options import (
    PATH,
    Decorator,
    all_option,
    format_option,
    import_options,
    in_place_option,
    no_inertia_option,
)
from .output import (
    FINDINGS,
    aligned,
    counted,
    log_progress,
    mass_range,
    print_diagnostics,
    print_json,
    print_text,
    progress,
)
from .rewriting import checked_output

_LONG_TABLE = 20  # rows: a longer table groups those that are alike
# The fields of `Cooked` that name what a recipe made, each with its singular.
_ADDED = {"copies": "copy", "joints": "joint", "triggers": "trigger", "vehicles": "vehicle"}


def _choice(name: str, choices: Iterable[str], text: str) -> Decorator:
    return click.option(name, type=click.Choice(list(choices), case_sensitive=False), help=text)


@click.command(epilog="Example: omi-sim cook bracket.stl bracket.glb --units mm --material iron")
@click.argument("path", metavar="IN", type=PATH)
@click.argument("output", metavar="OUT", type=PATH, required=False)
@sheet_option
@click.option("--recipe", type=PATH, metavar="FILE", help="What each node is (NAME.cook.toml).")
@_choice("--shape", SHAPES, "The collider (auto: the cheapest that fits).")
@_choice("--motion", MOTION_TYPES, "How the bodies move (dynamic; kinematic if animated).")
@_choice("--material", MATERIALS, "Sets the density, the friction and the bounce.")
@click.option("--density", type=float, metavar="D", help="In kg/m³ (1000, or the material's).")
@click.option("--mass", type=float, metavar="M", help="Of each body in kg, instead of a density.")
@click.option(
    "--tolerance",
    type=float,
    metavar="T",
    help=f"How far a collider may stray, over the mesh's size ({CookOptions.tolerance}).",
)
@click.option(
    "--max-hulls",
    type=click.IntRange(1),
    metavar="N",
    help=f"Pieces for one mesh ({CookOptions.max_hulls}).",
)
@click.option(
    "--max-vertices",
    type=click.IntRange(4),
    metavar="N",
    help=f"Vertices of one hull ({CookOptions.max_vertices}).",
)
@click.option("--time-budget", type=float, metavar="S", help="Seconds for one mesh (no limit).")
@click.option(
    "--node",
    "nodes",
    multiple=True,
    metavar="GLOB",
    help="Cook only these, each with all below it as one body; repeatable.",
)
@click.option("--ragdoll", is_flag=True, help="Make each skinned character a rag doll.")
@_choice("--units", UNITS, "What the file's numbers mean (m).")
@_choice("--up", UP_AXES, "Which of the file's axes points up (y).")
@click.option("--one-body", is_flag=True, help="Join all the meshes into one body.")
@click.option("--force", is_flag=True, help="Cook again what has colliders, and replace them.")
@_choice("--to", CONVERT_TARGETS, "The dialect to write (the input's, or omi).")
@no_inertia_option
@all_option
@in_place_option
@pipeline_options
@import_options
@format_option()
def command(
    path: Path,
    output: Path | None,
    sheet: Path | None,
    recipe: Path | None,
    show_all: bool,
    in_place: bool,
    strict: bool,
    jobs: int | None,
    cache: Path | None,
    no_cache: bool,
    asset_root: Path | None,
    packages: dict[str, Path] | None,
    fixed_base: bool,
    output_format: str,
    **given: Any,
) -> None:
    """Give meshes colliders and mass.

    IN is a .gltf, .glb, .obj, .stl or .ply, or one URDF, MJCF or USD file, and OUT a .gltf or .glb.
    Names that end in -col, -convcol, -colonly, -rigid, -noimp or -navmesh, or start with UCX_,
    UBX_, USP_ or UCP_, mean what they do in Godot and Unreal. Nodes that have physics already are
    left as they are.

    If IN is a folder, each such file below it is cooked to the same place below the folder OUT.
    """
    options = CookOptions(**{name: value for name, value in given.items() if value is not None})
    if sheet:
        check_picture(sheet)
    cache = cache_folder(cache, no_cache)
    how: dict[str, Any] = {"recipe": recipe, "asset_root": asset_root, "jobs": jobs, "cache": cache}
    if path.is_dir():
        details = partial(_tables, show_all=True) if show_all else None
        how |= {"options": options, "in_place": in_place, "strict": strict}
        return run_folder(path, output, sheet, output_format, details, **how)
    if not path.exists() and not path.suffix:
        raise InputError("unreadable", f"there is no file or folder {path}")
    if output and output.is_dir():
        output /= output_name(path, path.parent)
    is_kept = bool(output or in_place or not sheet)  # a sheet may be all that is wanted
    if is_kept:
        checked_output(path, output, in_place)
    with progress("Cooking") as report:
        cooked = cook(path, options, progress=report, on_mesh=_log_mesh, packages=packages,
                      fixed_base=fixed_base, **how)
    if sheet:
        refuse_overwrite(sheet, cooked.inputs)
    output = checked_output(path, output, in_place, cooked.inputs) if is_kept else None
    pieces, warnings = file_pieces(cooked.asset, output) if output else ([], [])
    diagnostics = cooked.diagnostics + warnings
    if not (failed := strict and has_warning(diagnostics)) and output:
        with atomic_write(output) as file:
            file.writelines(pieces)
    print_diagnostics(diagnostics)
    if sheet:
        draw_sheet(sheet, [(path.stem, cooked.asset)], asset_root)
    if output_format == "json":
        found = {"fits": cooked.fits, "bodies": cooked.bodies, "kept": cooked.kept}
        found |= {field: getattr(cooked, field) for field in _ADDED}
        head = {"input": path, "output": output, "status": "failed" if failed else "cooked"}
        print_json({**head, **found, "diagnostics": diagnostics})
    else:
        last = f"did not write {output}: a warning fails --strict" if failed else f"wrote {output}"
        ends = [line for line, file in ((last, output), (f"wrote {sheet}", sheet)) if file]
        print_text("\n".join([*_tables(cooked, show_all), *ends]))
    if failed:
        raise click.exceptions.Exit(FINDINGS)


def _log_mesh(number: int, total: int, name: str) -> None:
    if total > 1:
        log_progress(f"cooking mesh {number} of {total}: {name}")


def _tables(cooked: Cooked | CookedFile, show_all: bool) -> Iterable[str]:
    """Yields the lines of a table of the colliders, and of one of the bodies."""
    fit_groups, body_groups = [[fit] for fit in cooked.fits], [[body] for body in cooked.bodies]
    if len(fit_groups) > _LONG_TABLE and not show_all:
        fit_groups = grouped(cooked.fits, lambda fit: (name_stem(fit.nodes[0]), _fit_cells(fit)))
    if len(body_groups) > _LONG_TABLE and not show_all:
        body_groups = grouped(
            cooked.bodies, lambda body: (name_stem(body.name), body.motion, body.mass is None)
        )
    fits = [
        (first_few([node for fit in group for node in fit.nodes], 1), *_fit_cells(group[0]))
        for group in fit_groups
    ]
    bodies = [
        (
            first_few([body.name for body in group], 1),
            group[0].motion,
            "-" if group[0].mass is None else mass_range([b.mass or 0 for b in group], digits=5),
        )
        for group in body_groups
    ]
    if fits:
        yield from aligned(
            [("mesh", "shape", "pieces", "vertices", "volume error", "distance"), *fits]
        )
    if bodies:
        yield from aligned([("body", "motion", "mass"), *bodies])
    for field, noun in _ADDED.items():
        if names := getattr(cooked, field):
            listed = ", ".join(names) if show_all else short_list(names)
            yield f"made {counted(len(names), noun, field)}: {listed}"
    if cooked.kept:
        yield f"left {counted(len(cooked.kept), 'mesh', 'meshes')} that had physics already"


def _fit_cells(fit: CookedMesh) -> tuple[str, ...]:
    return (
        fit.shape,
        str(fit.pieces),
        str(fit.vertices or "-"),
        f"{round(fit.volume_error, 3) + 0.0:+.1%}",
        f"{fit.distance * 1000:.1f} mm",
    )
