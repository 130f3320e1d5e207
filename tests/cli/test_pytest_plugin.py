"""Tests the pytest plugin, which collects scenes as tests."""

import os
import subprocess
import sys

from omi_sim import pytest_plugin
from support.commands import write_project, yard
from support.gltf_files import document, node, saved

USES_THE_FIXTURE = """
from omi_physics import load_scene

def test_same(omi_sim):
    omi_sim.check("scene.gltf")

def test_heavier(omi_sim):
    runs = [load_scene("scene.gltf", overrides={"Crate.mass": m}).run(90) for m in (1, 2)]
    omi_sim.diff(*runs, position=1, angle=90)
    omi_sim.diff(*runs)
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "omi_sim.pytest_plugin", *arguments]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=env, capture_output=True, text=True).stdout


def test_scenes_are_tests_only_when_asked(tmp_path):
    path = write_project(tmp_path, yard(), "steps = 90")
    write_project(tmp_path, document([node("Mesh")]), name="plain")
    assert "no tests ran" in run_pytest()
    assert "1 passed, 1 skipped" in run_pytest("--omi-sim", "--omi-sim-update")
    (tmp_path / "test_own.py").write_text(USES_THE_FIXTURE)
    report = run_pytest("-o", "omi_sim=true")
    assert "1 failed, 2 passed, 1 skipped" in report and "Crate: position at step" in report
    saved(yard(mass=3), path)
    assert "mass 1 -> 3" in run_pytest("--omi-sim", "scene.gltf", "--omi-sim-html", "replays")
    assert len(list((tmp_path / "replays").glob("*scene.gltf.html"))) == 1


def test_a_named_folder_gives_the_scenes_that_check_finds(tmp_path):
    for folder in ("", "dist", "build/low", "dist/old", "node_modules"):
        write_project(tmp_path / "assets" / folder, yard())
    (tmp_path / "assets" / "dist" / "test_not_ours.py").write_text("def test(): pass")
    report = run_pytest("--omi-sim", "assets", "--collect-only", "--ignore", "assets/dist/old")
    assert sorted(line for line in report.splitlines() if "::" in line) == [
        f"assets/{folder}scene.gltf::check" for folder in ("build/low/", "dist/", "")
    ]


def test_until_it_is_asked_it_has_no_hook_that_pytest_6_refuses():
    hooks = {name for name in vars(pytest_plugin) if name.startswith("pytest_")}
    assert hooks == {"pytest_addoption", "pytest_configure"}
