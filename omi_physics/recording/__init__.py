"""Trajectories and contact logs: recording them from a scene, saving them and reading them."""

from .events import Event
from .recorder import RunStopped, record
from .runs import RunSummary, run_scene
from .trajectory import Trajectory

__all__ = ["Event", "RunStopped", "RunSummary", "Trajectory", "record", "run_scene"]
