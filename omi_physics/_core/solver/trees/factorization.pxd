# Solves all the free rows of a tree at once, in time that is linear in its joints.
#
# It is the articulated-body method (Featherstone 1983) in terms of inverse inertias Φ, which lets a
# leaf be fixed: its Φ is 0. Equally, it is a block LDLᵀ factorisation of J·M⁻¹·Jᵀ with the joints
# eliminated from the leaves up.
#
# For one joint, the rows' speeds here are Jc·vc − Jp·vp: the child's less the parent's. Their
# impulses x give the child Jcᵀ·x and the parent −Jpᵀ·x. So x = σ·Δλ, where the sign σ is −1 if the
# child is side a. Each Φ starts as the body's own M⁻¹, and each reduced velocity u as its velocity.
# A solve has three passes:
#
#     Factor, from the leaves up. It is repeated only if poses or the free rows have changed.
#         K = Jc·Φc·Jcᵀ + Jp·Φp·Jpᵀ + compliance = L·D·Lᵀ
#         R = Φp·Jpᵀ·L⁻ᵀ
#         Φp ← Φp − R·D⁻¹·Rᵀ                 which is Φp − Φp·Jpᵀ·K⁻¹·Jp·Φp
#
#     Reduce, from the leaves up.
#         z = L⁻¹·(Jc·uc − Jp·up + σ·(bias + softness·λ))
#         up ← up + R·D⁻¹·z                  the effect of x = −L⁻ᵀ·D⁻¹·z, were there no later joint
#
#     Substitute, from the root down. p is the impulse on the parent from the later joints.
#         x = L⁻ᵀ·D⁻¹·(Rᵀ·p − z)             as p changes z by −L⁻¹·Jp·Φp·p = −Rᵀ·p
#         p ← p − Jpᵀ·x,  and the child's own p starts as Jcᵀ·x
#
# When a joint is reached from below, Φc and uc include all the joints below the child, and Φp and
# up include the parent's earlier children. A held row has 0 in D⁻¹, so its x is 0 and it affects no
# other. So a joint's last rows are left out while every lane holds them, as it does an open limit.
#
# `count` and `point_locked` are passed in so that the compiler can unroll the common layouts. The
# first three rows of a point-locked joint are along the world's axes, and the others have no linear
# part.
from ...maths.lanes cimport (W3, Lanes, Mask, Symmetric, mask_bits, masked, reciprocal, select3,
                             splat, wcomponent, wdot, wmax, wtransform, wzero)
from ..joint_coordinates cimport RowLanes
from ..soft.joint_bundle cimport matrix_of, rows_of
from ..soft.kernel_types cimport SpatialLanes
from .nodes cimport (Mobility, TreeGroup, TreeNode, add_scaled, apply_impulse, column_of, constrain,
                     spatial_dot, spatial_wzero)


cdef enum TreePass:
    FACTORING, REDUCING, SUBSTITUTING


cdef inline W3* child_angular(TreeNode* node, RowLanes* row) noexcept nogil:
    """Returns the angular part of the row's Jc."""
    return &row.angular_b if node.child else &row.angular_a


cdef inline W3* parent_angular(TreeNode* node, RowLanes* row) noexcept nogil:
    """Returns the angular part of the row's Jp."""
    return &row.angular_a if node.child else &row.angular_b


cdef inline Lanes sign_of(TreeNode* node) noexcept nogil:
    """Returns σ, which turns a speed or an impulse of this file into that of the joint."""
    return splat(1 if node.child else -1)


cdef inline SpatialLanes response_of(Mobility* m, W3* linear, W3* angular, int r,
                                     bint point_locked) noexcept nogil:
    """Returns Φ·(linear, angular): the velocity that a unit impulse of row `r` gives one body."""
    cdef W3 torque = angular[0]
    cdef W3 velocity = W3(wdot(m.coupling[0], torque), wdot(m.coupling[1], torque),
                          wdot(m.coupling[2], torque))
    cdef W3 omega = wtransform(&m.angular, torque)
    if not point_locked:
        return SpatialLanes(velocity + wtransform(&m.linear, linear[0]), omega + (
            m.coupling[0] * linear.x + m.coupling[1] * linear.y + m.coupling[2] * linear.z))
    if r < 3:
        return SpatialLanes(velocity + column_of(&m.linear, r), omega + m.coupling[r])
    return SpatialLanes(velocity, omega)


cdef inline Lanes row_speed(TreeNode* node, int r, W3 velocity, W3 child_omega, W3 parent_omega,
                            bint point_locked) noexcept nogil:
    """Returns Jc·vc − Jp·vp for row `r`. `velocity` is the linear part of vc − vp."""
    cdef RowLanes* row = rows_of(node.joint) + r
    if point_locked and r >= 3:
        return wdot(row.angular_b, child_omega - parent_omega)
    return ((wcomponent(velocity, r) if point_locked else wdot(velocity, row.linear)) + (
        wdot(child_angular(node, row)[0], child_omega)
        - wdot(parent_angular(node, row)[0], parent_omega)))


cdef inline void factor_node(TreeNode* node, int count, bint point_locked) noexcept nogil:
    """Factors one joint's K, row by row, finds R, and updates the parent's Φ.

    It leaves L below the diagonal of the joint's matrix, and (L·D)ᵀ above it. No pivot is let below
    its row's compliance, which only rounding could cause.
    """
    cdef RowLanes* states = rows_of(node.joint)
    cdef Lanes* k = matrix_of(node.joint, node.joint.count, node.joint.lock_count)
    cdef SpatialLanes child, response
    cdef W3 velocity, parent_omega
    cdef Lanes entry, pivot, factor
    for r in range(count):
        row, state = node.rows + r, states + r
        child = response_of(&node.mobility, &state.linear, child_angular(node, state), r,
                            point_locked)
        response = response_of(&node.parent.mobility, &state.linear, parent_angular(node, state), r,
                               point_locked)
        # The motion that a unit impulse of row r gives. Row c's speed under it is K[r, c].
        velocity, parent_omega = child.linear + response.linear, -response.angular
        pivot = row.compliance + row_speed(node, r, velocity, child.angular, parent_omega,
                                           point_locked)
        # (L·D)[r, c] = K[r, c] − Σ (L·D)[r, m]·L[c, m] over m < c, and L[r, c] is that over D[c].
        for c in range(r):
            entry = row_speed(node, c, velocity, child.angular, parent_omega, point_locked)
            for m in range(c):
                entry = entry - k[m * count + r] * k[c * count + m]
            factor = entry * node.rows[c].inverse_pivot
            k[c * count + r], k[r * count + c], pivot = entry, factor, pivot - entry * factor
            add_scaled(&response, &node.rows[c].response, -factor)
        row.response = response
        row.inverse_pivot = masked(row.free, reciprocal(wmax(pivot, row.compliance)))
    for r in range(count):
        constrain(&node.parent.mobility, &node.rows[r].response, node.rows[r].inverse_pivot)


cdef inline void reduce_node(TreeNode* node, int count, bint point_locked) noexcept nogil:
    """Finds one joint's z by forward substitution, and updates the parent's reduced velocity."""
    cdef RowLanes* states = rows_of(node.joint)
    cdef Lanes* k = matrix_of(node.joint, node.joint.count, node.joint.lock_count)
    cdef SpatialLanes updated = node.parent.reduced
    cdef W3 velocity = node.reduced.linear - updated.linear
    cdef Lanes residual
    for r in range(count):
        row = node.rows + r
        residual = (row_speed(node, r, velocity,
                              node.reduced.angular, node.parent.reduced.angular, point_locked)
                    + sign_of(node) * (row.bias + row.softness * states[r].impulse))
        for c in range(r):
            residual = residual - k[r * count + c] * node.rows[c].residual
        row.residual = residual
        add_scaled(&updated, &row.response, residual * row.inverse_pivot)
    node.parent.reduced = updated


cdef inline void substitute_node(TreeNode* node, int count, bint point_locked) noexcept nogil:
    """Finds one joint's x by back substitution, and adds its impulses to both of its nodes."""
    cdef RowLanes* states = rows_of(node.joint)
    cdef Lanes* k = matrix_of(node.joint, node.joint.count, node.joint.lock_count)
    cdef SpatialLanes* later = &node.parent.impulse
    cdef W3 linear = wzero(), child_torque = linear, parent_torque = linear
    cdef Lanes step
    for r in range(count - 1, -1, -1):
        row, state = node.rows + r, states + r
        step = row.inverse_pivot * (spatial_dot(&row.response, later) - row.residual)
        for c in range(r + 1, count):
            step = step - k[c * count + r] * node.rows[c].step
        row.step = step
        child_torque = child_torque + child_angular(node, state)[0] * step
        parent_torque = parent_torque + parent_angular(node, state)[0] * step
        if not point_locked:
            linear = linear + state.linear * step
    if point_locked:
        linear = W3(node.rows[0].step, node.rows[1].step, node.rows[2].step)
    node.impulse = SpatialLanes(linear, child_torque)
    later[0] = SpatialLanes(later.linear - linear, later.angular - parent_torque)


cdef inline void run_node_pass(TreeNode* node, TreePass task, int count,
                               bint point_locked) noexcept nogil:
    if task == FACTORING:
        factor_node(node, count, point_locked)
    elif task == REDUCING:
        reduce_node(node, count, point_locked)
    else:
        substitute_node(node, count, point_locked)


cdef inline void dispatch_node_pass(TreeNode* node, TreePass task) noexcept nogil:
    """Runs one pass on a joint, with an unrolled kernel if its layout is a common one."""
    cdef int count = node.solved_count
    if node.point_locked and count == 3:  # a ball joint
        run_node_pass(node, task, 3, True)
    elif node.point_locked and count == 5:  # a hinge, or a ball joint with limits of cone and twist
        run_node_pass(node, task, 5, True)
    elif node.point_locked and count == 6:  # a weld, or a hinge with a motor or with limits
        run_node_pass(node, task, 6, True)
    elif node.point_locked and count == 7:  # a hinge with a rotor and a drive
        run_node_pass(node, task, 7, True)
    else:
        run_node_pass(node, task, count, node.point_locked)


cdef inline void factor_trees(TreeGroup* trees) noexcept nogil:
    for i in range(trees.count + 1):
        node = trees.nodes + i
        node.mobility.linear = Symmetric(node.inverse_mass, wzero())
        node.mobility.angular = node.inverse_inertia
        node.mobility.coupling[0] = node.mobility.coupling[1] = node.mobility.coupling[2] = wzero()
    for i in range(trees.count):
        node = trees.nodes + i
        node.solved_count = node.joint.count
        while (node.solved_count > node.joint.lock_count
               and not mask_bits(node.rows[node.solved_count - 1].free)):
            node.solved_count -= 1
            node.rows[node.solved_count].step = splat(0)
        dispatch_node_pass(node, FACTORING)
    trees.nodes[trees.count].factored = True


cdef inline void solve_free_rows(TreeGroup* trees) noexcept nogil:
    """Finds each row's `step` and each node's `impulse`. It changes no velocity and no λ."""
    if not trees.nodes[trees.count].factored:
        factor_trees(trees)
    for i in range(trees.count + 1):
        trees.nodes[i].reduced = trees.nodes[i].velocity
    for i in range(trees.count):
        dispatch_node_pass(trees.nodes + i, REDUCING)
    trees.nodes[trees.count].impulse = spatial_wzero()
    for i in range(trees.count - 1, -1, -1):
        dispatch_node_pass(trees.nodes + i, SUBSTITUTING)


cdef inline void apply_solution(TreeGroup* trees, Mask lanes) noexcept nogil:
    """Changes the nodes' velocities by what `solve_free_rows` found, in those lanes alone."""
    for i in range(trees.count + 1):
        node = trees.nodes + i
        apply_impulse(node, select3(lanes, node.impulse.linear, wzero()),
                      select3(lanes, node.impulse.angular, wzero()))
