"""A world's table of shapes, and what is computed from them: core colliders, mass and inertia."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from .. import massprops, model
from .._core.parts.shape_cache import ShapeCache
from .._geometry import core_shapes, shape_copies
from .._util import checks
from .._util.checks import FieldError, Vec3
from ._body_records import BodyRecord
from ._tables import FilterTable, GeometryTable, IndexedTable, MaterialTable, Saved


class _Parts(NamedTuple):
    """The materials and the filters that the parts of a compound name."""

    materials: tuple[int, ...] = ()
    filters: tuple[int, ...] = ()


class ShapeTable(ShapeCache, IndexedTable[model.Shape]):
    """A world's shapes. Whatever is computed from one is cached, so that like bodies share it.

    `items` has the caller's own objects. A body is a user of its shapes, materials and filters. So
    is a scaled copy of its original, and a compound that a body has had of what its parts name.
    """

    NOUN = "shape"
    items: list[model.Shape | None]

    def __init__(
        self, geometries: GeometryTable, materials: MaterialTable, filters: FilterTable
    ) -> None:
        super().__init__()
        self._geometry_table, self._materials, self._filters = geometries, materials, filters
        self._frozen = {}  # by shape
        self._originals: dict[int, int] = {}  # by scaled copy
        self._parts: dict[int, _Parts] = {}  # by compound
        self._geometries = {}  # by shape and `dynamic`
        # Two caches, by shape, which snapshots leave out. The first has core colliders, by
        # material, filter, `trigger` and `dynamic`. The second has the principal moments and axes
        # for a mass of 1 kg, by centre of mass.
        self._colliders, self._unit_inertias = {}, {}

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
        if type(item) is not model.Shape:
            checks.instance("shape", item, model.Shape)
        return self._store(item)

    def never_built(self) -> list[model.Shape]:
        """Returns the shapes that no body has had, except dynamic ones."""
        return [shape for index, shape in enumerate(self.items)
                if shape and (index, False) not in self._geometries]

    def scaled(self, shape: int, scale: Vec3) -> int:
        """Returns the index of a scaled copy of a shape, which is interned."""
        if shape < 0 or scale == (1, 1, 1):
            return shape
        index = self.intern((shape, scale), lambda: shape_copies.scaled(self.frozen(shape), scale))
        if index not in self._originals:
            self._originals[index] = shape
            self.hold(shape)
        return index

    def original_of(self, shape: int) -> int:
        """Returns the shape of which this is a scaled copy, or -1."""
        return self._originals.get(shape, -1)

    def scaled_copies(self, shape: int) -> Iterator[tuple[int, Vec3]]:
        """Yields each scaled copy of a shape, or of such a copy, with its scale from the shape."""
        for copy, original in sorted(self._originals.items()):
            if original == shape:
                _, (x, y, z) = cast(tuple[int, Vec3], self._key_by_index[copy])
                yield copy, (x, y, z)
                for other, (a, b, c) in self.scaled_copies(copy):
                    yield other, (x * a, y * b, z * c)

    def geometries_of(self, shape: int) -> list[int]:
        """Returns the indices of the geometries that the core has for a shape."""
        return [index for dynamic in (False, True)
                for index in self._geometries.get((shape, dynamic), ())]

    def replace(self, shape: int, item: model.Shape, frozen: model.Shape) -> None:
        """Replaces a shape whose geometries the caller has replaced in the core."""
        list.__setitem__(self.items, shape, item)
        self._frozen[shape] = frozen
        self._colliders.pop(shape, None)
        self._unit_inertias.pop(shape, None)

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

    def mass_from_density(self, shape: int, density: float) -> float:
        """Returns the mass, in kg, of a shape that is filled with a density in kg/m³."""
        volume = massprops.volume(self.frozen(shape)) if shape >= 0 else 0
        if not volume > 0:
            raise FieldError("density", "needs a collider that has a volume")
        return checks.positive("density", density) * volume

    def _parts_of(self, shape: int) -> list[tuple[Any, ...]]:
        """Returns the fields of each leaf of a compound, for `core_colliders`."""
        leaves = list(core_shapes.leaves(self.frozen(shape)))
        if shape not in self._parts:
            self._hold_parts(shape, leaves)
        return [(leaf.shape, leaf.position, leaf.orientation, leaf.physicsMaterial,
                 leaf.collisionFilter) for leaf in leaves]

    def _hold_parts(self, shape: int, leaves: list[model.ShapePart]) -> None:
        """Checks the materials and filters of a compound's parts, and makes it their user."""
        materials = {self._materials.check("physicsMaterial", p.physicsMaterial) for p in leaves}
        filters = {self._filters.check("collisionFilter", p.collisionFilter) for p in leaves}
        self._parts[shape] = _Parts(tuple(sorted(materials)), tuple(sorted(filters)))
        for material in sorted(materials):
            self._materials.hold(material)
        for filter in sorted(filters):
            self._filters.hold(filter)


def moving_and_static(
    saved: Saved, bodies: Iterable[BodyRecord | None], in_core: Sequence[object]
) -> tuple[list[object], list[object]]:
    """Returns the shapes that moving bodies have, and those that static ones have.

    `saved` is from `ShapeTable.save`. Each shape comes with the world's copy of it, its geometries
    out of `in_core`, and its original if it is a scaled copy.
    """
    (items, *_), frozen, originals, _, geometries, *_ = saved
    used: tuple[set[int], set[int]] = set(), set()
    for body in filter(None, bodies):
        for shape in (getattr(body.collider, "shape", -1), getattr(body.trigger, "shape", -1)):
            while shape != -1:
                used[body.motion.type == model.STATIC].add(shape)
                shape = originals.get(shape, -1)
    moving, static = ([
        value for shape in sorted(shapes) for value in (
            items[shape], frozen[shape], *(in_core[index] for dynamic in (False, True)
                                           for index in geometries.get((shape, dynamic), ())))]
        for shapes in used)
    return moving, static
