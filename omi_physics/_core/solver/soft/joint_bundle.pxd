# The memory of a bundle of joints, a joint to a lane. All have the same layout: the same
# coordinates and types of row, with the locks first.
#
# A bundle is a JointBundle, then a RowLanes for each row, a RangeLanes for each row that is not a
# lock, and a square matrix of Lanes, by rows. In a tree, a TreeRow for each row follows.
from ...dynamics.records cimport POINT, JointRow, is_linear
from ...maths.lanes cimport W3, Lanes, Symmetric, WQuat, wcompose, wrotate
from ..joint_coordinates cimport JointFrames, RowLanes
from .kernel_types cimport DELTA_POSE, BodyPointers, gather_rotation, gather_spatial


cdef struct RangeLanes:  # what a limit or a spring needs besides its RowLanes
    # As in JointRow. In a tree, `set_spring_compliance` scales the stiffness and the damping.
    Lanes high, stiffness, damping, target_velocity, max_impulse, acceleration_mode, restitution
    Lanes feedforward, total_impulse  # impulses: a spring's in one solve, and the row's in the step
    Lanes bias_rate  # 1/s at which a limit takes out an overshoot
    Lanes error  # how far a spring is outside its range, in m or rad, times the row's weight
    # In a tree: the row's speed after the last solve, and the weight that a damper gives to it.
    Lanes speed, explicit_fraction
    # The speed at which a limit bounces in this sub-step, or 0. In a tree it is positive, and
    # otherwise it has the sign of the row's speed after the bounce.
    Lanes rebound

cdef struct JointBundle:
    BodyPointers a, b
    const JointRow* layout  # the first lane's rows, for their coordinates, axes and types
    int count, lock_count  # of rows
    bint gyroscopic  # whether any body's inertia changes as it rotates
    # Its first three rows lock the POINTs and the others are angular, as in most joints. Those
    # three then keep no Jacobian, and the others use only `angular_b`. Never set in a tree.
    bint point_locked
    bint in_tree
    W3 inverse_mass_a, inverse_mass_b  # along each world axis
    # Of the locks: their Softness, and the joint's own compliance as a speed for each unit impulse.
    Lanes bias_rate, mass_scale, impulse_scale, compliance
    Symmetric inverse_inertia_a, inverse_inertia_b
    W3 anchor_a, anchor_b, gap  # these and the frames: JointFrames at the start of the step
    WQuat frame_a, frame_b
    W3 arm_a, arm_b  # the anchors, from the centres of mass, when the rows were last measured
    # Impulses on b, not forces: the sum over this step's sub-steps, and the largest of them.
    W3 total_force, total_torque, peak_force, peak_torque


cdef inline RowLanes* rows_of(JointBundle* j) noexcept nogil:
    return <RowLanes*>(j + 1)

cdef inline RangeLanes* ranges_of(JointBundle* j, int count) noexcept nogil:
    return <RangeLanes*>(rows_of(j) + count)

cdef inline Lanes* matrix_of(JointBundle* j, int count, int locks) noexcept nogil:
    return <Lanes*>(ranges_of(j, count) + (count - locks))

cdef inline int joint_bundle_size(int count, int locks) noexcept nogil:
    return (sizeof(JointBundle) + count * sizeof(RowLanes) + (count - locks) * sizeof(RangeLanes)
            + count * count * sizeof(Lanes))


cdef inline bint is_point_locked(const JointRow* layout, int count, int locks) noexcept nogil:
    """Whether the first three rows lock the POINTs along x, y and z, and the others are angular."""
    for r in range(count):
        if (layout[r].coordinate != POINT or layout[r].axis != r if r < 3
                else is_linear(layout[r].coordinate)):
            return False
    return locks >= 3


cdef inline JointFrames frames_of(JointBundle* j, bint with_frames) noexcept nogil:
    """Returns the anchors and the gap at the present poses, and with `with_frames` the frames.

    The gap is that at the start of the step plus small changes, which keeps it accurate in float32.
    """
    cdef JointFrames frames
    cdef WQuat q_a = gather_rotation(j.a.source), q_b = gather_rotation(j.b.source)
    frames.anchor_a, frames.anchor_b = wrotate(q_a, j.anchor_a), wrotate(q_b, j.anchor_b)
    frames.gap = (j.gap + (gather_spatial(j.b.source, DELTA_POSE).linear
                           - gather_spatial(j.a.source, DELTA_POSE).linear)
                  + ((frames.anchor_b - j.anchor_b) - (frames.anchor_a - j.anchor_a)))
    if with_frames:
        frames.frame_a, frames.frame_b = wcompose(q_a, j.frame_a), wcompose(q_b, j.frame_b)
    return frames
