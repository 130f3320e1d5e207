"""Regression tests for scenes: baselines, expectations, comparison and sweeps."""

from ..scene.settings import Tolerance
from .checking import CheckReport, SceneResult, check
from .difference import Difference
from .poses import Comparison, compare_trajectories
from .sweeping import Nudges, SweepResult, sweep

__all__ = [
    "CheckReport",
    "Comparison",
    "Difference",
    "Nudges",
    "SceneResult",
    "SweepResult",
    "Tolerance",
    "check",
    "compare_trajectories",
    "sweep",
]
