"""Finds the scenes to check under some paths, and the baselines that have lost their scene."""

from __future__ import annotations

from pathlib import Path

from ..diagnostics import InputError
from ..gltf.core.container import find_assets
from ..scene import read_layout
from ..scene.formats import find_scene_files, reader_for
from ..scene.settings import SUFFIX as SETTINGS_SUFFIX
from ..scene.settings import sidecar_path
from .baseline import SUFFIX as BASELINE_SUFFIX


def find_scenes(paths: list[Path]) -> list[Path]:
    """Returns the scenes at or below `paths`, each once. Raises InputError for a bad path."""
    for path in paths:
        if not path.exists():
            raise InputError("unreadable", f"there is no file or folder {path}")
    found = find_scene_files(paths)
    return list({path.parent.resolve() / path.name: path for path in found}.values())


def has_sidecar(path: Path) -> bool:
    """Tells whether a file has settings or a baseline beside it, and so should have physics."""
    return any(sidecar_path(path, suffix).exists() for suffix in (SETTINGS_SUFFIX, BASELINE_SUFFIX))


def is_plain_mesh(path: Path) -> bool:
    """Tells whether a glTF has no physics, and neither settings nor a baseline beside it."""
    if has_sidecar(path) or reader_for(path):
        return False
    try:
        read_layout(path)
    except InputError as error:
        return error.diagnostic.code == "no-physics"
    return False


def stale_baselines(paths: list[Path]) -> list[Path]:
    """Returns the baselines in the folders of `paths` that no scene stands beside."""
    folders = [path for path in paths if path.is_dir()]
    owned = {sidecar_path(scene, BASELINE_SUFFIX) for scene in find_scene_files(folders)}
    return [path for path in find_assets(folders, (BASELINE_SUFFIX,)) if path not in owned]
