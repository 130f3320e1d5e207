from ..collision.convex cimport center_of
from ..collision.rays cimport RayHit, cast_ray
from ..maths.containers cimport sort_ints
from ..maths.linear cimport V3, dot, is_zero, length, lower, rotate, uniform, unrotate, upper
from ..shapes.shape cimport MESH
from ..shapes.tree cimport Box, box_of, query
from .edits cimport pose_changed
from .pairs cimport may_pair, next_pair, partner
from .records cimport DYNAMIC, SKIPPED, UNSOLVED, Body, Collider


cdef bint is_let_through(World* w, int body, int other) noexcept nogil:
    cdef int index = w.bodies[body].first_pair
    while index >= 0:
        if partner(&w.pairs[index], body) == other and w.pairs[index].flags & (UNSOLVED | SKIPPED):
            return True
        index = next_pair(w, index, body)
    return w.bodies[other].sensor


cdef V3 overshoot(World* w, int collider) noexcept nogil:
    """The part of the path to take back."""
    cdef Collider* own = &w.colliders[collider]
    cdef V3 end = center_of(&own.placed), relative, worst = V3(0, 0, 0)
    cdef Body* body = &w.bodies[own.body]
    cdef V3 path = end - body.earlier_center - rotate(
        body.earlier_orientation, unrotate(body.orientation, end - body.center))
    cdef double inner = own.placed.shape.inner
    if own.placed.kind == MESH:  # hollow, so its bounds say better how far its centre keeps off
        inner = max(inner, min(own.placed.shape.half.x, own.placed.shape.half.y,
                               own.placed.shape.half.z))
    cdef Box box = box_of(lower(end, end - path) - uniform(inner),
                          upper(end, end - path) + uniform(inner))
    cdef RayHit hit
    cdef double earliest = 1, beyond
    found = &w.workers[0].found
    found.clear()
    for which in range(2):
        query(&w.trees[which], &box, found)
    sort_ints(found.data(), found.data() + found.size())
    for i in range(found.size()):
        other = &w.colliders[found[0][i]]
        relative = path - (w.bodies[other.body].center - w.bodies[other.body].earlier_center)
        if other.trigger or is_zero(relative) or not may_pair(w, collider, found[0][i]):
            continue
        hit.fraction, beyond = 1, 1 + 0.5 * inner / length(relative)  # half sunk is too far too
        if (not cast_ray(&other.placed, end - relative, relative * beyond, &hit)
                or hit.fraction == 0 or is_let_through(w, own.body, other.body)):
            continue
        hit.fraction = max(0, hit.fraction * beyond + inner / dot(relative, hit.normal))
        if hit.fraction < earliest:
            earliest, worst = hit.fraction, relative
    return worst * (1 - earliest)


cdef void catch_stray(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider
    cdef V3 back
    while collider >= 0 and body.mode == DYNAMIC:
        if not w.colliders[collider].trigger:
            back = overshoot(w, collider)
            if not is_zero(back):
                body.position, body.center = body.position - back, body.center - back
                pose_changed(w, index)
        collider = w.colliders[collider].next
