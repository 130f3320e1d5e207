"""Edits a world's height field, and deals with the bodies near the edit.

A height field is a surface, so ground that rises past a body's centre would leave the body under
it. Such a body is lifted instead, along the field's Y axis.
"""
from libc.math cimport INFINITY

from ..base.containers cimport Array, sort_ints
from ..collision.posed_shape cimport (PosedShape, SeparatingAxis, Sweep, bounds_of, center_of,
                                      pose_shape, shape_in_frame, stationary_sweep, to_world)
from ..collision.shape_queries cimport cast_shape, shapes_overlap
from ..dynamics cimport changes
from ..dynamics.contacts.pairs cimport (activate_pair, index_joints, next_pair, other_body,
                                        should_collide)
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport (DIRTY, DYNAMIC, MOVING_BVH, NO_BVH, PASS_THROUGH, SWEPT, Collider,
                                 expire_manifolds)
from ..dynamics.world cimport World
from ..maths.linear cimport (V3, clamp, dot, identity_matrix, length, rotated_extents, uniform,
                             vmax, vmin, widen, zero)
from ..shapes.bvh cimport Aabb, bvh_query, make_aabb
from ..shapes.shape cimport HeightGrid, Shape
from ..tuning cimport CONTACT_MARGIN, CONTACT_MARGIN_FRACTION, LINEAR_SLOP, MIN_CONTACT_MARGIN
from .engine cimport Engine, as_tuple, as_vector
from .geometry cimport Geometry
from .guard cimport guard_module
from .height_fields cimport HeightFieldGeometry

cdef const double RESTING_COSINE = 0.5  # a body rests on another if their normal is this near up

cdef const double MIN_LIFT = 1e-4  # m; a contact makes up for less

cdef struct Edit:
    Shape* before
    V3 low, high  # m, in the field's frame: the bounds of the changed triangles, old and new


cdef Edit describe_edit(HeightFieldGeometry before, HeightFieldGeometry after) noexcept:
    cdef HeightGrid* grid = &after.shape.grid
    cdef int i0 = max(after.changed[0] - 1, 0), i1 = min(after.changed[2] + 1, grid.nx - 1)
    cdef int k0 = max(after.changed[1] - 1, 0), k1 = min(after.changed[3] + 1, grid.nz - 1)
    cdef double low = INFINITY, high = -INFINITY, height
    for i in range(i0, i1 + 1):
        for k in range(k0, k1 + 1):
            for height in (grid.rows[i].heights[k], before.shape.grid.rows[i].heights[k]):
                low, high = height if height < low else low, height if height > high else high
    # A body keeps its contacts until it has moved by about the margin.
    cdef V3 margin = uniform(2 * CONTACT_MARGIN)
    return Edit(&before.shape, V3(grid.x[i0], low, grid.z[k0]) - margin,
                V3(grid.x[i1], high, grid.z[k1]) + margin)


cdef void adopt_shape(World* w, int index) noexcept nogil:
    """Points a collider at the shape that its index has, and fits its bounds and margin to that."""
    cdef Collider* collider = &w.colliders[index]
    body, shape = &w.bodies[collider.body], w.shapes[collider.shape]
    collider.posed.shape = shape
    collider.margin = clamp(CONTACT_MARGIN_FRACTION * shape.inner_radius, MIN_CONTACT_MARGIN,
                            CONTACT_MARGIN)
    body.inner_radius = min(body.inner_radius, shape.inner_radius)
    body.outer_radius = max(body.outer_radius,
                            length(center_of(&collider.posed) - body.center) + shape.outer_radius)
    changes.velocity_changed(w, collider.body)


cdef bint is_near(const Edit* edit, Collider* field, const PosedShape* other) noexcept nogil:
    cdef PosedShape local = shape_in_frame(&field.posed, other)
    cdef V3 low, high
    bounds_of(&local, &low, &high)
    cdef V3 overlap = vmin(high, edit.high) - vmax(low, edit.low)
    return min(overlap.x, overlap.y, overlap.z) >= 0


cdef void expire_pairs(World* w, const Edit* edit, int index) noexcept nogil:
    """Expires those pairs of a field's collider whose manifolds the edit may have made wrong.

    A pair that is apart, or was swept, relies on more of the field than what is near it.
    """
    cdef Collider* field = &w.colliders[index]
    cdef int at = w.bodies[field.body].first_pair
    while at >= 0:
        pair = &w.pairs[at]
        if index == pair.a or index == pair.b:
            if is_near(edit, field, &w.colliders[pair.a + pair.b - index].posed):
                expire_manifolds(pair)
                pair.flags |= DIRTY
                activate_pair(w, at)
            elif pair.manifold < 0 or pair.flags & SWEPT:
                expire_manifolds(pair)
        at = next_pair(w, at, field.body)


cdef double resting_offset(Shape* field, const PosedShape* other, Array[int]* stack) noexcept nogil:
    """Returns how far above its present place a shape would stop if it were lowered onto a field.

    The shape is in the field's frame. The result is -INFINITY if it would meet nothing.
    """
    cdef PosedShape ground = pose_shape(field, zero(), identity_matrix()), raised = other[0]
    cdef Sweep still = stationary_sweep(), fall = stationary_sweep()
    cdef SeparatingAxis axis
    cdef V3 low, high
    bounds_of(other, &low, &high)
    cdef double start = field.bounds_center.y + field.half_extents.y + CONTACT_MARGIN - low.y
    cdef double drop = 2 * (field.half_extents.y + CONTACT_MARGIN) + high.y - low.y
    raised.position.y += start
    fall.center, fall.translation = raised.position, V3(0, -drop, 0)
    time = cast_shape(&ground, &still, &raised, &fall, LINEAR_SLOP, True, stack, &axis)
    return start - time * drop if time >= 0 else -INFINITY


cdef double needed_lift(const Edit* edit, Collider* field, const PosedShape* other,
                        Array[int]* stack) noexcept nogil:
    """Returns the m by which a shape must rise to be no deeper in the field than it was.

    That is 0 for one that was under the field, and for one that was in a hole and is clear of what
    fills it.
    """
    cdef PosedShape local = shape_in_frame(&field.posed, other)
    cdef double after = resting_offset(field.posed.shape, &local, stack)
    if after <= 0:
        return 0
    cdef double before = resting_offset(edit.before, &local, stack)
    if before > local.shape.inner_radius + CONTACT_MARGIN or (
            before == -INFINITY and not shapes_overlap(&field.posed, other, stack)):
        return 0
    return after - max(before, 0.0)


cdef dict wake_and_measure_lifts(World* w, const Edit* edit, int index):
    """Wakes the dynamic bodies near the edit. Returns the lift, in m, of each that needs one."""
    cdef Collider* field = &w.colliders[index]
    cdef V3 middle = to_world(&field.posed, (edit.low + edit.high) * 0.5)
    cdef V3 half = rotated_extents(&field.posed.basis, (edit.high - edit.low) * 0.5)
    cdef Aabb bounds = make_aabb(middle - half, middle + half)
    cdef Array[int] found, stack
    cdef dict lifts = {}
    bvh_query(&w.bvhs[<int>MOVING_BVH], &bounds, &found)
    sort_ints(found.data(), found.data() + found.size())
    for i in range(found.size()):
        other = &w.colliders[found[i]]
        body = &w.bodies[other.body]
        if (body.motion_type != DYNAMIC or not is_near(edit, field, &other.posed)
                or not should_collide(w, index, found[i])):
            continue
        wake(w, other.body)
        if not (field.trigger or other.trigger or body.sensor or w.bodies[field.body].sensor):
            lift = needed_lift(edit, field, &other.posed, &stack)
            if lift > lifts.get(other.body, MIN_LIFT):
                lifts[other.body] = lift
    return lifts


cdef list bodies_resting_on(World* w, int body, V3 up):
    cdef list above = []
    cdef int at = w.bodies[body].first_pair, manifold
    while at >= 0:
        pair = &w.pairs[at]
        manifold = -1 if pair.flags & PASS_THROUGH else pair.manifold
        while manifold >= 0:
            if dot(widen(w.manifolds[manifold].normal),
                   up if pair.body[0] == body else -up) > RESTING_COSINE:
                above.append(other_body(pair, body))
            manifold = w.manifolds[manifold].next
        at = next_pair(w, at, body)
    return above


cdef dict with_carried_bodies(World* w, dict lifts, int ground, V3 up):
    """Returns the lifts, extended to what rests on a lifted body or is jointed to one.

    A mechanism that is jointed to the world, or to a body that is not dynamic, is not lifted.
    """
    cdef dict jointed = {}, carried = {}
    cdef int body
    for j in range(w.joints.size()):
        if w.joints[j].alive:
            for side in range(2):
                jointed.setdefault(w.joints[j].body[side], []).append(w.joints[j].body[1 - side])
    cdef list queue = [body for body in jointed
                       if body < 0 or body == ground or w.bodies[body].motion_type != DYNAMIC]
    cdef set done = {ground, *queue}
    while queue:
        held = set(jointed[queue.pop()]) - done
        done |= held
        queue += held
    # The highest lift goes first, so that each body is reached once.
    for first in sorted(lifts, key=lifts.get, reverse=True):
        queue = [first]
        while queue:
            body = queue.pop()
            if body not in done and w.bodies[body].motion_type == DYNAMIC:
                done.add(body)
                carried[body] = lifts[first]
                queue += jointed.get(body, []) + bodies_resting_on(w, body, up)
    return carried


cdef dict measure_rider_lifts(World* w, const Edit* edit, int index, list riders):
    """Returns the lift, in m, of each rider that needs one, by its place in the list."""
    cdef Collider* field = &w.colliders[index]
    cdef Array[int] stack
    cdef PosedShape posed
    cdef Geometry geometry
    cdef dict lifts = {}
    if field.trigger or w.bodies[field.body].sensor or (
            w.bodies[field.body].motion_type == DYNAMIC):
        return lifts
    for number, (geometry, position) in enumerate(riders):
        posed = pose_shape(&geometry.shape, as_vector(position), identity_matrix())
        lift = needed_lift(edit, field, &posed, &stack) if is_near(edit, field, &posed) else 0
        if lift > MIN_LIFT:
            lifts[number] = lift
    return lifts


cdef int keep_longest(dict moves, dict lifts, V3 up) except -1:
    """Adds lifts to a dict of displacements, where they are longer than what it has."""
    for key, lift in lifts.items():
        if key not in moves or lift > length(as_vector(moves[key])):
            moves[key] = as_tuple(up * <double>lift)
    return 0


def patch_height_field(Engine engine, int index, int i, int k, patch, list riders):
    """Replaces the geometry at `index` by one that has the patch from sample (i, k) on.

    `riders` has a geometry and a position for each upright shape that is no body. Returns the new
    geometry, the bodies that have it, and the displacements that the caller must give to bodies and
    to riders.
    """
    cdef World* w = &engine.w
    cdef HeightFieldGeometry before = engine.geometries[index]
    cdef HeightFieldGeometry field = before.patched(i, k, patch)
    if field is before:
        return field, [], {}, {}
    cdef Edit edit = describe_edit(before, field)
    cdef list users = []
    cdef dict moves = {}, rider_moves = {}
    cdef int body, collider
    cdef V3 up
    engine.read_columns()
    index_joints(w)
    engine.geometries[index], w.shapes[index] = field, &field.shape
    for collider in range(w.colliders.size()):
        if w.colliders[collider].shape == index and w.colliders[collider].bvh != NO_BVH:
            users.append(collider)
            adopt_shape(w, collider)
    for collider in users:
        body, up = w.colliders[collider].body, w.colliders[collider].posed.basis.y
        expire_pairs(w, &edit, collider)
        if w.bodies[body].motion_type == DYNAMIC:
            wake(w, body)
        lifts = wake_and_measure_lifts(w, &edit, collider)
        if lifts:
            keep_longest(moves, with_carried_bodies(w, lifts, body, up), up)
        keep_longest(rider_moves, measure_rider_lifts(w, &edit, collider, riders), up)
    return field, [w.colliders[collider].body for collider in users], moves, rider_moves


guard_module(globals())
