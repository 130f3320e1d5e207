"""Shape queries, each as a visitor that `visit_pieces` calls for the pairs of convex pieces."""
from libc.math cimport INFINITY

from ..maths.linear cimport M3, V3, cross, dot, length, unit
from ..shapes.concave cimport first_triangle, triangle_corners
from ..shapes.shape cimport Shape, is_concave
from ..tuning cimport (MAX_TRIGGER_ITERATIONS, REVERSED_COSINE, TOUCH_DEPTH, TRIGGER_DEPTH_FRACTION,
                       VERTEX_INSET)
from .convex.gjk cimport gjk_separating_axis
from .convex.separation cimport find_separating_axis, max_closing_along, time_of_impact
from .mesh.convex_pieces cimport visit_pieces
from .posed_shape cimport (SimplexCache, center_of, clear_cache, pose_at_time, stationary_sweep,
                           to_world)
from .ray_cast cimport mesh_contains_point

cdef struct PieceSearch:  # the visitors' context: a query's arguments, and its best answer so far
    const Sweep* sweep_a
    const Sweep* sweep_b
    double max_gap  # m
    bint from_touching
    double time  # of the earliest impact, or -1
    SeparatingAxis axis


cdef inline void find_witness_point(const PosedShape* a, const PosedShape* b, SimplexCache* cache,
                                    SeparatingAxis* axis) noexcept nogil:
    """Gives an axis its witness point, by GJK, if it has none. SAT on two boxes finds none."""
    if not axis.has_point:
        cache.normal, cache.count = axis.normal, 0
        gjk_separating_axis(a, b, INFINITY, cache, axis)


cdef bint keep_closest(void* context, const PosedShape* a, const PosedShape* b) noexcept nogil:
    """Keeps the pieces' axis if it has the smallest separation so far."""
    cdef PieceSearch* search = <PieceSearch*>context
    cdef SimplexCache cache
    cdef SeparatingAxis axis
    clear_cache(&cache)
    find_separating_axis(a, b, search.max_gap, &cache, &axis)
    if axis.separation <= search.max_gap:
        find_witness_point(a, b, &cache, &axis)
        if axis.separation < search.axis.separation:
            search.axis = axis
    return True


cdef bint are_apart(void* context, const PosedShape* a, const PosedShape* b) noexcept nogil:
    cdef SimplexCache cache
    cdef SeparatingAxis axis
    clear_cache(&cache)
    find_separating_axis(a, b, 0, &cache, &axis)
    return axis.separation >= 0


cdef bint keep_earliest(void* context, const PosedShape* a, const PosedShape* b) noexcept nogil:
    """Keeps the pieces' time of impact, and their axis then, if it is the earliest so far."""
    cdef PieceSearch* search = <PieceSearch*>context
    cdef PosedShape moved_a = a[0], moved_b = b[0]
    cdef SimplexCache cache
    cdef SeparatingAxis axis
    clear_cache(&cache)
    find_separating_axis(a, b, INFINITY, &cache, &axis)
    if axis.separation > search.max_gap or search.from_touching:
        time = time_of_impact(&moved_a, search.sweep_a, &moved_b, search.sweep_b, search.max_gap,
                              &cache, &axis)
        if time >= 0 and (search.time < 0 or time < search.time):
            find_witness_point(&moved_a, &moved_b, &cache, &axis)
            search.time, search.axis = time, axis
    return True


cdef bint stay_apart(void* context, const PosedShape* a, const PosedShape* b) noexcept nogil:
    """Whether two convex pieces get through the step without overlapping.

    This is conservative advancement, aimed a little inside the surface and not short of it. So a
    touch at either end of the step, or all along it, neither counts nor hides a crossing.
    """
    cdef PieceSearch* search = <PieceSearch*>context
    cdef PosedShape moved_a, moved_b
    cdef SimplexCache cache
    cdef SeparatingAxis axis
    cdef V3 normal
    cdef double time = 0, closing
    cdef double depth = 2 * TOUCH_DEPTH + TRIGGER_DEPTH_FRACTION * min(
        search.sweep_a.angular_motion + search.sweep_b.angular_motion, b.shape.inner_radius)
    clear_cache(&cache)
    find_separating_axis(a, b, INFINITY, &cache, &axis)
    for _ in range(MAX_TRIGGER_ITERATIONS):
        normal = axis.normal
        closing = max_closing_along(normal, search.sweep_a, search.sweep_b)
        if axis.separation + depth >= closing * (1 - time):
            return True
        time += (max(axis.separation, 0) + depth) / closing
        moved_a = pose_at_time(a, search.sweep_a, time)
        moved_b = pose_at_time(b, search.sweep_b, time)
        find_separating_axis(&moved_a, &moved_b, INFINITY, &cache, &axis)
        if axis.separation < -TOUCH_DEPTH:  # only a cold start finds the minimum penetration
            clear_cache(&cache)
            find_separating_axis(&moved_a, &moved_b, INFINITY, &cache, &axis)
        # Two parallel triangles pass through each other with no depth at all.
        if axis.separation < -TOUCH_DEPTH or dot(axis.normal, normal) < REVERSED_COSINE:
            return False
    return True


cdef SeparatingAxis closest_axis(const PosedShape* a, const PosedShape* b, double max_distance,
                                 Array[int]* stack) noexcept nogil:
    cdef PieceSearch search
    cdef Sweep no_motion = stationary_sweep()
    search.max_gap, search.axis.separation = max_distance, INFINITY
    visit_pieces(a, &no_motion, b, &no_motion, max_distance, stack, keep_closest, &search)
    return search.axis


cdef V3 point_inside_mesh(Shape* mesh) noexcept nogil:
    """Returns a local point just inside a closed mesh, or on the surface of an open one.

    It is near a corner of the first triangle. The corner itself could lie on a flush neighbour.
    """
    cdef M3 corners = triangle_corners(mesh, first_triangle(mesh))
    cdef V3 first = corners.x, along = (corners.y + corners.z - first * 2) * (VERTEX_INSET / 3)
    cdef double depth = VERTEX_INSET * length(along) if mesh.closed else 0
    cdef V3 normal = unit(cross(corners.y - first, corners.z - first))
    return first + along + normal * (depth if mesh.inside_out else -depth)


cdef inline bint mesh_contains(const PosedShape* mesh, const PosedShape* other) noexcept nogil:
    """Whether `mesh` is a closed mesh that holds a point of the other shape.

    If their surfaces do not cross, it then holds the whole of a connected shape.
    """
    if not is_concave(mesh.kind) or not mesh.shape.closed:
        return False
    cdef V3 point = center_of(other)
    if is_concave(other.kind):
        if first_triangle(other.shape) < 0:
            return False
        point = to_world(other, point_inside_mesh(other.shape))
    return mesh_contains_point(mesh, point)


cdef bint shapes_overlap(const PosedShape* a, const PosedShape* b,
                         Array[int]* stack) noexcept nogil:
    cdef Sweep no_motion = stationary_sweep()
    return (not visit_pieces(a, &no_motion, b, &no_motion, 0, stack, are_apart, NULL)
            or mesh_contains(a, b) or mesh_contains(b, a))


cdef double cast_shape(const PosedShape* a, const Sweep* sweep_a, const PosedShape* b,
                       const Sweep* sweep_b, double gap, bint from_touching, Array[int]* stack,
                       SeparatingAxis* axis) noexcept nogil:
    cdef PieceSearch search
    search.sweep_a, search.sweep_b, search.time = sweep_a, sweep_b, -1
    search.max_gap, search.from_touching = gap, from_touching
    visit_pieces(a, sweep_a, b, sweep_b, gap, stack, keep_earliest, &search)
    if search.time >= 0:
        axis[0] = search.axis
    return search.time


cdef bint sweeps_overlap(const PosedShape* a, const Sweep* sweep_a, const PosedShape* b,
                         const Sweep* sweep_b, Array[int]* stack) noexcept nogil:
    cdef PieceSearch search
    search.sweep_a, search.sweep_b = sweep_a, sweep_b
    return not visit_pieces(a, sweep_a, b, sweep_b, 0, stack, stay_apart, &search)
