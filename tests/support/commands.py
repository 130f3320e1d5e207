"""Runs `omi-sim` commands in tests, and builds small scenes and settings files for them."""

import json
import sys
from pathlib import Path

from click.testing import CliRunner
from omi_sim.main import main

from .gltf_files import BALL_JOINT, box, document, dynamic, node, saved, sphere

SCENES = Path(__file__).resolve().parents[2] / "scenes"
COMMAND = [sys.executable, "-m", "omi_sim"]


def cli(*arguments):
    """Runs the command in this process. An exception that would show a traceback is raised."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cli_json(*arguments):
    """Runs the command with `--format json`, and parses its output."""
    return json.loads(cli(*arguments, "--format", "json").stdout)


def yard(mass=1.0, friction=0.5, joint=True):
    """Builds a scene where a puck slides at 4 m/s through a trigger into a crate.

    A pendulum swings some way off.
    """
    hinge = {"joint": 0, "connectedNode": 6} if joint else None
    rough = {"physicsMaterial": 0}
    nodes = [
        node("Floor", (0, -0.5, 0), shape=0, collider=rough),
        node(
            "Puck", (0, 0.25, 0), shape=1, collider=rough, motion=dynamic(linearVelocity=[4, 0, 0])
        ),
        node("Crate", (1.5, 0.25, 0), shape=1, collider=rough, motion=dynamic(mass=mass)),
        node("Goal", (0.8, 0.5, 0), trigger={"shape": 2}),
        node("Bob", (1, 3, 5), shape=3, motion=dynamic(), children=[5]),
        node("Pivot", (-1, 0, 0), joint=hinge),
        node("Hook", (0, 3, 5), shape=3),
    ]
    return document(
        nodes,
        [box(40, 1, 40), box(0.5, 0.5, 0.5), box(0.1, 1, 1), sphere(0.1)],
        joints=[BALL_JOINT],
        physicsMaterials=[{"staticFriction": friction, "dynamicFriction": friction}],
    )


def floating(**motion):
    """Builds a scene of a 2 kg `Ball` that ignores gravity, and a distant kinematic `Lift`."""
    nodes = [
        node("Ball", shape=0, motion=dynamic(**{"mass": 2, "gravityFactor": 0} | motion)),
        node("Lift", (0, 0, 50), shape=0, motion={"type": "kinematic"}),
    ]
    return document(nodes, [sphere()])


def press(crate="Crate"):
    """Builds a scene where a kinematic `Press` crushes a crate (node 1) against a static floor.

    It comes down at 1 m/s and reaches the crate in step 7. By step 45 it leaves 0.35 m for a crate
    that is 1 m high.
    """
    descending = {"type": "kinematic", "linearVelocity": [0, -1, 0]}
    nodes = [
        node("Floor", (0, -0.5, 0), shape=0),
        node(crate, (0, 0.5, 0), shape=1, motion=dynamic()),
        node("Press", (0, 1.6, 0), shape=0, motion=descending),
    ]
    return document(nodes, [box(40, 1, 40), box()])


def write_project(folder, scene, settings=None, name="scene"):
    """Writes NAME.gltf, and NAME.sim.toml if there are settings; returns the scene's path."""
    folder.mkdir(parents=True, exist_ok=True)
    if settings is not None:
        (folder / f"{name}.sim.toml").write_text(settings, encoding="utf-8")
    return saved(scene, folder / f"{name}.gltf")


def edit_baseline(scene, edit):
    """Passes the list of a baseline's records to `edit`, and writes them back."""
    path = scene.with_suffix(".baseline.jsonl")
    records = list(map(json.loads, path.read_text("utf-8").splitlines()))
    edit(records)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
