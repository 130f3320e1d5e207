# The soft step's block solver for joints, a joint to a lane. kernel_types.pxd has the notation.
#
# A joint's rows are its locks (l), followed by its springs and limits (f). They are solved as one
# block, so a small body on a long arm is as firmly hinged as any other. Impulses Δλ change the
# speeds by K·Δλ, where K = J·M⁻¹·Jᵀ. `factor_joints` eliminates the locks by a partial LDLᵀ
# factorisation:
#
#     K = L·[D  0]·Lᵀ,    L = [Lll  0],    S = Kff − Kfl·Kll⁻¹·Klf
#           [0  S]            [Lfl  1]
#
# D is diagonal, and Lll is unit lower triangular. The Schur complement S is the inverse mass that
# the springs and limits meet while the locks hold. `solve_joints` solves the locks exactly, and
# makes one projected Gauss-Seidel sweep over S.
#
# Joints of trees are prepared, detached and stored here too, but ../trees solves them. `count`,
# `locks` and `point_locked` repeat fields of the bundle, so that a caller can pass constants and
# the compiler can unroll the common layouts.
from libc.string cimport memset

from ...dynamics.records cimport (DYNAMIC, JOINT_OPEN, LIMIT, MAX_JOINT_ROWS, Joint, JointRow,
                                  Wrench, is_limit_of, is_linear, is_overloaded)
from ...dynamics.world cimport SolverConstraint, Worker, World, note_accuracy_limit
from ...maths.lanes cimport (LANES, W3, Lanes, Mask, Symmetric, WQuat, lane, less, less_equal,
                             masked, reciprocal, select, select3, set_lane, splat, wclamp,
                             wcomponent, wcross, wdot, wmax, wmin, wmul, wsqrt, wtransform, wzero)
from ...maths.linear cimport V3, clamp, compose, length_sq, rotate
from ...tuning cimport (FLOAT_RESOLUTION, LIMIT_BOUNCE_SPEED, MAX_SAG, PUSH_OUT_SPEED,
                        REPORTED_OPENING, REPORTED_OPENING_FRACTION)
from ..joint_coordinates cimport JointFrames, RowLanes, measure_angular, measure_row
from ..joint_dampers cimport is_creeping
from .joint_bundle cimport (JointBundle, RangeLanes, frames_of, is_point_locked, matrix_of,
                            ranges_of, rows_of)
from .kernel_types cimport (VELOCITY, SpatialLanes, SubstepParams, gather_inverse_inertia,
                            gather_inverse_mass, gather_spatial, scatter_velocities,
                            set_body_pointers, set_quat, set_vector, vector_at)


cdef struct JointImpulse:  # Jᵀ·λ: b gets `linear` and `angular_b`; a gets −linear and −angular_a
    W3 linear, angular_a, angular_b


cdef inline V3 load_anchor(World* w, Joint* joint, int side, W3* anchor, WQuat* frame,
                           bint with_frames, int i) noexcept nogil:
    """Sets lane `i` of one side's anchor, and with `with_frames` its frame, in the world's axes.

    The anchor is from the centre of mass. Returns its position in the world.
    """
    cdef V3 arm = joint.anchor[side]
    if joint.body[side] < 0:
        set_quat(frame, i, joint.frame[side])
        return arm
    body = &w.bodies[joint.body[side]]
    arm = rotate(body.orientation, arm - body.local_center)
    set_vector(anchor, i, arm)
    if with_frames:
        set_quat(frame, i, compose(body.orientation, joint.frame[side]))
    return body.center + arm


cdef inline void prepare_joints(World* w, JointBundle* j, const SolverConstraint* constraints,
                                int lanes, const SubstepParams* params,
                                bint in_tree) noexcept nogil:
    """Fills a bundle from `lanes` joints, with their last forces as its warm start.

    It does not measure the rows. It also clears the joints' reported loads.
    """
    cdef Joint* joint = &w.joints[constraints.index]
    cdef int count = joint.row_count, locks = joint.lock_count
    cdef JointRow* record
    cdef V3 position_a
    cdef bint has_own_softness  # a correction rate or a compliance, in place of the default
    memset(j, 0, <char*>matrix_of(j, count, locks) - <char*>j)
    j.layout, j.count, j.lock_count = &w.joint_rows[joint.first_row], count, locks
    j.in_tree, j.point_locked = in_tree, not in_tree and is_point_locked(j.layout, count, locks)
    cdef bint with_frames = count > 3 or not j.point_locked
    for i in range(<int>LANES):
        set_body_pointers(&j.a, i, constraints[i].a if i < lanes else -1, params)
        set_body_pointers(&j.b, i, constraints[i].b if i < lanes else -1, params)
    j.inverse_mass_a = gather_inverse_mass(&j.a, &j.inverse_inertia_a)
    j.inverse_mass_b = gather_inverse_mass(&j.b, &j.inverse_inertia_b)
    for i in range(lanes):
        joint = &w.joints[constraints[i].index]
        for side in range(2):
            j.gyroscopic |= joint.body[side] >= 0 and w.bodies[joint.body[side]].gyroscopic
        position_a = load_anchor(w, joint, 0, &j.anchor_a, &j.frame_a, with_frames, i)
        set_vector(&j.gap, i,
                   load_anchor(w, joint, 1, &j.anchor_b, &j.frame_b, with_frames, i) - position_a)
        joint.mean = joint.peak = Wrench(V3(0, 0, 0), V3(0, 0, 0))  # impacts add to them
        set_lane(&j.bias_rate, i, min(joint.correction_rate, params.inv_h)
                 if joint.correction_rate > 0 else params.joint.bias_rate)
        has_own_softness = joint.correction_rate > 0 or joint.compliance > 0
        set_lane(&j.mass_scale, i, 1 if has_own_softness else params.joint.mass_scale)
        set_lane(&j.impulse_scale, i, 0 if has_own_softness else params.joint.impulse_scale)
        set_lane(&j.compliance, i, joint.compliance * params.inv_force_time)
        for r in range(count):
            record, row = &w.joint_rows[joint.first_row + r], rows_of(j) + r
            set_lane(&row.impulse, i, record.force * params.force_time)
            set_lane(&row.value, i, record.position)
            # Outside a tree, a lock aims past its target by its steady error, to cancel its sag.
            set_lane(&row.low, i, record.low if in_tree else record.low - record.steady_error)
            row.weight = splat(1)
            if r >= locks:
                span = ranges_of(j, count) + (r - locks)
                set_lane(&span.high, i, record.high)
                set_lane(&span.bias_rate, i,
                         min(record.correction_rate, params.inv_h) or params.joint.bias_rate)
                set_lane(&span.stiffness, i, record.stiffness)
                set_lane(&span.damping, i, record.damping)
                set_lane(&span.target_velocity, i, record.target_velocity)
                set_lane(&span.feedforward, i, record.feedforward * params.force_time)
                record.mean_force = 0  # impacts add to it
                set_lane(&span.max_impulse, i, record.max_force * params.force_time)
                set_lane(&span.acceleration_mode, i, record.acceleration_mode)
                set_lane(&span.restitution, i, record.restitution)


cdef inline void fill_matrix(JointBundle* j, JointFrames* frames, Lanes* k,
                             int count) noexcept nogil:
    """Measures the rows, and fills the lower triangle of `k` with K = J·M⁻¹·Jᵀ."""
    cdef RowLanes* rows = rows_of(j)
    cdef W3 inverse_mass = j.inverse_mass_a + j.inverse_mass_b, response, response_a, response_b
    for r in range(count):
        measure_row(frames, j.layout + r, rows + r)
        response = wmul(inverse_mass, rows[r].linear)
        response_a = wtransform(&j.inverse_inertia_a, rows[r].angular_a)
        response_b = wtransform(&j.inverse_inertia_b, rows[r].angular_b)
        for c in range(r + 1):
            k[r * count + c] = (wdot(response, rows[c].linear) + wdot(response_a, rows[c].angular_a)
                                + wdot(response_b, rows[c].angular_b))


cdef inline void add_arm_inverse_mass(Symmetric* inverse_inertia, W3 arm,
                                      Symmetric* total) noexcept nogil:
    """Adds the rotational part of a body's inverse mass at the end of the arm r: −[r]×·I⁻¹·[r]×.

    Its column for the axis e is (I⁻¹·(r × e)) × r, the velocity that a unit impulse along e gives
    there.
    """
    cdef W3 d = inverse_inertia.diagonal, m = inverse_inertia.off_diagonal
    cdef W3 x = W3(d.x, m.z, m.y), y = W3(m.z, d.y, m.x), z = W3(m.y, m.x, d.z)  # its columns
    cdef W3 by_x = wcross(y * arm.z - z * arm.y, arm), by_y = wcross(z * arm.x - x * arm.z, arm)
    cdef W3 by_z = wcross(x * arm.y - y * arm.x, arm)
    total.diagonal = total.diagonal + W3(by_x.x, by_y.y, by_z.z)
    total.off_diagonal = total.off_diagonal + W3(by_y.z, by_x.z, by_x.y)


cdef inline void fill_point_locked_matrix(JointBundle* j, JointFrames* frames, Lanes* k,
                                          int count) noexcept nogil:
    """Does what `fill_matrix` does for a point-locked joint, without the products with zero."""
    cdef RowLanes* rows = rows_of(j)
    cdef W3 response_a, response_b, coupling
    cdef Symmetric point = Symmetric(j.inverse_mass_a + j.inverse_mass_b, wzero())
    j.arm_a, j.arm_b = frames.anchor_a, frames.anchor_b
    add_arm_inverse_mass(&j.inverse_inertia_a, frames.anchor_a, &point)
    add_arm_inverse_mass(&j.inverse_inertia_b, frames.anchor_b, &point)
    for r in range(3):
        rows[r].value, k[r * count + r] = wcomponent(frames.gap, r), wcomponent(point.diagonal, r)
    k[2 * count + 1], k[2 * count] = point.off_diagonal.x, point.off_diagonal.y
    k[count] = point.off_diagonal.z
    for r in range(3, count):
        measure_angular(frames, j.layout + r, rows + r)
        response_a = wtransform(&j.inverse_inertia_a, rows[r].angular_b)
        response_b = wtransform(&j.inverse_inertia_b, rows[r].angular_b)
        # The velocity of the gap for a unit impulse of this row, which couples it to the POINTs.
        coupling = wcross(response_a, frames.anchor_a) + wcross(response_b, frames.anchor_b)
        k[r * count], k[r * count + 1], k[r * count + 2] = coupling.x, coupling.y, coupling.z
        for c in range(3, r + 1):
            k[r * count + c] = wdot(response_a + response_b, rows[c].angular_b)


cdef inline void factor_joints(JointBundle* j, int count, int locks,
                               bint point_locked) noexcept nogil:
    """Measures the rows at the present poses, and eliminates the locks from their matrix.

    The locks' compliance is added to K's diagonal first. In the lower triangle, the locks' columns
    are left with D on the diagonal and L below it, and the other columns with S. Each row's `mass`
    is one over its diagonal entry. That entry is kept above a fraction of its first value, as a row
    that the locks make redundant would be left with only rounding.
    """
    cdef JointFrames frames = frames_of(j, count > 3 or not point_locked)
    cdef RowLanes* rows = rows_of(j)
    cdef Lanes* k = matrix_of(j, count, locks)
    cdef Lanes factor
    if j.gyroscopic:
        gather_inverse_inertia(&j.a, &j.inverse_inertia_a)
        gather_inverse_inertia(&j.b, &j.inverse_inertia_b)
    if point_locked:
        fill_point_locked_matrix(j, &frames, k, count)
    else:
        fill_matrix(j, &frames, k, count)
    for r in range(count):
        if r < locks:
            k[r * count + r] = k[r * count + r] + j.compliance
        rows[r].mass = k[r * count + r] * splat(FLOAT_RESOLUTION)  # the minimum pivot
    # Eliminate each lock's column. The rows go from the last up, as each needs the column's
    # undivided entries above it.
    for c in range(count):
        k[c * count + c] = wmax(k[c * count + c], rows[c].mass)
        rows[c].mass = reciprocal(k[c * count + c])
        if c >= locks:
            continue
        for r in range(count - 1, c, -1):
            factor = k[r * count + c] * rows[c].mass
            for other in range(c + 1, r + 1):
                k[r * count + other] = k[r * count + other] - factor * k[other * count + c]
            k[r * count + c] = factor


cdef inline JointImpulse sum_impulses(JointBundle* j, Lanes* impulses, int count,
                                      bint point_locked) noexcept nogil:
    """Returns Jᵀ·impulses."""
    cdef JointImpulse total
    cdef RowLanes* rows = rows_of(j)
    cdef W3 couple
    if point_locked:
        total.linear = W3(impulses[0], impulses[1], impulses[2])
        total.angular_a = wcross(j.arm_a, total.linear)
        total.angular_b = wcross(j.arm_b, total.linear)
        for r in range(3, count):
            couple = rows[r].angular_b * impulses[r]
            total.angular_a, total.angular_b = total.angular_a + couple, total.angular_b + couple
        return total
    total.linear = total.angular_a = total.angular_b = wzero()
    for r in range(count):
        total.linear = total.linear + rows[r].linear * impulses[r]
        total.angular_a = total.angular_a + rows[r].angular_a * impulses[r]
        total.angular_b = total.angular_b + rows[r].angular_b * impulses[r]
    return total


cdef inline void apply_impulses(JointBundle* j, SpatialLanes a, SpatialLanes b, Lanes* impulses,
                                int count, bint point_locked) noexcept nogil:
    """Adds M⁻¹·Jᵀ·impulses to the velocities `a` and `b`, and writes them to the solver bodies."""
    cdef JointImpulse total = sum_impulses(j, impulses, count, point_locked)
    scatter_velocities(&j.a, a.linear - wmul(total.linear, j.inverse_mass_a),
                       a.angular - wtransform(&j.inverse_inertia_a, total.angular_a))
    scatter_velocities(&j.b, b.linear + wmul(total.linear, j.inverse_mass_b),
                       b.angular + wtransform(&j.inverse_inertia_b, total.angular_b))


cdef inline void warm_start_joints(JointBundle* j, int count, bint point_locked) noexcept nogil:
    cdef Lanes impulses[<int>MAX_JOINT_ROWS]
    for r in range(count):
        impulses[r] = rows_of(j)[r].impulse
    apply_impulses(j, gather_spatial(j.a.source, VELOCITY), gather_spatial(j.b.source, VELOCITY),
                   impulses, count, point_locked)


cdef inline Lanes limit_side_impulse(RowLanes* row, Lanes gap, Lanes speed, Lanes impulse,
                                     Lanes rebound, Lanes rate, const SubstepParams* params,
                                     bint use_bias) noexcept nogil:
    """Returns the new impulse of one side of a limit, which is solved like a contact point.

    `gap`, `speed`, `impulse` and `rebound` are all positive away from that side. An open gap is
    speculative, a passed limit is soft in the biased solve, and a positive `rebound` is the speed
    to aim at. The relax leaves alone an open gap that has no impulse.
    """
    cdef Lanes bias = wmax(gap, splat(0)) * splat(params.inv_h), soft
    bias = select(less(splat(0), rebound), -rebound, bias)
    cdef Lanes rigid = impulse - row.mass * (speed + bias)
    if use_bias:
        bias = wmin(bias, wmax(gap * rate, splat(-params.max_push_speed)))
        soft = (impulse * splat(1 - params.joint.impulse_scale)
                - row.mass * splat(params.joint.mass_scale) * (speed + bias))
        return wmax(splat(0), select(less(gap, splat(0)), soft, rigid))
    return masked(less_equal(gap, splat(0)) | less(splat(0), impulse), wmax(splat(0), rigid))


cdef inline Lanes limit_impulse(RowLanes* row, RangeLanes* span, Lanes speed, Lanes inverse_mass,
                                const SubstepParams* params, bint use_bias) noexcept nogil:
    """Returns a limit's new impulse: that of its lower side less that of its upper side.

    The biased solve also decides whether it bounces. It does if, without the row's own impulse, it
    would reach a side within this sub-step at more than LIMIT_BOUNCE_SPEED.
    """
    cdef Lanes lower_gap = (row.value - row.low) * row.weight
    cdef Lanes upper_gap = (span.high - row.value) * row.weight, free_speed, closing
    cdef Mask arriving
    if use_bias:
        free_speed = speed - row.impulse * inverse_mass
        arriving = (less(lower_gap, -free_speed * splat(params.h))
                    | less(upper_gap, free_speed * splat(params.h)))
        closing = select(less(lower_gap, upper_gap), -free_speed, free_speed)
        span.rebound = masked(arriving & less(splat(LIMIT_BOUNCE_SPEED), closing),
                              -free_speed * span.restitution)
    return (limit_side_impulse(row, lower_gap, speed, row.impulse, span.rebound,
                               span.bias_rate, params, use_bias)
            - limit_side_impulse(row, upper_gap, -speed, -row.impulse, -span.rebound,
                                 span.bias_rate, params, use_bias))


cdef inline Lanes spring_impulse(RowLanes* row, RangeLanes* span, Lanes speed, Lanes inverse_mass,
                                 const SubstepParams* params, bint use_bias) noexcept nogil:
    """Returns the new impulse of a spring and damper, which may be a drive.

    With stiffness k, damping c, the target speed v*, the distance C outside the range and the
    feed-forward force f:

        λ + Δλ = h·(f + c·(v* − v′) − k·(C + θ·h·v′)),    v′ = v + Δλ/m
        θ = x/(1 + x),    x = h²·k/m

    So a gentle spring is explicit, which keeps its energy, and a stiff one is implicit, which is
    stable. If `wanted` is the right side at v′ = v, then Δλ = (wanted − λ)/(1 + (h·c + θ·h²·k)/m).

    In acceleration mode, k and c are multiplied by m. The result is within the maximum impulse. If
    the range is more than a point, the row acts only outside it, and only pushes back in.
    """
    cdef Lanes h = splat(params.h), zero = splat(0), one = splat(1)
    cdef Lanes scale = select(less(zero, span.acceleration_mode), row.mass, one) * h
    cdef Lanes stiffness = span.stiffness * scale, damping = span.damping * scale
    cdef Lanes x = stiffness * h * inverse_mass, implicit = stiffness * h * (x / (one + x))
    cdef Mask two_sided = less_equal(span.high, row.low)
    if use_bias:
        span.error = (row.value - wclamp(row.value, row.low, span.high)) * row.weight
    cdef Lanes wanted = (damping * (span.target_velocity * row.weight - speed)
                         - stiffness * span.error - implicit * speed + span.feedforward)
    return wclamp(row.impulse + (wanted - row.impulse)
                  / (one + (damping + implicit) * inverse_mass),
                  -masked(two_sided | less(zero, span.error), span.max_impulse),
                  masked(two_sided | less(span.error, zero), span.max_impulse))


cdef inline Lanes clamp_drive_to_limit(Lanes impulse, RowLanes* drive,
                                       RowLanes* limit, RangeLanes* span, Lanes speed,
                                       const SubstepParams* params) noexcept nogil:
    """Clamps a drive's impulse to what would just bring it to a limit on its own axis.

    So the two never fight. `holding` is the impulse of both that would stop the row, and crossing a
    gap within the sub-step takes m·gap/h more. The clamp never reverses the drive.
    """
    cdef Lanes zero = splat(0), per_gap = drive.mass * limit.weight * splat(params.inv_h)
    cdef Lanes holding = drive.impulse + limit.impulse - drive.mass * speed
    return wclamp(impulse, wmin(zero, holding - wmax(limit.value - limit.low, zero) * per_gap),
                  wmax(zero, holding + wmax(span.high - limit.value, zero) * per_gap))


cdef inline W3 linear_impulse_of(JointBundle* j, int count, bint point_locked) noexcept nogil:
    """Returns the linear impulse on b in this sub-step."""
    cdef RowLanes* rows = rows_of(j)
    cdef W3 total = wzero()
    if point_locked:
        return W3(rows[0].impulse, rows[1].impulse, rows[2].impulse)
    for r in range(count):
        total = total + rows[r].linear * rows[r].impulse
    return total


cdef inline W3 larger(W3 a, W3 b) noexcept nogil:
    return select3(less(wdot(a, a), wdot(b, b)), b, a)


cdef inline void add_to_loads(JointBundle* j, int count, bint point_locked) noexcept nogil:
    """Adds this sub-step's impulse on b to the bundle's totals and peaks.

    The torque is about b's anchor. Linear rows act there, so only the angular rows add to it.
    """
    cdef W3 force = linear_impulse_of(j, count, point_locked), torque = wzero()
    j.total_force, j.peak_force = j.total_force + force, larger(j.peak_force, force)
    if point_locked and count == 3:
        return
    for r in range(j.lock_count, count):
        span = ranges_of(j, count) + (r - j.lock_count)
        span.total_impulse = span.total_impulse + rows_of(j)[r].impulse
    for r in range(3 if point_locked else 0, count):
        if not is_linear(j.layout[r].coordinate):
            torque = torque + rows_of(j)[r].angular_b * rows_of(j)[r].impulse
    j.total_torque, j.peak_torque = j.total_torque + torque, larger(j.peak_torque, torque)


cdef inline void solve_joints(JointBundle* j, const SubstepParams* params, bint use_bias, int count,
                              int locks, bint point_locked) noexcept nogil:
    """Solves all rows of the joints once: the biased solve, or without `use_bias` the relax.

    In the variables y = Lllᵀ·Δλl + Lflᵀ·Δλf, the factors at the top of this file separate the locks
    from the other rows:

        vl′ = vl + Lll·D·y
        vf′ = vf + Lfl·D·y + S·Δλf

    1. The locks' residuals are e = vl + compliance·λl + bias_rate·C.
    2. y = −mass_scale·D⁻¹·Lll⁻¹·e − impulse_scale·(Lllᵀ·λl + Lflᵀ·λf). That is the soft constraint
       of kernel_types.pxd, with the masses D⁻¹. The relax takes the scales as 1 and 0.
    3. Each spring and limit in turn finds its Δλ from its speed so far and its diagonal entry of S.
    4. Δλl = Lll⁻ᵀ·(y − Lflᵀ·Δλf), so the locks also take up what the other rows add.
    """
    cdef Lanes speeds[<int>MAX_JOINT_ROWS]
    cdef Lanes deltas[<int>MAX_JOINT_ROWS]
    cdef RowLanes* rows = rows_of(j)
    cdef Lanes* k = matrix_of(j, count, locks)
    cdef SpatialLanes a = gather_spatial(j.a.source, VELOCITY)
    cdef SpatialLanes b = gather_spatial(j.b.source, VELOCITY)
    cdef W3 relative = b.linear - a.linear
    cdef Lanes rate = j.bias_rate, accumulated, impulse
    cdef Lanes max_bias = select(less(splat(0), j.compliance), splat(1e30), splat(PUSH_OUT_SPEED))
    if not use_bias:  # only a compliant lock keeps its bias in the relax
        rate = masked(less(splat(0), j.compliance), rate)
    # The speeds, J·(velocities).
    if point_locked:
        relative = relative + (wcross(b.angular, j.arm_b) - wcross(a.angular, j.arm_a))
        speeds[0], speeds[1], speeds[2] = relative.x, relative.y, relative.z
        for r in range(3, count):
            speeds[r] = wdot(rows[r].angular_b, b.angular - a.angular)
    else:
        for r in range(count):
            speeds[r] = (wdot(rows[r].linear, relative) + wdot(rows[r].angular_b, b.angular)
                         - wdot(rows[r].angular_a, a.angular))
    # 1. The locks' residuals e.
    for r in range(locks):
        speeds[r] = speeds[r] + (j.compliance * rows[r].impulse + wclamp(
            (rows[r].value - rows[r].low) * rate, -max_bias, max_bias))
        if use_bias:
            speeds[r] = j.mass_scale * speeds[r]
    # 2. Forward substitution. `deltas` holds y, and the other rows' speeds gain Lfl·D·y.
    for c in range(locks):
        for r in range(c + 1, locks):
            speeds[r] = speeds[r] - k[r * count + c] * speeds[c]
        deltas[c] = -speeds[c] * rows[c].mass
        if use_bias:
            accumulated = rows[c].impulse
            for r in range(c + 1, count):
                accumulated = accumulated + k[r * count + c] * rows[r].impulse
            deltas[c] = deltas[c] - accumulated * j.impulse_scale
        for r in range(locks, count):
            speeds[r] = speeds[r] + k[r * count + c] * (deltas[c] * k[c * count + c])
    # 3. Gauss-Seidel on S. Springs come before limits, so the limits win.
    for r in range(locks, count):
        for c in range(locks, r):
            speeds[r] = speeds[r] + k[r * count + c] * deltas[c]
        span = ranges_of(j, count) + (r - locks)
        if j.layout[r].type == LIMIT:
            impulse = limit_impulse(rows + r, span, speeds[r], k[r * count + r], params, use_bias)
        else:
            impulse = spring_impulse(rows + r, span, speeds[r], k[r * count + r], params, use_bias)
            for c in range(r + 1, count):
                if is_limit_of(j.layout + c, j.layout + r):
                    impulse = clamp_drive_to_limit(impulse, rows + r, rows + c, ranges_of(j, count)
                                                   + (c - locks), speeds[r], params)
        deltas[r] = impulse - rows[r].impulse
    # 4. Back substitution, which turns y into the locks' Δλ.
    for c in range(locks - 1, -1, -1):
        for r in range(c + 1, count):
            deltas[c] = deltas[c] - k[r * count + c] * deltas[r]
    for r in range(count):
        rows[r].impulse = rows[r].impulse + deltas[r]
    apply_impulses(j, a, b, deltas, count, point_locked)
    if not use_bias:
        add_to_loads(j, count, point_locked)


cdef inline V3 longer(V3 a, V3 b) noexcept nogil:
    return b if length_sq(a) < length_sq(b) else a


cdef inline Wrench peak_of(Joint* joint, JointBundle* j, int i, double inv_time) noexcept nogil:
    """Returns the greatest load on lane `i` so far in this step, from impacts or from solves."""
    return Wrench(longer(joint.peak.force, vector_at(&j.peak_force, i) * inv_time),
                  longer(joint.peak.torque, vector_at(&j.peak_torque, i) * inv_time))


cdef inline bint detach_broken_joints(World* w, JointBundle* j, const SolverConstraint* constraints,
                                      int lanes, const SubstepParams* params) noexcept nogil:
    """Detaches overloaded joints for the rest of the step. Returns whether there were any.

    Both ends of such a lane point at the ground, as those of a spare lane do. The caller must
    factor the bundle again.
    """
    cdef bint detached = False
    for i in range(lanes):
        joint = &w.joints[constraints[i].index]
        joint.peak = peak_of(joint, j, i, params.inv_force_time)
        if is_overloaded(joint) and j.a.source[i] != j.b.source[i]:
            set_body_pointers(&j.a, i, -1, params)
            set_body_pointers(&j.b, i, -1, params)
            for r in range(j.count):
                set_lane(&rows_of(j)[r].impulse, i, 0)
            detached = True
    if detached:
        j.inverse_mass_a = gather_inverse_mass(&j.a, &j.inverse_inertia_a)
        j.inverse_mass_b = gather_inverse_mass(&j.b, &j.inverse_inertia_b)
    return detached


cdef inline int dynamic_body_of(World* w, Joint* joint) noexcept nogil:
    """Returns the joint's second body if that is dynamic, and otherwise its first."""
    return joint.body[<int>(joint.body[1] >= 0 and w.bodies[joint.body[1]].motion_type == DYNAMIC)]


cdef inline void store_joints(World* w, JointBundle* j, const SolverConstraint* constraints,
                              int lanes, const SubstepParams* params,
                              Worker* worker) noexcept nogil:
    """Writes the results back to the joints: their loads, and each row's force and position.

    It also keeps awake a tree whose damper is creeping, and reports a joint that is left open.
    """
    cdef RowLanes* rows = rows_of(j)
    cdef W3 force = linear_impulse_of(j, j.count, j.point_locked)
    cdef Lanes load = wsqrt(wdot(force, force)) * splat(params.inv_force_time)
    cdef Lanes forces[<int>MAX_JOINT_ROWS]
    for r in range(j.count):
        forces[r] = rows[r].impulse * splat(params.inv_force_time)
    cdef JointImpulse total = sum_impulses(j, forces, j.count, j.point_locked)
    cdef Lanes energy = (wdot(wmul(total.linear, j.inverse_mass_a + j.inverse_mass_b), total.linear)
                         + wdot(wtransform(&j.inverse_inertia_a, total.angular_a), total.angular_a)
                         + wdot(wtransform(&j.inverse_inertia_b, total.angular_b), total.angular_b))
    cdef int body
    cdef double opening, error, inv_dt = 1 / <double>params.dt
    for i in range(lanes):
        joint = &w.joints[constraints[i].index]
        joint.load, joint.elastic_energy, opening = lane(load, i), lane(energy, i), 0
        joint.mean.force = joint.mean.force + vector_at(&j.total_force, i) * inv_dt
        joint.mean.torque = joint.mean.torque + vector_at(&j.total_torque, i) * inv_dt
        joint.peak = peak_of(joint, j, i, params.inv_force_time)
        joint.peak.force = longer(joint.peak.force, joint.mean.force)
        joint.peak.torque = longer(joint.peak.torque, joint.mean.torque)
        for r in range(j.count):
            record = &w.joint_rows[joint.first_row + r]
            record.force, record.position = lane(forces[r], i), lane(rows[r].value, i)
            if r >= j.lock_count:
                record.mean_force += <float>(
                    lane(ranges_of(j, j.count)[r - j.lock_count].total_impulse, i) * inv_dt)
            if (r >= j.lock_count and j.in_tree and w.settings.sleep_enabled
                    and is_creeping(record,
                                    lane(ranges_of(j, j.count)[r - j.lock_count].speed, i))):
                w.body_slots[w.slot_of[dynamic_body_of(w, joint)]].unbalanced = True
            if r >= j.lock_count or joint.compliance > 0 or joint.correction_rate > 0:
                continue
            # The steady error integrates a default lock's error, so that in time no sag is left.
            error = record.position - record.low
            record.steady_error = clamp(record.steady_error + params.steady_blend * error, -MAX_SAG,
                                        MAX_SAG)
            if is_linear(record.coordinate):
                opening = max(opening, error, -error)
        if opening > REPORTED_OPENING:
            body = dynamic_body_of(w, joint)
            if opening > REPORTED_OPENING_FRACTION * w.bodies[body].outer_radius:
                note_accuracy_limit(worker, JOINT_OPEN, body, opening)
