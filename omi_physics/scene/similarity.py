"""Tells whether items of two specs are the same: exactly, or within a tolerance.

A tolerance is absolute below 1, and relative above.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import isclose
from typing import Any

import numpy as np

from .._geometry.shape_types import operations
from .._interchange import model_json
from .._interchange.frames import Frame
from ..model import STATIC, Gravity, Motion, Shape
from .colliders import ColliderSpec

ROUNDING = 1e-6  # a tolerance for what passing through a tree of nodes does to a value


def _close(a: Any, b: Any, tolerance: float) -> bool:
    """Compares numbers, and dicts and sequences of them."""
    if isinstance(a, float):
        return isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_close(a[key], b[key], tolerance) for key in a)
    if isinstance(a, tuple | list | np.ndarray):
        return len(a) == len(b) and all(_close(x, y, tolerance) for x, y in zip(a, b, strict=True))
    return bool(a == b)


def same_frame(a: Frame, b: Frame, tolerance: float = 0.0) -> bool:
    """Compares positions and orientations, for which q and -q are the same."""
    return _close(a[0], b[0], tolerance) and (
        _close(a[1], b[1], tolerance) or _close(a[1], np.negative(b[1]), tolerance)
    )


def same_shape(a: Shape, b: Shape, tolerance: float = 0.0) -> bool:
    """Compares shapes that are not compounds. With a tolerance, meshes compare by their bounds."""
    if a is b or a.type != b.type:
        return a is b
    if a.type == "heightfield":
        first, second = np.asarray(a.heights), np.asarray(b.heights)
        return _close(a.size, b.size, tolerance) and first.shape == second.shape and np.allclose(
            first, second, tolerance, tolerance, equal_nan=True)
    if a.points is None or b.points is None:
        return _close(operations(a).parameters(a), operations(b).parameters(b), tolerance)
    if tolerance:
        return _close(operations(a).bounds(a), operations(b).bounds(b), tolerance)
    return np.array_equal(a.points, b.points) and np.array_equal(
        np.asarray(a.indices), np.asarray(b.indices)
    )


def same_geometry(
    a: Sequence[ColliderSpec], b: Sequence[ColliderSpec], tolerance: float = 0.0
) -> bool:
    """Compares the shapes of colliders and their places, one by one."""
    return len(a) == len(b) and all(
        same_frame(x[1:3], y[1:3], tolerance) and same_shape(x.shape, y.shape, tolerance)
        for x, y in zip(a, b, strict=True)
    )


def same_parts(
    a: Sequence[ColliderSpec], b: Sequence[ColliderSpec], tolerance: float = 0.0
) -> bool:
    """Does `same_geometry`, and also compares the indices of materials and filters."""
    surfaces = [[(part.material, part.filter) for part in parts] for parts in (a, b)]
    return surfaces[0] == surfaces[1] and same_geometry(a, b, tolerance)


def same_motion(a: Motion | None, b: Motion | None, tolerance: float = 0.0) -> bool:
    """Compares motions. All static ones are the same, and the same as none."""
    if a and b and STATIC not in (a.type, b.type):
        return a == b or _close(vars(a), vars(b), tolerance)
    return all(motion is None or motion.type == STATIC for motion in (a, b))


def same_field(a: Gravity | None, b: Gravity | None, tolerance: float = 0.0) -> bool:
    """Compares the fields of gravity volumes."""
    if not (a and b):
        return a is b
    first, second = (model_json.gravity_volume(each, -1) for each in (a, b))
    return _close(first, second, tolerance) and (
        not (a.shape and b.shape) or same_shape(a.shape, b.shape, tolerance)
    )
