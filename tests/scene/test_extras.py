"""Tests `extras.omiSim`: reading and checking it, and keeping it through the other commands."""

import json

import numpy as np
import pytest
from support.commands import cli
from support.gltf_files import BALL_JOINT, box, codes, document, drop, dynamic, node, saved

from omi_physics import PhysicsWorld, load_scene, omi_gltf
from omi_physics.diagnostics import InputError
from omi_physics.joints import HingeJoint
from omi_physics.model import Collider, Gravity, Motion, Shape
from omi_physics.recording.settle import settle
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert


def own(**fields):
    return {"extras": {"omiSim": {"version": 2} | fields}}


def lamp(body=None, joint=None, world=None):
    """A lamp of 2 kg, which pulls on its hook with 19.62 N."""
    cord = {"joint": 0, "connectedNode": 1} | own(**joint or {})
    nodes = [node("Lamp", shape=0, motion=dynamic(mass=2), joint=cord), node("Hook")]
    given = document(nodes, [box()], joints=[BALL_JOINT], **own(**world or {}))
    given["nodes"][0]["extensions"]["OMI_physics_body"] |= own(**body or {})
    return given


def tuned():
    return lamp({"lockedRotation": [True, False, True]}, {"breakForce": 25}, {"sleepTime": 0.2})


@pytest.mark.parametrize(("strength", "breaks"), [(19, True), (21, False)])
def test_a_joint_breaks_at_the_strength_in_its_file(strength, breaks):
    scene = load_scene(lamp(joint={"breakForce": strength}))
    scene.run(10)
    assert scene.joint("Lamp").broken == breaks


@pytest.mark.parametrize(("given", "message"), [
    (lamp(joint={"breakForce": -1}), "breakForce must be greater than 0"),
    (lamp(joint={"breakForce": "9"}), "breakForce must be a finite number"),
    (lamp(joint={"form": "hinge"}), "form must be one of"),
    (lamp({"lockedRotation": [True]}), "for each of 3 axes"),
    (lamp({"dominance": 200}), "dominance must be at most 127"),
    (lamp({"version": 0}), "version must be at least 1"),
    (lamp(world={"slop": -1}), "slop must be at least 0"),
    (lamp(world={"pairFriction": [{}]}), "must list objects of materials"),
    (lamp(world={"pairFriction": [
        {"materials": [0, -1], "staticFriction": 1, "dynamicFriction": 1}]}), "no materials"),
    (lamp({"version": 3}), "version 3, and this omi-sim reads up to 2; upgrade"),
    (drop(extras={"omiSim": {"version": 3}}), "version 3"),
    (drop(extras={"omiSim": 3}), "must be an object"),
])
def test_a_bad_value_is_named(given, message):
    with pytest.raises(InputError, match=message) as raised:
        load_scene(given)
    assert "/extras/omiSim" in raised.value.diagnostic.pointer


def test_what_is_not_used_gives_a_warning():
    assert codes(lamp(joint={"breakforce": 5})) == ["unknown-field"]
    assert codes(lamp({"gravityRegion": "everywhere"})) == ["ignored-field"]
    assert codes(lamp({"dominance": 1.0, "version": 2.0})) == []


def test_damping_alone_is_still_written_as_version_1(tmp_path):
    convert(drop(extras={"omiSim": {"linearDamping": 2}}), tmp_path / "out.gltf", to="omi")
    crate = json.loads((tmp_path / "out.gltf").read_text())["nodes"][1]
    assert crate["extensions"]["OMI_physics_body"]["motion"]["extras"] == {
        "omiSim": {"linearDamping": 2}}


def test_converting_settling_and_baking_keep_them(tmp_path):
    convert(tuned(), tmp_path / "khr.glb", to="khr")
    convert(tmp_path / "khr.glb", tmp_path / "omi.glb", to="omi")
    settle(load_scene(tuned())).save(tmp_path / "settled.glb")
    load_scene(tuned()).run(2).save(tmp_path / "baked.glb")
    for path in tmp_path.glob("*.glb"):
        scene = load_scene(path)
        assert scene.joint("Lamp").break_force == 25
        assert scene.world.bodies[0].tuning.locked_rotation == (True, False, True)
        assert scene.world.sleep_time == 0.2
    _, by_node = omi_gltf.export_extensions(omi_gltf.load_document(tuned()))
    assert by_node[0]["OMI_physics_joint"]["extras"] == own(breakForce=25)["extras"]


def test_godot_is_said_to_ignore_them(tmp_path):
    losses = convert(tuned(), tmp_path / "out.glb", to="godot").losses
    assert any("Godot ignores breakForce" in loss.message for loss in losses)


def test_extras_that_cannot_hold_them_are_a_loss(tmp_path):
    given = drop()
    given["nodes"][1]["extensions"]["OMI_physics_body"]["extras"] = "a note"
    scene = load_scene(given)
    scene.world.set_dominance(1, 2)
    with pytest.raises(InputError, match="'Crate': its extras is not an object"):
        scene.save(tmp_path / "out.glb")


def test_inspect_and_diff_show_them(tmp_path):
    text = cli("inspect", saved(tuned(), tmp_path / "lamp.gltf")).output
    assert all(each in text for each in ("breakForce 25", "lockedRotation", "sleepTime 0.2"))
    found = {(each.kind, each.field or each.change) for each in diff_scenes(lamp(), tuned())}
    assert found == {("body", "lockedRotation"), ("joint", "breakForce"), ("settings", "sleepTime")}


def test_a_sleeping_body_wakes_for_an_override():
    given = drop()
    given["nodes"][1]["extensions"]["OMI_physics_body"] |= own(asleep=True)
    assert load_scene(given).run(10).position[-1, 0, 1] == 2
    assert load_scene(given, overrides={"Crate.mass": 3}).run(10).position[-1, 0, 1] < 1.9


def test_a_hinge_keeps_its_turns_through_saving_and_settling(tmp_path):
    world = PhysicsWorld(Gravity(gravity=0))
    wheel = world.add_body(Motion(), Collider(world.add_shape(Shape.sphere())))
    hinge = HingeJoint(-1, wheel, (0, 0, 0), (0, 0, 1), 0, 20, motor_speed=10, motor_torque=5)
    world.add_joint_constraint(hinge)
    world.record(1 / 60, 60, [wheel])
    omi_gltf.save_world(world, tmp_path / "wound.glb")
    settle(load_scene(tmp_path / "wound.glb")).save(tmp_path / "settled.glb")
    for name, steps in ("wound.glb", 90), ("settled.glb", 5):  # the stop is 1.1 s away, and then 0
        scene = load_scene(tmp_path / name)
        scene.run(steps)
        assert np.abs(scene.world.angular_velocity[0]).max() < 1e-3
