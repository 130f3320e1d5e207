"""Lights the surfaces that `raster` drew, and averages the samples into pixels.

There is a key light with a shadow map, and a fill from sky and ground with screen-space ambient
occlusion. The four samples of a 2 × 2 block take different taps and every block takes the same, so
a pixel averages four times the taps and has no noise.
"""
from libc.math cimport sqrt

from ..api.guard cimport guard_module

cdef struct Lights:
    float focal, shadow_focal  # in samples
    float softness  # the radius of a shadow's blur, in texels
    float shadow_offset  # m along the normal, which keeps a surface from shadowing itself
    float reach  # m: how far a surface occludes others
    float haze_start, haze_end  # m from the focus
    float focus[3]
    float direction[3]  # towards the key light
    float up[3]
    float key[3]
    float sky[3]
    float ground[3]
    float background[3]
    float to_light[12]  # the rows of the matrix from the camera's space to the key light's

cdef struct Buffer:
    const float* values
    int width, height


cdef inline float dot(const float* a, const float* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline float unshadowed(
    const Lights* lights, Buffer shadow, const float* p, const float* n, const float* taps,
    int count
) noexcept nogil:
    """Returns the share of the key light that reaches a point."""
    cdef float q[3]
    cdef float x, y, column, row
    cdef int k, lit = 0
    for k in range(3):
        q[k] = dot(lights.to_light + 4 * k, p) + lights.to_light[4 * k + 3]
        q[k] += lights.shadow_offset * dot(lights.to_light + 4 * k, n)
    if not q[2] > 0:
        return 1
    cdef float nearness = 1 / q[2], width = shadow.width, height = shadow.height
    x = width / 2 + lights.shadow_focal * q[0] * nearness
    y = height / 2 + lights.shadow_focal * q[1] * nearness
    if not (lights.softness < x < width - lights.softness - 1):
        return 1
    if not (lights.softness < y < height - lights.softness - 1):
        return 1
    for k in range(count):
        column, row = x + lights.softness * taps[2 * k], y + lights.softness * taps[2 * k + 1]
        lit += shadow.values[<int>row * shadow.width + <int>column] <= nearness
    return <float>lit / count


cdef inline float unoccluded(
    const Lights* lights, Buffer depth, int x, int y, const float* p, const float* n,
    const float* taps, int count
) noexcept nogil:
    """Returns the share of the fill light that reaches a point, from the depths around it."""
    cdef float radius = min(lights.reach * lights.focal / p[2], <float>0.06 * depth.height)
    cdef float reach = 2 * radius * p[2] / lights.focal, hidden = 0, z, squared, rise
    cdef float per_sample = 1 / lights.focal, per_reach = 1 / (reach * reach)
    cdef float middle_x = 0.5 * (depth.width - 1), middle_y = 0.5 * (depth.height - 1)
    cdef float v[3]
    cdef int k, column, row
    for k in range(count):
        column, row = x + <int>(radius * taps[2 * k]), y + <int>(radius * taps[2 * k + 1])
        if not (0 <= column < depth.width and 0 <= row < depth.height):
            continue
        z = depth.values[<size_t>row * depth.width + column]
        if z == 0:
            continue
        z = 1 / z
        v[0] = (column - middle_x) * per_sample * z - p[0]
        v[1] = (row - middle_y) * per_sample * z - p[1]
        v[2] = z - p[2]
        rise, squared = dot(v, n), dot(v, v)
        if rise > 0 and rise * rise > <float>0.02 * squared and squared * per_reach < 1:
            hidden += rise / <float>sqrt(squared) * (1 - squared * per_reach)
    return max(1 - <float>2.2 * hidden / count, <float>0.15)


cdef inline float highlight(const Lights* lights, const float* p, const float* n) noexcept nogil:
    """Returns Blinn's specular term, with an exponent of 32."""
    cdef float half[3]
    cdef float scale = 1 / <float>sqrt(dot(p, p))
    cdef int k
    for k in range(3):
        half[k] = lights.direction[k] - p[k] * scale
    scale = max(dot(half, n), 0)
    scale = scale * scale / (dot(half, half) + <float>1e-12)
    if scale < <float>0.6:
        return 0
    scale *= scale
    scale *= scale
    scale *= scale
    return scale * scale


def light(
    const float[::1] settings,
    const float[:, ::1] depth,
    const float[:, ::1] still_depth,
    const float[:, :, ::1] still,
    const float[:, :, ::1] moving,
    const float[:, ::1] shadow_map,
    const float[:, :, ::1] taps,
    float[:, :, ::1] image,
):
    """Fills `image` with tone-mapped, linear colours. `settings` has the fields of `Lights`.

    A sample's surface is in `still` where `depth` equals `still_depth`, and else in `moving`.
    `taps` is (4, N, 2), within the unit disc.
    """
    if settings.shape[0] * sizeof(float) != sizeof(Lights):
        raise ValueError("the settings do not match the fields of Lights")
    cdef const Lights* lights = <const Lights*>&settings[0]
    cdef Buffer depths = Buffer(&depth[0, 0], depth.shape[1], depth.shape[0])
    cdef Buffer shadow = Buffer(&shadow_map[0, 0], shadow_map.shape[1], shadow_map.shape[0])
    cdef const float* surface
    cdef const float* n
    cdef const float* own_taps
    cdef float* out
    cdef float p[3]
    cdef float key, fill, sky, shine, peak, haze, knee = 0.76
    cdef int x, y, k, count = taps.shape[1]
    with nogil:
        for y in range(depths.height):
            for x in range(depths.width):
                out = &image[y, x, 0]
                if depth[y, x] == 0:
                    for k in range(3):
                        out[k] = lights.background[k]
                    continue
                surface = &still[y, x, 0] if depth[y, x] == still_depth[y, x] else &moving[y, x, 0]
                if surface[9] < 0:  # unlit
                    for k in range(3):
                        out[k] = surface[6 + k]
                    continue
                n, own_taps = surface + 3, &taps[2 * (y & 1) + (x & 1), 0, 0]
                p[2] = 1 / depth[y, x]
                p[0] = (x - <float>0.5 * (depths.width - 1)) * p[2] / lights.focal
                p[1] = (y - <float>0.5 * (depths.height - 1)) * p[2] / lights.focal
                key, shine = max(dot(n, lights.direction), 0), 0
                if key > 0:
                    key *= unshadowed(lights, shadow, p, n, own_taps, count)
                    shine = key * surface[9] * highlight(lights, p, n)
                fill = unoccluded(lights, depths, x, y, p, n, own_taps, count)
                key *= <float>0.6 + <float>0.4 * fill
                sky = (1 + dot(n, lights.up)) / 2
                for k in range(3):
                    out[k] = surface[6 + k] + shine + surface[k] * (
                        key * lights.key[k]
                        + fill * (lights.ground[k] + sky * (lights.sky[k] - lights.ground[k]))
                    )
                    p[k] -= lights.focus[k]
                # Colours below the knee are kept. Brighter ones approach 1, and keep their hue.
                peak = max(out[0], out[1], out[2])
                if peak > knee:
                    peak = (1 - (1 - knee) * (1 - knee) / (peak + 1 - 2 * knee)) / peak
                    for k in range(3):
                        out[k] *= peak
                if dot(p, p) > lights.haze_start * lights.haze_start:
                    haze = <float>sqrt(dot(p, p)) - lights.haze_start
                    haze = min(haze / (lights.haze_end - lights.haze_start), 1)
                    for k in range(3):
                        out[k] += haze * haze * (3 - 2 * haze) * (lights.background[k] - out[k])


def resolve(
    const float[:, :, ::1] image, const unsigned char[::1] encoding, unsigned char[:, :, ::1] pixels
):
    """Averages each pixel's samples, and encodes the mean by a table that spans 0 to 1."""
    cdef int side = image.shape[0] // pixels.shape[0], last = encoding.shape[0] - 1, x, y, i, j, k
    cdef float total, scale = <float>last / (side * side)
    with nogil:
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                for k in range(3):
                    total = 0
                    for i in range(side):
                        for j in range(side):
                            total += image[side * y + i, side * x + j, k]
                    total = total * scale + <float>0.5
                    pixels[y, x, k] = encoding[<int>min(total, last) if total > 0 else 0]


guard_module(globals())
