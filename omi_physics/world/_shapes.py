"""A world's table of shapes, and what is computed from them: core colliders, mass and inertia."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar, cast

from .. import massprops, model
from .._geometry import core_shapes, shape_copies
from .._util import checks
from .._util.checks import FieldError, Quat, Vec, Vec3
from ..massprops import MassProperties
from ._body_records import BodyRecord
from ._tables import FilterTable, GeometryTable, IndexedTable, MaterialTable, Saved

Value = TypeVar("Value")

# The range of a dynamic body's mass, in kg. What the solver derives from it then fits a float32.
MIN_MASS, MAX_MASS = 1e-9, 1e15

_CACHED_PER_SHAPE = 16  # the most lists of colliders, and the most inertias


class CoreCollider(NamedTuple):
    """One shape that is not a compound, placed in its body. The indices are the core's."""

    geometry: int
    position: Vec
    orientation: Vec
    material: int
    filter: int
    trigger: bool


class _SinglePart(NamedTuple):
    """Stands in for a ShapePart where a shape is no compound. It skips a ShapePart's checks."""

    shape: model.Shape
    position: Vec = model.ORIGIN
    orientation: Vec = model.IDENTITY
    physicsMaterial: int = -1
    collisionFilter: int = -1


class _Parts(NamedTuple):
    """The materials and the filters that the parts of a compound name."""

    materials: tuple[int, ...] = ()
    filters: tuple[int, ...] = ()


class ShapeTable(IndexedTable[model.Shape]):
    """A world's shapes. Whatever is computed from one is cached, so that like bodies share it.

    `items` has the caller's own objects. A body is a user of its shapes, materials and filters. So
    is a scaled copy of its original, and a compound that a body has had of what its parts name.
    """

    NOUN = "shape"

    def __init__(
        self, geometries: GeometryTable, materials: MaterialTable, filters: FilterTable
    ) -> None:
        super().__init__()
        self._in_core, self._materials, self._filters = geometries, materials, filters
        self._frozen: dict[int, model.Shape] = {}  # by shape
        self._originals: dict[int, int] = {}  # by scaled copy
        self._parts: dict[int, _Parts] = {}  # by compound
        self._geometries: dict[tuple[int, bool], tuple[int, ...]] = {}  # by shape and `dynamic`
        # Two caches, by shape, which snapshots leave out. The first is then by the other arguments
        # of `_colliders_of_shape`. The second has the principal moments and axes for a mass of
        # 1 kg, by centre of mass.
        self._colliders: dict[int, dict[tuple[int, int, bool, bool], list[CoreCollider]]] = {}
        self._unit_inertias: dict[int, dict[Vec3, tuple[Vec3, Quat]]] = {}

    def save(self) -> Saved:
        return (super().save(), self._frozen.copy(), self._originals.copy(), self._parts.copy(),
                self._geometries.copy())

    def restore(self, saved: Saved) -> None:
        entries, frozen, originals, parts, geometries = saved
        super().restore(entries)
        self._unit_inertias = {shape: known for shape, known in self._unit_inertias.items()
                               if self._frozen.get(shape) is frozen.get(shape)}
        self._frozen, self._originals, self._parts = frozen.copy(), originals.copy(), parts.copy()
        self._geometries, self._colliders = geometries.copy(), {}

    def add(self, item: model.Shape) -> int:
        """Adds a shape, and returns its index."""
        return self._store(checks.instance("shape", item, model.Shape))

    def frozen(self, shape: int) -> model.Shape:
        """Returns the world's own copy of a shape, which is made when the shape is first used."""
        if shape not in self._frozen:
            self._frozen[shape] = shape_copies.private_copy(cast(model.Shape, self.items[shape]))
        return self._frozen[shape]

    def scaled(self, shape: int, scale: Vec3) -> int:
        """Returns the index of a scaled copy of a shape, which is interned."""
        if shape < 0 or scale == (1, 1, 1):
            return shape
        index = self.intern((shape, scale), lambda: shape_copies.scaled(self.frozen(shape), scale))
        if index not in self._originals:
            self._originals[index] = shape
            self.hold(shape)
        return index

    def add_user(self, body: BodyRecord, count: int = 1) -> None:
        """Counts `count` like bodies as users of their shapes, materials and filters."""
        if collider := body.collider:
            self.hold(collider.shape, count)
            self._materials.hold(collider.physicsMaterial, count)
            self._filters.hold(collider.collisionFilter, count)
        if trigger := body.trigger:
            self.hold(trigger.shape, count)
            self._filters.hold(trigger.collisionFilter, count)

    def remove_user(self, body: BodyRecord) -> None:
        """Undoes `add_user` for one body, whose colliders the core no longer has."""
        if collider := body.collider:
            self.release(collider.shape)
            self._materials.release(collider.physicsMaterial)
            self._filters.release(collider.collisionFilter)
        if trigger := body.trigger:
            self.release(trigger.shape)
            self._filters.release(trigger.collisionFilter)

    def name_user(
        self, table: IndexedTable[Any], index: int, bodies: Iterable[BodyRecord | None]
    ) -> str:
        """Names one user of an entry of this table, or of the materials or the filters."""
        field = {self: "shape", self._materials: "physicsMaterial"}.get(table, "collisionFilter")
        for row, body in enumerate(bodies):
            if body and index in (
                    getattr(body.collider, field, -1), getattr(body.trigger, field, -1),
                    *(body.tuning.unscaled_shapes or () if table is self else ())):
                return f"body {row}"
        if table is self:
            return next(f"its scaled copy, shape {copy}"
                        for copy, original in self._originals.items() if original == index)
        return next(f"a part of shape {shape}" for shape, parts in self._parts.items()
                    if index in (parts.materials if table is self._materials else parts.filters))

    def core_colliders(
        self, motion: model.Motion, collider: model.Collider | None, trigger: model.Trigger | None
    ) -> list[CoreCollider]:
        """Returns a body's collider and trigger as the core takes them. Do not change the list."""
        found = []
        if collider is not None:
            found = self._colliders_of_shape(
                collider.shape, collider.physicsMaterial, collider.collisionFilter, False,
                motion.type == model.DYNAMIC)
        if trigger is not None:
            found = found + self._colliders_of_shape(
                trigger.shape, -1, trigger.collisionFilter, True, False)
        return found

    def mass_from_density(self, shape: int, density: float) -> float:
        """Returns the mass, in kg, of a shape that is filled with a density in kg/m³."""
        volume = massprops.volume(self.frozen(shape)) if shape >= 0 else 0
        if not volume > 0:
            raise FieldError("density", "needs a collider that has a volume")
        return checks.positive("density", density) * volume

    def mass_properties(self, motion: model.Motion, shape: int) -> MassProperties:
        """Returns the mass properties of a body, whose motion must have been checked.

        The inertia is the motion's if it gives one, and is otherwise computed from the shape.
        """
        mass, center = motion.mass, cast(Vec3, motion.centerOfMass)
        if motion.type != model.DYNAMIC:
            return MassProperties(mass, center, model.ORIGIN, model.IDENTITY)
        if not (MIN_MASS <= mass <= MAX_MASS or mass == float("inf")):
            raise FieldError("mass", f"must be from {MIN_MASS:g} to {MAX_MASS:g}, not {mass}")
        if any(motion.inertiaDiagonal):
            moments = cast(Vec3, motion.inertiaDiagonal)
            return MassProperties(mass, center, moments, cast(Quat, motion.inertiaOrientation))
        known = self._unit_inertias.setdefault(shape, {})
        if center not in known:
            frozen = self.frozen(shape) if shape >= 0 else model.Shape.plane()
            _cache(known, center, massprops._principal_inertia(frozen, center))
        (x, y, z), axes = known[center]
        return MassProperties(mass, center, (x * mass, y * mass, z * mass), axes)

    def _colliders_of_shape(
        self, shape: int, material: int, filter: int, trigger: bool, dynamic: bool
    ) -> list[CoreCollider]:
        """Flattens a shape into core colliders. A compound part's own material or filter wins."""
        if material != -1:
            material = self._materials.check("physicsMaterial", material)
        if filter != -1:
            filter = self._filters.check("collisionFilter", filter)
        if shape == -1:
            return []
        key = (material, filter, trigger, dynamic)
        if (known := self._colliders.get(shape)) and key in known:
            return known[key]
        frozen = self.frozen(shape := self.check("shape", shape))
        leaves: list[Any] = [_SinglePart(frozen)]
        if frozen.type == "compound":
            leaves = list(core_shapes.leaves(frozen))
            if shape not in self._parts:
                self._hold_parts(shape, leaves)
        if (shape, dynamic) not in self._geometries:
            build = core_shapes.build_dynamic_geometry if dynamic else core_shapes.build_geometry
            built = [build(leaf.shape) for leaf in leaves]  # all of them first, as one may fail
            self._geometries[shape, dynamic] = tuple(map(self._in_core.add, built))
        return _cache(self._colliders.setdefault(shape, {}), key, [
            CoreCollider(geometry, leaf.position, leaf.orientation,
                         material if leaf.physicsMaterial == -1 else leaf.physicsMaterial,
                         filter if leaf.collisionFilter == -1 else leaf.collisionFilter, trigger)
            for leaf, geometry in zip(leaves, self._geometries[shape, dynamic], strict=True)])

    def _hold_parts(self, shape: int, leaves: list[model.ShapePart]) -> None:
        """Checks the materials and filters of a compound's parts, and makes it their user."""
        materials = {self._materials.check("physicsMaterial", p.physicsMaterial) for p in leaves}
        filters = {self._filters.check("collisionFilter", p.collisionFilter) for p in leaves}
        self._parts[shape] = _Parts(tuple(sorted(materials)), tuple(sorted(filters)))
        for material in sorted(materials):
            self._materials.hold(material)
        for filter in sorted(filters):
            self._filters.hold(filter)

    def _drop(self, index: int) -> None:
        for dynamic in (False, True):
            for geometry in self._geometries.pop((index, dynamic), ()):
                self._in_core.remove(geometry)
        for known in (self._frozen, self._colliders, self._unit_inertias):
            known.pop(index, None)
        super()._drop(index)
        if parts := self._parts.pop(index, None):
            for material in parts.materials:
                self._materials.release(material)
            for filter in parts.filters:
                self._filters.release(filter)
        self.release(self._originals.pop(index, -1))


def _cache(known: dict[Any, Value], key: Any, value: Value) -> Value:
    """Puts a value in one shape's cache, which is emptied first if it is full, and returns it."""
    if len(known) == _CACHED_PER_SHAPE:
        known.clear()
    known[key] = value
    return value
