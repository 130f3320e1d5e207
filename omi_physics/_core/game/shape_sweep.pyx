"""Sweeps a mover by conservative advancement, and pushes it out of overlaps.

The gap between two convex shapes is a convex function of time along a straight path. So Newton's
method reaches any gap from outside without overshooting, and a shape that is not being approached
never will be.
"""
from libc.math cimport INFINITY

from ..base.containers cimport sort_ints
from ..collision.convex.closest_points cimport closest_on_segment
from ..collision.convex.gjk cimport gjk_separating_axis
from ..collision.convex.separation cimport find_separating_axis
from ..collision.mesh.convex_pieces cimport visit_pieces
from ..collision.posed_shape cimport (Sweep, bounds_of, center_of, clear_cache, stationary_sweep,
                                      surface_support, triangle_normal, vertex_of)
from ..dynamics.contacts.pairs cimport filters_allow
from ..dynamics.records cimport DYNAMIC
from ..maths.linear cimport dot, is_zero, length, uniform, vmax, vmin, zero
from ..shapes.bvh cimport Aabb, bvh_query, make_aabb
from ..shapes.shape cimport BOX, TRIANGLE
from ..tuning cimport CONTACT_MARGIN, LINEAR_SLOP
from .body_access cimport is_debris

cdef const double GAP_TOLERANCE = 1e-7  # m by which a gap may miss its target
cdef const double PARALLEL_ANGLE = 1e-6  # rad within which a path runs along a surface
cdef const double ONE_WAY_COSINE = 0.087  # cos 85°, so the ends of a one-way platform do not block

cdef struct ObstacleCollector:  # the context of `add_obstacle`
    Mover* m
    int collider
    V3 side


cdef void init_mover(Mover* m, World* w, V3 position, double skin) noexcept nogil:
    m.w, m.position, m.skin, m.hits_dynamic = w, position, skin, True
    m.start, m.end, m.search_radius = position, position, -1
    m.debris_size = m.debris_mass = 0


cdef bint add_obstacle(void* context, const PosedShape* posed,
                       const PosedShape* own) noexcept nogil:
    """Adds a pair of convex pieces to the obstacles, not yet measured. It is a PieceVisitor."""
    cdef ObstacleCollector* collector = <ObstacleCollector*>context
    cdef Mover* m = collector.m
    m.obstacles.emplace_back()
    cdef Obstacle* obstacle = &m.obstacles.back()
    obstacle.posed, obstacle.mover_shape = posed[0], own[0]
    obstacle.mover_shape.position = obstacle.mover_shape.position - m.position
    obstacle.collider, obstacle.side = collector.collider, collector.side
    obstacle.axis.normal, obstacle.axis.separation = zero(), -INFINITY
    obstacle.measured_at = m.position
    clear_cache(&obstacle.cache)
    return True


cdef bint collides_with(Mover* m, int collider, int filter) noexcept nogil:
    other = &m.w.colliders[collider]
    body = &m.w.bodies[other.body]
    if other.trigger or body.sensor or (body.motion_type == DYNAMIC and not m.hits_dynamic):
        return False
    if is_debris(body, m.debris_size, m.debris_mass):
        return False
    for i in range(m.skipped.size()):
        if m.skipped[i] == other.body:
            return False
    return filters_allow(m.w, filter, other.filter)


cdef V3 blocking_side(Mover* m, int body) noexcept nogil:
    """Returns the side from which a one-way body blocks, or zero for any other body."""
    for i in range(m.one_way.size()):
        if m.one_way[i].body == body:
            return m.one_way[i].side
    return zero()


cdef inline bint is_covered(Mover* m, V3 point, double distance) noexcept nogil:
    """Whether the cached obstacles include all within `distance` of the mover placed at `point`."""
    return length(point - closest_on_segment(m.start, m.end, point)) + distance <= m.search_radius


cdef void collect_obstacles(Mover* m, V3 path, double distance) noexcept nogil:
    cdef ObstacleCollector collector
    cdef Sweep at_rest = stationary_sweep(), sweep = stationary_sweep()
    cdef PosedShape own
    cdef V3 low, high
    cdef Aabb box
    if is_covered(m, m.position, distance) and is_covered(m, m.position + path, distance):
        return
    m.start, m.end = m.position, m.position + path
    m.search_radius = distance + 2 * m.skin + 2 * CONTACT_MARGIN
    m.obstacles.clear()
    collector.m, sweep.translation = m, path
    for p in range(m.parts.size()):
        own = m.parts[p].posed
        own.position = own.position + m.position
        bounds_of(&own, &low, &high)
        box = make_aabb(low + vmin(zero(), path) - uniform(m.search_radius),
                        high + vmax(zero(), path) + uniform(m.search_radius))
        m.found.clear()
        for bvh in range(2):
            bvh_query(&m.w.bvhs[bvh], &box, &m.found)
        sort_ints(m.found.data(), m.found.data() + m.found.size())  # a BVH's order is arbitrary
        for i in range(m.found.size()):
            if collides_with(m, m.found[i], m.parts[p].filter):
                other = &m.w.colliders[m.found[i]]
                collector.collider, collector.side = m.found[i], blocking_side(m, other.body)
                visit_pieces(&other.posed, &at_rest, &own, &sweep, m.search_radius, &m.stack,
                             add_obstacle, &collector)


cdef inline double gap_lower_bound(Obstacle* obstacle, V3 position) noexcept nogil:
    """Returns the gap along the last separating axis, with the mover at `position`."""
    return obstacle.axis.separation + dot(obstacle.axis.normal, position - obstacle.measured_at)


cdef void measure_gap(Obstacle* obstacle, V3 position) noexcept nogil:
    """Updates the obstacle's separating axis for the mover at `position`."""
    cdef PosedShape own = obstacle.mover_shape
    if obstacle.axis.separation > -INFINITY and is_zero(position - obstacle.measured_at):
        return
    # If they may overlap, start afresh: a cached search keeps to the side that it came in by.
    if gap_lower_bound(obstacle, position) <= 0:
        clear_cache(&obstacle.cache)
    own.position, obstacle.measured_at = own.position + position, position
    if own.kind == BOX and obstacle.posed.kind == BOX:  # SAT's 15 axes give no true distance
        gjk_separating_axis(&obstacle.posed, &own, INFINITY, &obstacle.cache, &obstacle.axis)
    else:
        find_separating_axis(&obstacle.posed, &own, INFINITY, &obstacle.cache, &obstacle.axis)


cdef inline bint is_open_one_way(Obstacle* obstacle) noexcept nogil:
    """Whether a one-way obstacle lets the mover pass: it is inside, or not on the blocking side."""
    return not is_zero(obstacle.side) and (obstacle.axis.separation < -2 * LINEAR_SLOP or dot(
        obstacle.axis.normal, obstacle.side) < ONE_WAY_COSINE)


cdef bint is_within(Mover* m, Obstacle* obstacle, double distance) noexcept nogil:
    if gap_lower_bound(obstacle, m.position) > distance:
        return False
    measure_gap(obstacle, m.position)
    return obstacle.axis.separation <= distance and not is_open_one_way(obstacle)


cdef double time_of_impact(Mover* m, Obstacle* obstacle, V3 path, double gap) noexcept nogil:
    """Returns the fraction of the path at which the gap to an obstacle has shrunk to `gap`.

    It is -1 if the mover does not approach, or stays outside its skin to the end of the path. It is
    1 if the path ends inside the skin, but short of `gap`.
    """
    cdef double time = 0, closing, min_closing = PARALLEL_ANGLE * length(path)
    for _ in range(32):
        measure_gap(obstacle, m.position + path * time)
        closing = -dot(obstacle.axis.normal, path)
        if (closing <= min_closing
                or obstacle.axis.separation - closing * (1 - time) >= m.skin - GAP_TOLERANCE):
            return -1
        if obstacle.axis.separation <= gap + GAP_TOLERANCE or time == 1:
            break
        time = min(1, time + (obstacle.axis.separation - gap) / closing)
    return time


cdef bint sweep_mover(Mover* m, V3 path, SweepHit* hit) noexcept nogil:
    cdef double time, graze
    hit.collider, hit.fraction = -1, 1
    collect_obstacles(m, path, m.skin)
    for i in range(m.obstacles.size()):
        obstacle = &m.obstacles[i]
        if min(gap_lower_bound(obstacle, m.position), gap_lower_bound(
                obstacle, m.position + path * hit.fraction)) >= m.skin - GAP_TOLERANCE:
            continue
        # What is only grazed on the way, like the next tile of a flush floor, does not count.
        graze = min(LINEAR_SLOP, obstacle.mover_shape.shape.inner_radius / 4)
        if time_of_impact(m, obstacle, path, m.skin - graze) < 0:
            continue
        time = time_of_impact(m, obstacle, path, m.skin)
        if 0 <= time < hit.fraction and not is_open_one_way(obstacle):
            hit.collider, hit.fraction, hit.normal = obstacle.collider, time, obstacle.axis.normal
            hit.point = obstacle.axis.point - hit.normal * obstacle.axis.separation
    m.position = m.position + path * hit.fraction
    return hit.collider >= 0


cdef void leave_by_face(Mover* m, Obstacle* triangle, V3* normal, double* gap) noexcept nogil:
    """Gives the normal and the gap for leaving a triangle along its face normal.

    The shortest way out of a triangle that cuts right through the mover may lead into the next one.
    The mover leaves on the side that its centre is on, or upwards if that is in the plane.
    """
    cdef V3 corner = vertex_of(&triangle.posed, 0) - m.position
    cdef V3 face = triangle_normal(&triangle.posed)
    cdef double side = dot(center_of(&triangle.mover_shape) - corner, face)
    normal[0] = -face if (side or face.y) < 0 else face
    gap[0] = dot(surface_support(&triangle.mover_shape, -normal[0]) - corner, normal[0])


cdef bint depenetrate(Mover* m) noexcept nogil:
    cdef V3 start = m.position, normal = zero()
    cdef double gap = 0
    # Each iteration pushes the mover out of one obstacle.
    for _ in range(24):
        gap = m.skin - 2 * GAP_TOLERANCE
        normal = zero()
        collect_obstacles(m, zero(), m.skin)
        for i in range(m.obstacles.size()):  # the deepest first: its neighbours may then be clear
            obstacle = &m.obstacles[i]
            if (m.w.bodies[m.w.colliders[obstacle.collider].body].motion_type != DYNAMIC
                    and is_within(m, obstacle, gap)):
                gap, normal = obstacle.axis.separation, obstacle.axis.normal
                if (obstacle.posed.kind == TRIANGLE
                        and gap < -0.9 * obstacle.mover_shape.shape.inner_radius):
                    leave_by_face(m, obstacle, &normal, &gap)
        if is_zero(normal):
            return True
        m.position = m.position + normal * (m.skin - gap)
    # It is wedged. Accept a tight fit or a slight overlap, and undo anything worse.
    if gap > 0:  # no room for the whole skin, so take back half of the last push
        m.position = m.position - normal * ((m.skin - gap) / 2)
    if gap > -2 * m.skin - LINEAR_SLOP:
        return True
    m.position = start
    return False
