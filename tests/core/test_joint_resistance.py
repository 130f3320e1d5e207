"""Tests joint friction, passive damping and rotor inertia against mechanics, in each solver."""

from itertools import combinations
from math import exp, inf, pi, sin, sqrt

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq
from support.robots import (
    _mass_and_forces,
    add_robot,
    coordinates,
    exact_coordinates,
    panda_like,
    random_robot,
    static_coordinates,
)
from support.worlds import DT, XYZ, G, X, Y, Z, add, add_floor, join, lock, new_material, new_world

from omi_physics.joints import BallJoint, FixedJoint, HingeJoint, SliderJoint, UniversalJoint
from omi_physics.model import STATIC, JointDrive, JointLimit, Shape

EXACT = DIRECT, TREE, JOINT_SPACE = "direct", "tree", "joint space"  # these keep energy
TOUCHING, LOOP = "tree with contacts", "loop"
SOLVERS = *EXACT, TOUCHING, LOOP
each_solver = pytest.mark.parametrize("solver", SOLVERS)


class Bench:
    """A world with a base that nothing can move, whose island goes to the given solver.

    Small bodies that are welded to the base make the island too costly for the direct solver, and
    a joint that can break makes it need that solver. On a static base, the joint-space solver takes
    what it can.
    """

    def __init__(self, solver, gravity=G, sleep=False):
        self.solver, self.world = solver, new_world(gravity, sleep)
        world = self.world
        if solver == JOINT_SPACE:
            self.base = add(world, None, type=STATIC)
            return
        self.base = add(world, None, mass=100, inertiaDiagonal=(100,) * 3, gravityFactor=0)
        world.set_locks(self.base, (True,) * 3, (True,) * 3)
        count = {DIRECT: 1, TREE: 40, TOUCHING: 40, LOOP: 31}[solver]
        ballast = [add(world, None, mass=1, inertiaDiagonal=(1, 1, 1), gravityFactor=0)
                   for _ in range(count)]
        welds = [world.add_joint_constraint(FixedJoint(self.base, body)) for body in ballast]
        if solver == DIRECT:
            welds[0].break_force = 1e12
        if solver == TOUCHING:
            add_floor(world, 1)
            foot = add(world, Shape.sphere(0.1), (0, 0.1, 0), mass=1)
            world.add_joint_constraint(SliderJoint(self.base, foot, Y))
            world.set_force(foot, -Y)
        for a, b in combinations(ballast, 2) if solver == LOOP else ():
            join(world, a, b, lock((0,)))

    def add_link(self, position, mass=1.0, moment=0.01, shape=None, **motion):
        return add(self.world, shape, position, mass=mass, inertiaDiagonal=(moment,) * 3, **motion)

    def add(self, joint, **attributes):
        for name, value in attributes.items():
            setattr(joint, name, value)
        return self.world.add_joint_constraint(joint)

    def run(self, seconds, read=lambda world: None, dt=DT):
        """Steps, and returns what `read` gives after each step."""
        readings = []
        for _ in range(round(seconds / dt)):
            self.world.step(dt)
            if self.solver not in (DIRECT, JOINT_SPACE):
                assert self.world.counts()["direct_islands"] == 0
            readings.append(read(self.world))
        assert self.solver != DIRECT or self.world.counts()["direct_islands"] > 0
        return np.array(readings)


PIVOT = np.array([5.0, 5, 0])


def add_pendulum(bench, angle, **attributes):
    """1 kg and 0.01 kg·m² at 0.5 m, so 0.26 kg·m² about the hinge. It starts at `angle`."""
    bob = bench.add_link(PIVOT + 0.5 * np.array([sin(angle), -np.cos(angle), 0]))
    return bench.add(HingeJoint(bench.base, bob, PIVOT, Z), **attributes)


def add_wheel(bench, speed=0.0, moment=0.01, **attributes):
    wheel = bench.add_link(PIVOT, moment=moment, angular_velocity=speed * Z)
    return bench.add(HingeJoint(bench.base, wheel, PIVOT, Z), **attributes)


@each_solver
def test_armature_lengthens_a_pendulums_period_and_takes_no_energy(solver):
    bench, amplitude = Bench(solver), 0.1
    hinge = add_pendulum(bench, amplitude, armature=0.74)
    angles = bench.run(3, hinge.angle) + amplitude
    frequency = sqrt(G * 0.5 / (0.26 + 0.74)) / (1 + amplitude**2 / 16)
    expected = amplitude * np.cos(frequency * DT * np.arange(1, 181))
    # A step of first order leads by half a sub-step, which is 0.5% of the amplitude here.
    assert angles == approx(expected, abs=1e-4 if solver in EXACT else 6e-4)


@each_solver
@pytest.mark.parametrize("moment", [1e-2, 1e-5])
def test_a_torque_accelerates_the_link_and_the_rotor_together(solver, moment):
    bench = Bench(solver)
    hinge = add_wheel(bench, moment=moment, armature=0.1, friction=0.05)
    bench.world.set_torque(hinge.b, 0.25 * Z)
    assert bench.run(0.5, hinge.angle_rate)[-1] == approx(0.2 * 0.5 / (0.1 + moment), rel=1e-3)


@each_solver
def test_friction_holds_without_creep_just_below_its_torque(solver):
    bench = Bench(solver)
    hinge = add_pendulum(bench, pi / 2, friction=1.01 * G * 0.5, armature=0.02)
    angles = bench.run(3, hinge.angle)
    assert abs(angles[-1] - angles[60]) < 1e-6 and abs(angles[-1]) < 1e-3


@each_solver
def test_friction_brakes_at_its_torque_and_stops_for_good(solver):
    bench = Bench(solver)
    hinge = add_wheel(bench, 4, friction=0.2, armature=0.04)
    rates = bench.run(1.5, hinge.angle_rate)
    assert rates == approx(np.maximum(4 - 4 * DT * np.arange(1, 91), 0), abs=1e-3)
    assert hinge.angle(bench.world) == approx(2, abs=1e-3 if solver in EXACT else 1e-2)


@pytest.mark.parametrize("solver", EXACT)
def test_a_pendulum_stops_where_friction_has_taken_its_energy(solver):
    bench, start, friction = Bench(solver), 1.0, 1.6
    hinge = add_pendulum(bench, start, friction=friction, armature=0.1)
    stop = brentq(lambda at: G * 0.5 * (np.cos(at) - np.cos(start)) - friction * (start - at),
                  -1, 0.3)
    assert G * 0.5 * abs(sin(stop)) < friction  # so it stays there
    assert start + bench.run(2, hinge.angle)[-1] == approx(stop, abs=1e-3)


@each_solver
def test_speed_decays_at_the_damping_over_all_the_inertia(solver):
    bench = Bench(solver, gravity=0)
    body = bench.add_link(PIVOT, mass=2, velocity=X)
    slider = bench.add(SliderJoint(bench.base, body, X), passive_damping=5, armature=3)
    assert bench.run(1, slider.separation_rate)[-1] == approx(exp(-1), rel=3e-3)


@each_solver
def test_a_drive_a_spring_friction_damping_and_a_limit_act_together(solver):
    """The drive is at its limit of 3 N·m. It stalls where the spring and friction take that."""
    for upper, expected in ((1, (3 - 1) / 4), (0.3, 0.3)):
        bench = Bench(solver)
        joint = join(bench.world, bench.base, bench.add_link(PIVOT), lock(XYZ, (0, 1)),
                     JointLimit((), (2,), 0, 0, 4), JointLimit((), (2,), -1, upper),
                     JointDrive("angular", "force", 2, 3, 2, 0, 1000, 10), on_a=PIVOT)
        joint.friction, joint.passive_damping, joint.armature = 1, 1, 0.05
        angles = bench.run(2.5, lambda world, joint=joint: joint._twist(world, 2))
        assert angles[-1] == approx(expected, abs=1e-3) and angles.max() < expected + 2e-3


@each_solver
@pytest.mark.parametrize("restitution", [0, 0.8])
def test_a_ball_that_strikes_a_geared_arm_meets_its_rotor(solver, restitution):
    """A slow blow with no bounce is left to the soft step's contact, which yields and springs back.

    So there the rotor is held to angular momentum, and to what a flywheel in its place does.
    """
    def strike(flywheel):
        bench, material = Bench(solver, gravity=0), new_material(0, restitution)
        arm = bench.add_link(PIVOT - 0.5 * Y, shape=Shape.sphere(0.1), material=material)
        hinge = bench.add(HingeJoint(bench.base, arm, PIVOT, Z), armature=0 if flywheel else 0.74)
        if flywheel:
            bench.add(FixedJoint(arm, bench.add_link(PIVOT, moment=0.74)))
        ball = add(bench.world, Shape.sphere(0.1), PIVOT + (-0.23, -0.5, 0), mass=2, velocity=X,
                   material=material)
        bench.run(0.1)
        return hinge.angle_rate(bench.world), bench.world.linear_velocity[ball][0]

    rate, speed = strike(flywheel=False)
    assert (0.26 + 0.74) * rate + 2 * 0.5 * speed == approx(2 * 0.5, rel=1e-3)
    if restitution or solver == DIRECT:
        assert rate == approx(0.5 * (1 + restitution) / (1 / 2 + 0.5**2 / (0.26 + 0.74)), rel=0.01)
    elif solver != LOOP:  # in which a weld would yield too
        assert rate == approx(strike(flywheel=True)[0], rel=1e-3)


@each_solver
def test_an_impulse_is_shared_with_the_rotor_while_there_is_one(solver):
    bench = Bench(solver)
    hinge = add_wheel(bench, armature=0.09)
    bench.world.apply_angular_impulse(hinge.b, 0.1 * Z)
    assert hinge.angle_rate(bench.world) == approx(1, rel=1e-3)
    assert bench.run(0.1, hinge.angle_rate)[-1] == approx(1, rel=1e-3)
    hinge.armature = 0
    bench.world.apply_angular_impulse(hinge.b, 0.01 * Z)
    assert hinge.angle_rate(bench.world) == approx(2, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_an_impulse_on_a_robot_meets_its_whole_mass_matrix(seed):
    """An angular impulse L on the first link gives q̇ = (M + armature)⁻¹·Jᵀ·L."""
    links, world = random_robot(seed, friction=0, damping=(0, 0)), new_world(0)
    links[0] = links[0]._replace(slides=False)
    arm = world.joint_group(add_robot(world, links))
    world.apply_angular_impulse(0, 1e-2 * links[0].axis)
    world.step(1e-4)
    mass = _mass_and_forces(links, np.zeros(5), np.zeros(5))[0]
    expected = np.linalg.solve(mass + np.diag([link.armature for link in links]), np.eye(5)[0])
    assert arm.velocity == approx(1e-2 * expected, abs=1e-5 * abs(expected).max())


# The soft step loses energy in a universal joint, with or without a rotor.
@pytest.mark.parametrize("solver, universal", [(DIRECT, False), (DIRECT, True), (TREE, False)])
def test_rotors_in_ball_and_universal_joints_keep_the_energy(solver, universal):
    bench, armature = Bench(solver), 0.05
    upper, lower = (bench.add_link(PIVOT + (x, 0, z)) for x, z in ((0.3, 0), (0.6, 0.3)))
    elbow = PIVOT + 0.6 * X
    bench.add(BallJoint(bench.base, upper, PIVOT), armature=armature)
    bench.add(UniversalJoint(upper, lower, elbow, X, Y) if universal
              else BallJoint(upper, lower, elbow), armature=armature)

    def energy(world):
        bodies = [upper, lower]
        spins = world.angular_velocity[bodies]
        return (G * (world.position[bodies, 1] - PIVOT[1]).sum() + (
            (world.linear_velocity[bodies] ** 2).sum() + 0.01 * (spins**2).sum()
            + armature * ((spins[0] ** 2).sum() + ((spins[1] - spins[0]) ** 2).sum())) / 2)

    assert abs(bench.run(3, energy)).max() < 2e-3 * G  # of a fall of about 1 kg·m


def test_each_axis_may_have_its_own_friction_and_armature():
    world = new_world(0)
    body = add(world, None, mass=1, inertiaDiagonal=(1, 1, 1), velocity=(1, 1, 1),
               angular_velocity=Z)
    joint = join(world, -1, body)
    joint.friction, joint.armature = (0.5, 0.5, 0, 0, 0, 0.25), (0, 1, 0, 0, 0, 0)
    for _ in range(60):
        world.step(DT)
    assert world.linear_velocity[body] == approx((0.5, 0.75, 1), abs=1e-3)
    assert world.angular_velocity[body] == approx((0, 0, 0.75), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_limp_robots_follow_their_dynamics_in_joint_space(seed):
    links = random_robot(seed)
    expected = exact_coordinates(links, 0.3)
    for dt, break_force in ((DT, inf), (DT, 1e12), (1 / 500, inf), (1 / 500, 1e12)):
        world = new_world()
        joints = add_robot(world, links)
        joints[0].break_force = break_force
        for _ in range(round(0.3 / dt)):
            world.step(dt)
        assert coordinates(world, links, joints) == approx(expected, abs=5e-4)


@pytest.mark.parametrize("dt", [DT, 1 / 500])
def test_a_stiffly_driven_arm_settles_where_its_drives_carry_it(dt):
    links, world = panda_like(), new_world()
    joints = add_robot(world, links)
    for _ in range(round(2 / dt)):
        world.step(dt)
    assert coordinates(world, links, joints) == approx(static_coordinates(links), abs=1e-4)
    assert not world.accuracy_limits()
