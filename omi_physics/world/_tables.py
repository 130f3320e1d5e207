"""The tables that colliders refer to by index: what they share, and all of them but the shapes."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Generic, NoReturn, TypeAlias, TypeVar

from .. import model
from .._core.api import editing, tables
from .._core.api.engine import Engine
from .._core.api.geometry import Geometry
from .._core.parts.entries import Entries
from .._util import checks

Item = TypeVar("Item")

# What a part's `save` returns and its `restore` takes. Only that part knows the fields. A snapshot
# can be restored many times, so both copy each container. The items are immutable and are shared.
Saved: TypeAlias = tuple[Any, ...]

# Two collision systems that no name has. Default filters are in the first, which the core also
# takes to hold the colliders that have no filter. Nothing is in the second.
_UNFILTERED, _EMPTY_SYSTEM = -2, -1


class ReadOnlyList(list[Item]):
    """A list that callers can read but not change, because it must match a copy in the core.

    Its owner changes it through `list`'s own methods, as in `list.append(table, item)`.
    """

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this list is read-only; change it through the world's methods")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyList, (list(self),)


class IndexedTable(Entries, Generic[Item]):
    """Entries that are known by index, and the number of users of each.

    The index of a removed entry is used again, lowest first. An entry that the library adds for its
    own use is interned: it is shared by all that ask for its key, and goes with its last user.
    """

    NOUN: ClassVar[str]  # what messages call an entry
    items: list[Item | None]

    def __init__(self) -> None:
        self.items = ReadOnlyList[Item | None]()  # None where an entry was removed
        self._free: list[int] = []  # a heap
        self._users: dict[int, int] = {}  # by index, for the entries that have any
        self._index_by_key: dict[Hashable, int] = {}  # of the interned entries
        self._key_by_index: dict[int, Hashable] = {}

    def save(self) -> Saved:
        return tuple(self.items), tuple(self._free), self._users.copy(), self._index_by_key.copy()

    def restore(self, saved: Saved) -> None:
        items, free, users, index_by_key = saved
        self.items, self._free, self._users = ReadOnlyList(items), list(free), users.copy()
        self._index_by_key = index_by_key.copy()
        self._key_by_index = {index: key for key, index in index_by_key.items()}

    def add(self, item: Item) -> int:
        """Checks an entry, adds it, and returns its index."""
        raise NotImplementedError

    def intern(self, key: Hashable, make: Callable[[], Item]) -> int:
        """Returns the index of the entry for a key, which `make` gives if there is none.

        Call `drop_if_unused` afterwards, in case what was to use it has been refused.
        """
        if key not in self._index_by_key:
            self._index_by_key[key] = index = self.add(make())
            self._key_by_index[index] = key
        return self._index_by_key[key]

    def drop_if_unused(self, index: int) -> None:
        """Removes an entry if it is interned and has no user."""
        if index in self._key_by_index and index not in self._users:
            self._drop(int(index))

    @property
    def _next_index(self) -> int:
        return self._free[0] if self._free else len(self.items)


class GeometryTable:
    """Hands out the places in the core's table of geometries, for colliders and gravity fields."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._free: list[int] = []

    def save(self) -> Saved:
        return tuple(self._free)

    def restore(self, saved: Saved) -> None:
        self._free = list(saved)

    def add(self, geometry: Geometry) -> int:
        """Gives the core a geometry, and returns its index there."""
        if not self._free:
            return self._engine.add_geometry(geometry)
        tables.set_geometry(self._engine, self._free[-1], geometry)
        return self._free.pop()

    def remove(self, index: int) -> None:
        """Lets go of a geometry that nothing in the core uses."""
        tables.set_geometry(self._engine, index, None)
        self._free.append(index)


class MaterialTable(IndexedTable[model.Material]):
    """A world's materials, and the friction that particular pairs of them have been given."""

    NOUN = "material"

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self.applied: dict[int, model.Material] = {}  # copies of `items` that no caller can reach
        # Static and dynamic friction, by the two materials' indices with the lower first.
        self.pair_friction: dict[tuple[int, int], tuple[float, float]] = {}

    def save(self) -> Saved:
        return super().save(), self.applied.copy(), self.pair_friction.copy()

    def restore(self, saved: Saved) -> None:
        entries, applied, pair_friction = saved
        super().restore(entries)
        self.applied, self.pair_friction = applied.copy(), pair_friction.copy()

    def add(self, item: model.Material) -> int:
        """Adds a checked copy of the material, and returns its index."""
        own = replace(checks.instance("mat", item, model.Material))
        index, modes = self._next_index, (*model.COMBINE_MODES, None)
        tables.set_material(
            self._engine, index, own.staticFriction, own.dynamicFriction, own.restitution,
            modes.index(own.frictionCombine), modes.index(own.restitutionCombine))
        self.applied[index] = copy(own)
        return self._store(own)

    def get(self, index: int) -> model.Material:
        """Returns the material at an index, or the default material for -1."""
        index = self.check("material", index)
        return (self.items[index] if index >= 0 else None) or model.Material()

    def set_pair_friction(self, a: int, b: int, static_mu: float, dynamic_mu: float) -> None:
        """Sets the friction between two materials, here and in the core."""
        self.pair_friction[self.pair_key(a, b)] = (
            checks.amount("static_mu", static_mu, 0), checks.amount("dynamic_mu", dynamic_mu, 0))
        editing.set_pair_frictions(self._engine, self.pair_friction.items())

    def pair_key(self, a: int, b: int) -> tuple[int, int]:
        """Checks two materials' indices, and returns their key in `pair_friction`."""
        a, b = self.check("material_a", a), self.check("material_b", b)
        return min(a, b), max(a, b)

    def drop_if_unused(self, index: int) -> None:
        """Keeps an interned material that has a pair friction, for the next body that has it."""
        if index in self._key_by_index and not any(index in pair for pair in self.pair_friction):
            super().drop_if_unused(index)

    def _drop(self, index: int) -> None:
        tables.drop_pair_frictions(self._engine, index)
        for pair in [pair for pair in self.pair_friction if index in pair]:
            del self.pair_friction[pair]
        del self.applied[index]
        super()._drop(index)


class FilterTable(IndexedTable[model.CollisionFilter]):
    """A world's collision filters.

    The core has them at the same indices, with numbers for the names of the systems. The place
    after the last holds the filter of the latest query.
    """

    NOUN = "filter"

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self.applied: dict[int, model.CollisionFilter] = {}  # copies that no caller can reach
        # By the name of a collision system: its number, and how many filters name it.
        self._systems: dict[str, tuple[int, int]] = {}
        self._free_systems: list[int] = []
        self._query: tuple[Any, ...] = ()  # the fields of the query's filter that the core has

    def save(self) -> Saved:
        return super().save(), self.applied.copy(), self._systems.copy(), tuple(self._free_systems)

    def restore(self, saved: Saved) -> None:
        entries, applied, systems, free_systems = saved
        super().restore(entries)
        self.applied, self._systems = applied.copy(), systems.copy()
        self._free_systems, self._query = list(free_systems), ()

    def add(self, item: model.CollisionFilter) -> int:
        """Adds a checked copy of the filter, and returns its index."""
        own = replace(checks.instance("filt", item, model.CollisionFilter))
        index, systems, free = self._next_index, self._systems, self._free_systems
        self.forget_query()
        for name in _system_names(own):
            number, count = systems.get(name) or (free.pop() if free else len(systems), 0)
            systems[name] = number, count + 1
        tables.set_filter(self._engine, index, self._lists_for_core(own))
        self.applied[index] = copy(own)
        return self._store(own)

    def get(self, index: int) -> model.CollisionFilter:
        """Returns the filter at an index, or the default filter for -1."""
        index = self.check("filter", index)
        return (self.items[index] if index >= 0 else None) or model.CollisionFilter()

    def for_query(self, filter: model.CollisionFilter) -> int:
        """Gives the core a query's filter, and returns its index there. It lasts until the next."""
        fields = (tuple(filter.collisionSystems), tuple(filter.collideWithSystems or ()),
                  tuple(filter.notCollideWithSystems), filter.collideWithUnfiltered)
        if fields != self._query:
            tables.set_filter(self._engine, len(self.items), self._lists_for_core(replace(filter)))
            self._query = fields
        return len(self.items)

    def forget_query(self) -> None:
        """Takes the latest query's filter out of the core."""
        tables.truncate_filters(self._engine, len(self.items))
        self._query = ()

    def _lists_for_core(self, filter: model.CollisionFilter) -> list[list[int]]:
        """Returns the sorted numbers of the systems that a filter is in, meets only and never."""
        known = self._systems
        own, only, _ = lists = [
            sorted({known[name][0] for name in names if name in known})
            for names in (filter.collisionSystems, filter.collideWithSystems or (),
                          filter.notCollideWithSystems)]
        if filter.is_default:
            own.append(_UNFILTERED)
        elif filter.collideWithSystems:  # the list restricts, even if no filter has its names
            only.insert(0, _UNFILTERED if filter.collideWithUnfiltered else _EMPTY_SYSTEM)
        return lists

    def _drop(self, index: int) -> None:
        self.forget_query()
        tables.set_filter(self._engine, index, ((), (), ()))
        for name in _system_names(self.applied.pop(index)):
            number, count = self._systems[name]
            if count > 1:
                self._systems[name] = number, count - 1
            else:
                del self._systems[name]
                self._free_systems.append(number)
        super()._drop(index)


def _system_names(filter: model.CollisionFilter) -> dict[str, None]:
    """Returns each name in a filter's lists once, in order."""
    return dict.fromkeys((*filter.collisionSystems, *(filter.collideWithSystems or ()),
                          *filter.notCollideWithSystems))
