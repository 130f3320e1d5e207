"""Tests that any corrupt or oversized file gives a result or a diagnostic, and never a crash."""

import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from support.gltf_files import (
    BALL_JOINT,
    animated,
    axis_angle_degrees,
    box,
    codes,
    document,
    dynamic,
    node,
    shape,
    sphere,
    with_mesh,
)
from support.memory_caps import needs_memory_cap

from omi_physics import load_scene
from omi_physics._interchange import limits
from omi_physics._interchange.codes import SEVERITY
from omi_physics._interchange.uris import data_uri
from omi_physics.diagnostics import InputError, NonFiniteState
from omi_physics.gltf.core.packing import glb_bytes
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert
from omi_physics.scene.inspection import inspect_scene
from omi_physics.scene.validation import validate

ROUNDS = int(os.environ.get("OMI_SIM_MUTATIONS", 120))  # for each document
ODD = [None, True, "", "box", "\ud800", [], {}, [0], [0, 0, 0], [1, 2, 3, 4], [[]], [{}]]
ODD += [-1, 0, 1, 2, 3, 0.5, -1e-30, 1e-8, 1e11, 1e39, 2**64, float("nan"), float("inf")]
ODD += [{"type": "mesh"}]


def seeds():
    """Between them, these use every part of the reader."""
    drive = {"type": "angular", "mode": "force", "axis": 0, "velocityTarget": 1, "damping": 1}
    lists = {
        "joints": [BALL_JOINT | {"drives": [drive]}],
        "physicsMaterials": [{"restitution": 0.5}, {"frictionCombine": "minimum"}],
        "collisionFilters": [{"collisionSystems": ["a"], "notCollideWithSystems": ["b"]}],
    }
    motion = {
        "mass": 2,
        "centerOfMass": [0, 0.1, 0],
        "inertiaDiagonal": [1, 1, 1],
        "linearVelocity": [1, 0, 0],
    }
    joint, surface = {"joint": 0, "connectedNode": 0}, {"physicsMaterial": 1, "collisionFilter": 0}
    place = {"rotation": axis_angle_degrees((1, 1, 0), 30), "scale": [1, 2, 1]}
    field = {"type": "shaped", "gravity": 1, "priority": 1, "shaped": {"shape": 1}}
    omi = [
        node("Floor", shape=0, collider={"physicsMaterial": 0}, **place),
        node("Body", (0, 2, 0), shape=1, collider=surface, motion=dynamic(**motion), children=[2]),
        node("Part", shape=2, joint=joint, matrix=np.eye(4).ravel().tolist()),
        node("Zone", trigger={"nodes": [4]}, gravity=field, children=[4]),
        node("Edge", trigger={"shape": 3}),
    ]
    shapes = [
        shape("trimesh", mesh=0),
        shape("convex", mesh=0),
        shape("capsule", radius=0.2, axis="X"),
        box(),
    ]
    khr = [
        node("Floor", shape=0, khr=True),
        node("Body", (0, 2, 0), shape=1, collider=surface, motion=motion, joint=joint, khr=True),
        node(
            "Rock",
            (2, 1, 0),
            motion={},
            collider={"geometry": {"node": 2, "convexHull": True}},
            khr=True,
            mesh=0,
            children=[3],
        ),
        node("Lump", mesh=0, trigger={"geometry": {"mesh": 0}}, khr=True, **place),
    ]
    old = [
        node("Floor", extensions={"OMI_collider": {"type": "box", "extents": [1, 1, 1]}}),
        node(
            "Body",
            (0, 2, 0),
            extensions={
                "OMI_physics_body": {"type": "rigid", "inertiaTensor": [1, 0, 0, 0, 1, 0, 0, 0, 1]},
                "OMI_collider": {"collider": 0},
            },
        ),
        node("Pin", joint={"constraints": [0], "nodeA": 0, "nodeB": 1}),
        node(
            "Early",
            extensions={"MSFT_rigid_bodies": {"rigidBody": {"inverseMass": 1}, "collider": 0}},
        ),
    ]
    old_lists = {
        "OMI_collider": {"colliders": [{"type": "hull", "mesh": 0}]},
        "OMI_physics_joint": {"constraints": [{"linearAxes": [0, 1], "upperLimit": 1}]},
        "OMI_physics_gravity": {"gravity": 3, "direction": [0, -1, 0]},
        "MSFT_collision_primitives": {"colliders": [sphere()]},
    }
    turning = [0, 1], [axis_angle_degrees((0, 1, 0), 0), axis_angle_degrees((0, 1, 0), 90)]
    return [
        animated(with_mesh(document(omi, shapes, **lists)), 0, "rotation", *turning),
        with_mesh(
            document(
                khr, [shape("plane", sizeX=5), shape("cylinder", radiusTop=0)], khr=True, **lists
            )
        ),
        with_mesh(document(old, extensions=old_lists)),
    ]


def places(value):
    """Every (container, key) in a JSON value."""
    keys = (
        value.keys()
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def mutated(asset, chance):
    if chance.random() < 0.15:
        data = bytearray(glb_bytes(asset))
        for _ in range(chance.randint(1, 4)):  # half of them in the binary chunk, at the end
            data[-chance.randint(1, chance.choice([250, len(data)]))] = chance.randrange(256)
        return bytes(data)
    given = json.loads(json.dumps(asset.json))
    given["buffers"][0]["uri"] = data_uri(asset.buffer(0), "application/octet-stream")
    for _ in range(chance.choice([1, 1, 2, 3])):
        everywhere = places(given)
        (owner, key), (other, other_key) = chance.choice(everywhere), chance.choice(everywhere)
        if chance.random() < 0.2:
            del owner[key]
        else:
            value = chance.choice(ODD) if chance.random() < 0.8 else other[other_key]
            owner[key] = json.loads(json.dumps(value))
    return given


def use_in_every_way(damaged, original, to, output):
    found = validate(damaged)
    assert all(SEVERITY[each.code] == each.severity for each in found)
    try:
        convert(damaged, output, to=to, allow_loss=True)
    except InputError:
        pass
    else:
        assert to is None or codes(output, "error") == [] or codes(damaged, "error")
    try:
        scene = load_scene(damaged, ground=True)
    except InputError:
        assert found[0].severity == "error"
        return False
    json.dumps(inspect_scene(scene), allow_nan=False)
    diff_scenes(original, damaged)
    scene.world.threads = 1
    with suppress(NonFiniteState):
        for _ in range(3):
            scene.step()
    return True


@pytest.mark.parametrize("which", range(3), ids=["omi", "khr", "old"])
def test_mutations(which, tmp_path):
    original, loaded = seeds()[which], 0
    assert codes(original, "error") == []
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        to = chance.choice([None, "omi", "khr", "godot"])
        try:
            loaded += use_in_every_way(mutated(original, chance), original, to, tmp_path / "a.glb")
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert 0 < loaded < ROUNDS


def claiming(change):
    asset = with_mesh(document([node("A", shape=0)], [shape("convex", mesh=0)]))
    change(asset.json)
    return glb_bytes(asset)


def unbacked(count, copies=1):
    def change(given):
        given["accessors"][0] = {"componentType": 5126, "type": "VEC3", "count": count}
        given["meshes"][0]["primitives"] *= copies

    return claiming(change)


_HEAD = b'{"asset":{"version":"2.0"},'
OVERSIZED = {
    "accessor": lambda: unbacked(2**31),
    "primitives": lambda: unbacked(10**7, copies=1000),
    "nodes": lambda: _HEAD + b'"nodes":[' + b"{}," * limits.NODES + b"{}]}",
    "nesting": lambda: _HEAD + b'"extras":' + b"[" * 10**6 + b"]" * 10**6 + b"}",
    "file": lambda: b"",
}
CAPPED = """
import resource, sys
from omi_physics.scene.validation import validate
with open("/proc/self/statm") as usage:
    cap = int(usage.read().split()[0]) * resource.getpagesize() + (256 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    print(*(each.code for each in validate(path)))
"""


@needs_memory_cap
def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path):
    for name, content in OVERSIZED.items():
        (tmp_path / name).write_bytes(content())
    with (tmp_path / "file").open("r+b") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    command = [sys.executable, "-c", CAPPED, *OVERSIZED]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["too-large"] * len(OVERSIZED), done.stderr


def test_the_deepest_hierarchy_allowed_loads():
    nodes = [node("Link", (0, 1, 0), children=[i + 1]) for i in range(limits.NODE_DEPTH - 1)]
    scene = load_scene(document([*nodes, node("End", shape=0)], [box()]))
    assert scene.world.position[0, 1] == limits.NODE_DEPTH - 1
