"""Finds the triangles of a height field, from its samples and a pyramid of their ranges.

Horizontal coordinates here are in cells, from the first sample. Heights are in metres.
"""
from libc.math cimport INFINITY, fabs, isnan, sqrt

from ..maths.linear cimport length, uniform, vmax, vmin
from .bends cimport fold_sine_sq, slope_sine_sq
from .bvh cimport round_outward
from .shape cimport HeightRange, PyramidLevel

cdef enum:
    BLOCK_BITS = 3  # the pyramid's smallest blocks are 8 cells wide

# What a box or a ray is widened by, in cells or metres, so that rounding loses no triangle. The
# second is a fraction of the coordinates of a ray's start.
cdef const double PADDING = 1e-9
cdef const double RELATIVE_PADDING = 1e-14

cdef struct Window:  # a rectangle of cells or of blocks; both corners are included
    GridIndex first, last

cdef struct GridBox:
    V3 low, high

cdef struct Interval:  # of a ray's path, as fractions
    double enter, leave

cdef struct RayAxis:
    double start, path
    double inverse  # of `path`; 0 if the ray does not move along this axis

cdef struct GridRay:
    RayAxis x, y, z
    double padding
    double max_fraction
    RayVisitor visit
    void* context


cdef inline int cell_at(double coordinate, int samples) noexcept nogil:
    """Returns the cell that is nearest to a coordinate, along one axis."""
    return <int>min(coordinate, samples - 2.0) if coordinate > 0 else 0


cdef inline Window cells_under(HeightGrid* grid, const GridBox* box) noexcept nogil:
    return Window(GridIndex(cell_at(box.low.x, grid.nx), cell_at(box.low.z, grid.nz)),
                  GridIndex(cell_at(box.high.x, grid.nx), cell_at(box.high.z, grid.nz)))


cdef inline Window blocks_over(Window cells, int level) noexcept nogil:
    cdef int bits = level + <int>BLOCK_BITS
    return Window(GridIndex(cells.first.i >> bits, cells.first.k >> bits),
                  GridIndex(cells.last.i >> bits, cells.last.k >> bits))


cdef inline Window cells_of_block(Window cells, int level, int i, int k) noexcept nogil:
    """Returns those of the cells that are in a block."""
    cdef int bits = level + <int>BLOCK_BITS
    return Window(GridIndex(max(cells.first.i, i << bits), max(cells.first.k, k << bits)),
                  GridIndex(min(cells.last.i, ((i + 1) << bits) - 1),
                            min(cells.last.k, ((k + 1) << bits) - 1)))


cdef inline int covering_level(Window cells) noexcept nogil:
    """Returns the lowest level at which at most two blocks along each axis cover the cells."""
    cdef int level = 0
    cdef Window blocks = blocks_over(cells, 0)
    while max(blocks.last.i - blocks.first.i, blocks.last.k - blocks.first.k) > 1:
        level += 1
        blocks = blocks_over(cells, level)
    return level


cdef inline HeightRange* block_range(HeightGrid* grid, int level, int i, int k) noexcept nogil:
    return &grid.ranges[grid.levels[level].first + i * grid.levels[level].nz + k]


cdef HeightRange joined_range(HeightGrid* grid, int level, Window blocks) noexcept nogil:
    cdef HeightRange joined = HeightRange(INFINITY, -INFINITY)
    for i in range(blocks.first.i, blocks.last.i + 1):
        for k in range(blocks.first.k, blocks.last.k + 1):
            part = block_range(grid, level, i, k)
            joined = HeightRange(min(joined.low, part.low), max(joined.high, part.high))
    return joined


cdef HeightRange sample_range(HeightGrid* grid, Window cells) noexcept nogil:
    cdef double low = INFINITY, high = -INFINITY, height
    for i in range(cells.first.i, cells.last.i + 2):
        for k in range(cells.first.k, cells.last.k + 2):
            height = grid.rows[i].heights[k]
            low, high = height if height < low else low, height if height > high else high
    if low > high:
        return HeightRange(INFINITY, -INFINITY)
    return HeightRange(round_outward(low, -1), round_outward(high, 1))


cdef void refit_pyramid(HeightGrid* grid, Window changed) noexcept nogil:
    cdef Window every = Window(GridIndex(0, 0), GridIndex(grid.nx - 2, grid.nz - 2)), blocks, cells
    for level in range(grid.levels.size()):
        blocks = blocks_over(changed, level)
        for i in range(blocks.first.i, blocks.last.i + 1):
            for k in range(blocks.first.k, blocks.last.k + 1):
                cells = cells_of_block(every, level, i, k)
                block_range(grid, level, i, k)[0] = (
                    joined_range(grid, level - 1, blocks_over(cells, level - 1)) if level
                    else sample_range(grid, cells))


cdef void lay_out_pyramid(HeightGrid* grid) noexcept nogil:
    cdef PyramidLevel level
    cdef int bits = BLOCK_BITS, count = 0
    while count == 0 or level.nx * level.nz > 1:
        level = PyramidLevel(count, ((grid.nx - 2) >> bits) + 1, ((grid.nz - 2) >> bits) + 1)
        grid.levels.push_back(level)
        count, bits = count + level.nx * level.nz, bits + 1
    grid.ranges.resize(count)


cdef void refit_height_field(Shape* shape, GridIndex first, GridIndex last) noexcept nogil:
    """The centre and the radii follow from the bounds, as a mesh's do."""
    cdef HeightGrid* grid = &shape.grid
    if grid.levels.empty():
        lay_out_pyramid(grid)
    refit_pyramid(grid, Window(GridIndex(max(first.i - 1, 0), max(first.k - 1, 0)),
                               GridIndex(min(last.i, grid.nx - 2), min(last.k, grid.nz - 2))))
    cdef double low = grid.ranges.back().low, high = grid.ranges.back().high
    if low > high:
        low = high = 0
    cdef V3 half = V3(grid.x.back(), (high - low) / 2, grid.z.back())
    shape.half_extents, shape.outer_radius = half, length(half)
    shape.bounds_center = shape.center = V3(0, (low + high) / 2, 0)
    shape.inner_radius = max(min(half.x, half.y, half.z) / 4, 0.001)


cdef inline GridBox box_in_cells(HeightGrid* grid, const Aabb* box) noexcept nogil:
    return GridBox(V3((box.low[0] - grid.x[0]) * grid.cells_per_x - PADDING, box.low[1] - PADDING,
                      (box.low[2] - grid.z[0]) * grid.cells_per_z - PADDING),
                   V3((box.high[0] - grid.x[0]) * grid.cells_per_x + PADDING, box.high[1] + PADDING,
                      (box.high[2] - grid.z[0]) * grid.cells_per_z + PADDING))


cdef inline bint meets_triangle(const GridBox* box, double corner, double along_x, double along_z,
                                double x0, double x1, double z0, double z1) noexcept nogil:
    """Whether a triangle exists, and may meet a box.

    It takes the heights of the right angle and of the other two corners, and the part of the cell
    that is under the box, measured from the right angle.
    """
    cdef double rise_x = along_x - corner, rise_z = along_z - corner
    cdef double low = corner + min(rise_x * x0, rise_x * x1) + min(rise_z * z0, rise_z * z1)
    cdef double high = corner + max(rise_x * x0, rise_x * x1) + max(rise_z * z0, rise_z * z1)
    return ((x0 + z0 <= 1) & (low <= box.high.y) & (high >= box.low.y)  # both false for NaN
            & (min(corner, along_x, along_z) <= box.high.y)
            & (max(corner, along_x, along_z) >= box.low.y))


cdef void query_cells(HeightGrid* grid, const GridBox* box, Window cells,
                      Array[int]* found) noexcept nogil:
    cdef double x0, x1, z0, z1
    cdef int triangle
    for i in range(cells.first.i, cells.last.i + 1):
        near, far = grid.rows[i].heights, grid.rows[i + 1].heights
        x0, x1 = max(box.low.x - i, 0.0), min(box.high.x - i, 1.0)
        for k in range(cells.first.k, cells.last.k + 1):
            z0, z1 = max(box.low.z - k, 0.0), min(box.high.z - k, 1.0)
            triangle = 2 * (i * (grid.nz - 1) + k)
            if meets_triangle(box, near[k], far[k], near[k + 1], x0, x1, z0, z1):
                found.push_back(triangle)
            if meets_triangle(box, far[k + 1], near[k + 1], far[k], 1 - x1, 1 - x0, 1 - z1, 1 - z0):
                found.push_back(triangle + 1)


cdef void query_blocks(HeightGrid* grid, const GridBox* box, Window cells, int level,
                       Array[int]* found) noexcept nogil:
    cdef Window blocks = blocks_over(cells, level)
    for i in range(blocks.first.i, blocks.last.i + 1):
        for k in range(blocks.first.k, blocks.last.k + 1):
            heights = block_range(grid, level, i, k)
            if heights.low > box.high.y or heights.high < box.low.y:
                continue
            if level:
                query_blocks(grid, box, cells_of_block(cells, level, i, k), level - 1, found)
            else:
                query_cells(grid, box, cells_of_block(cells, 0, i, k), found)


cdef void grid_query(HeightGrid* grid, const Aabb* bounds, Array[int]* found) noexcept nogil:
    cdef GridBox box = box_in_cells(grid, bounds)
    cdef Window cells = cells_under(grid, &box)
    if not (box.high.x >= 0 and box.low.x <= grid.nx - 1
            and box.high.z >= 0 and box.low.z <= grid.nz - 1):
        return
    if max(cells.last.i - cells.first.i, cells.last.k - cells.first.k) < 4:
        query_cells(grid, &box, cells, found)
    else:
        query_blocks(grid, &box, cells, covering_level(cells), found)


cdef double grid_clearance(HeightGrid* grid, const Aabb* bounds) noexcept nogil:
    """Each triangle is either beyond some reach sideways, or in the range of the blocks within it.

    The reach doubles for as long as that improves the bound.
    """
    cdef GridBox box = box_in_cells(grid, bounds), wider
    cdef HeightRange heights
    cdef double gap, reach = 2 / max(grid.cells_per_x, grid.cells_per_z)  # m
    cdef double clearance = max(0.0, max(-box.high.x, box.low.x - grid.nx + 1) / grid.cells_per_x,
                                max(-box.high.z, box.low.z - grid.nz + 1) / grid.cells_per_z)
    cdef V3 widening
    for _ in range(grid.levels.size() + <int>BLOCK_BITS):
        widening = V3(reach * grid.cells_per_x, 0, reach * grid.cells_per_z)
        wider = GridBox(box.low - widening, box.high + widening)
        cells = cells_under(grid, &wider)
        level = covering_level(cells)
        heights = joined_range(grid, level, blocks_over(cells, level))
        gap = max(box.low.y - heights.high, heights.low - box.high.y)
        clearance = max(clearance, min(gap, reach))
        if gap <= reach:
            break
        reach *= 2
    return clearance


cdef inline RayAxis ray_axis(double start, double path) noexcept nogil:
    return RayAxis(start, path, 1 / path if fabs(path) > 1e-200 else 0)


cdef inline bint clip(Interval* part, const RayAxis* axis, double low, double high,
                      double padding) noexcept nogil:
    """Keeps the part of a ray that is between two coordinates. Returns whether any is left."""
    low, high = low - padding - axis.start, high + padding - axis.start
    if axis.inverse == 0:
        return low <= 0 <= high and part.enter <= part.leave
    if axis.inverse < 0:
        low, high = high, low
    part.enter = max(part.enter, low * axis.inverse)
    part.leave = min(part.leave, high * axis.inverse)
    return part.enter <= part.leave


cdef inline bint clip_to_cells(Interval* part, GridRay* ray, Window cells,
                               HeightRange* heights) noexcept nogil:
    part.leave = min(part.leave, ray.max_fraction)
    return (clip(part, &ray.y, heights.low, heights.high, ray.padding)
            and clip(part, &ray.x, cells.first.i, cells.last.i + 1, ray.padding)
            and clip(part, &ray.z, cells.first.k, cells.last.k + 1, ray.padding))


cdef inline GridBox ray_bounds(GridRay* ray, Interval part) noexcept nogil:
    cdef V3 start = V3(ray.x.start, ray.y.start, ray.z.start)
    cdef V3 path = V3(ray.x.path, ray.y.path, ray.z.path)
    cdef V3 a = start + path * part.enter, b = start + path * part.leave
    return GridBox(vmin(a, b) - uniform(ray.padding), vmax(a, b) + uniform(ray.padding))


cdef inline int in_ray_order(const RayAxis* axis, int first, int last, int index) noexcept nogil:
    """Reverses the indices from `first` to `last` if the ray runs backwards along the axis."""
    return first + last - index if axis.path < 0 else index


cdef inline void visit_triangle(GridRay* ray, const GridBox* box, int triangle, double a, double b,
                                double c) noexcept nogil:
    if not isnan(a + b + c) and min(a, b, c) <= box.high.y and max(a, b, c) >= box.low.y:
        ray.max_fraction = ray.visit(ray.context, triangle, ray.max_fraction)


cdef void walk_cells(HeightGrid* grid, GridRay* ray, Window cells, Interval whole) noexcept nogil:
    """Visits the triangles of the cells that a ray passes over, row by row."""
    cdef Interval part
    cdef GridBox box
    cdef int i, k, first, last, triangle
    for row in range(cells.first.i, cells.last.i + 1):
        i = in_ray_order(&ray.x, cells.first.i, cells.last.i, row)
        part = Interval(whole.enter, min(whole.leave, ray.max_fraction))
        if not clip(&part, &ray.x, i, i + 1, ray.padding):
            continue
        box = ray_bounds(ray, part)
        first = max(cell_at(box.low.z, grid.nz), cells.first.k)
        last = min(cell_at(box.high.z, grid.nz), cells.last.k)
        near, far = grid.rows[i].heights, grid.rows[i + 1].heights
        for column in range(first, last + 1):
            k = in_ray_order(&ray.z, first, last, column)
            triangle = 2 * (i * (grid.nz - 1) + k)
            visit_triangle(ray, &box, triangle, near[k], near[k + 1], far[k])
            visit_triangle(ray, &box, triangle + 1, far[k + 1], near[k + 1], far[k])


cdef void walk_blocks(HeightGrid* grid, GridRay* ray, Window cells, int level,
                      Interval whole) noexcept nogil:
    """Goes down the pyramid, into the blocks whose range of heights the ray passes through."""
    cdef Window blocks = blocks_over(cells, level), inner
    cdef Interval part
    cdef int i, k
    for row in range(blocks.first.i, blocks.last.i + 1):
        i = in_ray_order(&ray.x, blocks.first.i, blocks.last.i, row)
        for column in range(blocks.first.k, blocks.last.k + 1):
            k = in_ray_order(&ray.z, blocks.first.k, blocks.last.k, column)
            inner, part = cells_of_block(cells, level, i, k), whole
            if not clip_to_cells(&part, ray, inner, block_range(grid, level, i, k)):
                continue
            if level:
                walk_blocks(grid, ray, inner, level - 1, part)
            else:
                walk_cells(grid, ray, inner, part)


cdef void grid_cast_ray(HeightGrid* grid, V3 start, V3 path, RayVisitor visit,
                        void* context) noexcept nogil:
    cdef GridRay ray
    cdef Interval whole = Interval(0, 1)
    cdef Window cells = Window(GridIndex(0, 0), GridIndex(grid.nx - 2, grid.nz - 2))
    ray.x = ray_axis((start.x - grid.x[0]) * grid.cells_per_x, path.x * grid.cells_per_x)
    ray.y = ray_axis(start.y, path.y)
    ray.z = ray_axis((start.z - grid.z[0]) * grid.cells_per_z, path.z * grid.cells_per_z)
    ray.padding = PADDING + RELATIVE_PADDING * (fabs(ray.x.start) + fabs(start.y)
                                                + fabs(ray.z.start))
    ray.max_fraction, ray.visit, ray.context = 1, visit, context
    if not clip_to_cells(&whole, &ray, cells, &grid.ranges.back()):
        return
    cdef GridBox box = ray_bounds(&ray, whole)
    cells = cells_under(grid, &box)
    walk_blocks(grid, &ray, cells, covering_level(cells), whole)


cdef inline bint has_sample(HeightGrid* grid, GridIndex at) noexcept nogil:
    return 0 <= at.i < grid.nx and 0 <= at.k < grid.nz and not isnan(grid.rows[at.i].heights[at.k])


cdef inline GridIndex ring_sample(GridIndex center, int n) noexcept nogil:
    """Returns the n-th of the six samples round one. Each two in a row make a triangle with it."""
    cdef int[6] steps = [1, 1, 0, -1, -1, 0]
    return GridIndex(center.i + steps[(n + 1) % 6], center.k + steps[(n + 5) % 6])


cdef inline GridIndex opposite_sample(HeightGrid* grid, int triangle, int edge) noexcept nogil:
    """Returns the sample across an edge, which makes a parallelogram with the triangle."""
    cdef GridIndex a = corner_sample(grid, triangle, edge)
    cdef GridIndex b = corner_sample(grid, triangle, (edge + 1) % 3)
    cdef GridIndex apex = corner_sample(grid, triangle, (edge + 2) % 3)
    return GridIndex(a.i + b.i - apex.i, a.k + b.k - apex.k)


cdef int grid_first_triangle(HeightGrid* grid) noexcept nogil:
    for triangle in range(2 * (grid.nx - 1) * (grid.nz - 1)):
        if not isnan(grid_normal(grid, triangle).y):
            return triangle
    return -1


cdef int grid_neighbour(HeightGrid* grid, int vertex, int i) noexcept nogil:
    cdef GridIndex center = sample_of(grid, vertex), other = ring_sample(center, i)
    if has_sample(grid, other) and (has_sample(grid, ring_sample(center, i + 1))
                                    or has_sample(grid, ring_sample(center, i + 5))):
        return other.i * grid.nz + other.k
    return vertex


cdef int grid_opposite_vertex(HeightGrid* grid, int triangle, int edge) noexcept nogil:
    cdef GridIndex at = opposite_sample(grid, triangle, edge)
    return at.i * grid.nz + at.k if has_sample(grid, at) else -1


cdef double exact_bend(HeightGrid* grid, int triangle) noexcept nogil:
    cdef double max_sine_sq = 0
    cdef V3 normal = grid_normal(grid, triangle), corner
    cdef GridIndex at, other
    for k in range(3):
        at = corner_sample(grid, triangle, k)
        corner = sample_position(grid, at)
        for n in range(<int>GRID_NEIGHBOURS):
            other = ring_sample(at, n)
            if not has_sample(grid, other):  # the corner is on a boundary
                return 1
            max_sine_sq = max(max_sine_sq,
                              slope_sine_sq(normal, sample_position(grid, other) - corner))
        max_sine_sq = max(max_sine_sq, fold_sine_sq(
            normal, sample_position(grid, corner_sample(grid, triangle, (k + 1) % 3)) - corner,
            sample_position(grid, opposite_sample(grid, triangle, k)) - corner))
    return sqrt(max_sine_sq)


cdef double grid_measure_bend(HeightGrid* grid, int triangle) noexcept nogil:
    """Stores the bend rounded up, which keeps it apart from the 0 of one that is not measured."""
    cdef float bend = min(round_outward(exact_bend(grid, triangle), 1), <float>1)
    store_relaxed(stored_bend(grid, triangle), bend)
    return bend
