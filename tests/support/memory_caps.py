"""Marks the tests that put a cap on a process's address space."""

import os
import sys

import pytest

# The address sanitizer reserves its heap at the start, and aborts or hangs if it cannot map more.
needs_memory_cap = pytest.mark.skipif(
    sys.platform != "linux" or "libasan" in os.environ.get("LD_PRELOAD", ""),
    reason="a cap on memory needs Linux, and no address sanitizer",
)
