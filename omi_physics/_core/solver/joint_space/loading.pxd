# Makes an Articulation of an island. Each function that returns a bint returns False if the island
# is not one that the joint-space solver can step.
from libc.math cimport fabs

from ...base.containers cimport lowest_bit
from ...dynamics.bodies.forces cimport acceleration_of
from ...dynamics.joint_axes cimport (ANGULAR, AXES, axis_locked_by, axis_of, counted_angle,
                                     first_row_of, unwrapped)
from ...dynamics.records cimport (FRICTION, LIMIT, ROTOR, SPIN, TWIST, Body, Coupling, Joint,
                                  JointRow, Wrench)
from ...dynamics.world cimport IMMOVABLE, ConstraintRef, World
from ...maths.linear cimport (V3, Quat, compose, conjugate, cross, dot, inverse_rotate,
                              is_zero, length_sq, quat, rotate, unit_axis, zero)
from ...maths.spatial cimport spatial_zero
from ...maths.trigonometry cimport atan2
from ...tuning cimport JOINT_SLOP
from .articulation cimport (GROUND_LINK, HINGED, ROW_TYPES, SLIDING, WELDED, Articulation, Link,
                            renormalized)
from .tolerances cimport CLOSED_FRACTION, CLOSED_SPEED


cdef struct LinkEnd:  # one end of a link's joint, as the step finds it
    Quat frame  # in the world
    Quat local_frame  # in its link's frame
    V3 anchor, local_arm  # from the origin; from the centre of mass, in its link's frame
    V3 velocity, spin  # of the anchor


cdef inline bint order_links(World* w, Articulation* art, const int* members,
                             int count) noexcept nogil:
    """Makes a link of each joint and its child, parents first. The joints must form trees that
    each have one joint to what does not move.

    `members` has the joints' indices in `w.constraints`. Each body's `solver_index` becomes the
    index of its link.
    """
    cdef int child, parent, before = 0
    cdef ConstraintRef* constraint
    for i in range(count):
        constraint = &w.constraints[members[i]]
        if min(constraint.a, constraint.b) < IMMOVABLE:
            return False
        w.body_slots[max(constraint.a, constraint.b)].solver_index = -1
        if min(constraint.a, constraint.b) >= 0:
            w.body_slots[min(constraint.a, constraint.b)].solver_index = -1
    art.link_count = 1
    while before < art.link_count <= count:  # a tree is listed leaves first, and takes one pass
        before = art.link_count
        for i in range(count - 1, -1, -1):
            constraint = &w.constraints[members[i]]
            side = w.tree_joints[constraint.index].child
            child = constraint.b if side else constraint.a
            parent = constraint.a if side else constraint.b
            parent = w.body_slots[parent].solver_index if parent >= 0 else <int>GROUND_LINK
            if child >= 0 and parent >= 0 and w.body_slots[child].solver_index < 0:
                link = &art.links[art.link_count]
                link.body, link.joint = &w.bodies[w.awake[child]], &w.joints[constraint.index]
                link.slot, link.parent, link.child_side = child, parent, side
                w.body_slots[child].solver_index = art.link_count
                art.link_count += 1
    return art.link_count > count


cdef inline bint find_link_motion(World* w, Link* link) noexcept nogil:
    """Finds whether the joint is a hinge, a slider or a weld, with rigid locks at zero."""
    cdef Joint* joint = link.joint
    cdef int free = (1 << <int>AXES) - 1, axis
    rows = first_row_of(w, joint)
    if joint.lock_count < 5 or joint.compliance + joint.break_force + joint.break_torque > 0:
        return False
    for r in range(joint.lock_count):
        axis = axis_locked_by(rows + r)
        if axis < 0 or rows[r].low != 0 or (rows[r].coordinate == TWIST
                                            and rows[r].other_axis != rows[r].axis):
            return False
        free &= ~(1 << axis)
    link.free_axis = lowest_bit(free) if free else -1
    link.motion = WELDED if not free else HINGED if link.free_axis >= ANGULAR else SLIDING
    return free & (free - 1) == 0


cdef inline bint take_free_row(Link* link, JointRow* row) noexcept nogil:
    """Gives the link one of the rows after its locks. It can have one of each kind."""
    cdef JointRow** place
    if row.coordinate == SPIN:
        if ANGULAR + row.axis != link.free_axis or row.stiffness > 0 or row.type == LIMIT:
            return False
    elif link.motion == WELDED or axis_of(row) != link.free_axis or row.other_axis != row.axis:
        return False
    if row.type == ROTOR:
        link.armature, link.damping = row.armature, row.damping
    elif row.type == LIMIT or row.max_force > 0:
        place = (&link.friction if row.type == FRICTION
                 else &link.limit if row.type == LIMIT or row.low < row.high else &link.drive)
        if place[0] != NULL or (place == &link.drive and row.acceleration_mode):
            return False
        place[0] = row
        if place != &link.limit or row.type == LIMIT:  # a soft limit never acts here
            link.forces[<int>row.type] = row.force
    return True


cdef inline bint load_link_rows(World* w, Link* link) noexcept nogil:
    link.limit = link.drive = link.friction = NULL
    link.armature = link.damping = 0
    for k in range(<int>ROW_TYPES):
        link.forces[k] = link.impulses[k] = 0
    for r in range(link.joint.lock_count, link.joint.row_count):
        if not take_free_row(link, first_row_of(w, link.joint) + r):
            return False
    return True


cdef inline bint load_link_body(World* w, Link* link) noexcept nogil:
    cdef Body* body = link.body
    cdef V3 inverse = body.inverse_moments
    if body.has_locks_or_axis_damping or not min(body.inverse_mass, inverse.x, inverse.y,
                                                 inverse.z) > 0:
        return False
    link.inertia.mass = 1 / body.inverse_mass
    link.moments = V3(1 / inverse.x, 1 / inverse.y, 1 / inverse.z)
    link.acceleration, link.rotation_vector = acceleration_of(w, body), zero()
    link.total_load = link.peak_load = Wrench(zero(), zero())
    return True


cdef inline LinkEnd end_of_link(World* w, Articulation* art, Joint* joint, int side,
                                bint is_ground) noexcept nogil:
    """Measures one end of a joint. The ground's frame is the world's, at the origin."""
    cdef LinkEnd end
    cdef V3 arm
    end.velocity = end.spin = zero()
    if joint.body[side] < 0:
        end.frame, end.anchor = joint.frame[side], joint.anchor[side] - art.origin
    else:
        body = &w.bodies[joint.body[side]]
        end.local_arm = joint.anchor[side] - body.local_center
        arm = rotate(body.orientation, end.local_arm)
        end.frame = compose(body.orientation, joint.frame[side])
        end.anchor = (body.center - art.origin) + arm
        if not is_ground:
            end.spin = body.angular_velocity
            end.velocity, end.local_frame = body.velocity + cross(end.spin, arm), joint.frame[side]
            if body.principal_axes.w != 1 or not is_zero(body.principal_axes.v):
                end.local_frame = compose(conjugate(body.principal_axes), end.local_frame)
                end.local_arm = inverse_rotate(body.principal_axes, end.local_arm)
    if is_ground:
        end.local_frame, end.local_arm = end.frame, end.anchor
    return end


cdef inline void measure_hinge_angles(World* w, Articulation* art) noexcept nogil:
    """Sets the `start` of each hinge that a row or a coupling measures, with whole revolutions.

    Each angle is a long chain of dependent operations. In a loop of their own, they overlap.
    """
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.motion == HINGED and (link.joint.counted_axis < 0 or not w.joint_links.empty()):
            link.start = unwrapped(2 * atan2(link.half_sine, link.half_cosine), link.start)


cdef inline bint measure_link(World* w, Articulation* art, Link* link) noexcept nogil:
    """Finds a joint's position, speed and geometry. It must be closed, and not opening.

    A hinge's position is only its count of revolutions, until `measure_hinge_angles`.
    """
    cdef LinkEnd parent = end_of_link(w, art, link.joint, 1 - link.child_side,
                                      link.parent == GROUND_LINK)
    cdef LinkEnd child = end_of_link(w, art, link.joint, link.child_side, False)
    cdef Quat relative = compose(conjugate(parent.frame), child.frame)
    cdef Quat closed = quat(zero(), relative.w)
    cdef V3 gap = child.anchor - parent.anchor, spin = child.spin - parent.spin
    cdef V3 velocity = child.velocity - parent.velocity - cross(parent.spin, gap)
    cdef V3 frame_axis = zero(), axis = zero()
    link.start = link.start_speed = 0
    if link.motion != WELDED:
        frame_axis = unit_axis(link.free_axis % 3) * (1 if link.child_side else -1)
        axis = rotate(parent.frame, frame_axis)
    if link.motion == HINGED:
        link.half_sine, link.half_cosine = dot(frame_axis, relative.v), relative.w
        link.start = counted_angle(w, link.joint, link.free_axis - <int>ANGULAR)
        closed.v, link.start_speed = frame_axis * link.half_sine, dot(spin, axis)
        spin = spin - axis * link.start_speed
    elif link.motion == SLIDING:
        link.start, link.start_speed = dot(gap, axis), dot(velocity, axis)
        gap, velocity = gap - axis * link.start, velocity - axis * link.start_speed
    link.rest = renormalized(compose(compose(parent.local_frame, closed),
                                     conjugate(child.local_frame)))
    link.parent_arm, link.arm = parent.local_arm, child.local_arm
    link.local_axis = rotate(child.local_frame, frame_axis)
    art.rotation_rate_sq = max(art.rotation_rate_sq, length_sq(child.spin))
    return (length_sq(gap) + 4 * length_sq(relative.v - closed.v) <= JOINT_SLOP * JOINT_SLOP
            and is_closed_speed(length_sq(velocity) + length_sq(spin),
                                length_sq(link.body.velocity) + length_sq(child.spin)))


cdef inline bint is_closed_speed(double opening_sq, double speed_sq) noexcept nogil:
    """Whether a joint opens slowly enough to count as closed. Both speeds are squared."""
    return opening_sq <= CLOSED_SPEED * CLOSED_SPEED + CLOSED_FRACTION * CLOSED_FRACTION * speed_sq


cdef inline int link_of_joint(World* w, Articulation* art, int joint) noexcept nogil:
    """Returns the index of a joint's link, or GROUND_LINK if it has none."""
    for i in range(1, art.link_count):
        if art.links[i].joint == &w.joints[joint]:
            return i
    return GROUND_LINK


cdef inline bint attach_coupling(World* w, Articulation* art, Coupling* coupling) noexcept nogil:
    """Makes one link follow another. Both must be in the island, and it can follow only one."""
    cdef int ends[2]
    for side in range(2):
        ends[side] = link_of_joint(w, art, coupling.joint[side])
        if ends[side] == GROUND_LINK or art.links[ends[side]].free_axis != (
                coupling.axis[side] + (0 if coupling.linear[side] else <int>ANGULAR)):
            return False
    follower = &art.links[ends[1]]
    if follower.coupling or coupling.ratio == 0:
        return False
    follower.coupling, follower.leader = coupling, ends[0]
    for side in range(2):
        start = art.links[ends[side]].start
        follower.coupling_starts[side] = (start if coupling.linear[side]
                                          else unwrapped(start, coupling.position[side]))
    return True


cdef inline bint follow_leader(Link* link, Link* leader) noexcept nogil:
    """Gives a follower its leader's coordinate. Their coupling must be closed, and not opening."""
    cdef double ratio = link.coupling.ratio, slip = link.start_speed - ratio * leader.start_speed
    cdef double error = (link.coupling_starts[1] - ratio * link.coupling_starts[0]
                         - link.coupling.offset)
    link.coordinate, link.ratio = leader.coordinate, ratio * leader.ratio
    link.shift = ratio * leader.shift - error
    return fabs(error) <= JOINT_SLOP and is_closed_speed(slip * slip,
                                                         link.start_speed * link.start_speed)


cdef inline bint number_coordinates(World* w, Articulation* art) noexcept nogil:
    """Gives a coordinate to each joint that moves. A coupling's follower shares its leader's."""
    cdef int couplings = 0, before = -1
    for i in range(1, 1 if w.joint_links.empty() else art.link_count):
        ties = &w.joint_links[art.links[i].joint - w.joints.data()]
        couplings += ties.coupling_count
        for k in range(ties.first_coupling, ties.first_coupling + ties.coupling_count):
            if not attach_coupling(w, art, &w.couplings[w.coupling_order[k]]):
                return False
    art.coordinate_count = art.follower_count = 0
    for i in range(1, art.link_count):
        link = &art.links[i]
        link.coordinate, link.ratio, link.shift = -1, 1, 0
        if link.motion != WELDED and not link.coupling:
            link.coordinate = art.coordinate_count
            art.displacements[link.coordinate] = 0
            art.velocities[link.coordinate] = link.start_speed
            art.coordinate_count += 1
    while before < art.follower_count < couplings:  # a loop of couplings has no first leader
        before = art.follower_count
        for i in range(1, art.link_count):
            link = &art.links[i]
            if link.coupling and link.coordinate < 0 <= art.links[link.leader].coordinate:
                if not follow_leader(link, &art.links[link.leader]):
                    return False
                art.followers[art.follower_count] = i
                art.follower_count += 1
    return art.follower_count == couplings


cdef inline bint load_articulation(World* w, Articulation* art, const int* members,
                                   int count) noexcept nogil:
    """Loads the `count` joints whose indices in `w.constraints` are `members`, and their bodies."""
    if not order_links(w, art, members, count):
        return False
    art.origin, art.rotation_rate_sq = art.links[1].body.center, 0
    art.links[<int>GROUND_LINK].velocity = spatial_zero()
    for i in range(1, art.link_count):
        link = &art.links[i]
        link.coupling = NULL
        if not (find_link_motion(w, link) and load_link_rows(w, link) and load_link_body(w, link)
                and measure_link(w, art, link)):
            return False
    measure_hinge_angles(w, art)
    return number_coordinates(w, art)
