"""`JointGroup.place`, and what bodies forget when they are placed."""

from math import nan, pi

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from support.robots import add_robot, random_robot
from support.worlds import DT, XYZ, X, Y, Z, add, add_floor, axis_angle, join, lock, new_world, run

from omi_physics import mathutil
from omi_physics.joints import (
    BallJoint,
    FixedJoint,
    HingeJoint,
    JointCoupling,
    SliderJoint,
    SpringJoint,
    UniversalJoint,
)
from omi_physics.model import IDENTITY, KINEMATIC, ORIGIN, JointLimit, Shape

BOX = Shape.box((0.2, 0.2, 0.2))


def centers(links, q):
    """Returns the links' centres by the product of exponentials."""
    found = []
    for i, link in enumerate(links):
        point = link.center
        while i >= 0:
            joint = links[i]
            point = (point + joint.axis * q[i] if joint.slides else joint.anchor
                     + mathutil.quat_rotate(axis_angle(joint.axis, q[i]), point - joint.anchor))
            i = joint.parent
        found.append(point)
    return np.array(found)


def robot_of_presets(world, links, base, flipped):
    """Adds the links. Where a joint is `flipped`, the child is its a, and its axis is reversed."""
    bodies, joints = [add(world, None, link.center) for link in links], []
    for link, body, flip in zip(links, bodies, flipped, strict=True):
        ends = (bodies[link.parent] if link.parent >= 0 else base, body)[::-1 if flip else 1]
        axis = -link.axis if flip else link.axis
        joints.append(world.add_joint_constraint(
            SliderJoint(*ends, axis) if link.slides else HingeJoint(*ends, link.anchor, axis)))
    return bodies, joints


@pytest.mark.parametrize("base", ["world", "static", "dynamic"])
@pytest.mark.parametrize("seed", range(4))
def test_place_is_forward_kinematics(base, seed):
    random, world, links = np.random.default_rng(seed), new_world(), random_robot(seed, 8)
    root = -1 if base == "world" else add(world, BOX, type=base)
    bodies, joints = robot_of_presets(world, links, root, random.random(8) < 0.4)
    order, (q, speeds) = random.permutation(8), random.uniform(-9, 9, (2, 8))
    group = world.joint_group([joints[i] for i in order])
    group.place(q[order], speeds[order])
    assert_allclose(world.position[bodies], centers(links, q), atol=1e-12)
    assert_allclose([group.position, group.velocity], [q[order], speeds[order]], atol=1e-11)
    ahead, behind = (centers(links, q + speeds * h) for h in (1e-6, -1e-6))
    assert_allclose(world.linear_velocity[bodies], (ahead - behind) / 2e-6, atol=1e-5)

    q[:3] = 0.5
    world.joint_group(joints[:3]).place(0.5)  # the others keep their positions
    assert_allclose(world.position[bodies], centers(links, q), atol=1e-11)
    assert_allclose(group.position, q[order], atol=1e-11)
    assert not (world.linear_velocity.any() or world.angular_velocity.any())


def test_welds_are_carried_and_springs_and_other_mechanisms_are_not():
    world = new_world()
    arm, tool, weight, other = (add(world, BOX, (x, 0, 0), velocity=Y) for x in (1, 2, 3, 9))
    hinge = world.add_joint_constraint(HingeJoint(-1, arm, ORIGIN, Z))
    for joint in (FixedJoint(tool, arm), SpringJoint(tool, weight), HingeJoint(-1, other, X, Z)):
        world.add_joint_constraint(joint)
    world.joint_group([hinge]).place(pi / 2)
    assert_allclose(world.position, [(0, 1, 0), (0, 2, 0), (3, 0, 0), (9, 0, 0)], atol=1e-12)
    assert_array_equal(world.linear_velocity[:, 1], (0, 0, 1, 1))


def test_base_chooses_the_body_that_stays():
    world = new_world()
    a, b = add(world, BOX), add(world, BOX, X)
    group = world.joint_group([world.add_joint_constraint(SliderJoint(a, b, X))])
    group.place(0.5, base=b)
    assert_allclose(world.position[:, 0], (-0.5, 1))


def test_a_mechanism_rests_on_a_moving_base():
    world = new_world()
    base, arm = add(world, BOX, type=KINEMATIC, velocity=X, angular_velocity=Z), add(world, BOX, X)
    group = world.joint_group([world.add_joint_constraint(HingeJoint(base, arm, ORIGIN, Y))])
    group.place(pi)
    assert_allclose(world.linear_velocity[arm], (1, -1, 0), atol=1e-12)
    assert group.velocity == approx([0])


def test_joints_of_several_axes_are_placed_by_axis():
    world = new_world(0)
    ball = world.add_joint_constraint(BallJoint(-1, add(world, BOX, X), ORIGIN))
    cross = world.add_joint_constraint(UniversalJoint(0, add(world, BOX, 2 * X), X, Y, Z + Y / 2))
    free = join(world, 1, add(world, BOX, 4 * X))
    group = world.joint_group([(ball, "rx"), (ball, "ry"), (ball, "rz"), (cross, "rx"),
                               (cross, "ry"), (free, "x"), (free, "rz")])
    q, speeds = [0.4, -1.1, 0.7, 0.5, -0.8, 3, 1], [0.1, 0.2, -0.3, 0.4, 0.5, 0.6, 0.7]
    group.place(q, speeds)
    assert_allclose([group.position, group.velocity], [q, speeds], atol=1e-9)
    assert cross.axis1(world) @ cross.axis2(world) == approx(0.2**0.5, abs=1e-6)
    world.step(1e-4)
    assert_allclose((group.position - q) / 1e-4, speeds, atol=5e-3)


@pytest.mark.parametrize("given", [[0], [1], [2], [2, 0]])
def test_the_followers_of_couplings_are_placed_too(given):
    """A gear leads a second one through several turns, and that leads a finger."""
    world, q, speeds = new_world(0), np.array([5, -14.5, -1.45]), np.array([1, -3, -0.3])
    joints = [world.add_joint_constraint(joint) for joint in (
        HingeJoint(-1, add(world, BOX), ORIGIN, Z), HingeJoint(-1, add(world, BOX, Y), Y, Z),
        SliderJoint(-1, add(world, BOX, 4 * Y), X))]
    couplings = [world.add_coupling(JointCoupling(joints[1], joints[2], 0.1, 0)),
                 world.add_coupling(JointCoupling(joints[0], joints[1], -3, 0.5))]
    world.joint_group([joints[i] for i in given]).place(q[given], speeds[given])
    group = world.joint_group(joints)
    for steps in range(3):
        assert_allclose([group.position, group.velocity], [q + speeds * DT * steps, speeds], 1e-5)
        assert [each.error(world) for each in couplings] == approx([0, 0], abs=1e-5)
        world.step(DT)


def test_gears_that_are_placed_by_their_bodies_count_their_turns_from_the_first():
    world, angles = new_world(0), [2, 10, 3]
    gears = [world.add_joint_constraint(HingeJoint(-1, add(world, BOX, k * Y), k * Y, Z))
             for k in range(3)]
    for leader, ratio in ((1, 0.3), (0, 5)):
        world.add_coupling(JointCoupling(gears[leader], gears[leader + 1], ratio, 0))
    for body, angle in enumerate(angles):
        world.place_body(body, orientation=axis_angle(Z, angle))
    run(world, 5)
    assert world.joint_group(gears).position == approx(angles, abs=1e-5)


def test_a_loop_must_close():
    """A parallelogram closes when its cranks have the same angle."""
    world = new_world()
    left, right, bar = (add(world, BOX, at) for at in (Y / 2, X + Y / 2, X / 2 + Y))
    joints = [world.add_joint_constraint(HingeJoint(*ends, anchor, Z)) for *ends, anchor in (
        (-1, left, ORIGIN), (left, bar, Y), (-1, right, X), (right, bar, X + Y))]
    before = world.state_hash()
    for count, q in ((1, 0.3), (3, (0.3, -0.3, 0.2)), (4, (0.3, -0.3, 0.3, 0))):
        with pytest.raises(ValueError, match="close the loop"):
            world.joint_group(joints[:count]).place(q)
    with pytest.raises(ValueError, match=r"position\[1\] of 'Joint1'"):
        world.joint_group(joints[:2]).place([0, nan])
    assert world.state_hash() == before
    world.joint_group(joints[:3]).place([0.3, -0.3, 0.3])
    assert world.position[bar] == approx((0.5 - np.sin(0.3), np.cos(0.3), 0))
    assert joints[3].angle(world) == approx(-0.3)


@pytest.mark.parametrize(("low", "high", "angles"), [(-2.9, 2.9, (2, -2, 2.8)), (0, 6, (5.5, 0.5))])
@pytest.mark.parametrize("steps", [0, 1, 30])
def test_a_placed_hinge_is_read_within_its_range(low, high, angles, steps):
    world = new_world(0, sleep=False)
    hinge = world.add_joint_constraint(HingeJoint(-1, add(world, BOX), ORIGIN, Z, low, high))
    for angle in angles:
        world.place_body(0, orientation=axis_angle(Z, angle))
        assert hinge.angle(world) == approx(angle)
        run(world, steps)
        assert hinge.angle(world) == approx(angle, abs=1e-4)


def test_placing_forgets_whole_turns_but_nudging_keeps_them():
    world = new_world(0)
    hinge = join(world, -1, add(world, BOX, angular_velocity=10 * Z), lock(XYZ, (0, 1)))
    for _ in range(120):
        world.position[0] = 1e-9 * (world.step_count + 1), 0, 0
        world.step(DT)
    assert hinge.position(world) == approx(20, rel=1e-3)
    run(world, 10)
    world.orientation[0] = IDENTITY
    assert hinge.position(world) == approx(0)


def cluttered_world():
    """A rag doll that falls on a stack of boxes."""
    world, random = new_world(), np.random.default_rng(0)
    add_floor(world)
    for x, y in np.ndindex(3, 3):
        add(world, BOX, (0.21 * x, 0.1 + 0.2 * y, 0), mass=1 + 30 * x * y)
    limbs = [add(world, BOX, (0.25 * k, 1, random.uniform(-0.05, 0.05))) for k in range(4)]
    for a in limbs[:-1]:
        join(world, a, a + 1, lock(XYZ), JointLimit((), (1, 2), 0, 0.8), on_a=X / 8, on_b=-X / 8)
    return world


@pytest.mark.parametrize("how", ["place_body", "columns"])
def test_like_resets_give_the_same_bits(how):
    world, random, hashes = cluttered_world(), np.random.default_rng(1), set()
    start = world.frame(np.arange(world.body_count))
    for earlier_steps in (5, 70, 200, 33):
        world.linear_velocity[1:] = random.normal(size=(world.body_count - 1, 3))
        run(world, earlier_steps)
        if how == "columns":
            world.position[:], world.orientation[:] = start.position[0], start.orientation[0]
        for body in random.permutation(world.body_count) if how == "place_body" else ():
            world.place_body(body, start.position[0, body], start.orientation[0, body])
        world.linear_velocity[:] = world.angular_velocity[:] = 0
        run(world, 60)
        hashes.add(world.state_hash())
    assert len(hashes) == 1


def test_like_episodes_of_a_robot_have_the_same_bits():
    world, random, hashes = new_world(), np.random.default_rng(2), set()
    arm = world.joint_group(add_robot(world, random_robot(2, 6)))
    arm.stiffness, arm.damping = 30, 1
    for earlier_steps in (0, 1, 40, 150):
        arm.position_target = random.uniform(-9, 9, 6)
        run(world, earlier_steps)
        arm.place(0.1)
        arm.position_target = -0.2
        assert not arm.effort.any()
        run(world, 30)
        hashes.add(world.state_hash())
    assert len(hashes) == 1


def test_a_reset_that_keeps_a_touch_reports_no_new_one():
    world, heard = new_world(), []
    add_floor(world)
    box = add(world, BOX, (0, 0.1, 0))
    world.add_contact_listener(heard.append)
    run(world, 10)
    world.place_body(box, (3, 0.1, 0))
    run(world, 10)
    assert [event.phase for event in heard] == ["begin"]


@pytest.mark.parametrize("nudged", ["floor", "boxes"])
def test_a_nudged_stack_keeps_its_warm_start(nudged):
    """It sinks no further than one that is left alone."""
    sunk = []
    for is_nudged in (False, True):
        world = new_world(sleep=False)
        add(world, Shape.box((9, 1, 9)), (0, -0.5, 0), type=KINEMATIC)
        for x, y in np.ndindex(6, 12):
            add(world, BOX, (0.2 * x, 0.1 + 0.2 * y, 0))
        for _ in range(60):
            world.position[slice(1) if nudged == "floor" else slice(1, None), 2] += 1e-9 * is_nudged
            world.step(DT)
        sunk.append(2.3 - world.position[-1, 1])
    assert sunk[1] == approx(sunk[0], abs=1e-4)
