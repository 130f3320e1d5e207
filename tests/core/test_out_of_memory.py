"""Tests that the core raises MemoryError under a cap on memory, and never aborts."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.memory_caps import needs_memory_cap

from omi_physics._core.api import guard

CORE = Path(__file__).resolve().parents[2] / "omi_physics" / "_core"

PRELUDE = """
import contextlib, resource
import numpy as np
from support.worlds import DT, G, add, add_floor, join, lock, new_world
from omi_physics import model, queries, raycast
from omi_physics.character import CharacterController
from omi_physics.model import Shape

@contextlib.contextmanager
def running_out(spare=8 << 20):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as usage:
        used = int(usage.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, limits[1]))
    try:
        yield
    except MemoryError:
        return
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    raise AssertionError("memory did not run out")

def falls_freely(world, body):
    world.step(DT)
    return abs(world.linear_velocity[body][1] + G * DT) < 1e-6

world = new_world()
ball = add(world, Shape.sphere(), (0, 100, 0))
saved = world.snapshot()
"""
# What only adds to a world, or reads it, leaves it as it was.
KEPT = {
    "add_body": """
with running_out():
    while True:
        count = world.body_count
        world.add_body(position=(count, 0, 0))
assert world.body_count == count == len(world.position)
assert world.add_body() == count
""",
    "add_bodies": """
box, positions = model.Collider(world.add_shape(Shape.box())), np.zeros((50_000, 3))
with running_out(24 << 20):
    world.add_bodies(None, box, positions=positions)
assert world.body_count == 1 == len(world.position)
""",
    "add_joint": """
others = world.add_bodies(model.Motion(), None, positions=np.zeros((2, 3))).tolist()
with running_out(2 << 20):
    while True:
        join(world, *others, lock((0, 1, 2), (0, 1, 2)), collide=True)
""",
    "mesh": """
from omi_physics._core.api import geometry
points = np.random.default_rng(0).random((1000, 3))
triangles = np.random.default_rng(0).integers(0, 1000, (200_000, 3), np.int32)
with running_out():
    geometry.mesh(points, triangles)
""",
    "hull": """
from omi_physics._core.api import geometry
points = np.random.default_rng(0).normal(size=(100_000, 3))
points /= np.linalg.norm(points, axis=1)[:, None]
with running_out(6 << 20):
    geometry.hull(points)
""",
    "snapshot": """
world.add_bodies(None, None, positions=np.zeros((30_000, 3)))
with running_out():
    world.snapshot()
""",
}
CROWD = """
box = model.Collider(world.add_shape(Shape.box()))
world.add_bodies(model.Motion(), box, positions=np.zeros((1000, 3)))
"""
LEVEL = """
box = model.Collider(world.add_shape(Shape.box()))
walker = CharacterController(world, position=(0, 5, 0))
world.add_bodies(None, box, positions=np.random.default_rng(0).random((60_000, 3)) * 90)
"""
# A failure in the middle of a change loses the world, until a snapshot is restored.
LOST = {
    "step": CROWD + "with running_out(): world.step(DT)",
    "threaded step": CROWD + "world.threads = 3\nwith running_out(48 << 20): world.step(DT)",
    "record": CROWD + "with running_out(): world.record(DT, 5, [ball])",
    "hooked step": CROWD + "world.apply_force(ball, (1, 0, 0))\nwith running_out(): world.step(DT)",
    "ray": LEVEL + "with running_out(1 << 18): raycast.raycast(world, (0, 0, 0), (1, 1, 1))",
    "overlap": LEVEL + "with running_out(1 << 18): queries.overlap_point(world, (1, 1, 1))",
    "character": LEVEL + "with running_out(1 << 18): walker.update(DT)",
}
RESTORED = """
try:
    world.step(DT)
except MemoryError as error:
    assert "restore a snapshot" in str(error)
else:
    raise AssertionError("a half-changed world was stepped")
world.restore(saved)
"""


def run_script(text):
    script = f"{PRELUDE}{text}\nassert falls_freely(world, ball)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr


@needs_memory_cap
@pytest.mark.parametrize("name", KEPT)
def test_an_addition_that_does_not_fit_leaves_the_world_usable(name):
    run_script(KEPT[name])


@needs_memory_cap
@pytest.mark.parametrize("name", LOST)
def test_a_world_that_is_left_half_changed_refuses_work_until_it_is_restored(name):
    run_script(LOST[name] + RESTORED)


def test_every_module_that_python_calls_is_guarded():
    called = {
        ".".join(path.relative_to(CORE.parents[1]).with_suffix("").parts)
        for path in CORE.rglob("*.pyx")
        if re.search(r"^ *(cp)?def [a-z]", path.read_text("utf-8"), re.MULTILINE)
    }
    assert called
    for name in called:
        source = (CORE.parents[1] / f"{name.replace('.', '/')}.pyx").read_text("utf-8")
        assert source.endswith("\nguard_module(globals())\n"), name
        module = importlib.import_module(name)
        for public in re.findall(r"^(?:def|cdef class) (\w+)", source, re.MULTILINE):
            assert getattr(module, public) in guard.GUARDED, (name, public)
