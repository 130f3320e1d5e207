# Where the two ends of a joint are, for the rows of joints and of couplings.
from ...dynamics.records cimport Joint
from ...dynamics.world cimport World
from ...maths.linear cimport V3
from .system cimport Pose, RigidBody


cdef inline V3 arm_of(World* w, Joint* joint, int side) noexcept nogil:
    """Returns the vector from the centre of mass to the anchor, in the body's frame."""
    if joint.body[side] < 0:
        return joint.anchor[side]
    return joint.anchor[side] - w.bodies[joint.body[side]].local_center


cdef inline Pose pose_of(World* w, int index, RigidBody* body) noexcept nogil:
    """Returns the pose of a joint's end. For the ground it is that of the world's body `index`."""
    if body.index < 0 <= index:
        return Pose(w.bodies[index].center, w.bodies[index].orientation)
    return body.pose
