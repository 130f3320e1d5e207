"""Decides how each island is solved, from the error that the soft step would make on it.

That error is given as the factor by which the sub-step would have to shrink. An island goes to the
direct solver where that costs less than so many sub-steps. See docs/solver.md.
"""
from libc.math cimport sqrt

from ..collision.convex cimport Placed, inner_radius_of, triangle_of
from ..collision.features cimport has_face
from ..maths.linear cimport V3, cross, inverse_or_zero, length, squared, unrotate, widen
from ..shapes.shape cimport CAPSULE, CYLINDER, MESH
from ..tuning cimport (ACTIVE_TURN, ACTIVITY_COST, ARRIVAL_SPEED, BOUNCE_SPEED, BUDGET_CONSTRAINTS,
                       CONTACT_STIFFNESS, CONTACT_TURN, DIRECT_HOLD, EXACTNESS_WORTH, HELD_COST,
                       IMPACT_ALLOWANCE, IMPACT_SPEED, JOINTED_COST, JOINT_LOSS, JOINT_OPENING,
                       JOINT_SAG_SHARE, JOINT_STIFFNESS, LOOPS_PER_COST, MOST_DIRECT_COST,
                       MOST_MULTIPLIER, MOST_SAG, MOST_STANDING_COST, MULTIPLIER_HYSTERESIS,
                       MULTIPLIER_MEMORY, REPORTED_SHORTFALL, SAG_SHARE, SETTLING_SPEED, SMOOTH,
                       STALE_CONTACT_WEIGHT, STANDING_STEPS, SUBSTEP, TURNING_ACTIVITY,
                       USUAL_GRAVITY)
from .records cimport SPRING, TOO_FEW_SUBSTEPS, Collider, Manifold
from .state cimport CONTACT_KINDS, GROUND, BodySlot, note_shortfall


cdef inline double sag_of(ConstraintRef* constraint, BodySlot* one, BodySlot* two,
                          double load) noexcept nogil:
    """How far its spring yields under the load at a multiplier of 1, over the tolerance."""
    cdef double frequency = CONTACT_STIFFNESS / SUBSTEP, inverse_mass = inverse_or_zero(one.mass)
    cdef double tolerance = min(SAG_SHARE * min(one.inner_radius, two.inner_radius), MOST_SAG)
    if constraint.kind >= CONTACT_KINDS:
        frequency, tolerance = JOINT_STIFFNESS / SUBSTEP, tolerance * JOINT_SAG_SHARE
    elif one == two:
        frequency *= 2
    if one != two:
        inverse_mass += inverse_or_zero(two.mass)
    return load * inverse_mass / (frequency * frequency * tolerance)


cdef void measure_sag(World* w) noexcept nogil:
    """Counts each island's constraints, and finds how far their springs would yield."""
    cdef double gravity = max(length(w.settings.gravity), USUAL_GRAVITY), load, sag
    for i in range(w.constraints.size()):
        constraint = &w.constraints[i]
        one = &w.body_slots[max(constraint.a, constraint.b)]
        other_end = min(constraint.a, constraint.b)
        two = &w.body_slots[other_end] if other_end >= 0 else one
        island, load = &w.islands[one.island], constraint.load
        island.constraints += 1
        if constraint.gap < min(one.inner_radius, two.inner_radius):
            island.touching += 1
            island.activity += constraint.approach > ARRIVAL_SPEED
        if constraint.kind >= CONTACT_KINDS:
            island.joints += 1
            island.jointed = one.jointed = two.jointed = True
        island.keep_awake |= other_end < GROUND
        if constraint.approach > island.recent_impact:
            island.recent_impact = max(island.recent_impact, constraint.approach * (
                1 - w.manifolds[constraint.index].restitution))
        if load > 0:
            one.supported = two.supported = island.is_loaded = True
        elif load < 0:  # new: the heavier may come to rest on the lighter
            load = max(one.mass, two.mass) * gravity
        sag = sag_of(constraint, one, two, load)
        if constraint.kind >= CONTACT_KINDS and constraint.load > 0:  # its lever arms yield too
            sag *= max(w.joints[constraint.index].strain / (load * load * (
                inverse_or_zero(one.mass) + inverse_or_zero(two.mass) * (one != two)) + 1e-30), 1)
        island.load += load
        island.weighted_sag += load * sag
        if constraint.load < 0:  # and so may all the rest
            sag = sag_of(constraint, one, two, island.mass * gravity)
        island.worst_sag = max(island.worst_sag, sag)
        if other_end < 0 and constraint.kind < CONTACT_KINDS:
            one.on_mesh |= w.manifolds[constraint.index].triangle >= 0


cdef inline double direct_cost(Island* island) noexcept nogil:
    """About the multiplier at which the soft step costs as much as the direct solver.

    Loops fill the matrix in, and each arrival cuts the sub-step of the whole island.
    """
    cdef double fill = 1 + max(island.touching - island.bodies, 0) / LOOPS_PER_COST
    return fill * ((JOINTED_COST if island.jointed else 1) + ACTIVITY_COST * island.activity * fill)


cdef double turn_of_contact(Manifold* manifold, Collider* a, Collider* b,
                            bint is_pushed) noexcept nogil:
    """About how many radians its normal and its lever arms turn through in the step."""
    cdef V3 normal = widen(manifold.normal)
    cdef double reach = b.placed.shape.outer
    cdef double turn = max(a.travel.swing / a.placed.shape.outer, b.travel.swing / reach)
    cdef double slide = length(cross(b.travel.shift - a.travel.shift, normal))
    if slide < CONTACT_TURN * reach:
        return turn
    cdef Placed piece = a.placed
    if piece.kind == MESH and manifold.triangle >= 0:
        if piece.shape.triangles[manifold.triangle].bend < SMOOTH and not is_pushed:
            return turn
        piece = triangle_of(&a.placed, manifold.triangle)
    if is_pushed or (manifold.count < 3 and not has_face(&piece, normal)):
        return max(turn, slide / (reach + a.placed.radius))
    return turn


cdef inline double allowance_of(Island* island) noexcept nogil:
    """An island that has just lost much energy in an impact is allowed a larger error."""
    if island.jointed:
        return 1
    return 1 + max(island.recent_impact - IMPACT_SPEED, 0) / IMPACT_ALLOWANCE


cdef double error_of_contact(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    """The soft step makes a contact once a step, and follows it to first order."""
    manifold = &w.manifolds[constraint.index]
    a, b = &w.colliders[w.pairs[manifold.pair].a], &w.colliders[w.pairs[manifold.pair].b]
    cdef double turn = turn_of_contact(manifold, a, b, constraint.a >= 0) / CONTACT_TURN
    cdef double swing = a.travel.swing + b.travel.swing, closing = constraint.approach
    cdef double travel = (closing * w.clock.dt + swing) / inner_radius_of(&a.placed, &b.placed)
    # The point at which a rim touches runs round it, faster than the body turns.
    cdef double allowance = 1 if b.placed.kind == CYLINDER else allowance_of(island)
    cdef double error = max(turn / allowance, travel)
    island.activity += TURNING_ACTIVITY * min(turn * CONTACT_TURN / ACTIVE_TURN, 1)
    error = error * STALE_CONTACT_WEIGHT if error > 1 else 0
    if constraint.load <= 0 and constraint.gap < swing:
        closing += swing / w.clock.dt
    if island.jointed:  # a blow opens a soft joint by about its travel in a sub-step
        error = max(error, closing * SUBSTEP / JOINT_OPENING)
    if constraint.approach > IMPACT_SPEED and constraint.a < 0 and b.placed.kind > CAPSULE and (
            not w.body_slots[constraint.b].supported):
        error = max(error, STALE_CONTACT_WEIGHT)  # the landing may turn it onto another corner
    if (manifold.restitution > 0 and constraint.approach > BOUNCE_SPEED) or manifold.buried or (
            constraint.gap < -b.margin) or (
            b.placed.kind == MESH or (a.placed.kind == MESH and constraint.a >= 0)):
        return max(error, EXACTNESS_WORTH)
    return error


cdef double error_of_joint(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    """The soft step loses ω²·h of the speed of a joint's turn each second, and damps springs."""
    cdef V3 arm
    cdef double turn = 0
    joint = &w.joints[constraint.index]
    if joint.break_force + joint.break_torque > 0:
        return MOST_DIRECT_COST
    for r in range(joint.first_row + joint.locks, joint.first_row + joint.row_count):
        if (w.joint_rows[r].stiffness if w.joint_rows[r].law == SPRING else w.joint_rows[r].bounce):
            return MOST_DIRECT_COST
    for side in range(2):
        if joint.body[side] >= 0:
            body = &w.bodies[joint.body[side]]
            arm = joint.anchor[side] - body.local_center
            turn = max(turn, squared(cross(unrotate(body.orientation, body.spin), arm))
                       / max(squared(arm), body.inner * body.inner))
    return turn * SUBSTEP / JOINT_LOSS


cdef void measure_motion(World* w) noexcept nogil:
    """Finds the `motion_error` of each island that the direct solver could take."""
    for i in range(w.constraints.size()):
        constraint = &w.constraints[i]
        island = island_of(w, constraint)
        if direct_cost(island) >= MOST_DIRECT_COST:
            continue
        if island.joints == island.constraints:  # nothing that it touches takes energy from it
            island.motion_error = MOST_DIRECT_COST
        elif constraint.kind >= CONTACT_KINDS:
            island.motion_error = max(island.motion_error, error_of_joint(w, constraint, island))
        else:
            island.motion_error = max(island.motion_error, error_of_contact(w, constraint, island))


cdef bint choose_direct(Island* island) noexcept nogil:
    """Whether the direct solver is the cheaper way to be right, or the island stays with it."""
    cdef double allowance = allowance_of(island), cost = direct_cost(island)
    cdef double error = max(sqrt(island.worst_sag), island.motion_error)
    cdef bint is_moving = island.speed > SETTLING_SPEED
    cdef bint is_costly = cost > max(2 * error, HELD_COST)
    if min(error, MOST_DIRECT_COST) > cost:
        island.direct_steps = DIRECT_HOLD if allowance == 1 else 0
        return True
    if not (is_moving or island.is_loaded or island.jointed) and (
            error > 1 and cost < MOST_STANDING_COST):
        island.direct_steps = STANDING_STEPS
    elif allowance > 1 or (is_moving and is_costly):
        island.direct_steps = 0
    elif is_moving or (is_costly and island.speed > 0):
        island.direct_steps = max(island.direct_steps - 1, 0)
    return island.direct_steps > 0


cdef inline int next_multiplier(int multiplier) noexcept nogil:
    """The next of 1, 2, 3, 4, 6, 8, 12 ...: few levels, so that islands can share batches."""
    return multiplier + max(1, multiplier // (2 if multiplier & (multiplier - 1) == 0 else 3))


cdef double choose_multiplier(Island* island, double dt) noexcept nogil:
    """Sets the soft step's multiplier, and returns the one that was wanted.

    Sag falls with the square of the multiplier. The budget lets a larger island sag further. A
    sudden load is met at once, to within a factor of two.
    """
    cdef double sag = island.weighted_sag * inverse_or_zero(island.load)
    cdef double wanted = sqrt(sag / (1 + island.constraints / BUDGET_CONSTRAINTS))
    wanted = max(wanted, min(island.motion_error, JOINTED_COST) * island.jointed)
    cdef double mean = island.wanted_multiplier or wanted
    mean += (wanted - mean) * dt / (dt + MULTIPLIER_MEMORY)
    wanted = island.wanted_multiplier = max(mean, wanted / 2)
    cdef double kept = min(wanted * MULTIPLIER_HYSTERESIS, island.substep_multiplier)
    cdef int multiplier = 1
    while multiplier < min(max(wanted, kept), MOST_MULTIPLIER):
        multiplier = next_multiplier(multiplier)
    island.substep_multiplier = max(multiplier, min(island.min_multiplier, MOST_MULTIPLIER))
    return wanted


cdef void report_budget(World* w, int island, double shortfall) noexcept nogil:
    for slot in range(w.awake.size()):
        if w.body_slots[slot].island == island:
            note_shortfall(&w.workers[0], TOO_FEW_SUBSTEPS, w.awake[slot], shortfall)
            return


cdef void choose_solvers(World* w) noexcept nogil:
    measure_sag(w)
    measure_motion(w)
    for i in range(w.islands.size()):
        island = &w.islands[i]
        if island.constraints == 0:
            continue
        if choose_direct(island):
            island.substep_multiplier = 0
            continue
        shortfall = choose_multiplier(island, w.clock.dt) / island.substep_multiplier
        if shortfall > REPORTED_SHORTFALL:
            report_budget(w, i, shortfall)
