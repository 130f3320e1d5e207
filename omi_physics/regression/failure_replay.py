"""The replay of a failed check: its run beside the baseline, with a marker for each finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..diagnostics import Diagnostic
from ..gltf.core.container import Asset
from ..recording.annotations import Annotations, Marker
from ..recording.events import Event
from ..recording.page import write_page
from ..recording.pictures import PictureOptions, write_picture
from ..recording.recorder import Recorder, RunStopped, can_show_persist
from ..recording.trajectory import Trajectory
from ..scene import Scene, read_layout
from ..scene._config.expectations import BREAK_RULES, EVENT_RULES, RULES, BoundRule
from ..scene.settings import Settings
from .alignment import align
from .baseline import Baseline
from .difference import Difference, missing_body
from .markers import abridged, by_importance, marker_of, marker_of_change
from .provenance import Change

_CHANGES_SHOWN = 20  # an edit to a shared material changes every collider that has it


@dataclass(frozen=True)
class FailureReplay:
    """All that the page and the pictures of a failed check show."""

    run: Trajectory  # with a frame at each marker's step and at each of the ghost's
    ghost: Trajectory | None  # the baseline's poses; None if there is none, or the run matches it
    annotations: Annotations
    step: int | None  # to open at
    body: str | None  # to open on; always one that moves

    def write(self, path: Path, picture: PictureOptions | None, ghost: bool) -> list[Diagnostic]:
        """Writes a page or a picture, and returns any warnings. A page always has the ghost."""
        run, step, body, shown = self.run, self.step, self.body, self.annotations
        if path.suffix.lower() == ".html":
            write_page(path, run, ghost=self.ghost, start_step=step, body=body, annotations=shown)
            return []
        return write_picture(
            path,
            run,
            options=picture,
            ghost=self.ghost if ghost else None,
            annotations=abridged(shown),
            start_step=step,
            body=body,
        )


def replay_failure(
    asset: Asset,
    settings: Settings,
    baseline: Baseline | None,
    differences: Sequence[Difference],
    changes: Sequence[Change] = (),
) -> FailureReplay:
    """Runs a failed scene again, and places its findings. Raises InputError if it cannot be run.

    The second run has the same bits as the first. It spares checks that pass from keeping frames.
    """
    settings = replace(settings, bodies=())
    spec, ghost = read_layout(asset, scene=settings.scene), None
    if baseline is not None:
        spec, baseline, *_ = align(spec, settings, baseline)
        if any(each.kind not in RULES for each in differences):
            # `check` compares step with step, even if the length of a step was changed.
            ghost = replace(baseline.poses, time=baseline.poses.step * np.float64(settings.dt))
    samples = ghost.step.tolist() if ghost else []
    scene = settings.load_unchecked(spec)  # the failure may be that a rule names a lost body
    is_lost = any(each.kind == "physics" for each in differences)  # so nothing was compared
    if ghost and is_lost:
        lost = sorted({*ghost.name.tolist()} - {scene.names[row] for row in scene.recorded})
        differences = [*differences, *map(missing_body, lost)]
    markers = [marker_of(each) for each in by_importance(differences)]
    steps = [each.step for each in markers if each.step is not None]
    run = _record(scene, settings, samples + steps)
    placer = _Placer(scene, [] if is_lost else settings.bound_rules(scene), run, ghost)
    placed = [placer.place(marker) for marker in markers]
    step, body = _opening(placed, samples, int(run.step[-1]))
    shown = [marker for marker, _ in placed] + [*map(marker_of_change, changes[:_CHANGES_SHOWN])]
    if (more := len(changes) - _CHANGES_SHOWN) > 0:
        shown.append(Marker("more changes", f"{more} more are in the report", "info"))
    return FailureReplay(run, ghost, Annotations("Check failed", shown), step, body)


def _record(scene: Scene, settings: Settings, wanted: list[int]) -> Trajectory:
    """Returns the run with the frames that the settings ask for, and those at the `wanted` steps.

    A run that ended by coming to rest holds its last pose, as it did in the comparison.
    """
    persist, batches = can_show_persist(scene, settings), []
    with suppress(RunStopped):
        for batch in Recorder(scene, settings.replaced(every=1), contacts=True, persist=persist):
            kept = (batch.step % settings.every == 0) | np.isin(batch.step, wanted)
            batches.append(batch.frames(kept))
            if len(batch.step):
                last = batch.frames(slice(-1, None))
    end = int(last.step[0])
    later = [step for step in wanted if step > end and settings.until_rest and scene.world.at_rest]
    steps = np.setdiff1d([end, *later], np.concatenate([each.step for each in batches]))
    held = last.frames(np.zeros(len(steps), int))
    times = held.time + (steps - end) * settings.dt
    batches.append(replace(held, step=steps, time=times, events=[], removed=batches[-1].removed))
    return Trajectory.join(batches)


def _opening(
    placed: list[tuple[Marker, str | None]], samples: list[int], end: int
) -> tuple[int | None, str | None]:
    """Returns the step and the body of the first marker that concerns a moving body.

    The step is moved on to the baseline's next sample, since only there can the two be compared.
    """
    timed = [(marker.step, mover) for marker, mover in placed if marker.step is not None]
    step, body = next((pair for pair in timed if pair[1]), timed[0] if timed else (None, None))
    if step is not None and (shown := [sample for sample in samples if sample <= end]):
        step = next((sample for sample in shown if sample >= step), shown[-1])
    return step, body


class _Placer:
    """Finds where in a run a marker belongs, and which moving body it concerns."""

    def __init__(
        self, scene: Scene, rules: list[BoundRule], run: Trajectory, ghost: Trajectory | None
    ) -> None:
        self._run = run
        self._moving = {name: column for column, name in enumerate(run.name.tolist())}
        self._ghost_starts = dict(zip(ghost.name, ghost.position[0], strict=True)) if ghost else {}
        self._joined = {
            joint.name: [scene.names[row] for row in (joint.b, joint.a) if row >= 0]
            for joint in scene.spec.joints
        }
        self._joints = {  # by rule and subject; that of a rule about breaks is a pattern
            (bound.rule, subject): list(bound.others) or [subject]
            for bound in rules
            if bound.rule in ("joint_gap", *BREAK_RULES)
            for subject in bound.subjects
        } | {
            (bound.rule, subject): [axis.joint]
            for bound in rules
            for subject, axis in zip(bound.subjects, bound.axes, strict=False)
        }
        self._events: dict[int, list[Event]] = defaultdict(list)
        for event in run.events:
            if event.phase in ("begin", "enter", "break"):
                self._events[event.step].append(event)

    def place(self, marker: Marker) -> tuple[Marker, str | None]:
        """Returns the marker at a step that the run has, and the moving body to look at, if any.

        A marker on a joint, or on a body that is static or gone, is given a position.
        """
        if (name := marker.body) is None:
            return marker, None
        end = int(self._run.step[-1])
        step = end if marker.step is None else min(marker.step, end)
        marker = replace(marker, step=step)
        joints = self._joints.get((marker.title, name), [])
        if name in self._moving and not joints:
            return marker, name
        concerned, position = [body for joint in joints for body in self._joined[joint]], None
        if name in self._ghost_starts and not joints:  # it is gone, or has become static
            position = self._ghost_starts[name]
        elif event := self._event_of(marker, step, joints):
            concerned, position = [event.b, event.a], event.point
        mover = next((each for each in concerned if each in self._moving), None)
        if position is None and mover:
            frame = np.searchsorted(self._run.step, step)
            position = self._run.position[frame, self._moving[mover]]
        if position is not None:
            x, y, z = map(float, position)
            marker = replace(marker, position=(x, y, z))
        return marker, mover

    def _event_of(self, marker: Marker, step: int, joints: list[str]) -> Event | None:
        """Returns the touch, the entry or the break that a rule's marker tells of, if any."""
        for event in self._events[step]:
            if marker.title in BREAK_RULES and event.joint in joints:
                return event
            if marker.title in EVENT_RULES and marker.body in (event.a, event.b):
                return event
        return None
