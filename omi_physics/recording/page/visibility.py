"""Applies the extensions that hide or repeat a mesh, which the page itself does not read."""

from __future__ import annotations

import numpy as np

from ..._interchange import limits, values
from ...gltf.core.accessors import AccessorReader
from ...gltf.core.container import Asset
from ...gltf.core.entry import Entry

# For each attribute of an instance: the field of a node that means the same, and its type.
_INSTANCE_FIELDS = {
    "TRANSLATION": ("translation", "VEC3"),
    "ROTATION": ("rotation", "VEC4"),
    "SCALE": ("scale", "VEC3"),
}


def remove_hidden_meshes(asset: Asset) -> list[str]:
    """Takes the mesh from each node that is invisible, or is below one that is.

    Returns the names of the nodes that lost one.
    """
    nodes, names = asset.root.children("nodes"), []
    hidden = [node for node in nodes if not _is_visible(node)]
    while hidden:
        node = hidden.pop()
        if "mesh" in node:
            names.append(str(node.raw.get("name") or node.pointer))
        for key in ("mesh", "skin"):
            node.raw.pop(key, None)
        children = node.get("children", values.each(asset.index_into("nodes")), ())
        hidden += [nodes[child] for child in children if _is_visible(nodes[child])]
    return sorted(names)


def _is_visible(node: Entry) -> bool:
    """Reads a node's own flag, from KHR_node_visibility."""
    extension = node.extension("KHR_node_visibility")
    return extension is None or extension.raw.get("visible") is not False


def expand_instances(asset: Asset) -> None:
    """Replaces each instance of EXT_mesh_gpu_instancing by a child node with the mesh."""
    reader = AccessorReader(asset)
    for node in asset.root.children("nodes"):
        if "mesh" not in node or not (instancing := node.extension("EXT_mesh_gpu_instancing")):
            continue
        attributes = instancing.child("attributes")
        columns = {
            key: reader.floats(attributes.get(name, asset.index_into("accessors")), kind)
            for name, (key, kind) in _INSTANCE_FIELDS.items()
            if name in attributes
        }
        if not columns:
            continue
        total = len(asset.table("nodes")) + min(map(len, columns.values()))
        limits.check(total, limits.NODES, "nodes and instances to draw", instancing.pointer)
        mesh, children = node.raw.pop("mesh"), node.raw.setdefault("children", [])
        for row in zip(*map(np.ndarray.tolist, columns.values()), strict=False):
            instance = dict(zip(columns, row, strict=True), mesh=mesh)
            children.append(asset.append("nodes", instance))
