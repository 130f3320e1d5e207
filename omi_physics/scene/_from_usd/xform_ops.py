"""Evaluates a prim's transform. OpenUSD's own uses libm, whose bits differ between machines."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from pxr import Gf, UsdGeom

from ... import mathutil
from ..._interchange.transforms import unstretched
from ..._util.checks import Floats
from ...diagnostics import InputError
from .._usd.joint_form import DEGREE
from .prims import Prim, quaternion_of

_QUARTER_TURNS = ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0))  # the cosine and the sine


def product(a: Floats, b: Floats) -> Floats:
    """Multiplies two 4 × 4 matrices, without BLAS."""
    return np.asarray(a[:, :1] * b[0] + a[:, 1:2] * b[1] + a[:, 2:3] * b[2] + a[:, 3:] * b[3])


def ops_of(prim: Prim) -> list[Any]:
    """Returns a prim's transform ops, outermost first."""
    if "xformOpOrder" not in prim.authored or not prim.prim.IsA(UsdGeom.Xformable):
        return []
    return list(UsdGeom.Xformable(prim.prim).GetOrderedXformOps())


def local_matrix(ops: list[Any], time: Any) -> Floats:
    """Returns the 4 × 4 matrix of some ops at a time, for column vectors."""
    matrices = []
    for op in ops:
        if (value := op.GetAttr().Get(time)) is None:
            continue
        if isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath):
            value = quaternion_of(value)
        try:
            numbers = np.array(value, np.float64)
            if not (np.abs(numbers) < 1e30).all():
                raise ValueError
            matrix = _matrix(op.SplitName()[1], numbers)
        except (TypeError, ValueError, IndexError):
            message = f"{op.GetName()} must be finite and of its op's type, not {value!r}"
            raise InputError("invalid-value", message, str(op.GetAttr().GetPath())) from None
        matrices.append(_inverse(matrix) if op.IsInverseOp() else matrix)
    return reduce(product, matrices) if matrices else np.eye(4)


def _matrix(kind: str, value: Floats) -> Floats:
    matrix = np.eye(4)
    name = kind.rstrip("XYZ")
    axes = ["XYZ".index(letter) for letter in kind[len(name) :]] or [0, 1, 2]
    if name == "transform":
        return value.reshape(4, 4).T
    if name == "translate":
        matrix[axes, 3] = value
    elif name == "scale":
        matrix[axes, axes] = value
    elif name == "rotate":  # its first axis is turned about first; the angles are always X, Y, Z
        for axis in axes:
            matrix = product(_turn(axis, float(value[axis] if len(axes) > 1 else value)), matrix)
    elif value.any():
        matrix[:3, :3] = mathutil.quat_to_matrix(mathutil.quat_normalize(value))
    return matrix


def _turn(axis: int, degrees: float) -> Floats:
    cos, sin = mathutil.cos(degrees * DEGREE), mathutil.sin(degrees * DEGREE)
    if degrees % 90 == 0:
        cos, sin = _QUARTER_TURNS[int(degrees // 90) % 4]
    matrix, a, b = np.eye(4), (axis + 1) % 3, (axis + 2) % 3
    matrix[[a, a, b, b], [a, b, a, b]] = cos, -sin, sin, cos
    return matrix


def _inverse(matrix: Floats) -> Floats:
    result = np.eye(4)
    result[:3, :3] = unstretched(matrix[:3, :3], np.eye(3)).T
    result[:3, 3] = -unstretched(matrix[:3, :3], matrix[:3, 3])
    return result
