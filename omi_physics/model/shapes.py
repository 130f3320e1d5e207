"""Collision shapes. What the engine does with each type is in `_geometry/shape_types`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import InitVar, dataclass
from math import inf
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.api import arguments
from .._core.api.geometry import extent
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from .checked import Checked
from .frames import IDENTITY, ORIGIN

# The values of `Shape.type`.
SHAPE_TYPES = ("box", "sphere", "capsule", "cylinder", "convex", "trimesh", "plane", "compound",
               "heightfield")

# The most samples that a height field may have along a side, and in all.
MAX_SIDE_SAMPLES, MAX_SAMPLES = 2**16, 2**27


@dataclass
class Shape(Checked):
    """A collision shape, centred on its origin. Make one with a class method such as `Shape.box`.

    Capsules and cylinders lie along Y. A capsule's `height` is the distance between its two sphere
    centres, and a cylinder's is its full height. A plane faces +Y and spans `size[0]` by `size[2]`,
    either of which may be infinite. A height field spans the same two sides.
    """

    type: str = "box"
    size: Vec = (1.0, 1.0, 1.0)
    radius: float = 0.5
    height: float = 2.0
    radiusBottom: float = 0.5
    radiusTop: float = 0.5
    points: Floats | None = None
    indices: NDArray[np.int32] | None = None
    mesh: int = -1
    parts: list[ShapePart] | None = None
    doubleSided: bool = False
    heights: Floats | None = None
    # The three radii as they were last checked. `dataclasses.replace` passes them on, so a copy can
    # tell which it was given.
    _radii: InitVar[tuple[float, float, float] | None] = None

    def __post_init__(self, _radii: tuple[float, float, float] | None = None) -> None:
        if self.type not in SHAPE_TYPES:
            checks.one_of("type", self.type, SHAPE_TYPES)
        if self.type in ("box", "plane"):
            self._check_size()
        elif self.type == "sphere":
            self.radius = arguments.positive("radius", self.radius)
        elif self.type in ("capsule", "cylinder"):
            self._check_round(_radii or vars(self).get("_radii"))
        elif self.type == "heightfield":
            self._check_height_field()
        elif self.type == "compound":
            given = self.parts or ()
            self.parts = [p if isinstance(p, ShapePart) else ShapePart(*p) for p in given]
            if not self.parts:
                raise FieldError("parts", "must hold at least one part")
        elif self.points is not None or self.mesh < 0:  # a document's shape may only name its mesh
            self._check_mesh()
        self._passed()

    def _check_size(self) -> None:
        is_plane = self.type == "plane"
        x, y, z = self.size = arguments.vector("size", self.size, infinite=is_plane)
        if x <= 0 or z <= 0 or (y <= 0 and not is_plane):
            raise FieldError("size", f"must be greater than 0 along each axis, not {self.size}")

    def _check_round(self, before: tuple[float, float, float] | None) -> None:
        """Makes `radius` and the radii of the ends agree, following those that have changed."""
        ends = self.radiusBottom, self.radiusTop
        if before and ends == before[1:]:
            if self.radius != before[0]:  # a tapered shape keeps its proportions
                radius = arguments.positive("radius", self.radius)
                self.radiusBottom, self.radiusTop = (radius * (end / before[0]) for end in ends)
        elif ends == (0.5, 0.5) and not (before and self.radius == before[0]):  # the defaults
            self.radiusBottom = self.radiusTop = arguments.positive("radius", self.radius)
        self.radiusBottom = arguments.number("radiusBottom", self.radiusBottom, 0)
        self.radiusTop = arguments.number("radiusTop", self.radiusTop, 0)
        self.radius = max(self.radiusBottom, self.radiusTop)
        if self.radius == 0:
            raise FieldError("radiusBottom", "and radiusTop cannot both be 0")
        vars(self)["_radii"] = self.radius, self.radiusBottom, self.radiusTop
        self.height = arguments.number("height", self.height, 0)
        if self.type == "cylinder":
            checks.positive("height", self.height)

    def _check_height_field(self) -> None:
        x, _, z = checks.vector("size", self.size)
        self.size = checks.positive("size", x), 0.0, checks.positive("size", z)
        self.heights = checks.heights("heights", self.heights, MAX_SAMPLES)
        self.heights.flags.writeable = False  # the core reads them in place
        if not all(2 <= count <= MAX_SIDE_SAMPLES for count in self.heights.shape):
            raise FieldError("heights", f"must have from 2 to {MAX_SIDE_SAMPLES:,} samples along "
                                        f"each axis, not {self.heights.shape}")

    def _check_mesh(self) -> None:
        self.points = checks.points("points", self.points)
        self.points.flags.writeable = False  # the hull or mesh built from them is cached
        if extent(self.points)[0] == 0:
            raise FieldError("points", "must hold at least two different points")
        if self.type == "trimesh":
            indices = np.asarray(self.indices)
            if indices.dtype.kind not in "iu" or not indices.size or indices.size % 3:
                raise FieldError("indices", "must be integers, three for each triangle")
            if indices.min() < 0 or indices.max() >= len(self.points):
                raise FieldError("indices", f"must lie between 0 and {len(self.points) - 1}")
            self.indices = np.array(indices.reshape(-1, 3), dtype=np.int32, order="C")
            self.indices.flags.writeable = False

    @classmethod
    def box(cls, size: Vec = (1.0, 1.0, 1.0)) -> Shape:
        """Makes a box. `size` is the full length of each side."""
        return cls("box", size)

    @classmethod
    def sphere(cls, radius: float = 0.5) -> Shape:
        """Makes a sphere."""
        return cls("sphere", radius=radius)

    @classmethod
    def capsule(cls, height: float = 1.0, radius: float = 0.5) -> Shape:
        """Makes a capsule along Y. `height` is the distance between the centres of its ends."""
        return cls("capsule", height=height, radius=radius)

    @classmethod
    def cylinder(cls, height: float = 2.0, radius: float = 0.5) -> Shape:
        """Makes a cylinder along Y. `height` is its full height."""
        return cls("cylinder", height=height, radius=radius)

    @classmethod
    def convex(cls, points: ArrayLike) -> Shape:
        """Makes the convex hull of an (N, 3) array of points."""
        return cls("convex", points=np.asarray(points))

    @classmethod
    def trimesh(cls, points: ArrayLike, indices: ArrayLike) -> Shape:
        """Makes a triangle mesh, which may be concave. Three indices into `points` make a face."""
        return cls("trimesh", points=np.asarray(points), indices=np.asarray(indices))

    @classmethod
    def plane(cls, size_x: float = inf, size_z: float = inf, double_sided: bool = False) -> Shape:
        """Makes a plane that faces +Y. An infinite, single-sided one is solid below."""
        return cls("plane", size=(size_x, 0.0, size_z), doubleSided=double_sided)

    @classmethod
    def heightfield(cls, heights: ArrayLike, size: Vec) -> Shape:
        """Makes a terrain from an (nx, nz) array of heights, in metres. NaN is a hole.

        The samples are spread evenly over `size`, which is (x, z). `heights[0, 0]` is at the corner
        (-x/2, -z/2), and `heights[-1, -1]` at the opposite one.
        """
        if np.shape(size) != (2,):
            raise FieldError("size", f"must be two lengths, along x and z, not {size!r}")
        return cls("heightfield", size=(size[0], 0.0, size[1]), heights=cast(Floats, heights))

    @classmethod
    def compound(cls, parts: Iterable[ShapePart | tuple[Any, ...]]) -> Shape:
        """Makes one shape out of several. Each part is a ShapePart, or a tuple of its fields."""
        given: list[Any] = list(parts)
        return cls("compound", parts=given)


@dataclass
class ShapePart:
    """A shape placed in a compound. A material or filter of -1 takes that of the collider."""

    shape: Shape
    position: Vec = ORIGIN
    orientation: Vec = IDENTITY
    physicsMaterial: int = -1
    collisionFilter: int = -1

    def __post_init__(self) -> None:
        checks.instance("shape", self.shape, Shape)
        self.position = checks.bounded("position", self.position)
        self.orientation = checks.quaternion("orientation", self.orientation)
