from typing import Any

from ..._util.checks import Vec
from ...model import Collider, Motion, Trigger
from ...world import BodyRecord
from ...world._bodies import BodySet
from .shape_cache import ShapeCache

def checked_copies(
    motion: Motion | None, collider: Collider | None, trigger: Trigger | None
) -> tuple[Motion | None, Collider | None, Trigger | None]: ...

class BodyMaker:
    _bodies: BodySet
    def __init__(
        self, bodies: BodySet, shapes: ShapeCache, settings: object, record_class: type[BodyRecord]
    ) -> None: ...
    def _describe(
        self, motion: Motion | None, collider: Collider | None, trigger: Trigger | None,
        sensor: bool, density: float | None,
    ) -> tuple[BodyRecord, tuple[Any, ...]]: ...
    def add(
        self, motion: Motion | None, collider: Collider | None, trigger: Trigger | None,
        position: Vec, orientation: Vec, handle: Any, flagged: bool, sensor: bool,
        density: float | None,
    ) -> int: ...
