# The position and the velocity of a joint along one of its six axes, in float64.
#
# Axes 0 to 2 are translations along X, Y and Z of a's frame, and 3 to 5 rotations about them. Each
# is measured as the row of a drive on it would be (solver/joint_coordinates.pxd).
from libc.math cimport M_PI, floor

from ..maths.linear cimport (V3, Quat, component, compose, conjugate, cross, dot, inverse_or_zero,
                             inverse_rotate, rotate, unit_axis, zero)
from ..maths.trigonometry cimport atan2
from .records cimport COSINE, LOCK, OFFSET, POINT, SWING, TWIST, Joint, JointRow
from .world cimport World


cdef enum:
    ANGULAR = 3  # the first angular axis
    AXES = 6

cdef struct Frame:  # a pose, and the velocities of its origin
    V3 position
    Quat orientation
    V3 velocity, angular_velocity


cdef inline JointRow* first_row_of(World* w, Joint* joint) noexcept nogil:
    return w.joint_rows.data() + joint.first_row


cdef inline int axis_of(const JointRow* row) noexcept nogil:
    """Returns the axis that a row measures, or -1 if it measures no single one."""
    if row.coordinate == OFFSET:
        return row.axis
    return ANGULAR + row.axis if row.coordinate == TWIST else -1


cdef inline int axis_locked_by(const JointRow* lock) noexcept nogil:
    """Returns the axis that a lock holds, or -1 if it holds no single one."""
    if lock.coordinate == POINT:
        return lock.axis
    return ANGULAR + lock.axis if lock.coordinate == SWING else axis_of(lock)


cdef inline int sole_free_axis(World* w, Joint* joint) noexcept nogil:
    """Returns the one axis that a joint's locks leave free, or -1 if there is no such axis."""
    cdef int free = (1 << <int>AXES) - 1, axis
    for r in range(joint.lock_count):
        axis = axis_locked_by(first_row_of(w, joint) + r)
        if axis < 0:
            return -1
        free &= ~(1 << axis)
    for axis in range(<int>AXES):
        if free == 1 << axis:
            return axis
    return -1


cdef inline int hinge_axis_of(World* w, Joint* joint) noexcept nogil:
    """Returns the only axis, 0 to 2, that a joint's SWING rows let it rotate about, or -1."""
    rows = first_row_of(w, joint)
    for r in range(joint.lock_count):
        if rows[r].coordinate == SWING:
            return rows[r].other_axis
    return -1


cdef inline Frame frame_of(World* w, Joint* joint, int side) noexcept nogil:
    """Returns one of a joint's frames in the world's axes."""
    cdef Frame frame = Frame(joint.anchor[side], joint.frame[side], zero(), zero())
    if joint.body[side] < 0:
        return frame
    body = &w.bodies[joint.body[side]]
    frame.position = body.position + rotate(body.orientation, frame.position)
    frame.orientation = compose(body.orientation, frame.orientation)
    frame.velocity = body.velocity + cross(body.angular_velocity, frame.position - body.center)
    frame.angular_velocity = body.angular_velocity
    return frame


cdef inline Frame seen_from(Frame a, Frame b) noexcept nogil:
    """Returns the frame `b` as an observer who moves with `a` measures it."""
    cdef V3 gap = b.position - a.position
    return Frame(
        inverse_rotate(a.orientation, gap), compose(conjugate(a.orientation), b.orientation),
        inverse_rotate(a.orientation, b.velocity - a.velocity - cross(a.angular_velocity, gap)),
        inverse_rotate(a.orientation, b.angular_velocity - a.angular_velocity))


cdef inline Frame relative_frame(World* w, Joint* joint) noexcept nogil:
    """Returns a joint's frame on b as seen from its frame on a."""
    return seen_from(frame_of(w, joint, 0), frame_of(w, joint, 1))


cdef inline bint is_heading(World* w, Joint* joint, int k) noexcept nogil:
    """Whether the angle about axis `k` is the heading of b's next axis, and not the twist."""
    rows = first_row_of(w, joint)
    for r in range(joint.row_count):
        if rows[r].axis == k != rows[r].other_axis and rows[r].coordinate in (TWIST, COSINE):
            return True
    return False


cdef inline double wrapped_angle(Quat q, int k, bint heading) noexcept nogil:
    """Returns a rotation's twist or heading about axis `k`, give or take whole revolutions."""
    if not heading:
        return 2 * atan2(component(q.v, k), q.w)
    cdef V3 pointer = rotate(q, unit_axis((k + 1) % 3))
    return atan2(component(pointer, (k + 2) % 3), component(pointer, (k + 1) % 3))


cdef inline V3 rate_direction(Quat q, int k, bint heading) noexcept nogil:
    """Returns the vector whose product with the angular velocity is `wrapped_angle`'s rate."""
    cdef V3 on_b = rotate(q, unit_axis((k + 1) % 3 if heading else k))
    cdef double cosine = component(on_b, k)
    if heading:  # a spin about b's next axis leaves its heading as it is
        return (unit_axis(k) - on_b * cosine) * inverse_or_zero(1 - cosine * cosine)
    return (unit_axis(k) + on_b) * inverse_or_zero(1 + cosine)


cdef inline double unwrapped(double angle, double near) noexcept nogil:
    """Returns `angle` plus the multiple of 2π that brings it nearest to `near`."""
    return angle + 2 * M_PI * floor((near - angle) / (2 * M_PI) + 0.5)


cdef inline double counted_angle(World* w, Joint* joint, int k) noexcept nogil:
    """Returns the angle about axis `k` as the last step left it, or 0 if nothing counts it."""
    rows = first_row_of(w, joint)
    for r in range(joint.row_count - 1, -1, -1):
        if axis_of(rows + r) == ANGULAR + k:
            return rows[r].low if rows[r].type == LOCK else rows[r].position
    return joint.counted_angle if joint.counted_axis == k else 0


cdef inline void set_counted_angle(World* w, Joint* joint, int k, double angle) noexcept nogil:
    """Makes the angle about axis `k` read as the one that is nearest to `angle`."""
    rows = first_row_of(w, joint)
    for r in range(joint.lock_count, joint.row_count):
        if axis_of(rows + r) == ANGULAR + k:
            rows[r].position = <float>angle
    if joint.counted_axis == k:
        joint.counted_angle = <float>angle


cdef inline double axis_position(World* w, Joint* joint, const Frame* relative,
                                 int axis) noexcept nogil:
    """Returns the position along an axis, in m or in rad with its whole revolutions."""
    if axis < ANGULAR:
        return component(relative.position, axis)
    cdef int k = axis - ANGULAR
    return unwrapped(wrapped_angle(relative.orientation, k, is_heading(w, joint, k)),
                     counted_angle(w, joint, k))


cdef inline double axis_velocity(World* w, Joint* joint, const Frame* relative,
                                 int axis) noexcept nogil:
    """Returns the velocity along an axis, in m/s or rad/s."""
    if axis < ANGULAR:
        return component(relative.velocity, axis)
    cdef int k = axis - ANGULAR
    if hinge_axis_of(w, joint) == k:
        return component(relative.angular_velocity, k)
    return dot(relative.angular_velocity,
               rate_direction(relative.orientation, k, is_heading(w, joint, k)))
