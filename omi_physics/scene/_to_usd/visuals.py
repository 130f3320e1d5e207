"""Writes the meshes that a scene shows. They are taken from its glTF form, whatever its source."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..._geometry.mesh import Mesh, join
from ..._util.checks import Floats
from ...gltf.core.container import Asset
from ...gltf.core.invisible import invisible_meshes
from ...gltf.core.meshes import MeshReader
from ...gltf.core.nodes import NodeTree
from .._to_gltf.visuals import visual_asset
from .materials import MaterialWriter, uv_name
from .prims import Prim
from .stage import StageWriter


class _Primitive(NamedTuple):
    mesh: Mesh
    attributes: dict[str, Floats]
    material: int  # or -1


def write_visuals(stage: StageWriter) -> None:
    """Writes each mesh below its node. One that several nodes show is instanced."""
    asset = visual_asset(stage.spec)
    writer, nodes = _MeshWriter(stage, asset), NodeTree(asset).in_scene()
    entries = {node: asset.entry("nodes", node) for node in nodes}
    shown = {}
    for node, entry in entries.items():
        if "mesh" in entry:
            mesh = entry.get("mesh", asset.index_into("meshes"))
            shown[node] = mesh, writer.reader.weights(mesh, node)
    hidden = set(invisible_meshes(asset))  # they only carry a collider
    shown = {node: key for node, key in shown.items() if key[0] not in hidden}
    uses, prototypes = Counter(shown.values()), {}
    joint_nodes = {joint.node for joint in stage.spec.joints}  # their names go to the joints
    for node in nodes:
        if node in joint_nodes and node not in shown:
            continue
        parent = stage.node(node).prim
        if (key := shown.get(node)) is None:
            continue
        name = f"{parent.spec.name}_mesh"
        if uses[key] > 1:
            if key not in prototypes:
                prototypes[key] = stage.scope("Prototypes", abstract=True).child(name, "Xform")
                writer.add(prototypes[key], "Geometry", *key)
            prim = parent.child(name, "Xform")
            prim.refer_to(prototypes[key])
            prim.spec.instanceable = True
            prim.stretch(stage.world.stretch[node])
        elif added := writer.add(parent, name, *key):
            added.stretch(stage.world.stretch[node])
    _report_left_out(stage, asset)


def _report_left_out(stage: StageWriter, asset: Asset) -> None:
    found = [name for name in ("cameras", "skins") if asset.table(name)]
    channels = sum(len(each.children("channels")) for each in asset.root.children("animations"))
    if channels > len(stage.spec.animation.channels):
        found.append("animations that move no body")
    if asset.root.extension("KHR_lights_punctual"):
        found.append("lights")
    if found:
        stage.log.add("visuals-left-out", "", f"these are not written to USD: {', '.join(found)}")


class _MeshWriter:
    """Writes a glTF mesh as one Mesh prim, with a subset for each material."""

    def __init__(self, stage: StageWriter, asset: Asset) -> None:
        self._asset, self.reader = asset, MeshReader(asset)
        self._materials = MaterialWriter(stage, asset, self.reader.accessors)

    def add(self, parent: Prim, name: str, mesh: int, weights: tuple[float, ...]) -> Prim | None:
        """Adds a mesh at these morph weights, unless it has no triangles."""
        if not (primitives := self._primitives(mesh, weights)):
            return None
        prim = parent.child(name, "Mesh")
        prim.set_mesh(join(each.mesh for each in primitives))
        _set_attributes(prim, primitives)
        materials = np.repeat(
            [each.material for each in primitives],
            [len(each.mesh.triangles) for each in primitives],
        )
        used = sorted({each.material for each in primitives} - {-1})
        if any(self._materials.is_double_sided(index) for index in used):
            prim.set("doubleSided", "uniform bool", True)
        if used and (materials == used[0]).all():
            prim.bind(self._materials.of(used[0]))
        elif used:
            prim.set("subsetFamily:materialBind:familyType", "uniform token", "nonOverlapping")
            for index in used:
                material = self._materials.of(index)
                subset = prim.child(material.spec.name, "GeomSubset")
                subset.set("elementType", "uniform token", "face")
                subset.set("familyName", "uniform token", "materialBind")
                subset.set("indices", "int[]", np.flatnonzero(materials == index))
                subset.bind(material)
        return prim

    def _primitives(self, mesh: int, weights: tuple[float, ...]) -> list[_Primitive]:
        found = []
        for entry in self._asset.entry("meshes", mesh).children("primitives"):
            if "POSITION" in entry.child("attributes"):
                material = entry.get("material", self._asset.index_into("materials"), -1)
                found.append(_Primitive(*self.reader.with_attributes(entry, weights), material))
        return [each for each in found if len(each.mesh.triangles)]


def _set_attributes(prim: Prim, primitives: list[_Primitive]) -> None:
    """Writes normals, texture coordinates and colours, each with a value for every vertex."""

    def joined(name: str, width: int, missing: float) -> Floats:
        return np.concatenate(
            [
                own[name][:, :width] if name in own else np.full((len(mesh.points), width), missing)
                for mesh, own, _ in primitives
            ]
        )

    written = []
    if all("NORMAL" in each.attributes for each in primitives):
        written.append(prim.set("normals", "normal3f[]", joined("NORMAL", 3, 0)))
    for name in sorted({name for each in primitives for name in each.attributes}):
        if name.startswith("TEXCOORD_") and name[9:].isdecimal():
            uv = joined(name, 2, 0) * (1, -1) + (0, 1)  # glTF's v runs down, and USD's up
            written.append(prim.set(f"primvars:{uv_name(int(name[9:]))}", "texCoord2f[]", uv))
        elif name == "COLOR_0":
            written.append(prim.set("primvars:displayColor", "color3f[]", joined(name, 3, 1)))
    for attribute in written:
        attribute.SetInfo("interpolation", "vertex")
