"""What is installed is what the checkout has, and nothing else."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

import omi_physics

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
        Path(package, path.relative_to(ROOT / folder))
        for package, folder in (("omi_physics", "omi_physics"), ("omi_sim", "cli"))
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file()
        and "__pycache__" not in path.parts
        and path.suffix not in BUILD_INPUTS | COMPILED
    }
    installed = {path for path in installed if path.parts[0] in ("omi_physics", "omi_sim")}
    assert {path for path in installed if path.suffix not in COMPILED} == source


def test_the_extra_all_holds_every_optional_feature():
    extras = PROJECT["optional-dependencies"]
    (named,) = re.findall(r"^omi-sim\[(.*)\]$", *extras["all"])
    assert set(named.replace(" ", "").split(",")) == set(extras) - {"all", "dev"}


def test_the_package_and_its_metadata_name_one_version():
    assert omi_physics.__version__ == PROJECT["version"]


@pytest.fixture
def checkout(tmp_path):
    """A folder with the package's source and no compiled engine."""
    ignore = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(ROOT / "omi_physics", tmp_path / "omi_physics", ignore=ignore)
    return tmp_path


def python_in(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_python_started_in_the_checkout_uses_the_installed_engine(checkout):
    program = "import omi_physics as p; w = p.PhysicsWorld(); w.step(0.25); print(w.time)"
    done = python_in(checkout, "-c", program)
    assert (done.stdout, done.stderr) == ("0.25\n", "")


def test_the_source_alone_says_how_to_install(checkout):
    done = python_in(checkout, "-S", "-E", "-c", "import omi_physics")
    assert "no compiled engine" in done.stderr and "pip install ." in done.stderr
