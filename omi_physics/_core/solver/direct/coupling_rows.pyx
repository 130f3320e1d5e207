"""Expresses couplings as rows of a ConstraintSystem.

A coupling is the lock  C = q_follower − ratio·q_leader − offset = 0.  Its Jacobian spans up to four
bodies, so it takes two rows. The first has the follower's Jacobian, and is the one that is solved.
It is `continued` by the second, which has −ratio times the leader's. Each joint's part acts on both
of its bodies, equally and oppositely, so a free mechanism keeps its momentum.
"""
from libc.math cimport M_PI, floor

from ...dynamics.islands.couplings cimport dynamic_end
from ...dynamics.records cimport Coupling
from ...maths.linear cimport (V3, Quat, Velocity, component, compose, conjugate, cross, dot, rotate,
                              zero)
from ...maths.trigonometry cimport atan2
from ...tuning cimport JOINT_SLOP
from .joint_ends cimport arm_of, pose_of
from .system cimport (EQUALITY, IDLE, ConstraintRow, CouplingRows, Jacobian, Pose, add_body,
                      add_row, speed_along)


cdef int add_undriven_body(World* w, ConstraintSystem* s, int index) noexcept nogil:
    """Appends a body that is not dynamic, or the world for -1, and returns its place."""
    cdef bint moves = index >= 0 and w.slot_of[index] >= 0
    body = add_body(s, index if moves else -1)
    if moves:
        source = &w.bodies[index]
        body.pose = body.start_pose = Pose(source.center, source.orientation)
        body.velocity = Velocity(source.velocity, source.angular_velocity)
    return s.bodies.size() - 1


cdef bint find_ends(World* w, ConstraintSystem* s, int joint, int* ends) noexcept nogil:
    """Finds a joint's two bodies in the system. Returns False if the joint is not in it."""
    if dynamic_end(w, joint) < 0:
        for side in range(2):
            ends[side] = add_undriven_body(w, s, w.joints[joint].body[side])
        return True
    cdef int entry = w.joint_links[joint].entry
    if entry >= s.joints.size() or s.joints[entry].index != joint:
        return False
    ends[0], ends[1] = s.joints[entry].a, s.joints[entry].b
    return True


cdef void add_coupling(World* w, ConstraintSystem* s, int index) noexcept nogil:
    cdef Coupling* coupling = &w.couplings[index]
    cdef int leader[2]
    cdef int follower[2]
    if not (find_ends(w, s, coupling.joint[0], leader)
            and find_ends(w, s, coupling.joint[1], follower)):
        return
    s.couplings.emplace_back()
    entry = &s.couplings.back()
    entry.index, entry.first = index, s.rows.size()
    entry.position[0], entry.position[1] = coupling.position[0], coupling.position[1]
    row = add_row(s, EQUALITY, follower[0], follower[1])
    row.continued, row.slop, row.force = True, JOINT_SLOP, coupling.force
    add_row(s, IDLE, leader[0], leader[1])


cdef void add_coupling_rows(World* w, ConstraintSystem* s) noexcept nogil:
    for j in range(s.joints.size()):
        w.joint_links[s.joints[j].index].entry = j
    for j in range(s.joints.size()):
        link = &w.joint_links[s.joints[j].index]
        s.has_loops |= link.closes_loop
        for i in range(link.first_coupling, link.first_coupling + link.coupling_count):
            add_coupling(w, s, w.coupling_order[i])
    s.joint_row_count = s.rows.size()


cdef inline ConstraintRow* row_of(ConstraintSystem* s, CouplingRows* entry,
                                  int side) noexcept nogil:
    """Returns the row of the leader (side 0) or of the follower (side 1)."""
    return &s.rows[entry.first + 1 - side]


cdef void measure_side(World* w, ConstraintSystem* s, CouplingRows* entry, int side,
                       double scale) noexcept nogil:
    """Updates one joint's `position`, and sets its row's Jacobian to `scale` times the joint's.

    The coordinates are an OFFSET and a TWIST, as in joint_coordinates.pxd.
    """
    coupling, row = &w.couplings[entry.index], row_of(s, entry, side)
    joint = &w.joints[coupling.joint[side]]
    cdef int k = coupling.axis[side]
    cdef Pose a = pose_of(w, joint.body[0], &s.bodies[row.a])
    cdef Pose b = pose_of(w, joint.body[1], &s.bodies[row.b])
    cdef Quat frame_a = compose(a.orientation, joint.frame[0]), turn
    cdef V3 axis = rotate(frame_a, V3(k == 0, k == 1, k == 2)), along = axis * scale, arm_a, arm_b
    cdef double angle
    if coupling.linear[side]:
        arm_b = rotate(b.orientation, arm_of(w, joint, 1))
        arm_a = (b.center - a.center) + arm_b  # a's lever reaches b's anchor
        entry.position[side] = dot(axis, arm_a - rotate(a.orientation, arm_of(w, joint, 0)))
        row.jacobian = Jacobian(along, cross(arm_a, along), cross(arm_b, along))
    else:
        turn = compose(conjugate(frame_a), compose(b.orientation, joint.frame[1]))
        angle = 2 * atan2(component(turn.v, k), turn.w)
        entry.position[side] = angle + 2 * M_PI * floor(
            (entry.position[side] - angle) / (2 * M_PI) + 0.5)
        row.jacobian = Jacobian(zero(), along, along)


cdef void measure_couplings(World* w, ConstraintSystem* s) noexcept nogil:
    for c in range(s.couplings.size()):
        entry = &s.couplings[c]
        coupling = &w.couplings[entry.index]
        measure_side(w, s, entry, 0, -coupling.ratio)
        measure_side(w, s, entry, 1, 1)
        s.rows[entry.first].value = (entry.position[1] - coupling.ratio * entry.position[0]
                                     - coupling.offset)


cdef void predict_coupled_positions(World* w, ConstraintSystem* s, double h) noexcept nogil:
    cdef double scale
    for c in range(s.couplings.size()):
        entry = &s.couplings[c]
        for side in range(2):
            row, scale = row_of(s, entry, side), 1 if side else -w.couplings[entry.index].ratio
            entry.position[side] = entry.start_position[side]
            if scale != 0:
                entry.position[side] += h / scale * speed_along(
                    &row.start_jacobian, &s.bodies[row.a].velocity, &s.bodies[row.b].velocity)


cdef void release_couplings(World* w, ConstraintSystem* s, int index) noexcept nogil:
    for c in range(s.couplings.size()):
        coupling, row = &w.couplings[s.couplings[c].index], &s.rows[s.couplings[c].first]
        if coupling.joint[0] == index or coupling.joint[1] == index:
            row.kind, row.force = IDLE, 0


cdef void store_couplings(World* w, ConstraintSystem* s) noexcept nogil:
    for c in range(s.couplings.size()):
        entry = &s.couplings[c]
        coupling, row = &w.couplings[entry.index], &s.rows[entry.first]
        coupling.position[0], coupling.position[1] = entry.position[0], entry.position[1]
        coupling.force, coupling.mean = row.force, row.total_impulse / w.clock.dt
