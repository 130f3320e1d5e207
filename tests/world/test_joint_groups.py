"""Joint groups: reading and driving joints through arrays, beside the joints' own attributes."""

import copy
import gc
import pickle
import weakref
from math import inf, nan, pi

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from support.real_files import real_file
from support.robots import _mass_and_forces, add_robot, panda_like, random_robot
from support.samples import SAMPLES, sample
from support.worlds import DT, XYZ, G, X, Y, Z, add, axis_angle, join, lock, new_world, run

from omi_physics import load_scene, omi_gltf
from omi_physics.diagnostics import InputError
from omi_physics.joints import (
    BallJoint,
    FixedJoint,
    HingeJoint,
    SixAxisJoint,
    SliderJoint,
    TwoAxisHingeJoint,
)
from omi_physics.model import Joint, JointDrive, JointLimit, Shape

SOLVERS = "joint space", "tree", "direct"


def wheel(world, position=(0, 0, 0), **motion):
    """Adds a body of 2 kg and 0.5 kg·m²."""
    return add(world, None, position, mass=2, inertiaDiagonal=(0.5, 0.5, 0.5), **motion)


def hinge_and_slider(world):
    return [world.add_joint_constraint(HingeJoint(-1, wheel(world), (0, 0, 0), Z)),
            world.add_joint_constraint(SliderJoint(-1, wheel(world, (5, 0, 0)), X))]


def with_solver(joints, solver):
    if solver == "direct":  # which takes any joint that can break
        for joint in joints:
            joint.break_force = 1e12
    if solver == "tree":  # the joint-space solver takes no joint that yields
        for joint in joints:
            joint.cfm = 1e-20
    return joints


def assert_solver(world, solver):
    assert bool(world.counts()["direct_islands"]) == (solver == "direct")
    assert bool(world.counts()["joint_space_islands"]) == (solver == "joint space")


@pytest.mark.parametrize("solver", SOLVERS)
def test_feedforward_accelerates_by_newtons_law_up_to_the_maximum_effort(solver):
    world = new_world(0)
    group = world.joint_group(with_solver(hinge_and_slider(world), solver))
    group.feedforward[:] = 3, -8
    group.max_effort[1] = 5
    run(world, 60)
    assert_solver(world, solver)
    assert_allclose(group.velocity, (3 / 0.5, -5 / 2), rtol=1e-4)
    assert_allclose(group.position, (3 / 0.5 / 2, -5 / 2 / 2), rtol=1e-3)
    assert_allclose(group.effort, (3, -5), rtol=1e-5)


def test_feedforward_acts_in_a_loop_of_joints():
    """Two bearings hold one wheel, and a third joint ties it to a second wheel."""
    world = new_world(0)
    a, b = wheel(world), wheel(world, (0, 0, 1))
    hinge = world.add_joint_constraint(HingeJoint(-1, a, (0, 0, 0), Z))
    for _ in range(2):
        world.add_joint_constraint(FixedJoint(a, b))
    group = world.joint_group([hinge])
    group.feedforward = 2
    run(world, 30)
    assert group.velocity == approx([2 / 1.0 * 0.5], rel=1e-3)
    assert group.effort == approx([2], rel=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_feedforward_is_equal_and_opposite_about_the_moving_axis(solver):
    world = new_world(0)
    a, b = wheel(world), wheel(world)
    group = world.joint_group(
        with_solver([world.add_joint_constraint(HingeJoint(a, b, (0, 0, 0), Z))], solver))
    for body in (a, b):
        world.place_body(body, orientation=axis_angle(Y, pi / 2))  # which takes Z to X
    group.feedforward = 1
    run(world, 30)
    assert_allclose(world.angular_velocity[[a, b]], [-X, X], atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_effort_of_a_held_arm_is_its_gravity_torque(solver):
    world, links = new_world(sleep=False), panda_like()[:7]
    arm = world.joint_group(with_solver(add_robot(world, links), solver))
    pose = [0.3, -0.6, 0.2, 0.9, -0.4, 0.5, 0.1]
    arm.place(pose)
    arm.position_target = pose
    run(world, 600, 1 / 500)
    assert_solver(world, solver)
    assert_allclose(arm.effort, -_mass_and_forces(links, arm.position, np.zeros(7))[1], atol=5e-3)


def test_effort_times_the_step_is_the_change_of_momentum():
    world = new_world(0)
    group = world.joint_group(hinge_and_slider(world))
    group.stiffness, group.damping, group.position_target = 300, 4, 0.5
    for _ in range(20):
        before = group.velocity
        world.step(DT)
        assert_allclose(group.effort * DT, (group.velocity - before) * (0.5, 2), atol=1e-4)


def test_effort_leaves_out_limits_and_friction():
    world = new_world()
    slider = world.add_joint_constraint(SliderJoint(-1, wheel(world), Y, lower=0, force=3))
    slider.friction = 1
    group = world.joint_group([slider])
    group.feedforward = 4
    run(world, 10)
    assert group.effort == approx([7], rel=1e-4) == [slider.effort(world)]
    assert slider.reaction_force(world)[1] == approx(2 * G, rel=1e-3)


@pytest.mark.parametrize("stiffness", [1e4, 1e8, 1e12])
def test_stiff_gains_are_stable(stiffness):
    world = new_world()
    links = [link._replace(slides=False) for link in random_robot(1, 4, 0, (0, 0), (0, 0))]
    arm = world.joint_group(add_robot(world, links))
    arm.stiffness, arm.damping, arm.position_target = stiffness, stiffness / 20, 0.2
    run(world, 45)
    assert_allclose(arm.position, 0.2, atol=5e-3)
    assert_allclose(arm.velocity, 0, atol=1e-3)


@pytest.mark.parametrize("speed", [0.5, 7, -250])
def test_a_hinge_with_no_limit_or_drive_counts_its_turns(speed):
    world = new_world(0, sleep=False)
    hinge = join(world, -1, wheel(world, angular_velocity=speed * Y), lock(XYZ, (0, 2)))
    run(world, 600)
    group = world.joint_group([hinge])
    assert group.axes == ["ry"]
    assert group.position == approx([10 * speed], rel=1e-2)
    x, y, z, w = world.orientation[0]
    assert np.sin(group.position[0] - 2 * np.arctan2(y, w)) == approx(0, abs=1e-11)
    before = group.position
    group.damping = 1  # which gives it a drive
    assert group.position == approx(before, abs=1e-9)


def test_whole_turns_outlast_new_rows_and_a_save(tmp_path):
    world = new_world(0)
    hinge = join(world, -1, add(world, Shape.box(), angular_velocity=10 * Y), lock(XYZ, (0, 2)))
    run(world, 120)
    before = hinge.position(world)
    hinge.friction = 0.1
    assert hinge.position(world) == approx(before, abs=1e-9) and before == approx(20, rel=1e-3)
    omi_gltf.save_world(world, tmp_path / "wheel.glb")
    assert load_scene(tmp_path / "wheel.glb").joint_group().position == approx([before])


def test_reading_changes_no_bit():
    hashes = set()
    for read in (False, True):
        world = new_world()
        joints = add_robot(world, random_robot(3))
        for _ in range(20):
            world.step(DT)
            if read:
                group = world.joint_group(joints)
                assert np.isfinite([group.position, group.effort, group.stiffness]).all()
        hashes.add(world.state_hash())
    assert len(hashes) == 1


def test_a_write_wakes_only_its_own_joint_and_only_if_it_is_a_change():
    world = new_world(0)
    group = world.joint_group(hinge_and_slider(world))
    group.stiffness, group.damping, targets = 100, 20, group.position_target
    for _ in range(60):
        targets[:] = 0
        world.step(DT)
    assert world.at_rest
    targets[1] = 0.25
    world.step(DT)
    assert world.awake.tolist() == [False, True]


def test_an_array_outlasts_its_group_and_a_write_outlasts_its_array():
    world = new_world(0)
    joints = hinge_and_slider(world)
    world.joint_group(joints[:1]).feedforward[:] = 1
    kept = world.joint_group(joints[1:]).feedforward
    gc.collect()
    world.step(DT)
    kept[0] = 2
    world.step(DT)
    assert [joint.effort(world) for joint in joints] == approx([1, 2])


def test_a_world_is_freed_without_the_garbage_collector():
    world = new_world()
    group = world.joint_group(hinge_and_slider(world))
    group.stiffness = 1
    freed = weakref.ref(world._internals.joints)
    del world, group
    assert freed() is None


@pytest.mark.parametrize(("name", "value"), [
    ("position_target", nan), ("velocity_target", inf), ("stiffness", -1), ("damping", nan),
    ("feedforward", 1e13), ("max_effort", -1)])
def test_a_bad_value_is_refused_and_the_earlier_one_is_kept(name, value):
    world = new_world(0)
    group = world.joint_group(dict(zip(("elbow", "rail"), hinge_and_slider(world), strict=True)))
    setattr(group, name, 2)
    with pytest.raises(ValueError, match=rf"{name}\[1\] of 'rail'"):
        setattr(group, name, [3, value])
    assert_array_equal(getattr(group, name), (2, 2))
    getattr(group, name)[:] = value, 4
    with pytest.raises(ValueError, match=rf"{name}\[0\] of 'elbow'"):
        world.step(DT)
    assert_array_equal(getattr(group, name), (2, 4))
    world.step(DT)
    assert world.step_count == 1


def test_misuse_is_refused():
    world = new_world()
    hinge, slider = hinge_and_slider(world)
    ball = world.add_joint_constraint(BallJoint(-1, wheel(world), (0, 0, 0)))
    for joints, message in (([hinge, ball], "'rx', 'ry', 'rz'"), ([hinge, hinge], "twice"),
                            ([(ball, "w")], "must be one of"), (["elbow"], "SixAxisJoint"),
                            ([HingeJoint(-1, 0, X, X)], "not in the world")):
        with pytest.raises(ValueError, match=message):
            world.joint_group(joints)
    group = world.joint_group([hinge, slider])
    with pytest.raises(ValueError, match="each of the 2 joints"):
        group.stiffness = [1, 2, 3]
    with pytest.raises(AttributeError, match="position_target"):
        group.position_targets = 1
    assert world.joint_group([]).position.shape == (0,)


def test_groups_and_attributes_share_one_drive():
    world = new_world(0)
    hinge, slider = hinge_and_slider(world)
    both, one = world.joint_group([slider, hinge]), world.joint_group([hinge])
    speeds = one.velocity_target
    hinge.motor_speed, hinge.motor_torque = 2, 30.0
    assert (speeds[0], both.velocity_target[1], both.max_effort[1]) == (2, 2, 30)
    speeds[0] = 0.1
    assert hinge.motor_speed == both.velocity_target[1] == 0.1
    both.velocity_target[1] = 5
    one.velocity_target[0] = 0  # the later write wins
    both.stiffness, both.damping, both.position_target = 200, 20, 0.3
    hinge.upper, slider.upper = 1, 0.2
    assert hinge.motor_torque == 0
    assert hinge.joint.drives == [JointDrive("angular", "force", 2, 30, 0.3, 0, 200, 20)]
    run(world, 120)
    assert_allclose(both.position, (0.2, 0.3), atol=1e-3)
    assert_array_equal([both.lower, both.upper], [(-inf, -inf), (0.2, 1)])
    hinge.motor_speed, hinge.motor_torque = -1, 100
    run(world, 10)
    assert (one.stiffness[0], hinge.angle_rate(world)) == (0, approx(-1, rel=1e-4))


def test_set_drive_and_a_group_agree():
    world = new_world(0)
    drive = JointDrive("linear", axis=1, positionTarget=0, stiffness=50, damping=20)
    joint = join(world, -1, wheel(world), lock((0, 2), XYZ), drive)
    group = world.joint_group([joint])
    joint.set_drive(world, 0, positionTarget=0.1)
    assert group.position_target[0] == joint.joint.drives[0].positionTarget == 0.1
    group.position_target += 0.1
    joint.set_drive(world, 0, stiffness=60)
    assert (group.position_target[0], group.stiffness[0]) == (0.2, 60)
    assert drive.positionTarget == 0  # other joints may share the description


def test_a_hinge_keeps_its_settings_while_its_stops_lock_it():
    world = new_world(0)
    hinge = world.add_joint_constraint(HingeJoint(-1, wheel(world), (0, 0, 0), Z, 0, 0))
    group = world.joint_group([hinge])
    group.stiffness, group.damping, group.position_target = 100, 15, 0.5
    run(world, 5)
    hinge.upper = 1
    run(world, 120)
    assert group.position == approx([0.5], abs=1e-3)


def test_any_axis_of_any_joint_can_be_driven():
    world = new_world(0)
    ball = world.add_joint_constraint(BallJoint(-1, wheel(world), (0, 0, 0)))
    free = join(world, -1, wheel(world))
    car = world.add_joint_constraint(TwoAxisHingeJoint(-1, wheel(world), (0, 0, 0), Y, X))
    entries = [*((ball, axis) for axis in ("rx", "ry", "rz")), (free, "y"), (free, "rz"),
               (car, "rx"), (car, "ry")]
    group, goal = world.joint_group(entries), [0.3, -0.4, 0.2, 1.5, 4, 0.5, -7]
    group.stiffness, group.damping, group.position_target = 200, 40, goal
    run(world, 180)
    assert_allclose(group.position, goal, atol=2e-3)
    assert [joint.position(world, axis) for joint, axis in entries] == group.position.tolist()
    assert (car.angle1(world), car.angle2(world)) == approx(goal[5:], abs=2e-3)
    assert group.names[3] == "Joint1.y"


def test_reaction_torque_has_a_sign_about_an_axis():
    world = new_world()
    weld = world.add_joint_constraint(FixedJoint(-1, wheel(world, (1, 0, 0)), (0, 0, 0)))
    run(world, 10)
    assert weld.reaction_torque(world, Z) == approx(2 * G, rel=1e-3)
    assert weld.reaction_torque(world, -Z) == approx(-weld.reaction_torque(world))


def test_a_joint_that_leaves_reads_nan_and_comes_back_with_a_snapshot():
    world = new_world()
    hinge, slider = hinge_and_slider(world)
    group = world.joint_group([hinge, slider])
    group.velocity_target[:] = 1, 2
    saved = world.snapshot()
    slider.break_force = 1
    world.step(DT)
    world.remove_joint_constraint(hinge)
    newcomer = world.add_joint_constraint(HingeJoint(-1, 0, (0, 0, 0), Z))  # in the same slot
    assert hinge.motor_speed == 1
    assert np.isnan([group.position, group.velocity]).all()
    assert not (group.effort.any() or group.active.any())
    group.velocity_target[:] = nan, 3
    group.place(group.position)
    world.step(DT)
    assert newcomer.motor_speed == 0
    world.restore(saved)
    assert group.joints == [hinge, slider]
    assert_array_equal([group.position, group.velocity_target], [(0, 0), (1, 2)])


@pytest.mark.parametrize("how", ["restore", "pickle", "deepcopy"])
def test_a_copy_goes_on_with_the_same_bits(how):
    def go_on(world, arm):
        for step in range(10):
            arm.position_target[:] += 0.01 * step
            world.step(DT)
        return world.state_hash(), arm.effort.tolist(), arm.position_target.tolist()

    world = new_world()
    arm = world.arm = world.joint_group(add_robot(world, random_robot(5)))
    arm.stiffness, arm.damping, arm.feedforward = 50, 5, 0.1
    go_on(world, arm)
    arm.position_target[:] = 0.1  # not yet seen by a step
    saved = {"restore": world.snapshot, "pickle": lambda: pickle.loads(pickle.dumps(arm)),
             "deepcopy": lambda: copy.deepcopy(arm)}[how]()
    expected = go_on(world, arm)
    if how == "restore":
        arm.stiffness[:] = 1
        world.restore(saved)
        saved = arm
    assert go_on(saved.world, saved) == expected


@pytest.fixture
def robot_file(tmp_path):
    """A file of a hinge, a slider, a weld and a ball joint: Joint0 to Joint3."""
    world = new_world(0)
    a, b, c, d = (add(world, Shape.box(), (3 * k, 0, 0)) for k in range(4))
    join(world, -1, a, lock(XYZ, (1, 2)), JointLimit((), (0,), -1, 2))
    for joint in (SliderJoint(-1, b, X), FixedJoint(-1, c), BallJoint(-1, d, (9, 0, 0))):
        world.add_joint_constraint(joint)
    omi_gltf.save_world(world, tmp_path / "robot.gltf")
    return tmp_path / "robot.gltf"


def test_a_scene_selects_by_name_and_by_pattern(robot_file):
    scene = load_scene(robot_file)
    assert scene.joint_group("Joint*").names == scene.joint_group().names == ["Joint0", "Joint1"]
    assert scene.joint_group(("Joint1", "Joint0")).axes == ["z", "rx"]
    assert scene.joint_group(("Joint3", "ry")).names == ["Joint3.ry"]
    assert scene.joint_group(["Joint1", ("Joint3", "rx"), "J*"]).names == [
        "Joint1", "Joint3.rx", "Joint0"]
    assert scene.joint_group("Joint0").upper == [2]
    for name, message in (("Joint3", "'rx', 'ry', 'rz'"), ("Elbow*", "no joint")):
        with pytest.raises(InputError, match=message):
            scene.joint_group(name)


@pytest.mark.parametrize("dialect", ["omi", "khr"])
def test_settings_are_saved_with_the_scene(robot_file, dialect):
    scene, entries = load_scene(robot_file), ["Joint*", ("Joint3", "rz")]
    group = scene.joint_group(entries)
    settings = {"position_target": (0.1, 0.2, 0.3), "velocity_target": (0, 0.01, 0),
                "stiffness": (10, 20, 0), "damping": (1, 2, 0), "feedforward": (0, -1, 0.5),
                "max_effort": (inf, 7, inf)}
    for name, values in settings.items():
        getattr(group, name)[:] = values
    scene.save(robot_file.with_name("saved.gltf"), dialect, allow_loss=True)  # KHR has no gravity
    again = load_scene(robot_file.with_name("saved.gltf")).joint_group(entries)
    for name, values in settings.items():
        assert_array_equal(getattr(again, name), values)
    for each in (group, again):
        run(each.world, 30)
    assert_allclose(again.position, group.position, atol=1e-5)


def test_every_hinge_and_slider_of_the_samples_can_be_read_and_placed():
    sample("omi")
    placed = 0
    for path in sorted(p for p in SAMPLES.rglob("*") if p.suffix in (".glb", ".gltf")):
        try:
            scene = load_scene(path)
            group = scene.joint_group()
        except InputError:  # it has none
            continue
        for joint in group.joints:
            one = scene.world.joint_group([joint])
            goal = np.clip(one.position + 0.1, one.lower, one.upper)
            try:
                one.place(goal)
            except ValueError as error:
                assert "close the loop" in str(error) and "Robot" in path.name
                continue
            assert one.position == approx(goal, abs=1e-9), path
            placed += 1
        scene.step()
        assert np.isfinite([group.position, group.velocity, group.effort]).all(), path
    assert placed > 10


def test_another_engine_follows_the_targets(robot_file):
    pytest.importorskip("rapier3d")
    scene = load_scene(robot_file, engine="rapier")
    group = scene.joint_group("Joint*")
    group.stiffness, group.damping = 200, 30
    for target in (0.5, -0.25):
        group.position_target[:] = target
        for _ in range(90):
            scene.step()
        assert_allclose(group.position, target, atol=0.01)
    with pytest.raises(InputError, match="no effort"):
        group.effort  # noqa: B018
    group.feedforward = 1
    with pytest.raises(InputError):
        scene.step()


def test_a_group_leaves_a_joint_with_no_rows_as_it_is_and_can_place_it():
    world = new_world()
    first, second = wheel(world), wheel(world)
    joint = world.add_joint_constraint(SixAxisJoint(first, second, Joint()))
    before = world.snapshot().to_bytes()
    group = world.joint_group([(joint, "x"), (joint, "ry")])
    assert_array_equal(group.position, 0)
    assert joint.joint.drives == [] and world.snapshot().to_bytes() == before
    group.place([2, 0.5])
    assert_allclose(group.position, [2, 0.5])
    assert_allclose(world.position[[first, second]], [(0, 0, 0), (2, 0, 0)], atol=1e-12)


def test_a_scene_takes_an_axis_in_either_letter_case():
    scene = load_scene(real_file("blender/blender_joints.glb"))
    assert scene.joint_group(("Beam:Bob", "RX")).axes == ["rx"]
