"""Runs a scene beside a copy with a quarter of the step, to see how long each body agrees.

This is a convergence test: a path that changes with the step depends on the step's error, or on
chaos that magnifies it. The two runs go in lockstep, so neither trajectory is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.checks import Floats
from ..diagnostics import InputError, NonFiniteState
from ..model import DYNAMIC, IDENTITY, ORIGIN
from ..scene._config.inputs import Input, steps_in
from ..scene._config.timeline import Timeline
from ..scene.colliders import ColliderSpec, colliders_key, support_distances
from ..scene.settings import Settings, prefix_errors
from ..world._stepping import SHORTEST_STEP
from .recorder import RunStopped
from .trajectory import degrees_between

if TYPE_CHECKING:
    from ..scene import Scene

REFINEMENT = 4  # steps of the second run in each step of the first
POSITION_TOLERANCE = 0.05  # as a fraction of a body's size
ANGLE_TOLERANCE = 5.0  # degrees: it moves the ends of a rod by about that share of its length
_SIZE_WITHOUT_EXTENT = 1.0  # m: a body with no collider has the inertia of a ball this wide


@dataclass(frozen=True)
class Agreement:
    """How well one body's paths in the two runs agree."""

    name: str  # the body's name
    node: int  # its glTF node
    agrees_for: float  # the seconds from the start for which the runs stay within tolerance
    parts_at_step: int | None  # the first step that ends out of tolerance, or None
    tolerance: float  # the distance allowed for this body, in metres
    distance: float  # the largest distance between the runs, in metres
    angle: float  # the largest angle between them, in degrees
    final_distance: float  # the distance at the end, in metres
    final_angle: float  # the angle at the end, in degrees


@dataclass(frozen=True)
class Verification:
    """The result of comparing a run with a second that has shorter steps.

    Steps are counted as those of the first run.
    """

    dt: float  # the second run's step, in seconds
    time: float  # the seconds that were compared
    position_tolerance: float  # the distance allowed, as a fraction of each body's size
    angle_tolerance: float  # the angle allowed, in degrees
    agreeing: int  # how many bodies agree throughout
    bodies: list[Agreement]  # the dynamic and kinematic ones; the first to diverge comes first
    stopped: str | None  # why the second run ended early, if it did

    @property
    def parted(self) -> list[Agreement]:
        """The bodies that do not agree throughout, earliest first."""
        return [body for body in self.bodies if body.parts_at_step is not None]


class Verifier:
    """Steps `refined`, a fresh copy of `scene`, beside it with shorter steps, and compares them.

    Call `follow` after each of the scene's steps, and `finish` at the end.
    """

    def __init__(self, scene: Scene, refined: Scene, settings: Settings) -> None:
        self._dt = settings.dt / REFINEMENT
        if self._dt < SHORTEST_STEP:
            least = REFINEMENT * SHORTEST_STEP
            message = f"dt must be at least {least:g} s to verify a run, not {settings.dt:g}"
            raise InputError("cannot-verify", message)
        _check_alike(scene, refined)
        self._scene, self._refined, self._settings = scene, refined, settings
        with prefix_errors(settings.path):
            self._timeline = Timeline(
                refined, _snapped_to_steps(settings.input, settings.dt), self._dt
            )
        if settings.sleep is not None:
            refined.world.sleep_enabled = settings.sleep
        if settings.threads is not None:
            refined.world.threads = settings.threads
        bodies = [scene.spec.bodies[row] for row in scene.recorded]
        self._rows = np.array(scene.recorded, int)
        self._dynamic = np.array([body.kind == DYNAMIC for body in bodies], bool)
        self._centres, sizes = _centres_and_sizes([b.colliders or b.triggers for b in bodies])
        self._tolerances = POSITION_TOLERANCE * sizes
        self._steps = 0
        self._parts_at = np.zeros(len(bodies), int)  # 0 while a body agrees
        self._latest = np.zeros((2, len(bodies)))  # metres and degrees between the runs
        self._largest = self._latest.copy()
        self._stopped: str | None = None

    def follow(self) -> None:
        """Takes the copy through the step that the scene has just taken, and compares them."""
        self._step(np.ones_like(self._dynamic))

    def finish(self, progress: Callable[[int, int], None] | None = None) -> Verification:
        """Returns the result. If the scene ended by coming to rest, the copy runs on to its own."""
        limit = self._settings.step_limit
        if self._settings.until_rest and self._steps == self._scene.world.step_count:
            while self._steps < limit and not (self._stopped or self._refined.world.at_rest):
                self._step(self._dynamic)  # a kinematic body may still be moving
                if progress:
                    progress(self._steps, limit)
        bodies = sorted(
            map(self._agreement, range(len(self._rows))),
            key=lambda body: body.parts_at_step or np.inf,
        )
        return Verification(
            dt=self._dt,
            time=self._steps * self._settings.dt,
            position_tolerance=POSITION_TOLERANCE,
            angle_tolerance=ANGLE_TOLERANCE,
            agreeing=int((self._parts_at == 0).sum()),
            bodies=bodies,
            stopped=self._stopped,
        )

    def _step(self, compared: NDArray[np.bool_]) -> None:
        """Advances the copy by one of the scene's steps, and compares the bodies in the mask."""
        if self._stopped:
            return
        try:
            for _ in range(REFINEMENT):
                self._timeline.apply()
                self._refined.step(self._dt)
        except NonFiniteState as error:
            name = self._refined.names[error.body]
            self._stopped = str(RunStopped(error.body, self._steps + 1, name))
            return
        self._steps += 1
        if self._timeline.removed:
            bodies = self._refined.world.bodies
            compared = compared & [bodies[row] is not None for row in self._rows.tolist()]
        (centres, orientations), (refined_centres, refined_orientations) = map(
            self._poses, (self._scene, self._refined)
        )
        errors = (
            mathutil.length(centres - refined_centres),
            degrees_between(orientations, refined_orientations),
        )
        np.copyto(self._latest, errors, where=compared)
        np.maximum(self._largest, self._latest, out=self._largest)
        distances, angles = self._latest
        apart = (distances > self._tolerances) | (angles > ANGLE_TOLERANCE)
        self._parts_at[apart & (self._parts_at == 0)] = self._steps

    def _poses(self, scene: Scene) -> tuple[Floats, Floats]:
        """Returns the bodies' centres and orientations. An origin may be far from its shape."""
        frame = scene.world.frame(self._rows)
        orientations = frame.orientation[0]
        return frame.position[0] + mathutil.quat_rotate(orientations, self._centres), orientations

    def _agreement(self, index: int) -> Agreement:
        row, parts_at = self._rows[index], int(self._parts_at[index])
        return Agreement(
            self._scene.names[row],
            self._scene.nodes[row],
            (parts_at - 1 if parts_at else self._steps) * self._settings.dt,
            parts_at or None,
            float(self._tolerances[index]),
            *self._largest[:, index].tolist(),
            *self._latest[:, index].tolist(),
        )


def _check_alike(scene: Scene, refined: Scene) -> None:
    """Raises InputError unless these are two separate scenes in the same initial state."""
    worlds = scene.world, refined.world
    if (
        scene.world is refined.world
        or any(world.step_count for world in worlds)
        or scene.names != refined.names
        or len({world.state_hash() for world in worlds}) > 1
    ):
        message = "verifying needs two scenes that start alike and have not run; load both afresh"
        raise InputError("cannot-verify", message)


def _snapped_to_steps(inputs: Sequence[Input], dt: float) -> list[Input]:
    """Returns the inputs with the times and durations that they have at a step of `dt`.

    An input acts at the next step's start and lasts whole steps, so shorter steps would change it.
    """
    rounded = []
    for given in sorted(inputs, key=lambda each: each.at):  # rounding must not reorder them
        times = {"at": steps_in(given.at, dt) * dt}
        if given.given("duration", "position", "orientation"):
            times["duration"] = max(1, steps_in(given.duration or 0, dt)) * dt
        rounded.append(given.replaced(**times))
    return rounded


def _centres_and_sizes(bodies: Sequence[tuple[ColliderSpec, ...]]) -> tuple[Floats, Floats]:
    """Returns the centre and longest side of each body's bounding box, in the body's frame."""
    centres, sizes = np.zeros((len(bodies), 3)), np.zeros(len(bodies))
    directions = np.vstack([np.eye(3), -np.eye(3)])
    extents: dict[Any, Floats] = {}
    for index, parts in enumerate(bodies):
        if parts:
            if (key := colliders_key(parts)) not in extents:
                frames = [(ORIGIN, IDENTITY)] * len(parts)
                extents[key] = support_distances(parts, frames, directions)
            above, below = extents[key].reshape(2, 3)
            centres[index], sizes[index] = (above - below) / 2, (above + below).max()
    return centres, np.where(sizes > 0, sizes, _SIZE_WITHOUT_EXTENT)
