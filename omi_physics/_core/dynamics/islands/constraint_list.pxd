from ..records cimport Manifold
from ..world cimport World


# Fills `w.constraints` with the manifolds, and then the joints, that this step must solve. It wakes
# each sleeping body that one of them would push.
cdef void collect_constraints(World* w) noexcept nogil
# Clears the forces and results of a manifold that this step will not solve.
cdef void leave_unsolved(World* w, Manifold* manifold) noexcept nogil
