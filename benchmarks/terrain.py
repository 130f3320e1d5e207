"""Times a height field of 513 x 513 samples beside the triangle mesh of the same surface.

Each figure is the least CPU time of several rounds, in milliseconds. The rounds of the two shapes
alternate, so a busy machine slows both alike.
"""

from __future__ import annotations

import argparse
import time

import numpy as np

from omi_physics import PhysicsWorld, model
from omi_physics._geometry.tessellate import surface
from omi_physics.raycast import cast_rays

from .harness import row

SAMPLES, SIDE = 513, 256.0  # m
BODIES, STEPS, RAYS, CRATERS = 1000, 180, 100_000, 100


def milliseconds(call) -> float:
    start = time.process_time()
    call()
    return 1000 * (time.process_time() - start)


def hills() -> np.ndarray:
    x, z = np.indices((SAMPLES, SAMPLES)) * SIDE / (SAMPLES - 1)
    return 4 * np.sin(x / 17) * np.cos(z / 23) + 0.3 * np.sin(x / 2.1 + z / 3.3)


def drop_bodies(world: PhysicsWorld, rng: np.random.Generator) -> None:
    shapes = [world.add_shape(shape) for shape in (
        model.Shape.box(), model.Shape.sphere(), model.Shape.capsule(0.6, 0.3),
        model.Shape.convex(rng.uniform(-0.5, 0.5, (16, 3))))]
    above = rng.uniform((-120, 50, -120), (120, 50, 120), (BODIES, 3))
    for n, point in enumerate(cast_rays(world, above, (0, -1, 0)).point):
        world.add_body(model.Motion(), model.Collider(shapes[n % 4]), position=point + (0, 2, 0))


def dig_craters(world: PhysicsWorld, rng: np.random.Generator) -> None:
    bowl = np.maximum(1 - ((np.indices((17, 17)) / 8 - 1) ** 2).sum(axis=0), 0)
    for start in rng.integers(0, SAMPLES - 17, (CRATERS, 2)).tolist():
        world.set_heights(0, start, world.get_heights(0, start, bowl.shape) - bowl)


def one_round(make_shape) -> dict[str, float]:
    world, rng = PhysicsWorld(sleep_enabled=False), np.random.default_rng(1)
    world.threads = 1
    times = {"make": milliseconds(
        lambda: world.add_body(collider=model.Collider(world.add_shape(make_shape()))))}
    starts = rng.uniform((-120, 6, -120), (120, 20, 120), (RAYS, 3))
    slanted = rng.normal(size=(RAYS, 3)) - (0, 1, 0)
    times["rays down"] = milliseconds(lambda: cast_rays(world, starts, (0, -1, 0)))
    times["rays slanted"] = milliseconds(lambda: cast_rays(world, starts, slanted))
    drop_bodies(world, rng)
    times["step"] = milliseconds(lambda: [world.step(1 / 60) for _ in range(STEPS)]) / STEPS
    if world.shapes[0].type == "heightfield":
        times["crater"] = milliseconds(lambda: dig_craters(world, rng)) / CRATERS
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5, help="rounds of each shape")
    heights = hills()
    mesh = surface(model.Shape.heightfield(heights, (SIDE, SIDE)))
    makers = (lambda: model.Shape.heightfield(heights, (SIDE, SIDE)),
              lambda: model.Shape.trimesh(*mesh))
    rounds = [[one_round(make) for make in makers] for _ in range(parser.parse_args().repeat)]
    row("ms", "field", "mesh")
    for name in rounds[0][0]:
        row(name, *(f"{min(each[name] for each in results):.3f}" if name in results[0] else "-"
                    for results in zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
