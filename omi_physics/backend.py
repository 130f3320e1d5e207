"""Where a world moves the bodies that nothing touches: on the CPU, unless the GPU is asked for."""

from __future__ import annotations

from typing import Any


class NumpyBackend:
    """The CPU. A world that has this backend takes its whole step in the compiled core."""

    name = "numpy"

    def _serve(self, engine: Any, threshold: int) -> object:
        """Takes up this backend's part of a world's step, for as long as the result is kept."""
        return None


def as_backend(backend: NumpyBackend | str | None) -> NumpyBackend:
    return backend if isinstance(backend, NumpyBackend) else NumpyBackend()
