"""The contact sheet of `omi-sim cook -o`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from omi_physics.scene.loading import read_layout

from .options import PATH
from .output import print_diagnostics, progress

sheet_option = click.option(
    "-o",
    "--sheet",
    type=PATH,
    metavar="FILE",
    help="Also draw each prop beside its collider, as .png, .gif or .mp4.",
)


def draw_sheet(sheet: Path, sources: Iterable[tuple[str, Any]], asset_root: Path | None) -> None:
    """Draws the props of named files or assets, and prints any warnings."""
    from omi_physics.recording.pictures.sheets import write_sheet

    scenes = ((name, read_layout(source, asset_root=asset_root)) for name, source in sources)
    with progress("Drawing") as report:
        warnings = write_sheet(sheet, scenes, progress=report)
    print_diagnostics(warnings)
