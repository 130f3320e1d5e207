"""Checks scenes against their baselines and expectations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from .._util.capability import OWN_ENGINE
from .._util.files import PathLike, atomic_write
from .._util.tasks import TaskFailure
from ..diagnostics import Diagnostic, InputError
from ..gltf.core.container import Asset
from ..recording.pictures import PictureOptions
from ..scene import read_layout
from ..scene._imported.source import ImportOptions
from ..scene.importers import read_document
from ..scene.settings import Settings, read_settings, sidecar_path, with_tables
from ..world._settings import available_cores
from .alignment import Alignment, align
from .baseline import SUFFIX as BASELINE_SUFFIX
from .baseline import Baseline, read_baseline
from .difference import Difference
from .discovery import find_scenes, is_plain_mesh, stale_baselines
from .failure_files import FailureFiles, page_path
from .horizons import compare_with_baseline, make_baseline
from .provenance import Change
from .trial import Trial, run_trial
from .workers import run_tasks

Status: TypeAlias = Literal["passed", "updated", "failed", "error", "skipped"]


@dataclass
class SceneResult:
    """The result of checking one scene."""

    path: Path  # the scene's file
    status: Status = "passed"  # 'passed', 'updated', 'failed', 'error' or 'skipped'
    differences: list[Difference] = field(default_factory=list)  # why it failed
    changes: list[Change] = field(default_factory=list)  # what was changed since the baseline
    notes: list[str] = field(default_factory=list)  # remarks that are not failures
    diagnostics: list[Diagnostic] = field(default_factory=list)  # from loading and running it
    compared: bool = False  # whether there was a baseline to compare with
    expectations: int = 0  # the rules evaluated, each counted once for each body or joint
    state_hash: str | None = None  # of the final state; None if the scene was not run
    page: Path | None = None  # the replay of a failure, where one was asked for
    outputs: list[Path] = field(default_factory=list)  # the files of `outputs` that show it

    @property
    def ok(self) -> bool:
        """True unless the status is 'failed' or 'error'."""
        return self.status not in ("failed", "error")


@dataclass
class CheckReport:
    """The result of `check`."""

    scenes: list[SceneResult]  # one for each scene that was found
    stale: list[Path]  # baselines whose scene is gone
    removed: list[Path] = field(default_factory=list)  # outputs of earlier failures, deleted


@dataclass(frozen=True)
class _Task:
    """One scene to check, with its files already read, as a worker may have no access to them."""

    path: Path
    asset: Asset
    settings: Settings
    baseline: Baseline | None
    update: bool


def check(
    paths: Iterable[PathLike],
    *,
    update: bool = False,
    engine: str = OWN_ENGINE,
    jobs: int | None = 1,
    scheduler: str | None = None,
    asset_root: PathLike | None = None,
    pages: PathLike | None = None,
    outputs: Iterable[PathLike] = (),
    picture: PictureOptions | None = None,
    ghost: bool = True,
    progress: Callable[[int, int], None] | None = None,
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> CheckReport:
    """Checks the scenes at or below `paths` against their baselines and expectations.

    With `update`, each baseline is written as its scene finishes, instead of compared. On an
    `engine` other than the default, only the expectations are checked. `pages` is a folder that
    gets a replay of each failure. `asset_root` is one more folder that the scenes' URIs may reach.
    `packages` and `fixed_base` are as in `load_scene`, and add to those of each .sim.toml.

    Each of `outputs` is a page or a picture, by its suffix. It shows the first scene that fails,
    and a further one gets "-NAME" before the suffix. An older file by one of these names is deleted
    if it is not written again. `picture` says how pictures look, and they show the baseline if
    `ghost`.

    `jobs` is the number of processes, or None for one on each core. `scheduler` is the address of a
    Dask cluster to use instead. `progress(done, total)` is called after each scene.

    Raises InputError if there is no scene. A fault in one scene is that scene's result.
    """
    if engine != OWN_ENGINE:
        from ..engines import new_world

        engine = new_world(engine).engine  # so a missing engine is reported once, not per scene
    if update and engine != OWN_ENGINE:
        raise InputError("unused-option", f"baselines are the default engine's, not {engine}'s")
    given = list(map(Path, paths))
    scenes = find_scenes(given)
    files = FailureFiles(outputs, scenes, ImportOptions(asset_root, packages))
    results: dict[Path, SceneResult] = {}
    writer = _BaselineWriter(scenes, results)
    jobs = min(jobs or available_cores(), len(scenes))
    threads = 1 if jobs > 1 or scheduler else None
    overrides: dict[str, Any] = {"asset_root": asset_root, "threads": threads, "engine": engine}
    overrides["package_roots"] = tuple((packages or {}).items())
    overrides |= {"fixed_base": True} if fixed_base else {}

    def tasks() -> Iterator[_Task]:
        for path in scenes:
            try:
                if path in given or not is_plain_mesh(path):
                    yield _read_task(path, update, overrides)
                    continue
                results[path] = SceneResult(path, "skipped", notes=["it has no physics"])
            except InputError as error:
                results[path] = _error_result(path, error.diagnostic)
            writer.finish(path, None)

    for task, outcome in run_tasks(_run_task, tasks(), jobs, scheduler):
        if isinstance(outcome, TaskFailure):
            lost = Diagnostic("run-lost", "error", "", f"the run was lost: {outcome.reason}")
            outcome = _error_result(task.path, lost), None
        results[task.path], text = outcome
        writer.finish(task.path, text)
        if progress:
            progress(len(results), len(scenes))
    report = CheckReport([results[path] for path in scenes], stale_baselines(given))
    if all(result.status == "skipped" for result in report.scenes):
        stale = "".join(f"; {path} is stale" for path in report.stale)
        wanted = "physics" if engine == OWN_ENGINE else "physics and expectations"
        message = f"there is no glTF with {wanted} in {', '.join(map(str, given))}{stale}"
        raise InputError("no-scenes", message)
    written: list[Path] = []
    for result in (each for each in report.scenes if each.status == "failed"):
        page = None if pages is None else page_path(pages, result.path)
        if (shown_in := files.of(result.path, is_first=not written)) or page:
            task = _read_task(result.path, update, overrides)  # again, to keep memory flat
            _show_failure(result, task, page, shown_in, picture, ghost)
            written += result.outputs
    report.removed = files.remove_older(written)
    return report


def _error_result(path: Path, diagnostic: Diagnostic) -> SceneResult:
    return SceneResult(path, "error", diagnostics=[diagnostic])


def _read_task(path: Path, update: bool, overrides: dict[str, Any]) -> _Task:
    """Reads a scene's settings, its glTF, and its baseline if that is to be compared."""
    settings = with_tables(read_settings(path).overridden(**overrides))
    recorded = settings.engine == OWN_ENGINE and sidecar_path(path, BASELINE_SUFFIX).exists()
    baseline = (
        read_baseline(sidecar_path(path, BASELINE_SUFFIX)) if recorded and not update else None
    )
    return _Task(path, read_document(path, settings.import_options), settings, baseline, update)


def _run_task(task: _Task) -> tuple[SceneResult, bytes | None]:
    """Returns the scene's result and, if the task is an update, the new baseline's content."""
    try:
        return _check_scene(task)
    except InputError as error:
        return _error_result(task.path, error.diagnostic), None


def _check_scene(task: _Task) -> tuple[SceneResult, bytes | None]:
    """Does the work of `_run_task`, but raises InputError for a scene that cannot be used."""
    settings, baseline, text = task.settings, task.baseline, None
    spec = read_layout(task.asset, scene=settings.scene, need_physics=baseline is None)
    result = SceneResult(task.path, diagnostics=list(spec.diagnostics))
    if task.update:
        made, trial = make_baseline(spec, settings)
        text = None if trial.stopped else made.text().encode(errors="backslashreplace")
    elif settings.engine != OWN_ENGINE:
        scene = settings.load_scene(spec)
        result.diagnostics = scene.diagnostics
        if not settings.expect:
            return replace(result, status="skipped", notes=["it has no expectations"]), None
        trial = run_trial(scene, settings)
    elif baseline is None:
        trial = run_trial(settings.load_scene(spec), settings)
        message = f"there is no baseline; write it with `omi-sim check --update {task.path}`"
        result.differences.append(Difference("baseline", message))
    else:
        result.compared = True
        aligned = align(spec, settings, baseline)
        result.changes, result.notes = aligned.changes, aligned.notes
        try:
            if not spec.bodies and len(baseline.provenance.physics) > 1:
                message = "the file has no physics any more; did an optimiser strip it?"
                raise InputError("no-physics", message)
            scene = settings.load_scene(aligned.spec)
            trial = run_trial(scene, settings, baseline.poses.step.tolist(), events=True)
        except InputError as error:
            # The rules name something that the asset has lost: a regression, not a misspelling.
            if not any(change.what == "asset" for change in result.changes):
                raise
            lost = Difference("physics", error.diagnostic.message)
            return replace(result, status="failed", differences=[lost]), None
        _compare(result, aligned, trial, settings)
    result.differences = [*filter(None, [trial.stopped]), *result.differences, *trial.failures]
    result.diagnostics += trial.warnings
    result.expectations, result.state_hash = trial.expectations, trial.state_hash
    result.status = "failed" if result.differences else "passed"
    return result, text


def _compare(result: SceneResult, aligned: Alignment, trial: Trial, settings: Settings) -> None:
    """Adds to `result` how the trial differs from the baseline."""
    baseline, reason = aligned.baseline, None  # why only the horizons can be held to
    if any(change.what == "engine" for change in result.changes):
        reason = "is from another engine revision"
    elif aligned.order_unknown and trial.state_hash != baseline.state_hash:
        reason = "does not record the order of the nodes"
    result.differences = compare_with_baseline(baseline, trial, settings, whole=not reason)
    if reason:
        steps = int(baseline.poses.step[-1])
        short = sorted((step, name) for name, step in baseline.horizons.items() if step < steps)
        result.notes.append(
            f"the baseline {reason}, so each body was compared only up to "
            f"its horizon: {len(baseline.horizons) - len(short)} of {len(baseline.horizons)} for "
            f"all {steps} steps" + "".join(f", {name} up to step {s}" for s, name in short[:3])
        )
    elif trial.state_hash != baseline.state_hash:
        hashes = baseline.state_hash, trial.state_hash
        message = "the state hash differs: expected {}, found {}".format(*hashes)
        if result.differences or trial.stopped or settings.tolerance.exact or not result.changes:
            result.differences.append(Difference("hash", message, None, None, *hashes))
        else:
            result.notes.append(f"{message}; poses and events are within tolerance")


class _BaselineWriter:
    """Writes each baseline as soon as its scenes have finished, so that Ctrl-C loses none of those.

    NAME.glb and NAME.gltf share a baseline, which belongs to the first of them that was found.
    """

    def __init__(self, scenes: list[Path], results: dict[Path, SceneResult]) -> None:
        self._results = results
        self._texts: dict[Path, bytes | None] = {}  # by scene, until its baseline is written
        self._scenes: dict[Path, list[Path]] = {}  # by baseline
        for scene in scenes:
            self._scenes.setdefault(sidecar_path(scene, BASELINE_SUFFIX), []).append(scene)

    def finish(self, scene: Path, text: bytes | None) -> None:
        """Takes the new baseline of a scene that has its result, or None if there is none."""
        path = sidecar_path(scene, BASELINE_SUFFIX)
        self._texts[scene] = text
        if any(each not in self._texts for each in self._scenes[path]):
            return
        owner = None
        for result in (self._results[each] for each in self._scenes[path]):
            if (text := self._texts.pop(result.path)) is not None:
                owner = owner or result
                try:
                    _write_baseline(path, text, result, owner)
                except InputError as error:
                    result.status = "error"
                    result.diagnostics.append(error.diagnostic)


def _write_baseline(path: Path, text: bytes, result: SceneResult, owner: SceneResult) -> None:
    """Writes a new baseline if it differs from its file, and notes that in the scene's result."""
    if owner.state_hash != result.state_hash:
        message = f"{path} belongs to {owner.path}, which moves otherwise; rename one"
        raise InputError("baseline-shared", message)
    if owner is not result:
        result.notes.append(f"it shares the baseline of {owner.path}")
    elif not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != text:
        with atomic_write(path) as file:
            file.write(text)
        result.notes.append(f"wrote {path}")
        result.status = "updated" if result.ok else result.status


def _show_failure(
    result: SceneResult,
    task: _Task,
    page: Path | None,
    outputs: list[Path],
    picture: PictureOptions | None,
    ghost: bool,
) -> None:
    """Writes the page and the outputs of a failed scene, and lists them in its result.

    A file that cannot be made becomes a diagnostic, so that the check's own result is not lost.
    """
    from .failure_replay import replay_failure  # imported on use, to keep start-up short

    try:
        replay = replay_failure(
            task.asset, task.settings, task.baseline, result.differences, result.changes
        )
    except InputError:
        result.notes.append("it cannot be run, so it has no replay")
        return
    if page:
        page.parent.mkdir(parents=True, exist_ok=True)
        replay.write(page, picture, ghost)
        result.page = page
    for path in outputs:
        try:
            warnings = replay.write(path, picture, ghost)
            result.outputs.append(path)
        except InputError as error:
            warnings = [error.diagnostic]
        result.diagnostics += [each for each in warnings if each not in result.diagnostics]
