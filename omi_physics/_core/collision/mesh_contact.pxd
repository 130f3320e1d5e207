from .meeting cimport Meeting


cdef void meet_mesh(Meeting* meeting) noexcept nogil  # the first shape is the mesh
