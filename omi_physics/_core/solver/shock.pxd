from ..dynamics.state cimport Impact


# Stops all points that touch at `time` into the sub-step from closing, at once and with no bounce.
cdef void spread_shock(Impact* impacts, int count, double time) noexcept nogil
