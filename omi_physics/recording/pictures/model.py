"""The meshes, materials and textures of a picture, in the tables that the rasteriser reads."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from ..._util.checks import Floats
from .colours import to_linear

LARGEST_TEXTURE = 1024  # texels along a side; a larger image is reduced
REPEAT = 10497


class Material(NamedTuple):
    """How a mesh is shaded. Its base colour is in its vertices."""

    emission: tuple[float, ...] = (0, 0, 0)
    cutoff: float = 0.0  # samples with less alpha are left out; negative to blend
    gloss: float = 0.08  # the brightness of the key light's highlight
    unlit: bool = False
    double_sided: bool = True
    texture: int = -1
    emission_texture: int = -1


class Tables(NamedTuple):
    """Arrays whose rows are the structs of `_core/drawing/raster.pyx`."""

    vertices: NDArray[np.float32]
    triangles: NDArray[np.int32]
    meshes: NDArray[np.int32]
    materials: NDArray[np.float32]
    textures: NDArray[np.int32]
    levels: NDArray[np.int32]
    texels: NDArray[np.uint16]


class Instances(NamedTuple):
    """Meshes, each with a place in the world."""

    mesh: NDArray[np.int32]  # (N,)
    matrix: Floats  # (N, 4, 4)
    tint: NDArray[np.float32]  # (N, 4) multiplies the colour and the alpha
    row: NDArray[np.intp]  # (N,) the body that it is part of, or -1

    @classmethod
    def of(
        cls, mesh: ArrayLike, matrix: ArrayLike, tint: ArrayLike = 1, row: ArrayLike = -1
    ) -> Instances:
        """Makes instances. One matrix, tint or row may stand for all."""
        meshes = np.array(mesh, np.int32).ravel()
        return cls(
            meshes,
            np.broadcast_to(np.asarray(matrix, float), (len(meshes), 4, 4)).copy(),
            np.broadcast_to(np.asarray(tint, np.float32), (len(meshes), 4)).copy(),
            np.broadcast_to(np.asarray(row, np.intp), len(meshes)).copy(),
        )

    @classmethod
    def join(cls, *parts: Instances) -> Instances:
        """Concatenates instances."""
        return cls(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))

    def take(self, which: NDArray[Any]) -> Instances:
        """Returns those selected by a mask or by indices."""
        return Instances(self.mesh[which], self.matrix[which], self.tint[which], self.row[which])


NOTHING = Instances.of([], np.eye(4))


class Model:
    """Collects meshes and textures. Add them all before the first call of `tables`."""

    def __init__(self) -> None:
        self.bounds: list[Floats] = []  # each mesh's lowest and highest corner
        self.blends: list[bool] = []  # whether each mesh is blended
        self._tables: Tables | None = None
        # No table may be empty, so each starts with a row that nothing refers to.
        self._vertices = [np.zeros((1, 12), np.float32)]
        self._triangles = [np.zeros((1, 3), np.int32)]
        self._texels = [np.zeros((1, 4), np.uint16)]
        self._levels, self._textures = [(0, 1, 1)], [(0, 1, 0, 0, 0)]
        self._meshes: list[tuple[int, ...]] = []
        self._materials: list[tuple[float, ...]] = []
        self._ends = [1, 1, 1]  # of the vertices, the triangles and the texels

    def add_mesh(
        self,
        points: Floats,
        triangles: NDArray[Any],
        material: Material,
        normals: ArrayLike | None = None,
        uv: ArrayLike = 0,
        colours: ArrayLike = 1,
    ) -> int:
        """Adds a mesh that has a triangle or more, and returns its index."""
        rows = np.empty((len(points), 12), np.float32)
        rows[:, :3], rows[:, 3:6] = points, 0 if normals is None else normals
        rows[:, 6:8], rows[:, 8:] = uv, colours
        self._vertices.append(rows)
        self._triangles.append(triangles.astype(np.int32))
        spans = self._ends[0], len(points), self._ends[1], len(triangles)
        self._meshes.append((*spans, len(self._materials)))
        self._materials.append((*material.emission, *material[1:]))
        self._ends[0] += len(points)
        self._ends[1] += len(triangles)
        used = points[triangles.ravel()]
        self.bounds.append(np.array([used.min(axis=0), used.max(axis=0)]))
        self.blends.append(material.cutoff < 0)
        return len(self._meshes) - 1

    def add_image(self, image: Image.Image) -> range:
        """Adds the mipmap of an sRGB image, averaged in linear light. Returns its levels."""
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        bands = image.convert("RGBA").split()
        size = min(image.width, LARGEST_TEXTURE), min(image.height, LARGEST_TEXTURE)
        ramp = np.arange(256) / 255
        tables = np.array([*[to_linear(ramp)] * 3, ramp], np.float32)
        planes = [Image.fromarray(t[np.asarray(b)]) for t, b in zip(tables, bands, strict=True)]
        first = len(self._levels)
        while True:
            planes = [plane.resize(size, Image.Resampling.BOX) for plane in planes]
            texels = np.rint(np.stack(planes, axis=-1).clip(0, 1) * 65535).astype(np.uint16)
            self._texels.append(texels.reshape(-1, 4))
            self._levels.append((self._ends[2], *size))
            self._ends[2] += size[0] * size[1]
            if size == (1, 1):
                return range(first, len(self._levels))
            size = max(size[0] // 2, 1), max(size[1] // 2, 1)

    def add_texture(self, levels: range, wrap_u: int, wrap_v: int, nearest: bool) -> int:
        """Adds a way to sample an image, with glTF's wrap modes, and returns its index."""
        self._textures.append((levels.start, len(levels), wrap_u, wrap_v, nearest))
        return len(self._textures) - 1

    def tables(self) -> Tables:
        """Returns the tables, which the first call makes."""
        if self._tables is None:
            self._tables = Tables(
                np.concatenate(self._vertices),
                np.concatenate(self._triangles),
                np.array(self._meshes, np.int32).reshape(-1, 5),
                np.array(self._materials, np.float32).reshape(-1, 9),
                np.array(self._textures, np.int32),
                np.array(self._levels, np.int32),
                np.concatenate(self._texels),
            )
            del self._vertices, self._triangles, self._texels
        return self._tables

    def reshape(self, mesh: int, points: Floats, normals: Floats) -> None:
        """Moves the vertices of a mesh, as a skin does."""
        tables = self.tables()
        first, count = tables.meshes[mesh, :2]
        tables.vertices[first : first + count, :6] = np.hstack([points, normals])
        self.bounds[mesh] = np.array([points.min(axis=0), points.max(axis=0)])

    def corners(self, instances: Instances) -> Floats:
        """Returns the (N, 8, 3) corners in the world of each instance's bounding box."""
        bounds = np.array(self.bounds).reshape(-1, 2, 3)[instances.mesh]
        return placed(instances.matrix[:, None], bounds[:, BOX_CORNERS, np.arange(3)])


BOX_CORNERS = np.array(list(np.ndindex(2, 2, 2)))


def placed(matrix: Floats, points: ArrayLike) -> Floats:
    """Transforms points by 4 × 4 matrices."""
    linear: Floats = np.einsum("...ij,...j->...i", matrix[..., :3, :3], np.asarray(points, float))
    return linear + matrix[..., :3, 3]
