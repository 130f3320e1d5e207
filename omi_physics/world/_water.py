"""A world's sea and pools, and the queries of what is in them. `PhysicsWorld` documents them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import model
from .._core.api import water as core
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from ._bodies import BodySet
from ._tables import Saved

_SEA = -1  # the core's number for it, in place of a row


class Displacement(NamedTuple):
    """The part of a body that is under water."""

    volume: float  # m³
    center: Floats | None  # its centroid, the centre of buoyancy; None for a dry body


class WaterSample(NamedTuple):
    """The water at a point."""

    water: model.Water
    body: int | None  # the row of the pool's trigger, or None in the sea
    depth: float  # m below the surface
    velocity: Floats  # m/s, in the world's axes


class WaterSet:
    """A world's waters, by the row of a pool's trigger, or by None for the sea."""

    def __init__(self, engine: Engine, bodies: BodySet) -> None:
        self._engine, self._bodies = engine, bodies
        self.items: dict[int | None, model.Water] = {}

    def save(self) -> Saved:
        return (self.items.copy(),)

    def restore(self, saved: Saved) -> None:
        (items,) = saved
        self.items = items.copy()

    def set(self, water: model.Water | None, body: int | None) -> None:
        row = None if body is None else self._bodies.check_row(body, "body")
        if water is not None:
            checks.instance("water", water, model.Water)
            if row is not None and self._bodies.get(row).trigger is None:
                raise FieldError("body", f"is {row}, which has no trigger to hold the water")
        if water != self.items.get(row):  # the same again wakes nothing
            core.set_water(self._engine, _SEA if row is None else row, water)
            if water is None:
                del self.items[row]
            else:
                self.items[row] = water

    def settle(self) -> None:
        """Keeps the waters that were set so far from waking anything, for a world being built."""
        core.settle(self._engine)

    def remove_of_body(self, row: int) -> None:
        """Removes the water in a body's trigger, if it has any."""
        if row in self.items:
            self.set(None, row)

    def displacement(self, i: int) -> Displacement:
        volume, center = core.displacement(self._engine, self._bodies.check_row(i))
        return Displacement(volume, None if center is None else np.array(center))

    def sample(self, point: Vec) -> WaterSample | None:
        if (found := core.water_at(self._engine, checks.place("point", point))) is None:
            return None
        row = None if found[0] == _SEA else found[0]
        return WaterSample(self.items[row], row, found[1], np.array(found[2]))
