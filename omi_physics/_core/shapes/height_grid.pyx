"""Finds the triangles of a height field."""
cdef void refit_height_field(Shape* shape, GridIndex first, GridIndex last) noexcept nogil:
    pass
cdef void grid_query(HeightGrid* grid, const Aabb* box, Array[int]* found) noexcept nogil:
    pass
cdef double grid_clearance(HeightGrid* grid, const Aabb* box) noexcept nogil:
    return 0
cdef void grid_cast_ray(HeightGrid* grid, V3 start, V3 path, RayVisitor visit,
                        void* context) noexcept nogil:
    pass
cdef int grid_first_triangle(HeightGrid* grid) noexcept nogil:
    return -1
cdef int grid_neighbour(HeightGrid* grid, int vertex, int i) noexcept nogil:
    return vertex
cdef int grid_opposite_vertex(HeightGrid* grid, int triangle, int edge) noexcept nogil:
    return -1
cdef double grid_measure_bend(HeightGrid* grid, int triangle) noexcept nogil:
    return 1
