# A collision shape in its own frame: immutable, and shared by every collider that uses it.
#
# One struct serves all kinds. A convex shape is a core plus a radius: it holds every point within
# `radius` of the core. A sphere's core is a point and an untapered capsule's is a segment. Boxes,
# hulls and cylinders are their own cores.
from ..base.containers cimport Array
from ..maths.linear cimport V3
from .bvh cimport Bvh


# Capsules and cylinders lie along Y, and may taper. A PLANE is the half-space y ≤ 0. No Shape is a
# TRIANGLE: that is the kind of a PosedShape for one triangle of a concave shape.
cdef enum ShapeKind:
    SPHERE, CAPSULE, BOX, HULL, CYLINDER, TRIANGLE, PLANE, MESH, HEIGHT_FIELD

cdef enum:
    # A hull's face is thinned to this many vertices for clipping. The support function uses all.
    MAX_FACE_VERTICES = 32

cdef struct HullFace:  # a convex polygon in the plane normal·x = offset
    V3 normal  # unit, outward
    double offset  # m
    int first, count  # its run of `face_vertices`, anticlockwise seen from outside

cdef struct Triangle:
    int corner[3]  # vertex indices
    # The rest is for meshes only. `concave.pxd` describes each.
    int opposite[3]
    V3 normal
    double bend

cdef struct Adjacency:  # a list for each vertex v: entries[start[v]] to entries[start[v + 1] - 1]
    Array[int] start, entries

cdef struct HeightRow:  # the samples at one x, in memory that edited copies of the field may share
    const double* heights  # m, by z; NaN at a hole
    float* bends  # of the triangles between this row and the next; 0 until it is measured

cdef struct HeightRange:  # m, rounded outward; `low` is above `high` if it holds no height
    float low, high

cdef struct PyramidLevel:  # the ranges of height of square blocks of cells, by x and then by z
    int first  # in `HeightGrid.ranges`
    int nx, nz  # blocks

cdef struct HeightGrid:  # see `height_grid.pxd`
    int nx, nz  # samples
    unsigned long long reciprocal, cell_reciprocal  # of nz and of nz - 1, in fixed point
    double cells_per_x, cells_per_z  # 1/m
    Array[double] x, z  # m, of each row and of each column
    Array[HeightRow] rows
    Array[HeightRange] ranges
    Array[PyramidLevel] levels  # each has blocks twice as wide as the one before; the last has one

cdef struct Shape:  # lengths are in metres
    ShapeKind kind
    double radius  # round the core: a sphere's radius, a capsule's smaller one, or else 0
    # Capsules and cylinders. A capsule's half height reaches to the centre of an end's sphere.
    double half_height, bottom_radius, top_radius
    V3 half_extents  # of its AABB
    V3 bounds_center  # of its AABB
    V3 center  # a point well inside a convex solid; the centre of a mesh's AABB
    # Radii about `center` of a sphere that fits inside, and of one that encloses the shape. A
    # mesh's inner radius is only an estimate of its thickness.
    double inner_radius, outer_radius

    # Hulls and meshes.
    Array[V3] vertices
    Array[Triangle] triangles
    Adjacency neighbours  # the vertices that share an edge with each vertex

    # Hulls.
    Array[V3] snapped  # the vertices on quickhull's grid, where the surface is exactly convex
    Array[HullFace] faces  # coplanar triangles, merged
    Array[int] face_vertices
    Adjacency vertex_faces  # the faces that meet at each vertex

    # Meshes.
    Bvh bvh  # of the triangles
    bint closed  # it has no boundary edge, and so has an inside
    bint inside_out  # its signed volume is negative: if it is closed, its normals point inwards

    HeightGrid grid  # height fields


cdef inline bint is_concave(ShapeKind kind) noexcept nogil:
    """Whether the shape is a set of triangles, which are read through `concave.pxd`."""
    return kind == MESH or kind == HEIGHT_FIELD


cdef inline bint is_round(ShapeKind kind) noexcept nogil:
    """Whether the shape is a sphere or a capsule, which have no edge or flat face."""
    return kind == SPHERE or kind == CAPSULE


cdef inline bint is_polyhedral(ShapeKind kind) noexcept nogil:
    """Whether the shape is bounded, and made of flat faces alone."""
    return kind == BOX or kind == HULL or kind == TRIANGLE or is_concave(kind)


cdef inline bint has_thickness(ShapeKind kind) noexcept nogil:
    """Whether the shape is a bounded solid, so that its inner radius tells how thick it is."""
    return not (is_concave(kind) or kind == TRIANGLE or kind == PLANE)


cdef inline int dispatch_group(ShapeKind kind) noexcept nogil:
    """Returns a group from 0 to 3, by which the narrowphase sorts pairs that run the same code.

    Spheres, capsules and boxes have closed forms. The other kinds share the last group.
    """
    return 0 if kind == SPHERE else 1 if kind == CAPSULE else 2 if kind == BOX else 3
