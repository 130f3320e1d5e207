from ..collision.convex cimport Placed
from ..maths.containers cimport Array
from .records cimport Manifold


cdef struct FixedContact:  # of a body with something that cannot be pushed
    Manifold* manifold
    Placed* obstacle
    Placed* mover
    int index  # the caller's own
    bint is_ghost


# Marks those of one body's contacts whose obstacle lies wholly under a floor that the body stays
# above. That is the side of the next tile of a flush floor, which the body would trip on.
# It reorders the contacts.
cdef void mark_ghosts(Array[FixedContact]* contacts) noexcept nogil
