"""Tests edits of a height field: the surface, the bodies near it, snapshots and other engines."""

import copy
import dataclasses
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.shapes import KINDS, cube, example_shapes, extent_below
from support.terrain import hills, mesh_of
from support.worlds import DT, add, add_static, axis_angle, join, lock, new_world, run

from omi_physics import engines, mathutil
from omi_physics.character import CharacterController
from omi_physics.model import Shape
from omi_physics.raycast import cast_rays, raycast
from omi_physics.vehicle import RaycastVehicle, car_wheels
from omi_physics.world import Snapshot

MIDDLE = (16, 16)  # a patch of 9 x 9 from here covers x and z from -2 to 2 m


def flat_world(world=None, **placement):
    """Returns a world whose shape 0, on body 0, is level ground of 20 m with cells of 0.5 m."""
    world = world or new_world()
    add_static(world, Shape.heightfield(np.zeros((41, 41)), (20, 20)), **placement)
    return world


def level(world, height):
    world.set_heights(0, MIDDLE, np.full((9, 9), height))


def ground_at(world, x, z):
    hit = raycast(world, (x, 500, z), (0, -1, 0), 1000, skip=range(1, world.body_count))
    return hit and hit.point[1]


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 3), (-1, 2, 1), (-1, -1, -2)])
def test_after_any_edits_it_is_the_field_of_the_edited_array(scale):
    rng, heights = np.random.default_rng(1), hills(2, (70, 37))
    edited, fresh = new_world(), new_world()
    edited.set_scale(add_static(edited, Shape.heightfield(heights, (12, 10))), scale)
    for _ in range(30):
        i, k = rng.integers(0, heights.shape)
        part = heights[i : i + rng.integers(1, 9), k : k + rng.integers(1, 9)]
        part[:] = np.where(rng.random(part.shape) < 0.2, np.nan, rng.uniform(-2, 2))
        edited.set_heights(0, (i, k), part)
    fresh.set_scale(add_static(fresh, Shape.heightfield(heights, (12, 10))), scale)
    assert_array_equal(edited.get_heights(0), heights)
    assert_array_equal(edited.shapes[0].heights, heights)
    assert_array_equal(edited.get_heights(0, (3, 4), (5, 6)), heights[3:8, 4:10])
    rays = rng.uniform(-6, 6, (2000, 3)), rng.normal(size=(2000, 3))
    assert_array_equal(cast_rays(edited, *rays).distance, cast_rays(fresh, *rays).distance)


def test_nothing_that_was_measured_of_the_old_ground_is_kept():
    """Bodies cross the same ground before and after an edit, and a copy rebuilds the field."""
    world = flat_world()
    for n in range(12):
        add(world, cube(0.4), (-4, 0.2, n / 2 - 3), velocity=(9, 0, 0))
    start = world.snapshot()
    run(world, 60)
    world.restore(start)
    world.set_heights(0, MIDDLE, hills(3, (9, 9)))
    twin = pickle.loads(pickle.dumps(world))
    assert_array_equal(run(world, 60).position, run(twin, 60).position)


def test_only_the_bodies_near_a_change_wake():
    world = flat_world()
    near, far = add(world, cube(), (0, 0.5, 0)), add(world, cube(), (6, 0.5, 0))
    add_static(world, cube(), (0, 5, 0))
    high = add(world, cube(), (0, 6, 0))
    run(world, 90)
    heights = world.get_heights(0)
    world.set_heights(0, (0, 0), heights)
    assert not world.awake.any()
    heights[16:25, 16:25] = -3
    world.set_heights(0, (0, 0), heights)
    world.step(DT)
    assert world.awake[[near, far, high]].tolist() == [True, False, False]
    run(world, 120)
    assert world.position[near, 1] == pytest.approx(-2.5, abs=0.003)


def test_holes_can_be_made_and_filled():
    world = flat_world()
    first = add(world, cube(), (0, 0.5, 0))
    run(world, 60)
    level(world, np.nan)
    run(world, 60)
    level(world, 0)
    second = add(world, cube(), (0, 1, 0))
    run(world, 60)
    assert world.position[first, 1] < -15
    assert world.position[second, 1] == pytest.approx(0.5, abs=0.003)


def test_a_falling_body_lands_on_ground_that_rose_past_the_old_bounds():
    world = new_world()
    heights = np.zeros((41, 41))
    heights[0, 0] = 30  # so that the ball has a pair with the field, and knows it to be far below
    add_static(world, Shape.heightfield(heights, (20, 20)))
    low, high = add(world, Shape.sphere(0.2), (0, 20, 0)), add(world, Shape.sphere(0.2), (7, 60, 7))
    run(world, 5)
    level(world, 19)
    world.set_heights(0, (32, 32), np.full((5, 5), 59))
    run(world, 90)
    assert_allclose(world.position[[low, high], 1], (19.2, 59.2), atol=0.003)


@pytest.mark.parametrize("rise", [0.05, 7])
@pytest.mark.parametrize("kind", KINDS)
def test_rising_ground_lifts_a_body_and_does_not_throw_it(kind, rise):
    world, shape = flat_world(), example_shapes()[kind]
    body = add(world, shape, (0.1, extent_below(shape), 0.2))
    run(world, 5)
    level(world, rise)
    assert_allclose(run(world, 10).position[:, body, 1], rise + extent_below(shape), atol=0.006)


def test_the_lift_is_along_the_axis_of_a_rotated_field():
    turn = axis_angle((1, 0, 2), 0.3)
    world = flat_world(position=(5, 6, 7), orientation=turn)
    up = mathutil.quat_rotate(turn, (0, 1, 0))
    box = add(world, cube(), (5, 6, 7) + 0.5 * up, turn)
    level(world, 3)
    assert_allclose(world.position[box], (5, 6, 7) + 3.5 * up, atol=0.003)


def test_a_lift_takes_along_what_is_stacked_and_jointed_but_not_what_is_under_or_anchored():
    world = flat_world()
    stack = [add(world, cube(), (0, 0.5 + n, 0)) for n in range(4)]
    partner = add(world, cube(), (5, 0.5, 0))
    join(world, stack[0], partner, lock((0, 1, 2)), on_a=(5, 0, 0))
    add_static(world, cube(), (1, -2, 1))
    in_cave, door = add(world, cube(), (1, -1, 1)), add(world, cube(0.4), (-1.5, 0.3, -1.5))
    join(world, -1, door, lock((0, 1, 2)), on_a=(-1.5, 0.3, -1.5))
    run(world, 60)
    before = world.position[:, 1].copy()
    level(world, 2)
    lifts = world.position[:, 1] - before
    assert_allclose(lifts[[*stack, partner]], 2, atol=0.003)
    assert lifts[in_cave] == lifts[door] == 0


def test_a_character_and_a_parked_car_follow_the_ground():
    world = flat_world()
    car = RaycastVehicle(world, add(world, Shape.box((1.8, 0.6, 4)), mass=1200), car_wheels())
    car.place((0, 0.7, 0))
    car.control(brake=1)
    walker, heights = CharacterController(world, position=(4, 1, 0)), []
    for ground in (0, 4, -1):
        world.set_heights(0, (5, 5), np.full((31, 31), ground))
        for _ in range(300):
            walker.update(DT)
            car.update(DT)
            world.step(DT)
        heights.append(np.subtract((walker.base()[1], world.position[1, 1]), ground))
    assert_allclose(heights[1:], [heights[0]] * 2, atol=0.02)


def test_an_edit_reaches_neither_the_callers_shape_nor_other_worlds():
    heights = np.zeros((41, 41))
    shape, world, other = Shape.heightfield(heights, (20, 20)), new_world(), new_world()
    add_static(other, shape)
    world.add_shape(shape)
    level(world, 1)  # before any body has it
    add_static(world, world.shapes[0])
    twin = copy.deepcopy(world)
    world.set_heights(1, MIDDLE, np.full((9, 9), 2))
    assert [ground_at(each, 0, 0) for each in (world, twin, other)] == pytest.approx([2, 1, 0])
    assert not heights.any() and not shape.heights.any()
    assert dataclasses.replace(world.shapes[1], size=(1, 0, 1)).heights.max() == 2


@pytest.mark.parametrize("through", [
    lambda saved: saved,
    lambda saved: pickle.loads(pickle.dumps(saved)),
    lambda saved: Snapshot.from_bytes(saved.to_bytes()),
    lambda saved: Snapshot.from_bytes(saved.to_bytes(static_geometry=False)),
])
def test_restoring_undoes_later_edits_and_redoes_earlier_ones(through):
    world = flat_world()
    add(world, cube(), (1.8, 2, 0))
    unedited = through(world.snapshot())
    level(world, -1)
    run(world, 20)
    saved, expected = through(world.snapshot()), run(world, 60).position
    level(world, 3)
    for target in (world, flat_world()):
        target.restore(saved)
        assert_array_equal(run(target, 60).position, expected)
        assert target.get_heights(0).min() == -1
        target.restore(unedited)
        assert ground_at(target, 0, 0) == pytest.approx(0)


def test_edits_and_snapshots_keep_only_the_rows_that_changed():
    world, heights = new_world(), hills(4, (513, 513))
    add_static(world, Shape.heightfield(heights, (500, 500)))
    tracemalloc.start()
    try:
        snapshots = []
        for n in range(300):
            world.set_heights(0, (100 + n % 20, 100), np.full((4, 4), -n))
            snapshots = [*snapshots[-3:], world.snapshot()]
        assert tracemalloc.get_traced_memory()[1] < heights.nbytes / 2
    finally:
        tracemalloc.stop()
    assert len(snapshots[-1].to_bytes(static_geometry=False)) < heights.nbytes / 100


def test_an_edited_field_can_be_removed_and_restored():
    world = flat_world()
    level(world, 1)
    saved = world.snapshot()
    world.remove_body(0)
    world.remove_shape(0)
    with pytest.raises(ValueError, match="removed"):
        level(world, 2)
    world.restore(saved)
    assert ground_at(world, 0, 0) == pytest.approx(1)


def test_a_listener_can_dig_but_a_rule_cannot():
    world = flat_world()
    ball = add(world, Shape.sphere(0.5), (0, 1, 0))
    world.add_contact_listener(lambda event: level(world, -1))
    run(world, 120)
    assert world.position[ball, 1] == pytest.approx(-0.5, abs=0.003)
    world.set_pair_rule(lambda a, b: level(world, np.nan))
    with pytest.raises(RuntimeError, match="pair rule"):
        world.step(DT)


def test_rapier_has_the_same_surface_and_follows_edits():
    pytest.importorskip("rapier3d")
    world, own, heights = engines.new_world("rapier"), new_world(), hills(5, holes=0.05)
    add_static(world, Shape.heightfield(heights, (12, 10)))
    add_static(own, mesh_of(heights, (12, 10)))
    starts = np.random.default_rng(6).uniform(-5, 5, (50, 3)) + (0, 9, 0)
    assert_allclose(*(cast_rays(each, starts, (0, -1, 0)).distance for each in (world, own)), 1e-5)
    box = add(world, cube(), (0, 1, 0))
    for ground in (0, 3, -2):
        world.set_heights(0, (0, 0), np.full(heights.shape, ground))
        for _ in range(200):
            world.step(DT)
        assert world.position[box, 1] == pytest.approx(ground + 0.5, abs=0.01)


@pytest.mark.parametrize(("arguments", "message"), [
    ((1, (0, 0), [[1]]), "a box, and not a height field"),
    ((-1, (0, 0), [[1]]), "no shape"),
    ((2, (0, 0), [[1]]), "edit its original, shape 0"),
    ((0, (-1, 0), [[1]]), "start"),
    ((0, (0.5, 0), [[1]]), "whole number"),
    ((0, 3, [[1]]), "two whole numbers"),
    ((0, (40, 40), [[1, 1]]), "outside the field's 41 x 41"),
    ((0, (0, 0), [[1, np.inf]]), "NaN for a hole"),
    ((0, (0, 0), 1), "2D"),
])
def test_a_bad_edit_is_refused_and_changes_nothing(arguments, message):
    world = flat_world()
    world.add_shape(cube())
    world.set_scale(0, 2)
    with pytest.raises(ValueError, match=message):
        world.set_heights(*arguments)
    assert not world.get_heights(0).any()
