# A height field as a source of triangles. `concave.pxd` describes what each function returns.
#
# The sample in row i and column k is vertex i·nz + k. The cell from there to (i + 1, k + 1) is cell
# i·(nz - 1) + k, and the diagonal from (i, k + 1) to (i + 1, k) cuts it into the triangles 2·cell
# and 2·cell + 1. Both face +Y. A triangle that has a corner whose height is NaN does not exist.
from libc.math cimport sqrt

from ..base.containers cimport Array
from ..maths.linear cimport V3
from .bvh cimport Aabb, RayVisitor
from .shape cimport HeightGrid, Shape


cdef extern from * nogil:
    """
    // Threads may fill in the same bend at once. They all write the same value.
    #define load_relaxed(at) ({ float v; __atomic_load(at, &v, __ATOMIC_RELAXED); v; })
    #define store_relaxed(at, x) ({ float v = x; __atomic_store(at, &v, __ATOMIC_RELAXED); })
    """
    float load_relaxed(float* at)
    void store_relaxed(float* at, float value)

cdef enum:
    # Division by a row's length is a multiplication and this shift. It is exact for up to 2¹⁶
    # samples along a side, and 2²⁸ in all.
    RECIPROCAL_BITS = 44
    GRID_NEIGHBOURS = 6  # of a vertex

cdef struct GridIndex:
    int i, k

# Brings the pyramid, and the shape's bounds and radii, up to date after a change of the samples
# from `first` to `last`, both included.
cdef void refit_height_field(Shape* shape, GridIndex first, GridIndex last) noexcept nogil

cdef void grid_query(HeightGrid* grid, const Aabb* box, Array[int]* found) noexcept nogil
cdef double grid_clearance(HeightGrid* grid, const Aabb* box) noexcept nogil
cdef void grid_cast_ray(HeightGrid* grid, V3 start, V3 path, RayVisitor visit,
                        void* context) noexcept nogil
cdef int grid_first_triangle(HeightGrid* grid) noexcept nogil
cdef int grid_neighbour(HeightGrid* grid, int vertex, int i) noexcept nogil
cdef int grid_opposite_vertex(HeightGrid* grid, int triangle, int edge) noexcept nogil
cdef double grid_measure_bend(HeightGrid* grid, int triangle) noexcept nogil


cdef inline GridIndex cell_of(HeightGrid* grid, int triangle) noexcept nogil:
    cdef int cell = triangle >> 1
    cdef int i = <int>((<unsigned long long>cell * grid.cell_reciprocal) >> <int>RECIPROCAL_BITS)
    return GridIndex(i, cell - i * (grid.nz - 1))


cdef inline GridIndex sample_of(HeightGrid* grid, int vertex) noexcept nogil:
    cdef int i = <int>((<unsigned long long>vertex * grid.reciprocal) >> <int>RECIPROCAL_BITS)
    return GridIndex(i, vertex - i * grid.nz)


cdef inline GridIndex corner_sample(HeightGrid* grid, int triangle, int corner) noexcept nogil:
    """Returns a triangle's corner: 0 is its right angle, 1 is along Z from it, and 2 along X."""
    cdef GridIndex cell = cell_of(grid, triangle)
    cdef int second = triangle & 1
    return GridIndex(cell.i + (second ^ <int>(corner == 2)), cell.k + (second ^ <int>(corner == 1)))


cdef inline V3 sample_position(HeightGrid* grid, GridIndex at) noexcept nogil:
    return V3(grid.x[at.i], grid.rows[at.i].heights[at.k], grid.z[at.k])


cdef inline V3 grid_normal(HeightGrid* grid, int triangle) noexcept nogil:
    cdef GridIndex cell = cell_of(grid, triangle)
    cdef int second = triangle & 1
    cdef const double* near = grid.rows[cell.i].heights + cell.k
    cdef const double* far = grid.rows[cell.i + 1].heights + cell.k
    cdef const double* along_z = grid.rows[cell.i + second].heights + cell.k
    cdef double x = (near[second] - far[second]) * grid.cells_per_x
    cdef double z = (along_z[0] - along_z[1]) * grid.cells_per_z
    cdef double y = 1 / sqrt(1 + x * x + z * z)
    return V3(x * y, y, z * y)


cdef inline float* stored_bend(HeightGrid* grid, int triangle) noexcept nogil:
    cdef GridIndex cell = cell_of(grid, triangle)
    return grid.rows[cell.i].bends + 2 * cell.k + (triangle & 1)


cdef inline double grid_bend(HeightGrid* grid, int triangle) noexcept nogil:
    """Measures a bend when it is first asked for, as most triangles are never touched."""
    cdef float bend = load_relaxed(stored_bend(grid, triangle))
    return bend if bend > 0 else grid_measure_bend(grid, triangle)
