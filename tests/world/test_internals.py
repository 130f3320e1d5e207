"""Tests that a restore resets each internal part of a world, and that the parts stay private."""

import ast
import copy
import gc
import inspect
import pickle
import re
import weakref
from pathlib import Path

import pytest
from support.worlds import DT, Z, add, add_floor, new_world, run

from omi_physics import PhysicsWorld, joints, model
from omi_physics.gravity import GravityVolume
from omi_physics.model import Shape
from omi_physics.world import Snapshot

ROOT = Path(__file__).parents[2]

# What a restore leaves alone: the caller's own things, caches, and a counter that only rises.
NOT_RESTORED = {
    "events": {"log", "log_events", "contact_listeners", "trigger_listeners", "joint_listeners"},
    "hooks": {"pair_rule", "contact_filter", "platform_filter"},
    "filters": {"_query"},
    "digests": {"entries"},
    "shapes": {"_colliders", "_unit_inertias"},
    "joints": {"_last_serial", "lineage", "_is_copy"},
}


class Level(PhysicsWorld):
    def __init__(self, name):
        super().__init__()
        self.name, self.steps, self.events = name, [], []

    def step(self, dt):
        self.steps.append(dt)
        super().step(dt)

    def report_contact_events(self, events):
        self.events += [event.phase for event in events]
        super().report_contact_events(events)


def parts_of(world):
    """Leaves out the wholly compiled parts, whose only state is in the core."""
    return {name: part for name, part in vars(world._internals).items()
            if name not in ("lock", "engine", "drives", "remover")}


def attributes(part):
    """Those of a part's compiled half are descriptors of its class."""
    compiled = [name for name, member in inspect.getmembers(type(part), inspect.isgetsetdescriptor)
                if not name.startswith("__")]
    return vars(part) | {name: getattr(part, name) for name in compiled}


def contents(world):
    """A shallow copy of each attribute of each part, except those that are other parts."""
    links = set(map(id, vars(world._internals).values()))
    return {(name, key): copy.copy(value) if isinstance(value, list | dict | set) else repr(value)
            for name, part in parts_of(world).items() for key, value in attributes(part).items()
            if id(value) not in links and key not in NOT_RESTORED.get(name, ())}


def change_tables(world):
    """Interns an entry in each table, and leaves places free in each."""
    internals, key = world._internals, world.body_count
    material = internals.materials.intern(key, model.Material)
    filter = internals.filters.intern(key, model.CollisionFilter)
    compound = Shape.compound([model.ShapePart(Shape.box(), physicsMaterial=material)])
    world.add_body(None, model.Collider(world.add_shape(compound), material, filter))
    world.add_gravity_volume(GravityVolume(model.Gravity("shaped", shape=Shape.box())))


def free_entries(world):
    count = 2 * world.body_count
    names = [(f"spare {k}",) for k in range(count)]
    for material in [world.add_material(model.Material()) for _ in names]:
        world.remove_material(material)
    for filter in [world.add_filter(model.CollisionFilter(name)) for name in names]:
        world.remove_filter(filter)
    many = world.add_shape(Shape.compound([(Shape.box(),)] * count))
    world.remove_body(world.add_body(None, model.Collider(many)))
    for shape in [many, *(world.add_shape(Shape.box()) for _ in names)]:
        world.remove_shape(shape)


def change_everything(world):
    material = world.add_material(model.Material())
    world.set_pair_friction(material, material, 0.3, 0.2)
    world.add_filter(model.CollisionFilter((), [f"system {len(world.filters)}"], (), True))
    world.add_joint(model.Joint())
    change_tables(world)
    a, b, c, d, e = (add(world, Shape.box(), (3 * k, 2, 0)) for k in range(5))
    world.attach(world.add_body(), a)
    hinges = [world.add_joint_constraint(joints.HingeJoint(*ends, (1, 2, 0), Z))
              for ends in ((a, b), (-1, a), (-1, b))]
    world.add_coupling(joints.JointCoupling(*hinges[:2], ratio=2))
    spares = [world.add_joint_constraint(joints.HingeJoint(-1, c, (6, 2, 0), Z))
              for _ in range(len(world.couplings))]
    for coupling in [world.add_coupling(joints.JointCoupling(hinges[2], each, ratio=2))
                     for each in spares]:
        world.remove_coupling(coupling)
    world.set_water(model.Water(level=-world.body_count))
    world.remove_joint_constraint(world.add_joint_constraint(joints.BallJoint(a, b, (1, 2, 0))))
    world.add_gravity_volume(GravityVolume(model.Gravity(gravity=1)))
    world.gravity.gravity += 1
    world.contact_solver.slop /= 2
    for name in ("fixed_dt", "max_frame", "sleep_linear_speed", "sleep_angular_speed", "sleep_time",
                 "default_linear_damping", "default_angular_damping"):
        setattr(world, name, getattr(world, name) + 0.001)
    world.gpu_threshold += 1
    world.joint_iterations += 1
    world.sleep_enabled, world.report_persist = not world.sleep_enabled, not world.report_persist
    world.contact_reporting = "flagged" if world.contact_reporting == "all" else "all"
    world.backend = type(world.backend)()
    world.advance(0.03)
    world.report_contacts(a), world.set_scale(a, 2), world.apply_force(b, (1, 0, 0))
    world.set_motion_type(c, model.STATIC), world.sleep(d), world.remove_body(e)
    free_entries(world)


def test_every_attribute_of_every_part_goes_back_and_the_snapshot_stays_as_it_was():
    world = new_world()
    change_everything(world)
    saved, before = world.snapshot(), contents(world)
    for _ in range(2):
        change_everything(world)
        weld = joints.FixedJoint(-1, add(world, Shape.sphere(), (0, 9, 0)))
        world.remove_joint_constraint(world.add_joint_constraint(weld))
        changed = {key for key, value in contents(world).items() if value != before[key]}
        assert before.keys() - changed == {
            ("settings", "_integrator"), ("events", "in_callback"), ("events", "_pending_events"),
            ("hooks", "running"), ("couplings", "_joints")}
        world.restore(saved)
        assert contents(world) == before


def test_every_attribute_of_every_part_is_carried_by_bytes():
    def kinds(world):
        return {key: (type(value), len(value) if isinstance(value, list | dict | set) else None)
                for key, value in contents(world).items()}

    world, other = new_world(), new_world()
    change_everything(world)
    other.restore(Snapshot.from_bytes(data := world.snapshot().to_bytes()))
    assert kinds(other) == kinds(world) and other.snapshot().to_bytes() == data


def test_a_restore_leaves_the_caller_s_attributes_alone():
    world = PhysicsWorld()
    world.score = 1
    saved = world.snapshot()
    world.score = 2
    world.restore(saved)
    assert world.score == 2


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_copy_of_a_subclass_has_its_class_and_its_own_attributes(duplicate):
    world = Level("cellar")
    world.step(DT)
    twin = duplicate(world)
    twin.step(DT)
    assert (type(twin), twin.name, twin.steps, world.steps) == (Level, "cellar", [DT, DT], [DT])


def test_a_subclass_sees_the_steps_and_the_events():
    world = Level("cellar")
    add_floor(world)
    crate = add(world, Shape.box(), (0, 0.5, 0))
    world.add_contact_listener(lambda event: None)
    world.advance(2 * DT), world.record(DT, 3, [])
    world.remove_body(crate)
    assert (world.steps, world.events) == ([DT] * 5, ["begin", "end"])


def test_a_world_is_freed_without_the_cycle_collector():
    world = new_world()
    change_everything(world), run(world, 2)
    references = [weakref.ref(each) for each in (world, *parts_of(world).values())]
    gc.disable()
    try:
        del world
        assert [each() for each in references if each()] == []
    finally:
        gc.enable()


def private_uses(source):
    """Each use of a private member of a world or of its parts, other than the handle."""
    world = PhysicsWorld()
    holders = [world, world._internals, *parts_of(world).values()]
    private = {name for each in holders for name in dir(each) if re.match("_[a-z]", name)}
    private.remove("_internals")
    return [ast.unparse(node) for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.Attribute) and node.attr in private
            and re.search(r"(world|core|internals(\.\w+)?)$", ast.unparse(node.value))]


def test_the_search_finds_private_uses_and_allows_the_handle():
    source = "self.world._participants, w._internals.bodies._free_rows, world._internals.lock"
    assert private_uses(source) == ["self.world._participants", "w._internals.bodies._free_rows"]


def test_the_rest_of_the_library_uses_only_the_handle():
    assert {name for name in dir(PhysicsWorld()) if re.match("_[a-z]", name)} == {
        "_internals", "_participants"}
    paths = [path for folder in ("omi_physics", "cli", "benchmarks", "tools")
             for path in (ROOT / folder).rglob("*.py")
             if path.parent != ROOT / "omi_physics" / "world"]
    assert len(paths) > 100
    assert [f"{path.name}: {use}" for path in paths
            for use in private_uses(path.read_bytes())] == []
