"""Reads and edits a world's height fields. `PhysicsWorld` documents both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.api import height_editing
from .._geometry.shape_types.height_field import (
    EditedHeightField,
    HeightField,
    read_heights,
    samples_of,
    scaled_heights,
)
from .._util import checks
from .._util.checks import FieldError, Floats
from ..model import Shape
from ..model.shapes import MAX_SAMPLES
from ._internals import WorldInternals
from ._participants import Rider


def get_heights(
    internals: WorldInternals, shape: int, start: Sequence[int], count: Sequence[int] | None
) -> Floats:
    """Returns a copy of `count` heights from the sample `start` on, or of all from there."""
    field = _field(internals, shape)
    nx, nz = samples_of(field)
    i, k = _index_pair("start", start, nx - 1, nz - 1)
    if count is None:
        count = nx - i, nz - k
    return read_heights(field, i, k, *_index_pair("count", count, nx - i, nz - k))


def set_heights(
    internals: WorldInternals, riders: Iterable[Rider], shape: int, start: Sequence[int],
    heights: ArrayLike,
) -> None:
    """Edits a height field and its scaled copies, and lifts what the ground rises into."""
    if internals.hooks.running:  # the step is about to solve contacts with the old triangles
        raise RuntimeError("set_heights() cannot be called from a contact filter or a pair rule")
    nx, nz = samples_of(_field(internals, shape))
    if (original := internals.shapes.original_of(shape)) >= 0:
        raise FieldError("shape", f"is {shape}, a scaled copy; edit its original, shape {original}")
    i, k = _index_pair("start", start, nx - 1, nz - 1)
    patch = checks.heights("heights", heights, MAX_SAMPLES)
    rows, columns = patch.shape
    if i + rows > nx or k + columns > nz:
        raise FieldError("heights", f"of {rows} x {columns} from ({i}, {k}) reach outside the "
                                    f"field's {nx} x {nz} samples")
    edits = [(shape, i, k, patch)]
    for copy, scale in internals.shapes.scaled_copies(shape):
        edits.append((copy, nx - rows - i if scale[0] < 0 else i,
                      nz - columns - k if scale[2] < 0 else k,
                      checks.heights("heights", scaled_heights(patch, scale), MAX_SAMPLES)))
    riders = list(riders)
    for edit in edits:
        _patch(internals, riders, *edit)


def _patch(
    internals: WorldInternals, riders: list[Rider], shape: int, i: int, k: int, patch: Floats
) -> None:
    shapes, engine, field = internals.shapes, internals.engine, None
    for index in shapes.geometries_of(shape):
        field, users, lifts, rider_lifts = height_editing.patch_height_field(
            engine, index, i, k, patch, [rider._upright_shape() for rider in riders])
        for row, lift in lifts.items():
            engine.write("position", row, engine.read("position", row) + lift)
        for rider, lift in rider_lifts.items():
            riders[rider]._lift(lift)
        for row in users:
            internals.simulation.shape_changed(row)
    field = field or HeightField().geometry(shapes.frozen(shape)).patched(i, k, patch)
    shapes.replace(shape, EditedHeightField.of(field), EditedHeightField.of(field))


def _field(internals: WorldInternals, shape: int) -> Shape:
    """Checks the index of a height field, and returns the world's copy of it."""
    if (shape := internals.shapes.check("shape", shape)) < 0:
        raise FieldError("shape", "is -1, which is no shape of the world's")
    field = internals.shapes.frozen(shape)
    if field.type != "heightfield":
        raise FieldError("shape", f"is {shape}, a {field.type}, and not a height field")
    return field


def _index_pair(field: str, value: Any, most_i: int, most_k: int) -> tuple[int, int]:
    if np.shape(value) != (2,):
        raise FieldError(field, f"must be two whole numbers, along x and z, not {value!r}")
    return checks.whole(field, value[0], 0, most_i), checks.whole(field, value[1], 0, most_k)
