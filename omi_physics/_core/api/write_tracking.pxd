# Finds the rows of the NumPy columns that Python may have written.
from ..base.containers cimport Array


cdef struct RowSpan:  # the rows of one column from `first` up to, but not including, `stop`
    int column, first, stop


cdef class WriteTracker:
    cdef list stores  # a ColumnStore for each column
    cdef int assigned  # a bit for each column that had a `column[key] = value` since `collect`
    cdef Array[RowSpan] dirty_spans  # in order, with no row twice

    # Returns the first `rows` rows of a column, as an array whose use is tracked.
    cdef object writable_view(self, int column, int rows)
    # Lists in `dirty_spans` what may have been written since the last call. `columns` has a bit for
    # each column to look at. A column that was only lent out whole is left for a later call, unless
    # its bit is in `whole_columns`. Returns the bits of those that a later call must look at.
    cdef int collect(self, int columns, int whole_columns, int rows) except -1
