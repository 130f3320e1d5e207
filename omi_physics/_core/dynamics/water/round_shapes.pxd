# Spheres, capsules and cylinders as solids of revolution about Y, and their volume under a plane.
from libc.math cimport M_PI, fabs, sqrt

from ...maths.linear cimport V3, clamp, dot, inverse_or_zero, length, unit, zero
from ...maths.trigonometry cimport atan2
from ...shapes.shape cimport CYLINDER, SPHERE, Shape
from .facets cimport HalfSpace


cdef struct Profile:  # the outline of a round shape: a cone between two ends
    double y[2]  # m, of the centres of its lower and upper ends
    double radius[2]  # m
    bint flat_ends  # the ends are discs, not spheres
    double sine  # of the latitude at which the cone touches the spheres

cdef struct Displacement:
    double volume  # m³
    V3 moment  # m⁴: the volume times its centroid


cdef inline Profile profile_of(Shape* shape) noexcept nogil:
    cdef Profile p
    p.y[0], p.y[1] = -shape.half_height, shape.half_height
    p.radius[0], p.radius[1] = shape.bottom_radius, shape.top_radius
    p.flat_ends, p.sine = shape.kind == CYLINDER, 0
    if shape.kind == SPHERE:
        p.y[0] = p.y[1] = 0
        p.radius[0] = p.radius[1] = shape.radius
    elif not p.flat_ends:
        if fabs(p.radius[0] - p.radius[1]) < 2 * shape.half_height:
            p.sine = (p.radius[0] - p.radius[1]) / (2 * shape.half_height)
        else:  # one sphere holds the other
            p.y[0] = p.y[1] = p.y[p.radius[1] > p.radius[0]]
            p.radius[0] = p.radius[1] = max(p.radius[0], p.radius[1])
    return p


cdef inline void add_slices(Displacement* total, double low, double high, V3 squared,
                            HalfSpace plane) noexcept nogil:
    """Adds what lies within `plane` of the discs from y = `low` to `high`.

    A disc's r² is `squared`·(1, y, y²). The plane leaves a circular segment of it. The segments are
    summed by Gauss-Legendre quadrature in u, where y goes as 3u² − 2u³. That smooths out the square
    roots at the ends of the range.
    """
    cdef double[4] nodes = [0.1834346424956498, 0.5255324099163290, 0.7966664774136267,
                            0.9602898564975363]
    cdef double[4] weights = [0.3626837833783620, 0.3137066458778873, 0.2223810344533745,
                              0.1012285362903763]
    cdef V3 across = V3(plane.normal.x, 0, plane.normal.z)
    cdef double tilt = length(across), u, y, dy, r_sq, reach, chord, half, area
    across = unit(across)
    for k in range(8 if high > low else 0):
        u = 0.5 + (0.5 if k & 1 else -0.5) * nodes[k >> 1]
        y = low + (high - low) * u * u * (3 - 2 * u)
        dy = (high - low) * 3 * u * (1 - u) * weights[k >> 1]
        r_sq, reach = max(dot(squared, V3(1, y, y * y)), 0), plane.offset - plane.normal.y * y
        if reach * reach >= tilt * tilt * r_sq:
            area, half = M_PI * r_sq if reach > 0 else 0, 0
        else:
            chord = reach / tilt  # from the disc's centre; `half` is half of its length
            half = sqrt(max(r_sq - chord * chord, 0))
            area = r_sq * atan2(half, -chord) + chord * half
        total.volume += area * dy
        total.moment = total.moment + (V3(0, area * y, 0)
                                       - across * (2 * half * half * half / 3)) * dy


cdef inline void add_zone(Displacement* total, double low, double high, V3 squared,
                          HalfSpace plane) noexcept nogil:
    """Does `add_slices` in three ranges, which end where the plane touches a disc's rim."""
    cdef double up = plane.normal.y, tilt_sq = max(1 - up * up, 0)
    # The rim is touched where tilt²·r² = (offset − up·y)², which is a·y² + 2b·y + c = 0.
    cdef double a = tilt_sq * squared.z - up * up, b = tilt_sq * squared.y / 2 + up * plane.offset
    cdef double c = tilt_sq * squared.x - plane.offset * plane.offset
    cdef double root = sqrt(max(b * b - a * c, 0)), q = -b - (root if b >= 0 else -root)
    if high <= low:
        return
    cdef double first = clamp(q / a, low, high) if a != 0 else low
    cdef double second = clamp(c / q, low, high) if q != 0 else low
    add_slices(total, low, min(first, second), squared, plane)
    add_slices(total, min(first, second), max(first, second), squared, plane)
    add_slices(total, max(first, second), high, squared, plane)


cdef inline Displacement round_displacement(Shape* shape, HalfSpace plane) noexcept nogil:
    """Returns the part of a round shape that is within a half-space, both in the shape's frame."""
    cdef Profile p = profile_of(shape)
    cdef Displacement total
    cdef double cosine = sqrt(1 - p.sine * p.sine), y, r
    cdef double low = p.y[0] + p.radius[0] * p.sine, high = p.y[1] + p.radius[1] * p.sine
    cdef double slope = (p.radius[1] - p.radius[0]) * cosine * inverse_or_zero(high - low)
    total.volume, total.moment, r = 0, zero(), p.radius[0] * cosine - slope * low
    add_zone(&total, low, high, V3(r * r, 2 * r * slope, slope * slope), plane)
    for end in range(0 if p.flat_ends else 2):
        y, r = p.y[end], p.radius[end]
        add_zone(&total, high if end else y - r, y + r if end else low,
                 V3(r * r - y * y, 2 * y, -1), plane)
    return total
