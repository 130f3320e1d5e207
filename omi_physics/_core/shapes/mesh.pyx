from libc.math cimport sqrt

from ..maths.cache cimport fetch
from ..maths.containers cimport Array, prefetch
from ..maths.linear cimport V3, cross, dot, lower, squared, unit, upper
from .shape cimport MESH, Triangle
from .topology cimport area_vector, link_vertices, measure_bounds, measure_outer
from .tree cimport Leaf, box_of, build

cdef enum:
    MOST_NEIGHBOURS = 16  # a vertex with more counts as a corner, which keeps cooking linear


cdef bint has_area(Shape* shape, const int* corner) noexcept nogil:
    cdef double longest = 0
    for k in range(3):
        longest = max(longest,
                      squared(shape.vertices[corner[k]] - shape.vertices[corner[(k + 1) % 3]]))
    return squared(area_vector(shape.vertices.data(), corner)) > 1e-18 * longest * longest


cdef int edge_between(Shape* shape, int a, int b) noexcept nogil:
    """The edge's place in the ring table, by bisection: a fan may have very many."""
    cdef int low = shape.ring.start[min(a, b)], high = shape.ring.start[min(a, b) + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if shape.ring.entries[middle] <= max(a, b):
            low = middle
        else:
            high = middle
    return low


cdef inline void fetch_ahead(Shape* shape, Array[Leaf]* leaves, int i) noexcept nogil:
    """Neighbouring triangles may have their vertices far apart in memory."""
    for k in range(3 if i + 16 < leaves.size() else 0):
        vertex = shape.triangles[leaves[0][i + 16].item].corner[k]
        prefetch(&shape.ring.start[vertex])
        fetch(&shape.vertices[vertex], sizeof(V3))
        vertex = shape.triangles[leaves[0][i + 8].item].corner[k]
        prefetch(&shape.ring.entries[shape.ring.start[vertex]])


cdef void find_neighbours(Shape* shape, Array[Leaf]* leaves) noexcept nogil:
    """Winding is ignored, as triangles have two sides; a triangle given twice is no neighbour."""
    cdef Array[int] first, second
    first.assign(shape.ring.entries.size(), -1)
    second.assign(shape.ring.entries.size(), -1)
    shape.closed = True
    for linking in range(2):
        for i in range(leaves.size()):
            triangle = &shape.triangles[leaves[0][i].item]
            fetch_ahead(shape, leaves, i)
            for k in range(3):
                if not linking:  # `across` holds the edge until the second pass
                    triangle.across[k] = edge_between(shape, triangle.corner[k],
                                                      triangle.corner[(k + 1) % 3])
                edge, apex = triangle.across[k], triangle.corner[(k + 2) % 3]
                if linking:
                    triangle.across[k] = second[edge] if first[edge] == apex else first[edge]
                    shape.closed &= triangle.across[k] >= 0
                elif first[edge] < 0:
                    first[edge] = apex
                elif first[edge] != apex:
                    second[edge] = apex


cdef double bend_of(Shape* shape, Triangle* triangle, Array[char]* on_boundary) noexcept nogil:
    cdef double most = 0, height  # the sine, squared
    cdef V3 corner, edge, inward
    for k in range(3):
        vertex = triangle.corner[k]
        first, last = shape.ring.start[vertex], shape.ring.start[vertex + 1]
        if on_boundary[0][vertex] or last - first > MOST_NEIGHBOURS:
            return 1
        corner = shape.vertices[vertex]
        for i in range(first, last):
            edge = shape.vertices[shape.ring.entries[i]] - corner
            height = dot(edge, triangle.normal)
            if height * height > most * squared(edge):
                most = height * height / squared(edge)
        inward = unit(cross(triangle.normal, shape.vertices[triangle.corner[(k + 1) % 3]] - corner))
        edge = shape.vertices[triangle.across[k]] - corner
        height = dot(edge, triangle.normal)
        if dot(edge, inward) >= 0:  # folded back
            return 1
        most = max(most, height * height / squared(V3(height, dot(edge, inward), 0)))
    return sqrt(most)


cdef void measure_bends(Shape* shape, Array[Leaf]* leaves) noexcept nogil:
    cdef Array[char] on_boundary
    on_boundary.assign(shape.vertices.size(), False)
    for i in range(leaves.size()):
        triangle = &shape.triangles[leaves[0][i].item]
        triangle.normal = unit(area_vector(shape.vertices.data(), triangle.corner))
        for k in range(3):
            if triangle.across[k] < 0:
                on_boundary[triangle.corner[k]] = on_boundary[triangle.corner[(k + 1) % 3]] = True
    for i in range(leaves.size()):
        triangle = &shape.triangles[leaves[0][i].item]
        fetch_ahead(shape, leaves, i)
        triangle.bend = bend_of(shape, triangle, &on_boundary)


cdef void cook_mesh(Shape* shape) noexcept nogil:
    cdef Array[Leaf] leaves
    cdef Leaf leaf
    cdef V3 a, b, c
    cdef double volume = 0
    shape.kind = MESH
    link_vertices(shape)
    measure_bounds(shape)
    shape.center = shape.middle
    shape.inner = max(min(shape.half.x, shape.half.y, shape.half.z) / 4, 0.001)  # walls are thin
    measure_outer(shape)
    leaves.reserve(shape.triangles.size())
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        a, b, c = shape.vertices[corner[0]], shape.vertices[corner[1]], shape.vertices[corner[2]]
        if has_area(shape, corner):
            leaf.box, leaf.item = box_of(lower(a, lower(b, c)), upper(a, upper(b, c))), t
            leaves.push_back(leaf)
    find_neighbours(shape, &leaves)
    measure_bends(shape, &leaves)
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        volume += dot(area_vector(shape.vertices.data(), corner),
                      shape.vertices[corner[0]] - shape.middle)
    shape.inside_out = volume < 0
    build(&shape.tree, leaves.data(), leaves.size())
