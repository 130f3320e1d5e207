from .records cimport Surface
from .state cimport World


# Gives each active pair its manifolds, and takes off the list those that died or fell asleep.
cdef void update_pairs(World* w) noexcept nogil
# Makes the pair meet as the surface says, in this step alone. Call it after `update_pairs`.
cdef void set_pair_surface(World* w, int pair, Surface surface) noexcept nogil
