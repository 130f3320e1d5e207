"""Builds height fields, and edited copies of them. The callers have checked the arguments.

A geometry never changes, so snapshots and other worlds may share it. An edit makes a new one, which
shares with the old one every row that the edit does not reach.
"""
from libc.math cimport isnan
from libc.string cimport memcpy

import numpy as np

from ..base.containers cimport Array
from ..shapes.height_grid cimport RECIPROCAL_BITS, GridIndex, refit_height_field
from ..shapes.shape cimport HEIGHT_FIELD, HeightGrid, HeightRow, Shape
from .guard cimport guard_module

cdef extern from "<functional>" nogil:
    # A failure is caught here. Unwinding as far as the guard would leak the half-built shape.
    void checked_copy "std::invoke" (void (*copy)(Shape*, Shape*) noexcept nogil, Shape* to,
                                     Shape* source) except +
    void checked_lay_out "std::invoke" (
        void (*lay_out)(Shape*, HeightRow, double, double) noexcept nogil, Shape* shape,
        HeightRow first, double size_x, double size_z) except +


cdef class HeightFieldGeometry(Geometry):
    """An immutable height field, as the engine collides it."""

    @property
    def samples(self):
        return self.shape.grid.nx, self.shape.grid.nz

    @property
    def size(self):
        return 2 * self.shape.half_extents.x, 2 * self.shape.half_extents.z

    def read(self, int i, int k, int rows, int columns):
        """Returns a copy of the heights from sample (i, k) on."""
        heights = np.empty((rows, columns))
        cdef double[:, ::1] view = heights
        for row in range(rows if columns else 0):
            memcpy(&view[row, 0], self.shape.grid.rows[i + row].heights + k,
                   columns * sizeof(double))
        return heights

    def patched(self, int i, int k, const double[:, ::1] patch):
        """Returns a field with these heights from sample (i, k) on; itself if it has them."""
        cdef HeightGrid* grid = &self.shape.grid
        cdef GridIndex first = GridIndex(grid.nx, grid.nz), last = GridIndex(-1, -1)
        cdef int row, column
        for row in range(i, i + patch.shape[0]):
            for column in range(k, k + patch.shape[1]):
                if differs(grid.rows[row].heights[column], patch[row - i, column - k]):
                    first = GridIndex(min(first.i, row), min(first.k, column))
                    last = GridIndex(row, max(last.k, column))
        if last.i < 0:
            return self
        cdef HeightFieldGeometry edited = HeightFieldGeometry()
        checked_copy(copy_shape, &edited.shape, &self.shape)
        edited.owners, edited.unedited = list(self.owners), self.unedited
        edited.changed = [first.i, first.k, last.i, last.k]
        # A triangle's bend depends on the samples next to its corners.
        for row in range(max(first.i - 2, 0), min(last.i + 2, grid.nx)):
            heights = detach_row(edited, row)
            if first.i <= row <= last.i:
                memcpy(heights + k, &patch[row - i, 0], patch.shape[1] * sizeof(double))
        refit_height_field(&edited.shape, first, last)
        return edited

    def edits(self):
        """Returns the vertices whose heights edits have changed, in order, and those heights."""
        cdef HeightGrid* grid = &self.shape.grid
        cdef const double[:, ::1] unedited = self.unedited
        cdef list vertices = [], heights = []
        for i in range(grid.nx):
            for k in range(grid.nz if grid.rows[i].heights != &unedited[i, 0] else 0):
                if differs(grid.rows[i].heights[k], unedited[i, k]):
                    vertices.append(i * grid.nz + k)
                    heights.append(grid.rows[i].heights[k])
        return np.array(vertices, np.int32), np.array(heights, np.float64)

    def __reduce__(self):
        """The edits are kept apart, so that a snapshot's bytes can leave out the rest."""
        vertices, heights = self.edits()
        edits = (vertices, heights) if len(vertices) else ()
        return height_field, (self.unedited, *self.size, *edits)


cdef inline bint differs(double a, double b) noexcept nogil:
    return a != b and not (isnan(a) and isnan(b))


cdef void copy_shape(Shape* to, Shape* source) noexcept nogil:
    to[0] = source[0]


cdef double* detach_row(HeightFieldGeometry field, int index) except NULL:
    """Gives a row memory of its own, with no bend measured, and returns its heights."""
    cdef int count = field.shape.grid.nz
    cdef HeightRow* row = &field.shape.grid.rows[index]
    cdef bytearray memory = bytearray(count * (sizeof(double) + 2 * sizeof(float)))
    cdef double* heights = <double*><char*>memory
    memcpy(heights, row.heights, count * sizeof(double))
    row.heights, row.bends = heights, <float*>(heights + count)
    field.owners[index] = memory
    return heights


cdef void space_evenly(Array[double]* coordinates, int count, double size) noexcept nogil:
    coordinates.resize(count)
    for i in range(count):
        coordinates[0][i] = (i / (count - 1.0) - 0.5) * size


cdef void lay_out(Shape* shape, HeightRow first, double size_x, double size_z) noexcept nogil:
    """Fills in a field whose `nx` and `nz` are set, and whose rows follow `first` in memory."""
    cdef HeightGrid* grid = &shape.grid
    cdef unsigned long long one = 1ULL << <int>RECIPROCAL_BITS
    shape.kind = HEIGHT_FIELD
    grid.reciprocal, grid.cell_reciprocal = one // grid.nz + 1, one // (grid.nz - 1) + 1
    grid.cells_per_x, grid.cells_per_z = (grid.nx - 1) / size_x, (grid.nz - 1) / size_z
    space_evenly(&grid.x, grid.nx, size_x)
    space_evenly(&grid.z, grid.nz, size_z)
    for i in range(grid.nx):
        grid.rows.push_back(HeightRow(first.heights + i * grid.nz, first.bends + 2 * i * grid.nz))
    refit_height_field(shape, GridIndex(0, 0), GridIndex(grid.nx - 1, grid.nz - 1))


def height_field(heights, double size_x, double size_z, vertices=None, edited=None):
    """Returns a height field. It keeps the (nx, nz) array, which it makes read-only.

    The last two arguments are edits to apply, as `edits` returns them.
    """
    cdef const double[:, ::1] view = heights
    cdef HeightFieldGeometry field = HeightFieldGeometry()
    bends = np.zeros(2 * heights.size, np.float32)
    cdef float[::1] bend_view = bends
    heights.flags.writeable = False
    field.unedited, field.owners = heights, [(heights, bends)] * len(heights)
    field.shape.grid.nx, field.shape.grid.nz = heights.shape
    checked_lay_out(lay_out, &field.shape, HeightRow(&view[0, 0], &bend_view[0]), size_x, size_z)
    if vertices is None:
        return field
    patch = np.array(heights)
    np.put(patch, vertices, edited)
    return field.patched(0, 0, patch)


guard_module(globals())
