"""Makes a scene's baseline with its horizons, and compares a later run with it.

A body's horizon is the last sampled step up to which runs from slightly nudged starts agree on its
pose. Beyond it the motion is chaotic, so another revision of the engine cannot be held to it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..diagnostics import InputError
from ..recording.recorder import recorded_rows
from ..recording.trajectory import Trajectory
from ..scene.settings import Settings
from ..scene.spec import SceneSpec
from .baseline import MAX_POSES, Baseline, rounded
from .difference import Difference, format_count
from .event_order import first_difference, stable_events
from .poses import compare_poses
from .provenance import Provenance
from .trial import Trial, nudge, run_trial

SAMPLES = 20  # intervals between a baseline's poses, unless `baseline_every` is set
_OPEN_ENDED_EVERY = 20  # steps between samples where a run's length is not known beforehand
NUDGED_RUNS = 4  # that find the horizons
NUDGE = 0.1  # the largest nudge along an axis, as a fraction of the position tolerance


def make_baseline(spec: SceneSpec, settings: Settings) -> tuple[Baseline, Trial]:
    """Runs the scene for its baseline, and again from nudged starts to find the horizons.

    Returns the baseline, and the trial of the run that was not nudged.
    """
    limit, scene = settings.step_limit, settings.load_scene(spec)
    default_every = _OPEN_ENDED_EVERY if settings.until_rest else math.ceil(limit / SAMPLES)
    samples = range(0, limit + 1, settings.baseline_every or max(1, default_every))
    if len(samples) * len(recorded_rows(scene, settings.bodies)) > MAX_POSES:
        message = f"the baseline would have over {MAX_POSES:,} poses; raise baseline_every"
        raise InputError("too-large", message)
    trial = run_trial(scene, settings, samples, events=True)
    poses, steps = rounded(trial.poses), trial.poses.step.tolist()
    horizons = dict.fromkeys(poses.name.tolist(), steps[-1])
    event_horizon = steps[-1]
    for number in range(0 if trial.stopped else NUDGED_RUNS):
        scene = settings.load_scene(spec)
        nudge(scene, f"horizon {number}", NUDGE * settings.tolerance.position)
        nudged = run_trial(scene, replace(settings, expect=()), steps, events=True)
        for difference in compare_poses(
            poses, _poses_at(nudged.poses, steps), settings.tolerance
        ).differences:
            assert difference.body is not None and difference.step is not None
            agreed = steps[max(0, steps.index(difference.step) - 1)]
            horizons[difference.body] = min(horizons[difference.body], agreed)
        event = first_difference(
            stable_events(trial.events),
            stable_events(nudged.events),
            settings.tolerance.event_steps,
            lambda a, b: _pair_horizon(horizons, a, b),
        )
        if event and event.step is not None:
            event_horizon = min(event_horizon, max(0, event.step - 1))
    provenance = Provenance.of(spec, settings)
    return Baseline(
        provenance, poses, trial.events, trial.state_hash, horizons, event_horizon
    ), trial


def _pair_horizon(horizons: dict[str, int], a: str, b: str) -> float:
    """Returns the earlier of two bodies' horizons. A body that is not recorded has none."""
    return min(horizons.get(a, math.inf), horizons.get(b, math.inf))


def _poses_at(poses: Trajectory, steps: Sequence[int]) -> Trajectory:
    """Returns the poses at `steps`. A run that came to rest early holds its last pose."""
    return poses.frames(np.minimum(np.searchsorted(poses.step, steps), len(poses.step) - 1))


def compare_with_baseline(
    baseline: Baseline, trial: Trial, settings: Settings, *, whole: bool
) -> list[Difference]:
    """Returns how a trial differs from its baseline, over the `whole` run or up to the horizons."""
    expected, found, tolerance = baseline.poses, rounded(trial.poses), settings.tolerance
    ends = int(expected.step[-1]), int(found.step[-1])
    last = math.inf if settings.until_rest and not trial.stopped else min(ends)
    expected = expected.frames(expected.step <= last)
    horizons = None if whole else baseline.horizons
    found = _poses_at(found, expected.step.tolist())
    differences = compare_poses(expected, found, tolerance, horizons).differences
    events = [baseline.events, trial.events]
    if not whole:
        events, last = list(map(stable_events, events)), min(last, baseline.event_horizon)
    if event := first_difference(
        events[0],
        events[1],
        tolerance.event_steps,
        lambda a, b: min(last, _pair_horizon(horizons or {}, a, b)),
        moving={*expected.name.tolist(), *found.name.tolist()},
    ):
        differences.insert(min(1, len(differences)), event)
    if ends[0] != ends[1] and not (settings.until_rest or trial.stopped):
        message = f"the baseline has {ends[0]} steps, and this run {ends[1]}"
        was, now = (format_count(end, "step") for end in ends)
        length = Difference("length", message, None, None, *ends, amount=now, allowance=was)
        differences.insert(0, length)
    return differences
