"""The impact solver: resolves normals, friction and joints together, at one instant.

It follows Poisson's hypothesis of restitution (Glocker and Pfeiffer 1995). The compression phase
stops every row that is closing. In the expansion phase, each contact that bounces gives at least
its restitution times its compression impulse, while the joints and the other contacts go on
holding. Each phase is one call of `solve_rows`.

A bouncy contact that only touches waits for the next round of both phases. That passes an impact
along a line of balls one at a time, as in Newton's cradle.

The direct solver calls this between its sub-steps, and the soft step through queue.pyx.
"""
from libc.math cimport INFINITY, fabs

from ...base.containers cimport Array
from ...maths.linear cimport Velocity, clamp
from ...maths.spatial cimport Spatial
from ...tuning cimport (ARRIVAL_FRACTION, ARRIVAL_SPEED, ENERGY_TOLERANCE, IMPACT_DURATION,
                        IMPACT_ROUNDS, IMPACT_SLOPS, JOINT_SPEED, MAX_DIRECT_SUBSTEP_TIME,
                        MAX_RESTITUTION_REDUCTIONS)
from ..direct.joint_loads cimport accumulate_joint_impulses, break_weakest_joint, update_joint_loads
from ..direct.joint_rows cimport lock_compliance, set_impact_equations
from ..direct.newton cimport solve_rows
from ..direct.system cimport (EQUALITY, FORCE, INEQUALITY, TANGENT, ConstraintRow, disable_row,
                              is_bouncing, make_rigid, speed_gained, speed_of, velocity_change)


cdef inline bint touches(ConstraintRow* row) noexcept nogil:
    """Whether a contact or a joint limit is near enough to take part in the impact.

    Points that land within IMPACT_DURATION land together, so that a flat landing stays flat. A soft
    surface that does not bounce is left out, as its damper takes the impact.
    """
    cdef double reach = clamp(-row.start_speed * IMPACT_DURATION, row.slop, IMPACT_SLOPS * row.slop)
    return (row.kind == INEQUALITY and row.value <= reach
            and (row.surface_compliance == 0 or row.restitution > 0))


cdef inline bint bounces(ConstraintRow* row) noexcept nogil:
    return is_bouncing(row) and touches(row)


cdef double measure_closing(ConstraintSystem* s, bint check_joints, bint* bouncing) noexcept nogil:
    """Sets each row's `start_speed`. Returns the fastest one that needs an impact, in m/s, or 0.

    Also sets `bouncing` to whether any row will bounce.
    """
    cdef double fastest = 0
    bouncing[0] = False
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.start_speed = speed_of(s, row)
        bouncing[0] |= bounces(row)
        if (touches(row) and -row.start_speed > ARRIVAL_SPEED
                and (row.value <= ARRIVAL_FRACTION * row.slop)):
            fastest = max(fastest, -row.start_speed)
        elif check_joints and row.kind == EQUALITY and fabs(row.start_speed) > JOINT_SPEED:
            fastest = max(fastest, fabs(row.start_speed))
    return fastest


cdef inline bint is_deferred(ConstraintRow* row) noexcept nogil:
    """Whether a bouncy contact only touches: neither its speed nor its load would close it."""
    return row.restitution > 0 and max(-row.start_speed, row.force * row.inverse_mass
                                       * MAX_DIRECT_SUBSTEP_TIME) <= ARRIVAL_SPEED


cdef void compress(World* w, ConstraintSystem* s, bint defer) noexcept nogil:
    """Solves the compression phase, and leaves each row's impulse in `impact_impulse`.

    With `defer`, bouncy contacts that only touch are left out, for a later round.
    """
    cdef ConstraintRow* normal = NULL
    for i in range(s.rows.size()):
        row = &s.rows[i]
        disable_row(row)
        if row.kind == EQUALITY:
            make_rigid(row, row.start_speed, -INFINITY, INFINITY)
            row.compliance = lock_compliance(s, row, MAX_DIRECT_SUBSTEP_TIME)
        elif row.kind == INEQUALITY:
            normal = row
            if touches(row) and not (defer and is_deferred(row)):
                make_rigid(row, row.start_speed, 0, INFINITY)
        elif row.kind == TANGENT and normal.high > 0:
            row.free_speed = row.start_speed - row.target_speed
            row.friction, row.sticking = normal.dynamic_friction, True
    set_impact_equations(w, s)
    solve_rows(s)
    for i in range(s.rows.size()):
        s.rows[i].impact_impulse = s.rows[i].impulse


cdef double energy_gained(ConstraintSystem* s, Array[Spatial]* compression) noexcept nogil:
    """Returns the kinetic energy, in J, that both phases add, less the work of moving surfaces.

    That is |y|²/2 + Σ λ·u, for the total y, the total impulses λ and the rows' speeds u before. A
    rotor of inertia I gains λ²/(2·I) − λ·u.
    """
    cdef double gained = 0, impulse
    cdef Spatial total
    for body in range(s.dynamic_count):
        total = compression[0][body] + s.solution[body]
        gained += total.dot(total) / 2
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind != FORCE:
            gained += (row.impact_impulse + row.impulse) * (
                row.start_speed - (row.target_speed if row.kind == TANGENT else 0))
        elif row.armature > 0:
            impulse = row.impact_impulse + row.impulse
            gained += impulse * impulse / (2 * row.armature)
    return gained


cdef void expand(ConstraintSystem* s, Array[Spatial]* compression) noexcept nogil:
    """Solves the expansion phase. Leaves both phases' sum in `solution` and `impact_impulse`.

    With friction, or with unequal restitutions, Poisson's rule can add energy. All restitutions are
    then scaled down together, in equal steps towards zero, until it does not.
    """
    cdef double scale = 1, absorbed = 0
    compression[0] = s.solution
    for body in range(s.dynamic_count):
        absorbed += s.solution[body].dot(s.solution[body]) / 2
    for i in range(s.rows.size()):
        if s.rows[i].armature == 0:  # a rotor resists only the change of speed in each phase
            s.rows[i].free_speed += speed_gained(s, &s.rows[i])
    for remaining in range(MAX_RESTITUTION_REDUCTIONS, -1, -1):
        for i in range(s.rows.size()):
            row = &s.rows[i]
            row.impulse = 0
            if bounces(row):
                row.impulse = row.low = scale * row.restitution * row.impact_impulse
        solve_rows(s)
        if energy_gained(s, compression) <= ENERGY_TOLERANCE * absorbed:
            break
        scale *= (remaining - 1.0) / remaining if remaining else 0
    for body in range(s.dynamic_count):
        s.solution[body] = s.solution[body] + compression[0][body]
    for i in range(s.rows.size()):
        s.rows[i].impact_impulse += s.rows[i].impulse


cdef void apply_impact(World* w, ConstraintSystem* s) noexcept nogil:
    """Applies the solved impact to the velocities, the rows' totals and the joints' loads."""
    cdef Velocity change
    for b in range(s.dynamic_count):
        body = &s.bodies[b]
        change = velocity_change(body, s.solution[b])
        body.velocity.linear = body.velocity.linear + change.linear
        body.velocity.angular = body.velocity.angular + change.angular
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.impulse = row.impact_impulse
        row.total_impulse += row.impulse
        if row.kind == INEQUALITY and row.impulse > 0:
            row.approach_speed = max(row.approach_speed, -row.start_speed)
    accumulate_joint_impulses(w, s, False)
    update_joint_loads(w, s, 0)


cdef bint resolve_impact(World* w, ConstraintSystem* s, bint check_joints) noexcept nogil:
    """Takes rounds of compression and expansion until nothing closes or nothing bounces.

    A joint that a round would overload is broken first, and the round is solved again, so the
    impact carries on through it. The last round allowed defers no contact.
    """
    cdef int rounds = 0, max_rounds = IMPACT_ROUNDS + s.rows.size() // 3
    cdef bint bouncing
    while rounds <= max_rounds:
        s.support_speed = measure_closing(s, check_joints and rounds == 0, &bouncing)
        if s.support_speed == 0:
            break
        compress(w, s, bouncing and rounds < max_rounds)
        if bouncing:
            expand(s, &s.compression)
        if break_weakest_joint(w, s):
            continue
        apply_impact(w, s)
        rounds += 1
        if not bouncing:
            break
    return rounds > 0
