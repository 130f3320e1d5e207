"""Runs scenes whose worlds were given, or have lost, bodies and joints after loading."""

import pytest
from pytest import approx
from support.gltf_files import animated, box, document, node
from support.worlds import add

from omi_physics import joints, load_scene
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.container import read_asset
from omi_physics.model import Shape
from omi_physics.recording import Trajectory


@pytest.fixture
def scene(request):
    return load_scene(request.config.rootpath / "scenes" / "chain.gltf", ground=True)


def drop_ball(scene):
    """Adds a ball that lands on the ground, clear of the rest."""
    ground = scene.world.aabb_max[-1, 1]
    return add(scene.world, Shape.sphere(), (4, ground + 0.6, 4))


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".jsonl", ".glb", ".html", ".png"])
@pytest.mark.parametrize("edit", ["add", "remove", "replace"])
def test_a_run_is_recorded_and_saved(scene, edit, suffix, tmp_path):
    world, first = scene.world, scene.recorded[0]
    names = [scene.names[row] for row in scene.recorded]
    world.remove_joint_constraint(world.joint_constraints[-1])
    if edit != "add":
        world.remove_body(first)
    if edit != "remove":
        ball = drop_ball(scene)
        weight = add(world, Shape.sphere(), (-4, 50, 4))
        world.add_joint_constraint(joints.FixedJoint(-1, weight)).break_force = 1
    trajectory = scene.run(20, contacts=True)
    assert trajectory.name.tolist() == names[edit == "replace":]
    if edit != "remove":
        met = {each for e in trajectory.events for each in ((e.a, e.a_node), (e.b, e.b_node))}
        assert (f"(body {ball})", -1) in met
    trajectory.save(path := tmp_path / f"run{suffix}")
    assert path.stat().st_size
    if suffix in (".npz", ".csv", ".jsonl"):
        assert Trajectory.load(path).position == approx(trajectory.position, abs=1e-5)


def test_an_input_for_a_body_that_is_gone_is_refused(scene):
    scene.world.remove_body(row := scene.recorded[0])
    assert drop_ball(scene) == row
    with pytest.raises(InputError, match="has been removed"):
        scene.run(5, input=[{"at": 0, "body": scene.names[row], "impulse": [1, 0, 0]}])


def test_an_animation_leaves_the_next_body_in_its_row_alone():
    asset = read_asset(document([node("Lift", shape=0)], [box()]))
    scene = load_scene(animated(asset, 0, "translation", [0, 4], [(0, 0, 0), (2, 4, 0)]))
    world, row = scene.world, scene.body("Lift")
    world.remove_body(row)
    assert add(world, Shape.sphere(), (0, 500, 0), velocity=(1, 0, 0), gravityFactor=0) == row
    scene.run(30)
    assert world.position[row] == approx((0.5, 500, 0))
