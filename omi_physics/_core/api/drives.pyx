"""Reads joints and writes their drives, singly or through the arrays of a joint group.

The core holds each drive's settings. A group's arrays are copies, and a write to one is found by
comparing it with what was last known. A joint's Python attributes are copies too, which it brings
up to date from `take_edits` when they are read. `axis` is as in dynamics/joint_axes.pxd, and
`field` is a DriveField.
"""
cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, NAN
from libc.string cimport memcmp

import weakref

import numpy as np

from omi_physics._util.checks import LARGEST, FieldError

from ..base.prefetch cimport prefetch_record
from ..dynamics.islands.sleep cimport wake
from ..dynamics.joint_axes cimport (axis_of, axis_position, axis_velocity, first_row_of,
                                    relative_frame, sole_free_axis)
from ..dynamics.records cimport (BODY_MOTION_BYTES, DAMPING, DRIVE_FIELDS, EXTRA_DRIVE,
                                 FEEDFORWARD, MAX_EFFORT, POSITION_TARGET, STIFFNESS,
                                 VELOCITY_TARGET, Drive, JointRow)
from ..dynamics.world cimport World
from .drive_records cimport MOTOR_DAMPING, copy_drive, drive_row, effort_of, release_idle_motor
from .guard cimport guard_module

cdef enum Reading:  # as in joints/drives.py
    POSITION, VELOCITY, EFFORT

cdef enum:
    PREFETCH_MEMBERS = 4  # how far ahead of a group's reading its rows are prefetched

FIELD_NAMES = ("position_target", "velocity_target", "stiffness", "damping", "feedforward",
               "max_effort")

cdef double largest = LARGEST
cdef object empty = np.empty, numpy_numbers = (np.floating, np.integer)


cdef inline double least(int field) noexcept:
    return -largest if field in (POSITION_TARGET, VELOCITY_TARGET, FEEDFORWARD) else 0


cdef inline double most(int field) noexcept:
    return INFINITY if field in (DAMPING, MAX_EFFORT) else largest


cdef inline bint is_valid(int field, double value) noexcept:
    return least(field) <= value <= most(field)


cdef inline bint is_plain_number(value):
    return (isinstance(value, float) or type(value) is int and -largest <= value <= largest
            or isinstance(value, numpy_numbers))


cdef refusal(DriveArrays arrays, int field, int i, double value):
    return FieldError(f"{FIELD_NAMES[field]}[{i}]",
                      f"of {arrays.names[i]!r} must be from {least(field):g} to {most(field):g}, "
                      f"not {value}; it keeps its earlier value")


cdef double measure(World* w, Joint* joint, int axis, Reading reading) noexcept:
    if reading == EFFORT:
        return effort_of(w, joint, axis)
    if reading == POSITION:  # each branch has its own frame, so its unused half is compiled out
        relative = relative_frame(w, joint)
        return axis_position(w, joint, &relative, axis)
    relative = relative_frame(w, joint)
    return axis_velocity(w, joint, &relative, axis)


cdef inline void prefetch_members(World* w, const Member* members) noexcept:
    """Prefetches a later member's rows and bodies, and the joint of one that is twice as far on."""
    cdef int near = members[<int>PREFETCH_MEMBERS].slot
    cdef int far = members[2 * <int>PREFETCH_MEMBERS].slot
    if min(near, far) < 0 or max(near, far) >= w.joints.size():
        return
    prefetch_record(&w.joints[far], sizeof(Joint))
    joint = &w.joints[near]
    if joint.alive:
        prefetch_record(first_row_of(w, joint), joint.row_count * sizeof(JointRow))
        for side in range(2):
            prefetch_record(&w.bodies[max(joint.body[side], 0)], BODY_MOTION_BYTES)


@cython.final
@cython.no_gc
cdef class DriveArrays:
    """The memory of a group: its members, and their drives' settings."""

    def __len__(self):
        return self.count


@cython.final
cdef class DriveSet(Guarded):
    """The drives of one world's joints, and the arrays that mirror them."""

    def __init__(self, Engine engine, owner):
        self.engine, self.owner = engine, weakref.ref(owner)
        self.arrays, self.watchers = [], {}

    cdef void discard(self) noexcept:
        self.engine.discard()

    cdef Joint* joint_of(self, Member* member) except? NULL:
        cdef World* w = &self.engine.w
        for _ in range(2):
            if 0 <= member.slot < w.joints.size() and w.joints[member.slot].alive and (
                    w.joints[member.slot].serial == member.serial):
                return &w.joints[member.slot]
            allocation = self.allocations.get(member.serial)
            if allocation is None:
                break
            member.slot = allocation[0]
        return NULL

    cdef Joint* counterpart(self, joint) except? NULL:
        """Returns the record of a Python joint, or of its copy in this world, or NULL."""
        cdef Member member = Member(joint._serial, 0, -1)
        if self.joints.get(member.serial) is not joint and self.owner().find(joint) is None:
            return NULL
        return self.joint_of(&member)

    cdef int write(self, Member* member, int field, double value) except -1:
        """Sets one field of a drive, in the core and in all arrays. A change wakes the bodies."""
        cdef World* w = &self.engine.w
        cdef Joint* joint = self.joint_of(member)
        if joint == NULL:
            return 0
        cdef int r = drive_row(w, joint, member.axis)
        if r < 0:  # the joint gets new rows, which Python makes
            self.adding_drive = True
            try:
                self.owner().add_drive(member.serial, member.axis, field, value)
            finally:
                self.adding_drive = False
        elif w.drives[r].values[field] != value:
            w.drives[r].values[field], w.drives[r].padding = value, True
            copy_drive(&w.drives[r], &w.joint_rows[r])
            for side in range(2):
                if joint.body[side] >= 0:
                    wake(w, joint.body[side])
        return 0

    cdef int send(self, DriveArrays arrays, int field, int i) except -1:
        """Applies what was written to one entry. If it is refused, it is put back."""
        cdef int at = field * arrays.count + i
        cdef double value = arrays.values[at]
        if value == arrays.known[at]:
            return 0
        if not is_valid(field, value):
            arrays.values[at] = arrays.known[at]
            if self.joint_of(arrays.members + i) == NULL:
                return 0
            raise refusal(arrays, field, i, value)
        self.write(arrays.members + i, field, value)
        arrays.known[at] = value
        if arrays.shared:
            share(self, arrays.members + i, field, value)
        return 0

    cdef int send_all(self, DriveArrays arrays) except -1:
        """Applies all that was written to a group's arrays, and then raises for any refusal."""
        cdef int count = arrays.count
        refused = None
        for field in range(<int>DRIVE_FIELDS):
            if memcmp(arrays.values + field * count, arrays.known + field * count, 8 * count):
                for i in range(count):
                    try:
                        self.send(arrays, field, i)
                    except FieldError as error:
                        refused = refused or error
        if refused:
            raise refused
        return 0

    cdef int send_joint(self, int serial) except -1:
        """Applies what was written for one joint to any arrays."""
        for arrays, i in self.watchers.get(serial, ()) if not self.adding_drive else ():
            for field in range(<int>DRIVE_FIELDS):
                self.send(arrays, field, i)
        return 0

    cdef int send_overlapping(self, DriveArrays arrays, int field) except -1:
        """Applies what was written to other arrays for the same joints, as that came first."""
        if not arrays.shared or (len(self.arrays) <= arrays.count  # which bounds the search
                                 and not others_have_writes(self, arrays, field)):
            return 0
        for k in range(arrays.count):
            for other, i in self.watchers[arrays.members[k].serial]:
                if other is not arrays:
                    self.send(other, field, i)
        return 0

    cdef int refresh(self, DriveArrays arrays, int i) except -1:
        """Copies one member's settings from the core, over anything that was written."""
        cdef Joint* joint = self.joint_of(arrays.members + i)
        cdef int r = -1
        if joint != NULL:
            r = drive_row(&self.engine.w, joint, arrays.members[i].axis)
        for field in range(<int>DRIVE_FIELDS):
            arrays.values[field * arrays.count + i] = arrays.known[field * arrays.count + i] = (
                self.engine.w.drives[r].values[field] if r >= 0
                else INFINITY if field == MAX_EFFORT else 0)
        return 0

    cdef int drop_unused(self) except -1:
        """Drops the arrays that nothing can write to any more, once their writes are applied."""
        cdef DriveArrays arrays
        for arrays in [arrays for arrays in self.arrays if arrays.exported() is None]:
            self.send_all(arrays)
            self.arrays.remove(arrays)
            for i in range(arrays.count):
                watchers = self.watchers[arrays.members[i].serial]
                watchers.remove((arrays, i))
                if not watchers:
                    del self.watchers[arrays.members[i].serial]
        return 0

    def use_tables(self, dict joints, dict allocations):
        """Takes the JointSet's tables, at first and after a restore, and refills all arrays."""
        cdef DriveArrays arrays
        self.joints, self.allocations = joints, allocations
        for arrays in self.arrays:
            for i in range(arrays.count):
                self.refresh(arrays, i)

    def new_arrays(self, members, tuple names):
        """Makes the memory for a list of (serial number, axis).

        Returns it, and a flat NumPy array of the settings. Writes are looked for as long as that
        array, or a view of it, is alive.
        """
        cdef DriveArrays arrays = DriveArrays(), other
        cdef int count = len(members), size = <int>DRIVE_FIELDS * count
        self.drop_unused()
        arrays.memory = bytearray(16 * size + count * sizeof(Member) + 8)
        arrays.count, arrays.names, arrays.values = count, names, <double*><char*>arrays.memory
        arrays.known, arrays.members = arrays.values + size, <Member*>(arrays.values + 2 * size)
        for i in range(count):
            arrays.members[i] = Member(members[i][0], members[i][1], -1)
            self.send_joint(arrays.members[i].serial)
        settings = np.frombuffer(arrays.memory, count=size)
        arrays.exported = weakref.ref(settings)
        self.arrays.append(arrays)
        for i in range(count):
            self.refresh(arrays, i)
            watchers = self.watchers.setdefault(arrays.members[i].serial, [])
            for other, _ in watchers:
                other.shared = arrays.shared = True
            watchers.append((arrays, i))
        return arrays, settings

    def send_writes(self):
        """Applies what was written to all arrays. Call it before a step or a snapshot."""
        cdef DriveArrays arrays
        cdef bint has_unused = False
        for arrays in self.arrays:
            self.send_all(arrays)
            has_unused |= arrays.exported() is None
        if has_unused:
            self.drop_unused()

    def update_field(self, DriveArrays arrays, int field):
        """Makes one of a group's arrays show what was written to other groups."""
        self.send_overlapping(arrays, field)

    def assign(self, DriveArrays arrays, int field, given):
        """Sets one field of all members from a contiguous array. If one is refused, none is set."""
        cdef Py_buffer buffer
        cdef double* values
        self.send_overlapping(arrays, field)
        PyObject_GetBuffer(given, &buffer, PyBUF_WRITABLE)
        values = <double*>buffer.buf
        PyBuffer_Release(&buffer)  # `given` keeps the memory
        for i in range(arrays.count):
            if not is_valid(field, values[i]) and self.joint_of(arrays.members + i) != NULL:
                raise refusal(arrays, field, i, values[i])
        for i in range(arrays.count):
            arrays.values[field * arrays.count + i] = values[i]
            self.send(arrays, field, i)

    def read_all(self, DriveArrays arrays, Reading reading):
        """Returns a new array of one reading. A joint that has left has NaN, but no effort."""
        cdef Py_buffer buffer
        cdef double* values
        cdef Joint* joint
        self.engine.read_columns()
        result = empty(arrays.count)
        PyObject_GetBuffer(result, &buffer, PyBUF_WRITABLE)
        values = <double*>buffer.buf
        PyBuffer_Release(&buffer)  # `result` keeps the memory
        for i in range(arrays.count):
            if i + 2 * PREFETCH_MEMBERS < arrays.count:
                prefetch_members(&self.engine.w, arrays.members + i)
            joint = self.joint_of(arrays.members + i)
            values[i] = (measure(&self.engine.w, joint, arrays.members[i].axis, reading) if joint
                         else 0 if reading == EFFORT else NAN)
        return result

    def read(self, joint, int axis, Reading reading):
        """Returns one reading of a Python joint, or None if it is not in the world.

        An `axis` of -1 is the one that its locks leave free, and gives None if there is no such.
        """
        cdef Joint* record = self.counterpart(joint)
        if record != NULL and axis < 0:
            axis = sole_free_axis(&self.engine.w, record)
        if record == NULL or axis < 0:
            return None
        for side in range(2):
            if record.body[side] >= 0:
                self.engine.read_body(record.body[side])
        return measure(&self.engine.w, record, axis, reading)

    def motor_setting(self, joint, int axis, int field):
        """Returns a motor's VELOCITY_TARGET or MAX_EFFORT, or None if the core has no such drive.

        The maximum effort is 0 if the drive is not a motor.
        """
        cdef Drive* drive = own_drive(self, joint, axis)
        if drive == NULL:
            return None
        if field == MAX_EFFORT and drive.values[<int>DAMPING] != MOTOR_DAMPING:
            return 0.0
        return drive.values[field]

    def set_motor(self, joint, int axis, int field, value):
        """Sets a motor's VELOCITY_TARGET, or makes the drive a motor with that MAX_EFFORT.

        Returns False, and does nothing, unless the value is valid and the core has the drive.
        """
        cdef Drive* drive = own_drive(self, joint, axis)
        if drive == NULL or not (is_plain_number(value) and is_valid(field, value)):
            return False
        cdef Drive wanted = drive[0]
        wanted.values[field] = value
        if field == MAX_EFFORT:
            wanted.values[<int>STIFFNESS], wanted.values[<int>DAMPING] = 0, MOTOR_DAMPING
            release_idle_motor(&wanted)
        set_values(self, joint._serial, axis, drive, &wanted)
        return True

    def set_targets(self, joint, index, dict fields):
        """Does `SixAxisJoint.set_drive` for fields that the description has a number for.

        Returns False, and does nothing, if that would take more than a change of the numbers.
        """
        cdef World* w = &self.engine.w
        cdef int field
        described = joint.__dict__["joint"].drives
        if not (type(index) is int and 0 <= index < len(described)):
            return False
        description = described[index]
        cdef int axis = description.axis + (3 if description.type == "angular" else 0)
        cdef Drive* drive = own_drive(self, joint, axis)
        if drive == NULL:
            return False
        cdef Joint* record = self.counterpart(joint)
        for r in range(record.first_row, min(record.first_row + record.row_count, w.drives.size())):
            if w.drives[r].role == EXTRA_DRIVE:
                return False
        cdef Drive wanted = drive[0]
        for name, value in fields.items():
            if name == "positionTarget" and description.positionTarget is not None:
                field = POSITION_TARGET
            elif name == "velocityTarget" and description.velocityTarget is not None:
                field = VELOCITY_TARGET
            else:
                return False
            if not (is_plain_number(value) and is_valid(field, value)):
                return False
            wanted.values[field] = value
        set_values(self, joint._serial, axis, drive, &wanted)
        return True

    def take_edits(self, int serial):
        """Returns (axis, settings) for each drive of a joint that changed since the last call."""
        cdef World* w = &self.engine.w
        self.send_joint(serial)
        cdef int slot = self.allocations[serial][0]
        edits = []
        if slot < w.joints.size():  # which it is unless the world was lost
            joint = &w.joints[slot]
            for r in range(joint.first_row,
                           min(joint.first_row + joint.row_count, w.drives.size())):
                if w.drives[r].padding:
                    w.drives[r].padding = False
                    edits.append((axis_of(&w.joint_rows[r]), w.drives[r].values))
        return edits

    def joint_changed(self, int serial):
        """Refills the arrays of a joint whose rows have been set from its Python attributes."""
        for arrays, i in self.watchers.get(serial, ()) if not self.adding_drive else ():
            self.refresh(arrays, i)


cdef bint others_have_writes(DriveSet drives, DriveArrays arrays, int field) except -1:
    """Whether one field of any other group's arrays has a write that is yet to be applied."""
    cdef DriveArrays other
    for other in drives.arrays:
        if other is not arrays and other.shared and memcmp(
                other.values + field * other.count, other.known + field * other.count,
                8 * other.count):
            return True
    return False


cdef int share(DriveSet drives, Member* member, int field, double value) except -1:
    """Shows a drive's new setting in all arrays, except where another write is waiting."""
    cdef DriveArrays arrays
    cdef int i, at
    for arrays, i in drives.watchers.get(member.serial, ()):
        at = field * arrays.count + i
        if arrays.members[i].axis == member.axis:
            if arrays.values[at] == arrays.known[at]:
                arrays.values[at] = value
            arrays.known[at] = value
    return 0


cdef Drive* own_drive(DriveSet drives, joint, int axis) except? NULL:
    """Returns the up-to-date drive of a joint that is itself in the world, or NULL."""
    cdef Member member = Member(joint._serial, axis, -1)
    if drives.joints.get(member.serial) is not joint:
        return NULL
    if drives.watchers:
        drives.send_joint(member.serial)
    cdef Joint* record = drives.joint_of(&member)
    cdef int r = -1 if record == NULL else drive_row(&drives.engine.w, record, axis)
    if r < 0:
        return NULL
    return &drives.engine.w.drives[r]


cdef int set_values(DriveSet drives, int serial, int axis, Drive* drive, Drive* wanted) except -1:
    cdef Member member = Member(serial, axis, -1)
    for field in range(<int>DRIVE_FIELDS):
        if wanted.values[field] != drive.values[field]:
            drives.write(&member, field, wanted.values[field])
            if drives.watchers:
                share(drives, &member, field, wanted.values[field])
    return 0


guard_module(globals())
