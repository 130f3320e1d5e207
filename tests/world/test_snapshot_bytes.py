"""Tests snapshots as bytes: what they carry, what they leave out, and what is refused."""

import copy
import gc
import hashlib
import os
import pickle
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from support.commands import SCENES
from support.hash_scenes import SCENES as HASH_SCENES
from support.random_worlds import REARRANGEMENTS, RandomEdits, random_world
from support.worlds import DT, Z, add, add_floor, add_static, new_world, run

from omi_physics import PhysicsWorld, joints, load_scene, model, planar
from omi_physics.character import CharacterController
from omi_physics.kinematic import KinematicAnimator, KinematicMover
from omi_physics.model import CollisionFilter, Shape
from omi_physics.model.vehicles import CraftWheel, HoverThruster, VehicleBody
from omi_physics.raycast import raycast
from omi_physics.vehicle import Craft, RaycastVehicle, car_wheels
from omi_physics.world import Snapshot, _snapshot_contents, _snapshot_format, _snapshots
from omi_physics.world._encoding import DigestCache


def to_bytes(world, **options):
    return world.snapshot().to_bytes(**options)


def digest(world, **options):
    return hashlib.sha256(to_bytes(world, **options)).hexdigest()


def restored(data, world=None):
    world = world or PhysicsWorld()
    world.restore(Snapshot.from_bytes(data))
    return world


def assert_carried(world, other):
    """Asserts that bytes leave nothing out, and that `other` has the same ones once restored."""
    state = world.snapshot()._state()
    encoder = _snapshot_contents.new_encoder(state, DigestCache())
    _snapshot_contents.encode(state, encoder)
    assert encoder.left_out == []
    assert digest(restored(to_bytes(world), other)) == digest(world)


def output_of(program, path):
    """Returns the lines that a program prints in a new process, which has the other SIMD width."""
    environment = os.environ | {"OMI_SIM_SIMD": "baseline", "PYTHONPATH": os.pathsep.join(
        [os.path.dirname(__file__), *sys.path])}
    return subprocess.run([sys.executable, "-c", program, path], env=environment,
                          capture_output=True, text=True, check=True).stdout.splitlines()


def hills(seed=0, side=30):
    x, z = (each.ravel() for each in np.mgrid[:side, :side])
    points = np.column_stack([x - side / 2, np.random.default_rng(seed).random(len(x)) / 20,
                              z - side / 2])
    corners = np.flatnonzero((x < side - 1) & (z < side - 1))[:, None]
    return Shape.trimesh(points, corners + np.array([0, 1, side, 1, side + 1, side]))


def game(earlier_characters=0):
    """Returns a world with each kind of participant, and those."""
    world = new_world()
    world.contact_reporting = "all"
    add_static(world, hills())
    for _ in range(earlier_characters):
        CharacterController(world)
    gc.collect()
    walker = CharacterController(world, position=(0, 1, 0), body=True)
    car, parked = (RaycastVehicle(world, add(world, Shape.box((1.6, 0.4, 3)), (x, 0.7, -8),
                                             mass=900), car_wheels()) for x in (5, 10))
    craft = Craft(world, add(world, Shape.box(), (-5, 1, 0)), VehicleBody(),
                  [CraftWheel(), HoverThruster(maxHoverEnergy=5)])
    lift, swing = (add(world, Shape.box(), (x, 3, 9), type=model.KINEMATIC) for x in (0, 4))
    world.attach(world.add_body(trigger=model.Trigger(1)), lift)
    return world, (walker, car, parked, craft, KinematicMover(world, lift, 1),
                   KinematicAnimator(world, swing, lambda time: (4 + time, 3, 9)))


def play(world, actors, steps):
    for _ in range(steps):
        for actor in actors:
            actor.update(DT)
        world.step(DT)
    return world.state_hash(), actors[0].position.tolist()


def started_game(**options):
    world, actors = game(**options)
    walker, car, *_, mover, _ = actors
    walker.move_dir, walker.caps.walkSpeed, mover.target = np.array([0, 0, 1.0]), 2, (0, 9, 9)
    car.control(throttle=0.5, steer=0.2)
    play(world, actors, 50)
    return world, actors


@pytest.mark.parametrize("seed", range(12))
def test_a_random_world_goes_on_with_the_same_bits_in_a_new_one(seed):
    world, other = random_world(seed), PhysicsWorld()
    world.contact_reporting = "all"
    run(world, 10)
    RandomEdits(world, seed + 100).several(6, *REARRANGEMENTS)
    assert_carried(world, other)
    for each in (world, other):
        run(each, 10)
        RandomEdits(each, seed + 200, "Later").several(4, "add_body", *REARRANGEMENTS)
        run(each, 10)
    assert other.state_hash() == world.state_hash()


@pytest.mark.parametrize("path", sorted(SCENES.glob("*.gl[bt]*")), ids=lambda path: path.stem)
def test_the_example_scenes_are_carried(path):
    scene, other = load_scene(path), load_scene(path)
    for _ in range(5):
        scene.step()
    assert_carried(scene.world, other.world)
    for _ in range(5):
        scene.step(), other.step()
    assert other.world.state_hash() == scene.world.state_hash()


@pytest.mark.parametrize("earlier_characters", [0, 3])
def test_characters_vehicles_and_movers_go_on_in_the_same_world_and_another(earlier_characters):
    world, actors = started_game(earlier_characters=earlier_characters)
    other, its_actors = game()
    assert_carried(world, other)
    saved = world.snapshot()
    expected = play(world, actors, 30)
    actors[0].caps.walkSpeed, actors[1].tuning.engine_force = 9, 0
    restored(saved.to_bytes(), world)  # written after the objects in it have changed
    assert play(world, actors, 30) == play(other, its_actors, 30) == expected


def test_another_process_writes_the_same_bytes_and_goes_on_from_them(tmp_path):
    world, actors = started_game()
    (tmp_path / "saved").write_bytes(data := to_bytes(world, static_geometry=False))
    program = """if 1:
        from test_snapshot_bytes import *
        world, actors = started_game()
        print(digest(world, static_geometry=False))
        world, actors = game()
        with open(sys.argv[1], "rb") as file:
            print(play(restored(file.read(), world), actors, 30))"""
    assert output_of(program, tmp_path / "saved") == [
        hashlib.sha256(data).hexdigest(), str(play(world, actors, 30))]


@pytest.mark.parametrize("build", HASH_SCENES.values(), ids=HASH_SCENES)
def test_the_bytes_do_not_depend_on_threads_or_on_queries(build):
    one, many = build(), build()
    one.threads, many.threads = 1, 3
    run(one, 15), run(many, 15)
    raycast(many, (0, 9, 0), (0, -1, 0), filter=CollisionFilter(("ray",)))
    assert digest(one) == digest(many) == digest(copy.deepcopy(one))


def harbour():
    """Returns a world with terrain, water, geared wheels, a car and a solid character."""
    world = new_world()
    heights = np.random.default_rng(0).random((33, 33)) / 20
    ground = world.add_shape(Shape.heightfield(heights, (32, 32)))
    world.add_body(None, model.Collider(ground))
    world.set_scale(world.add_body(None, model.Collider(ground), position=(40, 0, 0)), 0.5)
    world.set_water(model.Water(level=-0.3))
    pool = world.add_body(trigger=model.Trigger(world.add_shape(Shape.box((4, 4, 4)))),
                          position=(-8, 1, 8))
    world.set_water(model.Water(level=1.5), pool)
    add(world, Shape.box(), (-8, 1.5, 8), mass=400), add(world, Shape.box(), (8, 1, 8), mass=400)
    add(world, Shape.box(), (0, 0.6, 1.2), mass=5)
    driven, geared = (world.add_joint_constraint(joints.HingeJoint(
        -1, add(world, Shape.box(), (x, 5, 0)), (x, 5, 0), Z)) for x in (0, 3))
    world.add_coupling(joints.JointCoupling(driven, geared, ratio=-2))
    walker = CharacterController(world, position=(0, 1, 0), mass=80)
    car = RaycastVehicle(world, add(world, Shape.box((1.6, 0.4, 3)), (5, 0.7, -8), mass=900),
                         car_wheels())
    return world, (walker, car), world.joint_group([driven])


def busy_harbour():
    world, actors, group = harbour()
    actors[0].move_dir, group.stiffness, group.damping = np.array([0, 0, 1.0]), 50, 2
    actors[1].control(throttle=0.5)
    play(world, actors, 20)
    world.set_heights(0, (21, 21), np.full((7, 7), -2.0))
    world.set_heights(0, (2, 2), np.full((2, 2), np.nan))
    play(world, actors, 20)
    group.position_target = 1.0  # no step has taken this in yet
    return world, actors, group


def play_on(world, actors, group):
    halfway = play(world, actors, 15)
    world.set_heights(0, (15, 15), np.full((3, 3), 0.2))
    return (halfway, play(world, actors, 15), group.position.tolist(),
            group.position_target.tolist(), hashlib.sha256(world.get_heights(0)).hexdigest())


@pytest.mark.parametrize("static_geometry", [True, False])
def test_drives_couplings_water_and_edited_terrain_go_on_together(static_geometry, tmp_path):
    source, fresh, edited = busy_harbour(), harbour(), harbour()
    data = to_bytes(source[0], static_geometry=static_geometry)
    assert_carried(source[0], fresh[0])
    expected = play_on(*source)
    assert expected[3] == [1.0] and expected[2][0] > 0.1
    edited[0].set_heights(0, (0, 0), np.ones((20, 20)))
    for world, *rest in (source, harbour(), edited):
        assert play_on(restored(data, world), *rest) == expected
    (tmp_path / "saved").write_bytes(data)
    program = """if 1:
        from test_snapshot_bytes import *
        world, *rest = harbour()
        with open(sys.argv[1], "rb") as file:
            print(play_on(restored(file.read(), world), *rest))"""
    assert output_of(program, tmp_path / "saved") == [str(expected)]


def test_the_bytes_of_a_terrain_do_not_grow_with_its_edits_or_hold_it_if_left_out():
    world, sizes = level(Shape.heightfield(np.zeros((257, 257)), (64, 64))), []
    for k in range(200):
        world.set_heights(0, (100, 100), np.full((5, 5), -k / 100))
        sizes += [len(to_bytes(world, static_geometry=False))] if k % 100 == 99 else []
    assert sizes[1] == pytest.approx(sizes[0], abs=50) and sizes[1] < 257 * 257 * 8 / 10


def test_a_2d_world_is_carried():
    world, other = planar.PhysicsWorld2D(), planar.PhysicsWorld2D()
    world.add_body(planar.Rectangle(9, 1), type="static", one_way=(0, 1))
    ball = world.add_body(planar.Circle(0.3), (0, 1), material=model.Material(restitution=0.5))
    wedge = world.add_body(planar.ConvexPolygon([(0, 0), (1, 0), (0, 1)]), (1, 2))
    world.add_area(planar.Circle(3), gravity=(1, 0))
    world.add_joint(planar.PinJoint(ball, wedge, (0.5, 1.5)))
    for _ in range(20):
        world.step(DT)
    assert_carried(world, other)
    for each in (world, other):
        each.set_mass(wedge, density=3)
        for _ in range(30):
            each.step(DT)
        each.remove_body(ball)
    assert other.core.state_hash() == world.core.state_hash() and other.core.materials == [None]


def level(*static):
    world = new_world()
    for shape in static:
        add_static(world, shape)
    return world


def test_static_geometry_is_left_out_and_matched_by_its_points():
    world = level(hills())
    add(world, hills(1, side=4), (0, 1, 0))  # it moves, so it is in the bytes
    run(world, 30)
    small, whole = to_bytes(world, static_geometry=False), to_bytes(world)
    assert len(whole) - len(small) >= hills().points.nbytes + hills().indices.nbytes
    assert Snapshot.from_bytes(whole).to_bytes(static_geometry=False) == small
    assert Snapshot.from_bytes(small).to_bytes() == small
    unused = new_world()
    unused.add_shape(hills())
    others = [restored(small, level(Shape.box(), hills())), restored(small, unused),
              restored(whole)]
    for each in (world, *others):
        run(each, 30)
    assert {each.state_hash() for each in others} == {world.state_hash()}


def test_a_world_without_the_static_geometry_refuses_and_stays_as_it_was():
    small = Snapshot.from_bytes(to_bytes(level(hills()), static_geometry=False))
    for world in (level(), level(hills(seed=1))):
        before = to_bytes(world)
        with pytest.raises(ValueError, match="static geometry that this world lacks"):
            world.restore(small)
        assert to_bytes(world) == before


def test_a_mesh_that_the_world_has_is_not_built_again():
    world = level(hills())
    (built,), points = world.snapshot()._geometries, world.shapes[0].points
    restored(to_bytes(level(hills())), world)
    assert world.snapshot()._geometries[0] is built and world.shapes[0].points is points


def test_plain_handles_are_copied_and_others_stay_with_the_world():
    loop = []
    loop.append(loop)
    plain = [None, "ü\ud800", -(10**5000), 1.0, True, b"\0" * 99, np.int16(3), (1, [2, {3}]),
             {"id": frozenset("ab"), 4: float("inf")}]
    others = [threading.Lock(), lambda: 0, [object()], loop, model.Material(), np.zeros(3)]
    world = new_world()
    for handle in plain + others:
        world.add_body(handle=handle)
    data = to_bytes(world)
    found = [body.handle for body in restored(data).bodies]
    assert found == plain + [None] * len(others)
    assert list(map(type, found[:len(plain)])) == list(map(type, plain))
    world.remove_body(len(plain))
    world.add_body(handle=object())
    kept = [body.handle for body in restored(data, world).bodies[len(plain):]]
    assert list(map(id, kept)) == list(map(id, [None, *others[1:]]))


class Door(joints.HingeJoint):
    pass


def test_the_caller_s_joint_works_on_and_may_be_a_subclass_with_attributes():
    world = new_world()
    door = world.add_joint_constraint(
        Door(-1, add(world, Shape.box()), (0, 0, 0), Z, motor_speed=2, motor_torque=90))
    door.label, door.on_open, door.world, door.itself = "front", print, world, door
    data = to_bytes(world)
    door.motor_speed = 5
    run(restored(data, world), 30)
    assert world.joint_constraints == [door] and door.angle_rate(world) == pytest.approx(2)
    (twin,) = restored(data).joint_constraints
    assert (type(twin), twin.label, hasattr(twin, "on_open")) == (Door, "front", False)


def test_state_that_has_no_encoding_is_an_error():
    world = new_world()
    world._internals.forces.pending[0] = object()
    with pytest.raises(TypeError, match=r"cannot hold a builtins\.object"):
        to_bytes(world)


def test_damaged_truncated_and_foreign_bytes_are_refused():
    world = new_world()
    add_floor(world), add(world, Shape.box())
    data, rng = to_bytes(world), random.Random(0)
    bad = [b"", data + b"\0", data * 2, pickle.dumps(world.snapshot()), rng.randbytes(len(data)),
           "text", None, 5]
    for at in (*range(100), *rng.sample(range(len(data)), 200), len(data) - 1):
        bad += [data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1:]]
    for each in bad:
        with pytest.raises(ValueError, match=r"data (is (not a snap|trunc|damaged|too long)|must)"):
            Snapshot.from_bytes(each)
    for same in (bytearray(data), memoryview(data)):
        assert pickle.loads(pickle.dumps(Snapshot.from_bytes(same))).to_bytes() == data


def test_the_bytes_of_another_build_are_refused(monkeypatch):
    data = to_bytes(new_world())
    monkeypatch.setattr(_snapshots, "_BUILD", (*_snapshots._BUILD, 8))
    with pytest.raises(ValueError, match="another build"):
        Snapshot.from_bytes(data)


@pytest.mark.parametrize("old, new, message", [
    ('"omi_physics.model.bodies","Motion"', '"this","Motion"', "import this"),
    ('"omi_physics.model.bodies","Motion"', '"threading","Thread"', "damaged"),
    ('"omi_physics.model.bodies","Motion"', '"omi_physics.world","PhysicsWorld"', "damaged"),
    ('bodies","Motion"', 'bodies","Motion","Gait"', "define that subclass of Motion"),
    ('["geometry","box"', '["geometry","extent"', "damaged"),
    ('["tuple"', '["tuple",[0]', "damaged")])
def test_only_classes_of_data_are_made_and_nothing_is_imported(old, new, message):
    world = new_world()
    add(world, Shape.box())
    contents, before = world.snapshot()._contents(), to_bytes(world)
    data = _snapshot_format.pack(contents._replace(records=contents.records.replace(old, new)),
                                 _snapshot_format.build_digest(_snapshots._BUILD), True)
    with pytest.raises(ValueError, match=message):
        restored(data, world)
    assert "this" not in sys.modules and to_bytes(world) == before
