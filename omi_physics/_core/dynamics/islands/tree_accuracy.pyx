"""Estimates the sub-steps that a tree of joints needs in the soft step.

The soft step solves a tree exactly at each instant, so its joints do not sag. What limits the
sub-step is the rotation of the lever arms, the flutter of a link under tension, and stiff springs.
"""
from libc.math cimport INFINITY, sqrt

from ...maths.linear cimport (V3, cross, dot, inverse_or_zero, inverse_rotate, length, length_sq,
                              uniform, vmul, zero)
from ...solver.joint_dampers cimport damping_of
from ...tuning cimport (BASE_SUBSTEP, BUDGET_CONSTRAINTS, FREE_TREE_ROTATION_LIMIT,
                        GYROSCOPIC_FRACTION, MAX_SAG, MAX_SPRING_MULTIPLIER, STANDARD_GRAVITY,
                        SUBSTEP_ANGLE, TREE_FLUTTER, TREE_MASS_RATIO, TREE_ROTATION_LIMIT)
from ..records cimport DYNAMIC, RADIUS, SPRING


cdef double arm_rotation_rate_sq(World* w, Joint* joint) noexcept nogil:
    cdef V3 arm
    cdef double rate_sq = 0
    for side in range(2):
        if joint.body[side] >= 0:
            body = &w.bodies[joint.body[side]]
            arm = joint.anchor[side] - body.local_center
            rate_sq = max(
                rate_sq,
                length_sq(cross(inverse_rotate(body.orientation, body.angular_velocity), arm))
                / max(length_sq(arm), body.inner_radius * body.inner_radius))
    return rate_sq


cdef inline double rope_length(World* w, Joint* joint) noexcept nogil:
    """Returns the length in m of a joint's loaded distance row, or infinity if it has none."""
    for r in range(joint.first_row, joint.first_row + joint.row_count):
        if w.joint_rows[r].coordinate == RADIUS and w.joint_rows[r].force != 0:
            return max(w.joint_rows[r].position, MAX_SAG)
    return INFINITY


cdef double max_rotation_rate_sq(World* w, Joint* joint, double rope,
                                 bint contact_free) noexcept nogil:
    """Returns the square of the highest rad/s at a joint: of its lever arms, rope or bodies.

    Only a fraction of a body's angular velocity counts. But with no contact to disturb it, the
    precession of a body with unequal moments shows, so there all of it counts.
    """
    cdef double rate_sq = arm_rotation_rate_sq(w, joint)
    cdef V3 velocity = zero()
    for side in range(2):
        if joint.body[side] >= 0:
            body = &w.bodies[joint.body[side]]
            rate_sq = max(rate_sq, length_sq(body.angular_velocity)
                          * (1 if body.gyroscopic and contact_free
                             else GYROSCOPIC_FRACTION * GYROSCOPIC_FRACTION))
            velocity = body.velocity - velocity
    return max(rate_sq, length_sq(velocity) / (rope * rope))


cdef double flutter_of(World* w, Joint* joint, int parent, double rope) noexcept nogil:
    """Returns the squared angular frequency, for each newton of load, at which the parent flutters.

    A force F on an arm r makes a moment I oscillate at √(F·r/I), and on a rope l a mass m at
    √(F/(m·l)). `parent` is the joint's side, 0 or 1, that is nearer the root. The child does not
    count, as the joint only carries it.
    """
    if joint.body[parent] < 0 or w.bodies[joint.body[parent]].motion_type != DYNAMIC:
        return 0
    body = &w.bodies[joint.body[parent]]
    cdef V3 arm = inverse_rotate(body.principal_axes, joint.anchor[parent] - body.local_center)
    return (body.inverse_mass / rope + inverse_or_zero(length(arm))
            * dot(uniform(length_sq(arm)) - vmul(arm, arm), body.inverse_moments))


cdef double mobility_of(World* w, Joint* joint) noexcept nogil:
    """Returns a bound, in 1/kg, on either body's inverse effective mass at its anchor."""
    cdef double mobility = 0
    for side in range(2):
        if joint.body[side] >= 0 and w.bodies[joint.body[side]].motion_type == DYNAMIC:
            body = &w.bodies[joint.body[side]]
            mobility = max(mobility, body.inverse_mass + dot(
                body.inverse_moments, uniform(length_sq(joint.anchor[side] - body.local_center))))
    return mobility


cdef double spring_multiplier(World* w, Joint* joint) noexcept nogil:
    """Returns the multiplier at which the joint's fastest spring advances SUBSTEP_ANGLE a sub-step.

    The rate is taken as stiffness / damping, which needs no mass. An overdamped spring creeps at
    about that rate, and an underdamped one oscillates at less than twice it. A rotor's inertia
    bounds it too.
    """
    cdef double rate = 0, damping
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        row = &w.joint_rows[r]
        if row.type == SPRING and row.stiffness > 0:
            damping = damping_of(w, joint, row)
            if not row.acceleration_mode:
                damping = max(damping, sqrt(<double>row.stiffness * row.armature))
            rate = max(rate, row.stiffness / <float>damping if damping > 0 else INFINITY)
    return rate * BASE_SUBSTEP / SUBSTEP_ANGLE


cdef void measure_tree_joint(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    joint = &w.joints[constraint.index]
    cdef bint contact_free = island.joint_count == island.constraint_count
    cdef double allowed = FREE_TREE_ROTATION_LIMIT if contact_free else TREE_ROTATION_LIMIT
    cdef double budget = 1 + island.constraint_count / BUDGET_CONSTRAINTS
    cdef double rope = rope_length(w, joint), spring = spring_multiplier(w, joint)
    # An impact is over before it can make anything flutter, so the load is at most the step's mean.
    # A new joint may have to carry the whole island.
    cdef double load = min(constraint.load, length(joint.mean.force))
    if load < 0:
        load = island.mass * max(length(w.settings.gravity), STANDARD_GRAVITY)
    cdef double flutter = load * flutter_of(w, joint, 1 - w.tree_joints[constraint.index].child,
                                            rope)
    cdef double multiplier = BASE_SUBSTEP * sqrt(
        max(max_rotation_rate_sq(w, joint, rope, contact_free) / (allowed * allowed * budget),
            flutter / (TREE_FLUTTER * min(budget, 2))))
    island.tree_multiplier = max(island.tree_multiplier, multiplier,
                                 min(spring / sqrt(budget), MAX_SPRING_MULTIPLIER))
    island.motion_error = max(island.motion_error, min(spring, 1e30),
                              island.mass * mobility_of(w, joint) / TREE_MASS_RATIO)
