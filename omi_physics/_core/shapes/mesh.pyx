from ..maths.containers cimport Array
from ..maths.linear cimport V3, lower, squared, upper
from .shape cimport MESH
from .topology cimport area_vector, link_vertices, measure_bounds, measure_outer
from .tree cimport Leaf, box_of, build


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


cdef void find_neighbours(Shape* shape, Array[Leaf]* leaves) noexcept nogil:
    """Winding is ignored, as triangles have two sides; a triangle given twice is no neighbour."""
    cdef Array[int] first, second
    first.assign(shape.ring.entries.size(), -1)
    second.assign(shape.ring.entries.size(), -1)
    shape.closed = True
    for linking in range(2):
        for i in range(leaves.size()):
            triangle = &shape.triangles[leaves[0][i].item]
            for k in range(3):
                edge = edge_between(shape, triangle.corner[k], triangle.corner[(k + 1) % 3])
                apex = triangle.corner[(k + 2) % 3]
                if linking:
                    triangle.across[k] = second[edge] if first[edge] == apex else first[edge]
                    shape.closed &= triangle.across[k] >= 0
                elif first[edge] < 0:
                    first[edge] = apex
                elif first[edge] != apex:
                    second[edge] = apex


cdef void cook_mesh(Shape* shape) noexcept nogil:
    cdef Array[Leaf] leaves
    cdef V3 a, b, c
    shape.kind = MESH
    link_vertices(shape)
    measure_bounds(shape)
    shape.center = shape.middle
    shape.inner = max(min(shape.half.x, shape.half.y, shape.half.z) / 4, 0.001)  # walls are thin
    measure_outer(shape)
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        a, b, c = shape.vertices[corner[0]], shape.vertices[corner[1]], shape.vertices[corner[2]]
        if has_area(shape, corner):
            leaves.push_back(Leaf(box_of(lower(a, lower(b, c)), upper(a, upper(b, c))), t))
    find_neighbours(shape, &leaves)
    build(&shape.tree, leaves.data(), leaves.size())
