"""The rules that validate arguments, dataclass fields and the keys of settings files.

A rule is a function `rule(field, value)`. It returns the value in the form to store, such as a
float or a tuple, or raises a FieldError that names the field. `schema` applies rules to
dataclasses.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Vec: TypeAlias = Sequence[float] | NDArray[Any]
Vec3: TypeAlias = tuple[float, float, float]
Quat: TypeAlias = tuple[float, float, float, float]
Rule: TypeAlias = Callable[[str, Any], Any]  # (field name, value) -> the value to store

Kind = TypeVar("Kind")

LARGEST = 1e12  # the limit on any length, speed, force or factor: its square must fit a float32
FARTHEST = LARGEST  # m: the limit on |x| + |y| + |z| of a position
MAX_COUNT = 10**9  # the limit on a count in a settings file, such as a number of steps


class FieldError(ValueError):
    """A ValueError that names the field, and says what is wrong with its value."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"


def instance(field: str, value: Any, kind: type[Kind]) -> Kind:
    """Checks that the value is an instance of `kind`."""
    if not isinstance(value, kind):
        raise FieldError(field, f"must be a {kind.__name__}, not {value!r}")
    return value


def function(field: str, value: Kind) -> Kind:
    """Checks that the value is callable."""
    if not callable(value):
        raise FieldError(field, f"must be a function, not {value!r}")
    return value


def number(field: str, value: Any, least: float = -math.inf, *, infinite: bool = False) -> float:
    """Checks for a float of at least `least`. It may be infinite if `infinite`, but never NaN."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be a number, not {value!r}") from None
    if not (math.isfinite(result) or (infinite and result == result)):
        raise FieldError(field, f"must be a finite number, not {result}")
    if result < least:
        raise FieldError(field, f"must be at least {least:g}, not {result:g}")
    return result


def amount(field: str, value: Any, least: float = -LARGEST, most: float = LARGEST) -> float:
    """Checks for a finite float from `least` to `most`; by default, the engine's whole range."""
    if type(value) is float and -math.inf < least <= value <= most < math.inf:
        return value
    result = number(field, value, least)
    if result > most:
        raise FieldError(field, f"must be at most {most:g}, not {result:g}")
    return result


def whole(field: str, value: Any, least: int, most: int) -> int:
    """Checks for a whole number from `least` to `most`, and returns it as an int."""
    if amount(field, value, least, most) % 1:
        raise FieldError(field, f"must be a whole number, not {value!r}")
    return int(value)


def positive(field: str, value: Any, *, infinite: bool = False) -> float:
    """Checks for a float above 0. It may be infinite if `infinite`."""
    result = number(field, value, infinite=infinite)
    if result <= 0:
        raise FieldError(field, f"must be greater than 0, not {result:g}")
    return result


def within(field: str, value: Any, least: float = 0.0, most: float = LARGEST) -> float:
    """Checks for a float from `least` to `most`; by default, one that is not negative."""
    return amount(field, value, least, most)


def between(least: float, most: float) -> Rule:
    """Returns the rule for a float from `least` to `most`."""
    return partial(within, least=least, most=most)


def size(field: str, value: Any) -> float:
    """Checks for a float above 0 and at most LARGEST."""
    return within(field, positive(field, value))


def flag(field: str, value: Any) -> bool:
    """Checks for True or False, or a value that equals one, such as 1."""
    one_of(field, value, (False, True))
    return bool(value)


def pair(field: str, value: Any, least: float = -LARGEST) -> tuple[float, float]:
    """Checks for two floats, each from `least` to LARGEST."""
    try:
        x, y = value
    except (TypeError, ValueError):
        raise FieldError(field, f"must be two numbers, not {value!r}") from None
    return amount(field, x, least), amount(field, y, least)


def vector(field: str, value: Any, *, infinite: bool = False) -> Vec3:
    """Checks for three floats, which must be finite unless `infinite`.

    A tuple of floats is returned without a copy, as most are defaults that many bodies share.
    """
    try:
        x, y, z = value.tolist() if type(value) is np.ndarray else value
        if not (type(value) is tuple and type(x) is type(y) is type(z) is float):
            x, y, z = value = float(x), float(y), float(z)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be three numbers, not {value!r}") from None
    if not math.isfinite(x + y + z):
        for component in value:
            number(field, component, infinite=infinite)
    result: Vec3 = value
    return result


def bounded(field: str, value: Any) -> Vec3:
    """Checks for a vector with each component at most LARGEST in size."""
    x, y, z = result = vector(field, value)
    if not (-LARGEST <= x <= LARGEST and -LARGEST <= y <= LARGEST and -LARGEST <= z <= LARGEST):
        raise FieldError(field, f"must be at most {LARGEST:g} along each axis, not {result}")
    return result


def place(field: str, value: Any) -> Vec3:
    """Checks for a position within FARTHEST of the origin, so that float32 bounds can hold it."""
    x, y, z = result = vector(field, value)
    if abs(x) + abs(y) + abs(z) > FARTHEST:
        raise FieldError(field, f"must be within {FARTHEST:g} m of the origin, not {result}")
    return result


def direction(field: str, value: Any) -> Vec3:
    """Checks for a non-zero vector, and returns it normalised."""
    x, y, z = vector(field, value)
    length = math.sqrt(x * x + y * y + z * z)
    if not 1e-150 < length < math.inf:
        raise FieldError(field, f"must have a direction, not {value!r}")
    return x / length, y / length, z / length


def quaternion(field: str, value: Any) -> Quat:
    """Checks for a non-zero quaternion (x, y, z, w), and returns it normalised.

    One that is already of unit length keeps its bits, so that saving and loading changes nothing.
    """
    try:
        x, y, z, w = value
        x, y, z, w = float(x), float(y), float(z), float(w)
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be four numbers x, y, z, w, not {value!r}") from None
    squared = x * x + y * y + z * z + w * w
    if abs(squared - 1) < 1e-14:
        return x, y, z, w
    if not 1e-300 < squared < math.inf:
        raise FieldError(field, f"must be a finite, non-zero quaternion, not {value!r}")
    length = math.sqrt(squared)
    return x / length, y / length, z / length, w / length


def quaternions(field: str, value: ArrayLike, count: int) -> Floats:
    """Checks a (count, 4) array of quaternions, and normalises each as `quaternion` does."""
    array = table(field, value, 4)
    x, y, z, w = array.T
    with np.errstate(all="ignore"):
        squared = x * x + y * y + z * z + w * w
    if len(array) != count or not ((squared > 1e-300) & (squared < np.inf)).all():
        raise FieldError(field, "must be a finite, non-zero quaternion for each position")
    return np.asarray(array / np.where(abs(squared - 1) < 1e-14, 1, np.sqrt(squared))[:, None])


def in_reach(positions: Floats) -> NDArray[np.bool_]:
    """Returns a mask of the (N, 3) positions that `place` accepts."""
    x, y, z = np.abs(positions).T
    return np.asarray(x + y + z <= FARTHEST)


def places(field: str, value: ArrayLike) -> Floats:
    """Checks an (N, 3) array of positions, each as `place` does."""
    array = table(field, value, 3)
    for point in array[~in_reach(array)]:
        place(field, point.tolist())
    return array


def table(field: str, value: ArrayLike | None, width: int) -> Floats:
    """Checks for an (N, width) array, and returns it as C-ordered float64, copied only if needed.

    The values themselves are not checked.
    """
    try:
        array = np.asarray(value, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise FieldError(field, f"must be an array of shape (N, {width})") from None
    if array.shape == (0,):
        return array.reshape(0, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise FieldError(field, f"must have shape (N, {width}), not {array.shape}")
    return array


def points(field: str, value: ArrayLike | None) -> Floats:
    """Checks for an (N, 3) array of finite numbers, and returns a float64 copy."""
    array = table(field, value, 3).copy()
    if np.count_nonzero(np.isfinite(array)) < array.size:
        raise FieldError(field, "must all be finite")
    return array


def heights(field: str, value: ArrayLike | None, most: int) -> Floats:
    """Returns a copy of a 2D array of at most `most` heights, of which any may be NaN."""
    try:
        given = np.asarray(value)
    except ValueError:
        raise FieldError(field, "must have rows of equal length") from None
    if given.ndim != 2 or given.dtype.kind not in "iuf":
        found = f"a {given.ndim}D array of {given.dtype}"
        raise FieldError(field, f"must be a 2D array of numbers, not {found}")
    if given.size > most:
        raise FieldError(field, f"must have at most {most:,} samples, not {given.size:,}")
    array = np.array(given, np.float64, order="C")
    if (array > LARGEST).any() or (array < -LARGEST).any():
        raise FieldError(field, f"must be from {-LARGEST:g} to {LARGEST:g}, or NaN for a hole")
    return array


def one_of(field: str, value: Any, choices: Collection[Any]) -> None:
    """Checks that the value is among `choices`."""
    if value not in choices:
        raise FieldError(field, f"must be one of {', '.join(map(repr, choices))}, not {value!r}")


def table_index(field: str, value: Any, count: int) -> int:
    """Checks for an index into a table of `count` entries, or -1 for none."""
    try:
        index = operator.index(value)
    except TypeError:
        raise FieldError(field, f"must be an integer, not {value!r}") from None
    if not -1 <= index < count:
        raise FieldError(field, f"is {index}, but the world has only {count}")
    return index


# The strict rules are for values from a settings file or the command line. Python would read "5"
# and true as numbers, and "123" as three of them, but in a file these are mistakes.


def strict_number(field: str, value: Any, least: float = -math.inf) -> float:
    """Checks for a finite float of at least `least`, given as a number."""
    if isinstance(value, bool | str):
        raise FieldError(field, f"must be a number, not {value!r}")
    return number(field, value, least)


def strict_non_negative(field: str, value: Any) -> float:
    """Checks for a finite float of at least 0, given as a number."""
    return strict_number(field, value, 0)


def strict_positive(field: str, value: Any) -> float:
    """Checks for a finite float above 0, given as a number."""
    return positive(field, strict_number(field, value))


def strict_count(field: str, value: Any, least: int = 0) -> int:
    """Checks for a whole number from `least` to MAX_COUNT. It may be written as 1.0."""
    result = strict_number(field, value, least)
    if not result.is_integer() or result > MAX_COUNT:
        raise FieldError(field, f"must be a whole number up to {MAX_COUNT:,}, not {value!r}")
    return int(result)


def strict_positive_count(field: str, value: Any) -> int:
    """Checks for a whole number from 1 to MAX_COUNT."""
    return strict_count(field, value, 1)


def strict_flag(field: str, value: Any) -> bool:
    """Checks for a bool."""
    if not isinstance(value, bool):
        raise FieldError(field, f"must be true or false, not {value!r}")
    return value


def strict_name(field: str, value: Any) -> str:
    """Checks for a string."""
    if not isinstance(value, str):
        raise FieldError(field, f"must be a name in quotes, not {value!r}")
    return value


def strict_names(field: str, value: Any) -> tuple[str, ...]:
    """Checks for one string or a list of strings."""
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(strict_name(field, item) for item in items)


def strict_vector(field: str, value: Any) -> Vec3:
    """Checks for a list of three finite numbers."""
    if isinstance(value, str | dict):
        raise FieldError(field, f"must be three numbers [x, y, z], not {value!r}")
    return vector(field, value)


def strict_vectors(field: str, value: Any) -> tuple[Vec3, ...]:
    """Checks for a list of vectors."""
    if not isinstance(value, list | tuple):
        raise FieldError(field, f"must be a list of [x, y, z], not {value!r}")
    return tuple(strict_vector(field, item) for item in value)


def strict_quaternion(field: str, value: Any) -> Quat:
    """Checks for a list of four numbers, and returns it as a unit quaternion."""
    if isinstance(value, str | dict):
        raise FieldError(field, f"must be four numbers [x, y, z, w], not {value!r}")
    return quaternion(field, value)
