from ...dynamics.state cimport World
from .system cimport JointRows, System


# Appends the rows of the world's joint, between two of the system's bodies.
cdef void add_joint(World* w, System* s, int index, int a, int b) noexcept nogil
# Call once all bodies and joints are added, and the system's mass and extent are known.
cdef void finish_joints(World* w, System* s) noexcept nogil
# Sets the Jacobians and values of the joints' rows for the bodies' present poses.
cdef void measure_joints(World* w, System* s) noexcept nogil
# Gives each spring, damper and drive its law for half of a sub-step `h`. Their `free_speed` and
# `start_speed` must be set.
cdef void set_force_laws(World* w, System* s, double h) noexcept nogil
# Makes drives hold their speed through an impact, as far as they can in so short a time.
cdef void set_impact_laws(World* w, System* s) noexcept nogil
# rad/s of the fastest spring that is in motion.
cdef double fastest_spring(World* w, System* s) noexcept nogil

# Adds the rows' `impulse` to their joints' totals, by the Jacobians at the start or now.
cdef void credit_joints(World* w, System* s, bint at_start) noexcept nogil
# Turns what was credited over `h` seconds into forces, and breaks the joints that they overload.
# An `h` of 0 stands for an impact.
cdef void weigh_joints(World* w, System* s, double h) noexcept nogil
# Breaks the joint that the rows' `impact_impulse` overloads the most, if there is one.
cdef bint break_weakest(World* w, System* s) noexcept nogil
# Writes forces, angles and loads back to the world's joints.
cdef void store_joints(World* w, System* s, int worker) noexcept nogil
