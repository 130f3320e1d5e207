"""`omi-sim validate`: lists the faults in the physics of scenes."""

from __future__ import annotations

from pathlib import Path

import click

from omi_physics.diagnostics import Diagnostic, InputError
from omi_physics.regression.discovery import has_sidecar
from omi_physics.scene.formats import find_scene_files
from omi_physics.scene.validation import validate

from .findings import fails, print_findings, severity_counts, totals
from .options import format_option, import_options, paths_argument
from .output import FINDINGS, counted, print_json, progress


@click.command("validate", epilog="Example: omi-sim validate assets/ --strict --ignore flat-hull")
@paths_argument
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--ignore", metavar="CODE,...", multiple=True, help="Leave out these codes.")
@import_options
@format_option("github", "markdown")
def command(
    paths: tuple[Path, ...],
    strict: bool,
    ignore: tuple[str, ...],
    asset_root: Path | None,
    packages: dict[str, Path] | None,
    fixed_base: bool,
    output_format: str,
) -> None:
    """Check the physics of files, and of the scenes in folders.

    Lists every fault, and what will go wrong in an engine. Exits 1 if there is an error. In a
    folder, a file with no physics is skipped.
    """
    codes = [
        code.strip().lower() for listed in ignore for code in listed.split(",") if code.strip()
    ]
    for path in paths:
        if not path.exists():
            raise InputError("unreadable", f"cannot read {path}: there is no such file or folder")
    if not (files := find_scene_files(paths)):
        places = ", ".join(map(str, paths))
        raise InputError("no-files", f"there is no .gltf or .glb, and no other scene, in {places}")
    found: dict[Path, list[Diagnostic]] = {}
    with progress("Validating") as report:
        for path in files:
            found[path] = validate(
                path, asset_root=asset_root, ignore=codes, packages=packages, fixed_base=fixed_base
            )
            report(len(found), len(files))
    skipped = _plain_meshes(found, paths)
    for path in skipped:
        found[path] = [each for each in found[path] if each.code != "no-physics"]
    counts, failed = severity_counts(found), fails(found, strict)
    if output_format == "json":
        listed = [{"path": path, "diagnostics": each} for path, each in found.items()]
        numbers = {"errors": counts["error"], "warnings": counts["warning"]}
        print_json({"files": listed, **numbers, "skipped": skipped})
    else:
        summary = f"{counted(len(files), 'file')}: {totals(found)}"
        summary += f"; {len(skipped)} with no physics skipped" * bool(skipped)
        print_findings(found, output_format, verb="validate", failed=failed, summary=summary)
    if failed:
        raise click.exceptions.Exit(FINDINGS)


def _plain_meshes(found: dict[Path, list[Diagnostic]], given: tuple[Path, ...]) -> list[Path]:
    """Returns the files that `check` skips too: those found in a folder that are only decoration.

    If that is all of them, none is skipped, as the physics has gone or the folder is the wrong one.
    """
    plain = [
        path
        for path, diagnostics in found.items()
        if any(each.code == "no-physics" for each in diagnostics)
        and not (path in given or has_sidecar(path))
    ]
    return plain if len(plain) < len(found) else []
