"""The time-of-impact pass after the solver. It moves bodies, and leaves their velocities."""
from ..collision.convex cimport Axis, Placed, Travel, bounds_of, center_of
from ..collision.meeting cimport motion_at
from ..collision.overlap cimport first_touch
from ..collision.rays cimport RayHit, cast_ray
from ..maths.containers cimport Array, sort_ints
from ..maths.linear cimport (V3, Quat, compose, conjugate, dot, is_zero, length, lower, matrix,
                             normalized, rotate, turn_of, turning, uniform, unrotate, upper)
from ..shapes.shape cimport MESH
from ..shapes.tree cimport Box, box_of, query
from .edits cimport pose_changed
from .pairs cimport may_pair, next_pair, partner, unordered_key
from .placement cimport place_collider, swing_of
from .records cimport DYNAMIC, FOLLOWED, SKIPPED, TUNNELING, UNSOLVED, Body, Collider
from .state cimport note_shortfall

include "../tuning.pxi"

cdef enum:
    MOST_CORRECTIONS = 4  # of one body in a step; after that it goes back to where it began

cdef enum PairState:
    UNSEEN, SOLVED, LET_THROUGH


cdef PairState state_of(World* w, int own, int other) noexcept nogil:
    """What the solver did about two colliders in this step."""
    cdef int body = w.colliders[own].body, index = w.bodies[body].first_pair
    cdef PairState state = UNSEEN
    while index >= 0:
        pair = &w.pairs[index]
        if partner(pair, body) == w.colliders[other].body and pair.flags & (UNSOLVED | SKIPPED):
            return LET_THROUGH
        if unordered_key(pair.a, pair.b) == unordered_key(own, other) and (
                pair.manifold >= 0 or pair.flags & FOLLOWED):
            state = SOLVED
        index = next_pair(w, index, body)
    return LET_THROUGH if w.bodies[w.colliders[other].body].sensor else state


cdef inline V3 at_start(Body* body, V3 point) noexcept nogil:
    """Where a point of the body was when the step began."""
    return body.earlier_center + rotate(body.earlier_orientation,
                                        unrotate(body.orientation, point - body.center))


cdef inline V3 at_end(Body* body, V3 point) noexcept nogil:
    return body.center + rotate(body.orientation,
                                unrotate(body.earlier_orientation, point - body.earlier_center))


cdef Placed sweep_of(World* w, Collider* own, Travel* travel) noexcept nogil:
    """Returns the collider as it began the step, and finds the steady motion from there to here."""
    cdef Body* body = &w.bodies[own.body]
    cdef Placed start = own.placed
    travel.pivot, travel.shift = body.earlier_center, body.center - body.earlier_center
    travel.turn = turn_of(compose(body.orientation, conjugate(body.earlier_orientation)))
    start.position = at_start(body, start.position)
    start.basis = matrix(compose(body.earlier_orientation, own.local_orientation))
    travel.swing = swing_of(own, travel.turn)
    return start


cdef void find_neighbours(World* w, int collider, Array[int]* found) noexcept nogil:
    """Lists the solid colliders near its path, in order."""
    cdef Collider* own = &w.colliders[collider]
    cdef Travel travel
    cdef Placed start = sweep_of(w, own, &travel)
    cdef V3 low, high, start_low, start_high
    cdef int kept = 0
    bounds_of(&own.placed, &low, &high)
    bounds_of(&start, &start_low, &start_high)
    cdef Box box = box_of(lower(low, start_low) - uniform(own.margin),
                          upper(high, start_high) + uniform(own.margin))
    found.clear()
    for which in range(2):
        query(&w.trees[which], &box, found)
    for i in range(found.size()):
        other = found[0][i]
        found[0][kept] = other
        kept += not w.colliders[other].trigger and may_pair(w, collider, other)
    found.resize(kept)
    sort_ints(found.data(), found.data() + kept)


cdef double time_of_impact(World* w, Collider* own, Collider* other,
                           Array[int]* stack) noexcept nogil:
    """The fraction of the step at which they first touch, if they then sink to a core; else 1."""
    cdef Travel travel_a, travel_b
    cdef Placed a = sweep_of(w, other, &travel_a), b = sweep_of(w, own, &travel_b)
    cdef Axis axis
    cdef double core = CORE_SHARE * own.placed.shape.inner
    if length(travel_b.shift - travel_a.shift) + travel_a.swing + travel_b.swing < core:
        return 1
    cdef double time = first_touch(&a, &travel_a, &b, &travel_b, min(SLOP, core), False, stack,
                                   &axis)
    if time < 0:
        return 1
    cdef double closing = dot(motion_at(&travel_a, axis.point, time)
                              - motion_at(&travel_b, axis.point, time), axis.normal)
    return time if closing * (1 - time) > core else 1


cdef void rewind(Body* body, Body* obstacle, double time) noexcept nogil:
    """Gives the body the pose that it had at that time, as seen from the obstacle."""
    cdef V3 turn = turn_of(compose(body.orientation, conjugate(body.earlier_orientation)))
    cdef Quat rest = turning(turn_of(compose(
        obstacle.orientation, conjugate(obstacle.earlier_orientation))) * (1 - time))
    cdef V3 offset = ((body.earlier_center - obstacle.earlier_center) * (1 - time)
                      + (body.center - obstacle.center) * time)
    body.center = obstacle.center + rotate(rest, offset)
    body.orientation = normalized(compose(rest, compose(turning(turn * time),
                                                        body.earlier_orientation)))


cdef V3 core_correction(World* w, Collider* own, Collider* other) noexcept nogil:
    """The least shift that keeps the collider's centre on the side of a surface where it began.

    That side is what tells a mesh which way to push. The path is taken in the other's frame.
    """
    cdef V3 end = center_of(&own.placed)
    cdef V3 start = at_end(&w.bodies[other.body], at_start(&w.bodies[own.body], end))
    cdef double core = CORE_SHARE * own.placed.shape.inner
    cdef RayHit hit
    hit.fraction = 1
    if is_zero(end - start) or not cast_ray(&other.placed, start, end - start, &hit):
        return uniform(0)
    cdef double sunk = dot(start - end, hit.normal)
    if hit.fraction == 0:
        return uniform(0)
    return hit.normal * (sunk * (1 - hit.fraction) + min(sunk * hit.fraction, core))


cdef void place_colliders(World* w, Body* body) noexcept nogil:
    cdef int collider = body.first_collider
    body.position = body.center - rotate(body.orientation, body.local_center)
    while collider >= 0:
        place_collider(body, &w.colliders[collider])
        collider = w.colliders[collider].next


cdef bint correct(World* w, Body* body, bint whole_shapes) noexcept nogil:
    """Undoes the first passage through a surface that it finds, and says whether there was one."""
    cdef int collider = body.first_collider, obstacle = -1
    cdef double earliest = 1, time
    cdef Array[int] stack
    cdef V3 shift = uniform(0)
    cdef PairState state
    cdef bint unasked
    found = &w.workers[0].found
    while collider >= 0:
        own = &w.colliders[collider]
        found.clear()
        if not own.trigger:
            find_neighbours(w, collider, found)
        for i in range(found.size()):
            other, state = &w.colliders[found[0][i]], state_of(w, collider, found[0][i])
            unasked = state == UNSEEN and w.settings.has_rules
            if state == LET_THROUGH or (unasked and w.bodies[other.body].mode == DYNAMIC):
                continue
            if whole_shapes and state == UNSEEN and not unasked:
                time = time_of_impact(w, own, other, &stack)
                if time < earliest:
                    earliest, obstacle = time, other.body
            if is_zero(shift) and own.placed.kind != MESH:
                shift = core_correction(w, own, other)
        collider = own.next
    if obstacle >= 0:
        rewind(body, &w.bodies[obstacle], earliest)
    elif is_zero(shift):
        return False
    else:
        body.center = body.center + shift
    place_colliders(w, body)
    return True


cdef void stop_tunneling(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef V3 solved = body.center
    cdef int corrections = 0
    while correct(w, body, corrections == 0):
        corrections += 1
        if corrections > MOST_CORRECTIONS:
            body.center, body.orientation = body.earlier_center, body.earlier_orientation
            place_colliders(w, body)
            break
    if corrections:
        pose_changed(w, index)
    if length(body.center - solved) > body.inner:
        note_shortfall(&w.workers[0], TUNNELING, index, length(body.center - solved))
