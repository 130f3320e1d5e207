"""Runs a scene once and evaluates its expectations, for both `check` and `sweep`."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..accuracy import AccuracyLimit
from ..diagnostics import Diagnostic
from ..model import DYNAMIC
from ..recording._formats.columns import STATE_COLUMNS
from ..recording.recorder import Recorder, RunStopped, StepsPerCall, recorded_rows
from ..recording.trajectory import Trajectory
from ..scene import Scene
from ..scene._config.expectations import BoundRule
from ..scene.accuracy import accuracy_warnings
from ..scene.settings import Settings
from .difference import Difference
from .evaluation import ExpectationEvaluator
from .event_order import BaselineEvent


@dataclass(frozen=True)
class Trial:
    """The result of one run."""

    poses: Trajectory  # of the settings' bodies, at the steps asked for and at the last one
    events: list[BaselineEvent]  # sorted; empty unless asked for
    failures: list[Difference]  # expectations that were not met
    expectations: int  # how many there are, met or not
    time_to_rest: float | None  # s, for the dynamic bodies; None if one still moves
    state_hash: str
    stopped: Difference | None  # set if the state stopped being finite; no rule is then evaluated
    warnings: list[Diagnostic]
    accuracy_limits: list[AccuracyLimit]


def nudge(scene: Scene, seed: str, metres: float, speed: float = 0.0) -> None:
    """Moves each dynamic body by up to `metres`, and pushes it by up to `speed`, along each axis.

    A body's random numbers depend only on the seed and its name, and are the same on every machine.
    """
    world = scene.world
    for row, body in enumerate(scene.spec.bodies):
        if body.kind == DYNAMIC:
            draw = random.Random(f"{seed} {body.name}").random
            offset, push = 2 * np.reshape([draw() for _ in range(6)], (2, 3)) - 1
            world.position[row] += metres * offset
            world.linear_velocity[row] += speed * push


class TrialRunner:
    """Runs one scene: construct it, call `run`, and then take the `result`.

    The stages are separate so that a sweep can do each for a group of variants at a time. The
    arguments are as for `run_trial`.
    """

    def __init__(
        self,
        scene: Scene,
        settings: Settings,
        bound_rules: list[BoundRule],
        samples: Sequence[int] = (),
        *,
        events: bool = False,
        steps_per_call: StepsPerCall | None = None,
    ) -> None:
        self._scene, self._settings = scene, settings
        self._samples, self._keeps_events = samples, events
        self._evaluator = evaluator = ExpectationEvaluator(scene, bound_rules, settings.dt)
        for row in evaluator.event_rows:
            scene.world.report_contacts(row)
        self._recorder = Recorder(
            scene,
            settings.replaced(every=1),
            rows=evaluator.rows,
            contacts=events or evaluator.needs_events,
            joints=evaluator.joint_entries or None,
            only_flagged=not events,
            skips_sleep=not samples,
            after_step=evaluator.measure_joints if evaluator.needs_steps else None,
            steps_per_call=steps_per_call,
        )
        self._rows = recorded_rows(scene, settings.bodies)
        self._columns = np.searchsorted(evaluator.rows, self._rows)
        self._sampled: list[Trajectory] = []
        self._baseline_events: list[BaselineEvent] = []
        self._stopped: Difference | None = None
        self.start = scene.world.position[self._rows]  # of the recorded bodies

    def run(self) -> None:
        """Steps the scene to its end, and keeps the sampled poses and the events."""
        samples, columns = self._samples, self._columns
        try:
            for batch in self._recorder:
                self._evaluator.observe(batch)
                if self._keeps_events:
                    self._baseline_events += map(BaselineEvent.of, batch.events)
                if len(batch.step):
                    latest = batch
                    if samples:
                        self._sampled.append(_select(batch, np.isin(batch.step, samples), columns))
        except RunStopped as stop:
            self._stopped = Difference("not-finite", str(stop), stop.name, stop.step)
        if latest.step[-1] not in samples:
            self._sampled.append(_select(latest, slice(-1, None), columns))

    def result(self) -> Trial:
        """Returns the Trial of the finished run."""
        scene, evaluator, stopped = self._scene, self._evaluator, self._stopped
        poses, events = Trajectory.join(self._sampled), self._baseline_events
        if self._settings.bodies:
            names = set(poses.name.tolist())
            events = [event for event in events if names & {event.a, event.b}]
        bodies = scene.spec.bodies
        dynamic = [scene.names[row] for row in self._rows if bodies[row].kind == DYNAMIC]
        limits = self._recorder.accuracy_limits()
        warnings = [] if stopped else self._recorder.warnings()
        return Trial(
            poses=poses,
            events=sorted(events),
            failures=[] if stopped else evaluator.failures(),
            expectations=evaluator.expectations,
            time_to_rest=None if stopped else evaluator.time_to_rest(dynamic),
            state_hash=scene.world.state_hash(),
            stopped=stopped,
            warnings=warnings + accuracy_warnings(scene, limits),
            accuracy_limits=limits,
        )


def run_trial(
    scene: Scene, settings: Settings, samples: Sequence[int] = (), *, events: bool = False
) -> Trial:
    """Runs a scene, and evaluates the expectations of its settings.

    Poses are kept at the steps in `samples` and at the last step. Events are kept if `events`.
    """
    runner = TrialRunner(scene, settings, settings.bound_rules(scene), samples, events=events)
    runner.run()
    return runner.result()


def _select(batch: Trajectory, frames: slice | np.ndarray, columns: np.ndarray) -> Trajectory:
    """Returns some frames of some bodies of a batch, without its events."""
    state = {name: getattr(batch, name)[frames].take(columns, axis=1) for name in STATE_COLUMNS}
    labels = batch.step[frames], batch.time[frames], batch.node[columns], batch.name[columns]
    return Trajectory(*labels, removed=batch.removed, **state)
