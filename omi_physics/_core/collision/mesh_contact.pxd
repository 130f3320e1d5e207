from .meeting cimport Meeting


cdef void meet_convex_shape(Meeting* given) noexcept nogil  # `a` is the mesh
