from ..maths.linear cimport V3
from .convex cimport Placed
from .meeting cimport Encounter, Meeting
from .patch cimport Patch


cdef bint is_outermost(const Placed* mesh, int index, V3 direction, double by) noexcept nogil
cdef void keep_patch(Meeting* meeting, Patch* patch, double time) noexcept nogil
# The points of the pieces along that normal, but none deeper than `floor`.
cdef void clip_above(Encounter* pieces, V3 normal, double floor, Patch* patch) noexcept nogil
