"""What a tree of joints asks of the soft step, which solves it exactly at each instant."""
from libc.math cimport INFINITY, sqrt

from ..maths.linear cimport (V3, cross, dot, inverse_or_zero, length, squared, times, uniform,
                             unrotate, zero)
from ..tuning cimport (BUDGET_CONSTRAINTS, FREE_TREE_TURN, MOST_SAG, MOST_SPRING_MULTIPLIER,
                       SPIN_SHARE, SUBSTEP, SUBSTEP_TURN, TREE_FLUTTER, TREE_MASS_RATIO, TREE_TURN,
                       USUAL_GRAVITY)
from .records cimport DYNAMIC, RADIUS, SPRING


cdef double turn_rate_of(World* w, Joint* joint) noexcept nogil:
    cdef V3 arm
    cdef double turn = 0
    for side in range(2):
        if joint.body[side] >= 0:
            body = &w.bodies[joint.body[side]]
            arm = joint.anchor[side] - body.local_center
            turn = max(turn, squared(cross(unrotate(body.orientation, body.spin), arm))
                       / max(squared(arm), body.inner * body.inner))
    return turn


cdef inline double rope_length(World* w, Joint* joint) noexcept nogil:
    """m of a row that holds the ends at a distance, or infinity if none does."""
    for r in range(joint.first_row, joint.first_row + joint.row_count):
        if w.joint_rows[r].coordinate == RADIUS and w.joint_rows[r].force != 0:
            return max(w.joint_rows[r].angle, MOST_SAG)
    return INFINITY


cdef double fastest_turn(World* w, Joint* joint, double rope, bint contact_free) noexcept nogil:
    """The square of the rad/s of its arms, its rope, or a share of its bodies' spins.

    With no contact to disturb it, an uneven body's precession shows, so all of its spin counts.
    """
    cdef double turn = turn_rate_of(w, joint)
    cdef V3 velocity = zero()
    for side in range(2):
        if joint.body[side] >= 0:
            body = &w.bodies[joint.body[side]]
            turn = max(turn, squared(body.spin) * (
                1 if body.tumbles and contact_free else SPIN_SHARE * SPIN_SHARE))
            velocity = body.velocity - velocity
    return max(turn, squared(velocity) / (rope * rope))


cdef double flutter_of(World* w, Joint* joint, int parent, double rope) noexcept nogil:
    """The square of the rad/s at which each newton through the joint makes its parent swing.

    A force F on an arm r swings a moment I at √(F·r/I), and on a rope l a mass m at √(F/(m·l)).
    The child does not count, as the joint only carries it.
    """
    if joint.body[parent] < 0 or w.bodies[joint.body[parent]].mode != DYNAMIC:
        return 0
    body = &w.bodies[joint.body[parent]]
    cdef V3 arm = unrotate(body.principal, joint.anchor[parent] - body.local_center)
    return body.inverse_mass / rope + inverse_or_zero(length(arm)) * dot(
        uniform(squared(arm)) - times(arm, arm), body.inverse_moments)


cdef double mobility_of(World* w, Joint* joint) noexcept nogil:
    """1/kg: the most that a force at the joint may move one of its bodies, if that were free."""
    cdef double most = 0
    for side in range(2):
        if joint.body[side] >= 0 and w.bodies[joint.body[side]].mode == DYNAMIC:
            body = &w.bodies[joint.body[side]]
            most = max(most, body.inverse_mass + dot(body.inverse_moments, uniform(
                squared(joint.anchor[side] - body.local_center))))
    return most


cdef double spring_multiplier(World* w, Joint* joint) noexcept nogil:
    """A spring that is not well damped swings more slowly than k/c, and one that is creeps so."""
    cdef double rate = 0
    for r in range(joint.first_row + joint.locks, joint.first_row + joint.row_count):
        row = &w.joint_rows[r]
        if row.law == SPRING and row.stiffness > 0:
            rate = max(rate, row.stiffness / row.damping if row.damping > 0 else INFINITY)
    return rate * SUBSTEP / SUBSTEP_TURN


cdef void measure_tree_joint(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    joint = &w.joints[constraint.index]
    cdef bint contact_free = island.joints == island.constraints
    cdef double allowed = FREE_TREE_TURN if contact_free else TREE_TURN
    cdef double budget = 1 + island.constraints / BUDGET_CONSTRAINTS
    cdef double rope = rope_length(w, joint), spring = spring_multiplier(w, joint)
    # A blow is over before it can make anything flutter. A new joint may have to carry everything.
    cdef double load = min(constraint.load, length(joint.mean.force))
    if load < 0:
        load = island.mass * max(length(w.settings.gravity), USUAL_GRAVITY)
    cdef double flutter = load * flutter_of(w, joint, 1 - w.tree_joints[constraint.index].child,
                                            rope)
    cdef double multiplier = SUBSTEP * sqrt(max(
        fastest_turn(w, joint, rope, contact_free) / (allowed * allowed * budget),
        flutter / (TREE_FLUTTER * min(budget, 2))))
    island.tree_multiplier = max(island.tree_multiplier, multiplier,
                                 min(spring / sqrt(budget), MOST_SPRING_MULTIPLIER))
    island.motion_error = max(island.motion_error, min(spring, 1e30),
                              island.mass * mobility_of(w, joint) / TREE_MASS_RATIO)
