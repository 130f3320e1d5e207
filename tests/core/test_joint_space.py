"""Tests the joint-space solver against mechanics and an oracle, and where it gives an island up."""

from itertools import product
from math import sqrt

import numpy as np
import pytest
from pytest import approx
from support.robots import add_robot, exact_coordinates, panda_like, random_robot
from support.worlds import (
    DT,
    G,
    X,
    Y,
    Z,
    add,
    add_floor,
    axis_angle,
    energy,
    momentum,
    new_material,
    new_world,
    run,
)

from omi_physics.joints import FixedJoint, HingeJoint, JointCoupling, SliderJoint
from omi_physics.model import Shape


def in_joint_space(world):
    return world.counts()["joint_space_islands"] > 0


def run_in_joint_space(world, steps, dt=DT):
    for _ in range(steps):
        world.step(dt)
        assert in_joint_space(world)


def gentle_robot(seed, **more):
    """Returns links whose rotors keep them from whipping."""
    return random_robot(seed, **{"friction": 0, "damping": (0, 0), "armature": (0.1, 1)} | more)


def mechanism(seed, breakable=False, **motion):
    """Returns a world with a chain of every kind of joint, each way round, and the joints.

    Its bodies have skewed principal axes and centres of mass away from their origins.
    """
    world, random, joints, parent = new_world(sleep=False), np.random.default_rng(seed), [], -1
    flips = seed % 2, 1 - seed % 2
    for i, (kind, flipped) in enumerate(product(("hinge", "slider", "weld"), flips)):
        at, axis = random.normal(size=3) * 0.3, random.normal(size=3)
        body = add(world, None, at + random.normal(size=3) * 0.2, axis_angle(axis, 1 + i),
                   mass=random.uniform(1, 3), inertiaDiagonal=random.uniform(0.3, 0.5, 3),
                   inertiaOrientation=axis_angle(random.normal(size=3), 1),
                   centerOfMass=random.normal(size=3) * 0.1, **motion)
        ends = (body, parent) if flipped else (parent, body)
        joint = (HingeJoint(*ends, at, axis) if kind == "hinge"
                 else SliderJoint(*ends, axis) if kind == "slider" else FixedJoint(*ends))
        if breakable:  # which sends it to the direct solver
            joint.break_force = 1e12
        joints.append(world.add_joint_constraint(joint))
        parent = body
    return world, joints


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("more", [{}, {"friction": 1, "damping": (0.05, 10)}])
def test_a_random_robot_follows_the_oracle(seed, more):
    world, links = new_world(sleep=False), gentle_robot(seed, **more)
    group = world.joint_group(add_robot(world, links))
    run_in_joint_space(world, 15)
    assert group.position == approx(exact_coordinates(links, 15 * DT),
                                    abs=1e-3 if more else 1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("motion", [{}, {"linearDamping": 0.5, "angularDamping": 1.0}])
def test_motion_and_loads_agree_with_the_direct_solver(seed, motion):
    (ours, joints), (direct, others) = mechanism(seed, **motion), mechanism(seed, True, **motion)
    direct.joint_iterations = 80
    for world in (ours, direct):
        world.set_force(3, (1, 2, 3))
    run_in_joint_space(ours, 20)
    run(direct, 20)
    assert not in_joint_space(direct)
    assert ours.position == approx(direct.position, abs=1e-4)
    assert ours.orientation == approx(direct.orientation, abs=1e-4)
    assert ours.angular_velocity == approx(direct.angular_velocity, abs=1e-3)
    for joint, other in zip(joints, others, strict=True):
        for found, expected in zip(joint.load(ours)[:2], other.load(direct)[:2], strict=True):
            assert found == approx(expected, abs=0.05)


def test_the_load_on_the_ground_is_the_change_of_momentum():
    world, joints = mechanism(0)
    run(world, 10)
    linear = momentum(world, run(world, 1))[0]
    weight = G * sum(world.mass_properties(body)[0] for body in range(world.body_count))
    assert joints[0].reaction_force(world) == approx((linear[1] - linear[0]) / DT + weight * Y,
                                                     abs=1e-3 * weight)


def test_a_double_pendulum_keeps_its_energy_for_a_minute():
    world = new_world(sleep=False)
    for i in range(2):
        body = add(world, None, (i + 0.5, 0, 0), mass=1, inertiaDiagonal=(0.01, 0.08, 0.08))
        world.add_joint_constraint(HingeJoint(body - 1, body, (i, 0, 0), Z))
    assert abs(energy(world, run(world, 3600))).max() < 1e-3 * 2 * G
    assert in_joint_space(world)


@pytest.mark.parametrize("dt", [DT, 1 / 500])
def test_an_arm_changes_solver_without_a_jolt(dt):
    """A breakable joint sends one of two like arms to the direct solver for every third step.

    There a strong damper is of first order, and lags by up to half a sub-step at 0.4 rad/s. The
    efforts differ by the stiffness times that.
    """
    worlds = [new_world(sleep=False) for _ in range(2)]
    arms = [add_robot(world, panda_like()) for world in worlds]
    groups = [world.joint_group(arm) for world, arm in zip(worlds, arms, strict=True)]
    for step in range(60):
        arms[1][0].break_force = 1e12 if step % 3 == 2 else np.inf
        for world, group in zip(worlds, groups, strict=True):
            group.position_target[:7] = 0.2 * (1 - np.cos(2 * step * dt))
            world.step(dt)
        assert in_joint_space(worlds[0])
        assert in_joint_space(worlds[1]) == (step % 3 != 2)
        assert groups[1].velocity == approx(groups[0].velocity, abs=0.02)
    assert groups[1].position == approx(groups[0].position, abs=1e-3)
    assert groups[1].effort == approx(groups[0].effort, abs=4500 * 0.4 * min(dt, 1 / 240) / 2)


def test_mimic_fingers_share_one_drive_and_rest_on_their_stops():
    world = new_world(gravity=0, sleep=False)
    fingers = [world.add_joint_constraint(SliderJoint(
        -1, add(world, None, side * X, mass=0.1, inertiaDiagonal=(1e-4,) * 3), side * X, 0, high))
        for side, high in ((1, 0.05), (-1, 0.04))]
    coupling = world.add_coupling(JointCoupling(*fingers, 1))
    group = world.joint_group(fingers)
    group.stiffness, group.damping, group.position_target = (100, 0), (10, 0), 0.06
    run(world, 120)
    run_in_joint_space(world, 5)
    assert group.position == approx(0.04, abs=2e-5)
    assert group.effort == approx((2, 0), abs=2e-3)
    assert coupling.load(world) == approx(2, abs=2e-3)
    assert fingers[1].reaction_force(world) == approx(2 * X, abs=2e-3)
    group.position_target = 0.01
    run_in_joint_space(world, 120)
    assert group.position == approx(0.01, abs=1e-5)


def test_a_stop_is_left_to_the_impact_solver():
    world = new_world(sleep=False)
    body = add(world, None, mass=1, inertiaDiagonal=(1, 1, 1))
    world.add_joint_constraint(SliderJoint(-1, body, Y, -1, 1, stop_bounce=0.5))
    heights = run(world, 50).position[:, body, 1]
    assert in_joint_space(world)
    assert heights.min() > -1.001
    assert heights[round(sqrt(2 / G) / DT):].max() == approx(-0.75, abs=2e-3)


def test_a_joint_that_has_left_its_stop_carries_no_force_from_it():
    world = new_world(sleep=False)
    body = add(world, None, mass=1, inertiaDiagonal=(1, 1, 1))
    slider = world.add_joint_constraint(SliderJoint(-1, body, Y, 0, 10))
    run_in_joint_space(world, 3)
    assert slider.reaction_force(world) == approx(G * Y)
    world.linear_velocity[body] = 3 * Y
    run_in_joint_space(world, 3)
    assert slider.reaction_force(world) == approx(0, abs=1e-9)


def test_a_motor_at_a_steady_speed_takes_long_substeps_and_gives_the_gravity_torque():
    world = new_world(sleep=False)
    body = add(world, None, X, mass=2, inertiaDiagonal=(1, 1, 1))
    hinge = world.add_joint_constraint(
        HingeJoint(-1, body, (0, 0, 0), Z, motor_speed=0.5, motor_torque=1e4))
    run_in_joint_space(world, 60)
    assert world.counts()["most_substeps"] == 2
    assert hinge.angle(world) == approx(0.5, abs=1e-6)
    assert hinge.effort(world) == approx(2 * G * np.cos(0.5 - 0.25 * DT), rel=1e-5)


def test_an_impulse_across_a_joint_is_left_to_the_other_solvers():
    """A blow P at a rod's centre, at r from its hinge, gives it the spin P·r/(I + m·r²)."""
    world = new_world(gravity=0, sleep=False)
    body = add(world, None, X, mass=2, inertiaDiagonal=(1, 1, 1))
    world.add_joint_constraint(HingeJoint(-1, body, (0, 0, 0), Z))
    world.apply_impulse(body, (0, 3, 1))
    world.step(DT)
    assert not in_joint_space(world)
    run(world, 2)
    run_in_joint_space(world, 2)
    assert world.angular_velocity[body] == approx(Z, abs=1e-3)


def test_a_link_is_stepped_in_joint_space_until_it_touches():
    world = new_world(sleep=False)
    add_floor(world, material=new_material())
    body = add(world, Shape.box(), (0, 0.505, 0), mass=1)
    slider = world.add_joint_constraint(SliderJoint(-1, body, Y, motor_speed=-0.01, motor_force=50))
    run_in_joint_space(world, 20)
    assert world.counts()["constraints"] == 2  # the joint, and a speculative contact
    run(world, 40)
    assert not in_joint_space(world)
    assert slider.position(world) == approx(-0.005, abs=5e-4)  # the slop of a contact


def test_many_robots_give_the_same_bits_on_any_threads_and_after_a_restore():
    world = new_world()
    for seed in range(60):
        add_robot(world, gentle_robot(seed, friction=seed % 2))
    run(world, 3)
    saved, hashes = world.snapshot(), set()
    for threads in (1, 3):
        world.restore(saved)
        world.threads = threads
        run(world, 10)
        hashes.add(world.state_hash())
    assert len(hashes) == 1
    assert world.counts()["joint_space_islands"] == 60
