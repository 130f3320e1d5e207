"""Tests that a `SceneSpec` works everywhere without glTF, whether built in code or imported."""

import ast
from math import sqrt
from pathlib import Path

import pytest
from pytest import approx

import omi_physics
from omi_physics import load_scene
from omi_physics._interchange.scene_graph import SceneGraph
from omi_physics.diagnostics import InputError
from omi_physics.model import IDENTITY, Joint, JointLimit, Material, Motion, Shape
from omi_physics.recording.settle import settle
from omi_physics.scene import importers
from omi_physics.scene.colliders import ColliderSpec
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert
from omi_physics.scene.inspection import inspect_scene
from omi_physics.scene.source_map import SourceMap
from omi_physics.scene.spec import BodySpec, JointSpec, SceneSpec, pack_pose
from omi_physics.scene.validation import validate

BALL = ColliderSpec(Shape.sphere(0.5))


def ball_over_floor(height=3, mass=2):
    """The floor's top is at y = 0."""
    floor = ColliderSpec(Shape.box((20, 1, 20)), material=0)
    bodies = [
        BodySpec("Floor", None, pack_pose((0, -0.5, 0)), (floor,)),
        BodySpec("Ball", Motion(mass=mass), pack_pose((0, height, 0)), (BALL,)),
    ]
    return SceneSpec(bodies, materials=[Material(staticFriction=0.9)])


def pendulum():
    """A dumbbell, held level at 2 m from a pivot at the origin."""
    ends = tuple(BALL._replace(position=(0, 0, z)) for z in (-1, 1))
    pin = Joint([JointLimit(linearAxes=(0, 1, 2), min=0, max=0)])
    return SceneSpec(
        [BodySpec("Bob", Motion(), pack_pose((2, 0, 0)), ends)],
        [JointSpec("Pivot", pin, 0, -1, frame_a=((-2, 0, 0), IDENTITY))],
    )


def test_a_ball_falls_freely_and_rests_on_the_floor():
    run = load_scene(ball_over_floor()).run(180)
    assert run.name.tolist() == ["Ball"]
    assert run.position[30, 0, 1] == approx(3 - 9.81 * 0.5**2 / 2)
    assert run.position[-1, 0, 1] == approx(0.5, abs=0.005)


def test_a_pendulum_turns_its_height_into_speed():
    scene = load_scene(pendulum())
    assert scene.joint("Pivot").a == scene.body("Bob")
    inertia = 2**2 + 0.4 * 0.5**2  # for each kilogram, about the pivot
    spin = abs(scene.run(60).angular_velocity[:, 0, 2]).max()
    assert spin == approx(sqrt(2 * 9.81 * 2 / inertia), rel=0.01)


def test_overrides_apply_to_a_copy():
    spec = ball_over_floor()
    scene = load_scene(spec, overrides={"Ball.mass": 7}, probes=[(5, 5, 5)], ground=True)
    assert scene.names == ["Floor", "Ball", "Probe", "Ground"]
    assert scene.world.mass[1] == 7
    assert scene.world.position[3, 1] == -1
    assert [body.motion and body.motion.mass for body in spec.bodies] == [None, 2]


def test_it_can_be_inspected_compared_and_validated():
    found = inspect_scene(load_scene(pendulum()))
    assert [part["radius"] for part in found["bodies"][0]["colliders"]] == [0.5, 0.5]
    assert found["joints"][0]["axes"] == {"linear lock": "XYZ"}
    (change,) = diff_scenes(ball_over_floor(), ball_over_floor(mass=5))
    assert str(change) == "body Ball: mass 2 -> 5"
    assert validate(ball_over_floor()) == []
    (warning,) = validate(ball_over_floor(height=0.2))
    assert (warning.code, warning.pointer) == ("starts-overlapping", "/Ball")


@pytest.mark.parametrize("to", ["omi", "khr"])
@pytest.mark.parametrize("make", [ball_over_floor, pendulum])
def test_it_converts_to_gltf_with_the_same_physics(tmp_path, make, to):
    assert convert(make(), path := tmp_path / "out.glb", to=to).written
    assert diff_scenes(make(), path) == []
    assert load_scene(path).run(60).position == approx(load_scene(make()).run(60).position)


def test_it_can_be_settled():
    settled = settle(load_scene(ball_over_floor()))
    assert load_scene(settled.asset).world.position[1] == approx((0, 0.5, 0), abs=0.005)


def test_its_nodes_can_be_found_and_are_in_a_baked_run(tmp_path):
    tree = SceneGraph(["Ball", "Marker"], [(1,), ()])
    tree.local.position[1] = (0, 1, 0)
    scene = load_scene(
        SceneSpec([BodySpec("Ball", Motion(), colliders=(BALL,), node=0)], tree=tree)
    )
    run = scene.run(60)
    assert scene.node("Marker").world_pose.position == approx((0, 1 - 9.81 / 2, 0))
    run.save(path := tmp_path / "run.gltf")
    run.save(tmp_path / "run.html")
    baked = omi_physics.scene.read_layout(path, need_physics=False).source.asset.json
    assert [node["name"] for node in baked["nodes"]] == ["Ball", "Marker", "Ball_shape"]
    assert {each["target"]["node"] for each in baked["animations"][0]["channels"]} == {0}


def test_a_new_importer_is_used_with_its_source_map(tmp_path, monkeypatch):
    class Lines(SourceMap):
        def pointer(self, item, part="", field=""):
            return f"/lines/{item.name}/{field}"

    def read(path, *_):
        masses = map(float, path.read_text().split())
        bodies = [BodySpec(str(line), Motion(mass=mass)) for line, mass in enumerate(masses)]
        return SceneSpec(bodies, source=Lines())

    importer = importers.Importer(lambda path: path.suffix == ".masses", read, None)
    monkeypatch.setattr(importers, "IMPORTERS", [importer, *importers.IMPORTERS])
    (path := tmp_path / "a.masses").write_text("2\n3\n")
    assert load_scene(path).world.mass.tolist() == [2, 3]
    path.write_text("2\n1e20\n")
    with pytest.raises(InputError) as caught:
        load_scene(path)
    assert caught.value.diagnostic.pointer == "/lines/1/mass"


def test_only_the_importer_and_the_exporter_know_gltf():
    package = Path(omi_physics.__file__).parent
    sources = [*package.glob("scene/**/*.py"), *package.glob("_interchange/*.py")]
    knowing = {
        path.relative_to(package).parts[1]
        for path in sources
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom) and "gltf" in ast.unparse(node)
    }
    assert knowing == {
        "_from_gltf", "_to_gltf", "convert.py", "importers.py",
        "formats.py",  # which looks for glTF files among the others
        "_to_usd",  # a spec has no visuals of a glTF file, so it takes them from the file
    }
