"""Holds a height field to the triangle mesh of the same surface, and to mechanics."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.shapes import KINDS, cube, example_shapes, extent_below, random_rotation, random_shape
from support.terrain import hills, mesh_of
from support.worlds import (
    DT,
    G,
    add,
    add_static,
    add_trigger,
    axis_angle,
    events,
    new_material,
    new_world,
    norm,
    run,
)

from omi_physics import massprops, queries
from omi_physics.character import CharacterController
from omi_physics.model import IDENTITY, KINEMATIC, ORIGIN, Shape, Water
from omi_physics.raycast import cast_rays, raycast
from omi_physics.vehicle import RaycastVehicle, car_wheels

SIZE = (12.0, 10.0)


def twins(heights, size=SIZE, position=ORIGIN, orientation=IDENTITY, **more):
    """Returns a world with the height field, and one with its mesh."""
    worlds = new_world(), new_world()
    shapes = Shape.heightfield(heights, size), mesh_of(heights, size)
    for world, shape in zip(worlds, shapes, strict=True):
        add_static(world, shape, position, orientation, **more)
    return worlds


def test_the_samples_span_the_size_with_x_along_the_first_axis():
    world = new_world()
    add_static(world, Shape.heightfield([[0, 1, 2], [10, 11, 12]], (4, 6)))
    for x, z in ((-2, -3), (2, -3), (-2, 3), (2, 3), (0.3, -1.1)):
        hit = raycast(world, (x, 50, z), (0, -1, 0))
        assert hit.point[1] == pytest.approx(10 * (x + 2) / 4 + (z + 3) / 3)
        assert_allclose(hit.normal / hit.normal[1], (-2.5, 1, -1 / 3))
    assert raycast(world, (2.001, 50, 0), (0, -1, 0)) is None
    assert [raycast(world, (x, 50, z), (0, -1, 0)).triangle
            for x, z in ((-1, -2.5), (1, -0.5), (-1, 0.5), (1, 2.5))] == [0, 1, 2, 3]


@pytest.mark.parametrize("samples", [(2, 2), (2, 70), (9, 10), (41, 29), (130, 67)])
def test_rays_hit_what_they_hit_on_the_mesh(samples):
    rng, heights = np.random.default_rng(1), hills(2, samples, 2, 0.05 * (samples[0] > 2))
    starts, directions = rng.uniform(-8, 8, (4000, 3)) * (1, 0.3, 1), rng.normal(size=(4000, 3))
    # Along the axes and the diagonals, from the grid's lines; and from far away.
    steps = np.array([SIZE[0] / (samples[0] - 1), 1, SIZE[1] / (samples[1] - 1)])
    directions[:1500] = np.round(directions[:1500]) * steps
    directions[~directions.any(axis=1)] = (0, -1, 0)
    on_grid = rng.integers(0, samples, (1000, 2))
    starts[:1000, ::2] = (on_grid / np.subtract(samples, 1) - 0.5) * SIZE
    starts[-500:] -= 1e5 * directions[-500:]
    field, mesh = (cast_rays(world, starts, directions, np.inf) for world in twins(heights))
    assert (mesh.body == 0).sum() > 300
    assert_array_equal(field.body, mesh.body)
    assert_allclose(field.distance, mesh.distance, rtol=1e-12, atol=1e-12)


def test_shape_casts_and_overlaps_agree_with_the_mesh():
    rng, found = random.Random(3), 0
    worlds = twins(hills(4, height=1.5, holes=0.05), SIZE, (1, 2, 3), axis_angle((1, 2, 3), 0.3))
    for _ in range(300):
        shape = random_shape(rng, rng.choice(KINDS), rng.choice((0.3, 1, 4)))
        at = (1 + rng.uniform(-7, 7), 2 + rng.uniform(-2, 2), 3 + rng.uniform(-6, 6))
        turn, way = random_rotation(rng), random_rotation(rng)[:3]
        field, mesh = (queries.overlap_shape(world, shape, at, turn) for world in worlds)
        assert field == mesh
        field, mesh = (queries.shape_cast(world, shape, at, way, 9, turn) for world in worlds)
        assert (field is None) == (mesh is None)
        if field:
            found += 1
            assert field.distance == pytest.approx(mesh.distance, abs=1e-9)
    assert found > 80


@pytest.mark.parametrize("kind", KINDS)
def test_a_body_lands_as_on_the_mesh(kind):
    """The triangles come in another order, so the paths part after the first impact."""
    shape, rough, paths = example_shapes()[kind], new_material(1.0), []
    worlds = twins(hills(5, height=0.2), material=rough)
    for world in worlds:
        add(world, shape, (0.4, 0.9, -0.7), material=rough)
        paths.append(run(world, 60))
    field, mesh = paths
    landed = np.argmax(np.diff(mesh.linear_velocity[:, 1, 1]) > -0.99 * G * DT) + 1
    assert landed > 5
    assert_allclose(field.position[:landed + 1, 1], mesh.position[:landed + 1, 1], atol=0.001)
    worlds[1].remove_body(1)

    def gaps(path):
        poses = zip(path.position[landed:, 1], path.orientation[landed:, 1], strict=True)
        return [queries.shape_cast(worlds[1], shape, at + (0, 1, 0), (0, -1, 0), 2, turn).distance
                - 1 for at, turn in poses]

    assert min(gaps(field)) > min(gaps(mesh)) - 0.002 and abs(gaps(field)[-1]) < 0.005


@pytest.mark.parametrize("kind", KINDS)
def test_sliding_over_a_flat_field_meets_no_ghost_contact(kind):
    world, shape, ice = new_world(), example_shapes()[kind], new_material(0.0)
    add_static(world, Shape.heightfield(np.full((65, 50), 2.0), (30, 30)), material=ice)
    add(world, shape, (-9, 2 + extent_below(shape), -5), material=ice, velocity=(8, 0, 5))
    frames = run(world, 120)
    assert_allclose(frames.linear_velocity[-1, 1], (8, 0, 5), atol=0.01)
    assert np.ptp(frames.position[:, 1, 1]) < 0.005


def test_a_ball_rolls_down_a_slope_at_five_sevenths_of_the_pull():
    world, slope = new_world(), 0.2
    add_static(world, Shape.heightfield(np.linspace(-20, 20, 99)[:, None] * np.full(9, slope),
                                        (40, 4)))
    ball = add(world, Shape.sphere(0.5), (0, 0.5 * np.hypot(1, slope), 0))
    run(world, 120)
    pull = G * slope / np.hypot(1, slope)
    assert norm(world.linear_velocity[ball]) == pytest.approx(5 / 7 * pull * 120 * DT, rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_fast_bodies_do_not_tunnel(kind):
    world, rng = new_world(), random.Random(6)
    add_static(world, Shape.heightfield(hills(7, (129, 129)), (200, 200)))
    for n in range(6):
        add(world, example_shapes(0.2)[kind], (8 * n - 20, 3 + n, 0), random_rotation(rng),
            velocity=(rng.uniform(-30, 30), -200, rng.uniform(-30, 30)))
    run(world, 15)
    assert (cast_rays(world, world.position[1:], (0, -1, 0), skip=range(1, 7)).body == 0).all()


def test_a_hole_lets_a_ball_through_and_its_rim_carries_a_plank():
    world, heights = new_world(), np.zeros((21, 21))
    heights[4:7, 9:12] = heights[14:17, 9:12] = np.nan
    add_static(world, Shape.heightfield(heights, (10, 10)))
    ball = add(world, Shape.sphere(0.4), (-2.5, 1, 0))
    plank = add(world, Shape.box((3, 0.2, 0.5)), (2.5, 0.2, 0))
    run(world, 90)
    assert world.position[ball, 1] == pytest.approx(1 - G * (90 * DT) ** 2 / 2)
    assert_allclose(world.position[plank], (2.5, 0.1, 0), atol=0.003)


def test_a_lake_in_a_field_floats_a_raft_and_leaves_it_on_the_bed_when_it_drains():
    world, heights = new_world(), np.ones((41, 41))
    heights[10:31, 10:31] = -2
    add_static(world, Shape.heightfield(heights, (20, 20)))
    world.set_water(Water(), lake := add_trigger(world, Shape.box((12, 4, 12)), (0, -2, 0)))
    raft = add(world, Shape.box((3, 0.4, 3)), (0, 0.5, 0), mass=900)
    stone = add(world, cube(), (3, 0.5, 3), mass=2500)
    run(world, 600)
    assert_allclose(world.position[[raft, stone], 1], (0.1, -1.5), atol=0.003)
    assert not world.awake[[raft, stone]].any()
    world.set_water(None, lake)
    run(world, 120)
    assert world.position[raft, 1] == pytest.approx(-1.8, abs=0.003)


def test_a_body_leaves_the_surface_on_the_side_that_its_centre_is_on():
    world = new_world()
    add_static(world, Shape.heightfield(np.zeros((9, 9)), SIZE))
    above, below = add(world, cube(), (-2, 0.1, 0)), add(world, cube(), (2, -0.1, 0))
    run(world, 90)
    assert world.position[above, 1] == pytest.approx(0.5, abs=0.003)
    assert world.position[below, 1] < -5


def test_a_kinematic_field_carries_a_box():
    world = new_world()
    add(world, Shape.heightfield(np.zeros((9, 9)), SIZE), type=KINEMATIC, velocity=(1, 0.5, 0))
    box = add(world, cube(), (0, 0.5, 0))
    run(world, 120)
    assert_allclose(world.linear_velocity[box], (1, 0.5, 0), atol=0.01)


def test_a_dynamic_field_weighs_and_lands_as_its_mesh():
    heights = hills(8, (6, 5), 0.4)
    heights[0, 0] = np.nan
    field, mesh = Shape.heightfield(heights, (2, 2)), mesh_of(heights, (2, 2))
    mesh = Shape.trimesh(mesh.points[1:], mesh.indices - 1)  # its hull would count the unused point
    assert massprops.volume(field) == pytest.approx(massprops.volume(mesh))
    ends = []
    for shape in (field, mesh):
        world = new_world()
        add_static(world, Shape.heightfield(np.zeros((5, 5)), SIZE))
        add(world, shape, (0, 1, 0), velocity=(0, -40, 0))
        ends.append(run(world, 120).position[-1, 1, 1])
    assert ends[0] == pytest.approx(ends[1], abs=0.02)


def test_a_field_can_be_a_trigger_and_can_be_in_one():
    world, heights = new_world(), np.zeros((9, 9))
    heights[0] = np.nan
    world.contact_reporting = "all"
    add_trigger(world, Shape.heightfield(heights, SIZE))
    add(world, Shape.sphere(0.2), (0, 1, 0))
    run(world, 60)
    assert [event.phase for event in events(world)] == ["enter", "exit"]
    add_static(world, example_shapes(300)["mesh"], (0, 1000, 0))
    assert queries.overlap_shape(world, Shape.heightfield(heights, SIZE), (0, 900, 0)) == [2]
    all_holes = Shape.heightfield(heights * np.nan, SIZE)
    assert queries.overlap_shape(world, all_holes, (0, 900, 0)) == []


def test_a_character_and_a_car_go_where_they_go_on_the_mesh():
    ends = []
    for world in twins(hills(9, (65, 65)), (80, 80)):
        walker = CharacterController(world, position=(5, 2, 5))
        walker.set_move((1, 0, 0.3))
        car = RaycastVehicle(world, add(world, Shape.box((1.8, 0.6, 4)), mass=1200), car_wheels())
        car.place((0, 1.2, 0))
        car.control(throttle=1)
        for _ in range(120):
            walker.update(DT)
            car.update(DT)
            world.step(DT)
        ends.append((walker.position, world.position[1].copy()))
    assert_allclose(*ends, atol=1e-4)
    assert ends[0][0][0] > 7 and ends[0][1][2] > 4


@pytest.mark.parametrize(("heights", "size", "message"), [
    ([0, 1], (1, 1), "heights must be a 2D array"),
    ([[0, 1]], (1, 1), "heights must have from 2"),
    ([[0, 1], [2]], (1, 1), "rows of equal length"),
    ([[0, 1], [2, np.inf]], (1, 1), "or NaN for a hole"),
    (np.broadcast_to(0, (20000, 20000)), (1, 1), "at most"),
    (np.eye(2), (1, 0), "size"),
    (np.eye(2), (1, 1, 1), "size must be two lengths"),
])
def test_bad_arguments_are_refused(heights, size, message):
    with pytest.raises(ValueError, match=message):
        Shape.heightfield(heights, size)
