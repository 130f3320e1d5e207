# Gives each row of a tree's joint its equation for one solve:
#
#     v′ + bias + softness·λ′ = 0,    low ≤ λ′ ≤ high
#
# Locks have no bounds. The matrix has the row's `compliance` on its diagonal, so what a solve
# really meets is v′ + bias + softness·λ + compliance·Δλ = 0. Compliance beyond the softness thus
# only damps the change of the impulse, and does not let the row yield under a constant load.
from ...dynamics.records cimport LIMIT, POINT, is_limit_of, is_linear
from ...maths.lanes cimport (Lanes, Mask, Symmetric, less, less_equal, masked, reciprocal, select,
                             splat, wabs, wclamp, wcomponent, wdot, wmax, wmul, wtransform)
from ...tuning cimport (CLOSED_GAP, DRIFT_SPEED, LIMIT_BOUNCE_SPEED, LOOP_COMPLIANCE,
                        PUSH_OUT_SPEED, TREE_COMPLIANCE)
from ..joint_coordinates cimport RowLanes
from ..soft.joint_bundle cimport JointBundle, RangeLanes, ranges_of, rows_of
from ..soft.kernel_types cimport SubstepParams
from .nodes cimport TreeNode, TreeRow


cdef inline Lanes trace_of(Symmetric* m) noexcept nogil:
    return m.diagonal.x + m.diagonal.y + m.diagonal.z


cdef inline Lanes inverse_mass_of(JointBundle* j, int r) noexcept nogil:
    """Returns J·M⁻¹·Jᵀ of row `r`, as if its two bodies had no other constraint."""
    row = rows_of(j) + r
    return (wdot(wmul(j.inverse_mass_a + j.inverse_mass_b, row.linear), row.linear)
            + wdot(wtransform(&j.inverse_inertia_a, row.angular_a), row.angular_a)
            + wdot(wtransform(&j.inverse_inertia_b, row.angular_b), row.angular_b))


cdef inline void set_compliances(TreeNode* node, const SubstepParams* params) noexcept nogil:
    """Sets each row's compliance, and a spring's softness, for the whole step.

    The minimum compliance is a fraction of the greatest inverse mass that the row could meet, as
    the rounding of the factors is in proportion to that. The traces of the inverse inertias give a
    bound on it. A joint that closes a loop may be redundant, and gets more.

    If there are springs or a loop, `factor_joints` must have set the Jacobians and masses.
    """
    cdef JointBundle* j = node.joint
    cdef Lanes fraction = splat(TREE_COMPLIANCE)
    cdef Lanes trace_a = trace_of(&j.inverse_inertia_a), trace_b = trace_of(&j.inverse_inertia_b)
    cdef Lanes linear = (j.inverse_mass_a.x + j.inverse_mass_a.y + j.inverse_mass_a.z
                         + j.inverse_mass_b.x + j.inverse_mass_b.y + j.inverse_mass_b.z + trace_a
                         * wdot(j.anchor_a, j.anchor_a) + trace_b * wdot(j.anchor_b, j.anchor_b))
    for r in range(j.count):
        row = node.rows + r
        row.compliance = fraction * (linear if is_linear(j.layout[r].coordinate)
                                     else trace_a + trace_b)
        if node.closes_loop:
            row.compliance = row.compliance + splat(LOOP_COMPLIANCE) * inverse_mass_of(j, r)
        if r < j.lock_count:
            row.compliance = row.compliance + j.compliance
        elif j.layout[r].type != LIMIT:
            set_spring_compliance(row, ranges_of(j, j.count) + (r - j.lock_count),
                                  rows_of(j)[r].mass, params)


cdef inline void set_spring_compliance(TreeRow* row, RangeLanes* span, Lanes mass,
                                       const SubstepParams* params) noexcept nogil:
    """Scales a spring's stiffness and damping to give impulses, and sets its softness.

    After this, k and c include the factor `force_time`, and in acceleration mode the mass m. With
    the distance C outside the range, the target speed v* and the speed v₀ after the last solve, the
    spring's law is

        λ′ = f − k·(C + θ·h·v′) − c·((1 − e)·v′ + e·v₀ − v*)

    for a feed-forward impulse f. That is the row's equation with

        softness = 1/(c·(1 − e) + θ·h·k),    bias = softness·(k·C + c·(e·v₀ − v*) − f)

    θ = x/(1 + x) for x = h·k/m. So a gentle spring is explicit, which keeps its energy, and a stiff
    one is implicit. The damper's explicit fraction e is 0, except in a symmetric sub-step. There it
    is 1/(2 + c/m): the trapezoid rule for a gentle damper, and implicit Euler for a strong one.
    """
    cdef Lanes one = splat(1), h = splat(params.h), inverse_mass = reciprocal(mass)
    cdef Lanes scale = select(less(splat(0), span.acceleration_mode), mass,
                              one) * splat(params.force_time)
    span.stiffness, span.damping = span.stiffness * scale, span.damping * scale
    cdef Lanes x = span.stiffness * h * inverse_mass
    span.explicit_fraction = splat(params.symmetric) / (splat(2) + span.damping * inverse_mass)
    row.softness = one / wmax(span.damping * (one - span.explicit_fraction)
                              + span.stiffness * h * (x / (one + x)), splat(1e-12))
    row.compliance = row.compliance + row.softness


cdef inline Lanes correction_speed(Lanes error, Lanes rate,
                                   const SubstepParams* params) noexcept nogil:
    """Returns the bias that takes out a lock's error.

    That is error/h up to DRIFT_SPEED, so a small error goes in one sub-step. A larger one goes at
    `rate`, in 1/s, and at no more than PUSH_OUT_SPEED.
    """
    cdef Lanes max_speed = wclamp(wabs(error) * rate, splat(DRIFT_SPEED), splat(PUSH_OUT_SPEED))
    return wclamp(error * splat(params.inv_h), -max_speed, max_speed)


cdef inline void set_lock_equation(TreeNode* node, int r, const SubstepParams* params,
                                   bint use_bias) noexcept nogil:
    """Sets a lock's bias and softness.

    In the biased solve it aims to be closed at the end of the sub-step, allowing for the curved
    paths of the anchors, and all its compliance counts as softness. In the relax it is rigid and
    has no bias, unless the joint has a compliance of its own.
    """
    cdef JointBundle* j = node.joint
    cdef TreeRow* row = node.rows + r
    cdef Lanes error = rows_of(j)[r].value - rows_of(j)[r].low, rate_bias = error * j.bias_rate
    cdef Mask compliant = less(splat(0), j.compliance)
    row.bias, row.softness = masked(compliant, rate_bias), j.compliance
    if not use_bias:
        return
    row.softness = row.compliance
    # `impulse_scale` is 0 for a joint with its own correction rate or compliance.
    row.bias = select(less(splat(0), j.impulse_scale), correction_speed(error, j.bias_rate, params),
                      select(compliant, rate_bias,
                             wclamp(rate_bias, splat(-PUSH_OUT_SPEED), splat(PUSH_OUT_SPEED))))
    if j.layout[r].coordinate == POINT:
        row.bias = row.bias + wcomponent(node.curvature, j.layout[r].axis)


cdef inline void set_limit_equation(TreeRow* row, RowLanes* state, RangeLanes* span,
                                    const SubstepParams* params, bint use_bias) noexcept nogil:
    """Sets a limit's bias and bounds, for the side that it will be nearer to after a sub-step.

    That side acts like a rigid contact point. It is speculative while it has a gap. If it has been
    passed, the biased solve pushes it out at `bias_rate`. If it arrives faster than
    LIMIT_BOUNCE_SPEED, it aims at its rebound speed. The impulse may push away from that side by up
    to `max_push`, and pull by up to `max_pull`.
    """
    cdef Lanes zero = splat(0), h = splat(params.h), max_push = splat(1e30)
    cdef Lanes lower_gap = (state.value - state.low) * state.weight
    cdef Lanes upper_gap = (span.high - state.value) * state.weight
    cdef Mask lower = less(lower_gap + span.speed * h, upper_gap - span.speed * h)
    cdef Lanes gap = select(lower, lower_gap, upper_gap)
    cdef Lanes closing = select(lower, -span.speed, span.speed)
    cdef Lanes bias = wmax(gap, zero) * splat(params.inv_h)
    if use_bias:
        span.rebound = masked(less(gap, closing * h) & less(splat(LIMIT_BOUNCE_SPEED), closing),
                              closing * span.restitution)
        bias = select(less(gap, zero), wmax(gap * span.bias_rate, splat(-params.max_push_speed)),
                      bias)
    else:  # a gap that has not closed yet is left alone, so that an impact keeps its whole speed
        max_push = masked(less_equal(gap, splat(CLOSED_GAP)) | less(zero, wabs(state.impulse)),
                          max_push)
    bias = select(less(zero, span.rebound), -span.rebound, bias)
    row.bias, row.softness = select(lower, bias, -bias), zero
    # The second half of a symmetric sub-step may take back what the first gave to push out.
    cdef Lanes max_pull = wabs(state.impulse) if params.symmetric and not use_bias else zero
    row.low, row.high = -select(lower, max_pull, max_push), select(lower, max_push, max_pull)


cdef inline Lanes reachable_target(JointBundle* j, int r,
                                   const SubstepParams* params) noexcept nogil:
    """Returns a drive's target speed, clamped by any limit on its own axis.

    It aims no further than the limit within a sub-step, so that the two never fight.
    """
    cdef Lanes target = ranges_of(j, j.count)[r - j.lock_count].target_velocity
    for c in range(r + 1, j.count):
        if is_limit_of(j.layout + c, j.layout + r):
            limit, high = rows_of(j) + c, ranges_of(j, j.count)[c - j.lock_count].high
            target = wclamp(target, wmax(limit.value - limit.low, splat(0)) * splat(-params.inv_h),
                            wmax(high - limit.value, splat(0)) * splat(params.inv_h))
    return target * rows_of(j)[r].weight


cdef inline void set_spring_equation(TreeNode* node, int r, const SubstepParams* params,
                                     bint use_bias) noexcept nogil:
    """Sets a spring's bias, as `set_spring_compliance` derives it, and its bounds.

    If its range is more than a point, it acts only outside the range, and only pushes back in.
    """
    cdef JointBundle* j = node.joint
    row, state, span = node.rows + r, rows_of(j) + r, ranges_of(j, j.count) + (r - j.lock_count)
    cdef Mask two_sided = less_equal(span.high, state.low)
    if use_bias or params.symmetric:
        span.error = (state.value - wclamp(state.value, state.low, span.high)) * state.weight
    row.bias = row.softness * (span.stiffness * span.error + span.damping * (
        span.explicit_fraction * span.speed - reachable_target(j, r, params)) - span.feedforward)
    row.low = -masked(two_sided | less(splat(0), span.error), span.max_impulse)
    row.high = masked(two_sided | less(span.error, splat(0)), span.max_impulse)


cdef inline void set_row_equations(TreeNode* node, const SubstepParams* params,
                                   bint use_bias) noexcept nogil:
    """Sets the equations of all of a joint's rows. A detached joint's bounds are 0."""
    cdef JointBundle* j = node.joint
    for r in range(j.lock_count):
        set_lock_equation(node, r, params, use_bias)
    for r in range(j.lock_count, j.count):
        row = node.rows + r
        if j.layout[r].type == LIMIT:
            set_limit_equation(row, rows_of(j) + r, ranges_of(j, j.count) + (r - j.lock_count),
                               params, use_bias)
        else:
            set_spring_equation(node, r, params, use_bias)
        row.low, row.high = masked(node.joined, row.low), masked(node.joined, row.high)
