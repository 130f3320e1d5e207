from .system cimport System


# Sweeps for as long as that promises to be enough. Returns whether it was.
cdef bint sweep_to_convergence(System* s, double tolerance) noexcept nogil
