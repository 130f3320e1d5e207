"""Tests `omi-sim cook` on folders, and its --strict and cache options."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from PIL import Image
from support.asset_builder import AssetBuilder, box
from support.characters import character
from support.commands import cli, cli_json

from omi_physics._util import checks
from omi_physics._util.schema import key
from omi_physics.cookery import Recipe, fit
from omi_physics.cookery.folders import cook_folder
from omi_physics.cookery.recipe.rule import Rule, match_nodes
from omi_physics.diagnostics import Diagnostic, InputError
from omi_physics.gltf.core.container import read_asset
from omi_physics.gltf.core.packing import write_asset

forked = pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] != "fork", reason="workers must inherit a patch"
)


def write(path, *names, size=1):
    """Writes a file with a cube for each name."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in (".obj", ".stl"):
        return box([size] * 3).export(path)
    builder = AssetBuilder()
    for index, name in enumerate(names):
        builder.add(name, box([size] * 3), translation=[2 * size * index, 0, 0])
    write_asset(builder.asset, path)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def statuses(report):
    return {Path(file["input"]).name: file["status"] for file in report["files"]}


@pytest.fixture(autouse=True)
def kit(in_own_folder):
    write("art/crate.glb", "Crate", "Lid")
    write("art/déjà vu/Keg.GLTF", "Keg", size=2)
    write("art/déjà vu/deep/plank.obj", size=3)


OUTPUTS = {"crate.glb", "déjà vu/Keg.GLTF", "déjà vu/deep/plank.glb"}


def test_a_folder_keeps_its_layout_and_each_file_is_as_if_cooked_alone():
    write("art/.trash/old.glb", "Old")
    result = cli("cook", "art", "new/out", "--density", 10, "--jobs", 3)
    assert (result.exit_code, set(contents("new/out"))) == (0, OUTPUTS)
    assert f"cooking {Path('art/crate.glb')}, mesh 2 of 2: Lid" in result.stderr
    assert len(result.stderr.splitlines()) == 4
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "déjà vu/deep/plank.obj cooked 1 1 0.0 mm 1 270 kg -" in rows
    assert "Lid" in cli("cook", "art", "serial", "--density", 10, "--jobs", 1, "--all").stdout
    assert contents("serial") == contents("new/out")
    Path("alone").mkdir()
    cli("cook", "art/déjà vu/deep/plank.obj", "alone", "--density", 10)
    assert contents("alone") == {"plank.glb": contents("serial")["déjà vu/deep/plank.glb"]}


def test_textures_are_carried():
    Image.new("RGB", (2, 2), "red").save("art/wood.png")
    document = json.loads(Path("art/déjà vu/Keg.GLTF").read_text("utf-8"))
    Path("art/keg.gltf").write_text(json.dumps(document | {"images": [{"uri": "wood.png"}]}))
    cli("cook", "art", "out")
    asset = read_asset("out/keg.gltf")
    assert asset.fetch(asset.entry("images", 0)) == Path("art/wood.png").read_bytes()


def test_an_output_folder_inside_the_input_is_not_cooked_again():
    for _ in range(2):
        assert cli("cook", "art", "art/cooked").exit_code == 0
    assert set(contents("art/cooked")) == OUTPUTS


def test_in_place_replaces_each_gltf_once():
    report = cli_json("cook", "art", "--in-place")
    assert statuses(report) == {"crate.glb": "cooked", "Keg.GLTF": "cooked", "plank.obj": "skipped"}
    once = contents("art")
    assert cli_json("cook", "art", "--in-place")["files"][0]["kept"] == ["Crate", "Lid"]
    assert contents("art") == once and len(once) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("art", "--in-place"),
        ("art art/", "--in-place"),
        ("art out.glb", "is a folder"),
        ("arts out", "no file or folder arts"),
        ("empty out", "no-files"),
        ("art out --recipe none.toml", "none.toml"),
        ("art out --node Crate --node Kegs", "did you mean 'Keg'"),
    ],
)
def test_misuse_changes_nothing(arguments, cause):
    Path("empty").mkdir()
    before = contents(".")
    result = cli("cook", *arguments.split())
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert contents(".") == before and not Path("out").exists()


def test_bad_files_cost_no_other():
    Path("art/cut.glb").write_bytes(Path("art/crate.glb").read_bytes()[:99])
    write("art/twin.stl")
    write("art/Twin.glb", "Twin")
    write("art/walk.glb")
    write("art/misspelt.glb", "Thing")
    Path("art/misspelt.cook.toml").write_text("[[bodies]]")
    write("art/blocked/a.glb", "A")
    Path("out").mkdir()
    Path("out/blocked").touch()
    result = cli("cook", "art", "out", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, set(contents("out"))) == (2, {*OUTPUTS, "blocked"})
    assert report["counts"] == {"cooked": 3, "error": 5, "skipped": 1}
    for code in "output-clash", "config-unknown-key", "unwritable":
        assert f"error {code}: art" in result.stderr


def test_an_input_is_never_another_files_output():
    write("art/art/crate.glb", "Inner")
    before = Path("art/crate.glb").read_bytes()
    result = cli("cook", "art", ".")
    assert (result.exit_code, "output-is-input" in result.stderr) == (2, True)
    assert Path("art/crate.glb").read_bytes() == before


@forked
def test_a_crash_costs_one_file_even_with_one_job(monkeypatch):
    fit_mesh = fit.fit_mesh

    def crashing(mesh, *more):
        return os._exit(9) if mesh.points.max() == 1 else fit_mesh(mesh, *more)

    monkeypatch.setattr(fit, "fit_mesh", crashing)
    result = cli("cook", "art", "out", "--jobs", 1)
    assert (result.exit_code, set(contents("out"))) == (2, OUTPUTS - {"déjà vu/Keg.GLTF"})
    assert "cook-failed" in result.stderr and "ERROR" in result.stdout


def test_a_rag_doll_need_only_be_in_some_file():
    report = cli_json("cook", "art", "out", "--ragdoll")
    assert [found["code"] for found in report["diagnostics"]] == ["no-skin"]
    write_asset(character()[0], "art/hero.glb")
    report = cli_json("cook", "art", "out", "--ragdoll", "--strict")
    assert (report["counts"], report["diagnostics"]) == ({"cooked": 4}, [])
    lines = cli("cook", "art/hero.glb", "hero.glb", "--ragdoll").stdout.splitlines()
    assert lines[0].split() == ["body", "motion", "mass"]


def test_strict_fails_a_file_with_a_warning_and_does_not_write_it():
    opened = box()
    opened.faces = opened.faces[1:]
    opened.export("art/open.stl")
    result = cli("cook", "art", "out", "--strict")
    assert (result.exit_code, set(contents("out"))) == (1, OUTPUTS)
    assert cli("cook", "art/open.stl", "one.glb", "--strict").exit_code == 1
    assert not Path("one.glb").exists()
    assert cli("cook", "art/crate.glb", "one.glb", "--strict").exit_code == 0
    assert cli("cook", "art", "out").exit_code == 0


def test_a_node_need_only_be_in_some_file():
    report = cli_json("cook", "art", "out", "--node", "Lid", "--node", "K*")
    names = [[body["name"] for body in file["bodies"]] for file in report["files"]]
    assert (names, report["counts"]) == ([["Lid"], ["Keg"], []], {"cooked": 2, "skipped": 1})


@dataclass(frozen=True, kw_only=True)
class Mark(Rule):
    """A table that reports each node that it matches."""

    node: tuple[str, ...] = key(checks.strict_names, ())
    at: tuple[str, ...] = key(checks.strict_names, ())
    parts: tuple[str, ...] = key(checks.strict_names, ())

    @classmethod
    def apply(cls, rules, context):
        reading = context.read()
        for number, rule in enumerate(rules):
            for name in "parts", "at", "node":
                nodes = match_nodes(reading, getattr(rule, name), f"/body/{number}/{name}")
            for name in (reading.tree.names[node] for node in nodes):
                context.diagnostics.append(Diagnostic("mark", "info", f"/body/{number}", name))


def marked(*tables):
    recipe = Recipe()
    vars(recipe)["body"] = tables
    return cook_folder("art", "out", recipe=recipe)


@pytest.fixture
def any_table(monkeypatch):
    monkeypatch.setitem(Recipe._rules, "body", lambda name, tables: tables)


@forked
def test_a_shared_recipe_gives_each_file_the_patterns_that_it_has(any_table):
    Path("art/crate.cook.toml").write_text("ignored")
    cooked = marked(
        Mark(node=("Crate",)),
        Mark(node=("Lid", "K*"), parts=("Crate",)),
        Mark(node=("[Lp]*",), at=("Crate",)),
    )
    found = [[(d.pointer, d.message[:5]) for d in file.diagnostics] for file in cooked.files]
    assert found == [
        [("/body/0", "Crate"), ("/body/1", "Lid"), ("/body/2", "Lid")],
        [("/body/1", "Keg")],
        [("/body/2/at", "there")],
    ]
    assert cooked.files[2].diagnostics[0].code == "table-left-out"


@forked
def test_a_pattern_that_is_in_no_file_writes_nothing_unless_a_file_is_bad(any_table):
    tables = Mark(node=("Crate",)), Mark(node=("Lid", "Kegg"))
    with pytest.raises(InputError, match=r"'Kegg'; did you mean 'Keg'\? \(at /body/1/node\)"):
        marked(*tables)
    with pytest.raises(InputError, match="no file has all"):
        marked(Mark(node=("Crate",), at=("Keg",)))
    assert not Path("out").exists()
    Path("art/bad.glb").touch()
    assert [found.severity for found in marked(*tables).diagnostics] == ["warning"]
    assert set(contents("out")) == OUTPUTS


def test_the_cache_is_where_it_is_asked_to_be(monkeypatch):
    def hits(*options):
        return sum(file["cache_hits"] for file in cli_json("cook", "art", "out", *options)["files"])

    assert (hits("--cache", "fits"), hits("--cache", "fits")) == (0, 3)
    cached = contents("out")
    monkeypatch.setenv("OMI_SIM_CACHE", "fits")
    assert (hits(), hits("--no-cache")) == (3, 0)
    assert contents("out") == cached
    if sys.platform == "linux":
        monkeypatch.delenv("OMI_SIM_CACHE")
        monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("home"))
        cook_folder("art", "out")
        assert not Path("home").exists()
        cli("cook", "art/crate.glb", "one.glb")
        assert len(contents("home/omi-sim/fits")) == 1


@forked
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_the_workers_and_leaves_no_file(name):
    script = (
        "import os, signal, time; from omi_physics.cookery import fit\n"
        "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
        "fit.fit_mesh = lambda *_: (os.write(1, b'busy\\n'), time.sleep(600))\n"
        "from omi_sim.__main__ import start; start()"
    )
    command = [sys.executable, "-c", script, "cook", "art", "out", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == b"busy\n"
        os.killpg(process.pid, number := getattr(signal, name))
        _, said = process.communicate(timeout=60)  # the pipes close when the last worker has ended
    assert (process.returncode, said.splitlines()[-1]) == (128 + number, b"interrupted")
    assert b"Traceback" not in said and os.listdir() == ["art"]
