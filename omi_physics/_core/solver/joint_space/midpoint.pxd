# A sub-step of second order, for an articulation with strong dampers, friction or a closed limit.
#
# The mass matrix and the forces are taken at the middle of the sub-step, and the rows are implicit:
#
#     M(q + v·h/2)·a = −b(q + v·h/2, v + a·h/2) + Σ clamp(base − resistance·a, low, high)
#     q ← q + (v + θ·a·h)·h             v ← v + a·h
#
# A damper acts on the mean speed, v + θ·a·h. θ is 1/2 for a gentle one, and nears 1 for one that
# reaches its speed at once.
from libc.math cimport INFINITY, fabs, sqrt

from ...dynamics.records cimport FRICTION, LIMIT, ROTOR, SPRING, RowType
from ...maths.linear cimport length_sq
from ...tuning cimport JOINT_SLOP, TREE_FLUTTER
from .articulation cimport (HINGED, MAX_LINKS, WELDED, Articulation, Link, link_position,
                            triangle_row)
from .equations cimport (eliminate_coordinate, find_free_forces, find_link_loads, find_mass_matrix,
                         pose_links, solve_factored, start_factors)
from .tolerances cimport BLOCK_ACTIVE_SETS, MAX_ACTIVE_SETS, RIGID_ROW_DAMPING


cdef struct BoundedForce:  # a drive, friction, or a limit that its joint rests on
    Link* link
    RowType type
    double base, low, high  # N: the force if the joint keeps its speed, and its bounds
    double stiffness, damping  # N/m and N·s/m
    double force
    int held  # -1 or 1 if its force is held at the lower or the upper bound, and otherwise 0

cdef struct MidpointProblem:
    double h
    int row_count
    BoundedForce rows[3 * <int>MAX_LINKS]
    bint factored  # the articulation's factors are those for the rows that are now held
    # By coordinate: θ of its motion, and θ of its drives, which differs while they are all held.
    double weights[<int>MAX_LINKS]
    double drive_weights[<int>MAX_LINKS]


cdef inline int resting_side(const Link* link, const Articulation* art, double h) noexcept nogil:
    """Returns -1 or 1 if a joint rests on its lower or its upper limit, and otherwise 0."""
    if link.limit == NULL or link.limit.type != LIMIT or fabs(
            link.ratio * art.velocities[link.coordinate]) * h > JOINT_SLOP:
        return 0
    cdef double position = link_position(link, art.displacements)
    return -1 if position <= link.limit.low + JOINT_SLOP else (
        position >= link.limit.high - JOINT_SLOP)


cdef inline void add_bounded_force(MidpointProblem* problem, Link* link, RowType type, double base,
                                   double stiffness, double damping, double low,
                                   double high) noexcept nogil:
    """Adds a row. It begins held if its last force, which may be a float32, was at a bound."""
    cdef double last = link.forces[<int>type] * (1 + 1e-6)
    problem.rows[problem.row_count] = BoundedForce(link, type, base, low, high, stiffness, damping,
                                                   0, -1 if last <= low else last >= high)
    problem.row_count += 1


cdef inline void add_link_forces(MidpointProblem* problem, Articulation* art, Link* link,
                                 const double* middle) noexcept nogil:
    """Adds a joint's rows. `middle` has the displacements at the middle of the sub-step."""
    cdef int c = link.coordinate, side = resting_side(link, art, problem.h)
    cdef double speed = link.ratio * art.velocities[c], damping, target
    cdef double rigid = RIGID_ROW_DAMPING * art.masses[triangle_row(c) + c] / (
        problem.h * link.ratio * link.ratio)
    drive = link.drive
    if drive:
        damping = min(drive.damping, rigid)
        # A motor does not fight the limit that it has reached.
        target = 0 if side * drive.target_velocity > 0 else drive.target_velocity
        add_bounded_force(problem, link, SPRING,
                          drive.stiffness * (drive.low - link_position(link, middle))
                          + damping * (target - speed) + drive.feedforward,
                          drive.stiffness, damping, -drive.max_force, drive.max_force)
    if link.friction:
        add_bounded_force(problem, link, FRICTION, -rigid * speed, 0, rigid,
                          -link.friction.max_force, link.friction.max_force)
    if side:
        add_bounded_force(problem, link, LIMIT, -rigid * speed, 0, rigid,
                          0 if side < 0 else -INFINITY, INFINITY if side < 0 else 0)
    else:
        link.forces[<int>LIMIT] = 0


cdef inline double damper_weight(double resistance, double mass) noexcept nogil:
    """Returns θ for a damper c on a mass m, where `resistance` is c·h.

    With x = c·h/m, θ = 1/(1 − e⁻ˣ) − 1/x would make the sub-step exact. This rational function
    agrees with that at both ends, and never lets the speed overshoot.
    """
    if resistance == 0:
        return 0.5
    return 1 - mass * (resistance + 3 * mass) / (resistance * (resistance + 3 * mass)
                                                 + 6 * mass * mass)


cdef inline double drive_resistance(double stiffness, double damping, double weight,
                                    double h) noexcept nogil:
    """Returns the kg that a drive adds to its joint. Its spring is as implicit as its damper."""
    return h * (damping * weight + stiffness * h * (weight - 0.5))


cdef inline void factor_with_rows(MidpointProblem* problem, Articulation* art) noexcept nogil:
    """Factors the mass matrix together with the rotors' dampers and the rows that are not held.

    Each θ is chosen from its coordinate's pivot, which is the inertia that its damper meets.
    """
    # By coordinate: the damping of its rotors, of all its drives, and of its rigid rows that are
    # not held; and the damping and the stiffness of its drives that are not held.
    cdef double passive[<int>MAX_LINKS]
    cdef double driven[<int>MAX_LINKS]
    cdef double rigid[<int>MAX_LINKS]
    cdef double damping[<int>MAX_LINKS]
    cdef double stiffness[<int>MAX_LINKS]
    cdef double h = problem.h, mass, scale
    for c in range(art.coordinate_count):
        passive[c] = driven[c] = rigid[c] = damping[c] = stiffness[c] = 0
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.damping > 0:
            passive[link.coordinate] += link.ratio * link.ratio * link.damping
    for r in range(problem.row_count):
        row = &problem.rows[r]
        c, scale = row.link.coordinate, row.link.ratio * row.link.ratio
        if row.type == SPRING:
            driven[c] += scale * row.damping
            if not row.held:
                damping[c] += scale * row.damping
                stiffness[c] += scale * row.stiffness
        elif not row.held:
            rigid[c] += scale * row.damping
    start_factors(art)
    for c in range(art.coordinate_count - 1, -1, -1):
        mass = art.factors[triangle_row(c) + c]
        problem.weights[c] = problem.drive_weights[c] = damper_weight(
            h * (passive[c] + driven[c]), mass)
        if damping[c] < driven[c]:
            problem.weights[c] = damper_weight(h * (passive[c] + damping[c]), mass)
        eliminate_coordinate(
            art, c, h * (rigid[c] + passive[c] * problem.weights[c])
            + drive_resistance(stiffness[c], damping[c], problem.drive_weights[c], h))
    problem.factored = True


cdef inline bint update_held_rows(MidpointProblem* problem, const double* accelerations,
                                  bint only_first) noexcept nogil:
    """Sets the rows' forces, holds those that pass a bound, and frees those that would leave it.

    Returns whether any row changed.
    """
    cdef double resistance, wanted
    cdef int held
    for r in range(problem.row_count):
        row = &problem.rows[r]
        c, resistance = row.link.coordinate, row.damping * problem.h
        if row.type == SPRING:
            resistance = drive_resistance(row.stiffness, row.damping, problem.drive_weights[c],
                                          problem.h)
        wanted = row.base - resistance * row.link.ratio * accelerations[c]
        row.force = row.low if row.held < 0 else row.high if row.held else wanted
        if row.held:
            held = row.held if (wanted - row.force) * row.held >= 0 else 0
        else:
            held = -1 if wanted < row.low else wanted > row.high
        if held != row.held:
            row.held, problem.factored = held, False
            if only_first:
                break
    return not problem.factored


cdef inline bint solve_midpoint(MidpointProblem* problem, Articulation* art,
                                const double* velocities, double* accelerations) noexcept nogil:
    """Finds the accelerations, with b at `velocities`. Returns False if no active set fits."""
    cdef double forces[<int>MAX_LINKS]
    find_free_forces(art, velocities, forces)
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.damping > 0:
            forces[link.coordinate] -= (link.ratio * link.ratio * link.damping
                                        * art.velocities[link.coordinate])
    for solves in range(<int>MAX_ACTIVE_SETS):
        if not problem.factored:
            factor_with_rows(problem, art)
        for c in range(art.coordinate_count):
            accelerations[c] = forces[c]
        for r in range(problem.row_count):
            row = &problem.rows[r]
            accelerations[row.link.coordinate] += row.link.ratio * (
                row.low if row.held < 0 else row.high if row.held else row.base)
        solve_factored(art, accelerations)
        if not update_held_rows(problem, accelerations, solves >= BLOCK_ACTIVE_SETS):
            return True
    return False


cdef inline double flutter_excess(Articulation* art, double h) noexcept nogil:
    """Returns `h` over the longest sub-step in which no link would flutter, or 1 if it is less.

    A force F on an arm r from a hinge makes the inertia I there oscillate at √(F·r/I).
    """
    cdef double worst = 1, ratio
    for i in range(1, art.link_count):
        link = &art.links[i]
        hinge = &art.links[link.parent]
        while hinge != art.links and hinge.motion == WELDED:
            hinge = &art.links[hinge.parent]
        if hinge != art.links and hinge.motion == HINGED:
            ratio = (h * h * (2 / TREE_FLUTTER) * hinge.ratio * hinge.ratio
                     * art.inverse_pivots[hinge.coordinate])
            worst = max(worst, ratio * ratio * length_sq(link.load.force)
                        * length_sq(link.anchor - hinge.anchor))
    return 1 if worst == 1 else sqrt(sqrt(worst))


cdef inline double try_midpoint(Articulation* art, double h, double* accelerations, bint is_first,
                                double* displacements, double* velocities) noexcept nogil:
    """Finds the state after a sub-step `h`, and the links' loads at its middle.

    `accelerations` has those of the last sub-step, for the velocities at the middle, and is given
    the new ones. If it `is_first`, an extra solve finds them. Returns `h` over the longest sub-step
    that would be stable, if that is above 1.
    """
    cdef MidpointProblem problem
    problem.h, problem.row_count, problem.factored = h, 0, False
    for c in range(art.coordinate_count):
        displacements[c] = art.displacements[c] + h / 2 * art.velocities[c]
    pose_links(art, displacements)
    find_mass_matrix(art)
    for i in range(1, art.link_count):
        if art.links[i].motion != WELDED:
            add_link_forces(&problem, art, &art.links[i], displacements)
    if is_first and not solve_midpoint(&problem, art, art.velocities, accelerations):
        return INFINITY
    for c in range(art.coordinate_count):
        velocities[c] = art.velocities[c] + h / 2 * accelerations[c]
    if not solve_midpoint(&problem, art, velocities, accelerations):
        return INFINITY
    for r in range(problem.row_count):
        problem.rows[r].link.forces[<int>problem.rows[r].type] = problem.rows[r].force
    for c in range(art.coordinate_count):  # the mean velocities, for now
        velocities[c] = art.velocities[c] + h * problem.weights[c] * accelerations[c]
    for i in range(1, art.link_count):
        link = &art.links[i]
        if link.motion != WELDED:
            link.forces[<int>ROTOR] = -link.ratio * (link.armature * accelerations[link.coordinate]
                                                     + link.damping * velocities[link.coordinate])
    find_link_loads(art, displacements, accelerations)
    for c in range(art.coordinate_count):
        displacements[c] = art.displacements[c] + h * velocities[c]
        velocities[c] = art.velocities[c] + h * accelerations[c]
    return flutter_excess(art, h)
