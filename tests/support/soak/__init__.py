"""Families of random scenes that have no known answer, judged by laws that every scene keeps.

A family takes a NumPy generator and the steps to a frame. It builds one scene, runs it, and
raises AssertionError with the law that was broken.
"""

import numpy as np

from .linkages import battered, linkage, struck
from .paddles import swing
from .rooms import room, spinners
from .sleepers import edits
from .stacks import stack

FAMILIES = {
    family.__name__: family
    for family in (room, linkage, struck, stack, swing, battered, edits, spinners)
}


def soak(name, seed, split=1):
    """Runs one scene of a family, with `split` steps to each frame of 1/60 s."""
    FAMILIES[name](np.random.default_rng(seed), split)
