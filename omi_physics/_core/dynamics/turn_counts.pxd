# Counts the revolutions of hinges that have no limit or drive, and so no row that counts them.
from libc.math cimport fabs

from ..maths.linear cimport V3, dot, rotate, unit_axis
from .joint_axes cimport (ANGULAR, axis_of, axis_position, first_row_of, hinge_axis_of,
                          relative_frame)
from .records cimport SWING, Joint
from .world cimport World, is_joint


cdef inline void choose_counted_axis(World* w, Joint* joint) noexcept nogil:
    """Sets the `counted_axis` of a new joint. The count starts at its SWING rows' `position`."""
    joint.counted_axis, joint.counted_angle = hinge_axis_of(w, joint), 0
    for r in range(joint.row_count):
        row = first_row_of(w, joint) + r
        if row.coordinate == SWING:
            joint.counted_angle, row.position = row.position, 0
        if axis_of(row) == ANGULAR + joint.counted_axis:
            joint.counted_axis = -1


cdef inline double spin_of(World* w, Joint* joint, int side) noexcept nogil:
    """Returns one body's angular velocity, in rad/s, about its own copy of the hinge's axis."""
    if joint.body[side] < 0:
        return 0
    body = &w.bodies[joint.body[side]]
    cdef V3 axis = rotate(joint.frame[side], unit_axis(joint.counted_axis))
    return dot(body.angular_velocity, rotate(body.orientation, axis))


cdef inline void count_turns(World* w) noexcept nogil:
    """Brings up to date the `counted_angle` of the joints that this step has solved.

    It need only stay within half a revolution of the truth. So it follows the angular velocity,
    and is measured only while that is high, or else once in 16 steps.
    """
    cdef int i = 0 if w.counted_joints.empty() else w.constraints.size()
    cdef double rotation
    while i and is_joint(&w.constraints[i - 1]):
        i -= 1
        joint = &w.joints[w.constraints[i].index]
        if joint.counted_axis < 0:
            continue
        rotation = (spin_of(w, joint, 1) - spin_of(w, joint, 0)) * w.clock.dt
        joint.counted_angle += <float>rotation
        if fabs(rotation) > 0.1 or w.clock.step % 16 == 0:
            relative = relative_frame(w, joint)
            joint.counted_angle = <float>axis_position(w, joint, &relative,
                                                       ANGULAR + joint.counted_axis)
