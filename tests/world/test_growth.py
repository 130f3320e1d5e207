"""Tests the removal of shapes, materials and filters, and that a world in use does not grow."""

import gc
import inspect
import itertools
import pickle
import random

import pytest
from pytest import approx
from support.worlds import DT, Z, add, add_floor, new_world, run

from omi_physics import joints, load_scene, model, queries
from omi_physics.character import CharacterController
from omi_physics.engines import new_world as world_on_engine
from omi_physics.gravity import GravityVolume
from omi_physics.model import Collider, CollisionFilter, Material, Motion, Shape, ShapePart
from omi_physics.model.vehicles import CraftWheel
from omi_physics.omi_gltf import save_world
from omi_physics.planar import Circle, PhysicsWorld2D
from omi_physics.raycast import raycast
from omi_physics.vehicle import Craft

DOWN = (0, -1, 0)


def live(table):
    return sum(entry is not None for entry in table)


def reachable_from(world):
    """Counts the references in all that a world holds, short of classes, modules and functions."""
    seen, waiting, count = {}, [world], 0
    while waiting:
        for each in gc.get_referents(waiting.pop()):
            count += 1
            if id(each) not in seen and not callable(each) and not inspect.ismodule(each):
                seen[id(each)] = each
                waiting.append(each)
    return count


def size(world):
    return len(pickle.dumps(world.snapshot()))


@pytest.mark.parametrize("kind, make", [
    ("shape", Shape.box), ("material", Material), ("filter", CollisionFilter)])
def test_an_entry_goes_once_no_body_has_it_and_its_index_is_used_again(kind, make):
    world = new_world()
    put, remove = getattr(world, f"add_{kind}"), getattr(world, f"remove_{kind}")
    first, second, third = (put(make()) for _ in range(3))
    fields = {"shape": world.add_shape(Shape.sphere()), "material": -1, "filter": -1}
    collider = Collider(*(fields | {kind: second}).values())
    rows = world.add_bodies(Motion(), collider, [(0, 0, 0), (5, 0, 0)])
    for row in rows:
        with pytest.raises(ValueError, match=f"is 1, a {kind} in use by body {row}"):
            remove(second)
        world.remove_body(row)
    remove(third), remove(second)
    assert [entry is None for entry in getattr(world, f"{kind}s")[:3]] == [False, True, True]
    for stale in (lambda: remove(second), lambda: world.add_body(Motion(), collider)):
        with pytest.raises(ValueError, match=f"is 1, a {kind} that has been removed"):
            stale()
    for bad in (-1, 99, 0.0, None):
        with pytest.raises(ValueError, match="index"):
            remove(bad)
    assert world.live_body_count == 0 and [put(make()), put(make())] == [second, third]


def test_a_reused_index_has_nothing_of_the_old_entry():
    world = new_world()
    ice, floor = world.add_material(Material(0, 0)), world.add_material(Material(0.5, 0.5))
    world.add_body(None, Collider(world.add_shape(Shape.plane()), floor))
    world.set_pair_friction(ice, floor, 0, 0)
    old = Collider(world.add_shape(Shape.sphere(3)), ice,
                   world.add_filter(CollisionFilter(("ghost",), ("nothing",))))
    world.remove_body(world.add_body(Motion(), old))
    world.remove_shape(old.shape), world.remove_material(ice), world.remove_filter(0)
    new = Collider(world.add_shape(Shape.box()), world.add_material(Material(0.5, 0.5)),
                   world.add_filter(CollisionFilter(("crate",))))
    assert new == old and world.pair_friction == {}
    row = world.add_body(Motion(linearVelocity=(2, 0, 0)), new, position=(0, 0.5, 0))
    run(world, 60)
    assert world.position[row] == approx((2 * 2 / (2 * 0.5 * 9.81), 0.5, 0), abs=0.01)
    assert world.mass_properties(row).moments == approx((1 / 6,) * 3)


def test_a_body_that_is_described_like_the_last_gets_what_the_description_now_means():
    world, motion = new_world(), Motion()
    collider = Collider(world.add_shape(Shape.box()))
    rows = [world.add_body(motion, collider, handle=name) for name in ("a", None, "c")]
    world.set_mass(rows[0], 5)
    assert [(body.handle, body.mass.mass) for body in world.bodies] == [
        ("a", 5), (None, 1), ("c", 1)]
    for row in rows:
        world.remove_body(row)
    world.remove_shape(0)
    with pytest.raises(ValueError, match="has been removed"):
        world.add_body(motion, collider)
    world.add_shape(Shape.sphere(1))
    assert world.mass_properties(world.add_body(motion, collider)).moments == approx((0.4,) * 3)
    motion.mass = 3.0
    assert world.mass_properties(world.add_body(motion, collider)).mass == 3
    world.default_linear_damping = 0.5
    row = world.add_body(motion, collider)
    assert world.linear_damping[row] == 0.5


def test_edits_triggers_compounds_and_wheels_count_as_users():
    world = new_world()
    material, filter = world.add_material(Material()), world.add_filter(CollisionFilter())
    compound = world.add_shape(Shape.compound([ShapePart(Shape.box(), physicsMaterial=material)]))
    row = world.add_body(Motion(), Collider(compound), model.Trigger(compound, filter))
    world.set_shape(row, world.add_shape(Shape.box()))
    for remove in (world.remove_shape, world.remove_filter):
        with pytest.raises(ValueError, match="in use by body 0"):
            remove(0)
    world.remove_body(row)
    with pytest.raises(ValueError, match="in use by a part of shape 0"):
        world.remove_material(material)
    world.remove_shape(compound)
    craft = Craft(world, add(world, Shape.box()), None, [CraftWheel(physicsMaterial=0)])
    with pytest.raises(ValueError, match="in use by a wheel of body 0"):
        world.remove_material(material)
    world.remove_body(craft.body), world.remove_material(material), world.remove_filter(filter)
    assert live(world.materials) == live(world.filters) == 0


def test_a_scaled_copy_is_shared_and_goes_with_its_last_user():
    world = new_world()
    box = world.add_shape(Shape.box())
    a, b = world.add_bodies(Motion(), Collider(box), [(0, 0, 0), (5, 0, 0)])
    world.set_scale(a, 2), world.set_scale(b, 2)
    with pytest.raises(ValueError, match="in use by body 0"):
        world.remove_shape(box)
    with pytest.raises(ValueError, match="size"):
        world.set_scale(a, 1e-12)
    assert live(world.shapes) == 2
    world.remove_body(a)
    assert raycast(world, (5, 9, 0), DOWN).distance == approx(8)
    for k in range(50):
        world.set_scale(b, 3 + k)
    assert (live(world.shapes), len(world.shapes)) == (2, 3)
    world.set_scale(b, 1)
    assert live(world.shapes) == 1


def test_a_restore_brings_back_what_was_removed_and_its_users():
    world = new_world()
    add_floor(world)
    row = add(world, Shape.cylinder(), (0, 2, 0), material=Material(restitution=0.9))
    world.set_scale(row, 0.5)
    saved = world.snapshot()
    run(world, 60)
    expected = world.state_hash()
    world.remove_body(row), world.remove_shape(1), world.remove_material(0)
    add(world, Shape.sphere(9), material=Material())
    gc.collect()
    world.restore(saved)
    run(world, 60)
    assert world.state_hash() == expected and world.shapes[1].type == "cylinder"
    with pytest.raises(ValueError, match="in use"):
        world.remove_shape(1)
    world.remove_body(row)
    assert live(world.shapes) == 2


def test_a_listener_may_remove_a_body_with_its_shape():
    world = new_world()
    add_floor(world)
    corners = list(itertools.product((-0.5, 0.5), repeat=3))
    rows = [add(world, Shape.convex(corners), (0, 0.6 + 1.1 * k, 0)) for k in range(4)]

    def shatter(event):
        if event.a.index == 0 and world.alive(event.b):
            shape = world.collider_shape[event.b.index]
            world.remove_body(event.b.index), world.remove_shape(shape)

    world.add_contact_listener(shatter)
    run(world, 120)
    assert not any(world.bodies[row] for row in rows) and live(world.shapes) == 1


@pytest.mark.parametrize("seed", range(4))
def test_filters_that_come_and_go_meet_as_the_model_says(seed):
    rng, world, rows = random.Random(seed), new_world(), {}
    ball = world.add_shape(Shape.sphere())

    def random_filter():
        lists = (tuple(rng.sample("abcdefgh", rng.randrange(3))) for _ in range(3))
        return CollisionFilter(*lists, rng.random() < 0.5)

    rows[world.add_body(Motion(), Collider(ball))] = CollisionFilter()
    for _ in range(150):
        if len(rows) > rng.randrange(1, 8):
            del rows[row := rng.choice(sorted(rows)[1:])]
            index = world.collider_filter[row]
            world.remove_body(row), world.remove_filter(index)
        else:
            filter = random_filter()
            rows[world.add_body(Motion(), Collider(ball, -1, world.add_filter(filter)))] = filter
        query = random_filter()
        assert queries.overlap_point(world, (0, 0, 0), filter=query) == [
            row for row in sorted(rows) if query.collides_with(rows[row])]
        assert {each[:2] for each in world.overlaps()} == {
            (a, b) for a, b in itertools.combinations(sorted(rows), 2)
            if rows[a].collides_with(rows[b])}


def test_a_world_with_removed_entries_saves(tmp_path):
    world = new_world()
    world.add_material(Material()), world.add_filter(CollisionFilter(("gone",)))
    row = add(world, Shape.box(), material=Material(0.2, 0.1), group=CollisionFilter(("kept",)))
    world.remove_material(0), world.remove_filter(0)
    save_world(world, tmp_path / "world.glb")
    loaded = load_scene(tmp_path / "world.glb").world
    assert loaded.material_for(loaded.collider_material[row]).dynamicFriction == 0.1
    assert loaded.filter_for(loaded.collider_filter[row]).collisionSystems == ("kept",)


def spawn(world, k):
    """Adds a body that shares nothing with any other, and removes the oldest of 20."""
    if world.live_body_count > 20:
        body = world.bodies[row := 1 + k % 20]
        shape = body.tuning.unscaled_shapes[0]
        world.remove_body(row), world.remove_shape(shape)
        world.remove_material(body.collider.physicsMaterial)
        world.remove_filter(body.collider.collisionFilter)
    row = add(world, Shape.sphere(0.4 + k * 1e-6), (3 * (k % 20), 0.5, 0), material=Material(),
              group=CollisionFilter((f"player {k:05}",)))
    world.set_scale(row, 1.1)
    world.set_pair_friction(world.collider_material[row], -1, 0.1, 0.1)
    world.add_joint_constraint(joints.HingeJoint(-1, row, (3 * (k % 20), 0.5, 0), Z))


def query(world, k):
    raycast(world, (0, 9, 0), DOWN, filter=CollisionFilter((), None, (f"player {k}",)))


def move_gravity(world, k):
    world.gravity_volumes[:] = [GravityVolume(model.Gravity("shaped", k, shape=Shape.box()))]


def move_centre(world, k):
    row = 1 if k else add(world, Shape.box(), (0, 9, 0), gravityFactor=0)
    world.set_mass(row, center=(k * 1e-4, 0, 0))


def come_and_go(world, k):
    walker = CharacterController(world, position=(0, 1, 0), body=True)
    walker.caps.radius += k * 1e-4
    walker.update(DT)
    walker.remove()


def cycle_solids(world, k):
    points = [(0, 0, 0), (1 + k * 1e-4, 0, 0), (0, 1, 0), (0, 0, 1)]
    hull = Shape.convex(points)
    shape = world.add_shape([hull, Shape.trimesh(points, [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]),
                             Shape.compound([(hull,), (Shape.box(), (2, 0, 0))])][k % 3])
    row = world.add_body(Motion(), Collider(shape), model.Trigger(shape))
    world.set_scale(row, 2), world.set_water(model.Water(level=k), row)
    world.step(DT)
    world.remove_body(row), world.remove_shape(shape)


def cycle_gears(world, k):
    shape = world.add_shape(Shape.box())
    rows = world.add_bodies(Motion(), Collider(shape), [(0, 3, 0), (3, 3, 0)])
    hinges = [world.add_joint_constraint(joints.HingeJoint(-1, row, world.position[row], Z))
              for row in rows]
    world.add_coupling(joints.JointCoupling(*hinges, ratio=2))
    world.joint_group(hinges[:1]).stiffness = 1 + k
    world.step(DT)
    world.remove_body(rows[0]), world.remove_body(rows[1]), world.remove_shape(shape)


def cycle_solid_characters(world, k):
    walker = CharacterController(world, position=(0, 1, 0), mass=80)
    walker.caps.radius += k * 1e-4
    listener = [].append
    world.add_contact_listener(listener)
    walker.update(DT), world.step(DT)
    walker.remove(), world.remove_contact_listener(listener)


def dig(world, k):
    if not k:
        add(world, Shape.heightfield([[0.0] * 33] * 33, (8, 8)), type=model.STATIC)
    world.set_heights(1, (k % 30, 5), [[k / 1000] * 3] * 3)


TURNS = [spawn, query, move_gravity, move_centre, come_and_go, cycle_solids, cycle_gears,
         cycle_solid_characters, dig]


@pytest.mark.parametrize("turn", TURNS)
def test_a_world_in_use_keeps_no_more_python_objects(turn):
    world, counts = new_world(), []
    add_floor(world)
    for k in range(256):
        turn(world, k)
        world.step(DT)
        if k % 128 == 127:
            gc.collect()
            counts.append(reachable_from(world))
    assert counts[1] - counts[0] < 64  # a leak would give at least one in each of 128 turns


@pytest.mark.parametrize("turn", TURNS)
def test_a_world_in_use_stays_the_same_size(turn):
    world, sizes = new_world(), []
    add_floor(world)
    for k in range(600):
        turn(world, k)
        world.step(DT)
        if k % 300 == 299:
            gc.collect()
            shapes = world._internals.shapes
            assert all(len(cache) <= 16 for cache in shapes._unit_inertias.values())
            sizes.append((size(world), len(world.shapes), len(world.materials), len(world.filters),
                          len(world.snapshot()._geometries), len(shapes._colliders)))
    assert sizes[1][1:] == sizes[0][1:] and sizes[1][0] == approx(sizes[0][0], abs=100)


def test_a_2d_world_frees_what_its_bodies_had():
    world = PhysicsWorld2D()
    for k in range(1, 50):
        row = world.add_body(Circle(k), material=Material(k), filter=CollisionFilter((f"{k}",)))
        area = world.add_area(Circle(k))
        world.set_shape(row, Circle(k + 1)), world.set_material(row, Material(k + 0.5))
        with pytest.raises(IndexError):
            world.set_shape(99, Circle(k))
        world.remove_body(row), world.remove_body(area)
    for table in (world.core.shapes, world.core.materials, world.core.filters):
        assert len(table) <= 3 and live(table) == 0


def test_only_the_latest_accuracy_limits_of_removed_bodies_are_kept():
    world = new_world()
    add_floor(world)
    lid = add(world, Shape.box((9, 1, 9)), type=model.KINEMATIC, velocity=(0, -1, 0))
    for _ in range(4):
        world.place_body(lid, (0, 0.7, 0))
        refs = [world.ref(add(world, Shape.box((0.2,) * 3), (k % 10 / 2 - 2, 0.1, k // 10 / 2 - 2)))
                for k in range(81)]
        run(world, 9)
        for ref in refs[1:]:
            world.remove_body(ref.index)
    limits = world.accuracy_limits()
    gone = [limit.body for limit in limits if not world.alive(limit.body)]
    assert len(gone) == 256 and refs[-1] in gone
    assert len({(limit.body, limit.cause) for limit in limits}) == len(limits) > 256


def test_another_engine_lets_go_of_removed_shapes():
    pytest.importorskip("rapier3d")
    world = world_on_engine("rapier")
    for k in range(1, 20):
        shape = world.add_shape(Shape.sphere(k))
        row = world.add_body(Motion(), Collider(shape))
        assert raycast(world, (0, 50, 0), DOWN).distance == approx(50 - k, abs=1e-3)
        world.remove_body(row), world.remove_shape(shape)
    gc.collect()
    assert len(world.shapes) == 1 and not world._internals.simulation.stepper._shapes
