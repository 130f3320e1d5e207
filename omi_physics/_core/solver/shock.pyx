"""A heavy body's blow through light ones.

The sub-steps would pass it on a little at a time, like a spring, and throw the heavy body back.
Here it is solved to convergence, by Gauss-Seidel sweeps with conjugate directions (nonsmooth
nonlinear conjugate gradients), which need far fewer sweeps than the mass ratio.
"""
from ..dynamics.state cimport Row, turned_by
from ..maths.containers cimport Array
from ..maths.linear cimport (V3, cross, dot, inverse_or_zero, length, perpendicular, squared, times,
                             widen, zero)
from .hits cimport Hit, kick, measure_hit, response, velocity_at

include "../tuning.pxi"

cdef enum:
    MOST_WORK = 200000  # points times sweeps

cdef struct Push:  # on one row
    V3 velocity, spin

cdef struct Contact:
    Hit hit
    Push* a
    Push* b
    V3 velocity  # before the shock
    double sliding_mass
    V3 impulse, step, direction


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


cdef void converge(Array[Contact]* contacts) noexcept nogil:
    cdef double first = sweep(contacts), change = first, earlier = 0, carry
    for _ in range(min(MOST_WORK // contacts.size(), 2000)):
        if change <= 1e-10 * first:
            break
        carry = change / earlier if change < earlier else 0
        for i in range(contacts.size()):
            c = &contacts[0][i]
            apply(c, c.direction * carry)
            c.direction = c.direction * carry + c.step
        earlier, change = change, sweep(contacts)


cdef void spread_shock(Impact* impacts, int count, double time) noexcept nogil:
    cdef Array[Contact] contacts
    cdef Array[Push] pushes
    cdef Contact c
    cdef Row* first = impacts.a
    cdef Row* last = first
    cdef V3 u, v
    for m in range(count):
        first, last = min(first, impacts[m].a, impacts[m].b), max(last, impacts[m].a, impacts[m].b)
    pushes.resize(last - first + 1)
    c.impulse = c.direction = zero()
    for m in range(count):
        for point in range(impacts[m].manifold.count):
            measure_hit(&c.hit, impacts + m, point)
            if c.hit.separation + time * c.hit.speed <= SLOP:
                c.a, c.b = &pushes[impacts[m].a - first], &pushes[impacts[m].b - first]
                u = perpendicular(c.hit.normal)
                v, c.velocity = cross(c.hit.normal, u), velocity_at(&c.hit)
                c.hit.mass = inverse_or_zero(dot(response(&c.hit, c.hit.normal), c.hit.normal))
                c.sliding_mass = inverse_or_zero(dot(response(&c.hit, u), u)
                                                 + dot(response(&c.hit, v), v))
                contacts.push_back(c)
    if contacts.empty():
        return
    converge(&contacts)
    for i in range(contacts.size()):
        contacts[i].hit.impact.impulse += dot(contacts[i].impulse, contacts[i].hit.normal)
    for row in range(pushes.size()):
        if squared(pushes[row].velocity) + squared(pushes[row].spin) > 0:
            kick(first + row, pushes[row].velocity, pushes[row].spin, time)
