"""Moving a world on in time, and recording it."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..checks import FieldError, Floats
from ..diagnostics import NonFiniteState
from ._reports import WorldReports

SHORTEST_STEP, LONGEST_STEP = 1e-7, 10.0  # s

STATE_COLUMNS = ("position", "orientation", "linear_velocity", "angular_velocity", "awake")


class Frames(NamedTuple):
    """The state of B bodies at F moments."""

    step: NDArray[np.int64]  # (F,)
    time: Floats  # (F,)
    position: Floats  # (F, B, 3)
    orientation: Floats  # (F, B, 4)
    linear_velocity: Floats  # (F, B, 3)
    angular_velocity: Floats  # (F, B, 3)
    awake: NDArray[np.bool_]  # (F, B)


class RecordingStopped(NonFiniteState):
    """Raised by `record`, with the frames that were taken before the step that failed."""

    frames: Frames


def _checked_dt(dt: float) -> float:
    if not SHORTEST_STEP <= checks.number("dt", dt) <= LONGEST_STEP:
        raise FieldError("dt", f"must be from {SHORTEST_STEP:g} to {LONGEST_STEP:g} s, not {dt}")
    return float(dt)


class WorldStepping(WorldReports):
    def step(self, dt: float) -> None:
        """Moves the world on by `dt` seconds."""
        if not SHORTEST_STEP <= dt <= LONGEST_STEP:
            if dt == 0:
                return
            _checked_dt(dt)
        with self._lock:
            self._apply_settings()
            broken = self._engine.step(dt)
            if self._reporting != "off":
                self._deliver_events()
            if broken >= 0:
                raise NonFiniteState(broken, self.step_count)

    @property
    def at_rest(self) -> bool:
        """Whether every dynamic body sleeps."""
        with self._lock:
            self._engine.read_columns()
            return self._engine.at_rest

    def frame(self, rows: Sequence[int] | NDArray[Any]) -> Frames:
        """The present state of those bodies, as one frame."""
        with self._lock:
            self._engine.read_columns()
            chosen = self._checked_rows(rows)
            return Frames(np.array([self.step_count]), np.array([self.time]),
                          *(self._engine.peek(name)[chosen][None] for name in STATE_COLUMNS))

    def record(
        self, dt: float, steps: int, rows: Sequence[int] | NDArray[Any], every: int = 1,
        until_rest: bool = False,
    ) -> Frames:
        """Takes many steps in one call, with a frame after each whose count `every` divides.

        The call cannot be interrupted, and listeners hear of the events only when it ends.
        """
        dt, steps, every = _checked_dt(dt), operator.index(steps), operator.index(every)
        checks.number("steps", steps, 0)
        checks.number("every", every, 1)
        with self._lock:
            self._apply_settings()
            chosen = self._checked_rows(rows)
            numbers = every * np.arange(self.step_count // every + 1,
                                        (self.step_count + steps) // every + 1)
            shape = len(numbers), len(chosen)
            times, awake = np.empty(len(numbers)), np.empty(shape, np.bool_)
            columns = [np.empty((*shape, width)) for width in (3, 4, 3, 3)]
            broken, taken = self._engine.record(dt, steps, every, until_rest, chosen, times, columns,
                                                awake)
            frames = Frames._make(array[:taken] for array in (numbers, times, *columns, awake))
            self._deliver_events()
            if broken >= 0:
                stopped = RecordingStopped(broken, self.step_count)
                stopped.frames = frames
                raise stopped
            return frames

    @contextmanager
    def profile(self) -> Iterator[dict[str, float]]:
        """Times the stages of the steps taken within. The seconds are in the dict afterwards."""
        seconds: dict[str, float] = {}
        with self._lock:
            self._engine.profile(True)
        try:
            yield seconds
        finally:
            with self._lock:
                seconds.update(self._engine.profile(False))

    def counts(self) -> dict[str, int]:
        """How much the last step had to do."""
        with self._lock:
            return self._engine.counts()

    def _checked_rows(self, rows: Sequence[int] | NDArray[Any]) -> NDArray[np.intp]:
        chosen = np.array(rows, np.intp).reshape(-1)
        if len(chosen) and not 0 <= chosen.min() <= chosen.max() < self.body_count:
            raise IndexError(f"rows must be from 0 to {self.body_count - 1}")
        return chosen
