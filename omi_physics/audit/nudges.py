"""Nudges a level's resting props, and finds how those that leave the level get out."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from math import ceil, tau
from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._util.checks import Floats
from ..raycast import RayHits, cast_rays
from ..scene import Scene
from ..scene.settings import Settings
from .findings import Finding
from .props import Props

ROUNDS = 4  # each prop is nudged once in each, a quarter turn from the time before
_SECONDS = 2.5  # of a round; a prop that is then falling is followed for as long again
_FRAME_STEPS = 2  # between the points of a prop's path
_FALLING = 1.0  # m/s
_GAP_WIDTHS = (0.1, 0.25, 0.5, 0.75, 1.0)  # m from a prop's way down, at which to look for floor
_GAP_DEPTH = 0.5  # m above and below the floor that a prop left, in which other floor counts


class Escape(NamedTuple):
    """A prop that left the level after a nudge."""

    row: int
    exit: Floats  # where its centre passed the last floor, or entered what it passed through
    through: int  # the row of the solid that it passed through, or -1
    enclosed: bool  # whether `exit` is in a narrow gap, and not at an open edge


def nudge_props(
    scene: Scene, props: Props, settings: Settings, progress: Callable[[int, int], None]
) -> list[Escape]:
    """Returns the escapes of a settled scene's loose props, and leaves the scene as it was.

    All the props are nudged at once, each its own way, so the cost is that of a few short runs. A
    prop's directions depend only on the seed and its name.
    """
    world, audit = scene.world, settings.audit
    rows = [row for row in props.loose if world.bodies[row] is not None]
    if not (rows and audit.nudge and props.gravity):
        return []
    leaders = [scene.names[props.assembly[row][0]] for row in rows]
    turns = np.array([random.Random(f"{audit.seed} {name}").random() for name in leaders])
    steps = _FRAME_STEPS * ceil(_SECONDS / settings.dt / _FRAME_STEPS)
    saved, escapes = world.snapshot(), list[Escape]()
    for done in range(ROUNDS):
        for row in scene.recorded:
            if world.bodies[row] is not None and row not in props.assembly:  # a kinematic one
                world.linear_velocity[row] = world.angular_velocity[row] = (0, 0, 0)
        world.linear_velocity[rows] = audit.nudge * _level_directions(props, turns + done / ROUNDS)
        parts = [world.frame(rows), world.record(settings.dt, steps, rows, _FRAME_STEPS, True)]
        centers = props.centers(rows, world.position[rows], world.orientation[rows])
        falling = mathutil.dot(world.linear_velocity[rows], props.down) > _FALLING
        if (falling & ~props.is_out(rows, centers)).any():
            parts.append(world.record(settings.dt, steps, rows, _FRAME_STEPS, True))
        paths = np.concatenate([props.centers(rows, p.position, p.orientation) for p in parts])
        world.restore(saved)
        out = np.flatnonzero(props.is_out(rows, paths[-1]))
        if len(out):
            escapes += _ways_out(scene, props, [rows[i] for i in out], paths[:, out].swapaxes(0, 1))
        progress(done + 1, ROUNDS)
    return escapes


def _level_directions(props: Props, turns: Floats) -> Floats:
    """Returns the unit directions across gravity at these fractions of a full turn."""
    first = mathutil.cross(props.down, np.eye(3)[np.argmin(np.abs(props.down))])
    first /= mathutil.length(first)
    second = mathutil.cross(props.down, first)
    return np.array([mathutil.cos(tau * t) * first + mathutil.sin(tau * t) * second for t in turns])


def _ways_out(scene: Scene, props: Props, rows: list[int], paths: Floats) -> Iterator[Escape]:
    """Yields how each of `rows` left, from the (rows, frames, 3) paths of their centres."""
    dynamic = [row for row in props.rows if scene.world.bodies[row] is not None]

    def cast(origins: Floats, directions: Floats, reach: float) -> RayHits:
        hits = cast_rays(
            scene.world, origins.reshape(-1, 3), directions.reshape(-1, 3), reach, dynamic
        )
        return RayHits._make(each.reshape(origins.shape[:-1] + each.shape[1:]) for each in hits)

    moves = np.diff(paths, axis=1)
    lengths = mathutil.length(moves)
    directions = np.where(lengths[..., None] > 1e-9, moves, props.down)
    ahead = cast(paths[:, :-1], directions, float(lengths.max()))
    crossed = ahead.distance <= lengths
    below = cast(paths, props.down, float(np.ptp(mathutil.dot(paths, props.down))))
    exits, floors = paths[:, 0].copy(), mathutil.dot(paths[:, 0], props.down)
    for i, path in enumerate(paths):
        # The floor that it left is the last that it was close above.
        if len(supported := np.flatnonzero(below.distance[i] <= 2 * props.radius[rows[i]])):
            floors[i] = mathutil.dot(below.point[i, supported[-1]], props.down)
        over = np.flatnonzero(mathutil.dot(path, props.down) <= floors[i])
        exits[i] = path[over[-1] if len(over) else 0]
    exits += (floors - mathutil.dot(exits, props.down))[:, None] * props.down
    rings = _level_directions(props, np.arange(8) / 8)[:, None] * np.array(_GAP_WIDTHS)[:, None]
    origins = exits[:, None, None] + rings - _GAP_DEPTH * props.down
    around = cast(origins, props.down, 2 * _GAP_DEPTH)
    # Of four lines through the exit, a slot has floor at both ends of three, and the inner corner
    # of an open edge at both ends of two at most.
    has_floor = around.body.max(axis=2) >= 0
    enclosed = (has_floor[:, :4] & has_floor[:, 4:]).sum(axis=1) >= 3
    for i, row in enumerate(rows):
        if crossed[i].any():
            first = int(np.argmax(crossed[i]))
            yield Escape(row, ahead.point[i, first], int(ahead.body[i, first]), False)
        else:
            yield Escape(row, exits[i], -1, bool(enclosed[i]))


def escape_findings(
    props: Props,
    escapes: Sequence[Escape],
    speed: float,
    openings: Sequence[Finding],
    intended: Sequence[Finding],
) -> list[Finding]:
    """Returns a finding for each prop that escaped through a solid or through an opening.

    `openings` are the level's holes and gaps. One that is `intended` is no more a fault than an
    open edge is.
    """
    known = [each for each in (*intended, *openings) if each.position is not None]
    places = np.array([each.position for each in known]).reshape(-1, 3)
    radii = np.array([each.radius for each in known])
    found: dict[tuple[int, str], Finding] = {}
    for row, place, through, enclosed in escapes:
        nudged = f"when nudged at {speed:g} m/s"
        gaps = mathutil.length(places - place) - radii
        is_known = len(known) and gaps.min() <= props.radius[row] + _GAP_DEPTH
        if through >= 0:
            code, others = "prop-tunnels", [through]
            text = (
                f"passes through {props.spec.bodies[through].name!r} and out of the level {nudged};"
                " check their filters and its continuous collision detection, or thicken one"
            )
        elif is_known and gaps.argmin() >= len(intended):
            opening = known[int(gaps.argmin())]
            where = ", ".join(f"{round(x, 2) + 0.0:g}" for x in opening.position or ())
            code, others = "prop-escapes", []
            text = f"falls out through the {opening.code} at ({where}) {nudged}; close that"
        elif enclosed and not is_known:
            code, others = "prop-escapes", []
            text = f"falls out through a gap in the floor {nudged}; close the gap"
        else:
            continue
        finding = props.finding(code, row, text, position=place, others=others)
        found.setdefault((props.assembly[row][0], code), finding)
    return list(found.values())
