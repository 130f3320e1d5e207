# The World: all that lasts from step to step, and the scratch of one step. records.pxd has the
# lasting records and the conventions; step.pyx has the order of the stages.
#
# A body is known by up to three numbers:
#   its index, in `World.bodies`, for as long as it exists;
#   its slot, in `World.awake` and `World.body_slots`, while it is awake, for one step;
#   its solver index, among the bodies of its batch, while it is solved.
from libcpp cimport bool

from ..base.containers cimport Array, Key, Scratch
from ..collision.pair_query cimport PairResult
from ..maths.linear cimport V3
from ..shapes.bvh cimport Bvh, BvhLeaf
from ..shapes.shape cimport Shape
from .records cimport Drive, Placement
from .records cimport (AccuracyCause, AccuracyLimit, Attachment, Body, Collider, Coupling,
                       ExternalImpulse, Filter, GravityField, Joint, JointBreak, JointRow,
                       LastTouch, Manifold, Material, Pair, PairFriction, SurfaceOverride,
                       TouchEvent, Water, Wrench)


cdef extern from "pool.h" nogil:
    # Does the items from `first` up to `last`. `worker` is the thread's index in `World.workers`.
    ctypedef void (*Job)(void* context, int first, int last, int worker) noexcept nogil

    # Runs a job on this thread, without inlining it.
    void run_job "call_out_of_line" (Job job, void* context, int first, int last, int worker)

    cdef cppclass Pool:  # the thread pool
        int threads
        void check()  # call it before each step: it drops the threads after a fork or a new count
        # A parallel for, in blocks of `grain` items. It returns when all are done.
        void run(Job job, void* context, int first, int last, int grain)

cdef enum Reporting:  # which touches give events; FLAGGED is by `Body.reports_contacts`
    OFF, FLAGGED, ALL

cdef enum StepStage:  # for profiling; BROADPHASE includes the time-of-impact pass
    BROADPHASE, NARROWPHASE, ISLANDS, SOLVER, FREE_BODIES, EVENTS, SLEEP, STAGE_COUNT

cdef struct Settings:
    V3 gravity  # m/s²
    bint sleep_enabled
    # A body may sleep once it has been below these m/s and rad/s for so many seconds.
    double sleep_speed, sleep_angular_speed, sleep_time
    Reporting reporting
    bint report_persist  # bodies that go on touching give an event in every step
    double push_out_speed  # m/s, the maximum at which an overlap is corrected; 0 for the default
    double slop  # m of overlap that the caller wants left
    bint has_contact_hooks  # a pair rule or a contact filter must be asked before a pair is solved
    int min_multiplier  # the minimum sub-step multiplier of every island

cdef struct Clock:
    long long step  # the number of steps taken
    double time  # s
    double dt  # s: the length of step for which sweeps and fat AABBs are predicted

cdef enum:
    IMMOVABLE = -1  # in place of a body that stays still in this step: static, asleep or the world
    DIRECT_SOLVER = 0  # in place of a sub-step multiplier

cdef struct OrderedJoint:  # an entry of `World.joint_order`
    int a, b  # body indices; -1 is the world
    int index, layout  # in `World.joints`; a copy of `Joint.layout`


cdef struct ConstraintRef:  # a manifold or a joint to solve in this step
    # Each end is the slot of a body that the constraint pushes, IMMOVABLE, or the `kinematic_end`
    # of a body that moves but is not pushed. Only the first kind is not negative, so max(a, b) is
    # always a slot. A contact always pushes b.
    int a, b
    int index  # of the manifold or the joint
    int point_count  # 0 for a joint
    int layout  # of a joint; -1 for a manifold
    float load  # N that it carried in the last sub-step, or NEVER_SOLVED
    float approach_speed  # m/s at which a contact that has no load is expected to hit
    float gap  # m of separation at a contact's first point

cdef struct SolverConstraint:  # a ConstraintRef as the soft step has it
    int a, b  # indices among the batch's solver bodies, or IMMOVABLE
    int index, point_count
    float load, approach_speed


# A joint's place in its mechanism (see islands/joint_graph.pyx), whose joints are numbered from
# the leaves to the root.
cdef struct TreeJoint:
    int topology  # the same for trees of the same joints in the same places; -1 if it is no tree
    int count  # of the mechanism's joints
    int parent  # the number of the next joint towards the root; `count` if there is none
    int child  # the side, 0 or 1, whose body is further from the root

cdef struct JointLink:  # how couplings tie a joint to others (see islands/couplings.pyx)
    int mechanism  # the same for all joints of a coupled mechanism; -1 for any other joint
    int first_coupling, coupling_count  # in `World.coupling_order`: those that are solved with it
    bint closes_loop  # one of those closes a loop of couplings
    int entry  # its place among the joints of the last ConstraintSystem that held it

cdef struct BodySlot:  # what one step keeps for an awake body
    int island  # -1 if the body is kinematic
    int solver_index, partition  # its place in its batch, and its part of a large island
    float center[3]  # of mass
    int dominant_index  # its copy in `World.dominant_bodies`, or -1
    float mass, inner_radius, speed  # kg, m and m/s
    float impact_speed, wanted_multiplier  # these and the next three are as in its Body
    short substep_multiplier, min_multiplier, direct_steps
    bool supported, jointed  # it has a constraint that carried a load; it has a joint
    bool on_mesh  # it has a contact with a triangle mesh that it cannot push
    bool squeezed  # it ends the step in an overlap that reaches its core
    bool unbalanced  # a joint's damper holds it back: it would move on if it were stopped
    bool can_sleep

# Dynamic bodies that constraints connect in this step. Most fields are totals from which
# islands/solver_choice.pyx chooses the solver. Sag is how far a soft constraint would yield at a
# multiplier of 1, over its tolerance.
cdef struct Island:
    int body_count, constraint_count
    int first_slot, first_constraint  # its lowest slot; its start in `World.island_constraints`
    int touching_count  # constraints, less the contacts that are far from closing
    # It is kept awake by a body that cannot sleep, or a constraint with a `kinematic_end`.
    bint jointed, keep_awake
    float mass  # kg
    float load, weighted_sag  # N: the sums of load, and of load times sag, outside trees
    float worst_sag
    float motion_error  # the multiplier that its impacts, speed and joints ask of the soft step
    float activity  # its arriving contacts, plus a fraction for each that rotates
    int joint_count, tree_joint_count  # all of its joints, and those in trees
    int largest_tree  # in joints
    float tree_multiplier  # that its trees need, to follow their rotation and not to flutter
    float impact_speed, wanted_multiplier  # these and the next three are as in Body
    int substep_multiplier, min_multiplier, direct_steps
    float speed  # m/s of its fastest body
    bint is_loaded  # one of its constraints carried a load in the last step
    bint was_direct  # the direct solver had all of its bodies in the last step
    int batch  # -1 if it is one body with no constraint
    int sleeper  # a body of its ring, while it is being put to sleep

cdef struct Batch:  # islands that are solved together, with the same sub-steps
    # Its ranges in `World.batch_bodies` and `World.batch_constraints`.
    int first_body, body_count, first_constraint, constraint_count
    int island_count, substeps
    bint jointed
    bint contact_free  # it has only trees of joints, so its sub-step can be symmetric
    bint direct  # one island, for the direct solver, which counts its sub-steps as it goes

# A body as the soft step has it. Its pose is relative to the start of the step, so float32 is
# precise enough anywhere in the world. The kernels load it eight floats at a time, and the unused
# fields pad each group to eight.
cdef struct SolverBody "SolverBody":
    float velocity[3]
    float angular_velocity[3]
    float unused_a[2]
    float delta_position[3]  # of the centre of mass
    float rotation_vector[3]  # the integral of the angular velocity
    float unused_b[2]
    float delta_rotation[4]  # a quaternion: x, y, z, w
    float unused_c[4]
    float inverse_inertia[6]  # in world axes: xx, yy, zz, yz, zx, xy
    float unused_d[2]
    float free_velocity[3]  # as forces and impacts alone left them in the last sub-step
    float free_angular_velocity[3]
    float unused_e[2]
    float inverse_mass[3]  # along each axis: 0 where it is locked
    float acceleration[3]  # of a kinematic body's surface
    float unused_f[2]

# A pair's new manifolds, which differ in number from its old ones, until `commit_manifolds`.
cdef struct ManifoldReplacement:
    int pair
    int active  # its place in `World.active_pairs`, or -1
    int first, count  # in `Worker.new_manifolds`

cdef struct AccuracyNote:  # an AccuracyLimit of this step, until the workers' notes are merged
    AccuracyCause cause
    int body
    double amount

cdef struct Worker:  # one thread's scratch and output
    # The narrowphase.
    PairResult pair_result
    Array[Manifold] new_manifolds
    int new_manifold_count  # how many of those are waiting for `commit_manifolds`
    Array[ManifoldReplacement] replacements

    # `found` is scratch for BVH queries. The others are filled as bodies move, and then merged.
    Array[int] found, moved_colliders, tunneling_suspects, diverged_bodies
    Array[Key] keys  # the new pairs that it found in the broadphase
    long long bvh_visits

    # The soft step's batch. A bundle is the constraints of one SIMD operation, a lane each. A stage
    # is a run of bundles that push no body in common, such as one colour of the graph colouring.
    Array[char] body_storage, bundle_storage
    Array[ConstraintRef] colored  # the batch's constraints, in the order of solving
    Array[SolverConstraint] constraints  # the same, between solver bodies
    Array[unsigned long long] colors_used  # for each body, a bit for each colour
    # Each constraint's key in the colouring's sort; each stage's first bundle; each bundle's first
    # constraint; and each bundle's place in `bundle_storage`.
    Array[int] sort_keys, stages, bundle_starts, offsets
    Array[int] section_starts  # the first stage of each section of the batch, and an end mark
    Array[int] tree_starts  # the first bundle of each group of trees, and an end mark
    Array[char] impact_candidates  # by constraint: whether it may be an impact

    Array[AccuracyNote] accuracy_notes
    Scratch impact_scratch, direct_scratch  # of the impact queue and the direct solver
    Scratch water_scratch
    Scratch coupled_scratch  # of the soft step's coupled mechanisms
    char padding[64]  # keeps neighbouring workers off each other's cache lines

cdef struct Columns:  # the NumPy arrays, by body index, that each step keeps up to date
    double* position
    double* orientation
    double* velocity
    double* angular_velocity
    char* awake

cdef struct World:
    # The lasting state, which is what a snapshot holds.
    Settings settings
    Clock clock
    Array[Body] bodies
    Array[int] slot_of  # by body: its slot, or -1 if it is static or asleep
    Array[int] awake  # by slot: the body
    Array[Collider] colliders
    Array[int] moved_colliders  # those for which the broadphase must look for new pairs
    Array[Pair] pairs
    Array[LastTouch] last_touches  # by pair, once anything is reported
    long long unsorted_count  # pairs and manifolds made since they were last sorted in memory
    Array[int] active_pairs  # those that the narrowphase visits; their order fixes that of solving
    Array[Manifold] manifolds
    Array[Joint] joints
    Array[JointRow] joint_rows
    Array[Coupling] couplings
    Array[Drive] drives  # by row; it may end after the last row that is a drive
    Array[Placement] placements  # by body; it may end after the last body that was placed
    Array[int] placed_bodies  # those whose past the next step must forget
    Array[Attachment] attachments
    Array[Material] materials
    Array[PairFriction] pair_frictions
    Array[Filter] filters
    Array[int] systems  # the filters' lists
    Array[GravityField] fields  # in the order that they apply
    Array[V3] field_points
    Array[Water] waters  # where two overlap, the earlier one counts
    Array[int] collider_free_list, pair_free_list, manifold_free_list
    Array[ExternalImpulse] external_impulses
    Array[TouchEvent] ended_touches  # reported pairs that were destroyed since the last events
    Array[AccuracyLimit] accuracy_limits

    # What is derived from that or supplied by Python. Rebuilding it changes no result.
    Array[Shape*] shapes
    Bvh bvhs[2]  # STATIC_BVH and MOVING_BVH
    long long bvh_visits[2]  # a measure of the nodes searched since each was built
    int bvh_sizes[2]  # in colliders
    bint joints_changed, has_breakable_joints  # the first makes `index_joints` rebuild the rest
    Array[int] counted_joints  # those that have a `counted_axis`
    Array[OrderedJoint] joint_order  # the trees by topology, then the other joints by layout
    Array[TreeJoint] tree_joints  # by joint
    Array[int] coupling_order  # the couplings that act, by the joint that each is solved with
    Array[JointLink] joint_links  # by joint; empty if no coupling acts
    Array[int] first_joint, body_joints  # each body's joints, as places in `joint_order`
    Array[Key] no_collide_pairs  # pairs of bodies that a joint keeps from colliding, sorted
    Columns columns
    # An optional hook that moves some of the `free_bodies`, and takes them off that list.
    void (*external_integrator)(World* w) noexcept nogil
    void* integrator_context

    # The scratch and the output of one step.
    Array[int] pair_outcomes  # by place in `active_pairs`: its first manifold, or less than 0
    Array[SurfaceOverride] surfaces
    Array[Wrench] saved_forces  # for each of `external_impulses`, its body's own force and torque
    Array[ConstraintRef] constraints  # the manifolds, then the joints
    Array[BodySlot] body_slots
    Array[Body] dominant_bodies  # as they began the step, for the islands that they push
    Array[int] union_parents  # by slot: the union-find's parent, or -1 for a kinematic body
    Array[Island] islands
    Array[Batch] batches
    # The lists of constraints hold indices into `constraints`, and the lists of bodies hold slots.
    # A free body is kinematic or has no constraint, so no solver moves it.
    Array[int] island_constraints, batch_bodies, batch_constraints, free_bodies
    Array[int] constraint_islands  # by constraint: its island
    # Where each run of consecutive constraints of one island begins, and an end mark.
    Array[int] constraint_runs
    Array[int] open_batches  # by kind of island: the batch that takes the small ones, or -1
    Array[Key] keys  # scratch for any stage that sorts
    Array[BvhLeaf] leaves  # scratch for building a BVH
    Scratch constraint_scratch  # of islands/constraint_list.pyx
    Scratch water_scratch  # of water/buoyancy.pyx
    Array[TouchEvent] events
    Array[JointBreak] joint_breaks
    int diverged_body  # the lowest body whose state stopped being finite in this step, or -1
    Array[Worker] workers
    Pool pool
    bint profiling
    double seconds[<int>STAGE_COUNT]  # spent in each stage while profiling


cdef inline bint is_joint(const ConstraintRef* constraint) noexcept nogil:
    return constraint.point_count == 0


cdef inline int coupled_mechanism(World* w, int joint) noexcept nogil:
    """Returns the number of a joint's mechanism if that has a coupling, and otherwise -1."""
    return -1 if w.joint_links.empty() else w.joint_links[joint].mechanism


cdef inline int kinematic_end(int slot) noexcept nogil:
    """Encodes the end of a ConstraintRef that is not pushed. A slot of -1 gives IMMOVABLE."""
    return -2 - slot


cdef inline bint is_kinematic_end(int end) noexcept nogil:
    return end < IMMOVABLE


cdef inline int kinematic_slot(int end) noexcept nogil:
    """Decodes a `kinematic_end`."""
    return -2 - end


cdef inline Body* start_state(World* w, int slot) noexcept nogil:
    """Returns an awake body that an island cannot push, as it began the step.

    A dominant body is dynamic, so another thread may be moving it. It is read from a copy.
    """
    cdef int copy = w.body_slots[slot].dominant_index
    return &w.dominant_bodies[copy] if copy >= 0 else &w.bodies[w.awake[slot]]


cdef inline void note_accuracy_limit(Worker* worker, AccuracyCause cause, int body,
                                     double amount) noexcept nogil:
    """Notes from any thread that a body, given by index, was not solved to the usual accuracy."""
    worker.accuracy_notes.push_back(AccuracyNote(cause, body, amount))


cdef inline V3 apply_inverse_inertia(SolverBody* body, V3 impulse) noexcept nogil:
    """Returns the change of angular velocity that an angular impulse causes."""
    cdef float* m = body.inverse_inertia
    return V3(m[0] * impulse.x + m[5] * impulse.y + m[4] * impulse.z,
              m[5] * impulse.x + m[1] * impulse.y + m[3] * impulse.z,
              m[4] * impulse.x + m[3] * impulse.y + m[2] * impulse.z)
