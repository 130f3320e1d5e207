"""Moves a character's upright capsule, for `omi_physics.character`, which checks the arguments.

`position` is the capsule's centre. Static and kinematic bodies block it. Dynamic ones do so only if
it has a `solidity`: its own body, and the outer radius and the mass under which a body is debris.

A ground anchor ties the capsule to what it stands on. It is that body, its generation, the
capsule's centre in that body's frame, and the same point in the world. Comparing the last two later
shows how far the ground has carried the capsule. On a dynamic body, which may tilt, the point is
that of contact.
"""
from libc.math cimport ceil, fabs

import numpy as np

from omi_physics._util import checks

from ..api.engine cimport Engine, as_tuple, as_vector
from ..api.geometry cimport Geometry
from ..api.guard cimport guard_module
from ..collision.posed_shape cimport PosedShape, pose_shape
from ..collision.shape_queries cimport shapes_overlap
from ..dynamics.records cimport DYNAMIC, STATIC, Body
from ..dynamics.world cimport World
from ..maths.linear cimport (V3, identity_matrix, inverse_rotate, is_zero, length, rotate,
                             unit_axis, zero)
from .body_access cimport teleport_body, velocity_at
from .collide_and_slide cimport FLOOR, SlideState, init_slide, move_and_slide, snap_to_floor
from .shape_sweep cimport (Mover, MoverPart, SweepHit, collect_obstacles, collides_with,
                           depenetrate, init_mover, is_within, sweep_mover)

cdef object ndarray = np.ndarray, FLOAT = np.dtype(np.float64)
cdef double FARTHEST = checks.FARTHEST

SKIN = 0.001  # m that the capsule keeps from everything
cdef const int MAX_SLIDES = 6
cdef const double MAX_LEAN = 0.005  # m that a dynamic body may press into the side of the capsule
cdef const int MAX_PLACEMENT_TRIES = 256  # heights that `find_placement` tries


def checked_vector(str name, value):
    """Does what `checks.place` does, with a fast path for a float64 array that is valid."""
    cdef double x, y, z
    if type(value) is ndarray and value.shape == (3,) and value.dtype is FLOAT:
        x, y, z = numbers = tuple(value.tolist())
        if fabs(x) + fabs(y) + fabs(z) <= FARTHEST:
            return numbers
    return checks.place(name, value)


cdef int load_mover(Mover* m, Engine engine, Geometry capsule, position, tuple solidity) except -1:
    """Makes a Mover of the capsule, with no collision filter."""
    cdef MoverPart part
    part.posed = pose_shape(&capsule.shape, zero(), identity_matrix())
    part.filter = -1
    init_mover(m, engine.synced_world(), as_vector(position), SKIN)
    m.hits_dynamic = solidity is not None
    if solidity is not None:
        m.skipped.push_back(<int>solidity[0])
        m.debris_size, m.debris_mass = solidity[1:]
    m.parts.push_back(part)
    return 0


cdef int move_with_ground(Mover* m, tuple anchor) except -1:
    """Moves the capsule as far as its ground anchor has moved, sliding along anything else."""
    cdef SlideState s
    cdef int index = anchor[0]
    if index >= m.w.bodies.size() or m.w.bodies[index].generation != anchor[1]:
        return 0
    cdef Body* ground = &m.w.bodies[index]
    cdef V3 carried = (ground.position + rotate(ground.orientation, as_vector(anchor[2]))
                       - as_vector(anchor[3]))
    if not is_zero(carried):
        init_slide(&s, zero(), 0, 0, MAX_SLIDES)
        m.skipped.push_back(index)
        move_and_slide(m, &s, carried)
        m.skipped.pop_back()
        m.search_radius = -1  # the cached obstacles leave out the ground
    return 0


cdef void give_way(Mover* m) noexcept nogil:
    """Slides the capsule out of the dynamic bodies that have moved into it.

    Only static and kinematic bodies stop that slide, so nothing can press it through a wall.
    """
    cdef SlideState s
    cdef V3 way
    cdef double deepest, depth
    for _ in range(MAX_SLIDES):
        collect_obstacles(m, zero(), m.skin)
        deepest = m.skin / 2
        way = zero()
        for i in range(m.obstacles.size()):
            obstacle = &m.obstacles[i]
            if (m.w.bodies[m.w.colliders[obstacle.collider].body].motion_type == DYNAMIC
                    and is_within(m, obstacle, m.skin)):
                depth = m.skin - obstacle.axis.separation
                depth -= MAX_LEAN if obstacle.axis.normal.y < 0.5 else 0
                if depth > deepest:
                    deepest, way = depth, obstacle.axis.normal * depth
        if is_zero(way):
            return
        m.hits_dynamic, m.search_radius = False, -1
        init_slide(&s, zero(), 0, 0, MAX_SLIDES)
        move_and_slide(m, &s, way)
        m.hits_dynamic, m.search_radius = True, -1


cdef inline int dynamic_body_of(World* w, int collider) noexcept nogil:
    """Returns a collider's body if that is dynamic, or else -1."""
    cdef int body = w.colliders[collider].body
    return body if w.bodies[body].motion_type == DYNAMIC else -1


cdef tuple ground_under(Mover* m, SlideState* s):
    """Returns the floor's normal, its velocity and a ground anchor; or None if there is no floor.
    """
    if s.floor.collider < 0:
        return None
    cdef int index = m.w.colliders[s.floor.collider].body
    cdef Body* ground = &m.w.bodies[index]
    cdef V3 point = s.floor.point if ground.motion_type == DYNAMIC else m.position
    cdef V3 local = inverse_rotate(ground.orientation, point - ground.position)
    return (as_tuple(s.floor.normal), as_tuple(velocity_at(ground, point)),
            (index, ground.generation, as_tuple(local),
             as_tuple(ground.position + rotate(ground.orientation, local))))


cdef dict static_touches(Mover* m, double distance):
    """Returns the gap, point and normal of each static body within `distance`, by body."""
    touches = {}
    collect_obstacles(m, zero(), distance)
    for i in range(m.obstacles.size()):
        obstacle = &m.obstacles[i]
        body, axis = m.w.colliders[obstacle.collider].body, &obstacle.axis
        if (m.w.bodies[body].motion_type == STATIC and is_within(m, obstacle, distance)
                and (body not in touches or axis.separation < touches[body][0])):
            touches[body] = (axis.separation, as_tuple(axis.point - axis.normal * axis.separation),
                             as_tuple(axis.normal))
    return touches


def move(Engine engine, Geometry capsule, position, tuple anchor, motion, bint flying,
         double slope_degrees, double step_height, double touch_distance, tuple solidity):
    """Carries the capsule with its ground, depenetrates it, and slides it by `motion`.

    Returns:

        the new position;
        the displacement of the slide alone;
        whether it is stuck in an overlap;
        the result of `ground_under`;
        the SurfaceKind, normal and `dynamic_body_of` of each wall and ceiling that it hit;
        the result of `static_touches`, or None if `touch_distance` is 0.
    """
    cdef Mover m
    cdef SlideState s
    if not length(as_vector(position)) + length(as_vector(motion)) <= FARTHEST:
        raise checks.FieldError("velocity", f"cannot move a character by {motion}")
    load_mover(&m, engine, capsule, position, solidity)
    if anchor is not None:
        move_with_ground(&m, anchor)
    if solidity is not None:
        give_way(&m)
    collect_obstacles(&m, as_vector(motion), max(touch_distance, 3 * m.skin))
    stuck = not depenetrate(&m)
    cdef V3 start = m.position
    init_slide(&s, zero() if flying else unit_axis(1), slope_degrees, step_height, MAX_SLIDES)
    s.may_stand_on_edge &= anchor is not None  # or a jump would catch on ledges above its feet
    move_and_slide(&m, &s, as_vector(motion))
    blockers = [(<int>s.hits[i].kind, as_tuple(s.hits[i].normal),
                 dynamic_body_of(m.w, s.hits[i].collider))
                for i in range(s.hits.size()) if s.hits[i].kind != FLOOR]
    return (as_tuple(m.position), as_tuple(m.position - start), stuck, ground_under(&m, &s),
            blockers, static_touches(&m, touch_distance) if touch_distance > 0 else None)


cdef bint is_clear(Mover* m) noexcept nogil:
    """Whether the capsule overlaps nothing. Unlike a sweep, this sees the inside of a closed mesh.
    """
    cdef PosedShape own = m.parts[0].posed
    own.position, m.search_radius = m.position, -1
    collect_obstacles(m, zero(), 0)
    for i in range(m.found.size()):
        if collides_with(m, m.found[i], -1) and shapes_overlap(&m.w.colliders[m.found[i]].posed,
                                                               &own, &m.stack):
            return False
    return True


def fits(Engine engine, Geometry capsule, position, tuple solidity):
    """Whether the capsule overlaps nothing at this position."""
    cdef Mover m
    load_mover(&m, engine, capsule, position, solidity)
    return is_clear(&m)


def has_ground(Engine engine, Geometry capsule, position, double depth, tuple solidity):
    """Whether the capsule would hit anything within `depth` m straight down."""
    cdef Mover m
    cdef SweepHit hit
    load_mover(&m, engine, capsule, position, solidity)
    return sweep_mover(&m, V3(0, -depth, 0), &hit)


def find_placement(Engine engine, Geometry capsule, position, double search, double slope_degrees,
                   tuple solidity):
    """Finds room for the capsule near a position, and lowers it on to any floor within `search`.

    It tries heights up to `search` above, about a radius apart. Returns the position and the result
    of `ground_under`, or None if there is no room.
    """
    cdef Mover m
    cdef SlideState s
    load_mover(&m, engine, capsule, position, solidity)
    init_slide(&s, unit_axis(1), slope_degrees, 0, MAX_SLIDES)
    cdef V3 requested = m.position
    cdef int tries = <int>min(ceil(search / capsule.shape.radius), MAX_PLACEMENT_TRIES)
    for k in range(tries + 1):
        m.position = requested + s.up * (search * k / max(tries, 1))
        if depenetrate(&m) and is_clear(&m):
            sunk = m.position.y < requested.y - 2 * m.skin  # perhaps pushed out under the floor
            if snap_to_floor(&m, &s, search + 2 * m.skin) or not sunk:
                return as_tuple(m.position), ground_under(&m, &s)
    return None


def place_sensor(Engine engine, int index, position, velocity):
    """Teleports a character's sensor. The velocity is for events alone: the step does not move it.
    """
    cdef World* w = &engine.w
    engine.read_body(index)
    cdef Body* body = &w.bodies[index]
    body.moved_by_caller = True
    if not (is_zero(body.position - as_vector(position))
            and is_zero(body.velocity - as_vector(velocity))):
        body.velocity = as_vector(velocity)
        teleport_body(w, index, as_vector(position))


guard_module(globals())
