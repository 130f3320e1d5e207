"""The gap between two convex pieces is a convex function of time along a straight path, so Newton's
method reaches any gap from outside, and a piece that is not being approached never will be.
"""
from libc.math cimport INFINITY

from ..collision.axis cimport find_axis
from ..collision.convex cimport (Travel, bounds_of, center_of, farthest, forget, still,
                                 triangle_normal, vertex_of)
from ..collision.gjk cimport search_axis
from ..collision.nearest cimport nearest_on_segment
from ..collision.pieces cimport visit_pieces
from ..dynamics.pairs cimport filters_agree
from ..dynamics.records cimport DYNAMIC
from ..maths.containers cimport sort_ints
from ..maths.linear cimport dot, is_zero, length, lower, uniform, upper, zero
from ..shapes.shape cimport BOX, TRIANGLE
from ..shapes.tree cimport Box, box_of, query
from ..tuning cimport MARGIN, SLOP

cdef const double EXACT = 1e-7  # m within which a gap is the one that was aimed at
cdef const double PARALLEL = 1e-6  # rad within which a path runs along a surface
cdef const double ONE_WAY_COSINE = 0.087  # of 85°: the ends of a one-way platform let things by

cdef struct Gathering:
    Mover* m
    int collider
    V3 side


cdef void start_mover(Mover* m, World* w, V3 position, double skin) noexcept nogil:
    m.w, m.position, m.skin, m.meets_dynamic = w, position, skin, True
    m.start, m.end, m.room = position, position, -1


cdef bint keep_obstacle(void* context, const Placed* placed, const Placed* own) noexcept nogil:
    cdef Gathering* gathering = <Gathering*>context
    cdef Mover* m = gathering.m
    m.obstacles.emplace_back()
    cdef Obstacle* obstacle = &m.obstacles.back()
    obstacle.placed, obstacle.own = placed[0], own[0]
    obstacle.own.position = obstacle.own.position - m.position
    obstacle.collider, obstacle.side = gathering.collider, gathering.side
    obstacle.axis.normal, obstacle.axis.separation = zero(), -INFINITY
    obstacle.measured_at = m.position
    forget(&obstacle.memory)
    return True


cdef bint meets(Mover* m, int collider, int filter) noexcept nogil:
    other = &m.w.colliders[collider]
    body = &m.w.bodies[other.body]
    if other.trigger or body.sensor or (body.mode == DYNAMIC and not m.meets_dynamic):
        return False
    for i in range(m.skipped.size()):
        if m.skipped[i] == other.body:
            return False
    return filters_agree(m.w, filter, other.filter)


cdef V3 blocking_side(Mover* m, int body) noexcept nogil:
    for i in range(m.one_way.size()):
        if m.one_way[i].body == body:
            return m.one_way[i].side
    return zero()


cdef inline bint is_covered(Mover* m, V3 point, double reach) noexcept nogil:
    return length(point - nearest_on_segment(m.start, m.end, point)) + reach <= m.room


cdef void look_around(Mover* m, V3 path, double reach) noexcept nogil:
    cdef Gathering gathering
    cdef Travel none = still(), travel = still()
    cdef Placed own
    cdef V3 low, high
    cdef Box box
    if is_covered(m, m.position, reach) and is_covered(m, m.position + path, reach):
        return
    m.start, m.end, m.room = m.position, m.position + path, reach + 2 * m.skin + 2 * MARGIN
    m.obstacles.clear()
    gathering.m, travel.shift = m, path
    for p in range(m.parts.size()):
        own = m.parts[p].placed
        own.position = own.position + m.position
        bounds_of(&own, &low, &high)
        box = box_of(low + lower(zero(), path) - uniform(m.room),
                     high + upper(zero(), path) + uniform(m.room))
        m.found.clear()
        for which in range(2):
            query(&m.w.trees[which], &box, &m.found)
        sort_ints(m.found.data(), m.found.data() + m.found.size())  # the trees' order is arbitrary
        for i in range(m.found.size()):
            if meets(m, m.found[i], m.parts[p].filter):
                other = &m.w.colliders[m.found[i]]
                gathering.collider, gathering.side = m.found[i], blocking_side(m, other.body)
                visit_pieces(&other.placed, &none, &own, &travel, m.room, &m.stack, keep_obstacle,
                             &gathering)


cdef inline double least_gap(Obstacle* obstacle, V3 position) noexcept nogil:
    return obstacle.axis.separation + dot(obstacle.axis.normal, position - obstacle.measured_at)


cdef void measure(Obstacle* obstacle, V3 position) noexcept nogil:
    cdef Placed own = obstacle.own
    if obstacle.axis.separation > -INFINITY and is_zero(position - obstacle.measured_at):
        return
    if least_gap(obstacle, position) <= 0:  # a warm search keeps to the side that it came in by
        forget(&obstacle.memory)
    own.position, obstacle.measured_at = own.position + position, position
    if own.kind == BOX and obstacle.placed.kind == BOX:  # their 15 axes give no true distance
        search_axis(&obstacle.placed, &own, INFINITY, &obstacle.memory, &obstacle.axis)
    else:
        find_axis(&obstacle.placed, &own, INFINITY, &obstacle.memory, &obstacle.axis)


cdef inline bint lets_through(Obstacle* obstacle) noexcept nogil:
    return not is_zero(obstacle.side) and (
        obstacle.axis.separation < -2 * SLOP
        or dot(obstacle.axis.normal, obstacle.side) < ONE_WAY_COSINE)


cdef bint is_within(Mover* m, Obstacle* obstacle, double reach) noexcept nogil:
    if least_gap(obstacle, m.position) > reach:
        return False
    measure(obstacle, m.position)
    return obstacle.axis.separation <= reach and not lets_through(obstacle)


cdef double time_of_gap(Mover* m, Obstacle* obstacle, V3 path, double gap) noexcept nogil:
    """When the gap has shrunk to that, or the path ends within the skin; -1 if neither."""
    cdef double time = 0, closing, least = PARALLEL * length(path)
    for _ in range(32):
        measure(obstacle, m.position + path * time)
        closing = -dot(obstacle.axis.normal, path)
        if closing <= least or obstacle.axis.separation - closing * (1 - time) >= m.skin - EXACT:
            return -1
        if obstacle.axis.separation <= gap + EXACT or time == 1:
            break
        time = min(1, time + (obstacle.axis.separation - gap) / closing)
    return time


cdef bint sweep(Mover* m, V3 path, Hit* hit) noexcept nogil:
    cdef double time, graze
    hit.collider, hit.fraction = -1, 1
    look_around(m, path, m.skin)
    for i in range(m.obstacles.size()):
        obstacle = &m.obstacles[i]
        if min(least_gap(obstacle, m.position),
               least_gap(obstacle, m.position + path * hit.fraction)) >= m.skin - EXACT:
            continue
        # What is only grazed on the way, like the next tile of a flush floor, does not count.
        graze = min(SLOP, obstacle.own.shape.inner / 4)
        if time_of_gap(m, obstacle, path, m.skin - graze) < 0:
            continue
        time = time_of_gap(m, obstacle, path, m.skin)
        if 0 <= time < hit.fraction and not lets_through(obstacle):
            hit.collider, hit.fraction, hit.normal = obstacle.collider, time, obstacle.axis.normal
            hit.point = obstacle.axis.point - hit.normal * obstacle.axis.separation
    m.position = m.position + path * hit.fraction
    return hit.collider >= 0


cdef void leave_by_face(Mover* m, Obstacle* triangle, V3* normal, double* gap) noexcept nogil:
    """The shortest way out of a triangle that runs right through may be into the next one."""
    cdef V3 corner = vertex_of(&triangle.placed, 0) - m.position
    cdef V3 face = triangle_normal(&triangle.placed)
    cdef double side = dot(center_of(&triangle.own) - corner, face)
    normal[0] = -face if (side or face.y) < 0 else face
    gap[0] = dot(farthest(&triangle.own, -normal[0]) - corner, normal[0])


cdef bint recover(Mover* m) noexcept nogil:
    cdef V3 start = m.position, normal = zero()
    cdef double gap = 0
    for _ in range(24):
        gap = m.skin - 2 * EXACT
        normal = zero()
        look_around(m, zero(), m.skin)
        for i in range(m.obstacles.size()):  # the deepest first: its neighbours may then be clear
            obstacle = &m.obstacles[i]
            if (m.w.bodies[m.w.colliders[obstacle.collider].body].mode != DYNAMIC
                    and is_within(m, obstacle, gap)):
                gap, normal = obstacle.axis.separation, obstacle.axis.normal
                if obstacle.placed.kind == TRIANGLE and gap < -0.9 * obstacle.own.shape.inner:
                    leave_by_face(m, obstacle, &normal, &gap)
        if is_zero(normal):
            return True
        m.position = m.position + normal * (m.skin - gap)
    if gap > 0:  # a tight fit, with no room for the whole skin
        m.position = m.position - normal * ((m.skin - gap) / 2)
    if gap > -2 * m.skin - SLOP:
        return True
    m.position = start
    return False
