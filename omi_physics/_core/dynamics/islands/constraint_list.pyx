"""Lists the manifolds and joints that a step must solve, between the narrowphase and the islands.

Waking spreads here: a woken body brings its own pairs and joints, which may wake others. Ghost
contacts, and pairs that pass through each other, are left out. The order of the list decides the
order of solving, so it must not depend on the number of threads.
"""
from ...base.containers cimport Array, Key, append, lowest_bit, prefetch
from ...base.prefetch cimport prefetch_record
from ...maths.linear cimport narrow, zero
from ..contacts.ghost_contacts cimport ObstacleContact, mark_ghost_contacts
from ..contacts.pairs cimport index_joints
from ..records cimport (DOMINATED, DYNAMIC, NON_DYNAMIC, ONE_POINT_MANIFOLD_BYTES, PASS_THROUGH,
                        SKIPPED, Pair, expire_manifolds)
from ..world cimport IMMOVABLE, ConstraintRef, OrderedJoint, kinematic_end
from .couplings cimport dynamic_end
from .joint_graph cimport first_joint_of
from .sleep cimport wake


cdef enum:
    # The active pairs are listed in blocks of this many.
    PAIRS_PER_JOB = 512

cdef struct ConstraintScratch:
    World* w
    Array[Array[ConstraintRef]] blocks  # the manifolds of each block of pairs
    Array[char] touches_sleeper  # by block: it must wake a body, so the calling thread lists it
    # Linked lists of each body's contacts with what it cannot push: heads by slot, and links by
    # constraint.
    Array[int] first_fixed, next_fixed
    Array[int] ghost_candidates  # the slots that have several of those
    Array[Key] joint_marks  # a bit for each place in `joint_order`


cdef inline bint is_asleep(World* w, int body) noexcept nogil:
    """Returns whether a body is dynamic and asleep. The world, -1, is neither asleep nor awake."""
    return body >= 0 and w.slot_of[body] < 0 and w.bodies[body].motion_type == DYNAMIC


cdef inline bint is_awake(World* w, int body) noexcept nogil:
    return body >= 0 and w.slot_of[body] >= 0


cdef inline int end_of(World* w, int body) noexcept nogil:
    """Returns a joint's body as an end of a ConstraintRef."""
    if not is_awake(w, body):
        return IMMOVABLE
    return (w.slot_of[body] if w.bodies[body].motion_type == DYNAMIC
            else kinematic_end(w.slot_of[body]))


cdef void mark_joints(World* w, ConstraintScratch* scratch, int slot) noexcept nogil:
    """Marks the joints of the awake bodies from `slot` on, and wakes their other bodies."""
    while slot < w.awake.size() and not w.joint_order.empty():  # the list grows as they wake
        body = w.awake[slot]
        for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
            place = <unsigned>w.body_joints[i]
            scratch.joint_marks[place // 64] |= <Key>1 << place % 64
            other = w.joint_order[place].a + w.joint_order[place].b - body
            if is_asleep(w, other):
                wake(w, other)
        slot += 1


cdef void wake_coupled_bodies(World* w) noexcept nogil:
    """Wakes the bodies of each coupling that has an awake one. A kinematic one keeps them so."""
    cdef bint any_awake, is_driven
    for i in range(w.coupling_order.size()):
        coupling, any_awake, is_driven = &w.couplings[w.coupling_order[i]], False, False
        for end in range(4):
            body = w.joints[coupling.joint[end // 2]].body[end % 2]
            if is_awake(w, body):
                any_awake = True
                is_driven |= w.bodies[body].motion_type != DYNAMIC
        for side in range(2 if any_awake else 0):
            body = dynamic_end(w, coupling.joint[side])
            if body >= 0 and (is_driven or w.slot_of[body] < 0):
                wake(w, body)


cdef void add_joint(World* w, OrderedJoint entry) noexcept nogil:
    """Appends a joint to `w.constraints`. A running motor restarts its body's rest timer."""
    joint = &w.joints[entry.index]
    cdef ConstraintRef constraint = ConstraintRef(end_of(w, entry.a), end_of(w, entry.b),
                                                  entry.index, 0, entry.layout, joint.load, 0, 0)
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        row = &w.joint_rows[r]
        if row.target_velocity != 0 and row.damping > 0 and row.max_force > 0:
            wake(w, w.awake[max(constraint.a, constraint.b)])  # a motor never rests, however slow
    w.constraints.push_back(constraint)


cdef void add_joints(World* w, ConstraintScratch* scratch) noexcept nogil:
    """Appends the marked joints, in `joint_order`. Sleeping joints cost only a bit each."""
    for word in range(scratch.joint_marks.size()):
        left = scratch.joint_marks[word]
        while left:
            add_joint(w, w.joint_order[64 * word + lowest_bit(left)])
            left &= left - 1


cdef void mark_ghosts_job(void* context, int first, int last, int worker) noexcept nogil:
    """Finds the ghost contacts of a range of `ghost_candidates`, and sets their `index` to -1."""
    cdef ConstraintScratch* scratch = <ConstraintScratch*>context
    cdef Array[ObstacleContact] contacts
    w = scratch.w
    for k in range(first, last):
        at = scratch.first_fixed[scratch.ghost_candidates[k]]
        contacts.clear()
        while at >= 0:
            manifold = &w.manifolds[w.constraints[at].index]
            pair = &w.pairs[manifold.pair]
            contacts.push_back(ObstacleContact(manifold, &w.colliders[pair.a].posed,
                                               &w.colliders[pair.b].posed, at, False))
            at = scratch.next_fixed[at]
        mark_ghost_contacts(&contacts)
        for i in range(contacts.size()):
            if contacts[i].is_ghost:
                leave_unsolved(w, contacts[i].manifold)
                w.constraints[contacts[i].index].index = -1


cdef void leave_unsolved(World* w, Manifold* manifold) noexcept nogil:
    expire_manifolds(&w.pairs[manifold.pair])  # only the solver keeps separations up to date
    manifold.approach_speed = manifold.impulse = manifold.friction_impulse = manifold.slip_speed = 0
    manifold.load = manifold.twist_torque = 0
    narrow(manifold.friction_force, zero())
    for i in range(manifold.count):
        manifold.points[i].force = manifold.points[i].steady_force = 0


cdef void drop_ghost_contacts(World* w, ConstraintScratch* scratch) noexcept nogil:
    """Removes the ghost contacts from `w.constraints`, which must hold no joints yet."""
    cdef int kept = 0
    scratch.first_fixed.assign(w.awake.size(), -1)
    scratch.next_fixed.resize(w.constraints.size())
    scratch.ghost_candidates.clear()
    # Link each body's contacts with obstacles. Only a body with two or more can have a ghost.
    for i in range(w.constraints.size()):
        if w.constraints[i].a < 0:
            slot = w.constraints[i].b
            earlier = scratch.next_fixed[i] = scratch.first_fixed[slot]
            scratch.first_fixed[slot] = i
            if earlier >= 0 and scratch.next_fixed[earlier] < 0:
                scratch.ghost_candidates.push_back(slot)
    w.pool.run(mark_ghosts_job, scratch, 0, scratch.ghost_candidates.size(), 64)
    for i in range(w.constraints.size() if scratch.ghost_candidates.size() else 0):
        if kept < i:
            w.constraints[kept] = w.constraints[i]
        kept += w.constraints[i].index >= 0
    if scratch.ghost_candidates.size():
        w.constraints.resize(kept)


cdef inline bint add_manifolds(World* w, Pair* pair, Array[ConstraintRef]* constraints,
                               bint may_wake) noexcept nogil:
    """Appends a pair's manifolds to `constraints`, and wakes the bodies that they push.

    Returns False, and adds nothing, if it would have to wake a body and may not.
    """
    cdef ConstraintRef constraint
    constraint.index, constraint.layout = pair.manifold, -1
    if pair.flags & (PASS_THROUGH | SKIPPED):
        while constraint.index >= 0:
            leave_unsolved(w, &w.manifolds[constraint.index])
            constraint.index = w.manifolds[constraint.index].next
        return True
    for side in range(2):
        if w.slot_of[pair.body[side]] < 0 and (side or not pair.flags & (NON_DYNAMIC | DOMINATED)):
            if not may_wake:
                return False
            wake(w, pair.body[side])
    constraint.a, constraint.b = w.slot_of[pair.body[0]], w.slot_of[pair.body[1]]
    if pair.flags & (NON_DYNAMIC | DOMINATED):
        constraint.a = kinematic_end(constraint.a)
    while constraint.index >= 0:
        manifold = &w.manifolds[constraint.index]
        constraint.point_count = manifold.count
        constraint.load = 0 if manifold.depenetration_steps else manifold.load
        constraint.gap = manifold.points[0].separation
        constraint.approach_speed = manifold.approach_speed if manifold.load <= 0 else 0
        constraints.push_back(constraint)
        constraint.index = manifold.next
    return True


cdef bint add_block(World* w, int block, Array[ConstraintRef]* constraints,
                    bint may_wake) noexcept nogil:
    """Calls `add_manifolds` on one block of active pairs. Returns False as soon as that does."""
    cdef int last = min((block + 1) * <int>PAIRS_PER_JOB, w.pair_outcomes.size())
    for i in range(block * <int>PAIRS_PER_JOB, last):
        if i + 16 < last and w.pair_outcomes[i + 16] >= 0:
            prefetch(&w.pairs[w.active_pairs[i + 16]])
            prefetch_record(&w.manifolds[w.pair_outcomes[i + 16]], ONE_POINT_MANIFOLD_BYTES)
        if w.pair_outcomes[i] >= 0 and not add_manifolds(w, &w.pairs[w.active_pairs[i]],
                                                         constraints, may_wake):
            return False
    return True


cdef void collect_blocks_job(void* context, int first, int last, int worker) noexcept nogil:
    """Lists the manifolds of a range of blocks, each into its own array. It wakes no body."""
    cdef ConstraintScratch* scratch = <ConstraintScratch*>context
    # The arrays' headers share cache lines, so each is filled through a local one.
    cdef Array[ConstraintRef] local
    for block in range(first, last):
        local.swap(scratch.blocks[block])
        local.clear()
        scratch.touches_sleeper[block] = not add_block(scratch.w, block, &local, False)
        local.swap(scratch.blocks[block])


cdef void add_active_pairs(World* w, ConstraintScratch* scratch) noexcept nogil:
    """Starts `w.constraints` with the manifolds of the active pairs.

    Blocks are listed in parallel, but only this thread wakes bodies. Once one has woken, the later
    blocks are listed again, so that the result is that of a serial pass.
    """
    cdef int blocks = (w.pair_outcomes.size() + PAIRS_PER_JOB - 1) // PAIRS_PER_JOB
    cdef int awake = w.awake.size()
    cdef bint parallel = w.pool.threads > 1 and blocks > 1
    w.constraints.clear()
    if parallel:
        scratch.blocks.resize(max(blocks, scratch.blocks.size()))
        scratch.touches_sleeper.resize(blocks)
        w.pool.run(collect_blocks_job, scratch, 0, blocks, 1)
    for block in range(blocks):
        if parallel and w.awake.size() == awake and not scratch.touches_sleeper[block]:
            append(&w.constraints, &scratch.blocks[block])
        else:
            add_block(w, block, &w.constraints, True)


cdef void collect_constraints(World* w) noexcept nogil:
    cdef ConstraintScratch* scratch = w.constraint_scratch.get[ConstraintScratch]()
    cdef int checked = 0, i = w.pair_outcomes.size()
    scratch.w = w
    index_joints(w)
    add_active_pairs(w, scratch)
    scratch.joint_marks.assign(w.joint_order.size() // 64 + 1 if w.awake.size() else 0, 0)
    # Joints and contacts wake more bodies in turn, until the awake list stops growing.
    while checked < w.awake.size():
        mark_joints(w, scratch, checked)
        checked = w.awake.size()
        wake_coupled_bodies(w)
        # The pairs of the bodies just woken. Those have not moved, so their manifolds still hold.
        while i < w.active_pairs.size():
            if w.pairs[w.active_pairs[i]].manifold >= 0:
                add_manifolds(w, &w.pairs[w.active_pairs[i]], &w.constraints, True)
            i += 1
    drop_ghost_contacts(w, scratch)
    add_joints(w, scratch)
