# Questions about any two shapes, meshes included, that need no contact points.
from ..maths.containers cimport Array
from .convex cimport Axis, Placed, Travel


# The axis of the nearest or deepest pair of pieces; beyond `reach` if none is within it.
cdef Axis nearest_axis(const Placed* a, const Placed* b, double reach,
                       Array[int]* stack) noexcept nogil

# Whether the shapes share any space. A closed mesh has an inside.
cdef bint overlapping(const Placed* a, const Placed* b, Array[int]* stack) noexcept nogil

# The fraction of the step at which the shapes first come within `near`, or -1, and their axis
# then. Pieces that start that near count only if `from_touching`.
cdef double first_touch(const Placed* a, const Travel* travel_a, const Placed* b,
                        const Travel* travel_b, double near, bint from_touching, Array[int]* stack,
                        Axis* axis) noexcept nogil

# Whether the shapes' surfaces overlap at some time in the step. To touch is not to overlap.
cdef bint overlap_on_the_way(const Placed* a, const Travel* travel_a, const Placed* b,
                             const Travel* travel_b, Array[int]* stack) noexcept nogil
