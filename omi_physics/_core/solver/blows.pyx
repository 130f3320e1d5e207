"""Which contacts of a batch are impacts, and how hard each is."""
from libc.math cimport INFINITY

from ..dynamics.motion cimport acceleration_of
from ..maths.containers cimport Array, key_of, low_of, sort_unique
from ..maths.linear cimport V3, dot, widen, zero

include "../tuning.pxi"


cdef V3 falling(World* w, Arena* arena, int row, bint unless_supported) noexcept nogil:
    if not is_pushable(arena, row) or unless_supported and w.seats[arena.slots[row]].supported:
        return zero()
    return acceleration_of(w, &w.bodies[w.awake[arena.slots[row]]])


cdef double severity_of(World* w, Arena* arena, Link* link) noexcept nogil:
    if not is_pushable(arena, link.a) or link.approach <= 0:
        return 0
    light, heavy = &w.seats[arena.slots[link.a]], &w.seats[arena.slots[link.b]]
    if light.mass > heavy.mass:
        light, heavy = heavy, light
    if light.tolerance < 2 * SAG_SHARE * link.approach * arena.h:  # too thin to give way
        return INFINITY
    if light.supported and heavy.mass > CRUSHING_RATIO * light.mass:
        return heavy.mass / light.mass
    return 0


cdef void share_severity(Worker* worker, Arena* arena) noexcept nogil:
    """Any blow on a body that is about to be crushed, or to crush, is passed on too."""
    cdef Array[float] worst
    worst.assign(arena.bodies, 0)
    for i in range(worker.impacts.size()):
        impact, link = &worker.impacts[i], &worker.links[worker.impacts[i].link]
        a, b = link.a if is_pushable(arena, link.a) else link.b, link.b
        worst[a], worst[b] = max(worst[a], impact.severity), max(worst[b], impact.severity)
    for i in range(worker.impacts.size()):
        impact, link = &worker.impacts[i], &worker.links[worker.impacts[i].link]
        a, b = link.a if is_pushable(arena, link.a) else link.b, link.b
        impact.severity = 0 if impact.manifold.restitution > 0 else max(worst[a], worst[b])


cdef void list_neighbours(Worker* worker, Arena* arena) noexcept nogil:
    worker.first_at.assign(arena.bodies, -1)
    worker.next_at.resize(2 * worker.links.size())
    worker.row_marks.assign(arena.bodies, -1)
    worker.link_marks.assign(worker.links.size(), -1)
    for i in range(worker.links.size() - 1, arena.first_contact - 1, -1):
        for end in range(2):
            row = worker.links[i].b if end else worker.links[i].a
            if is_pushable(arena, row):
                worker.next_at[2 * i + end] = worker.first_at[row]
                worker.first_at[row] = 2 * i + end


cdef void list_impacts(World* w, Worker* worker, Arena* arena) noexcept nogil:
    cdef Impact impact
    cdef V3 normal
    worker.impacts.clear()
    worker.shaken.clear()
    for i in range(arena.first_contact, worker.links.size()):
        if worker.struck[i]:
            worker.keys.push_back(key_of(worker.links[i].b, i))
    sort_unique(&worker.keys)
    for k in range(worker.keys.size()):
        link = &worker.links[low_of(worker.keys[k])]
        if is_cushion(w, link):
            continue
        impact = impact_on(w, worker, arena, low_of(worker.keys[k]))
        normal = widen(impact.manifold.normal)
        impact.closing_acceleration = dot(
            falling(w, arena, link.a, True) - falling(w, arena, link.b, True), normal)
        impact.threshold = FLAT_IMPACT_SPEED if impact.manifold.count > 2 else IMPACT_SPEED
        if impact.manifold.restitution > 0:
            arena.bouncy = True
            impact.threshold = BOUNCE_SPEED + 2 * w.clock.dt * max(
                abs(dot(falling(w, arena, link.a, False), normal)),
                abs(dot(falling(w, arena, link.b, False), normal)))
        impact.severity = severity_of(w, arena, link)
        arena.crushing |= impact.severity > 0
        if impact.manifold.surface >= 0:
            impact.threshold = max(impact.threshold,
                                   w.surfaces[impact.manifold.surface].bounce_speed)
        worker.impacts.push_back(impact)
    worker.keys.clear()
    if arena.crushing:
        share_severity(worker, arena)
        list_neighbours(worker, arena)
