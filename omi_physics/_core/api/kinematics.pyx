"""Forward kinematics: moves the bodies of mechanisms to given positions of their joints.

A mechanism here is the dynamic bodies that are connected by the given joints, and by joints that
lock at least two axes. Its joints are walked outwards from the bodies that stay. Every new pose is
found before any is applied, so a loop that would not close changes nothing.
"""
from libc.math cimport fabs, sqrt

from omi_physics._util.checks import LARGEST, FieldError

from ..base.containers cimport Array, sort_ints
from ..dynamics.changes cimport pose_changed
from ..dynamics.contacts.pairs cimport index_joints
from ..dynamics.islands.joint_graph cimport first_joint_of
from ..dynamics.islands.sleep cimport wake_touching
from ..dynamics.joint_axes cimport (ANGULAR, AXES, Frame, axis_locked_by, axis_position,
                                    first_row_of, hinge_axis_of, is_heading, rate_direction,
                                    relative_frame, seen_from, set_counted_angle, wrapped_angle)
from ..dynamics.placement cimport clear_joint_forces, reset_body
from ..dynamics.records cimport COSINE, DYNAMIC, Joint
from ..dynamics.world cimport World
from ..maths.linear cimport (V3, Quat, compose, conjugate, cross, dot, length,
                             length_sq, normalized, quat, quat_from_rotvec, rotate, rotvec_of,
                             unit_axis, zero)
from ..maths.trigonometry cimport sincos
from .drives cimport DriveArrays, DriveSet
from .guard cimport guard_module

cdef const double LOOP_TOLERANCE = 1e-3  # m or rad by which a loop may be left open

cdef struct Goal:  # what is asked of one joint of a mechanism
    int joint
    int given  # a bit for each axis whose position is given
    double position[<int>AXES]
    double velocity[<int>AXES]
    bint queued, is_branch  # a branch carries a body; any other joint closes a loop

cdef struct Link:  # one dynamic body of a mechanism
    int body
    bint placed
    Frame frame  # its new pose, and the velocities of its origin

cdef struct Plan:
    World* w
    Array[Goal] goals
    Array[Link] links
    # By joint and by body: one more than the index in `goals` or `links`, or 0.
    Array[int] goal_of, link_of
    # The goals that lead on from placed bodies. The first queue is emptied first, and holds the
    # joints whose pose is fully known, so that a loop is closed by one that has room to give.
    Array[int] queues[2]


cdef inline bint is_dynamic(World* w, int body) noexcept:
    return body >= 0 and w.bodies[body].motion_type == DYNAMIC


cdef Goal* goal_for(Plan* plan, int joint) noexcept:
    """Returns a joint's goal, which is added if it has none. The pointer lasts until the next."""
    if not plan.goal_of[joint]:
        plan.goals.emplace_back()
        plan.goals.back().joint, plan.goal_of[joint] = joint, plan.goals.size()
    return &plan.goals[plan.goal_of[joint] - 1]


cdef inline void ask(Goal* goal, int axis, double position, double velocity) noexcept:
    goal.given |= 1 << axis
    goal.position[axis], goal.velocity[axis] = position, velocity


cdef inline bint is_given(Plan* plan, int joint, int axis) noexcept:
    return plan.goal_of[joint] and plan.goals[plan.goal_of[joint] - 1].given >> axis & 1


cdef bint pass_couplings(Plan* plan, bint backwards) noexcept:
    """Gives goals to the followers of joints that have one, or `backwards` to leaders with none.

    Returns whether any changed.
    """
    cdef World* w = plan.w
    cdef int axes[2]
    cdef bint changed = False
    cdef double position, velocity
    for c in range(w.couplings.size()):
        coupling = &w.couplings[c]
        for side in range(2):
            axes[side] = coupling.axis[side] + (0 if coupling.linear[side] else ANGULAR)
        if not (coupling.alive and is_given(plan, coupling.joint[backwards], axes[backwards])
                and w.joints[coupling.joint[not backwards]].alive):
            continue
        source = goal_for(plan, coupling.joint[backwards])
        position, velocity = source.position[axes[backwards]], source.velocity[axes[backwards]]
        if not backwards:
            position = coupling.ratio * position + coupling.offset
            velocity = coupling.ratio * velocity
        elif coupling.ratio == 0 or is_given(plan, coupling.joint[0], axes[0]):
            continue
        else:
            position = (position - coupling.offset) / coupling.ratio
            velocity = velocity / coupling.ratio
        goal, axis = goal_for(plan, coupling.joint[not backwards]), axes[not backwards]
        changed |= not goal.given >> axis & 1 or goal.position[axis] != position or (
            goal.velocity[axis] != velocity)
        ask(goal, axis, position, velocity)
    return changed


cdef void follow_couplings(Plan* plan) noexcept:
    """Passes goals along chains of couplings: first to their leaders, then to all followers."""
    for backwards in range(1, -1, -1):
        for _ in range(plan.w.couplings.size()):
            if not pass_couplings(plan, backwards):
                break


cdef void find_mechanisms(Plan* plan) noexcept:
    """Adds a link for each body that the goals reach, and a goal for each joint that holds one."""
    cdef World* w = plan.w
    cdef int at = 0, body, joint
    while at < plan.goals.size():
        for side in range(2):
            body = w.joints[plan.goals[at].joint].body[side]
            if not is_dynamic(w, body) or plan.link_of[body]:
                continue
            plan.links.emplace_back()
            plan.links.back().body, plan.link_of[body] = body, plan.links.size()
            for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
                joint = w.joint_order[w.body_joints[i]].index
                if w.joints[joint].lock_count >= 2:
                    goal_for(plan, joint)
        at += 1


cdef int apply_locks(World* w, Joint* joint, Goal* goal) noexcept:
    """Sets the goal of each locked axis to its lock. Returns a bit for each such axis."""
    cdef int locked = 0, axis
    for r in range(joint.lock_count):
        row = first_row_of(w, joint) + r
        axis = axis_locked_by(row)
        if axis >= 0:
            locked |= 1 << axis
            goal.position[axis], goal.velocity[axis] = row.low, 0
    return locked


cdef Quat with_twists(const double* angles, Quat otherwise) noexcept:
    """Returns the rotation that has these three twists: its v/w is the tangents of their halves."""
    cdef double s[3]
    cdef double c[3]
    for k in range(3):
        sincos(angles[k] / 2, s + k, c + k)
    cdef Quat q = quat(V3(s[0] * c[1] * c[2], c[0] * s[1] * c[2], c[0] * c[1] * s[2]),
                       c[0] * c[1] * c[2])
    return normalized(q) if length_sq(q.v) + q.w * q.w > 0 else otherwise


cdef Quat goal_rotation(World* w, Joint* joint, Goal* goal, int known, Quat present) noexcept:
    """Returns the relative rotation that has the goal's angles. `known` has a bit for each axis."""
    cdef Quat q = present, turn
    cdef bint has_heading = False
    cdef double sine
    for k in range(3):
        has_heading |= is_heading(w, joint, k)
    if not has_heading:
        return with_twists(goal.position + <int>ANGULAR, q) if known >> ANGULAR else q
    for r in range(joint.lock_count):
        row = first_row_of(w, joint) + r
        if row.coordinate == COSINE:  # tilt b's Y towards a's X
            sine = -row.low
            q = normalized(quat(V3(0, 0, sine), 1 + sqrt(1 - sine * sine)))
            known |= 3 << ANGULAR
    # A rotation about a's axis adds to the heading, and one about b's to the twist.
    for k in range(3):
        if known >> (ANGULAR + k) & 1:
            heading = is_heading(w, joint, k)
            turn = quat_from_rotvec(unit_axis(k) * (goal.position[ANGULAR + k]
                                                    - wrapped_angle(q, k, heading)))
            q = compose(turn, q) if heading else compose(q, turn)
    return q


cdef V3 goal_spin(World* w, Joint* joint, Goal* goal, Quat q) noexcept:
    """Returns the relative angular velocity that gives the three angles their goals' rates."""
    cdef int hinge = hinge_axis_of(w, joint)
    if hinge >= 0:
        return unit_axis(hinge) * goal.velocity[ANGULAR + hinge]
    cdef V3 directions[3]
    cdef V3 total = zero()
    for k in range(3):
        directions[k] = rate_direction(q, k, is_heading(w, joint, k))
    for r in range(joint.lock_count):
        if first_row_of(w, joint)[r].coordinate == COSINE:
            directions[2] = cross(rotate(q, unit_axis(1)), unit_axis(0))
    for k in range(3):  # Cramer's rule
        total = total + (cross(directions[(k + 1) % 3], directions[(k + 2) % 3])
                         * goal.velocity[ANGULAR + k])
    cdef double determinant = dot(directions[0], cross(directions[1], directions[2]))
    return total * (1 / determinant) if fabs(determinant) > 1e-12 else zero()


cdef Frame goal_frame(World* w, Goal* goal, Frame present) noexcept:
    """Returns b's frame in a's with the goal met and the locks closed. Other axes stay put."""
    cdef Joint* joint = &w.joints[goal.joint]
    cdef int known = goal.given | apply_locks(w, joint, goal)
    for axis in range(<int>AXES):
        if not known >> axis & 1:
            goal.position[axis] = axis_position(w, joint, &present, axis)
    cdef Quat q = goal_rotation(w, joint, goal, known, present.orientation)
    return Frame(V3(goal.position[0], goal.position[1], goal.position[2]), q,
                 V3(goal.velocity[0], goal.velocity[1], goal.velocity[2]),
                 goal_spin(w, joint, goal, q))


cdef inline Frame carried(Frame base, Frame relative) noexcept:
    """Returns in the world's axes a frame that is given as seen from `base`."""
    cdef V3 arm = rotate(base.orientation, relative.position)
    return Frame(base.position + arm, compose(base.orientation, relative.orientation),
                 base.velocity + cross(base.angular_velocity, arm)
                 + rotate(base.orientation, relative.velocity),
                 base.angular_velocity + rotate(base.orientation, relative.angular_velocity))


cdef inline Frame at_rest(V3 position, Quat orientation) noexcept:
    return Frame(position, orientation, zero(), zero())


cdef inline Frame inverted(Frame frame) noexcept:
    return seen_from(frame, at_rest(zero(), quat(zero(), 1)))


cdef Frame planned_frame(Plan* plan, Joint* joint, int side) noexcept:
    """Returns one of a joint's frames in the world's axes. Its body must stay, or be placed."""
    cdef int index = joint.body[side]
    cdef Frame local = at_rest(joint.anchor[side], joint.frame[side])
    if index < 0:
        return local
    if plan.link_of[index]:
        return carried(plan.links[plan.link_of[index] - 1].frame, local)
    body = &plan.w.bodies[index]
    return carried(Frame(body.position, body.orientation, body.velocity
                         + cross(body.angular_velocity, body.position - body.center),
                         body.angular_velocity), local)


cdef void queue_goal(Plan* plan, int joint) noexcept:
    cdef int index = plan.goal_of[joint] - 1
    if index >= 0 and not plan.goals[index].queued:
        plan.goals[index].queued = True
        plan.queues[not (plan.goals[index].given
                         or plan.w.joints[joint].lock_count == AXES)].push_back(index)


cdef void place_link(Plan* plan, int body, Frame frame) noexcept:
    cdef World* w = plan.w
    link = &plan.links[plan.link_of[body] - 1]
    link.frame, link.placed = frame, True
    for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
        queue_goal(plan, w.joint_order[w.body_joints[i]].index)


cdef inline bint is_waiting(Plan* plan, int body) noexcept:
    return body >= 0 and plan.link_of[body] and not plan.links[plan.link_of[body] - 1].placed


cdef void keep_in_place(Plan* plan, int body) noexcept:
    if is_waiting(plan, body):
        place_link(plan, body,
                   at_rest(plan.w.bodies[body].position, plan.w.bodies[body].orientation))


cdef void walk(Plan* plan) noexcept:
    """Places every link that the queued joints lead to."""
    cdef int side
    cdef Frame relative, end
    while plan.queues[0].size() + plan.queues[1].size():
        queue = &plan.queues[plan.queues[0].empty()]
        goal = &plan.goals[queue.back()]
        queue.pop_back()
        joint = &plan.w.joints[goal.joint]
        side = is_waiting(plan, joint.body[1])
        if not is_waiting(plan, joint.body[side]):
            continue
        goal.is_branch = True
        relative = goal_frame(plan.w, goal, relative_frame(plan.w, joint))
        end = carried(planned_frame(plan, joint, 1 - side),
                      relative if side else inverted(relative))
        end = carried(end, inverted(at_rest(joint.anchor[side], joint.frame[side])))
        end.orientation = normalized(end.orientation)
        place_link(plan, joint.body[side], end)


cdef void plan_poses(Plan* plan, list bases):
    """Places every link: from `bases` and all that is not dynamic, or else from the lowest body."""
    cdef World* w = plan.w
    cdef Array[int] bodies
    for base in bases:
        keep_in_place(plan, base)
    for g in range(plan.goals.size()):
        joint = &w.joints[plan.goals[g].joint]
        if not (is_dynamic(w, joint.body[0]) and is_dynamic(w, joint.body[1])):
            queue_goal(plan, plan.goals[g].joint)
    walk(plan)
    for i in range(plan.links.size()):
        if not plan.links[i].placed:
            bodies.push_back(plan.links[i].body)
    sort_ints(bodies.data(), bodies.data() + bodies.size())
    for i in range(bodies.size()):
        keep_in_place(plan, bodies[i])
        walk(plan)


cdef double opening_of(Plan* plan, Goal* goal) noexcept:
    """Returns how far a joint that closes a loop would be from its goal, in m or rad."""
    joint = &plan.w.joints[goal.joint]
    cdef Frame actual = seen_from(planned_frame(plan, joint, 0), planned_frame(plan, joint, 1))
    cdef Frame wanted = goal_frame(plan.w, goal, actual)
    return max(length(wanted.position - actual.position),
               length(rotvec_of(compose(wanted.orientation, conjugate(actual.orientation)))))


cdef void apply_plan(Plan* plan) noexcept:
    cdef World* w = plan.w
    for i in range(plan.links.size()):
        index, frame = plan.links[i].body, plan.links[i].frame
        body = &w.bodies[index]
        wake_touching(w, index)
        reset_body(w, index)
        body.position, body.orientation = frame.position, frame.orientation
        body.center = body.position + rotate(body.orientation, body.local_center)
        body.previous_center, body.previous_orientation = body.center, body.orientation
        body.velocity = frame.velocity + cross(frame.angular_velocity, body.center - body.position)
        body.angular_velocity = frame.angular_velocity
        pose_changed(w, index)
        for k in range(first_joint_of(w, index), first_joint_of(w, index + 1)):
            clear_joint_forces(w, &w.joints[w.joint_order[w.body_joints[k]].index])
    for g in range(plan.goals.size()):
        for k in range(3):
            set_counted_angle(w, &w.joints[plan.goals[g].joint], k,
                              plan.goals[g].position[ANGULAR + k])
    for c in range(w.couplings.size()):
        coupling = &w.couplings[c]
        for side in range(2 if coupling.alive else 0):
            if plan.goal_of[coupling.joint[side]]:
                coupling.position[side] = goal_for(plan, coupling.joint[side]).position[
                    coupling.axis[side] + (0 if coupling.linear[side] else ANGULAR)]


def rowless_members(DriveSet drives, DriveArrays arrays):
    """Returns the serial number and the axis of each member whose joint has no limit or drive."""
    found = []
    for i in range(arrays.count):
        joint = drives.joint_of(arrays.members + i)
        if joint != NULL and not joint.row_count:
            found.append((arrays.members[i].serial, arrays.members[i].axis))
    return found


def place(DriveSet drives, DriveArrays arrays, const double[::1] positions,
          const double[::1] velocities, list bases):
    """Moves the mechanisms of a group's joints. `bases` are dynamic bodies that must stay.

    If a joint would be left open, it does nothing, and returns its serial number and the opening.
    """
    cdef World* w = &drives.engine.w
    cdef Plan plan
    cdef double opening, largest = LARGEST
    drives.engine.read_columns()
    index_joints(w)
    plan.w = w
    plan.goal_of.assign(w.joints.size(), 0)
    plan.link_of.assign(w.bodies.size(), 0)
    for i in range(arrays.count):
        if drives.joint_of(arrays.members + i) == NULL:
            continue
        if not fabs(positions[i]) <= largest >= fabs(velocities[i]):
            name, value = (("velocity", velocities[i]) if fabs(positions[i]) <= largest
                           else ("position", positions[i]))
            raise FieldError(f"{name}[{i}]", f"of {arrays.names[i]!r} must be from {-largest:g} to "
                                             f"{largest:g}, not {value}")
        ask(goal_for(&plan, arrays.members[i].slot), arrays.members[i].axis, positions[i],
            velocities[i])
    follow_couplings(&plan)
    find_mechanisms(&plan)
    plan_poses(&plan, bases)
    for g in range(plan.goals.size()):
        opening = 0 if plan.goals[g].is_branch else opening_of(&plan, &plan.goals[g])
        if opening > LOOP_TOLERANCE:
            return w.joints[plan.goals[g].joint].serial, opening
    apply_plan(&plan)
    return None


guard_module(globals())
