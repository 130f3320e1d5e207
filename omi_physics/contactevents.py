"""What a world reports when bodies touch or enter triggers, and the log that keeps it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from .checks import Floats


@dataclass(frozen=True)
class BodyRef:
    """Names a body for good: a row that is used again gets a new generation."""

    index: int
    generation: int


@dataclass(frozen=True)
class ContactEvent:
    """A pair of bodies that began, went on or stopped touching; `a.index < b.index`."""

    phase: str  # 'begin', 'persist' or 'end'
    a: BodyRef
    b: BodyRef
    point: Floats
    normal: Floats  # from a to b
    approach: float  # m/s, closing speed before the solve
    impulse: float  # N·s along the normal, over the step
    friction_impulse: float  # N·s
    slip: float  # m/s
    depth: float  # m
    points: int
    step: int
    time: float
    reason: str | None = None  # of an 'end': 'separated' or 'removed'
    solved: bool = True

    kind: ClassVar[str] = "contact"


@dataclass(frozen=True)
class TriggerEvent:
    """A body that entered, stayed in or left a trigger; `point` is where that body was."""

    phase: str  # 'enter', 'stay' or 'exit'
    trigger: BodyRef
    other: BodyRef
    step: int
    time: float
    point: Floats = field(default_factory=lambda: np.zeros(3))

    kind: ClassVar[str] = "trigger"


class ContactLog:
    """The newest `maxlen` events in step order. `dropped` counts those that were pushed out."""

    def __init__(self, maxlen: int = 65536) -> None:
        self.maxlen = maxlen
        self.dropped = 0
        self._events: deque[Any] = deque()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._events)

    def extend(self, events: Iterable[Any]) -> None:
        with self._lock:
            self._events.extend(events)
            while len(self._events) > self.maxlen:
                self._events.popleft()
                self.dropped += 1

    def drain(self) -> list[Any]:
        """Takes every event out of the log, oldest first."""
        with self._lock:
            events = list(self._events)
            self._events.clear()
        return events

    def clear(self) -> None:
        self.drain()
