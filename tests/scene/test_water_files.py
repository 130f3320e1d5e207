"""Tests water in files: loading, saving, converting, overriding, describing and drawing."""

import numpy as np
import pytest
from support.commands import cli
from support.gltf_files import box, codes, document, dynamic, node, saved
from support.real_files import real_file
from support.worlds import DT, add, add_trigger, new_world, run

from omi_physics import load_scene, omi_gltf
from omi_physics.diagnostics import InputError
from omi_physics.model import Shape, Water
from omi_physics.recording.water_surfaces import water_surfaces


def own(**fields):
    return {"omiSim": {"version": 2, **fields}}


def harbour(water=None, sea=None, **raft):
    """A pool whose brim is at y = 2, and a raft of a quarter of water's density above it."""
    pool = node("Pool", (0, 1, 0), trigger={"shape": 0}, scale=[2, 1, 2])
    if water is not None:
        pool["extensions"]["OMI_physics_body"]["extras"] = own(water=water)
    nodes = [pool, node("Raft", (0, 2.5, 0), shape=1, motion=dynamic(mass=400))]
    if raft:
        nodes[1]["extensions"]["OMI_physics_body"]["extras"] = own(**raft)
    more = {} if sea is None else {"extras": own(water=sea)}
    return document(nodes, [box(5, 2, 5), box(2, 0.4, 2)], **more)


def resting_height(source, **options):
    scene = load_scene(source, **options)
    run(scene.world, 900)
    return scene.world.position[scene.spec.row("Raft"), 1]


@pytest.mark.parametrize(("given", "height"), [
    ({"water": {}}, 2.1), ({"water": {"level": 0.5, "density": 500}}, 1.5),
    ({"sea": {"level": -3}}, -2.9)])
def test_a_file_floats_things_in_every_dialect(tmp_path, given, height):
    path = saved(harbour(**given), tmp_path / "harbour.gltf")
    assert codes(path) == []
    assert resting_height(path) == pytest.approx(height, abs=1e-3)
    for dialect in ("khr", "omi"):
        assert cli("convert", path, tmp_path / "out.glb", "--to", dialect).exit_code == 0
        assert cli("diff", path, tmp_path / "out.glb").exit_code == 0
        assert resting_height(tmp_path / "out.glb") == pytest.approx(height, abs=1e-3)
    result = cli("convert", path, tmp_path / "godot.glb", "--to", "godot")
    assert "Godot ignores water" in result.output


def test_inspect_and_diff_show_water(tmp_path):
    one = saved(harbour({"density": 1025}, {"level": -4}), tmp_path / "one.gltf")
    shown = cli("inspect", one).output
    assert "density 1025" in shown and "level -4" in shown
    for other in (harbour({}, {"level": -4}), harbour(None, {"level": -4}),
                  harbour({"density": 1025}, {"level": -5})):
        result = cli("diff", one, saved(other, tmp_path / "other.gltf"))
        assert result.exit_code == 1 and "water" in result.output


def test_diff_names_a_sea_that_was_added_to_the_default_settings(tmp_path):
    dry, wet = saved(harbour(), tmp_path / "a.gltf"), saved(harbour(sea={}), tmp_path / "b.gltf")
    assert "settings: water none -> {level 0}" in cli("diff", dry, wet).output


def test_overrides_change_water_or_add_it(tmp_path):
    path = saved(harbour(), tmp_path / "dry.gltf")
    assert resting_height(path, overrides={"Pool.water.level": 0.5}) == pytest.approx(1.6, abs=1e-3)
    scene = load_scene(path, overrides={"water.level": 1, "water.current.z": 2})
    assert scene.world.waters == {None: Water(level=1, current=(0, 0, 2))}
    for key, value, cause in (("Raft.water.level", 1, "no trigger"), ("water.density", -1, "dens")):
        with pytest.raises(InputError, match=cause):
            load_scene(path, overrides={key: value})


def test_bad_water_in_a_file_is_reported():
    assert codes(harbour({"density": -1})) == ["invalid-value"]
    assert codes(harbour(sea={"densty": 900})) == ["unknown-field"]
    misplaced = harbour()
    misplaced["nodes"][1]["extensions"]["OMI_physics_body"]["extras"] = own(water={})
    assert codes(misplaced) == ["ignored-field"]


def test_a_saved_world_keeps_its_waters_and_its_sleepers(tmp_path):
    world = new_world()
    world.set_water(Water(level=-5, current=(1, 0, 0)))
    world.set_water(Water(damping=0.5), add_trigger(world, Shape.box((9, 2, 9)), (0, -1, 0)))
    raft = add(world, Shape.box((2, 0.4, 2)), mass=800)
    run(world, 120)
    omi_gltf.save_world(world, tmp_path / "saved.glb")
    again = load_scene(tmp_path / "saved.glb").world
    again.step(DT)
    assert again.waters == world.waters and not again.awake[raft]


def test_a_loaded_scene_saves_a_change_of_its_water(tmp_path):
    scene = load_scene(saved(harbour({}), tmp_path / "in.gltf"))
    scene.world.set_water(Water(level=0.25), 0)
    scene.world.set_water(Water(level=-9))
    scene.save(tmp_path / "out.gltf")
    assert load_scene(tmp_path / "out.gltf").world.waters == scene.world.waters


def test_another_engine_refuses_water():
    pytest.importorskip("rapier3d")
    for given in (harbour({}), harbour(sea={})):
        with pytest.raises(InputError, match="has no water"):
            load_scene(given, engine="rapier")


def test_surfaces_are_drawn_at_their_levels():
    sea, pool = water_surfaces(load_scene(harbour({"level": 0.5}, {"level": -3})).spec)
    assert sea[0] == -1 and sea[1][:, 1] == pytest.approx(-3)
    a, b, c = pool[1][pool[2]].swapaxes(0, 1)
    assert np.r_[a, b, c][:, 1] == pytest.approx(1.5)
    assert np.cross(b - a, c - a)[:, 1].sum() / 2 == pytest.approx(100)


@pytest.mark.parametrize("name", ["barrel", "bowl", "plate", "stool"])
def test_a_cooked_prop_floats_displacing_its_mass(name):
    world = load_scene(real_file(f"cooked/{name}.glb"), overrides={"water.level": 50}).world
    body = int(np.flatnonzero(world.dynamic_mask())[0])
    world.set_mass(body, 400 * world.displacement(body).volume)
    world.set_water(Water())
    run(world, 1200)
    assert 1000 * world.displacement(body).volume == pytest.approx(world.mass[body], rel=0.01)
