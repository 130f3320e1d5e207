"""Trajectories and contact logs: recording them from a scene, saving them and reading them."""

from .events import Event
from .trajectory import Trajectory

__all__ = ["Event", "Trajectory"]
