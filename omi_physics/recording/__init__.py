"""Trajectories and contact logs: recording them from a scene, saving them and reading them."""

from .events import Event
from .recorder import RunStopped, record
from .runs import RunSummary, run_scene, verify
from .trajectory import Trajectory
from .verification import Agreement, Verification

__all__ = [
    "Agreement",
    "Event",
    "RunStopped",
    "RunSummary",
    "Trajectory",
    "Verification",
    "record",
    "run_scene",
    "verify",
]
