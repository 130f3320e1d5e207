"""Writes the visual surfaces of a spec as glTF meshes, materials and textures."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import mathutil
from ..._interchange.values import Json
from ...gltf.core.accessors import INDICES, VERTICES, add_accessor
from ...gltf.core.container import Asset
from ..visuals import Surface, VisualMaterial


class SurfaceWriter:
    """Adds meshes to an asset. Each mesh, array, material and texture is stored once."""

    def __init__(self, asset: Asset) -> None:
        self._asset = asset
        self._meshes: dict[tuple[Surface, ...], int] = {}
        self._geometries: dict[tuple[int, ...], Json] = {}  # by the ids of a surface's arrays
        self._materials: dict[VisualMaterial, int] = {}
        self._textures: dict[bytes, int] = {}

    def mesh(self, surfaces: tuple[Surface, ...]) -> int:
        """Returns the index of the mesh that has a primitive for each surface."""
        if surfaces not in self._meshes:
            primitives = [self._primitive(surface) for surface in surfaces]
            self._meshes[surfaces] = self._asset.append("meshes", {"primitives": primitives})
        return self._meshes[surfaces]

    def _primitive(self, surface: Surface) -> Json:
        material = surface.material
        if surface.uvs is None:
            material = material._replace(texture=None)
        uvs = surface.uvs if material.texture else None
        key = id(surface.points), id(surface.triangles), id(surface.normals), id(uvs)
        if key not in self._geometries:
            attributes = {"POSITION": self._vertices(surface.points, bounds=True)}
            if surface.normals is not None and (mathutil.length(surface.normals) > 1e-6).all():
                attributes["NORMAL"] = self._vertices(mathutil.normalize(surface.normals))
            if uvs is not None:
                attributes["TEXCOORD_0"] = self._vertices(np.nan_to_num(uvs, posinf=0, neginf=0))
            corners = surface.triangles.ravel().astype("<u4")
            indices = add_accessor(self._asset, corners, target=INDICES)
            self._geometries[key] = {"attributes": attributes, "indices": indices}
        return self._geometries[key] | {"material": self._material(material)}

    def _vertices(self, rows: NDArray[Any], bounds: bool = False) -> int:
        return add_accessor(self._asset, np.asarray(rows, "<f4"), target=VERTICES, bounds=bounds)

    def _material(self, material: VisualMaterial) -> int:
        if material not in self._materials:
            color = _fractions(material.color)
            metallic, roughness = _fractions((material.metallic, material.roughness))
            paint: Json = {
                "baseColorFactor": color, "metallicFactor": metallic, "roughnessFactor": roughness}
            if material.texture:
                paint["baseColorTexture"] = {"index": self._texture(material.texture)}
            entry: Json = {"name": material.name} if material.name else {}
            entry["pbrMetallicRoughness"] = paint
            if color[3] < 1:
                entry["alphaMode"] = "BLEND"
            if any(material.emissive):
                entry["emissiveFactor"] = _fractions(material.emissive)
            self._materials[material] = self._asset.append("materials", entry)
        return self._materials[material]

    def _texture(self, data: bytes) -> int:
        if data not in self._textures:
            media_type = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
            image = {"bufferView": self._asset.add_view(data), "mimeType": media_type}
            source = self._asset.append("images", image)
            self._textures[data] = self._asset.append("textures", {"source": source})
        return self._textures[data]


def _fractions(values: Any) -> list[float]:
    return list(np.nan_to_num(np.array(values, float)).clip(0, 1).tolist())
