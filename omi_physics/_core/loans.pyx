"""Tracks which rows of the NumPy columns Python can have written to.

NumPy does not report writes, so every array over a column's memory rests on a `Loan` of a span of
rows. The world compares those rows with its bodies in each call while the loan lasts, and once
more after it ends. `world.position[i]` thus costs the next call one row, not the whole column.
"""
cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer

import numpy as np

cdef extern from *:
    """
    #if PY_VERSION_HEX >= 0x030E0000
    #define is_temporary PyUnstable_Object_IsUniqueReferencedTemporary
    #else
    #define is_temporary(object) (Py_REFCNT(object) == 1)
    #endif
    #define drop_placeholder(buffer) Py_CLEAR((buffer)->obj)
    """
    bint is_temporary(object)  # only the expression that is being evaluated holds it
    void drop_placeholder(Py_buffer*)  # the None that Cython puts in as the exporter

cdef object ndarray = np.ndarray
cdef object integer = np.integer, view_as = ndarray.view, base_of = ndarray.base.__get__
cdef frozenset OWN_ATTRIBUTES = frozenset(
    {"__array_function__", "__array_ufunc__", "__class__", "base", "flags"})


cdef enum:
    ROW_BITS = 29

cdef struct Extent:  # of an array's memory
    char* start  # its first item
    char* low
    char* high  # past its last byte


cdef Extent extent_of(array) except *:
    cdef Py_buffer buffer
    cdef Extent extent
    PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)
    extent.start = extent.low = <char*>buffer.buf
    extent.high = extent.start + buffer.itemsize
    for axis in range(buffer.ndim):
        reach = buffer.strides[axis] * (buffer.shape[axis] - 1)
        extent.low += min(reach, 0)
        extent.high += max(reach, 0)
    PyBuffer_Release(&buffer)
    return extent


cdef inline long long key_of(Span span) noexcept:
    """An integer that sorts as the span does."""
    return <long long>span.column << 2 * ROW_BITS | <long long>span.first << ROW_BITS | span.stop


cdef inline Span span_of(long long key) noexcept:
    cdef long long mask = (1 << <int>ROW_BITS) - 1
    return Span(key >> 2 * ROW_BITS, key >> ROW_BITS & mask, key & mask)


@cython.final
@cython.no_gc
cdef class Store:
    """A column's memory and its layout."""
    cdef object array, dtype
    cdef tuple row_shape
    cdef char* data
    cdef Py_ssize_t row_size  # bytes

    def __init__(self, array):
        self.array, self.dtype, self.row_shape = array, array.dtype, array.shape[1:]
        self.data, self.row_size = extent_of(array).start, array.strides[0]


@cython.final
@cython.no_gc
cdef class Loan:
    """The memory of a span of rows. It lasts as long as any array over them."""
    cdef Ledger ledger
    cdef Store store
    cdef Span span
    cdef object key
    cdef bint exposed  # code that does not report its writes has had the rows
    cdef bint only_indexed  # what was done with the rows has loans and notes of its own

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        drop_placeholder(buffer)
        PyBuffer_FillInfo(buffer, self, self.store.data + self.span.first * self.store.row_size,
                          (self.span.stop - self.span.first) * self.store.row_size, False, flags)

    def __dealloc__(self):
        if self.ledger is None:
            return
        if self.exposed or not self.only_indexed:
            self.ledger.returned.add(self.key)
        cdef Py_ssize_t others = self.ledger.held.pop(self.key) - 1
        if others:
            self.ledger.held[self.key] = others

    # The rest is for the loan of a whole column.

    cdef object row(self, int index):
        """One row of a column of vectors, on a loan of its own."""
        part = open_loan(self.ledger, Span(self.span.column, index, index + 1))
        return ndarray(self.store.row_shape, self.store.dtype, part)

    cdef object narrowed(self, array):
        """A view of the column again, on a loan of just the rows that it spans. A copy passes."""
        cdef Extent extent = extent_of(array)
        cdef Py_ssize_t start = extent.start - self.store.data, size = self.store.row_size
        if not 0 <= start < self.span.stop * size:
            return array
        cdef Span span = Span(self.span.column, (extent.low - self.store.data) // size,
                              (extent.high - 1 - self.store.data) // size + 1)
        return ndarray(array.shape, array.dtype, open_loan(self.ledger, span),
                       start - span.first * size, array.strides)

    cdef int note_write(self, key) except -1:
        """Notes the rows that an assignment to `column[key]` has reached."""
        cdef int count = self.span.stop
        rows = key[0] if type(key) is tuple and key else key
        if is_integer(rows):
            self.note_row(rows)
        elif type(rows) is slice:
            if chosen := range(count)[rows]:
                first, last = sorted((chosen[0], chosen[len(chosen) - 1]))
                self.ledger.returned.add(key_of(Span(self.span.column, first, last + 1)))
        elif (numbers := np.asarray(rows)).dtype.kind in "iu" and 16 * numbers.size < count:
            for row in numbers.ravel().tolist():
                self.note_row(row)
        else:  # a mask, or so many rows that comparing all is quicker
            self.exposed = True
        return 0

    cdef int note_row(self, int index) except -1:
        index += self.span.stop if index < 0 else 0
        if 0 <= index < self.span.stop:  # NumPy lets any index pass if nothing is selected
            self.ledger.returned.add(key_of(Span(self.span.column, index, index + 1)))
        return 0


cdef Loan open_loan(Ledger ledger, Span span):
    cdef Loan loan = Loan.__new__(Loan)
    loan.store, loan.span, loan.key = ledger.stores[span.column], span, key_of(span)
    ledger.held[loan.key] = ledger.held.get(loan.key, 0) + 1
    loan.ledger = ledger
    return loan


cdef inline bint is_integer(key):
    return type(key) is int or isinstance(key, integer)


cdef Loan loan_of(column):
    """The loan under a `Column`; None for a copy or a view that NumPy made of the same class."""
    base = base_of(column)
    return <Loan>base if type(base) is Loan else None


cdef object exposed(value):
    """A `Column` as a plain array, any row of which may then be written. Other values pass."""
    if type(value) is tuple:
        return tuple([exposed(item) for item in value])
    if not isinstance(value, Tracking):
        return value
    cdef Loan loan = loan_of(value)
    if loan is not None:
        loan.exposed = True
    return view_as(value, ndarray)


cdef class Tracking:
    """The methods of `Column`. They are compiled since a Python frame would hide a temporary."""

    def __getitem__(self, key):
        cdef bint temporary = is_temporary(self)
        cdef Loan loan = loan_of(self)
        if loan is None:
            return view_as(self, ndarray)[key]
        if temporary and loan.store.row_shape and is_integer(key) and 0 <= key < loan.span.stop:
            found = loan.row(key)  # the usual case, at half the cost
        else:
            found = view_as(self, ndarray)[key]
            if type(found) is ndarray and found.size and found.flags.writeable:
                found = loan.narrowed(found)
        loan.only_indexed = temporary
        return found

    def __setitem__(self, key, value):
        cdef bint temporary = is_temporary(self)
        cdef Loan loan = loan_of(self)
        view_as(self, ndarray)[key] = value
        if loan is not None and temporary:
            loan.note_write(key)
            loan.only_indexed = True

    def __getattribute__(self, name):
        if name in OWN_ATTRIBUTES:
            return object.__getattribute__(self, name)
        return getattr(exposed(self), name)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        array = exposed(self)
        drop_placeholder(buffer)
        PyObject_GetBuffer(array, buffer, flags)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        options = {name: exposed(value) for name, value in options.items()}
        return getattr(ufunc, method)(*exposed(inputs), **options)

    def __array_function__(self, function, types, arguments, options):
        options = {name: exposed(value) for name, value in options.items()}
        return exposed(self).__array_function__(function, types, exposed(arguments), options)

    def __iter__(self):
        return iter(exposed(self))

    def __copy__(self):
        return exposed(self).copy()

    def __repr__(self):
        return repr(exposed(self))


class Column(Tracking, ndarray):
    """A whole column: an array whose items, slices and results are plain arrays.

    It counts as written all over, unless an expression took it only to index it. A column that has
    a name can reach compiled code, which writes unseen.
    """

    __slots__ = ()


cdef class Ledger:
    """The loans of one set of columns."""

    def __init__(self, arrays):
        self.stores, self.held, self.returned = [Store(array) for array in arrays], {}, set()

    cdef object lend(self, int column, int rows):
        """The first `rows` of a column, as a `Column`."""
        cdef Loan loan = open_loan(self, Span(column, 0, rows))
        return Column((rows,) + loan.store.row_shape, loan.store.dtype, loan)

    cdef int take_due(self, Array[Span]* spans) except -1:
        """Lists, in order and with no row twice, what may have been written since the last call.

        Returns a bit for each column that is still lent.
        """
        cdef list keys = list(self.held)
        cdef int still_lent = 0
        cdef Span span
        for key in keys:
            still_lent |= 1 << span_of(key).column
        keys.extend(self.returned)
        self.returned.clear()
        keys.sort()
        for key in keys:
            span = span_of(key)
            if spans.empty() or spans.back().column < span.column or spans.back().stop < span.first:
                spans.push_back(span)
            else:
                spans.back().stop = max(spans.back().stop, span.stop)
        return still_lent
