"""Steps a scene, and collects its frames and events in batches."""

from __future__ import annotations

import operator
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..accuracy import AccuracyLimit
from ..contactevents import JointEvent
from ..diagnostics import Diagnostic, NonFiniteState
from ..scene._config.inputs import steps_in
from ..scene._config.timeline import Timeline
from ..scene.free_axes import NamedAxis
from ..scene.joint_names import WORLD
from ..scene.select import select_bodies
from ..scene.settings import Settings, prefix_errors, with_tables
from ..world import Frames, RecordingStopped
from ._formats.columns import FRAME_COLUMNS
from .events import FIELDS, Event
from .joint_log import JointReader, all_entries
from .trajectory import Trajectory

if TYPE_CHECKING:
    from ..scene import Scene

# The limits on one call into the engine: see StepsPerCall.
_CALL_SECONDS = 0.05
_FIRST_CALL_STEPS = 16
_MOST_CALL_STEPS = 1000
# A batch is as many calls as fit both of these.
_BATCH_SECONDS = 0.1
_BATCH_BODY_STEPS = 20_000

_PERSIST_BODY_STEPS = 30_000  # bodies times steps

_RUN_KEYS = ("seconds", "dt", "until_rest", "every", "bodies", "input", "sleep", "threads")
_contact_measurements = operator.attrgetter(*FIELDS["contact"][Event._fields.index("approach") :])


class RunStopped(NonFiniteState):
    """The error raised when a body's state stops being finite during a run.

    `body` is that body's row, `name` its name, and `step` the step in which it happened.
    """

    trajectory: Trajectory | None = None  # the frames before the failure, if `record` raised it

    def __init__(self, body: int, step: int, name: str = "") -> None:
        super().__init__(body, step)
        self.name = name

    def __str__(self) -> str:
        return (
            f"the state of {self.name!r} stopped being finite in step {self.step}; "
            "look for a huge velocity, force, stiffness or gravity"
        )

    @property
    def diagnostic(self) -> Diagnostic:
        """The failure as the error `state-not-finite`."""
        return Diagnostic("state-not-finite", "error", "", str(self))


def recorded_rows(scene: Scene, patterns: Sequence[str] = ()) -> list[int]:
    """Returns the rows of the moving bodies that match any pattern, or of all if there is none."""
    found = [select_bodies(scene, each, "", scene.recorded, "moving body") for each in patterns]
    chosen = {row for rows in found for row in rows.values()} or scene.recorded
    return sorted(row for row in chosen if not scene._is_replaced(row))


def can_show_persist(scene: Scene, settings: Settings) -> bool:
    """Tells whether a run is small enough for its replay to show each contact at every step."""
    return len(scene.recorded) * settings.step_limit <= _PERSIST_BODY_STEPS


class StepsPerCall:
    """How many steps to take in the next call into the engine. Similar runs can share one.

    Progress is reported and files are written between calls, so one should take about
    `_CALL_SECONDS`. The count follows the speed of the last call, up to a cap for scenes that
    suddenly slow down, as when a sleeping pile wakes.
    """

    steps = _FIRST_CALL_STEPS

    def update(self, steps: int, seconds: float) -> None:
        """Sets the next count from the steps and the seconds of the last call."""
        self.steps = max(1, min(int(steps * _CALL_SECONDS / max(seconds, 1e-9)), _MOST_CALL_STEPS))


class Recorder:
    """One run of a scene. Iterating over it steps the world and yields batches as trajectories.

    The first frame is the start, and the last is the final step. If the state stops being finite,
    the good frames are yielded and then RunStopped is raised.

    `rows` replaces the settings' choice of bodies, and `after_step` is called after every step.
    `joints` are the entries of a joint log, which each batch then has.
    With `only_flagged`, events are recorded only for bodies that `world.report_contacts` has
    flagged. With `skips_sleep`, frames are left out once nothing can move any more, except the
    last.
    """

    def __init__(
        self,
        scene: Scene,
        settings: Settings,
        *,
        rows: Sequence[int] | None = None,
        contacts: bool = False,
        persist: bool = False,
        joints: Sequence[NamedAxis] | None = None,
        only_flagged: bool = False,
        skips_sleep: bool = False,
        after_step: Callable[[], None] | None = None,
        steps_per_call: StepsPerCall | None = None,
    ) -> None:
        self.scene, self.settings, self.world = scene, settings, scene.world
        self._contacts, self._persist, self._after_step = contacts or persist, persist, after_step
        self._only_flagged, self._skips_sleep = only_flagged, skips_sleep
        self._rows = np.array(recorded_rows(scene, settings.bodies) if rows is None else rows, int)
        self._node = np.array([scene.nodes[row] for row in self._rows], np.int64)
        self._name = np.array([scene.names[row] for row in self._rows], np.str_)
        self._joints = None if joints is None else JointReader(scene, joints)
        inputs = with_tables(settings).input
        with prefix_errors(settings.path):
            self._timeline = Timeline(scene, inputs, settings.dt)
        self._first_step, self._steps_per_call = (
            self.world.step_count,
            steps_per_call or StepsPerCall(),
        )
        self._breaks: dict[int, Event] = {}  # those not yet in a batch, by the id of the joint
        self._breakable = {  # their names, by id
            id(joint): name
            for name, joint in (scene.joints.items() if self._contacts else ())
            if min(joint.break_force, joint.break_torque) < np.inf
        }
        if settings.sleep is not None:
            self.world.sleep_enabled = settings.sleep
        if settings.threads is not None:
            self.world.threads = settings.threads

    @property
    def steps_done(self) -> int:
        """How many steps this run has taken."""
        return int(self.world.step_count - self._first_step)

    def accuracy_limits(self) -> list[AccuracyLimit]:
        """Returns the scene's accuracy limits, without those that ended before this run began."""
        return [each for each in self.scene.accuracy_limits() if each.last_step > self._first_step]

    def warnings(self) -> list[Diagnostic]:
        """Returns warnings of inputs that came too late, and of a scene that never came to rest."""
        found = []
        for index, given in enumerate(self.settings.input):
            if steps_in(given.at - self.world.time, self.settings.dt) >= 0:
                message = f"the input at {given.at:g} s is unused: the run ends at "
                message += f"{self.world.time:g} s; make it longer"
                found.append(Diagnostic("input-unused", "warning", f"/input/{index}/at", message))
        if self.settings.until_rest and not self._at_rest():
            message = f"the scene is not at rest after {self.world.time:g} s; allow more seconds"
            found.append(Diagnostic("not-at-rest", "warning", "", message))
        return found

    def __iter__(self) -> Iterator[Trajectory]:
        world = self.world
        parts = [self._frame()]
        with self._reporting() if self._contacts else nullcontext():
            try:
                self._fill(parts)
                while not self._finished():
                    yield self._batch(parts)
                    self._fill(parts := [])
            except RecordingStopped as stop:
                yield self._batch([*parts, stop.frames], before=stop.step)
                name, _ = self.scene._identify(world.ref(stop.body))
                raise RunStopped(stop.body, stop.step, name) from None
            if self.steps_done and world.step_count % self.settings.every:
                parts.append(self._frame())
            yield self._batch(parts)

    def _frame(self) -> Frames:
        """Takes a frame of the present state."""
        if self._joints:
            self._joints.read()
        return self.world.frame(self._rows)

    def _undisturbed(self) -> bool:
        """Tells whether no input or animation is still to come that could wake the scene."""
        return self._timeline.next_step == np.inf and not self.scene.animating

    def _at_rest(self) -> bool:
        return self._undisturbed() and bool(self.world.at_rest)

    def _finished(self) -> bool:
        done = self.steps_done
        return done >= self.settings.step_limit or (self.settings.until_rest and self._at_rest())

    def _fill(self, parts: list[Frames]) -> None:
        """Steps the world for one batch, and appends the frames to `parts`."""
        world, settings = self.world, self.settings
        most_steps = max(1, _BATCH_BODY_STEPS // max(1, len(self.scene.recorded)))
        end = min(world.step_count + most_steps, self._first_step + settings.step_limit)
        deadline = time.perf_counter() + _BATCH_SECONDS
        while world.step_count < end and not self._finished():
            self._timeline.apply()
            first, every = world.step_count, settings.every
            steps = min(int(min(end, self._timeline.next_step)) - first, self._steps_per_call.steps)
            undisturbed = self._undisturbed()
            until_rest = settings.until_rest and undisturbed
            if self.scene.animating or self.scene.vehicles or self._after_step:
                steps = 1
                self.scene.animate(settings.dt)
            elif self._skips_sleep and undisturbed and not world.at_rest:
                until_rest = True
            elif self._skips_sleep and undisturbed and not world.awake.any():
                every = end
            if self._joints:  # they are read between calls, so a call ends at the next frame
                steps = min(steps, every - first % every)
            started = time.perf_counter()
            parts.append(world.record(settings.dt, steps, self._rows, every, until_rest))
            if self._joints and len(parts[-1].step):
                self._joints.read()
            if self._after_step:
                self._after_step()
            now = time.perf_counter()
            self._steps_per_call.update(world.step_count - first, now - started)
            if now > deadline or 2 * steps >= most_steps:  # long calls are not worth joining
                return

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Turns contact reporting on for the run, and restores the world's settings afterwards."""
        world, log = self.world, self.world.contact_log
        before = world.contact_reporting, world.report_persist, log.maxlen
        world.contact_reporting = "flagged" if self._only_flagged else "all"
        world.report_persist, log.maxlen = self._persist, sys.maxsize
        if self._breakable:  # a listener makes the engine return after each step
            world.add_joint_listener(self._note_break)
        try:
            yield
        finally:
            if self._breakable:
                world.remove_joint_listener(self._note_break)
            world.contact_reporting, world.report_persist, log.maxlen = before

    def _note_break(self, event: JointEvent) -> None:
        """Makes the Event of a break, while the bodies are still where its step left them."""
        joint = event.joint
        if id(joint) not in self._breakable:  # it was added to the world, and has no name
            return
        names = [self.scene.names[row] if row >= 0 else WORLD for row in (joint.a, joint.b)]
        nodes = [self.scene.nodes[row] if row >= 0 else -1 for row in (joint.a, joint.b)]
        self._breaks[id(joint)] = Event(
            event.step, event.time, event.kind, event.phase, names[0], names[1], nodes[0], nodes[1],
            tuple(joint.anchor_a(self.world).tolist()), joint=self._breakable[id(joint)],
            force=event.force, torque=event.torque,
        )

    def _batch(self, parts: list[Frames], before: float = np.inf) -> Trajectory:
        """Joins frames into a trajectory, with the events logged before the step `before`."""
        columns: dict[str, Any] = {c: [getattr(p, c) for p in parts] for c in FRAME_COLUMNS}
        for column, arrays in columns.items():
            columns[column] = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        logged = self.world.contact_log.drain() if self._contacts else []
        named = (self._named(event) for event in logged if event.step < before)
        events = list(filter(None, named))
        columns |= {"node": self._node, "name": self._name, "removed": dict(self._timeline.removed)}
        joints = self._joints.take(columns["step"], columns["time"]) if self._joints else None
        return Trajectory(events=events, joints=joints, scene=self.scene, **columns)

    def _named(self, event: Any) -> Event | None:
        if event.kind == "joint":
            return self._breaks.pop(id(event.joint), None)
        contact = event.kind == "contact"
        a, b = (event.a, event.b) if contact else (event.trigger, event.other)
        (name_a, node_a), (name_b, node_b) = self.scene._identify(a), self.scene._identify(b)
        who = name_a, name_b, node_a, node_b
        rest: list[Any] = [tuple(event.point.tolist())]
        if contact:
            rest += [tuple(event.normal.tolist()), *_contact_measurements(event)]
        return Event(event.step, event.time, event.kind, event.phase, *who, *rest)


def record(
    scene: Scene,
    steps: int | None = None,
    *,
    settings: Settings | None = None,
    contacts: bool = False,
    persist: bool = False,
    joints: bool = False,
    **changes: Any,
) -> Trajectory:
    """Runs a scene from its present state, and returns the whole run as a trajectory in memory.

    `changes` override `settings`, and are keys of a .sim.toml: seconds, dt, until_rest, every,
    bodies, input and sleep, or `threads`. `contacts` records contacts, trigger events and the
    breaks of joints, and `persist` adds an event for each step that a contact lasts. `joints`
    records the joint log, as the trajectory's `joints`. Raises RunStopped if the state stops being
    finite.
    """
    if unusable := changes.keys() - _RUN_KEYS:
        raise TypeError(f"a run takes {', '.join(_RUN_KEYS)}, not {min(unusable)}")
    if steps is not None:
        changes["steps"] = steps
    settings = (settings or Settings()).overridden(**changes)
    entries = all_entries(scene) if joints else None
    recorder = Recorder(scene, settings, contacts=contacts, persist=persist, joints=entries)
    batches: list[Trajectory] = []

    def whole() -> Trajectory:
        return replace(Trajectory.join(batches), accuracy_limits=recorder.accuracy_limits())

    try:
        batches.extend(recorder)
    except RunStopped as stop:
        stop.trajectory = whole()
        raise
    return whole()
