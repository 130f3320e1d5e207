"""Tests buoyancy and drag against hydrostatics and the laws of drag."""

import copy
import pickle
from math import acos, pi, sqrt

import numpy as np
import pytest
from support.worlds import (
    DT,
    G,
    X,
    Y,
    Z,
    add,
    add_floor,
    add_static,
    add_trigger,
    axis_angle,
    new_world,
    norm,
    run,
)

from omi_physics import PhysicsWorld, massprops, mathutil
from omi_physics._geometry.tessellate import surface
from omi_physics.gravity import GravityVolume
from omi_physics.joints import BallJoint, HingeJoint
from omi_physics.model import KINEMATIC, CollisionFilter, Gravity, Motion, Shape, Water

RHO = 1000.0
FRICTIONLESS = Water(drag=0, linearDrag=0, damping=0)
CUBE = Shape.box((1, 1, 1))
RAFT = Shape.box((2, 0.4, 3))
CORNERS = np.array(list(np.ndindex(2, 2, 2))) - 0.5


def sea(water=None, **settings):
    world = new_world(**settings)
    world.set_water(water or Water())
    return world


def box(world, size, density, *pose, **more):
    """Adds a box whose density is given as a fraction of water's."""
    return add(world, Shape.box(size), *pose, mass=RHO * density * np.prod(size), **more)


def upright(world, body):
    """Returns the cosine between a body's Y axis and the world's."""
    return mathutil.quat_rotate(world.orientation[body], Y)[1]


def random_turn(rng):
    return mathutil.quat_normalize(rng.normal(size=4))


def displaced(shape, position=(0, 0, 0), orientation=(0, 0, 0, 1)):
    world = sea()
    return world.displacement(add(world, shape, position, orientation))


# ---- The submerged volume ----


@pytest.mark.parametrize("depth", [0.001, 0.3, 0.5, 0.9, 1.0])
def test_a_sphere_displaces_a_spherical_cap(depth):
    volume, center = displaced(Shape.sphere(0.5), (1, 0.5 - depth, 2), axis_angle((1, 2, 3), 1))
    assert volume == pytest.approx(pi * depth**2 * (1.5 - depth) / 3, rel=1e-9)
    below = 3 * (1 - depth) ** 2 / (4 * (1.5 - depth))
    assert center == pytest.approx((1, 0.5 - depth - below, 2), abs=1e-9)


@pytest.mark.parametrize("depth", [0.05, 0.5, 0.8])
def test_a_lying_log_and_capsule_displace_a_circular_segment(depth):
    segment = 0.25 * acos(1 - 2 * depth) - (0.5 - depth) * sqrt(depth - depth**2)
    pose = (0, 0.5 - depth, 0), axis_angle(Z, pi / 2)
    assert displaced(Shape.cylinder(3, 0.5), *pose).volume == pytest.approx(3 * segment, rel=1e-9)
    cap = pi * depth**2 * (1.5 - depth) / 3
    assert displaced(Shape.capsule(3, 0.5), *pose).volume == pytest.approx(3 * segment + cap, 1e-5)


def test_a_tilted_cylinder_cut_through_its_base_displaces_a_hoof():
    """Archimedes' hoof has the volume ⅔·r²·h."""
    turn = axis_angle(Z, pi / 4)
    volume, _ = displaced(Shape.cylinder(4, 0.5), mathutil.quat_rotate(turn, 2 * Y), turn)
    assert volume == pytest.approx(2 / 3 * 0.5**3, rel=1e-6)


@pytest.mark.parametrize("shape", [
    Shape.capsule(1, 0.3), Shape.cylinder(0.2, 0.8),
    Shape("capsule", height=1, radiusBottom=0.5, radiusTop=0.2),
    Shape("cylinder", height=1, radiusBottom=0.6, radiusTop=0.0)])
def test_round_shapes_agree_with_fine_meshes_of_them(shape):
    rng, mesh = np.random.default_rng(1), Shape.trimesh(*surface(shape, 128))
    world = sea()
    bodies = add(world, shape), add(world, mesh)
    for _ in range(12):
        pose = (0, rng.uniform(-0.3, 0.05), 0), random_turn(rng)
        for body in bodies:
            world.place_body(body, *pose)
        exact, faceted = map(world.displacement, bodies)
        assert exact.volume == pytest.approx(faceted.volume, abs=5e-4)
        assert exact.center == pytest.approx(faceted.center, abs=2e-3)


def test_a_cube_displaces_the_same_however_it_is_described():
    points, triangles = surface(CUBE, 8)
    half, wide = Shape.box((0.5, 1, 1)), Shape.convex(CORNERS * (0.8, 1, 1))
    shapes = [
        Shape.convex(CORNERS), Shape.trimesh(points, triangles),
        Shape.trimesh(points, triangles[:, ::-1]),
        Shape.compound([(half, (-0.25, 0, 0)), (half, (0.25, 0, 0))]),
        Shape.compound([(wide, (-0.1, 0, 0)), (wide, (0.1, 0, 0)), (Shape.sphere(0.4),)]),
        Shape.compound([(CUBE,), (CUBE,), (CUBE,)])]
    rng = np.random.default_rng(2)
    for _ in range(6):
        pose = rng.uniform(-0.4, 0.4, 3), random_turn(rng)
        volume, center = displaced(CUBE, *pose)
        for shape in shapes:
            found = displaced(shape, *pose)
            assert found.volume == pytest.approx(volume, abs=2e-5)
            assert found.center == pytest.approx(center, abs=2e-5)


def test_a_cube_on_its_corner_displaces_a_tetrahedron():
    turn = axis_angle((-1, 0, 1), acos(1 / sqrt(3)))
    volume, center = displaced(CUBE, (0, sqrt(3) / 2 - 0.3, 0), turn)
    assert volume == pytest.approx((0.3 * sqrt(3)) ** 3 / 6, rel=1e-9)
    assert center == pytest.approx((0, -0.3 / 4, 0), abs=1e-9)


def test_an_open_mesh_and_a_dry_body_displace_nothing():
    points, triangles = surface(CUBE, 8)
    assert displaced(Shape.trimesh(points, triangles[2:]), (0, -2, 0)).volume < 1e-12
    assert displaced(CUBE, (0, 0.6, 0)) == (0, None)


def test_a_new_shape_is_measured_afresh():
    world = sea()
    body = add(world, Shape.compound([(CUBE,), (CUBE, (0.5, 0, 0))]), (0, -5, 0))
    saved = world.snapshot()
    assert world.displacement(body).volume == pytest.approx(1.5, rel=1e-4)
    world.set_scale(body, 2)
    assert world.displacement(body).volume == pytest.approx(12, rel=1e-4)
    world.restore(saved)
    assert world.displacement(body).volume == pytest.approx(1.5, rel=1e-4)


# ---- Floating ----


@pytest.mark.parametrize("density", [0.05, 0.5, 0.9])
def test_a_raft_floats_level_at_its_draught_and_sleeps(density):
    world = sea()
    raft = box(world, (2, 0.4, 3), density, (0, 1, 0), axis_angle((1, 0, 2), 0.3))
    run(world, 3600)
    assert not world.awake[raft]
    assert world.position[raft, 1] == pytest.approx(0.2 - 0.4 * density, abs=1e-3)
    assert upright(world, raft) > np.cos(1e-3)


@pytest.mark.parametrize(("width", "is_stable"), [(0.6, False), (1.15, False), (1.3, True)])
def test_a_block_capsizes_if_its_metacentre_is_below_its_centre(width, is_stable):
    """At half of water's density GM = b²/(6h) − h/4, which is positive for b > 1.225·h."""
    world = sea(sleep=False)
    block = box(world, (width, 1, 5), 0.5, (0, 0, 0), axis_angle(Z, 0.05))
    run(world, 1800)
    assert (upright(world, block) > np.cos(0.01)) == is_stable
    assert is_stable or upright(world, block) < np.cos(0.2)


def period_of(values):
    rising = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    times = rising - values[rising] / (values[rising + 1] - values[rising])
    return np.diff(times).mean() * DT


def test_bobbing_and_rolling_have_their_periods_and_keep_their_energy():
    world = sea(FRICTIONLESS, sleep=False)
    bobber = box(world, (2, 1, 2), 0.5, (0, 0.1, 0))
    roller = box(world, (3, 1, 5), 0.5, (9, 0, 0), axis_angle(Z, 0.02))
    frames = run(world, 1200)
    heights = frames.position[:, bobber, 1]
    assert period_of(heights) == pytest.approx(2 * pi * sqrt(0.5 / G), rel=1e-3)
    assert heights[-200:].max() == pytest.approx(0.1, rel=2e-3)
    gyration_sq, metacentric = (9 + 1) / 12, 9 / 6 - 1 / 4
    assert period_of(frames.orientation[:, roller, 2]) == pytest.approx(
        2 * pi * sqrt(gyration_sq / (G * metacentric)), rel=2e-3)


def test_damping_is_the_damping_ratio_of_bobbing():
    world = sea(FRICTIONLESS.replaced(damping=0.1), sleep=False)
    raft = box(world, (4, 2, 4), 0.5, (0, 0.02, 0))
    peak = run(world, 160).position[60:, raft, 1].max()
    assert peak / 0.02 == pytest.approx(np.exp(-2 * pi * 0.1 / sqrt(0.99)), rel=0.02)


@pytest.mark.parametrize("start", [3, -3])
def test_a_beach_ball_settles_from_above_and_from_below(start):
    world = sea()
    mass = 0.01 * RHO * 4 / 3 * pi * 0.2**3
    ball = add(world, Shape.sphere(0.2), (0, start, 0), mass=mass)
    frames = run(world, 600)
    assert not world.awake[ball]
    assert RHO * world.displacement(ball).volume == pytest.approx(mass, rel=0.01)
    if start < 0:
        assert frames.linear_velocity[30, ball, 1] == pytest.approx(
            terminal_speed(99 * mass * G, 0.5 * pi * 0.04, 4 * pi * 0.04), rel=0.03)


@pytest.mark.parametrize(("thickness", "density"), [(0.02, 0.5), (0.002, 0.6), (0.01, 0.02)])
def test_a_thin_plank_settles_flat(thickness, density):
    world = sea()
    plank = box(world, (2, thickness, 0.3), density, (0, 1, 0), axis_angle((1, 0, 1), 0.5))
    run(world, 1200)
    assert not world.awake[plank]
    assert world.position[plank, 1] == pytest.approx(thickness * (0.5 - density), abs=2e-4)
    assert abs(upright(world, plank)) > np.cos(2e-3)


def test_random_bodies_come_to_rest_displacing_their_own_mass():
    rng, world = np.random.default_rng(3), sea()
    for i in range(32):
        a, b, c = size = 10 ** rng.uniform(-2, 0.2, 3)
        shape = [Shape.box(size), Shape.cylinder(a, b), Shape.capsule(a, b),
                 Shape.convex(rng.normal(size=(12, 3)) * size)][i % 4]
        body = add(world, shape, (100 * i, -50, 0), random_turn(rng))
        world.set_mass(body, RHO * world.displacement(body).volume * 10 ** rng.uniform(-2, -0.1))
        world.place_body(body, (100 * i, 2 * max(a, b, c) * rng.choice([-1, 1]), 0))
    run(world, 1500)
    for body in range(32):
        assert RHO * world.displacement(body).volume == pytest.approx(world.mass[body], rel=0.02)


@pytest.mark.parametrize("dt", [1 / 60, 1 / 30])
def test_light_rods_and_sheets_that_are_thrown_in_neither_spin_up_nor_hop(dt):
    rng, world = np.random.default_rng(5), sea()
    shapes = [(Shape.cylinder(1, 0.01), pi * 1e-4), (Shape.box((0.1, 0.005, 0.6)), 3e-4)]
    for i in range(16):
        shape, volume = shapes[i % 2]
        add(world, shape, (100 * i, 1, 0), random_turn(rng), velocity=rng.normal(size=3) * 4,
            mass=RHO * volume * 10 ** rng.uniform(-2.5, -1))
    for _ in range(round(40 / dt)):
        world.step(dt)
        # No end of a rod of 1 m should move much faster than the rod arrived.
        assert norm(world.angular_velocity).max() < 100
    assert not world.awake.any()


# ---- Drag ----


def terminal_speed(force, frontal, wetted):
    """Solves force = ½·ρ·frontal·v² + ρ·linearDrag·wetted·v. `frontal` is the area times C_d."""
    a, b = RHO * frontal / 2, RHO * Water().linearDrag * wetted
    return (sqrt(b * b + 4 * a * force) - b) / (2 * a)


@pytest.mark.parametrize(("shape", "volume", "frontal", "wetted", "tolerance"), [
    (Shape.box((0.2, 0.2, 0.2)), 0.008, 0.04, 0.24, 1e-6),
    (Shape.sphere(0.1), 0.004 * pi / 3, 0.005 * pi, 0.04 * pi, 0.01)])
def test_a_stone_sinks_at_terminal_speed_and_rests_with_its_apparent_weight(
        shape, volume, frontal, wetted, tolerance):
    world = sea(Water(level=20), sleep=False)
    add_floor(world)
    stone, weight = add(world, shape, (0, 15, 0), mass=2600 * volume), 1600 * volume * G
    frames = run(world, 240)
    assert frames.linear_velocity[-1, stone] == pytest.approx(
        -Y * terminal_speed(weight, frontal, wetted), rel=tolerance, abs=1e-9)
    run(world, 400)
    world.contact_reporting, world.report_persist = "all", True
    world.step(DT)
    assert world.contact_log.drain()[-1].impulse / DT == pytest.approx(weight, rel=1e-3)


def test_a_current_carries_a_raft_at_its_own_speed():
    world = sea(Water(current=(1.5, 0, -0.5)))
    raft = box(world, (2, 0.4, 3), 0.5)
    run(world, 2400)
    assert world.linear_velocity[raft] == pytest.approx((1.5, 0, -0.5), abs=1e-3)


def test_a_slow_current_keeps_a_loaded_raft_awake_but_not_a_stone_on_the_bed():
    world = sea(Water(level=3, current=0.02 * X))
    add_floor(world)
    raft, stone = box(world, (2, 0.4, 3), 0.25, (0, 3, 0)), box(world, (1, 1, 1), 2.5, (0, 0.5, 9))
    add(world, Shape.box((1, 0.2, 1)), (0, 3.3, 0), mass=600)
    run(world, 3000)
    assert world.linear_velocity[raft] == pytest.approx(0.02 * X, abs=2e-4)
    assert not world.awake[stone]


def test_a_spinning_ball_meets_only_friction():
    """The stress ρ·s·v on a sphere is the torque (8/3)·π·ρ·s·r⁴·ω."""
    world = sea()
    mass = RHO * 4 / 3 * pi * 0.5**3
    ball = add(world, Shape.sphere(0.5), (0, -5, 0), mass=mass, angular_velocity=(20, 0, 0))
    run(world, 60)
    rate = 8 / 3 * pi * RHO * 0.03 * 0.5**4 / (0.4 * mass * 0.25)
    assert world.angular_velocity[ball] == pytest.approx(X * 20 * np.exp(-rate), rel=0.02, abs=1e-6)


# ---- With contacts and joints ----


@pytest.mark.parametrize(("raft_density", "load"), [(0.4, 300), (0.005, 1200)])
def test_a_loaded_raft_displaces_its_load_too(raft_density, load):
    world = sea()
    raft = box(world, (3, 0.4, 3), raft_density, (0, 0.2, 0))
    add(world, Shape.box((1, 0.3, 1)), (0, 0.56, 0), mass=load)
    run(world, 1200)
    assert not world.awake[raft]
    draught = (world.mass[raft] + load) / (RHO * 9)
    assert world.position[raft, 1] == pytest.approx(0.2 - draught, abs=1e-3)


@pytest.mark.parametrize("is_loop", [False, True])
def test_jointed_rafts_float_level_in_either_solver(is_loop):
    world = sea()
    places = [(0, 0), (2.2, 0), (2.2, 2.2), (0, 2.2)]
    rafts = [box(world, (2, 0.4, 2), 0.25, (x, 0.5, z)) for x, z in places]
    for a in range(4 if is_loop else 3):
        b = (a + 1) % 4
        middle = (world.position[a] + world.position[b]) / 2
        world.add_joint_constraint(HingeJoint(a, b, middle, X if a % 2 else Z))
    world.linear_velocity[0] = (0, -3, 0)
    direct = 0
    for _ in range(900):
        world.step(DT)
        direct += world.counts()["direct_islands"]
    assert bool(direct) == is_loop
    assert world.position[rafts, 1] == pytest.approx(0.1, abs=1e-3)
    assert not world.awake[rafts].any()


def test_a_moored_ball_pulls_on_its_line_with_its_buoyancy():
    world = sea(sleep=False)
    displaced_mass = RHO * 4 / 3 * pi * 0.2**3
    ball = add(world, Shape.sphere(0.2), (0.6, -2.2, 0), mass=0.01 * displaced_mass)
    line = world.add_joint_constraint(BallJoint(-1, ball, (0, -3, 0)))
    run(world, 600)
    assert world.position[ball] == pytest.approx((0, -2, 0), abs=2e-3)
    assert norm(line.reaction_force(world)) == pytest.approx(0.99 * displaced_mass * G, rel=1e-3)


# ---- Pools ----


def pool(world, size=(10, 2, 10), position=(0, -1, 0), water=None, **more):
    trigger = add_trigger(world, Shape.box(size), position, **more)
    world.set_water(water or Water(), trigger)
    return trigger


def test_a_pool_holds_only_the_part_of_a_body_that_is_in_it():
    world = new_world()
    trigger = pool(world)
    body = add(world, CUBE, (5.25, 0, 0))
    volume, center = world.displacement(body)
    assert (volume, *center) == pytest.approx((0.125, 4.875, -0.25, 0))
    world.set_water(Water(level=0.75), trigger)
    assert world.displacement(body).volume == pytest.approx(0.0625)
    found = world.water_at((1, -1, 1))
    assert (found.body, found.depth) == (trigger, pytest.approx(0.75))
    assert world.water_at((1, -0.1, 1)) is world.water_at((6, -1, 0)) is None


@pytest.mark.parametrize("shape", [
    Shape.cylinder(2, 5), Shape.convex(CORNERS * (9, 2, 9)),
    Shape.trimesh(*surface(Shape.box((9, 2, 9)), 8)),
    Shape.compound([(Shape.box((4, 2, 9)), (-2, 0, 0)), (Shape.box((5, 2, 9)), (2, 0, 0))])])
def test_any_trigger_can_be_a_pool(shape):
    world = new_world()
    world.set_water(Water(), add_trigger(world, shape, (0, 4, 0)))
    raft, outside = box(world, (2, 0.4, 3), 0.25, (0, 5.5, 0)), add(world, CUBE, (7, 4, 0))
    run(world, 600)
    assert world.position[raft, 1] == pytest.approx(5.1, abs=1e-3)
    assert world.linear_velocity[outside, 1] == pytest.approx(-10 * G)


@pytest.mark.parametrize("basin", [
    Shape.sphere(0.5), Shape.capsule(0.4, 0.3), Shape.cylinder(0.6, 0.4),
    Shape.convex(mathutil.normalize(np.random.default_rng(0).normal(size=(100, 3))) / 2)])
def test_bodies_that_tile_a_pool_with_many_sides_displace_all_of_it(basin):
    world = new_world()
    world.set_water(Water(), add_trigger(world, basin, (0.1, 0.2, -0.1)))
    cubes = [add(world, CUBE, corner) for corner in CORNERS]
    shares = [world.displacement(cube).volume for cube in cubes]
    assert sum(shares) == pytest.approx(massprops.volume(basin), rel=1e-6)
    world.set_water(Water(level=5))  # the sea takes just what the pool leaves
    assert [world.displacement(cube).volume for cube in cubes] == pytest.approx([1] * 8)


@pytest.mark.parametrize("shape", [RAFT, Shape.sphere(0.5)])
def test_overlapping_waters_act_as_one(shape):
    def heights(pools):
        world = sea()
        body = add(world, shape, (0, 0.3, 0), mass=300)
        for _ in range(pools):
            pool(world)
        return run(world, 120).position[:, body, 1]

    assert heights(2) == pytest.approx(heights(0), abs=1e-5)


def test_a_raft_drifts_level_from_one_pool_into_the_next():
    world = new_world()
    pool(world, water=Water(current=X))
    pool(world, position=(10, -1, 0), water=Water(current=Z), orientation=axis_angle(Y, pi / 2))
    raft = box(world, (2, 0.4, 3), 0.25, (2, 0.1, 0), velocity=X)
    frames = run(world, 360)
    assert frames.position[:, raft, 1] == pytest.approx(0.1, abs=1e-6)
    assert world.position[raft] == pytest.approx((8, 0.1, 0), abs=1e-6)


def test_a_pool_comes_before_the_sea_so_an_empty_one_is_a_dry_dock():
    world = sea()
    pool(world, (4, 20, 4), (0, -5, 0), Water(density=0))
    body = box(world, (1, 1, 1), 0.1, (0, -2, 0))
    run(world, 60)
    assert world.linear_velocity[body, 1] == pytest.approx(-G)
    assert world.water_at((0, -2, 0)) is None


def test_a_pools_filter_chooses_what_floats():
    world = new_world()
    pool(world, group=CollisionFilter(notCollideWithSystems=("ghost",)))
    ghost = box(world, (1, 1, 1), 0.1, group=CollisionFilter(collisionSystems=("ghost",)))
    run(world, 30)
    assert world.linear_velocity[ghost, 1] == pytest.approx(-G / 2)


# ---- Changes, and gravity ----


def sleeping_raft(in_pool):
    world = new_world()
    trigger = pool(world, (40, 4, 40), (0, 0, 0), Water(level=0)) if in_pool else None
    world.set_water(Water(level=0), trigger)
    add_static(world, CUBE, (0, 9, 9))
    raft, ashore = box(world, (2, 0.4, 3), 0.5), add(world, CUBE, (0, 10, 9))
    run(world, 120)
    assert not world.awake[[raft, ashore]].any()
    return world, trigger, raft, ashore


@pytest.mark.parametrize("in_pool", [False, True])
@pytest.mark.parametrize("water", [
    Water(level=1), Water(level=-1), Water(level=0, current=X), None])
def test_a_change_wakes_what_is_in_the_water_and_nothing_else(in_pool, water):
    world, trigger, raft, ashore = sleeping_raft(in_pool)
    world.set_water(Water(level=0), trigger)
    world.step(DT)
    assert not world.awake[raft]
    world.set_water(water, trigger)
    world.step(DT)
    assert world.awake[raft] and not world.awake[ashore]
    run(world, 60)
    assert norm(world.position[raft]) > 0.1


def test_rising_water_lifts_a_sleeper_that_was_dry():
    world, _, _, ashore = sleeping_raft(False)
    world.set_water(Water(level=10.5))
    run(world, 60)
    assert world.position[ashore, 1] > 10.5


def test_a_pool_that_is_moved_or_removed_wakes_its_bodies():
    world, trigger, raft, _ = sleeping_raft(True)
    world.place_body(trigger, (0, 1, 0))
    run(world, 900)
    assert world.position[raft, 1] == pytest.approx(1, abs=1e-3) and not world.awake[raft]
    world.remove_body(trigger)
    run(world, 60)
    assert not world.waters and world.linear_velocity[raft, 1] == pytest.approx(-G)


def test_a_moving_pool_carries_its_water():
    world = new_world()
    pool(world, (60, 4, 60), (0, -2, 0), motion=Motion(KINEMATIC, linearVelocity=(0.5, 0.2, 0)))
    raft = box(world, (2, 0.4, 3), 0.5)
    run(world, 1800)
    assert world.linear_velocity[raft] == pytest.approx((0.5, 0.2, 0), abs=2e-3)
    assert world.position[raft, 1] == pytest.approx(6, abs=1e-3)


def test_the_surface_is_level_across_the_worlds_gravity():
    world = PhysicsWorld(Gravity(direction=(0, 0, -1)))
    world.set_water(Water(level=3))
    raft = box(world, (2, 3, 0.4), 0.25, (0, 0, 4))
    run(world, 900)
    assert world.position[raft] == pytest.approx((0, 0, 3.1), abs=1e-3)


def test_gravity_factors_and_volumes_change_weight_and_buoyancy_alike():
    world = sea()
    world.add_gravity_volume(GravityVolume(Gravity(gravity=5)))
    raft = box(world, (2, 0.4, 3), 0.25, gravityFactor=0.3)
    hovering = box(world, (1, 1, 1), 0.1, (9, -3, 0), gravityFactor=0)
    run(world, 1200)
    assert world.position[[raft, hovering], 1] == pytest.approx((0.1, -3), abs=1e-3)


def flotsam(threads=1):
    rng, world = np.random.default_rng(4), sea(Water(current=(0.3, 0, 0)))
    world.threads = threads
    pool(world, (4, 2, 4), (0, -0.8, 0))
    shapes = [CUBE, Shape.sphere(0.4), Shape.capsule(1, 0.2),
              Shape.compound([(CUBE,), (Shape.cylinder(2, 0.2),)])]
    for i in range(60):
        add(world, shapes[i % 4], (i % 8 * 2 - 7, rng.uniform(0, 2), i // 8 * 2 - 7),
            random_turn(rng), mass=10 ** rng.uniform(0, 3))
    run(world, 30)
    return world


def test_threads_snapshots_and_copies_give_the_same_bits():
    world = flotsam()
    saved, others = world.snapshot(), [flotsam(3), copy.deepcopy(world)]
    others.append(pickle.loads(pickle.dumps(world)))
    masses = world.mass.copy()
    world.set_water(None)
    run(world, 5)
    world.restore(saved)
    for each in (world, *others):
        run(each, 40)
    assert {each.state_hash() for each in others} == {world.state_hash()}
    assert all(each.waters == world.waters for each in others)
    assert (world.mass == masses).all() and not np.any(world.force) and not np.any(world.torque)


def test_bad_water_is_refused():
    world = new_world()
    with pytest.raises(ValueError, match="no trigger"):
        world.set_water(Water(), add(world, CUBE))
    with pytest.raises(ValueError, match="must be a Water"):
        world.set_water(1000)
    for field, value in (("density", -1), ("level", np.nan), ("current", (1, 2)), ("drag", np.inf)):
        with pytest.raises(ValueError, match=field):
            Water(**{field: value})
    assert not world.waters
