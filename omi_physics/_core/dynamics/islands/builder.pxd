from ..world cimport Island, World


# Groups `w.constraints` into `w.islands`.
cdef void build_islands(World* w) noexcept nogil
# Chooses the solver of each island that has not been stepped yet, and fills `w.batches`. A body
# that is kinematic or has no constraint goes into `w.free_bodies`.
cdef void build_batches(World* w) noexcept nogil


cdef inline void mark_stepped(Island* island, int substeps) noexcept nogil:
    """Notes, in place of its multiplier, that the joint-space solver has stepped an island."""
    island.substep_multiplier = -substeps


cdef inline int joint_space_substeps(const Island* island) noexcept nogil:
    """Returns the sub-steps that an island has taken in joint space in this step, or 0."""
    return max(-island.substep_multiplier, 0)
