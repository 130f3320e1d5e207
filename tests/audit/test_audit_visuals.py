"""Tests the audit's comparison of visible meshes with colliders."""

import pytest
from support.asset_builder import AssetBuilder, box

from omi_physics.audit.visuals import compare_visuals
from omi_physics.scene import load_scene
from omi_physics.scene.settings import Settings

HIDDEN = {"KHR_node_visibility": {"visible": False}}
WALL = [4, 3, 0.2]


@pytest.fixture
def room():
    """A floor whose mesh and collider are separate nodes."""
    builder = AssetBuilder()
    builder.floor()
    builder.add("Floor mesh", box((20, 0.02, 20)))
    return builder


def found(builder):
    findings = compare_visuals(load_scene(builder.asset), Settings())
    return [(each.code, each.bodies[0], each.position) for each in findings]


def test_separate_colliders_that_match_their_meshes_are_sound(room):
    room.add("Wall mesh", box(WALL), translation=[0, 1.5, 3])
    for x in (-1, 1):
        room.body("Half wall", [2, 3, 0.4], "static", translation=[x, 1.5, 3])
    assert found(room) == []


def test_a_loose_box_round_a_statue_is_not_invisible(room):
    room.add("Statue", box((1, 1.4, 1)), translation=[0, 0.7, 0])
    room.body("Guard", [2, 2, 2], "static", translation=[0, 1, 0])
    assert found(room) == []


def test_a_mesh_that_one_walks_through_is_found(room):
    room.add("Crate", box((0.6, 0.6, 0.6)), translation=[2, 0.3, 1])
    room.add("Tile", box((2, 0.2, 2)), translation=[11, -0.1, 0])
    assert found(room) == [
        ("mesh-without-collider", "Tile", (11, -0.1, 0)),
        ("mesh-without-collider", "Crate", (2, 0.3, 1)),
    ]


def test_a_parent_with_a_collider_elsewhere_does_not_excuse_a_mesh(room):
    room.add("Wall", box(WALL), parent=0, translation=[0, 2, 0])
    assert found(room) == [("mesh-without-collider", "Wall", (0, 1.5, 0))]


def test_an_invisible_wall_is_found_even_if_it_has_a_hidden_mesh(room):
    wall = room.body("Wall", WALL, "static", translation=[0, 1.5, 3])
    room.add("Guide", box(WALL), parent=wall, extensions=HIDDEN)
    assert found(room) == [("invisible-collider", "Wall", (0, 1.5, 3))]


def test_a_collider_that_has_come_away_from_its_mesh_is_found(room):
    wall = room.body("Wall", WALL, "static", translation=[0, 1.5, 3])
    room.add("Wall mesh", box(WALL), parent=wall, translation=[0, 0, 2])
    assert [each[:2] for each in found(room)] == [
        ("mesh-without-collider", "Wall mesh"),
        ("invisible-collider", "Wall"),
    ]


def test_decoration_and_what_is_out_of_reach_need_no_collider(room):
    room.add("Cup", box((0.1, 0.3, 0.1)), translation=[0, 1, 0])
    room.add("Rug", box((3, 0.02, 2)), translation=[0, 0.01, 0])
    room.body("Wall", WALL, "static", mesh=box(WALL), translation=[0, 1.5, 3])
    room.add("Ceiling", box((20, 0.2, 20)), translation=[0, 3.1, 0])
    room.add("Sky", box((500, 500, 500)))
    room.add("Hidden", box(WALL), translation=[0, 1.5, -3], extensions=HIDDEN)
    room.body("Pickup", [1, 1, 1], None, "trigger", mesh=box(), translation=[5, 0.5, 0])
    room.body("Zone", [3, 3, 3], None, "trigger", translation=[-5, 1.5, 0])
    room.body("Tree", [0.4, 4, 0.4], "static", mesh=box((3, 4, 3)), translation=[6, 2, 6])
    assert found(room) == []


def test_a_file_with_no_meshes_has_no_invisible_colliders():
    builder = AssetBuilder()
    builder.floor()
    assert found(builder) == []
