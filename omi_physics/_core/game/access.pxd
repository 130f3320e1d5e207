# What the modules that Python calls have in common.
from ..dynamics.edits cimport pose_changed
from ..dynamics.records cimport Body
from ..dynamics.sleep cimport wake, wake_touching
from ..dynamics.state cimport World
from ..maths.linear cimport V3, cross, rotate


cdef inline V3 velocity_at(Body* body, V3 point) noexcept nogil:
    return body.velocity + cross(body.spin, point - body.center)


cdef inline void put_body(World* w, int index, V3 position) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    body.position = position
    body.earlier_center = body.center = position + rotate(body.orientation, body.local_center)
    if not body.sensor:
        wake_touching(w, index)
    pose_changed(w, index)
    wake(w, index)
