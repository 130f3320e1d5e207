"""The real props and levels, which live beside the checkout and not in it."""

import pytest

from .samples import SAMPLES

REAL = SAMPLES.parent / "real"


def real_file(relative):
    """The path of one file. Skips the test where the files are absent."""
    if not REAL.is_dir():
        pytest.skip("the real props and levels are not in ../shared/real")
    return REAL / relative
