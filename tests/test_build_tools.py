"""Tests the build backend's choice of a compiler, and what the test command installs."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tools import run_tests, zig

BACKEND = Path(__file__).parents[1] / "tools" / "backend.py"


@pytest.fixture
def backend_on(monkeypatch):
    """Loads the backend on an imitated system, which has one compiler on PATH or none."""

    def load(system, compiler=None, apple_tools=False, machine="x86_64", environment=()):
        monkeypatch.setitem(sys.modules, "mesonpy", SimpleNamespace())
        monkeypatch.setitem(sys.modules, "zig", zig)
        spec = importlib.util.spec_from_file_location("backend", BACKEND)
        spec.loader.exec_module(backend := importlib.util.module_from_spec(spec))
        backend.mesonpy.get_requires_for_build_wheel = lambda settings: []
        backend.mesonpy.build_wheel = lambda *arguments: backend.os.environ.get("CXX")
        backend.os = SimpleNamespace(environ=dict(environment))
        backend.sys = SimpleNamespace(platform=system, maxsize=sys.maxsize, exit=sys.exit)
        backend.sysconfig = SimpleNamespace(get_platform=lambda: "win-amd64")
        backend.platform = SimpleNamespace(machine=lambda: machine, libc_ver=lambda: ["glibc"])
        backend.shutil = SimpleNamespace(which=lambda name: compiler)
        backend.find_spec = lambda name: SimpleNamespace(origin="My Files/ziglang/__init__.py")
        backend.subprocess = SimpleNamespace(
            run=lambda *given, **options: SimpleNamespace(returncode=0 if apple_tools else 2),
            list2cmdline=subprocess.list2cmdline,
        )
        return backend

    return load


@pytest.mark.parametrize(
    ("system", "options", "target"),
    [
        ("linux", {}, "x86_64-linux-gnu.2.28"),
        ("win32", {}, "x86_64-windows-gnu"),
        ("win32", {"compiler": "C:/LLVM/bin/clang++.exe"}, "x86_64-windows-gnu"),
        ("win32", {"machine": "ARM64"}, "x86_64-windows-gnu"),  # an emulated Python
        ("darwin", {"compiler": "/usr/bin/c++", "machine": "arm64"}, "aarch64-macos.11.0"),
    ],
)
def test_zig_builds_where_no_compiler_can(backend_on, system, options, target):
    backend = backend_on(system, **options)
    assert backend.get_requires_for_build_wheel()[0].startswith("ziglang")
    quote = '"' if system == "win32" else "'"
    program = os.path.join("My Files", "ziglang", "zig")
    assert backend.build_wheel("dist").startswith(f"{quote}{program}{quote} c++ -target {target} ")


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("linux", {"compiler": "/usr/bin/c++"}),
        ("darwin", {"compiler": "/usr/bin/c++", "apple_tools": True}),
        ("darwin", {"compiler": "/opt/llvm/bin/clang++"}),
        ("win32", {"environment": {"CXX": "mine"}}),
    ],
)
def test_a_compiler_that_works_or_is_named_is_left_alone(backend_on, system, options):
    backend = backend_on(system, **options)
    assert backend.get_requires_for_build_wheel() == []
    assert backend.build_wheel("dist") == options.get("environment", {}).get("CXX")


@pytest.mark.parametrize("is_current", [True, False])
def test_the_test_command_compiles_only_an_engine_that_is_not_current(monkeypatch, is_current):
    commands = []
    monkeypatch.setattr(run_tests, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(run_tests, "has_current_engine", lambda: is_current)
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: commands.append(command[1:]) or 0)
    assert run_tests.main([]) == 0
    *installs, last = commands
    packages = [package for command in installs for package in command[3:]]
    assert ("." in packages) != is_current
    # Asking for it by name would reach a package index, which does not have this project.
    assert not any(package.startswith("omi-sim") for package in packages)
    assert {"ruff", "matplotlib>=3.10"} <= set(packages)
    assert last == ["-m", "pytest", "-n", "auto"]
