"""Estimates the error that the soft step would make on an island.

An error is given as a multiplier: the factor by which the sub-step would have to shrink to bring it
within tolerance. Where sub-steps would not help, it is a weight that favours the direct solver. See
"Choosing the solver" in docs/solver.md.
"""
from ...collision.convex.faces cimport has_face
from ...collision.posed_shape cimport PosedShape, min_inner_radius, posed_triangle
from ...maths.linear cimport V3, cross, inverse_or_zero, length, widen
from ...shapes.concave cimport triangle_bend
from ...shapes.shape cimport CYLINDER, is_concave, is_round
from ...tuning cimport (ACTIVE_ROTATION, ARRIVAL_SPEED, BASE_SUBSTEP, BOUNCE_SPEED,
                        CONTACT_ROTATION_LIMIT, CONTACT_OMEGA_H, IMPACT_BODY_ALLOWANCE,
                        IMPACT_SPEED, INEXACT_CONTACT_ERROR, JOINT_LOSS, JOINT_OPENING,
                        JOINT_SAG_FRACTION, JOINT_OMEGA_H, MAX_DIRECT_COST, MAX_SAG,
                        ROTATION_ACTIVITY, SAG_FRACTION, SMOOTH_BEND, STALE_CONTACT_WEIGHT,
                        STANDARD_GRAVITY)
from ..records cimport LIMIT, Collider, Manifold
from ..world cimport BodySlot, ConstraintRef, coupled_mechanism, is_joint, is_kinematic_end
from .tree_accuracy cimport arm_rotation_rate_sq, measure_tree_joint


cdef inline double sag_of(ConstraintRef* constraint, BodySlot* one, BodySlot* two,
                          double load) noexcept nogil:
    """Returns a soft constraint's sag under `load` at a multiplier of 1, over its tolerance.

    A spring of angular frequency ω on an effective mass m yields by load / (m·ω²). `one` and `two`
    are the same slot if the constraint pushes only one body.
    """
    cdef double frequency = CONTACT_OMEGA_H / BASE_SUBSTEP
    cdef double inverse_mass = inverse_or_zero(one.mass)
    cdef double tolerance = min(SAG_FRACTION * min(one.inner_radius, two.inner_radius), MAX_SAG)
    if is_joint(constraint):
        frequency, tolerance = JOINT_OMEGA_H / BASE_SUBSTEP, tolerance * JOINT_SAG_FRACTION
    elif one == two:
        frequency *= 2
    if one != two:
        inverse_mass += inverse_or_zero(two.mass)
    return load * inverse_mass / (frequency * frequency * tolerance)


cdef inline bint is_in_tree(World* w, ConstraintRef* constraint) noexcept nogil:
    return is_joint(constraint) and w.tree_joints[constraint.index].topology >= 0


cdef inline bint is_coupled(World* w, ConstraintRef* constraint) noexcept nogil:
    return is_joint(constraint) and coupled_mechanism(w, constraint.index) >= 0


cdef void measure_sag(World* w, const int* members, int count, Island* island) noexcept nogil:
    cdef double gravity = max(length(w.settings.gravity), STANDARD_GRAVITY), load, sag
    for i in range(count):
        constraint = &w.constraints[members[i]]
        one = &w.body_slots[max(constraint.a, constraint.b)]
        other_end = min(constraint.a, constraint.b)
        two = &w.body_slots[other_end] if other_end >= 0 else one
        load = constraint.load
        if constraint.gap < min(one.inner_radius, two.inner_radius):
            island.touching_count += 1
            island.activity += constraint.approach_speed > ARRIVAL_SPEED
        if is_joint(constraint):
            island.joint_count += 1
            island.jointed = one.jointed = two.jointed = True
        island.keep_awake |= is_kinematic_end(other_end)
        if constraint.approach_speed > island.impact_speed:
            island.impact_speed = max(island.impact_speed, constraint.approach_speed
                                      * (1 - w.manifolds[constraint.index].restitution))
        if load > 0:
            one.supported = two.supported = island.is_loaded = True
        elif load < 0:  # NEVER_SOLVED: the heavier body may come to rest on the lighter
            load = max(one.mass, two.mass) * gravity
        if is_in_tree(w, constraint):
            island.tree_joint_count += 1
            island.largest_tree = max(island.largest_tree, w.tree_joints[constraint.index].count)
            continue
        if is_coupled(w, constraint):  # which is solved exactly, and so has no sag
            continue
        sag = sag_of(constraint, one, two, load)
        if is_joint(constraint) and constraint.load > 0:
            # Its lever arms yield too.
            sag *= max(w.joints[constraint.index].elastic_energy / (load * load * (
                inverse_or_zero(one.mass) + inverse_or_zero(two.mass) * (one != two)) + 1e-30), 1)
        island.load += load
        island.weighted_sag += load * sag
        if constraint.load < 0:
            # At worst, a new constraint has to carry the whole island.
            sag = sag_of(constraint, one, two, island.mass * gravity)
        island.worst_sag = max(island.worst_sag, sag)
        if other_end < 0 and not is_joint(constraint) and (
                w.manifolds[constraint.index].triangle >= 0):
            one.on_mesh = True


cdef double contact_rotation(Manifold* manifold, Collider* a, Collider* b,
                             bint pushes_a) noexcept nogil:
    """Returns about how many radians a contact's normal and lever arms rotate in the step.

    Sliding adds to that if a is pushed, as its lever arm then changes, or if the contact is on no
    face of a, as the normal then changes.
    """
    cdef V3 normal = widen(manifold.normal)
    cdef double reach = b.posed.shape.outer_radius
    cdef double angle = max(a.sweep.angular_motion / a.posed.shape.outer_radius,
                            b.sweep.angular_motion / reach)
    cdef double slide = length(cross(b.sweep.translation - a.sweep.translation, normal))
    if slide < CONTACT_ROTATION_LIMIT * reach:
        return angle
    cdef PosedShape piece = a.posed
    if is_concave(piece.kind) and manifold.triangle >= 0:
        if triangle_bend(piece.shape, manifold.triangle) < SMOOTH_BEND and not pushes_a:
            return angle
        piece = posed_triangle(&a.posed, manifold.triangle)
    if pushes_a or (manifold.count < 3 and not has_face(&piece, normal)):
        return max(angle, slide / (reach + a.posed.radius))
    return angle


cdef double error_of_contact(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    """Returns the soft step's error on a contact, and adds its rotation to the island's activity.

    The soft step makes a contact once a step, and follows it to first order.
    """
    manifold = &w.manifolds[constraint.index]
    a, b = &w.colliders[w.pairs[manifold.pair].a], &w.colliders[w.pairs[manifold.pair].b]
    cdef double rotation = (contact_rotation(manifold, a, b, constraint.a >= 0)
                            / CONTACT_ROTATION_LIMIT)
    cdef double angular_motion = a.sweep.angular_motion + b.sweep.angular_motion
    cdef double closing = constraint.approach_speed
    cdef double travel = ((closing * w.clock.dt + angular_motion)
                          / min_inner_radius(&a.posed, &b.posed))

    # Rotation.
    cdef double allowance = error_allowance(island)
    # The point at which a rim touches runs round it, faster than the body rotates.
    if b.posed.kind == CYLINDER and not island.jointed:
        allowance = 1
    cdef double error = rotation / allowance
    island.activity += ROTATION_ACTIVITY * min(
        rotation * CONTACT_ROTATION_LIMIT / ACTIVE_ROTATION, 1)
    # In the direct solver, a fast rotation cuts the sub-step of all the other bodies.
    if island.body_count > 2 and not island.jointed:
        island.activity += rotation * CONTACT_ROTATION_LIMIT * (island.body_count
                                                                - 2) / island.constraint_count
    error = min(error * STALE_CONTACT_WEIGHT, MAX_DIRECT_COST) if error > 1 else 0

    # Bounces and deep overlaps.
    if ((manifold.restitution > 0 and constraint.approach_speed > BOUNCE_SPEED)
            or manifold.depenetration_steps or (constraint.gap < -b.margin)):
        error = max(error, INEXACT_CONTACT_ERROR)
    if (rotation * CONTACT_ROTATION_LIMIT > ACTIVE_ROTATION and error_allowance(island) > 1
            and not island.jointed):
        error /= 1 + IMPACT_BODY_ALLOWANCE * (island.body_count - 1)

    # Arrivals. `travel` is the motion along the normal in the step, in inner radii.
    if travel > 1:
        error = max(error, travel * STALE_CONTACT_WEIGHT)
    if constraint.load <= 0 and constraint.gap < angular_motion:
        closing += angular_motion / w.clock.dt
    # An impact opens the soft joints of a loop by its travel in a sub-step.
    if island.joint_count > island.tree_joint_count:
        error = max(error, closing * BASE_SUBSTEP / JOINT_OPENING)
    if (constraint.approach_speed > IMPACT_SPEED and constraint.a < 0 and not is_round(b.posed.kind)
            and (not w.body_slots[constraint.b].supported)):
        error = max(error, STALE_CONTACT_WEIGHT)  # the landing may tip it onto another corner

    # A dynamic mesh.
    if is_concave(b.posed.kind) or (is_concave(a.posed.kind) and constraint.a >= 0):
        return max(error, INEXACT_CONTACT_ERROR)
    return error


cdef double error_of_joint(World* w, ConstraintRef* constraint, Island* island) noexcept nogil:
    """Returns the soft step's error on a joint.

    A joint that rotates at ω loses about ω²·h of its speed each second. A tree that touches nothing
    is stepped symmetrically, and loses nothing. The error is the maximum for a joint that can
    break, a joint limit that bounces, and a spring or a rotor on a loop, which the soft step would
    damp.
    """
    cdef bint in_tree = is_in_tree(w, constraint)
    joint = &w.joints[constraint.index]
    if joint.break_force + joint.break_torque > 0:
        return MAX_DIRECT_COST
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        row = &w.joint_rows[r]
        if row.restitution > 0 if row.type == LIMIT else (
                not in_tree and (row.stiffness > 0 or row.armature > 0)):
            return MAX_DIRECT_COST
    # With no contact to take energy from the island, any loss would show.
    if island.joint_count == island.constraint_count:
        return 0 if in_tree else MAX_DIRECT_COST
    cdef double error = arm_rotation_rate_sq(w, joint) * BASE_SUBSTEP / JOINT_LOSS
    if is_coupled(w, constraint):  # the soft step would solve it with the direct solver's rows
        return max(error, INEXACT_CONTACT_ERROR)
    return min(error / error_allowance(island), INEXACT_CONTACT_ERROR) if in_tree else error


cdef void measure_motion(World* w, const int* members, int count, Island* island) noexcept nogil:
    cdef double error
    for i in range(count):
        constraint = &w.constraints[members[i]]
        if is_in_tree(w, constraint) or is_coupled(w, constraint):
            measure_tree_joint(w, constraint, island)
        # No error could be worth the direct solver's cost.
        if base_direct_cost(island) >= MAX_DIRECT_COST:
            continue
        if is_joint(constraint):
            error = error_of_joint(w, constraint, island)
        else:
            error = min(error_of_contact(w, constraint, island),
                        INEXACT_CONTACT_ERROR if all_joints_in_trees(island) else MAX_DIRECT_COST)
        island.motion_error = max(island.motion_error, error)
