"""`omi-sim convert`: changes a glTF's container or its physics dialect."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from omi_physics.gltf.core.container import read_asset
from omi_physics.gltf.write.physics import Target
from omi_physics.scene.convert import CONVERT_TARGETS, check_output, convert

from .options import PATH, format_option, import_options, in_place_option, no_inertia_option
from .output import FINDINGS, counted, print_diagnostics, print_json, print_text
from .reading import read_source
from .rewriting import checked_output


@click.command("convert", epilog="Example: omi-sim convert level.gltf level.glb --to khr")
@click.argument("source", metavar="IN", type=PATH)
@click.argument("output", metavar="OUT", type=PATH, required=False)
@click.option(
    "--to",
    type=click.Choice(CONVERT_TARGETS, case_sensitive=False),
    help="Rewrite the physics: today's OMI, KHR, OMI for Godot 4, or KHR for Blender's add-on.",
)
@click.option("--allow-loss", is_flag=True, help="Write even what the target cannot fully express.")
@no_inertia_option
@in_place_option
@import_options
@format_option()
def command(
    source: Path,
    output: Path | None,
    to: Target | Literal["blender"] | None,
    allow_loss: bool,
    inertia: bool,
    in_place: bool,
    output_format: str,
    **reading: Any,
) -> None:
    """Change a file's container, and with --to its dialect.

    OUT ends in .gltf or .glb, or for USD in .usd, .usda, .usdc or .usdz. From glTF to glTF,
    everything but the physics is kept as it is. IN may also be USD, a .urdf or an MJCF .xml.
    """
    asset = read_asset(read_source(source, **reading), reading["asset_root"])
    output = checked_output(source, output, in_place, asset.files(), partial(check_output, to=to))
    result = convert(asset, output, to=to, allow_loss=allow_loss, inertia=inertia)
    if output_format == "json":
        diagnostics = result.diagnostics + result.losses
        print_json({"output": output, "to": to, **vars(result), "diagnostics": diagnostics})
    else:
        print_diagnostics(result.diagnostics + result.losses)
        losses = counted(len(result.losses), "loss", "losses")
        if result.written:
            print_text(f"wrote {output}" + (f", with {losses}" if result.losses else ""))
        else:
            click.echo(f"nothing written; to accept {losses}, add --allow-loss", err=True)
    if not result.written:
        raise click.exceptions.Exit(FINDINGS)
