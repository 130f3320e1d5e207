from ..dynamics.state cimport Batch, Worker, World


# Sorts the batch's constraints into `worker.constraints`, joints first, by colours in which no body
# appears twice, and cuts each colour into bundles of up to `width`. Fills `bundle_starts` (of each
# bundle) and `stages` (the first bundle of each run that may be solved at once), each with an end
# mark. The colours ignore the width and the thread count, so those cannot change a result.
cdef void color_constraints(World* w, Batch* batch, int width, Worker* worker) noexcept nogil
