"""Tests the contents of the wheel, and that a checkout runs its own Python code."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

import omi_sim.main
import pytest

import omi_physics
from omi_physics._util.checkout import source_digest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
BUILD_INPUTS = {".pyx", ".pxd", ".pxi", ".h", ".build"}
COMPILED = {".so", ".pyd"}


def test_the_wheel_has_each_file_of_the_package_and_no_other():
    wheel = next(metadata.distributions(name="omi-sim"), None)
    # The installer adds bytecode to the record, with no hash.
    installed = {Path(file) for file in (wheel and wheel.files) or [] if file.hash}
    if Path("omi_physics/py.typed") not in installed:
        pytest.skip("omi-sim is not installed from a wheel")
    source = {
        Path(package, path.relative_to(ROOT / folder)): path
        for package, folder in (("omi_physics", "omi_physics"), ("omi_sim", "cli"))
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file()
        and "__pycache__" not in path.parts
        and path.suffix not in BUILD_INPUTS | COMPILED
    }
    installed_at = wheel.locate_file("omi_physics/py.typed").stat().st_ctime
    if any(path.stat().st_ctime > installed_at for path in source.values()):
        pytest.skip("the checkout was edited after omi-sim was installed")
    installed = {path for path in installed if path.parts[0] in ("omi_physics", "omi_sim")}
    facades = (path.with_suffix(".py") for path in source if path.match("_core/*/*.pyi"))
    expected = {*source, *facades, Path("omi_physics/_core/source.sha256")}
    assert {path for path in installed if path.suffix not in COMPILED} == expected


def test_the_extra_all_holds_every_optional_feature():
    extras = PROJECT["optional-dependencies"]
    (named,) = re.findall(r"^omi-sim\[(.*)\]$", *extras["all"])
    assert set(named.replace(" ", "").split(",")) == set(extras) - {"all", "dev"}


def test_the_package_and_its_metadata_name_one_version():
    assert omi_physics.__version__ == PROJECT["version"]


def python_in(folder, *arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_the_tests_and_their_subprocesses_run_the_checkout(tmp_path):
    modules = [omi_physics, omi_sim.main]
    expected = [ROOT / "omi_physics" / "__init__.py", ROOT / "cli" / "main.py"]
    assert all(map(Path.samefile, expected, (module.__file__ for module in modules)))
    program = "import omi_physics as a, omi_sim.main as b; print(a.__file__); print(b.__file__)"
    printed = python_in(tmp_path, "-c", program).stdout.splitlines()
    assert printed == [module.__file__ for module in modules]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the checkout with no compiled modules and no tests."""
    folder = tmp_path / "checkout"
    ignore = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(ROOT / "omi_physics", folder / "omi_physics", ignore=ignore)
    (folder / "tests").mkdir()
    for name in ("pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture
def installed(tmp_path):
    """The environment of a Python that has the compiled core of `checkout` installed."""
    core = tmp_path / "site" / "omi_physics" / "_core"
    for source in (ROOT / "omi_physics" / "_core").rglob("__init__.py"):
        inside = source.parent.relative_to(ROOT / "omi_physics" / "_core")
        (core / inside).mkdir(parents=True, exist_ok=True)
        (core / inside / "__init__.py").touch()
        package = import_module(".".join(["omi_physics._core", *inside.parts]))
        for found in pkgutil.iter_modules(package.__path__):
            if not found.ispkg:
                shutil.copy(find_spec(f"{package.__name__}.{found.name}").origin, core / inside)
    (core / "source.sha256").write_text(source_digest(ROOT / "omi_physics" / "_core"))
    return {"PYTHONPATH": str(tmp_path / "site"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def append(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


# An editable install has an import hook, which comes before the current folder.
not_editable = pytest.mark.skipif(
    not Path(omi_physics.__path__[0]).is_dir(), reason="the install is editable"
)


@not_editable
def test_python_started_in_a_checkout_runs_its_edits_on_the_installed_core(checkout, installed):
    append(checkout / "omi_physics" / "mathutil.py", "EDITED = True\n")
    program = "import omi_physics as p; w = p.PhysicsWorld(); w.step(0.25)"
    done = python_in(checkout, "-c", f"{program}; print(w.time, p.mathutil.EDITED)", **installed)
    assert (done.stdout, done.stderr) == ("0.25 True\n", "")


@not_editable
def test_an_edit_of_the_core_stops_pytest_with_one_line(checkout, installed):
    append(checkout / "omi_physics" / "_core" / "tuning.pxd", "# edited\n")
    done = python_in(checkout, "-m", "pytest", **installed)
    (line,) = (done.stdout + done.stderr).strip().splitlines()
    assert done.returncode != 0 and "has changed" in line and "pip install ." in line


def test_the_source_alone_says_how_to_install(checkout):
    done = python_in(checkout, "-S", "-E", "-c", "import omi_physics")
    assert "no compiled engine" in done.stderr and "pip install ." in done.stderr
