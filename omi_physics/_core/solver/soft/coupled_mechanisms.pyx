"""Solves the mechanisms that have couplings, in an island that is too large for the direct solver.

A coupling makes a loop of any tree, and a gear of ratio 100 would leave a Gauss-Seidel pass far
from its solution. So each such mechanism is a ConstraintSystem of its own, without contacts. Like a
tree, it is solved exactly after each pass over the contacts, and its joints are in no bundle.

The solver bodies' velocities hold the rows' impulses λ so far. A solve takes those out of the rows'
speeds, finds the new λ, and applies the difference.
"""
from libc.math cimport INFINITY, fabs

from ...base.containers cimport Array
from ...dynamics.records cimport LIMIT, Wrench
from ...dynamics.world cimport SolverConstraint, coupled_mechanism, start_state
from ...maths.linear cimport Velocity, clamp, length, narrow, widen, zero
from ...maths.spatial cimport Spatial, spatial_zero
from ...tuning cimport (CLOSED_GAP, DRIFT_SPEED, JOINT_DAMPING, JOINT_OMEGA_H, PUSH_OUT_SPEED,
                        STANDARD_GRAVITY)
from ..direct.coupling_rows cimport predict_coupled_positions, save_coupled_positions
from ..direct.free_motion cimport integrate_pose
from ..direct.joint_loads cimport accumulate_joint_impulses, store_joint_loads, update_joint_loads
from ..direct.joint_rows cimport (add_joint_rows, finish_joints, lock_compliance, measure_joints,
                                  set_force_equations)
from ..direct.newton cimport solve_rows
from ..direct.system cimport (EQUALITY, FORCE, INEQUALITY, ConstraintRow, ConstraintSystem, Pose,
                              add_body, add_impulse, clear_system, disable_row, is_bouncing,
                              keep_peak, make_rigid, scale_rows, speed_from, speed_of,
                              velocity_change)
from .system_bodies cimport copy_mass_factors, copy_pose

cdef struct Mechanism:
    int first, count  # its range of `worker.constraints`
    ConstraintSystem system
    Array[int] solver_indices  # of its dynamic bodies
    Array[Spatial] applied  # by body: the y of the impulses that its velocity holds

cdef struct CoupledScratch:  # a worker's state for one batch
    Array[Mechanism] mechanisms  # the first `count` are in use; the rest keep their memory
    int count
    Array[int] system_index  # by solver index: its body in its mechanism's system, or -1


cdef inline CoupledScratch* scratch_of(CoupledContext* c) noexcept nogil:
    return c.worker.coupled_scratch.get[CoupledScratch]()


cdef void list_mechanisms(CoupledContext* c) noexcept nogil:
    cdef CoupledScratch* scratch = scratch_of(c)
    cdef int previous = -1, number
    scratch.count = 0
    scratch.system_index.assign(c.dynamic_count, -1)
    for i in range(c.joint_count):
        number = coupled_mechanism(c.w, c.worker.constraints[i].index)
        if number != previous:
            previous, scratch.count = number, scratch.count + 1
            scratch.mechanisms.resize(max(scratch.count, scratch.mechanisms.size()))
            scratch.mechanisms[scratch.count - 1].first = i
        mechanism = &scratch.mechanisms[scratch.count - 1]
        mechanism.count = i + 1 - mechanism.first


cdef void add_dynamic_bodies(CoupledContext* c, Mechanism* m, int* system_index) noexcept nogil:
    s = &m.system
    m.solver_indices.clear()
    for end in range(2 * m.first, 2 * (m.first + m.count)):
        constraint = &c.worker.constraints[end // 2]
        solver_index = constraint.b if end % 2 else constraint.a
        if 0 <= solver_index < c.dynamic_count and system_index[solver_index] < 0:
            system_index[solver_index] = s.bodies.size()
            m.solver_indices.push_back(solver_index)
            source = &c.w.bodies[add_body(s, c.w.awake[c.slots[solver_index]]).index]
            s.mass += c.w.body_slots[c.slots[solver_index]].mass
            s.extent = max(s.extent, source.outer_radius + length(
                source.center - c.w.bodies[s.bodies[0].index].center))
    s.dynamic_count, s.mass = s.bodies.size(), s.mass or 1


cdef int body_for(CoupledContext* c, ConstraintSystem* s, int solver_index, int index,
                  int* system_index) noexcept nogil:
    """Returns the system's body for a joint's end. One that is not dynamic is added anew."""
    if 0 <= solver_index < c.dynamic_count:
        return system_index[solver_index]
    body = add_body(s, index if solver_index >= 0 else -1)
    if solver_index >= 0:
        source = start_state(c.w, c.w.slot_of[index])
        body.pose = Pose(source.center, source.orientation)
        body.velocity = Velocity(source.velocity, source.angular_velocity)
    return s.bodies.size() - 1


cdef void load_poses(CoupledContext* c, Mechanism* m) noexcept nogil:
    """Copies the poses and inertias of the dynamic bodies from their solver bodies."""
    for b in range(m.system.dynamic_count):
        body, source = &m.system.bodies[b], c.bodies + m.solver_indices[b]
        copy_pose(body, source, &c.w.bodies[body.index])
        copy_mass_factors(body, source)


cdef void load_velocities(CoupledContext* c, Mechanism* m) noexcept nogil:
    for b in range(m.system.dynamic_count):
        source = c.bodies + m.solver_indices[b]
        m.system.bodies[b].velocity = Velocity(widen(source.velocity),
                                               widen(source.angular_velocity))


cdef void prepare(CoupledContext* c, Mechanism* m) noexcept nogil:
    """Builds the mechanism's system, and clears the loads that impacts will add to."""
    cdef int* system_index = scratch_of(c).system_index.data()
    cdef SolverConstraint* constraint
    w, s = c.w, &m.system
    clear_system(s)
    add_dynamic_bodies(c, m, system_index)
    load_poses(c, m)
    for i in range(m.first, m.first + m.count):
        constraint = &c.worker.constraints[i]
        joint = &w.joints[constraint.index]
        a = body_for(c, s, constraint.a, joint.body[0], system_index)
        b = body_for(c, s, constraint.b, joint.body[1], system_index)
        add_joint_rows(w, s, constraint.index, a, b)
        joint.mean = joint.peak = Wrench(zero(), zero())
        for r in range(joint.first_row, joint.first_row + joint.row_count):
            w.joint_rows[r].mean_force = 0
    finish_joints(w, s)
    scale_rows(s)
    for i in range(s.couplings.size()):
        w.couplings[s.couplings[i].index].mean = 0
    s.support_speed = c.h * max(length(w.settings.gravity), STANDARD_GRAVITY)


cdef void begin_substep(CoupledContext* c, Mechanism* m) noexcept nogil:
    """Breaks the joints that impacts have overloaded, and records the state of the rows."""
    s = &m.system
    if c.w.has_breakable_joints:
        for j in range(s.joints.size()):
            keep_peak(&s.joints[j].peak, c.w.joints[s.joints[j].index].peak)
        update_joint_loads(c.w, s, 0)
    load_velocities(c, m)
    save_coupled_positions(s)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.start_jacobian, row.start_value = row.jacobian, row.value
        row.start_speed, row.impulse = speed_of(s, row), row.force * c.h


cdef void sum_impulses(Mechanism* m) noexcept nogil:
    """Sets `applied` from the rows' impulses."""
    m.applied.assign(m.system.bodies.size(), spatial_zero())
    for i in range(m.system.rows.size()):
        if m.system.rows[i].impulse != 0:
            add_impulse(m.applied.data(), &m.system.rows[i], m.system.rows[i].impulse)


cdef void push_body(CoupledContext* c, Mechanism* m, int b, Spatial y) noexcept nogil:
    """Adds S·y to the velocity of the solver body of the system's body `b`."""
    cdef Velocity change = velocity_change(&m.system.bodies[b], y)
    target = c.bodies + m.solver_indices[b]
    narrow(target.velocity, widen(target.velocity) + change.linear)
    narrow(target.angular_velocity, widen(target.angular_velocity) + change.angular)


cdef inline double bias_rate(ConstraintRow* row, double h) noexcept nogil:
    """Returns the rate, in 1/s, at which a row takes out a large error, as in the soft step."""
    return min(row.correction_rate, 1 / h) or JOINT_OMEGA_H / (h * (2 * JOINT_DAMPING
                                                                    + JOINT_OMEGA_H))


cdef inline double lock_bias(ConstraintRow* row, double h) noexcept nogil:
    """Returns the speed that takes out a lock's error: in one sub-step, if the error is small."""
    cdef double max_speed = min(fabs(row.value) * bias_rate(row, h), PUSH_OUT_SPEED)
    if row.correction_rate == 0:
        max_speed = max(max_speed, DRIFT_SPEED)
    return clamp(row.value / h, -max_speed, max_speed)


cdef inline double limit_bias(ConstraintRow* row, double h, bint use_bias) noexcept nogil:
    """Returns the speed at which a joint limit may close, which is negative if it must open."""
    if is_bouncing(row) and row.start_value < -row.start_speed * h:
        return row.restitution * row.start_speed
    if row.value >= 0:
        return row.value / h
    return max(row.value * bias_rate(row, h), -PUSH_OUT_SPEED) if use_bias else 0


cdef void solve(CoupledContext* c, Mechanism* m, bint use_bias) noexcept nogil:
    """Solves all the rows to convergence: the biased solve, or without `use_bias` the relax."""
    s = &m.system
    load_velocities(c, m)
    sum_impulses(m)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.free_speed = speed_of(s, row) - speed_from(row, m.applied.data())
        if row.kind == EQUALITY:
            make_rigid(row, row.free_speed + use_bias * lock_bias(row, c.h), -INFINITY, INFINITY)
            row.compliance = lock_compliance(s, row, c.h)
        elif row.kind == INEQUALITY and (use_bias or row.impulse > 0 or row.value <= CLOSED_GAP):
            make_rigid(row, row.free_speed + limit_bias(row, c.h, use_bias), 0, INFINITY)
        elif row.kind != FORCE:
            disable_row(row)
    set_force_equations(c.w, s, 2 * c.h)  # which act for half of the time that is given
    solve_rows(s)
    for b in range(s.dynamic_count):
        push_body(c, m, b, s.solution[b] - m.applied[b])


cdef void measure_moved(CoupledContext* c, Mechanism* m) noexcept nogil:
    """Measures the rows after the bodies have moved."""
    s = &m.system
    load_poses(c, m)
    load_velocities(c, m)
    for b in range(s.dynamic_count, s.bodies.size()):
        s.bodies[b].start_pose = s.bodies[b].pose
        integrate_pose(c.w, &s.bodies[b], False, c.h)
    predict_coupled_positions(c.w, s, c.h)
    measure_joints(c.w, s)
    scale_rows(s)


cdef void swap_spring_values(ConstraintSystem* s) noexcept nogil:
    """Exchanges each spring's `value` and `start_value`."""
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind == FORCE:
            row.value, row.start_value = row.start_value, row.value


cdef void relax(CoupledContext* c, Mechanism* m) noexcept nogil:
    """Solves the moved bodies without bias, and adds the sub-step's impulses to the loads.

    A spring acts from where it was as the sub-step began, as it did in the biased solve.
    """
    s = &m.system
    measure_moved(c, m)
    swap_spring_values(s)
    solve(c, m, False)
    swap_spring_values(s)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.total_impulse += row.impulse
        row.force = row.impulse / c.h
    accumulate_joint_impulses(c.w, s, False)
    update_joint_loads(c.w, s, c.h)
    for j in range(s.joints.size()):  # so that impacts leave out a joint that has broken
        keep_peak(&c.w.joints[s.joints[j].index].peak, s.joints[j].peak)


cdef void store(CoupledContext* c, Mechanism* m, int worker) noexcept nogil:
    """Adds the loads that impacts have left in the world to the system's, and stores the sums."""
    cdef double dt = c.w.clock.dt
    w, s = c.w, &m.system
    for j in range(s.joints.size()):
        entry = &s.joints[j]
        joint, row = &w.joints[entry.index], &s.rows[entry.first]
        entry.total = Wrench(entry.total.force + joint.mean.force * dt,
                             entry.total.torque + joint.mean.torque * dt)
        keep_peak(&entry.peak, joint.peak)
        for r in range(joint.first_row, joint.first_row + joint.row_count):
            row.total_impulse += w.joint_rows[r].mean_force * dt
            row += 2 if w.joint_rows[r].type == LIMIT else 1
    for i in range(s.couplings.size()):
        s.rows[s.couplings[i].first].total_impulse += w.couplings[s.couplings[i].index].mean * dt
    store_joint_loads(w, s, worker)


cdef void run_pass_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef CoupledContext* c = <CoupledContext*>context
    for i in range(first, last):
        m = &scratch_of(c).mechanisms[i]
        if c.task == PREPARE_COUPLED:
            prepare(c, m)
        elif c.task == BEGIN_COUPLED_SUBSTEP:
            begin_substep(c, m)
        elif c.task == WARM_START_COUPLED:
            sum_impulses(m)
            for b in range(m.system.dynamic_count):
                push_body(c, m, b, m.applied[b])
        elif c.task == SOLVE_COUPLED_BIASED:
            solve(c, m, True)
        elif c.task == RELAX_COUPLED:
            relax(c, m)
        else:
            store(c, m, worker)


cdef void run_coupled_pass(CoupledContext* c) noexcept nogil:
    if c.task == PREPARE_COUPLED:
        list_mechanisms(c)
    if c.shared:
        c.w.pool.run(run_pass_job, c, 0, scratch_of(c).count, 4)
    else:
        run_pass_job(c, 0, scratch_of(c).count, c.worker - c.w.workers.data())
