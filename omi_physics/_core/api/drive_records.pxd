# Keeps a drive's settings, which are float64, and its JointRow in agreement.
from libc.math cimport INFINITY

from ..dynamics.joint_axes cimport axis_of
from ..dynamics.records cimport (AXIS_DRIVE, DAMPING, FEEDFORWARD, MAX_EFFORT, NO_DRIVE,
                                 POSITION_TARGET, STIFFNESS, VELOCITY_TARGET, Drive, Joint,
                                 JointRow)
from ..dynamics.world cimport World
from ..maths.linear cimport clamp


cdef extern from *:
    const double MOTOR_DAMPING "1e12"  # as in joints/drives.py


cdef inline int drive_row(World* w, Joint* joint, int axis) noexcept nogil:
    """Returns the index in `w.joint_rows` of the drive that takes an axis's targets, or -1."""
    for r in range(joint.first_row + joint.lock_count,
                   min(joint.first_row + joint.row_count, w.drives.size())):
        if w.drives[r].role == AXIS_DRIVE and axis_of(&w.joint_rows[r]) == axis:
            return r
    return -1


cdef inline double effort_of(World* w, Joint* joint, int axis) noexcept nogil:
    """Returns the mean force of all the drives on an axis in the last step, in N or N·m."""
    cdef double total = 0
    for r in range(joint.first_row + joint.lock_count,
                   min(joint.first_row + joint.row_count, w.drives.size())):
        if w.drives[r].role != NO_DRIVE and axis_of(&w.joint_rows[r]) == axis:
            total += w.joint_rows[r].mean_force
    return total


cdef inline void release_idle_motor(Drive* drive) noexcept nogil:
    """Makes a motor that is off a drive with no gains, which then acts once it is given some."""
    if drive.values[<int>DAMPING] == MOTOR_DAMPING and drive.values[<int>MAX_EFFORT] == 0:
        drive.values[<int>DAMPING], drive.values[<int>MAX_EFFORT] = 0, INFINITY


cdef inline void copy_drive(const Drive* drive, JointRow* row) noexcept nogil:
    """Gives a row its drive's settings, clamped so that they are finite in float32."""
    row.low = row.high = <float>clamp(drive.values[<int>POSITION_TARGET], -1e15, 1e15)
    row.target_velocity = <float>clamp(drive.values[<int>VELOCITY_TARGET], -1e15, 1e15)
    row.stiffness = <float>min(drive.values[<int>STIFFNESS], 1e18)
    row.damping = <float>min(drive.values[<int>DAMPING], 1e18)
    row.feedforward = <float>drive.values[<int>FEEDFORWARD]
    row.max_force = <float>min(drive.values[<int>MAX_EFFORT], 1e25)
    if row.stiffness == row.damping == row.feedforward == 0:
        row.max_force = 0  # so that the solvers skip it
