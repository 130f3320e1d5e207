"""Applies the `[[input]]` tables of a .sim.toml to a running scene."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._util.checks import Vec3
from ...contactevents import BodyRef
from ...diagnostics import InputError
from ...model import DYNAMIC, KINEMATIC
from ..select import select_bodies
from .inputs import CONTROLS, LOADS, MOVES, VELOCITIES, Input, steps_in
from .joint_inputs import JointInputs

if TYPE_CHECKING:
    from ..loading import Scene


class Timeline:
    """The schedule of calls on a scene's world that its inputs stand for.

    The constructor checks every input against the scene, so a mistake is reported before the run.
    """

    def __init__(self, scene: Scene, inputs: Iterable[Input], dt: float) -> None:
        self._scene, self._world, self._dt = scene, scene.world, dt
        # The calls to make: by step, and then by the JSON pointer of the input that they come from.
        self._calls: dict[int, dict[str, list[Callable[[], None]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._loads: dict[tuple[str, int], list[Vec3]] = defaultdict(list)  # by (kind, row)
        self._active_move: dict[int, Input] = {}  # by row, the move in progress
        self._control_source: dict[tuple[int, str], Input] = {}  # the last input to set a control
        self._to_be_removed: set[int] = set()  # the rows that the inputs planned so far remove
        self._joint_inputs = JointInputs(scene, dt)
        self.removed: dict[str, int] = {}  # by name, the last step of each body removed so far
        for index, entry in sorted(enumerate(inputs), key=lambda item: item[1].at):
            self._plan(entry, f"/input/{index}")
        self._steps = sorted(self._calls, reverse=True)

    @property
    def next_step(self) -> float:
        """The step count at which the next call is due, or infinity if none is left."""
        return min(self._steps[-1] if self._steps else math.inf, self._joint_inputs.next_step)

    def apply(self) -> None:
        """Makes the calls that are due at the world's current step count."""
        while self._steps and self._steps[-1] <= self._world.step_count:
            for pointer, calls in self._calls[self._steps.pop()].items():
                try:
                    for call in calls:
                        call()
                except ValueError as error:  # a value beyond the engine's limits
                    raise InputError(
                        "bad-input", f"the input is refused: {error}", pointer
                    ) from None
        if self._joint_inputs.next_step <= self._world.step_count:
            self._joint_inputs.advance()

    def _plan(self, entry: Input, pointer: str) -> None:
        start = self._world.step_count + max(0, steps_in(entry.at - self._world.time, self._dt))
        if entry.body is None:
            self._plan_joints(entry, start, pointer)
        else:
            bodies = select_bodies(self._scene, entry.body, f"{pointer}/body")
            for name, row in bodies.items():
                self._check_body(entry, name, row, pointer)
                self._plan_body(entry, row, start, pointer)

    def _plan_joints(self, entry: Input, start: int, pointer: str) -> None:
        names, calls = self._joint_inputs.plan(entry, pointer)
        for name in names:
            joint = self._scene.joints[name]
            if {joint.a, joint.b} & self._to_be_removed:
                raise InputError("bad-input", f"joint {name!r} has lost a body by then", pointer)
        self._calls[start][pointer] += calls

    def _check_body(self, entry: Input, name: str, row: int, pointer: str) -> None:
        """Raises InputError if the body is gone by then, or is of the wrong kind for the action."""
        if row in self._to_be_removed or not self._world.alive(BodyRef(row, 0)):
            message = f"{name!r} has been removed by {entry.at:g} s"
            raise InputError("bad-input", message, f"{pointer}/at")
        if (used := entry.given(*CONTROLS)) and name not in self._scene.vehicles:
            message = f"{used[0]} needs a vehicle, but {name!r} is not driven as one"
            raise InputError("bad-input", message, f"{pointer}/{used[0]}")
        body = self._scene.spec.bodies[row]
        kind = "animated" if body.animated else body.kind
        needs = {LOADS: [DYNAMIC], VELOCITIES: [DYNAMIC, KINEMATIC], MOVES: [KINEMATIC]}
        for actions, kinds in needs.items():
            if kind not in kinds and (used := entry.given(*actions)):
                message = f"{used[0]} needs a {' or '.join(kinds)} body, but {name!r} is {kind}"
                raise InputError("bad-input", message, f"{pointer}/{used[0]}")

    def _plan_body(self, entry: Input, row: int, start: int, pointer: str) -> None:
        world, now = self._world, self._calls[start][pointer]
        steps = max(1, steps_in(entry.duration or 0, self._dt))
        if entry.given(*VELOCITIES):
            now.append(partial(self._set_velocities, row, entry.velocity, entry.angular_velocity))
        if entry.impulse is not None:
            now.append(partial(world.apply_impulse, row, entry.impulse, entry.point))
        if entry.angular_impulse is not None:
            now.append(partial(world.apply_angular_impulse, row, entry.angular_impulse))
        for kind in entry.given("force", "torque"):
            load = getattr(entry, kind)
            now.append(partial(self._change_load, kind, row, list.append, load))
            if entry.duration is not None:
                release = partial(self._change_load, kind, row, list.remove, load)
                self._calls[start + steps][pointer].append(release)
        if entry.given(*MOVES):
            now.append(partial(self._begin_move, row, entry, steps))
            self._calls[start + steps][pointer].append(partial(self._end_move, row, entry))
        for control in entry.given(*CONTROLS):
            now.append(partial(self._set_control, row, control, entry))
            if entry.duration is not None:
                release = partial(self._release_control, row, control, entry)
                self._calls[start + steps][pointer].append(release)
        if entry.remove:
            now.append(partial(self._remove, row))
            self._to_be_removed.add(row)

    def _set_control(self, row: int, control: str, entry: Input) -> None:
        self._control_source[row, control] = entry
        self._activate(row, control, getattr(entry, control))

    def _release_control(self, row: int, control: str, entry: Input) -> None:
        if self._control_source[row, control] is entry:
            self._activate(row, control, (0, 0, 0))

    def _activate(self, row: int, control: str, value: Vec3) -> None:
        vehicle = self._scene.vehicles[self._scene.names[row]]
        vehicle.control(**{control.removesuffix("_activation"): value})

    def _remove(self, row: int) -> None:
        self._world.remove_body(row)
        self.removed[self._scene.names[row]] = self._world.step_count

    def _set_velocities(self, row: int, linear: Vec3 | None, angular: Vec3 | None) -> None:
        self._active_move.pop(row, None)
        if linear is not None:
            self._world.linear_velocity[row] = linear
        if angular is not None:
            self._world.angular_velocity[row] = angular

    def _change_load(self, kind: str, row: int, change: Callable[..., Any], load: Vec3) -> None:
        """Adds or removes one force or torque, and gives the body the sum of those that remain.

        The sum is taken afresh, so that no rounding error is left when the last one ends.
        """
        loads = self._loads[kind, row]
        change(loads, load)
        if self._world.bodies[row] is not None:
            getattr(self._world, f"set_{kind}")(row, sum(loads, np.zeros(3)))

    def _begin_move(self, row: int, move: Input, steps: int) -> None:
        world = self._world
        position = move.position or world.position[row]
        orientation = move.orientation or world.orientation[row]
        world.move_kinematic(row, position, orientation, steps * self._dt)
        self._active_move[row] = move

    def _end_move(self, row: int, move: Input) -> None:
        if self._active_move.get(row) is move and self._world.bodies[row] is not None:
            self._set_velocities(row, (0, 0, 0), (0, 0, 0))
