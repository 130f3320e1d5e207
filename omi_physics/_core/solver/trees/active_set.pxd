# Solves all the joints of a tree together, so that they stay closed whatever the masses.
#
# Limits and springs have bounded impulses, and join in by an active-set method. Each of their rows
# is either free, so that factorization.pxd solves its equation, or held at a bound. With the
# residual e = v + bias + softness·λ, the solution has
#
#     e = 0 where low < λ < high,    e ≥ 0 where λ = low,    e ≤ 0 where λ = high
#
# Each lane has its own active set, and a lane that has finished is masked out of later solves.
from ...maths.lanes cimport Lanes, Mask, less, mask_bits, masked, select, splat, wabs, wclamp
from ...tuning cimport FLOAT_RESOLUTION, MAX_ACTIVE_SET_RELEASES, RELEASE_SPEED
from ..joint_coordinates cimport RowLanes
from ..soft.joint_bundle cimport ranges_of, rows_of
from ..soft.joint_kernels cimport JointImpulse, add_to_loads
from ..soft.kernel_types cimport SubstepParams
from .factorization cimport apply_solution, sign_of, solve_free_rows
from .nodes cimport TreeGroup, TreeNode, all_lanes, and_not, call_out_of_line, no_lanes
from .preparation cimport apply_joint_impulse, measure_speeds
from .row_equations cimport set_row_equations


cdef inline void set_impulse(TreeNode* node, RowLanes* state, Lanes impulse) noexcept nogil:
    """Sets a row's accumulated impulse, and applies the change to the nodes' velocities."""
    cdef Lanes delta = impulse - state.impulse
    if mask_bits(less(splat(0), wabs(delta))):
        state.impulse = impulse
        apply_joint_impulse(node, JointImpulse(state.linear * delta, state.angular_a * delta,
                                               state.angular_b * delta))


cdef inline void guess_free_rows(TreeGroup* trees) noexcept nogil:
    """Starts the active set from the last impulses, after clamping them to the new bounds.

    A row is free if its impulse is inside them by more than rounding, and otherwise held.
    """
    cdef Lanes inside = splat(1 - FLOAT_RESOLUTION)
    cdef Mask free
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.lock_count, j.count):
            row, state = node.rows + r, rows_of(j) + r
            set_impulse(node, state, wclamp(state.impulse, row.low, row.high))
            free = less(row.low * inside, state.impulse) & less(state.impulse, row.high * inside)
            trees.nodes[trees.count].factored &= mask_bits(free) == mask_bits(row.free)
            row.free = free


cdef inline Mask hold_rows(TreeGroup* trees, Mask lanes) noexcept nogil:
    """Holds at its bound each free row whose step would take it past that bound.

    Returns the lanes that had any. The steps of their other rows are then out of date.
    """
    cdef Mask changed = no_lanes(), over
    cdef Lanes wanted
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.lock_count, j.count):
            row, state = node.rows + r, rows_of(j) + r
            wanted = state.impulse + row.step * sign_of(node)
            over = lanes & row.free & (less(wanted, row.low) | less(row.high, wanted))
            if mask_bits(over):
                set_impulse(node, state,
                            select(over, wclamp(wanted, row.low, row.high), state.impulse))
                row.free, changed = and_not(over, row.free), changed | over
    trees.nodes[trees.count].factored &= mask_bits(changed) == 0
    return changed


cdef inline void apply_steps(TreeGroup* trees, Mask lanes) noexcept nogil:
    """Applies the result of `solve_free_rows` to the velocities and impulses of those lanes."""
    apply_solution(trees, lanes)
    for i in range(trees.count):
        node = trees.nodes + i
        for r in range(node.joint.count):
            state = rows_of(node.joint) + r
            state.impulse = state.impulse + masked(lanes, node.rows[r].step * sign_of(node))


cdef inline Mask release_rows(TreeGroup* trees, Mask lanes) noexcept nogil:
    """Frees each held row whose residual would move its impulse back inside its bounds.

    A residual within RELEASE_SPEED is ignored. Returns the lanes that had any such row.
    """
    cdef Mask changed = no_lanes(), released
    cdef Lanes residual
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.lock_count, j.count):
            row, impulse = node.rows + r, rows_of(j)[r].impulse
            residual = (ranges_of(j, j.count)[r - j.lock_count].speed + row.bias
                        + row.softness * impulse)
            released = and_not(row.free,
                               lanes) & ((less(residual, splat(-RELEASE_SPEED))
                                          & less(impulse, row.high * splat(1 - FLOAT_RESOLUTION)))
                                         | (less(splat(RELEASE_SPEED), residual)
                                            & less(row.low * splat(1 - FLOAT_RESOLUTION), impulse)))
            row.free, changed = row.free | released, changed | released
    trees.nodes[trees.count].factored &= mask_bits(changed) == 0
    return changed


cdef inline void solve_trees(TreeGroup* trees, const SubstepParams* params,
                             bint use_bias) noexcept nogil:
    """Solves a group of trees: the biased solve, or without `use_bias` the relax.

    Each attempt solves the free rows. A lane in which a row would pass a bound holds that row, and
    drops the solution. Any other lane applies it, and releases the rows that are wrongly held. A
    lane is done when it has neither held nor released a row. From attempt MAX_ACTIVE_SET_RELEASES
    on, rows are only held, so the loop ends.
    """
    cdef Mask lanes = all_lanes(), held
    cdef int attempts = 0
    for i in range(trees.count):
        set_row_equations(trees.nodes + i, params, use_bias)
    guess_free_rows(trees)
    while mask_bits(lanes):
        call_out_of_line(solve_free_rows, trees)
        held = hold_rows(trees, lanes)
        lanes, attempts = and_not(held, lanes), attempts + 1
        apply_steps(trees, lanes)
        measure_speeds(trees)
        lanes = held | release_rows(trees, lanes) if attempts < MAX_ACTIVE_SET_RELEASES else held
    # A symmetric sub-step has an impulse for each half. Any other has one, final after the relax.
    for i in range(trees.count if params.symmetric or not use_bias else 0):
        j = trees.nodes[i].joint
        add_to_loads(j, j.count, trees.nodes[i].point_locked)
        for r in range(j.rotor_count):
            span = ranges_of(j, j.count) + r
            span.rotor_speed = span.speed + span.error if use_bias else span.speed
