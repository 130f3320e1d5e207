from .state cimport World


cdef void enter_tree(World* w, int collider) noexcept nogil
cdef void leave_tree(World* w, int collider) noexcept nogil
cdef void rebuild_tree(World* w, int which) noexcept nogil
# Brings the trees up to date with the colliders that moved, and makes their new pairs.
cdef void find_pairs(World* w) noexcept nogil
# The first half of that alone, for queries between steps.
cdef void update_trees(World* w) noexcept nogil
