"""The soft-step solver. This one source is built once for each instruction set.

Each sub-step applies forces, sweeps the constraints as stiff springs, moves the bodies, and sweeps
again rigidly to take back the speed that the springs added. Batches of small islands run side by
side, a thread each; the threads share a large island colour by colour. The bits are the same.
"""
from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY
from libc.string cimport memset

from ..dynamics.motion cimport acceleration_of, land
from ..dynamics.records cimport Body, Manifold
from ..dynamics.state cimport (CONTACT_KINDS, GROUND, Batch, Impact, Job, Link, Row, Worker, World)
from ..maths.cache cimport fetch
from ..maths.containers cimport Array, key_of, low_of, sort_unique
from ..maths.lanes cimport LANES
from ..maths.linear cimport V3, cross, dot, narrow, widen, zero
from .bodies cimport BodyBundle, accelerate, load_body, move, start_row
from .coloring cimport color_links
from .contacts cimport (ContactBundle, contact_bundle_size, measure_contacts, prepare_contacts,
                        push_contacts, relax_contacts, store_contacts, warm_contacts)
from .impacts cimport resolve_impacts
from .joint_geometry cimport JointBundle, joint_bundle_size
from .joints cimport factor_joints, prepare_joints, solve_joints, store_joints, warm_joints
from .rows cimport Pace, set_vector, softness

include "../tuning.pxi"

cdef const double CRUSHING_RATIO = 4

cdef enum:
    REPLAYS = 8  # sub-steps between true warm starts, which keep rounding from adding up
    SHARED_LINKS = 512  # a batch with fewer is not worth sharing between threads
    GRAIN = 8  # bundles that a thread claims at once

cdef struct Run:  # of one batch
    World* w
    Batch* batch
    Worker* home  # whose scratch it uses
    bint shared, replay
    bint crushing  # a blow is about to land that must be passed on at once
    Pace pace
    BodyBundle* bodies
    int body_bundles
    char* storage
    int joint_bundles, bundles


cdef inline char* aligned(Array[char]* memory, Py_ssize_t size) noexcept nogil:
    if memory.size() < size + 64:
        memory.clear()
        memory.resize(size + size // 8 + 64)
    return <char*>((<size_t>memory.data() + 63) & ~<size_t>63)


cdef inline void* bundle_at(Run* run, int index) noexcept nogil:
    return run.storage + <Py_ssize_t>16 * run.home.offsets[index]


cdef inline Link* links_at(Run* run, int index) noexcept nogil:
    return run.home.links.data() + run.home.first_links[index]


cdef inline int lanes_at(Run* run, int index) noexcept nogil:
    return run.home.first_links[index + 1] - run.home.first_links[index]


cdef inline int row_for(Run* run, Link* link, int end, int* rows) noexcept nogil:
    """A kinematic body gets a row for each link, so that it ties nothing together."""
    if end >= GROUND:
        return run.w.seats[end].row if end >= 0 else GROUND
    body = &run.w.bodies[run.w.awake[-2 - end]]
    cdef V3 inward = zero()
    if link.kind < CONTACT_KINDS:  # the surface carries things along its arc, not its tangent
        manifold = &run.w.manifolds[link.index]
        inward = cross(body.spin, cross(body.spin, widen(manifold.offset)))
        inward = inward - widen(manifold.normal) * dot(inward, widen(manifold.normal))
    start_row(run.pace.rows + rows[0], body.velocity - inward * (run.pace.h / 2), body.spin)
    narrow(run.pace.rows[rows[0]].free_velocity, inward)  # until load_bodies takes it from there
    rows[0] += 1
    return rows[0] - 1


cdef void lay_out(Run* run) noexcept nogil:
    cdef Worker* home = run.home
    cdef int rows = run.batch.bodies
    cdef Py_ssize_t size = 0
    color_links(run.w, run.batch, LANES, home)
    for i in range(home.links.size()):
        rows += min(home.links[i].a, home.links[i].b) < GROUND
    run.body_bundles = (rows + LANES - 1) // LANES
    run.pace.ground = <Row*>aligned(&home.rows, (run.body_bundles * LANES + 2) * sizeof(Row)
                                    + run.body_bundles * sizeof(BodyBundle) + sizeof(Manifold))
    run.pace.sink, run.pace.rows = run.pace.ground + 1, run.pace.ground + 2
    run.bodies = <BodyBundle*>(run.pace.rows + run.body_bundles * LANES)
    run.pace.blank = run.bodies + run.body_bundles
    memset(run.pace.blank, 0, sizeof(Manifold))
    start_row(run.pace.ground, zero(), zero())
    for i in range(rows, run.body_bundles * LANES):
        start_row(run.pace.rows + i, zero(), zero())
    rows = run.batch.bodies
    for i in range(home.links.size()):
        link = &home.links[i]
        link.a, link.b = row_for(run, link, link.a, &rows), row_for(run, link, link.b, &rows)
    run.bundles, run.joint_bundles = home.first_links.size() - 1, 0
    home.offsets.resize(run.bundles)
    for i in range(run.bundles):
        home.offsets[i], link = size // 16, links_at(run, i + 1) - 1
        if link.kind >= CONTACT_KINDS:
            size += joint_bundle_size(run.w.joints[link.index].row_count,
                                      run.w.joints[link.index].locks)
            run.joint_bundles += 1
        else:
            size += contact_bundle_size(link.kind + 1)
    run.storage = aligned(&home.bundles, size)


cdef void set_pace(Pace* pace, double dt, int substeps) noexcept nogil:
    cdef double h = dt / substeps
    pace.h, pace.per_h, pace.dt = h, 1 / h, dt
    pace.contact = softness(CONTACT_STIFFNESS, CONTACT_DAMPING, h)
    pace.fixed_contact = softness(2 * CONTACT_STIFFNESS, CONTACT_DAMPING / 2, h)
    pace.joint = softness(JOINT_STIFFNESS, JOINT_DAMPING, h)
    pace.push_out, pace.sticking, pace.impact_speed = PUSH_OUT_SPEED, STICKING_SPEED, IMPACT_SPEED
    pace.flat_impact_speed = FLAT_IMPACT_SPEED
    pace.contact_give = SUBSTEP * SUBSTEP / (CONTACT_STIFFNESS * CONTACT_STIFFNESS)
    pace.joint_give = SUBSTEP * SUBSTEP / (JOINT_STIFFNESS * JOINT_STIFFNESS)


cdef void load_bodies(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    cdef World* w = run.w
    cdef int* slots = w.batch_bodies.data() + run.batch.first_body
    for b in range(first, last):
        memset(run.bodies + b, 0, sizeof(BodyBundle))
        for i in range(<int>LANES):
            run.bodies[b].rows[i] = <float*>(run.pace.rows + b * LANES + i)
            if (b + 1) * LANES + i < run.batch.bodies:
                fetch(&w.bodies[w.awake[slots[(b + 1) * LANES + i]]], sizeof(Body))
            if b * LANES + i < run.batch.bodies:
                load_body(w, &w.bodies[w.awake[slots[b * LANES + i]]], run.bodies + b, i,
                          MOMENT_RATIO)
            else:
                set_vector(&run.bodies[b].acceleration, i,
                           widen(run.pace.rows[b * LANES + i].free_velocity))


cdef void accelerate_bodies(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, last):
        accelerate(run.bodies + b, &run.pace, run.replay)


cdef void move_bodies(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, last):
        move(run.bodies + b, &run.pace)


cdef void land_bodies(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    first, last = first * LANES, min(last * LANES, run.batch.bodies)
    land(run.w, run.w.batch_bodies.data() + run.batch.first_body + first, run.pace.rows + first,
         last - first, worker)


cdef inline bint is_ball(JointBundle* j) noexcept nogil:
    return not j.framed


cdef void factor(JointBundle* j) noexcept nogil:
    if is_ball(j):
        factor_joints(j, 3, 3)
    else:
        factor_joints(j, j.count, j.locks)


cdef inline void fetch_manifolds(Run* run, int bundle, int last) noexcept nogil:
    for i in range(lanes_at(run, bundle) if bundle < last else 0):
        link = links_at(run, bundle) + i
        fetch(&run.w.manifolds[link.index], sizeof(Manifold))


cdef void prepare(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    cdef unsigned hard
    for b in range(first, min(last, run.joint_bundles)):
        prepare_joints(run.w, <JointBundle*>bundle_at(run, b), links_at(run, b), lanes_at(run, b),
                       &run.pace)
        factor(<JointBundle*>bundle_at(run, b))
    for b in range(max(first, run.joint_bundles), last):
        links = links_at(run, b)
        fetch_manifolds(run, b + 1, last)
        hard = prepare_contacts(run.w, <ContactBundle*>bundle_at(run, b), links, lanes_at(run, b),
                                &run.pace)
        for i in range(lanes_at(run, b)):  # the sort keys are free now, and mark the impacts
            if ((hard >> i & 1 != 0 and links[i].load <= 0) or links[i].approach > IMPACT_SPEED / 2
                    or run.w.manifolds[links[i].index].restitution > 0):
                run.home.sort_keys[run.home.first_links[b] + i] = -1


cdef void warm(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, min(last, run.joint_bundles)):
        j = <JointBundle*>bundle_at(run, b)
        if is_ball(j):
            warm_joints(j, 3)
        else:
            warm_joints(j, j.count)
    for b in range(max(first, run.joint_bundles), last):
        c = <ContactBundle*>bundle_at(run, b)
        if c.one_sided:
            warm_contacts(c, True)
        else:
            warm_contacts(c, False)


cdef void measure(void* context, int first, int last, int worker) noexcept nogil:
    for b in range(first, last):
        measure_contacts(<ContactBundle*>bundle_at(<Run*>context, b), False)


cdef void push(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, min(last, run.joint_bundles)):
        j = <JointBundle*>bundle_at(run, b)
        if is_ball(j):
            solve_joints(j, &run.pace, True, 3, 3)
        else:
            solve_joints(j, &run.pace, True, j.count, j.locks)
    for b in range(max(first, run.joint_bundles), last):
        c = <ContactBundle*>bundle_at(run, b)
        if c.one_sided:
            push_contacts(c, &run.pace, True)
        else:
            push_contacts(c, &run.pace, False)


cdef void relax(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, min(last, run.joint_bundles)):
        j = <JointBundle*>bundle_at(run, b)
        factor(j)
        if is_ball(j):
            solve_joints(j, &run.pace, False, 3, 3)
        else:
            solve_joints(j, &run.pace, False, j.count, j.locks)
    for b in range(max(first, run.joint_bundles), last):
        c = <ContactBundle*>bundle_at(run, b)
        if c.one_sided:
            relax_contacts(c, &run.pace, True)
        else:
            relax_contacts(c, &run.pace, False)


cdef void store(void* context, int first, int last, int worker) noexcept nogil:
    cdef Run* run = <Run*>context
    for b in range(first, min(last, run.joint_bundles)):
        store_joints(run.w, <JointBundle*>bundle_at(run, b), links_at(run, b), lanes_at(run, b),
                     &run.pace)
    for b in range(max(first, run.joint_bundles), last):
        fetch_manifolds(run, b + 1, last)
        store_contacts(run.w, <ContactBundle*>bundle_at(run, b), links_at(run, b), lanes_at(run, b),
                       &run.pace)


cdef inline void spread(Run* run, Job job, int first, int last) noexcept nogil:
    if run.shared and last - first >= 2 * GRAIN:
        run.w.pool.run(job, run, first, last, GRAIN)
    else:
        job(run, first, last, run.home - run.w.workers.data())


cdef void sweep(Run* run, Job job) noexcept nogil:
    if not run.shared:
        spread(run, job, 0, run.bundles)
        return
    for s in range(run.home.stages.size() - 1):
        spread(run, job, run.home.stages[s], run.home.stages[s + 1])


cdef V3 falling(Run* run, int row, bint unless_supported) noexcept nogil:
    cdef World* w = run.w
    if not 0 <= row < run.batch.bodies:
        return zero()
    cdef int slot = w.batch_bodies[run.batch.first_body + row]
    if unless_supported and w.seats[slot].supported:
        return zero()
    return acceleration_of(w, &w.bodies[w.awake[slot]])


cdef bint is_crushing(Run* run, Link* link) noexcept nogil:
    if not 0 <= link.a < run.batch.bodies or link.approach <= 0:
        return False
    cdef int* slots = run.w.batch_bodies.data() + run.batch.first_body
    light, heavy = &run.w.seats[slots[link.a]], &run.w.seats[slots[link.b]]
    if light.mass > heavy.mass:
        light, heavy = heavy, light
    return (light.supported and heavy.mass > CRUSHING_RATIO * light.mass
            or light.tolerance < SAG_SHARE * link.approach * run.pace.h)  # too thin to give way


cdef void list_impacts(Run* run) noexcept nogil:
    cdef Worker* home = run.home
    cdef Impact impact
    cdef V3 normal
    home.keys.clear()
    home.impacts.clear()
    run.crushing = False
    for i in range(home.first_links[run.joint_bundles], home.links.size()):
        run.crushing |= home.sort_keys[i] < 0 and is_crushing(run, &home.links[i])
    for i in range(home.first_links[run.joint_bundles], home.links.size()):
        if home.sort_keys[i] < 0 or run.crushing:
            home.keys.push_back(key_of(home.links[i].b, i))
    sort_unique(&home.keys)
    for k in range(home.keys.size()):
        link = &home.links[low_of(home.keys[k])]
        impact.manifold, impact.b = &run.w.manifolds[link.index], run.pace.rows + link.b
        impact.a = run.pace.rows + link.a if link.a >= 0 else run.pace.ground
        normal = widen(impact.manifold.normal)
        impact.closing_acceleration = dot(falling(run, link.a, True) - falling(run, link.b, True),
                                          normal)
        impact.impulse = impact.friction_impulse = 0
        impact.threshold = FLAT_IMPACT_SPEED if impact.manifold.count > 2 else IMPACT_SPEED
        if home.sort_keys[low_of(home.keys[k])] >= 0:  # it only passes a blow on
            impact.threshold = INFINITY
        elif impact.manifold.restitution > 0:
            run.pace.turns_inertia = True
            impact.threshold = BOUNCE_SPEED + 2 * run.pace.dt * max(
                abs(dot(falling(run, link.a, False), normal)),
                abs(dot(falling(run, link.b, False), normal)))
        if impact.manifold.surface >= 0:
            surface = &run.w.surfaces[impact.manifold.surface]
            impact.threshold = max(impact.threshold, surface.bounce_speed)
            if surface.softness > 0 and surface.restitution == 0:
                continue
        home.impacts.push_back(impact)
    home.keys.clear()


cdef void run_batch(World* w, Batch* batch, int worker, bint shared) noexcept nogil:
    cdef Run run
    run.w, run.batch, run.home, run.shared = w, batch, &w.workers[worker], shared
    set_pace(&run.pace, w.clock.dt, batch.substeps)
    run.pace.turns_inertia = batch.jointed
    if w.settings.push_out_speed > 0:
        run.pace.push_out = w.settings.push_out_speed
    lay_out(&run)
    spread(&run, load_bodies, 0, run.body_bundles)
    spread(&run, prepare, 0, run.bundles)
    list_impacts(&run)
    impacts = &run.home.impacts
    for substep in range(batch.substeps):
        if not impacts.empty() and resolve_impacts(impacts.data(), impacts.size(), run.pace.h,
                                                   run.crushing):
            spread(&run, measure, run.joint_bundles, run.bundles)
        run.replay = substep % REPLAYS != 0 and not batch.jointed  # joints' rows turn as they go
        spread(&run, accelerate_bodies, 0, run.body_bundles)
        if not run.replay:
            sweep(&run, warm)
        sweep(&run, push)
        spread(&run, move_bodies, 0, run.body_bundles)
        sweep(&run, relax)
    spread(&run, store, 0, run.bundles)
    for i in range(impacts.size()):
        impacts[0][i].manifold.impulse += impacts[0][i].impulse
        impacts[0][i].manifold.friction_impulse += impacts[0][i].friction_impulse
    spread(&run, land_bodies, 0, run.body_bundles)


cdef inline bint is_shared(World* w, Batch* batch) noexcept nogil:
    """Whether it is too large a part of the work to leave to one thread."""
    return (w.pool.threads > 1 and batch.links >= SHARED_LINKS
            and 1.7 * w.pool.threads * batch.links > w.links.size())


cdef void run_batches(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for b in range(first, last):
        if not is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], worker, False)


cdef void solve(World* w) noexcept nogil:
    cdef int count = w.batches.size(), links_left = w.links.size()
    for b in range(count):
        if is_shared(w, &w.batches[b]):
            run_batch(w, &w.batches[b], 0, True)
            links_left -= w.batches[b].links
    w.pool.run(run_batches, w, 0, count, 1 if links_left >= 128 else count)


solver = PyCapsule_New(<void*>solve, b"solver", NULL)
