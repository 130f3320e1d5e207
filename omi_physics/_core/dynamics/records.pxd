# The records that a world is made of: bodies, colliders, pairs, manifolds, joints and events.
#
# Records refer to each other by index, with -1 for none, so a snapshot is a copy of their bytes.
# Units are SI and angles are radians. A vector is in world axes unless its comment says otherwise.
# Of two bodies a and b, a normal points from a to b, and a force is the one on b.
#
# A large pile waits on memory, so the fields of Body, Collider and Manifold are ordered by the
# cache lines that each stage reads. `check_record_layouts` holds them to that.
from libcpp cimport bool

from ..base.offsets cimport CACHE_LINE, static_assert
from ..collision.posed_shape cimport PosedShape, Sweep
from ..maths.linear cimport V3, Quat, length
from ..shapes.bvh cimport Aabb


cdef extern from * nogil:  # how many bytes at the start of a record a stage prefetches
    # A body's pose and velocities.
    const int BODY_MOTION_BYTES "OMI_LINES_BEFORE(Body, local_center)"
    # All of a body but its sleep state and rare settings.
    const int BODY_COMMON_BYTES "OMI_LINES_BEFORE(Body, rest_center)"
    # What the test for contact recycling reads of a collider.
    const int COLLIDER_SWEEP_BYTES "OMI_LINES_BEFORE(Collider, posed)"
    # What finding new manifolds reads of it.
    const int COLLIDER_POSE_BYTES "OMI_LINES_BEFORE(Collider, paired_aabb)"
    const int ONE_POINT_MANIFOLD_BYTES "OMI_LINES_BEFORE(Manifold, points[1])"

cdef enum MotionType:
    STATIC, KINEMATIC, DYNAMIC

cdef enum:  # indices into `World.bvhs`
    NO_BVH = -1
    STATIC_BVH = 0
    MOVING_BVH = 1  # of kinematic and dynamic bodies

cdef struct Body "Body":  # a rigid body; ten cache lines
    MotionType motion_type
    int first_collider  # the head of a list through `Collider.next`
    int first_pair, pair_count  # a list through `Pair.next`
    # Islands are rebuilt in each step, so these four carry its island's state to the next.
    short substep_multiplier  # of the soft step in the last step, or DIRECT_SOLVER
    short direct_steps  # steps for which it stays with the direct solver, needed or not
    float impact_speed  # m/s of the hardest recent inelastic impact; it decays with time
    float wanted_multiplier  # the multiplier that its sag asks for, averaged over time
    int min_multiplier  # the caller's minimum for `substep_multiplier`
    int dominance  # in a contact, the higher is not pushed; a change must destroy its pairs
    int parent  # the body that it is attached to, or -1
    double inverse_mass  # 1/kg
    # m: the inner radius of its thinnest collider, and the radius of its bounding sphere about
    # the centre of mass.
    double inner_radius, outer_radius
    V3 position  # of the origin of its frame
    Quat orientation
    V3 velocity, angular_velocity  # m/s of the centre of mass, and rad/s
    V3 center  # the centre of mass
    V3 local_center  # the same, in the body's frame
    V3 previous_center  # before the body's last move
    Quat previous_orientation
    # A factor on gravity; two rates in 1/s; and quadratic drag in 1/m, which slows it by drag·v².
    double gravity_factor, linear_damping, angular_damping, drag
    V3 force, torque  # N at the centre of mass, and N·m; they act in every step until changed
    V3 inverse_moments  # 1/(kg·m²), about the principal axes
    Quat principal_axes  # those axes in the body's frame
    int locks  # bits 0 to 2 lock translation along the world's axes, bits 3 to 5 rotation
    bint gyroscopic  # its moments are finite and unequal
    bint has_locks_or_axis_damping
    bool discrete  # it has no continuous collision detection
    bool in_water  # water acts on it; set only within a step
    bint has_sleep_thresholds  # it uses the three sleep thresholds below, not the world's
    bool sensor  # its contacts are reported, but never solved
    bool alive  # False once it is removed, until its index is used again
    bool reports_contacts  # it gives events when the world's reporting is FLAGGED
    bool moved_by_caller  # the step leaves its pose alone; its velocity serves events only
    double rest_time  # s for which it has stayed near the pose and the velocities below
    V3 rest_center
    Quat rest_orientation
    V3 rest_velocity, rest_angular_velocity
    # rad/s at which its island's Jacobians last rotated in the direct solver, which plans the
    # next step's first sub-step from it.
    double row_rotation_rate
    int first_accuracy_limit  # one more than the index of its first AccuracyLimit; 0 if it has none
    int rotor_count  # of the ROTOR rows with armature in its joints
    double sleep_speed, sleep_angular_speed, sleep_time  # m/s, rad/s and s
    V3 gravity  # m/s² where the body is; used only in a world with gravity fields
    V3 axis_damping  # 1/s, of its angular velocity about its own axes
    int next_sleeper  # the next body in the ring of its sleeping island
    int generation  # counts removals, to tell apart the bodies that have had this index

cdef enum MoveState:  # what the broadphase has to do for a collider
    UNMOVED  # nothing
    ENLARGED  # it has a new fat AABB; its pairs are exactly those that `paired_aabb` overlaps
    EDITED  # the caller changed it, so which pairs it has must be looked up

cdef struct Collider "Collider":  # a shape that is fixed to a body; six cache lines
    Aabb fat_aabb  # its box in the BVH, which holds the shape throughout the coming step
    Sweep sweep  # its predicted motion in the coming step
    double angular_travel  # m that rotation has moved its surface: an odometer for recycling
    double margin  # m before touching at which it gets speculative contacts
    int body
    int material  # -1 for the default
    PosedShape posed  # its shape at its present pose in the world
    int next  # the body's next collider
    bint centered  # its frame is the body's
    Aabb paired_aabb  # `fat_aabb` when its pairs were last found
    MoveState move_state
    int filter  # -1 for none
    bint trigger  # it reports overlaps, and has no manifolds
    int shape
    int bvh  # STATIC_BVH, MOVING_BVH or NO_BVH
    int padding[7]
    V3 local_position  # in the body's frame
    Quat local_orientation

cdef enum PairFlag:
    ACTIVE = 1  # it is in `World.active_pairs`
    DEAD = 2  # it was destroyed
    DIRTY = 4  # the narrowphase must look at it once, even if neither body is awake
    TRIGGER = 8  # `a` is a trigger
    PASS_THROUGH = 16  # it is not solved: it has a sensor, or is let through until it parts
    SKIPPED = 32  # it is not solved in this step
    TOUCHING = 64  # kept up to date only for pairs that are reported
    REPORTED = 128  # TOUCHING as of the last event
    CROSSED = 256  # `b` passed right through the trigger within the step
    ACCEPTED = 512  # the contact filter has let it be solved
    DOMINATED = 1024  # `a` has the higher dominance, so it is not pushed
    NON_DYNAMIC = 2048  # `a` is not dynamic
    SWEPT = 4096  # its manifolds were made at its time of impact, not at its present pose
    TRACKED = 8192  # the direct solver kept its contacts up to date throughout this step

cdef struct Pair:  # two colliders whose fat AABBs overlap
    int a, b  # if one is a trigger or cannot be pushed, it is `a`
    int flags  # of PairFlag
    int manifold  # the head of a list through `Manifold.next`; a mesh may give several
    # Contact recycling: it keeps its manifolds until both colliders' `angular_travel` and the
    # change of `offset` add up to this many metres.
    double recycle_budget
    float offset[3]  # from a's centre of mass to b's, when the manifolds were made
    int body[2]  # of a and of b
    int next[2]  # in the list of each of those bodies
    int previous[2]
    float cache_normal[3]  # this and the rest: GJK's SimplexCache, packed
    short cache_count
    short cache_a[3]
    short cache_b[3]

cdef struct LastTouch:  # where a pair last touched, for the event that ends the touch
    float anchor[3]  # from b's centre of mass
    float normal[3]

cdef enum:
    MAX_MANIFOLD_POINTS = 4
    NEVER_SOLVED = -1  # in place of a result of the last step, for a new manifold or joint


cdef struct ContactPoint "ContactPoint":
    float anchor[3]  # m from b's centre of mass to the point on b's surface
    float separation  # m along the normal; negative in an overlap
    float force  # N along the normal in the last sub-step, for warm starting
    float steady_force  # N, the recent mean of `force`, which the soft step carries without sag

cdef struct Manifold "Manifold":  # contact points of a pair with one normal; three cache lines
    short count  # of points
    # Steps for which it may still be eased out of a deep overlap that it began with.
    short depenetration_steps
    int next  # the pair's next manifold
    float restitution
    float load  # N along the normal in the last sub-step, or NEVER_SOLVED
    # The results of the last step, for events, in m/s and N·s. The narrowphase gives a new
    # manifold the approach speed that it expects.
    float approach_speed, impulse, friction_impulse, slip_speed
    int surface  # its SurfaceOverride in `World.surfaces`, or -1
    float normal[3]  # from here on, the soft step loads it eight floats at a time
    float offset[3]  # added to an anchor, measures it from a's centre of mass
    float static_friction, dynamic_friction
    float friction_force[3]  # N in the last sub-step, for warm starting
    float twist_torque  # N·m of friction about the normal, likewise
    float sticking  # 1 if it has static friction, 0 if it slides, or NEVER_SOLVED
    ContactPoint points[<int>MAX_MANIFOLD_POINTS]
    int pair
    int triangle  # of a's mesh, or -1

cdef struct SurfaceOverride:  # a contact hook's settings for one pair in one step
    V3 direction  # of the first friction, or zero for any; the second is along normal × direction
    double friction[2]  # the coefficients along those directions
    double speed[2]  # m/s at which a carries b along them, as a conveyor belt does
    double slip_compliance[2]  # m/s of slip for each newton of friction
    double restitution, bounce_speed  # it bounces only above that many m/s
    double compliance  # m/s for each newton along the normal; negative for the default
    double correction  # the fraction of an overlap taken out in a step; negative for the default

cdef enum Coordinate:  # what a joint's row measures; solver/joint_coordinates.pxd has the formulas
    POINT  # the gap between the anchors along a world axis
    OFFSET  # the same along an axis of a's frame
    RADIUS  # the distance from the line along an axis, or with axis -1 from a's anchor
    COSINE  # between `axis` of a's frame and `other_axis` of b's
    TWIST  # the angle about an axis, counted through whole revolutions
    CONE  # the angle between the two frames' copies of an axis
    ANGLE  # the angle of the whole rotation between the frames
    SWING  # a hinge's error: how far `other_axis` of b's frame leans towards `axis` of a's
    SPIN  # no value, only a speed: of the relative rotation about `axis` of frame `other_axis`

# What a row does with its coordinate. A LOCK holds it at `low`. A LIMIT keeps it between `low` and
# `high`. A SPRING is a spring towards that range and a damper, so it serves as a motor too.
# FRICTION and ROTOR are the joint's own resistance, and are solved as springs that have no
# stiffness. FRICTION is a rigid damper that gives up to `max_force`. A ROTOR is a damper together
# with an inertia.
cdef enum RowType:
    LOCK, LIMIT, SPRING, FRICTION, ROTOR

cdef enum:
    MAX_JOINT_ROWS = 36

# One scalar constraint of a joint. Its units are m and N for a length, or rad and N·m for an angle.
cdef struct JointRow:
    float low, high
    float force  # in the last sub-step, for warm starting
    float position  # its coordinate when last measured; a TWIST counts its revolutions from this
    float steady_error  # of a LOCK: the soft step aims this far past it, to take out its sag
    Coordinate coordinate
    int axis, other_axis  # 0 to 2
    RowType type
    float stiffness, damping, target_velocity, max_force  # of a SPRING
    float feedforward  # a force that a SPRING adds to its own, within `max_force`
    float mean_force  # in the last step, of any row but a LOCK
    float acceleration_mode  # 1 if stiffness and damping give accelerations, 0 if forces
    # kg or kg·m² of inertia on its coordinate. A ROTOR applies it; a SPRING or FRICTION on the same
    # coordinate has a copy, as part of the mass that it moves.
    float armature
    float restitution  # of a LIMIT
    float correction_rate  # 1/s at which a LIMIT takes out an overshoot; 0 for the default

cdef enum DriveRole:  # what a JointRow is to the caller
    NO_DRIVE
    AXIS_DRIVE  # the drive that takes the targets of its axis
    EXTRA_DRIVE  # another drive on that axis, which only adds to its effort

cdef enum DriveField:  # indices into `Drive.values`
    POSITION_TARGET, VELOCITY_TARGET, STIFFNESS, DAMPING, FEEDFORWARD, MAX_EFFORT, DRIVE_FIELDS

cdef struct Drive:  # a drive's settings as the caller gave them; its JointRow has them in float32
    double values[<int>DRIVE_FIELDS]
    DriveRole role
    int padding

cdef struct Wrench:  # a force and a torque, or their impulses
    V3 force  # N
    V3 torque  # N·m

cdef struct Joint:  # rows between a frame on each of two bodies; every type of joint is this
    int body[2]  # a and b; -1 is the world
    V3 anchor[2]  # each frame's origin, from its body's origin and in that body's frame
    Quat frame[2]  # each frame's orientation in its body's frame
    int first_row, row_count, lock_count  # in `World.joint_rows`; locks come first
    int layout  # equal for joints whose rows have the same coordinates and types
    bint alive, collide  # it is neither removed nor broken; its bodies collide with each other
    float load  # N in the last sub-step, or NEVER_SOLVED
    # N²/kg: the sum over both bodies of force²/mass + torque²/moment. The energy in a soft joint
    # is proportional to it, so it shows how much the lever arms add to the sag.
    float elastic_energy
    # The load on b in the last step, with the torque about b's anchor. In the peak, an impact
    # counts as its impulse over dt.
    Wrench mean, peak
    float break_force, break_torque  # N and N·m of peak load that break it; 0 for never
    # Of its locks: 1/s at which an error is taken out, and m/s that they yield for each newton.
    # 0 is the default.
    float correction_rate, compliance
    int serial  # tells apart the joints that have had this index
    # A hinge with no TWIST row counts its revolutions here: its axis, or else -1, and its angle.
    int counted_axis
    float counted_angle
    int padding

# Holds the coordinates of two hinges or sliders at  follower = ratio·leader + offset. It acts while
# both joints are alive. Each array has the leader's entry and then the follower's.
cdef struct Coupling:
    int joint[2]
    int axis[2]  # of the joint's frames, 0 to 2
    bint linear[2]  # it slides along that axis; otherwise it rotates about it
    bint alive
    int padding
    double ratio, offset
    double position[2]  # m or rad when last measured; an angle counts its revolutions from this
    double force, mean  # N or N·m on the follower: in the last sub-step, and over the last step

cdef enum CombineRule:  # each value is a priority: of two materials' rules, the lower wins
    AVERAGE = 0
    MINIMUM = 1
    MAXIMUM = 2
    MULTIPLY = 3
    UNSET = 4  # averages, if both are unset

cdef struct Material:
    double static_friction, dynamic_friction, restitution
    CombineRule friction_combine, restitution_combine

cdef struct PairFriction:  # the friction between two materials, in place of the combined one
    int a, b  # materials, a <= b
    double static_friction, dynamic_friction

# A collision filter: three sorted lists of collision systems (layers). List 0 has those that it
# belongs to. If list 1 is not empty, it collides only with those. It never collides with list 2.
cdef struct Filter:
    int start[4]  # list k is `World.systems[start[k]:start[k + 1]]`

cdef enum GravityKind:
    DIRECTIONAL, TO_POINT, TO_DISC, TO_TORUS, TO_LINE, TO_SHAPE

cdef enum Region:  # where a gravity field acts
    EVERYWHERE, IN_SPHERE, IN_BOX, IN_TRIGGER

cdef struct GravityField:
    GravityKind kind
    # The strength is in m/s². If `unit_distance` is not 0, that is the strength at so many m, and
    # it falls with the square of the distance. `radius` is that of a disc, or of a torus's ring.
    double strength, unit_distance, radius
    V3 direction, center  # of a DIRECTIONAL field; the origin of any other
    int first_point, point_count, shape  # a line's `World.field_points`; the shape of TO_SHAPE
    bint replace, stop  # it discards the fields before it; it skips later ones and world gravity
    Region region
    V3 region_center, region_half  # the half extents of a box, or in x the radius of a sphere
    int body  # the trigger in whose frame `direction` and `center` are, or -1 for the world

cdef struct Water:  # a sea or a pool; model/water.py describes the settings
    int body  # the trigger that bounds it, or -1 for a sea
    bint changed  # the bodies in it have yet to be woken
    double level  # m of its surface above the origin of the trigger or the world; may be infinite
    double density, drag, linear_drag, damping  # kg/m³; a factor; m/s; a damping ratio
    V3 current  # m/s, in the trigger's axes
    V3 position  # of the trigger, when the bodies in it were last woken
    Quat orientation

cdef struct Attachment:  # the pose at which a body is carried by its `Body.parent`
    int body
    V3 position  # in the parent's frame
    Quat orientation

cdef struct Placement:  # the last time that the caller set a body's pose
    long long step  # one more than the steps taken by then; 0 for never
    int generation  # of the body
    bint pending  # it is in `World.placed_bodies`

cdef struct ExternalImpulse:  # an impulse that is spread evenly over the next step
    int body, generation  # it is ignored if the body has been removed since
    V3 impulse, angular_impulse  # N·s at the centre of mass, and N·m·s

cdef enum AccuracyCause:  # as in omi_physics/accuracy.py
    TOO_FEW_SUBSTEPS, IMPACTS_DROPPED, JOINT_OPEN, PENETRATION, TUNNELING

cdef struct AccuracyLimit:  # one way in which one body was not solved to the usual accuracy
    AccuracyCause cause
    int body, generation
    int next  # the body's next one, encoded as `Body.first_accuracy_limit` is
    long long first_step, last_step, steps  # when it occurred, and in how many steps
    double worst  # sub-steps wanted over taken; m/s for dropped impacts; otherwise m

cdef enum EventPhase:  # REMOVED is an END that the removal of a body caused
    BEGIN, PERSIST, END, REMOVED

cdef enum EventKind:
    CONTACT_EVENT, TRIGGER_EVENT


cdef struct TouchEvent:  # two bodies began, went on or ceased touching
    EventKind kind
    EventPhase phase
    int a, a_generation, b, b_generation  # the bodies; a trigger is `a`
    int part_a, part_b  # the colliders that took the most impulse, numbered within their bodies
    int point_count
    bint solved  # False if the bodies were let through each other
    long long step
    double time  # s
    V3 point, normal  # the mean of the contact points, and of the normals weighted by impulse
    # The speeds (m/s) and the depth (m) are maxima over the manifolds. The impulses (N·s) are sums.
    double approach_speed, impulse, friction_impulse, slip_speed, depth


cdef struct JointBreak:  # the event of a joint that broke
    int joint
    int events_before  # how many TouchEvents came before it, which gives the two lists one order
    long long step
    double time  # s
    double force, torque  # N and N·m, the peaks of that step


cdef inline void check_record_layouts() noexcept nogil:
    """Asserts that the hot records fill whole cache lines, and that prefetches stay small."""
    static_assert(sizeof(Body) == 10 * CACHE_LINE)
    static_assert(sizeof(Collider) == 6 * CACHE_LINE)
    static_assert(sizeof(Manifold) == 3 * CACHE_LINE)
    static_assert(BODY_MOTION_BYTES == 3 * CACHE_LINE)
    static_assert(BODY_COMMON_BYTES == 7 * CACHE_LINE)
    static_assert(COLLIDER_SWEEP_BYTES == 2 * CACHE_LINE)
    static_assert(COLLIDER_POSE_BYTES == 4 * CACHE_LINE)
    static_assert(ONE_POINT_MANIFOLD_BYTES == 2 * CACHE_LINE)


cdef inline int angular_locks(const Body* body) noexcept nogil:
    """Returns a bit for each world axis that the body may not rotate about."""
    return body.locks >> 3


cdef inline bint is_linear(Coordinate coordinate) noexcept nogil:
    """Returns whether a coordinate is a length. The others are angles."""
    return coordinate == POINT or coordinate == OFFSET or coordinate == RADIUS


cdef inline void expire_manifolds(Pair* pair) noexcept nogil:
    """Makes the narrowphase collide the pair again, however little it has moved."""
    pair.recycle_budget = -1


cdef inline bint is_limit_of(const JointRow* row, const JointRow* drive) noexcept nogil:
    """Returns whether `row` is a joint limit on the coordinate that `drive` moves."""
    return row.type == LIMIT and row.axis == drive.axis and row.coordinate == drive.coordinate


cdef inline bint is_overloaded(Joint* joint) noexcept nogil:
    """Returns whether a joint's peak load in this step is enough to break it at the step's end."""
    return (0 < joint.break_force < length(joint.peak.force)
            or 0 < joint.break_torque < length(joint.peak.torque))
