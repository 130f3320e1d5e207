"""Evaluates the `[[expect]]` rules on the positions, speeds, efforts and loads of joints."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .._util.checks import Floats
from ..recording.events import Event
from ..recording.joint_log import JointLog
from ..scene._config.expectations import BoundRule
from ..scene.free_axes import NamedAxis
from ..world import PhysicsWorld
from .difference import TIME_SLACK, Difference, format_time, rule_failure

NEAR = 0.01  # m or rad: for a position with no `within`
# By rule, the reading that it limits, if that is not the position.
_READINGS = {
    "top_speed": "velocity",
    "max_effort": "effort",
    "max_force": "peak_force",
    "max_torque": "peak_torque",
}
_UNITS = {  # on an axis that slides, and on one that rotates
    "position": ("m", "rad"),
    "velocity": ("m/s", "rad/s"),
    "effort": ("N", "N·m"),
    "peak_force": ("N", "N"),
    "peak_torque": ("N·m", "N·m"),
}


class JointMonitor(ABC):
    """Follows one rule through a run. `columns` has each entry's place in the joint log."""

    def __init__(self, bound: BoundRule, columns: Mapping[NamedAxis, int]) -> None:
        self.bound, self.wanted = bound, getattr(bound.expectation, bound.rule)
        self.reading = _READINGS.get(bound.rule, "position")
        self._columns = [columns[axis] for axis in bound.axes]

    def observe(self, log: JointLog, events: Sequence[Event]) -> None:
        """Takes the next frames, of which there is at least one, and the events of their steps."""
        values = getattr(log, self.reading).take(self._columns, axis=1)
        if self.reading.startswith("peak_"):  # the load that broke a joint is only in the event
            breaks = {event.joint: event for event in events if event.joint is not None}
            for subject, axis in enumerate(self.bound.axes if breaks else ()):
                if event := breaks.get(axis.joint):
                    load = getattr(event, self.reading.removeprefix("peak_"))
                    values[log.step == event.step, subject] = load
        self._observe(log, values)

    @abstractmethod
    def _observe(self, log: JointLog, values: Floats) -> None:
        """Takes the readings by frame and subject. Those of a joint that is gone are NaN."""

    @abstractmethod
    def failures(self, world: PhysicsWorld) -> Iterator[Difference]:
        """Yields a failure for each subject that broke the rule. Call it after the run."""

    def _unit(self, subject: int) -> str:
        return _UNITS[self.reading][self.bound.axes[subject].rotates]

    def _amount(self, subject: int, value: float) -> str:
        """Formats a reading with its unit. An angle is given in degrees too."""
        unit = self._unit(subject)
        return f"{value:.5g} {unit}" + f" ({math.degrees(value):.4g}°)" * (unit == "rad")


class _Limit(JointMonitor):
    """A rule that keeps a reading in a range at every step, while its joint is there."""

    def __init__(self, bound: BoundRule, columns: Mapping[NamedAxis, int]) -> None:
        super().__init__(bound, columns)
        self._range: Floats | None = None  # the low and the high end, by subject
        self._first: dict[int, tuple[int, float]] = {}  # the step and time at which it left
        self._worst: dict[int, tuple[float, float]] = {}  # the largest excess, and its reading

    def _range_from(self, start: Floats) -> Floats:
        rule, wanted = self.bound.rule, self.wanted
        if rule == "never_below":
            low, high = wanted, np.inf
        elif rule == "never_above":
            low, high = -np.inf, wanted
        elif isinstance(wanted, tuple):
            low, high = wanted
        else:
            middle = start if rule == "stays_within" else 0
            low, high = middle - wanted, middle + wanted
        return np.array(np.broadcast_arrays(low, high, start)[:2])

    def _observe(self, log: JointLog, values: Floats) -> None:
        if self._range is None:
            self._range = self._range_from(values[0])
        excess = np.maximum(self._range[0] - values, values - self._range[1])
        outside = excess > 0
        for subject in np.flatnonzero(outside.any(axis=0)).tolist():
            first, worst = outside[:, subject].argmax(), np.nanargmax(excess[:, subject])
            self._first.setdefault(subject, (int(log.step[first]), float(log.time[first])))
            found = float(excess[worst, subject]), float(values[worst, subject])
            self._worst[subject] = max(found, self._worst.get(subject, found))

    def failures(self, world: PhysicsWorld) -> Iterator[Difference]:
        for subject, (step, time) in sorted(self._first.items(), key=lambda item: item[1]):
            assert self._range is not None
            found, (low, high) = self._worst[subject][1], self._range[:, subject]
            if self.reading != "position":
                found, allowed = abs(found), f"{high:g}"
            elif math.isinf(low) or math.isinf(high):
                allowed = f"≤ {high:g}" if math.isinf(low) else f"≥ {low:g}"
            else:
                allowed = f"{low:.5g} to {high:.5g}"
            amount, name = self._amount(subject, found), self.bound.subjects[subject]
            problem = f"from {format_time(step, time)}; it reached {amount}"
            allowance = f"{allowed} {self._unit(subject)}"
            yield rule_failure(self.bound, name, problem, found, step, amount, allowance)


class _Position(JointMonitor):
    """A rule on the position at a time, or at the end."""

    _step, _time = 0, -math.inf  # of the frame in `_values`

    def _observe(self, log: JointLog, values: Floats) -> None:
        if self._time < self._due:
            frame = min(int(np.searchsorted(log.time, self._due)), len(values) - 1)
            self._step, self._time = int(log.step[frame]), float(log.time[frame])
            self._values = values[frame].tolist()

    @property
    def _due(self) -> float:
        at = self.bound.expectation.at
        return at - TIME_SLACK if self.bound.rule == "near" and at is not None else math.inf

    def failures(self, world: PhysicsWorld) -> Iterator[Difference]:
        within, step, time = self.bound.expectation.within, self._step, self._time
        allowed = NEAR if within is None else within
        is_cut_short = time < self._due < math.inf and not world.at_rest
        when = f"{self.bound.expectation.at:g} s" if self._due < math.inf else "the end"
        for subject, value in enumerate(self._values):
            unit, found = self._unit(subject), None
            if math.isnan(value):
                amount = f"gone by {when}"
                problem = f"as the joint has broken or been removed by {when}"
            elif is_cut_short:
                amount = f"the run ends at {time:.4g} s"
                problem = f"as {amount}, before {when}"
            elif (distance := abs(value - self.wanted)) > allowed:
                amount, found = self._amount(subject, value), value
                problem = f"at {when}, as it is at {amount}, {distance:.4g} {unit} away; "
                problem += f"allowed {allowed:g} {unit}"
            else:
                continue
            name, allowance = self.bound.subjects[subject], f"{self.wanted:g} ± {allowed:g} {unit}"
            yield rule_failure(self.bound, name, problem, found, step, amount, allowance)


class _Reach(JointMonitor):
    """A rule that the position comes into a range, or passes through it between two steps."""

    def __init__(self, bound: BoundRule, columns: Mapping[NamedAxis, int]) -> None:
        super().__init__(bound, columns)
        # By subject, the lowest and the highest position so far, each with its step and time.
        self._lowest = [(math.inf, 0, 0.0)] * len(bound.axes)
        self._highest = [(-math.inf, 0, 0.0)] * len(bound.axes)

    def _observe(self, log: JointLog, values: Floats) -> None:
        if (by := self.bound.expectation.by) is not None:
            values = values[log.time <= by + TIME_SLACK]
        for subject in np.flatnonzero(~np.isnan(values).all(axis=0)).tolist():
            column = values[:, subject]
            for extremes, sign in ((self._lowest, -1), (self._highest, 1)):
                frame = np.nanargmax(sign * column)
                if sign * column[frame] > sign * extremes[subject][0]:
                    when = int(log.step[frame]), float(log.time[frame])
                    extremes[subject] = float(column[frame]), *when

    def failures(self, world: PhysicsWorld) -> Iterator[Difference]:
        within, by = self.bound.expectation.within, self.bound.expectation.by
        is_range = isinstance(self.wanted, tuple)
        low, high = self.wanted if is_range else (self.wanted, self.wanted)
        margin = within if within is not None else 0 if is_range else NEAR
        low, high, in_time = low - margin, high + margin, "" if by is None else f" by {by:g} s"
        for subject, name in enumerate(self.bound.subjects):
            lowest, highest = self._lowest[subject], self._highest[subject]
            if lowest[0] > high or highest[0] < low:
                found, step, time = lowest if lowest[0] > high else highest
                amount, when = self._amount(subject, found), format_time(step, time)
                problem = f"as the nearest it comes{in_time} is {amount}, at {when}"
                allowance = f"{low:.5g} to {high:.5g} {self._unit(subject)}{in_time}"
                yield rule_failure(self.bound, name, problem, found, step, amount, allowance)


def joint_monitor(bound: BoundRule, columns: Mapping[NamedAxis, int]) -> JointMonitor:
    """Returns the monitor of a rule that has `axes`."""
    kinds: dict[str, type[JointMonitor]] = {
        "near": _Position, "ends_near": _Position, "reaches": _Reach,
    }
    return kinds.get(bound.rule, _Limit)(bound, columns)
