"""Evaluates the `[[expect]]` rules of a run, one batch of frames at a time to keep memory flat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .. import mathutil
from .._util.checks import Floats
from ..recording.trajectory import Trajectory
from ..scene import Scene
from ..scene._config.expectations import BREAK_RULES, EVENT_RULES, LOAD_RULES, BoundRule
from .difference import (
    TIME_SLACK,
    Difference,
    format_count,
    format_time,
    format_vector,
    rule_failure,
)
from .joint_rules import joint_monitor

# A body is at rest while it is below both of these speeds.
REST_SPEED = 0.01  # m/s
REST_SPIN = 0.05  # rad/s
NEAR = 0.1  # m: for ends_near with no `within`
_LIMIT_TEXTS = {  # by rule: a verb, and the templates of the peak and of the limit
    "never_above": ("went up to", "y = {:.6g} m", "y ≤ {:g} m"),
    "stays_within": ("went", "{:.4g} m from its start", "{:g} m"),
    "top_speed": ("reached", "{:.4g} m/s", "{:g} m/s"),
    "joint_gap": ("opened by", "{:.4g} m", "{:g} m"),
}


class _LimitMonitor:
    """Tracks, for each subject of a rule, when a quantity first passed its limit, and its peak.

    `verb` and `template` tell of the peak, as in "went" and "{} m outside". `allowance` is the
    limit with its unit.
    """

    def __init__(
        self, bound: BoundRule, limit: float, verb: str, template: str, allowance: str
    ) -> None:
        self.bound, self.limit = bound, limit
        self.verb, self.template, self.allowance = verb, template, allowance
        self.highest = np.full(len(bound.subjects), -np.inf)
        self.first: dict[int, tuple[int, float]] = {}

    def observe(self, step: Any, time: Any, values: Floats) -> None:
        """Takes the quantity for a batch, in an array of shape (frames, subjects). NaN fails."""
        if values.max() <= self.limit:  # the peak is reported only if it is over the limit
            return
        self.highest = np.maximum(self.highest, values.max(axis=0))
        over = ~(values <= self.limit)
        for subject in np.flatnonzero(over.any(axis=0)).tolist():
            frame = over[:, subject].argmax()
            self.first.setdefault(subject, (int(step[frame]), float(time[frame])))

    def failures(self) -> Iterator[Difference]:
        """Yields a failure for each subject that passed the limit, earliest first."""
        for subject, (step, time) in sorted(self.first.items(), key=lambda item: item[1]):
            found = float(self.highest[subject]) * (-1 if self.bound.rule == "never_below" else 1)
            amount, name = self.template.format(found), self.bound.subjects[subject]
            problem = f"from {format_time(step, time)}; it {self.verb} {amount}"
            yield rule_failure(self.bound, name, problem, found, step, amount, self.allowance)


def _squared_length(vectors: Floats) -> Floats:
    """Returns the sum whose root `mathutil.length` takes, to the bit, in half the passes."""
    squares = vectors * vectors
    return squares[..., 0] + squares[..., 1] + squares[..., 2]


def _monitor_for(bound: BoundRule) -> _LimitMonitor | None:
    """Returns the monitor for a rule that limits a quantity at every step, or else None."""
    limit = getattr(bound.expectation, bound.rule)
    if bound.rule == "never_below":
        return _LimitMonitor(bound, -limit, "went down to", "y = {:.6g} m", f"y ≥ {limit:g} m")
    if bound.rule == "stays_within" and isinstance(limit, tuple):
        return _LimitMonitor(bound, 0, "went", "{:.4g} m outside", "0 m")
    if not (texts := _LIMIT_TEXTS.get(bound.rule)):
        return None
    verb, template, allowance = texts
    return _LimitMonitor(bound, limit, verb, template, allowance.format(limit))


class ExpectationEvaluator:
    """Follows a run, and then reports the rules that it broke.

    The caller records the bodies in `rows` at every step, and the events of those in `event_rows`,
    and passes each batch to `observe`. The batches must have events if `needs_events` is true, and
    a joint log of `joint_entries` if there are any. If `needs_steps` is true, it must also call
    `measure_joints` after every step. `failures` gives the result.
    """

    def __init__(self, scene: Scene, bound_rules: list[BoundRule], dt: float) -> None:
        self._scene, self._bound_rules, self._dt = scene, bound_rules, dt
        self._monitors = [None if bound.axes else _monitor_for(bound) for bound in bound_rules]
        self.joint_entries = sorted({axis for bound in bound_rules for axis in bound.axes})
        columns = {axis: column for column, axis in enumerate(self.joint_entries)}
        self._joint_monitors = {
            index: joint_monitor(bound, columns)
            for index, bound in enumerate(bound_rules)
            if bound.axes
        }
        named = {name for bound in self._bound_rules for name in bound.subjects}
        self.rows = sorted({*scene.recorded, *(r for r, n in enumerate(scene.names) if n in named)})
        self._column = {scene.names[row]: column for column, row in enumerate(self.rows)}
        with_events = {name for b in bound_rules if b.rule in EVENT_RULES for name in b.subjects}
        self.event_rows = sorted(self.rows[self._column[name]] for name in with_events)
        from_events = EVENT_RULES + BREAK_RULES + LOAD_RULES
        self.needs_events = any(bound.rule in from_events for bound in bound_rules)
        self.needs_steps = any(bound.rule == "joint_gap" for bound in self._bound_rules)
        self._start = scene.world.position[self.rows]
        self._still_from = [0] * len(self.rows)  # by column, the step after it last moved
        self._gaps: dict[str, list[float]] = {
            name: [] for b in bound_rules if b.rule == "joint_gap" for name in b.subjects
        }
        # By (phase, body): the step, the time and the other side of each touch or entry.
        self._touches: dict[tuple[str, str], list[tuple[int, float, str]]] = defaultdict(list)
        self._breaks: list[tuple[int, float, str]] = []  # the step, the time and the joint
        self.measure_joints()

    @property
    def expectations(self) -> int:
        """The number of rules, each counted once for each body or joint that it applies to."""
        return sum(len(bound.subjects) for bound in self._bound_rules)

    def measure_joints(self) -> None:
        """Records the present gap of each joint under a rule. One that is gone has 0."""
        world = self._scene.world
        for name, gaps in self._gaps.items():
            joint = self._scene.joints[name]
            intact = all(row < 0 or world.bodies[row] is not None for row in (joint.a, joint.b))
            gaps.append(joint.gap(world) if intact and not joint.broken else 0.0)

    def observe(self, batch: Trajectory) -> None:
        """Takes the next batch of the run."""
        for event in batch.events if self.needs_events else ():
            if event.joint is not None:
                self._breaks.append((event.step, event.time, event.joint))
            if event.phase in ("begin", "enter"):
                self._touches[event.phase, event.b].append((event.step, event.time, event.a))
            if event.phase == "begin":
                self._touches[event.phase, event.a].append((event.step, event.time, event.b))
        if len(batch.step):
            with np.errstate(over="ignore"):
                self._observe_frames(batch)
        for gaps in self._gaps.values():
            del gaps[: len(batch.step)]

    def _observe_frames(self, batch: Trajectory) -> None:
        moving = _squared_length(batch.linear_velocity) > REST_SPEED * REST_SPEED
        moving |= _squared_length(batch.angular_velocity) > REST_SPIN * REST_SPIN
        ends = (moving.T * (batch.step + 1)).max(axis=1)
        self._still_from = list(map(max, self._still_from, ends.tolist()))
        for monitor in filter(None, self._monitors):
            monitor.observe(batch.step, batch.time, self._measure(monitor.bound, batch))
        if batch.joints:
            for on_joints in self._joint_monitors.values():
                on_joints.observe(batch.joints, batch.events)

    def _measure(self, bound: BoundRule, batch: Trajectory) -> Floats:
        """Returns the quantity that a rule limits from above, by frame and subject."""
        if bound.rule == "joint_gap":
            return np.transpose([self._gaps[name][: len(batch.step)] for name in bound.subjects])
        columns = [self._column[name] for name in bound.subjects]
        if bound.rule == "top_speed":
            return np.sqrt(_squared_length(batch.linear_velocity.take(columns, axis=1)))
        if bound.rule != "stays_within":
            height = batch.position[..., 1].take(columns, axis=1)
            return -height if bound.rule == "never_below" else height
        position, region = batch.position.take(columns, axis=1), bound.expectation.stays_within
        inside = position.clip(*region) if isinstance(region, tuple) else self._start[columns]
        return np.sqrt(_squared_length(position - inside))

    def time_to_rest(self, names: Iterable[str]) -> float | None:
        """Returns the time from which these bodies all stayed at rest; None if one still moves."""
        step = max([0, *[self._still_from[self._column[name]] for name in names]])
        return None if step > self._scene.world.step_count else step * self._dt

    def failures(self) -> list[Difference]:
        """Returns a Difference for each rule and subject that failed. Call it after the run."""
        checks = {"at_rest_by": self._check_rest, "ends_near": self._check_end}
        found: list[Difference] = []
        for index, bound in enumerate(self._bound_rules):
            if bound.axes:
                found += self._joint_monitors[index].failures(self._scene.world)
                continue
            monitor, check = self._monitors[index], checks.get(bound.rule, self._check_events)
            results = monitor.failures() if monitor else (check(bound, n) for n in bound.subjects)
            found += filter(None, results)
        return found

    def _check_rest(self, bound: BoundRule, name: str) -> Difference | None:
        time, world = self.time_to_rest([name]), self._scene.world
        deadline = bound.expectation.at_rest_by or 0
        if time is None:
            problem = f"as it still moves when the run ends, at {world.time:.4g} s"
            amount = f"still moves at {world.time:.4g} s"
        elif time > deadline + TIME_SLACK:
            amount = f"moves until {time:.4g} s"
            problem = f"as it {amount}"
        else:
            return None
        step = self._still_from[self._column[name]] - 1
        return rule_failure(bound, name, problem, time, step, amount, f"{deadline:g} s")

    def _check_end(self, bound: BoundRule, name: str) -> Difference | None:
        world, expectation = self._scene.world, bound.expectation
        end = world.position[self.rows[self._column[name]]]
        goals = (
            world.position[list(bound.others.values())] if bound.others else expectation.ends_near
        )
        distance = float(mathutil.length(np.asarray(goals) - end).min())
        allowed = NEAR if expectation.within is None else expectation.within
        if distance <= allowed:
            return None
        problem = (
            f"as it ends at {format_vector(end)}, {distance:.4g} m away; allowed {allowed:g} m"
        )
        amounts = f"{distance:.4g} m away", f"{allowed:g} m"
        return rule_failure(bound, name, problem, end.tolist(), world.step_count, *amounts)

    def _check_events(self, bound: BoundRule, name: str) -> Difference | None:
        phase = "enter" if "enters" in bound.rule else "begin"
        happened = self._breaks if bound.rule in BREAK_RULES else self._touches[phase, name]
        touches = [each for each in happened if each[2] in bound.others]
        step = touches[0][0] if touches else None
        first = f", first with {touches[0][2]} at {format_time(*touches[0][:2])}" if touches else ""
        times, by = bound.expectation.times, bound.expectation.by
        if bound.rule.startswith("never_"):
            times, by = 0, None
        count = sum(by is None or time <= by + TIME_SLACK for _, time, _ in touches)
        if count > 0 if times is None else count == times:
            return None
        in_time = "" if by is None else f" by {by:g} s"
        amount = format_count(count, "time") + in_time
        wanted = "at least 1 time" if times is None else format_count(times, "time")
        problem = f"as it happens {amount}" + f" instead of {times}" * bool(times) + first
        return rule_failure(bound, name, problem, count, step, amount, wanted + in_time)
