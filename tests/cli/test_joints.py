"""Tests joint logs, expectations on joints, and the inputs that drive them, against mechanics."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from support.commands import cli, cli_json

from omi_physics import PhysicsWorld, load_scene, model
from omi_physics.diagnostics import InputError
from omi_physics.joints import BallJoint, FixedJoint, HingeJoint, SliderJoint
from omi_physics.omi_gltf import save_world
from omi_physics.regression import checking
from omi_physics.regression.failure_replay import replay_failure
from omi_physics.scene._config import target_tables

G = 9.81
INERTIA = 2 * 1**2 + 0.4 * 2 * 0.1**2  # of a 2 kg ball of radius 0.1 m, 1 m from its pivot
HOLD = 'joint = "Shoulder"; stiffness = 20000; damping = 400'
WAVE = "time,Shoulder,Rail\n0,0,0\n0.5,0.5,-0.25\n1,0.25,1.5\n"
FOLLOW = '[[input]]; table = "wave.csv"; stiffness = 20000; damping = 400'


def rig(settings="", table=None, shoulder="Shoulder"):
    """Writes rig.gltf, whose 2 kg balls each have one joint to the world, and its settings.

    Shoulder holds its ball level and Pivot its ball 0.05 rad from straight down, each 1 m away.
    Rail slides along X, Neck is a ball joint, and Weld is fixed and breaks at 100 N.
    """
    world = PhysicsWorld()
    ball = model.Collider(world.add_shape(model.Shape.sphere(0.1)))
    places = {"Arm": (1, 0), "Bob": (math.sin(0.05), -math.cos(0.05)), "Cart": (0, 0),
              "Head": (0, 0), "Sign": (0.5, 0)}
    for z, (name, place) in enumerate(places.items()):
        motion = model.Motion(mass=2, linearDamping=0, angularDamping=0)
        world.add_body(motion, ball, position=(*place, z), handle=name)
    joints = {
        shoulder: HingeJoint(-1, 0, anchor=(0, 0, 0), axis=(0, 0, 1)),
        "Pivot": HingeJoint(-1, 1, anchor=(0, 0, 1), axis=(0, 0, 1)),
        "Rail": SliderJoint(-1, 2, axis=(1, 0, 0)),
        "Neck": BallJoint(-1, 3, anchor=(0, 0, 3)),
        "Weld": FixedJoint(-1, 4),
    }
    joints["Weld"].break_force = 100
    for joint in joints.values():
        world.add_joint_constraint(joint)
    save_world(world, path := Path("rig.gltf"))
    text = path.read_text("utf-8")
    for index, name in enumerate(joints):
        text = text.replace(f'"Joint{index}"', json.dumps(name))
    path.write_text(text)
    Path("rig.sim.toml").write_text(settings.replace("; ", "\n"), encoding="utf-8")
    if table is not None:
        Path("wave.csv").write_text(table, encoding="utf-8", newline="")
    return path


def logged(*options):
    """Runs the rig, and returns a function that gives one column of one joint of the CSV log."""
    result = cli("run", "rig.gltf", "--joints", "log.csv", *options)
    assert result.exit_code == 0, result.output
    rows = list(csv.DictReader(Path("log.csv").read_text(encoding="utf-8").splitlines()))

    def column(name, heading, axis=None):
        chosen = [row for row in rows if row["name"] == name and axis in (None, row["axis"])]
        return np.array([float(row[heading] or "nan") for row in chosen])

    return column


def differences(*options):
    (scene,) = cli_json("check", "rig.gltf", *options)["scenes"]
    assert scene["status"] != "error", scene["diagnostics"]
    return scene["differences"]


def test_the_log_has_a_pendulums_period_and_tension():
    rig("seconds = 4.2; sleep = false")
    column = logged()
    time, angle = column("Pivot", "time"), column("Pivot", "position") + 0.05
    down = np.flatnonzero((angle[:-1] > 0) & (angle[1:] <= 0))
    crossings = time[down] + angle[down] / (angle[down] - angle[down + 1]) / 60
    period = 2 * math.pi * math.sqrt(INERTIA / (2 * G))
    assert np.diff(crossings) == pytest.approx([period], rel=0.002)
    assert abs(column("Pivot", "velocity")).max() == pytest.approx(0.1 * math.pi / period, rel=0.02)
    assert column("Pivot", "force_y")[5:] == pytest.approx(2 * G, rel=0.01)
    assert not column("Pivot", "effort").any()


def test_a_drive_that_the_file_lacks_holds_an_arm_with_m_g_l():
    rig(f"seconds = 1; [[input]]; {HOLD}")
    column = logged()
    assert column("Shoulder", "effort")[-1] == pytest.approx(2 * G, rel=0.002)
    assert column("Shoulder", "torque_z")[-1] == pytest.approx(2 * G, rel=0.002)
    assert column("Shoulder", "position")[-1] == pytest.approx(-2 * G / 20000, rel=0.02)


def test_the_log_has_ball_fixed_and_broken_joints():
    rig('''steps = 40; [[input]]; at = 0.5; body = "Sign"; force = [0, -500, 0]
        [[input]]; body = "Head"; angular_velocity = [0, 1, 0]''')
    column = logged()
    assert [len(column("Neck", "step", axis)) for axis in ("rx", "ry", "rz", "x")] == [41] * 3 + [0]
    assert np.isnan(column("Weld", "position")).all()
    assert column("Weld", "active").tolist() == [1] * 31 + [0] * 10
    assert column("Weld", "force_y")[30] == pytest.approx(2 * G, rel=0.001)
    assert column("Weld", "peak_force")[30] == pytest.approx(2 * G, rel=0.01)
    assert np.isnan(column("Weld", "force_y")[31:]).all()
    turned = [column("Neck", "position", axis)[30] for axis in ("rx", "ry", "rz")]
    assert sorted(np.abs(turned)) == pytest.approx([0, 0, 0.5], abs=0.002)


def test_logging_changes_nothing_and_agrees_with_python_at_any_rate():
    path = rig("steps = 50", shoulder="=1+1, é")
    plain = cli_json("run", path)["state_hash"]
    assert cli_json("run", path, "--joints", "a.jsonl", "--every", 7)["state_hash"] == plain
    log = load_scene(path).run(50, joints=True).frames(np.r_[0:50:7, 50]).joints
    log.save("b.jsonl")
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    last = json.loads(Path("a.jsonl").read_text(encoding="utf-8").splitlines()[-1])
    assert (last["format"], last["step"]) == (1, 50)
    assert (last["axis"][-1], last["position"][-1]) == ("", None)
    assert len(logged()("'=1+1, é", "step")) == 51


def test_a_bad_output_costs_no_file():
    rig(FOLLOW, WAVE)
    for output, message in (("wave.csv", "is an input"), ("log.npz", ".csv, .jsonl")):
        result = cli("run", "rig.gltf", "--joints", output, "-o", "run.csv")
        assert result.exit_code == 2 and message in result.output
    assert cli("sweep", "rig.gltf", "--vary", "Arm.mass=1,2", "-o", "wave.csv").exit_code == 2
    assert Path("wave.csv").read_text("utf-8") == WAVE and not Path("run.csv").exists()


def test_a_slider_follows_an_inline_table_until_a_later_input_takes_over():
    rig('''seconds = 2.5; [[input]]; at = 0.5; joint = "Rail"; stiffness = 20000; damping = 400
        position_target = [[0, 0], [4, 2]]; [[input]]; at = 1.5; joint = "Rail"
        position_target = -1''')
    position = logged()("Rail", "position")
    assert position[[30, 60, 90, 150]] == pytest.approx([0, 0.25, 0.5, -1], abs=0.005)


def test_feedforward_and_max_effort_give_newtons_acceleration():
    for keys in ("feedforward = 6", "velocity_target = 100; damping = 1e4; max_effort = 6"):
        rig(f'seconds = 1; [[input]]; joint = "Rail"; {keys}')
        assert logged()("Rail", "velocity")[-1] == pytest.approx(3, rel=0.001)


def test_a_table_wakes_a_sleeping_joint_and_the_run_waits_for_its_end():
    rig(f'''until_rest = true; seconds = 9; [[input]]; joint = "*"; damping = 400
        [[input]]; {HOLD}; position_target = [[3, 0], [4, 1]]
        [[expect]]; joint = "Shoulder"; near = 0; at = 2.9; ends_near = 1
        [[expect]]; joint = "Shoulder"; near = 0.5; at = 3.5; within = 0.02''')
    assert differences("--update") == []
    (row,) = cli_json("sweep", "rig.gltf", "--vary", "Bob.mass=2")["rows"]
    assert row["expectations_met"] == 3


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffTime (s);SHOULDER; rail (m)\r\n0;0;0\r\n0,5;0,5;\u22120,25\r\n1;0,25;1,5\r\n;;\r\n",
        "My wave\n\nCart\tt\tArm:world [rad]\t\n0\t0\t0\n-.25\t.5\t.5\t\n1.5\t1.0\t0.25",
        "time,Shoulder,Rail,Pivot,Remarks\n0,0,0,,start\n0.5,0.5,-0.25,\n0.75,,,\n1,0.25,1.5,\n",
    ],
)
def test_a_table_as_users_save_it_gives_the_same_bits(table):
    path = rig(f"steps = 70; {FOLLOW}", WAVE)
    clean = cli_json("run", path)["state_hash"]
    Path("wave.csv").write_text(table, encoding="utf-8", newline="")
    assert cli_json("run", path)["state_hash"] == clean


def test_a_heading_gives_an_axis_and_a_unit():
    table = "time,Neck.ry (deg),Shoulder (°),Rail (m/s)\n0,0,0,2\n0.5,30,90,2\n"
    rig(f'seconds = 1; {FOLLOW}; [[input]]; joint = "Rail"; stiffness = 0', table)
    column = logged()
    assert column("Neck", "position", "ry")[-1] == pytest.approx(math.pi / 6, abs=0.002)
    assert column("Shoulder", "position")[-1] == pytest.approx(math.pi / 2, abs=0.002)
    assert column("Rail", "velocity")[-1] == pytest.approx(2, abs=0.002)


def test_a_log_replays_as_a_table():
    rig("seconds = 1", shoulder="-é")
    fall = logged("--every", 2)("'-é", "position")
    Path("log.csv").rename("wave.csv")
    rig(f"seconds = 1; gravity = [0, 0, 0]; {FOLLOW}", shoulder="-é")
    assert fall[-1] < -2
    assert logged("--every", 2)("'-é", "position") == pytest.approx(fall, abs=0.04)
    rig(f'seconds = 1; gravity = [0, 0, 0]; {FOLLOW}; joint = "Pivot"', shoulder="-é")
    assert not logged()("'-é", "position").any()


def test_verifying_follows_the_table():
    rig(f"steps = 60; {FOLLOW}", "time,Rail\n0,0\n1,0.5\n")
    bodies = cli_json("run", "rig.gltf", "--verify")["verification"]["bodies"]
    assert next(each for each in bodies if each["name"] == "Cart")["distance"] < 0.005


@pytest.mark.parametrize(
    "settings, table, message",
    [
        (FOLLOW, "Shoulder\n1\n", "needs a header row"),
        (FOLLOW, "time,Shoulder\n", "no targets"),
        (FOLLOW, "time,Shoulder\n0,1\n0,2\n", "line 3: time is 0 after 0"),
        (FOLLOW, "time,Shoulder\n0,nan\n", "line 2: 'Shoulder' must be a number"),
        (FOLLOW, "time,Rail,Pivot\n0,0,up\n", "line 2: 'Pivot' must be a number"),
        (FOLLOW, "time,Rail,Pivto\n0,0,up\n1,0,1", "line 2: 'Pivto' must be a number"),
        (FOLLOW, "time,Shoulder\n0,0,5\n", "3 cells"),
        (FOLLOW, 'time,Rail\n0,"1,234"\n', "ambiguous"),
        (FOLLOW, "time,Sholder\n0,1\n", "did you mean 'Shoulder'"),
        (FOLLOW, "time,Rail,Rail\n0,1,1\n", "two columns"),
        (FOLLOW, "time,Rail,Cart\n0,1,1\n", "also drives"),
        (FOLLOW, "time,Rail (deg)\n0,1\n", "axis that slides"),
        (FOLLOW, "time,Rail (mm)\n0,1\n", "unit must be"),
        (FOLLOW, "time,Neck\n0,1\n", "Neck.rz"),
        (FOLLOW, "time,name,axis,position,format\n0,Rail,x,1,2\n", "format 2"),
        (FOLLOW, None, "cannot read"),
        (FOLLOW.replace("wave", "../wave"), None, "--asset-root"),
        ('[[input]]; table = "wave.csv"', WAVE, "give `stiffness`"),
        (f"{FOLLOW}; body = 'Arm'", WAVE, "not both"),
        (f"[[input]]; {HOLD}; position_target = [[1, 0], [0, 1]]", None, "times that rise"),
        (f"[[input]]; {HOLD}; position_target = [0, 1]", None, "rows of a time and a value"),
        ("[[input]]; joint = 'Neck'; stiffness = 1; position_target = 1", None, "rx, ry, rz"),
        ("[[input]]; joint = 'Neck'; axis = 'x'; stiffness = 1", None, "locked on x"),
        ("[[expect]]; joint = 'Weld'; ends_near = 0", None, "no free axis"),
        ("[[expect]]; joint = 'Rail'; near = 0", None, "needs a time"),
        ("[[expect]]; joint = 'Rail'; stays_within = [1, 0]", None, "[low, high]"),
        ("[[expect]]; joint = 'Rail'; ends_near = [0, 0, 0]", None, "a number for a joint"),
        ("[[expect]]; body = 'Cart'; reaches = 1", None, "is about a joint"),
    ],
)
def test_a_mistake_is_named(settings, table, message):
    result = cli("run", rig(settings, table))
    assert result.exit_code == 2 and message in result.output, result.output


def test_a_table_has_a_size_limit_and_may_be_below_the_asset_root(monkeypatch):
    path = rig(f"steps = 1; {FOLLOW}".replace("wave", "../wave"), WAVE)
    Path("inner").mkdir()
    for each in (path, Path("rig.sim.toml")):
        each.rename("inner" / each)
    monkeypatch.chdir("inner")
    assert cli("check", path, "--update", "--asset-root", "..").exit_code == 0
    monkeypatch.setattr(target_tables, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over 10 bytes"):
        load_scene(path).run(1, input=[{"table": str(Path("rig.gltf"))}])


def test_check_notices_a_changed_table_but_not_a_saved_one():
    path = rig(f"steps = 60; {FOLLOW}", WAVE)
    assert differences("--update") == []
    Path("wave.csv").write_text(WAVE.replace(",", "; ").replace(".", ","))
    assert cli_json("check", path)["scenes"][0]["changes"] == []
    Path("wave.csv").write_text(WAVE.replace("1.5", "1"))
    result = cli("check", path)
    assert result.exit_code == 1 and "settings changed: table wave.csv" in result.output


def test_a_worker_needs_no_access_to_the_table():
    task = checking._read_task(rig(f"steps = 60; {FOLLOW}", WAVE), True, {})
    expected = cli_json("run", "rig.gltf")["state_hash"]
    rows = cli_json("sweep", "rig.gltf", "--vary", "Arm.mass=2,3", "--jobs", 2)["rows"]
    assert [row["state_hash"] == expected for row in rows] == [True, False]
    Path("wave.csv").unlink()
    assert checking._run_task(task)[0].state_hash == expected


# The cart gains 3 m/s each second, so it is at 1.5 t². The sign's weld breaks at 0.5 s.
PUSHED = f'''seconds = 1; [[input]]; joint = "Rail"; feedforward = 6
    [[input]]; {HOLD}; [[input]]; at = 0.5; body = "Sign"; force = [0, -500, 0]; [[expect]]; '''


@pytest.mark.parametrize(
    "rule, failure",
    [
        ('joint = "Rail"; near = 0.375; at = 0.5; ends_near = 1.5; within = 0.03', None),
        ('joint = "Rail"; near = 0.5; at = 0.5', "at 0.5 s, as it is at 0.3"),
        ('joint = "Rail"; near = 1.5; at = 2', "the run ends at 1 s"),
        ('joint = "Rail"; ends_near = 1', "at the end, as it is at 1.5"),
        ('joint = "Rail"; stays_within = [0, 1.6]; never_below = 0; top_speed = 3.01', None),
        ('joint = "Rail"; never_above = 0.9', "from step 47"),
        ('joint = "Rail"; stays_within = 0.9', "from step 47"),
        ('joint = "Rail"; top_speed = 1.52', "from step 31"),
        ('joint = "Rail"; reaches = [1.0001, 1.0002]; by = 0.9', None),
        ('joint = "Rail"; reaches = 1; by = 0.5', "nearest it comes by 0.5 s is 0.3"),
        ('joint = "Rail"; reaches = -1', "is 0 m, at step 0"),
        ('joint = "Pivot"; never_below = -0.01', "°)"),
        ('joint = "Rail"; max_effort = 6.01; max_force = 25', None),
        ('joint = "Shoulder"; max_effort = 19', "N·m"),
        ('body = "Arm"; max_torque = 19', "Shoulder: max_torque"),
        ('joint = "Weld"; max_force = 99', "from step 31"),
        ('joint = "[NW]e*"; stays_within = 0.001', None),
        ('joint = "Neck"; axis = "RY"; ends_near = 1', "Neck.ry: ends_near"),
    ],
)
def test_a_rule_on_a_joint(rule, failure):
    rig(PUSHED + rule)
    messages = [each["message"] for each in differences("--update")]
    assert len(messages) == bool(failure) and all(failure in each for each in messages), messages


def test_a_failed_rule_is_in_every_report_and_on_the_replay():
    path = rig(PUSHED + 'joint = "Rail"; never_above = 0.9')
    for style in ("text", "junit", "github", "markdown"):
        result = cli("check", path, "--format", style)
        assert result.exit_code == 1 and "above" in result.output and "1.5" in result.output
    task = checking._read_task(path, False, {})
    found = checking._run_task(task)[0].differences
    replay = replay_failure(task.asset, task.settings, None, found)
    (marker,) = (each for each in replay.annotations.markers if each.title == "never_above")
    assert (marker.step, replay.body) == (47, "Cart")
    assert marker.position == pytest.approx((0.92, 0, 2), abs=0.03)
    rows = cli_json("sweep", path, "--vary", "Cart.mass=2,4")["rows"]
    assert [row["failed"] for row in rows] == [["Rail.never_above"], []]


def test_inspect_names_the_free_axes():
    joints = cli_json("inspect", rig())["joints"]
    assert [len(joint["freeAxes"]) for joint in joints] == [1, 1, 1, 3, 0]
    assert "free axes: rx ry rz" in cli("inspect", "rig.gltf").output
