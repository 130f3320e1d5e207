"""Chooses each island's solver and, for the soft step, its number of sub-steps.

An island goes to the direct solver if that costs less than the sub-steps that the soft step would
need. error_estimates.pyx gives both as multipliers. See "Choosing the solver" in docs/solver.md.
"""
from libc.math cimport sqrt

from ...base.containers cimport Array
from ...maths.linear cimport inverse_or_zero
from ...tuning cimport (ARRIVAL_PAIR_COST, BUDGET_CONSTRAINTS, CONTACT_FREE_JOINTS,
                        DIRECT_HOLD_STEPS, EQUILIBRIUM_STEPS, JOINTED_COST, JOINT_COST,
                        MAX_DIRECT_COST, MAX_EQUILIBRIUM_COST, MAX_HOLD_COST, MAX_MULTIPLIER,
                        MOVING_COST, MOVING_JOINT_COST, MOVING_SPEED, MULTIPLIER_HYSTERESIS,
                        MULTIPLIER_MEMORY, REPORTED_SHORTFALL, SETTLING_SPEED, TREE_SAG_WEIGHT)
from ..records cimport TOO_FEW_SUBSTEPS
from ..world cimport DIRECT_SOLVER, Island, note_accuracy_limit
from .builder cimport joint_space_substeps
from .error_estimates cimport (all_joints_in_trees, base_direct_cost, error_allowance,
                               measure_motion, measure_sag)

cdef enum:
    CHUNK_CONSTRAINTS = 512  # constraints of a large island that are measured as one job

cdef struct IslandChunks:  # the parallel measurement of one large island
    World* w
    const int* members  # the indices of its constraints
    Array[Island] totals  # a copy of the island for each chunk to add to
    bint of_motion  # the pass is `measure_motion`, not `measure_sag`


cdef double direct_cost(Island* island) noexcept nogil:
    """Returns `base_direct_cost`, adjusted for the island's speed and its trees of joints.

    The direct solver gains less where the soft step solves the joints exactly too.
    """
    cdef double cost = base_direct_cost(island), moving = min(island.speed / MOVING_SPEED, 1)
    if not island.jointed and island.body_count > 1:
        cost += MOVING_COST * moving + ARRIVAL_PAIR_COST * island.activity * island.activity
    if not all_joints_in_trees(island) or cost >= MAX_DIRECT_COST:
        return cost
    if island.joint_count == island.constraint_count:
        cost = 1 + (island.joint_count / CONTACT_FREE_JOINTS) * (island.joint_count
                                                                 / CONTACT_FREE_JOINTS)
    else:
        cost += island.largest_tree * (JOINT_COST + MOVING_JOINT_COST * moving)
    return min(cost, MAX_DIRECT_COST - 1)


cdef bint choose_direct(Island* island) noexcept nogil:
    """Returns whether an island takes the direct solver in this step, and updates `direct_steps`.

    It does if its error is above the cost, or while it is held there from an earlier step.
    """
    cdef double allowance = error_allowance(island), cost = direct_cost(island)
    # Sag falls with the square of the multiplier.
    cdef double error = max(sqrt(island.worst_sag), island.motion_error, island.tree_multiplier)
    cdef bint is_moving = island.speed > SETTLING_SPEED
    cdef bint is_expensive = cost > max(2 * error, MAX_HOLD_COST)
    cdef bint had_recent_impact = allowance > 1  # an allowance is never below 1
    if min(error, MAX_DIRECT_COST) > cost:
        island.direct_steps = 0 if had_recent_impact else DIRECT_HOLD_STEPS
        return True
    # The soft step would do. The rest decides whether the island is held on the direct solver.
    if not (is_moving or island.is_loaded
            or island.jointed) and (error > 1 and cost < MAX_EQUILIBRIUM_COST):
        # It was just put down at rest, and the direct solver finds the forces that hold it there.
        island.direct_steps = EQUILIBRIUM_STEPS
    elif island.tree_joint_count == island.constraint_count and 2 * island.tree_multiplier < cost:
        island.direct_steps = 0  # both are RATTLE here, so the change is no jolt
    elif had_recent_impact or (is_moving and is_expensive):
        island.direct_steps = 0  # a jolt is lost in the motion, or the hold costs too much
    elif is_moving or (is_expensive and island.speed > 0):
        island.direct_steps = max(island.direct_steps - 1, 0)  # the hold runs down while it moves
    return island.direct_steps > 0


cdef inline int next_multiplier(int multiplier) noexcept nogil:
    """Returns the next of 1, 2, 3, 4, 6, 8, 12... With few levels, islands can share batches."""
    return multiplier + max(1, multiplier // (2 if multiplier & (multiplier - 1) == 0 else 3))


cdef double choose_multiplier(Island* island, double dt) noexcept nogil:
    """Sets an island's multiplier for the soft step, and returns the one that it wanted.

    Sag falls with the square of the multiplier, and the budget lets a larger island sag further:

        wanted = √(mean sag / (1 + constraints / BUDGET_CONSTRAINTS))

    That is averaged over time, but a sudden load is met at once, to within a factor of two.
    """
    cdef double sag = island.weighted_sag * inverse_or_zero(island.load)
    if all_joints_in_trees(island):
        sag *= TREE_SAG_WEIGHT
    cdef double wanted = sqrt(sag / (1 + island.constraint_count / BUDGET_CONSTRAINTS))
    if island.joint_count > island.tree_joint_count:
        # A loop gets sub-steps for its motion, up to the least that the direct solver would cost.
        wanted = max(wanted, min(island.motion_error, JOINTED_COST))
    cdef double mean = island.wanted_multiplier or wanted
    mean += (wanted - mean) * dt / (dt + MULTIPLIER_MEMORY)
    wanted = island.wanted_multiplier = max(mean, wanted / 2)
    wanted = max(wanted, island.tree_multiplier)
    cdef double kept = min(wanted * MULTIPLIER_HYSTERESIS, island.substep_multiplier)
    cdef int multiplier = 1
    while multiplier < min(max(wanted, kept), MAX_MULTIPLIER):
        multiplier = next_multiplier(multiplier)
    island.substep_multiplier = max(multiplier, island.min_multiplier)
    return wanted


cdef void choose_solver(World* w, Island* island, int worker) noexcept nogil:
    """Chooses for one measured island, and notes an accuracy limit if it gets too few sub-steps."""
    if choose_direct(island):
        island.substep_multiplier = DIRECT_SOLVER
        return
    cdef double shortfall = choose_multiplier(island, w.clock.dt) / island.substep_multiplier
    if shortfall > REPORTED_SHORTFALL:
        note_accuracy_limit(&w.workers[worker], TOO_FEW_SUBSTEPS, w.awake[island.first_slot],
                            shortfall)


cdef void choose_for_small_islands_job(void* context, int first, int last,
                                       int worker) noexcept nogil:
    """Measures and chooses for those of a range of islands that fit in one chunk."""
    cdef World* w = <World*>context
    for i in range(first, last):
        island = &w.islands[i]
        if 0 < island.constraint_count <= CHUNK_CONSTRAINTS and not joint_space_substeps(island):
            members = w.island_constraints.data() + island.first_constraint
            measure_sag(w, members, island.constraint_count, island)
            measure_motion(w, members, island.constraint_count, island)
            choose_solver(w, island, worker)


cdef void measure_chunks_job(void* context, int first, int last, int worker) noexcept nogil:
    """Runs one pass of measurement on a range of chunks, each into its own copy of the island."""
    cdef IslandChunks* chunks = <IslandChunks*>context
    cdef Island totals
    for i in range(first, last):
        totals = chunks.totals[i]
        count = min(totals.constraint_count - i * <int>CHUNK_CONSTRAINTS, <int>CHUNK_CONSTRAINTS)
        if chunks.of_motion:
            measure_motion(chunks.w, chunks.members + i * <int>CHUNK_CONSTRAINTS, count, &totals)
        else:
            measure_sag(chunks.w, chunks.members + i * <int>CHUNK_CONSTRAINTS, count, &totals)
        chunks.totals[i] = totals


cdef void add_chunk(Island* island, const Island* chunk, const Island* before) noexcept nogil:
    """Adds one chunk's measurements to the island. The chunk began as a copy of `before`."""
    island.touching_count += chunk.touching_count - before.touching_count
    island.joint_count += chunk.joint_count - before.joint_count
    island.tree_joint_count += chunk.tree_joint_count - before.tree_joint_count
    island.activity += chunk.activity - before.activity
    island.load += chunk.load - before.load
    island.weighted_sag += chunk.weighted_sag - before.weighted_sag
    island.jointed |= chunk.jointed
    island.keep_awake |= chunk.keep_awake
    island.is_loaded |= chunk.is_loaded
    island.largest_tree = max(island.largest_tree, chunk.largest_tree)
    island.worst_sag = max(island.worst_sag, chunk.worst_sag)
    island.motion_error = max(island.motion_error, chunk.motion_error)
    island.tree_multiplier = max(island.tree_multiplier, chunk.tree_multiplier)
    island.impact_speed = max(island.impact_speed, chunk.impact_speed)


cdef void choose_for_large_island(World* w, Island* island) noexcept nogil:
    """Measures a large island in parallel chunks, and chooses its solver.

    The chunks are the same for any number of threads, and so is the rounding of their sums.
    """
    cdef IslandChunks chunks
    cdef Island before
    chunks.w, chunks.members = w, w.island_constraints.data() + island.first_constraint
    for of_motion in range(2):
        before, chunks.of_motion = island[0], of_motion
        chunks.totals.assign((island.constraint_count - 1) // <int>CHUNK_CONSTRAINTS + 1, before)
        w.pool.run(measure_chunks_job, &chunks, 0, chunks.totals.size(), 1)
        for i in range(chunks.totals.size()):
            add_chunk(island, &chunks.totals[i], &before)
    choose_solver(w, island, 0)


cdef void choose_solvers(World* w) noexcept nogil:
    cdef int islands = w.islands.size(), chunks = w.constraints.size() // <int>CHUNK_CONSTRAINTS + 1
    w.pool.run(choose_for_small_islands_job, w, 0, islands, islands // chunks + 1)
    for i in range(islands):
        if w.islands[i].constraint_count > CHUNK_CONSTRAINTS and not joint_space_substeps(
                &w.islands[i]):
            choose_for_large_island(w, &w.islands[i])
