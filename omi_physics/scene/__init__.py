"""From a glTF file to a world that runs, and back."""

from .loading import Scene, load_scene, read_layout

__all__ = ["Scene", "load_scene", "read_layout"]
