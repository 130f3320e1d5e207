from .geometry cimport Geometry


cdef class HeightFieldGeometry(Geometry):
    cdef list owners  # by row: what keeps its heights and its bends alive
    cdef object unedited  # the array of the heights before any edit
    # The samples in which it differs from the field that it was patched from: the first row, the
    # first column, the last row and the last column.
    cdef int changed[4]
