"""Runs a scene with every combination of some values, and gives a row of results for each."""

from __future__ import annotations

import hashlib
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import mathutil
from .._util import checks
from .._util.files import PathLike, check_writable, is_stream, refuse_overwrite
from .._util.tasks import TaskFailure
from ..accuracy import CAUSES
from ..diagnostics import Diagnostic, InputError
from ..gltf.core.container import Asset, Source
from ..recording.recorder import Recorder, StepsPerCall
from ..scene import overrides, read_layout
from ..scene._config.expectations import BoundRule
from ..scene.accuracy import accuracy_warning, describe_limits
from ..scene.importers import read_document
from ..scene.settings import DEFAULT_STEPS, Settings, settings_files, with_tables
from ..scene.spec import SceneSpec
from ..world._settings import available_cores
from .provenance import Provenance, as_json, digest
from .trial import TrialRunner, nudge
from .variant_table import Journal, VariantRow, table_writer
from .workers import run_tasks

MAX_VARIANTS = 1_000_000  # in one sweep
_LARGEST_NUDGE = 1_000_000
_SETTINGS = ("gravity", "dt")  # what can be varied besides BODY.FIELD
# Short runs are sent to a worker in groups, of as many variants as fit both of these limits.
_LARGEST_GROUP = 16
_GROUP_BODY_STEPS = 150_000
_VARIANTS_NAMED = 10  # in a warning

_Outcome = tuple[int, VariantRow | TaskFailure]


@dataclass(frozen=True)
class Nudges:
    """Random starts for a sweep, in which every dynamic body is moved and pushed a little."""

    count: int  # the number of starts
    position: float = 0.001  # the largest offset along each axis, in metres
    speed: float = 0.0  # the largest added velocity along each axis, in m/s
    seed: int = 0  # the same seed gives the same starts on every machine

    def __post_init__(self) -> None:
        checks.number("count", self.count, 1)
        for name in ("position", "speed"):
            if checks.number(f"nudge {name}", getattr(self, name), 0) > _LARGEST_NUDGE:
                raise checks.FieldError(f"nudge {name}", f"must be at most {_LARGEST_NUDGE:,}")


@dataclass
class SweepResult:
    """The result of `sweep`."""

    rows: list[VariantRow]  # one for each variant, in order
    resumed: int  # the number of rows that an interrupted sweep had already made
    diagnostics: list[Diagnostic]  # from loading the scene, and warnings of lost accuracy


@dataclass
class _VariantGrid:
    """The numbered variants of a sweep. Calling it with some numbers runs those variants.

    It is sent to each worker once, so that a task is only a list of numbers.
    """

    asset: Asset
    settings: Settings
    vary: dict[str, list[Any]]
    nudges: Nudges | None
    # `check` finds these two from the first variant, and they serve for all.
    _bound_rules: list[BoundRule] = field(default_factory=list)
    _body_steps: int = 0
    _specs: dict[int, SceneSpec] = field(default_factory=dict)  # by thread, for Dask's workers

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_specs": {}}

    @property
    def shape(self) -> list[int]:
        """The number of values of each varied key, and last the number of nudges."""
        return [*map(len, self.vary.values()), self.nudges.count if self.nudges else 1]

    def spec(self) -> SceneSpec:
        """Returns the parsed scene, which each thread reads once."""
        if (thread := threading.get_ident()) not in self._specs:
            self._specs[thread] = read_layout(self.asset, scene=self.settings.scene)
        return self._specs[thread]

    def empty_row(self, variant: int) -> VariantRow:
        """Returns a variant's row, with its values but no results."""
        *indices, nudge_number = np.unravel_index(variant, self.shape)
        values = {key: self.vary[key][index] for key, index in zip(self.vary, indices, strict=True)}
        return VariantRow(variant, values, int(nudge_number) if self.nudges else None)

    def settings_for(self, values: Mapping[str, Any]) -> Settings:
        """Returns the settings of the variant that has these values."""
        direct = {key: value for key, value in values.items() if key in _SETTINGS}
        of_bodies = {key: value for key, value in values.items() if key not in _SETTINGS}
        return self.settings.overridden(set=of_bodies, **direct)

    def check(self) -> None:
        """Raises at once for a mistake that would otherwise show in many rows, or late."""
        if not (self.vary or self.nudges):
            raise InputError("nothing-varied", "give values to vary, or a number of nudges")
        if not 0 < math.prod(self.shape) <= MAX_VARIANTS:
            message = f"that makes {math.prod(self.shape):,} variants; run 1 to {MAX_VARIANTS:,}"
            raise InputError("too-large", message)
        settings = self.settings_for(self.empty_row(0).values)
        scene = settings.load_unchecked(self.spec())
        self._bound_rules = settings.bound_rules(scene)
        # However short the runs, a group's worlds are all in memory at once.
        self._body_steps = len(scene.names) * max(settings.step_limit, DEFAULT_STEPS)
        Recorder(scene, settings)
        for key, values in self.vary.items():
            for value in values:
                if key in _SETTINGS:
                    self.settings_for({key: value})
                else:
                    overrides.override(scene.spec.copy(), key, value)

    def rows(self, variants: list[int], jobs: int, scheduler: str | None) -> Iterator[_Outcome]:
        """Runs the variants on the workers, and yields each number with its row as they finish."""
        size = min(_LARGEST_GROUP, _GROUP_BODY_STEPS // max(1, self._body_steps))
        size = max(1, min(size, len(variants) // (8 * jobs)))  # so that all jobs end together
        groups = [variants[first : first + size] for first in range(0, len(variants), size)]
        while groups:
            retries = []  # the variants of failed groups, to run singly and so find the cause
            for group, rows in run_tasks(self, groups, min(jobs, len(groups)), scheduler):
                if not isinstance(rows, TaskFailure):
                    yield from zip(group, rows, strict=True)
                elif len(group) == 1:
                    yield group[0], rows
                else:
                    retries += [[variant] for variant in group]
            groups = retries

    def __call__(self, variants: list[int]) -> list[VariantRow]:
        """Runs a group of variants here, and returns their rows.

        Each stage is done for the whole group before the next, which keeps its code in the
        processor's cache. One variant at a time takes 16% longer on scenes/ramp.gltf.
        """
        rows = [self.empty_row(variant) for variant in variants]
        settings = [self.settings_for(row.values) for row in rows]
        scenes = [each.load_unchecked(self.spec()) for each in settings]
        if nudges := self.nudges:
            for scene, row in zip(scenes, rows, strict=True):
                nudge(scene, f"{nudges.seed} {row.nudge}", nudges.position, nudges.speed)
        pairs, shared = zip(scenes, settings, strict=True), StepsPerCall()
        runners = [TrialRunner(*pair, self._bound_rules, steps_per_call=shared) for pair in pairs]
        for runner in runners:
            runner.run()
        return list(map(_completed_row, rows, runners))


def _completed_row(row: VariantRow, runner: TrialRunner) -> VariantRow:
    """Returns `row` with the results of its finished run."""
    trial = runner.result()
    limited = describe_limits(trial.accuracy_limits)
    if trial.stopped:
        return replace(row, error=trial.stopped.message, accuracy_limited=limited)
    poses = trial.poses
    final = np.concatenate([poses.position[-1], poses.orientation[-1]], axis=-1)
    return VariantRow(
        row.variant,
        row.values,
        row.nudge,
        steps=int(poses.step[-1]),
        time_to_rest=trial.time_to_rest,
        moved=float(mathutil.length(poses.position[-1] - runner.start).max(initial=0)),
        expectations=trial.expectations,
        expectations_met=trial.expectations - len(trial.failures),
        failed=[f"{failure.body}.{failure.kind}" for failure in trial.failures],
        state_hash=trial.state_hash,
        poses=dict(zip(poses.name.tolist(), final.tolist(), strict=True)),
        accuracy_limited=limited,
    )


def _accuracy_warnings(rows: list[VariantRow]) -> list[Diagnostic]:
    """Returns a warning for each cause of lost accuracy, with the variants that had it."""
    warnings = []
    for cause in CAUSES:
        if not (limited := [row for row in rows if cause in row.accuracy_limited]):
            continue
        first = limited[0]
        values = [f"{key}={value}" for key, value in first.values.items()]
        values += [] if first.nudge is None else [f"nudge {first.nudge}"]
        text = f"in variant {first.variant} ({', '.join(values)}), {first.accuracy_limited[cause]}"
        if others := [str(row.variant) for row in limited[1:_VARIANTS_NAMED]]:
            text += f"; also in variant{'s' * (len(others) > 1)} {', '.join(others)}"
        if len(limited) > _VARIANTS_NAMED:
            text += f" and {len(limited) - _VARIANTS_NAMED} more"
        warnings.append(accuracy_warning(cause, text))
    return warnings


def _buffer_digests(asset: Asset) -> dict[int, str]:
    """Returns a hash of each buffer, as keys and vertices can change while the JSON does not."""
    digests = {}
    for index in range(len(asset.table("buffers"))):
        with suppress(InputError):  # the scene has loaded, so it does not need this one
            digests[index] = hashlib.sha256(asset.buffer(index)).hexdigest()
    return digests


def sweep(
    source: Source,
    vary: Mapping[str, Sequence[Any]] | None = None,
    nudges: Nudges | None = None,
    *,
    settings: Settings | None = None,
    output: PathLike | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> SweepResult:
    """Runs a scene with every combination of the values in `vary`, and of the `nudges`.

    `vary` maps 'BODY.FIELD', 'gravity' or 'dt' to a list, as in {"Crate.mass": [1, 2]}. `output` is
    a .csv or .jsonl file for the table. With it, repeating the call resumes an interrupted sweep.

    `jobs` is the number of processes, or None for one on each core. `scheduler` is the address of a
    Dask cluster to use instead. `progress(done, total)` is called after each variant.
    """
    if output is not None and is_stream(output):  # it has no folder to keep a journal in
        write = table_writer(output)
        result = sweep(
            source, vary, nudges, settings=settings, jobs=jobs, scheduler=scheduler,
            progress=progress)
        write(result.rows)
        return result
    settings, jobs = with_tables(settings or Settings()), jobs or available_cores()
    if settings.threads is None and (jobs > 1 or scheduler):
        settings = replace(settings, threads=1)
    lists = {key: [np.asarray(v).tolist() for v in values] for key, values in (vary or {}).items()}
    grid = _VariantGrid(read_document(source, settings.import_options), settings, lists, nudges)
    grid.check()
    journal = None
    if output is not None:
        write = table_writer(output)
        check_writable(output)
        refuse_overwrite(output, [*grid.asset.files(), *settings_files(settings)])
        provenance = vars(Provenance.of(grid.spec(), settings))
        plan = [provenance, as_json(settings), list(lists.items()), nudges and vars(nudges)]
        journal = Journal(output, digest([*plan, _buffer_digests(grid.asset)]))
    total = math.prod(grid.shape)
    with journal or nullcontext():
        rows = dict(journal.rows) if journal else {}
        resumed = len(rows)
        waiting = [variant for variant in range(total) if variant not in rows]
        for variant, row in grid.rows(waiting, jobs, scheduler):
            if isinstance(row, TaskFailure):
                row = replace(grid.empty_row(variant), error=f"the run was lost: {row.reason}")
            elif journal:
                journal.add(row)
            rows[variant] = row
            if progress:
                progress(len(rows), total)
        table = [rows[variant] for variant in range(total)]
        if journal:
            write(table)
            # The same command tries any lost variants again.
            journal.is_complete = len(journal.rows) == total
    return SweepResult(table, resumed, [*grid.spec().diagnostics, *_accuracy_warnings(table)])
