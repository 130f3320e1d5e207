# Decides whether one body may sleep. islands/sleep.pyx puts an island to sleep when all of its
# bodies may. It is inline, as it runs for every awake body in every step.
from libc.math cimport sqrt

from ...maths.linear cimport compose, conjugate, length, length_sq
from ...tuning cimport SLEEP_BALANCE_FRACTION, SLEEP_DRIFT_FRACTION, SLEEP_SIZE
from ..records cimport Body
from ..world cimport World


cdef inline bint is_stationary(World* w, Body* body, double speed, double delay,
                               bint supported) noexcept nogil:
    """Returns whether a body has stayed in place, and kept its velocity, since it became slow.

    A test of speed alone would stop a ball that rolls slowly, or a crate adrift in space. A
    velocity that changes shows forces that do not balance, as at the top of a slope or of a swing.
    `speed` and `delay` are the sleep speed and the sleep time. A body that is not `supported` may
    not move at all.
    """
    # The vector part of a quaternion has the length sin(θ/2), so the second term is a chord.
    cdef double moved = (length(body.center - body.rest_center) + 2 * body.outer_radius
                         * length(compose(body.orientation, conjugate(body.rest_orientation)).v))
    cdef double allowed = SLEEP_DRIFT_FRACTION * speed * delay * supported
    if moved > allowed * sqrt(min(1, body.inner_radius / SLEEP_SIZE)):
        return False
    return (length(body.velocity - body.rest_velocity) + body.outer_radius * length(
        body.angular_velocity - body.rest_angular_velocity)) <= SLEEP_BALANCE_FRACTION * speed


cdef inline bint can_sleep(World* w, Body* body, bint supported, bint balanced) noexcept nogil:
    """Advances a body's rest timer by one step, and returns whether it has reached the sleep time.

    The timer runs while the body is slow, `balanced` and stationary. A body with thresholds of its
    own need only be slow. `supported` says that it has constraints; water supports it too.
    """
    cdef double speed = w.settings.sleep_speed, angular_speed = w.settings.sleep_angular_speed
    cdef double delay = w.settings.sleep_time
    if not w.settings.sleep_enabled:
        body.rest_time = 0
        return False
    if body.has_sleep_thresholds:
        speed, angular_speed, delay = body.sleep_speed, body.sleep_angular_speed, body.sleep_time
    cdef bint slow = (length_sq(body.velocity) <= speed * speed
                      and length_sq(body.angular_velocity) <= angular_speed * angular_speed)
    if slow and body.rest_time > 0 and not body.has_sleep_thresholds:
        slow = balanced and is_stationary(w, body, speed, delay, supported or body.in_water)
    if not slow:
        body.rest_time = 0
        return False
    if body.rest_time == 0:
        body.rest_center, body.rest_orientation = body.center, body.orientation
        body.rest_velocity, body.rest_angular_velocity = body.velocity, body.angular_velocity
    body.rest_time += w.clock.dt
    return body.rest_time >= delay
