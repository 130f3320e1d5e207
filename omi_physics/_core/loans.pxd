from .maths.containers cimport Array


cdef struct Span:  # of a column's rows
    int column, first, stop


cdef class Ledger:
    cdef list stores  # by column
    cdef dict held  # by the `key_of` a span: how many loans it has
    cdef set returned  # the keys of spans that were lent or written since the last `take_due`

    cdef object lend(self, int column, int rows)
    cdef int take_due(self, Array[Span]* spans) except -1
