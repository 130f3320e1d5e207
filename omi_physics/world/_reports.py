"""Contact and trigger events: who is reported, and how events reach the log and the listeners."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .. import checks
from .._core import editing
from ..checks import Floats
from ..contactevents import BodyRef, ContactEvent, ContactLog, TriggerEvent
from ._constraints import WorldConstraints
from ._settings import REPORTING_LEVELS, Reporting

_CONTACT_PHASES = ("begin", "persist", "end", "end")
_TRIGGER_PHASES = ("enter", "stay", "exit", "exit")
_REASONS = (None, None, "separated", "removed")


def _events_of(table: Floats) -> Iterable[ContactEvent | TriggerEvent]:
    for row, values in zip(table, table.tolist(), strict=True):
        trigger, phase, step, time, a, a_generation, b, b_generation = values[:8]
        one, two = BodyRef(int(a), int(a_generation)), BodyRef(int(b), int(b_generation))
        if trigger:
            yield TriggerEvent(_TRIGGER_PHASES[int(phase)], one, two, int(step), time,
                               row[8:11].copy())
            continue
        approach, impulse, friction, slip, depth, points, solved = values[14:]
        yield ContactEvent(_CONTACT_PHASES[int(phase)], one, two, row[8:11].copy(),
                           row[11:14].copy(), approach, impulse, friction, slip, depth, int(points),
                           int(step), time, _REASONS[int(phase)], bool(solved))


class WorldReports(WorldConstraints):
    def _start(self) -> None:
        super()._start()
        self.contact_log = ContactLog()
        self.log_events = True
        self.contact_listeners: list[Callable[[ContactEvent], None]] = []
        self.trigger_listeners: list[Callable[[TriggerEvent], None]] = []

    @property
    def contact_reporting(self) -> Reporting:
        """Which pairs give events: none ('off', at no cost), those 'flagged', or 'all'."""
        return self._reporting

    @contact_reporting.setter
    def contact_reporting(self, level: Reporting) -> None:
        checks.one_of("contact_reporting", level, REPORTING_LEVELS)
        with self._lock:
            self._reporting = level
            self._apply_settings()
            editing.narrow_reports(self._engine)

    def report_contacts(self, i: int, on: bool = True) -> None:
        """Flags a body, for reporting at the level 'flagged'."""
        with self._lock:
            i = self._row(i)
            editing.flag(self._engine, i, on)
            if on:
                self._flagged.add(i)
            else:
                self._flagged.discard(i)
                editing.narrow_reports(self._engine)

    def reports_pair(self, a: int, b: int) -> bool:
        flagged = a in self._flagged or b in self._flagged
        return self._reporting == "all" or (self._reporting == "flagged" and flagged)

    def add_contact_listener(
        self, fn: Callable[[ContactEvent], None]
    ) -> Callable[[ContactEvent], None]:
        """Calls `fn` with each contact event as its step ends. Turns reporting on if it is off."""
        self.contact_listeners.append(fn)
        if self._reporting == "off":
            self.contact_reporting = "all"
        return fn

    def remove_contact_listener(self, fn: Callable[[ContactEvent], None]) -> None:
        if fn in self.contact_listeners:
            self.contact_listeners.remove(fn)

    def add_trigger_listener(self, fn: Callable[[TriggerEvent], None]) -> None:
        """Calls `fn` with each trigger event as its step ends. Turns reporting on if it is off."""
        self.trigger_listeners.append(fn)
        if self._reporting == "off":
            self.contact_reporting = "all"

    def remove_body(self, i: int) -> None:
        """Takes the body and its joints out. What rested on it wakes, and its row is used again."""
        with self._lock:
            self._remove(self._row(i))
            self._deliver_events()

    def report_contact_events(self, events: list[Any]) -> None:
        """Logs the events and tells the listeners. If one raises, the others are still told."""
        if self.log_events:
            self.contact_log.extend(events)
        failure = None
        for event in events if self.contact_listeners or self.trigger_listeners else ():
            listeners = self.trigger_listeners if event.kind == "trigger" else self.contact_listeners
            for listener in tuple(listeners):
                try:
                    listener(event)
                except Exception as error:
                    failure = failure or error
        if failure:
            raise failure

    def _deliver_events(self) -> None:
        table = self._engine.take_events()
        if table is not None:
            self.report_contact_events(list(_events_of(table)))
