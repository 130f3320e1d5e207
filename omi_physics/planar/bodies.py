"""The first layer of PhysicsWorld2D: adding and removing bodies, areas and joints."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import astuple
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .. import mathutil, model
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, Vec3
from ..contactevents import BodyRef, PairPreview, Verdict
from ..gravity import GravityVolume, TriggerRegion
from ..joints import JointCoupling
from ..world import PhysicsWorld
from ..world._participants import SnapshotParticipant
from ..world._tables import IndexedTable
from .columns import Column, Columns
from .joints import Joint2D
from .plane import quat_of, to_3d
from .shapes import Circle, Shape2D, checked_shape

AnyJoint = TypeVar("AnyJoint", bound=Joint2D)

# The cosine of 85°. A contact normal further than that from a platform's direction does not block.
_ONE_WAY_COSINE = 0.0872


class MassModel(NamedTuple):
    """What a body's centre of mass and moment of inertia are computed from."""

    shape: Shape2D | None
    own_moment: bool  # whether the moment was given, so that a new shape leaves it alone

    def mass_for(self, density: float) -> float:
        """Returns the mass for a density by area."""
        area = 0.0 if self.shape is None else checked_shape(self.shape).spread().area
        if not area > 0:
            raise FieldError("density", "needs a shape that has an area")
        return checks.positive("density", density) * area

    def center_and_moment(self, mass: float, unit: float) -> tuple[Vec3, float]:
        """Returns the centre of mass in 3D, and the moment. No shape counts as a 1 m disc."""
        shape = Circle(unit / 2) if self.shape is None else checked_shape(self.shape)
        _, middle, gyration = shape.spread()
        moment = checks.number("mass", mass, 0, infinite=True) * gyration
        return to_3d("shape", middle, unit), moment or inf


class Bodies2D(SnapshotParticipant):
    """Holds the 3D world, `core`, and adds 2D bodies, areas and joints to it."""

    _STATE = ("_one_way", "_mass_models")

    position = Column("The (N, 2) positions of the bodies' origins.")
    angle = Column("Each body's angle in radians from X towards Y, between −π and π.")
    linear_velocity = Column("The (N, 2) velocities of the centres of mass.")
    angular_velocity = Column("Each body's angular velocity, in rad/s.")
    force = Column("The (N, 2) forces that act in every step until they are changed.")
    torque = Column("The torque on each body, which acts in every step until it is changed.")
    gravity_factor = Column("The factor by which gravity is multiplied for each body.")
    linear_damping = Column("The rate, in 1/s, at which each body's linear velocity decays.")
    angular_damping = Column("The rate, in 1/s, at which each body's angular velocity decays.")
    awake = Column("Whether each body is awake. Writing to it wakes a body or puts it to sleep.")

    def __init__(
        self,
        gravity: Vec | None = None,
        units_per_metre: float = 1.0,
        *,
        fixed_dt: float = 1 / 60,
        sleep_enabled: bool = True,
    ) -> None:
        self._unit = checks.positive("units_per_metre", units_per_metre)
        self.core = PhysicsWorld(fixed_dt=fixed_dt, sleep_enabled=sleep_enabled)
        if gravity is not None:
            self.core.gravity = self._field(gravity)
        self._columns = Columns(self.core, self._unit)
        self._one_way: dict[int, Vec3] = {}  # in the platform's frame
        self._mass_models: dict[int, MassModel] = {}  # areas have none
        self._register(self.core)

    @property
    def units_per_metre(self) -> float:
        """How many of the world's units of length make a metre."""
        return self._unit

    @property
    def gravity(self) -> tuple[float, float]:
        """The acceleration of gravity, in the world's units per s². It may be assigned."""
        x, y, _ = np.multiply(self.core.gravity.direction, self.core.gravity.gravity * self._unit)
        return float(x), float(y)

    @gravity.setter
    def gravity(self, acceleration: Vec) -> None:
        self.core.gravity = self._field(acceleration)

    @property
    def mass(self) -> Floats:
        """Each body's mass, in kg. It is read-only."""
        return self.core.mass

    def add_body(
        self,
        shape: Shape2D | None,
        position: Vec = (0, 0),
        angle: float = 0.0,
        *,
        type: str = model.DYNAMIC,
        mass: float = 1.0,
        density: float | None = None,
        moment: float | None = None,
        linear_velocity: Vec = (0, 0),
        angular_velocity: float = 0.0,
        material: model.Material | None = None,
        filter: model.CollisionFilter | None = None,
        gravity_factor: float = 1.0,
        linear_damping: float = 0.0,
        angular_damping: float = 0.0,
        one_way: Vec | None = None,
        handle: Any = None,
    ) -> int:
        """Adds a body, and returns its row.

        Its centre of mass is the shape's, and so is its moment of inertia unless `moment` is given.
        An infinite moment keeps it from turning. A `density`, by area, sets its mass. With
        `one_way`, a direction in the body's own frame, it stops only what comes from that side.
        """
        unit, masses = self._unit, MassModel(shape, moment is not None)
        side = None if one_way is None else checks.direction("one_way", to_3d("one_way", one_way))
        mass = mass if density is None else masses.mass_for(density)
        center, natural_moment = masses.center_and_moment(mass, unit)
        motion = model.Motion(
            type,
            mass,
            center,
            self._inertia(natural_moment if moment is None else moment),
            model.IDENTITY,
            to_3d("linear_velocity", linear_velocity, unit),
            (0, 0, checks.number("angular_velocity", angular_velocity)),
            gravity_factor,
            linear_damping,
            angular_damping,
        )
        with self._in_core() as core, self._indices(shape, material, filter) as indices:
            collider = model.Collider(*indices) if shape else None
            row = core.add_body(
                motion, collider, None, to_3d("position", position, unit), quat_of(angle), handle
            )
            core.set_locks(row, translation=(False, False, True), rotation=(True, True, False))
            self._mass_models[row] = masses
            if side:
                self._one_way[row] = side
                core.report_contacts(row)
                self._enable_one_way()
        return row

    def add_area(
        self,
        shape: Shape2D,
        position: Vec = (0, 0),
        angle: float = 0.0,
        *,
        filter: model.CollisionFilter | None = None,
        parent: int | None = None,
        gravity: Vec | None = None,
        point_gravity: float | None = None,
        handle: Any = None,
    ) -> int:
        """Adds an area, a trigger that reports the moving bodies in it, and returns its row.

        It follows `parent` if it has one. `gravity`, in its own frame, and `point_gravity`, towards
        its origin, add to the world's for the bodies in it.
        """
        fields = [] if gravity is None else [self._field(gravity)]
        if point_gravity is not None:
            pull = checks.number("point_gravity", point_gravity) / self._unit
            fields.append(model.Gravity(model.POINT, pull))
        with self._in_core() as core, self._indices(checked_shape(shape), filter) as indices:
            carrier = None if parent is None else core.ref(parent).index
            trigger = model.Trigger(*indices)
            row = core.add_body(
                None, None, trigger, to_3d("position", position, self._unit), quat_of(angle), handle
            )
            if carrier is not None:
                core.attach(row, carrier)
            for field in fields:
                core.add_gravity_volume(GravityVolume(field, TriggerRegion(row)))
        return row

    def remove_body(self, i: int) -> None:
        """Removes a body or an area, with its joints. Its row will be reused."""
        with self._in_core() as core:
            self._mass_models.pop(i, None)
            self._one_way.pop(i, None)
            core.remove_body(i)

    def add_joint(self, joint: AnyJoint) -> AnyJoint:
        """Adds a joint from `omi_physics.planar`, and returns it."""
        with self._in_core() as core:
            if not isinstance(joint, Joint2D):
                raise FieldError("joint", f"must be a joint of omi_physics.planar, not {joint!r}")
            if joint._world() is not None:
                raise FieldError("joint", "is already in a world")
            joint._unit = self._unit
            return core.add_joint_constraint(joint)

    def remove_joint(self, joint: Joint2D) -> None:
        """Removes a joint. Does nothing if it has broken, or was removed with one of its bodies."""
        with self._in_core() as core:
            core.remove_joint_constraint(joint)

    def add_coupling(self, coupling: JointCoupling) -> JointCoupling:
        """Ties two pin joints together, as gears are. Returns the coupling with its offset."""
        with self._in_core() as core:
            return core.add_coupling(coupling)

    def remove_coupling(self, coupling: JointCoupling) -> None:
        """Removes a coupling. Does nothing if it has gone already, as it does with either joint."""
        with self._in_core() as core:
            core.remove_coupling(coupling)

    def ref(self, i: int) -> BodyRef:
        """Returns a reference to a body, which will not match a later body in the same row."""
        return self.core.ref(i)

    def alive(self, ref: BodyRef) -> bool:
        """Returns whether the body that `ref` refers to is still in the world."""
        return self.core.alive(ref)

    def handle_of(self, ref: BodyRef) -> Any:
        """Returns the handle that a body was added with, or None if it has been removed."""
        return self.core.handle_of(ref)

    def _in_core(self) -> AbstractContextManager[PhysicsWorld]:
        """Returns a context that locks the 3D world, and keeps the columns in agreement with it."""
        return self._columns.synchronized()

    def _inertia(self, moment: float) -> Vec3:
        """Returns 3D principal moments for a 2D one. The locks leave only the third in use."""
        inertia = checks.positive("moment", moment, infinite=True) / (self._unit * self._unit)
        return inertia, inertia, inertia

    def _field(self, acceleration: Vec) -> model.Gravity:
        pull = to_3d("gravity", acceleration, self._unit)
        direction = checks.direction("gravity", pull) if any(pull) else model.Gravity.direction
        return model.Gravity(gravity=float(mathutil.length(pull)), direction=direction)

    @contextmanager
    def _indices(
        self, *items: Shape2D | model.Material | model.CollisionFilter | None
    ) -> Iterator[list[int]]:
        """Yields the indices in the 3D world of shapes, materials and filters, or -1 for None.

        Those that are new are interned there, so they go with the last body that has them.
        """
        internals, indices = self.core._internals, []
        with ExitStack() as afterwards:
            for item in items:
                if item is None:
                    indices.append(-1)
                    continue
                table: IndexedTable[Any] = cast(Any, (
                    internals.shapes if isinstance(item, Shape2D) else
                    internals.materials if isinstance(item, model.Material) else internals.filters))
                if isinstance(item, Shape2D):
                    index = table.intern(item, partial(item.solid, self._unit))
                else:
                    index = table.intern(astuple(item), partial(copy, item))
                afterwards.callback(table.drop_if_unused, index)
                indices.append(index)
            yield indices

    def _enable_one_way(self) -> None:
        """Turns on the filter for one-way platforms, and the reporting that a filter needs."""
        if self._one_way and self.core.contact_reporting == "off":
            self.core.contact_reporting = "flagged"
        if self._one_way:
            self.core._internals.hooks.platform_filter = self._one_way_filter

    def _solid_side(self, row: int) -> Floats:
        """Returns the direction from which a one-way platform blocks, in world coordinates."""
        return mathutil.quat_rotate(self.core.frame([row]).orientation[0, 0], self._one_way[row])

    def _one_way_filter(self, pair: PairPreview) -> Verdict:
        """Lets a pair pass if one is a one-way platform that is met from another side."""
        for row, outwards in ((pair.a.index, pair.normal), (pair.b.index, -pair.normal)):
            if row in self._one_way and (
                mathutil.dot(outwards, self._solid_side(row)) < _ONE_WAY_COSINE
            ):
                return Verdict.IGNORE_PAIR
        return Verdict.SOLVE
