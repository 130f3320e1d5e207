"""The build backend: meson-python, with zig as its compiler on a machine that has none."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mesonpy

Settings = dict[str, Any] | None

_EDITABLE_HELP = """\
An editable install rebuilds the engine on import, so its build tools must stay installed.
In an activated environment:
    pip install meson-python Cython ninja
    pip install --no-build-isolation -e ."""


def _has_compiler() -> bool:
    return "CXX" in os.environ or any(map(shutil.which, ["c++", "g++", "clang++"]))


def _compiler_requirement() -> list[str]:
    """Returns the extra build requirement: zig, if the machine has no C++ compiler."""
    return [] if _has_compiler() else ["ziglang>=0.15"]


def _zig_target() -> str:
    """Returns a generic target for this machine.

    Without one, zig would build for this exact processor, with fused multiply-add, which changes
    results.
    """
    machine = platform.machine().lower()
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    linux = "linux-gnu.2.28" if platform.libc_ver()[0] == "glibc" else "linux-musl"
    system = {"darwin": "macos", "win32": "windows-gnu"}.get(sys.platform, linux)
    return f"{machine}-{system}"


def _provide_compiler() -> None:
    """Points CC, CXX and AR at zig, unless the machine has a C++ compiler."""
    if _has_compiler():
        return
    package = find_spec("ziglang")
    if not package or not package.origin:
        sys.exit("No C++ compiler is on PATH. Install GCC or Clang, or: pip install ziglang")
    zig, target = str(Path(package.origin).with_name("zig")), ["-target", _zig_target()]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    os.environ.update(
        CC=join([zig, "cc", *target]), CXX=join([zig, "c++", *target]), AR=join([zig, "ar"])
    )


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
