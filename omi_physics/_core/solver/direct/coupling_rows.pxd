from ...dynamics.world cimport World
from .system cimport ConstraintSystem


# Appends the rows of the couplings between the system's joints, and sets `has_loops` if they form a
# loop. It follows the joints' rows. A coupling to a joint that has no dynamic body counts too.
cdef void add_coupling_rows(World* w, ConstraintSystem* s) noexcept nogil
# Sets the Jacobians and values of the couplings' rows for the bodies' present poses.
cdef void measure_couplings(World* w, ConstraintSystem* s) noexcept nogil
# Sets each coupling's `position` to its linear prediction for `h` after its `start_position`. An
# angle is unwrapped to that, so it may change by more than π in a sub-step.
cdef void predict_coupled_positions(World* w, ConstraintSystem* s, double h) noexcept nogil
# Switches off the couplings of the world's joint `index`, which has broken.
cdef void release_couplings(World* w, ConstraintSystem* s, int index) noexcept nogil
# Writes the couplings' positions and loads back to the world, at the end of a step.
cdef void store_couplings(World* w, ConstraintSystem* s) noexcept nogil


cdef inline void save_coupled_positions(ConstraintSystem* s) noexcept nogil:
    """Takes the couplings' present positions as those at the start of a sub-step."""
    for c in range(s.couplings.size()):
        for side in range(2):
            s.couplings[c].start_position[side] = s.couplings[c].position[side]
