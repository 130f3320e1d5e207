"""The public sample files, which live beside the checkout and not in it."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"
_ABSENT = "the public sample files are not in ../shared/samples"


def sample(relative):
    """The path of one sample. Skips the test where the samples are absent."""
    if not SAMPLES.is_dir():
        pytest.skip(_ABSENT)
    return SAMPLES / relative


def samples(*patterns):
    """Test parameters: the samples that match the globs, or one skip where they are absent."""
    if not SAMPLES.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=_ABSENT))]
    paths = sorted(path for pattern in patterns for path in SAMPLES.glob(pattern))
    assert paths, f"no sample matches {patterns}"
    return [pytest.param(path, id=path.name) for path in paths]
