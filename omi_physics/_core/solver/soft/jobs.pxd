# The jobs of the soft step: loops that run a kernel on a range of a batch's bundles.
#
# Each `*_job` has the thread pool's signature. `context` is the BatchContext. `first` and `last`
# (which is excluded) count body bundles, constraint bundles or groups of trees, according to the
# job. `worker` is the thread that runs it.
from libc.string cimport memset

from ...base.containers cimport prefetch
from ...base.prefetch cimport prefetch_record
from ...dynamics.bodies.integration cimport finalize_bodies
from ...dynamics.records cimport BODY_COMMON_BYTES, ONE_POINT_MANIFOLD_BYTES, Manifold
from ...dynamics.world cimport SolverBody, World, run_job
from ...maths.lanes cimport LANES
from ...maths.linear cimport widen
from ...tuning cimport IMPACT_SPEED
from ..trees.active_set cimport solve_trees
from ..trees.nodes cimport TreeGroup, call_out_of_line
from ..trees.preparation cimport (detach_broken_nodes, load_node_velocities, measure_speeds,
                                  measure_trees, prepare_node, store_node_velocities,
                                  warm_start_trees)
from ..trees.projection cimport project_joints
from .batch cimport BatchContext, bundle_at, constraints_at, lanes_at, trees_at
from .body_kernels cimport BodyBundle, integrate_positions, integrate_velocities, load_body
from .contact_kernels cimport (ContactBundle, measure_contacts, prepare_contacts, relax_contacts,
                               solve_contacts_biased, store_contacts, warm_start_contacts)
from .joint_bundle cimport JointBundle
from .joint_kernels cimport (detach_broken_joints, factor_joints, prepare_joints, solve_joints,
                             store_joints, warm_start_joints)
from .kernel_types cimport SubstepParams, set_vector
from .rotors cimport measure_rotors


cdef enum SolvePass:
    FACTOR, WARM_START, SOLVE_BIASED, RELAX


cdef inline void load_bodies_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    cdef World* w = ctx.w
    cdef int* slots = w.batch_bodies.data() + ctx.batch.first_body
    for b in range(first, last):
        memset(ctx.bodies + b, 0, sizeof(BodyBundle))
        for i in range(<int>LANES):
            ctx.bodies[b].bodies[i] = <float*>(ctx.params.bodies + b * LANES + i)
            if (b + 1) * LANES + i < ctx.batch.body_count:
                prefetch_record(&w.bodies[w.awake[slots[(b + 1) * LANES + i]]], BODY_COMMON_BYTES)
            if b * LANES + i < ctx.batch.body_count:
                load_body(w, &w.bodies[w.awake[slots[b * LANES + i]]], ctx.bodies + b, i,
                          ctx.min_masses[b * LANES + i])
            else:  # a kinematic copy or a spare lane, which `allocate_batch` has initialised
                set_vector(&ctx.bodies[b].acceleration, i,
                           widen(ctx.params.bodies[b * LANES + i].acceleration))


cdef inline void integrate_velocities_job(void* context, int first, int last,
                                          int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    for b in range(first, last):
        integrate_velocities(ctx.bodies + b, &ctx.params, ctx.replay)


cdef inline void integrate_positions_job(void* context, int first, int last,
                                         int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    for b in range(first, last):
        integrate_positions(ctx.bodies + b, &ctx.params)


cdef inline void finalize_bodies_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    first, last = first * LANES, min(last * LANES, ctx.batch.body_count)
    finalize_bodies(ctx.w, ctx.w.batch_bodies.data() + ctx.batch.first_body + first,
                    ctx.params.bodies + first, last - first, worker)


cdef inline void run_joint_pass(JointBundle* j, const SubstepParams* params, SolvePass task,
                                int count, int locks, bint point_locked) noexcept nogil:
    """Runs one pass on a bundle of joints."""
    if task == FACTOR:
        factor_joints(j, count, locks, point_locked)
    if task == WARM_START:
        warm_start_joints(j, count, point_locked)
    elif task != FACTOR:
        solve_joints(j, params, task == SOLVE_BIASED, count, locks, point_locked)


cdef inline void run_joint_bundles(BatchContext* ctx, SolvePass task, int first,
                                   int last) noexcept nogil:
    """Runs one pass on the joint bundles in the range.

    The relax factors them again, as the bodies have just moved. The next biased solve uses the same
    factors. Constant arguments give the commonest layouts an unrolled kernel of their own.
    """
    for b in range(first, min(last, ctx.joint_bundles)):
        if task == RELAX:
            run_job(factor_joints_job, ctx, b, b + 1, 0)
        j = <JointBundle*>bundle_at(ctx, b)
        if j.point_locked and j.count == 3:  # a ball joint
            run_joint_pass(j, &ctx.params, task, 3, 3, True)
        elif j.point_locked and j.count == 5 and j.lock_count == 3:  # with cone and twist limits
            run_joint_pass(j, &ctx.params, task, 5, 3, True)
        elif j.point_locked and j.count == 5 == j.lock_count:  # a hinge
            run_joint_pass(j, &ctx.params, task, 5, 5, True)
        elif j.point_locked and j.count == 6 == j.lock_count:  # a weld
            run_joint_pass(j, &ctx.params, task, 6, 6, True)
        elif j.point_locked:
            run_joint_pass(j, &ctx.params, task, j.count, j.lock_count, True)
        else:
            run_joint_pass(j, &ctx.params, task, j.count, j.lock_count, False)


cdef inline void factor_joints_job(void* context, int first, int last, int worker) noexcept nogil:
    run_joint_bundles(<BatchContext*>context, FACTOR, first, last)


cdef inline void prefetch_manifolds(BatchContext* ctx, int bundle, int last) noexcept nogil:
    for i in range(lanes_at(ctx, bundle) if bundle < last else 0):
        constraint = constraints_at(ctx, bundle) + i
        prefetch_record(&ctx.w.manifolds[constraint.index], sizeof(Manifold)
                        if constraint.point_count > 1 else ONE_POINT_MANIFOLD_BYTES)


cdef inline void prefetch_solver_bodies(BatchContext* ctx, int bundle, int last) noexcept nogil:
    for i in range(lanes_at(ctx, bundle) if ctx.exceeds_cache and bundle < last else 0):
        constraint = constraints_at(ctx, bundle) + i
        prefetch_record(ctx.params.bodies + constraint.a, sizeof(SolverBody))
        prefetch_record(ctx.params.bodies + constraint.b, sizeof(SolverBody))


cdef inline void prefetch_bundles(BatchContext* ctx, int bundle, bint friction) noexcept nogil:
    """Prefetches the solver bodies of the next bundle of contacts, and the whole bundle after that.

    Without `friction` it leaves out the fields that the biased solve does not read.
    """
    if not ctx.exceeds_cache or bundle + 2 >= ctx.bundles:
        return
    c = <ContactBundle*>bundle_at(ctx, bundle + 1)
    for i in range(<int>LANES):
        prefetch(c.a.source[i])
        prefetch(c.b.source[i])
    c = <ContactBundle*>bundle_at(ctx, bundle + 2)
    prefetch_record(c,
                    <char*>(<void*>c.points if friction else <void*>&c.approach_speed) - <char*>c)
    prefetch_record(c.points, <char*>bundle_at(ctx, bundle + 3) - <char*>c.points)


cdef inline void prepare_job(void* context, int first, int last, int worker) noexcept nogil:
    """Fills constraint bundles for the step, and marks the contacts that may be impacts."""
    cdef BatchContext* ctx = <BatchContext*>context
    cdef unsigned fast_lanes
    for b in range(first, min(last, ctx.joint_bundles)):
        prepare_joints(ctx.w, <JointBundle*>bundle_at(ctx, b), constraints_at(ctx, b),
                       lanes_at(ctx, b), &ctx.params, False)
        run_job(factor_joints_job, ctx, b, b + 1, worker)
        measure_rotors(<JointBundle*>bundle_at(ctx, b), True)
    for b in range(max(first, ctx.joint_bundles), last):
        constraints = constraints_at(ctx, b)
        prefetch_manifolds(ctx, b + 1, last)
        prefetch_solver_bodies(ctx, b + 1, last)
        fast_lanes = prepare_contacts(ctx.w, <ContactBundle*>bundle_at(ctx, b), constraints,
                                      lanes_at(ctx, b), &ctx.params)
        for i in range(lanes_at(ctx, b)):
            ctx.worker.impact_candidates[ctx.worker.bundle_starts[b] + i] = (
                (fast_lanes >> i & 1 != 0 and constraints[i].load <= 0)
                or constraints[i].approach_speed > IMPACT_SPEED / 2
                or ctx.w.manifolds[constraints[i].index].restitution > 0)


cdef inline void run_contact_pass(ContactBundle* c, const SubstepParams* params, SolvePass task,
                                  bint one_sided) noexcept nogil:
    if task == WARM_START:
        warm_start_contacts(c, one_sided)
    elif task == SOLVE_BIASED:
        solve_contacts_biased(c, params, one_sided)
    else:
        relax_contacts(c, params, one_sided)


cdef inline void run_bundles(BatchContext* ctx, SolvePass task, int first, int last,
                             int worker) noexcept nogil:
    """Runs one pass on the joint and contact bundles in the range."""
    run_joint_bundles(ctx, task, first, last)
    for b in range(max(first, ctx.joint_bundles), last):
        c = <ContactBundle*>bundle_at(ctx, b)
        prefetch_bundles(ctx, b, task != SOLVE_BIASED)
        if c.one_sided:
            run_contact_pass(c, &ctx.params, task, True)
        else:
            run_contact_pass(c, &ctx.params, task, False)
        if task == RELAX and ctx.is_last_substep:  # store it while it is in the cache
            prefetch_manifolds(ctx, b + 1, last)
            store_contacts(ctx.w, c, constraints_at(ctx, b), lanes_at(ctx, b), &ctx.params,
                           &ctx.w.workers[worker])


cdef inline void warm_start_job(void* context, int first, int last, int worker) noexcept nogil:
    run_bundles(<BatchContext*>context, WARM_START, first, last, worker)


cdef inline void solve_biased_job(void* context, int first, int last, int worker) noexcept nogil:
    run_bundles(<BatchContext*>context, SOLVE_BIASED, first, last, worker)


cdef inline void relax_job(void* context, int first, int last, int worker) noexcept nogil:
    run_bundles(<BatchContext*>context, RELAX, first, last, worker)


cdef inline void prepare_trees_job(void* context, int first, int last, int worker) noexcept nogil:
    """Fills the joint bundles and the nodes of groups of trees for the step."""
    cdef BatchContext* ctx = <BatchContext*>context
    cdef TreeGroup trees
    for group in range(first, last):
        trees = trees_at(ctx, group)
        for place in range(trees.count):
            b = ctx.worker.tree_starts[group] + place
            j = <JointBundle*>bundle_at(ctx, b)
            prepare_joints(ctx.w, j, constraints_at(ctx, b), lanes_at(ctx, b), &ctx.params, True)
            prepare_node(ctx.w, &trees, place, j, constraints_at(ctx, b), &ctx.params)
        call_out_of_line(measure_trees, &trees)
        for place in range(trees.count):
            measure_rotors(trees.nodes[place].joint, True)
        load_node_velocities(&trees)
        measure_speeds(&trees)


cdef inline void run_tree_groups(BatchContext* ctx, SolvePass task, int first,
                                 int last) noexcept nogil:
    """Runs one pass on groups of trees.

    The relax first measures the moved bodies, and closes open joints. A symmetric sub-step has no
    contacts that need to see the warm start, so each of its two solves does its own.
    """
    cdef TreeGroup trees
    for group in range(first, last):
        trees = trees_at(ctx, group)
        if task == RELAX:
            call_out_of_line(measure_trees, &trees)
            project_joints(&trees)
        load_node_velocities(&trees)
        if task == WARM_START or ctx.params.symmetric:
            warm_start_trees(&trees, &ctx.params)
        if task != WARM_START:
            solve_trees(&trees, &ctx.params, task == SOLVE_BIASED)
        store_node_velocities(&trees)


cdef inline void warm_start_trees_job(void* context, int first, int last,
                                      int worker) noexcept nogil:
    run_tree_groups(<BatchContext*>context, WARM_START, first, last)


cdef inline void solve_trees_biased_job(void* context, int first, int last,
                                        int worker) noexcept nogil:
    run_tree_groups(<BatchContext*>context, SOLVE_BIASED, first, last)


cdef inline void relax_trees_job(void* context, int first, int last, int worker) noexcept nogil:
    run_tree_groups(<BatchContext*>context, RELAX, first, last)


cdef inline void measure_contacts_job(void* context, int first, int last,
                                      int worker) noexcept nogil:
    """Updates the contacts' separations, after impacts have changed the bodies' displacements."""
    for b in range(first, last):
        measure_contacts(<ContactBundle*>bundle_at(<BatchContext*>context, b), False)


cdef inline void measure_rotors_job(void* context, int first, int last, int worker) noexcept nogil:
    for b in range(first, last):
        measure_rotors(<JointBundle*>bundle_at(<BatchContext*>context, b), False)


cdef inline void follow_rotors_job(void* context, int first, int last, int worker) noexcept nogil:
    """Gives the rotors the change of speed that impacts have made since `measure_rotors_job`."""
    for b in range(first, last):
        measure_rotors(<JointBundle*>bundle_at(<BatchContext*>context, b), True)


cdef inline void detach_broken_joints_job(void* context, int first, int last,
                                          int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    for b in range(first, last):
        if detach_broken_joints(ctx.w, <JointBundle*>bundle_at(ctx, b), constraints_at(ctx, b),
                                lanes_at(ctx, b), &ctx.params) and b >= ctx.tree_bundles:
            run_job(factor_joints_job, ctx, b, b + 1, worker)


cdef inline void detach_broken_nodes_job(void* context, int first, int last,
                                         int worker) noexcept nogil:
    cdef TreeGroup trees
    for group in range(first, last):
        trees = trees_at(<BatchContext*>context, group)
        detach_broken_nodes(&trees)


cdef inline void store_joints_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef BatchContext* ctx = <BatchContext*>context
    for b in range(first, min(last, ctx.joint_bundles)):
        store_joints(ctx.w, <JointBundle*>bundle_at(ctx, b), constraints_at(ctx, b),
                     lanes_at(ctx, b), &ctx.params, &ctx.w.workers[worker])


cdef inline void store_trees_job(void* context, int first, int last, int worker) noexcept nogil:
    starts = (<BatchContext*>context).worker.tree_starts.data()
    store_joints_job(context, starts[first], starts[last], worker)
