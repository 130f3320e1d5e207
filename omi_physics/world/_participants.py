"""Lets the objects that drive a world, such as characters and cars, roll back with it."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from .._core.api.geometry import Geometry
from .._util.checks import FieldError, Vec, Vec3


class SnapshotParticipant:
    """A base for an object outside a world whose state that world's snapshots hold.

    The state is the attributes named in `_STATE`, and every attribute of its `_components`.
    """

    _STATE: ClassVar[tuple[str, ...]]

    def _register(self, world: Any, serial: int | None = None) -> None:
        """Joins a world's snapshots. Call it last in `__init__`, once every attribute is set."""
        self._registration = world, world._participants.register(self, serial)

    def _components(self) -> Iterable[object]:
        """Returns those of its objects that are edited in place. None may refer to the world."""
        return ()

    def _user_of_material(self, index: int) -> str | None:
        """Names its part that has the world's material of this index, if it has such a part."""
        return None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._register(*self._registration)


class Rider(SnapshotParticipant):
    """A participant with a shape of its own, which is lifted when a height field rises into it."""

    def _upright_shape(self) -> tuple[Geometry, Vec]:
        """Returns its geometry, which is not rotated, and its position."""
        raise NotImplementedError

    def _lift(self, displacement: Vec3) -> None:
        """Moves it."""
        raise NotImplementedError


class _SavedParticipant(NamedTuple):
    kind: tuple[str, ...]  # its _STATE, which tells one class of participant from another
    attributes: dict[str, Any]
    components: list[tuple[object, dict[str, Any]]]  # each with its attributes


class SavedParticipants(NamedTuple):
    """The state of a world's participants, as a snapshot holds it."""

    origin: object  # identifies the registry that saved it; None if it was made for one restore
    by_serial: dict[int, _SavedParticipant]


class ParticipantRegistry:
    """A world's participants, numbered in the order of their creation. It keeps none alive."""

    def __init__(self) -> None:
        self._by_serial = WeakValueDictionary[int, SnapshotParticipant]()
        self._last_serial = 0
        self._origin = object()  # tells its own saves from another world's, and from unpickled ones

    def register(self, participant: SnapshotParticipant, serial: int | None) -> int:
        """Returns the participant's number. One that is copied with its world keeps `serial`."""
        if serial is None or serial in self._by_serial:
            serial = self._last_serial + 1
        self._by_serial[serial], self._last_serial = participant, max(self._last_serial, serial)
        return serial

    def refuse_if_material_used(self, index: int) -> None:
        """Raises FieldError if a participant has the material that is about to be removed."""
        for participant in self._by_serial.values():
            if index != -1 and (user := participant._user_of_material(index)):
                raise FieldError("index", f"is {index}, a material in use by {user}")

    def save(self) -> SavedParticipants:
        return SavedParticipants(self._origin, {
            serial: _SavedParticipant(
                each._STATE, _copied({name: getattr(each, name) for name in each._STATE}),
                [(component, _copied(vars(component))) for component in each._components()])
            for serial, each in self._by_serial.items()})

    def restore(self, saved: SavedParticipants) -> None:
        """Restores the participants that still exist.

        Components are restored in place, as the caller may hold them. Those that another world
        saved are copied first, so that the two worlds share nothing.
        """
        self._take_serials(saved)
        states = {serial: state for serial, state in saved.by_serial.items()
                  if serial in self._by_serial}
        if saved.origin is not self._origin and saved.origin is not None:
            states = copy.deepcopy(states)
        for serial, (kind, attributes, components) in states.items():
            participant = self._by_serial.get(serial)
            if participant is not None and kind == participant._STATE:
                vars(participant).update(_copied(attributes))
                for component, own in components:
                    vars(component).clear()
                    vars(component).update(_copied(own))

    def _take_serials(self, saved: SavedParticipants) -> None:
        """Gives its participants the saved ones' numbers, if they are of the same kinds in order.

        The saved numbers have gaps if that world had other participants before.
        """
        theirs, own = sorted(saved.by_serial), sorted(self._by_serial.items())
        if max(theirs, default=0) <= self._last_serial or (
                [saved.by_serial[serial].kind for serial in theirs]
                != [participant._STATE for _, participant in own]):
            return
        self._by_serial.clear()
        for serial, (_, participant) in zip(theirs, own, strict=True):
            participant._register(participant._registration[0], serial)


def participants_of(world: Any) -> list[SnapshotParticipant]:
    """Returns those of a world's participants that still exist, oldest first."""
    return list(world._participants._by_serial.values())


def _copied(attributes: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes with a shallow copy of each array, list and dict."""
    return {name: value.copy() if isinstance(value, np.ndarray | list | dict) else value
            for name, value in attributes.items()}
