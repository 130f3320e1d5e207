"""Keeps light links under great tension from fluttering, without a shorter sub-step."""
from ...maths.linear cimport (V3, Quat, absolute, compose, dot, inverse_or_zero, is_zero, lower,
                              rotate, squared, times, unapply, uniform, unrotate, upper, zero)
from ...tuning cimport FLUTTER_MARGIN, LEAST_SPEED
from .geometry cimport rescale
from .workspace cimport is_shortest


cdef inline V3 reciprocals(V3 a) noexcept nogil:
    """Finite, even for zeros."""
    return V3(1 / max(a.x, 1e-100), 1 / max(a.y, 1e-100), 1 / max(a.z, 1e-100))


cdef double added_energy_share(Workspace* ws) noexcept nogil:
    cdef double added = 0, total = ws.system.mass * LEAST_SPEED * LEAST_SPEED
    cdef V3 spin
    for b in range(ws.system.pushable):
        body = &ws.system.bodies[b]
        source = &ws.w.bodies[body.index]
        total += squared(body.motion.velocity) * inverse_or_zero(source.inverse_mass)
        if not is_zero(body.inverse_moments - source.inverse_moments):
            spin = unrotate(compose(body.pose.orientation, source.principal), body.motion.spin)
            added += dot(times(spin, spin), reciprocals(body.inverse_moments)
                         - reciprocals(source.inverse_moments))
    return added / (total + added)


cdef void add_geometric_stiffness(Workspace* ws, double h) noexcept nogil:
    """Raises the moments of a light link so far that the pull through it cannot make it flutter.

    A force F on an arm r resists a turn with a stiffness of F·r, and the sub-step is stable while
    h²·F·r stays below the moment (Andrews, Teichmann and Kry 2017). A body's greatest such
    stiffness is left out: that joint only carries the body itself. Where the budget allows no
    shorter sub-step, a moment that rises keeps its angular momentum, so that it adds no energy.
    """
    cdef V3 force, arm, pull, stiffness, inverse
    cdef Quat frame
    cdef bint changed = False
    s = &ws.system
    ws.stiffness_sums.assign(s.pushable, zero())
    ws.stiffness_peaks.assign(s.pushable, zero())
    for j in range(s.joints.size()):
        own, force = &s.joints[j], zero()
        for i in range(own.first, own.first + own.count):
            force = force + s.rows[i].now.linear * s.rows[i].force
        for side in range(2):
            b = own.b if side else own.a
            if b >= s.pushable:
                continue
            source = &ws.w.bodies[s.bodies[b].index]
            arm = ws.w.joints[own.index].anchor[side] - source.local_center
            arm = unrotate(source.principal, arm)
            pull = times(arm, unrotate(source.principal, unapply(&s.bodies[b].rotation, force)))
            stiffness = absolute(V3(pull.y + pull.z, pull.z + pull.x, pull.x + pull.y))
            ws.stiffness_sums[b] = ws.stiffness_sums[b] + stiffness
            ws.stiffness_peaks[b] = upper(ws.stiffness_peaks[b], stiffness)
    for b in range(s.pushable):
        stiffness = (ws.stiffness_sums[b] - ws.stiffness_peaks[b]) * (FLUTTER_MARGIN * h * h)
        inverse = lower(ws.w.bodies[s.bodies[b].index].inverse_moments,
                        reciprocals(stiffness))
        body = &s.bodies[b]
        if is_zero(inverse - body.inverse_moments):
            continue
        if is_shortest(ws, h) and ws.time > 0 and min(inverse.x, inverse.y, inverse.z) > 0:
            frame = compose(body.pose.orientation, ws.w.bodies[body.index].principal)
            body.motion.spin = rotate(frame, times(
                unrotate(frame, body.motion.spin),
                lower(uniform(1), times(inverse, reciprocals(body.inverse_moments)))))
        body.inverse_moments, changed = inverse, True
    if changed:
        rescale(ws)
