"""Tests `omi-sim sweep`, which runs a scene over a range of parameter values."""

import csv
import json

import numpy as np
import pytest
from support.commands import cli, cli_json, floating, write_project, yard
from support.gltf_files import G, animated, box, document, dynamic, node, shape, with_mesh
from support.shapes import BOX_TRIANGLES, CORNERS

from omi_physics.regression import sweep


def rows(*arguments):
    return cli_json("sweep", "--jobs", 1, *arguments)["rows"]


def test_a_puck_slides_as_far_as_its_friction_lets_it(tmp_path):
    path = write_project(tmp_path, yard(),
                         "seconds = 2\n[[expect]]\nbody = 'Puck'\nstays_within = 1")
    vary = "--vary", "*.friction=0.1:0.3:0.1", "--vary", "Puck.linearVelocity=[-2,0,0],[-1,0,0]"
    result = cli("sweep", path, *vary, "--body", "Puck", "-j", 1, "-o", "out.csv")
    assert result.exit_code == 0 and "Puck.stays_within fails in 2" in result.stdout
    with open("out.csv", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["*.friction"] for row in table] == ["0.1", "0.1", "0.2", "0.2", "0.3", "0.3"]
    assert [row["expectations_met"] for row in table] == list("010111")
    assert table[0]["time_to_rest"] == ""  # it would take 2.04 s
    for row in table[1:]:
        braking, speed = G * float(row["*.friction"]), -json.loads(row["Puck.linearVelocity"])[0]
        assert float(row["Puck.x"]) == pytest.approx(-(speed**2) / (2 * braking), abs=0.015)
        assert float(row["time_to_rest"]) == pytest.approx(speed / braking, abs=0.05)
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "out.csv",
        path.name,
        "scene.sim.toml",
    ]


def test_a_variant_is_the_run_with_those_values(tmp_path):
    path = write_project(tmp_path, yard(), "seconds = 1")
    row = rows(
        path, "--vary", "Crate.mass=2,3", "--vary", "dt=1/30,0.01", "--vary", "gravity=[0,-5,0]"
    )
    alone = cli_json("run", path, "--set", "Crate.mass=3", "--dt", "1/30", "--gravity", "0,-5,0")
    assert row[2]["state_hash"] == alone["state_hash"]


def test_nudges_are_even_bounded_and_seeded(tmp_path):
    path = write_project(tmp_path, floating(),
                         "steps = 60\n[[expect]]\nbody = 'Ball'\nnever_below = 0")
    nudged = "--nudge", 100, "--nudge-position", 0.05
    table = rows(path, *nudged)
    ends = np.array([row["poses"]["Ball"][:3] for row in table])
    assert 0.045 < np.abs(ends).max() <= 0.05
    assert 35 <= sum(row["expectations_met"] for row in table) == (ends[:, 1] >= 0).sum() <= 65
    assert {tuple(row["poses"]["Lift"][:3]) for row in table} == {(0, 0, 50)}
    assert rows(path, *nudged, "--jobs", 2) == table != rows(path, *nudged, "--seed", 1)
    pushed = rows(path, "--nudge", 20, "--nudge-speed", 2)
    assert 2 < max(row["moved"] for row in pushed) <= 2 * np.sqrt(3)


def interrupt_after(count):
    def progress(done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


def test_it_resumes_to_the_same_table_but_not_from_another_scene(tmp_path):
    vary, output, journal = {"Crate.mass": range(1, 9)}, tmp_path / "a.jsonl", "a.jsonl.partial"
    sweep(yard(), vary, output="whole.jsonl")
    for interrupted, resumed in ((yard(), 3), (yard(friction=0.4), 0)):
        output.unlink(missing_ok=True)
        with pytest.raises(KeyboardInterrupt):
            sweep(interrupted, vary, output=output, progress=interrupt_after(3))
        assert not output.exists()
        with open(journal, "a") as file:
            file.write('{"variant":3,"val')
        assert sweep(yard(), vary, output=output).resumed == resumed
        assert output.read_bytes() == (tmp_path / "whole.jsonl").read_bytes()
        assert not (tmp_path / journal).exists()


@pytest.mark.parametrize("changed", ["keys", "vertices"])
def test_it_does_not_resume_after_a_change_to_a_buffer_alone(changed):
    def lift(top=1, triangles=BOX_TRIANGLES):
        given = floating()
        given["extensions"]["OMI_physics_shape"]["shapes"] = [shape("trimesh", mesh=0)]
        keys = [(0, top * (i % 2), 50) for i in range(11)]
        return animated(with_mesh(given, CORNERS, triangles), 1, "translation", range(11), keys)

    edited = lift(top=3) if changed == "keys" else lift(triangles=BOX_TRIANGLES[::-1])
    assert edited.json == lift().json
    for scene, resumed in ((lift(), 2), (edited, 0)):
        with pytest.raises(KeyboardInterrupt):
            sweep(lift(), {"Ball.mass": [1, 2, 3]}, output="a.csv", progress=interrupt_after(2))
        assert sweep(scene, {"Ball.mass": [1, 2, 3]}, output="a.csv").resumed == resumed


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_second_sweep_to_one_output_is_refused_and_harms_nothing(tmp_path, jobs):
    path, vary, refusals = write_project(tmp_path, floating()), {"Ball.mass": [1, 2, 3]}, []

    def start_another(done, total):
        refusals.append(cli("sweep", path, "--vary", "Ball.mass=7", "-o", "./a.csv"))
        interrupt_after(2)(done, total)

    with pytest.raises(KeyboardInterrupt):
        sweep(path, vary, output="a.csv", jobs=jobs, progress=start_another)
    assert [each.exit_code for each in refusals] == [2, 2]
    assert "another sweep is writing a.csv" in refusals[0].stderr
    assert sweep(path, vary, output="a.csv", jobs=jobs).resumed == 2


def test_a_variant_that_overflows_costs_no_other(tmp_path):
    path = write_project(tmp_path, floating(),
                         "steps = 1\ninput = [{body='Ball', force=[1e12, 0, 0]}]")
    result = cli("sweep", path, "--vary", "Ball.mass=1e-6,1e9", "-j", 1, "-o", "out.jsonl")
    assert result.exit_code == 1 and "variant 0: the state of 'Ball'" in result.stderr
    first, second = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert first["error"] and not second["error"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_variant_that_is_refused_costs_none_of_its_group(jobs):
    masses = [*range(1, 30), 1e20, *range(30, 64)]  # the engine, not the file, sets this bound
    table = sweep(floating(), {"Ball.mass": masses}, jobs=jobs).rows
    assert [row.variant for row in table if row.error] == [29]
    assert [row.values["Ball.mass"] for row in table] == masses


def test_headings_do_not_run_as_formulas(tmp_path):
    path = write_project(tmp_path, document([node("=A1", shape=0, motion=dynamic())], [box()]))
    cli("sweep", path, "--vary", "=A1.mass=1", "-o", "out.csv")
    headings = (tmp_path / "out.csv").read_text("utf-8").splitlines()[0].split(",")
    assert "'=A1.mass" in headings and not [each for each in headings if each.startswith("=")]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("", "give values to vary"),
        ("--vary Crat.mass=1,2", "did you mean 'Crate'?"),
        ("--vary Crate.mas=1,2", "did you mean 'mass'?"),
        ("--vary Crate.mass=1,-2", "Crate.mass"),
        ("--vary Crate.mass=1,,2", "empty value"),
        ("--vary Crate.mass=2:1:1", "FIRST:LAST:STEP"),
        ("--vary Crate.mass=1:2:0", "FIRST:LAST:STEP"),
        ("--vary Crate.mass=1:9999:1 --nudge 9999", "99,980,001 variants"),
        ("--vary Crate.mass=1 --vary Crate.mass=2", "given twice"),
        ("--vary Crate.mass=1 --seed 3", "need --nudge"),
        ("--nudge 2 -o out.npz", "must end in .csv, .jsonl"),
    ],
)
def test_a_mistake_stops_it_before_anything_runs(tmp_path, arguments, said):
    path = write_project(tmp_path, yard())
    result = cli("sweep", path, "-o", "out.csv", *arguments.split())
    assert result.exit_code == 2 and said in result.stderr
    assert list(tmp_path.iterdir()) == [path]
