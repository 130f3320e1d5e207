"""Measures how an audit's time grows with the level, and how true a prop's share of the step is.

python -m benchmarks.audit scale
python -m benchmarks.audit shares [LEVEL]
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from omi_physics import massprops
from omi_physics._util.grouping import name_stem
from omi_physics.audit import audit
from omi_physics.audit.costs import WEIGHTS, count_work
from omi_physics.model import Joint, JointLimit, Motion, Shape
from omi_physics.scene import load_scene, read_layout
from omi_physics.scene.colliders import ColliderSpec, combined_shape
from omi_physics.scene.settings import Settings
from omi_physics.scene.spec import BodySpec, JointSpec, SceneSpec, pack_pose
from tests.support.generated_levels import generate_level

ROOMS = (4, 40, 400)
SIDE, SPACING = 8, 3.0  # a kind of prop is timed as a square of copies, this far apart in m
BALL_JOINT = Joint(limits=[JointLimit(linearAxes=(0, 1, 2), min=0, max=0)])


def scale() -> None:
    """Prints the CPU time of auditing levels of 1, 10 and 100 times the size, on one thread."""
    print("rooms  bodies  CPU s  times the one before")
    before = None
    with tempfile.TemporaryDirectory() as folder:
        for rooms in ROOMS:
            level = generate_level(1, rooms, props=6, faults=("hole", "floating-prop"))
            path, times = level.save(Path(folder) / "level.glb"), []
            for _ in range(3 if rooms < ROOMS[-1] else 1):
                started = time.process_time()
                report = audit(path, Settings(threads=1), start=level.start, goals=[level.goal])
                times.append(time.process_time() - started)
            assert {each.code for each in report.findings} >= {"floor-hole", "prop-floating"}
            ratio = f"{min(times) / before:.1f}" if before else ""
            before = min(times)
            print(f"{rooms:5}  {len(report.trajectory.scene.names):6}  {before:5.2f}  {ratio}")


def drum(vertices: int, radius: float = 0.25) -> Shape:
    angles = np.arange(vertices // 2) * 4 * np.pi / vertices
    return Shape.convex(
        [(radius * np.cos(a), y, radius * np.sin(a)) for a in angles for y in (-0.2, 0.2)]
    )


def cluster(side: int, layers: int, vertices: int) -> list[ColliderSpec]:
    """Returns a block of small drums, whose lowest layer lies on the floor."""
    shape, places = drum(vertices, 0.1), np.ndindex(side, layers, side)
    return [ColliderSpec(shape, (0.2 * x, 0.4 * y, 0.2 * z)) for x, y, z in places]


def kinds() -> dict[str, tuple[list[ColliderSpec], bool]]:
    """Returns the colliders of each kind of prop, and whether its copies are jointed in pairs."""
    plain = {
        "ball": [ColliderSpec(Shape.sphere(0.2))],
        "box": [ColliderSpec(Shape.box((0.5, 0.4, 0.5)))],
        "cylinder": [ColliderSpec(Shape.cylinder(0.4, 0.25))],
        **{f"hull of {n}": [ColliderSpec(drum(n))] for n in (12, 32, 64, 200)},
        **{
            f"{side * side * layers} hulls of {n}": cluster(side, layers, n)
            for side, layers, n in (
                (1, 2, 16),
                (2, 1, 16),
                (2, 2, 16),
                (2, 2, 64),
                (4, 1, 32),
                (4, 2, 16),
            )
        },
    }
    jointed = {f"jointed {name}": (plain[name], True) for name in ("box", "hull of 32")}
    return {name: (parts, False) for name, parts in plain.items()} | jointed


def floor() -> BodySpec:
    """Returns a triangle mesh of 2 m tiles."""
    count = int(SIDE * SPACING / 2) + 6
    points = [(2.0 * x - 5, 0, 2.0 * z - 5) for x, z in np.ndindex(count, count)]
    corners = [x * count + z for x, z in np.ndindex(count - 1, count - 1)]
    triangles = [
        t for a in corners for t in ((a, a + 1, a + count), (a + 1, a + count + 1, a + count))
    ]
    return BodySpec("Floor", colliders=(ColliderSpec(Shape.trimesh(points, triangles)),))


def measure(parts: list[ColliderSpec], jointed: bool) -> tuple[np.ndarray, float]:
    """Returns a prop's mean counts at rest, and its CPU time in each step after a nudge, in µs."""
    center = tuple(np.mean(massprops.bounds(combined_shape(tuple(parts))), axis=0).tolist())
    bodies = [
        BodySpec(
            f"{x} {z}",
            Motion(centerOfMass=center),
            pack_pose((SPACING * x, 0.2, SPACING * z)),
            tuple(parts),
        )
        for x, z in np.ndindex(SIDE, SIDE)
    ]
    rows = list(range(len(bodies)))
    frames = [((0, 0, sign * SPACING / 2), (0, 0, 0, 1)) for sign in (1, -1)]
    joints = [JointSpec(str(a), BALL_JOINT, a, a + 1, *frames) for a in rows[::2] if jointed]
    scene = load_scene(SceneSpec([*bodies, floor()], joints))
    world = scene.world
    world.threads, world.sleep_enabled = 1, False
    world.record(1 / 60, 60, [])
    counts, times = np.mean(count_work(scene, rows), axis=0), []
    world.linear_velocity[rows] = (1.6, 0, 1.2)
    saved = world.snapshot()
    for _ in range(5):
        world.restore(saved)
        started = time.process_time()
        world.record(1 / 60, 30, [])
        times.append(time.process_time() - started)
    return counts, 1e6 * min(times) / 30 / len(rows)


def kinds_in(level: str) -> dict[str, tuple[list[ColliderSpec], bool]]:
    """Returns one of each of a level's props, as `kinds` does."""
    return {
        name_stem(body.name): ([ColliderSpec(*part[:3]) for part in body.colliders], False)
        for body in read_layout(level).bodies
        if body.kind == "dynamic"
    }


def shares(level: str = "") -> None:
    """Prints each kind's measured cost beside the estimate, and the weights that would fit best."""
    named = kinds_in(level) if level else kinds()
    counts, times = map(np.array, zip(*(measure(*each) for each in named.values()), strict=True))
    ratios = counts @ WEIGHTS / times
    ratios /= np.exp(np.log(ratios).mean())  # a share does not depend on the machine's speed
    print(f"{'prop':20} µs a step  estimate ÷ measured")
    for name, taken, ratio in zip(named, times, ratios, strict=True):
        print(f"{name:20} {taken:9.2f}  {ratio:.2f}")
    errors = np.maximum(ratios, 1 / ratios)
    print(
        f"off by a factor of {np.median(errors):.2f} in the median, and {errors.max():.2f} at most"
    )
    print("best weights:", nnls(counts / times[:, None], np.ones(len(times)))[0].round(4))


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["scale"]
    {"scale": scale, "shares": shares}[name](*arguments)
