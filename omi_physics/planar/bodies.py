"""A plane's bodies, areas and joints."""

from __future__ import annotations

from dataclasses import astuple
from math import inf
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import checks, mathutil, model
from ..checks import FieldError, Floats, Vec, Vec3
from ..contactevents import BodyRef, PairPreview, Verdict
from ..gravity import GravityVolume, TriggerRegion
from ..joints import SixAxisJoint
from ..world import PhysicsWorld
from .columns import Column, Columns
from .joints import Joint2D
from .plane import lifted, turned
from .shapes import Shape2D, checked_shape

AnyJoint = TypeVar("AnyJoint", bound=Joint2D)

_ONE_WAY_COSINE = 0.0872  # of 85°: a normal further from its direction is a platform's side


class Bodies2D:
    position = Column()  # of the origin
    angle = Column()  # rad from X towards Y, between −π and π
    linear_velocity = Column()  # of the centre of mass
    angular_velocity = Column()
    force = Column()  # stands until it is changed
    torque = Column()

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
        self._indices: dict[Any, int] = {}  # of shapes, materials and filters in the core
        self._one_way: dict[int, Vec3] = {}  # in the platform's frame
        self._joints: dict[Joint2D, SixAxisJoint] = {}

    @property
    def units_per_metre(self) -> float:
        return self._unit

    @property
    def gravity(self) -> tuple[float, float]:
        x, y, _ = np.multiply(self.core.gravity.direction, self.core.gravity.gravity * self._unit)
        return float(x), float(y)

    @gravity.setter
    def gravity(self, acceleration: Vec) -> None:
        self.core.gravity = self._field(acceleration)

    @property
    def awake(self) -> NDArray[np.bool_]:
        with self._columns.in_step() as core:
            awake = core.frame(range(core.body_count)).awake[0]
        awake.flags.writeable = False
        return np.asarray(awake)

    def add_body(
        self,
        shape: Shape2D | None,
        position: Vec = (0, 0),
        angle: float = 0.0,
        *,
        type: str = model.DYNAMIC,
        mass: float = 1.0,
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
        """Returns the body's row. Its centre of mass is the shape's, as is `moment` if left out.

        An infinite moment keeps it from turning. With `one_way`, a direction in the body's own
        frame, it stops only what comes from that side.
        """
        unit, center = self._unit, model.ORIGIN
        side = None if one_way is None else checks.direction("one_way", lifted("one_way", one_way))
        gyration = 0.125 * unit * unit  # with no shape, a disc's that is 1 m across
        if shape is not None:
            _, middle, gyration = checked_shape(shape).spread()
            center = lifted("shape", middle, unit)
        if moment is None:
            moment = checks.number("mass", mass, 0, infinite=True) * gyration or inf
        inertia = checks.positive("moment", moment, infinite=True) / (unit * unit)
        motion = model.Motion(
            type,
            mass,
            center,
            (inertia, inertia, inertia),
            model.IDENTITY,
            lifted("linear_velocity", linear_velocity, unit),
            (0, 0, checks.number("angular_velocity", angular_velocity)),
            gravity_factor,
            linear_damping,
            angular_damping,
        )
        with self._columns.in_step() as core:
            collider = (
                model.Collider(*map(self._index, (shape, material, filter))) if shape else None
            )
            row = core.add_body(
                motion, collider, None, lifted("position", position, unit), turned(angle), handle
            )
            if type == model.DYNAMIC:
                core.set_locks(row, translation=(False, False, True), rotation=(True, True, False))
            if side:
                self._one_way[row] = side
                core.report_contacts(row)
                self._watch_platforms()
                core.set_contact_filter(self._judge)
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
        """A region that reports the moving bodies in it, and follows `parent` if it has one.

        `gravity`, in its own frame, and `point_gravity`, towards its origin, add to the world's.
        """
        fields = [] if gravity is None else [self._field(gravity)]
        if point_gravity is not None:
            pull = checks.number("point_gravity", point_gravity) / self._unit
            fields.append(model.Gravity(model.POINT, pull))
        with self._columns.in_step() as core:
            carrier = None if parent is None else core.ref(parent).index
            trigger = model.Trigger(self._index(checked_shape(shape)), self._index(filter))
            row = core.add_body(
                None, None, trigger, lifted("position", position, self._unit), turned(angle), handle
            )
            if carrier is not None:
                core.attach(row, carrier)
            for field in fields:
                core.add_gravity_volume(GravityVolume(field, TriggerRegion(row)))
        return row

    def remove_body(self, i: int) -> None:
        """Takes a body or an area out, with its joints. Its row is used again."""
        with self._columns.in_step() as core:
            self._joints = {
                joint: added for joint, added in self._joints.items() if i not in (joint.a, joint.b)
            }
            self._one_way.pop(i, None)
            core.remove_body(i)

    def add_joint(self, joint: AnyJoint) -> AnyJoint:
        with self._columns.in_step() as core:
            if joint in self._joints:
                raise FieldError("joint", "is already in the world")
            self._joints[joint] = core.add_joint_constraint(joint._in_space(core, self._unit))
        return joint

    def remove_joint(self, joint: Joint2D) -> None:
        with self._columns.in_step() as core:
            core.remove_joint_constraint(self._added(joint))
            del self._joints[joint]

    def set_motor(self, joint: Joint2D, speed: float, torque: float) -> None:
        """Has a pin joint seek `speed` rad/s, with at most `torque`. A torque of 0 lets it go."""
        with self._columns.in_step() as core:
            if not self._added(joint).joint.drives:
                raise FieldError("joint", "must be a PinJoint that was given a motor_torque")
            most = checks.number("torque", torque, 0, infinite=True) / (self._unit * self._unit)
            self._added(joint).set_drive(core, 0, velocityTarget=speed, maxForce=most)

    def apply_impulse(self, i: int, impulse: Vec, point: Vec | None = None) -> None:
        """At the centre of mass, or at a point in the world."""
        at = None if point is None else lifted("point", point, self._unit)
        with self._columns.in_step() as core:
            core.apply_impulse(i, lifted("impulse", impulse, self._unit), at)

    def apply_angular_impulse(self, i: int, impulse: float) -> None:
        amount = checks.number("impulse", impulse) / (self._unit * self._unit)
        with self._columns.in_step() as core:
            core.apply_angular_impulse(i, (0, 0, amount))

    def move_kinematic(self, i: int, position: Vec, angle: float, dt: float) -> None:
        """Sets the velocities that bring the body to that pose in `dt`, carrying what is on it."""
        with self._columns.in_step() as core:
            core.move_kinematic(i, lifted("position", position, self._unit), turned(angle), dt)

    def handle_of(self, ref: BodyRef) -> Any:
        return self.core.handle_of(ref)

    def _added(self, joint: Joint2D) -> SixAxisJoint:
        if joint not in self._joints:
            raise FieldError("joint", "is not in the world")
        return self._joints[joint]

    def _field(self, acceleration: Vec) -> model.Gravity:
        pull = lifted("gravity", acceleration, self._unit)
        direction = checks.direction("gravity", pull) if any(pull) else model.Gravity.direction
        return model.Gravity(gravity=float(mathutil.length(pull)), direction=direction)

    def _index(self, item: Shape2D | model.Material | model.CollisionFilter | None) -> int:
        if item is None:
            return -1
        key = item if isinstance(item, Shape2D) else astuple(item)
        if key not in self._indices:
            if isinstance(item, Shape2D):
                self._indices[key] = self.core.add_shape(item.solid(self._unit))
            elif isinstance(item, model.Material):
                self._indices[key] = self.core.add_material(item)
            else:
                self._indices[key] = self.core.add_filter(item)
        return self._indices[key]

    def _watch_platforms(self) -> None:
        """The core consults its contact filter only about pairs that it reports."""
        if self._one_way and self.core.contact_reporting == "off":
            self.core.contact_reporting = "flagged"

    def _solid_side(self, row: int) -> Floats:
        """Of a one-way platform, in the world."""
        return mathutil.quat_rotate(self.core.frame([row]).orientation[0, 0], self._one_way[row])

    def _judge(self, pair: PairPreview) -> Verdict:
        for row, outwards in ((pair.a.index, pair.normal), (pair.b.index, -pair.normal)):
            if row in self._one_way and (
                mathutil.dot(outwards, self._solid_side(row)) < _ONE_WAY_COSINE
            ):
                return Verdict.IGNORE_PAIR
        return Verdict.SOLVE
