"""Tests that the replay's model draws meshes where the file's extensions put them."""

import numpy as np
from support.asset_builder import AssetBuilder, box

from omi_physics.gltf.core.accessors import add_accessor
from omi_physics.gltf.core.container import read_asset
from omi_physics.gltf.core.nodes import NodeTree
from omi_physics.recording.page.scene_glb import scene_glb
from omi_physics.scene import read_layout


def drawn(builder):
    """Returns the world position of each mesh of the model, other than the outlines."""
    tree = NodeTree(read_asset(scene_glb(read_layout(builder.asset))))
    return sorted(
        tree.world.position[index].tolist()
        for index, node in enumerate(tree.nodes)
        if "mesh" in node and "layer" not in node.get("extras", {}).get("replay", {})
    )


def test_a_hidden_node_hides_all_below_it():
    builder = AssetBuilder()
    wall = builder.body("Wall", [1, 1, 1], "static", mesh=box())
    builder.asset.json["nodes"][wall]["extensions"]["KHR_node_visibility"] = {"visible": False}
    shown = {"KHR_node_visibility": {"visible": True}}
    builder.add("Below", box(), parent=wall, extensions=shown)
    builder.add("Lamp", box(), translation=[5, 0, 0], extensions=shown)
    assert drawn(builder) == [[5, 0, 0]]
    scene_glb(read_layout(builder.asset), notices := [])
    assert notices == ["Hidden by KHR_node_visibility: Below, Wall."]


def test_each_instance_is_drawn():
    builder = AssetBuilder()
    builder.body("Crate", [1, 1, 1], mesh=box())
    places = add_accessor(builder.asset, np.array([[1.0, 0, 0], [2, 0, 0]]))
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}
    builder.add("Trees", box(), translation=[0, 0, 7], scale=[2, 2, 2], extensions=instancing)
    assert drawn(builder) == [[0, 0, 0], [2, 0, 7], [4, 0, 7]]
