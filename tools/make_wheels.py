"""Builds and audits the wheels of every platform, on Linux, with zig. See docs/wheels.md.

Usage: python3 -m tools.make_wheels [-o FOLDER] [PLATFORM...]
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

from . import zig

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "wheels"
TOOLS = WORK / "venv"
PYTHON = "3.11"  # the oldest that the wheels serve, whose headers they are compiled with

_MANYLINUX = "manylinux_" + zig.OLDEST_GLIBC.replace(".", "_")
_MACOSX = "macosx_" + zig.OLDEST_MACOS.replace(".", "_")

# The licences of what zig links into the modules, by their paths in the package `ziglang`. Its own
# covers its compiler runtime, whose arithmetic is partly musl's.
_LICENCES = [
    "LICENSE",
    "lib/libcxx/LICENSE.TXT",
    "lib/libcxxabi/LICENSE.TXT",
    "lib/libunwind/LICENSE.TXT",
    "lib/libc/musl/COPYRIGHT",
]
_SYSTEM_LICENCES = {"linux": ["lib/libc/glibc/LICENSES"], "windows": ["lib/libc/mingw/COPYING"]}


class Platform(NamedTuple):
    """What a wheel is for."""

    system: str  # as meson names it
    processor: str
    tag: str  # in the wheel's name
    conda: str  # conda-forge's name, for its Python


PLATFORMS = {
    "linux-x86_64": Platform("linux", "x86_64", f"{_MANYLINUX}_x86_64", "linux-64"),
    "linux-aarch64": Platform("linux", "aarch64", f"{_MANYLINUX}_aarch64", "linux-aarch64"),
    "windows-x86_64": Platform("windows", "x86_64", "win_amd64", "win-64"),
    "macos-arm64": Platform("darwin", "aarch64", f"{_MACOSX}_arm64", "osx-arm64"),
    "macos-x86_64": Platform("darwin", "x86_64", f"{_MACOSX}_x86_64", "osx-64"),
}


def run(*command: str | Path) -> None:
    """Runs a command with the build tools first on PATH, and ends the program if it fails."""
    path = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if subprocess.run(command, env=os.environ | {"PATH": path}).returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")


def install_tools() -> Path:
    """Installs the build tools, and returns the folder of the package `ziglang`."""
    if not (TOOLS / "bin" / "pip").exists():
        venv.create(TOOLS, with_pip=True, symlinks=True)
    run("pip", "install", "-q", "-r", ROOT / "tools" / "wheel_requirements.txt")
    return next(TOOLS.glob("lib/python3*/site-packages/ziglang"))


def fetch_python(platform: Platform, folder: Path) -> Path:
    """Unpacks the platform's Python in `folder`, and returns the folder of its headers."""
    headers = folder / ("include" if platform.system == "windows" else f"include/python{PYTHON}")
    if not (headers / "Python.h").exists():
        source = "--override-channels", "-c", "conda-forge", "--platform", platform.conda
        run("micromamba", "create", "-qy", "--no-deps", "-p", folder, *source, f"python={PYTHON}")
    return headers


def cross_options(platform: Platform, folder: Path, ziglang: Path) -> list[str]:
    """Writes the files that describe the platform to meson, and returns the options naming them."""
    python = folder / "python"
    headers = fetch_python(platform, python)
    commands = zig.commands(ziglang / "zig", platform.processor, platform.system)
    # In the command itself, so that they come before the headers of the Python that runs meson.
    for language in "c", "cpp":
        commands[language].append(f"-I{headers}")
    sections = {
        "binaries": {**commands, "cython": "cython"},
        "host_machine": {
            "system": platform.system,
            "cpu_family": platform.processor,
            "cpu": platform.processor,
            "endian": "little",
        },
    }
    lines = ["[properties]", "needs_exe_wrapper = true"]
    for section, values in sections.items():
        lines += [f"[{section}]", *(f"{key} = {value!r}" for key, value in values.items())]
    write_if_changed(folder / "cross.ini", "\n".join(lines) + "\n")
    options = [f"--cross-file={folder / 'cross.ini'}"]
    if platform.system == "windows":  # the only one whose modules link to Python's library
        write_if_changed(folder / "build-details.json", json.dumps(windows_details(python)))
        options.append(f"-Dpython.build_config={folder / 'build-details.json'}")
    return options


def write_if_changed(path: Path, text: str) -> None:
    """Writes one of meson's inputs. It keeps what it first read, so a change discards the build."""
    if not path.exists() or path.read_text("utf-8") != text:
        shutil.rmtree(path.with_name("meson"), ignore_errors=True)
        path.write_text(text, "utf-8")


def windows_details(python: Path) -> dict[str, object]:
    """Describes a Python for Windows, in the format of PEP 739."""
    digits = PYTHON.replace(".", "")
    stable_library = str(python / "libs" / "python3.lib")
    return {
        "schema_version": "1.0",
        "base_prefix": str(python),
        "platform": "win-amd64",
        "language": {"version": PYTHON},
        "implementation": {"name": "cpython"},
        "abi": {
            "flags": [],
            "extension_suffix": f".cp{digits}-win_amd64.pyd",
            "stable_abi_suffix": ".pyd",
        },
        "libpython": {
            "dynamic": f"libs/python{digits}.lib",
            "dynamic_stableabi": stable_library,
            "dynamic-stableabi": stable_library,  # as meson 1.13 looks it up
            "link_extensions": True,
        },
        "c_api": {"headers": "include"},
    }


def add_licences(unpacked: Path, platform: Platform, ziglang: Path) -> None:
    """Copies the licences of what zig links in into an unpacked wheel, and lists them."""
    (info,) = unpacked.glob("*.dist-info")
    heading, body = (info / "METADATA").read_text("utf-8").split("\n\n", 1)
    for name in _LICENCES + _SYSTEM_LICENCES.get(platform.system, []):
        copy = info / "licenses" / "zig" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ziglang / name, copy)
        heading += f"\nLicense-File: zig/{name}"
    (info / "METADATA").write_text(f"{heading}\n\n{body}", "utf-8")


def audit_glibc(wheel: Path) -> None:
    """Ends the program if a Linux wheel needs more than the glibc that its tag promises."""
    report = subprocess.check_output([TOOLS / "bin" / "auditwheel", "show", "--json", wheel])
    needed = re.match(r"manylinux_2_(\d+)_", json.loads(report)["overall_tag"])
    if not needed or int(needed[1]) > int(zig.OLDEST_GLIBC.removeprefix("2.")):
        sys.exit(f"{wheel.name} needs more than glibc {zig.OLDEST_GLIBC}: {report.decode()}")


def make_wheel(name: str, ziglang: Path, output: Path) -> Path:
    """Builds and audits one wheel, and returns its path in `output`."""
    platform, folder = PLATFORMS[name], WORK / name
    folder.mkdir(exist_ok=True)
    options = [*cross_options(platform, folder, ziglang), "-Dpython.allow_limited_api=true"]
    settings = [f"-Cbuild-dir={folder / 'meson'}", *(f"-Csetup-args={each}" for each in options)]
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)

        def wheel() -> Path:
            (only,) = stage.glob("*.whl")
            return only

        run("python", "-m", "build", "--wheel", "--no-isolation", "-o", stage, *settings, ROOT)
        # meson-python tags a wheel for the Python and the system that build it.
        tags = f"--python-tag=cp{PYTHON.replace('.', '')}", f"--platform-tag={platform.tag}"
        run("wheel", "tags", "--remove", *tags, wheel())
        run("wheel", "unpack", "-d", stage / "unpacked", wheel())
        (unpacked,) = (stage / "unpacked").iterdir()
        add_licences(unpacked, platform, ziglang)
        wheel().unlink()
        run("wheel", "pack", "-d", stage, unpacked)

        # The object files still name the functions that the link has made anonymous.
        run(ROOT / "tools" / "audit_modules.sh", unpacked, folder / "meson" / "omi_physics")
        run("abi3audit", "--strict", "--assume-minimum-abi3", PYTHON, wheel())
        if platform.system == "linux":
            audit_glibc(wheel())
        return Path(shutil.copy(wheel(), output))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.make_wheels", description=__doc__)
    parser.add_argument("platforms", nargs="*", metavar="PLATFORM", help=", ".join(PLATFORMS))
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.platforms if name not in PLATFORMS]:
        parser.error(f"there is no platform {unknown[0]}; choose from {', '.join(PLATFORMS)}")
    if missing := [name for name in ("micromamba", "llvm-objdump") if not shutil.which(name)]:
        parser.error(f"install {' and '.join(missing)}; see docs/wheels.md")
    ziglang = install_tools()
    arguments.output.mkdir(parents=True, exist_ok=True)
    names = arguments.platforms or PLATFORMS
    print(*[make_wheel(name, ziglang, arguments.output) for name in names], sep="\n")


if __name__ == "__main__":
    main()
