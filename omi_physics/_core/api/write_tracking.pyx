"""Tracks which rows of the NumPy columns Python may have written.

NumPy does not report writes, so this tracks views instead. Every array over a column's memory has
as its base a `RowBuffer`, which covers a span of rows. The span is dirty while that buffer lives,
and for one collection after that. The world compares only dirty rows with its bodies.

`world.position` gives a `Column`, a view of all rows. Indexing it gives a view with a buffer of its
own rows. A `Column` that dies in the very instruction that indexed it, as in `world.position[i]`,
was a temporary, and makes no other row dirty. Any other may have reached code that writes unseen,
such as `np.asarray`, so every row is dirty. An interpreter that frees a temporary later, or skips
its finaliser, thus only makes the world compare more rows.
"""
cimport cython
from cpython.buffer cimport PyBuffer_FillInfo, PyObject_GetBuffer
from cpython.exc cimport PyErr_Occurred
from cpython.object cimport PyObject

import numpy as np

from ..base.containers cimport sort_ints
from .arrays cimport ArrayFields, fields_of, new_view

cdef extern from *:
    """
    #define drop_placeholder(buffer) Py_CLEAR((buffer)->obj)

    static PyObject* new_column_type(PyObject* bases, const char* doc, destructor finalize) {
        PyType_Slot slots[] = {{Py_tp_finalize, (void*)finalize}, {Py_tp_doc, (void*)doc}, {}};
        PyType_Spec spec = {"omi_physics._core.api.write_tracking.Column", 0, 0, Py_TPFLAGS_DEFAULT,
                            slots};
        return PyType_FromSpecWithBases(&spec, bases);
    }
    """
    void drop_placeholder(Py_buffer*)  # drops the None that Cython sets as the exporter
    object new_column_type(tuple bases, const char* doc, void (*finalize)(PyObject*) noexcept)

    ctypedef struct PyFrameObject
    ctypedef struct PyCodeObject
    PyFrameObject* PyEval_GetFrame()
    PyCodeObject* PyFrame_GetCode(PyFrameObject*)
    void Py_DECREF(PyCodeObject*)
    Py_ssize_t PyNumber_AsSsize_t(object, PyObject* error) except? -1  # with no error, it clamps

cdef enum:
    WIDE = 16  # a key that reaches more than one row in so many counts as reaching all
    LISTED = 1  # the lowest bit of a row's state. The other bits count its live buffers.
    ONE_BUFFER = 2

cdef object ndarray = np.ndarray, integer = np.integer, view_as = ndarray.view
# The attributes that a `Column` answers itself. A plain view of it answers the others.
cdef frozenset OWN_ATTRIBUTES = frozenset(
    {"__array_function__", "__array_ufunc__", "__class__", "base", "flags", "setflags"})


cdef struct Instruction:  # a place in Python code
    PyCodeObject* code  # only for comparing; NULL for no place
    Py_ssize_t offset


cdef Instruction running_instruction() except *:
    cdef PyFrameObject* frame = PyEval_GetFrame()
    if frame == NULL:
        return Instruction(NULL, 0)
    cdef PyCodeObject* code = PyFrame_GetCode(frame)
    Py_DECREF(code)
    return Instruction(code, (<object><PyObject*>frame).f_lasti)


cdef inline bint is_integer(key):
    return type(key) is int or isinstance(key, integer)


@cython.no_gc
@cython.freelist(8)
cdef class RowBuffer:
    """The memory of a span of rows. Every array over them keeps it alive."""
    cdef ColumnStore store
    cdef int first, stop
    cdef bint is_wide  # it counts as covering every row

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        drop_placeholder(buffer)
        PyBuffer_FillInfo(buffer, self, self.store.data + self.first * self.store.row_size,
                          (self.stop - self.first) * self.store.row_size, False, flags)

    def __dealloc__(self):
        if self.is_wide:
            self.store.wide_buffers -= 1
            self.store.was_lent_whole = True
        elif self.store is not None:
            for row in range(self.first, self.stop):
                self.store.states[row] -= ONE_BUFFER


@cython.final
@cython.no_gc
cdef class ColumnBuffer(RowBuffer):
    """The buffer under a `Column`. It is wide except while the column waits to be lent again."""
    cdef bint escaped  # code that does not report its writes has had the column
    cdef Instruction last_use  # where the column was last indexed

    def __dealloc__(self):
        self.stop = 0  # no row counts it


cdef inline ColumnBuffer buffer_of(column):
    """Returns a `Column`'s buffer, or None if it is a copy or a view that NumPy made."""
    cdef PyObject* base = fields_of(column).base
    return <ColumnBuffer>base if base != NULL and type(<object>base) is ColumnBuffer else None


@cython.final
@cython.no_gc
cdef class ColumnStore:
    """One column's memory, and which of its rows are dirty."""
    cdef object array, dtype
    cdef char* data
    cdef Py_ssize_t row_size  # bytes
    cdef Py_ssize_t width  # the items in a row of a column of vectors, and otherwise 0
    cdef int bit  # of this column
    cdef int* assigned  # the tracker's; NULL once that is gone
    cdef object row_memory  # of the next two, which have room for every row
    cdef int* states  # by row
    cdef int* listed  # the dirty rows
    cdef int listed_count
    cdef bint is_sorted  # whether `listed` is
    cdef int wide_buffers  # how many are alive
    cdef bint was_lent_whole, was_assigned_whole  # since every row was last collected
    cdef object spare_column  # a temporary that has died, kept for the next `writable_view`

    def __init__(self, array):
        self.array, self.dtype, self.data = array, array.dtype, fields_of(array).data
        self.row_size, self.width = array.strides[0], array.shape[1] if array.ndim > 1 else 0
        self.row_memory = np.zeros((2, len(array)), np.intc)
        self.states = <int*>fields_of(self.row_memory).data
        self.listed = self.states + len(array)

    cdef object writable_view(self, int rows):
        """Returns a `Column` of that many rows: the spare one if it fits, or else a new one."""
        cdef Py_ssize_t[2] shape = [rows, self.width]
        cdef ColumnBuffer rows_buffer
        column, self.spare_column = self.spare_column, None
        if column is not None and fields_of(column).shape[0] == rows:
            rows_buffer = buffer_of(column)
        else:
            rows_buffer = ColumnBuffer.__new__(ColumnBuffer)
            rows_buffer.store, rows_buffer.stop = self, rows
            column = new_view(column_type, self.dtype, 1 + (self.width > 0), shape, NULL, self.data,
                              rows_buffer)
        rows_buffer.is_wide = True
        self.wide_buffers += 1
        return column

    cdef inline void list_row(self, int row) noexcept:
        if not self.states[row] & LISTED:
            self.states[row] |= LISTED
            self.listed[self.listed_count] = row
            self.listed_count += 1
            self.is_sorted = False

    cdef inline RowBuffer span(self, int first, int stop, int rows):
        """Returns a buffer for a span of the `rows` rows, and so marks the span dirty."""
        cdef RowBuffer rows_buffer = RowBuffer.__new__(RowBuffer)
        rows_buffer.store, rows_buffer.first, rows_buffer.stop = self, first, stop
        rows_buffer.is_wide = stop - first > max(rows // WIDE, 1)
        self.wide_buffers += rows_buffer.is_wide
        for row in range(first, first if rows_buffer.is_wide else stop):
            self.list_row(row)
            self.states[row] += ONE_BUFFER
        return rows_buffer

    cdef inline object row_view(self, int row):
        """Returns one row of a column of vectors."""
        return new_view(ndarray, self.dtype, 1, &self.width, NULL, self.data + row * self.row_size,
                        self.span(row, row + 1, 1))

    cdef object narrow_view(self, array, int rows):
        """Returns the same view on a buffer of just the rows it spans. A copy is left as it is."""
        cdef ArrayFields* view = fields_of(array)
        cdef Py_ssize_t low = view.data - self.data, high = low  # the offsets of its end items
        if not 0 <= low < rows * self.row_size:
            return array
        for axis in range(view.ndim):
            axis_bytes = view.strides[axis] * (view.shape[axis] - 1)
            low, high = low + min(axis_bytes, 0), high + max(axis_bytes, 0)
        return new_view(ndarray, self.dtype, view.ndim, view.shape, view.strides, view.data,
                        self.span(low // self.row_size, high // self.row_size + 1, rows))

    cdef int mark_assigned(self, key, int count) except -1:
        """Marks dirty those of `count` rows that an assignment to `column[key]` reached."""
        if self.assigned != NULL:
            self.assigned[0] |= self.bit
        rows = key[0] if type(key) is tuple and key else key
        if is_integer(rows):
            self.mark_row(rows, count)
            return 0
        if type(rows) is slice:
            selected = range(count)[rows]
        else:
            indices = np.asarray(rows)
            selected = indices.ravel() if indices.dtype.kind in "iu" else None  # None for a mask
        if selected is None or WIDE * len(selected) > count:
            self.was_assigned_whole = True
            return 0
        for row in selected:
            self.mark_row(row, count)
        return 0

    cdef void mark_row(self, Py_ssize_t row, int count) noexcept:
        row += count if row < 0 else 0
        if 0 <= row < count:  # NumPy lets any index pass if nothing is selected
            self.list_row(row)

    cdef bint collect(self, Array[RowSpan]* spans, int column, bint whole, int rows) noexcept:
        """Appends the dirty spans, in order. Returns whether any row stays dirty."""
        cdef int kept = 0
        whole = self.was_assigned_whole or whole and (self.wide_buffers or self.was_lent_whole)
        if whole:
            spans.push_back(RowSpan(column, 0, rows))
            self.was_lent_whole = self.was_assigned_whole = False
        elif not self.is_sorted:
            sort_ints(self.listed, self.listed + self.listed_count)
            self.is_sorted = True
        for i in range(self.listed_count):
            row = self.listed[i]
            if not whole and row < rows:  # a restore may have left fewer
                spans.push_back(RowSpan(column, row, row + 1))
            if self.states[row] == LISTED:
                self.states[row] = 0
            else:
                self.listed[kept] = row
                kept += 1
        self.listed_count = kept
        return kept or self.wide_buffers or self.was_lent_whole


cdef void finalize_column(PyObject* column) noexcept:
    """Keeps a dying temporary as its store's spare, so that it makes no row dirty."""
    if PyErr_Occurred() != NULL:
        return
    cdef ColumnBuffer rows_buffer = buffer_of(<object>column)
    if rows_buffer is None or rows_buffer.escaped or rows_buffer.last_use.code == NULL:
        return
    cdef Instruction used = rows_buffer.last_use, now = running_instruction()
    if now.code == used.code and now.offset == used.offset:
        rows_buffer.last_use.code = NULL
        rows_buffer.is_wide = False
        rows_buffer.store.wide_buffers -= 1
        if rows_buffer.store.assigned != NULL:  # or the spare would keep the store alive
            rows_buffer.store.spare_column = <object>column


cdef inline ColumnBuffer tracked_use(column):
    """Notes where a `Column` is being indexed. Returns its buffer, unless that has escaped."""
    cdef ColumnBuffer rows_buffer = buffer_of(column)
    if rows_buffer is None or rows_buffer.escaped:
        return None
    rows_buffer.last_use = running_instruction()
    return rows_buffer


cdef object escape(value):
    """Marks a `Column` as escaped, and returns a plain array over the same memory.

    A tuple is converted item by item. Any other value is returned as it is.
    """
    if type(value) is tuple:
        return tuple([escape(item) for item in value])
    if type(value) is not column_type:
        return value
    cdef ColumnBuffer rows_buffer = buffer_of(value)
    if rows_buffer is not None:
        rows_buffer.escaped = True
    return view_as(value, ndarray)


@cython.internal
cdef class ColumnMethods:
    """The methods of `Column`. They are compiled, so the running instruction is their caller's."""

    def __getitem__(self, key):
        cdef ColumnBuffer rows_buffer = tracked_use(self)
        cdef Py_ssize_t row
        if rows_buffer is None:
            return escape(self)[key]
        if rows_buffer.store.width and is_integer(key):
            row = PyNumber_AsSsize_t(key, NULL)
            if 0 <= row < rows_buffer.stop:
                return rows_buffer.store.row_view(row)
        result = view_as(self, ndarray)[key]
        if type(result) is ndarray and result.size:
            return rows_buffer.store.narrow_view(result, rows_buffer.stop)
        return result

    def __setitem__(self, key, value):
        cdef ColumnBuffer rows_buffer = buffer_of(self)
        view_as(self, ndarray)[key] = value
        if rows_buffer is not None:
            rows_buffer.store.mark_assigned(key, rows_buffer.stop)
            tracked_use(self)

    def __getattribute__(self, name):
        array = escape(self)
        if name in OWN_ATTRIBUTES:
            return object.__getattribute__(self, name)
        return getattr(array, name)

    def __setattr__(self, name, value):
        escape(self)
        getattr(ndarray, name).__set__(self, value)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        array = escape(self)
        drop_placeholder(buffer)
        PyObject_GetBuffer(array, buffer, flags)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        options = {name: escape(value) for name, value in options.items()}
        return getattr(ufunc, method)(*escape(inputs), **options)

    def __array_function__(self, function, types, arguments, options):
        options = {name: escape(value) for name, value in options.items()}
        return escape(self).__array_function__(function, types, escape(arguments), options)

    def __iter__(self):
        return iter(escape(self))

    def __copy__(self):
        return escape(self).copy()

    def __repr__(self):
        return repr(escape(self))


# A `class` statement would give a type whose finaliser runs only once for each object.
cdef object column_type = new_column_type(
    (ColumnMethods, ndarray), b"A whole column: an array whose items and results are plain arrays.",
    finalize_column)
Column = column_type


@cython.no_gc
cdef class WriteTracker:
    """Tracks the views of one set of columns."""

    def __init__(self, arrays):
        cdef ColumnStore store
        self.stores = [ColumnStore(array) for array in arrays]
        for column, store in enumerate(self.stores):
            store.bit, store.assigned = 1 << column, &self.assigned

    def __dealloc__(self):
        cdef ColumnStore store
        for store in self.stores or ():
            store.assigned = NULL
            store.spare_column = None

    cdef object writable_view(self, int column, int rows):
        return (<ColumnStore>self.stores[column]).writable_view(rows)

    cdef int collect(self, int columns, int whole_columns, int rows) except -1:
        cdef int still_dirty = 0, column
        self.dirty_spans.clear()
        self.assigned = 0
        for column in range(len(self.stores)):
            if columns >> column & 1 and (<ColumnStore>self.stores[column]).collect(
                    &self.dirty_spans, column, whole_columns >> column & 1, rows):
                still_dirty |= 1 << column
        return still_dirty
