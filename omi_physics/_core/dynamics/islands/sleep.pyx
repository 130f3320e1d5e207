"""Puts islands to sleep and wakes them, each as a whole.

A sleeping body is not in `w.awake`, and pairs with no awake body leave `w.active_pairs`, so the
stages of a step skip them. Islands last only one step, so a sleeping one is remembered as a ring
through `Body.next_sleeper`. bodies/rest_detection.pxd decides whether a body can sleep.
"""
from ...collision.posed_shape cimport stationary_sweep
from ...maths.linear cimport is_zero, zero
from ..bodies.transforms cimport write_columns
from ..contacts.pairs cimport activate_pair, index_joints, next_pair, other_body
from ..records cimport DYNAMIC, STATIC, TRIGGER, Body
from .joint_graph cimport first_joint_of


cdef void wake(World* w, int body) noexcept nogil:
    cdef int member = body, pair
    w.bodies[body].rest_time = 0
    if w.slot_of[body] >= 0 or w.bodies[body].motion_type == STATIC:
        return
    while w.slot_of[member] < 0:
        w.slot_of[member], w.columns.awake[member] = w.awake.size(), True
        w.awake.push_back(member)
        w.bodies[member].rest_time = 0
        pair = w.bodies[member].first_pair
        while pair >= 0:
            activate_pair(w, pair)
            pair = next_pair(w, pair, member)
        member = w.bodies[member].next_sleeper


cdef void wake_touching(World* w, int body) noexcept nogil:
    cdef int pair = w.bodies[body].first_pair
    cdef bint triggers_act = w.fields.size() or w.waters.size()
    while pair >= 0:
        if w.pairs[pair].manifold >= 0 or triggers_act and w.pairs[pair].flags & TRIGGER:
            wake(w, other_body(&w.pairs[pair], body))
        pair = next_pair(w, pair, body)
    if w.bodies[body].motion_type == DYNAMIC:
        wake(w, body)  # those jointed to it are of its island
        return
    index_joints(w)
    for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
        joint = &w.joint_order[w.body_joints[i]]
        if min(joint.a, joint.b) >= 0:
            wake(w, joint.a + joint.b - body)


cdef void deactivate_body(World* w, int index) noexcept nogil:
    """Stops a body and marks it as asleep, in a ring of its own. The caller updates `w.awake`."""
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider
    body.velocity = body.angular_velocity = zero()
    body.previous_center, body.previous_orientation = body.center, body.orientation
    body.next_sleeper = index
    w.slot_of[index], w.columns.awake[index] = -1, False
    write_columns(w, index)
    while collider >= 0:
        w.colliders[collider].sweep = stationary_sweep()
        w.colliders[collider].sweep.center = body.center
        collider = w.colliders[collider].next


cdef void sleep_body_now(World* w, int body) noexcept nogil:
    cdef int slot = w.slot_of[body]
    if slot >= 0:
        w.awake[slot] = w.awake.back()
        w.slot_of[w.awake[slot]] = slot
        w.awake.pop_back()
        deactivate_body(w, body)


cdef void sleep_resting_islands(World* w) noexcept nogil:
    cdef int kept = 0, index
    cdef bint stays_awake
    for slot in range(w.body_slots.size()):
        if w.body_slots[slot].island >= 0 and not w.body_slots[slot].can_sleep:
            w.islands[w.body_slots[slot].island].keep_awake = True
    # Compact `w.awake`, and link the bodies of each island that falls asleep into a ring.
    for slot in range(w.awake.size()):
        index = w.awake[slot]
        if slot >= w.body_slots.size() or w.body_slots[slot].island < 0:  # kinematic
            stays_awake = not (is_zero(w.bodies[index].velocity)
                               and is_zero(w.bodies[index].angular_velocity))
            if not stays_awake:
                deactivate_body(w, index)
        else:
            island = &w.islands[w.body_slots[slot].island]
            stays_awake = island.keep_awake
            if not stays_awake:
                deactivate_body(w, index)
                if island.sleeper >= 0:
                    w.bodies[index].next_sleeper = w.bodies[island.sleeper].next_sleeper
                    w.bodies[island.sleeper].next_sleeper = index
                island.sleeper = index
        if stays_awake:
            w.awake[kept], w.slot_of[index] = index, kept
            kept += 1
    w.awake.resize(kept)
