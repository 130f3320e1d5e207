"""Finds the props that start inside something, move when the level starts, or never rest.

The level is run twice. The first run is the real one, and shows what happens. The second shows
whose fault that is: nothing is driven in it, and each prop is frozen as soon as it has moved, so
that it knocks no other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.checks import Floats
from ..model import STATIC
from ..recording.recorder import Recorder
from ..recording.trajectory import Trajectory, degrees_between
from ..scene import Scene
from ..scene.settings import Settings
from ..world import PhysicsWorld
from .findings import Finding
from .props import Props, connected

_OVERLAP = 0.01  # m: engines let resting bodies sink about half as far
_SHIFT, _TURN = 0.025, 5.0  # m and degrees: a prop that stays within both only beds in
_LAST_SECONDS = 1.0  # of a run, in which a prop at rest does not stir
_RESTS_ON = 0.5  # the least cosine between a contact's normal and gravity, if it bears a prop
_FALL_CHECK_STEPS = 10


@dataclass(frozen=True)
class Start:
    """What happened when the level started."""

    findings: list[Finding]
    trajectory: Trajectory
    fallen: list[int]  # the rows that fell out of the level, whether or not they are to blame


def watch_start(
    scene: Scene, props: Props, settings: Settings, progress: Callable[[int, int], None]
) -> Start:
    """Runs a new scene until it rests, and judges its props."""
    overlaps = _overlaps(scene, props)
    findings = [
        props.finding(
            "prop-inside",
            row,
            f"starts {depth:.3g} m inside {scene.names[other]!r}; move it clear",
            others=[other],
            step=0,
        )
        for row, (depth, other) in sorted(overlaps.items(), key=lambda item: -item[1][0])
    ]
    run = _Run(scene, props, settings, progress)
    suspects = [row for row in props.loose if row in run.moved or row in run.stirring]
    if suspects:
        wedged = {*overlaps, *(other for _, other in overlaps.values())} & {*props.rows}
        alone = _QuietRun(props, settings, suspects, wedged, run.steps)
        blamed = [row for row in [*alone.movers, *sorted(wedged)] if row in run.moved]
        for row in sorted({*blamed} & {*props.loose}, key=lambda row: (-run.distance[row], row)):
            if row in run.fallen:
                findings.append(_falls_out(props, row))
            elif row not in wedged and row not in props.thrown:
                findings.append(_moves(props, row, run, alone.movers[row]))
        at_fault = {each for row in blamed for each in props.assembly[row]} | alone.stirring
        restless = (run.stirring & at_fault & {*props.loose}) - _kept_moving(scene, props)
        for row in sorted({min(restless.intersection(props.assembly[row])) for row in restless}):
            findings.append(_restless(scene, props, row))
    findings += _broken_joints(scene, props, settings, run)
    return Start(findings, run.trajectory, sorted(run.fallen))


def _overlaps(scene: Scene, props: Props) -> dict[int, tuple[float, int]]:
    """Returns the depth and the other body of each prop's deepest overlap. A pair counts once."""
    deepest: dict[int, tuple[float, int]] = {}
    for a, b, depth in scene.world.overlaps():
        ends = [row for row in (a, b) if row in props.assembly and scene.nodes[row] >= 0]
        if depth > _OVERLAP and ends:
            row = min(reversed(ends), key=lambda row: props.radius[row])
            deepest[row] = max(deepest.get(row, (0.0, -1)), (depth, a + b - row))
    return deepest


def _broken_joints(scene: Scene, props: Props, settings: Settings, run: _Run) -> list[Finding]:
    """Returns a finding for each joint that broke, if it breaks with nothing knocking it too."""
    joints = [
        joint
        for joint in props.spec.joints
        if scene.joints[joint.name].broken and props.driven.isdisjoint((joint.a, joint.b))
    ]
    ends = {row for joint in joints for row in (joint.a, joint.b) if row in props.assembly}
    if not ends:
        return []
    quiet = Scene(props.spec)
    world, free = quiet.world, {each for row in ends for each in props.assembly[row]}
    world.sleep_enabled = True
    for row, body in enumerate(props.spec.bodies):
        if body.moves and row not in free:
            world.set_motion_type(row, STATIC)
    broke: dict[str, int] = {}
    while len(broke) < len(joints) and world.step_count < run.steps and not world.at_rest:
        world.step(settings.dt)
        for joint in joints:
            if quiet.joints[joint.name].broken:
                broke.setdefault(joint.name, world.step_count)
    return [
        props.finding(
            "joint-breaks",
            joint.a if joint.a in props.assembly else joint.b,
            f"breaks its joint {joint.name!r} {broke[joint.name] * settings.dt:.2g} s after the"
            " level starts; raise the joint's break force or torque, or lighten its load",
            step=0,
        )
        for joint in joints
        if joint.name in broke
    ]


def _is_fast(world: PhysicsWorld, linear: Floats, angular: Floats) -> NDArray[np.bool_]:
    """Tells which velocities are too great for sleep."""
    return np.asarray(
        (mathutil.length(linear) > world.sleep_linear_speed)
        | (mathutil.length(angular) > world.sleep_angular_speed)
    )


class _Run:
    """The real run. A prop that has fallen out is put to sleep, so that the run can end."""

    def __init__(
        self, scene: Scene, props: Props, settings: Settings, progress: Callable[[int, int], None]
    ) -> None:
        self._world, self._props = scene.world, props
        self._joints = [(scene.joints[each.name], each) for each in props.spec.joints]
        self.fallen: set[int] = set()
        recorder = Recorder(scene, settings, rows=scene.recorded, after_step=self._stop_fallen)
        batches = []
        for batch in recorder:
            batches.append(batch)
            progress(recorder.steps_done, settings.step_limit)
        self.trajectory = path = Trajectory.join(batches)
        self.steps = recorder.steps_done

        self.distance, self.drop, self.turn = np.zeros((3, len(scene.names)))  # the most, by row
        rows = scene.recorded
        for batch in batches if rows else ():
            shift = props.centers(rows, batch.position, batch.orientation) - props.start[rows]
            turn = degrees_between(batch.orientation, path.orientation[:1])
            for most, now in (
                (self.distance, mathutil.length(shift)),
                (self.drop, mathutil.dot(shift, props.down)),
                (self.turn, turn),
            ):
                most[rows] = np.maximum(most[rows], now.max(axis=0, initial=0))
        self.moved = {*np.flatnonzero((self.distance > _SHIFT) | (self.turn > _TURN)).tolist()}
        last = path.frames(path.time >= path.time[-1] - _LAST_SECONDS)
        fast = _is_fast(scene.world, last.linear_velocity, last.angular_velocity).any(axis=0)
        self.stirring = {*np.compress(fast & path.awake[-1], rows).tolist()} - self.fallen

    def _stop_fallen(self) -> None:
        world, rows = self._world, self._props.rows
        if world.step_count % _FALL_CHECK_STEPS or not rows:
            return
        centers = self._props.centers(rows, world.position[rows], world.orientation[rows])
        out = self._props.is_out(rows, centers) & world.awake[rows].astype(bool)
        for row in np.compress(out, rows).tolist():
            if row not in self._props.anchored or not self._is_held(row):
                self.fallen.add(row)
                world.sleep(row)

    def _is_held(self, row: int) -> bool:
        """Tells whether joints still tie a prop to the level, below which it may then hang."""
        own = self._props.assembly[row]
        links = [
            (spec.a if spec.a in own else -1, spec.b if spec.b in own else -1)
            for joint, spec in self._joints
            if not joint.broken
        ]
        return -1 in connected([-1, *own], links)[row]


class _QuietRun:
    """The run in which only the suspects can move, and each only until it has.

    `movers` has each prop that moved of its own accord, and whether it was in free fall.
    `stirring` has those that kept their place but did not rest.
    """

    def __init__(
        self,
        props: Props,
        settings: Settings,
        suspects: list[int],
        wedged: Collection[int],
        steps: int,
    ) -> None:
        self._props, self._world = props, Scene(props.spec).world
        world = self._world
        world.sleep_enabled = True
        world.threads = settings.threads or world.threads
        self.movers: dict[int, bool] = {}
        self.stirring: set[int] = set()
        self._frozen: set[int] = set()
        for row, body in enumerate(props.spec.bodies):
            if body.moves and row not in props.assembly:
                world.set_motion_type(row, STATIC)
        self._freeze([*sorted(props.driven | props.anchored), *sorted(wedged)])

        start = world.orientation.copy()
        fall_time = sqrt(2 * _SHIFT / props.gravity) if props.gravity else 0.0
        self._fall_steps = ceil(fall_time / settings.dt) + 1
        rows = [row for row in suspects if row not in self._frozen]
        while rows and world.step_count < steps and not world.at_rest:
            world.step(settings.dt)
            turn = world.orientation[rows]
            shift = props.centers(rows, world.position[rows], turn) - props.start[rows]
            gone = (mathutil.length(shift) > _SHIFT) | (degrees_between(turn, start[rows]) > _TURN)
            if gone.any():
                self._blame(np.compress(gone, rows).tolist())
                rows = [row for row in rows if row not in self._frozen]
            if (steps - world.step_count) * settings.dt < _LAST_SECONDS and rows:
                fast = _is_fast(world, world.linear_velocity[rows], world.angular_velocity[rows])
                self.stirring.update(np.compress(fast, rows).tolist())
        self.stirring = {row for row in rows if row in self.stirring and world.awake[row]}

    def _blame(self, rows: list[int]) -> None:
        """Blames and freezes props that have just moved, but for those that another carried."""
        world, props = self._world, self._props
        together, blamed = set(rows), set()
        for row in rows:
            own = props.assembly[row]
            outside = [c for c in world.contacts_of(row) if props.assembly.get(c.other) is not own]
            depth = mathutil.dot(props.start[row], props.down)
            below = [c.other for c in outside if mathutil.dot(c.normal, props.down) > _RESTS_ON]
            carried = any(
                other in together and mathutil.dot(props.start[other], props.down) > depth
                for other in below
            )
            if not carried and own[0] not in blamed:
                blamed.add(own[0])
                falls = not outside or world.step_count <= self._fall_steps
                self.movers[row] = falls and len(own) == 1
        self._freeze(rows)

    def _freeze(self, rows: list[int]) -> None:
        for row in rows:
            for each in () if row in self._frozen else self._props.assembly[row]:
                self._world.set_motion_type(each, STATIC)
                self._frozen.add(each)


def _kept_moving(scene: Scene, props: Props) -> set[int]:
    """Returns the props that touch something that is meant to move, directly or through others."""
    world, moving = scene.world, set(scene.recorded)
    links = [(c.body, c.other) for c in world.contacts if {c.body, c.other} <= moving]
    links += [(row, group[0]) for row, group in props.assembly.items()]
    groups = connected(scene.recorded, links)
    fast = _is_fast(world, world.linear_velocity, world.angular_velocity)
    sources = {groups[row][0] for row in moving.difference(props.loose) if fast[row]}
    return {row for row in props.loose if groups[row][0] in sources}


def _falls_out(props: Props, row: int) -> Finding:
    text = "falls out of the level when it starts; put a floor under it, or check its filter"
    return props.finding("prop-falls-out", row, text, step=0)


def _moves(props: Props, row: int, run: _Run, falls: bool) -> Finding:
    cure = "when the level starts; let `omi-sim settle` place it, or make it static"
    if falls and run.drop[row] > _SHIFT:
        text = f"floats, and drops {run.drop[row]:.3g} m {cure}"
        return props.finding("prop-floating", row, text, step=0)
    text = f"moves {run.distance[row]:.3g} m and turns {run.turn[row]:.0f}° {cure}"
    return props.finding("prop-moves", row, text, step=0)


def _restless(scene: Scene, props: Props, row: int) -> Finding:
    world = scene.world
    speed, spin = mathutil.length([world.linear_velocity[row], world.angular_velocity[row]])
    text = (
        f"is not at rest after {world.time:.3g} s ({speed:.2g} m/s, {spin:.2g} rad/s), so it costs"
        " time in every step; give it damping, less restitution or a flat side"
    )
    place = world.center_of_mass(row)
    return props.finding("prop-restless", row, text, position=place, step=world.step_count)
