"""The NumPy columns of a world's bodies, and the import of what Python writes to them.

The Body records hold the state. A write to a column is found later, by comparing the row with its
Body bit for bit. Only rows that `write_tracking` reports are compared.
"""
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport fabs
from libc.string cimport memcpy

import numpy as np

from omi_physics._util.checks import LARGEST, FieldError

from ..dynamics.changes cimport pose_changed, velocity_changed
from ..dynamics.contacts.broadphase cimport update_bvhs
from ..dynamics.islands.sleep cimport sleep_body_now, wake, wake_touching
from ..dynamics.placement cimport note_placement
from ..dynamics.records cimport Body
from ..maths.linear cimport Quat, length_sq, normalized, rotate
from .guard cimport guard_module

cdef struct ColumnLayout:  # how a float column maps to a field of Body
    size_t offset  # of the field in a Body
    int width  # doubles in a row
    double min_value  # the minimum that a caller may write

cdef Body sample  # only for taking the offsets of fields
cdef ColumnLayout layouts[<int>FLOAT_COLUMNS]
cdef double largest = LARGEST
cdef object empty = np.empty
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
    # Twice as fast as `np.array` of a tuple, which is much of the cost of one ray.
    cdef Py_buffer buffer
    array = empty(3)
    PyObject_GetBuffer(array, &buffer, PyBUF_WRITABLE)
    (<V3*>buffer.buf)[0] = vector
    PyBuffer_Release(&buffer)
    return array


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
        addresses = [array.__array_interface__["data"][0] for array in arrays]
        self.tracker = WriteTracker(arrays)  # the last that can run out of memory
        self.arrays, self.dirty_columns = arrays, 0
        for k in range(<int>COLUMNS):
            self.data[k] = <char*><size_t>addresses[k]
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

    cdef int import_row(self, int body, int columns) except -1:
        cdef double values[4]  # a copy, which no other thread can change once it is checked
        cdef int changed = 0
        rejected = None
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
            if changed & (1 << <int>POSE_COLUMNS) - 1:
                commit_written_pose(&self.w, body)
            else:
                velocity_changed(&self.w, body)
            wake(&self.w, body)
        if rejected:
            raise FieldError(f"{list(COLUMN_INDEX)[rejected[0]]}[{body}]",
                             f"cannot be {rejected[1]}; it keeps its earlier value")
        return 0

    cdef int import_all_rows(self) except -1:
        cdef World* w = &self.w
        cdef int body, dirty_columns = self.dirty_columns
        self.dirty_columns = self.tracker.collect(dirty_columns, w.bodies.size())
        spans = self.tracker.dirty_spans.data()
        awake_changes = []  # collected first and applied last, as the imports wake bodies
        for i in range(self.tracker.dirty_spans.size()):
            for body in range(spans[i].first, spans[i].stop if spans[i].column == AWAKE else 0):
                if (w.columns.awake[body] != 0) != (w.slot_of[body] >= 0):
                    awake_changes.append((body, w.slot_of[body] < 0))
        rejected = None
        for i in range(self.tracker.dirty_spans.size()):
            for body in range(spans[i].first, spans[i].stop if spans[i].column != AWAKE else 0):
                if differs(self, spans[i].column, body):
                    try:
                        self.import_row(body, dirty_columns)
                    except FieldError as error:
                        rejected = rejected or error
        for body, awake in awake_changes:
            set_awake(w, body, awake)
        if rejected:
            raise rejected
        return 0

    cdef int read_body(self, int body) except -1:
        self.bvhs_stale = True
        return self.import_row(body, self.dirty_columns) if self.dirty_columns else 0

    cpdef read_columns(self):
        self.bvhs_stale = True
        if self.dirty_columns:
            self.import_all_rows()

    cdef World* synced_world(self) except NULL:
        if self.dirty_columns:
            self.import_all_rows()
        if self.bvhs_stale:
            update_bvhs(&self.w)
            self.bvhs_stale = False
        return &self.w

    def writable_view(self, str name):
        """Returns a view of a column whose writes reach the bodies."""
        cdef int column = COLUMN_INDEX[name]
        self.dirty_columns |= 1 << column
        return self.tracker.writable_view(column, self.w.bodies.size())

    def untracked_view(self, str name):
        """Returns a view of a column for reading. Writes to it are not looked for."""
        return self.arrays[COLUMN_INDEX[name]][:self.w.bodies.size()]

    def read(self, str name, int body):
        """Returns a copy of a body's row, after importing what was written for that body."""
        if self.dirty_columns:
            self.import_row(body, self.dirty_columns)
        return self.arrays[COLUMN_INDEX[name]][body].copy()

    def write(self, str name, int body, value):
        """Writes a body's row of a float column, and imports it at once."""
        cdef int column = COLUMN_INDEX[name]
        self.arrays[column][body] = value
        self.import_row(body, self.dirty_columns | 1 << column)


guard_module(globals())
