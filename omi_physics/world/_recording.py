"""Captures the state of a world's bodies: as one frame, as a frame every few steps, or hashed."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util import checks
from .._util.checks import Floats
from ..diagnostics import NonFiniteState
from ._body_records import STATE_COLUMNS
from ._events import EventSink
from ._internals import WorldInternals
from ._stepping import checked_dt


class Frames(NamedTuple):
    """The state of B bodies at F moments."""

    step: NDArray[np.int64]  # The world's step count at each moment, of shape (F,).
    time: Floats  # The world's time in s, of shape (F,).
    position: Floats  # Of shape (F, B, 3).
    orientation: Floats  # Of shape (F, B, 4).
    linear_velocity: Floats  # Of shape (F, B, 3).
    angular_velocity: Floats  # Of shape (F, B, 3).
    awake: NDArray[np.bool_]  # Of shape (F, B).


class RecordingStopped(NonFiniteState):
    """The NonFiniteState that `record` raises. `frames` has those taken before the failed step."""

    frames: Frames


def frame(internals: WorldInternals, rows: ArrayLike) -> Frames:
    """Returns a copy of the present state of some rows."""
    with internals.lock:
        columns, simulation = _state_columns(internals), internals.simulation
        chosen = internals.bodies.check_rows(rows)
        return Frames(np.array([simulation.step_count]), np.array([simulation.time]),
                      *(column[chosen][None] for column in columns))


def state_hash(internals: WorldInternals) -> str:
    """Returns a digest of the state columns, as 16 hexadecimal digits."""
    digest = hashlib.blake2b(digest_size=8)
    with internals.lock:
        for column in _state_columns(internals):
            digest.update((column + 0.0).astype("<f8").tobytes())  # the sum turns -0 into 0
    return digest.hexdigest()


def record(
    internals: WorldInternals, step: Callable[[float], None], report: EventSink, dt: float,
    steps: int, rows: ArrayLike, every: int, until_rest: bool,
) -> Frames:
    """Takes many steps and returns their frames, as `PhysicsWorld.record` describes.

    While Python has work to do in a step, each is taken through `step`. Once it has none, the core
    takes many in each call. It returns often enough for Ctrl-C to be felt.
    """
    dt, steps, every = checked_dt(dt), operator.index(steps), operator.index(every)
    checks.amount("steps", steps, 0)
    checks.amount("every", every, 1)
    with internals.lock:
        simulation, events = internals.simulation, internals.events
        events.refuse_in_callback("record")
        internals.settings.apply()
        internals.drives.send_writes()
        chosen, last = internals.bodies.check_rows(rows), simulation.step_count + steps
        frames = _empty_frames(simulation.step_count, last, every, len(chosen))
        taken, diverged_body = 0, -1
        while simulation.step_count < last and diverged_body < 0:
            rest = Frames._make(array[taken:] for array in frames)
            if simulation.needs_python() or events.has_listeners:
                diverged_body, count = _record_one_step(internals, step, dt, every, chosen, rest)
            else:
                vectors = [
                    rest.position, rest.orientation, rest.linear_velocity, rest.angular_velocity]
                diverged_body, count = internals.engine.record(
                    dt, last - simulation.step_count, every, until_rest, chosen, rest.time,
                    vectors, rest.awake)
                events.flush(report)
                internals.engine.raise_backend_error()
            taken += count
            if until_rest and simulation.at_rest():
                break
        frames = Frames._make(array[:taken] for array in frames)
        if diverged_body >= 0:
            stopped = RecordingStopped(diverged_body, simulation.step_count)
            stopped.frames = frames
            raise stopped
        return frames


def _state_columns(internals: WorldInternals) -> list[NDArray[Any]]:
    """Returns the STATE_COLUMNS themselves, for reading, with the caller's writes taken in."""
    internals.engine.import_columns()
    return [*map(internals.engine.untracked_view, STATE_COLUMNS[:-1]), internals.simulation.awake()]


def _empty_frames(step_count: int, last: int, every: int, bodies: int) -> Frames:
    """Allocates a frame for each step after `step_count`, up to `last`, that `every` divides."""
    numbers = every * np.arange(step_count // every + 1, last // every + 1)
    shape = len(numbers), bodies
    return Frames._make([numbers, np.empty(len(numbers)),
                         *(np.empty((*shape, width)) for width in (3, 4, 3, 3)),
                         np.empty(shape, np.bool_)])


def _record_one_step(
    internals: WorldInternals, step: Callable[[float], None], dt: float, every: int,
    rows: NDArray[np.intp], out: Frames,
) -> tuple[int, int]:
    """Takes a step, and writes its frame at the start of `out` if one is due.

    Like `Engine.record`, it returns the row that diverged_body or -1, and the number of frames.
    """
    try:
        step(dt)
    except NonFiniteState as error:
        return error.body, 0
    if internals.simulation.step_count % every:
        return -1, 0
    for array, values in zip(out, frame(internals, rows), strict=True):
        array[:1] = values
    return -1, 1
