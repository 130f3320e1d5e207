"""Groups the awake bodies into islands, and packs those into batches."""
from libc.math cimport ceil

from ..maths.containers cimport Array, prefetch
from ..maths.linear cimport clamp, inverse_or_zero, length
from ..tuning cimport MOST_SUBSTEPS, SAME_TIME, SUBSTEP
from .records cimport DYNAMIC
from .state cimport GROUND, Batch, BodySlot, Island
from .substep_control cimport choose_solvers, island_of

cdef enum:
    BATCH_CONSTRAINTS = 256  # small islands share a batch up to this, which fits in the cache


cdef inline int root_of(BodySlot* slots, int slot) noexcept nogil:
    while slots[slot].island != slot:
        slots[slot].island = slots[slots[slot].island].island
        slot = slots[slot].island
    return slot


cdef void join_bodies(World* w) noexcept nogil:
    """Runs the union-find, and copies each dominant body for the islands that it pushes."""
    w.body_slots.resize(w.awake.size())
    w.dominant_bodies.clear()
    cdef BodySlot* slots = w.body_slots.data()
    for slot in range(w.awake.size()):
        own = &slots[slot]
        own.island, own.copy = slot, -1
        own.supported = own.jointed = own.on_mesh = own.squeezed = own.unbalanced = False
    for i in range(w.constraints.size()):
        a, b = w.constraints[i].a, w.constraints[i].b
        if min(a, b) >= 0:
            a, b = root_of(slots, a), root_of(slots, b)
            slots[max(a, b)].island = min(a, b)
        elif a < GROUND and slots[-2 - a].copy < 0 and w.bodies[w.awake[-2 - a]].mode == DYNAMIC:
            slots[-2 - a].copy = w.dominant_bodies.size()
            w.dominant_bodies.push_back(w.bodies[w.awake[-2 - a]])


cdef void find_islands(World* w) noexcept nogil:
    cdef Island* island
    join_bodies(w)
    w.islands.clear()
    for slot in range(w.awake.size()):  # a parent comes before its children, so is numbered by now
        body, own = &w.bodies[w.awake[slot]], &w.body_slots[slot]
        if slot + 8 < w.awake.size():
            prefetch(&w.bodies[w.awake[slot + 8]])
        if body.mode != DYNAMIC:
            own.island = -1
            continue
        if own.island == slot:
            own.island = w.islands.size()
            w.islands.emplace_back()
            w.islands.back().sleeper, w.islands.back().was_direct = -1, True
        else:
            own.island = w.body_slots[own.island].island
        island = &w.islands[own.island]
        own.mass, own.inner_radius = inverse_or_zero(body.inverse_mass), body.inner
        island.bodies += 1
        island.mass += own.mass
        island.speed = max(island.speed, length(body.velocity))
        island.wanted_multiplier += (body.wanted_multiplier
                                     - island.wanted_multiplier) / island.bodies
        island.was_direct &= body.substep_multiplier == 0
        island.min_multiplier = max(island.min_multiplier, body.min_multiplier,
                                    w.settings.min_multiplier)
        island.substep_multiplier = max(island.substep_multiplier, <int>body.substep_multiplier)
        island.direct_steps = max(island.direct_steps, <int>body.direct_steps)
        island.recent_impact = max(island.recent_impact, body.recent_impact)


cdef int batch_for(World* w, Island* island, Array[int]* filling) noexcept nogil:
    """`filling` has the batch that takes small islands, by their multiplier and their joints."""
    cdef int kind = 2 * island.substep_multiplier + island.jointed
    cdef bint direct = island.substep_multiplier == 0
    while filling.size() <= kind:
        filling.push_back(-1)
    cdef int batch = filling[0][kind]
    if batch >= 0 and w.batches[batch].constraints + island.constraints <= BATCH_CONSTRAINTS:
        return batch
    if island.constraints < BATCH_CONSTRAINTS and not direct:
        filling[0][kind] = w.batches.size()
    cdef double substeps = ceil(w.clock.dt / SUBSTEP * island.substep_multiplier - SAME_TIME)
    w.batches.push_back(Batch(0, 0, 0, 0, <int>clamp(substeps, 1, MOST_SUBSTEPS),
                              island.jointed, direct))
    return w.batches.size() - 1


cdef void fill_batches(World* w) noexcept nogil:
    cdef int bodies = 0, constraints = 0
    w.batches.clear()
    w.chain_head.clear()
    for i in range(w.islands.size()):
        island = &w.islands[i]
        island.batch = batch_for(w, island, &w.chain_head) if island.constraints else -1
        if island.batch >= 0:
            w.batches[island.batch].bodies += island.bodies
            w.batches[island.batch].constraints += island.constraints
    for i in range(w.batches.size()):
        batch = &w.batches[i]
        batch.first_body, batch.first_constraint = bodies, constraints
        bodies, constraints = bodies + batch.bodies, constraints + batch.constraints
        batch.bodies = batch.constraints = 0  # counted again as they are dealt out
    w.batch_bodies.resize(bodies)
    w.batch_constraints.resize(constraints)


cdef void plan_step(World* w) noexcept nogil:
    find_islands(w)
    choose_solvers(w)
    fill_batches(w)
    w.fliers.clear()
    for slot in range(w.awake.size()):
        own = &w.body_slots[slot]
        if own.island < 0 or w.islands[own.island].batch < 0:
            w.fliers.push_back(slot)
            continue
        batch = &w.batches[w.islands[own.island].batch]
        own.row, w.batch_bodies[batch.first_body + batch.bodies] = batch.bodies, slot
        batch.bodies += 1
    for i in range(w.constraints.size()):
        batch = &w.batches[island_of(w, &w.constraints[i]).batch]
        w.batch_constraints[batch.first_constraint + batch.constraints] = i
        batch.constraints += 1
