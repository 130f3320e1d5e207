from ...base.containers cimport Array
from ...collision.posed_shape cimport PosedShape
from ...shapes.shape cimport CYLINDER, ShapeKind, is_round
from ..world cimport World
from .facets cimport Facet, HalfSpace


# Appends a shape's closed surface. A round shape becomes a polyhedron of the same volume. An open
# mesh gives both sides of each triangle, and so encloses nothing. An endless shape gives nothing.
cdef void add_surface(const PosedShape* posed, Array[Facet]* facets) noexcept nogil
# Appends the surface of the union of a body's solid colliders, in the body's frame.
cdef void add_union_surface(World* w, int body, Array[Facet]* facets) noexcept nogil
# Appends half-spaces whose intersection is a convex shape, or the bounding box of a concave one.
cdef void add_bounds(const PosedShape* posed, Array[HalfSpace]* planes) noexcept nogil


cdef inline bint is_revolved(ShapeKind kind) noexcept nogil:
    """Whether a shape is a solid of revolution."""
    return is_round(kind) or kind == CYLINDER
