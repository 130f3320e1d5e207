from .meeting cimport Meeting


cdef void meet_mesh_or_plane(Meeting* meeting) noexcept nogil  # `a` is the mesh
