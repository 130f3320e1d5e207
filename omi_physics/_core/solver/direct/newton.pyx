"""Solves a system's rows to convergence, by an augmented Lagrangian method with Newton steps.

This is the method of multipliers (Rockafellar 1976), in the notation of system.pxd. For given
multipliers λ (`impulse`) and penalties ρ, a row's trial impulse is the projection of λ − ρ·speed
onto its bounds or its friction disc. The inner problem is to find the y at which

    residual = Σ j·trial − y = 0

The residual is minus the gradient of a convex function of y, whose Hessian is I + Σ ρ·j·jᵀ over the
rows that are not at a bound. Newton's method with a line search minimises that function. Then the
trial impulses become the multipliers, each friction limit follows its normal impulse, and it is
repeated. Redundant rows and large mass ratios do no harm, as the Hessian is always positive
definite. See docs/solver.md.
"""
from libc.math cimport INFINITY, fabs, sqrt

from ...maths.linear cimport clamp, inverse_or_zero, length_sq
from ...maths.spatial cimport Spatial, add_outer_product, spatial_zero
from ...tuning cimport (CLOSING_TOLERANCE, CONTACT_PENALTY, FRICTION_TOLERANCE,
                        LINE_SEARCH_TOLERANCE, LOCK_TOLERANCE, MAX_CONTACT_PENALTY,
                        MAX_FRICTION_UPDATES, MAX_LINE_SEARCH_STEPS, MAX_NEWTON_ITERATIONS,
                        MAX_PENALTY, PENALTY_GROWTH, SLIDING_FRACTION, SLIDING_TOLERANCE,
                        SLOW_CONVERGENCE, SPEED_TOLERANCE, STALLED_CONVERGENCE)
from .cholesky cimport (connect, edge_between, factor, order_nodes, set_identity, start_pattern,
                        substitute)
from .gauss_seidel cimport try_gauss_seidel
from .system cimport (FORCE, INEQUALITY, TANGENT, ConstraintRow, RigidBody, add_impulse,
                      set_penalty, speed_from, speed_gained)

cdef struct Progress:  # what one update of the multipliers found
    # m/s by which a row is off its target, at most: among the rows whose penalty the solver chooses
    # (contacts and joint limits), and among those with a fixed one (locks, springs and drives).
    double error, lock_error
    bint stale_friction  # a friction limit that matters has moved by more than its tolerance


cdef double warm_start(ConstraintSystem* s) noexcept nogil:
    """Clamps the given impulses and sets the solution from them. Returns the tolerance, in m/s.

    The tolerance grows with the fastest closing or sliding speed among the rows.
    """
    cdef double relative = 0
    s.solution.assign(s.bodies.size(), spatial_zero())
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.inverse_mass == 0:
            row.low = row.high = 0
        if row.kind != TANGENT:
            row.impulse = clamp(row.impulse, row.low, row.high)
        elif row.friction == 0:
            row.impulse = 0
        if row.kind == INEQUALITY and row.high > 0:
            relative = max(relative, -row.free_speed * CLOSING_TOLERANCE)
        elif row.kind == TANGENT and row[-1].impulse > 0:
            relative = max(relative, fabs(row.start_speed) * SLIDING_TOLERANCE)
        if row.impulse != 0:
            add_impulse(s.solution.data(), row, row.impulse)
    return s.tolerance_scale * (SPEED_TOLERANCE + relative)


cdef inline int end_of(ConstraintRow* row, int side) noexcept nogil:
    return row.b if side else row.a


cdef void order_hessian(ConstraintSystem* s) noexcept nogil:
    """Builds the Hessian's sparsity pattern and elimination order, and sets each row's `edge`."""
    cdef ConstraintRow* rows = s.rows.data()
    start_pattern(&s.hessian, s.dynamic_count)
    for i in range(s.rows.size()):
        if max(rows[i].a, rows[i].b) < s.dynamic_count and (i == 0 or rows[i].a != rows[i - 1].a
                                                            or rows[i].b != rows[i - 1].b):
            connect(&s.hessian, rows[i].a, rows[i].b)
    for c in range(s.couplings.size()):
        row = &rows[s.couplings[c].first]
        for pair in range(4):
            one, other = end_of(row, pair // 2), end_of(row + 1, pair % 2)
            if max(one, other) < s.dynamic_count and one != other:
                connect(&s.hessian, one, other)
    order_nodes(&s.hessian)
    for i in range(s.rows.size()):
        if max(rows[i].a, rows[i].b) >= s.dynamic_count:
            rows[i].edge = -1
        elif i > 0 and rows[i].a == rows[i - 1].a and rows[i].b == rows[i - 1].b:
            rows[i].edge = rows[i - 1].edge
        else:
            rows[i].edge = edge_between(&s.hessian, rows[i].a, rows[i].b)
    s.ordered, s.factored = True, False


cdef inline void add_to_hessian(ConstraintSystem* s, ConstraintRow* row, Spatial on_a,
                                Spatial on_b) noexcept nogil:
    """Adds stiffness·j·jᵀ to the Hessian, for the scaled Jacobian j = (on_a, on_b)."""
    m = &s.hessian
    if row.a < s.dynamic_count:
        add_outer_product(&m.diagonal[row.a], &on_a, on_a * row.stiffness)
    if row.b < s.dynamic_count:
        add_outer_product(&m.diagonal[row.b], &on_b, on_b * row.stiffness)
    if row.edge < 0:
        return
    if m.rank[row.a] < m.rank[row.b]:
        add_outer_product(&m.edges[row.edge], &on_a, on_b * row.stiffness)
    else:
        add_outer_product(&m.edges[row.edge], &on_b, on_a * row.stiffness)


cdef void add_continuation(ConstraintSystem* s, ConstraintRow* row) noexcept nogil:
    """Adds the terms of stiffness·j·jᵀ that a `continued` row has from the row after it.

    Those are that row's own, and the products of the two. The rows may have bodies in common.
    """
    cdef ConstraintRow* rest = row + 1
    cdef int one, other
    m = &s.hessian
    rest.stiffness = row.stiffness
    add_to_hessian(s, rest, rest.scaled_a, rest.scaled_b)
    rest.stiffness = 0
    for pair in range(4):
        one, other = end_of(row, pair // 2), end_of(rest, pair % 2)
        if max(one, other) >= s.dynamic_count:
            continue
        on_one = &row.scaled_b if pair // 2 else &row.scaled_a
        on_other = &rest.scaled_b if pair % 2 else &rest.scaled_a
        block = &m.diagonal[one] if one == other else &m.edges[edge_between(m, one, other)]
        if m.rank[one] <= m.rank[other]:
            add_outer_product(block, on_one, on_other[0] * row.stiffness)
        if m.rank[one] >= m.rank[other]:
            add_outer_product(block, on_other, on_one[0] * row.stiffness)


cdef bint is_factored(ConstraintSystem* s) noexcept nogil:
    """Whether the last factorisation of the Hessian is still valid.

    It never is while friction slides, as that term depends on the direction of sliding.
    """
    for i in range(s.rows.size() if s.factored else 0):
        row = &s.rows[i]
        if row.stiffness != row.factored_stiffness or (row.sliding and row.stiffness > 0):
            return False
    return s.factored


cdef void factor_hessian(ConstraintSystem* s) noexcept nogil:
    """Assembles the Hessian I + Σ stiffness·j·jᵀ, and factors it.

    Sliding friction has a fixed magnitude and resists only a change of direction. So its two
    tangents add a single row, at right angles to the trial impulse.
    """
    cdef double magnitude, u, v
    set_identity(&s.hessian)
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.factored_stiffness = row.stiffness
        if row.stiffness == 0:
            continue
        if row.sliding:
            magnitude = sqrt(row.trial * row.trial + row[1].trial * row[1].trial)
            u, v = -row[1].trial / magnitude, row.trial / magnitude
            add_to_hessian(s, row, row.scaled_a * u + row[1].scaled_a * v,
                           row.scaled_b * u + row[1].scaled_b * v)
        else:
            add_to_hessian(s, row, row.scaled_a, row.scaled_b)
            if row.continued:
                add_continuation(s, row)
    s.work += factor(&s.hessian)
    s.factored = True


cdef bint set_penalties(ConstraintSystem* s, double growth) noexcept nogil:
    """Sets every row's penalty. Returns whether a loaded row's penalty is still below its cap.

    A contact's or a joint limit's is `growth`·CONTACT_PENALTY times the mass that it carries, or
    times its effective mass if that is greater.
    """
    cdef double penalty = 0, cap, row_mass
    cdef bint can_grow = False
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row_mass = inverse_or_zero(row.inverse_mass)
        if row.fixed_penalty > 0:
            penalty = min(row.fixed_penalty, MAX_PENALTY * row_mass)
        elif row.kind != TANGENT:  # a tangent has its normal's
            cap = min(MAX_CONTACT_PENALTY * max(s.mass, row_mass), MAX_PENALTY * row_mass)
            penalty = growth * CONTACT_PENALTY * max(row_mass, row.impulse / s.support_speed)
            can_grow |= penalty < cap and row.impulse > 0
            penalty = min(penalty, cap)
        set_penalty(row, penalty)
    return can_grow


cdef inline double project_friction(ConstraintRow* u, ConstraintRow* v,
                                    double alpha) noexcept nogil:
    """Sets two tangents' trial impulses and stiffnesses, at the fraction `alpha` of the step.

    The trial impulse is projected onto the disc of radius `u.limit`. Returns what the two rows add
    to the objective's second derivative along the Newton step.
    """
    cdef double along_u = u.base - u.slope * (u.speed + alpha * u.speed_change)
    cdef double along_v = v.base - v.slope * (v.speed + alpha * v.speed_change)
    cdef double size_sq = along_u * along_u + along_v * along_v, scale, across
    u.sliding = size_sq > u.limit * u.limit
    if u.limit == 0:
        u.trial = v.trial = u.stiffness = v.stiffness = 0
        return 0
    if not u.sliding:
        u.trial, v.trial, u.stiffness, v.stiffness = along_u, along_v, u.slope, v.slope
        return (u.slope * u.speed_change * u.speed_change
                + v.slope * v.speed_change * v.speed_change)
    scale, across = u.limit / sqrt(size_sq), along_u * v.speed_change - along_v * u.speed_change
    u.trial, v.trial = along_u * scale, along_v * scale
    u.stiffness, v.stiffness = max(u.slope, v.slope) * scale, 0
    return u.stiffness * across * across / size_sq


cdef double project(ConstraintSystem* s, double alpha, double* curvature) noexcept nogil:
    """Sets all trial impulses and stiffnesses, at the fraction `alpha` of the Newton step.

    Returns Σ trial·speed_change, and sets `curvature` to Σ stiffness·speed_change². Those are the
    rows' parts of minus the objective's first derivative along the step, and of its second.
    """
    cdef double work = 0, second = 0, unclamped
    cdef int i = 0
    cdef ConstraintRow* rows = s.rows.data()
    while i < s.rows.size():
        row = rows + i
        if row.kind == TANGENT:
            second += project_friction(row, row + 1, alpha)
            work += row.trial * row.speed_change + row[1].trial * row[1].speed_change
            i += 2
            continue
        unclamped = row.base - row.slope * (row.speed + alpha * row.speed_change)
        row.trial = clamp(unclamped, row.low, row.high)
        row.stiffness = row.slope if row.low < unclamped < row.high else 0
        work += row.trial * row.speed_change
        second += row.stiffness * row.speed_change * row.speed_change
        i += 1
    curvature[0] = second
    return work


cdef void guess_active_set(ConstraintSystem* s, double tolerance) noexcept nogil:
    """Chooses the rows that are active in the first Newton step, from the warm start's impulses.

    A row is active if its impulse is strictly within its bounds, or if it is an inequality that is
    not opening. The warm start's speeds alone say little: with a large penalty the smallest error
    would put a row at a bound, and the steps would then find the active rows one at a time.
    """
    cdef int i = 0
    cdef double size_sq
    cdef bint active = False
    while i < s.rows.size():
        row = &s.rows[i]
        i += 1
        if row.kind != TANGENT:
            active = row.low < row.impulse < row.high or (
                row.kind == INEQUALITY and row.high > 0 and row.speed < tolerance)
            row.trial = row.base - row.slope * row.speed if active else row.impulse
            row.stiffness = row.slope * active
            continue
        i += 1
        row.limit, row.limit_change = row.friction * row[-1].impulse, 0
        project_friction(row, row + 1, 0)
        size_sq = row.impulse * row.impulse + row[1].impulse * row[1].impulse
        # Friction sticks if it was inside its disc or, with no load yet, if `sticking` says so.
        if active and row.friction > 0 and (size_sq < SLIDING_FRACTION * row.limit * row.limit
                                            if row.limit > 0 else row.sticking):
            row.sliding = False
            for k in range(2):
                row[k].trial = row[k].base - row[k].slope * row[k].speed
                row[k].stiffness = row[k].slope


cdef double find_residual(ConstraintSystem* s) noexcept nogil:
    """Sets each residual to Σ j·trial − y, the unbalanced momentum. Returns their squared norm."""
    cdef double norm_sq = 0
    for body in range(s.bodies.size()):
        s.residual[body] = s.solution[body] * -1
    for i in range(s.rows.size()):
        if s.rows[i].trial != 0:
            add_impulse(s.residual.data(), &s.rows[i], s.rows[i].trial)
    for body in range(s.dynamic_count):
        norm_sq += s.residual[body].dot(s.residual[body])
    return norm_sq


cdef double search_reversals(ConstraintSystem* s, double alpha, double low, double high,
                             double y_dot_d, double d_dot_d) noexcept nogil:
    """Finishes a line search that has failed at `alpha`, with its zero between `low` and `high`.

    A joint's friction or a stalled motor goes from one bound to the other within a tiny range of
    α, which Newton's method leaps over and bisection does not reach. So the middle of each such
    range is tried. The search ends on one, whose row is then active in the next Newton step.
    """
    cdef double middle, slope, curvature, guess
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if not (row.kind == FORCE and row.low < 0 < row.high
                and row.high - row.low < fabs(row.slope * row.speed_change)):
            continue
        middle = (row.base / row.slope - row.speed) / row.speed_change
        if not low < middle < high:
            continue
        alpha = middle
        slope = y_dot_d + alpha * d_dot_d - project(s, alpha, &curvature)
        guess = alpha - slope / (d_dot_d + curvature)
        if row.low < (middle - guess) * row.slope * row.speed_change < row.high:
            project(s, guess, &curvature)
            return guess
        if slope < 0:
            low = alpha
        else:
            high = alpha
    return alpha


cdef double line_search(ConstraintSystem* s) noexcept nogil:
    """Returns the fraction α of the Newton step d that minimises the objective along it.

    It finds the zero of the derivative y·d + α·|d|² − Σ trial·speed_change by Newton's method, and
    bisects where that would leave the bracket. The trial impulses are left as they are at α.
    """
    cdef double y_dot_d = 0, d_dot_d = 0, descent = 0, low = 0, high = INFINITY, alpha = 1
    cdef double slope, curvature, guess
    for body in range(s.dynamic_count):
        y_dot_d += s.solution[body].dot(s.step[body])
        d_dot_d += s.step[body].dot(s.step[body])
        descent += s.residual[body].dot(s.step[body])
    for remaining in range(MAX_LINE_SEARCH_STEPS - 1, -1, -1):
        slope = y_dot_d + alpha * d_dot_d - project(s, alpha, &curvature)
        if fabs(slope) <= LINE_SEARCH_TOLERANCE * descent or not descent > 0:
            break
        if remaining == 0:
            return search_reversals(s, alpha, low, high, y_dot_d, d_dot_d)
        if slope < 0:
            low = alpha
        else:
            high = alpha
        guess = alpha - slope / (d_dot_d + curvature)
        alpha = guess if low < guess < high else (low + min(high, 2 * alpha)) / 2
    return alpha


cdef double newton_step(ConstraintSystem* s, bint search) noexcept nogil:
    """Takes one Newton step on y: with a line search if `search`, and otherwise whole.

    Returns the maximum change of a row's speed that the whole step would make, in m/s.
    """
    cdef double alpha = 1, curvature, max_change = 0
    if not is_factored(s):
        factor_hessian(s)
    s.work += s.rows.size()
    for body in range(s.dynamic_count):
        s.step[body] = s.residual[body]
    substitute(&s.hessian, s.step.data())
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.previous_trial = row.trial
        row.speed_change = speed_from(row, s.step.data())
        max_change = max(max_change, fabs(row.speed_change))
    if search:
        alpha = line_search(s)
    else:
        project(s, 1, &curvature)
    for body in range(s.dynamic_count):
        s.solution[body] = s.solution[body] + s.step[body] * alpha
    for i in range(s.rows.size()):
        s.rows[i].speed += s.rows[i].speed_change * alpha
    return max_change


cdef inline double mobility_of(RigidBody* body) noexcept nogil:
    """Returns the factor that turns a body's squared residual into three times a squared speed.

    With no locked axis it is 3/m. A body that can only rotate is judged by its angular speed.
    """
    return length_sq(body.linear_factor) or (
        length_sq(body.angular_factor.x) + length_sq(body.angular_factor.y)
        + length_sq(body.angular_factor.z))


cdef bint is_minimized(ConstraintSystem* s, double tolerance) noexcept nogil:
    """Whether the inner problem is solved: the residual is negligible, or the last step was exact.

    A step is exact if no row changed its state in it, as the objective is then quadratic along it.
    """
    cdef bint negligible = True
    for body in range(s.dynamic_count):
        negligible &= (s.residual[body].dot(s.residual[body]) * mobility_of(&s.bodies[body])
                       <= 3 * tolerance * tolerance)
    if negligible:
        return True
    for i in range(s.rows.size()):
        if s.rows[i].stiffness == 0 and s.rows[i].trial != s.rows[i].previous_trial:
            return False
    return is_factored(s)


cdef double multiplier_change_sq(ConstraintSystem* s) noexcept nogil:
    """Returns Σ Δλ²/ρ for the coming multiplier update, to compare with the squared residual."""
    cdef double norm_sq = 0
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.trial != row.impulse and row.penalty > 0:
            norm_sq += (row.trial - row.impulse) * (row.trial - row.impulse) / row.penalty
    return norm_sq


cdef Progress update_multipliers(ConstraintSystem* s, double tolerance,
                                 int friction_updates) noexcept nogil:
    """Takes the trial impulses as the multipliers, and moves each friction limit towards μ·λ.

    A row's error is |Δλ|/ρ, a speed. A limit whose change reverses is moved only half way, or it
    could oscillate for ever. After MAX_FRICTION_UPDATES the limits are left as they are.
    """
    cdef Progress progress = Progress(0, 0, False)
    cdef double limit, change
    cdef int i = 0
    for k in range(s.rows.size()):
        row = &s.rows[k]
        if row.trial != row.impulse and row.penalty > 0:
            change = fabs(row.trial - row.impulse) / row.penalty
            if row.fixed_penalty > 0:
                progress.lock_error = max(progress.lock_error, change)
            else:
                progress.error = max(progress.error, change)
        row.impulse = row.trial
    while friction_updates < MAX_FRICTION_UPDATES and i < s.rows.size():
        row = &s.rows[i]
        i += 1
        if row.kind == TANGENT:
            i, limit = i + 1, row.friction * row[-1].impulse
            change = fabs(limit - row.limit)
            if change > FRICTION_TOLERANCE * limit and change * row.inverse_mass > tolerance:
                progress.stale_friction |= row.sliding or (
                    row.impulse * row.impulse + row[1].impulse * row[1].impulse > limit * limit)
            change = limit - row.limit
            row.limit += change / 2 if change * row.limit_change < 0 else change
            row.limit_change = change
    return progress


cdef void guess_friction_limits(ConstraintSystem* s) noexcept nogil:
    """Sets the friction limits from the trial normal impulses, so a new load has friction."""
    cdef int i = 0
    while i < s.rows.size():
        row = &s.rows[i]
        i += 1
        if row.kind == TANGENT:
            i, row.limit = i + 1, row.friction * row[-1].trial
            project_friction(row, row + 1, 0)


cdef inline bint has_converged(double error, double earlier, double tolerance) noexcept nogil:
    """Whether an error is small enough, or has stopped falling."""
    return error <= tolerance or error > STALLED_CONVERGENCE * earlier


cdef void iterate(ConstraintSystem* s, double tolerance) noexcept nogil:
    """Alternates Newton steps and multiplier updates until the rows are within the tolerance.

    The inner problem need not be solved exactly: the multipliers are updated as soon as the
    residual is smaller than the update would be.
    """
    cdef double growth = 1, curvature, changed, residual
    cdef Progress progress, previous = Progress(INFINITY, INFINITY, False)
    cdef bint minimized, can_grow = set_penalties(s, growth)
    cdef int friction_updates = 0
    guess_active_set(s, tolerance)
    find_residual(s)
    for iteration in range(MAX_NEWTON_ITERATIONS):
        changed = newton_step(s, iteration > 0)
        residual = find_residual(s)
        minimized = is_minimized(s, tolerance) or (iteration > 0 and changed <= tolerance)
        if not (minimized or residual <= multiplier_change_sq(s)):
            if iteration == 0:
                guess_friction_limits(s)
                find_residual(s)
            continue
        progress = update_multipliers(s, tolerance, friction_updates)
        friction_updates += progress.stale_friction
        # An error that has stalled means that rows contradict each other, but for contacts and
        # joint limits only once their penalties cannot grow.
        if minimized and not progress.stale_friction and (
                progress.error <= tolerance if can_grow
                else has_converged(progress.error, previous.error, tolerance)) and has_converged(
                    progress.lock_error, previous.lock_error, LOCK_TOLERANCE * tolerance):
            return
        # Raise the penalties if convergence is slow, and moving friction limits are not the cause.
        if (not (progress.stale_friction or previous.stale_friction)
                and progress.error > max(tolerance, SLOW_CONVERGENCE * previous.error)):
            growth *= PENALTY_GROWTH
        can_grow, previous = set_penalties(s, growth), progress
        project(s, 0, &curvature)
        find_residual(s)


cdef void solve_rows(ConstraintSystem* s) noexcept nogil:
    cdef double tolerance = warm_start(s)
    if s.joints.empty() and try_gauss_seidel(s, tolerance):
        return
    if not s.ordered:
        order_hessian(s)
    s.residual.resize(s.bodies.size())
    s.step.assign(s.bodies.size(), spatial_zero())
    for i in range(s.rows.size()):
        s.rows[i].speed = s.rows[i].free_speed + speed_gained(s, &s.rows[i])
        s.rows[i].speed_change = 0
    iterate(s, tolerance)
