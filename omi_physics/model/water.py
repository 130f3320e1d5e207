"""Water."""

from __future__ import annotations

from dataclasses import dataclass

from .._util import checks
from .._util.checks import Vec3, between, within
from .._util.schema import Table, key
from .frames import ORIGIN


@dataclass(frozen=True, kw_only=True)
class Water(Table):
    """The water of a sea or of a pool. `replaced(level=2)` gives a changed copy.

    `level` is the height of the surface, against gravity, above the origin of the world or of a
    pool's body. None is 0 for a sea, and fills a pool. A pool's `current` is in its body's axes.
    """

    level: float | None = key(checks.amount)  # m
    density: float = key(within, 1000.0)  # kg/m³
    current: Vec3 = key(checks.bounded, ORIGIN)  # m/s
    drag: float = key(between(0, 1000), 1.0)  # the drag coefficient of a flat face
    linearDrag: float = key(between(0, 1000), 0.03)  # m/s: a stress over density and speed
    damping: float = key(between(0, 1000), 0.2)  # the damping ratio of bobbing
