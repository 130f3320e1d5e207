"""A rigid-body engine on the OMI glTF physics data model, with the same bits on every machine."""

from . import mathutil, model

__version__ = "0.1.0"

__all__ = ["__version__", "mathutil", "model"]
