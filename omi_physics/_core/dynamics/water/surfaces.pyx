"""Turns shapes into the triangles that water presses on, and into the planes that bound a pool."""
from libc.math cimport INFINITY, M_PI, sqrt

from ...collision.posed_shape cimport center_of, pose_shape, to_world
from ...maths.linear cimport (V3, column, component, dot, length, length_sq, rotation_matrix,
                              transform, uniform, unit, unit_axis, vmax, vmin)
from ...maths.trigonometry cimport atan2, sincos
from ...shapes.shape cimport BOX, HULL, MESH, PLANE, Shape
from .facets cimport SKIN, add_facet, area_of, half_space, split_facet
from .round_shapes cimport Profile, profile_of, round_displacement

cdef enum:
    SIDES = 16  # of the polygon that stands for a circle
    BANDS = 4  # from the pole of a spherical end to its rim

# The fraction by which the parts of a compound are enlarged, so that those that touch overlap.
cdef const double SWELLING = 1e-6
# A triangle is too thin to give a plane if its area is under this fraction of its sides' squares.
cdef const double SLIVER = 1e-8

cdef struct Part:  # one collider of a compound
    Array[Facet] facets
    Array[HalfSpace] planes  # of those facets; none unless it is convex
    V3 low, high  # its bounds


cdef void add_box(const PosedShape* posed, Array[Facet]* facets) noexcept nogil:
    """Appends four triangles for each face, so that the drag on them is as symmetric as the box."""
    cdef V3 half = posed.shape.half_extents, middle, u, v
    cdef int axis
    for face in range(6):
        axis, sign = face >> 1, 1.0 if face & 1 else -1.0
        middle = posed.position + column(&posed.basis, axis) * (sign * component(half, axis))
        u = column(&posed.basis, (axis + 1) % 3) * (sign * component(half, (axis + 1) % 3))
        v = column(&posed.basis, (axis + 2) % 3) * component(half, (axis + 2) % 3)
        for _ in range(4):
            add_facet(facets, middle, middle + u - v, middle + u + v, SKIN)
            u, v = v, -u


cdef int outline_of(Shape* shape, double* heights, double* radii) noexcept nogil:
    """Fills in the rings of a round shape's polyhedron from the bottom up, and counts them."""
    cdef Profile p = profile_of(shape)
    cdef double rim = atan2(p.sine, sqrt(1 - p.sine * p.sine)), sine, cosine, volume = 0
    cdef int count = 0
    for end in range(2):
        first, last = rim if end else -M_PI / 2, M_PI / 2 if end else rim
        for k in range(2 if p.flat_ends else <int>BANDS + 1):
            sine, cosine = 0, 1
            if not p.flat_ends:
                sincos(first + (last - first) * k / <int>BANDS, &sine, &cosine)
            heights[count], radii[count] = p.y[end] + p.radius[end] * sine, p.radius[end] * cosine
            count += 1
    radii[0] = radii[count - 1] = 0
    # Widen the rings until the frustums between them have the shape's volume.
    sincos(2 * M_PI / <int>SIDES, &sine, &cosine)
    for k in range(count - 1):
        volume += <int>SIDES * sine / 6 * (heights[k + 1] - heights[k]) * (
            radii[k] * radii[k] + radii[k] * radii[k + 1] + radii[k + 1] * radii[k + 1])
    widening = sqrt(round_displacement(shape, half_space(
        unit_axis(1), 2 * heights[count - 1] - heights[0])).volume / volume) if volume > 0 else 1
    for k in range(count):
        radii[k] *= widening
    return count


cdef void add_revolved(const PosedShape* posed, Array[Facet]* facets) noexcept nogil:
    cdef double heights[2 * <int>BANDS + 2]
    cdef double radii[2 * <int>BANDS + 2]
    cdef V3 spokes[<int>SIDES]
    cdef V3 low, high, here, there, a, b, c, d
    cdef double sine, cosine
    cdef int count = outline_of(posed.shape, heights, radii)
    for side in range(<int>SIDES):
        sincos(2 * M_PI * side / <int>SIDES, &sine, &cosine)
        spokes[side] = transform(&posed.basis, V3(cosine, 0, -sine))
    for k in range(count - 1):
        if heights[k] == heights[k + 1] and radii[k] == radii[k + 1]:
            continue
        low, high = to_world(posed, V3(0, heights[k], 0)), to_world(posed, V3(0, heights[k + 1], 0))
        for side in range(<int>SIDES):
            here, there = spokes[side], spokes[(side + 1) % <int>SIDES]
            a, b = low + here * radii[k], low + there * radii[k]
            c, d = high + there * radii[k + 1], high + here * radii[k + 1]
            # The diagonals alternate, which keeps the polyhedron's mirror symmetries.
            if radii[k] > 0:
                add_facet(facets, a, b, c if side & 1 else d, SKIN)
            if radii[k + 1] > 0:
                add_facet(facets, a if side & 1 else b, c, d, SKIN)


cdef void add_triangles(const PosedShape* posed, const V3* points,
                        Array[Facet]* facets) noexcept nogil:
    cdef Shape* shape = posed.shape
    cdef bint is_open = posed.kind == MESH and not shape.closed
    cdef bint inside_out = posed.kind == MESH and shape.inside_out
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        a, b = to_world(posed, points[corner[0]]), to_world(posed, points[corner[1]])
        c = to_world(posed, points[corner[2]])
        if is_open or not inside_out:
            add_facet(facets, a, b, c, SKIN)
        if is_open or inside_out:
            add_facet(facets, a, c, b, SKIN)


cdef void add_surface(const PosedShape* posed, Array[Facet]* facets) noexcept nogil:
    if posed.kind == BOX:
        add_box(posed, facets)
    elif is_revolved(posed.kind):
        add_revolved(posed, facets)
    elif posed.kind == HULL or posed.kind == MESH:
        add_triangles(posed, posed.shape.vertices.data(), facets)


cdef void add_planes(Array[Facet]* facets, Array[HalfSpace]* planes) noexcept nogil:
    for i in range(facets.size()):
        facet = &facets[0][i]
        area = area_of(facet)
        if length(area) > SLIVER * (length_sq(facet.b - facet.a) + length_sq(facet.c - facet.a)):
            planes.push_back(half_space(unit(area), dot(unit(area), facet.a)))


cdef void add_bounds(const PosedShape* posed, Array[HalfSpace]* planes) noexcept nogil:
    cdef Shape* shape = posed.shape
    cdef Array[Facet] facets
    cdef V3 normal
    if is_revolved(posed.kind):
        add_revolved(posed, &facets)
        add_planes(&facets, planes)
    elif posed.kind == PLANE:
        planes.push_back(half_space(posed.basis.y, dot(posed.basis.y, posed.position)))
    elif posed.kind == HULL:
        for f in range(shape.faces.size()):
            normal = transform(&posed.basis, shape.faces[f].normal)
            planes.push_back(half_space(normal,
                                        shape.faces[f].offset + dot(normal, posed.position)))
    else:
        for face in range(6):
            normal = column(&posed.basis, face >> 1) * (1 if face & 1 else -1)
            planes.push_back(half_space(normal, dot(normal, to_world(posed, shape.bounds_center))
                                        + component(shape.half_extents, face >> 1)))


cdef void make_part(PosedShape posed, double swelling, Part* part) noexcept nogil:
    cdef V3 center = center_of(&posed)
    if posed.kind == HULL:  # only the snapped vertices are exactly convex
        add_triangles(&posed, posed.shape.snapped.data(), &part.facets)
    else:
        add_surface(&posed, &part.facets)
    part.low, part.high = uniform(INFINITY), uniform(-INFINITY)
    for i in range(part.facets.size()):
        corners = &part.facets[i].a
        for k in range(3):
            corners[k] = corners[k] + (corners[k] - center) * swelling
            part.low, part.high = vmin(part.low, corners[k]), vmax(part.high, corners[k])
    if posed.kind != MESH:
        add_planes(&part.facets, &part.planes)


cdef inline bint reaches(Part* part, V3 low, V3 high) noexcept nogil:
    """Whether a part is convex, and its bounds overlap a box."""
    cdef V3 gap = vmax(low - part.high, part.low - high)
    return max(gap.x, gap.y, gap.z) <= 0 and not part.planes.empty()


cdef void add_uncovered(Facet facet, Part* cover, Array[Facet]* kept,
                        Array[Facet]* scratch) noexcept nogil:
    """Appends what is left of a facet outside a convex part. `scratch` is two lists."""
    cdef int before = kept.size()
    cdef V3 cut[2]
    scratch[0].assign(1, facet)
    for p in range(cover.planes.size()):
        scratch[1].clear()
        for i in range(scratch[0].size()):
            split_facet(scratch[0][i], cover.planes[p], &scratch[1], kept, cut)
        scratch[0].swap(scratch[1])
        if scratch[0].empty():  # none of it is covered, so it need not be in pieces
            kept.resize(before)
            kept.push_back(facet)
            return


cdef void add_union_surface(World* w, int body, Array[Facet]* facets) noexcept nogil:
    cdef Array[Part] parts
    cdef Array[Facet] left, kept
    cdef Array[Facet] scratch[2]
    cdef int c = w.bodies[body].first_collider
    cdef double spread = 0
    while c >= 0:
        collider = &w.colliders[c]
        if not collider.trigger:
            # Each part swells by its own amount, so that no two have faces in the same plane.
            spread += 0.6180339887498949 - (spread > 1)
            parts.emplace_back()
            make_part(pose_shape(collider.posed.shape, collider.local_position, rotation_matrix(
                collider.local_orientation)), SWELLING * (0.5 + spread), &parts.back())
        c = collider.next
    for i in range(parts.size()):
        left.swap(parts[i].facets)
        for j in range(0 if parts[i].planes.empty() else parts.size()):
            if j == i or not reaches(&parts[j], parts[i].low, parts[i].high):
                continue
            kept.clear()
            for k in range(left.size()):
                facet = left[k]
                if reaches(&parts[j], vmin(facet.a, vmin(facet.b, facet.c)),
                           vmax(facet.a, vmax(facet.b, facet.c))):
                    add_uncovered(facet, &parts[j], &kept, scratch)
                else:
                    kept.push_back(facet)
            left.swap(kept)
        for k in range(left.size()):
            facets.push_back(left[k])
