"""Builds the islands of a step by union-find, and packs them into batches for the solver.

An island is a set of dynamic bodies that constraints connect. A body that a constraint cannot push
does not connect islands. A batch is one large or directly solved island, or several small ones with
the same number of sub-steps, which together fill the SIMD lanes.
"""
from libc.math cimport ceil

from ...base.containers cimport Array, find_root
from ...base.prefetch cimport prefetch_record
from ...maths.linear cimport clamp, inverse_or_zero, length, narrow
from ...tuning cimport BASE_SUBSTEP, MAX_MULTIPLIER, MAX_SUBSTEPS, TIME_TOLERANCE
from ..records cimport BODY_MOTION_BYTES, DYNAMIC
from ..world cimport DIRECT_SOLVER, Batch, is_kinematic_end, kinematic_slot
from .couplings cimport join_coupled_bodies
from .solver_choice cimport choose_solvers

cdef enum:
    # Small islands share a batch of up to so many constraints, which fits in the cache.
    BATCH_CONSTRAINTS = 256
    # The widest SIMD on any machine. Batches must not depend on this machine's width.
    MAX_LANES = 8


cdef void fill_slots_job(void* context, int first, int last, int worker) noexcept nogil:
    """Fills a range of `w.body_slots` from their bodies, and starts each as a set of its own.

    The copies are made in parallel, so that the serial passes need not wait for each Body to load.
    """
    cdef World* w = <World*>context
    for slot in range(first, last):
        body, entry = &w.bodies[w.awake[slot]], &w.body_slots[slot]
        if slot + 8 < last:
            prefetch_record(&w.bodies[w.awake[slot + 8]], BODY_MOTION_BYTES)
        w.union_parents[slot] = slot if body.motion_type == DYNAMIC else -1
        entry.island = entry.dominant_index = -1
        narrow(entry.center, body.center)
        entry.supported = entry.jointed = entry.on_mesh = entry.squeezed = entry.unbalanced = False
        entry.mass, entry.inner_radius = inverse_or_zero(body.inverse_mass), body.inner_radius
        entry.speed, entry.impact_speed = length(body.velocity), body.impact_speed
        entry.wanted_multiplier, entry.direct_steps = body.wanted_multiplier, body.direct_steps
        entry.substep_multiplier = body.substep_multiplier
        entry.min_multiplier = min(max(body.min_multiplier, w.settings.min_multiplier),
                                   MAX_MULTIPLIER)


cdef void join_bodies(World* w) noexcept nogil:
    """Unites the two bodies of each constraint that pushes both. A set's root is its lowest slot.

    It also copies each dominant body, for the islands that it pushes.
    """
    w.body_slots.resize(w.awake.size())
    w.union_parents.resize(w.awake.size())
    w.pool.run(fill_slots_job, w, 0, w.awake.size(), 256)
    w.dominant_bodies.clear()
    cdef int* parents = w.union_parents.data()
    for i in range(w.constraints.size()):
        a, b = w.constraints[i].a, w.constraints[i].b
        if min(a, b) >= 0:
            a, b = find_root(parents, a), find_root(parents, b)
            parents[max(a, b)] = min(a, b)
        elif is_kinematic_end(a):
            slot = kinematic_slot(a)
            if w.body_slots[slot].dominant_index < 0 and parents[slot] >= 0:
                w.body_slots[slot].dominant_index = w.dominant_bodies.size()
                w.dominant_bodies.push_back(w.bodies[w.awake[slot]])


cdef void find_islands(World* w) noexcept nogil:
    """Creates an Island for each set of the union-find, and sums its bodies' state into it."""
    cdef Island* island
    join_bodies(w)
    join_coupled_bodies(w)
    w.islands.clear()
    for slot in range(w.awake.size()):  # a parent comes before its children, so is numbered by now
        entry, parent = &w.body_slots[slot], w.union_parents[slot]
        if parent < 0:
            continue
        if parent == slot:
            entry.island = w.islands.size()
            w.islands.emplace_back()
            island = &w.islands.back()
            island.first_slot, island.sleeper, island.was_direct = slot, -1, True
        else:
            entry.island = w.body_slots[parent].island
        island = &w.islands[entry.island]
        island.body_count += 1
        island.mass += entry.mass
        island.speed = max(island.speed, entry.speed)
        island.wanted_multiplier += entry.wanted_multiplier
        island.was_direct &= entry.substep_multiplier == DIRECT_SOLVER
        island.min_multiplier = max(island.min_multiplier, <int>entry.min_multiplier)
        island.substep_multiplier = max(island.substep_multiplier, <int>entry.substep_multiplier)
        island.direct_steps = max(island.direct_steps, <int>entry.direct_steps)
        island.impact_speed = max(island.impact_speed, entry.impact_speed)


cdef inline int end_of_run(World* w, int first) noexcept nogil:
    """Returns the end of the run of consecutive constraints that share the island of `first`.

    Constraints mostly follow others of their island, so they are sorted a run at a time.
    """
    cdef const int* islands = w.constraint_islands.data()
    cdef int end = first + 1, count = w.constraints.size()
    while end < count and islands[end] == islands[first]:
        end += 1
    return end


cdef inline void fill_run(int* places, int first, int end) noexcept nogil:
    """Writes the indices from `first` up to `end` into `places`."""
    for i in range(end - first):
        places[i] = first + i


cdef void list_island_constraints(World* w) noexcept nogil:
    """Sorts the constraints' indices by island into `w.island_constraints`, by a counting sort.

    It also turns each island's sum of `wanted_multiplier` into a mean.
    """
    cdef int first = 0, end
    w.constraint_islands.resize(w.constraints.size())
    w.island_constraints.resize(w.constraints.size())
    w.constraint_runs.assign(1, 0)
    for i in range(w.constraints.size()):
        w.constraint_islands[i] = w.body_slots[max(w.constraints[i].a, w.constraints[i].b)].island
    while w.constraint_runs.back() < w.constraints.size():
        end = end_of_run(w, w.constraint_runs.back())
        w.islands[w.constraint_islands[w.constraint_runs.back()]].constraint_count += (
            end - w.constraint_runs.back())
        w.constraint_runs.push_back(end)
    for i in range(w.islands.size()):
        island = &w.islands[i]
        first += island.constraint_count
        island.first_constraint = first  # counted down as its runs are dealt out
        island.wanted_multiplier /= island.body_count
    for r in range(w.constraint_runs.size() - 1, 0, -1):
        island = &w.islands[w.constraint_islands[w.constraint_runs[r - 1]]]
        island.first_constraint -= w.constraint_runs[r] - w.constraint_runs[r - 1]
        fill_run(w.island_constraints.data() + island.first_constraint, w.constraint_runs[r - 1],
                 w.constraint_runs[r])


cdef inline bint has_room(Batch* batch, Island* island) noexcept nogil:
    """Returns whether a small island may join a batch.

    Trees of joints are solved one to a lane, so a batch of them may grow further to fill its last
    bundle.
    """
    if island.tree_joint_count and batch.island_count % MAX_LANES:
        return batch.constraint_count < MAX_LANES * BATCH_CONSTRAINTS
    return batch.constraint_count + island.constraint_count <= BATCH_CONSTRAINTS


cdef int batch_for(World* w, Island* island, Array[int]* open_batches) noexcept nogil:
    """Returns the batch that an island goes into, which it creates if need be.

    Islands share a batch only if they are of one kind: the same multiplier, and alike in having
    joints and in having only trees of joints. `open_batches` has the batch that is being filled for
    each kind.
    """
    cdef bint contact_free = island.tree_joint_count == island.constraint_count
    cdef int kind = 3 * island.substep_multiplier + island.jointed + contact_free
    cdef bint direct = island.substep_multiplier == DIRECT_SOLVER
    while open_batches.size() <= kind:
        open_batches.push_back(-1)
    cdef int batch = open_batches[0][kind]
    if island.constraint_count < BATCH_CONSTRAINTS and not direct:
        if batch >= 0 and has_room(&w.batches[batch], island):
            return batch
        open_batches[0][kind] = w.batches.size()
    cdef double substeps = ceil(w.clock.dt / BASE_SUBSTEP * island.substep_multiplier
                                - TIME_TOLERANCE)
    w.batches.push_back(Batch(0, 0, 0, 0, 0, <int>clamp(substeps, 1, MAX_SUBSTEPS), island.jointed,
                              contact_free, direct))
    return w.batches.size() - 1


cdef void fill_batches(World* w) noexcept nogil:
    """Assigns each island with constraints left to solve to a batch, and reserves its ranges."""
    cdef int bodies = 0, constraints = 0
    w.batches.clear()
    w.open_batches.clear()
    for i in range(w.islands.size()):
        island = &w.islands[i]
        island.batch = -1
        if island.constraint_count and not joint_space_substeps(island):
            island.batch = batch_for(w, island, &w.open_batches)
            w.batches[island.batch].island_count += 1
            w.batches[island.batch].body_count += island.body_count
            w.batches[island.batch].constraint_count += island.constraint_count
    for i in range(w.batches.size()):
        batch = &w.batches[i]
        batch.first_body, batch.first_constraint = bodies, constraints
        bodies, constraints = bodies + batch.body_count, constraints + batch.constraint_count
        batch.body_count = batch.constraint_count = 0  # counted again as they are dealt out
    w.batch_bodies.resize(bodies)
    w.batch_constraints.resize(constraints)


cdef void build_islands(World* w) noexcept nogil:
    find_islands(w)
    list_island_constraints(w)


cdef void build_batches(World* w) noexcept nogil:
    choose_solvers(w)
    fill_batches(w)
    # Deal the bodies, and then the constraints, into their batches.
    w.free_bodies.clear()
    for slot in range(w.awake.size()):
        entry = &w.body_slots[slot]
        if entry.island < 0 or w.islands[entry.island].batch < 0:
            if entry.island < 0 or not w.islands[entry.island].constraint_count:
                w.free_bodies.push_back(slot)
            continue
        batch = &w.batches[w.islands[entry.island].batch]
        entry.solver_index = batch.body_count
        w.batch_bodies[batch.first_body + batch.body_count] = slot
        batch.body_count += 1
    for r in range(1, w.constraint_runs.size()):
        island = &w.islands[w.constraint_islands[w.constraint_runs[r - 1]]]
        if island.batch < 0:
            continue
        batch = &w.batches[island.batch]
        fill_run(w.batch_constraints.data() + batch.first_constraint + batch.constraint_count,
                 w.constraint_runs[r - 1], w.constraint_runs[r])
        batch.constraint_count += w.constraint_runs[r] - w.constraint_runs[r - 1]
