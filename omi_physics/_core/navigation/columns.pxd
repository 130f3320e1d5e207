# Finds the heights at which an upright capsule is free of triangles, on one vertical line.
#
# Each triangle is grown by the capsule, so the answer is exact for that line: no seam is too fine
# and no wall too thin. All heights are those of the capsule's lowest point, its feet.
from libc.math cimport INFINITY, fabs, sqrt

from ..base.containers cimport Array
from ..maths.linear cimport V3

cdef enum:  # what the triangles of a piece enclose
    SHEET = 0
    CLOSED = 1
    CONVEX = 2

cdef struct Triangle:
    V3 corners[3]
    V3 normal  # unit, and turned so that it does not point down
    int piece, body
    char enclosure
    bint faces_up, gentle  # by its winding; whether it is level enough to stand on
    char creases[3]  # of the edge from each corner: 0 flat, 1 between gentle triangles, 2 other

cdef struct Span:  # a range of heights at which the capsule overlaps something
    double low, high
    V3 touch  # where the capsule touches when it rests on top
    int triangle  # the one that it then rests on
    bint on_face, gentle
    bint from_inside  # at `low`, it touches the inside of a closed mesh


cdef inline double side_of(V3 a, V3 b, double x, double z) noexcept nogil:
    """Twice the signed area, seen from above, between an edge and a point."""
    return (b.z - a.z) * (x - a.x) - (b.x - a.x) * (z - a.z)


cdef inline bint covers(const Triangle* t, double x, double z) noexcept nogil:
    cdef double sign = 1 if t.faces_up else -1
    return (sign * side_of(t.corners[0], t.corners[1], x, z) >= 0
            and sign * side_of(t.corners[1], t.corners[2], x, z) >= 0
            and sign * side_of(t.corners[2], t.corners[0], x, z) >= 0)


cdef inline double plane_height(const Triangle* t, double x, double z) noexcept nogil:
    cdef V3 a = t.corners[0]
    return a.y - (t.normal.x * (x - a.x) + t.normal.z * (z - a.z)) / t.normal.y


cdef inline void touch_edge(V3 a, V3 b, double x, double z, double radius,
                            Span* span) noexcept nogil:
    """Widens a span of the heights of a sphere's centre to those at which it overlaps an edge."""
    cdef double dx = b.x - a.x, dy = b.y - a.y, dz = b.z - a.z
    cdef double run = dx * dx + dz * dz, aside = side_of(a, b, x, z), t, left
    if run < 1e-18 or aside * aside >= radius * radius * run:
        return  # the ends of a vertical edge belong to the other edges too
    # In the edge's vertical plane the sphere is a circle. Lengths are in units of the edge's run.
    cdef double circle = (radius * radius - aside * aside / run) / run
    cdef double along = (dx * (x - a.x) + dz * (z - a.z)) / run
    cdef double shift = dy * sqrt(circle / (run + dy * dy))
    t = min(max(along + shift, 0.0), 1.0)
    left = (circle - (t - along) * (t - along)) * run
    if left > 0 and a.y + t * dy + sqrt(left) > span.high:
        span.high, span.touch = a.y + t * dy + sqrt(left), V3(a.x + t * dx, a.y + t * dy,
                                                              a.z + t * dz)
    t = min(max(along - shift, 0.0), 1.0)
    left = (circle - (t - along) * (t - along)) * run
    if left > 0:
        span.low = min(span.low, a.y + t * dy - sqrt(left))


cdef inline bint find_span(const Triangle* t, double x, double z, double radius, double height,
                           Span* span) noexcept nogil:
    """Finds where the capsule overlaps one triangle. Returns False if it passes by."""
    cdef double dx = radius * t.normal.x, dz = radius * t.normal.z
    cdef bint sloped = t.normal.y > 1e-6
    cdef bint under = sloped and covers(t, x + dx, z + dz)
    span.low, span.high, span.gentle = INFINITY, -INFINITY, t.gentle
    span.on_face = sloped and covers(t, x - dx, z - dz)
    span.from_inside = under and t.faces_up and t.enclosure == CLOSED
    if not (under and span.on_face):
        for k in range(3):
            touch_edge(t.corners[k], t.corners[(k + 1) % 3], x, z, radius, span)
    if span.on_face:
        span.touch = V3(x - dx, plane_height(t, x - dx, z - dz), z - dz)
        span.high = span.touch.y + radius * t.normal.y
    if under:
        span.low = plane_height(t, x + dx, z + dz) - radius * t.normal.y
    if span.low == INFINITY or span.high == -INFINITY:
        return False
    span.low, span.high = span.low + radius - height, span.high - radius
    return True


cdef inline void absorb(Span* span, const Span* other) noexcept nogil:
    """Joins two spans. Of two that end at the same edge, the one that can be stood on is the top.
    """
    cdef Span joined = span[0]
    if (other.high > span.high if fabs(other.high - span.high) > 1e-7
            else other.gentle + other.on_face > span.gentle + span.on_face):
        joined = other[0]
    joined.from_inside = other.from_inside if other.low < span.low else span.from_inside
    joined.low = min(span.low, other.low)
    span[0] = joined


cdef inline void find_column(const Triangle* triangles, const int* chosen, int count, double x,
                             double z, double radius, double height,
                             Array[Span]* spans) noexcept nogil:
    """Sets `spans` to the disjoint spans of the chosen triangles, lowest first.

    The triangles of one piece must be chosen one after the other.
    """
    cdef Span span
    cdef Span* last
    cdef int j, kept = 0, piece = -1
    spans.clear()
    for i in range(count):
        t = &triangles[chosen[i]]
        if not find_span(t, x, z, radius, height, &span):
            continue
        span.triangle = chosen[i]
        last = &spans.back() if t.piece == piece else NULL
        if last and (t.enclosure == CONVEX or span.low <= last.high and last.low <= span.high):
            absorb(last, &span)
        else:
            spans.push_back(span)
        piece = t.piece
    for i in range(1, spans.size()):
        span, j = spans[0][i], i
        while j > 0 and spans[0][j - 1].low > span.low:
            spans[0][j] = spans[0][j - 1]
            j -= 1
        spans[0][j] = span
    for i in range(spans.size()):
        span = spans[0][i]
        if kept and (span.low <= spans[0][kept - 1].high or span.from_inside):
            absorb(&spans[0][kept - 1], &span)
        else:
            spans[0][kept] = span
            kept += 1
    spans.resize(kept)
