"""Encodes what a snapshot holds, and decodes it for the world that is to restore it.

A part's saved state needs nothing here, provided that `_encoding` can encode it. This module has
the exceptions: what belongs to the caller or the machine, and static geometry.
"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import NamedTuple

from .._core.api import snapshots
from .._core.api.geometry import Geometry
from .._core.api.height_fields import HeightFieldGeometry
from .._geometry import core_shapes, shape_copies
from .._util.checks import FieldError
from ._body_records import BodyRecord
from ._encoding import Decoder, DigestCache, Encoder, is_plain
from ._internals import WorldInternals
from ._participants import SavedParticipants
from ._settings import with_backend
from ._shapes import moving_and_static
from ._snapshot_format import Contents
from ._storable_classes import ModuleNotImported
from ._tables import Saved


class State(NamedTuple):
    """A world's state, as `Snapshot` has it."""

    core: bytes
    geometries: tuple[Geometry | None, ...]
    parts: dict[str, Saved]
    joints: Saved
    actors: SavedParticipants


class LeftOutHandle(NamedTuple):
    """Stands in for a handle that is not plain data."""


def new_encoder(state: State, cache: DigestCache) -> Encoder:
    """Returns an encoder that takes joints and components as they were when they were saved."""
    encoder = Encoder(cache, {BodyRecord: _with_plain_handle})
    encoder.use_attributes(state.joints[1])
    for participant in state.actors.by_serial.values():
        encoder.use_attributes(participant.components)
    return encoder


def encode(state: State, encoder: Encoder) -> Contents:
    """Returns the contents of a state's bytes."""
    moving, static = moving_and_static(
        state.parts["shapes"], state.parts["bodies"][0], state.geometries)
    # Blocks are numbered as they are met, so those that only static bodies have form a range.
    for value in moving:
        encoder.encode(value)
    for value in static:  # a height field's edits are state, which another world does not have
        if isinstance(value, HeightFieldGeometry) and len((edits := value.edits())[0]):
            encoder.encode(edits)
    first_static = len(encoder.blocks)
    for value in static:
        encoder.encode(value)
    static_blocks = range(first_static, len(encoder.blocks))
    parts = state.parts | {"settings": with_backend(state.parts["settings"], None)}
    roots = {
        "world": encoder.encode(
            (snapshots.canonical(state.core), state.geometries, parts, state.joints)),
        "actors": [(serial, encoder.encode(participant))
                   for serial, participant in sorted(state.actors.by_serial.items())]}
    records = json.dumps(encoder.records, separators=(",", ":"), check_circular=False)
    return Contents(roots, records, encoder.blocks, static_blocks)


def decode(contents: Contents, internals: WorldInternals) -> State:
    """Returns the state in some contents, with what they leave out taken from a world.

    It changes nothing in the world. Handles that were left out are still a LeftOutHandle.
    """
    own = _encoded_geometry(contents, internals)
    try:
        decoder = Decoder(json.loads(contents.records), contents.blocks, own)
        core, geometries, parts, joints = decoder.decode(contents.roots["world"])
        parts["settings"] = with_backend(parts["settings"], internals.settings.backend)
        snapshots.check(core, len(geometries))
        actors = {}
        for serial, participant in contents.roots["actors"]:
            with suppress(ModuleNotImported):  # then this world has no such participant
                actors[serial] = decoder.decode(participant)
    except FieldError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FieldError("saved", "is damaged: its records cannot be read") from error
    return State(core, geometries, parts, joints, SavedParticipants(None, actors))


def _with_plain_handle(body: BodyRecord) -> BodyRecord:
    return body if is_plain(body.handle) else body._replace(handle=LeftOutHandle())


def _encoded_geometry(contents: Contents, internals: WorldInternals) -> Encoder:
    """Encodes a world's shapes. Raises FieldError if they lack what the contents leave out."""
    own = Encoder(internals.digests)

    def missing() -> list[int]:
        return [block.size for block in contents.blocks
                if block.data is None and block.digest not in own.block_by_digest]

    if not internals.engine.discarded:
        own.encode(snapshots.geometries(internals.engine))
    own.encode(internals.shapes.save())
    if missing():
        own.encode(_unused_geometries(internals))
    internals.digests.entries = own.computed
    if sizes := missing():
        raise FieldError(
            "saved", f"leaves out {sum(sizes):,} bytes of static geometry that this world lacks; "
            "add the same static shapes first, or write the bytes with static_geometry=True")
    return own


def _unused_geometries(internals: WorldInternals) -> tuple[Geometry, ...]:
    """Builds the geometries of the shapes that a world has, but that no body has had."""
    built: list[Geometry] = []
    for shape in internals.shapes.never_built():
        with suppress(FieldError):  # it is checked only when it is used
            leaves = core_shapes.leaves(shape_copies.private_copy(shape))
            built += [core_shapes.build_geometry(leaf.shape) for leaf in leaves]
    return tuple(built)
