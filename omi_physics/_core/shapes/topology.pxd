from ..maths.containers cimport Array, Key, high_of, key_of, low_of, sort_unique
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
    cdef Array[Key] links
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        for k in range(3):
            links.push_back(key_of(corner[k], corner[(k + 1) % 3]))
            links.push_back(key_of(corner[(k + 1) % 3], corner[k]))
    fill_adjacency(&shape.ring, &links, shape.vertices.size())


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
