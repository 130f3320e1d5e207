# What both solvers need to know of a joint's dampers and rotors.
from libc.math cimport fabs

from ..dynamics.records cimport OFFSET, ROTOR, SPIN, SPRING, TWIST, Joint, JointRow
from ..dynamics.world cimport World
from ..maths.linear cimport clamp
from ..tuning cimport CREEP_DISTANCE, MAX_CREEP_TIME


cdef inline const JointRow* rotor_of(World* w, const Joint* joint,
                                     const JointRow* row) noexcept nogil:
    """Returns the joint's rotor on the axis that `row` moves, or NULL."""
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        rotor = &w.joint_rows[r]
        if rotor.type != ROTOR:  # rotors come straight after the locks
            break
        if rotor.axis == row.axis and (row.coordinate == OFFSET if rotor.coordinate == OFFSET
                                       else row.coordinate == TWIST or row.coordinate == SPIN):
            return rotor
    return NULL


cdef inline double damping_of(World* w, const Joint* joint, const JointRow* spring) noexcept nogil:
    """Returns a spring's own damping, and that of the rotor on its axis if their units agree."""
    cdef const JointRow* rotor = rotor_of(w, joint, spring)
    if rotor and not spring.acceleration_mode:
        return spring.damping + <double>rotor.damping
    return spring.damping


cdef inline void count_rotors(World* w, const Joint* joint, int change) noexcept nogil:
    """Adds `change` to the `rotor_count` of the joint's bodies, for each rotor with inertia."""
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        if w.joint_rows[r].type == ROTOR and w.joint_rows[r].armature > 0:
            for side in range(2):
                if joint.body[side] >= 0:
                    w.bodies[joint.body[side]].rotor_count += change


cdef inline bint is_creeping(const JointRow* row, double speed) noexcept nogil:
    """Whether a damper holds the row back, so that it would move on if it were stopped.

    An overdamped spring has `speed` times its time constant, damping/stiffness, still to go. That
    time is taken as from 1 s to MAX_CREEP_TIME, and as 1 s for a damper with no spring. `speed` is
    in m/s or rad/s.
    """
    if (row.type != SPRING and row.type != ROTOR) or row.damping == 0 or row.max_force == 0:
        return False
    cdef double time_constant = row.damping / row.stiffness if row.stiffness > 0 else 0
    return fabs(speed) * clamp(time_constant, 1, MAX_CREEP_TIME) > CREEP_DISTANCE
