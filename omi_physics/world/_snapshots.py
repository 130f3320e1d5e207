"""Saves a world's parts into a snapshot, and restores them from one."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

from .._core.api import snapshots
from .._core.api.geometry import Geometry
from .._util import checks
from .._util.checks import FieldError
from ..joints.interface import World
from ._internals import WorldInternals
from ._participants import ParticipantRegistry, SavedParticipants
from ._tables import Saved

# The revision of the engine's arithmetic. It rises whenever a change alters any trajectory's bits.
ENGINE_REVISION = 6

_BUILD = (ENGINE_REVISION, *snapshots.RECORD_SIZES)

# The parts that save and restore their own state. The joints do too, but need the world for it.
_PARTS = ("settings", "materials", "filters", "geometries", "shapes", "bodies", "editor", "forces",
          "gravity_volumes", "accumulator")


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """The whole state of a world at one moment, for `PhysicsWorld.restore`.

    It can be pickled, but only the same build of the engine can restore it.
    """

    # The constructor is in the released interface, so these fields keep their names and order.
    _build: tuple[int, ...]
    _core: bytes
    _checksum: int  # of `_core`
    _geometries: tuple[Geometry | None, ...]  # immutable, so shared with the world and not copied
    _attributes: dict[str, Saved]  # what each part saved, by the part's name
    _joints: Saved
    _actors: SavedParticipants


def save(internals: WorldInternals, participants: ParticipantRegistry) -> Snapshot:
    """Returns a snapshot of the core, of each part that has state, and of the participants."""
    with internals.lock:
        internals.settings.apply()
        internals.filters.forget_query()
        core, geometries = snapshots.save(internals.engine)
        parts = {name: getattr(internals, name).save() for name in _PARTS}
        return Snapshot(_BUILD, core, zlib.adler32(core), geometries, parts,
                        internals.joints.save(), participants.save())


def restore(
    world: World, internals: WorldInternals, participants: ParticipantRegistry, saved: Snapshot
) -> None:
    """Checks a snapshot, and then restores everything that `save` put in it."""
    if checks.instance("saved", saved, Snapshot)._build != _BUILD:
        raise FieldError("saved", "must be a snapshot taken by this revision of the engine")
    if zlib.adler32(saved._core) != saved._checksum:
        raise FieldError("saved", "is damaged")
    with internals.lock:
        internals.events.refuse_in_callback("restore")
        internals.engine.discarded = False
        snapshots.load(internals.engine, saved._core, saved._geometries)
        for name in _PARTS:
            getattr(internals, name).restore(saved._attributes[name])
        internals.joints.restore(saved._joints, world)
        participants.restore(saved._actors)
        internals.events.restore()
        internals.settings.apply()
        internals.hooks.restore()
