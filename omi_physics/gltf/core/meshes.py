"""Reads a mesh's points and triangles from any of glTF's layouts, and adds new meshes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._geometry.mesh import Mesh, join
from ..._interchange import values
from ..._interchange.values import Json
from ..._util.checks import Floats
from . import compression
from .accessors import INDICES, VERTICES, AccessorReader, add_accessor, to_floats
from .container import Asset
from .entry import Entry

DRACO = "KHR_draco_mesh_compression"
_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_MODE = values.choice(*range(7))
_WEIGHTS = values.each(values.number)
_DRAWN_WIDTHS = {"NORMAL": [3], "TEXCOORD": [2], "COLOR": [4, 3], "JOINTS": [4], "WEIGHTS": [4]}


class MeshReader:
    """Reads each mesh of an asset once, unskinned, with all its primitives as one."""

    def __init__(self, asset: Asset) -> None:
        self.asset = asset
        self.accessors = AccessorReader(asset)
        self._read: dict[tuple[int, tuple[float, ...]], Mesh] = {}  # by mesh and morph weights
        self._deformed: set[int] = set()  # of the meshes that were looked at

    def geometry(self, mesh: int, node: int = -1) -> Mesh:
        """Returns a mesh, by its index, at its morph weights. See `weights`."""
        key = mesh, self.weights(mesh, node)
        if key not in self._read:
            # Every size is charged before anything is copied, so that a refusal costs no memory.
            primitives = self._primitives(mesh)
            stored = [self._stored(p, named) for p, named in primitives if "POSITION" in named]
            self._read[key] = join([self._primitive(*piece, key[1]) for piece in stored])
        return self._read[key]

    def weights(self, mesh: int, node: int = -1) -> tuple[float, ...]:
        """Returns the default morph weights of the `node` that shows a mesh, or else the mesh's."""
        owner = self.asset.entry("meshes", mesh)
        if node >= 0 and "weights" in self.asset.entry("nodes", node):
            owner = self.asset.entry("nodes", node)
        return tuple(owner.get("weights", _WEIGHTS, ()))

    def with_attributes(
        self, primitive: Entry, weights: tuple[float, ...]
    ) -> tuple[Mesh, dict[str, Floats]]:
        """Returns one primitive, and by name each attribute that drawing it needs."""
        attributes, stream = primitive.child("attributes"), primitive.extension(DRACO)
        piece = self._stored(primitive, attributes)
        mesh, (_, _, points, indices) = self._primitive(*piece, weights), piece
        decoded = {}
        if stream:
            view = stream.get("bufferView", self.asset.index_into("bufferViews"))
            decoded = compression.draco_attributes(stream, self.accessors.view(view))
        used, named = slice(None) if indices is None else np.unique(indices), {}
        for name in attributes.raw:
            if widths := _DRAWN_WIDTHS.get(name.partition("_")[0]):
                index = attributes.get(name, self.asset.index_into("accessors"))
                stored = decoded[name] if name in decoded else self.accessors.read(index)
                if stored.shape not in [(len(points), width) for width in widths]:
                    problem = (
                        f"must have {widths[0]} numbers for each vertex; export the mesh again"
                    )
                    raise attributes.error(name, problem)
                named[name] = to_floats(stored, self.asset.entry("accessors", index))[used]
        return mesh, named

    def is_deformed(self, mesh: int) -> bool:
        """Tells whether a skin or morph targets can move the mesh from its rest pose."""
        self._primitives(mesh)
        return mesh in self._deformed

    def _primitives(self, mesh: int) -> list[tuple[Entry, Entry]]:
        """Returns a mesh's primitives, each with its attributes, and notes if it is deformed."""
        primitives = self.asset.entry("meshes", mesh).children("primitives")
        found = [(primitive, primitive.child("attributes")) for primitive in primitives]
        for primitive, named in found:
            if "targets" in primitive or "JOINTS_0" in named:
                self._deformed.add(mesh)
        return found

    def _stored(
        self, primitive: Entry, attributes: Entry
    ) -> tuple[Entry, int, NDArray[Any], NDArray[Any] | None]:
        """Returns the primitive, its position accessor, and its points and indices as stored."""
        positions = attributes.get("POSITION", self.asset.index_into("accessors"))
        points = self.accessors.read(positions, "VEC3")
        indices = None
        if "indices" in primitive:
            index = primitive.get("indices", self.asset.index_into("accessors"))
            indices = self.accessors.indices(index)
        if stream := primitive.extension(DRACO):
            view = stream.get("bufferView", self.asset.index_into("bufferViews"))
            points, indices = compression.draco(
                stream, self.accessors.view(view), self.accessors.charge
            )
        return primitive, positions, points, indices

    def _primitive(
        self,
        primitive: Entry,
        positions: int,
        stored: NDArray[Any],
        indices: NDArray[Any] | None,
        weights: tuple[float, ...],
    ) -> Mesh:
        points = to_floats(stored, self.asset.entry("accessors", positions))
        if any(weights):
            points = self._morphed(primitive, points, weights)
        mode = primitive.get("mode", _MODE, _TRIANGLES)
        if indices is None:
            return Mesh(points, _triangles(np.arange(len(points), dtype=np.int32), mode))
        if len(indices) and not 0 <= indices.min() <= indices.max() < len(points):
            problem = f"reach vertex {indices.max()} of {len(points)}; export the mesh again"
            raise primitive.error("indices", problem, "dangling-index")
        # Primitives may share one array of vertices; a hull must not take in the others'.
        used = np.zeros(len(points), bool)
        used[indices] = True
        if used.all():
            renumbered = indices.astype(np.int32)
        else:
            points, renumbered = points[used], (np.cumsum(used, dtype=np.int32) - 1)[indices]
        is_list = mode == _STRIP and primitive.extension(DRACO)  # Draco decodes strips to lists
        return Mesh(points, _triangles(renumbered, _TRIANGLES if is_list else mode))

    def _morphed(self, primitive: Entry, points: Floats, weights: tuple[float, ...]) -> Floats:
        """Adds each morph target's displacements to the points, times its weight."""
        for target, weight in zip(primitive.children("targets"), weights, strict=False):
            if weight and "POSITION" in target:
                index = target.get("POSITION", self.asset.index_into("accessors"))
                moves = self.accessors.floats(index, "VEC3")
                if len(moves) != len(points):
                    problem = f"has {len(moves)} values, not {len(points)}; export the mesh again"
                    raise target.error("POSITION", problem)
                points = points + weight * moves
                if np.abs(points).max(initial=0) > values.LARGEST:
                    problem = f"times {weight:g} moves a vertex past {values.LARGEST:g} m; lower it"
                    raise target.error("POSITION", problem)
        return points


def _triangles(indices: NDArray[np.int32], mode: int) -> NDArray[np.int32]:
    """Converts the indices of a list, a strip or a fan to triangles. Points and lines give none."""
    if mode < _TRIANGLES or len(indices) < 3:
        return np.empty((0, 3), np.int32)
    if mode == _TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    triangles = np.stack([indices[:-2], indices[1:-1], indices[2:]], axis=1)
    if mode == _FAN:
        triangles[:, 0] = indices[0]
    else:
        triangles[1::2] = triangles[1::2, [0, 2, 1]]
    return triangles


def add_mesh(
    asset: Asset,
    points: ArrayLike,
    triangles: ArrayLike | None,
    name: str | None = None,
    normals: ArrayLike | None = None,
) -> int:
    """Adds a mesh of one primitive, and returns its index. Without triangles it is points."""
    positions = add_accessor(asset, np.asarray(points, "<f4"), target=VERTICES, bounds=True)
    primitive: Json = {"attributes": {"POSITION": positions}}
    if normals is not None:
        stored = np.asarray(normals, "<f4")
        primitive["attributes"]["NORMAL"] = add_accessor(asset, stored, target=VERTICES)
    if triangles is None:
        primitive["mode"] = _POINTS
    else:
        indices = np.asarray(triangles, "<u4").ravel()
        primitive["indices"] = add_accessor(asset, indices, target=INDICES)
    return asset.append("meshes", ({"name": name} if name else {}) | {"primitives": [primitive]})
