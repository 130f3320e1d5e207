"""A blow passes through a joint, and breaks one that is too weak for it."""

import pytest
from pytest import approx
from support.solids import cube
from support.worlds import DT, ICE, X, add, new_world, run, surface

from omi_physics.joints import FixedJoint
from omi_physics.model import Shape

PLATE = Shape.box((0.1, 1, 1))


def ball_meets_welded_plate(ball_mass, speed, phase=0.5, plate_mass=1.0, material=ICE):
    """The ball arrives `phase` of the way through the sixth step. There is no gravity."""
    world = new_world(gravity=0)
    plate = add(world, PLATE, mass=plate_mass, material=material)
    weld = world.add_joint_constraint(FixedJoint(-1, plate))
    start = -(0.25 + (5 + phase) * DT * speed) * X
    ball = add(
        world, Shape.sphere(0.2), start, mass=ball_mass, velocity=speed * X, material=material
    )
    return world, weld, ball


@pytest.mark.parametrize("phase", [eighth / 8 for eighth in range(8)])
@pytest.mark.parametrize(
    ("mass", "speed", "strength"), [(100, 10, 10), (2, 1, 10), (1000, 40, 1e5)]
)
def test_a_weak_weld_breaks_wherever_in_the_step_the_blow_falls(mass, speed, strength, phase):
    world, weld, _ = ball_meets_welded_plate(mass, speed, phase)
    weld.break_force = strength
    run(world, 20)
    assert weld.broken


@pytest.mark.parametrize("phase", [0.1, 0.5, 0.9])
@pytest.mark.parametrize(("mass", "speed"), [(100, 10), (20, 3), (1000, 40)])
def test_a_heavy_ball_goes_on_through_a_weld_that_it_breaks(mass, speed, phase):
    """It shares its momentum with the 1 kg plate. A weld of 10 N takes 0.17 N·s at most."""
    world, weld, ball = ball_meets_welded_plate(mass, speed, phase)
    weld.break_force = 10
    run(world, 20)
    assert weld.broken
    assert world.linear_velocity[ball, 0] == approx(speed * mass / (mass + 1), rel=0.01)


@pytest.mark.parametrize(("share", "breaks"), [(0.8, True), (1.2, False)])
@pytest.mark.parametrize(("mass", "speed"), [(100, 10), (0.5, 3)])
def test_a_weld_must_be_as_strong_as_the_impulse_over_the_step(mass, speed, share, breaks):
    world, weld, _ = ball_meets_welded_plate(mass, speed)
    weld.break_force = share * mass * speed / DT
    run(world, 20)
    assert weld.broken == breaks


@pytest.mark.parametrize(
    ("impulse", "mass", "breaks"),
    [(1000, 1, True), (100, 1, True), (100, 500, True), (70, 1, False), (70, 500, False)],
)
def test_an_applied_impulse_breaks_a_weld_that_cannot_take_it_in_one_step(impulse, mass, breaks):
    world = new_world(gravity=0)
    body = add(world, cube(), mass=mass)
    weld = world.add_joint_constraint(FixedJoint(-1, body))
    weld.break_force = 5000  # 83 N·s in a step
    world.apply_impulse(body, impulse * X)
    world.step(DT)
    assert weld.broken == breaks


@pytest.mark.parametrize("plate_mass", [0.01, 1, 100])
@pytest.mark.parametrize(("speed", "restitution"), [(5, 1), (2, 0.5), (30, 0.8)])
def test_a_ball_rebounds_from_a_welded_plate_as_from_a_wall(speed, restitution, plate_mass):
    material = surface(restitution=restitution)
    world, _, ball = ball_meets_welded_plate(1, speed, plate_mass=plate_mass, material=material)
    run(world, 30)
    assert world.linear_velocity[ball, 0] == approx(-restitution * speed, rel=0.02)
