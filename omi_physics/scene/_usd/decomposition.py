"""The way to the cooker, which is in a later layer. `omi_physics/__init__.py` connects the two."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from ..._geometry.mesh import Mesh
from ...model import Shape


class Cooker:
    """Holds the function that cuts a mesh into convex pieces."""

    decompose: ClassVar[Callable[[Mesh], list[Shape]]]
