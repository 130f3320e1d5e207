# Position projection: moves a tree's bodies to close the joints that a sub-step has left open.
#
# It takes one Newton step, Δq = −M⁻¹·Jᵀ·K⁻¹·C over the locks, which is the smallest move, weighted
# by mass, that closes them to first order. The velocity solver finds it: from rest, with each
# lock's bias set to C, the resulting velocity is Δq.
from ...maths.lanes cimport (Lanes, Mask, WQuat, less, mask_bits, masked, select, select3, splat,
                             wabs, wclamp, wcompose, wdot, wquat, wsqrt)
from ...tuning cimport MAX_PROJECTION, PROJECTION_THRESHOLD
from ..soft.joint_bundle cimport rows_of
from ..soft.kernel_types cimport (DELTA_POSE, SpatialLanes, gather_rotation, gather_spatial,
                                  scatter_rotation, scatter_spatial)
from .factorization cimport apply_solution, solve_free_rows
from .nodes cimport TreeGroup, TreeNode, call_out_of_line, no_lanes, spatial_wzero
from .preparation cimport measure_trees


cdef inline Mask prepare_projection(TreeGroup* trees) noexcept nogil:
    """Sets each lock's bias to its error, up to MAX_PROJECTION. Returns the lanes to project.

    A joint with its own correction rate or compliance, whose `impulse_scale` is 0, is left to close
    at its own rate.
    """
    cdef Mask is_open = no_lanes()
    cdef Lanes max_error = splat(MAX_PROJECTION)
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.lock_count):
            row, state = node.rows + r, rows_of(j) + r
            row.bias = masked(node.joined & less(splat(0), j.impulse_scale),
                              wclamp(state.value - state.low, -max_error, max_error))
            is_open = is_open | less(splat(PROJECTION_THRESHOLD), wabs(row.bias))
    return is_open


cdef inline void move_node(TreeNode* node, Mask lanes) noexcept nogil:
    """Moves the body by its node's `velocity`, taken as a displacement and a small rotation."""
    cdef SpatialLanes delta = gather_spatial(node.body.source, DELTA_POSE)
    cdef WQuat before = gather_rotation(node.body.source)
    cdef WQuat after = wcompose(wquat(node.velocity.angular * splat(0.5), splat(1)), before)
    cdef Lanes scale = splat(1) / wsqrt(wdot(after.v, after.v) + after.w * after.w)
    delta.linear = delta.linear + node.velocity.linear
    delta.angular = delta.angular + node.velocity.angular
    scatter_spatial(node.body.target, DELTA_POSE, delta.linear, delta.angular)
    scatter_rotation(node.body.target, select3(lanes, after.v * scale, before.v),
                     select(lanes, after.w * scale, before.w))


cdef inline void project_joints(TreeGroup* trees) noexcept nogil:
    """Closes the joints of the trees that have one open by more than PROJECTION_THRESHOLD.

    That happens after an impact, for example. Limits and springs take no part. The bodies'
    velocities and the accumulated impulses do not change, but the nodes' velocities must be loaded
    again.
    """
    cdef Mask lanes = prepare_projection(trees)
    if not mask_bits(lanes):
        return
    for i in range(trees.count):
        node = trees.nodes + i
        for r in range(node.joint.count):
            if r < node.joint.lock_count:
                node.rows[r].softness = splat(0)
            else:
                node.rows[r].free, node.rows[r].bias = no_lanes(), splat(0)
    trees.nodes[trees.count].factored = False
    for i in range(trees.count + 1):
        trees.nodes[i].velocity = spatial_wzero()
    call_out_of_line(solve_free_rows, trees)
    apply_solution(trees, lanes)
    for i in range(trees.count + 1):
        move_node(trees.nodes + i, lanes)
    call_out_of_line(measure_trees, trees)
