from .shape cimport Shape


# Finishes a mesh from its welded `vertices` and its triangles' corners: finds neighbours and builds
# the tree, from which triangles without area are left out.
cdef void cook_mesh(Shape* shape) noexcept nogil
