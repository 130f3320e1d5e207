"""Measures memory and the size of a snapshot while bodies of their own sizes come and go.

The exit status is 1 if either grows by more than its goal after the first tenth of the run.
"""

from __future__ import annotations

import argparse
import random
import sys
import time
from collections import deque

from omi_physics import PhysicsWorld
from omi_physics.model import Collider, Motion, Shape
from omi_physics.world import Snapshot

from .measure import kilobytes

ALIVE, SPAWNS_PER_STEP = 200, 10
MEMORY_GOAL, SNAPSHOT_GOAL = 1.02, 1.15  # the most that each may be, over its first figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=1_000_000)
    count, rng, world = parser.parse_args().count, random.Random(0), PhysicsWorld()
    world.add_body(None, Collider(world.add_shape(Shape.plane())))
    world.contact_reporting, world.contact_log.maxlen = "all", 1000
    alive, figures = deque[tuple[int, int]](), []
    print(f"{'spawns':>10}{'memory, MB':>12}{'bytes':>10}{'snapshot':>10}{'to_bytes':>10}"
          f"{'restore':>10}  (ms of CPU time)")
    for spawned in range(1, count + 1):
        if len(alive) == ALIVE:
            row, shape = alive.popleft()
            world.remove_body(row)
            world.remove_shape(shape)
        shape = world.add_shape(Shape.box([rng.uniform(0.2, 1) for _ in range(3)]))
        place = spawned % ALIVE
        row = world.add_body(Motion(), Collider(shape),
                             position=(2 * (place % 20), 0.6, 2 * (place // 20)))
        if spawned % 4 == 0:
            world.set_scale(row, rng.uniform(0.5, 1))
        alive.append((row, shape))
        if spawned % SPAWNS_PER_STEP == 0:
            world.step(1 / 60)
        if spawned % max(count // 10, 1) == 0:
            size, *times = round_trip(world)
            figures.append((kilobytes("VmRSS") / 1024, size))
            print(f"{spawned:>10,}{figures[-1][0]:>12.1f}{size:>10,}",
                  *(f"{1e3 * each:>9.2f}" for each in times), flush=True)
    (first_memory, first_size), (memory, size) = figures[0], figures[-1]
    return int(memory > MEMORY_GOAL * first_memory or size > SNAPSHOT_GOAL * first_size)


def round_trip(world: PhysicsWorld) -> tuple[float, ...]:
    """Returns a snapshot's size in bytes, and the seconds to take, write and restore it."""
    start = time.process_time()
    saved = world.snapshot()
    taken = time.process_time()
    data = saved.to_bytes()
    written = time.process_time()
    PhysicsWorld().restore(Snapshot.from_bytes(data))
    return len(data), taken - start, written - taken, time.process_time() - written


if __name__ == "__main__":
    sys.exit(main())
