"""Makes a body that the caller has placed forget its past, so that like episodes are alike.

Its joints are reset at once, as they can be read at once. The rest waits for the next step, so the
order of the caller's edits does not matter: the body then loses its pairs, its fat AABBs and its
choice of solver, and takes its turn in `w.awake` by its index, as a new body does.

A nudge keeps the past, whose warm starts are what holds up a stack. A placement is a nudge if it
moves the body less than its own radius and NUDGE_ANGLE, and the body either is not dynamic or was
last placed within NUDGE_STEPS steps.
"""
from libc.math cimport INFINITY, M_PI, fabs
from libc.string cimport memset

from ..base.containers cimport sort_ints
from ..maths.linear cimport compose, conjugate, length, normalized, rotate, rotvec_of
from .changes cimport velocity_changed
from .contacts.pairs cimport destroy_pair, index_joints
from .islands.joint_graph cimport first_joint_of
from .islands.sleep cimport wake
from .joint_axes cimport (ANGULAR, axis_of, axis_position, counted_angle, first_row_of,
                          relative_frame, set_counted_angle)
from .records cimport (DEAD, DYNAMIC, LIMIT, NEVER_SOLVED, SPRING, Body, Placement, Wrench)

cdef const double NUDGE_ANGLE = 1.5  # rad

cdef enum:
    NUDGE_STEPS = 4  # a game's frame may take several steps
    # While the joints are not indexed, a body's are found by a search of them all. Indexing costs
    # about as much as this many searches.
    SEARCHES_PER_INDEX = 64


cdef Placement* placement_of(World* w, int index) noexcept nogil:
    if index >= w.placements.size():
        w.placements.resize(w.bodies.size())
    cdef Placement* placement = &w.placements[index]
    if placement.generation != w.bodies[index].generation:
        placement.step, placement.generation = 0, w.bodies[index].generation
    return placement


cdef bint is_nudge(World* w, Body* body, Placement* last) noexcept nogil:
    if body.motion_type == DYNAMIC and not (last.step and w.clock.step < last.step + NUDGE_STEPS):
        return False
    orientation = normalized(body.orientation)
    return (length(body.position + rotate(orientation, body.local_center) - body.center)
            < body.outer_radius and NUDGE_ANGLE
            > length(rotvec_of(compose(orientation, conjugate(body.previous_orientation)))))


cdef double starting_angle(World* w, Joint* joint, int k) noexcept nogil:
    """Returns the angle about axis `k` near which a placed joint is read, as in joints/rows.py."""
    cdef double low = -INFINITY, high = INFINITY
    for r in range(joint.lock_count, joint.row_count):
        row = first_row_of(w, joint) + r
        if axis_of(row) == ANGULAR + k and (row.type == LIMIT
                                            or row.type == SPRING and row.low < row.high):
            low, high = row.low, row.high
    if high - low <= 2 * M_PI:
        return (low + high) / 2
    return min(max(0.0, low + M_PI / 2), high - M_PI / 2)


cdef void clear_joint_forces(World* w, Joint* joint) noexcept nogil:
    joint.load, joint.elastic_energy = <int>NEVER_SOLVED, 0
    memset(&joint.mean, 0, sizeof(Wrench))
    joint.peak = joint.mean
    for r in range(joint.row_count):
        row = first_row_of(w, joint) + r
        row.force = row.mean_force = row.steady_error = 0


cdef void reset_joint(World* w, Joint* joint, bint nudged) noexcept nogil:
    """A nudge only has an angle read within limits that leave it less than a whole turn."""
    if nudged:
        for r in range(joint.lock_count, joint.row_count):
            row = first_row_of(w, joint) + r
            if row.type == LIMIT and axis_of(row) >= ANGULAR and row.high - row.low < 2 * M_PI:
                set_counted_angle(w, joint, row.axis, (row.low + row.high) / 2)
        return
    clear_joint_forces(w, joint)
    for k in range(3):
        set_counted_angle(w, joint, k, starting_angle(w, joint, k))


cdef void reset_joints_of(World* w, int body, bint nudged) noexcept nogil:
    if w.joints_changed and w.placed_bodies.size() % SEARCHES_PER_INDEX:
        for j in range(w.joints.size()):
            if w.joints[j].body[0] == body or w.joints[j].body[1] == body:
                reset_joint(w, &w.joints[j], nudged)
        return
    index_joints(w)
    for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
        reset_joint(w, &w.joints[w.joint_order[w.body_joints[i]].index], nudged)


cdef void reset_body(World* w, int body) noexcept nogil:
    cdef Placement* placement = placement_of(w, body)
    if not placement.pending:
        w.placed_bodies.push_back(body)
    placement.step, placement.pending = 0, True
    wake(w, body)


cdef void note_placement(World* w, int body) noexcept nogil:
    cdef Placement* placement = placement_of(w, body)
    cdef bint nudged = is_nudge(w, &w.bodies[body], placement)
    if not nudged:
        reset_body(w, body)
    if not w.joints.empty():
        reset_joints_of(w, body, nudged)
    placement.step = w.clock.step + 1


cdef inline void forget_solver_choice(Body* body) noexcept nogil:
    body.substep_multiplier, body.direct_steps = 1, 0
    body.impact_speed = body.wanted_multiplier = 0
    body.rest_time = body.row_rotation_rate = 0


cdef void forget_body(World* w, int index) noexcept nogil:
    """Destroys a body's pairs, and makes its fat AABBs anew, so that its pairs are found again."""
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider
    forget_solver_choice(body)
    # An island takes its choice of solver from all of its bodies.
    for i in range(first_joint_of(w, index), first_joint_of(w, index + 1)):
        ends = &w.joint_order[w.body_joints[i]]
        if min(ends.a, ends.b) >= 0:
            forget_solver_choice(&w.bodies[ends.a + ends.b - index])
    while body.first_pair >= 0:
        destroy_pair(w, body.first_pair)
    while collider >= 0:
        w.colliders[collider].angular_travel = 0
        memset(&w.colliders[collider].fat_aabb, 0, sizeof(w.colliders[collider].fat_aabb))
        collider = w.colliders[collider].next
    velocity_changed(w, index)


cdef void free_dead_pairs(World* w) noexcept nogil:
    """Frees the destroyed pairs. If no other is left, new pairs start from index 0 again."""
    cdef int kept = 0, index
    for i in range(w.active_pairs.size()):
        index = w.active_pairs[kept] = w.active_pairs[i]
        if w.pairs[index].flags & DEAD:
            w.pair_free_list.push_back(index)
        else:
            kept += 1
    w.active_pairs.resize(kept)
    w.constraints.clear()
    if w.pair_free_list.size() == w.pairs.size():
        w.pairs.clear()
        w.pair_free_list.clear()
        w.manifolds.clear()
        w.manifold_free_list.clear()
        w.unsorted_count = 0


cdef void list_placed_bodies_last(World* w) noexcept nogil:
    """Moves the placed bodies that are awake to the end of `w.awake`, in order of index."""
    cdef int kept = 0, body
    for slot in range(w.awake.size()):
        body = w.awake[slot]
        if body >= w.placements.size() or not w.placements[body].pending:
            w.awake[kept], w.slot_of[body] = body, kept
            kept += 1
    for i in range(w.placed_bodies.size()):
        body = w.placed_bodies[i]
        if w.slot_of[body] >= 0:
            w.awake[kept], w.slot_of[body] = body, kept
            kept += 1


cdef bint reset_couplings(World* w) noexcept nogil:
    """Resets each coupling of a reset joint. A follower's revolutions follow from its leader's.

    Returns whether a follower's count changed, which another coupling may have to follow in turn.
    """
    cdef bint changed = False
    for c in range(w.couplings.size()):
        coupling = &w.couplings[c]
        leader, follower = &w.joints[coupling.joint[0]], &w.joints[coupling.joint[1]]
        if not coupling.alive or min(leader.load, follower.load) >= 0:
            continue
        relative = relative_frame(w, leader)
        coupling.position[0] = axis_position(
            w, leader, &relative, coupling.axis[0] + (0 if coupling.linear[0] else ANGULAR))
        coupling.position[1] = coupling.ratio * coupling.position[0] + coupling.offset
        coupling.force = coupling.mean = 0
        if not coupling.linear[1]:
            changed |= fabs(counted_angle(w, follower, coupling.axis[1]) - coupling.position[1]) > 1
            set_counted_angle(w, follower, coupling.axis[1], coupling.position[1])
    return changed


cdef void forget_placed_bodies(World* w) noexcept nogil:
    if w.placed_bodies.empty():
        return
    index_joints(w)
    sort_ints(w.placed_bodies.data(), w.placed_bodies.data() + w.placed_bodies.size())
    list_placed_bodies_last(w)
    for i in range(w.placed_bodies.size()):
        w.placements[w.placed_bodies[i]].pending = False
        forget_body(w, w.placed_bodies[i])
    w.placed_bodies.clear()
    free_dead_pairs(w)
    for _ in range(w.couplings.size()):  # enough for the longest chain
        if not reset_couplings(w):
            break
