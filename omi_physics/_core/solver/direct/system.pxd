# The bodies and constraint rows, in float64, that the direct solver and the impact solver work on.
#
# The unknowns are mass-scaled velocity changes y. A body's velocity changes by S·y, where S·Sᵀ is
# its inverse mass matrix, so the mass matrix in y is the identity and a locked axis is a zero
# column of S. A row with the Jacobian J has the scaled Jacobian j = Sᵀ·Jᵀ. Its impulse λ adds j·λ
# to y, and y adds j·y to its speed.
#
# Vectors are in the world's axes. Units are given for a linear row: an angular row has rad for m.
from libc.math cimport INFINITY, sqrt
from libcpp cimport bool

from ...base.containers cimport Array
from ...dynamics.records cimport Wrench
from ...maths.linear cimport (M3, V3, Quat, Velocity, cross, dot, from_columns, identity_matrix,
                              inverse_or_zero, inverse_transform, length_sq, transform, vmul, zero)
from ...maths.spatial cimport Spatial
from ...tuning cimport FLOAT_RESOLUTION
from .cholesky cimport SparseMatrix


cdef struct Pose:
    V3 center  # of mass
    Quat orientation

cdef struct RigidBody:
    int index  # in the world, or -1 for the ground, which stands for all bodies that do not move
    Pose pose
    Velocity velocity
    V3 linear_factor  # the diagonal of the linear block of S; zero unless the body is dynamic
    M3 angular_factor  # the angular block of S
    M3 rotation  # the matrix of `pose.orientation`
    Pose start_pose  # at the start of the sub-step
    Velocity start_velocity
    Velocity free_velocity  # after the forces of half a sub-step, before the constraints
    V3 inverse_moments  # about the principal axes, as `add_geometric_stiffness` has lowered them
    V3 rotation_vector  # rad, the sum of its rotation vectors in this step
    double reach  # m/rad, the maximum over its pairs of how far a rotation moves its surface
    double margin  # m that it may leave its predicted path in a sub-step: its pairs' minimum margin

cdef enum RowKind:
    EQUALITY  # a joint's lock
    INEQUALITY  # a contact's normal, or one side of a joint limit
    TANGENT  # one of the two friction rows that come straight after a contact's normal
    FORCE  # a spring, a damper or a drive
    IDLE  # never solved: a broken joint, an unbounded side of a limit, or a drive with no force

cdef struct Jacobian:  # the row's speed is linear·(vb − va) + angular_b·ωb − angular_a·ωa
    V3 linear, angular_a, angular_b

cdef struct ConstraintRow:  # one scalar constraint between two bodies
    # The problem that `solve_rows` is given. With speed = free_speed + j·y,
    #     impulse = clamp(preload − speed / compliance, low, high)
    # A compliance of 0 makes the row rigid: its speed is 0 unless its impulse is at a bound. Two
    # tangents are clamped together, to a disc whose radius is `friction` times the normal impulse.
    Spatial scaled_a, scaled_b  # the scaled Jacobian j, for each body
    int a, b  # indices in the system's `bodies`
    RowKind kind
    bool sticking  # of the first tangent: whether to try static friction first
    # The next row, which is IDLE, holds the rest of its Jacobian, for two more bodies.
    bool continued
    bool resists  # a joint's friction or rotor, which acts on the speed at the sub-step's middle
    double inverse_mass  # 1/kg, the inverse effective mass |scaled_a|² + |scaled_b|²
    double free_speed  # m/s with no impulses, less the target speed
    double low, high, preload, compliance, friction  # N·s, N·s, N·s, 1/kg, a coefficient
    double impulse  # N·s: the warm start going in, and the result coming out
    double fixed_penalty  # kg; 0 lets the solver choose the penalty

    # The solver's working state (newton.pyx)
    double penalty, base, slope  # the trial impulse is clamp(base − slope·speed): see `set_penalty`
    # The speed at the present y, and its change over a whole Newton step. The trial impulse, after
    # and before that step. On the first tangent, the friction disc's radius and its last change.
    double speed, speed_change, trial, previous_trial, limit, limit_change
    double stiffness, factored_stiffness  # kg, its weight in the Hessian: now, and as last factored
    bint sliding  # of the first tangent: the trial friction is clamped to the disc
    int edge  # the Hessian's off-diagonal block for its two bodies, or -1 unless both are dynamic

    # Geometry and material. Each `start_` field but the error is as of the sub-step's start.
    Jacobian jacobian, start_jacobian
    double value, start_value  # m, the constraint function C: a gap, or a joint's error
    double start_speed, offset  # m/s: J·v, and what `correct_row_targets` added to `free_speed`
    double slop  # m within which a gap counts as closed, and an error as none
    double start_error  # m, a lock's |value| when the step began
    double stretch  # m, the part of a loop's lock's value that its load explains, up to the slop
    double relaxed_value  # m, the value at which a loop's lock has no load at the sub-step's end
    double inverse_lever_a, inverse_lever_b  # 1/m, which makes a change of `angular_a` an angle
    double restitution, bounce_speed  # it bounces only above this closing speed, in m/s
    double target_speed  # m/s, of a drive or of a moving surface
    double armature  # kg, of a FORCE row that is a rotor; otherwise 0
    double surface_compliance, correction_rate  # m/s for each newton; 1/s, or 0 for the default
    double static_friction, dynamic_friction  # kept on the normal row
    bint arriving  # it closes as an impact: it is off in the sub-step, which ends where it touches
    bint pushed  # an INEQUALITY that gave an impulse in the first half of this sub-step

    # Results
    double force  # N in the last sub-step, for the warm start; impacts are kept out of it
    double impact_impulse  # N·s in the impact that is being solved
    double total_impulse, approach_speed  # in this step: N·s in all, and the maximum m/s

cdef struct JointRows:  # one joint's rows in a system, and its load on body b
    int index  # of the joint in the world
    int a, b  # indices in the system's `bodies`
    int first, count  # its range of the system's `rows`
    bint broken
    Wrench total, recent  # impulses: in this step, and since the last `update_joint_loads`
    Wrench steady, peak  # forces: in the last sub-step with no impact, and the maximum in this step

cdef struct CouplingRows:  # one coupling's rows in a system: the follower's, continued by the next
    int index, first  # in the world's `couplings`, and in the system's `rows`
    double position[2]  # m or rad, of the leader and the follower
    double start_position[2]  # the same at the start of the sub-step

cdef struct ConstraintSystem:  # an island, or the bodies that take part in one impact
    Array[RigidBody] bodies  # the dynamic ones come first
    int dynamic_count
    Array[ConstraintRow] rows  # the joints' come first
    Array[JointRows] joints
    Array[CouplingRows] couplings
    int joint_row_count  # with the rows of the couplings, which follow those of the joints
    double mass, extent  # kg and m: the dynamic bodies' total mass and rough size, for penalties
    bint has_loops  # of joints, counting those that close through the ground
    double support_speed  # m/s: a contact's impulse over this is about the mass that it carries
    double tolerance_scale  # multiplies the tolerance of `solve_rows`
    Array[Spatial] solution, residual, step  # by body: y, its residual, and the Newton step
    Array[Spatial] compression  # y of an impact's compression phase
    SparseMatrix hessian
    double work  # done by the solver so far, in passes over one row, as in DIRECT_BUDGET
    bint ordered, factored  # whether the Hessian's pattern, and its factors, still match the rows


cdef inline void clear_system(ConstraintSystem* s) noexcept nogil:
    s.bodies.clear()
    s.rows.clear()
    s.joints.clear()
    s.couplings.clear()
    s.dynamic_count = s.joint_row_count = 0
    s.mass = s.extent = s.work = 0
    s.tolerance_scale = 1
    s.has_loops = s.ordered = s.factored = False


cdef inline RigidBody* add_body(ConstraintSystem* s, int index) noexcept nogil:
    """Appends a body at rest at the origin, with infinite mass."""
    s.bodies.emplace_back()
    cdef RigidBody* body = &s.bodies.back()
    body.index, body.pose.orientation.w = index, 1
    body.rotation, body.start_pose = identity_matrix(), body.pose
    return body


cdef inline ConstraintRow* add_row(ConstraintSystem* s, RowKind kind, int a, int b) noexcept nogil:
    s.rows.emplace_back()
    cdef ConstraintRow* row = &s.rows.back()
    row.kind, row.a, row.b = kind, a, b
    s.ordered = False
    return row


cdef inline M3 cholesky_factor(const float* m) noexcept nogil:
    """Returns the lower Cholesky factor of an inverse inertia (xx, yy, zz, yz, zx, xy).

    The matrix may be singular, as with a locked axis. A zero pivot gives a zero column.
    """
    cdef V3 x = V3(m[0], m[5], m[4]) * inverse_or_zero(sqrt(max(<double>m[0], 0)))
    cdef double pivot = m[1] - x.y * x.y
    cdef V3 y = zero()
    if pivot > FLOAT_RESOLUTION / 10 * m[1]:
        y = V3(0, pivot, m[3] - x.y * x.z) * (1 / sqrt(pivot))
    return from_columns(x, y, V3(0, 0, sqrt(max(m[2] - x.z * x.z - y.z * y.z, 0))))


cdef inline double speed_along(const Jacobian* j, const Velocity* a,
                               const Velocity* b) noexcept nogil:
    """Returns J·v for the two velocities."""
    cdef V3 velocity = b.linear
    return (dot(j.linear, velocity - a.linear) + dot(j.angular_b, b.angular)
            - dot(j.angular_a, a.angular))


cdef inline double speed_of(ConstraintSystem* s, ConstraintRow* row) noexcept nogil:
    """Returns J·v for the row's present Jacobian and its bodies' present velocities."""
    cdef double speed = speed_along(&row.jacobian, &s.bodies[row.a].velocity,
                                    &s.bodies[row.b].velocity)
    if row.continued:
        row += 1
        speed += speed_along(&row.jacobian, &s.bodies[row.a].velocity, &s.bodies[row.b].velocity)
    return speed


cdef inline double free_speed_of(ConstraintSystem* s, ConstraintRow* row,
                                 bint at_start) noexcept nogil:
    """Returns J·v for the bodies' free velocities, and the row's present or start Jacobian."""
    cdef double speed = speed_along(&row.start_jacobian if at_start else &row.jacobian,
                                    &s.bodies[row.a].free_velocity, &s.bodies[row.b].free_velocity)
    if row.continued:
        row += 1
        speed += speed_along(&row.start_jacobian if at_start else &row.jacobian,
                             &s.bodies[row.a].free_velocity, &s.bodies[row.b].free_velocity)
    return speed


cdef inline double speed_from(ConstraintRow* row, Spatial* y) noexcept nogil:
    """Returns j·y, for a `y` that has an entry for each body."""
    cdef double speed = row.scaled_a.dot(y[row.a]) + row.scaled_b.dot(y[row.b])
    if row.continued:
        row += 1
        speed += row.scaled_a.dot(y[row.a]) + row.scaled_b.dot(y[row.b])
    return speed


cdef inline double speed_gained(ConstraintSystem* s, ConstraintRow* row) noexcept nogil:
    """Returns j·y, which the solution adds to the row's speed."""
    return speed_from(row, s.solution.data())


cdef inline void scale_row(ConstraintSystem* s, ConstraintRow* row) noexcept nogil:
    """Sets the row's scaled Jacobian and inverse effective mass from its present Jacobian."""
    a, b = &s.bodies[row.a], &s.bodies[row.b]
    row.scaled_b = Spatial(vmul(row.jacobian.linear, b.linear_factor),
                           inverse_transform(&b.angular_factor, row.jacobian.angular_b))
    row.inverse_mass = row.scaled_b.dot(row.scaled_b)
    if row.a < s.dynamic_count:
        row.scaled_a = Spatial(vmul(row.jacobian.linear, a.linear_factor),
                               inverse_transform(&a.angular_factor, row.jacobian.angular_a)) * -1
        row.inverse_mass += row.scaled_a.dot(row.scaled_a)


cdef inline void scale_rows(ConstraintSystem* s) noexcept nogil:
    for i in range(s.rows.size()):
        scale_row(s, &s.rows[i])
    for c in range(s.couplings.size()):  # as if the two joints had no body in common
        s.rows[s.couplings[c].first].inverse_mass += s.rows[s.couplings[c].first + 1].inverse_mass
    s.factored = False


cdef inline Velocity velocity_change(RigidBody* body, Spatial y) noexcept nogil:
    """Returns S·y, the body's change of velocity."""
    return Velocity(vmul(y.linear(), body.linear_factor),
                    transform(&body.angular_factor, y.angular()))


cdef inline bint is_bouncing(ConstraintRow* row) noexcept nogil:
    """Whether the row has restitution, and closes fast enough to bounce."""
    return row.restitution > 0 and -row.start_speed > row.bounce_speed


cdef inline void make_rigid(ConstraintRow* row, double free_speed, double low,
                            double high) noexcept nogil:
    """Sets the row's problem to a rigid constraint, with those bounds on its impulse."""
    row.free_speed, row.low, row.high, row.preload, row.compliance = free_speed, low, high, 0, 0


cdef inline void disable_row(ConstraintRow* row) noexcept nogil:
    """Holds the impulse of the row at zero in the next solve."""
    make_rigid(row, 0, 0, 0)
    row.impulse = row.friction = 0


cdef inline void keep_peak(Wrench* peak, Wrench load) noexcept nogil:
    """Keeps the larger force and, independently, the larger torque."""
    if length_sq(load.force) > length_sq(peak.force):
        peak.force = load.force
    if length_sq(load.torque) > length_sq(peak.torque):
        peak.torque = load.torque


cdef inline void set_jacobian(ConstraintRow* row, V3 direction, V3 arm_a, V3 arm_b) noexcept nogil:
    """Sets the Jacobian of a point's speed along `direction`. Arms are from centres of mass."""
    row.jacobian = Jacobian(direction, cross(arm_a, direction), cross(arm_b, direction))


cdef inline void set_penalty(ConstraintRow* row, double penalty) noexcept nogil:
    """Sets `base` and `slope`, which give the row's trial impulse for the penalty ρ.

    The penalty acts in series with the row's own compliance c. With λ the present impulse,

        trial = (λ + ρ·c·preload − ρ·speed) / (1 + ρ·c) = base − slope·speed
    """
    cdef double scale
    row.penalty, row.slope, row.base = penalty, penalty, row.impulse
    if row.compliance == INFINITY:
        row.slope, row.base = 0, row.preload
    elif row.compliance > 0:
        scale = 1 / (1 + penalty * row.compliance)
        row.slope = penalty * scale
        row.base = scale * (row.impulse + penalty * row.compliance * row.preload)


cdef inline void add_impulse(Spatial* y, ConstraintRow* row, double impulse) noexcept nogil:
    """Adds j·impulse to the entries of `y` for the row's bodies."""
    y[row.a] = y[row.a] + row.scaled_a * impulse
    y[row.b] = y[row.b] + row.scaled_b * impulse
    if row.continued:
        row += 1
        y[row.a] = y[row.a] + row.scaled_a * impulse
        y[row.b] = y[row.b] + row.scaled_b * impulse


cdef inline bint is_disabled(ConstraintRow* row) noexcept nogil:
    return row.friction == 0 if row.kind == TANGENT else row.low == row.high == 0
