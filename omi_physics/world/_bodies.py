"""A world's bodies: adding and removing them, their columns, and pushing them about."""

from __future__ import annotations

import heapq
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import checks, model
from .._core import editing, queries
from ..checks import FieldError, Floats, Vec
from ..contactevents import BodyRef
from ..massprops import MassProperties
from ._tables import Part, WorldTables

_STATIC = model.Motion(type=model.STATIC)
_MODES = {name: number for number, name in enumerate(model.MOTION_TYPES)}


class BodyRecord(NamedTuple):
    """What a body was added with. Its state is in the world's columns."""

    motion: model.Motion
    collider: model.Collider | None
    trigger: model.Trigger | None
    handle: Any
    parent: int  # the body that it follows, or -1
    mass: MassProperties
    sensor: bool


class _Column:
    """An array with a row for each body. Writes to it take effect, and wake the body.

    Adding bodies may replace the array, so take it from the world again afterwards.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, world: WorldBodies, owner: type | None = None) -> NDArray[Any]:
        if world is None:
            return self
        with world._lock:
            return world._engine.lend(self.name)

    def __set__(self, world: WorldBodies, values: Any) -> None:
        self.__get__(world)[...] = values


class _Derived:
    """A read-only array of something that each body was added with."""

    def __init__(self, read: Callable[[BodyRecord], Any], dtype: DTypeLike, absent: Any) -> None:
        self.read, self.dtype, self.absent = read, dtype, absent

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, world: WorldBodies, owner: type | None = None) -> NDArray[Any]:
        if world is None:
            return self
        with world._lock:
            if self.name not in world._derived:
                values = [self.read(body) if body else self.absent for body in world.bodies]
                array = np.array(values, self.dtype).reshape(-1, *np.shape(self.absent))
                array.flags.writeable = False
                world._derived[self.name] = array
            return world._derived[self.name]

    def __set__(self, world: WorldBodies, values: Any) -> None:
        raise AttributeError(f"{self.name} is read-only")


def _index_column(holder: str, name: str) -> _Derived:
    return _Derived(lambda body: getattr(getattr(body, holder), name, -1), np.int32, -1)


def _inverse(body: BodyRecord, value: float) -> float:
    return 1 / value if body.motion.type == model.DYNAMIC and value > 0 else 0.0


class WorldBodies(WorldTables):
    position = _Column()  # of the origin
    orientation = _Column()
    linear_velocity = _Column()  # of the centre of mass
    angular_velocity = _Column()
    force = _Column()  # stands until it is changed
    torque = _Column()
    gravity_factor = _Column()
    linear_damping = _Column()
    angular_damping = _Column()
    quadratic_drag = _Column()
    awake = _Column()

    motion_type = _Derived(lambda body: _MODES[body.motion.type], np.int8, 0)  # of MOTION_TYPES
    mass = _Derived(lambda body: body.mass.mass, np.float64, 0)
    inv_mass = _Derived(lambda body: _inverse(body, body.mass.mass), np.float64, 0)
    inv_inertia = _Derived(  # about the principal axes
        lambda body: [_inverse(body, moment) for moment in body.mass.moments], np.float64, (0, 0, 0))
    collider_shape = _index_column("collider", "shape")
    collider_material = _index_column("collider", "physicsMaterial")
    collider_filter = _index_column("collider", "collisionFilter")
    trigger_shape = _index_column("trigger", "shape")
    trigger_filter = _index_column("trigger", "collisionFilter")

    def _start(self) -> None:
        super()._start()
        self.bodies: list[BodyRecord | None] = []  # None where one was removed
        self._generations: list[int] = []
        self._vacant: list[int] = []  # a heap
        self._flagged: set[int] = set()
        self._followers: dict[int, int] = {}
        self._derived: dict[str, NDArray[Any]] = {}

    def add_body(
        self,
        motion: model.Motion | None = None,
        collider: model.Collider | None = None,
        trigger: model.Trigger | None = None,
        position: Vec = (0, 0, 0),
        orientation: Vec = (0, 0, 0, 1),
        handle: Any = None,
        report_contacts: bool = False,
        sensor: bool = False,
    ) -> int:
        """Returns the body's row. With no `motion` it is static."""
        motion = motion or _STATIC
        position = checks.place("position", position)
        orientation = checks.quaternion("orientation", orientation)
        with self._lock:
            parts = self._colliders_of(motion, collider, trigger)
            mass = self._mass_of(motion, collider.shape if collider else -1)
            row = self._vacant[0] if self._vacant else len(self.bodies)
            editing.add_body(
                self._engine, row, _MODES[motion.type], position, orientation, motion, mass, parts,
                motion.linearDamping or self.default_linear_damping,
                motion.angularDamping or self.default_angular_damping, sensor, report_contacts)
            if self._vacant:
                heapq.heappop(self._vacant)
            else:
                self.bodies.append(None)
                self._generations.append(0)
            if report_contacts:
                self._flagged.add(row)
            self._record(row, BodyRecord(motion, collider, trigger, handle, -1, mass, sensor))
            return row

    def attach(self, i: int, parent: int) -> None:
        """Makes `i`, a body with no collider, follow `parent` rigidly: a trigger that moves."""
        with self._lock:
            i, parent = self._row(i), self._row(parent, "parent")
            if self._body(i).collider is not None or self._body(i).motion.type == model.DYNAMIC:
                raise FieldError("i", "must be a body with no collider that is not dynamic")
            if i == parent or i in self._followers or i in self._followers.values():
                raise FieldError("i", "is already attached, or has bodies attached to it")
            editing.attach(self._engine, i, parent)
            self._followers[i] = parent
            self._record(i, self._body(i)._replace(parent=parent))

    def _remove(self, i: int) -> None:
        for follower, parent in list(self._followers.items()):
            if i in (follower, parent):
                editing.detach(self._engine, follower)
                del self._followers[follower]
                self._record(follower, self._body(follower)._replace(parent=-1))
        editing.remove_body(self._engine, i)
        self._record(i, None)
        self._generations[i] += 1
        self._flagged.discard(i)
        heapq.heappush(self._vacant, i)

    @property
    def body_count(self) -> int:
        """The number of rows, those of removed bodies included."""
        return len(self.bodies)

    @property
    def live_body_count(self) -> int:
        return len(self.bodies) - len(self._vacant)

    def ref(self, i: int) -> BodyRef:
        i = self._row(i)
        return BodyRef(i, self._generations[i])

    def alive(self, ref: BodyRef) -> bool:
        return (0 <= ref.index < len(self.bodies) and self.bodies[ref.index] is not None
                and self._generations[ref.index] == ref.generation)

    def handle_of(self, ref: BodyRef) -> Any:
        """The handle that the body was added with, or None if it is gone."""
        with self._lock:
            return self._body(ref.index).handle if self.alive(ref) else None

    def is_sensor(self, i: int) -> bool:
        return self._body(i).sensor

    def mass_properties(self, i: int) -> MassProperties:
        return self._body(i).mass

    def dynamic_mask(self) -> NDArray[np.bool_]:
        return np.asarray(self.motion_type == _MODES[model.DYNAMIC])

    @property
    def aabb_min(self) -> Floats:
        with self._lock:
            return np.asarray(queries.bounds(self._engine)[0])

    @property
    def aabb_max(self) -> Floats:
        with self._lock:
            return np.asarray(queries.bounds(self._engine)[1])

    def overlaps(self) -> list[tuple[int, int, float]]:
        """The pairs of bodies that would collide and that overlap now, with the depth."""
        with self._lock:
            return sorted((a, b, depth) for (a, b), depth in queries.overlaps(self._engine).items())

    def place_body(
        self, i: int, position: Vec | None = None, orientation: Vec | None = None,
        margin: float = 0.05,
    ) -> None:
        """Moves a body at once, keeping its velocity. What it touched, or now touches, wakes."""
        place = None if position is None else checks.place("position", position)
        turn = None if orientation is None else checks.quaternion("orientation", orientation)
        if place:
            self._write("position", i, place)
        if turn:
            self._write("orientation", i, turn)

    def move_kinematic(self, i: int, position: Vec, orientation: Vec, dt: float) -> None:
        """Sets the velocities that bring the body to that pose in `dt`, carrying what is on it."""
        dt = checks.positive("dt", dt)
        with self._lock:
            editing.steer(self._engine, self._row(i), checks.place("position", position),
                          checks.quaternion("orientation", orientation), dt)

    def apply_impulse(self, i: int, impulse: Vec, point: Vec | None = None) -> None:
        """In N·s, at the centre of mass or at a point in the world."""
        with self._lock:
            editing.push(self._engine, self._row(i), checks.vector("impulse", impulse), model.ORIGIN,
                         None if point is None else checks.place("point", point))

    def apply_angular_impulse(self, i: int, impulse: Vec) -> None:
        with self._lock:
            editing.push(self._engine, self._row(i), model.ORIGIN,
                         checks.vector("impulse", impulse), None)

    def set_force(self, i: int, force: Vec) -> None:
        self._write("force", i, checks.vector("force", force))

    def set_torque(self, i: int, torque: Vec) -> None:
        self._write("torque", i, checks.vector("torque", torque))

    def set_exact_rotation(self, i: int, exact: bool = True) -> None:
        """Every body turns through its whole angle already, so this changes nothing."""
        self._row(i)

    def wake(self, i: int) -> None:
        with self._lock:
            editing.wake_body(self._engine, self._row(i))

    def set_sleep(
        self, i: int, linear: float | None = None, angular: float | None = None,
        after: float | None = None,
    ) -> None:
        """Gives the body its own thresholds; one left out is the world's as of now."""
        with self._lock:
            editing.set_sleep(
                self._engine, self._row(i),
                checks.number("linear", self.sleep_linear_speed if linear is None else linear, 0),
                checks.number("angular", self.sleep_angular_speed if angular is None else angular, 0),
                checks.number("after", self.sleep_time if after is None else after, 0, infinite=True))

    def _write(self, column: str, i: int, value: Any) -> None:
        with self._lock:
            self._engine.write(column, self._row(i), value)

    def _row(self, i: int, name: str = "body") -> int:
        row = operator.index(i)
        if not 0 <= row < len(self.bodies) or self.bodies[row] is None:
            raise IndexError(f"{name} {row} is not in the world")
        return row

    def _body(self, i: int) -> BodyRecord:
        body = self.bodies[self._row(i)]
        assert body is not None
        return body

    def _record(self, row: int, body: BodyRecord | None) -> None:
        self.bodies[row] = body
        self._derived.clear()

    def _colliders_of(
        self, motion: model.Motion, collider: model.Collider | None, trigger: model.Trigger | None
    ) -> list[Part]:
        parts = []
        if collider is not None:
            parts = self._parts_of(collider.shape, collider.physicsMaterial,
                                   collider.collisionFilter, False, motion.type == model.DYNAMIC)
        if trigger is not None:
            parts = parts + self._parts_of(trigger.shape, -1, trigger.collisionFilter, True, False)
        return parts
