"""Argument checks shared by the model and the world. A refused value names its field."""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Vec: TypeAlias = Sequence[float] | NDArray[Any]
Vec3: TypeAlias = tuple[float, float, float]
Quat: TypeAlias = tuple[float, float, float, float]

FARTHEST = 1e12  # m


class FieldError(ValueError):
    """A value that a field cannot take."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"


def number(field: str, value: Any, least: float = -math.inf, *, infinite: bool = False) -> float:
    """A float of at least `least`; finite unless `infinite`, and never NaN."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be a number, not {value!r}") from None
    if not (math.isfinite(result) or (infinite and result == result)):
        raise FieldError(field, f"must be a finite number, not {result}")
    if result < least:
        raise FieldError(field, f"must be at least {least:g}, not {result:g}")
    return result


def positive(field: str, value: Any, *, infinite: bool = False) -> float:
    result = number(field, value, infinite=infinite)
    if result <= 0:
        raise FieldError(field, f"must be greater than 0, not {result:g}")
    return result


def vector(field: str, value: Any, *, infinite: bool = False) -> Vec3:
    try:
        x, y, z = value
        x, y, z = float(x), float(y), float(z)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be three numbers, not {value!r}") from None
    if not math.isfinite(x + y + z):
        for component in (x, y, z):
            number(field, component, infinite=infinite)
    return x, y, z


def place(field: str, value: Any) -> Vec3:
    """A point that the engine's float32 bounds can hold."""
    x, y, z = vector(field, value)
    if abs(x) + abs(y) + abs(z) > FARTHEST:
        raise FieldError(field, f"must be within {FARTHEST:g} m of the origin, not {(x, y, z)}")
    return x, y, z


def direction(field: str, value: Any) -> Vec3:
    """The unit vector along `value`."""
    x, y, z = vector(field, value)
    length = math.sqrt(x * x + y * y + z * z)
    if not 0 < length < math.inf:
        raise FieldError(field, f"must have a direction, not {value!r}")
    return x / length, y / length, z / length


def quaternion(field: str, value: Any) -> Quat:
    """A unit quaternion. One that is already unit keeps its bits, so that saving loses nothing."""
    try:
        x, y, z, w = value
        x, y, z, w = float(x), float(y), float(z), float(w)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be four numbers x, y, z, w, not {value!r}") from None
    squared = x * x + y * y + z * z + w * w
    if abs(squared - 1) < 1e-14:
        return x, y, z, w
    if not 0 < squared < math.inf:
        raise FieldError(field, f"must be a finite, non-zero quaternion, not {value!r}")
    length = math.sqrt(squared)
    return x / length, y / length, z / length, w / length


def points(field: str, value: ArrayLike | None) -> Floats:
    """A private (N, 3) float64 copy."""
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise FieldError(field, "must be an array of shape (N, 3)") from None
    if array.ndim != 2 or array.shape[1] != 3:
        raise FieldError(field, f"must have shape (N, 3), not {array.shape}")
    if not np.isfinite(array).all():
        raise FieldError(field, "must all be finite")
    return array


def one_of(field: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise FieldError(field, f"must be one of {', '.join(map(repr, choices))}, not {value!r}")


def table_index(field: str, value: Any, count: int) -> int:
    """An index into a table of `count` entries, or -1 for none."""
    try:
        index = operator.index(value)
    except TypeError:
        raise FieldError(field, f"must be an integer, not {value!r}") from None
    if not -1 <= index < count:
        raise FieldError(field, f"is {index}, but the world has only {count}")
    return index
