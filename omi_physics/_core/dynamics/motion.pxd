# Moves bodies to where the step has brought them.
from ..maths.linear cimport V3, zero
from .records cimport Body
from .state cimport Row, World


# Takes solved rows back into their bodies, given by slot.
cdef void land(World* w, const int* slots, const Row* rows, int count, int worker) noexcept nogil
# Moves the bodies that nothing touches, and the kinematic ones.
cdef void fly(World* w) noexcept nogil
# Carries followers along with their parents.
cdef void follow(World* w) noexcept nogil


cdef inline V3 acceleration_of(World* w, Body* body) noexcept nogil:
    if body.inverse_mass == 0:
        return zero()
    cdef V3 gravity = w.settings.gravity if w.fields.empty() else body.gravity
    return gravity * body.gravity_factor + body.force * body.inverse_mass
