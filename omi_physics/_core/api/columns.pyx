"""The NumPy columns of a world's bodies, and the import of what Python writes to them.

The Body records hold the state. A write to a column is found later, by comparing the row with its
Body bit for bit. Only rows that `write_tracking` reports are compared.
"""
from libc.math cimport fabs
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from omi_physics._util.checks import LARGEST, FieldError

from ..dynamics.changes cimport pose_changed, velocity_changed
from ..dynamics.contacts.broadphase cimport update_bvhs
from ..dynamics.islands.sleep cimport sleep_body_now, wake, wake_touching
from ..dynamics.placement cimport note_placement
from ..dynamics.records cimport Body
from ..maths.linear cimport Quat, length_sq, normalized, rotate
from .arrays cimport fields_of, new_vector
from .guard cimport guard_module

cdef enum:
    BLOCK_ROWS = 64  # of a pose column, that are compared with its copy at once

cdef struct ColumnLayout:  # how a float column maps to a field of Body
    size_t offset  # of the field in a Body
    int width  # doubles in a row
    double min_value  # the minimum that a caller may write

cdef Body sample  # only for taking the offsets of fields
cdef ColumnLayout layouts[<int>FLOAT_COLUMNS]
cdef double largest = LARGEST
cdef dict COLUMN_INDEX = {}  # by name

for name, address, width, min_value in [
        ("position", <size_t>&sample.position, 3, -LARGEST),
        ("orientation", <size_t>&sample.orientation, 4, -LARGEST),
        ("linear_velocity", <size_t>&sample.velocity, 3, -LARGEST),
        ("angular_velocity", <size_t>&sample.angular_velocity, 3, -LARGEST),
        ("force", <size_t>&sample.force, 3, -LARGEST),
        ("torque", <size_t>&sample.torque, 3, -LARGEST),
        ("gravity_factor", <size_t>&sample.gravity_factor, 1, -LARGEST),
        ("linear_damping", <size_t>&sample.linear_damping, 1, 0),
        ("angular_damping", <size_t>&sample.angular_damping, 1, 0),
        ("quadratic_drag", <size_t>&sample.drag, 1, 0)]:
    layouts[len(COLUMN_INDEX)] = ColumnLayout(address - <size_t>&sample, width, min_value)
    COLUMN_INDEX[name] = len(COLUMN_INDEX)
COLUMN_INDEX["awake"] = AWAKE


cdef object as_array(V3 vector):
    return new_vector(&vector.x, 3)


cdef inline double* row_of(BodyColumns owner, int column, int body) noexcept:
    return <double*>owner.data[column] + <Py_ssize_t>body * layouts[column].width


cdef inline double* field_of(BodyColumns owner, int column, int body) noexcept:
    return <double*>(<char*>&owner.w.bodies[body] + layouts[column].offset)


cdef inline bint differs(BodyColumns owner, int column, int body) noexcept:
    """Whether the row differs from the body's field in any bit."""
    cdef unsigned long long* row = <unsigned long long*>row_of(owner, column, body)
    cdef unsigned long long* field = <unsigned long long*>field_of(owner, column, body)
    cdef unsigned long long difference = 0
    for k in range(layouts[column].width):
        difference |= row[k] ^ field[k]
    return difference != 0


cdef inline double norm_sq(Quat q) noexcept:
    return length_sq(q.v) + q.w * q.w


cdef bint is_valid(int column, double* values) noexcept:
    """Whether a row's values are in range and not NaN, and a quaternion can be normalised."""
    for k in range(layouts[column].width):
        if not layouts[column].min_value <= values[k] <= largest:
            return False
    return layouts[column].width < 4 or norm_sq((<Quat*>values)[0]) > 1e-30


cdef void commit_written_pose(World* w, int index) noexcept:
    """Teleports a body to the pose that was copied into it, and wakes what it touched."""
    cdef Body* body = &w.bodies[index]
    if fabs(norm_sq(body.orientation) - 1) > 1e-14:
        body.orientation = normalized(body.orientation)
    note_placement(w, index)
    body.center = body.position + rotate(body.orientation, body.local_center)
    body.previous_center, body.previous_orientation = body.center, body.orientation
    wake_touching(w, index)
    pose_changed(w, index)


cdef inline void forget_copied_pose(BodyColumns owner, int body) noexcept:
    """Makes a row of the pose copies differ from any pose, as the body is about to be edited."""
    for k in range(<int>POSE_COLUMNS):
        # All ones is a NaN that no arithmetic gives.
        memset(owner.copied[k] + <Py_ssize_t>body * layouts[k].width, 0xFF, sizeof(double))


cdef object import_span(BodyColumns owner, int column, int first, int stop, int columns):
    """Imports the rows of a span that differ in `column`. Returns the first FieldError, or None."""
    rejected = None
    for body in range(first, stop):
        if differs(owner, column, body):
            try:
                owner.import_row(body, columns)
            except FieldError as error:
                rejected = rejected or error
    return rejected


cdef object import_against_copy(BodyColumns owner, int column, int columns):
    """Does `import_span` for a whole pose column, but skips the blocks that equal its copy."""
    cdef int rows = owner.w.bodies.size(), first, stop = 0
    cdef bint is_valid = owner.copied_in_step[column] == owner.w.clock.step
    cdef size_t size
    rejected = None
    while stop < rows:
        first, stop = stop, min(stop + BLOCK_ROWS, rows)
        copy = owner.copied[column] + <Py_ssize_t>first * layouts[column].width
        size = (stop - first) * layouts[column].width * sizeof(double)
        if not is_valid or memcmp(copy, row_of(owner, column, first), size):
            memcpy(copy, row_of(owner, column, first), size)
            error = import_span(owner, column, first, stop, columns)
            rejected = rejected or error
    owner.copied_in_step[column] = owner.w.clock.step
    return rejected


cdef World* prepare_for_query(BodyColumns owner, int whole_columns) except NULL:
    if owner.dirty_columns:
        owner.import_dirty_rows(whole_columns, True)
    if owner.bvhs_stale:
        update_bvhs(&owner.w)
        owner.bvhs_stale = False
    return &owner.w


cdef void set_awake(World* w, int body, bint awake) noexcept:
    if awake:
        wake(w, body)
    else:
        sleep_body_now(w, body)
    w.columns.awake[body] = w.slot_of[body] >= 0


cdef class BodyColumns(Guarded):
    def __init__(self):
        self.reserve(1)

    cdef int reserve(self, int bodies) except -1:
        if self.arrays and bodies <= len(self.arrays[0]):
            return 0
        self.read_columns()
        capacity = max(64, bodies + bodies // 4, 2 * len(self.arrays[0]) if self.arrays else 0)
        shapes = [[capacity, layouts[k].width] if layouts[k].width > 1 else [capacity]
                  for k in range(<int>FLOAT_COLUMNS)]
        arrays = [np.zeros(shape) for shape in shapes] + [np.zeros(capacity, np.bool_)]
        copies = [np.empty(shape) for shape in shapes[:<int>POSE_COLUMNS]]
        self.tracker = WriteTracker(arrays)  # the last that can run out of memory
        self.arrays, self.pose_copies, self.dirty_columns = arrays, copies, 0
        for k in range(<int>COLUMNS):
            self.data[k] = fields_of(arrays[k]).data
        for k in range(<int>POSE_COLUMNS):
            self.copied[k], self.copied_in_step[k] = <double*>fields_of(copies[k]).data, -1
        columns = &self.w.columns
        columns.position, columns.orientation = <double*>self.data[0], <double*>self.data[1]
        columns.velocity, columns.angular_velocity = <double*>self.data[2], <double*>self.data[3]
        columns.awake = self.data[<int>AWAKE]
        for body in range(self.w.bodies.size()):
            self.write_row(body)
        return 0

    cdef void write_row(self, int body) noexcept:
        for k in range(<int>FLOAT_COLUMNS):
            memcpy(row_of(self, k, body), field_of(self, k, body), layouts[k].width * 8)
        self.w.columns.awake[body] = self.w.slot_of[body] >= 0
        self.bvhs_stale = True
        forget_copied_pose(self, body)

    cdef bint import_row(self, int body, int columns) except -1:
        cdef double values[4]  # a copy, which no other thread can change once it is checked
        cdef int changed = 0
        rejected = None
        forget_copied_pose(self, body)
        for k in range(<int>FLOAT_COLUMNS):
            if not (columns >> k & 1 and differs(self, k, body)):
                continue
            memcpy(values, row_of(self, k, body), layouts[k].width * 8)
            if self.w.bodies[body].alive and is_valid(k, values):
                memcpy(field_of(self, k, body), values, layouts[k].width * 8)
                changed |= 1 << k
                continue
            if self.w.bodies[body].alive:
                rejected = k, self.arrays[k][body].tolist()
            memcpy(row_of(self, k, body), field_of(self, k, body), layouts[k].width * 8)
        if changed:
            self.bvhs_stale = True
            if changed & POSE_BITS:
                commit_written_pose(&self.w, body)
            else:
                velocity_changed(&self.w, body)
            wake(&self.w, body)
        if rejected:
            raise FieldError(f"{list(COLUMN_INDEX)[rejected[0]]}[{body}]",
                             f"cannot be {rejected[1]}; it keeps its earlier value")
        return changed != 0

    cdef int import_dirty_rows(self, int whole_columns, bint for_query) except -1:
        cdef World* w = &self.w
        cdef int body, dirty_columns = self.dirty_columns, rows = w.bodies.size()
        self.dirty_columns = self.tracker.collect(dirty_columns, whole_columns, rows)
        spans = self.tracker.dirty_spans.data()
        awake_changes = []  # collected first and applied last, as the imports wake bodies
        for i in range(self.tracker.dirty_spans.size()):
            for body in range(spans[i].first, spans[i].stop if spans[i].column == AWAKE else 0):
                if (w.columns.awake[body] != 0) != (w.slot_of[body] >= 0):
                    awake_changes.append((body, w.slot_of[body] < 0))
        rejected = None
        for i in range(self.tracker.dirty_spans.size()):
            span = spans[i]
            if for_query and span.column < POSE_COLUMNS and span.stop - span.first == rows:
                error = import_against_copy(self, span.column, dirty_columns)
            elif span.column != AWAKE:
                error = import_span(self, span.column, span.first, span.stop, dirty_columns)
            else:
                continue
            rejected = rejected or error
        for body, awake in awake_changes:
            try:  # a column that was left for later may hold a write to this body
                self.import_row(body, dirty_columns)
            except FieldError as refusal:
                rejected = rejected or refusal
            set_awake(w, body, awake)
        if rejected:
            raise rejected
        return 0

    cdef bint read_body(self, int body) except -1:
        cdef bint was_awake = self.w.slot_of[body] >= 0, changed
        cdef bint awake = self.w.columns.awake[body] != 0
        self.bvhs_stale = True
        changed = self.import_row(body, self.dirty_columns)
        if awake != was_awake and self.dirty_columns >> AWAKE & 1:
            set_awake(&self.w, body, awake)
            changed = True
        if self.tracker.assigned >> AWAKE & 1:  # the edit may wake other bodies too
            self.import_dirty_rows(0, False)
        return changed

    cdef read_columns(self):
        self.bvhs_stale = True
        for k in range(<int>POSE_COLUMNS):
            self.copied_in_step[k] = -1
        if self.dirty_columns:
            self.import_dirty_rows(ALL_BITS, False)

    cdef World* synced_world(self) except NULL:
        return prepare_for_query(self, ALL_BITS)

    cdef World* posed_world(self) except NULL:
        return prepare_for_query(self, POSE_BITS)

    # Python's way to `read_body` and `read_columns`. Under the limited API, a `cpdef` method would
    # look for an override at every call from the core.
    def import_body(self, int body):
        return self.read_body(body)

    def import_columns(self):
        self.read_columns()

    def read_assignments(self, int body):
        """Imports what was written for one body, and what was assigned to any row of a column.

        Unlike `read_columns`, it does not search the columns that are only held.
        """
        if self.tracker.assigned:
            self.import_dirty_rows(0, False)
        self.read_body(body)

    def untracked_view(self, str name):
        """Returns a view of a column for reading. Writes to it are not looked for."""
        return self.arrays[COLUMN_INDEX[name]][:self.w.bodies.size()]

    def read(self, str name, int body):
        """Returns a copy of a body's row, after importing what was written for that body."""
        if self.dirty_columns:
            self.read_body(body)
        return self.arrays[COLUMN_INDEX[name]][body].copy()

    def write(self, str name, int body, value):
        """Writes a body's row of a float column, and imports it at once."""
        cdef int column = COLUMN_INDEX[name]
        if self.dirty_columns >> AWAKE & 1:  # or that write would be applied after this one
            self.read_body(body)
        self.arrays[column][body] = value
        self.import_row(body, self.dirty_columns | 1 << column)


cdef class Column:
    """The descriptor through which a `PhysicsWorld` shows a writable column."""
    cdef dict __dict__  # for each one's own `__doc__`
    cdef int index

    def __init__(self, doc):
        self.__doc__ = doc

    def __set_name__(self, owner, name):
        self.index = COLUMN_INDEX[name]

    def __get__(self, world, owner):
        """Lends out the column of this name, as a view whose writes reach the bodies."""
        if world is None:
            return self
        internals = world._internals
        cdef BodyColumns engine = <BodyColumns?>internals.engine
        lock = internals.lock
        lock.acquire()
        try:
            engine.dirty_columns |= 1 << self.index
            return engine.tracker.writable_view(self.index, engine.w.bodies.size())
        finally:
            lock.release()

    def __set__(self, world, values):
        with world._internals.lock:
            self.__get__(world, None)[...] = values


guard_module(globals())
