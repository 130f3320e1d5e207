# Builds the nodes of a group of trees, measures their rows, and warm starts them.
from ...dynamics.records cimport MAX_JOINT_ROWS
from ...dynamics.world cimport SolverConstraint, World
from ...maths.lanes cimport LANES, W3, Lanes, Mask, less, set_lane, splat, wcross
from ..joint_coordinates cimport JointFrames, measure_points, measure_row
from ..soft.joint_bundle cimport (JointBundle, frames_of, is_point_locked, joint_bundle_size,
                                  ranges_of, rows_of)
from ..soft.joint_kernels cimport JointImpulse, factor_joints, sum_impulses
from ..soft.kernel_types cimport (VELOCITY, SubstepParams, gather_inverse_inertia, gather_spatial,
                                  scatter_velocities)
from .factorization cimport row_speed, sign_of
from .nodes cimport TreeGroup, TreeNode, TreeRow, apply_impulse
from .row_equations cimport rotor_curvature, set_compliances


cdef inline void set_body(TreeNode* node, JointBundle* j, int side) noexcept nogil:
    """Gives the node the body at one side of the joint."""
    node.body = j.b if side else j.a
    node.inverse_mass = j.inverse_mass_b if side else j.inverse_mass_a
    node.inverse_inertia = j.inverse_inertia_b if side else j.inverse_inertia_a


cdef inline Mask is_joined(JointBundle* j) noexcept nogil:
    """Returns the lanes that hold a joint. Spare and detached ones have the ground at both ends."""
    cdef Lanes joined = splat(0)
    for i in range(<int>LANES):
        set_lane(&joined, i, j.a.source[i] != j.b.source[i])
    return less(splat(0), joined)


cdef inline void prepare_node(World* w, TreeGroup* trees,
                              int place, JointBundle* j, const SolverConstraint* constraints,
                              const SubstepParams* params) noexcept nogil:
    """Builds the node at `place` from its joint bundle, which `prepare_joints` has filled."""
    node, entry = trees.nodes + place, &w.tree_joints[constraints.index]
    node.joint, node.parent, node.child = j, trees.nodes + entry.parent, entry.child
    node.rows = <TreeRow*>(<char*>j + joint_bundle_size(j.count, j.lock_count))
    node.closes_loop = not 0 <= (constraints.b if entry.child
                                 else constraints.a) < params.dynamic_count
    node.point_locked, node.joined = is_point_locked(j.layout, j.count, j.lock_count), is_joined(j)
    set_body(node, j, entry.child)
    # The root has no joint of its own, so it takes its body from the last joint.
    if place == trees.count - 1:
        set_body(node.parent, j, 1 - entry.child)
    # For the masses and Jacobians that `set_compliances` reads.
    if j.count > j.lock_count or node.closes_loop:
        factor_joints(j, j.count, j.lock_count, False)
    set_compliances(node, params)
    for r in range(j.count):
        node.rows[r].free = node.joined


cdef inline void measure_trees(TreeGroup* trees) noexcept nogil:
    """Measures the rows and reads the inertias at the present poses, which outdates the factors."""
    cdef JointFrames frames
    for i in range(trees.count):
        j = trees.nodes[i].joint
        frames, rows = frames_of(j, j.count > 3 or not trees.nodes[i].point_locked), rows_of(j)
        j.arm_a, j.arm_b = frames.anchor_a, frames.anchor_b
        if trees.nodes[i].point_locked:
            measure_points(&frames, rows)
        for r in range(3 * trees.nodes[i].point_locked, j.count):
            measure_row(&frames, j.layout + r, rows + r)
    for i in range(trees.count + 1):
        gather_inverse_inertia(&trees.nodes[i].body, &trees.nodes[i].inverse_inertia)
    trees.nodes[trees.count].factored = False


cdef inline void load_node_velocities(TreeGroup* trees) noexcept nogil:
    for i in range(trees.count + 1):
        trees.nodes[i].velocity = gather_spatial(trees.nodes[i].body.source, VELOCITY)


cdef inline void store_node_velocities(TreeGroup* trees) noexcept nogil:
    for i in range(trees.count + 1):
        node = trees.nodes + i
        scatter_velocities(&node.body, node.velocity.linear, node.velocity.angular)


cdef inline void measure_speeds(TreeGroup* trees) noexcept nogil:
    """Sets the `speed` of each limit and spring, from the nodes' velocities."""
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.lock_count, j.count):
            ranges_of(j, j.count)[r - j.lock_count].speed = sign_of(node) * row_speed(
                node, r, node.velocity.linear - node.parent.velocity.linear, node.velocity.angular,
                node.parent.velocity.angular, node.point_locked)


cdef inline void warm_start_trees(TreeGroup* trees, const SubstepParams* params) noexcept nogil:
    """Sets each joint's `curvature`, and applies the accumulated impulses to the nodes' velocities.

    An arm r that rotates at ω moves by h·ω × r + ½h²·ω × (ω × r) in a sub-step. The Jacobian has
    only the first term, so `curvature` is the second over h, for b less that for a. It is found
    first, while the angular velocities still agree with the joints.
    """
    cdef Lanes impulses[<int>MAX_JOINT_ROWS]
    cdef W3 omega_a, omega_b
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        omega_a, omega_b = end_of(node, 0).velocity.angular, end_of(node, 1).velocity.angular
        node.curvature = (wcross(omega_b, wcross(omega_b, j.arm_b))
                          - wcross(omega_a, wcross(omega_a, j.arm_a))) * splat(params.h / 2)
        for r in range(j.rotor_count if params.symmetric else 0):
            ranges_of(j, j.count)[r].error = rotor_curvature(
                node, j.lock_count + r, &end_of(node, 0).velocity, &end_of(node, 1).velocity,
                params)
    for i in range(trees.count):
        j = trees.nodes[i].joint
        for r in range(j.count):
            impulses[r] = rows_of(j)[r].impulse
        apply_joint_impulse(trees.nodes + i,
                            sum_impulses(j, impulses, j.count, trees.nodes[i].point_locked))


cdef inline void detach_broken_nodes(TreeGroup* trees) noexcept nogil:
    """Holds all the rows of the joints that `detach_broken_joints` has detached, at no impulse."""
    for i in range(trees.count):
        node = trees.nodes + i
        node.joined = is_joined(node.joint)
        for r in range(node.joint.count):
            node.rows[r].free = node.rows[r].free & node.joined
    trees.nodes[trees.count].factored = False


cdef inline TreeNode* end_of(TreeNode* node, int side) noexcept nogil:
    """Returns the node at one side of this node's joint: 0 for a, 1 for b."""
    return node if node.child == side else node.parent


cdef inline void apply_joint_impulse(TreeNode* node, JointImpulse total) noexcept nogil:
    apply_impulse(end_of(node, 0), -total.linear, -total.angular_a)
    apply_impulse(end_of(node, 1), total.linear, total.angular_b)
