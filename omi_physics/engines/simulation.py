"""Steps a world through a `Stepper`, and copies the results into the world's columns."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import mathutil, model
from .._core.api import body_queries, spatial_queries
from .._util.checks import FARTHEST, Floats, Vec, Vec3
from ..diagnostics import NonFiniteState
from ..joints import SixAxisJoint
from ..world import PhysicsWorld
from ..world._body_records import MOTION_CODES, STATE_COLUMNS
from ..world._events import EventSink
from ..world._simulation import Hit, Simulation
from .events import EventTracker
from .interface import Stepper
from .rays import hits_as_arrays, query_predicate
from .sync import EngineSync


class ForeignSimulation(Simulation):
    """The simulation part of a ForeignWorld.

    The world's core is never stepped. It mirrors the other engine's poses and velocities, so that
    columns, impulses and shape queries work as in any world.
    """

    simd = "unknown"

    def __init__(self, world: PhysicsWorld, stepper: Stepper) -> None:
        self._world, self._internals = world, world._internals
        self.stepper, self.capabilities = stepper, stepper.capabilities
        self.sync, self._tracker = EngineSync(world, stepper), EventTracker(world)
        self._step_count, self._time = 0, 0.0
        self._asleep: set[int] = set()
        self._offsets: dict[int, tuple[Floats, Floats]] = {}  # each attached body's, in its parent
        self._last_step = (world.frame([]),) * 2  # the state before it and after it

    @property
    def time(self) -> float:
        return self._time

    @property
    def step_count(self) -> int:
        return self._step_count

    def step(self, dt: float, report: EventSink) -> None:
        world = self._world
        self._send_changes()
        rows = np.arange(world.body_count)
        before = world.frame(rows)
        forces = self._internals.forces.take()
        self._send_forces(forces)
        self.stepper.step(dt)
        self._send_forces(dict.fromkeys(forces, (0.0,) * 6))
        self._step_count, self._time = self._step_count + 1, self._time + dt
        diverged_body = self._read_back()
        self._last_step = before, world.frame(rows)
        if world.contact_reporting == "off":
            self._tracker.clear()
        else:
            report([*self._tracker.contact_events(self.stepper.touches(), before),
                    *self._tracker.trigger_events(self._trigger_overlaps())])
        if diverged_body >= 0:
            raise NonFiniteState(diverged_body, self._step_count)

    def needs_python(self) -> bool:
        return True

    def awake(self) -> NDArray[np.bool_]:
        world = self._world
        moving = world.linear_velocity.any(axis=1) | world.angular_velocity.any(axis=1)
        awake = world.dynamic_mask().copy()
        awake[list(self._asleep)] = False
        awake |= moving & (world.motion_type != MOTION_CODES[model.STATIC])
        awake.flags.writeable = False
        return awake

    def at_rest(self) -> bool:
        return not (self.awake() & self._world.dynamic_mask()).any()

    def wake(self, row: int) -> None:
        self._send_changes()
        velocity = tuple(self._world.linear_velocity[row].tolist())
        self.stepper.write(row, "linear_velocity", velocity)  # any write wakes the body
        self._asleep.discard(row)

    def interpolated_poses(self, alpha: float) -> tuple[Floats, Floats]:
        position, orientation = body_queries.interpolated_poses(self._internals.engine, 1.0)
        before, after = self._last_step
        count = after.position.shape[1]
        # A body that has been placed or added since the step is drawn where it is now.
        rows = np.flatnonzero((position[:count] == after.position[0]).all(axis=1))
        position[rows] += (before.position[0, rows] - position[rows]) * (1 - alpha)
        orientation[rows] = mathutil.quat_slerp(
            orientation[rows], before.orientation[0, rows], 1 - alpha)
        return position, orientation

    def cast_ray(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        internals, skipped = self._internals, set(skip)
        self._send_changes()
        hit = self.stepper.cast_ray(start, direction, reach, query_predicate(skipped, filter))
        if hit is None:
            return None
        # Engines rebuild meshes as they like, so the triangle's index comes from our own core.
        own = spatial_queries.nearest_hit(
            internals.engine, start, direction, reach, *internals.query_filter(skipped, filter))
        triangle = own[4] if own and (own[0], own[5]) == (hit.body, hit.part) else -1
        point = np.add(start, np.multiply(direction, hit.distance))
        normal = np.array(hit.normal) if hit.distance else np.negative(direction)
        return hit.body, hit.distance, point, normal, triangle, hit.part

    def cast_ray_all(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> list[Hit]:
        hits, passed = [], set(skip)
        while hit := self.cast_ray(start, direction, reach, passed, filter):
            hits.append(hit)
            passed.add(hit[0])
        return hits

    def cast_rays(
        self, starts: Floats, directions: Floats, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        return hits_as_arrays(self.cast_ray, starts, directions, reach, set(skip), filter)

    def body_attached(self, row: int, parent: int) -> None:
        world = self._world
        inverse = mathutil.quat_conjugate(world.orientation[parent])
        self._offsets[row] = (
            mathutil.quat_rotate(inverse, world.position[row] - world.position[parent]),
            mathutil.quat_mul(inverse, world.orientation[row]),
        )

    def removal_events(self, row: int) -> list[Any]:
        return self._tracker.removal_events(row)

    def body_removed(self, row: int) -> None:
        self.sync.remove_body(row)
        self._asleep.discard(row)
        self._offsets = {child: offset for child, offset in self._offsets.items()
                         if child != row and self._internals.body(child).parent >= 0}

    def shape_changed(self, row: int) -> None:
        self.sync.resend_body(row)

    def joint_changed(self, joint: SixAxisJoint) -> None:
        self.sync.remove_joint(joint)

    def _send_changes(self) -> None:
        """Brings the engine up to date, and warns the world's caller of each approximation."""
        for message in dict.fromkeys(map(str, self.sync.update())):
            warnings.warn(message, stacklevel=4)

    def _send_forces(self, forces: dict[int, tuple[float, ...]]) -> None:
        """Sets each body's force and torque in the engine to its columns' plus these."""
        for row, wrench in forces.items():
            for name, extra in (("force", wrench[:3]), ("torque", wrench[3:])):
                total = self._internals.read(name, row) + extra
                self.stepper.write(row, name, tuple(total.tolist()))

    def _read_back(self) -> int:
        """Copies the engine's state into the columns. Returns a row that diverged_body, or -1."""
        world, bodies = self._world, self.sync.bodies
        rows = np.array([row for row in bodies if bodies[row].motion.type != model.STATIC], int)
        read = [self.stepper.read(row) for row in rows.tolist()]
        self._asleep = {
            row for row, (_, awake) in zip(rows.tolist(), read, strict=True) if not awake
        }
        state = np.array([numbers for numbers, _ in read]).reshape(-1, 13)
        finite = (np.abs(state) <= FARTHEST).all(axis=1)
        columns = np.split(state[finite], (3, 7, 10), axis=1)
        for name, values in zip(STATE_COLUMNS, columns, strict=False):
            getattr(world, name)[rows[finite]] = values
        for row, offset in self._offsets.items():
            world.place_body(row, *self._to_world(self._internals.body(row).parent, *offset))
        self.sync.mark_columns_sent()
        for row in rows[~finite].tolist():  # these stay where the step found them, at rest
            world.linear_velocity[row] = world.angular_velocity[row] = 0
            for name in STATE_COLUMNS[:4]:
                self.stepper.write(row, name, tuple(getattr(world, name)[row].tolist()))
        return min(rows[~finite].tolist(), default=-1)

    def _to_world(self, row: int, position: Vec, orientation: Vec) -> tuple[Floats, Floats]:
        """Converts a pose from a body's frame to world coordinates."""
        rotation = self._world.orientation[row]
        return (
            self._world.position[row] + mathutil.quat_rotate(rotation, position),
            mathutil.quat_mul(rotation, orientation),
        )

    def _trigger_overlaps(self) -> Iterator[tuple[int, int]]:
        """Yields (trigger, other) for each body that is in a trigger and is not static."""
        for row, pieces in self.sync.triggers.items():
            for piece in pieces:
                position, orientation = self._to_world(row, piece.position, piece.orientation)
                placed = piece._replace(position=position, orientation=orientation)
                accepts = query_predicate({row, self._internals.body(row).parent}, piece.filter)
                for other in self.stepper.overlapping(placed, accepts):
                    if self._internals.body(other).motion.type != model.STATIC:
                        yield row, other
