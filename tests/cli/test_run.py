"""Tests `omi-sim run`: its options, output files, warnings and errors."""

import csv
import json
import os
import select
import signal
import subprocess
import sys

import numpy as np
import pytest
from support.commands import COMMAND, cli, cli_json, floating, write_project, yard
from support.gltf_files import G, document, drop, dynamic, node, sphere
from support.trajectories import assert_identical

from omi_physics.recording import Trajectory

LONE_BALL = document([node("Ball", (0, 5, 0), shape=0, motion=dynamic())], [sphere()])


def test_the_summary(tmp_path):
    path = write_project(tmp_path, yard())
    summary = cli_json("run", path, "--threads", 2)
    assert summary["bodies"] == {"dynamic": 3, "kinematic": 0, "static": 2, "trigger": 1}
    assert [summary[key] for key in ("format", "steps", "dt", "joints", "threads")] == [
        *(1, 600, 1 / 60, 1, 2)
    ]
    assert (summary["asleep"], summary["awake"], summary["fell"]) == (
        ["Puck", "Crate"],
        ["Bob"],
        [],
    )
    assert summary["simd"] in ("avx2", "baseline") and summary["diagnostics"] == []
    text = cli("run", path, "--threads", 1)
    assert (text.exit_code, text.stderr) == (0, "")
    assert summary["state_hash"] in text.stdout and "Puck, Crate" in text.stdout


def test_a_lone_body_falls_out_of_the_world_unless_there_is_ground(tmp_path):
    path = write_project(tmp_path, LONE_BALL)
    fallen = cli_json("run", path, "--seconds", 3)
    assert fallen["fell"] == ["Ball"]
    assert fallen["moved"]["Ball"] == pytest.approx(G * 9 / 2, rel=0.01)
    caught = cli_json("run", path, "--ground", "--until-rest")
    assert caught["fell"] == [] and caught["at_rest"] and caught["steps"] < 300
    assert cli_json("run", path, "--ground", "--no-sleep")["awake"] == ["Ball"]


def test_options_reach_the_scene(tmp_path):
    options = (
        "--gravity 0,0,-2 --probe -9,0,0 --set Ball.linearVelocity=3,0,0 --dt 1/100 --seconds 1"
    )
    cli("run", write_project(tmp_path, LONE_BALL), *options.split(), "--every", 50, "-o", "t.npz")
    path = Trajectory.load("t.npz")
    assert (path.step.tolist(), path.name.tolist()) == ([0, 50, 100], ["Ball", "Probe"])
    np.testing.assert_allclose(path.position[-1], [(3, 5, -1), (-9, 0, -1)], atol=0.01)


def test_settings_come_from_beside_the_scene_or_from_config_and_options_win(tmp_path):
    path = write_project(tmp_path, drop(), "seconds = 0.5")
    (tmp_path / "other.toml").write_text("steps = 7")
    options = [], ["--config", "other.toml"], ["--steps", 3]
    assert [cli_json("run", path, *each)["steps"] for each in options] == [30, 7, 3]


def test_all_formats_agree_and_repeat_byte_for_byte(tmp_path):
    path, suffixes = write_project(tmp_path, yard()), ["npz", "csv", "jsonl", "glb", "html"]
    for stem, threads in (("a", 1), ("b", 2)):
        outputs = [f"-o{stem}.{suffix}" for suffix in suffixes]
        assert cli("run", path, "--steps", 60, "--threads", threads, *outputs).exit_code == 0
    for suffix in suffixes:
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    for other in ("a.csv", "a.jsonl"):
        assert_identical(Trajectory.load(other), Trajectory.load("a.npz"))


def test_the_contact_log(tmp_path):
    path = write_project(tmp_path, yard())
    count = cli_json("run", path, "--contacts", "c.jsonl", "-o", "t.html")["events"]
    cli("run", path, "--contacts", "c.csv", "--persist")
    events = list(map(json.loads, (tmp_path / "c.jsonl").read_text("utf-8").splitlines()))
    steps = [event["step"] for event in events]
    assert steps == sorted(steps) and steps[0] == 1 and len(steps) == count
    goal = [(e["phase"], e["a"], e["b"], e["a_node"]) for e in events if e["kind"] == "trigger"]
    assert goal == [("enter", "Goal", "Puck", 3), ("exit", "Goal", "Puck", 3)]
    hit = next(event for event in events if (event["a"], event["b"]) == ("Puck", "Crate"))
    assert hit["approach"] == pytest.approx(np.sqrt(4**2 - 2 * 0.5 * G * 1), abs=0.1)
    np.testing.assert_allclose(hit["normal"], (1, 0, 0), atol=0.01)
    with open("c.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    changes = [row for row in rows if row["phase"] not in ("persist", "stay")]
    assert {row["phase"] for row in rows} >= {"persist", "stay"}
    assert [float(row["point_x"]) for row in changes] == [event["point"][0] for event in events]


def test_an_overflow_is_a_finding_and_the_frames_before_it_are_saved(tmp_path):
    blast = "[[input]]\nat = 0.5\nbody = 'Ball'\nforce = [1e12, 0, 0]"
    path = write_project(tmp_path, floating(mass=1e-6), blast)
    result = cli("run", path, "-o", "t.csv", "--format", "json")
    assert result.exit_code == 1
    assert "'Ball' stopped being finite in step 31" in result.stderr
    assert json.loads(result.stdout)["diagnostics"][0]["code"] == "state-not-finite"
    assert Trajectory.load("t.csv").step[-1] == 30


@pytest.mark.parametrize("key", ["velocity", "force"])
def test_an_input_too_large_for_the_engine_is_the_users_mistake(tmp_path, key):
    path = write_project(tmp_path, floating(),
                         f"[[input]]\nat = 1\nbody = 'Ball'\n{key} = [1e300, 0, 0]")
    result = cli("run", path, "-o", "t.csv")
    assert result.exit_code == 2 and "(at /input/0" in result.stderr
    assert not (tmp_path / "t.csv").exists()


def test_what_the_run_left_undone_is_a_warning(tmp_path):
    path = write_project(tmp_path, drop(), "[[input]]\nat = 0.5\nbody = 'Crate'\nremove = true")
    found = cli_json("run", path, "--steps", 30, "--until-rest")["diagnostics"]
    assert [each["code"] for each in found] == ["input-unused", "not-at-rest"]
    assert cli_json("run", path, "--steps", 31)["diagnostics"] == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("absent.gltf", "absent.gltf"),
        ("scene.gltf -o scene.gltf", "is an input"),
        ("scene.gltf -o t.xlsx", "must end in .npz"),
        ("scene.gltf -o no/t.html", "folder does not exist"),
        ("scene.gltf -o t.csv --contacts t.csv", "two outputs"),
        ("scene.gltf --contacts c.npz", "cannot be a contact log"),
        ("scene.gltf --persist", "need a contact log"),
        ("scene.gltf --body Crat", "did you mean 'Crate'?"),
        ("scene.gltf --set Crate.mass=-1", "Crate.mass"),
        ("scene.gltf --steps 3 --seconds 1", "keep one"),
        ("scene.gltf --dt 0", "dt must be greater than 0"),
        ("scene.gltf --gravity 0,nan,0", "gravity must be a finite number"),
        ("scene.gltf --config absent.toml", "absent.toml"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_file(tmp_path, arguments, said):
    path = write_project(tmp_path, drop())
    result = cli("run", "-o", "good.npz", *arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert said in result.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert json.loads(path.read_text("utf-8")) == drop()


def test_a_name_cannot_drive_the_terminal(tmp_path):
    scene = document([node("\x1b[2Jx", shape=0, motion=dynamic())], [sphere()])
    assert "\\x1b[2Jx" in cli("run", write_project(tmp_path, scene)).stdout


def test_a_short_run_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "run",
               write_project(tmp_path, drop())]
    log = subprocess.run([*command, "-o", "t.npz"], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in log.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"rich", "scipy", "trimesh", "pygltflib", "dask", "multiprocessing"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    path = write_project(tmp_path, yard())
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "run", path, "--steps", "1000000000", "--every", "1000", "-o", "t.csv"],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            shown = b""
            while b"Running" not in shown:
                assert select.select([ours], [], [], 30)[0], shown
                shown += os.read(ours, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert list(tmp_path.iterdir()) == [path]


def test_every_verb_has_help_with_an_example():
    from omi_sim.main import VERBS

    for verb in VERBS:
        assert f"omi-sim {verb} " in cli(verb, "--help").stdout


def test_a_profile_names_the_stages_and_changes_nothing(tmp_path):
    path = write_project(tmp_path, LONE_BALL)
    plain, profiled = cli_json("run", path), cli_json("run", path, "--profile")
    assert "profile" not in plain and profiled["state_hash"] == plain["state_hash"]
    assert {"broadphase", "narrowphase", "solver"} <= profiled["profile"]["ms_per_step"].keys()
    assert profiled["profile"]["last_step"]["awake"] == 1
    assert "narrowphase" in cli("run", path, "--profile").stdout
