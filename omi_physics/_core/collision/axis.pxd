from ..maths.linear cimport V3, dot
from .convex cimport Axis, Memory, Placed, Travel


# The axis that best separates two convex shapes. Beyond `reach` the separation is a lower bound.
cdef void find_axis(const Placed* a, const Placed* b, double reach, Memory* memory,
                    Axis* axis) noexcept nogil

# Moves both shapes along their travel until they are within `near` of each other. `axis` brings
# their axis at the start and takes the one at the end. Returns the fraction of the step, or -1
# where they miss.
cdef double sweep(Placed* a, const Travel* travel_a, Placed* b, const Travel* travel_b, double near,
                  Memory* memory, Axis* axis) noexcept nogil


cdef inline double closing_along(V3 normal, const Travel* a, const Travel* b) noexcept nogil:
    """The most by which the gap along the normal can shrink in the step."""
    return dot(a.shift, normal) - dot(b.shift, normal) + a.swing + b.swing
