"""Steps a world on a thread of its own, for a reader that must never wait for a step."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import mathutil
from ._util import checks
from ._util.checks import Floats
from .contactevents import ContactLog
from .world import PhysicsWorld

__all__ = ["Poses", "ThreadedSimulation"]

# The shortest pause between steps, in s. Locks are not fair, so other threads need it for a turn.
_MIN_PAUSE = 0.0005
# How long to wait for the world's lock, in s, before checking again whether to stop.
_LOCK_TIMEOUT = 0.02


class Poses(NamedTuple):
    """The poses that a ThreadedSimulation publishes: read-only arrays with a row for each body."""

    position: Floats
    axis_angle: Floats  # The orientation as a unit axis x, y, z and an angle in radians.
    awake: NDArray[np.bool_]
    dynamic: NDArray[np.bool_]


class ThreadedSimulation:
    """Steps a world `sim_hz` times a second on a thread, publishing its poses and events.

    If a step raises, the thread stops and the exception is kept in `error`. As a context manager it
    starts and stops itself. A fork waits for the step in progress, and in the child the simulation
    is stopped.
    """

    def __init__(self, world: PhysicsWorld, sim_hz: float = 120.0) -> None:
        self.world, self.sim_hz = world, checks.amount("sim_hz", sim_hz, 0.1, 1e7)
        self.error: Exception | None = None
        self._published: tuple[Poses | None, int] = None, 0
        self._events = ContactLog(world.contact_log.maxlen)
        self._publish_lock = threading.Lock()  # held only to swap what is published
        self._step_lock = threading.RLock()  # held by the thread for a step, and over a fork
        self._ticks: deque[float] = deque(maxlen=64)
        self._steps = 0
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Publishes the present poses, and starts the thread if it is not running."""
        with self.with_world():
            if self.running:
                return
            self._publish()
            self._ticks.clear()
            self.error, self._stopping = None, threading.Event()
            self._thread = threading.Thread(target=self._run, args=(self._stopping,), daemon=True,
                                            name="omi-physics")
            _started.add(self)
            self._thread.start()

    def stop(self) -> None:
        """Stops the thread, and waits for the step in progress. A listener may call it too."""
        self._stopping.set()
        if self._thread not in (None, threading.current_thread()):
            self._thread.join()

    def __enter__(self) -> ThreadedSimulation:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        """Whether the thread has been started and has not been told to stop."""
        return self._thread is not None and not self._stopping.is_set()

    def with_world(self) -> threading.RLock:
        """Returns the world's re-entrant lock. Hold it to make several edits between two steps."""
        return self.world._internals.lock

    def latest(self) -> tuple[Poses | None, int]:
        """Returns the newest poses, or None before `start`, and a number that rises with each."""
        return self._published

    def latest_and_events(self) -> tuple[Poses | None, int, list[Any]]:
        """Returns what `latest` does, and the events up to those poses that were not yet taken."""
        with self._publish_lock:
            return *self._published, self._events.drain()

    def drain_events(self) -> list[Any]:
        """Takes and returns the events that have been published, oldest first."""
        return self.latest_and_events()[2]

    def flush_events(self) -> None:
        """Publishes the poses and any events that an edit caused, without waiting for a step."""
        with self.with_world():
            self._publish()

    @property
    def dropped(self) -> int:
        """The number of events that were lost because the log filled before they were taken."""
        return self._events.dropped + self.world.contact_log.dropped

    @property
    def steps(self) -> int:
        """The number of steps that the thread has taken."""
        return self._steps

    def rate(self) -> float:
        """Returns the recent steps per second of real time. Below `sim_hz`, the world runs slow."""
        ticks = self._ticks.copy()
        return (len(ticks) - 1) / (ticks[-1] - ticks[0]) if len(ticks) > 1 else 0.0

    def _run(self, stopping: threading.Event) -> None:
        due = time.perf_counter()
        try:
            while not stopping.wait(max(due - time.perf_counter(), _MIN_PAUSE)):
                with self._step_lock:
                    if not self.with_world().acquire(timeout=_LOCK_TIMEOUT):
                        continue
                    try:
                        self._tick()
                    finally:
                        self.with_world().release()
                    # Catch up on lost time, but on no more than `max_frame`, as `advance` does.
                    due = max(due + 1 / self.sim_hz, time.perf_counter() - self.world.max_frame)
        except Exception as error:
            self.error = error
            raise
        finally:
            stopping.set()

    def _tick(self) -> None:
        try:
            self.world.step(1 / self.sim_hz)
        finally:
            self._steps += 1
            self._ticks.append(time.perf_counter())
            self._publish()

    def _publish(self) -> None:
        now = self.world.frame(np.arange(self.world.body_count))
        poses = Poses(now.position[0], mathutil.quat_to_axis_angle(now.orientation[0]),
                      now.awake[0], self.world.dynamic_mask())
        for array in poses:
            array.flags.writeable = False
        events = self.world.contact_log.drain()
        with self._publish_lock:
            self._events.extend(events)
            self._published = poses, self._published[1] + 1

    def _forget_thread(self) -> None:
        """Leaves the simulation stopped in a forked child, which does not have its thread."""
        self._publish_lock = threading.Lock()
        if self._thread is not threading.current_thread():
            self._thread, self._stopping = None, threading.Event()


_started: weakref.WeakSet[ThreadedSimulation] = weakref.WeakSet()
_fork = threading.local()  # `paused` lists the simulations that this thread's fork has paused


def _pause_for_fork() -> None:
    _fork.paused = []
    for simulation in sorted(_started, key=id):  # in one order, as two threads may fork at once
        simulation._step_lock.acquire()
        _fork.paused.append(simulation)


def _resume_after_fork(in_child: bool) -> None:
    for simulation in vars(_fork).pop("paused", ()):
        simulation._step_lock.release()
        if in_child:
            simulation._forget_thread()


if sys.platform != "win32":
    os.register_at_fork(before=_pause_for_fork, after_in_parent=lambda: _resume_after_fork(False),
                        after_in_child=lambda: _resume_after_fork(True))
