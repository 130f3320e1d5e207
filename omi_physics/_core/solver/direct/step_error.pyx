"""What decides the length of a direct sub-step: arrivals, and the measures of its error."""
from libc.math cimport INFINITY, sqrt

from ...maths.linear cimport inverse_or_zero, length, squared
from ...tuning cimport (ARRIVAL_SHARE, ARRIVAL_SPEED, IMPACT_SPEED, LEAST_SPEED, NO_MOTION,
                        SPIN_SHARE, WORK_SHARE)
from .bodies cimport spin_energy
from .geometric_stiffness cimport added_energy_share
from .system cimport EQUALITY, FORCE, INEQUALITY, TANGENT, System, is_bouncing, speed_gained


cdef double until_arrival(Workspace* ws, double h) noexcept nogil:
    cdef double due
    s = &ws.system
    for p in range(ws.pairs.size() if ws.can_locate else 0):
        h = min(h, max(ws.pairs[p].time_of_impact - ws.time, ws.shortest))
    for i in range(s.rows.size()):
        row = &s.rows[i]
        row.arriving = False
        if (row.kind != INEQUALITY or row.value <= ARRIVAL_SHARE * row.slop
                or -row.start_speed <= ARRIVAL_SPEED
                or (row.softness > 0 and row.restitution == 0) or not ws.can_locate):
            continue
        due = row.value / -row.start_speed
        row.arriving = is_bouncing(row) or due > ws.shortest or -row.start_speed > IMPACT_SPEED
        h = min(h, due if row.arriving else ws.shortest)
    return h


cdef double until_overshoot(System* s, double h) noexcept nogil:
    cdef double first = h, bend
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.arriving and row.value < -ARRIVAL_SHARE * row.slop:
            bend = (row.value - row.start_value - row.start_speed * h) / (h * h)
            first = min(first, 2 * row.start_value / (-row.start_speed + sqrt(max(
                row.start_speed * row.start_speed - 4 * bend * row.start_value, 0))))
    return first


cdef bint is_nearly_still(Workspace* ws, double h) noexcept nogil:
    s = &ws.system
    for b in range(s.bodies.size()):
        body = &s.bodies[b]
        if body.index >= 0 and h * (length(body.motion.spin) + length(body.motion.velocity)
                                    / ws.w.bodies[body.index].inner) > NO_MOTION:
            return False
    return True


cdef double measure_turn(Workspace* ws, double h) noexcept nogil:
    cdef double most = added_energy_share(ws) if ws.system.joints.size() > 1 else 0
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind == EQUALITY or (row.kind != TANGENT and row.impulse != 0):
            most = max(most, squared(row.now.linear - row.start.linear),
                       squared((row.now.angular_a - row.start.angular_a) * row.per_lever_a),
                       squared((row.now.angular_b - row.start.angular_b) * row.per_lever_b))
            ws.loaded[row.a] = ws.loaded[row.b] = True
    for b in range(s.pushable):
        body = &s.bodies[b]
        if ws.loaded[b] and ws.w.bodies[body.index].tumbles:
            most = max(most, squared(body.motion.spin * (SPIN_SHARE * h)))
    for p in range(ws.pairs.size()):  # a corner that is not yet a contact point may come down
        pair = &ws.pairs[p]
        if pair.contacts and pair.time_of_impact == INFINITY:
            most = max(most, squared(s.bodies[pair.a].motion.spin * (h * pair.corner_share_a)),
                       squared(s.bodies[pair.b].motion.spin * (h * pair.corner_share_b)))
    return sqrt(most)


cdef double measure_straying(Workspace* ws, double h) noexcept nogil:
    cdef double most = 0
    s = &ws.system
    for b in range(s.pushable):
        body = &s.bodies[b]
        most = max(most, h * (length(body.motion.velocity - body.start_motion.velocity)
                              + length(body.motion.spin - body.start_motion.spin) * body.reach)
                   / body.margin)
    return most


cdef bint adds_energy(Workspace* ws) noexcept nogil:
    """The corrections of `aim_at_end` can make them, where rows are wedged or turn too far."""
    cdef double work = 0, energy = ws.system.mass * LEAST_SPEED * LEAST_SPEED
    s = &ws.system
    for i in range(s.rows.size()):
        row = &s.rows[i]
        if row.kind != FORCE and row.impulse != 0 and row.softness == 0:
            work += row.impulse * (2 * (row.free_speed - row.offset) + speed_gained(s, row))
    if work <= energy:
        return False
    for b in range(s.pushable):
        body = &s.bodies[b]
        source = &ws.w.bodies[body.index]
        energy += WORK_SHARE * squared(body.start_motion.velocity) * inverse_or_zero(
            source.inverse_mass)
        energy += 2 * WORK_SHARE * spin_energy(source, body, body.start_pose.orientation,
                                               body.start_motion.spin)
    return work > energy
