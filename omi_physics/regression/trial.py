"""One judged run of a scene, as `check` and `sweep` both make it, perhaps from a nudged start."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..diagnostics import Diagnostic
from ..model import DYNAMIC
from ..recording.recorder import Recorder, RunStopped, recorded_rows
from ..recording.trajectory import STATE_COLUMNS, Trajectory
from ..scene import Scene
from ..scene.expectations import Claim
from ..scene.settings import Settings
from .difference import Difference
from .judge import Judge
from .sequence import Occurrence


@dataclass(frozen=True)
class Trial:
    poses: Trajectory  # of the settings' bodies, at the steps asked for and at the last one
    events: list[Occurrence]  # sorted; empty unless asked for
    failures: list[Difference]  # expectations that were not met
    claimed: int  # expectations in all
    time_to_rest: float | None  # of those bodies that are dynamic
    state_hash: str
    stopped: Difference | None  # the state stopped being finite, so nothing was judged
    warnings: list[Diagnostic]


def nudge(scene: Scene, seed: str, metres: float, speed: float = 0.0) -> None:
    """Moves and pushes each dynamic body by up to so much along each axis.

    A body's draws depend only on the seed and its name, and are the same on every machine.
    """
    world = scene.world
    for row, body in enumerate(scene.layout.bodies):
        if body.kind == DYNAMIC:
            draw = random.Random(f"{seed} {body.name}").random
            offset, push = 2 * np.reshape([draw() for _ in range(6)], (2, 3)) - 1
            world.position[row] += metres * offset
            world.linear_velocity[row] += speed * push


def run_trial(
    scene: Scene,
    settings: Settings,
    samples: Sequence[int] = (),
    *,
    events: bool = False,
    claims: list[Claim] | None = None,
) -> Trial:
    """`claims` are the settings' own, for a caller that has them from another variant."""
    judge = Judge(scene, settings.claims(scene) if claims is None else claims, settings.dt)
    for row in judge.event_rows:
        scene.world.report_contacts(row)
    recorder = Recorder(
        scene,
        settings.replaced(every=1),
        rows=judge.rows,
        contacts=events or bool(judge.event_rows),
        only_flagged=not events,
        after_step=judge.measure_joints if judge.needs_steps else None,
    )
    rows = recorded_rows(scene, settings.bodies)
    columns = np.searchsorted(judge.rows, rows)
    dynamic = [scene.names[row] for row in rows if scene.layout.bodies[row].kind == DYNAMIC]
    kept: list[Trajectory] = []
    occurred: list[Occurrence] = []
    stopped = None
    try:
        for batch in recorder:
            judge.observe(batch)
            occurred += map(Occurrence.of, batch.events if events else ())
            if len(batch.step):
                latest = batch
                if samples:
                    kept.append(_cut(batch, np.isin(batch.step, samples), columns))
    except RunStopped as stop:
        stopped = Difference("not-finite", str(stop), stop.name, stop.step)
    if latest.step[-1] not in samples:
        kept.append(_cut(latest, slice(-1, None), columns))
    poses = Trajectory.join(kept)
    if settings.bodies:
        names = set(poses.name.tolist())
        occurred = [event for event in occurred if names & {event.a, event.b}]
    return Trial(
        poses=poses,
        events=sorted(occurred),
        failures=[] if stopped else judge.failures(),
        claimed=judge.claimed,
        time_to_rest=None if stopped else judge.time_to_rest(dynamic),
        state_hash=scene.world.state_hash(),
        stopped=stopped,
        warnings=[] if stopped else recorder.warnings(),
    )


def _cut(batch: Trajectory, frames: slice | np.ndarray, columns: np.ndarray) -> Trajectory:
    state = {name: getattr(batch, name)[frames].take(columns, axis=1) for name in STATE_COLUMNS}
    when, who = (batch.step[frames], batch.time[frames]), (batch.node[columns], batch.name[columns])
    return Trajectory(*when, *who, removed=batch.removed, **state)
