# The rules of `_util.checks` of the same names, for compiled callers.
from ..maths.linear cimport V3, Quat


cdef V3 checked_bounded(field, value) except *
cdef V3 checked_place(field, value) except *
cdef Quat checked_quaternion(field, value) except *
cdef double checked_amount(field, value, double least, double most) except? -1
cdef Py_ssize_t checked_table_index(field, value, Py_ssize_t count) except -2
# Returns a `Checked` object's `_private_copy`.
cdef object checked_copy(original)
