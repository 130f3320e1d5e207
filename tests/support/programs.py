"""What some tests need and pip cannot install."""

import os

import pytest


def missing(reason):
    """Skips the test; or fails it in CI, which installs everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
