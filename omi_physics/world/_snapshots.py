"""Saves a world's parts into a snapshot, and restores them from one."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from typing import Any

from .._core.api import snapshots
from .._core.api.geometry import Geometry
from .._util import checks
from .._util.checks import FieldError
from ..joints.interface import World
from . import _snapshot_contents, _snapshot_format
from ._encoding import DigestCache
from ._internals import WorldInternals
from ._participants import ParticipantRegistry, SavedParticipants
from ._snapshot_contents import LeftOutHandle, State
from ._snapshot_format import Contents, build_digest
from ._tables import Saved

# The revision of the engine's arithmetic. It rises whenever a change alters any trajectory's bits.
ENGINE_REVISION = 6

_BUILD = (ENGINE_REVISION, *snapshots.RECORD_SIZES)

# The parts that save and restore their own state. The joints do too, but need the world for it.
_PARTS = ("settings", "materials", "filters", "geometries", "shapes", "bodies", "editor", "forces",
          "gravity_volumes", "waters", "accumulator", "couplings")


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """The whole state of a world at one moment, for `PhysicsWorld.restore`.

    It can be turned into bytes or pickled, but only the same build of the engine can restore it.
    """

    # The constructor is in the released interface, so these fields keep their names and order.
    _build: tuple[int, ...]
    _core: bytes
    _checksum: int  # of `_core`
    _geometries: tuple[Geometry | None, ...]  # immutable, so shared with the world and not copied
    _attributes: dict[str, Saved]  # what each part saved, by the part's name
    _joints: Saved
    _actors: SavedParticipants
    _digests: DigestCache = field(default_factory=DigestCache)  # its world's

    def to_bytes(self, *, static_geometry: bool = True) -> bytes:
        """Returns the snapshot as bytes, for `from_bytes` in any process of the same build.

        With `static_geometry=False`, it leaves out the points of the shapes that only static bodies
        have, and the world that restores it must have those shapes. A handle that is not plain data
        is always left out.
        """
        return _snapshot_format.pack(self._contents(), build_digest(_BUILD), static_geometry)

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> Snapshot:
        """Returns the snapshot that `to_bytes` wrote. It runs no code from the bytes.

        Raises ValueError if they are damaged, truncated, not a snapshot, or of another build. The
        check is against accidents: bytes that were forged to pass it can crash the process.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            raise FieldError("data", f"must be bytes, not {type(data).__name__}")
        return _SnapshotFromBytes(bytes(data))

    def _state(self) -> State:
        """Returns what it holds. Raises FieldError if it is damaged or of another build."""
        if self._build != _BUILD:
            raise FieldError("saved", "must be a snapshot taken by this revision of the engine")
        if zlib.adler32(self._core) != self._checksum:
            raise FieldError("saved", "is damaged")
        return State(self._core, self._geometries, self._attributes, self._joints, self._actors)

    def _contents(self) -> Contents:
        state = self._state()
        encoder = _snapshot_contents.new_encoder(state, self._digests)
        contents = _snapshot_contents.encode(state, encoder)
        self._digests.entries = encoder.computed
        return contents


class _SnapshotFromBytes(Snapshot):
    """Checked bytes. Each restore decodes them, as its world supplies what they leave out."""

    _data: bytes
    _unpacked: Contents

    def __init__(self, data: bytes) -> None:
        vars(self).update(_data=data, _unpacked=_snapshot_format.unpack(data, build_digest(_BUILD)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _SnapshotFromBytes, (self._data,)

    def _contents(self) -> Contents:
        return self._unpacked


def save(internals: WorldInternals, participants: ParticipantRegistry) -> Snapshot:
    """Returns a snapshot of the core, of each part that has state, and of the participants."""
    with internals.lock:
        internals.settings.apply()
        internals.drives.send_writes()
        internals.filters.forget_query()
        core, geometries = snapshots.save(internals.engine)
        parts = {name: getattr(internals, name).save() for name in _PARTS}
        return Snapshot(_BUILD, core, zlib.adler32(core), geometries, parts,
                        internals.joints.save(), participants.save(), internals.digests)


def restore(
    world: World, internals: WorldInternals, participants: ParticipantRegistry, saved: Snapshot
) -> None:
    """Checks a snapshot, and then restores everything that `save` put in it."""
    checks.instance("saved", saved, Snapshot)
    with internals.lock:
        internals.events.refuse_in_callback("restore")
        if not isinstance(saved, _SnapshotFromBytes):
            _load(world, internals, participants, saved._state())
            return
        state, bodies = _snapshot_contents.decode(saved._contents(), internals), internals.bodies
        handles = {bodies.ref(row): body.handle for row, body in enumerate(bodies.records) if body}
        _load(world, internals, participants, state)
        for row, body in enumerate(bodies.records):
            if body and type(body.handle) is LeftOutHandle:
                bodies.put(row, body._replace(handle=handles.get(bodies.ref(row))))


def _load(
    world: World, internals: WorldInternals, participants: ParticipantRegistry, state: State
) -> None:
    internals.engine.discarded = False
    snapshots.load(internals.engine, state.core, state.geometries)
    for name in _PARTS:
        getattr(internals, name).restore(state.parts[name])
    internals.joints.restore(state.joints, world)
    participants.restore(state.actors)
    internals.events.restore()
    internals.settings.apply()
    internals.hooks.restore()
