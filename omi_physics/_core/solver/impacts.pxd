from ..dynamics.state cimport SolverBody, Worker, World


cdef struct ImpactContext:  # one batch of the soft step, whose constraints are `worker.constraints`
    World* w
    Worker* worker
    SolverBody* rows
    SolverBody* ground
    const int* slots  # of the first `bodies` rows; the others are kinematic
    int bodies
    int first_contact
    double h  # s, the sub-step
    bint bouncy  # whether any impact may bounce


# Lists the contacts that may be impacts in this step. Returns whether there are any.
cdef bint list_impacts(ImpactContext* context) noexcept nogil
# Resolves the impacts of the coming sub-step, earliest first. Returns whether separations have
# changed so that they must be measured again.
cdef bint resolve_impacts(ImpactContext* context) noexcept nogil
# Adds their impulses to the manifolds' reports, once the solver has written its own.
cdef void finish_impacts(ImpactContext* context) noexcept nogil
