"""Tests write tracking: every way of writing to a world's NumPy columns reaches the bodies."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from omi_physics import PhysicsWorld, joints, model
from omi_physics.raycast import raycast

COUNT, ROW, HEIGHT = 100, 7, 5.0
START = np.array([(3.0 * i, 0, 0) for i in range(COUNT)])
RISE = np.zeros((COUNT, 3))
RISE[ROW, 1] = HEIGHT


@pytest.fixture
def world():
    made = PhysicsWorld()
    made.add_bodies(None, model.Collider(made.add_shape(model.Shape.box())), START)
    made.step(1 / 60)
    return made


def height(world):
    """Of the body in ROW, as a ray finds it."""
    return raycast(world, (3.0 * ROW, 100, 0), (0, -1, 0)).point[1] - 0.5


def filled(column):
    column.put(3 * ROW + 1, HEIGHT)
    return column


def filled_by_buffer(column):
    memoryview(column)[ROW, 1] = HEIGHT
    return column


def written_between_reads(world):
    column = world.position
    np.asarray(column)[ROW, 1] = column[0, 1] + HEIGHT
    return column[0]


WRITES = """
w.position[ROW, 1] = HEIGHT
w.position[ROW - COUNT, 1] = HEIGHT
w.position[np.int32(ROW)] = START[ROW] + RISE[ROW]
w.position[ROW][1] = HEIGHT
w.position[ROW] += RISE[ROW]
w.position[[ROW - COUNT, 2], 1] = HEIGHT
w.position[np.array([[ROW]]), 1] = HEIGHT
w.position[RISE > 0] = HEIGHT
w.position[ROW:2:-1, 1] = HEIGHT
w.position[ROW::-1][0, 1] = HEIGHT
w.position[5:9][2][1:2].fill(HEIGHT)
w.position[..., 1] = HEIGHT
w.position[None, ROW, 1] = HEIGHT
w.position[True, ROW, 1] = HEIGHT
w.position[()] = START + RISE
w.position[:, 1][ROW] = HEIGHT
w.position[ROW, 1, ...][()] = HEIGHT
w.position.T[1, ROW] = HEIGHT
w.position.flat[3 * ROW + 1] = HEIGHT
w.position += RISE
w.position = START + RISE
np.asarray(w.position)[ROW, 1] = HEIGHT
np.copyto(w.position, START + RISE)
np.add(START, RISE, out=w.position)[0]
np.add.at(w.position, (ROW, 1), HEIGHT)
np.take(START + RISE, range(COUNT), axis=0, out=w.position)[0]
filled(w.position)[0]
filled_by_buffer(w.position)[0]
list(w.position)[ROW][1] = HEIGHT
p = w.position; p[0]; np.asarray(p)[ROW, 1] = HEIGHT; p[0]; del p
p = w.position; p[0, 0] = 0; np.asarray(p)[ROW, 1] = HEIGHT; del p
w.position[0]; np.asarray(w.position)[ROW, 1] = HEIGHT; w.position[0]
written_between_reads(w)
for _ in range(2): written_between_reads(w)
""".strip().splitlines()


@pytest.mark.parametrize("write", WRITES)
def test_a_write_takes_effect_in_the_next_call(world, write):
    exec(write, globals() | {"w": world})
    assert height(world) == pytest.approx(HEIGHT)


@pytest.mark.parametrize(("take", "key"), [
    (lambda w: w.position, (ROW, 1)),
    (lambda w: np.asarray(w.position), (ROW, 1)),
    (lambda w: w.position[ROW], 1),
    (lambda w: w.position[ROW][1:], 0),
    (lambda w: w.position[::-1, 1], COUNT - 1 - ROW),
    (lambda w: memoryview(w.position[ROW]), 1),
])
def test_a_kept_view_goes_on_writing_and_following(world, take, key):
    view = take(world)
    for wanted in (1.0, 2.0, 3.0):
        view[key] = wanted
        assert height(world) == pytest.approx(wanted)
        world.step(1 / 60)
    world.place_body(ROW, START[ROW] + RISE[ROW])
    assert view[key] == HEIGHT
    view[key] = 4.0
    del view
    assert height(world) == pytest.approx(4)


def test_reading_a_row_leaves_the_others_unsearched(world):
    # A change that only a search finds.
    world._internals.engine.untracked_view("position")[ROW, 1] = HEIGHT
    kept = world.position[ROW + 1]
    assert world.position[ROW - 1, 0] == world.position[[ROW - 1]][0, 0] == kept[0] - 6
    world.position[0] = (-9, 0, 0)
    assert height(world) == pytest.approx(0)
    world.position.copy()
    assert height(world) == pytest.approx(HEIGHT)


def test_a_view_outlives_its_world_and_its_storage(world):
    row, whole = world.position[ROW], world.position
    world.add_bodies(None, None, np.zeros((1000, 3)))
    row[1] = HEIGHT
    assert height(world) == pytest.approx(0)
    del world
    assert_array_equal(whole, START + RISE)


def test_what_comes_from_a_column_is_a_plain_array(world):
    column = world.position
    assert isinstance(column, np.ndarray)
    assert repr(column) == repr(START)
    for made in (column[:], column + 0, column.copy(), copy.copy(column), copy.deepcopy(column),
                 pickle.loads(pickle.dumps(column)), np.concatenate([column]), np.array(column),
                 np.zeros_like(column) + START, column @ np.eye(3)):
        assert type(made) is np.ndarray
        assert_array_equal(made, START)


def test_a_column_that_was_reshaped_or_locked_is_not_lent_again(world):
    def locked():
        column = world.position
        column.flags.writeable = False
        return column

    def flattened():
        column = world.position
        column.shape = (-1,)
        return column

    assert not locked()[ROW].flags.writeable
    assert flattened()[3 * ROW] == 3 * ROW
    world.position[ROW][1] = HEIGHT
    assert height(world) == pytest.approx(HEIGHT)


def test_the_columns_are_freed_with_the_world():
    world = PhysicsWorld()
    world.add_body()
    assert not world.position[0].any()
    storage = weakref.ref(world._internals.engine.untracked_view("position").base)
    del world
    gc.collect()
    assert storage() is None


def test_an_empty_world_has_empty_columns():
    world = PhysicsWorld()
    world.position[:] = 1
    world.awake[[]] = True
    assert world.position[:].shape == (0, 3)
    with pytest.raises(IndexError):
        world.position[0]


def test_any_number_of_temporaries_leave_the_other_rows_unsearched(world):
    world._internals.engine.untracked_view("position")[ROW, 1] = HEIGHT
    for row in [*range(ROW), np.int64(0), -1] * 2:
        world.position[row] += 0
        world.position[row].copy(), world.position[row, 1], world.position[1:3]
    assert height(world) == pytest.approx(0)


CALLS_ON_ONE_BODY = {
    "apply_impulse": lambda w: w.apply_impulse(0, (1, 0, 0)),
    "apply_force": lambda w: w.apply_force(0, (1, 0, 0)),
    "set_force": lambda w: w.set_force(0, (1, 0, 0)),
    "set_mass": lambda w: w.set_mass(0, 2.0),
    "set_sleep": lambda w: w.set_sleep(0, after=9),
    "set_dominance": lambda w: w.set_dominance(0, 1),
    "place_body": lambda w: w.place_body(0, (0, 1, 0)),
    "wake": lambda w: w.wake(0),
    "add a joint": lambda w: w.add_joint_constraint(joints.BallJoint(-1, 0, (0, 0, 0))),
    "remove a joint": lambda w: w.remove_joint_constraint(w.joint_constraints[0]),
}


@pytest.fixture
def floating():
    made = PhysicsWorld(model.Gravity(gravity=0))
    made.add_bodies(model.Motion(), model.Collider(made.add_shape(model.Shape.box())), START)
    made.add_joint_constraint(joints.BallJoint(-1, 0, (0, 0, 0)))
    made.step(1 / 60)
    return made


@pytest.mark.parametrize("call", [*CALLS_ON_ONE_BODY.values(), lambda w: w.remove_body(0),
                                  lambda w: w.set_mass(0, 2.0, wake=False)])
def test_a_call_on_one_body_does_not_search_a_column_that_is_held(floating, call):
    held = np.asarray(floating.position)
    held[ROW, 1] = np.nan  # a search would refuse it
    call(floating)
    with pytest.raises(ValueError, match=rf"position\[{ROW}\]"):
        floating.step(1 / 60)


@pytest.mark.parametrize("name", CALLS_ON_ONE_BODY)
@pytest.mark.parametrize("take", [lambda w: w.awake, lambda w: np.asarray(w.awake)])
def test_a_call_wakes_a_body_that_a_write_put_to_sleep(floating, name, take):
    take(floating)[0] = False
    CALLS_ON_ONE_BODY[name](floating)
    floating.step(1 / 60)
    assert floating.awake[0]


def test_a_write_to_awake_stops_the_body_before_the_impulse_and_not_after(floating):
    floating.linear_velocity[ROW] = 5, 0, 0
    floating.awake[ROW] = False
    floating.apply_impulse(ROW, (2, 0, 0))
    floating.step(1 / 60)
    assert floating.linear_velocity[ROW, 0] == pytest.approx(2)


def test_a_body_that_a_write_put_to_sleep_falls_when_its_floor_is_removed():
    world = PhysicsWorld()
    box = model.Collider(world.add_shape(model.Shape.box()))
    floor, crate = world.add_body(None, box), world.add_body(model.Motion(), box, None, (0, 1, 0))
    world.step(1 / 60)
    world.awake[crate] = False
    world.remove_body(floor)
    world.step(1 / 60)
    assert world.linear_velocity[crate, 1] == pytest.approx(-9.81 / 60, abs=1e-3)


def test_rays_see_every_write_to_a_held_column_between_edits_and_steps():
    world, rng = PhysicsWorld(model.Gravity(gravity=0)), np.random.default_rng(0)
    world.add_bodies(model.Motion(), model.Collider(world.add_shape(model.Shape.box())), START)
    held, saved, expected = np.asarray(world.position), world.snapshot(), 0.0
    for action, level in rng.integers(0, (5, 3), (400, 2)).tolist():  # few levels, so they recur
        if action == 0:
            world.place_body(ROW, (3.0 * ROW, level, 0))
        elif action == 1:
            world.linear_velocity[ROW, 1] = level - expected
            world.step(1.0)
            world.linear_velocity[ROW] = 0
        elif action == 2:
            world.restore(saved)
        else:
            held[ROW, 1] = level
        expected = 0 if action == 2 else level
        if action >= 3:
            assert height(world) == pytest.approx(expected, abs=1e-5)


def test_the_read_only_columns_follow_every_edit():
    world, rng = PhysicsWorld(), np.random.default_rng(0)
    cube, saved = world.add_shape(model.Shape.box()), world.snapshot()
    for action in rng.integers(0, 8, 300).tolist():
        rows = [row for row, body in enumerate(world.bodies) if body]
        row, mass = rng.choice(rows or [-1]), rng.uniform(1, 9)
        if action == 0 or not rows:
            world.add_body(model.Motion(mass=mass), model.Collider(cube))
        elif action == 1:
            world.add_bodies(None, None, np.zeros((9, 3)), trigger=model.Trigger(cube))
        elif action == 2:
            world.remove_body(row)
        elif action == 3:
            world.set_mass(row, mass)
        elif action == 4:
            world.set_motion_type(row, model.KINEMATIC)
        elif action == 5:
            saved = world.snapshot()
        elif action == 6:
            world.restore(saved)
        bodies = world.bodies
        assert world.mass.tolist() == [body.motion.mass if body else 0 for body in bodies]
        inverse = [1 / b.motion.mass if b and b.motion.type == "dynamic" else 0 for b in bodies]
        assert world.inv_mass.tolist() == inverse
        assert world.inv_inertia[:, 0] == pytest.approx(np.multiply(inverse, 6))  # a unit cube's
        assert world.trigger_shape.tolist() == [cube if b and b.trigger else -1 for b in bodies]


def test_a_read_only_column_that_is_kept_follows_and_cannot_be_unlocked(floating):
    masses = floating.mass
    floating.set_mass(ROW, 3.0)
    assert masses[ROW] == 3
    with pytest.raises(ValueError, match="WRITEABLE"):
        masses.flags.writeable = True
