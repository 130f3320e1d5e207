"""The set of a world's joints, and the slots that they take in the core."""

from __future__ import annotations

import copy
import os
import weakref
from typing import Any, NamedTuple

from .. import model
from .._core.api import joint_editing
from .._core.api.drives import DriveSet
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import FieldError, Vec3
from ..joints import SixAxisJoint, drives
from ..joints.interface import World
from ..joints.resistance import with_resistance
from ..joints.rows import RowSet
from ..joints.sixaxis import SolverParams
from ._bodies import BodySet
from ._couplings import CouplingSet
from ._tables import ReadOnlyList, Saved


class _Allocation(NamedTuple):
    """A joint's slot in the core, and what the slot was set up for."""

    slot: int
    rows: RowSet
    collide_connected: bool


class JointSet:
    """A world's joints.

    Each joint gets a serial number when it is added. A copy of the world has its own joint objects
    under the same numbers, so the caller's joint can be used to read its counterpart in the copy.
    The methods that take `world` want the one that owns this set; joints keep a weak link to it.
    """

    def __init__(self, engine: Engine, bodies: BodySet) -> None:
        self._engine, self._bodies = engine, bodies
        self.descriptions = ReadOnlyList[model.Joint]()  # from `add_joint`; they join nothing
        self.by_serial: dict[int, SixAxisJoint] = {}  # in the order of adding
        self._allocations: dict[int, _Allocation] = {}  # by serial number
        self._serial_by_slot: dict[int, int] = {}
        self._serials_by_body: dict[int, tuple[int, ...]] = {}
        self._free_slots: dict[int, tuple[int, ...]] = {}  # by the number of rows that they hold
        self._layout_ids: dict[tuple[Any, ...], int] = {}  # the core batches joints of one layout
        self.drives = DriveSet(engine, self)
        self.drives.use_tables(self.by_serial, self._allocations)
        self._last_serial = 0
        # Shared by a world and its copies. None if its joints came from bytes, of any world.
        self.lineage: bytes | None = os.urandom(16)
        self._is_copy = False  # it has been restored with joints that were not its own
        self.couplings = CouplingSet(engine, self)

    def save(self) -> Saved:
        joints = tuple((joint, joint._attributes()) for joint in self.by_serial.values())
        return (tuple(self.descriptions), joints, self._allocations.copy(),
                self._serial_by_slot.copy(), self._serials_by_body.copy(), self._free_slots.copy(),
                self._layout_ids.copy(), self._last_serial)

    def restore(self, saved: Saved, world: World) -> None:
        descriptions, joints, allocations, by_slot, by_body, free_slots, layout_ids, last = saved
        restored = [self._restore_joint(world, joint, attributes) for joint, attributes in joints]
        self.descriptions = ReadOnlyList(descriptions)
        self.by_serial = {joint._serial: joint for joint in restored}
        self._allocations, self._serial_by_slot = allocations.copy(), by_slot.copy()
        self._serials_by_body, self._free_slots = by_body.copy(), free_slots.copy()
        self._layout_ids = layout_ids.copy()
        self.drives.use_tables(self.by_serial, self._allocations)
        # Numbers are never used twice, so a joint added after the snapshot matches no new one.
        self._last_serial = max(self._last_serial, last)

    def add_description(self, description: model.Joint) -> int:
        """Lists a joint's description, and returns its index."""
        list.append(self.descriptions, description)
        return len(self.descriptions) - 1

    def add(self, world: World, joint: SixAxisJoint) -> None:
        """Checks a joint, fixes its frames to its bodies, and adds it."""
        if checks.instance("constraint", joint, SixAxisJoint)._world() is not None:
            raise FieldError("constraint", "is already in a world")
        joint.a, joint.b = ends = [
            -1 if end == -1 else self._bodies.check_row(end) for end in (joint.a, joint.b)]
        if ends[0] == ends[1]:
            raise FieldError("b", f"must differ from a, but both are {ends[0]}")
        joint._bind(world)
        self.add_bound(world, joint, *joint._first_rows())
        joint.__dict__.pop("broken", None)

    def add_bound(
        self, world: World, joint: SixAxisJoint, rows: RowSet, params: SolverParams
    ) -> None:
        """Adds a joint that has been checked and bound. Like joints may share rows and params."""
        serial = self._last_serial + 1
        self._allocate_joint(serial, joint, with_resistance(rows, params.resistance), params)
        self._last_serial, self.by_serial[serial] = serial, joint
        vars(joint).update(_serial=serial, _owner=weakref.ref(world))
        for end in (joint.a, joint.b):
            if end >= 0:
                self._serials_by_body[end] = (*self._serials_by_body.get(end, ()), serial)

    def update(self, world: World, joint: SixAxisJoint) -> None:
        """Sends a joint's present attributes to the core. If one is refused, nothing changes."""
        serial, rows, params = joint._serial, joint._rows(), joint._solver_params()
        rows = with_resistance(rows, params.resistance)
        slot, old, collide = self._allocations[serial]
        if rows.layout == old.layout and collide == bool(joint.collide_connected):
            joint_editing.update_joint(self._engine, slot, rows.rows, params)
            self._allocations[serial] = _Allocation(slot, rows, collide)
            self.drives.joint_changed(serial)
            return
        self.couplings.check_change(joint)
        # A new layout needs a new slot. The angles carry over, so whole turns stay counted.
        angles = [joint._twist(world, axis) for axis in range(3)]
        joint_editing.remove_joint(self._engine, slot)
        self._free_joint(serial)
        self._allocate_joint(serial, joint, rows.started_at(angles), params)
        self.couplings.joint_moved(serial)

    def take_in_drives(self, joint: SixAxisJoint) -> None:
        """Gives a joint's attributes the settings that its drives have been given in the core."""
        serial = joint._serial
        if not (self.holds(joint) and (edits := self.drives.take_edits(serial))):
            return
        allocation = self._allocations[serial]
        if "joint" in vars(joint):  # an edit inside it has not reached the core
            vars(joint)["joint"] = allocation.rows.description() or vars(joint)["joint"]
        for axis, settings in edits:
            joint._adopt_drive(axis, settings)
        rows = with_resistance(joint._rows(), joint._resistance())
        self._allocations[serial] = allocation._replace(rows=rows)

    def add_drive(self, serial: int, axis: int, field: int, value: float) -> None:
        """Sets one field of the drive on an axis for which the core has no drive yet."""
        joint = self.by_serial[serial]
        drive = drives.drive_on(joint.joint, axis) or drives.idle_drive(axis)
        settings, before = drives.settings_of(drive, joint._feedforward[axis]), vars(joint).copy()
        settings[field] = value
        try:
            joint._adopt_drive(axis, settings)
            if world := joint._world():
                self.update(world, joint)
        except BaseException:
            joint.__dict__ = before
            raise

    def remove(self, world: World, joint: SixAxisJoint) -> None:
        """Removes a joint or its counterpart. Does nothing if it was here and has already left."""
        checks.instance("constraint", joint, SixAxisJoint)
        if joint._owner and joint._owner() is world and joint._world() is None:
            return
        joint_editing.remove_joint(self._engine, self._slot_of(joint))
        self._forget(joint._serial)

    def remove_of_body(self, row: int) -> None:
        """Removes every joint that is attached to a body."""
        for serial in self._serials_by_body.get(row, ()):
            joint_editing.remove_joint(self._engine, self._allocations[serial].slot)
            self._forget(serial)

    def mark_broken(self, slot: int) -> SixAxisJoint:
        """Drops the joint that the core has broken and removed from a slot, and returns it."""
        joint = self._forget(self._serial_by_slot[slot])
        joint.broken = True
        return joint

    def of_body(self, row: int) -> tuple[SixAxisJoint, ...]:
        """Returns the joints that are attached to a body."""
        return tuple(self.by_serial[serial] for serial in self._serials_by_body.get(row, ()))

    def holds(self, joint: SixAxisJoint) -> bool:
        """Returns whether this very object is in the set."""
        return self.by_serial.get(joint._serial) is joint

    def find(self, joint: SixAxisJoint) -> SixAxisJoint | None:
        """Returns the joint itself, its counterpart if this world is a copy of its own, or None.

        Worlds that were only built alike have like numbers, but are no copies of each other.
        """
        known = self._alike(joint)
        if known is joint or joint._owner is None:
            return known
        if (owner := joint._owner()) is None:
            return known if self._is_copy else None
        theirs = owner._internals.joints.lineage
        return known if theirs == self.lineage or None in (theirs, self.lineage) else None

    def _alike(self, joint: SixAxisJoint) -> SixAxisJoint | None:
        """Returns the joint that has the same number, class and bodies, or None."""
        known = self.by_serial.get(joint._serial)
        if type(known) is type(joint) and (known.a, known.b) == (joint.a, joint.b):
            return known
        return None

    def get(self, joint: SixAxisJoint) -> SixAxisJoint:
        """Returns what `find` does, but raises FieldError in place of returning None."""
        if (known := self.find(joint)) is None:
            raise FieldError("constraint", "is not in the world")
        return known

    def load(self, joint: SixAxisJoint) -> tuple[Vec3, Vec3, Vec3, Vec3]:
        """Returns the fields of the joint's JointLoad."""
        return joint_editing.joint_load(self._engine, self._slot_of(joint))

    def applied_rows(self, joint: SixAxisJoint, current: bool = True) -> RowSet:
        """Returns the rows that the core has, which an edit inside `joint.joint` does not reach.

        Unless `current`, which is slower, the settings of the drives may be out of date.
        """
        own = self.get(joint)
        if current:
            self.take_in_drives(own)
        return self._allocations[own._serial].rows

    def last_angle(self, joint: SixAxisJoint, axis: int) -> float:
        """Returns the angle about an axis as the last step counted it; 0 if it is not counted."""
        if self.find(joint) is None:
            return 0.0
        return joint_editing.last_angle(self._engine, self._allocations[joint._serial].slot, axis)

    def twists(self, joint: SixAxisJoint) -> dict[int, float]:
        """Returns the angles that the solver tracks, by axis; none if the joint is not here."""
        if self.find(joint) is None:
            return {}
        return joint_editing.twist_angles(self._engine, self._allocations[joint._serial].slot)

    def _slot_of(self, joint: SixAxisJoint) -> int:
        return self._allocations[self.get(joint)._serial].slot

    def _allocate_joint(
        self, serial: int, joint: SixAxisJoint, rows: RowSet, params: SolverParams
    ) -> None:
        """Puts a joint in the core, in a free slot of its size or else a new one."""
        collide = bool(joint.collide_connected)
        free = self._free_slots.get(len(rows.rows), ())
        slot = free[-1] if free else len(self._serial_by_slot)
        joint_editing.add_joint(
            self._engine, slot, (joint.a, joint.b), (joint.frame_a, joint.frame_b), rows.rows,
            rows.locks, self._layout_ids.setdefault(rows.layout, len(self._layout_ids)), collide,
            params, serial)
        self._free_slots[len(rows.rows)] = free[:-1]
        self._allocations[serial] = _Allocation(slot, rows, collide)
        self._serial_by_slot[slot] = serial
        self.drives.joint_changed(serial)

    def _free_joint(self, serial: int) -> None:
        slot, rows, _ = self._allocations.pop(serial)
        self._free_slots[len(rows.rows)] = (*self._free_slots[len(rows.rows)], slot)

    def _forget(self, serial: int) -> SixAxisJoint:
        """Drops a joint that has left the core, and returns it."""
        self.take_in_drives(self.by_serial[serial])
        self.couplings.remove_of_joint(serial)
        self._free_joint(serial)
        joint, by_body = self.by_serial.pop(serial), self._serials_by_body
        for end in {joint.a, joint.b} - {-1}:
            by_body[end] = tuple(each for each in by_body[end] if each != serial)
        return joint

    def _restore_joint(
        self, world: World, joint: SixAxisJoint, attributes: dict[str, Any]
    ) -> SixAxisJoint:
        """Gives saved attributes to the object by which this world's caller knows the joint.

        An object that belongs to another world is left alone, and a copy of it is used.
        """
        owner = joint._owner and joint._owner()
        if owner is not world:
            self.lineage, self._is_copy = owner._internals.joints.lineage if owner else None, True
            joint = self._alike(joint) or (joint if owner is None else copy.copy(joint))
        joint.__dict__ = attributes | {"_owner": weakref.ref(world)}
        return joint
