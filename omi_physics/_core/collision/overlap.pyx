from libc.math cimport INFINITY

from ..maths.linear cimport V3
from ..shapes.shape cimport MESH
from .axis cimport find_axis, sweep
from .convex cimport Memory, center_of, forget, still, to_world
from .gjk cimport search_axis
from .pieces cimport visit_pieces
from .rays cimport encloses

cdef struct Search:
    const Travel* travel_a
    const Travel* travel_b
    double near
    bint from_touching
    double time
    Axis axis


cdef inline void witness(const Placed* a, const Placed* b, Memory* memory,
                         Axis* axis) noexcept nogil:
    if not axis.witnessed:
        memory.normal, memory.count = axis.normal, 0
        search_axis(a, b, INFINITY, memory, axis)


cdef bint keep_nearest(void* context, const Placed* a, const Placed* b) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef Memory memory
    cdef Axis axis
    forget(&memory)
    find_axis(a, b, search.near, &memory, &axis)
    if axis.separation <= search.near:
        witness(a, b, &memory, &axis)
        if axis.separation < search.axis.separation:
            search.axis = axis
    return True


cdef bint are_apart(void* context, const Placed* a, const Placed* b) noexcept nogil:
    cdef Memory memory
    cdef Axis axis
    forget(&memory)
    find_axis(a, b, 0, &memory, &axis)
    return axis.separation >= 0


cdef bint keep_earliest(void* context, const Placed* a, const Placed* b) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef Placed moved_a = a[0], moved_b = b[0]
    cdef Memory memory
    cdef Axis axis
    forget(&memory)
    find_axis(a, b, INFINITY, &memory, &axis)
    if axis.separation > search.near or search.from_touching:
        time = sweep(&moved_a, search.travel_a, &moved_b, search.travel_b, search.near, &memory,
                     &axis)
        if time >= 0 and (search.time < 0 or time < search.time):
            witness(&moved_a, &moved_b, &memory, &axis)
            search.time, search.axis = time, axis
    return True


cdef Axis nearest_axis(const Placed* a, const Placed* b, double reach,
                       Array[int]* stack) noexcept nogil:
    cdef Search search
    cdef Travel none = still()
    search.near, search.axis.separation = reach, INFINITY
    visit_pieces(a, &none, b, &none, reach, stack, keep_nearest, &search)
    return search.axis


cdef inline bint holds(const Placed* mesh, const Placed* other) noexcept nogil:
    if mesh.kind != MESH or not mesh.shape.closed:
        return False
    cdef V3 point = center_of(other)
    if other.kind == MESH:
        point = to_world(other, other.shape.vertices[other.shape.triangles[0].corner[0]])
    return encloses(mesh, point)


cdef bint overlapping(const Placed* a, const Placed* b, Array[int]* stack) noexcept nogil:
    cdef Travel none = still()
    return (not visit_pieces(a, &none, b, &none, 0, stack, are_apart, NULL)
            or holds(a, b) or holds(b, a))


cdef double first_touch(const Placed* a, const Travel* travel_a, const Placed* b,
                        const Travel* travel_b, double near, bint from_touching, Array[int]* stack,
                        Axis* axis) noexcept nogil:
    cdef Search search
    search.travel_a, search.travel_b, search.time = travel_a, travel_b, -1
    search.near, search.from_touching = near, from_touching
    visit_pieces(a, travel_a, b, travel_b, near, stack, keep_earliest, &search)
    if search.time >= 0:
        axis[0] = search.axis
    return search.time
