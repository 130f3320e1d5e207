# The two angles of which a triangle's bend is the largest. `concave.triangle_bend` defines it.
#
# `normal` is the triangle's, and the other vectors start at one of its corners.
from ..maths.linear cimport V3, cross, dot, length_sq, unit


cdef inline double slope_sine_sq(V3 normal, V3 edge) noexcept nogil:
    """Returns the squared sine of the angle between an edge and the triangle's plane."""
    cdef double height = dot(edge, normal)
    return height * height / length_sq(edge)


cdef inline double fold_sine_sq(V3 normal, V3 edge, V3 apex) noexcept nogil:
    """Returns the squared sine of the angle to the triangle across `edge`, which reaches to `apex`.

    It is 1 for a fold of a right angle or more.
    """
    cdef double height = dot(apex, normal), inward = dot(apex, unit(cross(normal, edge)))
    return 1 if inward >= 0 else height * height / length_sq(V3(height, inward, 0))
