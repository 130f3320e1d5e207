"""Measures the loads on joints in the direct and impact solvers, and breaks overloaded joints."""
from libc.math cimport fabs

from ...dynamics.records cimport JOINT_OPEN, LIMIT, Joint, Wrench, is_linear
from ...dynamics.world cimport note_accuracy_limit
from ...maths.linear cimport inverse_or_zero, length, length_sq, zero
from ...maths.spatial cimport Spatial, spatial_zero
from ...tuning cimport REPORTED_OPENING
from ..joint_dampers cimport is_creeping
from .system cimport EQUALITY, FORCE, IDLE, Jacobian, JointRows, keep_peak, speed_of


cdef inline void add_to_load(Wrench* load, Jacobian* jacobian, double amount) noexcept nogil:
    """Adds a row's force or impulse to the load on body b, whose torque is about b's anchor.

    A linear row acts at that anchor, so only an angular row gives a torque.
    """
    if length_sq(jacobian.linear) > 0:
        load.force = load.force + jacobian.linear * amount
    else:
        load.torque = load.torque + jacobian.angular_b * amount


cdef void accumulate_joint_impulses(World* w, ConstraintSystem* s, bint at_start) noexcept nogil:
    for j in range(s.joints.size()):
        entry = &s.joints[j]
        for i in range(entry.first, entry.first + entry.count):
            row = &s.rows[i]
            add_to_load(&entry.recent, &row.start_jacobian if at_start else &row.jacobian,
                        row.impulse)


cdef inline Wrench plus_scaled(Wrench load, Wrench other, double scale) noexcept nogil:
    return Wrench(load.force + other.force * scale, load.torque + other.torque * scale)


cdef inline double overload_of(Joint* joint, Wrench load) noexcept nogil:
    """Returns the load over the joint's strength, or 0 if the joint cannot break."""
    if joint.break_force == 0 and joint.break_torque == 0:
        return 0
    return max(length(load.force) * inverse_or_zero(joint.break_force),
               length(load.torque) * inverse_or_zero(joint.break_torque))


cdef void break_joint(ConstraintSystem* s, JointRows* entry) noexcept nogil:
    """Switches the joint's rows off for the rest of this step.

    The end of the step then removes the joint, as its peak load is over its strength.
    """
    entry.broken = True
    for i in range(entry.first, entry.first + entry.count):
        s.rows[i].kind, s.rows[i].force, s.rows[i].arriving = IDLE, 0, False


cdef void update_joint_loads(World* w, ConstraintSystem* s, double h) noexcept nogil:
    cdef Wrench none = Wrench(zero(), zero())
    for j in range(s.joints.size()):
        entry = &s.joints[j]
        entry.total = plus_scaled(entry.total, entry.recent, 1)
        if h > 0:
            entry.steady, entry.recent = plus_scaled(none, entry.recent, 1 / h), none
        keep_peak(&entry.peak, plus_scaled(entry.steady, entry.recent, 1 / w.clock.dt))
        entry.recent = none
        if not entry.broken and overload_of(&w.joints[entry.index], entry.peak) > 1:
            break_joint(s, entry)


cdef bint break_weakest_joint(World* w, ConstraintSystem* s) noexcept nogil:
    cdef JointRows* weakest = NULL
    cdef Wrench load, worst_load
    cdef double max_overload = 1
    for j in range(s.joints.size() if w.has_breakable_joints else 0):
        entry = &s.joints[j]
        load = entry.steady
        for i in range(entry.first, entry.first + entry.count):
            add_to_load(&load, &s.rows[i].jacobian, s.rows[i].impact_impulse / w.clock.dt)
        if not entry.broken and overload_of(&w.joints[entry.index], load) > max_overload:
            weakest, worst_load, max_overload = (entry, load,
                                                 overload_of(&w.joints[entry.index], load))
    if weakest:
        keep_peak(&weakest.peak, worst_load)
        break_joint(s, weakest)
    return weakest != NULL


cdef void store_joint_loads(World* w, ConstraintSystem* s, int worker) noexcept nogil:
    cdef double opening
    cdef Spatial on_a, on_b
    for j in range(s.joints.size()):
        entry = &s.joints[j]
        joint, row, opening = &w.joints[entry.index], &s.rows[entry.first], 0
        on_a = on_b = spatial_zero()
        for i in range(entry.count):
            on_a = on_a + row[i].scaled_a * row[i].force
            on_b = on_b + row[i].scaled_b * row[i].force
        joint.elastic_energy = <float>(on_a.dot(on_a) + on_b.dot(on_b))
        for r in range(joint.row_count):
            source = &w.joint_rows[joint.first_row + r]
            source.steady_error = 0
            source.mean_force = <float>((row.total_impulse - (
                row[1].total_impulse if source.type == LIMIT else 0)) / w.clock.dt)
            source.force = <float>(row.force - row[1].force if source.type == LIMIT else row.force)
            if w.settings.sleep_enabled and row.kind == FORCE and is_creeping(source,
                                                                              speed_of(s, row)):
                w.body_slots[w.slot_of[s.bodies[min(entry.a, entry.b)].index]].unbalanced = True
            if row.kind == EQUALITY and is_linear(source.coordinate):
                opening = max(opening, fabs(row.value) - row.start_error)
            row += 2 if source.type == LIMIT else 1
        joint.mean = plus_scaled(Wrench(zero(), zero()), entry.total, 1 / w.clock.dt)
        joint.peak, joint.load = entry.peak, <float>length(entry.steady.force)
        keep_peak(&joint.peak, joint.mean)
        if opening > REPORTED_OPENING:
            note_accuracy_limit(&w.workers[worker], JOINT_OPEN,
                                s.bodies[min(entry.a, entry.b)].index, opening)
