"""A rigid-body engine on the OMI glTF physics data model, with the same bits on every machine."""

from . import mathutil, model
from .scene import Scene, load_scene

__version__ = "0.1.0"

__all__ = ["Scene", "__version__", "load_scene", "mathutil", "model"]
