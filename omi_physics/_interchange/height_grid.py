"""The grid that a file keeps beside a mesh, by which it is read as a height field again."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..model.shapes import MAX_SAMPLES, MAX_SIDE_SAMPLES
from . import values


class Grid(NamedTuple):
    """Where a height field's samples are. Each field is a pair, along x and z."""

    samples: tuple[int, int]
    size: tuple[float, float]  # m


def decoded_grid(value: Any) -> Grid:
    """Converts the field `heightField`."""
    if values.mapping(value).keys() != set(Grid._fields):
        raise values.InvalidValue(f"must have samples and size, not {values.quoted(value)}")
    nx, nz = values.each(values.integer, 2)(value["samples"])
    if min(nx, nz) < 2 or max(nx, nz) > MAX_SIDE_SAMPLES or nx * nz > MAX_SAMPLES:
        raise values.InvalidValue(f"cannot have {nx} x {nz} samples")
    x, z = values.each(values.size, 2)(value["size"])
    return Grid((nx, nz), (x, z))
