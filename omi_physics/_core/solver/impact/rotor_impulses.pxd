from ...dynamics.world cimport World
from ...maths.linear cimport Velocity


# Gives a dynamic body an impulse that alone would change its velocity by `change`, and shares it
# with the rotors of its joints. It wakes the bodies whose velocities change.
cdef void share_with_rotors(World* w, int body, Velocity change) noexcept nogil
