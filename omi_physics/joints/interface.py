"""What a joint needs of a world.

A world holds joints, so `omi_physics.world` imports this package. These protocols let the joints
use the world in return without importing it. `world/_internals.py` and `world/_joints.py` implement
and document them.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, Protocol

from .._util.checks import Floats, Vec, Vec3
from .rows import RowSet


class CouplingLookup(Protocol):
    """The part of a world that holds the couplings between its joints."""

    def load(self, coupling: Any) -> float: ...
    def error(self, world: World, coupling: Any) -> float: ...


class JointLookup(Protocol):
    """The part of a world that holds its joints."""

    @property
    def couplings(self) -> CouplingLookup: ...
    def holds(self, joint: Any) -> bool: ...
    def get(self, joint: Any) -> Any: ...
    def load(self, joint: Any) -> tuple[Vec3, Vec3, Vec3, Vec3]: ...
    def applied_rows(self, joint: Any) -> RowSet: ...
    def twists(self, joint: Any) -> dict[int, float]: ...


class Internals(Protocol):
    """A world's internal handle."""

    @property
    def lock(self) -> AbstractContextManager[Any]: ...
    @property
    def joints(self) -> JointLookup: ...
    def pose(self, i: int) -> tuple[Floats, Floats]: ...
    def read(self, column: str, i: int) -> Floats: ...
    def update_joint(self, world: World, joint: Any) -> None: ...


class World(Protocol):
    """A PhysicsWorld, as a joint sees it."""

    @property
    def _internals(self) -> Internals: ...
    def center_of_mass(self, i: int) -> Floats: ...
    def velocity_at(self, i: int, point: Vec) -> Floats: ...
