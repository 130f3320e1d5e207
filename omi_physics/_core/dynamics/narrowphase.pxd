from .state cimport World


# Gives each active pair its manifolds, and takes off the list those that died or fell asleep.
cdef void update_pairs(World* w) noexcept nogil
