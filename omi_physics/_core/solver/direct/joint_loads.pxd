from ...dynamics.state cimport World
from .system cimport System


# Adds the rows' `impulse` to their joints' totals, by the Jacobians at the start or now.
cdef void credit_joints(World* w, System* s, bint at_start) noexcept nogil
# Turns what was credited over `h` seconds into forces, and breaks the joints that they overload.
# An `h` of 0 stands for an impact.
cdef void weigh_joints(World* w, System* s, double h) noexcept nogil
# Breaks the joint that the rows' `impact_impulse` overloads the most, if there is one.
cdef bint break_weakest(World* w, System* s) noexcept nogil
# Writes forces, angles and loads back to the world's joints.
cdef void store_joints(World* w, System* s, int worker) noexcept nogil
