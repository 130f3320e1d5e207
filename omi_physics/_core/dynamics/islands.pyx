from libc.math cimport INFINITY, ceil, sqrt
from libc.string cimport memset

from ..maths.containers cimport prefetch
from ..maths.linear cimport clamp, inverse_or_zero, length
from .records cimport DYNAMIC
from .state cimport CONTACT_KINDS, GROUND, Batch, Island, Link, Seat

include "../tuning.pxi"

cdef enum:
    BATCH_LINKS = 256  # small islands share a batch up to this, which fits in the cache
    MOST_SUBSTEPS = 4096

cdef const double UNLIKE_MASSES = 8  # the ratio that the solver takes in its stride


cdef inline int root_of(Seat* seats, int slot) noexcept nogil:
    while seats[slot].island != slot:
        seats[slot].island = seats[seats[slot].island].island
        slot = seats[slot].island
    return slot


cdef void find_islands(World* w) noexcept nogil:
    cdef Island* island
    cdef double mass
    w.seats.resize(w.awake.size())
    cdef Seat* seats = w.seats.data()
    for slot in range(w.awake.size()):
        seats[slot].island, seats[slot].supported = slot, False
    for i in range(w.links.size()):
        if min(w.links[i].a, w.links[i].b) >= 0:
            a, b = root_of(seats, w.links[i].a), root_of(seats, w.links[i].b)
            seats[max(a, b)].island = min(a, b)
    w.islands.clear()
    for slot in range(w.awake.size()):  # a parent comes before its children, so is numbered by now
        body, seat = &w.bodies[w.awake[slot]], &seats[slot]
        if slot + 8 < w.awake.size():
            prefetch(&w.bodies[w.awake[slot + 8]])
        if body.mode != DYNAMIC:
            seat.island = -1
            continue
        if seat.island == slot:
            seat.island = w.islands.size()
            w.islands.emplace_back()
            w.islands.back().lightest, w.islands.back().sleeper = INFINITY, -1
        else:
            seat.island = seats[seat.island].island
        island, mass = &w.islands[seat.island], inverse_or_zero(body.inverse_mass)
        seat.mass, seat.tolerance = mass, clamp(SAG_SHARE * body.inner, LEAST_SAG, MOST_SAG)
        island.bodies += 1
        island.weight += mass
        island.heaviest = max(island.heaviest, seat.mass)
        island.lightest = min(island.lightest, seat.mass if mass > 0 else INFINITY)
        island.least_effort = max(island.least_effort, body.least_effort, w.settings.least_effort)
        island.need = max(island.need, body.need)
        if body.effort > island.effort:
            island.effort, island.effort_age = body.effort, body.effort_age


cdef inline int island_of(World* w, Link* link) noexcept nogil:
    return w.seats[max(link.a, link.b)].island


cdef void weigh_links(World* w, double gravity) noexcept nogil:
    cdef double load, strain, heavy, light, omega = CONTACT_STIFFNESS / SUBSTEP
    for i in range(w.links.size()):
        link = &w.links[i]
        one = &w.seats[max(link.a, link.b)]
        two = &w.seats[min(link.a, link.b)] if min(link.a, link.b) >= 0 else one
        island, load, strain = &w.islands[one.island], link.load, link.strain
        island.links += 1
        island.jointed |= link.kind >= CONTACT_KINDS
        island.restless |= min(link.a, link.b) < GROUND
        island.hardest_hit = max(island.hardest_hit, link.approach)
        if load > 0:
            one.supported = two.supported = True
        elif load < 0:  # new, so expect the heavier to rest on the lighter
            heavy, light = max(one.mass, two.mass), min(one.mass, two.mass)
            if heavy <= UNLIKE_MASSES * light or light == 0:
                continue
            load = heavy * gravity
            strain = 2 * load * load / (light * omega * omega)
        strain /= min(one.tolerance, two.tolerance)
        island.strain += strain
        island.most_load = max(island.most_load, load)
        if link.kind < CONTACT_KINDS and strain > island.worst_sag * load:
            island.worst_sag = strain / load


cdef inline int effort_for(double wanted) noexcept nogil:
    """The next of 1, 2, 3, 4, 6, 8, 12 ...: few levels, so that islands can share batches."""
    cdef int effort = 1
    while effort < min(wanted, MOST_EFFORT):
        effort += max(1, effort // (2 if effort & (effort - 1) == 0 else 3))
    return effort


cdef void choose_effort(Island* island, double gravity) noexcept nogil:
    """Sag falls with the square of the effort.

    The island's strain over its weight is how far its centre of mass sinks; a single contact may
    sink three times as far.
    """
    cdef double sag = max(island.strain * inverse_or_zero(max(island.weight * gravity,
                                                              island.most_load)),
                          island.worst_sag / 3)
    cdef double ratio = island.heaviest / island.lightest
    cdef double allowed = max(EFFORT_BUDGET / island.links,
                              min(2 * sqrt(ratio / UNLIKE_MASSES) - 1, RATIO_BUDGET / island.links))
    cdef double need = sqrt(sag), earlier_need
    cdef bint is_plain = ratio <= UNLIKE_MASSES and not island.jointed
    if ratio > UNLIKE_MASSES:  # a light column under a load buckles before it sags much
        need *= 1.5
    earlier_need, island.need = island.need, need
    if island.jointed:
        # Stiffening a stretched joint at once would fire it like a catapult. And a load that was
        # not there a step ago may be a blow that is over: shorter sub-steps only make it higher.
        need = min(need, max(min(1.5 * island.effort, earlier_need), 1.5 * sqrt(ratio)))
        # A blow opens a joint by about its travel in one sub-step.
        need = max(need, island.hardest_hit * SUBSTEP / MOST_SAG)
    if is_plain and island.most_load > 0:
        need *= min(1, island.weight * gravity / island.most_load)  # the rest is a blow, and over
    if effort_for(min(need * 1.3, allowed)) >= island.effort:
        island.effort = max(island.effort, effort_for(min(need, allowed)))
        island.effort_age = min(island.effort_age + (1 if is_plain else EFFORT_HOLD), EFFORT_HOLD)
    elif island.effort_age > 0 and island.effort <= effort_for(allowed):
        island.effort_age -= 1
    else:
        island.effort = effort_for(min(need, allowed))
    if island.effort == 1:
        island.effort_age = 0
    island.effort = max(island.effort, min(island.least_effort, MOST_EFFORT))


cdef void fill_batches(World* w, double gravity) noexcept nogil:
    cdef int filling[2][65]  # the batch that takes small islands, by joints and effort
    cdef int bodies = 0, links = 0
    memset(filling, -1, sizeof(filling))
    w.batches.clear()
    for i in range(w.islands.size()):
        island = &w.islands[i]
        if island.links == 0:
            island.batch, island.effort = -1, 1
            continue
        choose_effort(island, gravity)
        island.batch = filling[island.jointed][island.effort]
        if island.batch < 0 or w.batches[island.batch].links + island.links > BATCH_LINKS:
            island.batch = w.batches.size()
            if island.links < BATCH_LINKS:
                filling[island.jointed][island.effort] = island.batch
            w.batches.push_back(Batch(0, 0, 0, 0, <int>clamp(
                ceil(w.clock.dt / SUBSTEP * island.effort - 1e-3), 1, <int>MOST_SUBSTEPS),
                island.jointed))
        w.batches[island.batch].bodies += island.bodies
        w.batches[island.batch].links += island.links
    for i in range(w.batches.size()):
        batch = &w.batches[i]
        batch.first_body, batch.first_link = bodies, links
        bodies, links = bodies + batch.bodies, links + batch.links
        batch.bodies = batch.links = 0  # counted again as they are dealt out
    w.batch_bodies.resize(bodies)
    w.batch_links.resize(links)


cdef void plan_step(World* w) noexcept nogil:
    cdef double gravity = max(length(w.settings.gravity), 9.81)  # a scale for loads, even in space
    find_islands(w)
    weigh_links(w, gravity)
    fill_batches(w, gravity)
    w.fliers.clear()
    for slot in range(w.awake.size()):
        seat = &w.seats[slot]
        if seat.island < 0 or w.islands[seat.island].batch < 0:
            w.fliers.push_back(slot)
            continue
        batch = &w.batches[w.islands[seat.island].batch]
        seat.row, w.batch_bodies[batch.first_body + batch.bodies] = batch.bodies, slot
        batch.bodies += 1
    for i in range(w.links.size()):
        batch = &w.batches[w.islands[island_of(w, &w.links[i])].batch]
        w.batch_links[batch.first_link + batch.links] = i
        batch.links += 1
