from ..records cimport DYNAMIC
from ..world cimport World


# Rebuilds `w.coupling_order` and `w.joint_links`, after joints or couplings have changed.
cdef void link_couplings(World* w) noexcept nogil
# Unites the sets in `w.union_parents` of the two joints of each awake coupling.
cdef void join_coupled_bodies(World* w) noexcept nogil


cdef inline int dynamic_end(World* w, int joint) noexcept nogil:
    """Returns one of a joint's dynamic bodies, or -1 if it has none."""
    for side in range(2):
        body = w.joints[joint].body[side]
        if body >= 0 and w.bodies[body].motion_type == DYNAMIC:
            return body
    return -1
