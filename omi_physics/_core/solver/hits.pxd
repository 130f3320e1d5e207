# One point of a collision, in double precision, on the solver's rows.
from ..dynamics.state cimport Impact, Row, turned_by
from ..maths.linear cimport (V3, Quat, compose, cross, dot, narrow, normalized, quat, times, widen,
                             zero)


cdef struct Hit:
    Impact* impact
    V3 normal, anchor_a, anchor_b
    double separation, speed  # the speed is negative while closing
    double mass, impulse

cdef struct Change:  # of both bodies' velocities
    V3 velocity_a, spin_a, velocity_b, spin_b


cdef inline Change no_change() noexcept nogil:
    cdef Change change
    change.velocity_a = change.spin_a = change.velocity_b = change.spin_b = zero()
    return change


cdef inline void add_impulse(Change* change, Hit* at, V3 impulse) noexcept nogil:
    cdef Row* a = at.impact.a
    cdef Row* b = at.impact.b
    change.velocity_a = change.velocity_a - times(impulse, widen(a.inverse_mass))
    change.spin_a = change.spin_a - turned_by(a, cross(at.anchor_a, impulse))
    change.velocity_b = change.velocity_b + times(impulse, widen(b.inverse_mass))
    change.spin_b = change.spin_b + turned_by(b, cross(at.anchor_b, impulse))


cdef inline V3 change_at(Change* change, Hit* at) noexcept nogil:
    return (change.velocity_b + cross(change.spin_b, at.anchor_b)
            - change.velocity_a - cross(change.spin_a, at.anchor_a))


cdef inline V3 response(Hit* at, V3 impulse) noexcept nogil:
    cdef Change change = no_change()
    add_impulse(&change, at, impulse)
    return change_at(&change, at)


cdef inline V3 velocity_at(Hit* at) noexcept nogil:
    cdef Row* a = at.impact.a
    cdef Row* b = at.impact.b
    return (widen(b.velocity) + cross(widen(b.spin), at.anchor_b)
            - widen(a.velocity) - cross(widen(a.spin), at.anchor_a))


cdef inline void measure_hit(Hit* hit, Impact* impact, int point) noexcept nogil:
    cdef Row* a = impact.a
    cdef Row* b = impact.b
    hit.impact, hit.normal = impact, widen(impact.manifold.normal)
    hit.anchor_b = widen(impact.manifold.points[point].anchor)
    hit.anchor_a = hit.anchor_b + widen(impact.manifold.offset)
    hit.speed = dot(velocity_at(hit), hit.normal)
    hit.separation = impact.manifold.points[point].separation + dot(
        widen(b.shift) + cross(widen(b.turn), hit.anchor_b)
        - widen(a.shift) - cross(widen(a.turn), hit.anchor_a), hit.normal)


cdef inline void kick(Row* row, V3 velocity, V3 spin, double time) noexcept nogil:
    """Changes the velocities as of `time` into the sub-step."""
    cdef Quat rotation = normalized(compose(quat(spin * (-time / 2), 1),
                                            quat(widen(row.rotation), row.rotation[3])))
    narrow(row.velocity, widen(row.velocity) + velocity)
    narrow(row.spin, widen(row.spin) + spin)
    narrow(row.free_velocity, widen(row.free_velocity) + velocity)
    narrow(row.free_spin, widen(row.free_spin) + spin)
    narrow(row.shift, widen(row.shift) - velocity * time)
    narrow(row.turn, widen(row.turn) - spin * time)
    narrow(row.rotation, rotation.v)
    row.rotation[3] = <float>rotation.w
    row.kicks += 1
