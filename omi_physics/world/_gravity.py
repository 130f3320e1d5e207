"""Keeps the core's gravity fields in agreement with a world's gravity volumes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from .. import mathutil, model
from .._core.api import body_queries, editing
from .._core.api.engine import Engine
from .._core.api.geometry import Geometry
from .._geometry import shape_copies
from .._util import checks
from .._util.checks import Floats
from ..contactevents import BodyRef
from ..gravity import GravityVolume, TriggerRegion
from ._bodies import BodySet
from ._tables import GeometryTable, Saved


class GravityVolumeSet:
    """A world's gravity volumes. Callers may edit the list, and the volumes, between steps."""

    def __init__(self, engine: Engine, bodies: BodySet, geometries: GeometryTable) -> None:
        self._engine, self._bodies, self._geometries = engine, bodies, geometries
        self.items: list[GravityVolume] = []
        self._applied: list[tuple[Any, ...]] = []  # the fingerprint of each field in the core
        self.in_core: tuple[GravityVolume, ...] = ()  # copies of those, in the core's order
        self._own_geometries: tuple[int, ...] = ()  # those of the fields that pull to a shape

    def save(self) -> Saved:
        return tuple(self.items), tuple(self._applied), self.in_core, self._own_geometries

    def restore(self, saved: Saved) -> None:
        items, applied, self.in_core, self._own_geometries = saved
        self.items, self._applied = list(items), list(applied)

    def add(self, volume: GravityVolume) -> GravityVolume:
        """Checks a volume, adds it and returns it."""
        self._check(volume)
        self.items.append(volume)
        return volume

    def remove_of_body(self, row: int) -> None:
        """Removes the volumes whose region is this body's trigger."""
        if self.items:
            self.items[:] = [each for each in self.items if each.region != TriggerRegion(row)]

    def apply(self, gravity: model.Gravity) -> None:
        """Sends the volumes to the core if they have changed.

        The world's own `gravity` follows them as a field, unless it is directional: the core takes
        that as a plain setting.
        """
        uniform = gravity.type == model.DIRECTIONAL
        if uniform and not (self.items or self._applied):
            return
        for volume in self.items:
            self._check(volume)
        volumes = sorted(self.items, key=lambda volume: -volume.priority)
        fingerprints = [volume._fingerprint() for volume in volumes]
        if not uniform:
            volumes.append(GravityVolume(gravity))
            fingerprints.append(volumes[-1]._fingerprint()[1:])  # without the temporary volume
        if fingerprints != self._applied:
            self._applied = [()]  # matches nothing, so the next call retries if a volume is refused
            editing.clear_gravity_fields(self._engine)
            unused, self._own_geometries = self._own_geometries, ()
            for geometry in unused:
                self._geometries.remove(geometry)
            for volume in volumes:
                volume._add_to(self._engine, self._add_geometry)
            self._applied, self.in_core = fingerprints, tuple(map(_private_copy, volumes))

    def has_custom_regions(self) -> bool:
        """Returns whether a volume that has been applied has a region of the caller's own."""
        return any(volume._is_custom for volume in self.in_core)

    def custom_weights(self, gravity: model.Gravity) -> dict[BodyRef, Floats]:
        """Returns the force, in N, that custom regions add to the weight of each awake body.

        The core takes those regions as empty. This is the difference that they make to its sum.
        """
        if not (self.in_core and self.has_custom_regions()):
            return {}
        engine, volumes, weights = self._engine, self.in_core, {}
        engine.import_columns()
        uniform = mathutil.normalize(gravity.direction) * (
            gravity.gravity if gravity.type == model.DIRECTIONAL else 0.0)
        in_trigger = {
            index: set(body_queries.trigger_overlaps(engine, volume.region.body))
            for index, volume in enumerate(volumes) if isinstance(volume.region, TriggerRegion)}
        for row in np.flatnonzero(engine.untracked_view("awake")).tolist():
            record = self._bodies.records[row]
            if record is None or record.motion.type != model.DYNAMIC or record.mass.mass == np.inf:
                continue
            center = body_queries.center_of_mass(engine, row)
            inside = [index for index, volume in enumerate(volumes) if (
                row in in_trigger[index] if index in in_trigger
                else volume.contains(np.array(center)))]
            in_core = [index for index in inside if not volumes[index]._is_custom]
            if inside != in_core:
                extra = self._sum(inside, center, uniform) - self._sum(in_core, center, uniform)
                factor = engine.read("gravity_factor", row)
                weights[self._bodies.ref(row)] = extra * (record.mass.mass * factor)
        return weights

    def _sum(self, indices: list[int], point: checks.Vec, uniform: Floats) -> Floats:
        """Returns the gravity at a point from some of the core's fields, and then `uniform`."""
        total = np.zeros(3)
        for index in indices:
            field, pull = self.in_core[index].field, body_queries.gravity_at(
                self._engine, index, point)
            total = np.array(pull) if field.replace else total + pull
            if field.stop:
                return total
        return total + uniform

    def _add_geometry(self, geometry: Geometry) -> int:
        self._own_geometries += (self._geometries.add(geometry),)
        return self._own_geometries[-1]

    def _check(self, volume: GravityVolume) -> None:
        region = checks.instance("volume", volume, GravityVolume).region
        if isinstance(region, TriggerRegion):
            self._bodies.check_row(region.body, "region")


def _private_copy(volume: GravityVolume) -> GravityVolume:
    shape = volume.field.shape and shape_copies.private_copy(volume.field.shape)
    region = volume.region if volume._is_custom else deepcopy(volume.region)
    return GravityVolume(replace(volume.field, shape=shape), region)
