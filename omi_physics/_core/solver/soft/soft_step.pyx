"""The soft step (Catto 2024, as in Box2D v3), and the solver stage that deals batches to threads.

A batch is a set of islands that take the same number of sub-steps. Each sub-step integrates
velocities, warm starts, solves the constraints as stiff springs (the biased solve), integrates
positions, and solves them again rigidly (the relax) to take back the velocity that the springs
added. `solve` also hands the direct solver its islands.

Small batches run in parallel, a thread each. A large one is shared between the threads, by
partition or by colour. Constraints that have a body in common are solved in the same order either
way, so the thread count cannot change a result.

The kernels here and in ../trees are inline functions in .pxd files, because this module is compiled
once for each SIMD width (see meson.build), and a cimported .pxd is compiled into each build at its
width. A .pyx would be compiled apart, at one width, and called through function pointers.
Inlining also makes a specialised kernel for each set of constant arguments, such as `one_sided` or
a joint's row count.

Read kernel_types.pxd first, for the notation and the soft constraint. batch.pxd lays out the
memory, jobs.pxd has the loops over bundles, and the *_kernels.pxd files have the mathematics.
"""
from cpython.pycapsule cimport PyCapsule_New

from ...dynamics.world cimport Batch, Job, World, run_job
from ...tuning cimport (CCD_RADIUS_FRACTION, CONTACT_DAMPING, CONTACT_OMEGA_H, JOINT_DAMPING,
                        JOINT_OMEGA_H, PUSH_OUT_SPEED, STEADY_LOAD_TIME, WARM_START_INTERVAL)
from ..direct.direct_step cimport step_island_directly
from ..impact.queue cimport ImpactContext, finish_impacts, list_impacts, resolve_impacts
from .batch cimport BatchContext, allocate_batch
from .coupled_mechanisms cimport (BEGIN_COUPLED_SUBSTEP, PREPARE_COUPLED, RELAX_COUPLED,
                                  SOLVE_COUPLED_BIASED, STORE_COUPLED, WARM_START_COUPLED,
                                  CoupledContext, CoupledPass, run_coupled_pass)
from .jobs cimport (detach_broken_joints_job, detach_broken_nodes_job, finalize_bodies_job,
                    follow_rotors_job, integrate_positions_job, integrate_velocities_job,
                    load_bodies_job, measure_contacts_job, measure_rotors_job, prepare_job,
                    prepare_trees_job, relax_job, relax_trees_job, solve_biased_job,
                    solve_trees_biased_job, store_joints_job, store_trees_job, warm_start_job,
                    warm_start_trees_job)
from .kernel_types cimport SubstepParams, make_softness

cdef enum:
    SHARED_CONSTRAINTS = 512  # a batch with fewer is not worth sharing between threads
    GRAIN = 8  # bundles that a thread claims at once

cdef struct PartitionTask:  # a job to run on whole partitions
    BatchContext* context
    Job job


cdef void set_params(SubstepParams* params, double dt, Batch* batch) noexcept nogil:
    cdef double h = dt / batch.substeps, time = h / 2 if batch.contact_free else h
    params.h, params.inv_h, params.dt, params.dynamic_count = h, 1 / h, dt, batch.body_count
    params.symmetric, params.force_time, params.inv_force_time = batch.contact_free, time, 1 / time
    params.contact = make_softness(CONTACT_OMEGA_H, CONTACT_DAMPING, h)
    # Twice the frequency at half the damping ratio: the same damper, on four times the spring.
    params.fixed_contact = make_softness(2 * CONTACT_OMEGA_H, CONTACT_DAMPING / 2, h)
    params.joint = make_softness(JOINT_OMEGA_H, JOINT_DAMPING, h)
    params.max_push_speed, params.steady_blend = PUSH_OUT_SPEED, dt / (dt + STEADY_LOAD_TIME)


cdef inline void run_range(BatchContext* ctx, Job job, int first, int last) noexcept nogil:
    """Runs a job on a range of independent bundles, in parallel if that is worthwhile."""
    if ctx.shared and last - first >= 2 * GRAIN:
        ctx.w.pool.run(job, ctx, first, last, GRAIN)
    else:
        run_job(job, ctx, first, last, ctx.worker - ctx.w.workers.data())


cdef inline void run_on_trees(BatchContext* ctx, Job job) noexcept nogil:
    """Runs a job on all groups of trees. No two groups have a dynamic body in common."""
    if ctx.shared:
        ctx.w.pool.run(job, ctx, 0, ctx.tree_groups, 1)
    elif ctx.tree_groups:
        run_job(job, ctx, 0, ctx.tree_groups, ctx.worker - ctx.w.workers.data())


cdef inline void run_on_coupled(BatchContext* ctx, CoupledPass task) noexcept nogil:
    """Runs a pass on the coupled mechanisms, whose joints come before those of the first bundle."""
    cdef CoupledContext coupled
    if ctx.worker.bundle_starts[0]:
        coupled = CoupledContext(
            ctx.w, ctx.worker, ctx.params.bodies, ctx.w.batch_bodies.data() + ctx.batch.first_body,
            ctx.batch.body_count, ctx.worker.bundle_starts[0], ctx.shared, ctx.params.h, task)
        run_coupled_pass(&coupled)


cdef void run_partitions_job(void* context, int first, int last, int worker) noexcept nogil:
    """Runs a job on all the bundles of the sections from `first` to `last`, in order."""
    cdef PartitionTask* task = <PartitionTask*>context
    owner = task.context.worker
    task.job(task.context, owner.stages[owner.section_starts[first]],
             owner.stages[owner.section_starts[last]], worker)


cdef void run_on_constraints(BatchContext* ctx, Job job) noexcept nogil:
    """Runs a job on all bundles but the trees': first the joints, then the contacts.

    In a shared batch, the first `by_color` sections go stage by stage, with the threads sharing
    each stage. The others are partitions, and go to a thread each with no waiting between stages.
    If there are two threads or more for each partition, every section goes stage by stage.
    """
    if not ctx.shared:
        run_range(ctx, job, ctx.tree_bundles, ctx.bundles)
        return
    cdef PartitionTask task = PartitionTask(ctx, job)
    cdef const int* starts = ctx.worker.section_starts.data()
    cdef int sections = ctx.worker.section_starts.size() // 2, first, last
    cdef int by_color = 1 if ctx.w.pool.threads < 2 * (sections - 1) else sections
    for contacts in range(2):
        first, last = contacts * sections, (contacts + 1) * sections
        for s in range(starts[first], starts[first + by_color]):
            run_range(ctx, job, ctx.worker.stages[s], ctx.worker.stages[s + 1])
        if starts[first + by_color] < starts[last]:
            ctx.w.pool.run(run_partitions_job, &task, first + by_color, last, 1)


cdef void run_substep(BatchContext* ctx) noexcept nogil:
    """Takes one sub-step. Trees are solved last, so their joints close whatever the contacts did.

    With `replay`, integrating the velocities does the warm start. In a symmetric sub-step each
    solve of the trees does its own.
    """
    run_on_coupled(ctx, BEGIN_COUPLED_SUBSTEP)
    run_range(ctx, integrate_velocities_job, 0, ctx.body_bundles)
    if not (ctx.replay or ctx.params.symmetric):
        run_on_trees(ctx, warm_start_trees_job)
        run_on_coupled(ctx, WARM_START_COUPLED)
        run_on_constraints(ctx, warm_start_job)
    run_on_constraints(ctx, solve_biased_job)
    run_on_trees(ctx, solve_trees_biased_job)
    run_on_coupled(ctx, SOLVE_COUPLED_BIASED)
    run_range(ctx, integrate_positions_job, 0, ctx.body_bundles)
    if ctx.params.symmetric:
        run_range(ctx, integrate_velocities_job, 0, ctx.body_bundles)
    run_on_constraints(ctx, relax_job)
    run_on_trees(ctx, relax_trees_job)
    run_on_coupled(ctx, RELAX_COUPLED)


cdef void solve_batch(World* w, Batch* batch, int worker, bint shared) noexcept nogil:
    """Advances a batch by a whole step, in the scratch memory of `worker`."""
    cdef BatchContext ctx
    cdef const int* slots = w.batch_bodies.data() + batch.first_body
    ctx.w, ctx.batch, ctx.worker, ctx.shared = w, batch, &w.workers[worker], shared
    set_params(&ctx.params, w.clock.dt, batch)
    if w.settings.push_out_speed > 0:
        ctx.params.max_push_speed = w.settings.push_out_speed
    ctx.params.min_ccd_radius = 1e30
    for i in range(batch.body_count):
        ctx.params.min_ccd_radius = min(ctx.params.min_ccd_radius,
                                        CCD_RADIUS_FRACTION * w.body_slots[slots[i]].inner_radius)
    # Prepare.
    allocate_batch(&ctx)
    run_range(&ctx, load_bodies_job, 0, ctx.body_bundles)
    run_on_trees(&ctx, prepare_trees_job)
    run_on_coupled(&ctx, PREPARE_COUPLED)
    run_on_constraints(&ctx, prepare_job)
    cdef ImpactContext impacts = ImpactContext(
        w, ctx.worker, ctx.params.bodies, ctx.params.ground, slots, batch.body_count,
        ctx.worker.bundle_starts[ctx.joint_bundles], ctx.params.h, False)
    cdef bint has_impacts = list_impacts(&impacts)
    ctx.params.rotates_inertia = impacts.has_restitution or batch.jointed
    # Sub-step. Impacts are resolved first, so that no warm start repeats their impulses.
    for substep in range(batch.substeps):
        if has_impacts:
            run_range(&ctx, measure_rotors_job, 0, ctx.joint_bundles)
        if has_impacts and resolve_impacts(&impacts):
            run_range(&ctx, follow_rotors_job, 0, ctx.joint_bundles)
            run_range(&ctx, measure_contacts_job, ctx.joint_bundles, ctx.bundles)
        if w.has_breakable_joints:
            run_range(&ctx, detach_broken_joints_job, 0, ctx.joint_bundles)
            run_on_trees(&ctx, detach_broken_nodes_job)
        # Replaying needs constant Jacobians. Contacts have them, but joints' rotate.
        ctx.replay = substep % WARM_START_INTERVAL != 0 and not batch.jointed
        ctx.is_last_substep = substep == batch.substeps - 1
        run_substep(&ctx)
    # Store. The contacts were stored by the last relax.
    run_on_trees(&ctx, store_trees_job)
    run_on_coupled(&ctx, STORE_COUPLED)
    if ctx.joint_bundles > ctx.tree_bundles:
        run_on_constraints(&ctx, store_joints_job)
    if has_impacts:
        finish_impacts(&impacts)
    run_range(&ctx, finalize_bodies_job, 0, ctx.body_bundles)


cdef inline bint is_shared(World* w, Batch* batch) noexcept nogil:
    """Whether all threads solve the batch together, as it is too large to leave to one.

    It must have more than 1/1.7 of the constraints that an even split would give a thread.
    """
    return (w.pool.threads > 1 and not batch.direct and batch.constraint_count >= SHARED_CONSTRAINTS
            and 1.7 * w.pool.threads * batch.constraint_count > w.constraints.size())


cdef void solve_batches_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for b in range(first, last):
        if w.batches[b].direct:
            step_island_directly(w, &w.batches[b], worker)
        elif not is_shared(w, &w.batches[b]):
            solve_batch(w, &w.batches[b], worker, False)


cdef void solve(World* w) noexcept nogil:
    """Solves every batch: the shared ones one after another, then the rest in parallel."""
    cdef int count = w.batches.size(), constraints_left = w.constraints.size()
    for b in range(count):
        if is_shared(w, &w.batches[b]):
            solve_batch(w, &w.batches[b], 0, True)
            constraints_left -= w.batches[b].constraint_count
    # With few constraints left, all the other batches are one chunk, for one thread.
    w.pool.run(solve_batches_job, w, 0, count, 1 if constraints_left >= 128 else count)


solver = PyCapsule_New(<void*>solve, b"solver", NULL)
