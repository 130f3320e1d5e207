"""Tests the 2D world against mechanics, mostly both in metres and in pixels with Y down."""

from math import cos, inf, pi, sin, sqrt, tan

import numpy as np
import pytest
from support.worlds import DT, ICE, G, new_material

from omi_physics._util.checks import FieldError
from omi_physics.contactevents import Verdict
from omi_physics.model import KINEMATIC, STATIC, CollisionFilter
from omi_physics.planar import (
    Capsule,
    Chain,
    Circle,
    ConcavePolygon,
    ConvexPolygon,
    GrooveJoint,
    PhysicsWorld2D,
    PinJoint,
    Rectangle,
    Segment,
    SpringJoint,
    WeldJoint,
)

CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
CUP = np.array([(-2, 0), (2, 0), (2, 2), (1, 2), (1, 1), (-1, 1), (-1, 2), (-2, 2)])


def run(world, steps):
    """The positions after each step."""
    return np.array([world.step(DT) or world.position.copy() for _ in range(steps)])


def test_a_throw(world, u, v):
    ball = world.add_body(Circle(u), v(1, 2), 0.5, linear_velocity=v(3, 4), angular_velocity=3)
    run(world, 60)
    assert world.position[ball] == pytest.approx(v(4, 6 - G / 2))
    assert world.angle[ball] == pytest.approx(3.5 - 2 * pi)
    assert world.gravity == pytest.approx(v(0, -G))


def test_gravity_is_the_earths_unless_given():
    assert PhysicsWorld2D(units_per_metre=100).gravity == pytest.approx((0, -981))


@pytest.mark.parametrize("ground", ["rectangle", "segment", "thick segment", "chain", "concave"])
def test_each_shape_rests_on_each_ground(world, u, v, ground):
    world.add_body(
        {
            "rectangle": ConvexPolygon(v(CORNERS * (40, 1) - (0, 0.5))),
            "segment": Segment(v(-20, 0), v(20, 0)),
            "thick segment": Segment(v(-20, -0.1), v(20, -0.1), 0.1 * u),
            "chain": Chain([v(x, 0) for x in range(-20, 21)]),
            "concave": ConcavePolygon(v((CUP - (0, 1)) * (20, 1))),
        }[ground],
        type=STATIC,
    )
    heights = {
        Circle(0.3 * u): 0.3,
        Rectangle(u, 0.4 * u): 0.2,
        Capsule(0, 0.2 * u): 0.2,
        ConvexPolygon(v(CORNERS)): 0.5,
        ConcavePolygon(v(CUP / 4)): 0,
        Segment(v(-1, 0), v(1, 0), 0.1 * u): 0.1,
        Segment(v(-1, 0), v(1, 0)): 0,
    }
    places = [v(3 * i - 9, height) for i, height in enumerate(heights.values())]
    rows = [
        world.add_body(shape, place + v(0, 0.2))
        for shape, place in zip(heights, places, strict=True)
    ]
    run(world, 120)
    assert world.position[rows] == pytest.approx(np.array(places), abs=0.004 * u)
    assert not world.awake[rows[:-1]].any()  # the last has the next test


def test_a_segment_with_no_radius_sleeps():
    world = PhysicsWorld2D()
    world.add_body(Rectangle(40, 1), (0, -0.5), type=STATIC)
    stick = world.add_body(Segment((-1, 0), (1, 0)), (9, 0.2))
    run(world, 120)
    assert not world.awake[stick]


def test_a_disc_rolls_as_a_disc_and_not_as_a_ball(world, u, v):
    slope = 0.3
    world.add_body(Segment(v(-20, 20 * tan(slope)), v(20, -20 * tan(slope))), type=STATIC)
    disc = world.add_body(Circle(0.5 * u), v(0.5 * sin(slope), 0.5 * cos(slope)))
    run(world, 60)
    speed = 2 / 3 * G * sin(slope)
    assert np.hypot(*world.linear_velocity[disc]) == pytest.approx(speed * u, rel=0.01)
    assert abs(world.angular_velocity[disc]) == pytest.approx(speed / 0.5, rel=0.01)


def test_friction_stops_a_crate(world, floor, u, v):
    crate = world.add_body(Rectangle(u, u / 2), v(0, 0.25), linear_velocity=v(4, 0))
    run(world, 60)
    assert world.position[crate] == pytest.approx(v(16 / (2 * 0.6 * G), 0.25), abs=0.02 * u)


def test_a_crate_slides_over_the_joins_of_a_chain(world, u, v):
    world.add_body(Chain([v(x / 2, 0) for x in range(-2, 30)]), type=STATIC, material=ICE)
    crate = world.add_body(Rectangle(u, u), v(0, 0.5), linear_velocity=v(5, 0), material=ICE)
    run(world, 120)
    assert world.position[crate] == pytest.approx(v(10, 0.5), abs=0.005 * u)


def test_impulses_forces_and_torques(world, u, v):
    world.gravity = (0, 0)
    plank = world.add_body(Rectangle(4 * u, 2 * u), mass=3)  # its moment is 5 kg·m²
    world.apply_impulse(plank, (0, 6 * u), (u, 0))
    world.apply_angular_impulse(plank, 4 * u * u)
    assert (*world.linear_velocity[plank], world.angular_velocity[plank]) == pytest.approx(
        (0, 2 * u, 2)
    )
    world.force[plank], world.torque[plank] = (3 * u, 0), -10 * u * u
    run(world, 60)
    assert world.linear_velocity[plank] == pytest.approx((u, 2 * u))
    assert world.angular_velocity[plank] == pytest.approx(0, abs=1e-6)


def test_an_infinite_moment_does_not_turn(world, floor, u, v):
    crate = world.add_body(Rectangle(u, u), v(0, 1), 0.4, moment=inf)
    run(world, 60)
    assert world.angle[crate] == pytest.approx(0.4)


def test_a_column_that_is_kept_stays_live_both_ways(world, u, v):
    world.gravity = (0, 0)
    ball = world.add_body(Circle(u))
    position, velocity = world.position, world.linear_velocity
    velocity[ball][0] = 60 * u
    world.angle[ball] += 1
    world.step(DT)
    assert (*position[ball], world.angle[ball]) == pytest.approx((u, 0, 1))
    position[ball] = v(50, 50)
    assert world.overlap_point(v(50, 50)) == [ball]
    position[ball, 0] = np.nan
    with pytest.raises(FieldError, match="position must be finite"):
        world.step(DT)
    assert position[ball] == pytest.approx(v(50, 50))


@pytest.mark.parametrize("other", [Rectangle(1.5, 0.3), Capsule(1.2, 0.1)], ids=["bar", "capsule"])
def test_long_shapes_that_start_crossed_part_within_the_plane(other):
    world = PhysicsWorld2D(gravity=(0, 0))
    world.add_body(Rectangle(0.3, 1.5), (0, 0))
    world.add_body(other, (0.05, 0.1), isinstance(other, Capsule) * np.pi / 2)
    run(world, 200)
    assert max(depth for *_, depth in [(0,), *world.core.overlaps()]) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_heap_that_starts_overlapping_parts_within_the_plane(seed):
    world, random = PhysicsWorld2D(), np.random.default_rng(seed)
    world.add_body(ConcavePolygon(CUP * (4, 8)), (0, -8), type=STATIC)
    shapes = [Circle(0.4), Rectangle(1.5, 0.3), Capsule(0.6, 0.2), ConvexPolygon(CORNERS)]
    for i in range(24):
        world.add_body(shapes[i % 4], random.uniform((-1, 1), (1, 3)), random.uniform(0, 7))
    run(world, 200)
    core = world.core
    assert not core.position[:, 2].any() and not core.orientation[:, :2].any()
    assert max(depth for *_, depth in [(0,), *core.overlaps()]) < 0.01
    assert (world.position[1:, 1] > 0).all()


def test_a_pinned_rod_swings_with_its_period(world, u, v):
    world.core.sleep_enabled = False
    rod = world.add_body(Segment((0, 0), v(sin(0.1), -cos(0.1))))
    world.add_joint(PinJoint(-1, rod, (0, 0)))
    angles = np.abs([world.step(DT) or world.angle[rod] for _ in range(200)])
    period = 2 * pi * sqrt(2 / (3 * G)) * (1 + 0.1**2 / 16)
    swing = 0.1 * (1 - np.cos(2 * pi * DT * np.arange(1, 201) / period))
    assert angles == pytest.approx(swing, abs=0.003)


def test_a_pins_motor_and_limits(world, u):
    wheel = world.add_body(Circle(u), mass=4)  # its moment is 2 kg·m²
    pin = world.add_joint(
        PinJoint(-1, wheel, (0, 0), upper=2, motor_speed=1, motor_torque=2 * u * u)
    )
    run(world, 30)
    assert world.angular_velocity[wheel] == pytest.approx(0.5, abs=0.01)
    run(world, 60)
    assert world.angular_velocity[wheel] == pytest.approx(1, abs=0.01)
    run(world, 90)
    assert world.angle[wheel] == pytest.approx(2, abs=0.005)
    pin.motor_speed, pin.motor_torque = -3, inf
    run(world, 20)
    assert world.angle[wheel] == pytest.approx(1, abs=0.03)


def test_welded_bodies_turn_as_one(world, u, v):
    world.gravity = (0, 0)
    a, b = (world.add_body(Circle(u / 2), (x * u, 0)) for x in (-1, 1))
    weld = world.add_joint(WeldJoint(a, b))
    world.apply_angular_impulse(a, 2.25 * u * u)  # the pair's moment is 2.25 kg·m²
    run(world, 60)
    assert world.angle[[a, b]] == pytest.approx((1, 1), abs=0.01)
    assert world.position[b] == pytest.approx((cos(1) * u, sin(1) * u), abs=0.01 * u)
    world.remove_joint(weld)
    run(world, 60)
    assert np.hypot(*world.position[b]) == pytest.approx(sqrt(2) * u, rel=0.01)
    with pytest.raises(FieldError, match="not in the world"):
        world.remove_joint(WeldJoint(a, b))


@pytest.mark.parametrize(("stiffness", "sag"), [(100, 2 * G / 100), (inf, 0)])
def test_a_spring_sags_by_hookes_law(world, u, v, stiffness, sag):
    weight = world.add_body(Circle(u / 4), v(0, -1), mass=2)
    world.add_joint(SpringJoint(-1, weight, (0, 0), stiffness=stiffness, damping=28))
    run(world, 120)
    assert world.position[weight] == pytest.approx(v(0, -1 - sag), abs=0.003 * u)


def test_a_bead_runs_down_a_groove_and_stops_at_its_end(world, u, v):
    bead = world.add_body(Circle(u / 4), angular_velocity=2)
    world.add_joint(GrooveJoint(-1, bead, v(-4, 3), v(4, -3)))
    run(world, 60)
    assert world.position[bead] == pytest.approx(v(0.8, -0.6) * 0.6 * G / 2, abs=0.02 * u)
    run(world, 60)
    assert world.position[bead] == pytest.approx(v(4, -3), abs=0.003 * u)
    assert world.angular_velocity[bead] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("kind", ["rectangle", "segment"])
@pytest.mark.parametrize("round_", [False, True])
def test_a_one_way_platform_is_passed_from_below_and_landed_on(world, u, v, kind, round_):
    ledge = Segment(v(-2, 2), v(2, 2))
    if kind == "rectangle":
        ledge = ConvexPolygon(v(CORNERS * (4, 0.2) + (0, 1.9)))
    world.add_body(ledge, type=STATIC, one_way=v(0, 1))
    shape = Circle(u / 4) if round_ else Rectangle(u / 2, u / 2)
    jumper = world.add_body(shape, v(-1, 0), linear_velocity=v(0, 8))
    short = world.add_body(shape, v(1, 0), linear_velocity=v(0, sqrt(2 * G * 2.1)))
    path = run(world, 120) / v(1, 1)
    assert path[:, jumper, 1].max() == pytest.approx(64 / (2 * G), abs=0.01)
    assert path[-1, jumper] == pytest.approx((-1, 2.25), abs=0.003)
    assert path[-1, short, 1] < 0


def test_events_are_flat_and_in_the_worlds_unit(world, floor, u, v):
    ball = world.add_body(Circle(u / 2), v(3, 2.5), mass=2, material=new_material(), handle="ball")
    area = world.add_area(Rectangle(u, u), v(3, 0.5))
    heard = []
    world.add_contact_listener(heard.append)
    world.add_area_listener(heard.append)
    run(world, 60)
    entered, landed = heard
    assert (entered.phase, world.handle_of(entered.other)) == ("enter", "ball")
    assert landed.point == pytest.approx(v(3, 0), abs=0.01 * u)
    assert landed.normal == pytest.approx(v(0, 1) / u)
    assert landed.approach == pytest.approx(sqrt(4 * G) * u, rel=0.03)
    assert landed.impulse_estimate == pytest.approx(2 * landed.approach)
    assert [event.phase for event in world.drain_events()] == ["enter", "begin"]
    assert world.bodies_in(area) == [ball]


def test_areas_pull_and_follow(world, u, v):
    world.add_area(Rectangle(9 * u, 9 * u), gravity=v(2, G))
    world.add_area(Circle(5 * u), v(50, 0), gravity=v(0, G), point_gravity=4 * u)
    adrift, moon = world.add_body(Circle(u / 9)), world.add_body(Circle(u / 9), v(54, 0))
    aura = world.add_area(Circle(u), v(0, 1), parent=adrift)
    run(world, 60)
    assert world.position[[adrift, aura, moon]] == pytest.approx(v([(1, 0), (1, 1), (52, 0)]))


def test_queries(world, floor, u, v):
    ball = world.add_body(Circle(u), v(0, 3), filter=CollisionFilter(("ball",)))
    hit = world.raycast(v(0.6, 9), v(0, -1))
    assert (hit.body, hit.distance) == (ball, pytest.approx(5.2 * u))
    assert (*hit.point, *hit.normal) == pytest.approx((*v(0.6, 3.8), *v(0.6, 0.8) / u))
    assert world.raycast(v(0.6, 9), v(0, -1), 5 * u) is None
    blind = CollisionFilter((), None, ("ball",))
    assert world.raycast(v(0, 9), v(0, -1), filter=blind).body == floor
    assert [hit.body for hit in world.bodies_along(v(0, 9), v(0, -1))] == [ball, floor]
    hit = world.shape_cast(Rectangle(u, u), v(5, 4), v(0, -1), 9 * u, pi / 4)
    assert (hit.body, hit.distance) == (floor, pytest.approx((4 - sqrt(0.5)) * u, abs=0.002 * u))
    assert world.overlap_shape(Rectangle(5 * u, u / 9), v(0, 1), pi / 2) == [floor, ball]
    assert world.overlap_shape(Rectangle(5 * u, u / 9), v(0, 1)) == []
    area = world.add_area(Circle(u), v(9, 9))
    assert (world.overlap_point(v(9, 9)), world.overlap_point(v(9, 9), areas=True)) == ([], [area])


def walk(world, hero, velocity, steps, **options):
    for _ in range(steps):
        slide = world.move_and_slide(hero, velocity + np.multiply(world.gravity, DT), DT, **options)
        velocity = np.array([velocity[0], slide.velocity[1]])
        world.step(DT)
    return slide


@pytest.mark.parametrize("round_", [False, True])
def test_a_character_climbs_a_step_and_stops_at_a_wall(world, floor, u, v, round_):
    world.add_body(Rectangle(4 * u, 0.4 * u), v(3, 0), type=STATIC)
    wall = world.add_body(Segment(v(4, 0), v(4, 5)), type=STATIC)
    shape = Capsule(0.5 * u, 0.25 * u) if round_ else Rectangle(u / 2, u)
    hero = world.add_body(shape, v(0, 0.6), type=KINEMATIC)
    slide = walk(world, hero, v(3, 0), 100, step_height=0.3 * u)
    assert world.position[hero] == pytest.approx(v(3.75, 0.7), abs=0.005 * u)
    assert slide.on_floor and slide.on_wall and slide.floor_normal == pytest.approx(v(0, 1) / u)
    assert wall in [hit.body for hit in slide.collisions]
    hit = world.move_and_collide(hero, v(9, 0))
    assert (hit.body, hit.point[0]) == (wall, pytest.approx(4 * u, abs=0.005 * u))


def test_a_character_jumps_up_through_a_platform(world, floor, u, v):
    world.add_body(Rectangle(4 * u, u / 5), v(0, 1.9), type=STATIC, one_way=v(0, 1))
    hero = world.add_body(Rectangle(u / 2, u), v(0, 0.51), type=KINEMATIC)
    assert walk(world, hero, v(0, 8), 100).on_floor
    assert world.position[hero] == pytest.approx(v(0, 2.5), abs=0.005 * u)


def test_a_unit_that_is_a_power_of_two_changes_no_bit():
    hashes = set()
    for unit in (1, 32):
        world = PhysicsWorld2D(units_per_metre=unit)
        world.add_body(Chain(np.array([(-5, 3), (0, 0), (5, 2)]) * unit), type=STATIC)
        for i in range(6):
            world.add_body(ConvexPolygon(CORNERS * unit), (0.3 * i * unit, (2 + 1.5 * i) * unit), i)
        run(world, 120)
        hashes.add(world.core.state_hash())
    assert len(hashes) == 1


@pytest.mark.parametrize("then", [lambda pair: None, None])
def test_one_way_platforms_work_beside_the_callers_contact_filter(world, u, v, then):
    world.add_body(Segment(v(-2, 2), v(2, 2)), type=STATIC, one_way=v(0, 1))
    jumper = world.add_body(Circle(u / 4), v(-1, 0), linear_velocity=v(0, 8))
    ghost = world.add_body(Circle(u / 4), v(1, 3))
    world.core.set_contact_filter(
        lambda pair: Verdict.IGNORE_PAIR if pair.b.index == ghost else Verdict.SOLVE)
    run(world, 60)
    world.core.set_contact_filter(then)
    heights = (run(world, 60) / v(1, 1))[-1, :, 1]
    assert heights[jumper] == pytest.approx(2.25, abs=0.003) and heights[ghost] < 0


def test_a_joints_readings_are_in_the_worlds_unit():
    world = PhysicsWorld2D(gravity=(0, -1000), units_per_metre=100)
    arm, bead = (world.add_body(Circle(5), (x, 0), mass=2) for x in (50, 300))
    pin = world.add_joint(PinJoint(-1, arm, (0, 0), motor_torque=1e7))
    groove = world.add_joint(GrooveJoint(-1, bead, (300, 0), (300, -1000), (300, 0)))
    for _ in range(30):
        world.step(1 / 60)
    assert pin.effort(world) == pytest.approx(2 * 1000 * 50, rel=1e-3)
    assert pin.position(world) == pytest.approx(pin.angle(world), abs=1e-6)
    assert groove.position(world, "x") == pytest.approx(125, rel=1e-3)
    assert groove.velocity(world, "x") == pytest.approx(500, rel=1e-3)


def test_a_pins_motor_speed_is_its_groups_velocity_target():
    world = PhysicsWorld2D(gravity=(0, 0), units_per_metre=100)
    wheel = world.add_body(Circle(30), (0, 0))
    pin = world.add_joint(PinJoint(-1, wheel, (0, 0), motor_speed=2, motor_torque=1e6))
    group = world.core.joint_group([pin])
    group.velocity_target = 5
    assert pin.motor_speed == 5
    pin.motor_speed = 2
    world.step(1 / 60)
    assert (group.velocity_target[0], group.max_effort[0]) == (2, 100)
    assert pin.velocity(world) == pytest.approx(2)
