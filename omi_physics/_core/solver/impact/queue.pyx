"""Impacts in the soft step: a priority queue that resolves them in time order.

Before each sub-step, the contacts that will close fast enough in it are queued by time of impact.
For each, the bodies round it are copied into a small ConstraintSystem for poisson.pyx to solve.

A body that is struck at time t gets its new velocity from the start of the sub-step, and is moved
back by the change times t, so that it ends where it would have. This keeps impacts out of the soft
step's warm start, which would otherwise give them back as a bounce.

A `solver_index` is a place in the batch's solver bodies, or negative for the ground. A `constraint`
is a place in `worker.constraints`.
"""
from libc.math cimport INFINITY, fabs

from ...base.containers cimport Array, Key, dequeue, enqueue, key_high, key_low, make_key
from ...dynamics.bodies.forces cimport acceleration_of
from ...dynamics.records cimport IMPACTS_DROPPED, LIMIT, Manifold, is_overloaded
from ...dynamics.world cimport SolverConstraint, coupled_mechanism, note_accuracy_limit, start_state
from ...maths.linear cimport (V3, Quat, Velocity, clamp, compose, cross, dot, length, narrow,
                              normalized, perpendicular, quat, widen, zero)
from ...tuning cimport (BOUNCE_SPEED, FLAT_IMPACT_SPEED, IMPACTS_PER_CONTACT, IMPACT_CONSTRAINTS,
                        IMPACT_MASS_RATIO, IMPACT_SPEED, IMPACT_TOLERANCE, LINEAR_SLOP,
                        MAX_IMPACT_BODIES, MAX_IMPACT_TOLERANCE)
from ..direct.joint_rows cimport add_joint_rows, finish_joints
from ..direct.system cimport (INEQUALITY, TANGENT, ConstraintSystem, RigidBody, add_body, add_row,
                              clear_system, keep_peak, scale_rows, set_jacobian)
from ..soft.system_bodies cimport copy_mass_factors, copy_pose, rotation_of
from .poisson cimport resolve_impact

cdef enum:
    TICKS = 1 << 20  # in a sub-step: times of impact are rounded down to these, for integer keys

cdef struct Candidate:  # a contact that may be an impact, or that has taken part in one
    int constraint
    double threshold  # m/s of closing speed above which it is an impact
    double impulse, friction_impulse  # N·s from impacts in this step
    int tick  # at which it is queued, or -1

cdef struct ImpactContact:  # a contact that takes part in one impact
    int constraint, first_row  # the row is in the impact's system

cdef struct ImpactScratch:  # a worker's state for the impacts of one batch
    ConstraintSystem system  # of the present impact
    Array[Candidate] candidates
    Array[int] candidate_of  # by constraint: its place in `candidates`, or -1
    Array[Key] queue  # (tick, candidate), earliest first
    # A linked list of each dynamic body's constraints, built at the first impact. An edge is
    # 2·constraint + end, and -1 ends a list.
    Array[int] first_edge, next_edge
    Array[int] system_index  # by solver index: its body in `system`, or -1
    Array[int] last_impact  # by constraint: the number of the last impact that it took part in
    Array[int] bodies, joints  # of the present impact: solver indices, and constraints
    Array[ImpactContact] contacts  # of the present impact
    int impact_count  # so far in this step

cdef struct ImpactPoint:  # a contact point at the start of the sub-step, in the world's axes
    V3 normal, arm_a, arm_b  # the arms are from the centres of mass
    double separation, speed  # m, and m/s along the normal, which is negative while closing


cdef inline ImpactScratch* scratch_of(ImpactContext* c) noexcept nogil:
    return c.worker.impact_scratch.get[ImpactScratch]()


cdef inline bint is_dynamic(ImpactContext* c, int solver_index) noexcept nogil:
    return 0 <= solver_index < c.dynamic_count


cdef inline SolverBody* solver_body_at(ImpactContext* c, int solver_index) noexcept nogil:
    return c.bodies + solver_index if solver_index >= 0 else c.ground


cdef inline Manifold* manifold_of(ImpactContext* c, int constraint) noexcept nogil:
    return &c.w.manifolds[c.worker.constraints[constraint].index]


cdef inline bint is_compliant(ImpactContext* c, Manifold* manifold) noexcept nogil:
    """Whether it is a soft surface that does not bounce, whose spring takes an impact instead."""
    return (manifold.surface >= 0 and c.w.surfaces[manifold.surface].compliance > 0
            and manifold.restitution == 0)


cdef inline ImpactPoint measure_impact_point(ImpactContext* c, int constraint,
                                             int i) noexcept nogil:
    """Measures point `i` of a contact, to first order in the motion since the step began."""
    cdef ImpactPoint point
    manifold = manifold_of(c, constraint)
    ends = &c.worker.constraints[constraint]
    a, b = solver_body_at(c, ends.a), solver_body_at(c, ends.b)
    point.normal, point.arm_b = widen(manifold.normal), widen(manifold.points[i].anchor)
    point.arm_a = point.arm_b + widen(manifold.offset)
    cdef V3 lever_a = cross(point.arm_a, point.normal), lever_b = cross(point.arm_b, point.normal)
    point.speed = (dot(widen(b.velocity) - widen(a.velocity), point.normal) + dot(
        widen(b.angular_velocity), lever_b) - dot(widen(a.angular_velocity), lever_a))
    point.separation = (manifold.points[i].separation + dot(widen(b.delta_position) - widen(
        a.delta_position), point.normal) + dot(widen(b.rotation_vector), lever_b)
                        - dot(widen(a.rotation_vector), lever_a))
    return point


cdef inline double acceleration_along(ImpactContext* c, int solver_index, V3 normal) noexcept nogil:
    """Returns the size of the body's free acceleration along the normal, or 0 if not dynamic."""
    if not is_dynamic(c, solver_index):
        return 0
    return fabs(dot(acceleration_of(c.w, &c.w.bodies[c.w.awake[c.slots[solver_index]]]), normal))


cdef inline double budget_factor(ImpactContext* c, int constraint) noexcept nogil:
    """Returns the factor by which the island's size raises the threshold of an inelastic impact.

    In a large island one impact costs as much as many solver iterations, and is soon lost among the
    others. The factor is 1 for a jointed island in a world with breakable joints.
    """
    island = &c.w.islands[c.w.body_slots[c.slots[c.worker.constraints[constraint].b]].island]
    cdef double size = island.constraint_count / IMPACT_CONSTRAINTS
    return 1 if island.jointed and c.w.has_breakable_joints else 1 + size * size


cdef double threshold_of(ImpactContext* c, int constraint) noexcept nogil:
    """Returns the closing speed, in m/s, above which the contact is an impact.

    With restitution it is BOUNCE_SPEED plus two steps of free acceleration, so that bouncing ends.
    """
    manifold, ends = manifold_of(c, constraint), &c.worker.constraints[constraint]
    cdef double threshold = FLAT_IMPACT_SPEED if manifold.count > 2 else IMPACT_SPEED
    if manifold.restitution == 0:
        threshold *= budget_factor(c, constraint)
    else:
        threshold = BOUNCE_SPEED + 2 * c.w.clock.dt * max(acceleration_along(c, ends.a, widen(
            manifold.normal)), acceleration_along(c, ends.b, widen(manifold.normal)))
    if manifold.surface >= 0:
        threshold = max(threshold, c.w.surfaces[manifold.surface].bounce_speed)
    return threshold


cdef Candidate* candidate_for(ImpactContext* c, ImpactScratch* s, int constraint) noexcept nogil:
    """Returns the contact's candidate, adding one if it has none. Adding may reallocate."""
    if s.candidate_of[constraint] < 0:
        s.candidate_of[constraint] = s.candidates.size()
        s.candidates.push_back(Candidate(constraint, threshold_of(c, constraint), 0, 0, -1))
    return &s.candidates[s.candidate_of[constraint]]


cdef bint list_impacts(ImpactContext* c) noexcept nogil:
    cdef ImpactScratch* s = scratch_of(c)
    s.candidates.clear()
    s.first_edge.clear()
    s.impact_count = 0
    for constraint in range(c.first_contact, c.worker.constraints.size()):
        if (c.worker.impact_candidates[constraint]
                and not is_compliant(c, manifold_of(c, constraint))):
            if s.candidates.empty():
                s.candidate_of.assign(c.worker.constraints.size(), -1)
            candidate_for(c, s, constraint)
            c.has_restitution |= manifold_of(c, constraint).restitution > 0
    return not s.candidates.empty()


cdef void build_adjacency(ImpactContext* c, ImpactScratch* s) noexcept nogil:
    """Links each dynamic body's constraints into a list, in ascending order."""
    s.first_edge.assign(c.dynamic_count, -1)
    s.system_index.assign(c.dynamic_count, -1)
    s.next_edge.resize(2 * c.worker.constraints.size())
    s.last_impact.assign(c.worker.constraints.size(), -1)
    for constraint in range(c.worker.constraints.size() - 1, -1, -1):
        for end in range(2):
            body = c.worker.constraints[constraint].b if end else c.worker.constraints[constraint].a
            if is_dynamic(c, body):
                s.next_edge[2 * constraint + end] = s.first_edge[body]
                s.first_edge[body] = 2 * constraint + end


cdef void schedule(ImpactContext* c, ImpactScratch* s, int index, int now) noexcept nogil:
    """Queues a candidate for its time of impact, if it closes fast enough within this sub-step.

    It is never queued before the tick `now`. An entry that this outdates stays in the queue, and is
    skipped when it comes up.
    """
    cdef Candidate* candidate = &s.candidates[index]
    cdef double due = INFINITY
    cdef ImpactPoint point
    for i in range(manifold_of(c, candidate.constraint).count):
        point = measure_impact_point(c, candidate.constraint, i)
        if (-point.speed > candidate.threshold
                and point.separation + c.h * point.speed < LINEAR_SLOP):
            due = min(due, clamp(point.separation / -point.speed / c.h, 0, 1))
    cdef int tick = -1 if due == INFINITY else max(<int>(due * <int>TICKS), now)
    if tick >= 0 and tick != candidate.tick:
        enqueue(&s.queue, make_key(tick, index))
    candidate.tick = tick


cdef inline bint touches(ImpactPoint* point, double time) noexcept nogil:
    """Whether the point will be within LINEAR_SLOP at `time` seconds into the sub-step."""
    return point.separation + time * point.speed <= LINEAR_SLOP


cdef bint is_touching(ImpactContext* c, int constraint, double time) noexcept nogil:
    """Whether any point of the contact touches at `time`. A compliant contact never counts."""
    cdef ImpactPoint point
    for i in range(manifold_of(c, constraint).count):
        point = measure_impact_point(c, constraint, i)
        if touches(&point, time):
            return not is_compliant(c, manifold_of(c, constraint))
    return False


cdef inline void add_constraint(ImpactContext* c, ImpactScratch* s, int constraint) noexcept nogil:
    """Adds a constraint to the present impact, with those of its dynamic bodies that are new."""
    s.last_impact[constraint] = s.impact_count
    if constraint < c.first_contact:
        s.joints.push_back(constraint)
    else:
        s.contacts.push_back(ImpactContact(constraint, 0))
    for end in range(2):
        body = c.worker.constraints[constraint].b if end else c.worker.constraints[constraint].a
        if is_dynamic(c, body) and s.system_index[body] < 0:
            s.system_index[body] = s.bodies.size()
            s.bodies.push_back(body)


cdef inline int mechanism_of(ImpactContext* c, int constraint) noexcept nogil:
    """Returns the number of the coupled mechanism that a constraint is a joint of, or -1."""
    if not 0 <= constraint < c.first_contact:
        return -1
    return coupled_mechanism(c.w, c.worker.constraints[constraint].index)


cdef void add_mechanism(ImpactContext* c, ImpactScratch* s, int constraint) noexcept nogil:
    """Adds all the unbroken joints of a coupled mechanism. They are next to each other."""
    cdef int mechanism = mechanism_of(c, constraint)
    while mechanism_of(c, constraint - 1) == mechanism:
        constraint -= 1
    while mechanism_of(c, constraint) == mechanism:
        if not is_overloaded(&c.w.joints[c.worker.constraints[constraint].index]):
            add_constraint(c, s, constraint)
        s.last_impact[constraint] = s.impact_count
        constraint += 1


cdef void collect_participants(ImpactContext* c, ImpactScratch* s, int seed,
                               double time) noexcept nogil:
    """Lists the bodies, joints and contacts that take part in the impact on the contact `seed`.

    It searches breadth first from that contact, until it has MAX_IMPACT_BODIES. It follows every
    unbroken joint, and the touching contacts of a crushed body: one that is much lighter than the
    heavier of the pair, or whose inner radius is less than a step's travel at the impact's speed.
    Other joints and touching contacts between the pair's two bodies always take part, and so
    does the whole of a coupled mechanism.
    """
    cdef SolverConstraint* constraints = c.worker.constraints.data()
    cdef double max_mass = 0, speed = -measure_impact_point(c, seed, 0).speed
    cdef int visited = 0, edge
    cdef bint crushed, of_joint, same_pair
    s.impact_count += 1
    s.bodies.clear()
    s.joints.clear()
    s.contacts.clear()
    add_constraint(c, s, seed)
    for i in range(s.bodies.size()):
        max_mass = max(max_mass, c.w.body_slots[c.slots[s.bodies[i]]].mass)
    while visited < s.bodies.size():
        slot, edge = &c.w.body_slots[c.slots[s.bodies[visited]]], s.first_edge[s.bodies[visited]]
        crushed = (IMPACT_MASS_RATIO * slot.mass < max_mass
                   or slot.inner_radius < speed * c.w.clock.dt)
        visited += 1
        while edge >= 0:
            constraint, edge = edge // 2, s.next_edge[edge]
            if s.last_impact[constraint] == s.impact_count:
                continue
            ends, of_joint = &constraints[constraint], constraint < c.first_contact
            same_pair = ends.a == constraints[seed].a and ends.b == constraints[seed].b
            if not (same_pair or (s.bodies.size() < MAX_IMPACT_BODIES and (crushed or of_joint))):
                continue
            if mechanism_of(c, constraint) >= 0:
                add_mechanism(c, s, constraint)
            elif (not is_overloaded(&c.w.joints[ends.index]) if of_joint
                  else is_touching(c, constraint, time)):
                add_constraint(c, s, constraint)


cdef RigidBody* add_solver_body(ImpactContext* c, ImpactScratch* s, int solver_index,
                                int index) noexcept nogil:
    """Appends a solver body to the system, with its velocity and with infinite mass.

    `index` is its index in the world, or -1. Only joints need that, and the pose that it gives.
    """
    cdef SolverBody* source = solver_body_at(c, solver_index)
    cdef RigidBody* body = add_body(&s.system, index)
    body.velocity = Velocity(widen(source.velocity), widen(source.angular_velocity))
    if index >= 0 and not s.joints.empty():
        start = start_state(c.w,
                            c.w.slot_of[index]) if c.w.slot_of[index] >= 0 else &c.w.bodies[index]
        copy_pose(body, source, start)
        s.system.extent = max(s.system.extent, start.outer_radius * is_dynamic(c, solver_index))
    return body


cdef inline int system_body_for(ImpactContext* c, ImpactScratch* s, int solver_index,
                                int index) noexcept nogil:
    """Returns the system's body for a constraint's end. One that is not dynamic is added anew."""
    if is_dynamic(c, solver_index):
        return s.system_index[solver_index]
    add_solver_body(c, s, solver_index, index)
    return s.system.bodies.size() - 1


cdef void add_contact(ImpactContext* c, ImpactScratch* s, ImpactContact* member,
                      double time) noexcept nogil:
    """Appends rows for those of the contact's points that touch at `time`.

    A contact with a SurfaceOverride gets no friction rows: anisotropic friction and moving surfaces
    are left to the soft step.
    """
    cdef ImpactPoint point
    cdef V3 tangent
    manifold, ends = manifold_of(c, member.constraint), &c.worker.constraints[member.constraint]
    cdef int a = system_body_for(c, s, ends.a, -1), b = system_body_for(c, s, ends.b, -1)
    member.first_row = s.system.rows.size()
    for i in range(manifold.count):
        point = measure_impact_point(c, member.constraint, i)
        if not touches(&point, time):
            continue
        row = add_row(&s.system, INEQUALITY, a, b)
        set_jacobian(row, point.normal, point.arm_a, point.arm_b)
        row.restitution, row.dynamic_friction = manifold.restitution, manifold.dynamic_friction
        row.force = manifold.points[i].force
        row.bounce_speed = candidate_for(c, s, member.constraint).threshold
        tangent = perpendicular(point.normal)
        for _ in range(2 if manifold.dynamic_friction > 0 and manifold.surface < 0 else 0):
            set_jacobian(add_row(&s.system, TANGENT, a, b), tangent, point.arm_a, point.arm_b)
            tangent = cross(point.normal, tangent)


cdef void build_system(ImpactContext* c, ImpactScratch* s, double time) noexcept nogil:
    """Fills the ConstraintSystem with the participants' bodies and scaled rows."""
    system = &s.system
    clear_system(system)
    system.dynamic_count = s.bodies.size()
    system.tolerance_scale = min(IMPACT_TOLERANCE * c.w.islands[
        c.w.body_slots[c.slots[s.bodies[0]]].island].body_count, MAX_IMPACT_TOLERANCE)
    for i in range(s.bodies.size()):
        source = c.bodies + s.bodies[i]
        body = add_solver_body(c, s, s.bodies[i], c.w.awake[c.slots[s.bodies[i]]])
        copy_mass_factors(body, source)
        system.mass += c.w.body_slots[c.slots[s.bodies[i]]].mass
    for i in range(s.joints.size()):
        ends = &c.worker.constraints[s.joints[i]]
        joint = &c.w.joints[ends.index]
        a, b = (system_body_for(c, s, ends.a, joint.body[0]),
                system_body_for(c, s, ends.b, joint.body[1]))
        add_joint_rows(c.w, system, ends.index, a, b)
    finish_joints(c.w, system)
    if not system.couplings.empty():  # a coupled mechanism is solved exactly, as between impacts
        system.tolerance_scale = 1
    for i in range(s.contacts.size()):
        add_contact(c, s, &s.contacts[i], time)
    scale_rows(system)


cdef void apply_impact(SolverBody* body, Velocity after, double time) noexcept nogil:
    """Gives the body its new velocity, and moves it back by the change times `time`."""
    cdef V3 delta_v = after.linear - widen(body.velocity)
    cdef V3 delta_omega = after.angular - widen(body.angular_velocity)
    cdef Quat rotation = normalized(compose(quat(delta_omega * (-time / 2), 1), rotation_of(body)))
    narrow(body.velocity, after.linear)
    narrow(body.angular_velocity, after.angular)
    narrow(body.free_velocity, widen(body.free_velocity) + delta_v)
    narrow(body.free_angular_velocity, widen(body.free_angular_velocity) + delta_omega)
    narrow(body.delta_position, widen(body.delta_position) - delta_v * time)
    narrow(body.rotation_vector, widen(body.rotation_vector) - delta_omega * time)
    narrow(body.delta_rotation, rotation.v)
    body.delta_rotation[3] = <float>rotation.w


cdef void accumulate_impulses(ImpactContext* c, ImpactScratch* s) noexcept nogil:
    """Adds the impact's impulses to its contacts' candidates and to its joints' loads."""
    cdef V3 friction
    system = &s.system
    for m in range(s.contacts.size()):
        last = s.contacts[m + 1].first_row if m + 1 < s.contacts.size() else system.rows.size()
        candidate, friction = candidate_for(c, s, s.contacts[m].constraint), zero()
        for i in range(s.contacts[m].first_row, last):
            row = &system.rows[i]
            if row.kind == TANGENT:
                friction = friction + row.jacobian.linear * row.total_impulse
            else:
                candidate.impulse += row.total_impulse
        candidate.friction_impulse += length(friction)
    for k in range(system.couplings.size()):
        c.w.couplings[system.couplings[k].index].mean += (
            system.rows[system.couplings[k].first].total_impulse / c.w.clock.dt)
    for j in range(system.joints.size()):
        entry = &system.joints[j]
        joint = &c.w.joints[entry.index]
        joint.mean.force = joint.mean.force + entry.total.force * (1 / c.w.clock.dt)
        joint.mean.torque = joint.mean.torque + entry.total.torque * (1 / c.w.clock.dt)
        keep_peak(&joint.peak, entry.peak)
        row = &system.rows[entry.first]
        for r in range(joint.first_row, joint.first_row + joint.row_count):
            source = &c.w.joint_rows[r]
            source.mean_force += <float>(row.total_impulse / c.w.clock.dt)
            if source.type == LIMIT:  # its upper side is a second row
                row += 1
                source.mean_force -= <float>(row.total_impulse / c.w.clock.dt)
            row += 1


cdef void resolve_queued_impact(ImpactContext* c, ImpactScratch* s, int constraint,
                                int tick) noexcept nogil:
    """Resolves one impact, and queues again the candidates of the bodies that it changed."""
    cdef double time = c.h * tick / <int>TICKS
    if s.first_edge.empty():
        build_adjacency(c, s)
    collect_participants(c, s, constraint, time)
    build_system(c, s, time)
    cdef bint struck = resolve_impact(c.w, &s.system, False)
    for i in range(s.bodies.size()):
        s.system_index[s.bodies[i]] = -1
        if struck:
            apply_impact(c.bodies + s.bodies[i], s.system.bodies[i].velocity, time)
    if not struck:
        return
    accumulate_impulses(c, s)
    for i in range(s.bodies.size()):
        edge = s.first_edge[s.bodies[i]]
        while edge >= 0:
            if s.candidate_of[edge // 2] >= 0:
                schedule(c, s, s.candidate_of[edge // 2], tick)
            edge = s.next_edge[edge]


cdef void report_dropped(ImpactContext* c, int constraint) noexcept nogil:
    """Records an accuracy limit for an unresolved impact, if it was fast and would bounce."""
    cdef double speed = -measure_impact_point(c, constraint, 0).speed
    if manifold_of(c, constraint).restitution > 0 and speed > IMPACT_SPEED:
        note_accuracy_limit(c.worker, IMPACTS_DROPPED,
                            c.w.awake[c.slots[c.worker.constraints[constraint].b]], speed)


cdef bint resolve_impacts(ImpactContext* c) noexcept nogil:
    """Resolves up to IMPACTS_PER_CONTACT impacts for each candidate, on average.

    The soft step stops whatever is left, without a bounce.
    """
    cdef ImpactScratch* s = scratch_of(c)
    cdef int before = s.impact_count, allowed
    cdef Key key
    for i in range(s.candidates.size()):
        s.candidates[i].tick = -1
        schedule(c, s, i, 0)
    allowed = IMPACTS_PER_CONTACT * s.candidates.size()
    while not s.queue.empty():
        key = dequeue(&s.queue)
        candidate = &s.candidates[key_low(key)]
        if key != make_key(candidate.tick, key_low(key)):
            continue
        candidate.tick = -1
        if s.impact_count - before < allowed:
            resolve_queued_impact(c, s, candidate.constraint, key_high(key))
        else:
            report_dropped(c, candidate.constraint)
    return s.impact_count > before


cdef void finish_impacts(ImpactContext* c) noexcept nogil:
    cdef ImpactScratch* s = scratch_of(c)
    for i in range(s.candidates.size()):
        manifold = manifold_of(c, s.candidates[i].constraint)
        manifold.impulse += <float>s.candidates[i].impulse
        manifold.friction_impulse += <float>s.candidates[i].friction_impulse
