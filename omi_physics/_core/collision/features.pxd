# What kind of surface a convex shape shows along a direction.
from ..maths.linear cimport V3, cross, squared, unapply, unit_axis
from ..shapes.shape cimport BOX, CYLINDER, HULL, PLANE, TRIANGLE
from ..tuning cimport PARALLEL
from .convex cimport Placed, climb, triangle_normal


cdef inline bint is_parallel(V3 a, V3 b) noexcept nogil:
    """For unit vectors, to within what float32 and a step's recycling leave of them."""
    return squared(cross(a, b)) < PARALLEL


cdef inline bint has_face(const Placed* placed, V3 direction) noexcept nogil:
    """Whether a flat face of the shape has this outward normal."""
    if placed.kind == TRIANGLE:
        return is_parallel(triangle_normal(placed), direction)
    cdef V3 local = unapply(&placed.basis, direction)
    cdef int vertex
    if placed.kind == HULL:
        vertex = climb(placed.shape, local, 0)
        faces = &placed.shape.faces_at
        for i in range(faces.start[vertex], faces.start[vertex + 1]):
            if is_parallel(placed.shape.faces[faces.entries[i]].normal, local):
                return True
    if placed.kind == BOX and (is_parallel(local, unit_axis(0))
                               or is_parallel(local, unit_axis(2))):
        return True
    return ((placed.kind == BOX or placed.kind == CYLINDER or placed.kind == PLANE)
            and is_parallel(local, unit_axis(1)))
