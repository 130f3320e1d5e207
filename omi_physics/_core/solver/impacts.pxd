from ..dynamics.state cimport Arena, Worker, World


# Resolves the collisions that fall within the coming sub-step, each at its own moment, pair by
# pair until none is left. Impacts between the same two rows must be next to each other. A crushing
# blow is then passed on through the contacts round it. Returns whether that or a bounce has left
# the separations of other contacts out of date.
cdef bint resolve_impacts(World* w, Worker* worker, Arena* arena) noexcept nogil
