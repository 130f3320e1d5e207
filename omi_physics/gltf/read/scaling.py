"""Applies a node's scale to its shape, since the engine's bodies have no scale."""

from __future__ import annotations

from dataclasses import replace
from math import sqrt

from ... import mathutil
from ..._geometry.shape_types import operations
from ..._geometry.shape_types.base import Stretch
from ..._interchange import values
from ..._interchange.transforms import stretched
from ..._util.checks import Floats
from ...model import Gravity, Shape
from .context import ReadContext


class ShapeScaler:
    """Scales shapes. One shape at one scale gives one object, whose geometry is built once."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._results: dict[tuple[int, bytes], tuple[Shape | None, str, str]] = {}

    def apply(self, shape: Shape, stretch: Floats, node: int) -> Shape | None:
        """Returns the shape at a node's scale, or reports why that is unusable and returns None."""
        key = id(shape), stretch.tobytes()
        if key not in self._results:
            self._results[key] = self._scale(shape, stretch, node)
        result, code, message = self._results[key]
        if code:
            self._context.report.add_grouped(code, f"/nodes/{node}", message)
        return result

    def _scale(self, shape: Shape, matrix: Floats, node: int) -> tuple[Shape | None, str, str]:
        """Returns the scaled shape, and the code and the message of any diagnostic about it."""
        columns = matrix.T.tolist()
        x, y, z = factors = [sqrt(a * a + b * b + c * c) for a, b, c in columns]
        if not all(columns[axis][axis] and factors[axis] for axis in range(3)):
            return None, "zero-scale", "its scale is 0 along an axis, so its shape is left out"
        for array in (shape.points, shape.heights):
            if array is not None:
                self._context.meshes.accessors.charge(array.size * 3, f"/nodes/{node}")
        stretch = Stretch(matrix, factors, sum(column.count(0) for column in columns) < 6)
        fields, lengths, radial = operations(shape).stretched(shape, stretch)
        if not all(values.SMALLEST <= length <= values.LARGEST for length in lengths):
            message = (
                f"the scale ({x:.4g}, {y:.4g}, {z:.4g}) takes its shape outside"
                f" {values.SMALLEST:g} to {values.LARGEST:g} m; check the units"
            )
            return None, "invalid-value", message
        code = message = ""
        if fields.get("type") == "convex":
            code = "sheared-box"
            message = f"a turn inside a non-uniform scale makes its {shape.type} a hull"
        elif radial is not None:
            code = "non-uniform-scale"
            message = (
                f"a {shape.type} cannot take the scale ({x:.4g}, {y:.4g}, {z:.4g}), so its"
                f" radius is scaled by {radial:.4g}; apply the scale, or use a convex shape"
            )
        return Shape(**vars(shape) | fields), code, message


def scaled_field(gravity: Gravity, stretch: Floats) -> Gravity:
    """Scales a gravity field's direction, radius and points. Its `unitDistance` stays in metres."""
    x, _, z = mathutil.length(stretch.T).tolist()
    direction = stretched(stretch, gravity.direction)
    length = mathutil.length(direction)
    return replace(
        gravity,
        direction=direction / length if length else gravity.direction,
        radius=gravity.radius * max(x, z),
        points=None if gravity.points is None else stretched(stretch, gravity.points),
    )
