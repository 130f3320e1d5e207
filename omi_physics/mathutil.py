"""Vectors and quaternions (x, y, z, w) along the last axis of NumPy arrays.

Only + − × ÷ √ are used, in a fixed order, so results have the same bits on every machine. BLAS,
`linalg` and NumPy's trigonometry give no such promise: keep them out of anything that feeds a world.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .checks import Floats


def _components(values: ArrayLike) -> Floats:
    return np.moveaxis(np.asarray(values, dtype=np.float64), -1, 0)


def _joined(*components: ArrayLike) -> Floats:
    return np.stack(np.broadcast_arrays(*components), axis=-1)


def dot(a: ArrayLike, b: ArrayLike) -> Floats:
    (ax, ay, az), (bx, by, bz) = _components(a), _components(b)
    return np.asarray(ax * bx + ay * by + az * bz)


def cross(a: ArrayLike, b: ArrayLike) -> Floats:
    (ax, ay, az), (bx, by, bz) = _components(a), _components(b)
    return _joined(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def length(v: ArrayLike) -> Floats:
    return np.sqrt(dot(v, v))


def quat_conjugate(q: ArrayLike) -> Floats:
    x, y, z, w = _components(q)
    return _joined(-x, -y, -z, w)


def quat_normalize(q: ArrayLike) -> Floats:
    x, y, z, w = _components(q)
    size = np.sqrt(x * x + y * y + z * z + w * w)
    return _joined(x / size, y / size, z / size, w / size)


def quat_mul(a: ArrayLike, b: ArrayLike) -> Floats:
    """The rotation `b` followed by `a`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = _components(a), _components(b)
    return _joined(
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def quat_rotate(q: ArrayLike, v: ArrayLike) -> Floats:
    rotation = np.asarray(q, dtype=np.float64)
    twice = 2 * cross(rotation[..., :3], v)
    return np.asarray(v, np.float64) + rotation[..., 3:] * twice + cross(rotation[..., :3], twice)


def quat_to_matrix(q: ArrayLike) -> Floats:
    """The (..., 3, 3) matrix whose columns are the rotated axes."""
    return np.stack([quat_rotate(q, axis) for axis in np.eye(3)], axis=-1)
