"""The build backend: meson-python, with zig as its compiler on a machine that has none."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mesonpy
import zig

Settings = dict[str, Any] | None

_EDITABLE_HELP = """\
An editable install rebuilds the engine on import, so its build tools must stay installed.
In an activated environment:
    pip install meson-python Cython ninja
    pip install --no-build-isolation -e ."""


def _has_compiler() -> bool:
    """Tells whether to leave the compiler to meson: the user has named one, or PATH has one."""
    if "CXX" in os.environ:
        return True
    if sys.platform == "win32":
        # MSVC cannot compile the core, a `clang++` there needs MSVC's libraries, and a `g++` may
        # be Cygwin's or a 32-bit one.
        return False
    found = next(filter(None, map(shutil.which, ["c++", "g++", "clang++"])), None)
    if sys.platform == "darwin" and found and Path(found).parent == Path("/usr/bin"):
        # A stand-in, which would open a dialog if Apple's command-line tools were missing.
        return subprocess.run(["xcode-select", "-p"], capture_output=True).returncode == 0
    return found is not None


def _compiler_requirement() -> list[str]:
    """Returns the extra build requirement: zig, if the machine has no C++ compiler."""
    return [] if _has_compiler() else ["ziglang>=0.17,<0.18"]


def _target() -> tuple[str, str]:
    """Returns the processor and the system of this Python, which may run under emulation."""
    if sys.platform == "win32":
        processor, system = sysconfig.get_platform().removeprefix("win-"), "windows"
    elif sys.platform == "darwin":
        processor, system = platform.machine(), "darwin"
    else:
        processor = platform.machine()
        system = "linux" if platform.libc_ver()[0] == "glibc" else "linux-musl"
    if sys.maxsize < 1 << 32:
        sys.exit("The engine needs a 64-bit Python.")
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(processor, processor), system


def _provide_compiler() -> None:
    """Points CC, CXX and AR at zig, unless the machine has a C++ compiler."""
    if _has_compiler():
        return
    package = find_spec("ziglang")
    if not package or not package.origin:
        sys.exit("The build needs a C++ compiler: pip install ziglang, or name one in CC and CXX")
    commands = zig.commands(Path(package.origin).with_name("zig"), *_target())
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    os.environ.update(CC=join(commands["c"]), CXX=join(commands["cpp"]), AR=join(commands["ar"]))


def get_requires_for_build_sdist(config_settings: Settings = None) -> list[str]:
    return mesonpy.get_requires_for_build_sdist(config_settings) + _compiler_requirement()


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return mesonpy.get_requires_for_build_wheel(config_settings) + _compiler_requirement()


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    """Refuses an isolated editable build, which would succeed and then fail on every import.

    pip calls this hook only for an isolated build.
    """
    sys.exit(_EDITABLE_HELP)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    _provide_compiler()  # meson configures the project before it packs it
    return mesonpy.build_sdist(sdist_directory, config_settings)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _provide_compiler()
    return mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """Builds a module from each source file, so that an edit is quick to rebuild."""
    _provide_compiler()
    settings = dict(config_settings or {})
    given = settings.get("setup-args", [])
    settings["setup-args"] = ["-Djoined=false", *([given] if isinstance(given, str) else given)]
    return mesonpy.build_editable(wheel_directory, settings, metadata_directory)
