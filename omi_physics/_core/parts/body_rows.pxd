from ..api.engine cimport Engine
from .derived_columns cimport DerivedColumns
from .shape_cache cimport ShapeCache


# Returns `i` as an int. Raises IndexError, which calls it `name`, if no body is there.
cdef int checked_row(Engine engine, i, str name) except -1


cdef class BodyRows:
    cdef public Engine _engine
    cdef public ShapeCache _shapes
    # `BodySet` describes these.
    cdef public object records
    cdef public list generations, _free_rows
    cdef public set flagged
    cdef public dict _children
    cdef DerivedColumns derived  # None until one is read

    cdef int set_record(self, int row, record) except -1
    cdef int show_record(self, int row, record) except -1
    # Adds one body in the lowest free row, and returns that row.
    cdef int add(self, record, tuple for_core, position, orientation, bint flagged) except -1
