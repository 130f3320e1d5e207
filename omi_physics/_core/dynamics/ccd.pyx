"""The time-of-impact pass after the solver. It takes bodies back along their paths."""
from libc.math cimport M_PI

from ..collision.convex cimport Axis, Placed, Travel, bounds_of, center_of, to_world
from ..collision.meeting cimport motion_at
from ..collision.overlap cimport first_touch
from ..collision.rays cimport RayHit, cast_ray
from ..maths.containers cimport Array, sort_ints
from ..maths.linear cimport (V3, Quat, clamp, compose, conjugate, dot, inverse_or_zero, is_zero,
                             length, lower, matrix, normalized, rotate, squared, turn_of, turning,
                             uniform, unrotate, upper, zero)
from ..shapes.shape cimport MESH
from ..shapes.tree cimport Box, box_of, query
from ..tuning cimport CHECKS_PER_BODY, CORE_SHARE, CROWD_CONSTRAINTS, MOST_CORRECTIONS, SLOP
from .edits cimport pose_changed
from .pairs cimport may_pair, next_pair, partner, unordered_key, with_fewer_pairs
from .placement cimport swing_of
from .records cimport DYNAMIC, FOLLOWED, SKIPPED, STATIC, TUNNELING, UNSOLVED, Body, Collider
from .state cimport Worker, note_shortfall

cdef struct Passage:  # of one body through another
    int other  # the body, or -1 if there is none
    double time  # of impact, as a fraction of the step; 1 if `shift` is to undo it
    V3 normal  # from the other body
    V3 shift
    bint had_contact

cdef enum PairState:
    UNSEEN, SOLVED, LET_THROUGH


cdef PairState state_of(World* w, int own, int other) noexcept nogil:
    """What the solver did about two colliders in this step."""
    cdef int one = w.colliders[own].body, two = w.colliders[other].body
    cdef int body = with_fewer_pairs(w, one, two), index = w.bodies[body].first_pair
    cdef PairState state = UNSEEN
    while index >= 0:
        pair = &w.pairs[index]
        if partner(pair, body) == one + two - body and pair.flags & (UNSOLVED | SKIPPED):
            return LET_THROUGH
        if unordered_key(pair.a, pair.b) == unordered_key(own, other) and (
                pair.manifold >= 0 or pair.flags & FOLLOWED):
            state = SOLVED
            if pair.manifold >= 0 and w.manifolds[pair.manifold].buried:
                return LET_THROUGH  # it began inside, and is on its way out
        index = next_pair(w, index, body)
    return LET_THROUGH if w.bodies[two].sensor else state


cdef inline V3 at_start(Body* body, V3 point) noexcept nogil:
    """Where a point of the body was when the step began."""
    return body.earlier_center + rotate(body.earlier_orientation,
                                        unrotate(body.orientation, point - body.center))


cdef inline V3 at_end(Body* body, V3 point) noexcept nogil:
    return body.center + rotate(body.orientation,
                                unrotate(body.earlier_orientation, point - body.earlier_center))


cdef inline V3 turn_in_step(Body* body) noexcept nogil:
    return turn_of(compose(body.orientation, conjugate(body.earlier_orientation)))


cdef Placed sweep_of(World* w, Collider* own, Travel* travel) noexcept nogil:
    """Returns the collider as it began the step, and finds the steady motion from there to here."""
    cdef Body* body = &w.bodies[own.body]
    cdef Placed start = own.placed
    travel.pivot, travel.shift = body.earlier_center, body.center - body.earlier_center
    travel.turn = turn_in_step(body)
    start.position = at_start(body, start.position)
    start.basis = matrix(compose(body.earlier_orientation, own.local_orientation))
    travel.swing = swing_of(own, travel.turn)
    return start


cdef bint pass_near(Body* a, Body* b) noexcept nogil:
    """Whether the balls that hold two bodies meet, as their centres go straight ahead."""
    cdef V3 start = b.earlier_center - a.earlier_center, shift = b.center - a.center - start
    cdef double time = clamp(-dot(start, shift) * inverse_or_zero(squared(shift)), 0, 1)
    return length(start + shift * time) <= a.outer + b.outer + SLOP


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
        kept += (not w.colliders[other].trigger
                 and pass_near(&w.bodies[own.body], &w.bodies[w.colliders[other].body])
                 and may_pair(w, collider, other))
    found.resize(kept)
    sort_ints(found.data(), found.data() + kept)


cdef double time_of_impact(World* w, Collider* own, Collider* other, double leeway,
                           Array[int]* stack, V3* normal) noexcept nogil:
    """The fraction of the step at which they first touch, if they then sink to a core; else 1."""
    cdef Travel travel_a, travel_b
    cdef Placed a = sweep_of(w, other, &travel_a), b = sweep_of(w, own, &travel_b)
    cdef Axis axis
    cdef double core = CORE_SHARE * own.placed.shape.inner
    if length(travel_b.shift - travel_a.shift) + travel_a.swing + travel_b.swing < core:
        return 1
    if max(length(w.bodies[own.body].spin), length(w.bodies[other.body].spin)) * w.clock.dt > M_PI:
        return 1  # the two poses do not tell which way round it went
    cdef double time = first_touch(&a, &travel_a, &b, &travel_b, min(SLOP, core), False, stack,
                                   &axis)
    if time < 0:
        return 1
    cdef double closing = dot(motion_at(&travel_a, axis.point, time)
                              - motion_at(&travel_b, axis.point, time), axis.normal)
    normal[0] = axis.normal
    return time if closing * (1 - time) > core + leeway else 1


cdef void turn_back(Body* body, Quat orientation) noexcept nogil:
    """An uneven body's spin turns with it, or its energy would change."""
    if body.tumbles:
        body.spin = rotate(orientation, unrotate(body.orientation, body.spin))
    body.orientation = orientation


cdef void rewind(Body* body, Body* obstacle, double time) noexcept nogil:
    """Gives the body the pose that it had at that time, as seen from the obstacle."""
    cdef V3 turn = turn_in_step(body)
    cdef Quat rest = turning(turn_in_step(obstacle) * (1 - time))
    cdef V3 offset = ((body.earlier_center - obstacle.earlier_center) * (1 - time)
                      + (body.center - obstacle.center) * time)
    body.center = obstacle.center + rotate(rest, offset)
    turn_back(body, normalized(compose(rest, compose(turning(turn * time),
                                                     body.earlier_orientation))))


cdef V3 point_correction(Body* body, V3 end, Body* obstacle, Placed* surface,
                         double clearance) noexcept nogil:
    """The least shift that keeps a point of the body on the side of a surface where it began.

    It is left `clearance` above that, unless it began nearer. Its path is taken in the obstacle's
    frame, so the obstacle may turn.
    """
    cdef V3 start = at_end(obstacle, at_start(body, end))
    cdef RayHit hit
    hit.fraction = 1
    if is_zero(end - start) or not cast_ray(surface, start, end - start, &hit) or hit.fraction == 0:
        return zero()
    cdef double sunk = dot(start - end, hit.normal)
    return hit.normal * (sunk * (1 - hit.fraction) + min(sunk * hit.fraction, clearance))


cdef V3 core_correction(World* w, Collider* own, Collider* other) noexcept nogil:
    """Keeps a convex shape's centre, or the vertices of a mesh shrunk a little, out of the other.

    The side that the centre is on is what tells a mesh which way to push.
    """
    cdef V3 inward, shift, largest = zero()
    body, obstacle, shape = &w.bodies[own.body], &w.bodies[other.body], own.placed.shape
    if own.placed.kind != MESH:
        return point_correction(body, center_of(&own.placed), obstacle, &other.placed,
                                CORE_SHARE * shape.inner)
    for v in range(shape.vertices.size()):
        inward = (shape.center - shape.vertices[v]) * (CORE_SHARE * shape.inner / shape.outer)
        shift = point_correction(body, to_world(&own.placed, shape.vertices[v] + inward), obstacle,
                                 &other.placed, SLOP)
        largest = shift if squared(shift) > squared(largest) else largest
    return largest


cdef inline bint is_free(World* w, int body) noexcept nogil:
    """Whether it moved in this step on no joint, so that taking it back opens none."""
    cdef int slot = w.slot[body]
    return (w.bodies[body].mode == DYNAMIC and 0 <= slot < w.body_slots.size()
            and not w.body_slots[slot].jointed and not w.bodies[body].discrete)


cdef inline bint is_in_crowd(World* w, int body) noexcept nogil:
    cdef int slot = w.slot[body]
    return 0 <= slot < w.body_slots.size() and (
        w.islands[w.body_slots[slot].island].constraints > CROWD_CONSTRAINTS)


cdef inline bint may_part(World* w, int a, int b, PairState state) noexcept nogil:
    """Whether one of two dynamic bodies may be taken back from the other.

    That opens a body's joints. So two jointed bodies are left to their contact if they have one,
    and in a heap, where an open joint would show more than limbs that cross.
    """
    if is_free(w, a) or is_free(w, b):
        return True
    return state == UNSEEN and not (w.bodies[a].discrete or w.bodies[b].discrete
                                    or is_in_crowd(w, a) or is_in_crowd(w, b))


cdef inline double leeway_of(World* w, Collider* own, Collider* other) noexcept nogil:
    """How much deeper than its core a shape may sink into the other, and be left to the solver.

    Taking a jointed body back opens its joints, so that waits until it is half way through.
    """
    if is_free(w, own.body) or is_free(w, other.body) or other.placed.kind == MESH:
        return 0
    return other.placed.shape.inner


cdef Passage find_passage(World* w, Body* body, bint whole_shapes, Worker* worker) noexcept nogil:
    """The earliest impact that no solver saw; or failing that, a core that crossed a surface."""
    cdef int collider = body.first_collider
    cdef Passage passage = Passage(-1, 1, zero(), zero(), False)
    cdef double time, leeway
    cdef Array[int] stack
    cdef V3 normal, shift
    cdef PairState state
    cdef bint unasked
    found = &worker.found
    while collider >= 0:
        own = &w.colliders[collider]
        found.clear()
        if not own.trigger:
            find_neighbours(w, collider, found)
        for i in range(found.size()):
            other, time, shift = &w.colliders[found[0][i]], 1, zero()
            leeway = leeway_of(w, own, other)
            if whole_shapes:
                time = time_of_impact(w, own, other, leeway, &stack, &normal)
            if passage.other < 0:
                shift = core_correction(w, own, other)
            if time >= passage.time and length(shift) <= leeway:
                continue  # before the search of its pairs, which in a crowd costs the most
            state = state_of(w, collider, found[0][i])
            unasked = state == UNSEEN and w.settings.has_rules
            if state == LET_THROUGH or (w.bodies[other.body].mode == DYNAMIC and (
                    unasked or not may_part(w, own.body, other.body, state))):
                continue
            if state == UNSEEN and not unasked and time < passage.time:
                passage = Passage(other.body, time, normal, zero(), False)
            elif length(shift) > leeway:
                passage = Passage(other.body, 1, shift, shift, state == SOLVED)
        collider = own.next
    return passage


cdef void moved_back(World* w, int index, V3 solved) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    body.position = body.center - rotate(body.orientation, body.local_center)
    pose_changed(w, index)
    if length(body.center - solved) > body.outer:
        note_shortfall(&w.workers[0], TUNNELING, index, length(body.center - solved))


cdef int undo(World* w, int index, Passage passage) noexcept nogil:
    """Takes back whichever of the two bodies ran into the other, and returns it."""
    body, other = &w.bodies[index], &w.bodies[passage.other]
    cdef V3 shifts = (other.center - other.earlier_center) + (body.center - body.earlier_center)
    if is_free(w, passage.other) and (dot(shifts, passage.normal) > 0 or not is_free(w, index)):
        body, other, index, passage.shift = other, body, passage.other, -passage.shift
    cdef V3 solved = body.center
    if passage.time < 1:
        rewind(body, other, passage.time)
    elif passage.had_contact and other.mode == STATIC:  # which failed, so its speed would build up
        body.velocity = body.velocity - passage.shift * (
            min(dot(body.velocity, passage.shift), 0) / squared(passage.shift))
    body.center = body.center + passage.shift
    moved_back(w, index, solved)
    return index


cdef void check_body(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef Passage passage
    cdef V3 solved
    for attempt in range(MOST_CORRECTIONS + 1):
        passage = find_passage(w, body, attempt == 0, &w.workers[0])
        if passage.other < 0:
            return
        if attempt < MOST_CORRECTIONS and undo(w, index, passage) != index:
            w.workers[0].tunneling_suspects.push_back(passage.other)
    solved = body.center
    body.center = body.earlier_center
    turn_back(body, body.earlier_orientation)
    if w.bodies[passage.other].mode == STATIC:  # or it would hang there, and gather speed
        body.velocity = body.spin = zero()
    moved_back(w, index, solved)


cdef void clear_suspects(void* context, int first, int last, int worker) noexcept nogil:
    """Puts -1 in place of each suspect that passed through nothing. It moves no body."""
    cdef World* w = <World*>context
    suspects = w.workers[0].tunneling_suspects.data()
    for i in range(first, last):
        if find_passage(w, &w.bodies[suspects[i]], True, &w.workers[worker]).other < 0:
            suspects[i] = -1


cdef void stop_tunneling(World* w) noexcept nogil:
    cdef int checked = 0
    suspects = &w.workers[0].tunneling_suspects
    cdef int allowed = suspects.size() + CHECKS_PER_BODY * w.awake.size()
    w.pool.run(clear_suspects, w, 0, suspects.size(), 16)
    while checked < min(suspects.size(), allowed):
        if suspects[0][checked] >= 0:
            check_body(w, suspects[0][checked])
        checked += 1
    suspects.clear()
