from ...dynamics.world cimport SolverBody, Worker, World


cdef enum CoupledPass:  # in the order in which the soft step runs them
    PREPARE_COUPLED  # once a step, after the solver bodies are loaded
    BEGIN_COUPLED_SUBSTEP  # after the impacts, and before the forces
    WARM_START_COUPLED
    SOLVE_COUPLED_BIASED
    RELAX_COUPLED
    STORE_COUPLED  # once a step

cdef struct CoupledContext:  # one batch of the soft step
    World* w
    Worker* worker
    SolverBody* bodies  # by solver index
    const int* slots  # of the first `dynamic_count` solver bodies; the others are kinematic
    int dynamic_count
    int joint_count  # of its coupled mechanisms; they come first in `worker.constraints`
    bint shared  # all threads work on it together
    double h  # s, the sub-step
    CoupledPass task


# Runs the context's pass on all the coupled mechanisms of a batch.
cdef void run_coupled_pass(CoupledContext* context) noexcept nogil
