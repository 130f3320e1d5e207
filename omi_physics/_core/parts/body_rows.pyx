"""The compiled half of `BodySet`: checking a row, and filling or freeing one."""
from cpython.list cimport PyList_Append, PyList_GetItem, PyList_SetItem
from cpython.number cimport PyNumber_AsSsize_t, PyNumber_Index
from cpython.ref cimport Py_INCREF

from heapq import heappop, heappush

from omi_physics._core.api.editing import add_body, remove_body

from ..api.guard cimport guard_module
from .shape_cache cimport COLLIDER, PARENT, TRIGGER


cdef inline Py_ssize_t as_index(i) except? -1:
    """Returns an integer, or -1 for one that does not fit."""
    try:
        return PyNumber_AsSsize_t(i, OverflowError)
    except OverflowError:
        return -1


cdef object missing(i, name):
    return IndexError(f"{name} {PyNumber_Index(i)} is not in the world")


cdef int checked_row(Engine engine, i, str name) except -1:
    cdef Py_ssize_t row = as_index(i)
    if not (0 <= row < engine.w.bodies.size() and engine.w.bodies[row].alive):
        raise missing(i, name)
    return row


cdef inline tuple record_at(BodyRows bodies, Py_ssize_t row):
    """Returns a row's record, or None if no body is there.

    The cast to a plain tuple spares each read of a field the named tuple's own look-up.
    """
    if not 0 <= row < len(bodies.records):
        return None
    return <tuple>PyList_GetItem(bodies.records, row)


cdef class BodyRows:
    cdef int set_record(self, int row, record) except -1:
        cdef tuple old = record_at(self, row), new = <tuple>record
        Py_INCREF(record)  # the list takes over a reference
        PyList_SetItem(self.records, row, record)
        self.show_record(row, record)
        if new is not None:
            if (old is not None and old[<int>COLLIDER] is new[<int>COLLIDER]
                    and old[<int>TRIGGER] is new[<int>TRIGGER]):
                return 0
            self._shapes.add_bodies(new, 1)
        if old is not None:
            self._shapes.remove_body(old)
        return 0

    cdef int show_record(self, int row, record) except -1:
        """Writes a row of the read-only columns, or drops them if they are too short for it."""
        if self.derived is not None and row < self.derived.capacity:
            return self.derived.write_row(row, record)
        self.derived = None
        return 0

    cdef int add(self, record, tuple for_core, position, orientation, bint flagged) except -1:
        cdef int count = len(self.records), row = self._free_rows[0] if self._free_rows else count
        try:
            if row == count:
                PyList_Append(self.records, None)
                self.generations.append(0)
            add_body(self._engine, row, position, orientation, for_core, flagged)
        except Exception:
            self._truncate(count)
            raise
        if row < count:
            heappop(self._free_rows)
        if flagged:
            self.flagged.add(row)
        self.set_record(row, record)
        return row

    def check_row(self, i, name="body"):
        """Returns `i` as an int. Raises IndexError, which calls it `name`, if no body is there."""
        cdef Py_ssize_t row = as_index(i)
        if record_at(self, row) is None:
            raise missing(i, name)
        return row

    def get(self, i):
        """Returns a body's record."""
        record = record_at(self, as_index(i))
        if record is None:
            raise missing(i, "body")
        return record

    def put(self, int row, record):
        """Replaces the record in a row. The caller has made the matching change in the core."""
        self.set_record(row, record)

    def derived_column(self, str name):
        """Returns one of the read-only columns."""
        if self.derived is None:
            self.derived = DerivedColumns(self.records)
        return self.derived.view(name, len(self.records))

    def _show_records(self, int first, earlier=()):
        """Updates the read-only columns from row `first` on, except where `earlier` is the same."""
        cdef int known = len(earlier)
        for row in range(first, 0 if self.derived is None else len(self.records)):
            record = record_at(self, row)
            if row >= known or earlier[row] is not record:
                self.show_record(row, record)

    def _free(self, int row):
        """Removes a body that has no joint, parent or attached body."""
        free_row(self, row)


cdef int free_row(BodyRows bodies, row) except -1:
    remove_body(bodies._engine, row)
    bodies.set_record(row, None)
    bodies.generations[<int>row] += 1
    bodies.flagged.discard(row)
    heappush(bodies._free_rows, row)
    return 0


cdef class BodyRemover:
    """Does `WorldInternals.remove_body` for the usual body, which no other thing refers to."""
    cdef BodyRows bodies
    cdef object joints, waters, gravity_volumes, editor, forces, events

    def __init__(self, internals):
        self.bodies, self.joints, self.waters = internals.bodies, internals.joints, internals.waters
        self.gravity_volumes, self.editor = internals.gravity_volumes, internals.editor
        self.forces, self.events = internals.forces, internals.events

    def remove_if_alone(self, i, report):
        """Returns False, and does nothing, for any other body and for a row that has none."""
        cdef BodyRows bodies = self.bodies
        cdef Engine engine = bodies._engine
        if type(i) is not int:
            i = PyNumber_Index(i)
        record = record_at(bodies, as_index(i))
        if (record is None or record[<int>PARENT] >= 0 or bodies._children.get(i)
                or (<dict>self.joints._serials_by_body).get(i) or i in <dict>self.waters.items
                or self.gravity_volumes.items):
            return False
        if engine.dirty_columns:
            (<object>engine).read_assignments(i)
        free_row(bodies, i)
        (<dict>self.editor._stored_velocities).pop(i, None)
        (<dict>self.forces.pending).pop(i, None)
        if (<object>engine).has_events or self.events._pending_events:
            self.events.flush(report)
        return True


guard_module(globals())
