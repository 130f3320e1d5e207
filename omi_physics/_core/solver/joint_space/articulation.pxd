# An island as the joint-space solver has it: links, and the coordinates that move them.
#
# Vectors are in the world's axes, and points are measured from the articulation's `origin`. A
# Spatial is a motion or a force at that origin. A link's own frame is that of its principal axes,
# at its centre of mass. Units are given for a slider: a hinge has rad for m.
from ...dynamics.records cimport Body, Coupling, Joint, JointRow, Wrench
from ...maths.linear cimport M3, V3, Quat, cross, length_sq, quat
from ...maths.spatial cimport Spatial


cdef enum:
    MAX_LINKS = 24  # an Articulation is kept on the stack
    MAX_TRIANGLE = 300  # entries in the lower triangle of a matrix of that size
    GROUND_LINK = 0  # the link that stands for all bodies that do not move
    ROW_TYPES = 5  # the number of RowTypes

cdef enum LinkMotion:
    WELDED, HINGED, SLIDING

cdef struct SpatialInertia:  # about the origin
    double mass
    V3 moment  # kg·m: the mass times its centre
    V3 diagonal, products  # kg·m², of the inertia tensor: xx, yy, zz and yz, zx, xy

cdef struct Link:  # a dynamic body, and the joint to its parent
    Body* body
    Joint* joint
    int slot, parent  # of the body; the index of the parent link, which is lower than its own
    int child_side  # the joint's side, 0 or 1, that has this body
    LinkMotion motion
    int free_axis  # as in dynamics/joint_axes.pxd, or -1 if it is WELDED
    # The joint's position is  start + ratio·(the displacement of its coordinate) + shift.
    int coordinate  # -1 if it is WELDED
    double start, ratio, shift
    double start_speed
    Coupling* coupling  # that it follows, or NULL
    int leader  # the link that leads that coupling
    double coupling_starts[2]  # `Coupling.position` at the start of the step

    # Its rows that act, or NULL. `limit` may be a soft limit, which is a SPRING with a range.
    JointRow* limit
    JointRow* drive
    JointRow* friction
    double armature, damping  # of its rotor

    # What is constant in the step.
    double half_sine, half_cosine  # of a hinge's `start`
    Quat rest  # its orientation in its parent's frame, at `start`
    V3 parent_arm, arm  # from the centres of mass to the anchors, each in its own link's frame
    V3 local_axis  # about or along which it moves as the joint's position grows
    V3 moments, acceleration  # kg·m²; m/s² from gravity and the applied force

    # What follows from the positions.
    Quat orientation
    M3 axes
    V3 center, anchor, axis
    Spatial unit_motion  # relative to its parent, at a joint speed of 1
    SpatialInertia inertia
    V3 own_diagonal, own_products  # its inertia tensor about its centre of mass

    # What follows from the velocities too.
    Spatial velocity
    Spatial bias_force  # that it and its descendants need for no joint to accelerate

    # The results of a sub-step, at its middle, and their integrals over the step.
    Wrench load, total_load  # as in Joint
    V3 spin, rotation_vector
    double forces[<int>ROW_TYPES]  # by RowType. In place of a LOCK's is that of its coupling
    double impulses[<int>ROW_TYPES]
    Wrench peak_load

cdef struct Articulation:
    V3 origin
    int link_count, coordinate_count  # the links include the ground
    int follower_count
    int followers[<int>MAX_LINKS]  # the links that follow couplings, each after its leader
    double rotation_rate_sq  # (rad/s)² of the link that rotates fastest
    # By coordinate: the displacement since the start of the step, and the velocity.
    double displacements[<int>MAX_LINKS]
    double velocities[<int>MAX_LINKS]
    double pivots[<int>MAX_LINKS]  # kg: each one's inertia while all later ones are free
    double inverse_pivots[<int>MAX_LINKS]
    # Lower triangles, by rows: the mass matrix, and its factors.
    double masses[<int>MAX_TRIANGLE]
    double factors[<int>MAX_TRIANGLE]
    Link links[<int>MAX_LINKS + 1]


cdef inline int triangle_row(int row) noexcept nogil:
    """Returns where a row begins in a lower triangle, which is the size of the rows before it."""
    return (row * (row + 1)) >> 1


cdef inline double link_position(const Link* link, const double* displacements) noexcept nogil:
    """Returns the position of a joint that is not WELDED."""
    return link.start + link.shift + link.ratio * displacements[link.coordinate]


cdef inline Quat renormalized(Quat q) noexcept nogil:
    """Normalises a quaternion whose length is 1 to within 1e-8, by one step of Newton's method."""
    cdef double scale = 1.5 - 0.5 * (length_sq(q.v) + q.w * q.w)
    return quat(q.v * scale, q.w * scale)


cdef inline V3 tensor_times(V3 diagonal, V3 products, V3 a) noexcept nogil:
    """Returns the product of a symmetric tensor and a vector."""
    return V3(diagonal.x * a.x + products.z * a.y + products.y * a.z,
              products.z * a.x + diagonal.y * a.y + products.x * a.z,
              products.y * a.x + products.x * a.y + diagonal.z * a.z)


cdef inline Spatial inertia_times(const SpatialInertia* inertia, Spatial motion) noexcept nogil:
    """Returns the momentum of a velocity, or the force of an acceleration from rest."""
    cdef V3 linear = motion.linear(), angular = motion.angular()
    return Spatial(linear * inertia.mass + cross(angular, inertia.moment),
                   tensor_times(inertia.diagonal, inertia.products, angular)
                   + cross(inertia.moment, linear))
