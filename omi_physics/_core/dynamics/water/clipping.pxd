# Cuts a closed surface with a convex region, which is given by its planes.
#
# Each plane's lid is made from the uncut surface, and is then clipped by the other planes. Cutting
# with one plane after another would make lids from the pieces of earlier lids, and the number of
# facets would grow exponentially with that of the planes.
from ...base.containers cimport Array
from ...maths.linear cimport V3, dot, unit_axis
from .facets cimport CUT, Facet, FacetKind, HalfSpace, add_facet, split_facet


cdef struct Boundary:  # one plane of the region
    HalfSpace plane
    FacetKind lid  # the kind of the facets that close its cut
    V3 apex  # the point that those share
    bint has_apex

cdef struct Corner:  # of the polygon that is left of a facet
    V3 point
    # Its barycentric coordinates. Its distance from a plane is interpolated from those of the
    # facet's corners, so a facet that lies in the plane is cut just where the lid ends.
    V3 weights

cdef struct Clipper:
    Array[Boundary] boundaries  # no two face the same way
    Array[Corner] polygon, inner, outer


cdef inline void add_boundary(Clipper* clipper, HalfSpace plane, FacetKind lid) noexcept nogil:
    """Adds a plane. Of two that face the same way, only the inner one is kept."""
    for p in range(clipper.boundaries.size()):
        known = &clipper.boundaries[p].plane
        if dot(known.normal, plane.normal) > 1 - 1e-12:
            known.offset = min(known.offset, plane.offset)
            return
    clipper.boundaries.push_back(Boundary(plane, lid, plane.normal, False))


cdef inline V3 distances_from(HalfSpace plane, Facet* facet) noexcept nogil:
    """Returns how far each of a facet's corners is beyond a half-space."""
    return V3(dot(plane.normal, facet.a) - plane.offset, dot(plane.normal, facet.b) - plane.offset,
              dot(plane.normal, facet.c) - plane.offset)


cdef inline void add_polygon(Array[Facet]* facets, Array[Corner]* polygon,
                             FacetKind kind) noexcept nogil:
    for k in range(2, polygon.size() if facets else 0):
        add_facet(facets, polygon[0][0].point, polygon[0][k - 1].point, polygon[0][k].point, kind)


cdef inline void split_polygon(Clipper* clipper, V3 distances) noexcept nogil:
    """Leaves the part within a plane in `polygon`, and puts the part beyond it in `outer`."""
    cdef Corner here = clipper.polygon.back(), there, crossing
    cdef double start = dot(here.weights, distances), end, t
    clipper.inner.clear()
    clipper.outer.clear()
    for k in range(clipper.polygon.size()):
        there = clipper.polygon[k]
        end = dot(there.weights, distances)
        if (start <= 0) != (end <= 0):
            t = start / (start - end)
            crossing = Corner(here.point + (there.point - here.point) * t,
                              here.weights + (there.weights - here.weights) * t)
            clipper.inner.push_back(crossing)
            clipper.outer.push_back(crossing)
        if end <= 0:
            clipper.inner.push_back(there)
        else:
            clipper.outer.push_back(there)
        here, start = there, end
    clipper.polygon.swap(clipper.inner)


cdef inline void clip_facet(Clipper* clipper, Facet facet, int skipped, Array[Facet]* inside,
                            Array[Facet]* outside) noexcept nogil:
    """Appends a facet's parts within and beyond all boundaries but one. `outside` may be NULL."""
    cdef int before = outside.size() if outside else 0
    clipper.polygon.clear()
    for k in range(3):
        clipper.polygon.push_back(Corner((&facet.a)[k], unit_axis(k)))
    for p in range(clipper.boundaries.size()):
        distances = distances_from(clipper.boundaries[p].plane, &facet)
        if p == skipped or max(distances.x, distances.y, distances.z) <= 0:
            continue
        split_polygon(clipper, distances)
        if clipper.polygon.empty():  # none of it is inside, so it need not be in pieces
            if outside:
                outside.resize(before)
                outside.push_back(facet)
            return
        add_polygon(outside, &clipper.outer, facet.kind)
    add_polygon(inside, &clipper.polygon, facet.kind)


cdef inline void split_solid(Clipper* clipper, Array[Facet]* solid, Array[Facet]* inside,
                             Array[Facet]* outside) noexcept nogil:
    """Appends a closed surface's parts within and beyond the region, and closes both again.

    A lid is a fan from one point of the cut. Where the cut is not convex, some of the fan's
    triangles face backwards and cancel others, so every integral over the surface is still right.
    """
    cdef V3 cut[2]
    cdef Facet lid
    cdef int first
    cdef bint has_one = clipper.boundaries.size() == 1  # then finding the cut also splits the facet
    for i in range(solid.size()):
        if not has_one:
            clip_facet(clipper, solid[0][i], -1, inside, outside)
        for p in range(clipper.boundaries.size()):
            boundary = &clipper.boundaries[p]
            if not split_facet(solid[0][i], boundary.plane,
                               inside if has_one else <Array[Facet]*>NULL,
                               outside if has_one else <Array[Facet]*>NULL, cut):
                continue
            if not boundary.has_apex:
                boundary.apex, boundary.has_apex = cut[0], True
                continue
            first, lid = inside.size(), Facet(boundary.apex, cut[1], cut[0], boundary.lid)
            if has_one:
                inside.push_back(lid)
            else:
                clip_facet(clipper, lid, p, inside, NULL)
            for k in range(first, inside.size() if outside else 0):
                add_facet(outside, inside[0][k].a, inside[0][k].c, inside[0][k].b, CUT)
