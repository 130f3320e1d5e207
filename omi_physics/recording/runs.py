"""Runs a scene while streaming it to files, and sums the run up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from .. import mathutil
from .._util.files import PathLike, refuse_overwrite, same_file
from ..diagnostics import Diagnostic, InputError
from ..model import DYNAMIC
from ..scene.accuracy import accuracy_warnings
from ..scene.importers import SceneSource
from ..scene.settings import Settings, settings_files, with_tables
from ._formats import shows_events, trajectory_writer
from ._formats.contact_log import contact_writer
from ._formats.joint_log import joint_writer
from .joint_log import all_entries
from .pictures import SUFFIXES, PictureOptions, check_options, check_picture
from .recorder import Recorder, RunStopped, can_show_persist, recorded_rows
from .trajectory import degrees_between
from .verification import Verification, Verifier

if TYPE_CHECKING:
    from ..scene import Scene

# A body has moved if it is farther from its start than either of these.
_MOVED_METRES = 0.001
_MOVED_DEGREES = 0.5
_FALL_METRES = 10.0  # below the lowest point at the start: a body there has fallen out

T = TypeVar("T")


@dataclass(frozen=True)
class RunSummary:
    """What happened in a run, as `omi-sim run` prints it. Bodies are given by name."""

    steps: int  # how many were taken
    dt: float  # s, the length of a step
    time: float  # s, the world's clock at the end
    bodies: dict[str, int]  # how many are dynamic, kinematic, static and trigger
    joints: int  # how many there were at the start
    moved: dict[str, float]  # metres from start to end for each that moved or turned, most first
    asleep: list[str]  # the dynamic bodies that were asleep at the end
    awake: list[str]  # the dynamic bodies that were awake at the end
    fell: list[str]  # the bodies that fell out of the world
    removed: list[str]  # the bodies that were removed
    at_rest: bool  # whether every dynamic body was asleep at the end
    events: int | None  # how many events there were, if they were recorded
    state_hash: str  # of the final state
    engine: str  # the name of the engine
    simd: str  # the instruction set that the solver used
    threads: int  # how many the world could use
    diagnostics: list[Diagnostic]  # those of loading, then those of the run
    verification: Verification | None = None  # None unless it was asked for
    broken: list[str] = field(default_factory=list)  # the joints that broke

    @property
    def failure(self) -> Diagnostic | None:
        """The error that cut the run short, or None."""
        return next((found for found in self.diagnostics if found.severity == "error"), None)


def run_scene(
    scene: Scene,
    settings: Settings,
    outputs: Sequence[PathLike] = (),
    contacts: PathLike | None = None,
    *,
    joints: PathLike | None = None,
    persist: bool = False,
    verify_with: Scene | None = None,
    progress: Callable[[int, int], None] | None = None,
    after_step: Callable[[], None] | None = None,
    picture: PictureOptions | None = None,
) -> RunSummary:
    """Runs a scene, writes trajectories to `outputs` and events to `contacts`, and sums it up.

    If the state stops being finite, the frames so far are saved and the summary has a `failure`.
    `persist` logs an event for each step that a contact lasts. `verify_with` is a second copy of
    the scene, which runs beside it at a quarter of the step to fill the summary's `verification`.
    `progress` is called with the steps done and the step limit, and `after_step` after each step.
    `picture` says how to draw the outputs that are pictures. `joints` is a file for the joint log.
    """
    settings = with_tables(settings)
    _check_paths([*outputs, *filter(None, [contacts, joints])], scene, settings)
    has_page = any(map(shows_events, outputs))
    with_events = has_page or contacts is not None
    if persist and not with_events:
        raise InputError("unused-option", "lasting contacts need a contact log or an .html output")
    pictures = [path for path in outputs if Path(path).suffix.lower() in SUFFIXES]
    drawing = {"options": picture, "progress": progress}
    for path in pictures:
        check_picture(path)
    if picture:
        check_options(picture, scene)
    rows = recorded_rows(scene, settings.bodies)
    verifier = Verifier(scene, verify_with, settings) if verify_with else None
    recorder = Recorder(
        scene,
        settings,
        rows=rows if outputs else (),
        contacts=with_events,
        joints=all_entries(scene) if joints else None,
        persist=persist or (has_page and can_show_persist(scene, settings)),
        after_step=_each([verifier.follow if verifier else None, after_step]),
    )
    start, events = _InitialState(scene), 0
    findings: list[Diagnostic] = []
    with _Outputs() as files:
        log = files.open(contact_writer(contacts)) if contacts else None
        joint_log = files.open(joint_writer(joints)) if joints else None
        writers = [
            files.open(trajectory_writer(path, findings, **(drawing if path in pictures else {})))
            for path in outputs
        ]
        try:
            for batch in recorder:
                asked = [e for e in batch.events if persist or e.phase not in ("persist", "stay")]
                events += len(asked)
                if log:
                    log(asked)
                if joint_log and batch.joints:
                    joint_log(batch.joints)
                for write in writers:
                    write(batch)
                if progress:
                    progress(recorder.steps_done, settings.step_limit)
            findings += recorder.warnings()
        except RunStopped as stop:
            findings.append(stop.diagnostic)
        files.finish()
    findings += accuracy_warnings(scene, recorder.accuracy_limits())
    world = scene.world
    present = [row for row in scene.recorded if world.bodies[row] is not None]
    dynamic = np.array([row for row in present if scene.spec.bodies[row].kind == DYNAMIC], int)
    awake, asleep = (dynamic[world.awake[dynamic] == state].tolist() for state in (True, False))
    return RunSummary(
        steps=recorder.steps_done,
        dt=settings.dt,
        time=world.time,
        bodies=start.counts,
        joints=start.joints,
        moved=start.moved(present),
        asleep=[scene.names[row] for row in asleep],
        awake=[scene.names[row] for row in awake],
        fell=start.fell(awake),
        removed=[name for row, name in enumerate(scene.names) if world.bodies[row] is None],
        at_rest=not awake,
        events=events if with_events else None,
        state_hash=world.state_hash(),
        engine=world.engine,
        simd=world.simd,
        threads=world.threads,
        diagnostics=[*scene.diagnostics, *findings],
        verification=verifier.finish(progress) if verifier else None,
        broken=[name for name, joint in start.intact.items() if joint.broken],
    )


def verify(
    source: SceneSource,
    settings: Settings | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Verification:
    """Runs a scene at its step and at a quarter of it, and tells for how long each body agrees.

    Raises RunStopped if the state of the first run stops being finite.
    """
    settings = with_tables(settings or Settings())
    scene = settings.load_scene(source)
    verifier = Verifier(scene, settings.load_scene(source), settings)
    recorder = Recorder(scene, settings, rows=(), after_step=verifier.follow)
    for _ in recorder:
        if progress:
            progress(recorder.steps_done, settings.step_limit)
    return verifier.finish(progress)


def _each(calls: list[Callable[[], None] | None]) -> Callable[[], None] | None:
    """Returns a function that makes the calls that are not None, or None if there are none."""

    def call_each() -> None:
        for call in filter(None, calls):
            call()

    return call_each if any(calls) else None


def _check_paths(paths: list[PathLike], scene: Scene, settings: Settings) -> None:
    """Raises InputError if an output would overwrite an input or another output."""
    inputs = [*settings_files(settings), *filter(None, scene.spec.source.files())]
    for index, path in enumerate(paths):
        refuse_overwrite(path, inputs)
        if any(same_file(path, earlier) for earlier in paths[:index]):
            raise InputError("output-repeated", f"{path} is named for two outputs; rename one")


class _Outputs(ExitStack):
    """The open outputs of a run. An exception discards those that have not been finished."""

    def __init__(self) -> None:
        super().__init__()
        self._each: list[ExitStack] = []

    def open(self, writer: AbstractContextManager[T]) -> T:
        self._each.append(self.enter_context(ExitStack()))
        return self._each[-1].enter_context(writer)

    def finish(self) -> None:
        """Finishes every output, so that one that fails costs no other. Then it raises for that."""
        failures: list[InputError | OSError] = []
        for output in self._each:
            try:
                output.close()
            except (InputError, OSError) as error:
                failures.append(error)
        if failures:
            raise failures[0]


class _InitialState:
    """The state before a run, which the summary compares with the state after it."""

    def __init__(self, scene: Scene) -> None:
        world = scene.world
        self._scene = scene
        self._position, self._orientation = world.position.copy(), world.orientation.copy()
        self._corners = np.concatenate([world.aabb_min, world.aabb_max, world.position])
        self.counts, self.joints = scene.counts(), len(scene.joints)
        self.intact = {name: joint for name, joint in scene.joints.items() if not joint.broken}

    def moved(self, rows: list[int]) -> dict[str, float]:
        """Returns the distance in metres of each of `rows` that moved or turned, farthest first."""
        world = self._scene.world
        with np.errstate(over="ignore"):
            metres = mathutil.length(world.position[rows] - self._position[rows])
        degrees = degrees_between(world.orientation[rows], self._orientation[rows])
        moved = np.flatnonzero((metres > _MOVED_METRES) | (degrees > _MOVED_DEGREES))
        farthest = moved[np.argsort(-metres[moved], kind="stable")]
        return {self._scene.names[rows[i]]: float(metres[i]) for i in farthest}

    def fell(self, rows: list[int]) -> list[str]:
        """Names those of `rows` that are far below where the scene began, and still falling."""
        world = self._scene.world
        down = np.multiply(world.gravity.direction, world.gravity.gravity)
        if not (rows and down.any()):
            return []
        down /= mathutil.length(down)
        corners = self._corners[np.isfinite(self._corners).all(axis=1)]
        depths = mathutil.dot(corners, down)
        edge = depths.max() + _FALL_METRES
        jointed = {end for j in self.intact.values() if not j.broken for end in (j.a, j.b)}
        far = mathutil.dot(world.position[rows], down) - edge
        sinking = mathutil.dot(world.linear_velocity[rows], down) > 0
        slack = np.ptp(corners, axis=0).sum()  # the most that joints can lower a body
        fallen = sinking & (far > np.where(np.isin(rows, list(jointed)), slack, 0))
        return [self._scene.names[row] for row in np.compress(fallen, rows)]
