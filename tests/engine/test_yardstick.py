"""The benchmark's accuracy cases, each through a glTF file."""

import numpy as np
import pytest
from benchmarks.cases import CASES
from benchmarks.engines import OmiSim
from support.worlds import run


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CASES)
def test_the_error_is_within_what_the_case_allows(name, seed):
    scene, error, allowed = CASES[name](np.random.default_rng(seed))
    loaded = OmiSim(scene, threads=1)
    frames = run(loaded.world, scene.steps)
    poses = np.concatenate([frames.position, frames.orientation], axis=-1)
    assert error(poses[:, loaded.rows]) <= allowed
