"""The general joint of the glTF extensions: limits and drives between frames on two bodies."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, sqrt, tau
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from .._util.storable import Storable
from ..model import IDENTITY, ORIGIN, Joint
from ..model.joints import JointAxis, only_free_axis
from ..model.options import PerAxis, per_axis
from . import drives
from .drives import EFFORT, POSITION, VELOCITY
from .interface import World
from .resistance import NO_RESISTANCE, SIX_AXES, Resistance, checked_per_axis
from .rows import Coordinate, RowSet, RowType, rows_of, sole_axis_of

_RESISTANCES = ("friction", "passive_damping", "armature")  # as in a Resistance


class SolverParams(NamedTuple):
    """A joint's settings apart from its rows, checked, as the core takes them."""

    erp: float | None  # None leaves it to the engine
    cfm: float
    break_force: float
    break_torque: float
    stop_bounce: float = 0.0
    stop_erp: float | None = None
    resistance: Resistance = NO_RESISTANCE
    feedforward: tuple[float, ...] = drives.NO_FEEDFORWARD  # N or N·m, by axis


class JointLoad(NamedTuple):
    """The force and torque that a joint applied to `b` in the last step, in the world's axes.

    `a` had the opposite. Forces are in N, and torques in N·m about the anchor on `b`. A rigid
    impact has no duration, so in a peak it counts as its impulse over the step's length, added to
    the force of that moment.
    """

    mean_force: Floats
    mean_torque: Floats
    peak_force: Floats
    peak_torque: Floats


def _checked_frame(field: str, frame: Frame) -> Frame:
    position, orientation = frame
    return checks.place(field, position), checks.quaternion(field, orientation)


class SixAxisJoint(Storable):
    """Joins bodies `a` and `b` by the limits and drives in `joint`. A row of -1 is the world.

    `frame_a` and `frame_b` are each a position and an orientation in that body's frame. Limits and
    drives act on b's frame as measured in a's.

    Assigning an attribute while the joint is in a world takes effect at once, and wakes the bodies.
    The bodies and the frames cannot be changed then. The joint breaks if its peak load exceeds
    `break_force` or `break_torque`; `broken` is then true.

    `friction`, `passive_damping` and `armature` resist the motion of the free axes, apart from any
    drive. Each is one number for all of them, or six: along X, Y and Z, and then about them.
    """

    a: int
    b: int
    frame_a: Frame
    frame_b: Frame
    collide_connected = False
    erp = 0.2  # The fraction of drift removed in a step. Until you set it, the engine removes more.
    cfm = 0.0  # The speed at which its locks yield, in m/s for each N, or rad/s for each N·m.
    break_force = inf  # N
    break_torque = inf  # N·m
    broken = False
    friction: PerAxis = 0.0  # N or N·m with which it holds, and brakes once it slips
    passive_damping: PerAxis = 0.0  # N·s/m or N·m·s/rad
    armature: PerAxis = 0.0  # kg or kg·m²: a rotor's inertia, times the square of its gear ratio

    # The attributes that cannot be assigned while the joint is in a world.
    _FIXED: ClassVar[tuple[str, ...]] = ("a", "b", "frame_a", "frame_b", "anchor")
    # Of the six axes, those that one number of `friction` and the like stands for, if free.
    _RESISTED_AXES: ClassVar[tuple[int, ...]] = SIX_AXES
    # The attributes that are a motor's settings, each with its axis and its field in `drives`.
    _MOTORS: ClassVar[Mapping[str, tuple[int, int]]] = {}
    _SOLE_AXIS: ClassVar[int | None] = None  # its free axis, if its kind always has just one
    _feedforward = drives.NO_FEEDFORWARD
    _serial = 0  # the world sets this and `_owner` when the joint is added
    _owner: weakref.ref[World] | None = None

    def __init__(
        self, a: int, b: int, joint: Joint, frame_a: Frame = (ORIGIN, IDENTITY),
        frame_b: Frame = (ORIGIN, IDENTITY), collide_connected: bool = False,
    ) -> None:
        vars(self).update(a=a, b=b, joint=joint, frame_a=frame_a, frame_b=frame_b,
                          collide_connected=collide_connected)  # skips __setattr__, for speed

    @property
    def joint(self) -> Joint:
        """The joint's limits and drives, with the targets and gains that they have at present."""
        self._take_in_drives()
        description: Joint = vars(self)["joint"]
        return description

    @joint.setter
    def joint(self, description: Joint) -> None:
        vars(self)["joint"] = description

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._MOTORS and self._owner and (world := self._owner()):
            internals, (axis, field) = world._internals, self._MOTORS[name]
            with internals.lock:
                if internals.drives.set_motor(self, axis, field, value):
                    return
        if name in _RESISTANCES:  # copied, so that a later edit of a list cannot reach it
            value = per_axis(name, value)
        world = None if self._owner is None or name.startswith("_") else self._world()
        if world is None:
            super().__setattr__(name, value)
            if self._serial and not name.startswith("_"):
                self._drop_stale_drives()
            return
        if name in self._FIXED:
            raise AttributeError(f"{name} cannot change while the joint is in a world")
        with world._internals.lock:
            self._take_in_drives()
            before = vars(self).copy()
            if isinstance(value, float | int) and value == before.get(name):
                return  # so that a motor that is set each frame lets its bodies sleep
            super().__setattr__(name, value)
            try:
                self._drop_stale_drives()
                if self._world() is world:  # another thread's step may have broken it
                    world._internals.update_joint(world, self)
            except BaseException:
                vars(self).clear()
                vars(self).update(before)
                raise

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the link to the world, so that a copy of the joint is in none."""
        self._take_in_drives()
        return self._attributes()

    def _attributes(self) -> dict[str, Any]:
        """Returns the state for a snapshot, in which the core has the drives' latest settings."""
        return {name: value for name, value in vars(self).items() if name != "_owner"}

    def set_drive(self, world: World, index: int, **fields: Any) -> None:
        """Changes fields of one drive, such as `positionTarget`, and wakes the bodies."""
        with world._internals.lock:
            if world._internals.drives.set_targets(self, index, fields):
                return
            own = world._internals.joints.get(self)
            changed = list(own.joint.drives)
            if not 0 <= index < len(changed):
                raise FieldError("index", f"is {index}, but the joint has {len(changed)} drives")
            changed[index] = replace(changed[index], **fields)
            own.joint = replace(own.joint, drives=changed)

    def position(self, world: World, axis: str | None = None) -> float:
        """Returns b's position on one axis, in m or rad. An angle counts whole turns.

        `axis` is "x", "y" or "z" to slide along an axis of `frame_a`, or "rx", "ry" or "rz" to
        rotate about it. A joint with one free axis needs none.
        """
        return self._read(world, axis, POSITION)

    def velocity(self, world: World, axis: str | None = None) -> float:
        """Returns the rate of change of `position`, in m/s or rad/s."""
        return self._read(world, axis, VELOCITY)

    def effort(self, world: World, axis: str | None = None) -> float:
        """Returns the signed mean force or torque of the drives on one axis in the last step."""
        return self._read(world, axis, EFFORT)

    def anchor_a(self, world: World) -> Floats:
        """Returns the joint's anchor on `a`, in world coordinates."""
        return self._world_frame(world, 0)[0]

    def anchor_b(self, world: World) -> Floats:
        """Returns the joint's anchor on `b`, in world coordinates."""
        return self._world_frame(world, 1)[0]

    def load(self, world: World) -> JointLoad:
        """Returns the mean and peak force and torque of the last step. The peaks break a joint."""
        with world._internals.lock:
            loads = world._internals.joints.load(self)
        return JointLoad._make(map(np.array, loads))

    def reaction_force(self, world: World) -> Floats:
        """Returns the mean force, in N, that the joint applied to `b` in the last step."""
        return SixAxisJoint.load(self, world).mean_force

    def reaction_torque(self, world: World, axis: Vec | None = None) -> float:
        """Returns the size of the last step's mean torque about the anchor on `b`, in N·m.

        With `axis`, a direction in the world, it returns the signed torque on `b` about that.
        """
        torque = SixAxisJoint.load(self, world).mean_torque
        if axis is None:
            return float(mathutil.length(torque))
        return float(mathutil.dot(torque, checks.direction("axis", axis)))

    def gap(self, world: World) -> float:
        """Returns how far the frames are outside the joint's hard linear limits, in m."""
        offset, total = self._offset(world).tolist(), 0.0
        for row in self._rows().rows:
            if row.type == RowType.SPRING or row.coordinate > Coordinate.RADIUS:
                continue
            value = offset[row.axis]
            if row.coordinate == Coordinate.RADIUS:
                value = sqrt(sum(x * x for axis, x in enumerate(offset) if axis != row.axis))
            excess = max(row.low - value, value - row.high, 0.0)
            total += excess * excess
        return sqrt(total)

    def _world(self) -> World | None:
        """Returns the world that the joint is in, or None."""
        world = self._owner and self._owner()
        return world if world and world._internals.joints.holds(self) else None

    def _axis_number(self, name: str | None) -> int:
        """Returns the number of a named axis, or with no name that of the one free axis."""
        if name is not None:
            return drives.named_axis(name)
        if self._SOLE_AXIS is not None:
            return self._SOLE_AXIS
        world = self._world()  # whose rows have the limits that are in force
        rows = world._internals.joints.applied_rows(self, current=False) if world else self._rows()
        return sole_axis_of(rows.fields[0]) if rows.fields else drives.sole_axis(self.joint)

    def _read(self, world: World, axis: str | None, reading: int) -> float:
        internals = world._internals
        with internals.lock:
            value = internals.drives.read(self, -1, reading) if axis is None else None
            if value is None:
                value = internals.drives.read(self, self._axis_number(axis), reading)
        if value is None:
            raise FieldError("constraint", "is not in the world")
        return value

    def _take_in_drives(self) -> None:
        """Brings the attributes up to date with the drives' settings in the core."""
        if world := self._world():
            with world._internals.lock:
                world._internals.joints.take_in_drives(self)

    def _adopt_drive(self, axis: int, settings: Sequence[float]) -> None:
        """Gives the attributes the settings of the drive on an axis. It tells no world."""
        forces = list(self._feedforward)
        forces[axis] = settings[drives.FEEDFORWARD]
        self._feedforward = tuple(forces)
        self._describe_drive(axis, settings)

    def _describe_drive(self, axis: int, settings: Sequence[float]) -> None:
        """Does `_adopt_drive` for all but the feed-forward."""
        description = vars(self)["joint"]
        drive = drives.drive_on(description, axis) or drives.idle_drive(axis)
        vars(self)["joint"] = drives.with_drive(description, drives.with_settings(drive, settings))

    def _drop_stale_drives(self) -> None:
        """Is called after an assignment. An axis that has lost its drive loses its feed-forward."""
        if any(self._feedforward):
            description = checks.instance("joint", self.joint, Joint)
            self._feedforward = tuple(force if drives.drive_on(description, axis) else 0.0
                                      for axis, force in enumerate(self._feedforward))

    def _first_rows(self) -> tuple[RowSet, SolverParams]:
        """Returns the rows and the other settings with which the joint is added to a world."""
        return self._rows(), self._solver_params()

    def _bind(self, world: World) -> None:
        """Checks the frames, and fixes them to the bodies. It is called as the joint is added."""
        vars(self).update(frame_a=_checked_frame("frame_a", self.frame_a),
                          frame_b=_checked_frame("frame_b", self.frame_b))

    def _rows(self) -> RowSet:
        """Returns the solver's rows for the joint's present attributes."""
        return rows_of(checks.instance("joint", self.joint, Joint))

    def _free_axis(self) -> JointAxis | None:
        """Returns the axis on which the joint can be coupled, if it leaves only one free."""
        return only_free_axis(self.joint)

    def _solver_params(self) -> SolverParams:
        """Returns the joint's other settings, checked."""
        return SolverParams(checks.amount("erp", self.erp, 0, 1) if "erp" in vars(self) else None,
                            checks.amount("cfm", self.cfm, 0),
                            checks.positive("break_force", self.break_force, infinite=True),
                            checks.positive("break_torque", self.break_torque, infinite=True),
                            resistance=self._resistance(), feedforward=self._feedforward)

    def _resistance(self) -> Resistance:
        """Returns the joint's friction, passive damping and armature, checked."""
        return Resistance._make(checked_per_axis(name, getattr(self, name), self._RESISTED_AXES)
                                for name in _RESISTANCES)

    def _world_frame(self, world: World, side: int) -> tuple[Floats, Floats]:
        """Returns the frame on a (side 0) or on b (side 1), in world coordinates."""
        position, orientation = world._internals.pose((self.a, self.b)[side])
        anchor, axes = (self.frame_a, self.frame_b)[side]
        return (position + mathutil.quat_rotate(orientation, anchor),
                mathutil.quat_mul(orientation, axes))

    def _axis(self, world: World, side: int, axis: int) -> Floats:
        """Returns one axis of the frame on a (side 0) or on b (side 1), in world coordinates."""
        return mathutil.quat_rotate(self._world_frame(world, side)[1], np.eye(3)[axis])

    def _offset(self, world: World) -> Floats:
        """Returns the position of b's anchor in a's frame."""
        start, axes = self._world_frame(world, 0)
        end = self._world_frame(world, 1)[0]
        return mathutil.quat_rotate(mathutil.quat_conjugate(axes), end - start)

    def _relative_rotation(self, world: World) -> Floats:
        """Returns the orientation of b's frame in a's frame."""
        return mathutil.quat_mul(mathutil.quat_conjugate(self._world_frame(world, 0)[1]),
                                 self._world_frame(world, 1)[1])

    def _relative_spin(self, world: World) -> Floats:
        """Returns b's angular velocity minus a's, in the world's axes."""
        a, b = (np.zeros(3) if end == -1 else world._internals.read("angular_velocity", end)
                for end in (self.a, self.b))
        return b - a

    def _relative_velocity(self, world: World, on_a: Floats, on_b: Floats) -> Floats:
        """Returns the velocity of a point on b minus that of a point on a."""
        a, b = (np.zeros(3) if end == -1 else world.velocity_at(end, point)
                for end, point in ((self.a, on_a), (self.b, on_b)))
        return b - a

    def _twist(self, world: World, axis: int) -> float:
        """Returns the angle of b's frame about one of a's axes, counted through whole turns."""
        turn = self._relative_rotation(world)
        return self._unwrap(world, axis, 2 * mathutil.atan2(turn[axis], turn[3]))

    def _unwrap(self, world: World, axis: int, angle: float) -> float:
        """Adds to an angle the whole turns that the solver has counted about that axis."""
        with world._internals.lock:
            near = world._internals.joints.last_angle(self, axis)
        return angle + tau * round((near - angle) / tau) if abs(near) < inf else angle
