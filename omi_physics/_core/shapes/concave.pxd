# The triangle source: the interface through which collision code reads a concave shape.
#
# Triangles and vertices are known by index, and everything is in the shape's own frame. A new
# concave kind is added to `is_concave` and given a branch in each function here that reads a field
# of the Shape. The collision code, the solvers and the queries then work on it unchanged, provided
# that its bounds, centre, radii, `closed` and `inside_out` are filled in.
from ..base.containers cimport Array, prefetch
from ..maths.linear cimport M3, V3, from_columns
from .bvh cimport Aabb, RayVisitor, bvh_cast_ray, bvh_clearance, bvh_query
from .height_grid cimport (GRID_NEIGHBOURS, GridIndex, corner_sample, grid_bend, grid_cast_ray,
                           grid_clearance, grid_first_triangle, grid_neighbour, grid_normal,
                           grid_opposite_vertex, grid_query, sample_of, sample_position)
from .shape cimport HEIGHT_FIELD, Shape


cdef inline void query_triangles(Shape* shape, const Aabb* box, Array[int]* found) noexcept nogil:
    """Appends the triangles that may overlap the box. It leaves out those with no area."""
    if shape.kind == HEIGHT_FIELD:
        grid_query(&shape.grid, box, found)
    else:
        bvh_query(&shape.bvh, box, found)


cdef inline double triangle_clearance(Shape* shape, const Aabb* box) noexcept nogil:
    """Returns a lower bound, in m, on the distance from the box to any triangle."""
    if shape.kind == HEIGHT_FIELD:
        return grid_clearance(&shape.grid, box)
    return bvh_clearance(&shape.bvh, box)


cdef inline void cast_ray_at_triangles(Shape* shape, V3 start, V3 path, RayVisitor visit,
                                       void* context) noexcept nogil:
    """Visits each triangle that a ray may cross, roughly from the nearest to the farthest."""
    if shape.kind == HEIGHT_FIELD:
        grid_cast_ray(&shape.grid, start, path, visit, context)
    else:
        bvh_cast_ray(&shape.bvh, start, path, visit, context)


cdef inline void prefetch_triangle(Shape* shape, int triangle) noexcept nogil:
    """Asks the processor to load a triangle that is about to be read."""
    if shape.kind != HEIGHT_FIELD:  # whose query has just read the heights
        prefetch(&shape.triangles[triangle])
        prefetch(&shape.triangles[triangle].bend)


cdef inline int first_triangle(Shape* shape) noexcept nogil:
    """Returns the lowest index of a triangle, or -1 for a height field that is all holes."""
    return grid_first_triangle(&shape.grid) if shape.kind == HEIGHT_FIELD else 0


cdef inline int vertex_count(Shape* shape) noexcept nogil:
    if shape.kind == HEIGHT_FIELD:
        return shape.grid.nx * shape.grid.nz
    return shape.vertices.size()


cdef inline V3 vertex_at(Shape* shape, int vertex) noexcept nogil:
    """Returns a vertex's position: the same bits for every triangle that shares it.

    Its y is NaN at a hole in a height field.
    """
    if shape.kind == HEIGHT_FIELD:
        return sample_position(&shape.grid, sample_of(&shape.grid, vertex))
    return shape.vertices[vertex]


cdef inline int neighbour_count(Shape* shape, int vertex) noexcept nogil:
    """Returns how many vertices may share an edge with this one."""
    if shape.kind == HEIGHT_FIELD:
        return GRID_NEIGHBOURS
    return shape.neighbours.start[vertex + 1] - shape.neighbours.start[vertex]


cdef inline int neighbour_at(Shape* shape, int vertex, int i) noexcept nogil:
    """Returns the i-th of the vertices that share an edge with this one; itself if it is absent."""
    if shape.kind == HEIGHT_FIELD:
        return grid_neighbour(&shape.grid, vertex, i)
    return shape.neighbours.entries[shape.neighbours.start[vertex] + i]


cdef inline int corner_vertex(Shape* shape, int triangle, int corner) noexcept nogil:
    """Returns the vertex at corner 0, 1 or 2 of a triangle."""
    cdef GridIndex at
    if shape.kind == HEIGHT_FIELD:
        at = corner_sample(&shape.grid, triangle, corner)
        return at.i * shape.grid.nz + at.k
    return shape.triangles[triangle].corner[corner]


cdef inline int opposite_vertex(Shape* shape, int triangle, int edge) noexcept nogil:
    """Returns the far vertex of the triangle across an edge, or -1 at a boundary.

    Edge k runs from corner k to the next corner.
    """
    if shape.kind == HEIGHT_FIELD:
        return grid_opposite_vertex(&shape.grid, triangle, edge)
    return shape.triangles[triangle].opposite[edge]


cdef inline V3 corner_at(Shape* shape, int triangle, int corner) noexcept nogil:
    """Returns the position of corner 0, 1 or 2 of a triangle."""
    if shape.kind == HEIGHT_FIELD:
        return sample_position(&shape.grid, corner_sample(&shape.grid, triangle, corner))
    return shape.vertices[shape.triangles[triangle].corner[corner]]


cdef inline M3 triangle_corners(Shape* shape, int triangle) noexcept nogil:
    """Returns the positions of a triangle's three corners, as columns."""
    return from_columns(corner_at(shape, triangle, 0), corner_at(shape, triangle, 1),
                        corner_at(shape, triangle, 2))


cdef inline V3 face_normal(Shape* shape, int triangle) noexcept nogil:
    """Returns the unit normal of the side from which the corners run anticlockwise."""
    if shape.kind == HEIGHT_FIELD:
        return grid_normal(&shape.grid, triangle)
    return shape.triangles[triangle].normal


cdef inline double triangle_bend(Shape* shape, int triangle) noexcept nogil:
    """Returns how far from flat the surface is round a triangle, from 0 to 1.

    It is the sine of the largest angle between the triangle's plane and an adjoining triangle, or
    an edge from one of its corners. It is 1 if a corner lies on a boundary. Too large a value only
    costs time, as the triangle then takes the general path in place of the one for smooth ground.
    """
    if shape.kind == HEIGHT_FIELD:
        return grid_bend(&shape.grid, triangle)
    return shape.triangles[triangle].bend
