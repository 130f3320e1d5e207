"""Tests `omi-sim inspect`, `validate` and `convert`."""

import json

import pytest
from support.commands import cli
from support.gltf_files import BALL_JOINT, box, document, drop, node, saved


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "assets" / "deep").mkdir(parents=True)
    saved(drop(), tmp_path / "assets" / "good.gltf")
    saved(drop(Mass=2), tmp_path / "assets" / "deep" / "Typo é.GLTF")
    saved(drop(mass=-1), tmp_path / "bad.gltf")
    return tmp_path


def test_inspect_draws_the_tree(tmp_path):
    nodes = [
        node(
            "Cart",
            (0, 1, 0),
            motion={},
            khr=True,
            children=[1, 2],
            extensions={"EXT_physics_cloth": {}},
        ),
        node("Hull", shape=0, khr=True, joint={"joint": 0, "connectedNode": 3}),
        node("Seat\x1b", (0, 1, 0), trigger={"geometry": {"shape": 0}}, khr=True),
        node("Post", (0, 1, 0)),
    ]
    given = document(nodes, [box(1, 2, 3)], khr=True, joints=[BALL_JOINT])
    lines = cli("inspect", saved(given, tmp_path / "cart.gltf")).stdout.splitlines()
    assert lines[0].endswith("cart.gltf: KHR (KHR_implicit_shapes, KHR_physics_rigid_bodies)")
    assert lines[1:-1] == [
        "1 dynamic, 0 kinematic, 0 static, 1 trigger, 1 joint; gravity (0, -9.81, 0) m/s²",
        "",
        "Cart: dynamic, at (0, 1, 0)",
        "├─ mass 6000 kg (computed), centerOfMass (0, 0, 0) (computed),"
        " inertiaDiagonal (6500, 5000, 2500) kg·m² (computed)",
        "├─ collider Hull: box, size (1, 2, 3)",
        "├─ joint Hull to the world: linear lock XYZ; free axes: rx ry rz",
        "└─ Seat\\x1b: trigger, at (0, 2, 0)",
        "   └─ trigger: box, size (1, 2, 3)",
        "",
        "Ignored, or read by a rule:",
    ]
    assert "EXT_physics_cloth" in lines[-1]


def test_inspect_as_json(folder):
    found = json.loads(cli("inspect", "assets/good.gltf", "--format", "json").stdout)
    assert (found["format"], found["dialect"], found["diagnostics"]) == (1, "omi", [])
    assert found["bodies"][1]["inertiaDiagonal"] == pytest.approx([1 / 6] * 3)


@pytest.mark.parametrize(
    ("arguments", "status", "last"),
    [
        (["assets"], 0, "2 files: 0 errors, 1 warning"),
        (["assets", "--strict"], 1, "2 files: 0 errors, 1 warning"),
        (
            ["assets", "--strict", "--ignore", "flat-hull, unknown-field"],
            0,
            "2 files: 0 errors, 0 warnings",
        ),
        (["."], 1, "3 files: 1 error, 1 warning"),
    ],
)
def test_validate_status(folder, arguments, status, last):
    done = cli("validate", *arguments)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (status, last)


def test_validate_goes_on_after_a_file_that_is_not_gltf(folder):
    (folder / "a.glb").write_bytes(b"glTF\2")
    found = json.loads(cli("validate", "a.glb", "bad.gltf", "--format", "json").stdout)
    listed = [(each["path"], each["diagnostics"][0]["code"]) for each in found["files"]]
    assert listed == [("a.glb", "cut-off"), ("bad.gltf", "invalid-value")]
    assert found["files"][1]["diagnostics"][0].keys() == {"code", "severity", "pointer", "message"}


def test_validate_for_github(folder):
    printed = cli("validate", "bad.gltf", "--format", "github").stdout
    assert printed.startswith("::error file=bad.gltf,title=invalid-value::node 'Crate': mass")


@pytest.mark.parametrize(
    "arguments",
    [
        ["validate", "nowhere.gltf"],
        ["validate", "empty"],
        ["validate", "bad.gltf", "--ignore", "nonsense"],
        ["inspect", "bad.gltf"],
        ["convert", "bad.gltf", "out.glb", "--to", "khr"],
        ["convert", "assets/good.gltf", "out.obj"],
        ["convert", "assets/good.gltf", "nowhere/out.glb"],
        ["convert", "assets/good.gltf", "assets/../assets/good.gltf"],
    ],
    ids=" ".join,
)
def test_misuse_is_one_line_and_writes_nothing(folder, arguments):
    (folder / "empty").mkdir()
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    done = cli(*arguments)
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_convert_in_place(folder):
    assert cli("convert", "assets/good.gltf", "--in-place", "--to", "KHR").exit_code == 0
    assert "KHR_physics_rigid_bodies" in (folder / "assets" / "good.gltf").read_text("utf-8")


def test_convert_refuses_a_loss(folder):
    saved(drop(gravityFactor=2), folder / "heavy.gltf")
    arguments = "convert", "heavy.gltf", "out.GLB", "--to", "godot"
    refused = cli(*arguments)
    assert (refused.exit_code, (folder / "out.GLB").exists()) == (1, False)
    assert "node 'Crate'" in refused.stderr and "--allow-loss" in refused.stderr
    allowed = json.loads(cli(*arguments, "--allow-loss", "--format", "json").stdout)
    assert (allowed["written"], len(allowed["losses"])) == (True, 1)
    assert (folder / "out.GLB").read_bytes().startswith(b"glTF")
