"""Tests that a caller's mistake raises an exception that names it, and leaves the world usable."""

import math
import threading

import numpy as np
import pytest
from pytest import approx
from support.worlds import DT, G, Y, add, add_floor, new_world, run

from omi_physics import joints, model
from omi_physics.gravity import GravityVolume
from omi_physics.model import Collider, Motion, Shape
from omi_physics.raycast import cast_rays, raycast

TRIANGLE = np.eye(3), [0, 1, 2]


def edited(value, **fields):
    vars(value).update(fields)
    return value


def with_shape(world, shape):
    world.add_body(Motion(), Collider(world.add_shape(shape)))


def own_part():
    shape = Shape.compound([(Shape.box(),)])
    shape.parts[0].shape = shape
    return shape


def doubling(levels):
    shape = Shape.box()
    for _ in range(levels):
        shape = Shape.compound([(shape,), (shape,)])
    return shape


MISTAKES = [
    ("linearVelocity", lambda w: w.add_body(edited(Motion(), linearVelocity=(math.nan, 0, 0)))),
    ("centerOfMass", lambda w: w.add_body(edited(Motion(), centerOfMass=(1, 2)))),
    ("type", lambda w: w.add_body(edited(Motion(), type="floating"))),
    ("angularVelocity", lambda w: w.add_body(Motion(angularVelocity=(1e300, 0, 0)))),
    ("collider", lambda w: w.add_body(Motion(), 0)),
    ("shape", lambda w: w.add_body(Motion(), Collider(99))),
    ("physicsMaterial", lambda w: w.set_material(1, 99)),
    ("size", lambda w: with_shape(w, edited(Shape.box(), size=(1, -1, 1)))),
    ("size", lambda w: with_shape(w, Shape.box((1, 1e200, 1)))),
    ("radius", lambda w: with_shape(w, Shape.sphere(1e-200))),
    ("indices", lambda w: with_shape(w, edited(Shape.trimesh(*TRIANGLE), indices=[[0, 1, 9]]))),
    ("points", lambda w: with_shape(w, edited(Shape.trimesh(*TRIANGLE), points=np.eye(2)))),
    ("parts", lambda w: with_shape(w, own_part())),
    ("parts", lambda w: with_shape(w, doubling(30))),
    ("staticFriction", lambda w: w.add_material(edited(model.Material(), staticFriction=-1))),
    ("gravity", lambda w: setattr(w, "gravity", (0, -3, 0))),
    ("field", lambda w: w.add_gravity_volume(GravityVolume(3))),
    ("impulse", lambda w: w.apply_impulse(1, (1e12, 1e12, 1e12), (1e9, 0, 0))),
    ("force", lambda w: w.apply_force(1, (math.inf, 0, 0))),
    ("position", lambda w: w.move_kinematic(1, (1e9, 0, 0), model.IDENTITY, 1e-300)),
    ("orientation", lambda w: w.place_body(1, (0, 9, 0), (0, 0, 0, 0))),
    ("mass", lambda w: w.set_mass(1, 1e-300)),
    ("scale", lambda w: w.set_scale(1, 0)),
    ("group", lambda w: w.set_dominance(1, 128)),
    ("dt", lambda w: w.step(math.nan)),
    ("real_dt", lambda w: w.advance(-1)),
    ("origins", lambda w: cast_rays(w, np.zeros((4, 2)), Y)),
    ("direction", lambda w: raycast(w, Y, (0, 0))),
    ("body 7", lambda w: w.add_joint_constraint(joints.BallJoint(1, 7, Y))),
    ("body -1", lambda w: w.remove_body(-1)),
    ("read-only", lambda w: w.materials.append(model.Material())),
    ("read-only", lambda w: w.bodies.pop()),
]


@pytest.mark.parametrize("named, mistake", MISTAKES, ids=[named for named, _ in MISTAKES])
def test_a_mistake_is_named_and_changes_nothing(named, mistake):
    worlds = new_world(), new_world()
    for world in worlds:
        add_floor(world)
        add(world, Shape.box(), (0, 1, 0), angular_velocity=(1, 2, 3))
    with pytest.raises((ValueError, IndexError, TypeError), match=named):
        mistake(worlds[0])
    for world in worlds:
        run(world, 30)
    assert worlds[0].state_hash() == worlds[1].state_hash()


def test_values_that_are_changed_after_use_do_not_reach_their_body():
    world, motion, shape = new_world(), Motion(mass=2), Shape.sphere(1)
    collider = Collider(world.add_shape(shape))
    body = world.add_body(motion, collider)
    motion.type, shape.radius, collider.shape = model.STATIC, 5, 99
    world.set_mass(body, center=(0, 0.1, 0))
    assert world.dynamic_mask()[body] and world.aabb_max[body] == approx((1, 1, 1))


def test_a_bad_write_to_a_column_is_undone_and_the_good_ones_hold():
    world = new_world()
    body = add(world, Shape.box())
    world.position[body], world.orientation[body] = (1, 2, 3), math.nan
    with pytest.raises(ValueError, match=r"orientation\[0\]"):
        world.step(DT)
    world.step(1)
    assert world.position[body] == approx((1, 2 - G / 2, 3))
    assert world.orientation[body].tolist() == [0, 0, 0, 1]


def test_an_array_that_is_kept_while_the_world_grows_or_dies_stays_readable():
    world = new_world()
    add(world, Shape.box(), (1, 2, 3))
    kept = world.position
    world.add_bodies(Motion(), None, np.zeros((5000, 3)))
    world.step(DT)
    kept[0, 0] = 7
    assert world.position[0, 0] == 1
    del world
    assert kept.tolist() == [[7, 2, 3]]


@pytest.mark.parametrize("setter", ["add_contact_listener", "set_contact_filter", "set_pair_rule"])
@pytest.mark.parametrize("call", ["step", "advance", "record", "restore"])
def test_a_callback_cannot_step_or_restore(setter, call):
    world = new_world()
    add_floor(world)
    add(world, Shape.box(), (0, 0.5, 0))
    arguments = {"record": (DT, 1, []), "restore": (world.snapshot(),)}.get(call, (DT,))
    getattr(world, setter)(lambda *_: getattr(world, call)(*arguments))
    with pytest.raises(RuntimeError, match="cannot be called from"):
        world.step(DT)
    assert world.step_count == 1


def test_threads_may_share_a_world():
    world, failures = new_world(), []
    add_floor(world)
    world.add_contact_listener(lambda event: None)

    def churn():
        row = add(world, Shape.box(), (0, 0.6, 0))
        world.linear_velocity[row] = (1, 0, 0)
        world.set_scale(row, 0.5)
        world.remove_body(row)

    def repeat(job):
        try:
            for _ in range(200):
                job()
        except Exception as error:
            failures.append(error)

    jobs = [churn, churn, lambda: world.step(DT), lambda: world.step(DT), world.snapshot,
            lambda: cast_rays(world, np.tile((0, 9, 0), (600, 1)), -Y)]
    threads = [threading.Thread(target=repeat, args=(job,)) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures and (world.step_count, world.live_body_count) == (400, 1)
