"""One sub-step of the direct solver: RATTLE (Andersen 1983), with contacts and friction.

Half of the forces act, with the impulses that make every constraint hold at the end of the
sub-step. The bodies move freely. Then the other half acts, with the impulses that make the
velocities agree with the constraints there. That is second order, and energy does not drift.
"""
from libc.math cimport INFINITY, fabs, sqrt

from ...dynamics.records cimport IMPACTS_DROPPED
from ...dynamics.state cimport note_shortfall
from ...maths.containers cimport Array
from ...maths.linear cimport (V3, absolute, clamp, compose, is_zero, length, lower, matrix,
                              normalized, squared, times, turning, unapply, unrotate, upper, zero)
from .bodies cimport drift, is_gyroscopic, kicked, set_roots
from .contacts cimport measure_contacts
from .joint_rows cimport credit_joints, measure_joints, set_force_laws, weigh_joints
from .newton cimport solve_rows
from .system cimport (EQUALITY, FORCE, INEQUALITY, TANGENT, Motion, Row, System, change_of,
                      make_rigid, scale_rows, speed_along, speed_gained, speed_of, switch_off)

include "../../tuning.pxi"
include "../../direct_tuning.pxi"
include "../../control_tuning.pxi"

cdef const double NO_MOTION = 1e-5  # rad in a sub-step, whose square is of no account


cdef inline void measure(Workspace* ws) noexcept nogil:
    measure_joints(ws.w, &ws.system)
    measure_contacts(ws)


cdef void rescale(Workspace* ws) noexcept nogil:
    s = &ws.system
    for b in range(s.pushable):
        set_roots(&ws.w.bodies[s.bodies[b].index], &s.bodies[b])
    scale_rows(s)


cdef void remember_start(Workspace* ws) noexcept nogil:
    s = &ws.system
    for b in range(s.bodies.size()):
        s.bodies[b].start_pose, s.bodies[b].start_motion = s.bodies[b].pose, s.bodies[b].motion
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.start, row.start_value, row.start_speed = row.now, row.value, speed_of(s, row)
    for c in range(ws.contacts.size()):
        contact = &ws.contacts[c]
        if contact.first_row >= 0:
            contact.start_normal, contact.start_tangent = contact.normal, contact.tangent


cdef void go_back_to_start(Workspace* ws) noexcept nogil:
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        body.pose, body.motion = body.start_pose, body.start_motion
        body.rotation = matrix(body.pose.orientation)
    for i in range(s.rows.size()):
        s.rows[i].now, s.rows[i].value = s.rows[i].start, s.rows[i].start_value


cdef void add_geometric_stiffness(Workspace* ws, double h) noexcept nogil:
    """Raises the moments of a light link so far that the pull through it cannot make it flutter.

    A force F on an arm r resists a turn with a stiffness of F·r, and the sub-step is stable while
    h²·F·r stays below the moment (Andrews, Teichmann and Kry 2017). A body's greatest such
    stiffness is left out: that joint only carries the body itself.
    """
    cdef V3 force, arm, pull, stiffness, inverse
    cdef bint changed = False
    s = &ws.system
    ws.stiffness_sums.assign(s.pushable, zero())
    ws.stiffness_peaks.assign(s.pushable, zero())
    for j in range(s.joints.size()):
        own, force = &s.joints[j], zero()
        for i in range(own.first, own.first + own.count):
            force = force + s.rows[i].start.linear * s.rows[i].force
        for side in range(2):
            b = own.b if side else own.a
            if b >= s.pushable:
                continue
            source = &ws.w.bodies[s.bodies[b].index]
            arm = unrotate(source.principal, ws.w.joints[own.index].anchor[side] - source.local_center)
            pull = times(arm, unrotate(source.principal, unapply(&s.bodies[b].rotation, force)))
            stiffness = absolute(V3(pull.y + pull.z, pull.z + pull.x, pull.x + pull.y))
            ws.stiffness_sums[b] = ws.stiffness_sums[b] + stiffness
            ws.stiffness_peaks[b] = upper(ws.stiffness_peaks[b], stiffness)
    for b in range(s.pushable):
        stiffness = (ws.stiffness_sums[b] - ws.stiffness_peaks[b]) * (FLUTTER_MARGIN * h * h)
        inverse = lower(ws.w.bodies[s.bodies[b].index].inverse_moments,
                        V3(1 / max(stiffness.x, 1e-300), 1 / max(stiffness.y, 1e-300),
                           1 / max(stiffness.z, 1e-300)))
        changed |= not is_zero(inverse - s.bodies[b].inverse_moments)
        s.bodies[b].inverse_moments = inverse
    if changed:
        rescale(ws)


cdef inline bint is_bouncing(Row* row) noexcept nogil:
    return row.restitution > 0 and -row.start_speed > row.bounce_speed


cdef double until_arrival(Workspace* ws, double h) noexcept nogil:
    """Marks the rows that are to be met as impacts, and shortens the sub-step to the first."""
    cdef double due
    s = &ws.system
    for p in range(ws.pairs.size() if ws.can_locate else 0):
        h = min(h, max(ws.pairs[p].time_of_impact - ws.time, ws.shortest))
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.arriving = False
        if (row.kind != INEQUALITY or row.value <= row.slop or -row.start_speed <= ARRIVAL_SPEED
                or (row.softness > 0 and row.restitution == 0) or not ws.can_locate):
            continue
        due = row.value / -row.start_speed
        row.arriving = is_bouncing(row) or due > ws.shortest
        h = min(h, due if row.arriving else ws.shortest)
    return h


cdef void apply_forces(Workspace* ws, double h) noexcept nogil:
    """Sets the bodies' free motion after half of the sub-step, and the rows' speeds in that."""
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        body.free_motion = kicked(ws.w, body, body.motion, h / 2) if b < s.pushable else body.motion
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.free_speed = speed_along(&row.now, &s.bodies[row.a].free_motion,
                                     &s.bodies[row.b].free_motion)


cdef void set_laws(Workspace* ws, double h, bint at_end) noexcept nogil:
    """Poses the problem of one half of the sub-step, but for what `aim_at_end` adds."""
    cdef double half = h / 2, slip
    cdef Row* normal = NULL
    s = &ws.system
    s.support_speed = half * max(length(ws.w.settings.gravity), USUAL_GRAVITY)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.impulse, row.offset = row.force * half, 0
        if row.kind == EQUALITY:
            make_rigid(row, row.free_speed, -INFINITY, INFINITY)
            row.impulse = 0  # with loops, a guess would gather forces that only cancel out
        elif row.kind == INEQUALITY:
            normal = row
            make_rigid(row, row.free_speed, 0, INFINITY)
            if row.arriving or (at_end and row.value > row.slop and not row.pushed):
                switch_off(row)
            elif row.softness > 0:
                row.compliance = row.softness / half
                row.free_speed += min(row.value, 0) * (row.correction_rate or SOFT_CORRECTION)
        elif row.kind == TANGENT:
            row.free_speed, row.compliance = row.free_speed - row.target_speed, row.softness / half
            if row == normal + 1:
                slip = length(V3(row.start_speed - row.target_speed,
                                 row[1].start_speed - row[1].target_speed, 0))
                row.sticking = slip < STICKING_SPEED
            row.friction = normal.static_friction if normal[1].sticking else normal.dynamic_friction
            row.friction *= normal.high > 0
        elif row.kind != FORCE:
            switch_off(row)
    set_force_laws(ws.w, s, h)


cdef double aim_at_end(Workspace* ws, double h, bint solved) noexcept nogil:
    """Corrects each row's target by how its measured end differs from the linear forecast.

    A lock is to keep its error, a gap to close no further than to nothing, and friction is taken at
    the middle of the sub-step. Returns the greatest miss, in slops, of a row that holds.
    """
    cdef double speed, offset, worst = 0
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind == FORCE or (row.friction if row.kind == TANGENT else row.high) == 0:
            continue
        speed = row.start_speed
        if solved:
            speed = speed_along(&row.start, &s.bodies[row.a].free_motion,
                                &s.bodies[row.b].free_motion) + speed_gained(s, row)
        if row.kind == TANGENT:
            offset = (speed_of(s, row) - speed) / 2
        else:
            offset = (row.value - (row.start_value if row.kind == EQUALITY
                                   else min(row.start_value, 0))) / h - speed
            if solved and (row.kind == EQUALITY or row.impulse > 0 or offset + speed < 0):
                worst = max(worst, fabs(offset - row.offset) * h / row.slop)
        row.free_speed += offset - row.offset
        row.offset = offset
    return worst


cdef void apply_solution(System* s) noexcept nogil:
    cdef Motion change
    for b in range(s.pushable):
        body = &s.bodies[b]
        change = change_of(body, s.solution[b])
        body.motion = Motion(body.free_motion.velocity + change.velocity,
                             body.free_motion.spin + change.spin)


cdef void move(Workspace* ws, double h) noexcept nogil:
    s = &ws.system
    for b in range(s.bodies.size()):
        if s.bodies[b].index >= 0:
            drift(ws.w, &s.bodies[b], b < s.pushable, h)
    measure(ws)


cdef bint is_nearly_still(Workspace* ws, double h) noexcept nogil:
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        if body.index >= 0 and h * (length(body.motion.spin) + length(body.motion.velocity)
                                    / ws.w.bodies[body.index].inner) > NO_MOTION:
            return False
    return True


cdef double measure_turn(Workspace* ws, double h) noexcept nogil:
    """The sub-step's error: the greatest angle that a row under load has turned through."""
    cdef double most = 0
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind == EQUALITY or (row.kind != TANGENT and row.impulse != 0):
            most = max(most, squared(row.now.linear - row.start.linear),
                       squared((row.now.angular_a - row.start.angular_a) * row.per_lever_a),
                       squared((row.now.angular_b - row.start.angular_b) * row.per_lever_b))
            ws.loaded[row.a] = ws.loaded[row.b] = True
    for b in range(s.pushable):
        body = &s.bodies[b]
        if ws.loaded[b] and ws.w.bodies[body.index].tumbles:
            most = max(most, squared(body.motion.spin * (SPIN_SHARE * h)))
    for p in range(ws.pairs.size()):  # a corner that is not yet a contact point may come down
        pair = &ws.pairs[p]
        if pair.contacts and pair.time_of_impact == INFINITY:
            most = max(most, squared(s.bodies[pair.a].motion.spin * (h * pair.corner_share_a)),
                       squared(s.bodies[pair.b].motion.spin * (h * pair.corner_share_b)))
    return sqrt(most)


cdef double measure_straying(Workspace* ws, double h) noexcept nogil:
    """The most that a body has left the path that its contacts were made for, in margins."""
    cdef double most = 0
    s = &ws.system
    for b in range(s.pushable):
        body = &s.bodies[b]
        most = max(most, h * (length(body.motion.velocity - body.start_motion.velocity)
                              + length(body.motion.spin - body.start_motion.spin) * body.reach)
                   / body.margin)
    return most


cdef double until_overshoot(System* s, double h) noexcept nogil:
    """When the first arriving row closed, by a parabola through its start and its end; or `h`."""
    cdef double first = h, bend
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.arriving and row.value < -row.slop:
            bend = (row.value - row.start_value - row.start_speed * h) / (h * h)
            first = min(first, 2 * row.start_value / (-row.start_speed + sqrt(max(
                row.start_speed * row.start_speed - 4 * bend * row.start_value, 0))))
    return first


cdef double close_constraints(Workspace* ws, double h) noexcept nogil:
    """Solves and moves until the constraints hold at the end. Returns the miss, in slops."""
    cdef double miss = INFINITY, earlier
    for _ in range(MOST_PASSES):
        solve_rows(&ws.system)
        apply_solution(&ws.system)
        move(ws, h)
        earlier, miss = miss, aim_at_end(ws, h, True)
        if miss <= PASS_SHARE or miss > earlier:
            break
    return miss


cdef double try_first_half(Workspace* ws, double h, bint is_last_try) noexcept nogil:
    """Moves the bodies to the end of the sub-step. Returns `h`, or a shorter one to try instead."""
    cdef bint can_shorten = not is_last_try and h > 1.01 * ws.shortest
    cdef double turn, excess, miss
    s = &ws.system
    ws.loaded.assign(s.bodies.size(), False)
    if s.joints.size() > 1:
        add_geometric_stiffness(ws, h)
    apply_forces(ws, h)
    set_laws(ws, h, False)
    if is_nearly_still(ws, h):
        for i in range(s.rows.size()):
            s.rows[i].value += h * s.rows[i].start_speed
    else:
        move(ws, h)
        turn = measure_turn(ws, h)
        if can_shorten and turn > REJECTED_TURN * SUBSTEP_TURN:
            ws.turn_rate = turn / h
            return max(h * SUBSTEP_TURN / turn, ws.shortest)
    aim_at_end(ws, h, False)
    miss = close_constraints(ws, h)
    ws.turn = turn = measure_turn(ws, h)
    excess = max(turn / SUBSTEP_TURN, REJECTED_TURN * sqrt(measure_straying(ws, h)),
                 2 if miss > UNCLOSED_SLOPS else 0)
    if can_shorten and excess > REJECTED_TURN:
        for i in range(s.joint_row_count):
            s.rows[i].force = s.rows[i].impulse * 2 / h
        return max(h / min(excess, 8), ws.shortest)
    return until_overshoot(s, h)


cdef bint pose_correction(Workspace* ws, double time) noexcept nogil:
    """Sets the rows to take out what is beyond their slop. Returns whether there is any."""
    cdef bint needed = False
    cdef double error, fastest
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        switch_off(row)
        if row.kind == EQUALITY:
            error = row.value - clamp(row.value, -row.slop / 2, row.slop / 2)
        elif row.kind == INEQUALITY and row.softness == 0:
            error = min(row.value + row.slop / 2, 0)
        else:
            continue
        needed |= fabs(error) > row.slop / 2
        fastest = PUSH_OUT_SPEED
        if i >= s.joint_row_count:
            fastest = ws.w.settings.push_out_speed or CORRECTION_SPEED
        if row.correction_rate > 0:
            error *= min(row.correction_rate * time, 1)
        error = clamp(error, -fastest * time, fastest * time)
        if row.kind == EQUALITY:
            make_rigid(row, error / SUBSTEP, -INFINITY, INFINITY)
        else:
            make_rigid(row, (error + max(row.value, 0)) / SUBSTEP, 0, INFINITY)
    return needed


cdef void correct_positions(Workspace* ws, double time) noexcept nogil:
    """Takes out overlaps and joints' errors by the least motion, weighted by mass."""
    cdef double share = SUBSTEP
    cdef Motion change
    s = &ws.system
    if not pose_correction(ws, time):
        return
    s.support_speed, s.tolerance_share = CORRECTION_SPEED, CORRECTION_TOLERANCE
    solve_rows(s)
    s.tolerance_share = 1
    for b in range(s.pushable):
        body = &s.bodies[b]
        change = change_of(body, s.solution[b])
        share = min(share, CORRECTION_TURN / max(length(change.spin), 1e-300), body.margin / max(
            length(change.velocity) + length(change.spin) * body.reach, 1e-300))
    for b in range(s.pushable):
        body = &s.bodies[b]
        change = change_of(body, s.solution[b] * share)
        body.pose.center, body.turn = body.pose.center + change.velocity, body.turn + change.spin
        body.pose.orientation = normalized(compose(turning(change.spin), body.pose.orientation))
        body.rotation = matrix(body.pose.orientation)
    measure(ws)
    rescale(ws)


cdef bint record_first_half(Workspace* ws, double h) noexcept nogil:
    """Returns whether it stopped something that was arriving, so that its impulses are a blow's."""
    cdef bint is_blow = h < ws.shortest
    s = &ws.system
    for b in range(s.bodies.size()):
        s.bodies[b].turn = s.bodies[b].turn + s.bodies[b].motion.spin * h
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.total_impulse += row.impulse
        row.pushed = row.kind == INEQUALITY and row.impulse > 0
        if row.pushed and -row.start_speed > ARRIVAL_SPEED and row.softness == 0:
            is_blow, row.approach = True, max(row.approach, -row.start_speed)
            if is_bouncing(row) and -row.start_speed > IMPACT_SPEED:
                note_shortfall(ws.worker, IMPACTS_DROPPED, s.bodies[min(row.a, row.b)].index,
                               -row.start_speed)
    credit_joints(ws.w, s, True)
    return is_blow


cdef void take_second_half(Workspace* ws, double h, bint is_blow) noexcept nogil:
    s = &ws.system
    for i in range(s.rows.size()):
        if s.rows[i].kind == FORCE:
            s.rows[i].start_speed = speed_of(s, &s.rows[i])
    apply_forces(ws, h)
    set_laws(ws, h, True)
    solve_rows(s)
    apply_solution(s)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.total_impulse += row.impulse
        if not is_blow or row.impulse == 0:
            row.force = row.impulse * 2 / h
    credit_joints(ws.w, s, False)
    weigh_joints(ws.w, s, 0 if is_blow else h)


cdef double take_substep(Workspace* ws, double h) noexcept nogil:
    cdef double planned = h, shorter
    cdef bint is_blow
    remember_start(ws)
    h = until_arrival(ws, h)
    for left in range(MOST_ATTEMPTS - 1, -1, -1):
        for i in range(ws.system.rows.size() if left == 0 else 0):
            ws.system.rows[i].arriving = False
        shorter = try_first_half(ws, h, left == 0)
        COUNT[0] += 1
        if shorter >= h:
            break
        h = shorter
        go_back_to_start(ws)
    COUNT[1] += 1
    if h > planned / 2 or ws.turn > ws.turn_rate * h and h >= ws.shortest:
        ws.turn_rate = ws.turn / h
    ws.worst_turn, ws.uncorrected = max(ws.worst_turn, ws.turn), ws.uncorrected + h
    is_blow = record_first_half(ws, h)
    rescale(ws)
    if ws.uncorrected >= min(SUBSTEP, ws.w.clock.dt) * 0.99:
        correct_positions(ws, ws.uncorrected)
        ws.uncorrected = 0
    take_second_half(ws, h, is_blow)
    return h


cdef long long COUNT[4]
def counts():
    return COUNT[0], COUNT[1], COUNT[2], COUNT[3]
