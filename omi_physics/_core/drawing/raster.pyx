"""Rasterises triangles and lines into arrays of samples.

All is in the camera's space: x right, y down and z ahead. A depth buffer holds 1 / z, and 0 where
nothing is drawn. Edge functions are taken in homogeneous coordinates, so a triangle that reaches
behind the camera needs no clipping. `recording/pictures/model.py` makes the tables.
"""
from libc.math cimport fabs, sqrt

import numpy as np

from ..api.guard cimport guard_module
from ..maths.linear cimport V3, cross, dot

cpdef enum Output:
    DEPTH  # only the depth buffer, from both sides, as for a shadow map
    SURFACE  # what `lighting` needs of the nearest opaque surface
    BLEND  # simply lit colour over a finished image, hidden by the depth buffer

cpdef enum Cut:  # which triangles of an instance are drawn
    WHOLE
    NEAR_SIDE  # those whose plane lies between the camera and the focus
    FAR_SIDE  # the others

cdef enum:
    CLAMP = 33071
    MIRROR = 33648

cdef struct Vertex:
    float position[3]
    float normal[3]  # zero if the triangle is flat
    float uv[2]
    float colour[4]

cdef struct Mesh:
    int first_vertex, vertices, first_triangle, triangles, material

cdef struct Material:
    float emission[3]
    float cutoff, gloss, unlit, double_sided, texture, emission_texture

cdef struct Texture:
    int first_level, levels, wrap_u, wrap_v, nearest

cdef struct Level:
    int first_texel, width, height

cdef struct Pass:
    Output output
    int width, height, instance
    double focal, nearest  # in samples; the largest 1 / z that is drawn
    V3 focus, light
    float* depth
    float* target
    const Texture* textures
    const Level* levels
    const unsigned short* texels
    const Material* material
    const float* tint
    V3 normal_rows[3]


cdef inline V3 vector(double x, double y, double z) noexcept nogil:
    cdef V3 v
    v.x, v.y, v.z = x, y, z
    return v


cdef inline int floor_within(double x, int low, int high) noexcept nogil:
    """Rounds down to an integer between two limits. NaN gives the lower."""
    if not x > low:
        return low
    if x >= high:
        return high
    return <int>x - (x < <int>x)


cdef inline int wrapped(int i, int size, int mode) noexcept nogil:
    if 0 <= i < size:
        return i
    if mode == CLAMP:
        return 0 if i < 0 else size - 1
    cdef int period = 2 * size if mode == MIRROR else size
    i = (i % period + period) % period
    return i if i < size else period - 1 - i


cdef inline void add_level(
    const Pass* p, const Texture* texture, int number, double u, double v, float weight, float* out
) noexcept nogil:
    """Adds a weighted, bilinear sample of one mipmap level to `out`."""
    cdef const Level* level = p.levels + texture.first_level + number
    cdef double x = u * level.width - 0.5, y = v * level.height - 0.5
    cdef int left = floor_within(x, -(1 << 30), 1 << 30), top = floor_within(y, -(1 << 30), 1 << 30)
    cdef float across = min(max(x - left, 0), 1), down = min(max(y - top, 0), 1), share
    cdef int i, k, row, column
    cdef const unsigned short* texel
    if texture.nearest and number == 0:
        across, down = across >= 0.5, down >= 0.5
    for i in range(4):
        row = wrapped(top + (i >> 1), level.height, texture.wrap_v)
        column = wrapped(left + (i & 1), level.width, texture.wrap_u)
        texel = p.texels + 4 * (<size_t>level.first_texel + row * level.width + column)
        share = (across if i & 1 else 1 - across) * (down if i >> 1 else 1 - down) * weight / 65535
        for k in range(4):
            out[k] += share * texel[k]


cdef void multiply_by_texture(
    const Pass* p, int index, double u, double v, const double* slopes, float* colour
) noexcept nogil:
    """Samples trilinearly. `slopes` has the change of u and v to the next column and next row."""
    cdef const Texture* texture = p.textures + index
    cdef const Level* base = p.levels + texture.first_level
    cdef double w = <double>base.width * base.width, h = <double>base.height * base.height
    cdef double footprint = sqrt(max(
        slopes[0] * slopes[0] * w + slopes[1] * slopes[1] * h,
        slopes[2] * slopes[2] * w + slopes[3] * slopes[3] * h,
    ))
    cdef int number = 0, k
    cdef float coarser = 0
    cdef float found[4]
    while footprint >= 2 and number + 1 < texture.levels:
        footprint /= 2
        number += 1
    if footprint > 1 and number + 1 < texture.levels:
        coarser = footprint - 1
    found[0] = found[1] = found[2] = found[3] = 0
    add_level(p, texture, number, u, v, 1 - coarser, found)
    if coarser > 0:
        add_level(p, texture, number + 1, u, v, coarser, found)
    for k in range(4):
        colour[k] *= found[k]


cdef inline void shade(
    const Pass* p, const Vertex** corners, const V3* edges, V3 face, int x, int y, float nearness
) noexcept nogil:
    """Writes one sample of a triangle. `face` is its unit normal on the camera's side."""
    cdef const Material* material = p.material
    cdef size_t at = <size_t>y * p.width + x
    cdef double weights[3]
    cdef double slopes[4]
    cdef float colour[4]
    cdef float emission[4]
    cdef double u = 0, v = 0, total = 0, du, dv, size
    cdef V3 n = vector(0, 0, 0)
    cdef float* out
    cdef float brightness = 1
    cdef int i, k
    for i in range(3):
        weights[i] = edges[i].x * x + edges[i].y * y + edges[i].z
        total += weights[i]
    total = 1 / total
    for k in range(4):
        colour[k] = slopes[k] = 0
        emission[k] = material.emission[k] if k < 3 else 0
    for i in range(3):
        weights[i] *= total
        u += weights[i] * corners[i].uv[0]
        v += weights[i] * corners[i].uv[1]
        n.x += weights[i] * corners[i].normal[0]
        n.y += weights[i] * corners[i].normal[1]
        n.z += weights[i] * corners[i].normal[2]
        for k in range(4):
            colour[k] += weights[i] * corners[i].colour[k]
    if material.texture >= 0 or material.emission_texture >= 0:
        for i in range(3):
            du, dv = (corners[i].uv[0] - u) * total, (corners[i].uv[1] - v) * total
            slopes[0] += du * edges[i].x
            slopes[1] += dv * edges[i].x
            slopes[2] += du * edges[i].y
            slopes[3] += dv * edges[i].y
        if material.texture >= 0:
            multiply_by_texture(p, <int>material.texture, u, v, slopes, colour)
        if material.emission_texture >= 0:
            multiply_by_texture(p, <int>material.emission_texture, u, v, slopes, emission)
    if material.cutoff >= 0:  # it is opaque or masked, and not blended
        if colour[3] < material.cutoff:
            return
        colour[3] = 1
    if p.output != BLEND:
        p.depth[at] = nearness
    if p.output == DEPTH:
        return
    for k in range(4):
        colour[k] *= p.tint[k]
    n = vector(dot(p.normal_rows[0], n), dot(p.normal_rows[1], n), dot(p.normal_rows[2], n))
    size = sqrt(dot(n, n))
    if size > 0:
        size = (1 if dot(n, face) >= 0 else -1) / size
        n = vector(n.x * size, n.y * size, n.z * size)
    else:
        n = face
    if p.output == BLEND:
        out = p.target + 3 * at
        if not material.unlit:
            brightness = 0.5 + 0.6 * max(dot(n, p.light), 0)
        for k in range(3):
            out[k] += colour[3] * (colour[k] * brightness + emission[k] - out[k])
        return
    out = p.target + 11 * at
    for k in range(3):
        out[k] = 0 if material.unlit else colour[k]
        out[6 + k] = colour[k] if material.unlit else emission[k]
    out[3], out[4], out[5] = n.x, n.y, n.z
    out[9], out[10] = -1 if material.unlit else material.gloss, p.instance


cdef void fill(
    const Pass* p, const V3* points, const Vertex** corners, int cut, double handedness
) noexcept nogil:
    """Draws a triangle. A sample on an edge that two triangles share belongs to just one."""
    cdef double low = 0, high = p.height, left, right, rest, y, size
    cdef double middle_x = 0.5 * (p.width - 1), middle_y = 0.5 * (p.height - 1)
    cdef V3 edges[3]
    cdef V3 face = vector(0, 0, 0), plane = face, e
    cdef int i, row, column
    cdef float nearness
    if points[0].z <= 0 and points[1].z <= 0 and points[2].z <= 0:
        return
    if points[0].z > 0 and points[1].z > 0 and points[2].z > 0:
        low, high = high, -1
        for i in range(3):
            y = middle_y + p.focal * points[i].y / points[i].z
            low, high = min(low, y), max(high, y)
    cdef int first = -floor_within(-low, -p.height, 0), last = floor_within(high, -1, p.height - 1)
    if first > last:
        return
    cdef double volume = dot(points[0], cross(points[1], points[2]))
    cdef double sign = 1 if volume > 0 else -1
    if not fabs(volume) > 0:
        return
    if volume * handedness > 0 and p.output != DEPTH and not p.material.double_sided:
        return
    for i in range(3):
        e = cross(points[(i + 1) % 3], points[(i + 2) % 3])
        e = vector(sign * e.x, sign * e.y, sign * e.z)
        face = vector(face.x - e.x, face.y - e.y, face.z - e.z)
        e = vector(e.x / p.focal, e.y / p.focal, e.z - (e.x * middle_x + e.y * middle_y) / p.focal)
        edges[i] = e
        plane = vector(plane.x + e.x, plane.y + e.y, plane.z + e.z)
    volume = fabs(volume)
    if cut != WHOLE and (dot(face, p.focus) + volume < 0) != (cut == NEAR_SIDE):
        return
    plane = vector(plane.x / volume, plane.y / volume, plane.z / volume)
    size = 1 / sqrt(dot(face, face))
    face = vector(face.x * size, face.y * size, face.z * size)
    cdef bint is_plain = p.output == DEPTH and p.material.cutoff <= 0
    cdef float* depth
    for row in range(first, last + 1):
        left, right = 0, p.width
        for i in range(3):
            rest = edges[i].y * row + edges[i].z
            if edges[i].x > 0:
                left = max(left, -rest / edges[i].x)
            elif edges[i].x < 0:
                right = min(right, -rest / edges[i].x)
            elif rest < 0 or (rest == 0 and edges[i].y < 0):
                right = 0
        depth, rest = p.depth + <size_t>row * p.width, plane.y * row + plane.z
        for column in range(-floor_within(-left, -p.width, 0), -floor_within(-right, -p.width, 0)):
            nearness = plane.x * column + rest
            if depth[column] < nearness <= p.nearest:
                if is_plain:
                    depth[column] = nearness
                else:
                    shade(p, corners, edges, face, column, row, nearness)


def draw(
    tables,
    const int[::1] mesh_of,
    const double[:, :, ::1] matrices,
    const float[:, ::1] tints,
    const int[::1] cuts,
    Output output,
    float[:, ::1] depth,
    float[:, :, ::1] target,
    double focal,
    double near,
    focus,
    light,
):
    """Draws instances of meshes, in order. Each matrix leads from a mesh to the camera's space.

    `target` has 11 numbers a sample for SURFACE (albedo, normal, emission, gloss and the index of
    the instance), 3 for BLEND, and is not used for DEPTH.
    """
    cdef const float[:, ::1] vertices = tables.vertices, materials = tables.materials
    cdef const int[:, ::1] triangles = tables.triangles, meshes = tables.meshes
    cdef const int[:, ::1] textures = tables.textures, levels = tables.levels
    cdef const unsigned short[:, ::1] texels = tables.texels
    cdef double[:, ::1] scratch = np.empty((tables.meshes[:, 1].max(initial=1), 3))
    cdef V3* placed = <V3*>&scratch[0, 0]
    cdef const Mesh* mesh
    cdef const Vertex* own
    cdef const Vertex* corners[3]
    cdef V3 points[3]
    cdef V3 rows[3]
    cdef V3 v
    cdef Pass p
    cdef int i, j, k, index
    p.output, p.height, p.width = output, depth.shape[0], depth.shape[1]
    p.focal, p.nearest = focal, 1 / near
    p.focus, p.light = vector(focus[0], focus[1], focus[2]), vector(light[0], light[1], light[2])
    p.depth, p.target = &depth[0, 0], &target[0, 0, 0]
    p.textures, p.levels = <const Texture*>&textures[0, 0], <const Level*>&levels[0, 0]
    p.texels = &texels[0, 0]
    with nogil:
        for i in range(mesh_of.shape[0]):
            mesh = <const Mesh*>&meshes[mesh_of[i], 0]
            own = <const Vertex*>&vertices[mesh.first_vertex, 0]
            p.material = <const Material*>&materials[mesh.material, 0]
            p.instance, p.tint = i, &tints[i, 0]
            for k in range(3):
                rows[k] = vector(matrices[i, k, 0], matrices[i, k, 1], matrices[i, k, 2])
            for k in range(3):
                p.normal_rows[k] = cross(rows[(k + 1) % 3], rows[(k + 2) % 3])
            for j in range(mesh.vertices):
                v = vector(own[j].position[0], own[j].position[1], own[j].position[2])
                placed[j].x = dot(rows[0], v) + matrices[i, 0, 3]
                placed[j].y = dot(rows[1], v) + matrices[i, 1, 3]
                placed[j].z = dot(rows[2], v) + matrices[i, 2, 3]
            for j in range(mesh.first_triangle, mesh.first_triangle + mesh.triangles):
                for k in range(3):
                    index = triangles[j, k]
                    points[k], corners[k] = placed[index], own + index
                fill(&p, points, corners, cuts[i], -1 if dot(rows[0], p.normal_rows[0]) < 0 else 1)


def draw_lines(
    const double[:, :, ::1] lines,
    const float[:, ::1] depth,
    float[:, :, ::1] image,
    const float[::1] colour,
    int thickness,
    double slack,
):
    """Draws (N, 2, 3) lines, whose ends are a column, a row and 1 / z.

    A line still shows where it is no more than `slack` metres behind a surface.
    """
    cdef int height = depth.shape[0], width = depth.shape[1], i, j, k, steps, row, column, x, y
    cdef double t, z
    cdef V3 start, span
    with nogil:
        for i in range(lines.shape[0]):
            start = vector(lines[i, 0, 0], lines[i, 0, 1], lines[i, 0, 2])
            span = vector(
                lines[i, 1, 0] - start.x, lines[i, 1, 1] - start.y, lines[i, 1, 2] - start.z
            )
            steps = 1 + floor_within(max(fabs(span.x), fabs(span.y)), 0, 8 * (width + height))
            for j in range(steps + 1):
                t = <double>j / steps
                x = floor_within(start.x + t * span.x + 1 - 0.5 * thickness, -thickness, width)
                y = floor_within(start.y + t * span.y + 1 - 0.5 * thickness, -thickness, height)
                z = 1 / (start.z + t * span.z) - slack
                for row in range(max(y, 0), min(y + thickness, height)):
                    for column in range(max(x, 0), min(x + thickness, width)):
                        if z * depth[row, column] <= 1:
                            for k in range(3):
                                image[row, column, k] = colour[k]


guard_module(globals())
