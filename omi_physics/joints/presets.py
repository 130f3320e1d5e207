"""The common joints, which are given in world coordinates as the bodies stand when one is added.

Angles and separations are b's relative to a's, and are 0 at that moment.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf
from typing import Any, ClassVar

import numpy as np

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, Vec3
from ..model import IDENTITY, Joint, JointDrive, JointLimit
from ..model.joints import JointAxis
from . import drives
from .drives import (
    ANGULAR,
    MAX_EFFORT,
    MOTOR_DAMPING,
    OUT_OF_REACH,
    POSITION,
    VELOCITY,
    VELOCITY_TARGET,
)
from .interface import World
from .rows import RowSet, rows_of
from .sixaxis import SixAxisJoint, SolverParams

X, Y, Z = ALL_AXES = (0, 1, 2)

# The attributes of a preset that say only where it is, and so do not affect its rows.
_PLACEMENT = frozenset({"a", "b", "anchor", "axis", "frame_a", "frame_b"})
_NUMBERS = frozenset({float, int, bool})
_SHARED_ROWS: dict[tuple[Any, ...], tuple[RowSet, SolverParams]] = {}
_MAX_SHARED_ROWS = 256


def frame_on(world: World, body: int, anchor: Vec, axes: Vec = IDENTITY) -> Frame:
    """Converts a frame from world coordinates to a body's."""
    # It works on plain floats, as NumPy's overhead would be most of the cost of adding a joint.
    position, orientation = world._internals.pose(body)
    (px, py, pz), (x, y, z, w) = position.tolist(), orientation.tolist()
    inverse, offset = (-x, -y, -z, w), (anchor[0] - px, anchor[1] - py, anchor[2] - pz)
    return mathutil._rotated(inverse, offset), mathutil._product(inverse, tuple(axes))


def perpendicular(axis: Vec, toward: Vec | None = None) -> Floats:
    """Returns the unit vector perpendicular to a unit `axis` that is nearest `toward`, or any."""
    toward = np.eye(3)[np.abs(axis).argmin()] if toward is None else toward
    rest = toward - mathutil.dot(toward, axis) * axis
    return rest / mathutil.length(rest)


def axes_with_z(axis: Vec) -> tuple[float, ...]:
    """Returns an orientation whose Z axis is the given unit vector."""
    return _axes_with_z(axis[0] + 0.0, axis[1] + 0.0, axis[2] + 0.0)  # a key has no negative zero


@lru_cache(maxsize=256)
def _axes_with_z(*axis: float) -> tuple[float, ...]:
    x = perpendicular(np.array(axis))
    return tuple(mathutil.quat_from_axes(x, mathutil.cross(axis, x)).tolist())


def lock(linear: tuple[int, ...] = (), angular: tuple[int, ...] = ()) -> JointLimit:
    """Returns a limit that locks the given linear and angular axes."""
    return JointLimit(linear, angular, 0, 0)


def constant_drive(kind: str, axis: int, force: float) -> JointDrive:
    """Returns a drive that applies a constant force or torque. `kind` is linear or angular."""
    return JointDrive(kind, axis=axis, maxForce=abs(force), damping=MOTOR_DAMPING,
                      velocityTarget=OUT_OF_REACH if force > 0 else -OUT_OF_REACH)


class _MotorSetting:
    """One of a preset's `_MOTORS`. In a world, it is read from the drive that the core has."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.__doc__ = "A setting of its motor. In a world, it follows a joint group's too."

    def __get__(self, joint: Preset | None, owner: type | None = None) -> Any:
        if joint is None:  # looked up on the class, as by `help`
            return self
        if joint._owner and (world := joint._owner()):
            with world._internals.lock:
                value = world._internals.drives.motor_setting(joint, *joint._MOTORS[self._name])
            if value is not None:
                return value
        return vars(joint)[self._name]

    def __set__(self, joint: Preset, value: Any) -> None:
        vars(joint)[self._name] = value


def motor(axis: int, speed: str, effort: str) -> dict[str, tuple[int, int]]:
    """Returns the entries of `_MOTORS` for the two attributes of the motor on one of six axes."""
    return {speed: (axis, VELOCITY_TARGET), effort: (axis, MAX_EFFORT)}


class Preset(SixAxisJoint):
    """The base of joints whose limits, drives and frames follow from their own attributes."""

    # The drives that a joint group has set, which the attributes cannot express. By axis, each
    # comes after the drive that the attributes gave then, and lasts until they give another.
    _drives: Mapping[int, tuple[JointDrive | None, JointDrive]] = {}
    # Whether its rows follow from its attributes alone, so that like joints can share them. It
    # holds only for the class that sets it.
    _SHARES_ROWS: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        for name in vars(cls).get("_MOTORS", ()):
            setattr(cls, name, _MotorSetting(name))

    def __init__(self, a: int, b: int) -> None:
        self.a, self.b = a, b

    @property  # type: ignore[misc]
    def joint(self) -> Joint:
        """The joint's limits and drives, as glTF describes them. It is read-only."""
        self._take_in_drives()
        description = self._description()
        for _, drive in self._drives.values():
            description = drives.with_drive(description, drive)
        return description

    def set_drive(self, world: World, index: int, **fields: Any) -> None:
        """Raises TypeError. Drive this joint by assigning attributes, such as `motor_speed`."""
        raise TypeError(f"a {type(self).__name__} is driven by assigning its attributes")

    def _description(self) -> Joint:
        """Returns the limits and drives for the present attributes."""
        raise NotImplementedError

    def _describe_drive(self, axis: int, settings: Sequence[float]) -> None:
        is_motor = settings[drives.DAMPING] == MOTOR_DAMPING
        for name, (own_axis, field) in self._MOTORS.items():
            if own_axis == axis:
                vars(self)[name] = settings[field] if is_motor or field != MAX_EFFORT else 0.0
        own = drives.drive_on(self._description(), axis)
        drive = drives.with_settings(own or drives.idle_drive(axis), settings)
        others = {each: pair for each, pair in self._drives.items() if each != axis}
        self._drives = others if drive == own else others | {axis: (own, drive)}

    def _drop_stale_drives(self) -> None:
        if self._drives:
            description = self._description()
            self._drives = {axis: pair for axis, pair in self._drives.items()
                            if pair[0] == drives.drive_on(description, axis)}
        super()._drop_stale_drives()

    def _first_rows(self) -> tuple[RowSet, SolverParams]:
        settings = {name: value for name, value in vars(self).items() if name not in _PLACEMENT}
        key = (type(self), *settings.items())
        if not (vars(type(self)).get("_SHARES_ROWS")
                and _NUMBERS.issuperset(map(type, settings.values()))):
            return super()._first_rows()
        if (shared := _SHARED_ROWS.get(key)) is None:
            if len(_SHARED_ROWS) >= _MAX_SHARED_ROWS:
                _SHARED_ROWS.clear()
            shared = _SHARED_ROWS[key] = super()._first_rows()
        return shared

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        """Returns the frames on a and on b, in world coordinates."""
        raise NotImplementedError

    def _bind(self, world: World) -> None:
        on_a, on_b = self._placement(world)
        vars(self).update(frame_a=frame_on(world, self.a, *on_a),
                          frame_b=frame_on(world, self.b, *on_b))
        super()._bind(world)

    def _rows(self) -> RowSet:
        return RowSet.of(row._replace(start=0.0) for row in rows_of(self.joint).rows)

    def _default_anchor(self, world: World) -> Floats:
        """Returns an anchor for a joint that has none: a centre of mass, for the least leverage."""
        return world.center_of_mass(self.a if self.b == -1 else self.b)

    def _stops(self, kind: str, axis: int, lower: str, upper: str) -> JointLimit:
        """Returns a limit on one axis.

        This and the next two methods take the names of attributes, so that an error can name the
        one at fault.
        """
        low, high = (checks.number(name, getattr(self, name), infinite=True)
                     for name in (lower, upper))
        if not (low <= high and low < inf and high > -inf):
            raise FieldError(lower, f"is {low:g}, which leaves no room below {upper}, {high:g}")
        return JointLimit((axis,) * (kind == "linear"), (axis,) * (kind == "angular"), low, high)

    def _motor(self, kind: str, axis: int, speed: str, force: str) -> JointDrive:
        """Returns a drive that reaches a speed with at most a force or torque."""
        # The stored values are used, as one that was just assigned has yet to reach the core.
        wanted, most = (vars(self)[name] if name in self._MOTORS else getattr(self, name)
                        for name in (speed, force))
        return JointDrive(kind, axis=axis, maxForce=checks.number(force, most, 0, infinite=True),
                          velocityTarget=checks.amount(speed, wanted), damping=MOTOR_DAMPING)

    def _with_stops(self, bounce: str, erp: str) -> SolverParams:
        """Returns the solver's settings, with those of the stops."""
        return super()._solver_params()._replace(
            stop_bounce=checks.amount(bounce, getattr(self, bounce), 0, 1),
            stop_erp=checks.amount(erp, getattr(self, erp), 0, 1))


class BallJoint(Preset):
    """Makes two bodies share the point `anchor`, and leaves them free to turn."""

    _SHARES_ROWS = True

    def __init__(self, a: int, b: int, anchor: Vec) -> None:
        super().__init__(a, b)
        self.anchor = checks.place("anchor", anchor)

    def _description(self) -> Joint:
        return Joint([lock(ALL_AXES)])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self.anchor, IDENTITY),) * 2


class PointConstraint(BallJoint):
    """A ball joint whose point may instead be given in either body's own frame."""

    def __init__(
        self, a: int, b: int, anchor: Vec, local_a: Vec | None = None, local_b: Vec | None = None
    ) -> None:
        super().__init__(a, b, anchor)
        self._local = [None if point is None else checks.place(name, point)
                       for name, point in (("local_a", local_a), ("local_b", local_b))]

    def _bind(self, world: World) -> None:
        super()._bind(world)
        self.frame_a, self.frame_b = (
            (local or frame[0], frame[1])
            for local, frame in zip(self._local, (self.frame_a, self.frame_b), strict=True))


class FixedJoint(Preset):
    """Welds two bodies together. Its torque is measured about `anchor`, by default b's centre."""

    _SHARES_ROWS = True

    def __init__(self, a: int, b: int, anchor: Vec | None = None) -> None:
        super().__init__(a, b)
        self.anchor = None if anchor is None else checks.place("anchor", anchor)

    def _description(self) -> Joint:
        return Joint([lock(ALL_AXES, ALL_AXES)])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self.anchor or self._default_anchor(world), IDENTITY),) * 2


class HingeJoint(Preset):
    """Lets two bodies turn about one axis through `anchor`, from `lower` to `upper` radians.

    Its motor reaches `motor_speed`, in rad/s, with at most `motor_torque`, in N·m. `stop_bounce` is
    the restitution of the stops, and `stop_erp` the fraction of an overshoot that a step removes.
    """

    _FIXED = (*Preset._FIXED, "axis")
    _MOTORS = motor(ANGULAR + Z, "motor_speed", "motor_torque")
    _SOLE_AXIS, _SHARES_ROWS = ANGULAR + Z, True

    anchor: Vec3
    axis: Vec3
    lower: float
    upper: float
    stop_bounce: float
    stop_erp: float
    motor_speed: float
    motor_torque: float

    def __init__(
        self, a: int, b: int, anchor: Vec, axis: Vec, lower: float = -inf, upper: float = inf,
        stop_bounce: float = 0.0, stop_erp: float = 0.2, motor_speed: float = 0.0,
        motor_torque: float = 0.0,
    ) -> None:
        vars(self).update(  # skips __setattr__, for speed
            a=a, b=b, anchor=checks.place("anchor", anchor), axis=checks.direction("axis", axis),
            lower=lower, upper=upper, stop_bounce=stop_bounce, stop_erp=stop_erp,
            motor_speed=motor_speed, motor_torque=motor_torque)

    def hinge_axis(self, world: World) -> Floats:
        """Returns the axis in world coordinates, as it now lies on `a`."""
        return self._axis(world, 0, Z)

    def angle(self, world: World) -> float:
        """Returns b's angle relative to a, in radians, counted through whole turns."""
        internals = world._internals
        with internals.lock:
            angle = internals.drives.read(self, ANGULAR + Z, POSITION)
        return self._twist(world, Z) if angle is None else angle

    def angle_rate(self, world: World) -> float:
        """Returns the rate of change of the angle, in rad/s."""
        internals = world._internals
        with internals.lock:
            rate = internals.drives.read(self, ANGULAR + Z, VELOCITY)
        if rate is None:  # it has left the world
            return float(mathutil.dot(self._relative_spin(world), self.hinge_axis(world)))
        return rate

    def _free_axis(self) -> JointAxis:
        return JointAxis("angular", Z)  # also while its stops lock it

    def _description(self) -> Joint:
        # A motor with no torque is kept, as its row is what counts the turns.
        return Joint([lock(ALL_AXES, (X, Y)), self._stops("angular", Z, "lower", "upper")],
                     [self._motor("angular", Z, "motor_speed", "motor_torque")])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self.anchor, axes_with_z(self.axis)),) * 2

    def _solver_params(self) -> SolverParams:
        return self._with_stops("stop_bounce", "stop_erp")


class SliderJoint(Preset):
    """Lets two bodies slide along one axis, from `lower` to `upper` metres, without turning.

    A constant `force`, in N, pushes b along the axis and a the other way. Its motor reaches
    `motor_speed`, in m/s, with at most `motor_force`. The stops are as for HingeJoint.
    """

    _FIXED = (*Preset._FIXED, "axis")
    _MOTORS = motor(Z, "motor_speed", "motor_force")
    _SOLE_AXIS, _SHARES_ROWS = Z, True

    def __init__(
        self, a: int, b: int, axis: Vec, lower: float = -inf, upper: float = inf,
        stop_bounce: float = 0.0, stop_erp: float = 0.2, force: float = 0.0,
        motor_speed: float = 0.0, motor_force: float = 0.0,
    ) -> None:
        super().__init__(a, b)
        self.axis = checks.direction("axis", axis)
        self.lower, self.upper = lower, upper
        self.stop_bounce, self.stop_erp = stop_bounce, stop_erp
        self.force, self.motor_speed, self.motor_force = force, motor_speed, motor_force

    def slide_axis(self, world: World) -> Floats:
        """Returns the axis in world coordinates, as it now lies on `a`."""
        return self._axis(world, 0, Z)

    def separation(self, world: World) -> float:
        """Returns how far `b` has slid along the axis since the joint was added, in m."""
        internals = world._internals
        with internals.lock:
            separation = internals.drives.read(self, Z, POSITION)
        return float(self._offset(world)[Z]) if separation is None else separation

    def separation_rate(self, world: World) -> float:
        """Returns the rate of change of the separation, in m/s."""
        internals = world._internals
        with internals.lock:
            if (rate := internals.drives.read(self, Z, VELOCITY)) is not None:
                return rate
        point = self.anchor_b(world)  # it has left the world
        return float(mathutil.dot(self._relative_velocity(world, point, point),
                                  self.slide_axis(world)))

    def _free_axis(self) -> JointAxis:
        return JointAxis("linear", Z)

    def _description(self) -> Joint:
        both = (constant_drive("linear", Z, checks.amount("force", self.force)),
                self._motor("linear", Z, "motor_speed", "motor_force"))
        return Joint([lock((X, Y), ALL_AXES), self._stops("linear", Z, "lower", "upper")],
                     [drive for drive in both if drive.maxForce])

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        return ((self._default_anchor(world), axes_with_z(self.axis)),) * 2

    def _solver_params(self) -> SolverParams:
        return self._with_stops("stop_bounce", "stop_erp")
