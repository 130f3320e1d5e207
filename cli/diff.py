"""`omi-sim diff`: compares two trajectories, or the physics of two scenes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from omi_physics._util.checks import strict_non_negative
from omi_physics._util.files import suffix_of
from omi_physics.diagnostics import InputError
from omi_physics.recording._formats import READABLE
from omi_physics.regression import Tolerance, compare_trajectories
from omi_physics.regression.report import comparison_lines
from omi_physics.scene import comparison, read_layout
from omi_physics.scene.formats import SUFFIXES
from omi_physics.scene.settings import prefix_errors
from omi_physics.scene.spec import SceneSpec

from .markdown_reports import diff_report
from .options import PATH, format_option, import_options
from .output import FINDINGS, print_json, print_text
from .reading import read_source


@click.command(epilog="Example: omi-sim diff before.npz after.csv --position-tolerance 0.01")
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option(
    "--position-tolerance",
    "position",
    type=float,
    metavar="METRES",
    help=f"For trajectories: how far apart a body may be ({Tolerance.position:g}).",
)
@click.option(
    "--angle-tolerance",
    "angle",
    type=float,
    metavar="DEGREES",
    help=f"For trajectories: how far turned a body may be ({Tolerance.angle:g}).",
)
@click.option(
    "--tolerance",
    type=float,
    metavar="X",
    help=f"For scenes: how far a number may be off, relatively above 1 ({comparison.TOLERANCE:g}). "
    "For trajectories: the position tolerance.",
)
@import_options
@format_option("markdown")
def command(
    a: Path,
    b: Path,
    tolerance: float | None,
    asset_root: Path | None,
    packages: dict[str, Path] | None,
    fixed_base: bool,
    output_format: str,
    **limits: float | None,
) -> None:
    """Compare two trajectories, or the physics of two scenes.

    A is what is expected, and B what was found. The exit status is 1 if they differ.
    """
    given: dict[str, Any] = {name: limit for name, limit in limits.items() if limit is not None}
    scenes = [suffix_of(path, (*READABLE, *SUFFIXES), "compared") in SUFFIXES for path in (a, b)]
    if scenes[0] != scenes[1]:
        message = "one is a scene and one a trajectory; record the scene with `omi-sim run -o`"
        raise InputError("not-comparable", message)
    if all(scenes):
        if given:
            raise click.UsageError("scenes take --tolerance alone")
        allowed = (
            comparison.TOLERANCE
            if tolerance is None
            else strict_non_negative("tolerance", tolerance)
        )
        before, after = (_read(path, asset_root, packages, fixed_base) for path in (a, b))
        changes = comparison.diff_scenes(before, after, tolerance=allowed)
        found: Sequence[object] = changes
        lines = [*map(str, changes), comparison.summary(changes)]
        details = {
            "kind": "scenes",
            "differences": [vars(c) | {"message": str(c)} for c in changes],
        }
    else:
        if tolerance is not None:
            given.setdefault("position", tolerance)
        result = compare_trajectories(a, b, Tolerance(**given))
        found, lines = result.differences, comparison_lines(result)
        details = {"kind": "trajectories", **vars(result)}
    if output_format == "json":
        print_json({"a": a, "b": b, "same": not found, **details})
    elif output_format == "markdown":
        print_text(diff_report((a, b), found, lines[-1]))
    else:
        print_text("\n".join(lines))
    sys.exit(FINDINGS if found else 0)


def _read(
    path: Path, asset_root: Path | None, packages: dict[str, Path] | None, fixed_base: bool
) -> SceneSpec:
    with prefix_errors(path):
        source = read_source(path, asset_root, packages, fixed_base)
        return read_layout(source, asset_root=asset_root, need_physics=False)
