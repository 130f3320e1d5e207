"""The names and harmless cases that programs written for the package omi-physics rely on."""

import itertools
from math import cos, inf, pi, sin

import numpy as np
import pytest
from pytest import approx
from support.worlds import DT, G, X, Y, add, add_floor, add_trigger, new_world, run

from omi_physics import mathutil, model, omi_gltf
from omi_physics.diagnostics import InputError
from omi_physics.gravity import BoxRegion, GravityVolume, TriggerRegion
from omi_physics.model import Gravity, Shape
from omi_physics.raycast import bodies_along, cast_rays, raycast, raycast_many

ZERO = (0, 0, 0)


def test_axes_and_angles():
    assert mathutil.quat_from_axis_angle((0, 3, 0), 1) == approx((0, sin(0.5), 0, cos(0.5)))
    assert mathutil.quat_from_axis_angle(ZERO, 1) == approx(model.IDENTITY)
    assert mathutil.quat_to_axis_angle(model.IDENTITY) == approx((0, 1, 0, 0))
    random = np.random.default_rng(1)
    axes, angles = mathutil.normalize(random.normal(size=(50, 3))), random.uniform(0.01, pi, 50)
    quats = mathutil.quat_from_axis_angle(axes, angles)
    for sign in (1, -1):
        assert mathutil.quat_to_axis_angle(sign * quats) == approx(np.column_stack([axes, angles]))


def test_vector_helpers():
    vectors = np.array([(3, 0, 4), ZERO])
    assert mathutil.normalize(vectors) == approx(np.array([(0.6, 0, 0.8), ZERO]))
    assert mathutil.normalize(vectors.T, axis=0) == approx(mathutil.normalize(vectors).T)
    assert mathutil.normalize((0, 2)) == approx((0, 1))
    assert mathutil.cross3(X, Y) == approx((0, 0, 1))
    assert mathutil.flat_length((3, 9, 4)) == 5 and mathutil.Vec


def test_presets_are_materials_and_refitting_changes_nothing():
    world, presets = new_world(), model.MATERIAL_PRESETS
    assert presets.keys() == {"wood", "metal", "rubber", "ice"}
    assert presets["ice"].dynamicFriction < presets["wood"].dynamicFriction
    add(world, Shape.box(), material=presets["rubber"])
    before = world.state_hash()
    world.refit_aabbs(margin=0.1)
    assert world.state_hash() == before


def test_a_trigger_listener_gets_an_event_or_three_arguments():
    world, rows, events = new_world(0), [], []
    zone, body = add_trigger(world, Shape.box((3, 3, 3))), add(world, Shape.box())
    listener = world.add_trigger_listener(lambda phase, a, b: rows.append((phase, a, b)))
    world.add_trigger_listener(lambda event, a=0, b=0: events.append(event.phase))
    world.step(DT)
    world.remove_trigger_listener(listener)
    world.remove_body(body)
    assert rows == [("enter", zone, body)] and events == ["enter", "exit"]


def test_a_ray_with_no_direction_misses():
    world = new_world()
    box, skipped = add(world, Shape.box()), add(world, Shape.box(), (0, 2, 0))
    assert raycast(world, ZERO, ZERO) is None and bodies_along(world, ZERO, ZERO) == []
    miss, hit = raycast_many(world, [ZERO, 5 * Y], [ZERO, -Y], skip=iter([skipped]))
    assert miss is None and (hit.body, hit.distance) == (box, approx(4.5))
    hits = cast_rays(world, ZERO, ZERO)
    assert hits.distance[0] == inf and np.isnan(hits.point).all()
    with pytest.raises(ValueError, match=r"directions\[1\]"):
        cast_rays(world, ZERO, [ZERO, (inf, 0, 0)])


def test_a_removed_body_can_be_removed_again_and_referred_to():
    world = new_world()
    row = add(world, Shape.box())
    ref = world.ref(row)
    world.remove_body(row)
    world.remove_body(row)
    assert world.ref(row) == ref and not world.alive(ref)
    assert [add(world, Shape.box()) for _ in range(2)] == [row, row + 1]
    assert not world.alive(ref)
    for call in (world.ref, world.remove_body):
        with pytest.raises(IndexError):
            call(2)


class RightHalf:
    __slots__ = ()

    def contains(self, pos):
        return pos[0] >= 0


@pytest.mark.parametrize(("replace", "stop", "priority"),
                         list(itertools.product([False, True], [False, True], [-1, 1])))
def test_any_object_with_contains_acts_as_the_region_that_it_describes(replace, stop, priority):
    def velocities(region):
        world = new_world()
        zone = add_trigger(world, Shape.box((40, 40, 40)))
        world.add_gravity_volume(GravityVolume(Gravity(direction=(0, 0, 1)), TriggerRegion(zone)))
        field = Gravity(gravity=4, direction=X, replace=replace, stop=stop, priority=priority)
        world.add_gravity_volume(GravityVolume(field, region))
        rows = [add(world, Shape.sphere(), (x, 0, 0), mass=3, gravityFactor=2) for x in (-2, 2)]
        frames = run(world, 10)
        return np.stack([frames.linear_velocity[-1, rows], frames.position[-1, rows]])

    assert velocities(RightHalf()) == approx(velocities(BoxRegion(50 * X, (50, 50, 50))), abs=1e-4)


def test_a_body_sleeps_in_such_a_region_which_a_file_cannot_hold(tmp_path):
    world = new_world()
    add_floor(world)
    box = add(world, Shape.box(), (2, 0.6, 0))
    world.add_gravity_volume(GravityVolume(Gravity(gravity=G), RightHalf()))
    saved = world.snapshot()
    run(world, 120)
    assert world.at_rest and world.position[box, 1] == approx(0.5, abs=0.002)
    world.restore(saved)
    world.step(DT)
    assert world.linear_velocity[box, 1] == approx(-2 * G * DT)
    with pytest.raises(TypeError, match="RightHalf"):
        world.snapshot().to_bytes()
    with pytest.raises(InputError, match="region is Python code"):
        omi_gltf.save_world(world, tmp_path / "world.gltf")
