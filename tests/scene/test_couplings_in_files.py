"""Tests that couplings are loaded, saved, converted, shown, compared and validated."""

import numpy as np
import pytest
from pytest import approx
from support.commands import cli
from support.gltf_files import BALL_JOINT, codes, document, dynamic, node, saved, sphere
from support.worlds import XYZ, lock

from omi_physics import load_scene
from omi_physics.diagnostics import InputError
from omi_physics.model import Coupling, Joint, JointOptions, Motion
from omi_physics.recording.settle import settle
from omi_physics.scene.building import build_world
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert
from omi_physics.scene.settings import Settings
from omi_physics.scene.spec import BodySpec, JointSpec, SceneSpec

DRIVEN = {
    "limits": [*BALL_JOINT["limits"], {"angularAxes": [0, 1], "min": 0, "max": 0}],
    "drives": [{"type": "angular", "mode": "force", "axis": 2, "velocityTarget": 10,
                "damping": 1e5, "maxForce": 1e5}],
}
SLIDER = {"limits": [{"linearAxes": [1, 2], "angularAxes": [0, 1, 2], "min": 0, "max": 0}]}
HINGE = {"limits": DRIVEN["limits"]}
RACK = {"leader": "Axle", "ratio": 0.1}


def machine(scale=(1, 1, 1), couplings=(RACK,), follower=SLIDER):
    """Builds a driven `Pinion` on the joint `Axle`, and a `Rack` on the joint `Rail`."""
    extras = {"omiSim": {"version": 2, "couplings": list(couplings)}}
    nodes = [
        node("Machine", scale=scale, children=[1, 2, 3, 4]),
        node("Axle", joint={"joint": 0, "connectedNode": 2}),
        node("Pinion", shape=0, motion=dynamic()),
        node("Rail", (0, 2, 0), joint={"joint": 1, "connectedNode": 4, "extras": extras}),
        node("Rack", (0, 2, 0), shape=0, motion=dynamic()),
    ]
    return document(nodes, [sphere()], joints=[DRIVEN, follower])


def rack_after(source, steps=60):
    scene = load_scene(source)
    scene.run(steps)
    return scene.world.position[scene.body("Rack")]


@pytest.mark.parametrize("to", [None, "khr", "godot", "blender", "saved"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)])
def test_a_mirrored_machine_moves_as_its_mirror_image(tmp_path, scale, to):
    source = machine(scale, [RACK | {"offset": 0.005}])
    if to == "saved":
        load_scene(source).save(source := tmp_path / "out.glb")
    elif to:
        convert(source, source := tmp_path / "out.glb", to=to, allow_loss=True)
    assert rack_after(source) == approx(np.multiply((1.005, 2, 0), scale), abs=2e-3)


@pytest.mark.parametrize("follower", [SLIDER, HINGE])
@pytest.mark.parametrize("settled", [False, True])
def test_a_machine_that_has_run_is_saved_in_step(tmp_path, follower, settled):
    scene = load_scene(machine(couplings=[RACK | {"ratio": 0.7}], follower=follower))
    if settled:
        settle(scene, Settings(steps=120)).save(tmp_path / "out.glb")
    else:
        scene.run(120)
        scene.save(tmp_path / "out.glb")
    world = load_scene(tmp_path / "out.glb").world
    assert abs(world.couplings[0].error(world)) < 1e-4


def test_a_leader_that_has_a_bodys_name_is_found_again(tmp_path):
    hinge = Joint([lock(XYZ, (0, 1))])
    follows = JointOptions(couplings=(Coupling("Left", -2),))
    spec = SceneSpec([BodySpec("Left", Motion()), BodySpec("Right", Motion())],
                     [JointSpec("Left", hinge, -1, 0),
                      JointSpec("Right", hinge, -1, 1, options=follows)])
    load_scene(spec).save(tmp_path / "out.glb")
    (coupling,) = load_scene(tmp_path / "out.glb").world.couplings
    assert (coupling.leader.b, coupling.follower.b, coupling.ratio) == (0, 1, -2)
    del spec.joints[0]
    with pytest.raises(InputError, match="must name a joint"):
        build_world(spec)


def test_a_removed_coupling_is_not_saved(tmp_path):
    scene = load_scene(machine())
    scene.world.remove_joint_constraint(scene.joint("Axle"))
    scene.save(tmp_path / "out.glb")
    assert load_scene(tmp_path / "out.glb").spec.joints[0].options.couplings == ()
    assert "idle-coupling" not in codes(tmp_path / "out.glb")


def test_inspect_shows_it_and_diff_compares_it(tmp_path):
    shown = cli("inspect", saved(machine(), tmp_path / "machine.gltf")).stdout
    assert "leader Axle, ratio 0.1, offset 0" in shown
    (found,) = diff_scenes(machine(), machine(couplings=[RACK | {"ratio": 0.2}]))
    assert (found.kind, found.field) == ("joint", "couplings")
    assert diff_scenes(machine(), machine(couplings=[RACK | {"ratio": 0.1 + 1e-9}])) == []


@pytest.mark.parametrize("code, changes", [
    ("idle-coupling", {"couplings": [{"leader": "Axel"}]}),
    ("idle-coupling", {"couplings": [{"leader": "Rail"}]}),
    ("idle-coupling", {"couplings": [RACK, RACK]}),
    ("idle-coupling", {"follower": BALL_JOINT}),
    ("joint-frames-apart", {"couplings": [RACK | {"offset": 1}]}),
    ("invalid-value", {"couplings": [{"ratio": 2}]}),
    ("invalid-value", {"couplings": [RACK | {"ratio": "2"}]}),
    ("invalid-value", {"couplings": [RACK | {"multiplier": 2}]}),
])
def test_a_bad_coupling_is_reported(code, changes):
    assert code in codes(machine(**changes)) and code not in codes(machine())
