"""Read-only queries about a world's bodies and their contacts. None changes what it will do."""
from libc.math cimport INFINITY

import numpy as np

from ..base.containers cimport Array
from ..collision.posed_shape cimport SeparatingAxis, bounds_of
from ..collision.shape_queries cimport closest_axis, shapes_overlap
from ..dynamics.bodies.forces cimport closing_from_forces
from ..dynamics.bodies.gravity_fields cimport field_at
from ..dynamics.contacts.pairs cimport (filters_allow, index_joints, next_pair, other_body, part_of,
                                        should_collide)
from ..dynamics.records cimport (ACTIVE, DIRTY, DYNAMIC, MOVING_BVH, PASS_THROUGH, SKIPPED, STATIC,
                                 Body, Manifold, Pair)
from ..maths.linear cimport (V3, Quat, compose, conjugate, cross, quat_from_rotvec, rotate,
                             rotvec_of, uniform, vmax, vmin, widen)
from ..shapes.bvh cimport bvh_query
from ..tuning cimport TOUCH_END_DISTANCE
from .engine cimport Engine, as_tuple, as_vector
from .guard cimport guard_module


def bounds(Engine engine):
    """Returns each body's tight AABB, as an array of shape (2, bodies, 3): low, then high corners.

    A body with no collider has its origin for both.
    """
    cdef World* w = engine.synced_world()
    cdef V3 low, high, collider_low, collider_high
    corners = np.empty((2, w.bodies.size(), 3))
    cdef double[:, :, ::1] view = corners
    for i in range(w.bodies.size()):
        collider = w.bodies[i].first_collider
        low, high = uniform(INFINITY), uniform(-INFINITY)
        if collider < 0:
            low = high = w.bodies[i].position
        while collider >= 0:
            bounds_of(&w.colliders[collider].posed, &collider_low, &collider_high)
            low, high = vmin(low, collider_low), vmax(high, collider_high)
            collider = w.colliders[collider].next
        (<V3*>&view[0, i, 0])[0], (<V3*>&view[1, i, 0])[0] = low, high
    return corners


def overlaps(Engine engine):
    """Returns the penetration depth, by sorted pair, of bodies that overlap and would collide."""
    cdef World* w = engine.synced_world()
    cdef Array[int] candidates, stack
    cdef SeparatingAxis axis
    depths = {}
    index_joints(w)
    for a in range(w.colliders.size()):
        own = &w.colliders[a]
        candidates.clear()
        if own.bvh == MOVING_BVH and not own.trigger:
            for bvh in range(2):
                bvh_query(&w.bvhs[bvh], &own.fat_aabb, &candidates)
        for i in range(candidates.size()):
            other = &w.colliders[candidates[i]]
            if (other.trigger or (other.bvh == MOVING_BVH and candidates[i] <= a)
                    or not should_collide(w, a, candidates[i])):
                continue
            axis = closest_axis(&other.posed, &own.posed, 0, &stack)
            if axis.separation < 0:
                pair = min(own.body, other.body), max(own.body, other.body)
                depths[pair] = max(depths.get(pair, 0), -axis.separation)
    return depths


def gravity_at(Engine engine, int field, point):
    """Returns the acceleration that one gravity field gives at a point, in m/s²."""
    return as_tuple(field_at(&engine.w, &engine.w.fields[field], as_vector(point)))


def interpolated_poses(Engine engine, double alpha):
    """Returns the positions and orientations at the fraction `alpha` of the last step.

    The centre of mass moves in a straight line, and the body rotates about it at a constant rate.
    """
    engine.read_columns()
    poses = np.empty((engine.w.bodies.size(), 3)), np.empty((engine.w.bodies.size(), 4))
    cdef double[:, ::1] positions = poses[0], orientations = poses[1]
    cdef V3 position, rotation
    cdef Quat orientation
    for i in range(engine.w.bodies.size()):
        body = &engine.w.bodies[i]
        position, orientation = body.position, body.orientation
        if alpha != 1 and engine.w.slot_of[i] >= 0:
            rotation = rotvec_of(compose(body.orientation, conjugate(body.previous_orientation)))
            orientation = compose(quat_from_rotvec(rotation * alpha), body.previous_orientation)
            position = (body.previous_center + (body.center - body.previous_center) * alpha
                        - rotate(orientation, body.local_center))
        (<V3*>&positions[i, 0])[0], (<Quat*>&orientations[i, 0])[0] = position, orientation
    return poses


def center_of_mass(Engine engine, int index):
    engine.read_body(index)
    return as_tuple(engine.w.bodies[index].center)


def velocity_at(Engine engine, int index, point):
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    return as_tuple(body.velocity + cross(body.angular_velocity, as_vector(point) - body.center))


cdef double approach_speed_of(World* w, Pair* pair, Manifold* manifold) noexcept:
    """Returns the approach speed in m/s, plus what the step's forces added if the contact pushed.
    """
    if not manifold.impulse > 0:
        return manifold.approach_speed
    return manifold.approach_speed + closing_from_forces(w, pair.body[0], pair.body[1],
                                                         widen(manifold.normal))


def impacts_on(Engine engine, int index, bint skip_static):
    """Returns the approach speed and other body of each manifold that pushed in the last step."""
    cdef World* w = &engine.w
    cdef int pair_index = w.bodies[index].first_pair, manifold
    impacts = []
    while pair_index >= 0:
        pair = &w.pairs[pair_index]
        other = other_body(pair, index)
        manifold = pair.manifold if pair.flags & ACTIVE else -1
        while manifold >= 0 and not (skip_static and w.bodies[other].motion_type == STATIC):
            if w.manifolds[manifold].impulse > 0:
                impacts.append((approach_speed_of(w, pair, &w.manifolds[manifold]), other))
            manifold = w.manifolds[manifold].next
        pair_index = next_pair(w, pair_index, index)
    return impacts


cdef tuple contact_fields(World* w, Pair* pair, Manifold* manifold, int index):
    """Returns the fields of a `Contact` as body `index` sees it, or None if it does not touch.

    Points that are well clear of the deepest are left out. The others are put midway between the
    surfaces, or on a's surface if that body is not dynamic.
    """
    cdef V3 normal = widen(manifold.normal), center = w.bodies[pair.body[1]].center
    cdef double min_separation = INFINITY
    cdef double shift_fraction = 0.5 if w.bodies[pair.body[0]].motion_type == DYNAMIC else 1
    cdef bint solved = not pair.flags & (PASS_THROUGH | SKIPPED), is_b = pair.body[1] == index
    for i in range(manifold.count):
        min_separation = min(min_separation, manifold.points[i].separation)
    if min_separation > TOUCH_END_DISTANCE and not manifold.impulse > 0:
        return None
    points, depths = [], []
    for i in range(manifold.count):
        point = &manifold.points[i]
        if point.separation <= max(min_separation, 0) + TOUCH_END_DISTANCE:
            points.append(as_tuple(center + widen(point.anchor)
                                   - normal * (point.separation * shift_fraction)))
            depths.append(-point.separation)
    parts = part_of(w, pair.a), part_of(w, pair.b)
    return (index, other_body(pair, index), parts[is_b], parts[not is_b],
            np.array(as_tuple(-normal if is_b else normal)), np.array(points), np.array(depths),
            manifold.impulse, approach_speed_of(w, pair, manifold), solved)


def contacts_of(Engine engine, int index):
    """Returns the fields of a `Contact` for each manifold of the body that touches."""
    cdef World* w = &engine.w
    engine.read_columns()
    cdef int pair_index = w.bodies[index].first_pair, manifold
    contacts = []
    while pair_index >= 0:
        manifold = -1 if w.pairs[pair_index].flags & DIRTY else w.pairs[pair_index].manifold
        while manifold >= 0:
            contact = contact_fields(w, &w.pairs[pair_index], &w.manifolds[manifold], index)
            if contact:
                contacts.append(contact)
            manifold = w.manifolds[manifold].next
        pair_index = next_pair(w, pair_index, index)
    return contacts


def trigger_overlaps(Engine engine, int index):
    """Returns the bodies that overlap a body's triggers, other than itself and its parent."""
    cdef World* w = engine.synced_world()
    cdef int collider = w.bodies[index].first_collider
    cdef Array[int] candidates, stack
    bodies = set()
    while collider >= 0:
        own = &w.colliders[collider]
        candidates.clear()
        for bvh in range(2 if own.trigger else 0):
            bvh_query(&w.bvhs[bvh], &own.fat_aabb, &candidates)
        for i in range(candidates.size()):
            other = &w.colliders[candidates[i]]
            if (not other.trigger and other.body != index and other.body != w.bodies[index].parent
                    and filters_allow(w, own.filter, other.filter)
                    and shapes_overlap(&own.posed, &other.posed, &stack)):
                bodies.add(other.body)
        collider = own.next
    return bodies


guard_module(globals())
