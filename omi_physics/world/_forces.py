"""The forces that last for one step, and kinematic moves. `PhysicsWorld` documents them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._core.api import editing
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import Floats, Vec
from ._bodies import BodySet
from ._tables import Saved


class ForceAccumulator:
    """Holds the forces and torques for the next step, which `_core.parts.pushes` sums."""

    def __init__(self, engine: Engine, bodies: BodySet) -> None:
        self._engine, self._bodies = engine, bodies
        self.pending: dict[int, tuple[float, ...]] = {}  # force then torque, six numbers, by row

    def save(self) -> Saved:
        return (self.pending.copy(),)

    def restore(self, saved: Saved) -> None:
        (pending,) = saved
        self.pending = pending.copy()

    def forget(self, row: int) -> None:
        """Drops the forces on a body that has been removed."""
        self.pending.pop(row, None)

    def take(self) -> dict[int, tuple[float, ...]]:
        """Returns the sums for the step that is being taken, and starts new ones."""
        taken, self.pending = self.pending, {}
        return taken

    def move_kinematic(self, i: int, position: Vec, orientation: Vec, dt: float) -> None:
        dt = checks.positive("dt", dt)
        editing.move_kinematic(self._engine, self._bodies.check_row(i),
                               checks.place("position", position),
                               checks.quaternion("orientation", orientation), dt)

    def move_kinematics(
        self, rows: NDArray[np.intp], positions: Floats, orientations: Floats, dt: float
    ) -> None:
        """Does `move_kinematic` for many rows in one call, skipping those of removed bodies."""
        dt, points = checks.positive("dt", dt), checks.places("position", positions)
        rotations = checks.quaternions("orientation", orientations, len(rows))
        editing.move_kinematic_bodies(self._engine, rows, points, rotations, dt)
