"""Tests height fields in files and in the commands that read them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.commands import cli
from support.shapes import cube
from support.terrain import hills
from support.worlds import add, add_static, new_world, run

from omi_physics import load_scene
from omi_physics.model import Shape
from omi_physics.omi_gltf import save_world
from omi_physics.raycast import cast_rays

STARTS = np.random.default_rng(1).uniform(-7, 7, (300, 3)) + (0, 20, 0)


def terrain_world():
    world = new_world()
    add_static(world, Shape.heightfield(hills(2, (21, 15)), (12, 10)))
    world.set_heights(0, (3, 3), np.full((2, 2), np.nan))
    add(world, cube(), (1, 1, 1))
    return world


def depths(world, starts=STARTS):
    return cast_rays(world, starts, (0, -1, 0), skip=[1]).distance


def own_extras(document):
    return document["meshes"][0]["extras"]["omiSim"]


def edited_file(tmp_path, change):
    """Saves the terrain, changes the JSON, and returns the file's path."""
    save_world(terrain_world(), path := tmp_path / "terrain.gltf")
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("dialect", ["omi", "khr", "godot"])
def test_a_saved_field_loads_as_the_same_field(tmp_path, dialect):
    world = terrain_world()
    notes = save_world(world, tmp_path / "terrain.glb", to=dialect)
    assert {note.code for note in notes} <= {"needs-add-on"}  # for the world's gravity, in Godot
    loaded = load_scene(tmp_path / "terrain.glb").world
    assert_array_equal(loaded.get_heights(loaded.bodies[0].collider.shape), world.get_heights(0))
    assert_allclose(run(loaded, 30).position, run(world, 30).position, atol=1e-9)


@pytest.mark.parametrize("change", [
    lambda document: document["meshes"][0].pop("extras"),
    lambda document: own_extras(document)["heightField"].update(size=[9, 9]),
    lambda document: own_extras(document)["heightField"].update(samples=[5, 5]),
])
def test_without_a_grid_that_fits_it_is_a_mesh_of_the_same_surface(tmp_path, change):
    loaded = load_scene(edited_file(tmp_path, change)).world
    assert loaded.shapes[0].type == "trimesh"
    assert_allclose(depths(loaded), depths(terrain_world()), atol=1e-5)


@pytest.mark.parametrize(("scale", "kind"), [((2, 1, 3), "heightfield"), ((-2, 1, 3), "trimesh")])
def test_a_node_scales_it(tmp_path, scale, kind):
    path = edited_file(tmp_path, lambda document: document["nodes"][0].update(scale=scale))
    scene = load_scene(path)
    assert scene.world.shapes[0].type == kind
    assert_allclose(depths(scene.world, STARTS * scale), depths(terrain_world()), atol=1e-9)
    scene.world.add_body()
    scene.save(tmp_path / "again.glb")
    assert_allclose(depths(load_scene(tmp_path / "again.glb").world, STARTS * scale),
                    depths(terrain_world()), atol=1e-9)


def test_a_loaded_scene_saves_its_edits(tmp_path):
    save_world(terrain_world(), tmp_path / "before.glb")
    scene = load_scene(tmp_path / "before.glb")
    scene.world.set_heights(0, (15, 5), [[4.0]])
    assert not scene.save(tmp_path / "after.glb")
    assert_array_equal(load_scene(tmp_path / "after.glb").world.get_heights(0),
                       scene.world.get_heights(0))
    assert cli("diff", tmp_path / "before.glb", tmp_path / "after.glb").exit_code == 1


def test_a_field_that_is_all_holes_is_saved_as_no_collider(tmp_path):
    world = terrain_world()
    world.set_heights(0, (0, 0), np.full((21, 15), np.nan))
    save_world(world, tmp_path / "void.glb")
    assert [shape.type for shape in load_scene(tmp_path / "void.glb").world.shapes] == ["box"]


def test_the_commands_treat_it_as_its_mesh(tmp_path):
    def without_grid(document):
        del own_extras(document)["heightField"]

    outputs = []
    for change in (lambda document: None, without_grid):
        path = edited_file(tmp_path, change)
        audit = json.loads(cli("audit", path, "--from", "3,1,3", "--format", "json").stdout)
        for name in ("run.png", "run.html"):
            assert cli("run", path, "--steps", "1", "-o", tmp_path / name).exit_code == 0
        outputs.append(([finding["code"] for finding in audit["diagnostics"]],
                        (tmp_path / "run.png").read_bytes()))
    assert outputs[0] == outputs[1] and outputs[0][0]
