"""Times single calls from Python beside rapier3d and PyBullet, which must both be installed.

The goal is a cost no higher than the faster peer's, or up to twice that for a call that checks its
arguments. An addition or a removal is also charged with the work that it leaves to the next step,
and the goal is for that sum. The exit status is 1 if omi-sim misses a goal. `--columns` times calls
after a read of each column instead, and compares a small world with a large one.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from omi_physics import PhysicsWorld, model
from omi_physics.raycast import raycast

from .harness import row

WIDTH = 44
BATCH = 200  # calls between two readings of the clock
SIZES = (100, 10_000)  # bodies
SETTLING_STEPS = 150  # enough for the bodies to sleep, so that a step's own time is small
# The ray hits body 2. Body 1 is pushed upwards, where it meets nothing.
ABOVE, DOWN, PUSH = (6.0, 9.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.01, 0.0)


def spot(k: int) -> tuple[float, float, float]:
    return 3.0 * (k % 100), 0.0, 3.0 * (k // 100)


class OmiSim:
    def __init__(self, count: int) -> None:
        self.world = world = PhysicsWorld(model.Gravity(gravity=0))
        world.threads = 1
        self.shape = world.add_shape(model.Shape.box())
        self.body = [self.add(spot(k)) for k in range(count)][1]
        self.step()

    def step(self):
        self.world.step(1 / 60)

    def add(self, position):
        return self.world.add_body(model.Motion(), model.Collider(self.shape), position=position)

    def add_unlike(self, position):
        motion = model.Motion(mass=1 + position[0])
        return self.world.add_body(motion, model.Collider(self.shape), position=position)

    def add_with_shape(self, position):
        shape = self.world.add_shape(model.Shape.box((1.0, 0.5, 1 + position[0] / 1000)))
        return self.world.add_body(model.Motion(), model.Collider(shape), position=position), shape

    def remove(self, body):
        self.world.remove_body(body)

    def remove_with_shape(self, added):
        self.world.remove_body(added[0])
        self.world.remove_shape(added[1])

    def impulse(self, _):
        self.world.apply_impulse(self.body, PUSH)

    def force(self, _):
        self.world.apply_force(self.body, PUSH)

    def ray(self, _):
        return raycast(self.world, ABOVE, DOWN, 100.0)

    def pose(self, _):
        return self.world.position[self.body], self.world.orientation[self.body]


class Rapier:
    def __init__(self, count: int) -> None:
        import rapier3d

        self.lib, self.world = rapier3d, rapier3d.PhysicsWorld(gravity=(0, 0, 0))
        self.shape = rapier3d.SharedShape.cuboid(0.5, 0.5, 0.5)
        self.body = [self.add(spot(k)) for k in range(count)][1]
        self.step()

    def step(self):
        self.world.step()

    def add(self, position):
        body = self.lib.RigidBody.dynamic(translation=position)
        return self.world.add_body(body, [self.lib.Collider.new(self.shape)])

    def add_unlike(self, position):
        body = self.lib.RigidBody.dynamic(translation=position)
        return self.world.add_body(body, [self.lib.Collider.new(self.shape).mass(1 + position[0])])

    def add_with_shape(self, position):
        body = self.lib.RigidBody.dynamic(translation=position)
        box = self.lib.Collider.cuboid(0.5, 0.25, 0.5 + position[0] / 2000)
        return self.world.add_body(body, [box])

    def remove(self, body):
        self.world.remove_body(body)

    remove_with_shape = remove

    def impulse(self, _):
        self.world.rigid_bodies[self.body].apply_impulse(PUSH)

    def force(self, _):
        self.world.rigid_bodies[self.body].add_force(PUSH)

    def ray(self, _):
        ray = self.lib.Ray(ABOVE, DOWN)
        return self.world.query_pipeline.cast_ray_and_get_normal(ray, 100.0, True)

    def pose(self, _):
        body = self.world.rigid_bodies[self.body]
        return body.translation, body.rotation


class PyBullet:
    """It has no call for an impulse, so a force stands in."""

    def __init__(self, count: int) -> None:
        import pybullet

        self.lib = pybullet
        if not pybullet.isConnected():
            pybullet.connect(pybullet.DIRECT)
        pybullet.resetSimulation()
        self.shape = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(0.5, 0.5, 0.5))
        self.body = [self.add(spot(k)) for k in range(count)][1]
        self.step()

    def step(self):
        self.lib.stepSimulation()

    def add(self, position):
        return self.lib.createMultiBody(1, self.shape, -1, position, useMaximalCoordinates=True)

    def add_unlike(self, position):
        mass = 1 + position[0]
        return self.lib.createMultiBody(mass, self.shape, -1, position, useMaximalCoordinates=True)

    def add_with_shape(self, position):
        half = 0.5, 0.25, 0.5 + position[0] / 2000
        shape = self.lib.createCollisionShape(self.lib.GEOM_BOX, halfExtents=half)
        return self.lib.createMultiBody(1, shape, -1, position, useMaximalCoordinates=True)

    def remove(self, body):
        self.lib.removeBody(body)

    remove_with_shape = remove

    def force(self, _):
        self.lib.applyExternalForce(self.body, -1, PUSH, (0.0, 0.0, 0.0), 1)

    impulse = force

    def ray(self, _):
        return self.lib.rayTest(ABOVE, (6.0, -91.0, 0.0))

    def pose(self, _):
        return self.lib.getBasePositionAndOrientation(self.body)


def timed(
    call: Callable[[Any], Any], arguments: list[Any], keep: bool = True
) -> tuple[float, list[Any]]:
    """Calls with each argument. Returns one call's CPU time in µs, and the results if `keep`."""
    start = time.process_time()
    results = deque(map(call, arguments), None if keep else 0)
    return 1e6 * (time.process_time() - start) / len(arguments), list(results)


class Cost(NamedTuple):
    """CPU times in µs, each divided by the number of calls in a batch."""

    call: float
    next_step: float = 0
    later_step: float = 0  # of the same bodies, with nothing left over from the calls

    @property
    def total(self) -> float:
        return self.call + max(self.next_step - self.later_step, 0)


def timed_edit(
    engine: Any, call: Callable[[Any], Any], arguments: list[Any]
) -> tuple[Cost, list[Any]]:
    """Times a batch of calls and the two steps after it. Also returns the calls' results."""
    cost, results = timed(call, arguments)
    steps = [timed(lambda _: engine.step(), [None])[0] / len(arguments) for _ in range(2)]
    return Cost(cost, *steps), results


def one_round(engine: Any) -> dict[str, Cost]:
    """Times a batch of each call, and leaves the world with the bodies that it had."""
    spots, costs = [spot(-1 - k) for k in range(BATCH)], {}
    timed_edit(engine, engine.remove, timed_edit(engine, engine.add, spots)[1])  # warms the caches
    costs["Add a body"], added = timed_edit(engine, engine.add, spots)
    costs["Remove a body"] = timed_edit(engine, engine.remove, added)[0]
    costs["Add one with another mass"], added = timed_edit(engine, engine.add_unlike, spots)
    timed_edit(engine, engine.remove, added)
    costs["Add one with a new shape"], added = timed_edit(engine, engine.add_with_shape, spots)
    costs["Remove one and its shape"] = timed_edit(engine, engine.remove_with_shape, added)[0]
    engine.ray(None)
    for title, call in (("Impulse", engine.impulse), ("Force", engine.force), ("Ray", engine.ray),
                        ("Read one pose", engine.pose)):
        costs[title] = Cost(timed(call, spots, keep=False)[0])
    return costs


def against_peers(rounds: int) -> bool:
    met = True
    for count in SIZES:
        engines = [kind(count) for kind in (OmiSim, Rapier, PyBullet)]
        for engine in engines[:2]:  # PyBullet's bodies do not sleep
            for _ in range(SETTLING_STEPS):
                engine.step()
        results = [[one_round(engine) for engine in engines] for _ in range(rounds)]
        row(f"{count:,} bodies, µs of CPU time", "omi-sim", "rapier3d", "PyBullet", "ratio",
            width=WIDTH)
        for title in results[0][0]:
            best = [Cost(*map(min, zip(*(each[k][title] for each in results), strict=True)))
                    for k in range(len(engines))]
            if best[0].next_step:
                compare(title, [cost.call for cost in best], inf)
                title = "  with what it leaves to the next step"
            goal = 1 if title == "Read one pose" else 2
            met &= compare(title, [cost.total for cost in best], goal)
    return met


def compare(title: str, costs: list[float], goal: float) -> bool:
    """Prints omi-sim's cost and the peers'. Returns whether the ratio meets the goal."""
    ratio = costs[0] / min(costs[1:])
    row(title, *(f"{cost:.2f}" for cost in (*costs, ratio)), "MISSED" if ratio > goal else "",
        width=WIDTH)
    return ratio <= goal


COLUMNS = (
    "position", "orientation", "linear_velocity", "angular_velocity", "force", "torque",
    "gravity_factor", "linear_damping", "angular_damping", "quadratic_drag", "awake", "mass",
    "inv_mass", "inv_inertia", "motion_type", "collider_shape", "collider_material",
    "collider_filter", "trigger_shape", "trigger_filter")
CALLS: dict[str, Callable[[OmiSim], Any]] = {
    "set_mass": lambda ours: ours.world.set_mass(ours.body, 2.0),
    "set_mass, wake=False": lambda ours: ours.world.set_mass(ours.body, 2.0, wake=False),
    "place_body": lambda ours: ours.world.place_body(ours.body, spot(1)),
    "apply_impulse": lambda ours: ours.impulse(None),
    "add_body and remove_body": lambda ours: ours.remove(ours.add(spot(-1))),
    "raycast": lambda ours: ours.ray(None),
}


def read_and_call(ours: OmiSim, column: str, call: Callable[[OmiSim], Any], hold: bool) -> float:
    """Returns the µs that it takes to read one entry of a column and then make a call."""

    def read_then_call(body: int) -> None:
        getattr(ours.world, column)[body]
        call(ours)

    kept = [getattr(ours.world, column)] if hold else []
    cost = min(timed(read_then_call, [ours.body] * 50)[0] for _ in range(3))
    kept.clear()
    ours.step()
    return cost


def after_columns() -> bool:
    worlds, met = [OmiSim(count) for count in SIZES], True
    row("A read and a call, µs; the worst column", *(f"{count:,}" for count in SIZES), width=WIDTH)
    for hold in (False, True):
        for title, call in CALLS.items():
            costs = {column: [read_and_call(ours, column, call, hold) for ours in worlds]
                     for column in COLUMNS}
            worst = max(costs, key=lambda column: costs[column][1] / costs[column][0])
            small, large = costs[worst]
            met &= large <= 3 * small
            row(title + ", column kept" * hold, f"{small:.1f}", f"{large:.1f}", worst,
                "" if large <= 3 * small else "MISSED", width=WIDTH)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", action="store_true", help="time calls after reads of columns")
    parser.add_argument("--repeat", type=int, default=15, help="timed rounds; the best counts")
    options = parser.parse_args()
    sys.exit(not (after_columns() if options.columns else against_peers(options.repeat)))
