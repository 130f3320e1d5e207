"""Decides how each island is solved, from the error that the soft step would make on it.

That error is given as the factor by which the sub-step would have to shrink. An island goes to the
direct solver where that costs less than so many sub-steps. See docs/solver.md.
"""
from libc.math cimport sqrt

from ..collision.convex cimport inner_radius_of
from ..collision.features cimport has_face
from ..maths.linear cimport V3, cross, inverse_or_zero, length, widen
from ..shapes.shape cimport MESH, PLANE
from .records cimport TOO_FEW_SUBSTEPS, Collider, Manifold
from .state cimport CONTACT_KINDS, GROUND, BodySlot, note_shortfall

include "../tuning.pxi"
include "../control_tuning.pxi"


cdef inline double sag_of(ConstraintRef* constraint, BodySlot* one, BodySlot* two,
                          double load) noexcept nogil:
    """How far its spring yields under the load at a multiplier of 1, over the tolerance."""
    cdef double frequency = CONTACT_STIFFNESS / SUBSTEP, inverse_mass = inverse_or_zero(one.mass)
    if constraint.kind >= CONTACT_KINDS:
        frequency = JOINT_STIFFNESS / SUBSTEP
    elif one == two:
        frequency *= 2
    if one != two:
        inverse_mass += inverse_or_zero(two.mass)
    return load * inverse_mass / (frequency * frequency * min(
        SAG_SHARE * min(one.inner_radius, two.inner_radius), MOST_SAG))


cdef void measure_sag(World* w) noexcept nogil:
    cdef double gravity = max(length(w.settings.gravity), USUAL_GRAVITY), load, sag
    for i in range(w.constraints.size()):
        constraint = &w.constraints[i]
        one = &w.body_slots[max(constraint.a, constraint.b)]
        other_end = min(constraint.a, constraint.b)
        two = &w.body_slots[other_end] if other_end >= 0 else one
        island, load = &w.islands[one.island], constraint.load
        island.constraints += 1
        island.touching += constraint.gap < min(one.inner_radius, two.inner_radius)
        island.jointed |= constraint.kind >= CONTACT_KINDS
        island.keep_awake |= other_end < GROUND
        island.recent_impact = max(island.recent_impact, constraint.approach)
        if load > 0:
            one.supported = two.supported = True
        elif load < 0:  # new: the heavier may come to rest on the lighter
            load = max(one.mass, two.mass) * gravity
        sag = sag_of(constraint, one, two, load)
        island.load += load
        island.weighted_sag += load * sag
        if constraint.load < 0:  # and so may all the rest
            sag = sag_of(constraint, one, two, island.mass * gravity)
        island.worst_sag = max(island.worst_sag, sag)
        if other_end < 0 and constraint.kind < CONTACT_KINDS:
            one.on_mesh |= w.manifolds[constraint.index].triangle >= 0


cdef inline double direct_cost(Island* island) noexcept nogil:
    """The cost of solving it directly, over that of the soft step. Loops fill the matrix in."""
    return 1 + max(island.touching - island.bodies, 0) / LOOPS_PER_COST


cdef double turn_of_contact(Manifold* manifold, Collider* a, Collider* b,
                            bint is_pushed) noexcept nogil:
    """About how many radians its normal and its lever arms turn through in the step."""
    cdef V3 normal = widen(manifold.normal)
    cdef double reach = b.placed.shape.outer
    cdef double turn = max(a.travel.swing / a.placed.shape.outer, b.travel.swing / reach)
    cdef double slide = length(cross(b.travel.shift - a.travel.shift, normal))
    if a.placed.kind == MESH or a.placed.kind == PLANE or slide < CONTACT_TURN * reach:
        return turn
    if is_pushed or not has_face(&a.placed, normal):
        return max(turn, slide / (reach + a.placed.radius))
    return turn


cdef void measure_motion(World* w) noexcept nogil:
    """Looks for what contacts that are made once a step cannot follow."""
    cdef double travel
    for i in range(w.constraints.size()):
        constraint = &w.constraints[i]
        island = island_of(w, constraint)
        if island.jointed or island.needs_direct or direct_cost(island) > DIRECT_WORTH:
            continue
        manifold = &w.manifolds[constraint.index]
        a, b = &w.colliders[w.pairs[manifold.pair].a], &w.colliders[w.pairs[manifold.pair].b]
        island.turn = max(island.turn, turn_of_contact(manifold, a, b, constraint.a >= 0))
        travel = constraint.approach * w.clock.dt + a.travel.swing + b.travel.swing
        island.needs_direct = (travel > inner_radius_of(&a.placed, &b.placed)
                               or b.placed.kind == MESH or manifold.buried > 0
                               or (a.placed.kind == MESH and constraint.a >= 0)
                               or (manifold.restitution > 0 and constraint.approach > BOUNCE_SPEED))


cdef bint choose_direct(Island* island) noexcept nogil:
    """An island that has just lost much energy in an impact is allowed a larger error."""
    cdef double allowance = 1 + max(island.recent_impact - IMPACT_SPEED, 0) / IMPACT_ALLOWANCE
    cdef double error = min(max(sqrt(island.worst_sag / min(allowance, MOST_SAG_ALLOWANCE)),
                                island.turn / (CONTACT_TURN * allowance)), DIRECT_WORTH)
    if island.jointed or island.needs_direct:
        error = DIRECT_WORTH
    if error > direct_cost(island):
        island.direct_steps = DIRECT_HOLD if allowance == 1 else 0
        return True
    if allowance > 1 or 2 * max(error, 1) < direct_cost(island):
        island.direct_steps = 0
    island.direct_steps = max(island.direct_steps - 1, 0)
    return island.direct_steps > 0


cdef inline int next_multiplier(int multiplier) noexcept nogil:
    """The next of 1, 2, 3, 4, 6, 8, 12 ...: few levels, so that islands can share batches."""
    return multiplier + max(1, multiplier // (2 if multiplier & (multiplier - 1) == 0 else 3))


cdef double choose_multiplier(Island* island) noexcept nogil:
    """Sets the soft step's multiplier, and returns the one that was wanted.

    Sag falls with the square of the multiplier. The budget lets a larger island sag further.
    """
    cdef double sag = island.weighted_sag * inverse_or_zero(island.load)
    cdef double wanted = sqrt(sag / (1 + island.constraints / BUDGET_CONSTRAINTS))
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
        shortfall = choose_multiplier(island) / island.substep_multiplier
        if shortfall > REPORTED_SHORTFALL:
            report_budget(w, i, shortfall)
