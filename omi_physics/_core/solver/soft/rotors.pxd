# Rotors in the soft step: the inertia and the viscous damper on one of a joint's coordinates.
#
# A rotor of inertia I and damping c turns at the speed u. Its row makes its new speed that of the
# coordinate, v′, so over a time T it gives the impulse
#
#     λ′ = −I·(v′ − u) − c·T·((1 − e)·v′ + e·u)
#
# where e is the damper's explicit fraction. That is the equation v′ + bias + softness·λ′ = 0 with
#
#     softness = 1/(I + c·T·(1 − e)),    bias = softness·(c·T·e − I)·u
#
# A step starts with u equal to the row's speed, so a velocity that the caller sets is the rotor's
# too. A joint's rotors are its first rows after the locks.
from ...maths.lanes cimport Lanes, splat, wdot, wmax
from .joint_bundle cimport JointBundle, RangeLanes, ranges_of, rows_of
from .kernel_types cimport VELOCITY, SpatialLanes, gather_spatial


cdef inline Lanes rotor_softness(RangeLanes* span) noexcept nogil:
    """Returns the softness, for a `damping` that includes the factor T."""
    return splat(1) / wmax(span.armature + span.damping * (splat(1) - span.explicit_fraction),
                           splat(1e-12))


cdef inline Lanes rotor_bias(RangeLanes* span, Lanes softness) noexcept nogil:
    return softness * (span.damping * span.explicit_fraction - span.armature) * span.rotor_speed


cdef inline void measure_rotors(JointBundle* j, bint follow) noexcept nogil:
    """Sets the `speed` of the rotors' rows from the solver bodies.

    With `follow`, each rotor's own speed changes by as much as its row's has.
    """
    if not j.rotor_count:
        return
    cdef SpatialLanes a = gather_spatial(j.a.source, VELOCITY)
    cdef SpatialLanes b = gather_spatial(j.b.source, VELOCITY)
    cdef Lanes speed
    for r in range(j.rotor_count):
        row, span = rows_of(j) + j.lock_count + r, ranges_of(j, j.count) + r
        speed = (wdot(row.linear, b.linear - a.linear) + wdot(row.angular_b, b.angular)
                 - wdot(row.angular_a, a.angular))
        if follow:
            span.rotor_speed = span.rotor_speed + (speed - span.speed)
        span.speed = speed
