"""Tests `omi-sim check`: baselines, expectations and report formats."""

import json
import math
from xml.etree import ElementTree

import pytest
from support.commands import cli, cli_json, edit_baseline, floating, write_project, yard
from support.gltf_files import box, document, drop, dynamic, node, saved, sphere

from omi_physics import regression
from omi_physics.gltf.core.container import read_asset


def check(*arguments):
    return cli("check", "--jobs", 1, *arguments)


@pytest.fixture
def scene(tmp_path):
    """The yard, with a fresh baseline."""
    path = write_project(tmp_path, yard(), "steps = 120")
    assert check("--update", path).exit_code == 0
    return path


def test_only_update_writes_a_baseline_and_always_the_same_one(tmp_path):
    path, baseline = write_project(tmp_path, drop()), tmp_path / "scene.baseline.jsonl"
    missing = check(tmp_path)
    assert missing.exit_code == 1 and "--update" in missing.stdout and not baseline.exists()
    assert "1 updated" in check("--update", tmp_path).stdout
    text = baseline.read_bytes()
    assert len(text) < 2000 and str(tmp_path).encode() not in text
    assert "1 passed" in check("--update", path).stdout and baseline.read_bytes() == text
    baseline.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert check(tmp_path).stdout == f"passed  {path}\n1 passed\n"


STRIPPED = document([node(each["name"]) for each in yard()["nodes"]])


@pytest.mark.parametrize(
    ("edited", "said"),
    [
        (yard(mass=3), ["Crate: position at step", "asset changed: body Crate: mass 1 -> 3"]),
        (
            yard(joint=False),
            ["Bob: orientation at step 6", "asset changed: joint Bob/Pivot was lost"],
        ),
        (yard(friction=0.9), ["Puck: position", "first event", "dynamicFriction 0.5 -> 0.9"]),
        (STRIPPED, ["no physics any more", "5 bodies, 1 trigger and 1 joint lost"]),
    ],
    ids=["mass", "joint", "friction", "stripped"],
)
def test_an_edit_fails_with_its_explanation(scene, edited, said):
    saved(edited, scene)
    result = check(scene.parent)
    assert result.exit_code == 1
    for phrase in [*said, "unchanged since the baseline: engine, settings"]:
        assert phrase in result.stdout


def test_the_first_step_that_differs_is_that_of_the_cause(tmp_path):
    push = (
        "steps = 60\nbaseline_every = 1\n[[input]]\nat = 0.5\nbody = 'Ball'\nimpulse = [{}, 0, 0]"
    )
    check("--update", write_project(tmp_path, floating(), push.format(2)))
    (result,) = cli_json("check", write_project(tmp_path, floating(), push.format(2.25)))["scenes"]
    # 1/8 m/s too fast, so over 5 mm off after the third step.
    first = result["differences"][0]
    assert [first[key] for key in ("body", "step", "allowed")] == ["Ball", 33, 0.005]
    assert (first["expected"], first["found"]) == ([0.05, 0, 0], [0.05625, 0, 0])
    assert [change["what"] for change in result["changes"]] == ["settings"]


def test_another_length_fails(scene):
    result = check(write_project(scene.parent, yard(), "steps = 100"))
    assert result.exit_code == 1 and "steps 120 -> 100" in result.stdout
    assert "position" not in result.stdout


def test_an_edit_within_tolerance_passes_unless_exactness_is_asked_for(tmp_path):
    check("--update", write_project(tmp_path, floating(linearVelocity=[1, 0, 0])))
    result = check(write_project(tmp_path, floating(linearVelocity=[1.0001, 0, 0])))
    assert result.exit_code == 0 and "within tolerance" in result.stdout
    (tmp_path / "scene.sim.toml").write_text("tolerance.exact = true")
    assert check(tmp_path).exit_code == 1


def test_another_hash_with_no_cause_fails(scene):
    edit_baseline(scene, lambda records: records[2].update(state_hash="0"))
    result = check(scene)
    assert result.exit_code == 1 and "state hash differs" in result.stdout


def test_nan_in_a_baseline_never_passes(scene):
    edit_baseline(scene, lambda rs: next(r for r in rs if "pose" in r).update(pose=[math.nan] * 7))
    assert check(scene).exit_code == 1


def test_another_engine_is_held_only_to_each_bodys_horizon(tmp_path):
    nodes = [
        node("Floor", (0, -0.5, 0), shape=0),
        node("Dome", (0, 0.5, 0), shape=1),
        node("Balanced", (0, 2, 0), shape=1, motion=dynamic()),
        node("Crate", (0, 1, 30), shape=2, motion=dynamic()),
    ]
    path = write_project(tmp_path, document(nodes, [box(80, 1, 80), sphere(), box()]),
                         "sleep = false")
    check("--update", path)

    def shift(body, engine):
        def edit(records):
            horizons = {r["body"]: r["horizon"] for r in records if "horizon" in r}
            assert horizons["Crate"] == 600 and 0 < horizons["Balanced"] < 300
            records[0]["engine"] += engine
            records.append({"body": body, "step": 600, "pose": [9, 9, 9, 0, 0, 0, 1]})

        edit_baseline(path, edit)
        return check(path)

    assert shift("Balanced", engine=0).exit_code == 1
    upgraded = shift("Balanced", engine=-1)
    assert upgraded.exit_code == 0
    assert "engine changed" in upgraded.stdout and "Balanced up to step" in upgraded.stdout
    assert "Crate: position at step 600" in shift("Crate", engine=0).stdout


def test_a_run_until_rest_has_a_baseline_too(tmp_path):
    path = write_project(tmp_path, drop(), "until_rest = true")
    check("--update", path)
    assert check(path).exit_code == 0
    saved(drop(linearVelocity=[0, 5, 0]), path)
    assert "Crate: position at step 20" in check(path).stdout


def test_an_expectation_fails_even_under_update(tmp_path):
    path = write_project(tmp_path, drop(), "[[expect]]\nbody = 'Crate'\nnever_below = 1")
    for result in (check("--update", path), check(path)):
        assert result.exit_code == 1 and "Crate: never_below = 1.0 fails from step" in result.stdout


def test_a_state_that_overflows_gets_no_baseline(tmp_path):
    path = write_project(tmp_path, floating(mass=1e-6),
                         "input = [{body='Ball', force=[1e12, 0, 0]}]")
    result = check("--update", path)
    assert result.exit_code == 1 and "stopped being finite" in result.stdout
    assert not path.with_suffix(".baseline.jsonl").exists()


@pytest.fixture
def mixed(scene):
    """A folder with a scene of each status, and a stale baseline."""
    folder = scene.parent
    write_project(folder / "props", STRIPPED, name="mesh")
    write_project(folder / "props", drop(), name="new, R&D")
    (folder / "broken.GLB").write_text("glTF")
    (folder / "gone.baseline.jsonl").write_text("")
    return folder


def test_one_bad_scene_costs_no_other_and_jobs_change_nothing(mixed):
    report = cli_json("check", mixed, "--jobs", 1)
    assert [each["status"] for each in report["scenes"]] == ["error", "passed", "skipped", "failed"]
    assert report["stale"] == [(mixed / "gone.baseline.jsonl").as_posix()]
    assert cli_json("check", mixed, "--jobs", 2) == report
    assert check(mixed).exit_code == 2


def test_an_error_is_printed_once(scene):
    scene.with_suffix(".sim.toml").write_text('[[expect]]\nbody = ["a", "b"]\n')
    result = check(scene)
    assert result.exit_code == 2 and "ERROR" in result.stdout
    assert (result.stdout + result.stderr).count("config-invalid") == 1


def test_junit(mixed):
    (suite,) = ElementTree.fromstring(check(mixed, "--format", "junit").stdout_bytes)
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("5112")
    (failed,) = suite.findall("testcase[failure]")
    assert failed.get("name").endswith("new, R&D.gltf") and "no baseline" in failed[0].text


def test_github(mixed):
    error, failure, stale, _ = check(mixed, "--format", "github").stdout.splitlines()
    folder = mixed.as_posix().replace(":", "%3A")
    assert error.startswith(f"::error file={folder}/broken.GLB,")
    assert failure.startswith(f"::error file={folder}/props/new%2C R&D.gltf,title=")
    assert stale.startswith("::warning file=")


def test_finding_no_scene_is_an_error(tmp_path):
    assert check(tmp_path).exit_code == check(tmp_path / "absent").exit_code == 2
    path = write_project(tmp_path, STRIPPED)
    assert "no glTF with physics" in check(tmp_path).stderr
    assert "omi-sim cook" in check(path).stderr


def test_two_containers_share_a_baseline_only_if_they_move_alike(scene):
    saved(read_asset(yard()), scene.with_suffix(".glb"))
    assert check("--update", scene.parent).exit_code == check(scene.parent).exit_code == 0
    saved(yard(mass=2), scene)
    assert "rename one" in check("--update", scene.parent).stderr


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda records: records[0].update(format=2), "its format is 2"),
        (lambda records: records.pop(2), "lacks 'samples'"),
        (lambda records: records.clear(), "lacks 'samples'"),
        (lambda records: records.append("<<<<<<< HEAD"), "is not a JSON object"),
        (lambda records: records.append({"body": "X", "step": 0, "pose": [1]}), "is damaged"),
    ],
)
def test_a_damaged_baseline_is_an_error_that_update_mends(scene, edit, said):
    edit_baseline(scene, edit)
    result = check(scene)
    assert result.exit_code == 2 and said in result.stderr
    assert check("--update", scene).exit_code == check(scene).exit_code == 0


def test_a_failure_can_be_replayed_beside_its_baseline(scene, tmp_path):
    assert check(".", "--html", "replays").exit_code == 0 and not (tmp_path / "replays").exists()
    saved(yard(mass=3), scene)
    (result,) = json.loads(check(".", "--html", "replays", "--format", "json").stdout)["scenes"]
    assert result["page"] == "replays/scene.gltf.html"
    assert (tmp_path / result["page"]).read_text("utf-8").lower().startswith("<!doctype html")


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupted_update_keeps_the_baselines_of_finished_scenes(tmp_path, jobs):
    for name in "abcd":
        write_project(tmp_path, drop(), "steps = 10", name)

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        regression.check([tmp_path], update=True, jobs=jobs, progress=interrupt)
    assert cli_json("check", tmp_path, "--jobs", 1)["counts"] == {"passed": 2, "failed": 2}
