"""2D shapes, and the 3D shapes that represent them in the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import fsum, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import mathutil
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, pair
from .._util.storable import Storable
from ..model import Shape, ShapePart
from . import polygons
from .plane import quat_of, to_3d

# A prism is this many times as deep as its longer side. That is more than its diagonal, so the
# shortest way out of an overlap with it lies in the plane.
_DEPTH = 1.5


class Spread(NamedTuple):
    """A shape's area and distribution of mass. Its moment is its mass times `gyration`."""

    area: float
    center: Floats
    gyration: float  # the mean squared distance from the centre


class Shape2D(ABC, Storable):
    """The base of 2D shapes. Lengths are in the world's unit.

    Bodies may share a shape, and it must not be changed.
    """

    @abstractmethod
    def spread(self) -> Spread:
        """Returns the shape's area, its centroid, and the mean squared distance from that."""

    @abstractmethod
    def solid(self, unit: float) -> Shape:
        """Returns the 3D shape for the core, in metres. `unit` is the world's lengths per metre."""


class Circle(Shape2D):
    """A disc about the body's origin."""

    def __init__(self, radius: float) -> None:
        self.radius = checks.positive("radius", radius)

    def spread(self) -> Spread:
        squared = self.radius * self.radius
        return Spread(pi * squared, np.zeros(2), squared / 2)

    def solid(self, unit: float) -> Shape:
        return Shape.sphere(self.radius / unit)


class Rectangle(Shape2D):
    """A rectangle centred on the body's origin, with `width` along X and `height` along Y."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = checks.positive("width", width), checks.positive("height", height)

    def spread(self) -> Spread:
        width, height = self.width, self.height
        return Spread(width * height, np.zeros(2), (width * width + height * height) / 12)

    def solid(self, unit: float) -> Shape:
        width, height = self.width / unit, self.height / unit
        return Shape.box((width, height, _DEPTH * max(width, height)))


class Capsule(Shape2D):
    """A capsule along Y. As in 3D, `height` is the distance between the centres of its ends."""

    def __init__(self, height: float, radius: float) -> None:
        self.height = checks.number("height", height, 0)
        self.radius = checks.positive("radius", radius)

    def spread(self) -> Spread:
        return _stadium(self.height, self.radius, np.zeros(2))

    def solid(self, unit: float) -> Shape:
        return Shape.capsule(self.height / unit, self.radius / unit)


class Segment(Shape2D):
    """A line from `a` to `b` that is solid from both sides. A `radius` thickens it."""

    def __init__(self, a: Vec, b: Vec, radius: float = 0.0) -> None:
        self.a, self.b = np.array(pair("a", a)), np.array(pair("b", b))
        self.radius = checks.number("radius", radius, 0)
        if (self.a == self.b).all():
            raise FieldError("b", f"must differ from a, but both are {tuple(a)}")

    def spread(self) -> Spread:
        return _stadium(float(_lengths(self.b - self.a)), self.radius, (self.a + self.b) / 2)

    def solid(self, unit: float) -> Shape:
        if self.radius == 0:
            return Chain([self.a, self.b]).solid(unit)
        x, y = run = self.b - self.a
        rod = Capsule(float(_lengths(run)), self.radius)
        return Compound([(rod, (self.a + self.b) / 2, mathutil.atan2(-x, y))]).solid(unit)


class Chain(Shape2D):
    """Connected segments for terrain, with no inside and no bumps at the joins."""

    def __init__(self, points: ArrayLike, closed: bool = False) -> None:
        given = _points(points)
        given = np.concatenate([given, given[:1]]) if closed else given
        self.points = given[[True, *(given[1:] != given[:-1]).any(axis=1)]]
        if len(self.points) < 2:
            raise FieldError("points", "must hold at least two different points")

    def spread(self) -> Spread:
        starts, ends = self.points[:-1], self.points[1:]
        lengths = _lengths(ends - starts)
        return Spread(0.0, *_combined(lengths, (starts + ends) / 2, lengths * lengths / 12))

    def solid(self, unit: float) -> Shape:
        points, count = self.points / unit, len(self.points)
        depth = fsum(_lengths(np.diff(points, axis=0))) / (count - 1)
        quad = np.array([0, 1, count + 1, 0, count + 1, count])
        return Shape.trimesh(_extruded(points, depth), np.arange(count - 1)[:, None] + quad)


class ConvexPolygon(Shape2D):
    """The convex hull of some points, which may be in any order."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = polygons.convex_hull(_points(points))

    def spread(self) -> Spread:
        return Spread(*polygons.measures(self.points))

    def solid(self, unit: float) -> Shape:
        return _prism(self.points / unit)


class ConcavePolygon(Shape2D):
    """A filled polygon whose outline, wound either way, does not meet itself. It may be dynamic."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = polygons.simple_outline(_points(points))

    def spread(self) -> Spread:
        return Spread(*polygons.measures(self.points))

    def solid(self, unit: float) -> Shape:
        pieces = polygons.convex_pieces(self.points)
        return Shape.compound(ShapePart(_prism(piece / unit)) for piece in pieces)


class Compound(Shape2D):
    """Several shapes as one. Their mass is shared by area.

    Each part is (shape, position) or (shape, position, angle).
    """

    def __init__(self, parts: Iterable[tuple[Any, ...]]) -> None:
        self.parts = [_part(*part) for part in parts]
        if not self.parts:
            raise FieldError("parts", "must hold at least one part")

    def spread(self) -> Spread:
        spreads = [shape.spread() for shape, _, _ in self.parts]
        centers = [
            mathutil.quat_rotate(quat_of(angle), (*spread.center, 0))[:2] + position
            for spread, (_, position, angle) in zip(spreads, self.parts, strict=True)
        ]
        areas, _, gyrations = (np.array(column) for column in zip(*spreads, strict=True))
        weights = areas if areas.any() else np.sqrt(gyrations)  # lines count by their length
        return Spread(fsum(areas), *_combined(weights, np.array(centers), gyrations))

    def solid(self, unit: float) -> Shape:
        return Shape.compound(
            ShapePart(shape.solid(unit), to_3d("position", position, unit), quat_of(angle))
            for shape, position, angle in self.parts
        )


def checked_shape(shape: Shape2D) -> Shape2D:
    """Returns the argument if it is a 2D shape, and otherwise raises FieldError."""
    if not isinstance(shape, Shape2D):
        raise FieldError("shape", f"must be a shape of omi_physics.planar, not {shape!r}")
    return shape


def _part(shape: Shape2D, position: Vec, angle: float = 0.0) -> tuple[Shape2D, Vec, float]:
    return checked_shape(shape), pair("position", position), checks.number("angle", angle)


def _points(points: ArrayLike) -> Floats:
    given: Any = points
    if not np.iterable(given) or not len(given := list(given)):
        raise FieldError("points", f"must be a sequence of (x, y), not {points!r}")
    return np.array([pair("points", point) for point in given])


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(
        np.sqrt(vectors[..., 0] * vectors[..., 0] + vectors[..., 1] * vectors[..., 1])
    )


def _combined(weights: Floats, centers: Floats, gyrations: Floats) -> tuple[Floats, float]:
    """Returns the centre and gyration of weighted parts, by the parallel axis theorem."""
    shares = weights / fsum(weights)
    center = np.array([fsum(shares * column) for column in centers.T])
    return center, fsum(shares * (gyrations + np.square(_lengths(centers - center))))


def _stadium(length: float, radius: float, center: Floats) -> Spread:
    """Returns the Spread of a rectangle with a half disc on each end."""
    if radius == 0:
        return Spread(0.0, center, length * length / 12)
    middle, ends = 2 * radius * length, pi * radius * radius
    of_middle = (length * length + 4 * radius * radius) / 12
    of_ends = radius * radius / 2 + length * length / 4 + 4 * length * radius / (3 * pi)
    return Spread(middle + ends, center, (middle * of_middle + ends * of_ends) / (middle + ends))


def _extruded(points: Floats, depth: float) -> Floats:
    return np.concatenate([np.insert(points, 2, z, axis=1) for z in (-depth / 2, depth / 2)])


def _prism(points: Floats) -> Shape:
    return Shape.convex(_extruded(points, _DEPTH * np.ptp(points, axis=0).max()))
