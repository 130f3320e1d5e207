# The records of the tree solver, and their spatial algebra.
#
# The soft step solves a tree of joints exactly, in linear time. Trees of the same topology form a
# group, with a tree to a lane. Each body is a node, and each end that is static or kinematic is a
# node of its own with no inverse mass. Spatial vectors are about a body's centre of mass, in the
# world's axes.
#
#     preparation.pxd      builds the nodes, measures the rows and warm starts them
#     row_equations.pxd    gives each row its equation and bounds
#     factorization.pxd    solves the equations of all free rows at once
#     active_set.pxd       finds which limits and drives are free, and which are held at a bound
#     projection.pxd       moves the bodies to close joints that are left open
#
# ../soft/kernel_types.pxd has the notation, and ../soft/soft_step.pyx says why these are .pxd
# files.
from ...maths.lanes cimport (W3, Lanes, Mask, Symmetric, less, masked, splat, wdot, wmul,
                             wtransform, wzero)
from ..soft.joint_bundle cimport JointBundle, joint_bundle_size
from ..soft.kernel_types cimport BodyPointers, SpatialLanes


# Φ, the inverse of an articulated inertia: the symmetric 6×6 matrix that turns an impulse on a body
# into its change of velocity. In blocks it is [[linear, coupling], [couplingᵀ, angular]].
cdef struct Mobility:
    Symmetric linear, angular
    W3 coupling[3]  # by rows: coupling[i]·(an angular impulse) is the velocity along axis i

cdef struct TreeRow:  # what a row of a tree's joint needs besides its RowLanes
    # Its equation is v′ + bias + softness·λ′ = 0, if that λ′ is from `low` to `high`.
    Lanes bias, softness, low, high
    Lanes compliance  # on the matrix's diagonal: the softness, and enough to keep it definite
    Mask free  # it is solved for; otherwise its impulse is held at a bound
    # The rest is from factorization.pxd.
    Lanes inverse_pivot  # its entry of D⁻¹; 0 where it is held
    SpatialLanes response  # its column of R
    Lanes residual, step  # its entries of z and x

cdef struct TreeNode:  # a body and, except at the root, the joint to its parent
    JointBundle* joint
    TreeRow* rows
    TreeNode* parent
    int child  # the side of the joint that this body is: 0 for a, 1 for b
    bint point_locked  # as in JointBundle, but every row keeps its whole Jacobian
    bint closes_loop  # its body is not dynamic, so the joint closes a loop through the ground
    int solved_count  # of its rows, up to the last that was free in any lane when it was factored
    bint factored  # of the root: whether the factors are up to date
    BodyPointers body
    Mask joined  # False in spare lanes, and once the joint has broken
    W3 inverse_mass  # along each world axis
    Symmetric inverse_inertia
    Mobility mobility  # with the joints to its children solved
    SpatialLanes velocity  # a working copy of its solver body's
    SpatialLanes reduced  # its velocity with those joints solved
    SpatialLanes impulse  # on it from all its joints, in one solve
    W3 curvature  # m/s that the rotation of the joint's arms adds to its gap over a sub-step

cdef struct TreeGroup:  # trees of one topology
    TreeNode* nodes  # each before its parent; the root is at `count`
    int count  # of joints in each tree

cdef extern from "out_of_line.h" nogil:
    # For a large kernel that has several callers.
    void call_out_of_line(void (*kernel)(TreeGroup*) noexcept nogil, TreeGroup* trees)


cdef inline int tree_bundle_size(int count, int locks) noexcept nogil:
    return joint_bundle_size(count, locks) + count * sizeof(TreeRow)


cdef inline Mask no_lanes() noexcept nogil:
    return less(splat(0), splat(0))


cdef inline Mask all_lanes() noexcept nogil:
    return less(splat(0), splat(1))


cdef inline Mask and_not(Mask excluded, Mask lanes) noexcept nogil:
    """Returns `lanes` without those in `excluded`."""
    return lanes & less(masked(excluded, splat(1)), splat(1))


cdef inline SpatialLanes spatial_wzero() noexcept nogil:
    return SpatialLanes(wzero(), wzero())


cdef inline Lanes spatial_dot(SpatialLanes* motion, SpatialLanes* impulse) noexcept nogil:
    return wdot(motion.linear, impulse.linear) + wdot(motion.angular, impulse.angular)


cdef inline void add_scaled(SpatialLanes* total, SpatialLanes* part, Lanes scale) noexcept nogil:
    total.linear = total.linear + part.linear * scale
    total.angular = total.angular + part.angular * scale


cdef inline W3 column_of(Symmetric* m, int axis) noexcept nogil:
    if axis == 0:
        return W3(m.diagonal.x, m.off_diagonal.z, m.off_diagonal.y)
    if axis == 1:
        return W3(m.off_diagonal.z, m.diagonal.y, m.off_diagonal.x)
    return W3(m.off_diagonal.y, m.off_diagonal.x, m.diagonal.z)


cdef inline void subtract_outer(Symmetric* m, W3 a, W3 scaled) noexcept nogil:
    """Subtracts a·scaledᵀ, which is symmetric as `scaled` must be a multiple of `a`."""
    m.diagonal = m.diagonal - wmul(a, scaled)
    m.off_diagonal = m.off_diagonal - W3(a.y * scaled.z, a.z * scaled.x, a.x * scaled.y)


cdef inline void constrain(Mobility* m, SpatialLanes* response, Lanes mass) noexcept nogil:
    """Removes the motion that one solved row forbids: Φ −= response·mass·responseᵀ."""
    cdef W3 linear = response.linear * mass
    subtract_outer(&m.linear, response.linear, linear)
    subtract_outer(&m.angular, response.angular, response.angular * mass)
    m.coupling[0] = m.coupling[0] - response.angular * linear.x
    m.coupling[1] = m.coupling[1] - response.angular * linear.y
    m.coupling[2] = m.coupling[2] - response.angular * linear.z


cdef inline void apply_impulse(TreeNode* node, W3 linear, W3 angular) noexcept nogil:
    node.velocity.linear = node.velocity.linear + wmul(linear, node.inverse_mass)
    node.velocity.angular = node.velocity.angular + wtransform(&node.inverse_inertia, angular)
