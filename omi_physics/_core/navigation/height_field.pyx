"""Samples where an upright capsule can be, and links the places between which it can move.

As in Mononen's Recast, each cell of the plan has a column of free spaces, here called nodes. The
cells are the leaves of a quadtree, so that plain floor and empty space cost almost nothing. The
first node of each column is the void below everything, whose floor is at minus infinity.
"""
from cpython.buffer cimport PyBuffer_FillInfo
from libc.math cimport INFINITY, fabs, floor, sqrt

import numpy as np

from ..api.guard cimport guard_module
from ..base.containers cimport Array
from ..maths.linear cimport V3, cross, dot, unit
from .columns cimport Span, Triangle, find_column, side_of

cdef const int UNEVEN_CELL = 8  # the side, in smallest cells, of the largest cell on uneven ground
cdef const double UNEVENNESS = 0.25  # how far, in smallest cells, such ground may leave a plane
cdef const double STEP_SLOP = 0.005  # m by which the controller may exceed its step height

cdef struct Node:
    double x, y, z  # the capsule's feet, at the middle of the cell
    double top  # how high the feet can rise
    double touch  # the height of the point that it rests on
    float slope_x, slope_z, side
    int body, column
    char stands  # it rests on a floor, or on the edge of one
    char level  # the contact itself is level enough to stand on
    char on_face
    char border  # the cell is at the end of the field
    char walled, brink  # next to it is something that it cannot climb; a drop of more than a step

NODE = np.dtype([
    ("position", "f8", 3), ("top", "f8"), ("touch", "f8"), ("slope", "f4", 2), ("side", "f4"),
    ("body", "i4"), ("column", "i4"), ("stands", "?"), ("level", "?"), ("on_face", "?"),
    ("border", "?"), ("walled", "?"), ("brink", "?")], align=True)

cdef struct Cell:
    int i, j, side  # in smallest cells
    int children  # the first of four, or -1
    int first, count  # its nodes; none if it is divided, or outside the field


cdef class Block:
    """Owns either nodes or links, and lends their bytes to NumPy, as a copy would be large."""

    cdef Array[Node] nodes
    cdef Array[int] links

    def __getbuffer__(self, Py_buffer* view, int flags):
        if self.links.empty():
            PyBuffer_FillInfo(view, self, self.nodes.data(), self.nodes.size() * sizeof(Node),
                              False, flags)
        else:
            PyBuffer_FillInfo(view, self, self.links.data(), self.links.size() * sizeof(int),
                              False, flags)


cdef inline bint is_near_edge(V3 a, V3 b, double x, double z, double reach) noexcept nogil:
    """Whether an edge, seen from above, enters the square of half side `reach` round a point."""
    return (min(a.x, b.x) <= x + reach and max(a.x, b.x) >= x - reach
            and min(a.z, b.z) <= z + reach and max(a.z, b.z) >= z - reach
            and fabs(side_of(a, b, x, z)) <= reach * (fabs(b.x - a.x) + fabs(b.z - a.z)))


cdef inline int crease_near(const Triangle* t, double x, double z, double reach) noexcept nogil:
    """Returns the sharpest crease of a triangle within a square, or -1 if it is wholly outside."""
    cdef int sharpest = -1, inside = 0
    for k in range(3):
        a, b = t.corners[k], t.corners[(k + 1) % 3]
        if is_near_edge(a, b, x, z, reach):
            sharpest = max(sharpest, t.creases[k])
        inside += (side_of(a, b, x, z) > 0) == t.faces_up
    return 0 if sharpest < 0 and inside == 3 and t.normal.y > 1e-6 else sharpest


cdef inline double rise_to(const Node* node, double x, double z) noexcept nogil:
    return node.slope_x * (x - node.x) + node.slope_z * (z - node.z)


cdef class HeightField:
    """The free spaces of one capsule among triangles, within a rectangle of the plan."""

    cdef Array[Triangle] triangles
    cdef Array[Cell] cells
    cdef Array[Node] nodes
    cdef Array[int] chosen  # a stack of the triangles near each cell that is being divided
    cdef Array[int] links
    cdef Array[Span] spans, corner
    cdef double x, z, cell, radius, height, step, cosine
    cdef int width, depth, most

    def __init__(self, double radius, double height, double step, double cosine, double cell):
        """`cosine` is that of the steepest floor, and `cell` the side of the smallest cells."""
        self.radius, self.height, self.step, self.cosine = radius, height, step, cosine
        self.cell = cell

    def build(self, const double[:, :, ::1] corners, const int[:, ::1] neighbours,
              const int[:, ::1] owners, low, high, int most):
        """Returns the nodes and the (N, 2) links, or None if there would be over `most` nodes.

        `neighbours` has the triangle beyond each edge, or -1. `owners` has each triangle's piece,
        body and enclosure. `low` and `high` are the rectangle's corners, as X and Z.
        """
        cdef int side = 1
        self.x, self.z, self.most = low[0], low[1], most
        self.width = <int>((high[0] - low[0]) / self.cell) + 1
        self.depth = <int>((high[1] - low[1]) / self.cell) + 1
        while side < max(self.width, self.depth):
            side *= 2
        self.load(corners, neighbours, owners)
        # Pages that are reserved and never used cost nothing, and growing would copy them.
        self.nodes.reserve(<size_t>min(<double>most, 3.0 * self.width * self.depth))
        self.cells.push_back(Cell(0, 0, side, -1, 0, 0))
        if not self.divide(0, 0, self.chosen.size()):
            return None
        self.links.reserve(2 * 9 * <size_t>self.nodes.size())  # most nodes have eight links
        for index in range(self.cells.size()):
            if self.cells[index].count:
                self.link_cell(&self.cells[index])
        cdef Array[Triangle] no_triangles
        cdef Block nodes = Block(), links = Block()
        self.triangles.swap(no_triangles)
        self.nodes.swap(nodes.nodes)
        self.links.swap(links.links)
        return np.frombuffer(nodes, NODE), np.frombuffer(links, np.int32).reshape(-1, 2)

    def columns_at(self, const double[:, ::1] points):
        """Returns the first node and the number of nodes of the column at each point."""
        result = np.zeros((2, points.shape[0]), np.int32)
        cdef int[:, ::1] found = result
        cdef Cell* cell
        cdef double i, j
        for k in range(points.shape[0]):
            i = floor((points[k, 0] - self.x) / self.cell)
            j = floor((points[k, 2] - self.z) / self.cell)
            if 0 <= i < self.cells[0].side and 0 <= j < self.cells[0].side:
                cell = self.cell_at(<int>i, <int>j)
                found[0, k], found[1, k] = cell.first, cell.count
        return result

    cdef void load(self, const double[:, :, ::1] corners, const int[:, ::1] neighbours,
                   const int[:, ::1] owners) noexcept:
        cdef Triangle* t
        cdef Triangle* other
        self.triangles.resize(corners.shape[0])
        for i in range(corners.shape[0]):
            t = &self.triangles[i]
            for k in range(3):
                t.corners[k] = V3(corners[i, k, 0], corners[i, k, 1], corners[i, k, 2])
            t.normal = unit(cross(t.corners[1] - t.corners[0], t.corners[2] - t.corners[0]))
            t.faces_up = t.normal.y > 0
            if not t.faces_up:
                t.normal = -t.normal
            t.gentle = t.normal.y >= self.cosine
            t.piece, t.body, t.enclosure = owners[i, 0], owners[i, 1], owners[i, 2]
            self.chosen.push_back(i)
        for i in range(corners.shape[0]):
            t = &self.triangles[i]
            for k in range(3):
                other = &self.triangles[neighbours[i, k]] if neighbours[i, k] >= 0 else NULL
                if other == NULL or other.faces_up != t.faces_up or t.normal.y <= 1e-6:
                    t.creases[k] = 2
                elif dot(t.normal, other.normal) > 1 - 1e-12:
                    t.creases[k] = 0
                else:
                    t.creases[k] = 1 if t.gentle and other.gentle else 2

    cdef bint divide(self, int index, int begin, int end) noexcept:
        """Fills a cell, from its parent's triangles in `chosen`. False if there are too many nodes.
        """
        cdef Cell cell = self.cells[index]
        cdef double half = cell.side * self.cell / 2
        cdef double x = self.x + cell.i * self.cell + half, z = self.z + cell.j * self.cell + half
        cdef int sharpest = 0, crease, triangle, first, side = cell.side // 2
        if cell.i >= self.width or cell.j >= self.depth:
            return True
        for k in range(begin, end):
            triangle = self.chosen[k]
            crease = crease_near(&self.triangles[triangle], x, z,
                                 self.radius + (half if side else 0))
            if crease >= 0:
                self.chosen.push_back(triangle)
                sharpest = max(sharpest, crease)
        begin, end = end, self.chosen.size()
        cdef bint fits = cell.i + cell.side <= self.width and cell.j + cell.side <= self.depth
        cdef bint plain = sharpest == 0 or sharpest == 1 and cell.side <= UNEVEN_CELL
        if not ((side == 0 or plain and (fits or begin == end)) and self.fill(index, x, z, begin)):
            first = self.cells[index].children = self.cells.size()
            for k in range(4):
                self.cells.push_back(Cell(cell.i + k % 2 * side, cell.j + k // 2 * side, side,
                                          -1, 0, 0))
            for k in range(4):
                if not self.divide(first + k, begin, end):
                    return False
        self.chosen.resize(begin)
        return self.nodes.size() <= self.most

    cdef void sample(self, double x, double z, int begin, Array[Span]* spans) noexcept:
        find_column(self.triangles.data(), self.chosen.data() + begin, self.chosen.size() - begin,
                    x, z, self.radius, self.height, spans)

    cdef bint fill(self, int index, double x, double z, int begin) noexcept:
        """Gives a cell its nodes. Returns False, with none, if one column cannot stand for it."""
        cdef Node node
        cdef int first = self.nodes.size()
        cdef double up
        self.sample(x, z, begin, &self.spans)
        node.x, node.z, node.side, node.column = x, z, self.cells[index].side * self.cell, first
        node.y = node.touch = -INFINITY
        node.slope_x = node.slope_z = 0
        node.stands = node.level = node.on_face = node.border = node.walled = node.brink = False
        node.body = -1
        for k in range(self.spans.size()):
            span = &self.spans[k]
            node.top = span.low
            self.nodes.push_back(node)
            node.y, node.touch, node.on_face = span.high, span.touch.y, span.on_face
            node.body = self.triangles[span.triangle].body
            up = span.high + self.radius - span.touch.y
            node.level = up >= self.cosine * self.radius
            node.stands = node.level or span.gentle
            node.slope_x = node.slope_z = 0
            if node.level or span.on_face and self.cells[index].side > 1:
                node.slope_x, node.slope_z = (span.touch.x - x) / up, (span.touch.z - z) / up
        node.top = INFINITY
        self.nodes.push_back(node)
        if self.cells[index].side > 1 and not self.holds_at_corners(&self.nodes[first], begin):
            self.nodes.resize(first)
            return False
        self.cells[index].first, self.cells[index].count = first, self.nodes.size() - first
        return True

    cdef bint holds_at_corners(self, Node* column, int begin) noexcept:
        """Whether a column's floors extend to its cell's corners. It keeps the least headroom."""
        cdef double x, z, rise
        for k in range(4):
            x, z = column.x + (k % 2 - 0.5) * column.side, column.z + (k // 2 - 0.5) * column.side
            self.sample(x, z, begin, &self.corner)
            if self.corner.size() != self.spans.size():
                return False
            for n in range(self.corner.size()):
                rise = rise_to(&column[n + 1], x, z)
                if (fabs(column[n + 1].y + rise - self.corner[n].high) > UNEVENNESS * self.cell
                        or self.corner[n].gentle != self.spans[n].gentle):
                    return False
                column[n].top = min(column[n].top, self.corner[n].low - rise_to(&column[n], x, z))
        return True

    cdef Cell* cell_at(self, int i, int j) noexcept:
        cdef Cell* cell = &self.cells[0]
        cdef int half
        while cell.children >= 0:
            half = cell.side >> 1
            cell = &self.cells[cell.children + (i & half != 0) + 2 * (j & half != 0)]
        return cell

    cdef void link_cell(self, Cell* cell) noexcept:
        """Links a cell to all that touch its sides and its corners."""
        cdef int along, beyond
        for k in range(4):
            self.link_towards(cell, cell.i - 1 + k % 2 * (cell.side + 1),
                              cell.j - 1 + k // 2 * (cell.side + 1))
            along, beyond = 0, -1 + k % 2 * (cell.side + 1)
            while along < cell.side:
                along += (self.link_towards(cell, cell.i + along, cell.j + beyond) if k < 2
                          else self.link_towards(cell, cell.i + beyond, cell.j + along))

    cdef int link_towards(self, Cell* cell, int i, int j) noexcept:
        """Links a cell to the one at (i, j), and returns that one's side."""
        cdef bint within = 0 <= i < self.cells[0].side and 0 <= j < self.cells[0].side
        cdef Cell* other = self.cell_at(i, j) if within else NULL
        if other == NULL or other.count == 0:
            self.nodes[cell.first].border = True
            return other.side if other else cell.side
        # The middle of the boundary that they share.
        cdef double x = self.x + self.cell / 2 * (
            max(cell.i, other.i) + min(cell.i + cell.side, other.i + other.side))
        cdef double z = self.z + self.cell / 2 * (
            max(cell.j, other.j) + min(cell.j + cell.side, other.j + other.side))
        self.links.push_back(cell.first)
        self.links.push_back(other.first)
        for a in range(cell.first + 1, cell.first + cell.count):
            b = self.destination(&self.nodes[a], other, x, z)
            if b < 0:
                self.nodes[a].walled = True
            else:
                self.links.push_back(a)
                self.links.push_back(b)
                if self.nodes[b].touch + rise_to(&self.nodes[b], x, z) < (
                        self.nodes[a].touch + rise_to(&self.nodes[a], x, z)
                        - max(self.step, self.radius) - STEP_SLOP):
                    self.nodes[a].brink = True
        return other.side

    cdef int destination(self, const Node* a, const Cell* cell, double x, double z) noexcept:
        """Returns the node of a cell that the capsule comes to from `a` by way of (x, z), or -1."""
        cdef double lift_a = rise_to(a, x, z), lift_b, rise, allowed, jump
        cdef const Node* b
        for index in range(cell.first + cell.count - 1, cell.first - 1, -1):
            b = &self.nodes[index]
            lift_b = rise_to(b, x, z)
            if max(a.y + lift_a, b.y + lift_b) > min(a.top + lift_a, b.top + lift_b):
                continue
            # The point of contact follows the capsule along a face, but stays on an edge.
            rise = b.touch + lift_b * b.on_face - a.touch - lift_a * a.on_face
            allowed = self.step + STEP_SLOP
            if a.level and b.level:  # the slope changes somewhere between the two samples
                jump = b.y + lift_b - a.y - lift_a - self.cell * sqrt(
                    (a.slope_x - b.slope_x) ** 2 + (a.slope_z - b.slope_z) ** 2)
                if b.on_face or jump <= STEP_SLOP:  # else it hangs below the edge of a step
                    rise = min(rise, jump)
            elif not a.stands and b.stands:  # over the bevel of a step
                allowed = min(allowed, self.cell)
            elif not a.stands:  # it can only slide down
                rise, allowed = b.y - a.y, -self.cell / 2
            if rise <= allowed:
                return index
        return -1


guard_module(globals())
