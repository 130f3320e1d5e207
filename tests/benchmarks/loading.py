"""Time and memory of `load_scene` on piles of boxes, beside `json.loads` on the same file.

The goal: 10,000 bodies in under ten times what parsing takes, and costs that grow with the count.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import omi_physics

COUNTS = (1_000, 10_000, 100_000)
REPEATS = 7
_PEAK_GROWTH = """
import sys, omi_physics
def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
before = peak()
omi_physics.load_scene(sys.argv[1])
print(peak() - before)
"""


def pile(count):
    """A floor, and named boxes that each have a pose, a mass and a velocity of their own."""
    random = np.random.default_rng(0)
    floor = {"collider": {"shape": 0}}
    nodes = [
        {"name": "Floor", "translation": [0, -2, 0], "extensions": {"OMI_physics_body": floor}}
    ]
    for index in range(count):
        rotation = random.normal(size=4)
        motion = {
            "type": "dynamic",
            "mass": random.uniform(1, 5),
            "linearVelocity": random.normal(size=3).tolist(),
        }
        cell = np.unravel_index(index, (1000, 30, 30))
        nodes.append({
            "name": f"Box{index}",
            "translation": (2 * np.roll(cell, 1) + random.uniform(-0.1, 0.1, 3)).tolist(),
            "rotation": (rotation / np.linalg.norm(rotation)).tolist(),
            "extensions": {"OMI_physics_body": {"motion": motion, "collider": {"shape": 1}}},
        })  # fmt: skip
    shapes = [{"type": "box", "box": {"size": size}} for size in ([500, 1, 500], [1, 1, 1])]
    return {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["OMI_physics_body", "OMI_physics_shape"],
        "extensions": {"OMI_physics_shape": {"shapes": shapes}},
        "scenes": [{"nodes": list(range(len(nodes)))}],
        "nodes": nodes,
    }


def best_time(function, argument):
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = function(argument)
        times.append(time.perf_counter() - start)
        del result  # freeing it is not part of loading
    return min(times)


def peak_megabytes(path):
    if sys.platform != "linux":
        return float("nan")
    return int(subprocess.check_output([sys.executable, "-c", _PEAK_GROWTH, path])) / 1024


def main():
    print(" bodies  json.loads ms  load_scene ms  ratio  us/body  peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for count in map(int, sys.argv[1:] or COUNTS):
            path = Path(folder, "pile.gltf")
            path.write_text(text := json.dumps(pile(count)))
            parse, load = best_time(json.loads, text), best_time(omi_physics.load_scene, path)
            print(
                f"{count:7} {parse * 1e3:14.1f} {load * 1e3:14.1f} {load / parse:6.1f}"
                f" {load / count * 1e6:8.1f} {peak_megabytes(path):8.1f}"
            )


if __name__ == "__main__":
    main()
