"""Tests that results are bit-identical across SIMD widths, thread counts, forks and restores."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import hash_scenes
from support.hash_scenes import SCENES, STEPS, hash_after
from support.worlds import DT, add, add_floor, new_world

from omi_physics import ENGINE_REVISION
from omi_physics.model import Shape

RECORDED_REVISION = 6
RECORDED = {  # on x86-64 Linux, by `python -m support.hash_scenes`
    "pyramid": "ada30acaef8d4df2",
    "rubble": "38fa9eaaf11145c9",
    "mechanisms": "9be66425271388f5",
    "shooting_range": "57dba0760d79d38b",
    "dormitory": "aeddf14f95726f49",
    "crowd": "194d866395bc6aff",
    "chain_heap": "ec16d0ac5d639c53",
    "hillside": "1848cb2d8cd9b6e6",
    "harbour": "44744a33a4220738",
    "gearboxes": "96d2d38179419668",
}

each_scene = pytest.mark.parametrize("name", SCENES)


def python(*arguments, **environment):
    """What a fresh process prints."""
    return subprocess.run([sys.executable, *arguments], cwd=Path(hash_scenes.__file__).parents[1],
                          env=os.environ | environment, capture_output=True, text=True,
                          check=True).stdout


@pytest.fixture(scope="module")
def expected():
    return hash_scenes.hashes(threads=1)


def test_every_machine_gives_the_recorded_hashes(expected):
    assert (ENGINE_REVISION, expected) == (RECORDED_REVISION, RECORDED)


def test_the_narrowest_kernels_in_a_fresh_process_give_the_same_hashes(expected):
    narrow = {"OMI_SIM_SIMD": "baseline", "PYTHONHASHSEED": "7"}
    simd = python("-c", "import omi_physics; print(omi_physics.PhysicsWorld().simd)", **narrow)
    lines = python("-m", "support.hash_scenes", **narrow).splitlines()
    assert simd.strip() == "baseline"
    assert dict(line.split() for line in lines) == expected


@pytest.mark.parametrize("threads", [2, 5])
def test_the_thread_count_does_not_change_the_hashes(expected, threads):
    assert hash_scenes.hashes(threads) == expected


@each_scene
def test_a_restored_world_goes_on_the_same(expected, name):
    world = SCENES[name]()
    hash_after(world, STEPS - 15)
    saved = world.snapshot()
    world.threads = 3
    world.remove_body(world.body_count - 1)
    add(world, Shape.sphere(2), (0, 1, 0))
    assert hash_after(world, 15) != expected[name]
    world.restore(saved)
    for _ in range(15):  # one by one, where `expected` took them all in one call
        world.step(DT)
    assert world.state_hash() == expected[name]


def test_worlds_that_step_side_by_side_do_not_disturb_each_other(expected):
    names = ["mechanisms", "dormitory", "shooting_range"]
    with ThreadPoolExecutor(len(names)) as pool:
        found = list(pool.map(hash_after, [SCENES[name]() for name in names]))
    assert found == [expected[name] for name in names]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_thread_pool_survives_a_fork(expected):
    world = SCENES["pyramid"]()
    world.threads = 3
    hash_after(world, STEPS - 10)
    child = os.fork()
    if child == 0:
        same = False
        try:
            signal.alarm(60)  # a pool that waits for its parent's threads would hang
            same = hash_after(world, 10) == expected["pyramid"]
            del world
        finally:
            os._exit(0 if same else 1)
    assert hash_after(world, 10) == expected["pyramid"]
    assert os.waitpid(child, 0)[1] == 0


def test_a_pile_of_compounds_resumes_in_another_process(tmp_path):
    world = new_world()
    add_floor(world)
    ell = Shape.compound(
        [(Shape.box((0.6, 0.2, 0.2)),), (Shape.box((0.2, 0.4, 0.2)), (0.2, 0.3, 0))]
    )
    for k in range(6):
        add(world, ell, (0.05 * k, 0.5 + 0.7 * k, 0.03 * k))
    saved = [pickle.dumps(world)]
    hash_after(world, 60)
    (tmp_path / "worlds").write_bytes(pickle.dumps([*saved, pickle.dumps(world)]))
    script = """import pickle, sys
for world in map(pickle.loads, pickle.load(open(sys.argv[1], "rb"))):
    world.record(1 / 60, 180 - world.step_count, [])
    print(world.state_hash())"""
    assert python("-c", script, tmp_path / "worlds").split() == [hash_after(world, 120)] * 2


@pytest.mark.parametrize("column", ["position", "linear_velocity", "angular_velocity"])
def test_the_hash_sees_the_last_bit(column):
    world = new_world()
    add(world, Shape.sphere(), (1, 1, 1), velocity=(1, 1, 1), angular_velocity=(1, 1, 1))
    before = world.state_hash()
    getattr(world, column)[0, 2] = np.nextafter(1, 2)
    assert world.state_hash() != before
