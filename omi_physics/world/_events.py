"""Contact, trigger and joint events: which pairs give them, and how they reach the caller."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

from .._core.api import editing
from .._core.api.engine import Engine
from .._core.api.event_records import ContactRecord, JointBreakRecord, TriggerRecord
from .._util import checks
from ..contactevents import BodyRef, ContactEvent, ContactLog, JointEvent, TriggerEvent
from ._bodies import BodySet
from ._joints import JointSet
from ._settings import REPORTING_LEVELS, Reporting, WorldSettings

# The world's `report_contact_events`. New events go through it, as a subclass may override it.
EventSink: TypeAlias = Callable[[list[Any]], None]

# These three are indexed by the core's number for a phase.
_CONTACT_PHASES = ("begin", "persist", "end", "end")
_TRIGGER_PHASES = ("enter", "stay", "exit", "exit")
_END_REASONS = (None, None, "separated", "removed")


class _RowListener:
    """Calls a trigger listener with (phase, trigger's row, other's row). It equals the listener."""

    def __init__(self, fn: Callable[..., None]) -> None:
        self._fn = fn

    def __call__(self, event: TriggerEvent) -> None:
        self._fn(event.phase, event.trigger.index, event.other.index)

    def __eq__(self, other: object) -> bool:
        return self is other or bool(self._fn == other)


def trigger_listener(fn: Callable[..., None]) -> Callable[[TriggerEvent], None]:
    """Returns `fn`, or an adapter for it if it can take three arguments and cannot take one."""
    return _RowListener(fn) if _takes(fn, 3) and not _takes(fn, 1) else fn


def _takes(fn: Callable[..., None], count: int) -> bool:
    try:
        inspect.signature(fn).bind(*range(count))
    except (TypeError, ValueError):  # the second is for a built-in that has no signature
        return False
    return True


class EventQueue:
    """Takes events from the core, logs them, and calls the listeners with them in order.

    The log and the listeners are the caller's, so a snapshot holds nothing of this part.
    """

    def __init__(
        self, engine: Engine, bodies: BodySet, joints: JointSet, settings: WorldSettings
    ) -> None:
        self._engine, self._bodies, self._joints, self._settings = engine, bodies, joints, settings
        self.log = ContactLog()
        self.log_events = True
        self.contact_listeners: list[Callable[[ContactEvent], None]] = []
        self.trigger_listeners: list[Callable[[TriggerEvent], None]] = []
        self.joint_listeners: list[Callable[[JointEvent], None]] = []
        self.in_callback = False  # whether a listener, contact filter or pair rule is running
        self._pending_events: deque[Any] = deque()  # logged, but not yet given to the listeners

    def restore(self) -> None:
        """Drops the events that are still waiting, as they belong to the abandoned timeline."""
        self._pending_events.clear()

    @property
    def has_listeners(self) -> bool:
        """Whether there is a listener of any kind."""
        return bool(self.contact_listeners or self.trigger_listeners or self.joint_listeners)

    def refuse_in_callback(self, call: str) -> None:
        """Raises RuntimeError if a callback is running. `call` names the method that was tried."""
        if self.in_callback:
            raise RuntimeError(f"{call}() cannot be called from a listener, filter or rule")

    def set_reporting(self, level: Reporting) -> None:
        """Sets the level of reporting, with immediate effect in the core."""
        checks.one_of("contact_reporting", level, REPORTING_LEVELS)
        before, self._settings.reporting = self._settings.reporting, level
        try:
            self._settings.apply()
        except Exception:  # another setting was refused
            self._settings.reporting = before
            raise
        editing.drop_unreported_touches(self._engine)

    def ensure_reporting(self) -> None:
        """Sets the level of reporting to 'all' if it is 'off'."""
        if self._settings.reporting == "off":
            self.set_reporting("all")

    def set_flag(self, i: int, on: bool) -> None:
        """Sets whether a body is reported at the level 'flagged'."""
        row = self._bodies.check_row(i)
        editing.set_reports_contacts(self._engine, row, bool(on))
        if on:
            self._bodies.flagged.add(row)
        else:
            self._bodies.flagged.discard(row)
            editing.drop_unreported_touches(self._engine)

    def reports_pair(self, a: int, b: int) -> bool:
        """Returns whether two rows give events at the present level of reporting."""
        level, flagged = self._settings.reporting, self._bodies.flagged
        return level == "all" or (level == "flagged" and (a in flagged or b in flagged))

    def publish(self, events: list[Any]) -> None:
        """Logs events and calls the listeners. From inside a callback, it only queues them."""
        if self.log_events:
            self.log.extend(events)
        if self.has_listeners:
            self._pending_events.extend(events)
            if not self.in_callback:
                self._call_listeners()

    def flush(self, report: EventSink) -> None:
        """Passes the core's new events to `report`, and delivers any that were left waiting."""
        if self._engine.has_events:
            report(list(map(self._event_of, self._engine.take_events())))
        elif self._pending_events and not self.in_callback:
            self._call_listeners()

    def _call_listeners(self) -> None:
        """Delivers every waiting event, and then raises the first exception of a listener."""
        failure, self.in_callback = None, True
        try:
            while self._pending_events:
                event = self._pending_events.popleft()
                for listener in tuple(getattr(self, f"{event.kind}_listeners")):
                    try:
                        listener(event)
                    except Exception as error:
                        failure = failure or error
        finally:
            self.in_callback = False
        if failure:
            raise failure

    def _event_of(self, record: ContactRecord | TriggerRecord | JointBreakRecord) -> Any:
        """Returns the public event for one of the core's records."""
        if isinstance(record, JointBreakRecord):
            return self._joint_broke(record)
        a, b = BodyRef(record.a, record.a_generation), BodyRef(record.b, record.b_generation)
        if isinstance(record, TriggerRecord):
            phase = _TRIGGER_PHASES[record.phase]
            return TriggerEvent(phase, a, b, record.step, record.time, record.point)
        return ContactEvent(
            _CONTACT_PHASES[record.phase], a, b, record.point, record.normal, record.approach,
            record.impulse, record.friction_impulse, record.slip, record.depth, record.points,
            record.step, record.time, _END_REASONS[record.phase], record.solved,
            record.reduced_mass * record.approach, record.part_a, record.part_b)

    def _joint_broke(self, record: JointBreakRecord) -> JointEvent:
        """Takes a joint that the core has broken out of the joint set, and returns its event."""
        joint = self._joints.mark_broken(record.joint)
        a, b = (self._bodies.ref(end) if end >= 0 else None for end in (joint.a, joint.b))
        return JointEvent(joint, a, b, record.force, record.torque, record.step, record.time)
