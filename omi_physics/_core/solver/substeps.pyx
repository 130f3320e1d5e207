"""The soft-step solver. This one source is built once for each instruction set.

Each sub-step applies forces, sweeps the constraints as stiff springs, moves the bodies, and sweeps
again rigidly to take back the speed that the springs added. Batches of small islands run side by
side, a thread each; the threads share a large island colour by colour. The bits are the same.
"""
from cpython.pycapsule cimport PyCapsule_New

from ..dynamics.state cimport Batch, Job, World
from .direct.island cimport step_directly
from .impacts cimport ImpactContext, finish_impacts, list_impacts, resolve_impacts
from .layout cimport BatchContext, lay_out
from .rows cimport SubstepParams, softness
from .stages cimport (accelerate_bodies, keep_joint_forces, land_bodies, load_bodies, measure,
                      move_bodies, prepare, push, relax, warm)

include "../tuning.pxi"
include "../direct_tuning.pxi"
include "../soft_tuning.pxi"

cdef enum:
    REPLAYS = 8  # sub-steps between true warm starts, which keep rounding from adding up
    SHARED_LINKS = 512  # a batch with fewer is not worth sharing between threads
    GRAIN = 8  # bundles that a thread claims at once


cdef void set_pace(SubstepParams* pace, double dt, int substeps) noexcept nogil:
    cdef double h = dt / substeps
    pace.h, pace.per_h, pace.dt = h, 1 / h, dt
    pace.contact = softness(CONTACT_STIFFNESS, CONTACT_DAMPING, h)
    pace.fixed_contact = softness(2 * CONTACT_STIFFNESS, CONTACT_DAMPING / 2, h)
    pace.joint = softness(JOINT_STIFFNESS, JOINT_DAMPING, h)
    pace.push_out, pace.sticking, pace.impact_speed = PUSH_OUT_SPEED, STICKING_SPEED, IMPACT_SPEED
    pace.flat_impact_speed, pace.lasting_share = FLAT_IMPACT_SPEED, dt / (dt + LASTING_TIME)
    pace.core_share, pace.reported_opening = CORE_SHARE, REPORTED_OPENING
    pace.reported_opening_share = REPORTED_OPENING_SHARE


cdef inline void spread(BatchContext* run, Job job, int first, int last) noexcept nogil:
    if run.shared and last - first >= 2 * GRAIN:
        run.w.pool.run(job, run, first, last, GRAIN)
    else:
        job(run, first, last, run.home - run.w.workers.data())


cdef void sweep(BatchContext* run, Job job) noexcept nogil:
    if not run.shared:
        spread(run, job, 0, run.bundles)
        return
    for s in range(run.home.stages.size() - 1):
        spread(run, job, run.home.stages[s], run.home.stages[s + 1])


cdef void run_batch(World* w, Batch* batch, int worker, bint shared) noexcept nogil:
    cdef BatchContext run
    cdef const int* slots = w.batch_bodies.data() + batch.first_body
    run.w, run.batch, run.home, run.shared = w, batch, &w.workers[worker], shared
    set_pace(&run.pace, w.clock.dt, batch.substeps)
    if w.settings.push_out_speed > 0:
        run.pace.push_out = w.settings.push_out_speed
    run.pace.least_core = 1e30
    for i in range(batch.bodies):
        run.pace.least_core = min(run.pace.least_core,
                                  CORE_SHARE * w.body_slots[slots[i]].inner_radius)
    lay_out(&run)
    spread(&run, load_bodies, 0, run.body_bundles)
    spread(&run, prepare, 0, run.bundles)
    cdef ImpactContext context = ImpactContext(
        w, run.home, run.pace.rows, run.pace.ground, slots, batch.bodies,
        run.home.first_links[run.joint_bundles], run.pace.h, False)
    cdef bint has_impacts = list_impacts(&context)
    run.pace.turns_inertia = context.bouncy or batch.jointed
    for substep in range(batch.substeps):
        if has_impacts and resolve_impacts(&context):
            spread(&run, measure, run.joint_bundles, run.bundles)
        run.replay = substep % REPLAYS != 0 and not batch.jointed  # joints' rows turn as they go
        run.last = substep == batch.substeps - 1
        spread(&run, accelerate_bodies, 0, run.body_bundles)
        if not run.replay:
            sweep(&run, warm)
        sweep(&run, push)
        spread(&run, move_bodies, 0, run.body_bundles)
        sweep(&run, relax)
    spread(&run, keep_joint_forces, 0, run.joint_bundles)
    if has_impacts:
        finish_impacts(&context)
    spread(&run, land_bodies, 0, run.body_bundles)


cdef inline bint is_shared(World* w, Batch* batch) noexcept nogil:
    """Whether it is too large a part of the work to leave to one thread."""
    return (w.pool.threads > 1 and not batch.direct and batch.constraints >= SHARED_LINKS
            and 1.7 * w.pool.threads * batch.constraints > w.constraints.size())


cdef void run_batches(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for b in range(first, last):
        if w.batches[b].direct:
            step_directly(w, &w.batches[b], worker)
        elif not is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], worker, False)


cdef void solve(World* w) noexcept nogil:
    cdef int count = w.batches.size(), links_left = w.constraints.size()
    for b in range(count):
        if is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], 0, True)
            links_left -= w.batches[b].constraints
    w.pool.run(run_batches, w, 0, count, 1 if links_left >= 128 else count)


solver = PyCapsule_New(<void*>solve, b"solver", NULL)
