"""Bounces and hard arrivals.

A body struck at time t is given its new velocity from the start of the sub-step and is moved back
by the change times t, so that it ends exactly where it would. Taking pairs in turn passes a blow
along a row, and keeps it out of the forces that the solver carries from step to step.
"""
from libc.math cimport INFINITY

from ..dynamics.records cimport ONE_POINT_MANIFOLD
from ..dynamics.state cimport Impact
from ..maths.cache cimport fetch
from ..maths.containers cimport Array, prefetch
from ..maths.linear cimport V3, clamp, dot, inverse_or_zero, length, squared, unit, widen, zero
from .hits cimport (Change, Hit, add_impulse, change_at, kick, measure_hit, no_change, response,
                    velocity_at)
from .shock cimport spread_shock

include "../tuning.pxi"

cdef enum:
    MOST_POINTS = 32
    MOST_ROUNDS = 64  # what is left after that is absorbed by the solver


cdef int find_hits(Impact* impacts, int count, double h, Hit* hits, double* time) noexcept nogil:
    """The points that touch at the pair's first collision in the sub-step, if there is one."""
    cdef int found = 0, kept = 0
    time[0] = INFINITY
    for m in range(count):
        for i in range(min(impacts[m].manifold.count, MOST_POINTS - found)):
            hit = &hits[found]
            found += 1
            measure_hit(hit, &impacts[m], i)
            if hit.speed < -impacts[m].threshold and hit.separation + h * (
                    hit.speed - h * max(impacts[m].closing_acceleration, 0)) < 0.1 * SLOP:
                time[0] = min(time[0], clamp(-hit.separation / hit.speed, 0, h))
    for i in range(found if time[0] <= h else 0):
        hit = &hits[i]
        if hit.separation + time[0] * hit.speed <= SLOP + h * h * max(
                hit.impact.closing_acceleration, 0):
            hit.speed -= time[0] * hit.impact.closing_acceleration
            hit.mass = inverse_or_zero(dot(response(hit, hit.normal), hit.normal))
            hit.impulse = 0
            hits[kept] = hit[0]
            kept += 1
    return kept


cdef void stop_closing(Hit* hits, int count) noexcept nogil:
    """The impulses of a collision with no bounce.

    They end scaled to take the most energy that their direction can, so that up to twice as much
    can add none, however far from converged they are.
    """
    cdef Change change = no_change()
    cdef double step, work = 0, stiffness = 0, total, moved
    for _ in range(1 if count == 1 else 40):
        total = moved = 0
        for i in range(count):
            hit = &hits[i]
            step = max(-hit.impulse,
                       -hit.mass * (hit.speed + dot(change_at(&change, hit), hit.normal)))
            hit.impulse += step
            add_impulse(&change, hit, hit.normal * step)
            total, moved = total + hit.impulse, moved + max(step, -step)
        if moved <= 1e-5 * total:
            break
    for i in range(count):
        work -= hits[i].impulse * hits[i].speed
        stiffness += hits[i].impulse * dot(change_at(&change, &hits[i]), hits[i].normal)
    for i in range(count):
        hits[i].impulse *= max(work, 0) * inverse_or_zero(stiffness)


cdef void rub(Hit* center, double limit, Change* change) noexcept nogil:
    """Friction at the centre of the blow: against the slip, and never more than stops it."""
    cdef V3 slip = velocity_at(center) + change_at(change, center)
    slip = slip - center.normal * dot(slip, center.normal)
    cdef V3 direction = unit(slip)
    cdef double impulse = min(limit, length(slip) * inverse_or_zero(
        dot(response(center, direction), direction)))
    add_impulse(change, center, direction * -impulse)
    center.impact.friction_impulse += impulse


cdef double collide(Impact* impacts, int count, double h) noexcept nogil:
    """Returns when in the sub-step the pair collided, or -1."""
    cdef Hit hits[<int>MOST_POINTS]
    cdef Hit center
    cdef Change change = no_change()
    cdef double time, total = 0, limit = 0, restitution = INFINITY, impulse
    cdef int found = find_hits(impacts, count, h, hits, &time)
    if found == 0:
        return -1
    stop_closing(hits, found)
    center.anchor_b = center.normal = zero()
    for i in range(found):
        restitution = min(restitution, hits[i].impact.manifold.restitution)
    for i in range(found):
        hit = &hits[i]
        impulse = hit.impulse * (1 + restitution)
        add_impulse(&change, hit, hit.normal * impulse)
        hit.impact.impulse += impulse
        total, limit = total + impulse, limit + impulse * hit.impact.manifold.dynamic_friction
        center.anchor_b = center.anchor_b + hit.anchor_b * impulse
        center.normal = center.normal + hit.normal * impulse
    if not total > 0:
        return -1
    center.impact, center.normal = hits[0].impact, unit(center.normal)
    center.anchor_b = center.anchor_b * (1 / total)
    center.anchor_a = center.anchor_b + widen(center.impact.manifold.offset)
    if center.impact.manifold.surface < 0:  # friction that is not even is left to the solver
        rub(&center, limit, &change)
    if squared(change.velocity_a) + squared(change.spin_a) > 0:
        kick(impacts.a, change.velocity_a, change.spin_a, time)
    kick(impacts.b, change.velocity_b, change.spin_b, time)
    return time


cdef inline int pair_size(Worker* worker, int first) noexcept nogil:
    """The number of impacts, from this one on, between the same two rows."""
    cdef Impact* impacts = worker.impacts.data()
    cdef int last = first + 1
    while last < worker.impacts.size() and (impacts[last].a == impacts[first].a
                                            and impacts[last].b == impacts[first].b):
        last += 1
    return last - first


cdef bint strike(World* w, Worker* worker, Arena* arena, int first) noexcept nogil:
    """Lets the pair collide if it does, and passes a crushing blow on."""
    cdef Impact* pair = &worker.impacts[first]
    if pair.kicks == pair.a.kicks + pair.b.kicks and pair.due == INFINITY:
        return False
    cdef double time = collide(pair, pair_size(worker, first), arena.h)
    if time >= 0 and pair.severity > 0:
        spread_shock(w, worker, arena, pair, time)
    return time >= 0


cdef inline double due_of(Worker* worker, Arena* arena, int first) noexcept nogil:
    cdef Hit hits[<int>MOST_POINTS]
    cdef Impact* pair = &worker.impacts[first]
    if pair.kicks != pair.a.kicks + pair.b.kicks:
        pair.kicks = pair.a.kicks + pair.b.kicks
        if not find_hits(pair, pair_size(worker, first), arena.h, hits, &pair.due):
            pair.due = INFINITY
    return pair.due


cdef bint crush_in_turn(World* w, Worker* worker, Arena* arena) noexcept nogil:
    """Takes crushing blows earliest first: in a column that lands, each one makes the next."""
    cdef Array[int] crushing
    cdef double soonest
    cdef int first = 0, earliest
    while first < worker.impacts.size():
        worker.impacts[first].kicks = -1
        if worker.impacts[first].severity > 0:
            crushing.push_back(first)
        first += pair_size(worker, first)
    for turn in range(<int>MOST_ROUNDS):
        earliest, soonest = -1, INFINITY
        for i in range(crushing.size()):
            if due_of(worker, arena, crushing[i]) < soonest:
                earliest, soonest = crushing[i], worker.impacts[crushing[i]].due
        if earliest < 0 or not strike(w, worker, arena, earliest):
            return turn > 0
    return True


cdef bint resolve_impacts(World* w, Worker* worker, Arena* arena) noexcept nogil:
    cdef int first
    cdef bint again, stale
    arena.work = 0
    stale = arena.crushing and crush_in_turn(w, worker, arena)
    for _ in range(<int>MOST_ROUNDS if arena.bouncy else 1):
        first, again = 0, False
        while first < worker.impacts.size():
            if first + 4 < worker.impacts.size():
                fetch(worker.impacts[first + 4].manifold, ONE_POINT_MANIFOLD)
                prefetch(worker.impacts[first + 4].a)
                prefetch(worker.impacts[first + 4].b)
            if strike(w, worker, arena, first):
                again = True
                stale |= arena.bouncy or worker.impacts[first].severity > 0
            first += pair_size(worker, first)
        if not again:
            break
    return stale
