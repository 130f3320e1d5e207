from ..dynamics.state cimport Impact


# Resolves the collisions that fall within the coming sub-step, each at its own moment, pair by
# pair until none is left. Impacts between the same two rows must be next to each other. Returns
# whether anything bounced, which leaves the separations of its other contacts out of date.
# With `crushing`, a blow that does not bounce is passed on through all the listed contacts at once.
cdef bint resolve_impacts(Impact* impacts, int count, double h, bint crushing) noexcept nogil
