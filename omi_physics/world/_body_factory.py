"""Turns a caller's description of a body into a checked template, and adds bodies from it."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import model
from .._core.parts.body_maker import BodyMaker, checked_copies
from .._util import checks
from ._bodies import BodySet, BodyTemplate
from ._body_records import BodyRecord
from ._settings import WorldSettings
from ._shapes import ShapeTable


class BodyFactory(BodyMaker):
    """Creates a world's bodies. It has no state of its own."""

    def __init__(self, bodies: BodySet, shapes: ShapeTable, settings: WorldSettings) -> None:
        super().__init__(bodies, shapes, settings, BodyRecord)

    def template(
        self, motion: model.Motion | None, collider: model.Collider | None,
        trigger: model.Trigger | None, sensor: bool = False, density: float | None = None,
    ) -> BodyTemplate:
        """Returns a template, which keeps the given objects: nothing may change them afterwards."""
        return BodyTemplate(*self._describe(motion, collider, trigger, sensor, density))

    def add_many(
        self, motion: model.Motion | None, collider: model.Collider | None,
        trigger: model.Trigger | None, positions: ArrayLike, orientations: ArrayLike | None,
        flagged: bool, density: float | None,
    ) -> NDArray[np.intp]:
        """Adds a like body at each pose, and returns their rows. Everything is checked first."""
        points = checks.points("positions", positions)
        checks.amount("positions", np.abs(points).max(initial=0))
        rotations = np.tile(model.IDENTITY, (len(points), 1))
        if orientations is not None:
            rotations = checks.quaternions("orientations", orientations, len(points))
        template = self.template(*checked_copies(motion, collider, trigger), False, density)
        return self._bodies.instantiate_copies(template, points, rotations, bool(flagged))
