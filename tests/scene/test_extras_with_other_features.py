"""Tests that the options in `extras.omiSim` survive every rewriting, and are compared."""

import json
import math

import numpy as np
import pytest
from pytest import approx
from support.commands import cli
from support.gltf_files import (
    BALL_JOINT,
    box,
    codes,
    document,
    dynamic,
    node,
    saved,
    sphere,
    with_mesh,
)
from support.real_files import real_file
from support.reexport import reexported

from omi_physics import PhysicsWorld, load_scene, omi_gltf
from omi_physics.character import CharacterController
from omi_physics.diagnostics import InputError
from omi_physics.joints import UniversalJoint
from omi_physics.model import Collider, Gravity, Motion, Shape
from omi_physics.recording.settle import settle
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert

BODY = {
    "lockedTranslation": [False, False, True], "lockedRotation": [True, False, True],
    "axisDamping": [1, 2, 3], "dominance": 2, "continuous": False, "extraSubsteps": 1,
    "sleepLinearSpeed": 0.3, "sleepAngularSpeed": 0.4, "sleepTime": 0.1,
    "force": [0, 1, 0], "torque": [0, 0.01, 0],
}
JOINT = {"breakForce": 500, "breakTorque": 400, "erp": 0.3, "cfm": 1e-6, "stopBounce": 0.2}
WORLD = {"sleepTime": 0.2, "slop": 0.002}
SCALES = pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 1, 1)], ids=["plain", "mirrored"])
TARGETS = pytest.mark.parametrize("to", ["omi", "khr", "godot", "blender"])


def own(fields):
    return {"extras": {"omiSim": {"version": 2} | fields}}


def hall(scale=(1, 1, 1), body=BODY, joint=JOINT, world=WORLD, sensor=True, more=()):
    """Builds a `Lamp` that hangs from the world, and a static `Beam` that is a sensor."""
    cord = {"joint": 0, "connectedNode": 2} | own(joint)
    nodes = [
        node("Hall", scale=scale, children=[1, 2, 3]),
        node("Lamp", (1, 3, 0), shape=0, motion=dynamic(mass=2), joint=cord, mesh=0),
        node("Hook", (1, 3, 0)),
        node("Beam", (4, 0, 0), shape=1, mesh=0),
        *more,
    ]
    given = document(nodes, [box(), box(1, 2, 3)], joints=[BALL_JOINT], **own(world))
    given["nodes"][1]["extensions"]["OMI_physics_body"] |= own(body)
    given["nodes"][3]["extensions"]["OMI_physics_body"] |= own({"sensor": sensor})
    return with_mesh(given)


def options(source):
    spec = load_scene(source).spec
    bodies = {body.name: body.options for body in spec.bodies if body.name in ("Lamp", "Beam")}
    return bodies, [joint.options for joint in spec.joints], spec.options


@SCALES
@TARGETS
def test_a_conversion_keeps_them(tmp_path, to, scale):
    convert(hall(scale), tmp_path / "out.glb", to=to, allow_loss=True)
    assert options(tmp_path / "out.glb") == options(hall())
    assert codes(tmp_path / "out.glb") == codes(hall(scale))
    assert diff_scenes(hall(scale), tmp_path / "out.glb") == []


@SCALES
@pytest.mark.parametrize("to", [None, "omi", "khr", "godot", "blender"])
def test_dropping_an_escaped_body_baking_and_saving_keep_them(tmp_path, to, scale):
    stray = node("Stray", (50, 0, 0), shape=0, motion=dynamic())
    convert(hall(scale, more=[stray]), path := tmp_path / "in.glb", to=to, allow_loss=True)
    settle(load_scene(path), drop_escaped=True).save(tmp_path / "settled.glb")
    assert "Stray" not in load_scene(tmp_path / "settled.glb").names
    load_scene(path).run(2).save(tmp_path / "baked.glb")
    load_scene(path).save(tmp_path / "saved.glb")
    for name in ("settled.glb", "baked.glb", "saved.glb"):
        assert options(tmp_path / name) == options(hall()), name


@pytest.mark.parametrize("to", [None, "godot", "saved"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)])
def test_a_wound_hinge_has_as_far_to_go_in_a_mirror(tmp_path, scale, to):
    """It starts two turns in, so at 10 rad/s it reaches its stop at 20 rad within a second."""
    hinge = {
        "limits": [*BALL_JOINT["limits"], {"angularAxes": [1, 2], "min": 0, "max": 0},
                   {"angularAxes": [0], "min": 0, "max": 20}],
        "drives": [{"type": "angular", "mode": "force", "axis": 0, "velocityTarget": 10,
                    "damping": 100, "maxForce": 50}],
    }
    wound = {"joint": 0, "connectedNode": 2} | own({"startAngles": [4 * math.pi, 0, 0]})
    nodes = [node("Rig", scale=scale, children=[1, 2]), node("Axle", joint=wound),
             node("Wheel", shape=0, motion=dynamic())]
    source = document(nodes, [sphere()], joints=[hinge])
    if to == "saved":
        load_scene(source).save(source := tmp_path / "out.glb")
    elif to:
        convert(source, source := tmp_path / "out.glb", to=to, allow_loss=True)
    scene, turned = load_scene(source), 0
    for _ in range(60):
        scene.run(1)
        turned += scene.world.angular_velocity[scene.body("Wheel"), 0] / 60
    assert turned == approx(scale[1] * scale[2] * (20 - 4 * math.pi), abs=0.2)
    settle(load_scene(source)).save(tmp_path / "settled.glb")
    (joint,) = load_scene(tmp_path / "settled.glb").spec.joints
    (stop,) = [each for each in joint.definition.limits if each.min < each.max]
    assert joint.options.startAngles[0] == approx(stop.min + stop.max, abs=0.05)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (1, 1, -1)])
def test_a_slanted_universal_joint_stays_at_rest_in_a_mirror(tmp_path, scale):
    world = PhysicsWorld(Gravity(gravity=0))
    ball = Collider(world.add_shape(Shape.sphere()))
    world.add_body(Motion(), ball, handle="Ball")
    world.add_joint_constraint(UniversalJoint(-1, 0, (0, 0, 0), (1, 0, 0), (0.6, 0.8, 0)))
    omi_gltf.save_world(world, path := tmp_path / "joint.gltf")
    given = json.loads(path.read_text())
    given["nodes"].append({"scale": scale, "children": given["scenes"][0]["nodes"]})
    given["scenes"][0]["nodes"] = [len(given["nodes"]) - 1]
    convert(given, tmp_path / "godot.glb", to="godot", allow_loss=True)
    for source in given, tmp_path / "godot.glb":
        scene = load_scene(source)
        before = scene.world.orientation[0].copy()
        scene.run(20)
        assert scene.world.orientation[0] == approx(before, abs=1e-9)  # it starts satisfied


def without(fields, name):
    return {key: value for key, value in fields.items() if key != name}


CHANGES = [
    *(("body", name, {"body": without(BODY, name)}) for name in BODY),
    *(("joint", name, {"joint": without(JOINT, name)}) for name in JOINT),
    *(("settings", name, {"world": without(WORLD, name)}) for name in WORLD),
    ("body", "sensor", {"sensor": False}),
    ("body", "asleep", {"body": BODY | {"asleep": True}}),
    ("joint", "stopErp", {"joint": JOINT | {"stopErp": 0.5}}),
]


@pytest.mark.parametrize(("kind", "name", "change"), CHANGES, ids=[each[1] for each in CHANGES])
def test_diff_and_check_see_each_change_through_a_reorder(tmp_path, kind, name, change):
    for edited in hall(**change), reexported(hall(**change), seed=1):
        assert [(each.kind, each.field) for each in diff_scenes(hall(), edited)] == [(kind, name)]
    (tmp_path / "hall.sim.toml").write_text("steps = 3")
    assert cli("check", "--update", path := saved(hall(), tmp_path / "hall.glb")).exit_code == 0
    result = cli("check", saved(reexported(hall(), seed=1), path))
    assert result.exit_code == 0 and name not in result.output
    assert f": {name} " in cli("check", saved(edited, path)).output


def test_check_fails_when_a_changed_option_changes_the_run(tmp_path):
    (tmp_path / "hall.sim.toml").write_text("steps = 10")
    cli("check", "--update", path := saved(hall(), tmp_path / "hall.glb"))
    result = cli("check", saved(reexported(hall(joint=JOINT | {"breakForce": 5}), seed=1), path))
    assert result.exit_code == 1 and "breakForce 500 -> 5" in result.output


def test_diff_sees_that_all_the_settings_are_gone():
    plain = reexported(hall(world={}), seed=1)
    found = {(each.kind, each.field, each.after) for each in diff_scenes(hall(), plain)}
    assert found == {("settings", name, None) for name in WORLD}


def test_each_loss_of_godot_is_listed_once(tmp_path):
    motion = dynamic(gravityFactor=2, extras={"omiSim": {"linearDamping": 1}})
    given = hall(more=[node("Feather", (9, 0, 0), shape=0, motion=motion)])
    converted = convert(given, tmp_path / "out.glb", to="godot").losses
    from_saving = load_scene(given).save(tmp_path / "out.glb", to="godot", allow_loss=True)
    for losses in converted, from_saving:
        text = " ".join(loss.message for loss in losses)
        for name in ("gravityFactor", "linearDamping", "sensor", "dominance", "breakForce", "slop"):
            assert text.count(name) == 1, text
        assert "'Lamp_Joint'" not in text  # which the user's file does not have


def test_saving_as_omi_arranges_only_the_joints_that_are_new(tmp_path):
    scene = load_scene(hall())
    scene.world.add_joint_constraint(
        UniversalJoint(scene.body("Lamp"), -1, (1, 3, 0), (1, 0, 0), (0, 1, 0)))
    scene.save(tmp_path / "out.glb", to="omi")
    nodes = load_scene(tmp_path / "out.glb").asset.json["nodes"]
    assert "OMI_physics_joint" in nodes[1]["extensions"]
    assert [each["name"] for each in nodes if "World" in each["name"]] == ["Joint0_B_World"]


@pytest.mark.parametrize("mark", ["world", "jointOf"])
def test_the_marks_of_a_conversion_have_a_version(tmp_path, mark):
    convert(hall(), path := tmp_path / "out.gltf", to="omi")
    given = json.loads(path.read_text())
    owners = [each for n in given["nodes"] for each in (n, *n.get("extensions", {}).values())]
    (found,) = [o for each in owners if mark in (o := each.get("extras", {}).get("omiSim", {}))]
    assert found.pop("version") == 2
    scene = load_scene(given)
    assert (scene.names, scene.spec.joints[0].name) == (load_scene(hall()).names, "Lamp")
    found["version"] = 3
    with pytest.raises(InputError, match="upgrade omi-sim"):
        load_scene(given)


@pytest.mark.parametrize("to", [None, "omi", "khr"])
@pytest.mark.parametrize("name", ["crate", "floor", "joints"])
def test_an_edited_blender_export_behaves_the_same_when_saved(tmp_path, name, to):
    scene = load_scene(real_file(f"blender/blender_{name}.glb"))
    world, rows = scene.world, np.flatnonzero(scene.world.dynamic_mask())
    x, _, z = world.position[rows[0] if len(rows) else 0]
    top = world.aabb_max[: len(scene.names), 1].max()
    ball = Collider(world.add_shape(Shape.sphere(0.2)))
    world.add_body(Motion(), ball, position=(x, top + 0.5, z), handle="Added")
    slab = Collider(world.add_shape(Shape.box((40, 1, 40))))
    world.add_body(Motion("static"), slab, position=(0, -2, 0), handle="Slab")
    character = CharacterController(world, position=(x + 3, top + 1, z + 3))
    losses = scene.save(tmp_path / "out.glb", to=to, allow_loss=True)
    assert [each.message for each in losses] == [
        "a CharacterController is Python code, and is not saved"]
    other = load_scene(tmp_path / "out.glb")
    twin = CharacterController(other.world, position=(x + 3, top + 1, z + 3))
    for _ in range(90):
        for walker, each in (character, world), (twin, other.world):
            walker.update(1 / 60)
            each.step(1 / 60)
    assert character.grounded and twin.grounded
    assert twin.position == approx(character.position, abs=1e-6)
    for row, body in enumerate(world.bodies):
        if isinstance(body.handle, str):
            found = other.world.position[other.body(body.handle)]
            assert found == approx(world.position[row], abs=1e-4), body.handle
