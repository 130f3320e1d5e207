from ..dynamics.state cimport Arena, Impact, Worker, World


# Round the blow, stops all points that touch at `time` into the sub-step from closing, at once and
# with no bounce. Adds the contacts that it reached to `worker.shaken`.
cdef void spread_shock(World* w, Worker* worker, Arena* arena, Impact* blow,
                       double time) noexcept nogil
