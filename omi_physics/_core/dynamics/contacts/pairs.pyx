"""Filters, creates and destroys pairs of colliders."""
from ...base.containers cimport contains_key, sort_unique
from ...maths.linear cimport narrow, widen, zero
from ...shapes.shape cimport is_concave
from ..islands.joint_graph cimport order_joints
from ..records cimport (CONTACT_EVENT, DEAD, DIRTY, DOMINATED, DYNAMIC, END, NON_DYNAMIC,
                        PASS_THROUGH, REPORTED, STATIC, TRIGGER, TRIGGER_EVENT, Collider, Filter)

cdef enum:
    # The collision system of the colliders that have no filter. It sorts before every other.
    UNFILTERED = -2


cdef bint share_a_system(World* w, Filter* a, int which, Filter* b) noexcept nogil:
    """Returns whether b belongs to a collision system in one of a's lists (see Filter).

    Both lists are sorted, so they are merged.
    """
    cdef int i = a.start[which], j = b.start[0]
    while i < a.start[which + 1] and j < b.start[1]:
        if w.systems[i] == w.systems[j]:
            return True
        if w.systems[i] < w.systems[j]:
            i += 1
        else:
            j += 1
    return False


cdef bint accepts(World* w, int own, int other) noexcept nogil:
    """Returns whether the filter `own` allows collisions with the filter `other`."""
    if own < 0:
        return True
    cdef Filter* rule = &w.filters[own]
    if other < 0:
        return rule.start[1] == rule.start[2] or w.systems[rule.start[1]] == UNFILTERED
    return ((rule.start[1] == rule.start[2] or share_a_system(w, rule, 1, &w.filters[other]))
            and not share_a_system(w, rule, 2, &w.filters[other]))


cdef bint filters_allow(World* w, int a, int b) noexcept nogil:
    return accepts(w, a, b) and accepts(w, b, a)


cdef bint should_collide(World* w, int a, int b) noexcept nogil:
    cdef Collider* one = &w.colliders[a]
    cdef Collider* two = &w.colliders[b]
    if one.body == two.body or not filters_allow(w, one.filter, two.filter):
        return False
    if two.trigger:
        one, two = two, one
    first, second = &w.bodies[one.body], &w.bodies[two.body]
    # A trigger detects no other trigger, no static body, and not the body that it is attached to.
    if one.trigger:
        return not two.trigger and second.motion_type != STATIC and first.parent != two.body
    # Two kinematic bodies have a pair only if exactly one of them is a sensor.
    if first.motion_type != DYNAMIC and second.motion_type != DYNAMIC:
        return (first.sensor != second.sensor and first.motion_type != STATIC
                and second.motion_type != STATIC)
    return not contains_key(&w.no_collide_pairs, unordered_key(one.body, two.body))


cdef bint has_pair(World* w, int a, int b) noexcept nogil:
    cdef int body = with_fewer_pairs(w, w.colliders[a].body, w.colliders[b].body)
    cdef int index = w.bodies[body].first_pair
    while index >= 0:
        if unordered_key(w.pairs[index].a, w.pairs[index].b) == unordered_key(a, b):
            return True
        index = next_pair(w, index, body)
    return False


cdef inline int precedence(World* w, int collider) noexcept nogil:
    """Ranks a collider as a pair's `a`: triggers first, then non-dynamic ones, then meshes."""
    cdef Collider* own = &w.colliders[collider]
    return (8 * own.trigger + 4 * (w.bodies[own.body].motion_type != DYNAMIC)
            + is_concave(own.posed.kind))


cdef void create_pair(World* w, int a, int b) noexcept nogil:
    cdef int index = w.pairs.size()
    if w.pair_free_list.empty():
        w.pairs.emplace_back()
    else:
        index = w.pair_free_list.back()
        w.pair_free_list.pop_back()
    cdef int rank = precedence(w, a) - precedence(w, b), lead = 0
    # Dominance decides if they differ at most in being a mesh, as two dynamic bodies do.
    if -2 < rank < 2:
        lead = w.bodies[w.colliders[a].body].dominance - w.bodies[w.colliders[b].body].dominance
    if (lead or rank) < 0:
        a, b = b, a
    cdef Pair* pair = &w.pairs[index]
    pair.a, pair.b, pair.manifold, pair.recycle_budget, pair.cache_count = a, b, -1, -1, 0
    pair.body[0], pair.body[1] = w.colliders[a].body, w.colliders[b].body
    pair.flags = DIRTY | (TRIGGER if w.colliders[a].trigger else 0) | (DOMINATED if lead else 0)
    narrow(pair.cache_normal, zero())
    w.unsorted_count += 1
    # Link it in at the head of both bodies' lists.
    for side in range(2):
        body = &w.bodies[pair.body[side]]
        pair.next[side], pair.previous[side] = body.first_pair, -1
        if body.first_pair >= 0:
            old = &w.pairs[body.first_pair]
            old.previous[old.body[1] == pair.body[side]] = index
        body.first_pair = index
        body.pair_count += 1
        if body.motion_type != DYNAMIC:
            pair.flags |= NON_DYNAMIC
        if body.sensor:
            pair.flags |= PASS_THROUGH
    activate_pair(w, index)


cdef void free_manifolds(World* w, Pair* pair) noexcept nogil:
    while pair.manifold >= 0:
        w.manifold_free_list.push_back(pair.manifold)
        pair.manifold = w.manifolds[pair.manifold].next


cdef void destroy_pair(World* w, int index) noexcept nogil:
    cdef Pair* pair = &w.pairs[index]
    if pair.flags & REPORTED:
        w.ended_touches.emplace_back()
        event = &w.ended_touches.back()
        event.kind, event.phase = TRIGGER_EVENT if pair.flags & TRIGGER else CONTACT_EVENT, END
        event.a, event.b, event.solved = pair.body[0], pair.body[1], not pair.flags & PASS_THROUGH
        event.point = w.bodies[pair.body[1]].center + widen(w.last_touches[index].anchor)
        event.normal = widen(w.last_touches[index].normal)
        set_event_parts(w, pair, event)
    free_manifolds(w, pair)
    for side in range(2):
        body = pair.body[side]
        if pair.next[side] >= 0:
            other = &w.pairs[pair.next[side]]
            other.previous[other.body[1] == body] = pair.previous[side]
        if pair.previous[side] >= 0:
            other = &w.pairs[pair.previous[side]]
            other.next[other.body[1] == body] = pair.next[side]
        else:
            w.bodies[body].first_pair = pair.next[side]
        w.bodies[body].pair_count -= 1
    if not pair.flags & ACTIVE:  # otherwise the narrowphase frees it as it takes it off the list
        w.pair_free_list.push_back(index)
    pair.flags = DEAD


cdef void index_joints(World* w) noexcept nogil:
    if not w.joints_changed:
        return
    w.joints_changed = w.has_breakable_joints = False
    w.no_collide_pairs.clear()
    for j in range(w.joints.size()):
        joint = &w.joints[j]
        w.has_breakable_joints |= joint.alive and joint.break_force + joint.break_torque > 0
        if joint.alive and not joint.collide:
            w.no_collide_pairs.push_back(unordered_key(joint.body[0], joint.body[1]))
    sort_unique(&w.no_collide_pairs)
    order_joints(w)
