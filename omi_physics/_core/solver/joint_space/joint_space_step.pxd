from ...dynamics.world cimport World


# Steps each island that can be stepped in joint space, and marks it (see `joint_space_substeps`).
# It changes nothing of the others.
cdef void step_in_joint_space(World* w) noexcept nogil
