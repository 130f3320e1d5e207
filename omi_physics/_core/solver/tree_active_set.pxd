# One sweep over a tree: it solves all the joints exactly, so they stay closed whatever the masses.
# Stops and drives join in by an active-set method.
from ..maths.lanes cimport Lanes, Mask, below, bits, bounded, magnitude, only, pick, splat
from ..tuning cimport FLOAT_RESOLUTION, MOST_RELEASES, RELEASE_SPEED
from .joint_coordinates cimport RowLanes
from .joint_geometry cimport ranges_of, rows_of
from .joints cimport Wrench, add_to_loads
from .rows cimport SubstepParams
from .tree_factors cimport apply_solution, sign_of, solve_free_rows
from .tree_laws cimport set_laws
from .tree_nodes cimport TreeNode, Trees, all_lanes, no_lanes, unless
from .trees cimport measure_speeds, push_ends


cdef inline void set_impulse(TreeNode* node, RowLanes* state, Lanes impulse) noexcept nogil:
    cdef Lanes step = impulse - state.impulse
    if bits(below(splat(0), magnitude(step))):
        state.impulse = impulse
        push_ends(node, Wrench(state.linear * step, state.angular_a * step, state.angular_b * step))


cdef inline void guess_free_rows(Trees* trees) noexcept nogil:
    """Frees the rows whose last impulse is well within their bounds, and holds the others."""
    cdef Lanes inside = splat(1 - FLOAT_RESOLUTION)
    cdef Mask free
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.locks, j.count):
            row, state = node.rows + r, rows_of(j) + r
            set_impulse(node, state, bounded(state.impulse, row.low, row.high))
            free = below(row.low * inside, state.impulse) & below(state.impulse, row.high * inside)
            trees.nodes[trees.count].factored &= bits(free) == bits(row.free)
            row.free = free


cdef inline Mask hold_rows(Trees* trees, Mask lanes) noexcept nogil:
    """Holds at its bound each row whose step would take it beyond. Returns where there was any."""
    cdef Mask changed = no_lanes(), over
    cdef Lanes wanted
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.locks, j.count):
            row, state = node.rows + r, rows_of(j) + r
            wanted = state.impulse + row.step * sign_of(node)
            over = lanes & row.free & (below(wanted, row.low) | below(row.high, wanted))
            if bits(over):
                set_impulse(node, state,
                            pick(over, bounded(wanted, row.low, row.high), state.impulse))
                row.free, changed = unless(over, row.free), changed | over
    trees.nodes[trees.count].factored &= bits(changed) == 0
    return changed


cdef inline void take_steps(Trees* trees, Mask lanes) noexcept nogil:
    apply_solution(trees, lanes)
    for i in range(trees.count):
        node = trees.nodes + i
        for r in range(node.joint.count):
            state = rows_of(node.joint) + r
            state.impulse = state.impulse + only(lanes, node.rows[r].step * sign_of(node))


cdef inline Mask release_rows(Trees* trees, Mask lanes) noexcept nogil:
    """Frees each held row whose law asks for an impulse within its bounds. Returns the lanes."""
    cdef Mask changed = no_lanes(), released
    cdef Lanes residual
    for i in range(trees.count):
        node, j = trees.nodes + i, trees.nodes[i].joint
        for r in range(j.locks, j.count):
            row, impulse = node.rows + r, rows_of(j)[r].impulse
            residual = ranges_of(j, j.count)[r - j.locks].speed + row.bias + row.softness * impulse
            released = unless(row.free, lanes) & (
                (below(residual, splat(-RELEASE_SPEED))
                 & below(impulse, row.high * splat(1 - FLOAT_RESOLUTION)))
                | (below(splat(RELEASE_SPEED), residual)
                   & below(row.low * splat(1 - FLOAT_RESOLUTION), impulse)))
            row.free, changed = row.free | released, changed | released
    trees.nodes[trees.count].factored &= bits(changed) == 0
    return changed


cdef inline void solve_trees(Trees* trees, const SubstepParams* params,
                             bint pushing) noexcept nogil:
    """Solves again, in the lanes that need it, until no row is wrongly free or wrongly held.

    After many attempts rows are only held, so it ends.
    """
    cdef Mask lanes = all_lanes(), held
    cdef int attempts = 0
    for i in range(trees.count):
        set_laws(trees.nodes + i, params, pushing)
    guess_free_rows(trees)
    while bits(lanes):
        solve_free_rows(trees)
        held = hold_rows(trees, lanes)
        lanes, attempts = unless(held, lanes), attempts + 1
        take_steps(trees, lanes)
        measure_speeds(trees)
        lanes = held | release_rows(trees, lanes) if attempts < MOST_RELEASES else held
    for i in range(trees.count if params.symmetric or not pushing else 0):
        add_to_loads(trees.nodes[i].joint, trees.nodes[i].joint.count, trees.nodes[i].pinned)
