"""A rigid-body engine on the OMI glTF physics data model, with the same bits on every machine."""

from typing import Any

from . import _core, mathutil, model  # noqa: F401  (_core first: it says if the engine is missing)
from ._util.version import __version__
from .backend import NumpyBackend, select_backend
from .scene import Scene, load_scene
from .scene._usd.decomposition import Cooker as _Cooker
from .world import ENGINE_REVISION, PhysicsWorld, Snapshot

__all__ = [
    "ENGINE_REVISION",
    "NumpyBackend",
    "PhysicsWorld",
    "Scene",
    "Snapshot",
    "__version__",
    "load_scene",
    "mathutil",
    "model",
    "select_backend",
]


def _record(scene: Scene, steps: int | None, **options: Any) -> Any:
    from .recording import record  # imported on use, to keep start-up short

    return record(scene, steps, **options)


def _save(world: PhysicsWorld, path: Any, **options: Any) -> Any:
    from .omi_gltf import save_world  # imported on use, to keep start-up short

    return save_world(world, path, **options)


def _decompose(mesh: Any) -> Any:
    from .cookery import cook_shape  # imported on use, to keep start-up short

    return cook_shape(mesh.points, mesh.triangles, "decompose")


# `recording`, `omi_gltf` and `cookery` are built on `scene`, which therefore cannot import them.
# This connects `Scene.run`, `Scene.save` and USD's convex decomposition.
Scene._record, Scene._save = _record, _save
_Cooker.decompose = _decompose
