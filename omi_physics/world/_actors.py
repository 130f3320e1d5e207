"""What drives a world from outside its step, and so must go back with it: a character, a car."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple
from weakref import WeakValueDictionary

import numpy as np


class Actor:
    """A world's snapshots hold the attributes named in `_STATE`, and all those of its `_parts`."""

    _STATE: ClassVar[tuple[str, ...]]

    def _enrol(self, world: Any, serial: int | None = None) -> None:
        """Called once every attribute is set."""
        self._enrolled = world, world._actors.enrol(self, serial)

    def _parts(self) -> Iterable[object]:
        """The objects among its attributes that change in place. None may refer to the world."""
        return ()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._enrol(*self._enrolled)


class _SavedActor(NamedTuple):
    kind: tuple[str, ...]  # its _STATE
    attributes: dict[str, Any]
    parts: list[tuple[object, dict[str, Any]]]


class SavedActors(NamedTuple):
    origin: object
    by_serial: dict[int, _SavedActor]


class Actors:
    """A world's actors, for as long as the caller keeps them, numbered in the order of making."""

    def __init__(self) -> None:
        self._by_serial = WeakValueDictionary[int, Actor]()
        self._last = 0
        self._origin = object()  # tells its own saves from another world's, and from unpickled ones

    def enrol(self, actor: Actor, serial: int | None) -> int:
        """An actor that is copied along with its world keeps its number."""
        if serial is None or serial in self._by_serial:
            serial = self._last + 1
        self._by_serial[serial], self._last = actor, max(self._last, serial)
        return serial

    def save(self) -> SavedActors:
        return SavedActors(self._origin, {
            serial: _SavedActor(
                actor._STATE, _detached({name: getattr(actor, name) for name in actor._STATE}),
                [(part, _detached(vars(part))) for part in actor._parts()])
            for serial, actor in self._by_serial.items()})

    def restore(self, saved: SavedActors) -> None:
        """The caller may hold the parts, so they go back in place, unless they are another's."""
        states = {serial: state for serial, state in saved.by_serial.items()
                  if serial in self._by_serial}
        if saved.origin is not self._origin:
            states = copy.deepcopy(states)
        for serial, (kind, attributes, parts) in states.items():
            actor = self._by_serial.get(serial)
            if actor is not None and kind == actor._STATE:
                vars(actor).update(_detached(attributes))
                for part, own in parts:
                    vars(part).clear()
                    vars(part).update(_detached(own))


def _detached(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value.copy() if isinstance(value, np.ndarray | list | dict) else value
            for name, value in attributes.items()}
