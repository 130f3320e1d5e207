# Keeps a body's colliders, their bounds and its NumPy rows in step with its state.
from ..collision.convex cimport bounds_of, center_of
from ..maths.containers cimport Array
from ..maths.linear cimport (V3, absolute, compose, cross, is_zero, length, lower, matrix, rotate,
                             uniform, upper, zero)
from ..shapes.shape cimport CAPSULE, CYLINDER, SPHERE
from ..shapes.tree cimport Box, box_of
from .records cimport OUTGREW, SETTLED, STATIC, Body, Collider
from .state cimport World


cdef inline void put_vector(double* row, V3 value) noexcept nogil:
    row[0], row[1], row[2] = value.x, value.y, value.z


cdef inline void publish(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    put_vector(w.columns.position + 3 * index, body.position)
    put_vector(w.columns.orientation + 4 * index, body.orientation.v)
    w.columns.orientation[4 * index + 3] = body.orientation.w
    put_vector(w.columns.velocity + 3 * index, body.velocity)
    put_vector(w.columns.spin + 3 * index, body.spin)


cdef inline void place_collider(Body* body, Collider* own) noexcept nogil:
    if own.centered:
        own.placed.position, own.placed.basis = body.position, matrix(body.orientation)
    else:
        own.placed.position = body.position + rotate(body.orientation, own.local_position)
        own.placed.basis = matrix(compose(body.orientation, own.local_orientation))
    own.travel.pivot = body.center


cdef inline double swing_of(Collider* own, V3 turn) noexcept nogil:
    """A shape's turn about its own axis of symmetry moves no surface."""
    cdef double swing = 0
    if not (own.centered and own.placed.kind == SPHERE and is_zero(own.placed.position
                                                                   - own.travel.pivot)):
        swing = length(cross(turn, center_of(&own.placed) - own.travel.pivot))
    if own.placed.kind == CAPSULE:
        return swing + length(cross(turn, own.placed.basis.y)) * own.placed.shape.half_height
    if own.placed.kind == CYLINDER:
        return swing + length(cross(turn, own.placed.basis.y)) * own.placed.shape.outer
    return swing if own.placed.kind == SPHERE else swing + length(turn) * own.placed.shape.outer


cdef inline bint fits(const Box* box, V3 low, V3 high, V3 most_room) noexcept nogil:
    return ((box.low[0] <= low.x) & (box.low[1] <= low.y) & (box.low[2] <= low.z)
            & (box.high[0] >= high.x) & (box.high[1] >= high.y) & (box.high[2] >= high.z)
            & (box.high[0] - box.low[0] <= high.x - low.x + most_room.x)
            & (box.high[1] - box.low[1] <= high.y - low.y + most_room.y)
            & (box.high[2] - box.low[2] <= high.z - low.z + most_room.z))


cdef inline void bound_collider(Body* body, Collider* own, int index, double dt, double fat,
                                V3 behind, Array[int]* moved) noexcept nogil:
    """Predicts the coming step's travel. If the fat box won't hold it, lists the collider."""
    if body.discrete:
        dt = 0
    cdef V3 low, high, shift = body.velocity * dt, room
    own.travel.shift, own.travel.turn = shift, body.spin * dt
    own.travel.swing = swing_of(own, own.travel.turn)
    bounds_of(&own.placed, &low, &high)
    room = uniform(0.5 * own.margin + min(own.travel.swing, 2 * body.outer))
    low, high = low - room, high + room
    if own.travel.swing > own.margin:  # however it turns, it stays in a ball round its pivot
        room = uniform(0.5 * own.margin + length(center_of(&own.placed) - own.travel.pivot)
                       + own.placed.shape.outer)
        low, high = upper(low, own.travel.pivot - room), lower(high, own.travel.pivot + room)
    low, high = low + lower(zero(), lower(shift, behind)), high + upper(zero(),
                                                                        upper(shift, behind))
    fat = 0 if body.mode == STATIC else min(fat, 4 * own.margin)
    # A box made at speed is given up once the body slows, or it would keep pairs for nothing.
    if fits(&own.fat, low, high, absolute(shift) * 3 + absolute(high) * 1e-6 + uniform(5 * fat)):
        return
    # Room for two more steps spares the broadphase, unless that would be many times its own size.
    shift = shift * (2 * (length(shift) < own.placed.shape.outer))
    own.fat = box_of(low + lower(zero(), shift) - uniform(fat),
                     high + upper(zero(), shift) + uniform(fat))
    if own.moved == SETTLED:
        own.moved = OUTGREW
        moved.push_back(index)
