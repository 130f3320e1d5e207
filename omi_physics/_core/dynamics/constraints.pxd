from .state cimport World


cdef void wake_jointed(World* w) noexcept nogil  # sleepers that a joint ties to something awake
# Wakes what is touched, and lists the joints and manifolds that this step must solve.
cdef void collect_constraints(World* w) noexcept nogil
