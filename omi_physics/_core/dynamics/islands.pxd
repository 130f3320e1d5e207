from .state cimport World


# Groups the awake bodies into islands, gives each the sub-steps that it needs, and packs them into
# batches. Bodies with no link become `fliers`.
cdef void plan_step(World* w) noexcept nogil
