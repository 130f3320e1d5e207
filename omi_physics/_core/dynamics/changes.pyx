"""Applies edits to colliders, bodies and joints between steps."""
from libc.math cimport INFINITY
from libc.string cimport memset

from ..collision.posed_shape cimport center_of, pose_shape
from ..maths.linear cimport clamp, is_zero, length, rotation_matrix, zero
from ..shapes.bvh cimport bvh_move
from ..tuning cimport AABB_MARGIN, CONTACT_MARGIN, CONTACT_MARGIN_FRACTION, MIN_CONTACT_MARGIN
from .bodies.transforms cimport update_collider_bounds, update_collider_pose, write_columns
from .contacts.broadphase cimport add_to_bvh, remove_from_bvh
from .contacts.pairs cimport (activate_pair, destroy_pair, index_joints, next_pair, other_body,
                              should_collide, with_fewer_pairs)
from .islands.sleep cimport sleep_body_now, wake, wake_touching
from .records cimport (DIRTY, EDITED, NO_BVH, STATIC, TRIGGER, UNMOVED, Body, Collider,
                       expire_manifolds)
from .water.basins cimport colliders_changed


cdef void list_as_edited(World* w, int collider) noexcept nogil:
    """Queues a collider for the broadphase, which must then look up which pairs it already has."""
    if w.colliders[collider].move_state == UNMOVED:
        w.moved_colliders.push_back(collider)
    w.colliders[collider].move_state = EDITED


cdef void update_bounds(World* w, Body* body, int index) noexcept nogil:
    """Predicts a collider's sweep and fat AABB after an edit, and moves its BVH leaf if need be."""
    update_collider_bounds(body, &w.colliders[index], index, 0 if body.motion_type == STATIC
                           else w.clock.dt, AABB_MARGIN, zero(), &w.moved_colliders)
    collider = &w.colliders[index]
    if collider.move_state != UNMOVED:
        collider.move_state = EDITED
        if collider.bvh != NO_BVH:  # at once, for queries before the next step
            bvh_move(&w.bvhs[collider.bvh], index, &collider.fat_aabb)


cdef void add_collider(World* w, int index, int shape, V3 position, Quat orientation, int material,
                       int filter, bint trigger) noexcept nogil:
    cdef int c = w.colliders.size()
    cdef Body* body = &w.bodies[index]
    if w.collider_free_list.empty():
        w.colliders.emplace_back()
    else:
        c = w.collider_free_list.back()
        w.collider_free_list.pop_back()
    cdef Collider* collider = &w.colliders[c]
    memset(&collider.fat_aabb, 0, sizeof(collider.fat_aabb))
    collider.bvh = NO_BVH
    collider.body, collider.shape, collider.material, collider.filter = (
        index, shape, material, filter)
    collider.trigger, collider.local_position, collider.local_orientation = (
        trigger, position, orientation)
    collider.centered = is_zero(position) and is_zero(orientation.v)
    collider.posed = pose_shape(w.shapes[shape], position, rotation_matrix(orientation))
    collider.margin = clamp(CONTACT_MARGIN_FRACTION * collider.posed.shape.inner_radius,
                            MIN_CONTACT_MARGIN, CONTACT_MARGIN)
    collider.angular_travel = 0
    if body.first_collider < 0:
        body.inner_radius, body.outer_radius = INFINITY, 0
    body.inner_radius = min(body.inner_radius, collider.posed.shape.inner_radius)
    body.outer_radius = max(body.outer_radius,
                            length(center_of(&collider.posed) - body.local_center)
                            + collider.posed.shape.outer_radius)
    collider.next, body.first_collider = body.first_collider, c
    update_collider_pose(body, collider)
    list_as_edited(w, c)
    update_bounds(w, body, c)
    add_to_bvh(w, c)
    colliders_changed(w, index, trigger)


cdef void destroy_pairs_of(World* w, int body) noexcept nogil:
    wake_touching(w, body)
    while w.bodies[body].first_pair >= 0:
        destroy_pair(w, w.bodies[body].first_pair)


cdef void remove_colliders(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    destroy_pairs_of(w, index)
    colliders_changed(w, index, False)
    while body.first_collider >= 0:
        remove_from_bvh(w, body.first_collider)
        w.collider_free_list.push_back(body.first_collider)
        body.first_collider = w.colliders[body.first_collider].next
    # A nominal size, as tolerances are scaled by the radii even of a body with no collider.
    body.inner_radius = body.outer_radius = 0.5


cdef void set_motion_type(World* w, int index, MotionType motion_type) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider
    cdef V3 velocity = body.velocity, angular_velocity = body.angular_velocity
    destroy_pairs_of(w, index)
    # This takes it off the awake list, but also zeroes its velocities.
    sleep_body_now(w, index)
    body.motion_type, body.velocity, body.angular_velocity = motion_type, velocity, angular_velocity
    w.joints_changed |= not w.joints.empty()
    while collider >= 0:
        remove_from_bvh(w, collider)
        add_to_bvh(w, collider)
        list_as_edited(w, collider)
        collider = w.colliders[collider].next
    velocity_changed(w, index)
    wake(w, index)


cdef void velocity_changed(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider
    write_columns(w, index)
    while collider >= 0:
        update_bounds(w, body, collider)
        collider = w.colliders[collider].next


cdef void pose_changed(World* w, int index) noexcept nogil:
    cdef Body* body = &w.bodies[index]
    cdef int collider = body.first_collider, pair = body.first_pair
    while collider >= 0:
        update_collider_pose(body, &w.colliders[collider])
        collider = w.colliders[collider].next
    while pair >= 0:
        expire_manifolds(&w.pairs[pair])
        w.pairs[pair].flags |= DIRTY
        activate_pair(w, pair)
        pair = next_pair(w, pair, index)
    velocity_changed(w, index)


cdef void filtering_changed(World* w, int index) noexcept nogil:
    cdef int collider = w.bodies[index].first_collider, pair = w.bodies[index].first_pair
    index_joints(w)
    wake_touching(w, index)
    while pair >= 0:
        following = next_pair(w, pair, index)
        if not should_collide(w, w.pairs[pair].a, w.pairs[pair].b):
            destroy_pair(w, pair)
        pair = following
    while collider >= 0:
        list_as_edited(w, collider)
        collider = w.colliders[collider].next
    pose_changed(w, index)


cdef void joint_changed(World* w, Joint* joint) noexcept nogil:
    cdef int a = joint.body[0], b = joint.body[1], body, pair
    w.joints_changed = True
    for side in range(2):
        if joint.body[side] >= 0:
            wake(w, joint.body[side])
    if min(a, b) < 0 or joint.collide:
        return
    # The joint keeps its bodies from colliding: removing it allows their pairs, and adding it
    # destroys them.
    body = with_fewer_pairs(w, a, b)
    if not joint.alive:
        filtering_changed(w, body)
        return
    pair = w.bodies[body].first_pair
    while pair >= 0:
        following = next_pair(w, pair, body)
        if other_body(&w.pairs[pair], body) == a + b - body and not w.pairs[pair].flags & TRIGGER:
            destroy_pair(w, pair)
        pair = following


cdef void add_external_impulse(World* w, int body, V3 impulse, V3 angular_impulse) noexcept nogil:
    w.external_impulses.emplace_back()
    applied = &w.external_impulses.back()
    applied.body, applied.generation = body, w.bodies[body].generation
    applied.impulse, applied.angular_impulse = impulse, angular_impulse
