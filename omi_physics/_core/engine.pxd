from .dynamics.state cimport World
from .dynamics.step cimport Solver
from .maths.linear cimport V3, Quat, quat


cdef class Engine:
    cdef World w
    cdef Solver solve
    cdef list geometries  # keeps alive what `w.shapes` points to
    cdef dict columns
    cdef set lent  # columns that a caller may have written since they were last read

    cdef int reserve(self, int bodies) except -1
    cdef int write_row(self, int body) except -1
    cdef int read_row(self, str name, int index) except -1
    cdef int read_body(self, int body) except -1
    cpdef read_columns(self)


cdef inline V3 as_vector(values) except *:
    return V3(values[0], values[1], values[2])

cdef inline Quat as_quat(values) except *:
    return quat(as_vector(values), values[3])

cdef inline tuple as_tuple(V3 a):
    return a.x, a.y, a.z
