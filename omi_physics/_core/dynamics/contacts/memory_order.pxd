from ..world cimport World


# Packs the manifolds in the order of their pairs. That changes their indices, but no result.
cdef void sort_manifolds_in_memory(World* w) noexcept nogil
# Sorts the pairs and their manifolds in memory by collider, once enough of them are new, and makes
# that the order of solving. That changes the index of every pair and manifold.
cdef void sort_pairs_in_memory(World* w) noexcept nogil
