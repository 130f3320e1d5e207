"""Adds, changes and removes a world's bodies, pair frictions and gravity fields.

Callers have checked their arguments. `index` is a body's index. `mass` is a MassProperties, and
`colliders` are CoreColliders, as in `omi_physics.world`.
"""
from libc.string cimport memset

from omi_physics._util.checks import LARGEST, FieldError

from ..base.containers cimport Array, make_room
from ..dynamics cimport changes
from ..dynamics.accuracy_limits cimport drop_old_accuracy_limits
from ..dynamics.bodies.forces cimport free_axes
from ..dynamics.contacts.events cimport clear_unreported, emit_events, is_reported
from ..dynamics.islands.sleep cimport sleep_body_now, wake
from ..dynamics.placement cimport note_placement
from ..dynamics.records cimport (DYNAMIC, KINEMATIC, REMOVED, STATIC, Attachment, Body,
                                 GravityField, GravityKind, MotionType, PairFriction, Region,
                                 TouchEvent, expire_manifolds)
from ..dynamics.world cimport World
from ..maths.linear cimport (V3, Quat, compose, conjugate, cross, inverse_or_zero, inverse_rotate,
                             is_zero, length, length_sq, rotate, rotvec_of, vmul, zero)
from .arguments cimport checked_place, checked_quaternion
from .engine cimport Engine, as_quat, as_vector
from .guard cimport guard_module

cdef enum:  # typical of a moving body in a pile
    PAIRS_PER_BODY = 8
    MANIFOLDS_PER_BODY = 4


def set_pair_frictions(Engine engine, rules):
    """Replaces the frictions that are set for particular pairs of materials.

    Each rule is `((a, b), (static, dynamic))`. Manifolds store their friction, so all expire.
    """
    engine.w.pair_frictions.clear()
    for (a, b), (static, dynamic) in rules:
        engine.w.pair_frictions.push_back(PairFriction(a, b, static, dynamic))
    for i in range(engine.w.pairs.size()):
        expire_manifolds(&engine.w.pairs[i])
    engine.wake_all()


cdef int set_mass_properties(Body* body, properties) except -1:
    """Sets the mass, centre of mass, principal moments and principal axes from a MassProperties."""
    mass, center, principal_moments, axes = <tuple>properties  # the cast spares an iterator
    cdef V3 moments = as_vector(principal_moments)
    body.inverse_mass, body.local_center = inverse_or_zero(mass), as_vector(center)
    body.inverse_moments = V3(inverse_or_zero(moments.x), inverse_or_zero(moments.y),
                              inverse_or_zero(moments.z))
    body.principal_axes = as_quat(axes)
    body.gyroscopic = (min(body.inverse_moments.x, body.inverse_moments.y, body.inverse_moments.z)
                       > 0 and not moments.x == moments.y == moments.z)
    body.center = body.previous_center = body.position + rotate(body.orientation, body.local_center)
    return 0


cdef int add_colliders(World* w, int body, colliders) except -1:
    for collider in colliders:
        shape, position, orientation, material, filter, trigger = <tuple>collider
        changes.add_collider(w, body, shape, as_vector(position), as_quat(orientation), material,
                             filter, trigger)
    return 0


cdef int make_room_for_bodies(Engine engine, int last_index, int count, int colliders) except -1:
    """Grows every array that `create_body` adds to, so that a lack of memory changes nothing."""
    cdef World* w = &engine.w
    engine.reserve(last_index + 1)
    make_room(&w.bodies, max(last_index + 1 - w.bodies.size(), 0))
    make_room(&w.slot_of, max(last_index + 1 - w.slot_of.size(), 0))
    make_room(&w.awake, count)
    make_room(&w.colliders, max(colliders - w.collider_free_list.size(), 0))
    make_room(&w.moved_colliders, colliders)
    for k in range(2):
        bvh = &w.bvhs[k]
        make_room(&bvh.nodes, colliders // 8 + 1)
        make_room(&bvh.roots, colliders // 8 + 1)
        make_room(&bvh.locations, max(w.colliders.size() + colliders - bvh.locations.size(), 0))
    return 0


cdef int create_body(Engine engine, int index, V3 position, Quat orientation, tuple template,
                     bint reports_contacts) except -1:
    """Creates a body at `index`, which is that of a removed body or else the next one.

    `template` is a BodyTemplate's `for_core`. Call `make_room_for_bodies` first.
    """
    cdef World* w = &engine.w
    cdef double linear_damping, angular_damping
    cdef bint sensor
    cdef int motion_type
    motion_type, motion, mass, colliders, linear_damping, angular_damping, sensor = template
    if index == w.bodies.size():
        w.bodies.emplace_back()
        w.slot_of.push_back(-1)
    cdef Body* body = &w.bodies[index]
    cdef int generation = body.generation
    memset(body, 0, sizeof(Body))
    body.generation, body.motion_type, body.sensor = generation, <MotionType>motion_type, sensor
    body.reports_contacts = reports_contacts
    body.first_collider = body.first_pair = body.parent = -1
    # The radii are those of a body with no collider; its first collider replaces them.
    body.next_sleeper, body.substep_multiplier, body.inner_radius = index, 1, 0.5
    body.outer_radius = 0.5
    body.position, body.orientation = position, orientation
    body.previous_orientation = body.orientation
    if motion_type != STATIC:
        body.velocity = as_vector(motion.linearVelocity)
        body.angular_velocity = as_vector(motion.angularVelocity)
    body.gravity_factor, body.drag = motion.gravityFactor, motion.quadraticDrag
    body.linear_damping, body.angular_damping = linear_damping, angular_damping
    set_mass_properties(body, mass)
    body.alive = True
    add_colliders(w, index, colliders)
    wake(w, index)
    engine.write_row(index)
    return 0


def add_body(Engine engine, int index, position, orientation, tuple template,
             bint reports_contacts):
    """Creates one body. Unlike the other functions, this checks the pose itself."""
    cdef V3 point = checked_place("position", position)
    cdef Quat rotation = checked_quaternion("orientation", orientation)
    make_room_for_bodies(engine, index, 1, len(template[3]))
    create_body(engine, index, point, rotation, template, reports_contacts)


def add_bodies(Engine engine, const Py_ssize_t[::1] indices, const double[:, ::1] positions,
               const double[:, ::1] orientations, list templates, bint reports_contacts):
    cdef int last_index = -1, colliders = 0
    for i in range(indices.shape[0]):
        last_index, colliders = max(last_index, indices[i]), colliders + len(templates[i][3])
    make_room_for_bodies(engine, last_index, indices.shape[0], colliders)
    for i in range(indices.shape[0]):
        create_body(engine, indices[i], (<V3*>&positions[i, 0])[0], (<Quat*>&orientations[i, 0])[0],
                    templates[i], reports_contacts)


def reserve(Engine engine, int bodies, int colliders, int moving):
    """Reserves room for that many bodies and colliders, and for the contacts of `moving` bodies.

    Reserved room costs no memory until it is used, whereas an array that grows exists twice for a
    moment.
    """
    engine.reserve(bodies)
    engine.w.bodies.reserve(bodies)
    engine.w.colliders.reserve(colliders)
    engine.w.pairs.reserve(<size_t>moving * PAIRS_PER_BODY)
    engine.w.manifolds.reserve(<size_t>moving * MANIFOLDS_PER_BODY)


cdef void end_touches(World* w, int index) noexcept:
    """Emits the REMOVED events of a body whose colliders have just been removed.

    Touches that other edits ended wait for the step, which may find them touching still.
    """
    cdef Array[TouchEvent] others
    cdef int kept = 0
    for i in range(w.ended_touches.size()):
        if index == w.ended_touches[i].a or index == w.ended_touches[i].b:
            w.ended_touches[kept] = w.ended_touches[i]
            kept += 1
        else:
            others.push_back(w.ended_touches[i])
    w.ended_touches.resize(kept)
    w.keys.clear()
    emit_events(w, REMOVED)
    w.ended_touches.swap(others)


def remove_body(Engine engine, int index):
    """Removes a body. Its joints and attached bodies must be gone already."""
    cdef World* w = &engine.w
    engine.read_body(index)
    wake(w, index)  # which takes it out of its sleeping island
    changes.remove_colliders(w, index)
    end_touches(w, index)
    sleep_body_now(w, index)
    w.bodies[index].motion_type, w.bodies[index].alive = STATIC, False
    w.bodies[index].generation += 1
    if w.bodies[index].first_accuracy_limit:
        w.bodies[index].first_accuracy_limit = 0
        drop_old_accuracy_limits(w)
    w.constraints.clear()


def replace_colliders(Engine engine, int index, mass, colliders):
    """Replaces a body's colliders and mass. It keeps its pose, and the velocity of every point."""
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    cdef V3 old_center = body.center
    changes.remove_colliders(&engine.w, index)
    set_mass_properties(body, mass)
    body.velocity = body.velocity + cross(body.angular_velocity, body.center - old_center)
    add_colliders(&engine.w, index, colliders)
    engine.write_row(index)


def set_mass(Engine engine, int index, mass):
    """Sets a body's mass properties. The centre of mass must be the one that it has."""
    engine.read_body(index)
    set_mass_properties(&engine.w.bodies[index], mass)
    changes.filtering_changed(&engine.w, index)


def update_colliders(Engine engine, int index, colliders, bint refilter):
    """Sets the materials and filters of a body's colliders, which are otherwise the same.

    `refilter` says that a filter has changed, so the body's pairs must be found again.
    """
    cdef World* w = &engine.w
    cdef int collider = w.bodies[index].first_collider
    engine.read_body(index)
    for part in reversed(colliders):  # the body's list runs from the last to the first
        w.colliders[collider].material, w.colliders[collider].filter = part.material, part.filter
        collider = w.colliders[collider].next
    if refilter:
        changes.filtering_changed(w, index)
    else:
        changes.pose_changed(w, index)
    wake(w, index)


def set_tuning(Engine engine, int index, int locks, axis_damping, int dominance, bint continuous,
               int min_multiplier):
    """Sets a body's axis locks, axis damping, dominance, CCD and minimum sub-step multiplier."""
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    body.locks, body.axis_damping = locks, as_vector(axis_damping)
    body.has_locks_or_axis_damping = locks or not is_zero(body.axis_damping)
    body.discrete, body.min_multiplier = not continuous, min_multiplier
    if body.motion_type == DYNAMIC:
        body.velocity = vmul(body.velocity, free_axes(locks))
        body.angular_velocity = vmul(body.angular_velocity, free_axes(locks >> 3))
    if dominance != body.dominance:
        body.dominance = dominance
        changes.set_motion_type(&engine.w, index, body.motion_type)  # remakes its pairs
    changes.velocity_changed(&engine.w, index)
    wake(&engine.w, index)


def set_motion_type(Engine engine, int index, int motion_type):
    engine.read_body(index)
    if motion_type == STATIC:
        engine.w.bodies[index].velocity = engine.w.bodies[index].angular_velocity = zero()
    changes.set_motion_type(&engine.w, index, <MotionType>motion_type)


def attach(Engine engine, int index, int parent):
    """Makes a body kinematic and fixes it to `parent`, in their present relative pose."""
    cdef Attachment attachment
    cdef World* w = &engine.w
    engine.read_columns()
    memset(&attachment, 0, sizeof(attachment))  # its padding goes into snapshots
    body, base = &w.bodies[index], &w.bodies[parent]
    attachment.body, body.parent = index, parent
    attachment.position = inverse_rotate(base.orientation, body.position - base.position)
    attachment.orientation = compose(conjugate(base.orientation), body.orientation)
    w.attachments.push_back(attachment)
    body.velocity = base.velocity + cross(base.angular_velocity, body.center - base.center)
    body.angular_velocity = base.angular_velocity
    changes.set_motion_type(w, index, KINEMATIC)


def detach(Engine engine, int index):
    """Frees a body from its parent, and leaves it static."""
    cdef World* w = &engine.w
    cdef int kept = 0
    engine.read_body(index)
    for i in range(w.attachments.size()):
        w.attachments[kept] = w.attachments[i]
        kept += w.attachments[i].body != index
    w.attachments.resize(kept)
    w.bodies[index].parent, w.bodies[index].moved_by_caller = -1, False
    w.bodies[index].velocity = w.bodies[index].angular_velocity = zero()
    changes.set_motion_type(w, index, STATIC)


cdef int set_velocities(World* w, int index, str cause, V3 velocity, V3 angular_velocity) except -1:
    """Sets both velocities. Raises FieldError for the argument `cause` if they are too large."""
    if not length(velocity) + length(angular_velocity) <= LARGEST:
        raise FieldError(cause, f"would give body {index} a speed of over {LARGEST:g}")
    w.bodies[index].velocity, w.bodies[index].angular_velocity = velocity, angular_velocity
    changes.velocity_changed(w, index)
    return 0


cdef int aim_at_pose(Engine engine, int index, V3 position, Quat orientation, double dt) except -1:
    """Sets the velocities that bring a kinematic body to a pose in `dt` seconds."""
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    cdef V3 displacement = position + rotate(orientation, body.local_center) - body.center
    cdef V3 velocity = displacement * (1 / dt)
    cdef V3 angular = rotvec_of(compose(orientation, conjugate(body.orientation))) * (1 / dt)
    if length_sq(velocity) + length_sq(angular) < 1e-20:  # what rounding leaves after arriving
        set_velocities(&engine.w, index, "position", zero(), zero())
    else:
        set_velocities(&engine.w, index, "position", velocity, angular)
        wake(&engine.w, index)
    return 0


def move_kinematic(Engine engine, int index, position, orientation, double dt):
    """Makes a kinematic body reach a pose in `dt` seconds, by setting its velocities."""
    aim_at_pose(engine, index, as_vector(position), as_quat(orientation), dt)


def move_kinematic_bodies(Engine engine, const Py_ssize_t[::1] indices,
                          const double[:, ::1] positions, const double[:, ::1] orientations,
                          double dt):
    """Does `move_kinematic` for each of the bodies that still exists."""
    for i in range(indices.shape[0]):
        if indices[i] < engine.w.bodies.size() and engine.w.bodies[indices[i]].alive:
            aim_at_pose(engine, indices[i], (<V3*>&positions[i, 0])[0],
                        (<Quat*>&orientations[i, 0])[0], dt)


def mark_placed(Engine engine, int index):
    """Counts a body as placed, even if its pose is the one that it had."""
    note_placement(&engine.w, index)


def wake_body(Engine engine, int index):
    engine.read_body(index)
    wake(&engine.w, index)


def sleep_body(Engine engine, int index):
    """Puts one body to sleep, unless it is kinematic and moving."""
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    if body.motion_type == DYNAMIC or is_zero(body.velocity) and is_zero(body.angular_velocity):
        sleep_body_now(&engine.w, index)


def set_sleep_thresholds(Engine engine, int index, double speed, double angular, double time):
    """Gives a body its own thresholds for sleep, in m/s, rad/s and s."""
    cdef Body* body = &engine.w.bodies[index]
    engine.read_body(index)
    body.has_sleep_thresholds, body.sleep_speed, body.sleep_angular_speed = True, speed, angular
    body.sleep_time = time
    wake(&engine.w, index)


def set_reports_contacts(Engine engine, int index, bint enabled):
    engine.w.bodies[index].reports_contacts = enabled


def drop_unreported_touches(Engine engine):
    """Forgets the touches of bodies that are not reported, after reporting was narrowed."""
    cdef World* w = &engine.w
    cdef int kept = 0
    clear_unreported(w)
    for i in range(w.ended_touches.size()):
        w.ended_touches[kept] = w.ended_touches[i]
        kept += is_reported(w, w.ended_touches[i].a, w.ended_touches[i].b)
    w.ended_touches.resize(kept)


def clear_gravity_fields(Engine engine):
    engine.w.fields.clear()
    engine.w.field_points.clear()
    engine.wake_all()


def add_gravity_field(Engine engine, int kind, gravity, int shape, int region, center, half_extents,
                      int body):
    """Appends a gravity field from a `model.Gravity`.

    `kind` is a GravityKind, and `shape` is the shape that TO_SHAPE pulls towards. The field acts in
    a Region: a sphere or box of `center` and `half_extents`, or the trigger of `body`.
    """
    cdef GravityField field
    memset(&field, 0, sizeof(field))  # its padding goes into snapshots
    field.kind, field.shape, field.body = <GravityKind>kind, shape, body
    field.strength, field.unit_distance = gravity.gravity, gravity.unitDistance
    field.direction, field.center = as_vector(gravity.direction), as_vector(gravity.center)
    field.radius, field.replace, field.stop = gravity.radius, gravity.replace, gravity.stop
    field.region, field.region_center = <Region>region, as_vector(center)
    field.region_half = as_vector(half_extents)
    field.first_point = engine.w.field_points.size()
    for point in gravity.points if gravity.type == "line" else ():
        engine.w.field_points.push_back(as_vector(point))
    field.point_count = engine.w.field_points.size() - field.first_point
    engine.w.fields.push_back(field)


guard_module(globals())
