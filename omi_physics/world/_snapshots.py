"""Saving a world and going back to it."""

from __future__ import annotations

import copy
import hashlib
from dataclasses import dataclass
from typing import Any

from .. import model
from .._core.geometry import Geometry
from ..checks import FieldError
from ._stepping import STATE_COLUMNS, WorldStepping

ENGINE_REVISION = 1  # raised whenever a change alters the bits of any trajectory

# What a restore leaves alone: the link to the core, and whoever is listening.
_UNSAVED = frozenset({"_engine", "_lock", "_applied", "_derived", "contact_log", "log_events",
                      "contact_listeners", "trigger_listeners"})


@dataclass(frozen=True)
class Snapshot:
    """All of a world at one moment. It pickles, but only for the same build of the engine."""

    _revision: int
    _core: bytes
    _geometries: tuple[Geometry, ...]
    _attributes: dict[str, Any]
    _joints: tuple[dict[str, Any], ...]


class PhysicsWorld(WorldStepping):
    """Rigid bodies under gravity, with their state in NumPy columns.

    >>> from omi_physics import PhysicsWorld, model
    >>> world = PhysicsWorld()
    >>> ball = world.add_body(model.Motion(), model.Collider(world.add_shape(model.Shape.sphere())))
    >>> world.step(1.0)
    >>> float(world.position[ball, 1])
    -4.905

    Any thread may call it; calls wait for each other.
    """

    def snapshot(self) -> Snapshot:
        """After `restore`, the same calls give the same bits as they did after this."""
        with self._lock:
            self._apply_settings()
            attributes = {name: _own(value) for name, value in vars(self).items()
                          if name not in _UNSAVED}
            joints = tuple(dict(vars(joint)) for joint in self._joined.values())
            return Snapshot(ENGINE_REVISION, *self._engine.save(), attributes, joints)

    def restore(self, saved: Snapshot) -> None:
        """Brings back everything, bodies and joints that were added or removed since included."""
        if not isinstance(saved, Snapshot) or saved._revision != ENGINE_REVISION:
            raise FieldError("saved", "must be a snapshot taken by this revision of the engine")
        with self._lock:
            self._engine.load(saved._core, saved._geometries)
            vars(self).update({name: _own(value) for name, value in saved._attributes.items()})
            for joint, attributes in zip(self._joined.values(), saved._joints, strict=True):
                vars(joint).update(attributes)
            self._applied, self._derived = (), {}

    def state_hash(self) -> str:
        """A digest of every body's pose, velocities and sleep, the same on every machine."""
        digest = hashlib.blake2b(digest_size=8)
        with self._lock:
            self._engine.read_columns()
            for name in STATE_COLUMNS:
                digest.update((self._engine.peek(name) + 0.0).astype("<f8").tobytes())  # -0 is 0
        return digest.hexdigest()

    def __getstate__(self) -> tuple[Snapshot, int]:
        return self.snapshot(), self.threads

    def __setstate__(self, state: tuple[Snapshot, int]) -> None:
        self._connect()
        self._start()
        self.restore(state[0])
        self.threads = state[1]


def _own(value: Any) -> Any:
    """A copy of what is changed in place. What the containers hold is only ever replaced."""
    return copy.copy(value) if isinstance(value, list | dict | set | model.Gravity) else value
