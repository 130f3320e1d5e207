"""Tests runs on a Dask cluster, with a real scheduler and workers on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest
from support.commands import cli, cli_json, press, write_project, yard
from support.failing_tasks import square
from support.gltf_files import drop, shape, with_mesh

from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.container import read_asset
from omi_physics.regression import cluster, sweep
from omi_physics.regression.workers import run_tasks
from omi_physics.scene.settings import Settings

distributed = pytest.importorskip("distributed", reason='needs pip install ".[dask]"')

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, []
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", "address.json")
        deadline = time.monotonic() + 60
        while True:
            try:
                self.address = json.loads((folder / "address.json").read_text())["address"]
                break
            except (FileNotFoundError, ValueError):
                assert time.monotonic() < deadline and self.scheduler.poll() is None
                time.sleep(0.05)

    def start(self, *arguments):
        settings = {
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",  # blame at the first death
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
        }
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        process = subprocess.Popen(command, cwd=self.folder, env=os.environ | settings)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def staff(self, count):
        """Starts workers until `count` are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self.start("worker", self.address, "--no-nanny", "--nthreads", "1"))
        with distributed.Client(self.address) as client:
            client.wait_for_workers(count, timeout=60)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_a_cluster_with_no_worker_is_reported(dask, monkeypatch):
    for worker in dask.workers:
        worker.kill()
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.1)
    with pytest.raises(InputError, match="dask worker tcp://127.0.0.1"):
        list(run_tasks(abs, [1], scheduler=dask.address))


def test_check_gives_the_same_report_and_baselines(dask, tmp_path, monkeypatch):
    dask.staff(2)
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path / "here", yard(), "steps = 90")
    (tmp_path / "here" / "broken.gltf").write_text('{"asset": {"version": "2.0"}, "nodes": 3}')
    shutil.copytree("here", "there")
    cli("check", "--update", "here", "--jobs", 1)
    cli("check", "--update", "there", "--scheduler", dask.address)
    assert len({path.read_bytes() for path in tmp_path.glob("*/scene.baseline.jsonl")}) == 1
    write_project(tmp_path / "there", yard(mass=2))
    report = cli_json("check", "there", "--scheduler", dask.address, "-o", "failure.html")
    page = (tmp_path / "failure.html").read_bytes()
    assert report["counts"] == {"error": 1, "failed": 1}
    assert report == cli_json("check", "there", "--jobs", 1, "-o", "failure.html")
    assert page == (tmp_path / "failure.html").read_bytes()


def test_workers_need_no_file_of_the_scene(dask, tmp_path):
    dask.staff(2)
    scene = drop()
    scene["extensions"]["OMI_physics_shape"]["shapes"][1] = shape("convex", mesh=0)
    asset = with_mesh(scene)
    (tmp_path / "cube.bin").write_bytes(asset.buffer(0))
    asset.json["buffers"][0]["uri"] = "cube.bin"
    asset = read_asset(write_project(tmp_path, asset.json))
    local = sweep(asset, {"Crate.mass": [1, 2]}).rows
    shutil.rmtree(tmp_path)
    assert sweep(asset, {"Crate.mass": [1, 2]}, scheduler=dask.address).rows == local


def test_a_large_scene_is_sent_without_a_warning(dask, recwarn):
    dask.staff(1)
    data = bytes(12_000_000)
    assert list(run_tasks(partial(max, data), [data], scheduler=dask.address)) == [(data, data)]
    assert not [each for each in recwarn if "large graph" in str(each.message)]


def test_paths_from_windows_reach_a_worker_of_any_system(dask):
    dask.staff(1)
    task = {"path": PureWindowsPath(r"assets\level.glb")}
    ((_, result),) = run_tasks(dict, [task], scheduler=dask.address)
    assert result == {"path": Path("assets/level.glb")}


def test_pressed_variants_are_named_as_without_a_cluster(dask):
    dask.staff(2)
    arguments, settings = (press(), {"Crate.mass": [1, 2]}), Settings(steps=45)
    found = sweep(*arguments, settings=settings, scheduler=dask.address).diagnostics
    assert {each.code for each in found} == {"accuracy-limited"}
    assert found == sweep(*arguments, settings=settings).diagnostics


def test_a_worker_of_another_version_gives_no_result(dask, monkeypatch):
    dask.staff(1)
    monkeypatch.setattr(cluster, "ENGINE_REVISION", -1)
    ((_, result),) = run_tasks(abs, [1], scheduler=dask.address)
    assert "install the same on all" in result.reason


def test_a_worker_killed_part_way_costs_nothing(dask):
    dask.staff(2)

    def kill_one(done, total):
        if done == 10:
            dask.workers[0].kill()

    vary = {"Crate.mass": range(1, 61)}
    rows = sweep(yard(), vary, scheduler=dask.address, progress=kill_one).rows
    assert dask.workers[0].wait(30) < 0
    assert rows == sweep(yard(), vary).rows


def test_tasks_blamed_for_a_death_get_another_try(dask, tmp_path):
    dask.staff(2)
    tasks = [1, 2, *range(4, 12)]
    results = dict(run_tasks(partial(square, tmp_path), tasks, scheduler=dask.address))
    assert "one is refused" in results.pop(1).reason
    assert results == {number: number**2 for number in tasks[1:]}


@pytest.mark.parametrize("address", ["", "127.0.0.1", "foo://127.0.0.1:0", "127.0.0.1:99999"])
def test_a_mistyped_address_is_refused_at_once(address):
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        list(run_tasks(abs, [1], scheduler=address))


def test_a_scheduler_that_is_not_there_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        result = cli("check", write_project(tmp_path, drop()), "--scheduler", address)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "cannot reach a Dask scheduler" in result.stderr
