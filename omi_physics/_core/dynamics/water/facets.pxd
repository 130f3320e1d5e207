# Surfaces as lists of triangles that share no vertices, and how a plane cuts them.
from ...base.containers cimport Array
from ...maths.linear cimport V3, cross, dot


cdef enum FacetKind:
    SKIN  # a part of the body's own surface
    WATERPLANE  # it closes the cut that the water's surface made
    CUT  # it closes any other cut

cdef struct Facet:
    V3 a, b, c  # anticlockwise seen from outside
    FacetKind kind

cdef struct HalfSpace:  # the points with normal·x ≤ offset
    V3 normal  # unit
    double offset  # m


cdef inline void add_facet(Array[Facet]* facets, V3 a, V3 b, V3 c, FacetKind kind) noexcept nogil:
    cdef Facet facet
    facet.a, facet.b, facet.c, facet.kind = a, b, c, kind
    facets.push_back(facet)


cdef inline HalfSpace half_space(V3 normal, double offset) noexcept nogil:
    cdef HalfSpace made
    made.normal, made.offset = normal, offset
    return made


cdef inline V3 area_of(const Facet* facet) noexcept nogil:
    """Returns a facet's outward normal times its area."""
    return cross(facet.b - facet.a, facet.c - facet.a) * 0.5


cdef inline bint split_facet(Facet facet, HalfSpace plane, Array[Facet]* inside,
                             Array[Facet]* outside, V3* cut) noexcept nogil:
    """Appends a facet's parts within and beyond a half-space to two lists. Either may be NULL.

    Returns whether the plane crosses it. `cut` is then the two ends of the inner part's new edge,
    in that part's anticlockwise order.
    """
    cdef V3 a = facet.a, b = facet.b, c = facet.c
    cdef double da = dot(plane.normal, a) - plane.offset, db = dot(plane.normal, b) - plane.offset
    cdef double dc = dot(plane.normal, c) - plane.offset
    cdef int count = (da <= 0) + (db <= 0) + (dc <= 0)
    if count == 3:
        if inside:
            inside.push_back(facet)
        return False
    if count == 0:
        if outside:
            outside.push_back(facet)
        return False
    # Rotate the corners until `a` is the one that is alone on its side.
    while (da <= 0) != (count == 1):
        a, b, c, da, db, dc = b, c, a, db, dc, da
    cdef V3 on_ab = a + (b - a) * (da / (da - db)), on_ac = a + (c - a) * (da / (da - dc))
    cdef Array[Facet]* tip = inside if count == 1 else outside
    cdef Array[Facet]* base = outside if count == 1 else inside
    if tip:
        add_facet(tip, a, on_ab, on_ac, facet.kind)
    if base:
        add_facet(base, on_ab, b, c, facet.kind)
        add_facet(base, on_ab, c, on_ac, facet.kind)
    cut[count != 1], cut[count == 1] = on_ab, on_ac
    return True
