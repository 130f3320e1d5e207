"""How zig is called as a C++ compiler, by a source install and for the wheels."""

from pathlib import Path

OLDEST_GLIBC = "2.28"
OLDEST_MACOS = "11.0"
_SYSTEMS = {
    "linux": f"linux-gnu.{OLDEST_GLIBC}",
    "linux-musl": "linux-musl",
    "darwin": f"macos.{OLDEST_MACOS}",
    "windows": "windows-gnu",
}
# zig compiles its C++ library, which takes minutes, again for each kind of link. So meson's trial
# programs get the flags of the engine: optimised, stripped, and with no sanitizer.
_FLAGS = ["-O2", "-s", "-fno-sanitize=undefined"]


def commands(zig: Path, processor: str, system: str) -> dict[str, list[str]]:
    """Returns the commands that compile C and C++ and make archives, by meson's names for them.

    They name a generic target. Without one, zig would build for this exact processor, with fused
    multiply-add, which changes results.
    """
    flags = ["-target", f"{processor}-{_SYSTEMS[system]}", *_FLAGS]
    return {
        "c": [str(zig), "cc", *flags],
        "cpp": [str(zig), "c++", *flags],
        "ar": [str(zig), "ar"],
    }
