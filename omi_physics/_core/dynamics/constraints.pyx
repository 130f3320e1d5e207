"""Lists the joints and manifolds that a step must solve."""
from ..maths.cache cimport fetch
from ..maths.containers cimport Array, prefetch
from ..maths.linear cimport narrow, zero
from .ghosts cimport FixedContact, mark_ghosts
from .records cimport (DOMINATED, DYNAMIC, FIXED, ONE_POINT_MANIFOLD, SKIPPED, UNSOLVED, Manifold,
                       Pair)
from .sleep cimport wake
from .state cimport GROUND, ConstraintRef


cdef inline bint is_asleep(World* w, int body) noexcept nogil:
    return body >= 0 and w.slot[body] < 0 and w.bodies[body].mode == DYNAMIC


cdef inline bint is_awake(World* w, int body) noexcept nogil:
    return body >= 0 and w.slot[body] >= 0


cdef inline int end_of(World* w, int body) noexcept nogil:
    if not is_awake(w, body):
        return GROUND
    return w.slot[body] if w.bodies[body].mode == DYNAMIC else -2 - w.slot[body]


cdef void wake_jointed(World* w) noexcept nogil:
    cdef int awake = -1
    while awake != w.awake.size():  # again, for a chain that was put to sleep link by link
        awake = w.awake.size()
        for j in range(w.joint_order.size()):
            constraint = &w.joint_order[j]
            if is_awake(w, constraint.a) and is_asleep(w, constraint.b):
                wake(w, constraint.b)
            elif is_awake(w, constraint.b) and is_asleep(w, constraint.a):
                wake(w, constraint.a)


cdef void add_joints(World* w) noexcept nogil:
    cdef ConstraintRef constraint
    for j in range(w.joint_order.size()):
        constraint = w.joint_order[j]
        constraint.a, constraint.b = end_of(w, constraint.a), end_of(w, constraint.b)
        if max(constraint.a, constraint.b) >= 0:
            joint = &w.joints[constraint.index]
            constraint.load = joint.load
            for r in range(joint.first_row + joint.locks, joint.first_row + joint.row_count):
                row = &w.joint_rows[r]
                if row.target_velocity != 0 and row.damping > 0 and row.max_force > 0:
                    # A motor never rests, however slow it is.
                    wake(w, w.awake[max(constraint.a, constraint.b)])
            w.constraints.push_back(constraint)


cdef void drop_hidden(World* w, int head, Array[FixedContact]* contacts) noexcept nogil:
    """Drops the ghosts among one body's contacts with things that cannot be pushed."""
    cdef int at = head
    contacts.clear()
    while at >= 0:
        manifold = &w.manifolds[w.constraints[at].index]
        pair = &w.pairs[manifold.pair]
        contacts.push_back(FixedContact(manifold, &w.colliders[pair.a].placed,
                                        &w.colliders[pair.b].placed, at, False))
        at = w.chain_next[at]
    mark_ghosts(contacts)
    for i in range(contacts.size()):
        if contacts[0][i].is_ghost:
            leave_unsolved(w, contacts[0][i].manifold)
            w.constraints[contacts[0][i].index].index = -1


cdef void leave_unsolved(World* w, Manifold* manifold) noexcept nogil:
    w.pairs[manifold.pair].good_until = -1  # only the solver keeps separations up to date
    manifold.approach = manifold.impulse = manifold.friction_impulse = manifold.slip = 0
    manifold.load = manifold.twist = 0
    narrow(manifold.friction, zero())
    for i in range(manifold.count):
        manifold.points[i].force = manifold.points[i].lasting_force = 0


cdef void drop_ghosts(World* w) noexcept nogil:
    cdef int kept = 0
    cdef Array[FixedContact] contacts
    w.chain_head.assign(w.awake.size(), -1)
    w.chain_next.resize(w.constraints.size())
    for i in range(w.constraints.size()):
        if w.constraints[i].a < 0:
            w.chain_next[i], w.chain_head[w.constraints[i].b] = w.chain_head[w.constraints[i].b], i
    for slot in range(w.awake.size()):
        if w.chain_head[slot] >= 0 and w.chain_next[w.chain_head[slot]] >= 0:
            drop_hidden(w, w.chain_head[slot], &contacts)
    for i in range(w.constraints.size()):
        if kept < i:
            w.constraints[kept] = w.constraints[i]
        kept += w.constraints[i].index >= 0
    w.constraints.resize(kept)


cdef inline void add_manifolds(World* w, Pair* pair) noexcept nogil:
    cdef ConstraintRef constraint
    constraint.index = pair.manifold
    if pair.flags & (UNSOLVED | SKIPPED):
        while constraint.index >= 0:
            leave_unsolved(w, &w.manifolds[constraint.index])
            constraint.index = w.manifolds[constraint.index].next
        return
    if is_asleep(w, pair.body[0]) and not pair.flags & DOMINATED:
        wake(w, pair.body[0])
    if is_asleep(w, pair.body[1]):
        wake(w, pair.body[1])
    constraint.a, constraint.b = w.slot[pair.body[0]], w.slot[pair.body[1]]
    if pair.flags & (FIXED | DOMINATED):
        constraint.a = -2 - constraint.a  # which leaves GROUND as it is
    while constraint.index >= 0:
        manifold = &w.manifolds[constraint.index]
        constraint.kind = manifold.count - 1
        constraint.load = 0 if manifold.buried else manifold.load
        constraint.gap = manifold.points[0].separation
        constraint.approach = manifold.approach if manifold.load <= 0 else 0
        w.constraints.push_back(constraint)
        constraint.index = manifold.next


cdef void collect_constraints(World* w) noexcept nogil:
    cdef int examined = w.outcome.size(), i
    w.constraints.clear()
    for i in range(examined):
        if i + 16 < examined and w.outcome[i + 16] >= 0:
            prefetch(&w.pairs[w.active[i + 16]])
            fetch(&w.manifolds[w.outcome[i + 16]], ONE_POINT_MANIFOLD)
        if w.outcome[i] >= 0:
            add_manifolds(w, &w.pairs[w.active[i]])
    i = examined
    while i < w.active.size():  # pairs of the bodies just woken: nothing of theirs has moved
        if w.pairs[w.active[i]].manifold >= 0:
            add_manifolds(w, &w.pairs[w.active[i]])
        i += 1
    drop_ghosts(w)
    add_joints(w)
