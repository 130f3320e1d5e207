"""One sub-step of the direct solver: RATTLE (Andersen 1983), with contacts and friction.

The first half applies the forces for h/2, with the impulses that make every constraint hold at the
end of the sub-step, and moves the bodies freely for h. The second half applies the forces for h/2
again, with the impulses that make the velocities obey the constraints there:

    v½ = v₀ + M⁻¹·(f₀·h/2 + J₀ᵀ·λ)      λ is such that C(q₁) obeys the constraints
    q₁ = q₀ moved freely for h at v½
    v₁ = v½ + M⁻¹·(f₁·h/2 + J₁ᵀ·μ)      μ is such that J₁·v₁ obeys them

That is second order, and energy does not drift. A first half whose error is too large
(error_control.pyx) is undone, and tried again with a shorter h.
"""
from libc.math cimport INFINITY, fabs, sqrt

from ...dynamics.records cimport IMPACTS_DROPPED, LIMIT
from ...dynamics.world cimport note_accuracy_limit
from ...maths.linear cimport V3, Velocity, clamp, length, rotation_matrix
from ...tuning cimport (ARRIVAL_SPEED, BASE_SUBSTEP, DRIFT_RATE, IMPACT_SPEED,
                        MAX_RATTLE_ITERATIONS, MAX_SHORTENING, MAX_SUBSTEP_ATTEMPTS,
                        RATTLE_FAILURE_SLOPS, RATTLE_TOLERANCE, REJECTION_FACTOR, SETTLING_SPEED,
                        SETTLING_TOLERANCE, SOFT_CORRECTION_RATE, STANDARD_GRAVITY, STICKING_SPEED,
                        SUBSTEP_ANGLE, TIME_TOLERANCE)
from .coupling_rows cimport predict_coupled_positions, save_coupled_positions
from .error_control cimport (adds_energy, is_nearly_still, measure_path_deviation,
                             measure_row_rotation, time_to_arrival, time_to_overshoot)
from .free_motion cimport integrate_pose, velocity_after_forces
from .geometric_stiffness cimport add_geometric_stiffness
from .jacobians cimport measure_rows, update_scaling
from .joint_loads cimport accumulate_joint_impulses, break_weakest_joint, update_joint_loads
from .joint_rows cimport lock_compliance, set_force_equations, set_relaxed_values
from .newton cimport solve_rows
from .position_correction cimport correct_positions
from .system cimport (EQUALITY, FORCE, INEQUALITY, TANGENT, ConstraintRow, ConstraintSystem,
                      disable_row, free_speed_of, is_bouncing, make_rigid, speed_along,
                      speed_gained, speed_of, velocity_change)
from .workspace cimport is_shortest


cdef void save_start(Workspace* ws) noexcept nogil:
    """Saves the state at the start of the sub-step, which each try at it begins from."""
    s = &ws.system
    for b in range(s.bodies.size()):
        s.bodies[b].start_pose, s.bodies[b].start_velocity = s.bodies[b].pose, s.bodies[b].velocity
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.start_jacobian, row.start_value = row.jacobian, row.value
        row.start_speed = speed_of(s, row)
    for c in range(ws.contacts.size()):
        contact = &ws.contacts[c]
        if contact.first_row >= 0:
            contact.start_normal, contact.start_tangent = contact.normal, contact.tangent
    save_coupled_positions(s)
    ws.start_positions.clear()
    for j in range(s.joints.size()):
        joint = &ws.w.joints[s.joints[j].index]
        for r in range(joint.first_row, joint.first_row + joint.row_count):
            ws.start_positions.push_back(ws.w.joint_rows[r].position)


cdef void predict_joint_positions(Workspace* ws, double h) noexcept nogil:
    """Sets each JointRow's `position` to its linear prediction for `h` after the sub-step's start.

    A twist is unwrapped to the angle nearest that, so it may rotate by more than π in a sub-step.
    """
    cdef int saved = 0
    s = &ws.system
    for j in range(s.joints.size()):
        joint, row = &ws.w.joints[s.joints[j].index], &s.rows[s.joints[j].first]
        for r in range(joint.first_row, joint.first_row + joint.row_count):
            ws.w.joint_rows[r].position = ws.start_positions[saved] + <float>(h * speed_along(
                &row.start_jacobian, &s.bodies[row.a].velocity, &s.bodies[row.b].velocity))
            row += 2 if ws.w.joint_rows[r].type == LIMIT else 1
            saved += 1
    if not s.couplings.empty():
        predict_coupled_positions(ws.w, s, h)


cdef void restore_start(Workspace* ws) noexcept nogil:
    """Undoes a try at the first half, back to what `save_start` saved."""
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        body.pose, body.velocity = body.start_pose, body.start_velocity
        body.rotation = rotation_matrix(body.pose.orientation)
    for i in range(s.rows.size()):
        s.rows[i].jacobian, s.rows[i].value = s.rows[i].start_jacobian, s.rows[i].start_value
    for c in range(ws.contacts.size()):
        contact = &ws.contacts[c]
        contact.normal, contact.tangent = contact.start_normal, contact.start_tangent
    predict_joint_positions(ws, 0)


cdef void apply_forces(Workspace* ws, double h) noexcept nogil:
    """Sets the bodies' `free_velocity` after h/2 of forces, and the rows' `free_speed` from it."""
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        body.free_velocity = velocity_after_forces(ws.w, body, body.velocity,
                                                   h / 2) if b < s.dynamic_count else body.velocity
    for i in range(s.rows.size()):
        s.rows[i].free_speed = free_speed_of(s, &s.rows[i], False)


cdef void set_half_step_equations(Workspace* ws, double h, bint at_end) noexcept nogil:
    """Sets up and warm starts each row's problem, for the first half or (`at_end`) the second.

    It follows `apply_forces`. The first half's position terms are added by `correct_row_targets`.
    """
    cdef double half = h / 2, slip
    cdef ConstraintRow* normal = NULL
    s = &ws.system
    s.support_speed = half * max(length(ws.w.settings.gravity), STANDARD_GRAVITY)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.impulse, row.offset = row.force * half, 0
        if row.kind == EQUALITY:
            make_rigid(row, row.free_speed, -INFINITY, INFINITY)
            row.compliance = lock_compliance(s, row, h)
            # A loop's lock is a spring, so its stretch pulls in this half too.
            if at_end and s.has_loops:
                row.free_speed += row.stretch / h
        elif row.kind == INEQUALITY:
            normal = row
            make_rigid(row, row.free_speed, 0, INFINITY)
            # An impact is left to the impact solver, and a gap that is still open needs no impulse.
            if row.arriving or (at_end and row.value > row.slop and not row.pushed):
                disable_row(row)
            elif row.surface_compliance > 0:
                row.compliance = row.surface_compliance / half
                row.free_speed += min(row.value, 0) * (row.correction_rate or SOFT_CORRECTION_RATE)
        elif row.kind == TANGENT:
            row.free_speed = row.free_speed - row.target_speed
            row.compliance = row.surface_compliance / half
            if row == normal + 1:
                slip = length(V3(row.start_speed - row.target_speed,
                                 row[1].start_speed - row[1].target_speed, 0))
                row.sticking = slip < STICKING_SPEED
            row.friction = normal.static_friction if normal[1].sticking else normal.dynamic_friction
            row.friction *= normal.high > 0
        elif row.kind != FORCE:
            disable_row(row)
    set_force_equations(ws.w, s, h)


cdef double correct_row_targets(Workspace* ws, double h, bint solved) noexcept nogil:
    """Shifts each row's target speed so that the next solve meets its constraint at the end pose.

    The solver sees only the linear prediction J₀·v, but C(q₁) is not linear in v. With the rows
    measured at a trial end pose, `free_speed` gets the term

        offset = (C(q₁) − goal) / h − J₀·v

    A lock's goal is the error that it began with. A gap may close to zero, or keep the overlap that
    it began with. An error within the slop decays at DRIFT_RATE. A loop's lock is a spring, whose
    goal is where it would be relaxed. Friction gets (J₁·v − J₀·v) / 2, so that it opposes the slip
    at mid-sub-step. So do a joint's friction and rotor, but only once, so that it is known what
    speed they were given.

    `solved` says whether v is from a solve, or is the start velocity. After a solve, it returns the
    maximum position error of an active or violated row, in multiples of its slop.
    """
    cdef double speed, goal, offset, max_error = 0, decay = min(DRIFT_RATE * h, 1)
    s = &ws.system
    if s.has_loops:
        set_relaxed_values(ws.w, s, h)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.resists and row.kind == FORCE and not solved:
            row.offset = (speed_of(s, row) - row.start_speed) / 2
            row.free_speed += row.offset
        if row.kind == FORCE or (row.friction if row.kind == TANGENT else row.high) == 0:
            continue
        speed = row.start_speed
        if solved:
            speed = free_speed_of(s, row, True) + speed_gained(s, row)
        if row.kind == TANGENT:
            offset = (speed_of(s, row) - speed) / 2
        else:
            goal = row.start_value if row.kind == EQUALITY else min(row.start_value, 0)
            if row.kind == EQUALITY and s.has_loops:
                goal = row.relaxed_value
            elif fabs(goal) <= row.slop or decay == 1:
                goal -= clamp(goal, -row.slop, row.slop) * decay
            offset = (row.value - goal) / h - speed
            if solved and (row.kind == EQUALITY or row.impulse > 0 or offset + speed < 0):
                max_error = max(max_error, fabs(offset - row.offset) * h / row.slop)
        row.free_speed += offset - row.offset
        row.offset = offset
    return max_error


cdef void apply_solution(ConstraintSystem* s) noexcept nogil:
    """Sets each dynamic body's velocity to its free velocity plus the solution's change."""
    cdef Velocity change
    for b in range(s.dynamic_count):
        body = &s.bodies[b]
        change = velocity_change(body, s.solution[b])
        body.velocity = Velocity(body.free_velocity.linear + change.linear,
                                 body.free_velocity.angular + change.angular)


cdef void move_bodies(Workspace* ws, double h) noexcept nogil:
    """Moves the bodies from their start poses for `h`, and measures the rows there."""
    s = &ws.system
    for b in range(s.bodies.size()):
        if s.bodies[b].index >= 0:
            integrate_pose(ws.w, &s.bodies[b], b < s.dynamic_count, h)
    predict_joint_positions(ws, h)
    measure_rows(ws)


cdef bint is_settling(Workspace* ws) noexcept nogil:
    """Whether the island has no joints, and is so slow that it may be in equilibrium next step.

    `is_in_equilibrium` needs accurate forces, so such an island is solved to a finer tolerance.
    """
    for b in range(ws.system.bodies.size()):
        body = &ws.system.bodies[b]
        if (length(body.velocity.linear)
                + length(body.velocity.angular) * body.reach > SETTLING_SPEED):
            return False
    return ws.system.joints.empty()


cdef double iterate_first_half(Workspace* ws, double h) noexcept nogil:
    """Repeats solving and moving until the constraints hold at the end pose, or the error grows.

    Returns the error that is left, in multiples of the slop.
    """
    cdef double error = INFINITY, previous
    for _ in range(MAX_RATTLE_ITERATIONS):
        solve_rows(&ws.system)
        apply_solution(&ws.system)
        move_bodies(ws, h)
        previous, error = error, correct_row_targets(ws, h, True)
        if error <= RATTLE_TOLERANCE or error > previous:
            break
    return error


cdef void take_first_order(Workspace* ws, double h) noexcept nogil:
    """Redoes the first half with the constraints linearised at its start, and no warm start.

    This is the fallback when RATTLE fails and the sub-step cannot be shortened. Each gap is a plain
    speculative contact. It is first order, and can only lose energy.
    """
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        offset = max(row.start_value, 0) / h if row.kind == INEQUALITY else 0
        row.free_speed, row.offset = row.free_speed - row.offset + offset, offset
        row.impulse = 0
    solve_rows(s)
    apply_solution(s)
    move_bodies(ws, h)


cdef double try_first_half(Workspace* ws, double h, bint is_last_try) noexcept nogil:
    """Tries the first half of a sub-step `h`, which moves the bodies to its end.

    Returns `h` if it is accepted. Otherwise returns a shorter length to try, and the caller must
    call `restore_start`.
    """
    cdef bint can_shorten = not is_last_try and not is_shortest(ws, h)
    cdef bint failed
    cdef double angle, excess, error
    s = &ws.system
    ws.loaded.assign(s.bodies.size(), False)
    ws.overshot = False
    apply_forces(ws, h)
    set_half_step_equations(ws, h, False)
    # Predict the end pose from the start velocities. That may reject `h` before any solve.
    if is_nearly_still(ws, h):
        for i in range(s.rows.size()):
            s.rows[i].value += h * s.rows[i].start_speed
    else:
        move_bodies(ws, h)
        angle = measure_row_rotation(ws, h)
        if can_shorten and angle > REJECTION_FACTOR * SUBSTEP_ANGLE:
            ws.row_rotation_rate = angle / h
            return max(h * SUBSTEP_ANGLE / angle, ws.min_substep)
    # Solve, and measure the error as a multiple of what is allowed. The path deviation grows with
    # h², hence its root. A failure asks for half the sub-step or less.
    correct_row_targets(ws, h, False)
    error = iterate_first_half(ws, h)
    ws.row_rotation = angle = measure_row_rotation(ws, h)
    failed = error > RATTLE_FAILURE_SLOPS or adds_energy(ws)
    excess = max(angle / SUBSTEP_ANGLE, REJECTION_FACTOR * sqrt(measure_path_deviation(ws, h)),
                 2 * failed)
    if can_shorten and excess > REJECTION_FACTOR:
        for i in range(s.joint_row_count if failed else 0):  # for the geometric stiffness
            s.rows[i].force = s.rows[i].impulse * 2 / h
        return max(h / min(excess, MAX_SHORTENING), ws.min_substep)
    if failed:
        take_first_order(ws, h)
    # The error is accepted, so only an impact that was passed can still shorten the sub-step.
    ws.overshot = True
    return time_to_overshoot(s, h)


cdef bint break_overloaded_joint(Workspace* ws, double h) noexcept nogil:
    """Breaks the joint that the last solve overloaded the most. Returns whether there was one.

    What the impulses have beyond the last forces counts as an impact. After a break, the caller
    must solve again.
    """
    s = &ws.system
    for i in range(s.rows.size() if ws.w.has_breakable_joints else 0):
        s.rows[i].impact_impulse = s.rows[i].impulse - s.rows[i].force * h / 2
    return break_weakest_joint(ws.w, s)


cdef bint record_first_half(Workspace* ws, double h) noexcept nogil:
    """Adds an accepted first half to the step's totals. Returns whether it counts as an impact.

    It does if it stopped a rigid row that was closing faster than ARRIVAL_SPEED, or if it was
    shorter than `min_substep`. Its impulses over its length are then no measure of a force. A fast
    bounce that was stopped here is reported as dropped.
    """
    cdef bint is_impact = h < ws.min_substep
    s = &ws.system
    for b in range(s.bodies.size()):
        s.bodies[b].rotation_vector = s.bodies[b].rotation_vector + s.bodies[b].velocity.angular * h
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.total_impulse += row.impulse
        if row.kind == EQUALITY:
            row.stretch = clamp(-row.impulse * row.compliance * h, -row.slop, row.slop)
        # The speed that it was solved for, from which the second half starts. The bodies'
        # velocities would not do, as precession has changed them since.
        if row.resists:
            row.start_speed = row.offset + free_speed_of(s, row, True) + speed_gained(s, row)
        row.pushed = row.kind == INEQUALITY and row.impulse > 0
        if row.pushed and -row.start_speed > ARRIVAL_SPEED and row.surface_compliance == 0:
            is_impact, row.approach_speed = True, max(row.approach_speed, -row.start_speed)
            if is_bouncing(row) and -row.start_speed > IMPACT_SPEED:
                note_accuracy_limit(ws.worker, IMPACTS_DROPPED, s.bodies[min(row.a, row.b)].index,
                                    -row.start_speed)
    accumulate_joint_impulses(ws.w, s, True)
    return is_impact


cdef void take_second_half(Workspace* ws, double h, bint is_impact) noexcept nogil:
    """Applies the second half's forces, and makes the velocities obey the constraints.

    Its impulses become the rows' forces, for the next warm start. If `is_impact`, a row keeps its
    old force instead, unless it has let go.
    """
    s = &ws.system
    for i in range(s.rows.size()):
        if s.rows[i].kind == FORCE and not s.rows[i].resists:
            s.rows[i].start_speed = speed_of(s, &s.rows[i])
    while True:
        apply_forces(ws, h)
        set_half_step_equations(ws, h, True)
        solve_rows(s)
        if not break_overloaded_joint(ws, h):
            break
    apply_solution(s)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.total_impulse += row.impulse
        if not is_impact or row.impulse == 0:
            row.force = row.impulse * 2 / h
    accumulate_joint_impulses(ws.w, s, False)
    update_joint_loads(ws.w, s, 0 if is_impact else h)


cdef double take_substep(Workspace* ws, double h) noexcept nogil:
    cdef double planned = h, shorter
    cdef bint is_impact
    if ws.system.joints.size() > 1:
        add_geometric_stiffness(ws, h)
    ws.system.tolerance_scale = SETTLING_TOLERANCE if is_settling(ws) else 1
    save_start(ws)
    h = time_to_arrival(ws, h)
    # The first half is shortened until it is accepted. The last try cannot be shortened, so it
    # locates no impacts, and solves their rows with the rest.
    for tries_left in range(MAX_SUBSTEP_ATTEMPTS - 1, -1, -1):
        for i in range(ws.system.rows.size() if tries_left == 0 else 0):
            ws.system.rows[i].arriving = False
        shorter = try_first_half(ws, h, tries_left == 0)
        while shorter >= h and break_overloaded_joint(ws, h):
            restore_start(ws)
            shorter = try_first_half(ws, h, tries_left == 0)
        if shorter >= h:
            break
        h = shorter
        restore_start(ws)
        if ws.system.joints.size() > 1 and not ws.overshot:
            add_geometric_stiffness(ws, h)
            save_start(ws)
    # Update the rate that plans the next sub-step. If this one was cut to half or less, its
    # measure may only raise that rate.
    if h > planned / 2 or (ws.row_rotation > ws.row_rotation_rate * h and h >= ws.min_substep):
        ws.row_rotation_rate = ws.row_rotation / h
    ws.max_row_rotation = max(ws.max_row_rotation, ws.row_rotation)
    ws.uncorrected_time = ws.uncorrected_time + h
    # At the end pose: rescale the rows, correct positions if that is due, and take the second half.
    is_impact = record_first_half(ws, h)
    update_scaling(ws)
    if ws.uncorrected_time >= min(BASE_SUBSTEP, ws.w.clock.dt) * (1 - TIME_TOLERANCE):
        correct_positions(ws, ws.uncorrected_time)
        ws.uncorrected_time = 0
    take_second_half(ws, h, is_impact)
    ws.system.tolerance_scale = 1
    return h
