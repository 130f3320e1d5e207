from .state cimport ConstraintRef, Island, World


# Counts each island's constraints, and sets its `substep_multiplier`: 0 for the direct solver.
cdef void choose_solvers(World* w) noexcept nogil


cdef inline Island* island_of(World* w, ConstraintRef* constraint) noexcept nogil:
    return &w.islands[w.body_slots[max(constraint.a, constraint.b)].island]
