"""Tests the Rapier adapter: the sample files, the features that it lacks, and the commands."""

import copy
import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.commands import cli, cli_json, write_project
from support.gltf_files import box, document, drop, dynamic, node, sphere
from support.samples import samples

from omi_physics import PhysicsWorld, engines, load_scene, model
from omi_physics.diagnostics import InputError
from omi_physics.engines import Capability
from omi_physics.joints import BallJoint, HingeJoint, JointCoupling

pytest.importorskip("rapier3d")

SCENES = Path(__file__).parents[2] / "scenes"


@pytest.mark.parametrize("path", samples("**/*.gltf", "**/*.glb"))
def test_every_sample_runs_or_says_why_not(path):
    ours = load_scene(path)
    if ours.layout.volumes:
        with pytest.raises(InputError, match="engine-cannot.*has no gravity volumes"):
            load_scene(path, engine="rapier")
        return
    scene = load_scene(path, engine="rapier")
    scene.world.threads = ours.world.threads = 1
    starts_apart = any(joint.gap(ours.world) > 0.01 for joint in ours.joints.values())
    start, reference = scene.run(6, every=6), ours.run(6, every=6)
    # After 0.1 s little has met, and free fall agrees to 2 mm. Joints that start apart are pulled
    # together at each engine's own pace.
    if not starts_apart:
        assert start.position == pytest.approx(reference.position, abs=0.05)
    scene.run(24, every=24)
    assert max((joint.gap(scene.world) for joint in scene.joints.values()), default=0) < 0.02
    if "ColliderTypeMatrix" in path.name:  # each drops one shape on another
        assert scene.run(30, every=30, contacts=True).events[0].phase == "begin"


def jointed(**joint):
    nodes = [
        node("Ball", shape=0, motion=dynamic(), children=[1]),
        node("End"),
        node("Hook", joint={"joint": 0, "connectedNode": 1}),
    ]
    return document(nodes, [sphere()], joints=[joint])


@pytest.mark.parametrize(
    ("joint", "words"),
    [
        ({"limits": [{"linearAxes": [0, 1, 2], "min": 1, "max": 2}]}, "how near two points"),
        ({"limits": [{"angularAxes": [0, 2], "min": 0.3, "max": 0.5}]}, "how narrow a cone"),
        ({"limits": [{"angularAxes": [0, 1, 2], "min": 0, "max": 1}]}, "three angular axes"),
        ({"limits": [{"angularAxes": [0], "min": 0, "max": 7}]}, "beyond half a turn"),
        ({"limits": [{"angularAxes": [0], "max": 1}]}, "beyond half a turn"),
        (
            {
                "drives": [
                    {
                        "type": "angular",
                        "mode": "force",
                        "axis": 0,
                        "positionTarget": 4,
                        "stiffness": 1,
                    }
                ]
            },
            "beyond half a turn",
        ),
    ],
)
def test_a_joint_that_it_cannot_express_is_refused_by_name(joint, words):
    with pytest.raises(InputError, match=f"engine-cannot: node 'Hook'.*{words}.*/nodes/2"):
        load_scene(jointed(**joint), engine="rapier")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            jointed(limits=[{"linearAxes": [1], "min": -1, "max": 1, "stiffness": 9}]),
            "limit is hard",
        ),
        (
            document([node("Cup", shape=0)], [{"type": "cylinder", "cylinder": {"radiusTop": 1}}]),
            "a hull",
        ),
        (
            document(
                [node(name, shape=0, collider={"physicsMaterial": 0}) for name in "AB"],
                [box()],
                physicsMaterials=[{"staticFriction": 1}],
            ),
            "'A' and 1 more.*static friction",
        ),
    ],
)
def test_an_approximation_is_a_warning_given_once(source, words):
    scene = load_scene(source, engine="rapier")
    (found,) = [each for each in scene.diagnostics if each.code.startswith("engine")]
    assert (found.code, found.severity) == ("engine-approximates", "warning")
    assert re.search(words, found.message)
    scene.run(2)


# The members of PhysicsWorld that are right on any engine. A new one must be tried and listed here,
# or else be declared unsupported in ForeignWorld.
ON_ANY_ENGINE = """
    engine capabilities simd threads gravity fixed_dt max_frame backend gpu_threshold sleep_enabled
    sleep_linear_speed sleep_angular_speed sleep_time default_linear_damping default_angular_damping
    joint_iterations shapes materials filters add_shape add_material add_filter material_for
    refit_aabbs
    filter_for position orientation linear_velocity angular_velocity force torque gravity_factor
    linear_damping angular_damping quadratic_drag awake motion_type mass inv_mass inv_inertia
    collider_shape collider_material collider_filter trigger_shape trigger_filter aabb_min aabb_max
    prev_position prev_orientation dynamic_mask add_body add_bodies attach remove_body bodies
    body_count live_body_count ref alive handle_of is_sensor mass_properties body_state
    center_of_mass velocity_at place_body wake at_rest apply_impulse apply_angular_impulse
    apply_force apply_torque apply_acceleration set_force set_torque move_kinematic
    add_joint_constraint remove_joint_constraint joint_constraints add_joint joints gravity_volumes
    add_gravity_volume trigger_overlaps overlaps contact_log log_events report_persist
    contact_listeners trigger_listeners joint_listeners contact_reporting report_contacts
    reports_pair add_contact_listener remove_contact_listener add_trigger_listener
    remove_trigger_listener report_contact_events time step_count step advance writeback frame
    record state_hash accuracy_limits clear_accuracy_limits remove_shape remove_material
    remove_filter get_heights set_heights joint_group add_coupling remove_coupling couplings
    set_water waters water_at displacement
"""


def test_every_member_of_a_world_works_or_is_refused_by_name():
    world = engines.new_world("rapier")
    assert isinstance(world, PhysicsWorld)
    for name in (name for name in dir(PhysicsWorld) if not name.startswith("_")):
        if name in ON_ANY_ENGINE.split():
            assert getattr(world, name) is not None
            continue
        with pytest.raises(InputError, match=f"engine-cannot: engine 'rapier' has no {name};"):
            getattr(world, name)
        with pytest.raises(InputError, match=f"has no {name};"):
            setattr(world, name, None)
    with pytest.raises(InputError, match="has no snapshot"):
        copy.copy(world)


def test_water_and_couplings_are_refused_by_name_at_the_step():
    world = engines.new_world("rapier")
    box = model.Collider(world.add_shape(model.Shape.box()))
    hinges = [world.add_joint_constraint(HingeJoint(
        -1, world.add_body(model.Motion(), box, position=(x, 0, 0)), (x, 0, 0), (0, 0, 1)))
        for x in (0, 3)]
    world.set_water(model.Water(level=0))
    with pytest.raises(InputError, match=r"engine-cannot.*water"):
        world.step(1 / 60)
    world.set_water(None)
    coupling = world.add_coupling(JointCoupling(*hinges, ratio=2))
    with pytest.raises(InputError, match=r"engine-cannot.*couplings"):
        world.step(1 / 60)
    world.remove_coupling(coupling)
    world.step(1 / 60)


def test_a_body_falls_into_a_crater_in_a_height_field():
    world = engines.new_world("rapier")
    ground = world.add_shape(model.Shape.heightfield([[0.0] * 9] * 9, (8, 8)))
    world.add_body(None, model.Collider(ground))
    ball = world.add_body(model.Motion(), model.Collider(world.add_shape(model.Shape.sphere())),
                          position=(0, 0.5, 0))
    for floor in (0, -1):
        world.set_heights(ground, (2, 2), [[floor] * 5] * 5)
        for _ in range(200):
            world.step(1 / 60)
        assert world.position[ball, 1] == pytest.approx(floor + 0.5, abs=0.02)


def test_calls_that_need_the_default_engine_are_refused():
    world = load_scene(drop(), engine="rapier").world
    assert Capability.FULL_API in engines.capabilities() - world.capabilities()
    for call in ("snapshot", "set_pair_rule", "set_locks", "impact_on"):
        with pytest.raises(InputError, match=f"engine 'rapier' has no {call}"):
            getattr(world, call)
    world.add_joint_constraint(BallJoint(-1, 1, (0, 3, 0))).break_force = 5
    with pytest.raises(InputError, match="joints that break"):
        world.step(1 / 60)


def test_run_and_diff_compare_two_engines(tmp_path):
    path = write_project(tmp_path, drop())
    for engine in ("omi", "Rapier"):
        summary = cli_json(
            "run",
            path,
            "--engine",
            engine,
            "-o",
            tmp_path / f"{engine}.npz",
            "--contacts",
            tmp_path / "log.jsonl",
            "-o",
            tmp_path / "run.html",
        )
        assert (summary["engine"], summary["asleep"]) == (engine.lower(), ["Crate"])
    (event,) = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()][-1:]
    assert (event["a"], event["b"], event.get("friction_impulse")) == ("Floor", "Crate", None)
    assert np.load(tmp_path / "Rapier.npz")["position"][-1, 0, 1] == pytest.approx(0.5, abs=0.005)
    runs = tmp_path / "omi.npz", tmp_path / "Rapier.npz"
    assert cli("diff", *runs).exit_code == 1
    assert cli("diff", *runs, "--position-tolerance", 0.1).exit_code == 0


def test_check_judges_by_expectations_alone(tmp_path):
    path = write_project(tmp_path, drop())
    rules = path.with_suffix(".sim.toml")
    rules.write_text('steps = 120\n[[expect]]\nbody = "Crate"\nnever_below = 0.4\n')
    assert cli("check", path, "--engine", "rapier").exit_code == 0
    rules.write_text('steps = 120\n[[expect]]\nbody = "Crate"\nnever_below = 1.0\n')
    failed = cli("check", path, "--engine", "rapier")
    assert failed.exit_code == 1 and "Crate" in failed.stdout
    assert cli("check", path, "--engine", "rapier", "--update").exit_code == 2
    assert not list(tmp_path.glob("**/*.baseline.jsonl"))


def test_timed_inputs_drives_and_triggers_of_a_bundled_scene():
    assert cli("check", SCENES / "lift.gltf", "--engine", "rapier").exit_code == 0


@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_groups_feedforward_is_refused_until_it_is_taken_back(steps_before):
    world = load_scene(drop(), engine="rapier").world
    group = world.joint_group([world.add_joint_constraint(HingeJoint(-1, 1, (0, 3, 0), (0, 1, 0)))])
    for _ in range(steps_before):
        group.damping = 1
        world.step(1 / 60)
    group.feedforward[0] = 5
    with pytest.raises(InputError, match="engine-cannot.*feed-forward"):
        world.step(1 / 60)
    group.feedforward = 0
    world.step(1 / 60)
