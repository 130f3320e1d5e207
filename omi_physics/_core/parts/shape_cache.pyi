from typing import Any, NamedTuple

from ..._util.checks import Quat, Vec, Vec3
from ...massprops import MassProperties
from ...model import Collider, Motion, Shape, Trigger
from .entries import Entries

MIN_MASS: float
MAX_MASS: float

class CoreCollider(NamedTuple):
    geometry: int
    position: Vec
    orientation: Vec
    material: int
    filter: int
    trigger: bool

class ShapeCache(Entries):
    _frozen: dict[int, Shape]
    _geometries: dict[tuple[int, bool], tuple[int, ...]]
    _colliders: dict[int, dict[tuple[int, int, bool, bool], list[CoreCollider]]]
    _unit_inertias: dict[int, dict[Vec3, tuple[Vec3, Quat]]]
    def frozen(self, shape: int) -> Shape: ...
    def add_user(self, body: tuple[Any, ...], count: int = ...) -> None: ...
    def core_colliders(
        self, motion: Motion, collider: Collider | None, trigger: Trigger | None
    ) -> list[CoreCollider]: ...
    def mass_properties(self, motion: Motion, shape: int) -> MassProperties: ...
