"""Tests joints that are coupled by a ratio, against mechanics, in each solver."""

import copy
import pickle
from itertools import pairwise, product
from math import inf, pi, sqrt

import numpy as np
import pytest
from pytest import approx
from support.worlds import (
    DT,
    XYZ,
    G,
    X,
    Y,
    Z,
    add,
    energy,
    join,
    lock,
    momentum,
    new_material,
    new_world,
    norm,
    run,
)

from omi_physics.joints import BallJoint, HingeJoint, JointCoupling, SliderJoint
from omi_physics.model import KINEMATIC, STATIC, Joint, JointLimit, Shape
from omi_physics.planar import Circle, PhysicsWorld2D, PinJoint

BALL = Shape.sphere(0.1)


@pytest.fixture(params=["direct", "soft", "joint space"])
def solver(request):
    return request.param


def space(sleep=False):
    return new_world(gravity=0, sleep=sleep)


def prepare(world, solver):
    """For the soft step, a slack rope puts body 0 in the island of a large block of boxes.

    The direct solver takes any joint that can break. Otherwise the joint-space solver takes what it
    can, and leaves the direct solver the rest.
    """
    for joint in world.joint_constraints if solver == "direct" else ():
        if joint.break_force == inf:
            joint.break_force = 1e12
    if solver == "soft" and world.body_count < 100:
        boxes = [add(world, Shape.box(), np.add(at, 50)) for at in product(range(5), repeat=3)]
        join(world, 0, boxes[0], JointLimit(XYZ, (), 0, 1000))


def simulate(world, solver, steps, dt=DT):
    """Runs the world in one solver, and returns the frames."""
    prepare(world, solver)
    frames = run(world, steps, dt)
    counts = world.counts()
    assert (counts["direct_islands"] + counts["joint_space_islands"] == 0) == (solver == "soft")
    assert solver == "joint space" or not counts["joint_space_islands"]
    return frames


def gear(world, x, moment=1.0, carrier=-1, axis=Z, **more):
    """Adds a wheel on a hinge through its centre, and returns the hinge."""
    body = add(world, BALL, (x, 0, 0), inertiaDiagonal=(moment,) * 3)
    return world.add_joint_constraint(HingeJoint(carrier, body, (x, 0, 0), axis, **more))


def couple(world, *arguments, **more):
    return world.add_coupling(JointCoupling(*arguments, **more))


@pytest.mark.parametrize("ratio", [1, -1, 0.01, -2.5, 100, 0])
def test_a_torque_meets_the_reflected_inertia(solver, ratio):
    """The leader accelerates at τ/(I₁ + r²·I₂), and the follower is given r·I₂ times that."""
    world = space()
    leader, follower = gear(world, 0, 2), gear(world, 1, 0.01)
    coupling = couple(world, leader, follower, ratio)
    world.set_torque(leader.b, 3 * Z)
    simulate(world, solver, 30)
    acceleration = 3 / (2 + ratio**2 * 0.01)
    assert leader.angle_rate(world) == approx(acceleration / 2, rel=1e-4)
    assert follower.angle_rate(world) == approx(ratio * acceleration / 2, rel=1e-4, abs=1e-7)
    assert follower.angle(world) == approx(ratio * leader.angle(world), abs=1e-4)
    assert coupling.load(world) == approx(ratio * 0.01 * acceleration, rel=1e-2, abs=1e-7)


def test_a_weight_on_a_rack_turns_its_pinion(solver):
    """As on a pulley of radius r, it falls at m·g/(m + I/r²)."""
    world = space()
    pinion, weight = gear(world, 0, 0.5), add(world, BALL, (1, 0, 0), mass=4)
    rack = world.add_joint_constraint(SliderJoint(-1, weight, Y))
    coupling = couple(world, pinion, rack, 0.25)
    world.set_force(weight, -4 * G * Y)
    simulate(world, solver, 60)
    fall = 4 * G / (4 + 0.5 / 0.25**2)
    assert rack.separation_rate(world) == approx(-fall, rel=1e-4)
    assert rack.separation(world) == approx(-fall / 2, rel=5e-3)
    assert coupling.load(world) == approx(4 * (G - fall), rel=1e-3)


def test_gears_stay_in_step_for_thousands_of_turns():
    world = space()
    leader, follower = gear(world, 0, motor_speed=200, motor_torque=1e5), gear(world, 1)
    coupling = couple(world, leader, follower, -sqrt(2))
    world.record(DT, 4000, [])
    assert leader.angle(world) > 2000 * 2 * pi
    assert follower.angle(world) == approx(-sqrt(2) * leader.angle(world), abs=2e-5)
    assert abs(coupling.error(world)) < 2e-5


def test_a_follower_may_turn_by_more_than_half_a_turn_in_a_step(solver):
    world = space()
    leader, follower = gear(world, 0, motor_speed=5, motor_torque=1e3), gear(world, 1, 1e-4)
    coupling = couple(world, leader, follower, 100)
    simulate(world, solver, 30)
    assert follower.angle_rate(world) == approx(500, rel=1e-2)
    assert follower.angle(world) == approx(100 * leader.angle(world), abs=1e-2)
    assert abs(coupling.error(world)) < 1e-2


@pytest.mark.parametrize("seed", range(4))
def test_a_free_mechanism_keeps_its_momentum_and_energy(solver, seed):
    """Hinges and sliders form a random tree, and two pairs of them are coupled."""
    random, world, joints = np.random.default_rng(seed), space(), []
    add(world, BALL, mass=3, inertiaDiagonal=(1, 1.3, 1.5))
    for body in range(1, 5):
        at, axis, parent = random.normal(size=3), random.normal(size=3), random.integers(body)
        add(world, None, at, mass=random.uniform(1, 2), inertiaDiagonal=random.uniform(0.3, 0.5, 3),
            angular_velocity=random.normal(size=3))
        joint = (SliderJoint(parent, body, axis) if body == seed + 1
                 else HingeJoint(parent, body, at / 2, axis))
        joints.append(world.add_joint_constraint(joint))
    order = random.permutation(4)
    couplings = [couple(world, joints[a], joints[b], random.uniform(-3, 3))
                 for a, b in (order[:2], order[1:3])]
    frames = simulate(world, solver, 120)
    tolerance = 2e-2 if solver == "soft" else 1e-3
    linear, angular = momentum(world, frames)
    assert norm(linear - linear[0]).max() < 1e-3
    assert norm(angular - angular[0]).max() < tolerance * norm(angular[0])
    joules = energy(world, frames)[1:]  # the first step makes the velocities obey the joints
    assert joules == approx(joules[0], rel=tolerance)
    assert max(abs(each.error(world)) for each in couplings) < 1e-4


def test_a_planet_rolls_round_a_fixed_sun(solver):
    """With radii 2 and 1 it spins three times as fast as its carrier, and adds m·3² + I·3²."""
    world = space()
    carrier = gear(world, 0, 2)
    planet = gear(world, 3, 0.5, carrier.b)
    couple(world, carrier, planet, 2)
    world.set_torque(carrier.b, 10 * Z)
    simulate(world, solver, 60)
    speed = 10 / (2 + 9 + 9 * 0.5)
    assert world.angular_velocity[:2, 2] == approx([speed, 3 * speed], rel=2e-3)


def test_a_chain_and_a_second_follower_multiply_their_ratios(solver):
    world = space()
    gears = [gear(world, 0, motor_speed=4, motor_torque=100)]
    gears += [gear(world, x) for x in range(1, 6)]
    for leader, follower in pairwise(gears[:5]):
        couple(world, leader, follower, -0.5)
    couple(world, gears[0], gears[5], 3)
    simulate(world, solver, 40)
    assert [each.angle_rate(world) for each in gears] == approx([4, -2, 1, -0.5, 0.25, 12], 1e-4)


@pytest.mark.parametrize("last, speed", [(-1 / 6, 1 / 41), (1 / 6, 0)], ids=["agrees", "jams"])
def test_a_loop_of_gears(solver, last, speed):
    world = space()
    gears = [gear(world, x) for x in range(3)]
    couplings = [couple(world, gears[i], gears[(i + 1) % 3], ratio)
                 for i, ratio in enumerate((2, -3, last))]
    world.set_torque(0, Z)
    simulate(world, solver, 60)
    assert gears[0].angle_rate(world) == approx(speed, abs=1e-5)
    assert max(abs(each.load(world)) for each in couplings) < 10


def test_the_followers_stop_stalls_the_leaders_motor(solver):
    world = space()
    leader, follower = gear(world, 0, motor_speed=3, motor_torque=20), gear(world, 1, upper=0.25)
    coupling = couple(world, leader, follower, 0.5)
    simulate(world, solver, 40)
    assert (leader.angle(world), leader.angle_rate(world)) == approx((0.5, 0), abs=1e-3)
    assert coupling.load(world) == approx(40, rel=1e-3)


def test_a_gripper_with_one_driven_finger_holds_a_box_in_the_middle(solver):
    """Each finger presses with half of the motor's force, since both move."""
    world, rubber = space(), new_material(1)
    fingers = [add(world, Shape.box((0.04, 0.2, 0.2)), (x, 0, 0), mass=0.3, material=rubber)
               for x in (-0.13, 0.13)]
    box = add(world, Shape.box((0.2, 0.1, 0.1)), (0.005, 0, 0), mass=0.5, material=rubber)
    left, right = (world.add_joint_constraint(SliderJoint(-1, each, X)) for each in fingers)
    coupling = couple(world, left, right, -1)
    left.motor_speed, left.motor_force = 0.1, 40
    simulate(world, solver, 30)
    world.set_force(box, -0.5 * G * Y)
    simulate(world, solver, 30)
    assert world.position[box] == approx([0, 0, 0], abs=1e-3)
    assert left.separation(world) == approx(-right.separation(world), abs=2e-5)
    assert coupling.load(world) == approx(-20, rel=2e-2)


@pytest.mark.parametrize("upper", [0.15, 1])
def test_friction_rotors_a_stop_and_a_contact_act_together_and_sleep(solver, upper):
    """A weight on a rack turns a pinion, and comes to rest on the pinion's stop or on a ledge."""
    world = space(sleep=True)
    pinion, weight = gear(world, 0, 0.1, upper=upper), add(world, Shape.box(), (3, 0, 0), mass=4)
    add(world, Shape.box(), (3, -1.1, 0), type=STATIC)
    rack = world.add_joint_constraint(SliderJoint(-1, weight, Y))
    pinion.friction, pinion.armature, rack.friction, rack.armature = 2, 0.4, 4, 1
    coupling = couple(world, pinion, rack, -0.25)
    world.set_force(weight, -40 * Y)
    simulate(world, solver, 10)
    fall = (40 - 4 - 2 / 0.25) / (4 + 1 + 0.5 / 0.25**2)
    assert rack.separation_rate(world) == approx(-fall * 10 * DT, rel=1e-3)
    run(world, 100)
    assert rack.separation(world) == approx(-min(0.1, upper / 4), abs=1e-3)
    assert world.at_rest and abs(coupling.error(world)) < 1e-4
    world.set_force(weight, 11.9 * Y)  # which friction holds
    run(world, 30)
    assert rack.separation(world) == approx(-min(0.1, upper / 4), abs=1e-3)


def test_a_struck_rack_moves_its_partner_at_once(solver):
    """An elastic ball meets a mass of 1 + 2²·0.5 kg, three times its own, and halves its speed."""
    world, bouncy = space(), new_material(0, 1)
    rack = world.add_joint_constraint(SliderJoint(-1, add(world, BALL, material=bouncy), X))
    pinion = gear(world, 5, 0.5)
    coupling = couple(world, rack, pinion, 2)
    ball = add(world, BALL, (-0.25, 0, 0), velocity=4 * X, material=bouncy)
    simulate(world, solver, 1)
    assert world.linear_velocity[[ball, rack.b], 0] == approx([-2, 2], rel=1e-3)
    assert pinion.angle_rate(world) == approx(4, rel=1e-3)
    assert coupling.load(world) == approx(0.5 * 4 / DT, rel=1e-3)


def test_a_kinematic_crank_wakes_and_turns_its_follower(solver):
    world = space(sleep=True)
    follower = gear(world, 0)
    crank = add(world, BALL, (1, 0, 0), type=KINEMATIC)
    couple(world, world.add_joint_constraint(HingeJoint(-1, crank, (1, 0, 0), Y)), follower, -2)
    prepare(world, solver)
    run(world, 60)
    assert not world.awake[0]
    world.angular_velocity[crank] = 3 * Y
    simulate(world, solver, 120)
    assert follower.angle(world) == approx(-12, abs=1e-3)


def test_coupled_gears_sleep_and_wake_together():
    world = space(sleep=True)
    leader, follower = gear(world, 0), gear(world, 1)
    couple(world, leader, follower, 1)
    run(world, 60)
    assert not world.awake[:2].any()
    world.angular_velocity[1] = 2 * Z
    run(world, 1)
    assert world.angular_velocity[:2, 2] == approx([1, 1])


def test_a_given_offset_pulls_the_joints_into_place(solver):
    world = space()
    leader, follower = gear(world, 0), gear(world, 1)
    coupling = couple(world, leader, follower, 1, 0.4)
    assert coupling.error(world) == approx(-0.4)
    simulate(world, solver, 60)
    assert (leader.angle(world), follower.angle(world)) == approx((-0.2, 0.2), abs=1e-3)
    assert abs(follower.angle_rate(world)) < 1e-4


@pytest.mark.parametrize("side", [0, 1])
def test_a_joint_that_breaks_frees_the_other(solver, side):
    world = space()
    gears = [gear(world, 0), gear(world, 1)]
    couple(world, *gears, 1)
    gears[side].break_force = 5
    world.set_force(side, 10 * Y)
    world.set_torque(1 - side, Z)
    simulate(world, solver, 1) if solver == "soft" else run(world, 1)
    assert gears[side].broken and world.couplings == []
    before = world.angular_velocity[:2, 2].copy()
    run(world, 60)
    assert (world.angular_velocity[:2, 2] - before)[[side, 1 - side]] == approx([0, 1], abs=1e-4)


def test_a_new_joint_does_not_inherit_the_coupling_of_a_removed_one():
    world = space()
    leader, follower = gear(world, 0, motor_speed=1, motor_torque=10), gear(world, 1)
    coupling = couple(world, leader, follower, 1)
    world.remove_body(follower.b)
    other = gear(world, 2)
    world.remove_coupling(coupling)
    run(world, 20)
    assert world.couplings == [] and other.angle_rate(world) == 0
    with pytest.raises(ValueError, match="not in the world"):
        coupling.load(world)


def test_adding_another_coupling_changes_gear_where_the_joints_stand():
    world = space()
    leader, follower = gear(world, 0, motor_speed=10, motor_torque=1e4), gear(world, 1)
    couple(world, leader, follower, 1)
    run(world, 60)
    second = couple(world, leader, follower, 3)
    assert world.couplings == [second] and second.offset == approx(-2 * leader.angle(world))
    run(world, 10)
    assert follower.angle_rate(world) == approx(30)
    world.remove_coupling(second)
    leader.motor_speed = 0
    run(world, 10)
    assert follower.angle_rate(world) == approx(30)


def test_a_coupling_outlasts_changes_to_its_joints_and_bodies():
    world = space()
    leader, follower = gear(world, 0, motor_speed=10, motor_torque=1e4), gear(world, 1)
    coupling = couple(world, leader, follower, 0.3)
    run(world, 60)
    leader.upper, follower.collide_connected = 15, True
    run(world, 60)
    assert follower.angle(world) == approx(4.5, abs=1e-3)
    leader.upper = inf
    world.set_motion_type(follower.b, STATIC)
    run(world, 10)
    assert leader.angle(world) == approx(15, abs=1e-3) and abs(coupling.error(world)) < 1e-4


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda w: pickle.loads(pickle.dumps(w))])
def test_copies_and_snapshots_have_their_own_couplings(duplicate):
    world = space()
    coupling = couple(world, gear(world, 0, motor_speed=9, motor_torque=5), gear(world, 1), 0.7)
    run(world, 100)
    twin, saved = duplicate(world), world.snapshot()
    world.remove_coupling(coupling)
    assert len(twin.couplings) == 1
    world.restore(saved)
    assert world.couplings == [coupling]
    run(world, 20), run(twin, 20)
    assert world.state_hash() == twin.state_hash()
    assert coupling.load(twin) == coupling.load(world) != 0


def test_what_cannot_be_coupled_is_refused():
    world = space()
    hinge, loose = gear(world, 0), HingeJoint(-1, 0, (0, 0, 0), Z)
    ball = world.add_joint_constraint(BallJoint(-1, add(world, BALL, X), X))
    for arguments, message in [
        ((hinge, hinge), "must differ"), ((hinge, ball), "follower must be a hinge or a slider"),
        ((loose, hinge), "leader is not in the world"), ((hinge, 1), "follower"),
        ((hinge, ball, inf), "ratio"), ((hinge, ball, 1, float("nan")), "offset"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            couple(world, *arguments)
    general = join(world, -1, add(world, BALL, Y), lock(XYZ, (0, 1)), on_a=Y)
    couple(world, hinge, general)
    with pytest.raises(ValueError, match="free axis"):
        general.joint = Joint([lock(XYZ)])


def test_pin_joints_make_gears_in_the_plane():
    world = PhysicsWorld2D()
    pins = [world.add_joint(PinJoint(-1, world.add_body(Circle(0.4), (x, 0)), (x, 0)))
            for x in (0, 1)]
    world.add_coupling(JointCoupling(*pins, -2))
    pins[0].motor_speed, pins[0].motor_torque = 3, 1e4
    for _ in range(10):
        world.step(DT)
    assert pins[1].angle_rate(world) == approx(-6)
