"""Gravity volumes: gravity fields that act in a region of a world.

A body's gravity is the sum over its volumes from the highest priority down, and then the world's
own gravity. A field with `replace` discards the sum so far, and one with `stop` ends the sum.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import mathutil, model
from ._core.api import body_queries, editing
from ._core.api.engine import Engine
from ._core.api.geometry import Geometry
from ._geometry import core_shapes, shape_copies
from ._util import checks
from ._util.checks import FieldError, Floats, Vec
from ._util.storable import Storable


@dataclass(frozen=True)
class InfiniteRegion:
    """The region that contains every body."""

    def contains(self, _pos: Vec) -> bool:
        """Returns True for every point."""
        return True


class SphereRegion(Storable):
    """A sphere, which contains the bodies whose centre of mass is in it."""

    def __init__(self, center: Vec, radius: float) -> None:
        self.center = np.array(checks.vector("center", center))
        self.radius = checks.number("radius", radius, 0)

    def contains(self, pos: Vec) -> bool:
        """Returns whether a point is in the sphere or on it."""
        return bool(mathutil.length(np.subtract(pos, self.center)) <= self.radius)


class BoxRegion(Storable):
    """A box along the world's axes, which contains the bodies whose centre of mass is in it.

    `half` is half its size along each axis.
    """

    def __init__(self, center: Vec, half: Vec) -> None:
        self.center = np.array(checks.vector("center", center))
        self.half = np.array(checks.vector("half", half))

    def contains(self, pos: Vec) -> bool:
        """Returns whether a point is in the box or on it."""
        return bool((np.abs(np.subtract(pos, self.center)) <= self.half).all())


@dataclass(frozen=True)
class TriggerRegion:
    """A body's trigger, which contains the bodies that overlap it.

    The field of a volume with this region is in that body's frame.
    """

    body: int

    def contains(self, _pos: Vec) -> bool:
        """Raises TypeError, as this region is tested against bodies and not points."""
        raise TypeError("a trigger region holds bodies that overlap it, not points")


class _CustomRegion(Protocol):
    def contains(self, pos: Any, /) -> bool: ...


_CORE_REGIONS = (InfiniteRegion, SphereRegion, BoxRegion, TriggerRegion)  # in the core's order
Region: TypeAlias = InfiniteRegion | SphereRegion | BoxRegion | TriggerRegion


class GravityVolume(Storable):
    """A gravity field that acts on the bodies in a region, by default everywhere.

    A region is one of this module's, or any object with `contains(pos)`. That is called before each
    step with the centre of mass of each awake body, so it is much slower.
    """

    def __init__(self, field: model.Gravity, region: Region | _CustomRegion | None = None) -> None:
        if region is not None and not callable(getattr(region, "contains", None)):
            raise FieldError("region", f"must have a method `contains`, unlike {region!r}")
        checks.instance("field", field, model.Gravity)
        if field.shape is not None and field.shape.type == "compound":
            raise FieldError("shape", "of a gravity field cannot be a compound")
        self.field = field
        self.region = InfiniteRegion() if region is None else region

    @property
    def priority(self) -> int:
        """The field's priority. Volumes with a higher one are applied first."""
        return self.field.priority

    def contains(self, pos: Vec) -> bool:
        """Returns whether a point is in the volume's region."""
        return self.region.contains(pos)

    def field_at(self, pos: Vec) -> Floats:
        """Returns the field's acceleration, in m/s², at a point in the field's own frame."""
        engine = Engine()
        GravityVolume(self.field)._add_to(engine, engine.add_geometry)
        return np.array(body_queries.gravity_at(engine, 0, checks.place("pos", pos)))

    @property
    def _is_custom(self) -> bool:
        """Whether the region is the caller's own, which the core cannot test."""
        return not isinstance(self.region, _CORE_REGIONS)

    def _fingerprint(self) -> tuple[Any, ...]:
        """Returns values that change with any edit, except to the field's points or shape."""
        field = self.field
        region: list[Any] = [id(self.region)] if self._is_custom else [
            tuple(np.ravel(value).tolist()) for value in vars(self.region).values()]
        return (self, field.type, field.gravity, *field.direction, field.priority, field.replace,
                field.stop, *field.center, field.unitDistance, field.radius, *region)

    def _add_to(self, engine: Engine, add_geometry: Callable[[Geometry], int]) -> None:
        """Adds the volume to an engine's gravity fields. `add_geometry` gives it a shape."""
        field, region, shape = replace(self.field), self.region, -1
        GravityVolume(field, region)  # which checks what was assigned since
        if field.shape is not None:
            geometry = core_shapes.build_geometry(shape_copies.private_copy(field.shape))
            shape = add_geometry(geometry)
        if self._is_custom:  # the core only evaluates its field, so give it an empty region
            region = BoxRegion(model.ORIGIN, (-1, -1, -1))
        half = (region.radius, 0, 0) if isinstance(region, SphereRegion) else model.ORIGIN
        editing.add_gravity_field(
            engine, model.GRAVITY_TYPES.index(field.type), field, shape,
            next(number for number, kind in enumerate(_CORE_REGIONS) if isinstance(region, kind)),
            checks.bounded("center", getattr(region, "center", model.ORIGIN)),
            checks.vector("half", getattr(region, "half", half)),
            region.body if isinstance(region, TriggerRegion) else -1)
