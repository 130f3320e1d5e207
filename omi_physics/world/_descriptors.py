"""The descriptors through which `PhysicsWorld` shows its columns and its parts' attributes."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from numpy.typing import NDArray

from ._internals import WorldInternals


class DerivedColumn:
    """A read-only array with a row for each body, which the set of bodies has under that name."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, world: Any, owner: type | None = None) -> NDArray[Any]:
        if world is None:
            return self  # type: ignore[return-value]
        internals: WorldInternals = world._internals
        with internals.lock:
            return internals.bodies.derived_column(self._name)

    def __set__(self, world: Any, values: Any) -> None:
        raise AttributeError(f"{self._name} is read-only")


def forwarded(path: str, doc: str) -> Any:
    """Returns a property that reads and writes an attribute of a part: "settings.fixed_dt"."""
    part, name = path.split(".")

    def assign(world: Any, value: Any) -> None:
        setattr(getattr(world._internals, part), name, value)

    return property(attrgetter(f"_internals.{path}"), assign, doc=doc)
