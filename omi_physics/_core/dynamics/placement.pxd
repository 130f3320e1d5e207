from .records cimport Joint
from .world cimport World


# Call this when the caller has set a body's `position` or `orientation`, before its `center` and
# its previous pose are updated. Unless that is only a nudge, it resets the body and its joints.
cdef void note_placement(World* w, int body) noexcept nogil
# Wakes a body, and makes the next step forget its past. It leaves the body's joints alone.
cdef void reset_body(World* w, int body) noexcept nogil
# Clears a joint's warm start and its loads, but not its counts of revolutions.
cdef void clear_joint_forces(World* w, Joint* joint) noexcept nogil
# Makes the bodies that were reset like new ones. It is the first stage of a step.
cdef void forget_placed_bodies(World* w) noexcept nogil
