# The coordinates that a joint's rows measure (`Coordinate` in records.pxd), and their Jacobians.
#
# Both solvers inline these: the soft step in float32 lanes, and the direct solver with a single
# float64 for a lane. All vectors are in the world's axes. In the comments, ra and rb are the
# anchors from the centres of mass, and d is the gap from a's anchor to b's.
from ..dynamics.records cimport (CONE, COSINE, LOCK, OFFSET, POINT, RADIUS, SPIN, SWING, TWIST,
                                 JointRow, is_linear)
from ..maths.lanes cimport (ROUNDER, W3, Lanes, Mask, WQuat, less, masked, reciprocal, select,
                            splat, wabs, watan2, waxis, wcomponent, wcompose, wconjugate, wcross,
                            wdot, wmax, wrotate, wsqrt, wzero)
from ..tuning cimport FLOAT_RESOLUTION, MIN_TWIST_WEIGHT


cdef struct RowLanes:  # one row of a bundle of joints
    # Its Jacobian. The row's speed is linear·(vb − va) + angular_b·ωb − angular_a·ωa.
    W3 linear, angular_a, angular_b
    Lanes value, impulse  # its coordinate, in m or rad, and its accumulated impulse
    Lanes mass  # effective, with the locks before it holding
    Lanes low  # a lock's target, or the lower end of the range of a limit or a spring
    # Its speed over the rate of its value: cos(swing/2) for a twist that is not locked. The caller
    # sets it to 1 for the others.
    Lanes weight

cdef struct JointFrames:  # both ends of a bundle of joints, at the bodies' present poses
    W3 anchor_a, anchor_b, gap  # m: ra, rb and d
    WQuat frame_a, frame_b


cdef inline void measure_point(JointFrames* frames, int axis, RowLanes* row) noexcept nogil:
    """Measures a POINT row: e·d for a world axis e, with the Jacobian (e, ra × e, rb × e)."""
    row.linear, row.value = waxis(axis), wcomponent(frames.gap, axis)
    row.angular_a = wcross(frames.anchor_a, row.linear)
    row.angular_b = wcross(frames.anchor_b, row.linear)


cdef inline void measure_points(JointFrames* frames, RowLanes* rows) noexcept nogil:
    """Measures the three POINT rows as `measure_point` does, without the products with zero."""
    cdef Lanes zero = splat(0)
    cdef W3 a = frames.anchor_a, b = frames.anchor_b
    for axis in range(3):
        rows[axis].linear, rows[axis].value = waxis(axis), wcomponent(frames.gap, axis)
    rows[0].angular_a, rows[0].angular_b = W3(zero, a.z, -a.y), W3(zero, b.z, -b.y)
    rows[1].angular_a, rows[1].angular_b = W3(-a.z, zero, a.x), W3(-b.z, zero, b.x)
    rows[2].angular_a, rows[2].angular_b = W3(a.y, -a.x, zero), W3(b.y, -b.x, zero)


cdef inline void measure_linear(JointFrames* frames, const JointRow* layout,
                                RowLanes* row) noexcept nogil:
    """Measures an OFFSET or a RADIUS row: n·d for a unit direction n.

    For an OFFSET, n is an axis of a's frame. For a RADIUS it is the direction of d, after any part
    along that axis is removed. The axis rotates with a, so a's lever reaches b's anchor, and the
    Jacobian is (n, (ra + d) × n, rb × n).
    """
    cdef W3 n = frames.gap, axis
    if layout.axis >= 0:
        axis = wrotate(frames.frame_a, waxis(layout.axis))
        n = axis if layout.coordinate == OFFSET else n - axis * wdot(axis, n)
    if layout.coordinate == RADIUS:
        n = n * reciprocal(wsqrt(wdot(n, n)))
    row.linear, row.value = n, wdot(n, frames.gap)
    row.angular_a = wcross(frames.anchor_a + frames.gap, n)
    row.angular_b = wcross(frames.anchor_b, n)


cdef inline Lanes unwrap_angle(Lanes angle, Lanes near) noexcept nogil:
    """Returns `angle` plus the multiple of 2π that brings it nearest to `near`."""
    cdef Lanes rounder = splat(ROUNDER)
    cdef Lanes revolutions = ((near - angle) * splat(0.15915494309189535) + rounder) - rounder
    return angle + revolutions * splat(6.283185307179586)


cdef inline W3 locked_twist(JointFrames* frames, int axis, RowLanes* row) noexcept nogil:
    """Sets the value of a locked twist, and returns its Jacobian.

    The twist angle is singular at a swing of π, but a component of a quaternion is smooth at every
    swing. With the relative rotation q = (v, w) in a's frame, the twist axis e and the target angle
    α:

        value − α = 2·(v·e·cos(α/2) − w·sin(α/2)) = 2·cos(swing/2)·sin((twist − α)/2)

    Differentiating, with dq/dt = ½·(ωb − ωa)·q, gives the Jacobian in a's frame:

        (w·e + v × e)·cos(α/2) + v·sin(α/2)

    The sine and cosine come from t = tan(α/4), which is a Padé approximant for α wrapped to ±π.
    """
    cdef WQuat q = wcompose(wconjugate(frames.frame_a), frames.frame_b)
    cdef Lanes x = unwrap_angle(row.low, splat(0)) * splat(0.25), u = x * x
    cdef Lanes t = x * (splat(105) - splat(10) * u) / (splat(105) + u * (u - splat(45)))  # tan x
    cdef Lanes scale = splat(1) / (splat(1) + t * t)
    cdef Lanes cosine = (splat(1) - t * t) * scale, sine = splat(2) * t * scale
    row.value = row.low + splat(2) * (wcomponent(q.v, axis) * cosine - q.w * sine)
    return wrotate(frames.frame_a,
                   (waxis(axis) * q.w + wcross(q.v, waxis(axis))) * cosine + q.v * sine)


cdef inline void measure_angular(JointFrames* frames, const JointRow* layout,
                                 RowLanes* row) noexcept nogil:
    """Measures an angular row. Its speed is axis·(ωb − ωa), for the `axis` that each case finds.

    A TWIST that counts whole revolutions needs its last value in `row.value`.
    """
    cdef W3 axis, across
    if layout.coordinate == SPIN:
        axis = wrotate(frames.frame_b if layout.other_axis else frames.frame_a, waxis(layout.axis))
        row.value, row.linear, row.angular_a, row.angular_b = splat(0), wzero(), axis, axis
        return
    cdef W3 on_a = wrotate(frames.frame_a, waxis(layout.axis))
    cdef W3 on_b = wrotate(frames.frame_b, waxis(layout.other_axis))
    cdef Lanes cosine = wdot(on_a, on_b), sine
    cdef WQuat q
    cdef Mask defined
    if layout.coordinate == COSINE:  # d(on_a·on_b)/dt = (on_b × on_a)·(ωb − ωa)
        axis, row.value = wcross(on_b, on_a), cosine
    elif layout.coordinate == SWING:
        # For a swing φ of b's hinge axis from a's, `cosine` is a component of sin φ. Dividing by
        # cos(φ/2) makes it a component of the chord, 2·sin(φ/2), which has no false zero at φ = π.
        # The Jacobian is that at φ = 0.
        axis = wrotate(frames.frame_a, waxis(layout.other_axis))
        row.value = cosine * wsqrt(splat(2) / wmax(splat(1) + wdot(axis, on_b),
                                                   splat(FLOAT_RESOLUTION)))
        axis = wcross(axis, on_a)
    elif layout.coordinate == TWIST and layout.other_axis != layout.axis:
        # The heading of b's other axis about a's axis, from a's other axis. The Jacobian is exact
        # while `on_b` is perpendicular to `on_a`.
        axis, across = on_a, wrotate(frames.frame_a, waxis(layout.other_axis))
        row.value = unwrap_angle(watan2(wdot(on_b, wcross(on_a, across)), wdot(on_b, across)),
                                 row.value)
    elif layout.coordinate == TWIST and layout.type == LOCK:
        axis = locked_twist(frames, layout.axis, row)
    elif layout.coordinate == TWIST:
        # The twist θ of the swing-twist decomposition. For a swing φ, |on_a + on_b|/2 is cos(φ/2),
        # and cos(φ/2)·dθ/dt is the relative angular velocity along the unit bisector. θ has no
        # meaning at φ = π, so the row fades towards there. Below MIN_TWIST_WEIGHT it is switched
        # off, and forgets its whole revolutions.
        q = wcompose(wconjugate(frames.frame_a), frames.frame_b)
        axis = (on_a + on_b) * splat(0.5)
        row.weight = wsqrt(wdot(axis, axis))
        defined = less(splat(MIN_TWIST_WEIGHT), row.weight)
        row.value = unwrap_angle(splat(2) * watan2(wcomponent(q.v, layout.axis), q.w),
                                 masked(defined, row.value))
        axis = axis * masked(defined, splat(1) / row.weight)
        row.impulse = masked(defined, row.impulse)
    elif layout.coordinate == CONE:  # the angle between the two axes, about their common normal
        axis = wcross(on_a, on_b)
        sine = wsqrt(wdot(axis, axis))
        axis, row.value = axis * reciprocal(sine), watan2(sine, cosine)
    else:  # ANGLE: of the relative rotation, from 0 to π, about that rotation's own axis
        q = wcompose(frames.frame_b, wconjugate(frames.frame_a))
        sine = wsqrt(wdot(q.v, q.v))
        axis = q.v * (reciprocal(sine) * select(less(q.w, splat(0)), splat(-1), splat(1)))
        row.value = splat(2) * watan2(sine, wabs(q.w))
    row.linear, row.angular_a, row.angular_b = wzero(), axis, axis


cdef inline void measure_row(JointFrames* frames, const JointRow* layout,
                             RowLanes* row) noexcept nogil:
    """Sets the value and the Jacobian of the row that `layout` describes."""
    if layout.coordinate == POINT:
        measure_point(frames, layout.axis, row)
    elif is_linear(layout.coordinate):
        measure_linear(frames, layout, row)
    else:
        measure_angular(frames, layout, row)
