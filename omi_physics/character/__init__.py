"""A walking character: an upright capsule that is swept through the world."""

from ._capabilities import CharacterCapabilities
from ._controller import CharacterController

__all__ = ["CharacterCapabilities", "CharacterController"]
