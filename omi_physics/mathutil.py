"""Vector and quaternion functions. Components lie along the last axis; quaternions are x, y, z, w.

Only + − × ÷ √ are used, in a fixed order, so results have the same bits on every machine. BLAS,
`linalg` and NumPy's trigonometry give no such promise: keep them out of what feeds a world.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._core.api import geometry
from ._util import checks
from ._util.checks import Floats

Vec: TypeAlias = checks.Vec  # A vector, as a sequence of floats or an array.


def sin(angle: float) -> float:
    """The sine of an angle in radians, with the same bits on every machine."""
    return geometry.sincos(angle)[0]


def cos(angle: float) -> float:
    """The cosine of an angle in radians, with the same bits on every machine."""
    return geometry.sincos(angle)[1]


def atan2(y: float, x: float) -> float:
    """The angle of the point (x, y) in radians, with the same bits on every machine."""
    return geometry.atan2(y, x)


def _components(values: ArrayLike) -> list[Any]:
    array = np.asarray(values, dtype=np.float64)
    return array.tolist() if array.ndim == 1 else [array[..., k] for k in range(array.shape[-1])]


def _joined(*components: ArrayLike) -> Floats:
    if all(isinstance(component, float) for component in components):
        return np.array(components)
    joined = np.empty((*np.broadcast(*components).shape, len(components)))
    for k, component in enumerate(components):
        joined[..., k] = component
    return joined


def dot(a: ArrayLike, b: ArrayLike) -> Floats:
    """The dot product of two vectors, or of each pair in two arrays of them."""
    (ax, ay, az), (bx, by, bz) = _components(a), _components(b)
    return np.asarray(ax * bx + ay * by + az * bz)


def cross(a: ArrayLike, b: ArrayLike) -> Floats:
    """The cross product of two vectors, or of each pair in two arrays of them."""
    (ax, ay, az), (bx, by, bz) = _components(a), _components(b)
    return _joined(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def length(v: ArrayLike) -> Floats:
    """The length of a vector, or of each in an array."""
    return np.sqrt(dot(v, v))


def cross3(a: ArrayLike, b: ArrayLike) -> Floats:
    """The same as `cross`, under the name that omi-physics has for it."""
    return cross(a, b)


def flat_length(v: ArrayLike) -> Floats:
    """The horizontal length of a vector, in X and Z, or of each in an array."""
    x, _, z = _components(v)
    return np.asarray(np.sqrt(x * x + z * z))


def normalize(v: ArrayLike, axis: int = -1, eps: float = 1e-12) -> Floats:
    """Scales vectors to unit length along `axis`. One no longer than `eps` becomes zero."""
    vectors = np.asarray(v, dtype=np.float64)
    squares = sum(each * each for each in np.moveaxis(vectors, axis, 0))  # in a fixed order
    size = np.expand_dims(np.sqrt(squares), axis)
    return np.asarray(np.divide(vectors, size, out=np.zeros_like(vectors), where=~(size <= eps)))


def quat_conjugate(q: ArrayLike) -> Floats:
    """The conjugate, which for a unit quaternion is the inverse rotation."""
    x, y, z, w = _components(q)
    return _joined(-x, -y, -z, w)


def quat_normalize(q: ArrayLike) -> Floats:
    """Scales a quaternion to unit length."""
    x, y, z, w = _components(q)
    size = np.sqrt(x * x + y * y + z * z + w * w)
    return _joined(x / size, y / size, z / size, w / size)


def quat_mul(a: ArrayLike, b: ArrayLike) -> Floats:
    """The product of two quaternions: the rotation `b` followed by `a`."""
    return _joined(*_product(_components(a), _components(b)))


def quat_rotate(q: ArrayLike, v: ArrayLike) -> Floats:
    """Rotates the vector `v` by the unit quaternion `q`."""
    return _joined(*_rotated(_components(q), _components(v)))


# These two work on separate components, so that a loop over plain floats avoids NumPy's overhead.


def _product(a: Sequence[Any], b: Sequence[Any]) -> tuple[Any, Any, Any, Any]:
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def _rotated(q: Sequence[Any], v: Sequence[Any]) -> tuple[Any, Any, Any]:
    (x, y, z, w), (vx, vy, vz) = q, v
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return (vx + w * tx + (y * tz - z * ty), vy + w * ty + (z * tx - x * tz),
            vz + w * tz + (x * ty - y * tx))


def quat_to_matrix(q: ArrayLike) -> Floats:
    """The (..., 3, 3) matrix whose columns are the rotated axes."""
    return np.stack([quat_rotate(q, axis) for axis in np.eye(3)], axis=-1)


def quat_from_rotation_vector(v: ArrayLike) -> Floats:
    """The rotation about `v` by its length in radians."""
    turns = np.asarray(v, dtype=np.float64, order="C")
    return geometry.quats_from_rotation_vectors(turns.reshape(-1, 3)).reshape(*turns.shape[:-1], 4)


def rotation_vector(q: ArrayLike) -> Floats:
    """Converts a quaternion to its axis times its angle in radians, which is at most π."""
    quats = np.asarray(q, dtype=np.float64, order="C")
    return geometry.rotation_vectors_from_quats(quats.reshape(-1, 4)).reshape(*quats.shape[:-1], 3)


def quat_from_axis_angle(axis: ArrayLike, angle: ArrayLike) -> Floats:
    """The rotation by `angle` radians about an axis of any length. A zero axis gives none."""
    return quat_from_rotation_vector(normalize(axis) * np.asarray(angle, np.float64)[..., None])


def quat_to_axis_angle(q: ArrayLike) -> Floats:
    """Converts a quaternion, or each in an array, to a unit axis x, y, z and an angle in radians.

    The angle is from 0 to π. Where it is 0, the axis is Y.
    """
    turn = rotation_vector(q)
    angle = length(turn)[..., None]
    axis = np.broadcast_to((0.0, 1.0, 0.0), turn.shape).copy()
    return np.concatenate([np.divide(turn, angle, out=axis, where=angle > 0), angle], axis=-1)


def quat_from_axes(x: ArrayLike, y: ArrayLike) -> Floats:
    """The rotation that takes X and Y to two perpendicular unit vectors."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = (_components(v) for v in (x, y, cross(x, y)))
    scaled = [(1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),  # row i is q times 4·q[i]
              (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
              (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
              (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz)]
    return quat_normalize(scaled[max(range(4), key=lambda i: scaled[i][i])])


def quat_slerp(a: ArrayLike, b: ArrayLike, t: ArrayLike) -> Floats:
    """Spherical interpolation: the rotation a fraction `t` of the shorter way from `a` to `b`."""
    turn = rotation_vector(quat_mul(b, quat_conjugate(a))) * np.asarray(t, np.float64)[..., None]
    return quat_mul(quat_from_rotation_vector(turn), a)
