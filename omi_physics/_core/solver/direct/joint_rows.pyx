"""Expresses joints as rows of a ConstraintSystem: their Jacobians, springs, dampers and drives.

The Jacobians come from joint_coordinates.pxd, which the soft step shares. Here it is compiled with
one float64 for a lane.
"""
from libc.math cimport INFINITY, fabs, sqrt

from ...base.containers cimport Array, find_root
from ...dynamics.records cimport (FRICTION, LIMIT, LOCK, POINT, ROTOR, SPRING, Joint, JointRow,
                                  is_limit_of, is_linear)
from ...maths.lanes cimport W3, Lanes, wquat
from ...maths.linear cimport (V3, Quat, clamp, compose, cross, dot, inverse_or_zero, inverse_rotate,
                              length, length_sq, rotate, zero)
from ...maths.spatial cimport Spatial
from ...tuning cimport (BASE_SUBSTEP, DRIFT_RATE, IMPACT_DURATION, JOINT_PENALTY, JOINT_SLOP,
                        LIMIT_BOUNCE_SPEED, LOOP_FREQUENCY, RIGID_DAMPING, SOFT_CORRECTION_RATE,
                        SUBSTEP_ANGLE)
from ..joint_coordinates cimport JointFrames, RowLanes, measure_row
from ..joint_dampers cimport damping_of
from .coupling_rows cimport add_coupling_rows, measure_couplings
from .joint_ends cimport arm_of, pose_of
from .system cimport (EQUALITY, FORCE, IDLE, INEQUALITY, ConstraintRow, Jacobian, Pose, RigidBody,
                      add_row, disable_row, speed_of)

cdef extern from "lanes.h" nogil:
    Lanes to_lane(double)
    W3 to_lanes(V3)
    double from_lane(Lanes)
    V3 from_lanes(W3)

cdef const double UNBOUNDED = 1e14  # m or rad: a joint limit beyond this is no limit


cdef struct Spring:  # the force law of a FORCE row
    double stiffness, damping, max_force  # N/m, N·s/m and N, or their angular counterparts
    bint pushes, pulls  # whether its impulse may be positive, and negative
    double inverse_mass  # 1/kg along its row; for a spring, with its joint's locks and rotor


cdef inline double inverse_lever(World* w, Joint* joint, JointRow* source, int side) noexcept nogil:
    """Returns the factor that makes an angle of a change in one side's angular Jacobian.

    It is 1 for an angular row. For a linear row it is one over the lever arm or the body's radius,
    whichever is longer, and 0 on the world's side.
    """
    if not is_linear(source.coordinate) or joint.body[side] < 0:
        return not is_linear(source.coordinate)
    return 1 / max(length(arm_of(w, joint, side)), w.bodies[joint.body[side]].outer_radius)


cdef void add_joint_rows(World* w, ConstraintSystem* s, int index, int a, int b) noexcept nogil:
    cdef Joint* joint = &w.joints[index]
    s.joints.emplace_back()
    entry = &s.joints.back()
    entry.index, entry.a, entry.b, entry.first = index, a, b, s.rows.size()
    for r in range(joint.row_count):
        source = &w.joint_rows[joint.first_row + r]
        for side in range(2 if source.type == LIMIT else 1):
            row = add_row(s, EQUALITY, a, b)
            row.slop, row.force = JOINT_SLOP, source.force
            row.correction_rate = joint.correction_rate
            row.inverse_lever_a = inverse_lever(w, joint, source, 0)
            row.inverse_lever_b = inverse_lever(w, joint, source, 1)
            if source.type == LIMIT:
                bound = source.high if side else source.low
                row.kind = IDLE if fabs(bound) > UNBOUNDED else INEQUALITY
                row.force = max(-source.force if side else source.force, 0)
                row.restitution, row.bounce_speed = source.restitution, LIMIT_BOUNCE_SPEED
                row.correction_rate = source.correction_rate
            elif source.type != LOCK or joint.compliance > 0:
                row.armature = source.armature if source.type == ROTOR else 0
                row.resists = source.type == ROTOR or source.type == FRICTION
                row.kind = FORCE if source.type == LOCK or source.max_force > 0 else IDLE
    entry.count, s.joint_row_count = s.rows.size() - entry.first, s.rows.size()


cdef bint joints_have_loops(ConstraintSystem* s) noexcept nogil:
    """Whether the joints form a loop, by union-find. All that is not dynamic counts as one body."""
    cdef Array[int] parents
    cdef int ends[2]
    for body in range(s.dynamic_count + 1):
        parents.push_back(body)
    for j in range(s.joints.size()):
        ends[0], ends[1] = min(s.joints[j].a, s.dynamic_count), min(s.joints[j].b, s.dynamic_count)
        for k in range(2):
            ends[k] = find_root(parents.data(), ends[k])
        if ends[0] == ends[1]:
            return True
        parents[max(ends[0], ends[1])] = min(ends[0], ends[1])
    return False


cdef void finish_joints(World* w, ConstraintSystem* s) noexcept nogil:
    s.has_loops = s.joints.size() > 1 and joints_have_loops(s)
    cdef double penalty = s.mass * JOINT_PENALTY
    if not w.joint_links.empty():
        add_coupling_rows(w, s)
    measure_joints(w, s)
    for i in range(s.joint_row_count):
        row = &s.rows[i]
        if row.kind != INEQUALITY:
            row.start_error = fabs(row.value)
            # An angular row's penalty is a moment of inertia.
            row.fixed_penalty = penalty * (1 if length_sq(row.jacobian.linear)
                                           else s.extent * s.extent)
        if row.kind == EQUALITY:  # −force / k, as the compliance for h = 1 is 2 / k
            row.stretch = clamp(-row.force * lock_compliance(s, row, 1) / 2, -row.slop, row.slop)


cdef double lock_compliance(ConstraintSystem* s, ConstraintRow* row, double h) noexcept nogil:
    if not s.has_loops:
        return 0
    # 2/(k·h²) for a spring k = m·LOOP_FREQUENCY², where m = fixed_penalty / JOINT_PENALTY is the
    # system's mass or moment.
    return 2 * JOINT_PENALTY / (row.fixed_penalty * LOOP_FREQUENCY * LOOP_FREQUENCY * h * h)


cdef inline JointFrames frames_of(World* w, Joint* joint, RigidBody* end_a,
                                  RigidBody* end_b) noexcept nogil:
    """Returns the joint's anchors and frames in the world's axes, for the present poses."""
    cdef JointFrames frames
    cdef Pose a = pose_of(w, joint.body[0], end_a), b = pose_of(w, joint.body[1], end_b)
    cdef V3 arm_a = rotate(a.orientation, arm_of(w, joint, 0))
    cdef V3 arm_b = rotate(b.orientation, arm_of(w, joint, 1))
    cdef Quat frame_a = compose(a.orientation, joint.frame[0])
    cdef Quat frame_b = compose(b.orientation, joint.frame[1])
    frames.anchor_a, frames.anchor_b = to_lanes(arm_a), to_lanes(arm_b)
    frames.gap = to_lanes((b.center - a.center) + (arm_b - arm_a))
    frames.frame_a = wquat(to_lanes(frame_a.v), to_lane(frame_a.w))
    frames.frame_b = wquat(to_lanes(frame_b.v), to_lane(frame_b.w))
    return frames


cdef void measure_joints(World* w, ConstraintSystem* s) noexcept nogil:
    """Also updates each JointRow's `position`, which carries a twist's count of revolutions."""
    cdef JointFrames frames
    cdef RowLanes measured
    cdef double value, weight
    for j in range(s.joints.size()):
        entry = &s.joints[j]
        joint, row = &w.joints[entry.index], &s.rows[entry.first]
        frames = frames_of(w, joint, &s.bodies[entry.a], &s.bodies[entry.b])
        for r in range(joint.row_count):
            source = &w.joint_rows[joint.first_row + r]
            measured.value, measured.low = to_lane(source.position), to_lane(source.low)
            measured.weight, measured.impulse = to_lane(1), to_lane(0)
            measure_row(&frames, source, &measured)
            value, weight = from_lane(measured.value), from_lane(measured.weight)
            source.position = <float>value
            row.jacobian = Jacobian(from_lanes(measured.linear), from_lanes(measured.angular_a),
                                    from_lanes(measured.angular_b))
            row.value = (value - source.low) * weight
            if s.has_loops and source.coordinate == POINT and row.kind == EQUALITY:
                # Both bodies are held at b's anchor, or an open loop would resist rotating as one.
                row.jacobian.angular_a = row.jacobian.angular_a + cross(from_lanes(frames.gap),
                                                                        row.jacobian.linear)
            if source.type == SPRING:
                row.value = (value - clamp(value, source.low, source.high)) * weight
                row.target_speed = source.target_velocity * weight
            elif source.type == LIMIT:
                row += 1
                row.jacobian = Jacobian(-row[-1].jacobian.linear, -row[-1].jacobian.angular_a,
                                        -row[-1].jacobian.angular_b)
                row.value = (source.high - value) * weight
            row += 1
    if not s.couplings.empty():
        measure_couplings(w, s)


cdef void set_relaxed_values(World* w, ConstraintSystem* s, double h) noexcept nogil:
    """A lock is relaxed at its drift, which is its error less its stretch.

    Redundant locks pull against each other unless some motion of the bodies gives all their drifts.
    So the drifts all decay by one fraction, at which the worst closes as if it were one slop. And
    the drift between two anchors, whose rows are along the world's axes, rotates with body a.
    """
    cdef double slops = 1, kept
    cdef V3 drift
    for i in range(s.joint_row_count):
        row = &s.rows[i]
        if row.kind == EQUALITY:
            slops = max(slops, fabs(row.start_value - row.stretch) / row.slop)
    kept = 1 - min(DRIFT_RATE * h, 1) / slops
    for c in range(s.couplings.size()):
        row = &s.rows[s.couplings[c].first]
        row.relaxed_value = (row.start_value - row.stretch) * kept
    for j in range(s.joints.size()):
        joint, locks = &w.joints[s.joints[j].index], &s.rows[s.joints[j].first]
        sources, a, drift = &w.joint_rows[joint.first_row], &s.bodies[s.joints[j].a], zero()
        for r in range(joint.lock_count):
            locks[r].relaxed_value = (locks[r].start_value - locks[r].stretch) * kept
            if sources[r].coordinate == POINT:
                drift = drift + locks[r].jacobian.linear * locks[r].relaxed_value
        drift = rotate(a.pose.orientation, inverse_rotate(a.start_pose.orientation, drift))
        for r in range(joint.lock_count):
            if sources[r].coordinate == POINT:
                locks[r].relaxed_value = dot(locks[r].jacobian.linear, drift)


cdef double free_inverse_mass(Joint* joint, ConstraintRow* locks,
                              ConstraintRow* row) noexcept nogil:
    """Returns the row's inverse mass once the joint's locks are projected out (Gram-Schmidt)."""
    cdef Spatial on_a[7]
    cdef Spatial on_b[7]
    cdef double inverse_norm[7]  # of the squared norms; up to six locks, and the row
    cdef double overlap, norm_sq = 0
    cdef int count = min(joint.lock_count, 6)
    for r in range(count + 1):
        source = locks + r if r < count else row
        on_a[r], on_b[r] = source.scaled_a, source.scaled_b
        for k in range(r):
            overlap = (on_a[r].dot(on_a[k]) + on_b[r].dot(on_b[k])) * inverse_norm[k]
            on_a[r], on_b[r] = on_a[r] - on_a[k] * overlap, on_b[r] - on_b[k] * overlap
        norm_sq = on_a[r].dot(on_a[r]) + on_b[r].dot(on_b[r])
        inverse_norm[r] = inverse_or_zero(norm_sq)
    return norm_sq


cdef Spring spring_of(Joint* joint, JointRow* source, ConstraintRow* locks,
                      ConstraintRow* row) noexcept nogil:
    """Returns the force law of a FORCE row. `locks` is the joint's first row.

    A compliant lock is a damper, with a spring that takes out its error at the correction rate. A
    spring with a range is a soft limit: it acts only outside the range, and only inwards.
    """
    if source.type == LOCK:
        return Spring((joint.correction_rate or SOFT_CORRECTION_RATE) / joint.compliance,
                      1 / joint.compliance, INFINITY, True, True, row.inverse_mass)
    cdef bint two_way = source.high <= source.low
    cdef Spring spring = Spring(source.stiffness, source.damping, source.max_force,
                                two_way or row.value < 0, two_way or row.value > 0,
                                row.inverse_mass)
    if source.acceleration_mode or source.stiffness > 0 or source.damping < RIGID_DAMPING:
        spring.inverse_mass = free_inverse_mass(joint, locks, row)
        spring.inverse_mass /= 1 + source.armature * spring.inverse_mass
    if source.acceleration_mode:
        spring.stiffness *= inverse_or_zero(spring.inverse_mass)
        spring.damping *= inverse_or_zero(spring.inverse_mass)
    return spring


cdef ConstraintRow* limit_of(World* w, Joint* joint, int drive, ConstraintRow* row) noexcept nogil:
    """Returns the first of the two rows of the joint limit on a drive's coordinate, or NULL.

    `drive` is the drive's index within the joint, and `row` is its row in the system.
    """
    cdef JointRow* source = &w.joint_rows[joint.first_row]
    for r in range(drive, joint.row_count):
        if is_limit_of(source + r, source + drive):
            return row
        row += 2 if source[r].type == LIMIT else 1
    return NULL


cdef void set_spring_equation(ConstraintRow* row, Spring* spring, double target,
                              double h) noexcept nogil:
    """Sets the row's problem to a spring and damper that act for half of a sub-step `h`.

    With x the row's value, v₀ its `start_speed` and v its speed after the impulse,

        impulse = −h/2·(k·(x + β·h·v) + c·(θ·v + (1 − θ)·v₀ − target))

    β = (ωh)⁴ / (1 + (ωh)⁴) makes the spring implicit. It is near 0 while the sub-step resolves the
    spring, which then keeps its energy, and nears 1 if the spring is too stiff. θ goes from the
    trapezoidal rule's 1/2 to 1 as the damper stiffens, so that it never rings.

    A rotor of inertia I adds −I·(v − v₀), where v₀ is the rotor's own speed.
    """
    cdef double half = h / 2, phase_sq = spring.stiffness * spring.inverse_mass * h * h
    cdef double beta = phase_sq * phase_sq / (1 + phase_sq * phase_sq)
    cdef double explicit = 1 / (2 + spring.damping * spring.inverse_mass * half)  # 1 − θ
    cdef double resistance = spring.stiffness * beta * h + spring.damping * (1 - explicit)
    resistance += row.armature / half
    row.preload, row.compliance = -half * spring.stiffness * row.value, INFINITY
    if resistance > 0:
        row.compliance = 1 / (half * resistance)
        row.free_speed += spring.damping * (explicit * row.start_speed - target) / resistance
        if row.armature > 0:
            row.free_speed -= row.armature * row.start_speed * row.compliance
    row.low = -half * spring.max_force if spring.pulls else 0
    row.high = half * spring.max_force if spring.pushes else 0


cdef void set_force_equations(World* w, ConstraintSystem* s, double h) noexcept nogil:
    """A drive's target speed is capped so as not to pass a joint limit, so the two never fight."""
    cdef Spring spring
    cdef double target
    for j in range(s.joints.size()):
        joint, locks = &w.joints[s.joints[j].index], &s.rows[s.joints[j].first]
        for r in range(0 if joint.compliance > 0 else joint.lock_count, joint.row_count):
            source, row = &w.joint_rows[joint.first_row + r], locks + r
            if source.type == LIMIT:  # joint limits come last
                break
            if row.kind != FORCE:
                continue
            spring, target = spring_of(joint, source, locks, row), row.target_speed
            limit = limit_of(w, joint, r, row) if target != 0 else NULL
            if limit and target < 0 and not limit.arriving:
                target = max(target, -max(limit.value, 0) / h)
            elif limit and target > 0 and not limit[1].arriving:
                target = min(target, max(limit[1].value, 0) / h)
            set_spring_equation(row, &spring, target, h)
            if source.feedforward != 0:
                row.preload += h / 2 * source.feedforward


cdef void set_impact_equations(World* w, ConstraintSystem* s) noexcept nogil:
    cdef Spring spring
    for j in range(s.joints.size()):
        joint, locks = &w.joints[s.joints[j].index], &s.rows[s.joints[j].first]
        for r in range(joint.row_count):
            source, row = &w.joint_rows[joint.first_row + r], locks + r
            if source.type == LIMIT:
                break
            if row.kind != FORCE:
                continue
            disable_row(row)
            if row.armature > 0:
                row.compliance, row.low, row.high = 1 / row.armature, -INFINITY, INFINITY
            if row.resists:
                continue
            spring, limit = spring_of(joint, source, locks, row), limit_of(w, joint, r, row)
            resistance = IMPACT_DURATION * (spring.damping + spring.stiffness * IMPACT_DURATION)
            if resistance > 0 and not (limit and min(limit.value, limit[1].value) <= limit.slop):
                row.compliance = 1 / resistance
                row.low = -IMPACT_DURATION * spring.max_force if spring.pulls else 0
                row.high = IMPACT_DURATION * spring.max_force if spring.pushes else 0


cdef double fastest_spring(World* w, ConstraintSystem* s) noexcept nogil:
    """A spring's rate is √(k/m), or k/c if that is lower, as an overdamped one creeps at k/c.

    A spring whose amplitude about its loaded equilibrium is within its slop does not count.
    A joint's friction or rotor asks for the soft step's sub-step. Friction's stops are not located,
    and a strong damper is of first order, so a whole step of 1/60 s would be out by some mrad.
    """
    cdef double fastest = 0, frequency, amplitude, damping
    cdef Spring spring
    for j in range(s.joints.size()):
        joint, locks = &w.joints[s.joints[j].index], &s.rows[s.joints[j].first]
        for r in range(joint.lock_count, joint.row_count):
            source, row = &w.joint_rows[joint.first_row + r], locks + r
            if source.type == LIMIT:
                break
            if row.resists:
                fastest = max(fastest, SUBSTEP_ANGLE / BASE_SUBSTEP)
            if row.kind != FORCE or source.stiffness == 0:
                continue
            spring = spring_of(joint, source, locks, row)
            if not (spring.pushes or spring.pulls) and not (
                    source.low < source.position + w.clock.dt * speed_of(s, row) < source.high):
                spring.pushes = True  # a soft limit that is about to be met
            frequency = sqrt(spring.stiffness * spring.inverse_mass)
            damping = spring.damping if source.acceleration_mode else damping_of(w, joint, source)
            if damping > 0:
                frequency = min(frequency, spring.stiffness / damping)
            if frequency > fastest and (spring.pushes or spring.pulls):
                amplitude = fabs(speed_of(s, row)) / frequency + fabs(
                    row.value + (row.force - source.feedforward) / spring.stiffness)
                fastest = frequency if amplitude > row.slop else fastest
    return fastest
