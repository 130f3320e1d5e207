"""Tests the command as a process: signals, limits, streams, encodings and patterns."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support.commands import COMMAND, cli, cli_json, floating, write_project, yard
from support.gltf_files import box, document, dynamic, node
from support.memory_caps import needs_memory_cap

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and its limits")
ENDLESS = ["--steps", "1000000000", "--every", "1000000"]
START = "from omi_sim.__main__ import start; start()"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def command_after(code):
    """Returns the command line of an `omi-sim` that first runs some Python."""
    return [sys.executable, "-c", f"{code}\n{START}"]


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.fixture
def launch(request):
    def default_signals():
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    def start(*command):
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, preexec_fn=default_signals, start_new_session=True
        )
        request.addfinalizer(lambda: (process.kill(), process.communicate()))
        return process

    return start


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_folder_as_it_was(launch, tmp_path, name):
    path, number = write_project(tmp_path, yard()), getattr(signal, name)
    Path("t.csv").write_text("old")
    process = launch(*COMMAND, "run", path, *ENDLESS, "-o", "t.csv", "-o", "t.npz")
    wait_for(lambda: len(list(tmp_path.glob(".*.tmp"))) == 2)
    process.send_signal(number)
    os.killpg(process.pid, number)  # `timeout` sends both
    assert (process.wait(60), process.stderr.read()) == (128 + number, b"interrupted\n")
    assert (sorted(os.listdir()), Path("t.csv").read_text()) == (["scene.gltf", "t.csv"], "old")


@linux_only
def test_ctrl_c_does_not_wait_for_a_step_that_never_ends(launch, tmp_path):
    stuck = command_after(
        "import hashlib, os, omi_physics\n"
        "def record(*_): os.write(2, b'.'); hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)\n"
        "omi_physics.PhysicsWorld.record = record"
    )
    process = launch(*stuck, "run", write_project(tmp_path, yard()), "-o", "t.csv")
    assert os.read(process.stderr.fileno(), 1) == b"."
    time.sleep(0.05)  # for it to enter the call
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (130, b"interrupted\n")
    assert os.listdir() == ["scene.gltf"]


@linux_only
@pytest.mark.parametrize("to_group", [False, True])
def test_sigterm_ends_a_sweeps_workers_quietly(launch, tmp_path, to_group):
    path = write_project(tmp_path, floating(linearVelocity=[0.1, 0, 0]))
    process = launch(*COMMAND, "sweep", path, *ENDLESS[:2], "--vary", "Ball.mass=1,2", "-j", "2")
    workers = wait_for(lambda: len(found := children_of(process)) >= 2 and found)
    (os.killpg if to_group else os.kill)(process.pid, signal.SIGTERM)
    assert (process.wait(60), process.stderr.read()) == (143, b"interrupted\n")
    wait_for(lambda: all(map(has_ended, workers)))


@needs_memory_cap
@pytest.mark.parametrize(
    "arguments", ["run -o t.npz --threads 1", "sweep --vary C1.mass=2 -j 1 --threads 1"]
)
def test_running_out_of_memory_is_one_line(tmp_path, arguments):
    crates = [node(f"C{i}", shape=0, motion=dynamic()) for i in range(1000)]
    path = write_project(tmp_path, document(crates, [box()]))
    capped = command_after(
        "import resource, omi_sim.run, omi_sim.sweep\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + (96 << 20),) * 2)"
    )
    done = subprocess.run([*capped, *arguments.split(), path], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert "memory" in done.stderr and os.listdir() == ["scene.gltf"]


@linux_only
@pytest.mark.parametrize("name", ["t.csv", "t.npz", "t.glb"])
def test_a_full_disk_names_the_output_that_did_not_fit(tmp_path, name):
    path = write_project(tmp_path, yard())
    Path(name).symlink_to("/dev/full")
    done = cli("run", path, "-o", name, "-o", "other.jsonl", "--steps", 100)
    assert (done.exit_code, done.stderr) == (
        2,
        f"error system-error: {name}: No space left on device\n",
    )
    assert not list(tmp_path.glob(".*"))


@linux_only
@pytest.mark.parametrize("name", ["t.csv", "t.npz"])
def test_a_fifo_is_written_to_and_stays(tmp_path, name):
    path, received = write_project(tmp_path, yard()), []
    cli("run", path, "-o", f"plain-{name}", "--steps", 9)
    os.mkfifo(name)
    reader = threading.Thread(target=lambda: received.append(Path(name).read_bytes()), daemon=True)
    reader.start()
    assert cli("run", path, "-o", name, "--steps", 9).exit_code == 0
    reader.join(60)
    assert Path(name).is_fifo()
    if name == "t.csv":
        assert received == [Path("plain-t.csv").read_bytes()]
    else:
        streamed, plain = np.load(io.BytesIO(received[0])), np.load("plain-t.npz")
        assert np.array_equal(streamed["position"], plain["position"])


@linux_only
@pytest.mark.parametrize("verb", [["run"], ["sweep", "--vary", "Crate.mass=1,2", "-j", "1"]])
def test_stdout_as_the_output_gets_only_the_data(tmp_path, verb):
    arguments = [*verb, write_project(tmp_path, yard()), "--steps", "9", "-o"]
    cli(*arguments, "plain.csv")
    Path("log").write_bytes(b"earlier\n")
    with open("log", "ab") as log:
        command = [*COMMAND, *arguments, "/dev/stdout"]
        done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, check=True)
    assert Path("log").read_bytes() == b"earlier\n" + Path("plain.csv").read_bytes()
    assert b"wrote" in done.stderr


def test_an_output_that_cannot_be_replaced_is_kept_and_costs_no_other(tmp_path, monkeypatch):
    path, replace = write_project(tmp_path, yard()), Path.replace

    def locked_by_a_spreadsheet(source, target):
        if target.name == "t.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    Path("t.csv").write_text("old")
    cli("run", path, "--steps", 9, "-o", "plain.csv")
    monkeypatch.setattr(Path, "replace", locked_by_a_spreadsheet)
    done = cli("run", path, "--steps", 9, "-o", "a.csv", "-o", "t.csv", "-o", "z.csv")
    (kept,) = tmp_path.glob("t-*.csv")
    assert (done.exit_code, kept.name in done.stderr) == (2, True)
    assert len({Path(each).read_text() for each in (kept, "a.csv", "z.csv", "plain.csv")}) == 1
    assert Path("t.csv").read_text() == "old"


def test_redirected_output_is_utf_8_under_a_legacy_code_page(tmp_path):
    path = write_project(tmp_path, document([node("木箱", shape=0, motion=dynamic())], [box()]))
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "inspect", path], capture_output=True, env=legacy, check=True)
    assert "木箱: dynamic" in done.stdout.decode() and "└─" in done.stdout.decode()


def test_redirected_output_has_the_same_line_ends_and_paths_on_every_system():
    write_project(Path("levels"), yard())
    as_on_windows = command_after("import sys; sys.stdout.reconfigure(newline='\\r\\n')")
    printed = subprocess.check_output([*as_on_windows, "validate", "levels", "--format", "json"])
    assert b'"levels/scene.gltf"' in printed and b"\r" not in printed


def test_a_reader_that_has_left_ends_the_command_quietly(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [*COMMAND, "inspect", write_project(tmp_path, yard())]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"")


def test_patterns_are_expanded_in_path_arguments_and_nowhere_else(tmp_path):
    for name in ("Crate", "a [1]", "a [2]"):
        write_project(tmp_path, yard(), name=name)
    found = cli_json("validate", "a [*")["files"]
    assert [each["path"] for each in found] == ["a [1].gltf", "a [2].gltf"]
    assert "matches 2 files" in cli("run", "a*").stderr
    assert cli("run", "Cr?te.gltf", "--body", "Crate*", "--steps", 1, "-o", "t.npz").exit_code == 0
    assert np.load("t.npz")["name"].tolist() == ["Crate"]


def test_click_is_not_left_to_expand_arguments_on_windows():
    spy = command_after("import omi_sim.main; omi_sim.main.main = lambda **given: print(given)")
    assert "'windows_expand_args': False" in subprocess.check_output(spy, text=True)
