"""Detects which pairs touch at the end of a step, and turns the changes into events.

A pair's TOUCHING flag is its present state, and REPORTED is its state as of the last event. The
flags of all pairs between two bodies are combined, so a body that rolls from one collider of
another onto the next gives no event. Events are sorted by their bodies' indices.
"""
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ...base.containers cimport Array, Key, key_high, key_low, make_key, search_sorted, sort_unique
from ...collision.posed_shape cimport Sweep
from ...collision.shape_queries cimport shapes_overlap, sweeps_overlap
from ...maths.linear cimport V3, compose, conjugate, cross, dot, length, rotvec_of, unit, widen
from ...shapes.shape cimport is_concave
from ...tuning cimport TOUCH_DEPTH, TOUCH_END_DISTANCE
from ..bodies.transforms cimport angular_motion_of
from ..records cimport (ACCEPTED, BEGIN, CONTACT_EVENT, CROSSED, DEAD, DYNAMIC, END, PASS_THROUGH,
                        PERSIST, REPORTED, SKIPPED, STATIC, TOUCHING, TRIGGER, TRIGGER_EVENT, Body,
                        Collider, LastTouch, Manifold, Pair)
from .pairs cimport next_pair, set_event_parts, unordered_key, with_fewer_pairs

cdef Key TRIGGER_KEY = <Key>1 << 63  # so triggers come after contacts within a step

cdef enum:
    # A flag of a pair, clear of those of PairFlag: it was REPORTED as a touch that is not solved.
    BEGAN_UNSOLVED = 1 << 30


cdef Sweep reverse_sweep(World* w, Collider* collider) noexcept nogil:
    """Returns the sweep that takes a collider back to where it began the step."""
    cdef Body* body = &w.bodies[collider.body]
    cdef Sweep sweep
    sweep.center, sweep.translation = body.center, body.previous_center - body.center
    sweep.rotation_vector = rotvec_of(compose(body.previous_orientation,
                                              conjugate(body.orientation)))
    sweep.angular_motion = angular_motion_of(collider, sweep.rotation_vector)
    return sweep


cdef int detect_trigger(World* w, Pair* pair) noexcept nogil:
    """Returns TOUCHING if b is in the trigger, CROSSED if it passed through in the step, or 0."""
    cdef Collider* a = &w.colliders[pair.a]
    cdef Collider* b = &w.colliders[pair.b]
    if shapes_overlap(&a.posed, &b.posed, &w.workers[0].found):
        return TOUCHING
    if pair.flags & TOUCHING:
        return 0
    cdef Sweep back_a = reverse_sweep(w, a), back_b = reverse_sweep(w, b)
    cdef double thickness = b.posed.shape.inner_radius
    if is_concave(b.posed.kind):  # a mesh's walls have no thickness
        thickness = 0 if is_concave(a.posed.kind) else min(thickness, a.posed.shape.inner_radius)
    if length(back_b.translation
              - back_a.translation) + back_a.angular_motion + back_b.angular_motion <= thickness:
        return 0  # too slow to have got across
    if sweeps_overlap(&a.posed, &back_a, &b.posed, &back_b, &w.workers[0].found):
        return CROSSED
    return 0


cdef inline int detect_contact(World* w, Pair* pair, LastTouch* touch) noexcept nogil:
    """Returns TOUCHING, and records a point in `touch`, if a pair touched in the step; else 0.

    It did if a manifold took an impulse, or a point is within reach. The separations of a pair that
    was not solved date from the start of the step, so they are advanced by its velocity.
    """
    cdef int index = pair.manifold
    cdef double reach = TOUCH_END_DISTANCE if pair.flags & TOUCHING else TOUCH_DEPTH
    while index >= 0:
        manifold = &w.manifolds[index]
        for i in range(manifold.count):
            if manifold.impulse > 0 or manifold.points[i].separation <= reach or (
                    pair.flags & (PASS_THROUGH | SKIPPED) and manifold.points[i].separation
                    <= -dot(relative_velocity(w, pair, manifold, i),
                            widen(manifold.normal)) * w.clock.dt):
                memcpy(touch.anchor, manifold.points[i].anchor, sizeof(touch.anchor))
                memcpy(touch.normal, manifold.normal, sizeof(touch.normal))
                return TOUCHING
        index = manifold.next
    return 0


cdef inline V3 relative_velocity(World* w, Pair* pair, Manifold* manifold,
                                 int point) noexcept nogil:
    """Returns the velocity of b relative to a at one point of a manifold."""
    cdef Body* a = &w.bodies[pair.body[0]]
    cdef Body* b = &w.bodies[pair.body[1]]
    cdef V3 anchor = widen(manifold.points[point].anchor)
    cdef V3 velocity = b.velocity + cross(b.angular_velocity, anchor)
    if a.motion_type == STATIC:
        return velocity
    return velocity - a.velocity - cross(a.angular_velocity, anchor + widen(manifold.offset))


cdef inline Key key_of_bodies(bint trigger, int a, int b) noexcept nogil:
    """Returns the key under which the pairs of two bodies are gathered into one event."""
    return TRIGGER_KEY | make_key(a, b) if trigger else unordered_key(a, b)


cdef void detect_touches(World* w) noexcept nogil:
    cdef int found
    cdef LastTouch nowhere
    memset(&nowhere, 0, sizeof(nowhere))
    w.keys.clear()
    w.last_touches.resize(w.pairs.size())
    for i in range(w.active_pairs.size()):
        pair = &w.pairs[w.active_pairs[i]]
        if pair.flags & DEAD or not is_reported(w, pair.body[0], pair.body[1]):
            continue
        if pair.flags & TRIGGER:
            found, w.last_touches[w.active_pairs[i]] = detect_trigger(w, pair), nowhere
        else:
            found = detect_contact(w, pair, &w.last_touches[w.active_pairs[i]])
        if found != pair.flags & TOUCHING or (
                found and pair.flags & (BEGAN_UNSOLVED | PASS_THROUGH | SKIPPED) == BEGAN_UNSOLVED):
            pair.flags = pair.flags & ~TOUCHING | found
            w.keys.push_back(key_of_bodies(pair.flags & TRIGGER, pair.body[0], pair.body[1]))
    for i in range(w.pairs.size() if w.settings.report_persist else 0):  # sleeping ones too
        pair = &w.pairs[i]
        if pair.flags & TOUCHING:
            w.keys.push_back(key_of_bodies(pair.flags & TRIGGER, pair.body[0], pair.body[1]))


cdef void add_pair_to_event(World* w, int index, TouchEvent* event, bint before) noexcept nogil:
    cdef Pair* pair = &w.pairs[index]
    cdef int at = pair.manifold
    cdef bint unsolved = before or pair.flags & (PASS_THROUGH | SKIPPED)
    cdef double lowest, closing, sign = 1 if pair.body[0] == event.a else -1
    # A point is reported midway between the surfaces, or on a's surface if a is not dynamic.
    cdef double gap_fraction = 0.5 if w.bodies[pair.body[0]].motion_type == DYNAMIC else 1
    cdef V3 normal, center = w.bodies[pair.body[1]].center, velocity, position
    if unsolved and not before:
        center = w.bodies[pair.body[1]].previous_center
    event.solved = not unsolved
    while at >= 0:
        manifold = &w.manifolds[at]
        at, normal, lowest = manifold.next, widen(manifold.normal), INFINITY
        for i in range(manifold.count):
            lowest = min(lowest, manifold.points[i].separation)
        if not unsolved and manifold.impulse == 0 and lowest > TOUCH_END_DISTANCE:
            continue
        for i in range(manifold.count):
            point = &manifold.points[i]
            if point.separation > max(lowest, 0) + TOUCH_END_DISTANCE:
                continue
            event.point_count += 1
            position = center + widen(point.anchor) - normal * (point.separation * gap_fraction)
            event.point = event.point + (position - event.point) * (1.0 / event.point_count)
            if unsolved:
                velocity = relative_velocity(w, pair, manifold, i)
                closing = -dot(velocity, normal)
                event.approach_speed = max(event.approach_speed, closing)
                event.slip_speed = max(event.slip_speed, length(velocity + normal * closing))
        # Normals are weighted by impulse. The 1e-9 gives a direction where there is no impulse.
        event.normal = event.normal + normal * (sign * (1e-9 + (not unsolved) * manifold.impulse))
        event.depth = max(event.depth, -lowest)
        if not unsolved:
            event.approach_speed = max(event.approach_speed, manifold.approach_speed)
            event.slip_speed = max(event.slip_speed, manifold.slip_speed)
            event.impulse += manifold.impulse
            event.friction_impulse += manifold.friction_impulse


cdef void push_event(World* w, TouchEvent event, EventPhase phase) noexcept nogil:
    """Completes an event with its phase, time and generations, and appends it to `w.events`."""
    event.phase, event.step, event.time = phase, w.clock.step, w.clock.time
    event.a_generation = w.bodies[event.a].generation
    event.b_generation = w.bodies[event.b].generation
    event.normal = unit(event.normal)
    if event.kind == TRIGGER_EVENT:
        event.point = w.bodies[event.b].position
    w.events.push_back(event)


cdef void report_body_pair(World* w, Key key, TouchEvent* ended, EventPhase ending) noexcept nogil:
    """Emits the events of one pair of bodies, from all the pairs of their colliders.

    `ended` is the touch of a pair of theirs that was destroyed, or NULL. A body that crossed a
    trigger within the step gives both a beginning and an end. Bodies that were passing through each
    other and now collide give an end and then a beginning, which has the impact.
    """
    cdef TouchEvent event, end
    cdef int a = key_high(key & ~TRIGGER_KEY), b = key_low(key), flags = 0
    cdef int body = with_fewer_pairs(w, a, b), index = w.bodies[body].first_pair
    cdef double so_far, max_impulse = -1
    cdef bint was_solved = False, is_solved = False, passing
    memset(&event, 0, sizeof(event))
    event.kind = TRIGGER_EVENT if key & TRIGGER_KEY else CONTACT_EVENT
    event.a, event.b, event.solved = a, b, True
    end = event
    if ended:
        flags, end.point, end.solved = REPORTED, ended.point, ended.solved
        was_solved = ended.solved
        end.normal = ended.normal if ended.a == a else -ended.normal
        end.part_a = ended.part_a if ended.a == a else ended.part_b
        end.part_b = ended.part_b if ended.a == a else ended.part_a
    # Sum the touching pairs into `event`, and describe one that has parted in `end`.
    while index >= 0:
        pair = &w.pairs[index]
        if key_of_bodies(pair.flags & TRIGGER, pair.body[0], pair.body[1]) == key:
            flags |= pair.flags
            was_solved |= pair.flags & (REPORTED | BEGAN_UNSOLVED) == REPORTED
            passing = pair.flags & (PASS_THROUGH | SKIPPED) != 0
            is_solved |= pair.flags & TOUCHING != 0 and not passing
            if not (passing and pair.flags & TOUCHING):
                pair.flags &= ~BEGAN_UNSOLVED
            elif not pair.flags & REPORTED:
                pair.flags |= BEGAN_UNSOLVED
            if pair.flags & TOUCHING:
                so_far = event.impulse
                add_pair_to_event(w, index, &event, False)
                if event.impulse - so_far > max_impulse:
                    max_impulse = event.impulse - so_far
                    set_event_parts(w, pair, &event)
            elif pair.flags & REPORTED:
                end.point = w.bodies[pair.body[1]].center + widen(w.last_touches[index].anchor)
                end.normal = widen(w.last_touches[index].normal) * (1 if pair.body[0] == a else -1)
                end.solved, ending = not pair.flags & (PASS_THROUGH | SKIPPED), END
                set_event_parts(w, pair, &end)
            pair.flags &= ~(REPORTED | CROSSED)
            if pair.flags & TOUCHING:
                pair.flags |= REPORTED
        index = next_pair(w, index, body)
    if flags & (TOUCHING | CROSSED) and not flags & REPORTED:
        push_event(w, event, BEGIN)
    elif is_solved and not was_solved and event.kind == CONTACT_EVENT:
        end.point, end.normal, end.solved = event.point, event.normal, False
        end.part_a, end.part_b, event.solved = event.part_a, event.part_b, True
        push_event(w, end, END)
        push_event(w, event, BEGIN)
    elif flags & TOUCHING and w.settings.report_persist and ending == END:
        push_event(w, event, PERSIST)
    if flags & (REPORTED | CROSSED) and not flags & TOUCHING:
        push_event(w, end, ending)


cdef void emit_events(World* w, EventPhase ending) noexcept nogil:
    cdef Array[int] lost  # for each key, its entry in `ended_touches`
    cdef Key key
    for i in range(w.ended_touches.size()):
        w.keys.push_back(key_of_ended_touch(&w.ended_touches[i]))
    sort_unique(&w.keys)
    lost.assign(w.keys.size(), -1)
    for i in range(w.ended_touches.size()):
        lost[search_sorted(&w.keys, key_of_ended_touch(&w.ended_touches[i]))] = i
    for i in range(w.keys.size()):
        key = w.keys[i]
        if is_reported(w, key_high(key & ~TRIGGER_KEY), key_low(key)):
            report_body_pair(w, key, &w.ended_touches[lost[i]] if lost[i] >= 0 else NULL, ending)
    w.keys.clear()
    w.ended_touches.clear()


cdef inline Key key_of_ended_touch(TouchEvent* ended) noexcept nogil:
    return key_of_bodies(ended.kind == TRIGGER_EVENT, ended.a, ended.b)


cdef void clear_unreported(World* w) noexcept nogil:
    for i in range(w.pairs.size()):
        pair = &w.pairs[i]
        if not pair.flags & DEAD and not is_reported(w, pair.body[0], pair.body[1]):
            pair.flags &= ~(TOUCHING | REPORTED | ACCEPTED)
            if not (w.bodies[pair.body[0]].sensor or w.bodies[pair.body[1]].sensor):
                pair.flags &= ~PASS_THROUGH
