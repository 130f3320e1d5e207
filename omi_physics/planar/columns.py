"""The columns of a 2D world: writable arrays that mirror the 3D world's columns in 2D units."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import mathutil
from .._util.checks import FieldError, Floats
from ..world import PhysicsWorld
from .plane import angle_of

# For each column, the components that it takes from the 3D one, and the power of length in it.
_SCALED: dict[str, tuple[Any, int]] = {
    "position": (slice(2), 1),
    "linear_velocity": (slice(2), 1),
    "force": (slice(2), 1),
    "angular_velocity": (2, 0),
    "torque": (2, 2),
}


class Columns:
    """Lends out the 2D arrays, and keeps each in agreement with the 3D world while it is held."""

    def __init__(self, core: PhysicsWorld, unit: float) -> None:
        self._core, self._factors = core, (1.0, unit, unit * unit)
        self._lent: dict[str, tuple[Floats, Floats]] = {}  # each array, and what it last held
        # For each of those, the array that is the base of all the views that callers have.
        self._roots: dict[str, weakref.ref[Floats]] = {}

    def lend(self, name: str) -> Floats:
        """Returns the 2D array of a column."""
        with self.synchronized():
            if name != "angle" and name not in _SCALED:  # the same in the plane as in space
                return np.asarray(getattr(self._core, name))
            if name not in self._lent:
                self._lent[name] = self._read(name), self._read(name)
                self._roots.pop(name, None)
            array = self._lent[name][0]
            root = self._roots[name]() if name in self._roots else None
            if root is None:
                root = np.asarray(array.data)
                self._roots[name] = weakref.ref(root)
            return root[:]

    @contextmanager
    def synchronized(self) -> Iterator[PhysicsWorld]:
        """Wraps any use of the 3D world: sends it the writes first, and updates the arrays after.
        """
        with self._core._internals.lock:
            for name in list(self._lent):
                self._write(name)
                if self._roots[name]() is None:  # no view of it is left
                    del self._lent[name]
            try:
                yield self._core
            finally:
                self._refresh()

    def _refresh(self) -> None:
        for name in list(self._lent):
            self._write(name)  # by a listener, during the step
            array, known = self._lent[name]
            if len(array) == self._core.body_count:
                array[:] = known[:] = self._read(name)
            else:
                del self._lent[name]

    def _read(self, name: str) -> Floats:
        if name == "angle":
            return angle_of(self._core.orientation).copy()
        components, power = _SCALED[name]
        return np.asarray(getattr(self._core, name)[:, components] * self._factors[power])

    def _write(self, name: str) -> None:
        """Sends the rows that the caller has changed to the 3D world."""
        array, known = self._lent[name]
        rows = np.unique(np.nonzero(array != known)[0])
        if not np.isfinite(array[rows]).all():
            array[:] = known
            raise FieldError(name, "must be finite; the column keeps its earlier values")
        known[rows] = array[rows]
        if len(rows) and name == "angle":
            turns = array[rows, None] * (0, 0, 1)
            self._core.orientation[rows] = mathutil.quat_from_rotation_vector(turns)
        elif len(rows):
            components, power = _SCALED[name]
            getattr(self._core, name)[rows, components] = array[rows] / self._factors[power]


class Column:
    """A descriptor for a writable column of a 2D world."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, world: Any, owner: type | None = None) -> Floats:
        if world is None:
            return self  # type: ignore[return-value]
        columns: Columns = world._columns
        return columns.lend(self._name)

    def __set__(self, world: Any, values: Any) -> None:
        self.__get__(world)[...] = values
