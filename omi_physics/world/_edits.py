"""Changes to a body that is already in a world. `PhysicsWorld` documents each of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from .. import model
from .._core.api import editing
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, Vec3
from ._bodies import BodySet
from ._body_records import MOTION_CODES, BodyRecord
from ._settings import WorldSettings
from ._shapes import ShapeTable
from ._tables import Saved

_VELOCITIES = ("linear_velocity", "angular_velocity")


class BodyEditor:
    """Edits bodies, keeping their records and the core in agreement."""

    def __init__(
        self, engine: Engine, bodies: BodySet, shapes: ShapeTable, settings: WorldSettings
    ) -> None:
        self._engine, self._bodies, self._shapes, self._settings = engine, bodies, shapes, settings
        # The rows that were edited since the last step, and that the edit must not wake in it.
        self.keep_asleep: set[int] = set()
        # The velocities that bodies had when they were made static, by row.
        self._stored_velocities: dict[int, tuple[Floats, ...]] = {}

    def save(self) -> Saved:
        return self.keep_asleep.copy(), self._stored_velocities.copy()

    def restore(self, saved: Saved) -> None:
        keep_asleep, stored_velocities = saved
        self.keep_asleep, self._stored_velocities = keep_asleep.copy(), stored_velocities.copy()

    def forget(self, row: int) -> None:
        """Drops what is kept for a body that has been removed."""
        self._stored_velocities.pop(row, None)

    def place(self, i: int, position: Vec | None, orientation: Vec | None, wake: bool) -> None:
        point = None if position is None else checks.place("position", position)
        rotation = None if orientation is None else checks.quaternion("orientation", orientation)
        with self._editing(i, wake) as row:
            if point:
                self._engine.write("position", row, point)
            if rotation:
                self._engine.write("orientation", row, rotation)
            if point or rotation:
                editing.mark_placed(self._engine, row)

    def set_motion_type(self, i: int, type: str, wake: bool) -> None:
        with self._editing(i, wake) as row:
            body = self._bodies.get(row)
            if body.parent >= 0:
                raise FieldError("type", f"of body {row} cannot change while it is attached")
            if type == body.motion.type:
                return
            velocities = tuple(self._engine.read(name, row) for name in _VELOCITIES)
            self._rebuild(row, body._replace(motion=replace(body.motion, type=type)))
            editing.set_motion_type(self._engine, row, MOTION_CODES[type])
            if type == model.STATIC:
                self._stored_velocities[row] = velocities
            elif row in self._stored_velocities:
                stored = self._stored_velocities.pop(row)
                # A velocity that was written while the body was static wins over the stored one.
                for name, written, earlier in zip(_VELOCITIES, velocities, stored, strict=True):
                    self._engine.write(name, row, written if written.any() else earlier)
            if not wake and self._can_sleep(row):
                editing.sleep_body(self._engine, row)

    def set_mass(
        self, i: int, mass: float | None, density: float | None, center: Vec | None,
        inertia: Vec | None, wake: bool,
    ) -> None:
        with self._editing(i, wake) as row:
            body = self._bodies.get(row)
            old, shape = body.motion, body.collider.shape if body.collider else -1
            if density is not None:
                if mass is not None:
                    raise FieldError("density", "and mass cannot both be given")
                mass = self._shapes.mass_from_density(shape, density)
            mass = old.mass if mass is None else checks.positive("mass", mass, infinite=True)
            if inertia is None:
                ratio = mass / old.mass if 0 < old.mass < inf and mass < inf else 1
                inertia = np.multiply(old.inertiaDiagonal, ratio)
            motion = replace(old, mass=mass, inertiaDiagonal=inertia,
                             centerOfMass=old.centerOfMass if center is None else center)
            if motion.centerOfMass != old.centerOfMass:
                self._rebuild(row, body._replace(motion=motion))
                return
            body = body._replace(motion=motion, mass=self._shapes.mass_properties(motion, shape))
            editing.set_mass(self._engine, row, body.mass)
            self._bodies.put(row, body)

    def set_shape(self, i: int, shape: int, wake: bool) -> None:
        with self._editing(i, wake) as row:
            body = self._bodies.get(row)
            if (shape := self._shapes.check("shape", shape)) < 0:
                raise FieldError("shape", "cannot be taken away; remove the body, or filter it out")
            collider, trigger = _unscaled_shapes(body)
            only_trigger = body.trigger and not body.collider
            self._set_shapes(row, body, (collider, shape) if only_trigger else (shape, trigger),
                             body.tuning.scale)

    def set_scale(self, i: int, scale: Vec | float, wake: bool) -> None:
        factors = checks.bounded("scale", scale if np.ndim(scale) else (scale,) * 3)
        if not all(factors):
            raise FieldError("scale", f"cannot be 0 along an axis, as in {factors}")
        with self._editing(i, wake) as row:
            body = self._bodies.get(row)
            center = np.multiply(body.motion.centerOfMass, np.divide(factors, body.tuning.scale))
            body = body._replace(motion=replace(body.motion, centerOfMass=center))
            self._set_shapes(row, body, _unscaled_shapes(body), factors)

    def set_material(self, i: int, material: int) -> None:
        row, body = self._bodies.check_row(i), self._bodies.get(i)
        if body.collider is None:
            raise FieldError("i", f"is {i}, a body with no collider")
        collider = replace(body.collider, physicsMaterial=material)
        self._update_colliders(row, body._replace(collider=collider), refilter=False)

    def set_filter(self, i: int, filter: int, wake: bool) -> None:
        with self._editing(i, wake) as row:
            body = self._bodies.get(row)
            if body.collider:
                body = body._replace(collider=replace(body.collider, collisionFilter=filter))
            elif body.trigger:
                body = body._replace(trigger=replace(body.trigger, collisionFilter=filter))
            else:
                raise FieldError("i", f"is {i}, a body with no collider or trigger")
            self._update_colliders(row, body, refilter=True)

    def set_locks(
        self, i: int, translation: Sequence[bool] | None, rotation: Sequence[bool] | None
    ) -> None:
        given = {"translation": translation, "rotation": rotation}
        self.tune(i, **{f"locked_{name}": tuple(map(bool, checks.vector(name, axes)))
                        for name, axes in given.items() if axes is not None})

    def set_axis_damping(self, i: int, damping: Vec) -> None:
        rates = checks.bounded("damping", damping)
        checks.number("damping", min(rates), 0)
        self.tune(i, axis_damping=rates)

    def tune(self, i: int, **changes: Any) -> None:
        """Replaces fields of the body's BodyTuning with values that have been checked."""
        row, body = self._bodies.check_row(i), self._bodies.get(i)
        tuning = body.tuning._replace(**changes)
        axes = (*tuning.locked_translation, *tuning.locked_rotation)
        lock_bits = sum(locked << bit for bit, locked in enumerate(axes))
        substep_multiplier = 1 + (tuning.extra_substeps + 3) // 4  # of the usual four sub-steps
        editing.set_tuning(self._engine, row, lock_bits, tuning.axis_damping, tuning.dominance,
                           tuning.continuous, substep_multiplier)
        self._bodies.put(row, body._replace(tuning=tuning))

    def sleep(self, i: int) -> None:
        self._settings.apply()
        row = self._bodies.check_row(i)
        editing.sleep_body(self._engine, row)
        self.keep_asleep.add(row)

    def set_sleep(
        self, i: int, linear: float | None, angular: float | None, after: float | None
    ) -> None:
        row, body, settings = self._bodies.check_row(i), self._bodies.get(i), self._settings
        old = body.tuning.sleep or (
            settings.sleep_linear_speed, settings.sleep_angular_speed, settings.sleep_time)
        own = (checks.amount("linear", old[0] if linear is None else linear, 0),
               checks.amount("angular", old[1] if angular is None else angular, 0),
               checks.number("after", old[2] if after is None else after, 0, infinite=True))
        editing.set_sleep_thresholds(self._engine, row, *own)
        self._bodies.put(row, body._replace(tuning=body.tuning._replace(sleep=own)))

    @contextmanager
    def _editing(self, i: int, wake: bool) -> Iterator[int]:
        """Yields the checked row. Unless `wake`, puts back to sleep each body that was woken."""
        row = self._bodies.check_row(i)
        if wake:
            yield row
            return
        self._settings.apply()  # or a change of gravity would wake them in the next step
        self._engine.read_assignments(row)
        asleep = ~self._engine.untracked_view("awake")
        try:
            yield row
        finally:
            for woken in np.flatnonzero(asleep & self._engine.untracked_view("awake")).tolist():
                # A body with a write waiting in a column that is held is woken by that write.
                if not self._engine.import_body(woken) and self._can_sleep(woken):
                    editing.sleep_body(self._engine, woken)
            self.keep_asleep.add(row)

    def _can_sleep(self, row: int) -> bool:
        own, settings = self._bodies.get(row).tuning.sleep, self._settings
        return settings.sleep_enabled and (own[2] if own else settings.sleep_time) < inf

    def _rebuild(self, row: int, body: BodyRecord) -> None:
        """Stores a new record, and replaces the body's colliders and mass in the core."""
        shape = body.collider.shape if body.collider else -1
        colliders = self._shapes.core_colliders(body.motion, body.collider, body.trigger)
        mass = self._shapes.mass_properties(body.motion, shape)
        editing.replace_colliders(self._engine, row, mass, colliders)
        self._bodies.put(row, body._replace(mass=mass))

    def _update_colliders(self, row: int, body: BodyRecord, refilter: bool) -> None:
        """Stores a new record that differs only in materials, or with `refilter` in filters."""
        colliders = self._shapes.core_colliders(body.motion, body.collider, body.trigger)
        editing.update_colliders(self._engine, row, colliders, refilter)
        self._bodies.put(row, body)

    def _set_shapes(
        self, row: int, body: BodyRecord, unscaled: tuple[int, int], scale: Vec3
    ) -> None:
        """Gives the collider and the trigger the two `unscaled` shapes, at a scale."""
        solid = trigger = -1
        try:
            solid = self._shapes.scaled(unscaled[0], scale)
            trigger = self._shapes.scaled(unscaled[1], scale)
            if solid >= 0:
                collider = replace(body.collider or model.Collider(), shape=solid)
                body = body._replace(collider=collider)
            if body.trigger:
                body = body._replace(trigger=replace(body.trigger, shape=trigger))
            self._rebuild(row, body._replace(
                tuning=body.tuning._replace(scale=scale, unscaled_shapes=unscaled)))
        finally:
            self._shapes.drop_if_unused(solid)
            self._shapes.drop_if_unused(trigger)


def _unscaled_shapes(body: BodyRecord) -> tuple[int, int]:
    """Returns the shapes of the collider and of the trigger before any scaling; -1 for none."""
    return body.tuning.unscaled_shapes or (
        getattr(body.collider, "shape", -1), getattr(body.trigger, "shape", -1))
