"""The joint-space solver's entry point: steps the islands that are robots, or like them.

Such an island is trees of hinges, sliders and welds that are fixed to the ground and touch nothing.
Its joints' positions are then its whole state, and there are no locks to solve. The step is tried
on a copy. If that meets an impact, or needs too many sub-steps, the island is left as it was for
the other solvers. See "The joint-space solver" in docs/solver.md.

Read articulation.pxd first. The other files here are inline code, as they run for every link.
"""
from libc.math cimport INFINITY, ceil, fabs, sqrt

from ...base.prefetch cimport prefetch_record
from ...dynamics.islands.builder cimport mark_stepped
from ...dynamics.islands.constraint_list cimport leave_unsolved
from ...dynamics.records cimport BODY_COMMON_BYTES, Body, Joint, JointRow, Manifold, Wrench
from ...dynamics.world cimport IMMOVABLE, ConstraintRef, Island, coupled_mechanism, is_joint
from ...maths.linear cimport V3, length
from ...tuning cimport (BASE_SUBSTEP, FREE_TREE_ROTATION_LIMIT, JOINT_SLOP, LINEAR_SLOP,
                        MAX_SUBSTEPS, REJECTION_FACTOR, SUBSTEP_ANGLE, TIME_TOLERANCE)
from ..direct.system cimport keep_peak
from .articulation cimport (GROUND_LINK, HINGED, MAX_LINKS, ROW_TYPES, WELDED, Articulation, Link,
                            link_position)
from .equations cimport pose_links
from .loading cimport load_articulation
from .midpoint cimport resting_side, try_midpoint
from .runge_kutta cimport try_runge_kutta
from .storing cimport store_articulation
from .tolerances cimport (COORDINATE_COST, EXPLICIT_DAMPING, LINK_COST, LONGEST_JOINT_SUBSTEP,
                          RUNGE_KUTTA_ANGLE, SHORTEST_JOINT_SUBSTEP, STEADY_SPEED_CHANGE)

cdef enum:
    JOINT_SPACE_JOB_CONSTRAINTS = 128  # about how many constraints are worth a thread

cdef struct SubstepPlan:
    bint is_smooth  # it takes Runge-Kutta sub-steps, and not midpoint ones
    double rate  # the sub-steps a second that are needed however slowly the links rotate
    double rotation_limit  # rad in a sub-step


cdef inline double link_mobility(Body* body, bint rotates) noexcept nogil:
    """Returns a bound on a body's inverse mass, or its inverse moment about any axis."""
    cdef V3 inverse = body.inverse_moments
    return max(inverse.x, inverse.y, inverse.z) if rotates else body.inverse_mass


cdef inline double least_link_inertia(Articulation* art, Link* link) noexcept nogil:
    """Returns about the least inertia that a joint could meet: that of its bodies, if both were
    free, and of its rotor."""
    cdef double mobility = link_mobility(link.body, link.motion == HINGED)
    if link.parent != GROUND_LINK:
        mobility += link_mobility(art.links[link.parent].body, link.motion == HINGED)
    return link.armature + 1 / mobility


cdef inline SubstepPlan plan_joint_substeps(Articulation* art, double dt,
                                            int min_multiplier) noexcept nogil:
    """Chooses the method, and the sub-steps that the springs, the dampers and the caller need.

    A spring's rate is √(k/m), or k/c if that is lower, as an overdamped one creeps at k/c.
    """
    cdef double spring_rate = 0, joint_damping = 0, body_damping = 0  # all in 1/s
    cdef double mass, damping, stiffness
    cdef bint has_rigid_rows = False
    for i in range(1, art.link_count):
        link = &art.links[i]
        body = link.body
        body_damping = max(body_damping, body.angular_damping, body.linear_damping + (
            2 * body.drag * length(body.velocity) if body.drag > 0 else 0))
        has_rigid_rows |= link.friction != NULL or resting_side(link, art,
                                                                min(dt, BASE_SUBSTEP)) != 0
        damping = link.damping + (link.drive.damping if link.drive else 0)
        stiffness = link.drive.stiffness if link.drive else 0
        if damping + stiffness > 0:
            mass = least_link_inertia(art, link)
            joint_damping = max(joint_damping, damping / mass)
            if damping * damping < stiffness * mass:
                damping = sqrt(stiffness * mass)
            spring_rate = max(spring_rate, stiffness / damping)
    cdef double rate = max(min_multiplier / BASE_SUBSTEP if min_multiplier > 1 else 0,
                           body_damping / SUBSTEP_ANGLE, 1 / LONGEST_JOINT_SUBSTEP)
    if has_rigid_rows or joint_damping * min(dt, 2 * BASE_SUBSTEP) > EXPLICIT_DAMPING:
        return SubstepPlan(False, max(rate, spring_rate / SUBSTEP_ANGLE), FREE_TREE_ROTATION_LIMIT)
    return SubstepPlan(True, max(rate, spring_rate / RUNGE_KUTTA_ANGLE,
                                 joint_damping / EXPLICIT_DAMPING), RUNGE_KUTTA_ANGLE)


cdef inline bint is_within_limits(Articulation* art, const double* displacements) noexcept nogil:
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.limit != NULL and not (link.limit.low - JOINT_SLOP
                                       <= link_position(link, displacements)
                                       <= link.limit.high + JOINT_SLOP):
            return False
    return True


cdef inline bint may_touch_limit(Articulation* art, double h, const double* displacements,
                                 const double* velocities) noexcept nogil:
    """Whether a joint passes a limit in a sub-step that ends in this state, if only for a time."""
    cdef double before, after, turn
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.limit:
            before, after = art.velocities[link.coordinate], velocities[link.coordinate]
            if before * after < 0:
                turn = (link_position(link, art.displacements)
                        + link.ratio * h / 2 * before * before / (before - after))
                if not link.limit.low - JOINT_SLOP <= turn <= link.limit.high + JOINT_SLOP:
                    return True
    return not is_within_limits(art, displacements)


cdef inline void accept_joint_substep(Articulation* art, double h, const double* displacements,
                                      const double* velocities) noexcept nogil:
    """Takes the state at the end of a sub-step, and adds its results to the step's totals."""
    for c in range(art.coordinate_count):
        art.displacements[c], art.velocities[c] = displacements[c], velocities[c]
    for i in range(1, art.link_count):
        link = &art.links[i]
        link.total_load = Wrench(link.total_load.force + link.load.force * h,
                                 link.total_load.torque + link.load.torque * h)
        keep_peak(&link.peak_load, link.load)
        link.rotation_vector = link.rotation_vector + link.spin * h
        for k in range(<int>ROW_TYPES):
            link.impulses[k] += link.forces[k] * h


cdef inline bint is_steady_for(Articulation* art, const double* accelerations,
                               double h) noexcept nogil:
    """Whether every joint would nearly keep its speed for `h`."""
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.motion != WELDED and (fabs(link.ratio * accelerations[link.coordinate]) * h
                                      > STEADY_SPEED_CHANGE):
            return False
    return True


cdef int advance_articulation(Articulation* art, double dt, int min_multiplier) noexcept nogil:
    """Advances the coordinates by `dt`. Returns the number of sub-steps, or 0 if it gave up."""
    cdef double displacements[<int>MAX_LINKS]
    cdef double velocities[<int>MAX_LINKS]
    cdef double accelerations[<int>MAX_LINKS]
    cdef SubstepPlan plan = plan_joint_substeps(art, dt, min_multiplier)
    cdef double remaining = dt, rotation_rate = sqrt(art.rotation_rate_sq), rate, count, h, excess
    cdef double max_rate = min(max(1 / SHORTEST_JOINT_SUBSTEP, 2 / dt), MAX_SUBSTEPS / dt)
    cdef int substeps = 0
    cdef bint accepted = False  # the last try
    cdef bint is_long  # a midpoint sub-step that may be longer than BASE_SUBSTEP
    while remaining > 0:
        rate = max(plan.rate, rotation_rate / plan.rotation_limit)
        is_long = accepted and not plan.is_smooth and rate < 1 / BASE_SUBSTEP and is_steady_for(
            art, accelerations, min(remaining, 1 / rate))
        if not (plan.is_smooth or is_long):
            rate = max(rate, 1 / BASE_SUBSTEP)
        if not rate <= max_rate:
            return 0
        count = max(ceil(remaining * rate - TIME_TOLERANCE), 1)
        h = remaining / count
        if plan.is_smooth:
            excess = try_runge_kutta(art, h, displacements, velocities)
        else:
            excess = try_midpoint(art, h, accelerations, not accepted, displacements, velocities)
        if not excess < INFINITY:
            return 0
        rotation_rate = sqrt(art.rotation_rate_sq)
        accepted = excess <= 1 and h * rotation_rate <= REJECTION_FACTOR * plan.rotation_limit
        if is_long and not is_steady_for(art, accelerations, h):
            plan.rate, accepted = 1 / BASE_SUBSTEP, False
        elif not accepted:
            plan.rate = max(plan.rate, 1.1 * excess / h)  # with a margin, so that the next holds
        elif may_touch_limit(art, h, displacements, velocities):
            return 0
        else:
            accept_joint_substep(art, h, displacements, velocities)
            remaining, substeps = remaining - h if count > 1 else 0, substeps + 1
    return substeps


cdef inline double link_travel(World* w, Articulation* art, int end) noexcept nogil:
    """Returns how many metres the step may move the surface at one end of a ConstraintRef."""
    if end == IMMOVABLE:
        return 0
    link = &art.links[w.body_slots[end].solver_index]
    return (length(link.center - (link.body.center - art.origin))
            + length(link.rotation_vector) * link.body.outer_radius)


cdef inline double least_gap(World* w, ConstraintRef* contact) noexcept nogil:
    cdef Manifold* manifold = &w.manifolds[contact.index]
    cdef double gap = INFINITY
    for i in range(manifold.count):
        gap = min(gap, manifold.points[i].separation)
    return gap


cdef bint contacts_stay_open(World* w, Articulation* art, const int* members,
                             int count) noexcept nogil:
    """Whether the step that was found leaves a gap at each of the island's speculative contacts."""
    pose_links(art, art.displacements)
    for i in range(count):
        contact = &w.constraints[members[i]]
        if not (least_gap(w, contact) - link_travel(w, art, contact.a)
                - link_travel(w, art, contact.b) > LINEAR_SLOP):
            return False
    return True


cdef inline bint is_cheaper_in_joint_space(World* w, const int* members, int count) noexcept nogil:
    """Compares the costs of some joints here and in the tree solver, which takes no couplings."""
    cdef int rows_sq = 0, moving = 0
    for i in range(count):
        index = w.constraints[members[i]].index
        if coupled_mechanism(w, index) >= 0:
            return True
        rows_sq += w.joints[index].row_count * w.joints[index].row_count
        moving += w.joints[index].lock_count < 6
    return 25 * count * (LINK_COST + COORDINATE_COST * moving) <= rows_sq


cdef void try_island_in_joint_space(World* w, Island* island, int worker) noexcept nogil:
    cdef Articulation art
    cdef const int* members = w.island_constraints.data() + island.first_constraint
    cdef int contacts = island.constraint_count - island.body_count, substeps
    for i in range(contacts):
        contact = &w.constraints[members[i]]
        if is_joint(contact) or contact.a < IMMOVABLE or contact.load > 0 or (
                contact.gap <= LINEAR_SLOP):
            return
    if not (is_cheaper_in_joint_space(w, members + contacts, island.body_count)
            and load_articulation(w, &art, members + contacts, island.body_count)
            and is_within_limits(&art, art.displacements)):
        return
    substeps = advance_articulation(&art, w.clock.dt, island.min_multiplier)
    if not substeps or (contacts and not contacts_stay_open(w, &art, members, contacts)):
        return
    for i in range(contacts):
        leave_unsolved(w, &w.manifolds[w.constraints[members[i]].index])
    island.jointed, island.substep_multiplier, island.direct_steps = True, 1, 0
    store_articulation(w, &art, worker)
    mark_stepped(island, substeps)


cdef inline bint has_a_joint_for_each_body(World* w, Island* island) noexcept nogil:
    """Whether an island is small enough, and has at least the joints that fixed trees would.

    An island lists its contacts before its joints.
    """
    return island.body_count <= min(island.constraint_count, <int>MAX_LINKS) and is_joint(
        &w.constraints[w.island_constraints[island.first_constraint + island.constraint_count
                                            - island.body_count]])


cdef inline void prefetch_links(World* w, Island* island, bint of_rows) noexcept nogil:
    """Prefetches an island's joints and bodies, or the rows of joints that have been prefetched."""
    cdef int end = island.first_constraint + island.constraint_count
    for i in range(end - island.body_count if has_a_joint_for_each_body(w, island) else end, end):
        constraint = &w.constraints[w.island_constraints[i]]
        joint = &w.joints[constraint.index]
        if of_rows:
            prefetch_record(&w.joint_rows[joint.first_row], joint.row_count * sizeof(JointRow))
        else:
            prefetch_record(joint, sizeof(Joint))
            prefetch_record(&w.bodies[w.awake[max(constraint.a, constraint.b)]], BODY_COMMON_BYTES)


cdef void joint_space_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for i in range(first, last):
        if has_a_joint_for_each_body(w, &w.islands[i]):
            for ahead in range(1, min(3, last - i)):
                prefetch_links(w, &w.islands[i + ahead], ahead == 1)
            try_island_in_joint_space(w, &w.islands[i], worker)


cdef void step_in_joint_space(World* w) noexcept nogil:
    cdef int islands = w.islands.size()
    cdef int jobs = w.constraints.size() // <int>JOINT_SPACE_JOB_CONSTRAINTS + 1
    if not w.constraints.empty() and is_joint(&w.constraints.back()):
        w.pool.run(joint_space_job, w, 0, islands, islands // jobs + 1)
