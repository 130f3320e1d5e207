"""`JointGroup`: joints that are read, driven and placed together, through arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.api import kinematics
from .._core.api.drives import FIELD_NAMES, DriveArrays
from .._util import checks
from .._util.capability import OWN_ENGINE
from .._util.checks import FieldError, Floats
from ..diagnostics import InputError
from ..joints import SixAxisJoint
from ..joints.drives import (
    ANGULAR,
    AXIS_NAMES,
    EFFORT,
    POSITION,
    POSITION_TARGET,
    VELOCITY,
    named_axis,
)
from ..joints.rows import Coordinate, RowType
from ._internals import WorldInternals

# A joint with one free axis, or any joint and the name of one of its axes.
JointOrAxis: TypeAlias = SixAxisJoint | tuple[SixAxisJoint, str]

# The coordinates that stand for locks on several axes, and the coordinate of one such axis.
_LOCKED = {Coordinate.POINT: Coordinate.OFFSET, Coordinate.SWING: Coordinate.TWIST}


class _World(Protocol):
    engine: str
    _internals: WorldInternals


@dataclass(frozen=True, slots=True)
class _Storage:
    arrays: DriveArrays
    settings: list[Floats]  # by field


class _Setting:
    """One of a group's arrays of drive settings."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._field = name, FIELD_NAMES.index(name)

    def __get__(self, group: JointGroup | None, owner: type | None = None) -> Floats:
        if group is None:  # looked up on the class, as by `help`
            return self  # type: ignore[return-value]
        storage = group._storage
        if storage.arrays.shared:
            with group.world._internals.lock:
                group.world._internals.drives.update_field(storage.arrays, self._field)
        return storage.settings[self._field]

    def __set__(self, group: JointGroup, values: ArrayLike) -> None:
        internals, given = group.world._internals, group._for_each(self._name, values)
        with internals.lock:
            internals.drives.assign(group._storage.arrays, self._field, given)


class JointGroup:
    """Joints as arrays, with an entry for each. `PhysicsWorld.joint_group` makes one.

    Units are m, m/s and N for an axis that slides, and rad, rad/s and N·m for one that rotates.
    Each joint's drive applies, up to `max_effort` either way:

        stiffness · (position_target − position) + damping · (velocity_target − velocity)
        + feedforward

    Assign one of those six settings an array or one number, or write to it in place. A change
    wakes the joint's bodies. A joint that has broken or been removed ignores its settings; its
    position and velocity are NaN, and its effort is 0.
    """

    position_target = _Setting("The position that the stiffness pulls towards.")
    velocity_target = _Setting("The velocity that the damping pulls towards.")
    stiffness = _Setting("The proportional gain, in N/m or N·m/rad.")
    damping = _Setting("The derivative gain, in N·s/m or N·m·s/rad.")
    feedforward = _Setting("A force or torque that the drive adds to that of its gains.")
    max_effort = _Setting("The most that the drive applies, with its feed-forward.")

    world: _World
    _members: tuple[tuple[int, int], ...]  # each joint's serial number, and the axis
    _names: tuple[str, ...]

    def __init__(
        self, world: _World, joints: Iterable[JointOrAxis] | Mapping[str, JointOrAxis]
    ) -> None:
        vars(self)["world"] = world
        if isinstance(joints, SixAxisJoint):
            joints = [joints]
        given = list(joints.values() if isinstance(joints, Mapping) else joints)
        members: dict[tuple[int, int], str] = {}  # the names, by serial number and axis
        with world._internals.lock:
            names = list(joints) if isinstance(joints, Mapping) else [None] * len(given)
            for index, (name, entry) in enumerate(zip(names, given, strict=True)):
                try:
                    member, own_name = self._member(entry)
                    if member in members:
                        raise FieldError("joint", "is in the group twice")
                except FieldError as error:
                    raise FieldError(f"joints[{name or index!r}]:", str(error)) from None
                members[member] = own_name if name is None else name
        vars(self).update(_members=tuple(members), _names=tuple(members.values()))

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"<JointGroup of {len(self)} joints>"

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in FIELD_NAMES:  # or a misspelt setting would do nothing
            raise AttributeError(f"a JointGroup has no setting {name!r}; "
                                 f"it has {', '.join(FIELD_NAMES)}")
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the arrays. The world holds the settings, and a copy gets its own arrays."""
        return {name: value for name, value in vars(self).items() if name != "_storage"}

    @property
    def names(self) -> list[str]:
        """The entries' names. With none given, the world's joints are Joint0, Joint1 and so on."""
        return list(self._names)

    @property
    def axes(self) -> list[str]:
        """Each entry's axis: "x", "y" or "z" if it slides, and "rx", "ry" or "rz" if it rotates."""
        return [AXIS_NAMES[axis] for _, axis in self._members]

    @property
    def joints(self) -> list[SixAxisJoint | None]:
        """Each entry's joint, or None if it has broken or been removed."""
        with self.world._internals.lock:
            return [self.world._internals.joints.by_serial.get(each) for each, _ in self._members]

    @property
    def active(self) -> NDArray[np.bool_]:
        """Whether each joint is still in the world."""
        return np.array([joint is not None for joint in self.joints], np.bool_)

    @property
    def position(self) -> Floats:
        """A new array of the positions. Angles count whole turns."""
        internals = self.world._internals
        with internals.lock:
            return internals.drives.read_all(self._storage.arrays, POSITION)

    @property
    def velocity(self) -> Floats:
        """A new array of the velocities."""
        internals = self.world._internals
        with internals.lock:
            return internals.drives.read_all(self._storage.arrays, VELOCITY)

    @property
    def effort(self) -> Floats:
        """A new array of what the drives applied, as a signed mean over the last step.

        It leaves out the joints' limits and friction. A joint that sleeps keeps its last value.
        """
        internals = self.world._internals
        if self.world.engine != OWN_ENGINE:
            message = f"engine {self.world.engine!r} has no effort; use the default"
            raise InputError("engine-cannot", message)
        with internals.lock:
            return internals.drives.read_all(self._storage.arrays, EFFORT)

    @property
    def lower(self) -> Floats:
        """A read-only array of the lower limits, hard or soft. It is -inf where there is none."""
        return self._ranges()[0, :]

    @property
    def upper(self) -> Floats:
        """A read-only array of the upper limits, hard or soft. It is inf where there is none."""
        return self._ranges()[1, :]

    def place(
        self, position: ArrayLike, velocity: ArrayLike = 0.0, *, base: int | Sequence[int] = ()
    ) -> None:
        """Moves the joints' mechanisms to these positions at once, and by default to rest.

        Their other joints keep their positions and stop, and the followers of couplings follow.
        Bodies that are not dynamic stay where they are. So does one body of each mechanism that is
        fixed to none of those: one of the rows in `base`, or else its lowest row. The bodies forget
        their past, but the drives keep their targets.

        Raises ValueError, and moves nothing, if a loop of joints would be left open by more than
        1 mm or 1 mrad.
        """
        internals = self.world._internals
        positions = self._for_each("position", position)
        velocities = self._for_each("velocity", velocity)
        rows = base if isinstance(base, Iterable) else [operator.index(base)]
        with internals.lock:
            bases = [internals.bodies.check_row(row, "base") for row in rows]
            # A joint with no rows is in no mechanism, so it gets a drive with no gains.
            for serial, axis in kinematics.rowless_members(internals.drives, self._storage.arrays):
                internals.joints.add_drive(serial, axis, POSITION_TARGET, 0.0)
            left_open = kinematics.place(
                internals.drives, self._storage.arrays, positions, velocities, bases)
            if left_open:
                joint = internals.joints.by_serial[left_open[0]]
                raise FieldError("position", (
                    f"would leave the joint between bodies {joint.a} and {joint.b} open by "
                    f"{left_open[1]:.3g} m or rad, as both are held by other joints or cannot "
                    "move; give positions that close the loop"))

    @cached_property
    def _storage(self) -> _Storage:
        """It is made on first use, as unpickling may finish a group before its world."""
        with self.world._internals.lock:
            arrays, flat = self.world._internals.drives.new_arrays(self._members, self._names)
        return _Storage(arrays, list(flat.reshape(len(FIELD_NAMES), len(self))))

    def _member(self, entry: JointOrAxis) -> tuple[tuple[int, int], str]:
        """Checks an entry. Returns its serial number and axis, and a name for it."""
        joints = self.world._internals.joints
        joint, name = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, None)
        if (own := joints.find(checks.instance("joint", joint, SixAxisJoint))) is None:
            raise FieldError("joint", "is not in the world")
        axis = own._axis_number(name)
        suffix = "" if name is None else f".{AXIS_NAMES[named_axis(name)]}"
        return (own._serial, axis), f"Joint{own._serial - 1}{suffix}"

    def _for_each(self, field: str, values: ArrayLike) -> Floats:
        """Checks for a number for each joint, or one for all, and returns them as a new array."""
        try:
            array = np.array(values, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise FieldError(field, f"must be numbers, not {values!r}") from None
        if array.ndim == 0:
            return np.full(len(self._members), array)
        if array.shape != (len(self._members),):
            raise FieldError(field, f"must be one number, or one for each of the {len(self)} "
                                    f"joints, but its shape is {array.shape}")
        return array

    def _ranges(self) -> Floats:
        ranges = np.array([[-inf], [inf]]).repeat(len(self), axis=1)
        with self.world._internals.lock:
            for i, (joint, (_, axis)) in enumerate(zip(self.joints, self._members, strict=True)):
                coordinate = Coordinate.OFFSET if axis < ANGULAR else Coordinate.TWIST
                for row in self.world._internals.joints.applied_rows(joint).rows if joint else ():
                    is_range = row.type <= RowType.SPRING and not row.role
                    if is_range and row.axis == axis % ANGULAR and coordinate == _LOCKED.get(
                            row.coordinate, row.coordinate):
                        ranges[:, i] = max(ranges[0, i], row.low), min(ranges[1, i], row.high)
        ranges.flags.writeable = False
        return ranges
