from ...dynamics.world cimport World
from .system cimport ConstraintRow, ConstraintSystem


# Appends the rows of the world's joint `index`, between the system's bodies `a` and `b`. They keep
# the joint's order. A joint limit becomes two rows, the lower side first.
cdef void add_joint_rows(World* w, ConstraintSystem* s, int index, int a, int b) noexcept nogil
# Looks for loops, measures the joints' rows, and sets their penalties. Call it once all bodies and
# joints are added, and the system's mass and extent are known.
cdef void finish_joints(World* w, ConstraintSystem* s) noexcept nogil
# Sets the Jacobians and values of the joints' rows for the bodies' present poses.
cdef void measure_joints(World* w, ConstraintSystem* s) noexcept nogil
# Sets the `relaxed_value` of the locks of a system with loops, for the present poses as the end of
# a sub-step `h`.
cdef void set_relaxed_values(World* w, ConstraintSystem* s, double h) noexcept nogil
# Sets up the problem of each spring, damper and drive for half of a sub-step `h`. Their
# `free_speed` and `start_speed` must be set.
cdef void set_force_equations(World* w, ConstraintSystem* s, double h) noexcept nogil
# Sets up the problem of each spring, damper and drive for an impact. It resists a change of its
# speed as far as it can within IMPACT_DURATION, unless its axis is at a joint limit. A rotor
# resists with its inertia alone, and a joint's friction takes no part.
cdef void set_impact_equations(World* w, ConstraintSystem* s) noexcept nogil
# Returns a lock's compliance, in m/s for each N·s, for half of a sub-step `h`. It is 0 in a system
# with no loops. A loop can be redundant or pass through a dead centre, where rigid locks would take
# any force, so in a system with a loop all locks are very stiff springs.
cdef double lock_compliance(ConstraintSystem* s, ConstraintRow* row, double h) noexcept nogil
# Returns the rate, in rad/s, of the fastest spring that is in motion, or 0 if there is none.
cdef double fastest_spring(World* w, ConstraintSystem* s) noexcept nogil
