"""A heavy body's blow through light ones.

The sub-steps would pass it on a little at a time, like a spring, and throw the heavy body back.
Here it is solved to convergence, by Gauss-Seidel sweeps with conjugate directions (nonsmooth
nonlinear conjugate gradients), which need far fewer sweeps than the mass ratio. Only
the bodies round the blow take part, so its cost does not grow with the heap that it lands on.
"""
from libc.math cimport INFINITY

from ..dynamics.state cimport Link, Row, turned_by
from ..maths.containers cimport Array
from ..maths.linear cimport (V3, cross, dot, inverse_or_zero, length, perpendicular, squared, times,
                             widen, zero)
from .blows cimport impact_on, is_cushion, is_pushable
from .hits cimport Hit, kick, measure_hit, response, velocity_at

include "../tuning.pxi"

cdef enum:
    MOST_WORK = 400000  # points times sweeps, in one sub-step
    LEAST_WORK = 100
    MOST_SWEEPS = 2000
    SWEEPS_PER_RATIO = 4
    MOST_ROWS = 256  # that one blow is passed through

cdef struct Push:  # on one row
    V3 velocity, spin

cdef struct Contact:
    Hit hit
    Push* a
    Push* b
    V3 velocity  # before the shock
    double sliding_mass
    V3 impulse, step, direction

cdef struct Shock:
    World* w
    Worker* worker
    Arena* arena
    double time, severity
    int first  # of `worker.shaken`
    Array[int] rows
    Array[Push] pushes  # of each row
    Array[Contact] contacts


cdef inline void apply(Contact* c, V3 impulse) noexcept nogil:
    cdef Row* a = c.hit.impact.a
    cdef Row* b = c.hit.impact.b
    c.impulse = c.impulse + impulse
    c.a.velocity = c.a.velocity - times(impulse, widen(a.inverse_mass))
    c.a.spin = c.a.spin - turned_by(a, cross(c.hit.anchor_a, impulse))
    c.b.velocity = c.b.velocity + times(impulse, widen(b.inverse_mass))
    c.b.spin = c.b.spin + turned_by(b, cross(c.hit.anchor_b, impulse))


cdef inline V3 velocity_of(Contact* c) noexcept nogil:
    return (c.velocity + c.b.velocity + cross(c.b.spin, c.hit.anchor_b)
            - c.a.velocity - cross(c.a.spin, c.hit.anchor_a))


cdef double sweep(Array[Contact]* contacts) noexcept nogil:
    """Returns the squared size of the change."""
    cdef double change = 0, push, limit
    cdef V3 before, normal, sliding
    for i in range(contacts.size()):
        c = &contacts[0][i]
        before, normal = c.impulse, c.hit.normal
        push = max(0, dot(before, normal) - c.hit.mass * dot(velocity_of(c), normal))
        apply(c, normal * (push - dot(before, normal)))
        sliding = c.impulse - velocity_of(c) * c.sliding_mass
        sliding = sliding - normal * dot(sliding, normal)
        limit = push * c.hit.impact.manifold.dynamic_friction
        if squared(sliding) > limit * limit:
            sliding = sliding * (limit / length(sliding))
        apply(c, normal * push + sliding - c.impulse)
        c.step = c.impulse - before
        change += squared(c.step)
    return change


cdef int converge(Array[Contact]* contacts, int sweeps) noexcept nogil:
    """Returns how many it took."""
    cdef double first = sweep(contacts), change = first, earlier = 0, carry
    cdef int done = 1
    while done < sweeps and change > 1e-10 * first:
        carry = change / earlier if change < earlier else 0
        for i in range(contacts.size()):
            c = &contacts[0][i]
            apply(c, c.direction * carry)
            c.direction = c.direction * carry + c.step
        earlier, change, done = change, sweep(contacts), done + 1
    return done


cdef inline bint touches(Hit* hit, Impact* impact, int point, double time) noexcept nogil:
    measure_hit(hit, impact, point)
    return hit.separation + time * hit.speed <= SLOP


cdef inline double take_row(Shock* shock, int row) noexcept nogil:
    """Returns the mass that it adds."""
    if not is_pushable(shock.arena, row) or shock.worker.row_marks[row] >= 0:
        return 0
    shock.worker.row_marks[row] = shock.rows.size()
    shock.rows.push_back(row)
    return shock.w.seats[shock.arena.slots[row]].mass


cdef void find_reach(Shock* shock, Link* blow) noexcept nogil:
    """Lists the rows, nearest first, and adds their touching contacts to `worker.shaken`."""
    cdef Worker* worker = shock.worker
    cdef Impact impact
    cdef Hit hit
    cdef int visited = 0, at
    cdef double one = take_row(shock, blow.a), two = take_row(shock, blow.b), room = INFINITY
    if shock.severity < INFINITY:
        room = CRUSHING_RATIO * max(one, two, min(one or two, two) * shock.severity)
    while visited < min(shock.rows.size(), <int>MOST_ROWS) and (visited < 2 or room > 0):
        at, visited = worker.first_at[shock.rows[visited]], visited + 1
        while at >= 0:
            index, at = at // 2, worker.next_at[at]
            link = &worker.links[index]
            if worker.link_marks[index] >= shock.first or is_cushion(shock.w, link):
                continue
            impact = impact_on(shock.w, worker, shock.arena, index)
            for point in range(impact.manifold.count):
                if touches(&hit, &impact, point, shock.time):
                    worker.link_marks[index] = worker.shaken.size()
                    worker.shaken.push_back(impact)
                    room -= take_row(shock, link.a) + take_row(shock, link.b)
                    break


cdef inline Push* push_on(Shock* shock, int row) noexcept nogil:
    """The last serves all that cannot be pushed."""
    if is_pushable(shock.arena, row):
        return &shock.pushes[shock.worker.row_marks[row]]
    return &shock.pushes.back()


cdef void list_points(Shock* shock) noexcept nogil:
    cdef Contact c
    cdef V3 u, v
    shock.pushes.assign(shock.rows.size() + 1, Push(zero(), zero()))
    c.impulse = c.direction = zero()
    for m in range(shock.first, shock.worker.shaken.size()):
        impact = &shock.worker.shaken[m]
        link = &shock.worker.links[impact.link]
        c.a, c.b = push_on(shock, link.a), push_on(shock, link.b)
        for point in range(impact.manifold.count):
            if touches(&c.hit, impact, point, shock.time):
                u = perpendicular(c.hit.normal)
                v, c.velocity = cross(c.hit.normal, u), velocity_at(&c.hit)
                c.hit.mass = inverse_or_zero(dot(response(&c.hit, c.hit.normal), c.hit.normal))
                c.sliding_mass = inverse_or_zero(dot(response(&c.hit, u), u)
                                                 + dot(response(&c.hit, v), v))
                shock.contacts.push_back(c)


cdef void spread_shock(World* w, Worker* worker, Arena* arena, Impact* blow,
                       double time) noexcept nogil:
    cdef Shock shock
    cdef int share = (MOST_WORK - arena.work) // 2  # which leaves some for later blows
    if share < LEAST_WORK:
        return
    shock.w, shock.worker, shock.arena, shock.time = w, worker, arena, time
    shock.first, shock.severity = worker.shaken.size(), blow.severity
    find_reach(&shock, &worker.links[blow.link])
    list_points(&shock)
    cdef int points = max(shock.contacts.size(), 1)
    arena.work += points * converge(&shock.contacts, <int>min(
        SWEEPS_PER_RATIO * shock.severity, share // points, <int>MOST_SWEEPS))
    for i in range(shock.contacts.size()):
        c = &shock.contacts[i]
        c.hit.impact.impulse += dot(c.impulse, c.hit.normal)
    for i in range(shock.rows.size()):
        worker.row_marks[shock.rows[i]] = -1
        kick(arena.rows + shock.rows[i], shock.pushes[i].velocity, shock.pushes[i].spin, time)
