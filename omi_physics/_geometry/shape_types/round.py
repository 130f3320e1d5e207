"""The operations on solids of revolution about Y: spheres, capsules and cylinders.

The two ends of a capsule or a cylinder may have different radii.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from math import fsum, pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from ... import mathutil
from ..._core.api import geometry
from ..._core.api.geometry import Geometry
from ..._util.checks import FieldError, Floats, Vec, Vec3
from ...model import ORIGIN, Shape
from .. import lathe
from ..mesh import Mesh, Wireframe
from .base import ShapeType, Solid, Stretch, Stretched, diagonal

# The nodes and weights of Gauss-Legendre quadrature, which is exact up to the fifth degree.
_GAUSS = ((-sqrt(0.6), 5 / 9), (0.0, 8 / 9), (sqrt(0.6), 5 / 9))
_UNEVEN = 1e-3  # relative: factors that differ by less than this are an exporter's rounding
_UNIT_SPHERE, _UNIT_CYLINDER = Shape.sphere(1), Shape.cylinder(1, 1)


class Section(NamedTuple):
    """The part of a solid between two heights, where radius² = a + b·y + c·y²."""

    low: float
    high: float
    a: float
    b: float
    c: float


class SolidOfRevolution(ShapeType):
    """The operations that all round shapes share."""

    @abstractmethod
    def sections(self, shape: Shape) -> list[Section]:
        """Describes the solid exactly, from the bottom up."""

    @abstractmethod
    def outline(self, shape: Shape, segments: int) -> Floats:
        """Returns (radius, y) points along the surface, from the lower pole to the upper."""

    @abstractmethod
    def rings(self, outline: Floats) -> list[int]:
        """Picks the points of the outline through which the wireframe draws a circle."""

    def tied_factors(self, x: float, y: float, z: float) -> tuple[float, ...]:
        """Returns those of a scale's factors that must be equal for the shape to keep its type."""
        return x, y, z

    def solid(self, shape: Shape) -> Solid:
        discs = []  # height, radius² and volume
        for low, high, a, b, c in self.sections(shape):
            for node, weight in _GAUSS:
                y = (low + high) / 2 + node * (high - low) / 2
                square = a + b * y + c * y * y
                discs.append((y, square, pi * square * weight * (high - low) / 2))
        total = fsum([size for _, _, size in discs])
        middle = 0.0
        if shape.radiusBottom != shape.radiusTop:
            middle = fsum([y * size for y, _, size in discs]) / total
        across = fsum([square / 4 * size for _, square, size in discs]) / total
        along = fsum([(y - middle) * (y - middle) * size for y, _, size in discs]) / total
        return Solid(total, (0.0, middle, 0.0), diagonal(across, along, across))

    def bounds(self, shape: Shape) -> tuple[Floats, Floats]:
        sections = self.sections(shape)
        return (np.array([-shape.radius, sections[0].low, -shape.radius]),
                np.array([shape.radius, sections[-1].high, shape.radius]))

    def dimensions(self, shape: Shape) -> list[tuple[str, float]]:
        return [("radius", shape.radius), *([("height", shape.height)] if shape.height else [])]

    def scaled(self, shape: Shape, factors: Vec3) -> Shape:
        x, y, z = map(abs, factors)
        if len(set(self.tied_factors(x, y, z))) > 1:
            raise FieldError("scale", f"{factors} would squash a {shape.type}; scale it evenly, or "
                                      "use a box or a convex shape")
        bottom, top = (shape.radiusBottom, shape.radiusTop)[:: 1 if factors[1] > 0 else -1]
        return replace(shape, radius=shape.radius * x, height=shape.height * y,
                       radiusBottom=bottom * x, radiusTop=top * x)

    def stretched(self, shape: Shape, stretch: Stretch) -> Stretched:
        """The radius takes the larger of the factors across the axis. Mirroring Y swaps ends."""
        x, y, z = stretch.factors
        radial = max(x, z)
        radius, height = shape.radius * radial, shape.height * y
        bottom, top = shape.radiusBottom * radial, shape.radiusTop * radial
        if stretch.matrix[1, 1] < 0:
            bottom, top = top, bottom
        fields = {"radius": radius, "height": height, "radiusBottom": bottom, "radiusTop": top}
        lengths = [radius, height or radius]
        return Stretched(fields, lengths, radial if self._is_distorted_by(stretch) else None)

    def _is_distorted_by(self, stretch: Stretch) -> bool:
        tied = self.tied_factors(*stretch.factors)
        return stretch.is_sheared or min(tied) < max(tied) * (1 - _UNEVEN)

    def parameters(self, shape: Shape) -> dict[str, Any]:
        return {key: getattr(shape, key) for key in ("height", "radiusBottom", "radiusTop")}

    def surface(self, shape: Shape, segments: int) -> Mesh:
        return lathe.surface(self.outline(shape, segments), segments)

    def shaded_surface(self, shape: Shape, segments: int) -> tuple[Mesh, Floats | None]:
        return lathe.smooth_normals(self.surface(shape, segments), flat_ends=False)

    def wireframe(self, shape: Shape, segments: int) -> Wireframe:
        outline = self.outline(shape, segments)
        return lathe.wireframe(outline, self.rings(outline), segments)


class Sphere(SolidOfRevolution):
    """A ball."""

    is_centered = True

    def geometry(self, shape: Shape) -> Geometry:
        return geometry.sphere(shape.radius)

    def solid(self, shape: Shape) -> Solid:
        r = shape.radius
        return Solid(4 / 3 * pi * r * r * r, ORIGIN, diagonal(*[r * r / 5] * 3))

    def sections(self, shape: Shape) -> list[Section]:
        return [_ball_section(0, shape.radius, -1, 1)]

    def outline(self, shape: Shape, segments: int) -> Floats:
        return _arc(shape.radius, 0, -np.pi / 2, np.pi / 2, segments)

    def support_distances(self, shape: Shape, directions: Floats) -> Floats | float:
        return shape.radius

    def dimensions(self, shape: Shape) -> list[tuple[str, float]]:
        return [("radius", shape.radius)]

    def stretched(self, shape: Shape, stretch: Stretch) -> Stretched:
        """The radius takes the largest of the three factors."""
        radial = max(stretch.factors)
        radius, distorted = shape.radius * radial, self._is_distorted_by(stretch)
        return Stretched({"radius": radius}, [radius], radial if distorted else None)

    def parameters(self, shape: Shape) -> dict[str, Any]:
        return {"radius": shape.radius}

    def rings(self, outline: Floats) -> list[int]:
        return [len(outline) // 2]

    def unit_shape(self, shape: Shape) -> tuple[Shape, Vec]:
        return _UNIT_SPHERE, [shape.radius] * 3


class Capsule(SolidOfRevolution):
    """The convex hull of two balls."""

    def geometry(self, shape: Shape) -> Geometry:
        if shape.height == 0:
            return geometry.sphere(shape.radius)
        return geometry.capsule(shape.height, shape.radiusBottom, shape.radiusTop)

    def sections(self, shape: Shape) -> list[Section]:
        half, bottom, top = shape.height / 2, shape.radiusBottom, shape.radiusTop
        if abs(bottom - top) >= shape.height:  # one ball contains the other
            return [_ball_section(half if top > bottom else -half, shape.radius, -1, 1)]
        sine = (bottom - top) / shape.height
        cosine = sqrt(1 - sine * sine)
        side = _cone_section(bottom * sine - half, top * sine + half, bottom * cosine, top * cosine)
        return [_ball_section(-half, bottom, -1, sine), side, _ball_section(half, top, sine, 1)]

    def outline(self, shape: Shape, segments: int) -> Floats:
        half, bottom, top = shape.height / 2, shape.radiusBottom, shape.radiusTop
        # The side leaves both balls at this latitude, which is a pole if one contains the other.
        rise = bottom - top
        slope = mathutil.atan2(rise, sqrt(max(shape.height * shape.height - rise * rise, 0)))
        lower = _arc(bottom, -half, -np.pi / 2, slope, segments)
        upper = _arc(top, half, slope, np.pi / 2, segments)
        if shape.height < abs(bottom - top):
            return lower if bottom > top else upper
        return np.concatenate([lower, upper])

    def support_distances(self, shape: Shape, directions: Floats) -> Floats | float:
        return _farther_end(shape, directions, 1.0)

    def simplest(self, shape: Shape) -> Shape:
        return shape if shape.height else Shape.sphere(shape.radius)

    def rings(self, outline: Floats) -> list[int]:
        """Picks both ends of the straight side, which is the outline's longest segment."""
        side = int(np.hypot(*np.diff(outline, axis=0).T).argmax())
        return [side, side + 1]


class Cylinder(SolidOfRevolution):
    """The convex hull of two discs. With one radius of 0 it is a cone."""

    def geometry(self, shape: Shape) -> Geometry:
        return geometry.cylinder(shape.height, shape.radiusBottom, shape.radiusTop)

    def tied_factors(self, x: float, y: float, z: float) -> tuple[float, ...]:
        return x, z

    def rings(self, outline: Floats) -> list[int]:
        return [1, 2]

    def shaded_surface(self, shape: Shape, segments: int) -> tuple[Mesh, Floats | None]:
        return lathe.smooth_normals(self.surface(shape, segments), flat_ends=True)

    def unit_shape(self, shape: Shape) -> tuple[Shape, Vec]:
        if shape.radiusBottom != shape.radiusTop:
            return super().unit_shape(shape)
        return _UNIT_CYLINDER, (shape.radius, shape.height, shape.radius)

    def sections(self, shape: Shape) -> list[Section]:
        half = shape.height / 2
        return [_cone_section(-half, half, shape.radiusBottom, shape.radiusTop)]

    def outline(self, shape: Shape, segments: int) -> Floats:
        half, bottom, top = shape.height / 2, shape.radiusBottom, shape.radiusTop
        return np.array([(0, -half), (bottom, -half), (top, half), (0, half)])

    def support_distances(self, shape: Shape, directions: Floats) -> Floats | float:
        return _farther_end(shape, directions, mathutil.length(directions * (1, 0, 1)))


def _farther_end(shape: Shape, directions: Floats, radial: Floats | float) -> Floats:
    """The greater support distance of the two ends. `radial` is that of an end of radius 1."""
    axial = directions[..., 1] * shape.height / 2
    return np.maximum(radial * shape.radiusTop + axial, radial * shape.radiusBottom - axial)


def _ball_section(center: float, radius: float, low: float, high: float) -> Section:
    """The part of a ball between two heights, which are in radii from its centre."""
    return Section(center + radius * low, center + radius * high,
                   radius * radius - center * center, 2 * center, -1.0)


def _cone_section(low: float, high: float, low_radius: float, high_radius: float) -> Section:
    slope = (high_radius - low_radius) / (high - low)
    at_zero = low_radius - slope * low
    return Section(low, high, at_zero * at_zero, 2 * at_zero * slope, slope * slope)


def _arc(radius: float, height: float, start: float, end: float, segments: int) -> Floats:
    """The (radius, y) points of a ball at that height, between two latitudes."""
    angles = np.linspace(start, end, max(round(segments * (end - start) / (2 * np.pi)), 1) + 1)
    cosine, sine = lathe.cosines_and_sines(angles)
    return np.stack([radius * cosine.round(15), height + radius * sine], axis=1)
