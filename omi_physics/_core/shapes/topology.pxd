from ..maths.containers cimport Array, Key, high_of, low_of, sort_ints, sort_unique
from ..maths.linear cimport V3, cross, length, lower, upper
from .shape cimport Adjacency, Shape


cdef inline void fill_adjacency(Adjacency* table, Array[Key]* links, int vertices) noexcept nogil:
    """From (vertex, entry) keys in any order."""
    sort_unique(links)
    table.start.assign(vertices + 1, 0)
    table.entries.resize(links.size())
    for i in range(links.size()):
        table.start[high_of(links[0][i]) + 1] += 1
        table.entries[i] = low_of(links[0][i])
    for v in range(vertices):
        table.start[v + 1] += table.start[v]


cdef inline void link_vertices(Shape* shape) noexcept nogil:
    """Deals the edges out to their vertices, so that only each vertex's few need sorting."""
    cdef Array[int] ends, dealt
    cdef int first = 0
    ends.assign(shape.vertices.size() + 1, 0)
    for t in range(shape.triangles.size()):
        for k in range(3):
            ends[shape.triangles[t].corner[k] + 1] += 2
    for v in range(shape.vertices.size()):
        ends[v + 1] += ends[v]
    dealt.resize(ends.back())
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        for k in range(3):
            at = ends[corner[k]]
            dealt[at], dealt[at + 1] = corner[(k + 1) % 3], corner[(k + 2) % 3]
            ends[corner[k]] = at + 2
    shape.ring.start.assign(1, 0)
    shape.ring.entries.clear()
    for v in range(shape.vertices.size()):
        sort_ints(dealt.data() + first, dealt.data() + ends[v])
        for i in range(first, ends[v]):
            if i == first or dealt[i] != dealt[i - 1]:
                shape.ring.entries.push_back(dealt[i])
        shape.ring.start.push_back(shape.ring.entries.size())
        first = ends[v]


cdef inline V3 area_vector(const V3* vertices, const int* corner) noexcept nogil:
    """Along the triangle's normal, and twice its area long."""
    cdef V3 a = vertices[corner[0]], b = vertices[corner[1]], c = vertices[corner[2]]
    return cross(b - a, c - a)


cdef inline void measure_bounds(Shape* shape) noexcept nogil:
    cdef V3 low = shape.vertices[0], high = low
    for v in range(shape.vertices.size()):
        low, high = lower(low, shape.vertices[v]), upper(high, shape.vertices[v])
    shape.middle, shape.half = (low + high) * 0.5, (high - low) * 0.5


cdef inline void measure_outer(Shape* shape) noexcept nogil:
    for v in range(shape.vertices.size()):
        shape.outer = max(shape.outer, length(shape.vertices[v] - shape.center))
