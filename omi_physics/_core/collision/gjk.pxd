from .convex cimport Axis, Memory, Placed


# The axis of least overlap, or of the distance, for any two bounded convex shapes. Stops early,
# without a witness, once they are known to be more than `reach` apart.
cdef void search_axis(const Placed* a, const Placed* b, double reach, Memory* memory,
                      Axis* axis) noexcept nogil
