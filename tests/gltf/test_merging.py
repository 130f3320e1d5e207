"""Tests the copying of nodes between assets, by following each index in the result."""

import io

import numpy as np
import pytest
from PIL import Image
from support.asset_builder import AssetBuilder, box
from support.khronos import khronos_errors

from omi_physics._interchange.uris import data_uri
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.accessors import VERTICES, AccessorReader, add_accessor
from omi_physics.gltf.core.container import read_asset
from omi_physics.gltf.core.merging import Merger
from omi_physics.gltf.core.meshes import MeshReader
from omi_physics.gltf.core.packing import write_asset

LIGHTS, COAT = "KHR_lights_punctual", "KHR_materials_clearcoat"


def png(colour):
    Image.new("RGB", (1, 1), colour).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def lamp(side, colours):
    """A textured box with a light below it. Its two textures have these colours."""
    builder = AssetBuilder()
    top = builder.add("Lamp", box([side] * 3))
    builder.add("Bulb", parent=top, extensions={LIGHTS: {"light": 0}})
    asset = builder.asset
    (primitive,) = asset.json["meshes"][0]["primitives"]
    primitive["material"] = 0
    primitive["attributes"]["TEXCOORD_0"] = add_accessor(
        asset, np.zeros((8, 2), "<f4"), target=VERTICES
    )
    material = {
        "emissiveTexture": {"index": 0},
        "extensions": {COAT: {"clearcoatTexture": {"index": 1}}},
    }
    asset.json.update(
        images=[{"uri": data_uri(png(colour), "image/png")} for colour in colours],
        textures=[{"source": 0}, {"source": 1}],
        materials=[material],
        extensions={LIGHTS: {"lights": [{"type": "point", "intensity": side}]}},
        extensionsUsed=[LIGHTS, COAT],
    )
    return asset


def test_copies_bring_what_they_refer_to_once(tmp_path):
    target, source = lamp(1, ["red", "green"]), lamp(2, ["green", "blue"])
    source.json["nodes"][0]["extensions"] = {"VENDOR_lod": {"ids": [1]}}
    merger = Merger(target, source)
    copies = [merger.copy_nodes([0, 1]) for _ in range(2)]
    assert copies == [{0: 2, 1: 3}, {0: 4, 1: 5}] and merger.dropped == {"VENDOR_lod"}
    target.json["scenes"][0]["nodes"] += [2, 4]
    write_asset(target, path := tmp_path / "both.glb")
    assert khronos_errors(path) == [[]]

    result = read_asset(path)
    assert [len(result.table(name)) for name in ("meshes", "materials", "images")] == [2, 2, 3]
    node = result.at("/nodes/4")
    assert np.ptp(MeshReader(result).geometry(node["mesh"]).points) == 2
    light = result.at(f"/nodes/{node['children'][0]}/extensions/{LIGHTS}/light")
    assert result.at(f"/extensions/{LIGHTS}/lights/{light}/intensity") == 2
    material = result.at(f"/meshes/{node['mesh']}/primitives/0/material")
    slots = {"emissiveTexture": "green", f"extensions/{COAT}/clearcoatTexture": "blue"}
    for slot, colour in slots.items():
        texture = result.at(f"/materials/{material}/{slot}/index")
        image = result.at(f"/images/{result.at(f'/textures/{texture}/source')}")
        assert AccessorReader(result).view(image["bufferView"]) == png(colour)


def test_each_copy_of_a_skinned_mesh_follows_its_own_bones():
    asset = lamp(1, ["red", "green"])
    asset.json["skins"] = [{"joints": [1], "skeleton": 1}]
    asset.json["nodes"][0]["skin"] = 0
    merger = Merger(asset, asset)
    merger.copy_nodes([0, 1])
    assert asset.at(f"/skins/{asset.at('/nodes/2/skin')}") == {"joints": [3], "skeleton": 3}
    assert len(asset.table("meshes")) == 1
    with pytest.raises(InputError, match="holds the bones too"):
        merger.copy_nodes([0])
