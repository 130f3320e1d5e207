"""Lets the Python source in a checkout run on the compiled core that `pip install .` installed.

The current folder comes first on `sys.path`, so Python that is started in a checkout imports the
source there. That has no compiled modules. The installed ones stand in for them, provided that
they were built from the same Cython source. The build runs this file to record which that was.
"""

import hashlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_SOURCE_SUFFIXES = {".pyx", ".pxd", ".pxi", ".h", ".build"}
_DIGEST_FILE = "source.sha256"  # the name is in meson.build too


def source_digest(core: Path) -> str:
    """A hash of the names and contents of the files that the core is compiled from."""
    digest = hashlib.sha256()
    for path in sorted(core.rglob("[!.]*")):
        if path.suffix in _SOURCE_SUFFIXES:
            digest.update(path.relative_to(core).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def core_digest(core: Path) -> str:
    """The `source_digest` of a core, whether the folder has its source or a build of it."""
    recorded = core / _DIGEST_FILE
    return recorded.read_text().strip() if recorded.exists() else source_digest(core)


def _is_compiled(core: Path) -> bool:
    return PathFinder.find_spec("engine", [str(core / "api")]) is not None


def find_compiled_core(folder: str) -> str:
    """The folder from which to import `_core`'s modules, given the one in which `_core` was found.

    Raises ImportError if `folder` is source and no build of that source is installed.
    """
    source = Path(folder)
    if not (source / "meson.build").exists() or _is_compiled(source):
        return folder
    candidates = (Path(entry, "omi_physics", "_core") for entry in sys.path)
    installed = next(filter(_is_compiled, candidates), None)
    if installed is None:
        raise ImportError(
            f"{source.parent} is source with no compiled engine, and {sys.executable} has no"
            " omi-sim installed: run `pip install .` in the checkout"
        )
    recorded = installed / _DIGEST_FILE
    if not recorded.exists() or recorded.read_text().strip() != source_digest(source):
        raise ImportError(
            f"{source} has changed since the installed engine was compiled: run `pip install .`"
            " again, or use the editable build of docs/building.md"
        )
    return str(installed)


if __name__ == "__main__":
    print(source_digest(Path(__file__).parents[1] / "_core"))
