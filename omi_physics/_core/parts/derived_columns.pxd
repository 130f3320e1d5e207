cdef class DerivedColumns:
    cdef dict arrays  # by name, with spare rows at the end
    cdef Py_ssize_t capacity
    cdef signed char* motion_type
    cdef double* mass
    cdef double* inv_mass
    cdef double* inv_inertia
    cdef int* indices[5]  # of the collider's shape, material and filter, and the trigger's two

    # Writes a row from a BodyRecord, or from None for a removed body.
    cdef int write_row(self, Py_ssize_t row, record) except -1
    cdef object view(self, str name, Py_ssize_t rows)
