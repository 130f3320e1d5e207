"""Converts public robots, validates the results, runs them, and compares them with MuJoCo.

    python -m tools.check_robots [FOLDER...] [--only PATTERN] [--results FILE]

With no folder it takes the robots of the installed `example-robot-data`, and those of
`mujoco-menagerie` that are in its cache or below MENAGERIE_ROOT. Nothing is downloaded. Each result
is appended to `--results`, and a robot that is listed there is not done again. The exit status is 1
unless 95% of the robots pass and the others are refused with a cause.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from omi_physics import load_scene
from omi_physics.diagnostics import InputError, NonFiniteState
from omi_physics.scene.convert import convert
from omi_physics.scene.formats import find_scene_files, reader_for
from tests.support import mujoco_oracle
from tests.support.khronos import khronos_errors

SECONDS = 5
LEAST_PASSED = 0.95
# A robot has blown up if, in any step, a joint is open by GAP, or a body is SPEED faster than it
# would be by falling freely.
GAP, SPEED = 0.05, 30.0  # m, m/s


def installed_robots() -> Iterator[tuple[Path, Path]]:
    """Yields each robot of the two packages that is on this machine, and the folder it may read."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("example-robot-data") or ():
            if file.suffix == ".urdf":
                path = Path(str(file.locate()))
                yield path, next(p for p in path.parents if p.name == "example-robot-data")
    with suppress(ImportError):
        import mujoco_menagerie

        cache = mujoco_menagerie.Cache()
        for robot in mujoco_menagerie.robots():
            folder = cache.root / robot.name if cache.root else cache.model_path(robot)
            if folder.is_dir():
                yield from ((path, folder) for path in find_scene_files([folder]))


def check_robot(path: Path, root: Path) -> dict[str, Any]:
    """Returns a robot's `status`, which is "passed", "refused" or "failed", and its figures."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "robot.glb")
        try:
            result = convert(path, output, allow_loss=True, asset_root=root)
            scene = load_scene(output)
        except InputError as error:
            return {"status": "refused", "cause": error.diagnostic.message}
        found: dict[str, Any] = {"losses": len(result.losses)}
        if errors := khronos_errors(output)[0]:
            return {"status": "failed", "cause": f"Khronos: {errors[0]}"}
        found |= mujoco_oracle.compare(path, output)
        if not any(part.shape.type in ("plane", "heightfield")
                   for body in scene.spec.bodies for part in body.colliders):
            scene = load_scene(output, ground=True)
    return found | run(scene)


def run(scene: Any) -> dict[str, Any]:
    """Runs a scene at the default settings, and returns its status and its widest joint gap."""
    world, gap, speed = scene.world, 0.0, 0.0
    world.threads = 1
    gaps = {joint: joint.gap(world) for joint in scene.joints.values()}  # a weld may start open
    try:
        for _ in range(SECONDS * 60):
            scene.step()
            gap = max([gap, *(joint.gap(world) - start for joint, start in gaps.items())])
            fastest = np.linalg.norm(world.linear_velocity, axis=1).max(initial=0)
            speed = max(speed, float(fastest) - 9.81 * world.time)
    except NonFiniteState as error:
        return {"status": "failed", "cause": str(error)}
    if gap > GAP or speed > SPEED:
        return {"status": "failed", "cause": f"a joint opens {gap:.3g} m; {speed:.3g} m/s too fast"}
    return {"status": "passed", "gap": gap}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, help="look here for robots instead")
    parser.add_argument("--only", default="*", help="a pattern for the paths to check")
    parser.add_argument("--results", type=Path, help="a .jsonl file from which to resume")
    options = parser.parse_args()
    robots = [(path, folder) for folder in options.folders for path in find_scene_files([folder])]
    robots = robots if options.folders else list(installed_robots())
    lines = options.results.read_text() if options.results and options.results.exists() else ""
    done = {each["robot"]: each for each in map(json.loads, lines.splitlines())}
    results = []
    for path, root in robots:
        name = path.relative_to(root.parent).as_posix()
        if not (reader_for(path) and fnmatch(name, options.only)):
            continue
        if name not in done:
            started = time.process_time()
            done[name] = {"robot": name, **check_robot(path, root)}
            done[name]["seconds"] = time.process_time() - started
            if options.results:
                with options.results.open("a") as file:
                    print(json.dumps(done[name]), file=file)
        results.append(done[name])
        words = (f"{k}={v:.2g}" if type(v) is not str else v for k, v in done[name].items())
        print(*words, flush=True)
    counts = Counter(each["status"] for each in results)
    print(f"{len(results)} robots: {dict(counts)}")
    for figure, bound in mujoco_oracle.BOUNDS.items():
        values = [each[figure] for each in results if figure in each]
        print(f"{figure}: {sum(v <= bound for v in values)} of {len(values)} within {bound:g}")
    too_few = not results or counts["passed"] < LEAST_PASSED * len(results)
    return int(too_few or counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
