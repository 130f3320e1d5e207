"""Runs the stages of an audit: meshes, the level's start, costs, nudges and the ground survey."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import ceil
from typing import get_args

from .._interchange import codes
from .._util.checks import Vec, Vec3
from .._util.spelling import suggestion
from ..diagnostics import InputError, Severity
from ..scene import Scene
from ..scene.importers import SceneSource
from ..scene.settings import Settings, prefix_errors, read_settings
from . import prop_codes
from .acceptance import Acceptances
from .costs import budget_findings, prop_costs
from .findings import Finding
from .ground import Place, survey_ground
from .nudges import escape_findings, nudge_props
from .props import Props
from .report import AuditReport
from .unrest import watch_start
from .visuals import compare_visuals

_GROUND_CODES = "floor-hole wall-gap open-edge unreachable pushed-aside pit ground-skipped"
_CODES = {*codes.SEVERITY, *prop_codes.SEVERITY, *_GROUND_CODES.split()}
_OPENINGS = ("floor-hole", "wall-gap")  # the findings that a prop can leave through
_MOST_POSES = 2_000_000  # frames times bodies in the recorded run, of about 100 bytes each
_STAGES = 3  # that report progress
_STAGE_TICKS = 1000


def audit(
    source: SceneSource,
    settings: Settings | None = None,
    *,
    start: str | Vec | None = None,
    goals: Sequence[str | Vec] | None = None,
    ignore: Collection[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> AuditReport:
    """Audits a level. Raises InputError if it cannot be loaded, or a place is not in it.

    `settings` are by default those of the .sim.toml beside the file. `start` and each of `goals` is
    a node's name or a point, and replaces `from` or `to` of their `[audit]` table. Findings whose
    codes are in `ignore` are left out. `progress` is called with the work done and its total.
    """
    if settings is None:
        settings = read_settings(source) if isinstance(source, str | os.PathLike) else Settings()
    given = {"start": start, "to": goals}
    table = settings.audit.replaced(**{k: v for k, v in given.items() if v is not None})
    if table.to and table.start is None:
        raise InputError("no-start", "a goal needs a start; give --from, or `from` under [audit]")
    _check_codes(ignore, "")
    with prefix_errors(settings.path):
        for index, accept in enumerate(table.accept):
            _check_codes([code.lower() for code in accept.code], f"/audit/accept/{index}/code")

    scene = settings.load_scene(source)
    wanted = [] if table.start is None else [table.start, *table.to]
    places = [_place(scene, each) for each in wanted]
    settings = settings.overridden(audit=table, seconds=table.seconds, until_rest=True, sleep=True)
    every = ceil(settings.step_limit * len(scene.recorded) / _MOST_POSES)
    settings = settings.overridden(every=max(every, 1))

    def stage(number: int) -> Callable[[int, int], None]:
        def report(done: int, total: int) -> None:
            if progress:
                ticks = _STAGE_TICKS * number + _STAGE_TICKS * done // max(total, 1)
                progress(ticks, _STAGES * _STAGE_TICKS)

        return report

    props = Props(scene, settings)
    visuals = compare_visuals(scene, settings)
    begun = watch_start(scene, props, settings, stage(0))
    costs = prop_costs(scene, props)
    for row in begun.fallen:
        if scene.world.bodies[row] is not None:
            scene.world.remove_body(row)
    for index, (first, each) in enumerate(zip(places, wanted, strict=True)):
        is_gone = first.body >= 0 and scene.world.bodies[first.body] is None
        if is_gone:
            places[index] = first._replace(body=-1)
        elif index:  # a goal is where it came to rest, but the start is where it began
            places[index] = _place(scene, each)
    escapes = nudge_props(scene, props, settings, stage(1))
    ground = survey_ground(scene, table.character, next(iter(places), None), places[1:], stage(2))

    tables = Acceptances(table.accept)
    found = tables.remaining(ground.findings)
    faults = [each for each in found if each.severity != "info" and each.code not in ignore]
    openings = [each for each in faults if each.code in _OPENINGS]
    intended = [each for each in ground.findings if each.code in _OPENINGS and each not in openings]
    found += tables.remaining(
        [
            *begun.findings,
            *escape_findings(props, escapes, table.nudge, openings, intended),
            *budget_findings(props, costs, table.budget),
            *visuals,
            *(Finding(**vars(each)) for each in scene.diagnostics),
        ]
    )
    found = [each for each in found + tables.unused() if each.code not in ignore]
    found.sort(key=lambda each: get_args(Severity).index(each.severity))
    run = replace(begun.trajectory, scene=Scene(scene.spec))  # as the survey spends `scene`
    return AuditReport(
        found,
        tables.accepted,
        list(costs.values()),
        ground.walkable_area if places else None,
        ground.areas,
        ground.routes,
        run,
    )


def _check_codes(given: Collection[str], pointer: str) -> None:
    for code in given:
        if code not in _CODES:
            cure = suggestion(code, sorted(_CODES)) or "; docs/diagnostics.md lists them"
            raise InputError("unknown-code", f"there is no diagnostic code {code!r}{cure}", pointer)


def _place(scene: Scene, given: str | Vec3) -> Place:
    """Returns a point, or where a node is now."""
    if not isinstance(given, str):
        return Place(",".join(f"{each:g}" for each in given), given)
    node = scene.node(given)
    x, y, z = node.world_pose.position.tolist()
    return Place(given, (x, y, z), -1 if node.body is None else node.body)
