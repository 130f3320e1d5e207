"""Runs the tests in .venv, after installing what it lacks. An engine that is current is kept.

Usage: python3 tools/run_tests.py [PYTEST ARGUMENTS]   (default: -n auto)
"""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# These lack wheels for some platforms, and then need a compiler. Their tests skip without them.
_OPTIONAL = ("meshoptimizer", "mujoco", "rapier3d")


def requirements(extra: str) -> list[str]:
    """Lists the packages of an extra, and of the extras that it includes."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    found = []
    for requirement in project["optional-dependencies"][extra]:
        if included := re.fullmatch(r"omi-sim\[(.*)\]", requirement):
            found += [each for name in included[1].split(",") for each in requirements(name)]
        else:
            found.append(requirement)
    return found


def install(*packages: str) -> bool:
    """Has pip install packages, and tells whether it could."""
    return subprocess.call([PYTHON, "-m", "pip", "install", *packages], cwd=ROOT) == 0


def has_current_engine() -> bool:
    """Tells whether the checkout imports, which needs a core compiled from this very source."""
    command = [PYTHON, "-c", "import omi_physics"]
    return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def main(arguments: list[str]) -> int:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
    packages = requirements("dev")
    optional = [package for package in packages if package.startswith(_OPTIONAL)]
    needed = [package for package in packages if package not in optional]
    if not install(*needed, *([] if has_current_engine() else ["."])):
        return 1
    for package in optional:
        if not install(package):
            if os.environ.get("CI"):
                return 1
            print(f"{package} could not be installed, so its tests will skip", flush=True)
    return subprocess.call([PYTHON, "-m", "pytest", *(arguments or ["-n", "auto"])], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
