from .state cimport World


# Measures each island, and sets its `substep_multiplier`: 0 for the direct solver.
cdef void choose_solvers(World* w) noexcept nogil
