"""The table of formats that are translated to glTF as they are read, and the search for scenes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .._interchange import uris
from .._util.files import PathLike
from ..diagnostics import InputError
from ..gltf.core import container
from . import _usd
from ._imported.source import ImportedFile
from .spec import SceneSpec


class Format(NamedTuple):
    """A format, and the package whose `read(ImportedFile)` makes a `SceneSpec` of such a file.

    The package is imported on use, so that start-up stays short.
    """

    suffixes: tuple[str, ...]
    package: str


URDF = Format((".urdf", ".xacro"), "._from_urdf")
MJCF = Format((".xml", ".mjcf"), "._from_mjcf")
USD = Format(_usd.SUFFIXES, "._from_usd")
FORMATS = [URDF, MJCF, USD]

# Of the files that may be scenes.
SUFFIXES = (*container.SUFFIXES, *(suffix for each in FORMATS for suffix in each.suffixes))


def reader_for(source: Any) -> Callable[[ImportedFile], SceneSpec] | None:
    """Returns the function that imports a path, or None if it is not in one of FORMATS."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    found = next((each for each in FORMATS if path.suffix.lower() in each.suffixes), None)
    if found is MJCF and _root_tag(path) == "robot":
        found = URDF
    return import_module(found.package, __package__).read if found else None


def find_scene_files(paths: Iterable[PathLike]) -> list[Path]:
    """Lists each file given, and the scenes below each folder given, in order of name.

    In a folder, xacro is passed over. So is an .xml file, unless it is a whole MJCF model that no
    other there includes, or an MJCF model with a .sim.toml or a baseline.
    """
    given = list(map(Path, paths))
    found = container.find_assets(given, SUFFIXES)
    models = {path: _includes(path) for path in found if path.suffix.lower() in MJCF.suffixes}
    included = {each for includes in models.values() for each in includes or ()}

    def is_scene(path: Path) -> bool:
        if path not in models:
            return path.suffix.lower() != ".xacro"
        if any(path.with_suffix(each).exists() for each in (".sim.toml", ".baseline.jsonl")):
            return _root_tag(path) == "mujoco"
        return models[path] is not None and path.resolve() not in included

    return [path for path in found if path in given or is_scene(path)]


def _root_tag(path: Path) -> str:
    from ._imported.xml_files import root_tag  # imported on use, to keep start-up short

    return root_tag(path)


def _includes(path: Path) -> list[Path] | None:
    """Returns the files that an MJCF model includes, or None if the file is no whole model."""
    from ._imported.xml_files import parse_xml

    if _root_tag(path) != "mujoco":
        return None
    with suppress(InputError, OSError):  # a broken model is listed, so that its fault is reported
        root = parse_xml(uris.read_file(path), path.name)
        if root.find("worldbody") is None and root.find("include") is None:
            return None
        return [(path.parent / each.get("file", "")).resolve() for each in root.iter("include")]
    return []
