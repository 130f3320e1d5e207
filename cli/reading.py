"""Reads the scene of a verb that does not run it."""

from __future__ import annotations

from pathlib import Path

from omi_physics.scene.importers import SceneSource, translated
from omi_physics.scene.settings import read_import_options


def read_source(
    path: Path, asset_root: Path | None, packages: dict[str, Path] | None, fixed_base: bool
) -> SceneSource:
    """Translates a file that is not glTF, as `run` would: by the options and its .sim.toml."""
    return translated(path, read_import_options(path, asset_root, packages, fixed_base))
