# One batch as the wide kernels have it: its rows, and its bundles in the order of solving.
from libc.string cimport memset

from ..dynamics.records cimport Manifold
from ..dynamics.state cimport CONTACT_KINDS, GROUND, Batch, ConstraintRef, SolverBody, Worker, World, start_state
from ..maths.containers cimport Array
from ..maths.lanes cimport LANES
from ..maths.linear cimport V3, cross, dot, narrow, widen, zero
from .bodies cimport BodyBundle, start_row
from .coloring cimport color_links
from .contacts cimport contact_bundle_size
from .joint_geometry cimport joint_bundle_size
from .rows cimport SubstepParams


cdef enum:
    NEAR_BYTES = 400000  # of bundles that a core's own cache holds

cdef struct BatchContext:  # of one batch
    World* w
    Batch* batch
    Worker* home  # whose scratch it uses
    bint shared
    bint replay, last  # of this sub-step
    bint far  # too large for the nearest caches
    SubstepParams pace
    BodyBundle* bodies
    int body_bundles
    char* storage
    int joint_bundles, bundles


cdef inline char* scratch(Array[char]* memory, Py_ssize_t size) noexcept nogil:
    """Bytes that hold anything. They are only reserved: pages that are not used cost nothing."""
    cdef Array[char] larger
    if memory.capacity() < size:
        larger.reserve(2 * size)
        memory.swap(larger)
    return memory.data()


cdef inline void* bundle_at(BatchContext* run, int index) noexcept nogil:
    return run.storage + <Py_ssize_t>16 * run.home.offsets[index]


cdef inline ConstraintRef* links_at(BatchContext* run, int index) noexcept nogil:
    return run.home.links.data() + run.home.first_links[index]


cdef inline int lanes_at(BatchContext* run, int index) noexcept nogil:
    return run.home.first_links[index + 1] - run.home.first_links[index]


cdef inline int row_for(BatchContext* run, ConstraintRef* link, int end, int* rows) noexcept nogil:
    """A kinematic body gets a row for each link, so that it ties nothing together."""
    if end >= GROUND:
        return run.w.body_slots[end].row if end >= 0 else GROUND
    body = start_state(run.w, -2 - end)
    cdef V3 inward = zero()
    if link.kind < CONTACT_KINDS:  # the surface carries things along its arc, not its tangent
        manifold = &run.w.manifolds[link.index]
        inward = cross(body.spin, cross(body.spin, widen(manifold.offset)))
        inward = inward - widen(manifold.normal) * dot(inward, widen(manifold.normal))
    start_row(run.pace.rows + rows[0], body.velocity, body.spin)
    narrow(run.pace.rows[rows[0]].acceleration, inward)
    rows[0] += 1
    return rows[0] - 1


cdef inline void lay_out(BatchContext* run) noexcept nogil:
    cdef Worker* home = run.home
    cdef int rows = run.batch.bodies
    cdef Py_ssize_t size = 0
    color_links(run.w, run.batch, LANES, home)
    for i in range(home.links.size()):
        rows += min(home.links[i].a, home.links[i].b) < GROUND
    run.body_bundles = (rows + LANES - 1) // LANES
    run.pace.ground = <SolverBody*>scratch(&home.rows, (run.body_bundles * LANES + 2) * sizeof(SolverBody)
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
    home.offsets.resize(run.bundles + 1)
    home.struck.resize(home.links.size())
    for i in range(run.bundles):
        home.offsets[i], link = size // 16, links_at(run, i + 1) - 1
        if link.kind >= CONTACT_KINDS:
            size += joint_bundle_size(run.w.joints[link.index].row_count,
                                      run.w.joints[link.index].locks)
            run.joint_bundles += 1
        else:
            size += contact_bundle_size(link.kind + 1, not run.w.surfaces.empty())
    home.offsets[run.bundles] = size // 16
    run.storage, run.far = scratch(&home.bundles, size), size > NEAR_BYTES
