"""Writes the animation of a spec whose channels move its bodies in world space."""

from __future__ import annotations

from ..._interchange.values import Json
from ...gltf.core.accessors import add_accessor
from .spec_writer import SpecWriter


def write_animation(writer: SpecWriter) -> None:
    """Writes each channel on the node of a body that has no parent in the animation's tree.

    Any other would need the nodes above it, so proofreading reports it as a loss.
    """
    animation, asset = writer.spec.animation, writer.asset
    rows = {node: row for row, node in animation.rows.items() if animation.tree.parent[node] < 0}
    written: Json = {"name": "Animation", "channels": [], "samplers": []}
    for channel in animation.channels:
        if channel.node in rows and channel.path != "scale" and channel.times[0] >= 0:
            target = {"node": writer.nodes[rows[channel.node]], "path": channel.path}
            written["channels"].append({"sampler": len(written["samplers"]), "target": target})
            written["samplers"].append({
                "input": add_accessor(asset, channel.times, bounds=True),
                "output": add_accessor(asset, channel.keys.reshape(-1, channel.keys.shape[-1])),
                "interpolation": channel.interpolation,
            })
    if written["channels"]:
        asset.append("animations", written)
