"""Trajectories, contact logs and joint logs: recording them from a scene, and their files."""

from .events import Event
from .joint_log import JointLog
from .recorder import RunStopped, record
from .runs import RunSummary, run_scene, verify
from .trajectory import Trajectory
from .verification import Agreement, Verification

__all__ = [
    "Agreement",
    "Event",
    "JointLog",
    "RunStopped",
    "RunSummary",
    "Trajectory",
    "Verification",
    "record",
    "run_scene",
    "verify",
]
