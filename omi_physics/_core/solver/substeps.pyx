"""The soft step (Catto 2024), and the dealing out of batches. It is built for each instruction set.

Each sub-step applies forces, sweeps the constraints as stiff springs, moves the bodies, and sweeps
again rigidly to take back the speed that the springs added. Batches of small islands run side by
side, a thread each; the threads share a large island colour by colour. The bits are the same.
"""
from cpython.pycapsule cimport PyCapsule_New

from ..dynamics.state cimport Batch, Job, World
from ..tuning cimport (CONTACT_DAMPING, CONTACT_STIFFNESS, CORE_SHARE, JOINT_DAMPING,
                       JOINT_STIFFNESS, LASTING_TIME, PUSH_OUT_SPEED, REPLAYS)
from .direct.island cimport step_directly
from .impacts cimport ImpactContext, finish_impacts, list_impacts, resolve_impacts
from .layout cimport BatchContext, lay_out
from .rows cimport SubstepParams, softness
from .stages cimport (accelerate_bodies, finalize_batch, keep_joint_forces, keep_tree_forces,
                      load_bodies, measure, move_bodies, prepare, prepare_trees, push, push_trees,
                      relax, relax_trees, release_broken, release_broken_nodes, warm, warm_trees)

cdef enum:
    SHARED_CONSTRAINTS = 512  # a batch with fewer is not worth sharing between threads
    GRAIN = 8  # bundles that a thread claims at once

cdef struct PartSweep:
    BatchContext* run
    Job job


cdef void set_params(SubstepParams* params, double dt, Batch* batch) noexcept nogil:
    cdef double h = dt / batch.substeps, kick = h / 2 if batch.contact_free else h
    params.h, params.per_h, params.dt, params.bodies = h, 1 / h, dt, batch.bodies
    params.symmetric, params.kick, params.per_kick = batch.contact_free, kick, 1 / kick
    params.contact = softness(CONTACT_STIFFNESS, CONTACT_DAMPING, h)
    params.fixed_contact = softness(2 * CONTACT_STIFFNESS, CONTACT_DAMPING / 2, h)
    params.joint = softness(JOINT_STIFFNESS, JOINT_DAMPING, h)
    params.push_out, params.lasting_share = PUSH_OUT_SPEED, dt / (dt + LASTING_TIME)


cdef inline void spread(BatchContext* run, Job job, int first, int last) noexcept nogil:
    if run.shared and last - first >= 2 * GRAIN:
        run.w.pool.run(job, run, first, last, GRAIN)
    else:
        job(run, first, last, run.home - run.w.workers.data())


cdef inline void spread_trees(BatchContext* run, Job job) noexcept nogil:
    if run.shared:
        run.w.pool.run(job, run, 0, run.tree_groups, 1)
    elif run.tree_groups:
        job(run, 0, run.tree_groups, run.home - run.w.workers.data())


cdef void sweep_parts(void* context, int first, int last, int worker) noexcept nogil:
    cdef PartSweep* parts = <PartSweep*>context
    home = parts.run.home
    parts.job(parts.run, home.stages[home.section_starts[first]],
              home.stages[home.section_starts[last]], worker)


cdef void sweep(BatchContext* run, Job job) noexcept nogil:
    """Runs a job on all bundles but the trees': a part to a thread, if there are parts enough."""
    if not run.shared:
        spread(run, job, run.tree_bundles, run.bundles)
        return
    cdef PartSweep parts = PartSweep(run, job)
    cdef const int* starts = run.home.section_starts.data()
    cdef int sections = run.home.section_starts.size() // 2, first, last
    cdef int by_color = 1 if run.w.pool.threads < 2 * (sections - 1) else sections
    for of_contacts in range(2):
        first, last = of_contacts * sections, (of_contacts + 1) * sections
        for s in range(starts[first], starts[first + by_color]):
            spread(run, job, run.home.stages[s], run.home.stages[s + 1])
        if starts[first + by_color] < starts[last]:
            run.w.pool.run(sweep_parts, &parts, first + by_color, last, 1)


cdef void take_substep(BatchContext* run) noexcept nogil:
    """The trees are solved last, so that their joints are closed whatever the contacts did."""
    spread(run, accelerate_bodies, 0, run.body_bundles)
    if not (run.replay or run.params.symmetric):
        spread_trees(run, warm_trees)
        sweep(run, warm)
    sweep(run, push)
    spread_trees(run, push_trees)
    spread(run, move_bodies, 0, run.body_bundles)
    if run.params.symmetric:
        spread(run, accelerate_bodies, 0, run.body_bundles)
    sweep(run, relax)
    spread_trees(run, relax_trees)


cdef void run_batch(World* w, Batch* batch, int worker, bint shared) noexcept nogil:
    cdef BatchContext run
    cdef const int* slots = w.batch_bodies.data() + batch.first_body
    run.w, run.batch, run.home, run.shared = w, batch, &w.workers[worker], shared
    set_params(&run.params, w.clock.dt, batch)
    if w.settings.push_out_speed > 0:
        run.params.push_out = w.settings.push_out_speed
    run.params.least_core = 1e30
    for i in range(batch.bodies):
        run.params.least_core = min(run.params.least_core,
                                    CORE_SHARE * w.body_slots[slots[i]].inner_radius)
    lay_out(&run)
    spread(&run, load_bodies, 0, run.body_bundles)
    spread_trees(&run, prepare_trees)
    sweep(&run, prepare)
    cdef ImpactContext context = ImpactContext(
        w, run.home, run.params.rows, run.params.ground, slots, batch.bodies,
        run.home.bundle_starts[run.joint_bundles], run.params.h, False)
    cdef bint has_impacts = list_impacts(&context)
    run.params.turns_inertia = context.bouncy or batch.jointed
    for substep in range(batch.substeps):
        if has_impacts and resolve_impacts(&context):
            spread(&run, measure, run.joint_bundles, run.bundles)
        if w.breakable:
            spread(&run, release_broken, 0, run.joint_bundles)
            spread_trees(&run, release_broken_nodes)
        run.replay = substep % REPLAYS != 0 and not batch.jointed  # joints' rows turn as they go
        run.last = substep == batch.substeps - 1
        take_substep(&run)
    spread_trees(&run, keep_tree_forces)
    if run.joint_bundles > run.tree_bundles:
        sweep(&run, keep_joint_forces)
    if has_impacts:
        finish_impacts(&context)
    spread(&run, finalize_batch, 0, run.body_bundles)


cdef inline bint is_shared(World* w, Batch* batch) noexcept nogil:
    """Whether it is too large a part of the work to leave to one thread."""
    return (w.pool.threads > 1 and not batch.direct and batch.constraints >= SHARED_CONSTRAINTS
            and 1.7 * w.pool.threads * batch.constraints > w.constraints.size())


cdef void run_batches(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for b in range(first, last):
        if w.batches[b].direct:
            step_directly(w, &w.batches[b], worker)
        elif not is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], worker, False)


cdef void solve(World* w) noexcept nogil:
    cdef int count = w.batches.size(), constraints_left = w.constraints.size()
    for b in range(count):
        if is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], 0, True)
            constraints_left -= w.batches[b].constraints
    w.pool.run(run_batches, w, 0, count, 1 if constraints_left >= 128 else count)


solver = PyCapsule_New(<void*>solve, b"solver", NULL)
