"""Builds a triangle mesh shape: welding, adjacency for the internal edge tests, and the BVH.

`leaves` lists the triangles that have an area. Only they get a normal, opposite vertices and a
bend.
"""
from libc.math cimport sqrt

from ..base.containers cimport Array, Key, key_low, make_key, sort
from ..maths.linear cimport V3, dot, is_zero, length_sq, unit, vmax, vmin
from .bends cimport fold_sine_sq, slope_sine_sq
from .bvh cimport BvhLeaf, bvh_build, make_aabb
from .shape cimport MESH, Adjacency, Triangle
from .topology cimport area_vector, find_vertex_neighbours, measure_bounds, measure_outer_radius

cdef enum:
    MAX_NEIGHBOURS = 16  # a vertex with more gives a bend of 1, which keeps the build linear


cdef bint has_area(Shape* shape, const int* corner) noexcept nogil:
    """Whether a triangle's height is over 1e-9 of its longest side, so that it has a normal."""
    cdef double longest_sq = 0
    for k in range(3):
        longest_sq = max(longest_sq,
                         length_sq(shape.vertices[corner[k]] - shape.vertices[corner[(k + 1) % 3]]))
    return length_sq(area_vector(shape.vertices.data(), corner)) > 1e-18 * longest_sq * longest_sq


cdef int edge_index(Shape* shape, int a, int b) noexcept nogil:
    """Returns a unique index for the edge between two vertices: its place in `neighbours.entries`.

    It bisects the lower vertex's sorted list, as the hub of a fan may have very many neighbours.
    """
    cdef int low = shape.neighbours.start[min(a, b)], high = shape.neighbours.start[min(a, b) + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if shape.neighbours.entries[middle] <= max(a, b):
            low = middle
        else:
            high = middle
    return low


cdef void find_opposite_vertices(Shape* shape, Array[BvhLeaf]* leaves) noexcept nogil:
    """Finds the far vertex of the triangle across each edge, and whether the mesh is closed.

    A first pass records two far vertices for each edge, and a second gives each triangle the one
    that is not its own. Winding is ignored, as triangles are two-sided. A triangle that is given
    twice is not its own neighbour.
    """
    cdef Array[int] first, second  # by edge: the far vertices of two triangles that have it
    cdef Array[int] edges  # three for each leaf
    edges.resize(3 * leaves.size())
    first.assign(shape.neighbours.entries.size(), -1)
    second.assign(shape.neighbours.entries.size(), -1)
    shape.closed = True
    for linking in range(2):
        for i in range(leaves.size()):
            triangle = &shape.triangles[leaves[0][i].item]
            for k in range(3):
                if not linking:
                    edges[3 * i + k] = edge_index(shape, triangle.corner[k],
                                                  triangle.corner[(k + 1) % 3])
                edge, apex = edges[3 * i + k], triangle.corner[(k + 2) % 3]
                if linking:
                    triangle.opposite[k] = second[edge] if first[edge] == apex else first[edge]
                    shape.closed &= triangle.opposite[k] >= 0
                elif first[edge] < 0:
                    first[edge] = apex
                elif first[edge] != apex:
                    second[edge] = apex


cdef double measure_bend(Shape* shape, Triangle* triangle, Array[char]* on_boundary) noexcept nogil:
    """Returns a triangle's bend, as `concave.triangle_bend` defines it."""
    cdef double max_sine_sq = 0
    cdef V3 corner, edge
    for k in range(3):
        vertex = triangle.corner[k]
        first, last = shape.neighbours.start[vertex], shape.neighbours.start[vertex + 1]
        if on_boundary[0][vertex] or last - first > MAX_NEIGHBOURS:
            return 1
        corner = shape.vertices[vertex]
        for i in range(first, last):
            edge = shape.vertices[shape.neighbours.entries[i]] - corner
            max_sine_sq = max(max_sine_sq, slope_sine_sq(triangle.normal, edge))
        edge = shape.vertices[triangle.corner[(k + 1) % 3]] - corner
        max_sine_sq = max(max_sine_sq, fold_sine_sq(triangle.normal, edge,
                                                    shape.vertices[triangle.opposite[k]] - corner))
    return sqrt(max_sine_sq)


cdef void measure_bends(Shape* shape, Array[BvhLeaf]* leaves) noexcept nogil:
    """Sets each triangle's normal and bend."""
    cdef Array[char] on_boundary
    on_boundary.assign(shape.vertices.size(), False)
    for i in range(leaves.size()):
        triangle = &shape.triangles[leaves[0][i].item]
        triangle.normal = unit(area_vector(shape.vertices.data(), triangle.corner))
        for k in range(3):
            if triangle.opposite[k] < 0:
                on_boundary[triangle.corner[k]] = on_boundary[triangle.corner[(k + 1) % 3]] = True
    for i in range(leaves.size()):
        triangle = &shape.triangles[leaves[0][i].item]
        triangle.bend = measure_bend(shape, triangle, &on_boundary)


cdef void weld(Shape* shape, const Py_ssize_t* order, Array[int]* kept,
               Array[int]* new_index) noexcept nogil:
    """Points each triangle's corner at the first of a run of equal vertices in `order`.

    `kept` gets those first vertices, and `new_index` gets each vertex's position in `kept`.
    """
    new_index.resize(shape.vertices.size())
    kept.reserve(shape.vertices.size())
    for i in range(shape.vertices.size()):
        if i == 0 or not is_zero(shape.vertices[order[i]] - shape.vertices[kept.back()]):
            kept.push_back(order[i])
        new_index[0][order[i]] = kept.size() - 1
    for t in range(shape.triangles.size() if kept.size() < new_index.size() else 0):
        for k in range(3):
            shape.triangles[t].corner[k] = kept[0][new_index[0][shape.triangles[t].corner[k]]]


cdef void sort_neighbours(Shape* shape, const int* new_index) noexcept nogil:
    """Sorts each vertex's neighbours by the indices that `renumber` will give them."""
    cdef Array[Key] keys
    for v in range(shape.vertices.size()):
        neighbours = shape.neighbours.entries.data() + shape.neighbours.start[v]
        keys.resize(shape.neighbours.start[v + 1] - shape.neighbours.start[v])
        for i in range(keys.size()):
            keys[i] = make_key(new_index[neighbours[i]], neighbours[i])
        sort(keys.data(), keys.data() + keys.size())
        for i in range(keys.size()):
            neighbours[i] = key_low(keys[i])


cdef void renumber(Shape* shape, Array[int]* kept, const int* new_index) noexcept nogil:
    """Removes all but the kept vertices, and replaces every vertex index by its new one."""
    cdef Array[V3] vertices
    cdef Adjacency neighbours
    vertices.reserve(kept.size())
    neighbours.start.assign(1, 0)
    neighbours.entries.reserve(shape.neighbours.entries.size())
    for i in range(shape.neighbours.entries.size()):
        shape.neighbours.entries[i] = new_index[shape.neighbours.entries[i]]
    for v in range(kept.size()):
        old = kept[0][v]
        vertices.push_back(shape.vertices[old])
        for i in range(shape.neighbours.start[old], shape.neighbours.start[old + 1]):
            neighbours.entries.push_back(shape.neighbours.entries[i])
        neighbours.start.push_back(neighbours.entries.size())
    shape.vertices.swap(vertices)
    shape.neighbours.start.swap(neighbours.start)
    shape.neighbours.entries.swap(neighbours.entries)
    for t in range(shape.triangles.size()):
        triangle = &shape.triangles[t]
        for k in range(3):
            triangle.corner[k] = new_index[triangle.corner[k]]
            if triangle.opposite[k] >= 0:
                triangle.opposite[k] = new_index[triangle.opposite[k]]


cdef void build_mesh(Shape* shape, const Py_ssize_t* order) noexcept nogil:
    """Renumbers last, because in a file's own order a triangle's vertices lie close in memory."""
    cdef Array[int] kept, new_index
    cdef Array[BvhLeaf] leaves
    cdef BvhLeaf leaf
    cdef V3 a, b, c
    cdef double volume = 0
    shape.kind = MESH
    weld(shape, order, &kept, &new_index)
    shape.neighbours.entries.reserve(3 * shape.triangles.size() + kept.size())
    find_vertex_neighbours(shape)
    measure_bounds(shape)
    shape.center = shape.bounds_center
    # A mesh has no true inner radius. Its walls may be thin, so this is well under its half
    # extents.
    shape.inner_radius = max(min(shape.half_extents.x, shape.half_extents.y,
                                 shape.half_extents.z) / 4, 0.001)
    measure_outer_radius(shape)
    leaves.reserve(shape.triangles.size())
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        a, b, c = shape.vertices[corner[0]], shape.vertices[corner[1]], shape.vertices[corner[2]]
        if has_area(shape, corner):
            leaf.box, leaf.item = make_aabb(vmin(a, vmin(b, c)), vmax(a, vmax(b, c))), t
            leaves.push_back(leaf)
    find_opposite_vertices(shape, &leaves)
    sort_neighbours(shape, new_index.data())
    measure_bends(shape, &leaves)
    # The sign of the enclosed volume tells which way the triangles face.
    for t in range(shape.triangles.size()):
        corner = &shape.triangles[t].corner[0]
        volume += dot(area_vector(shape.vertices.data(), corner),
                      shape.vertices[corner[0]] - shape.bounds_center)
    shape.inside_out = volume < 0
    renumber(shape, &kept, new_index.data())
    shape.bvh.nodes.reserve(leaves.size() // 3 + 1)
    bvh_build(&shape.bvh, leaves.data(), leaves.size())
