# Reads and moves a body, for the character and vehicle code.
from ..dynamics.changes cimport pose_changed
from ..dynamics.islands.sleep cimport wake, wake_touching
from ..dynamics.records cimport DYNAMIC, Body
from ..dynamics.world cimport World
from ..maths.linear cimport V3, cross, rotate


cdef inline V3 velocity_at(Body* body, V3 point) noexcept nogil:
    """Returns the velocity of the body's material point at a position in the world."""
    return body.velocity + cross(body.angular_velocity, point - body.center)


cdef inline bint is_debris(Body* body, double size, double mass) noexcept nogil:
    """Returns whether a body is dynamic, and under both an outer radius and a mass."""
    return body.motion_type == DYNAMIC and body.outer_radius < size and body.inverse_mass * mass > 1


cdef inline void teleport_body(World* w, int index, V3 position) noexcept nogil:
    """Moves a body's origin at once, and wakes it. Unless it is a sensor, its contacts wake too."""
    cdef Body* body = &w.bodies[index]
    body.position = position
    body.previous_center = body.center = position + rotate(body.orientation, body.local_center)
    if not body.sensor:
        wake_touching(w, index)
    pose_changed(w, index)
    wake(w, index)
