"""Reads the look of a glTF file's meshes into a `Model`."""

from __future__ import annotations

import io
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ... import mathutil
from ..._interchange import values
from ..._util.checks import Floats
from ...diagnostics import Diagnostic, InputError
from ...gltf.core.container import Asset
from ...gltf.core.entry import Entry
from ...gltf.core.meshes import MeshReader
from .colours import PLAIN
from .model import REPEAT, Material, Model

_NEAREST = 9728
_ALPHA_MODE = values.choice("OPAQUE", "MASK", "BLEND")
_PAIR, _RGB, _RGBA = (values.each(values.number, length) for length in (2, 3, 4))


class Primitive(NamedTuple):
    """A mesh of the model, with what a skin needs to move it."""

    mesh: int
    points: Floats
    normals: Floats
    influences: NDArray[np.intp]  # (vertices, N) indices into a skin's joints; N is 0 with no skin
    weights: Floats


class GltfMeshes:
    """Adds an asset's meshes to a model as they are asked for. `warnings` lists unusable images."""

    def __init__(self, asset: Asset, model: Model) -> None:
        self.asset, self.model, self.reader = asset, model, MeshReader(asset)
        self.warnings: list[Diagnostic] = []
        self._read: dict[Any, list[Primitive]] = {}
        self._images: dict[int, range | None] = {}

    def of_node(self, node: int) -> list[Primitive]:
        """Returns the primitives that a node shows. A skinned node shares them with no other."""
        entry = self.asset.entry("nodes", node)
        mesh = entry.get("mesh", self.asset.index_into("meshes"))
        weights = self.reader.weights(mesh, node)
        key = mesh, weights, node if "skin" in entry else -1
        if key not in self._read:
            primitives = self.asset.entry("meshes", mesh).children("primitives")
            self._read[key] = [p for each in primitives if (p := self._primitive(each, weights))]
        return self._read[key]

    def _primitive(self, primitive: Entry, morphs: tuple[float, ...]) -> Primitive | None:
        if "POSITION" not in primitive.child("attributes"):
            return None
        (points, triangles), named = self.reader.with_attributes(primitive, morphs)
        if not len(triangles):
            return None
        source = Entry({"pbrMetallicRoughness": {"baseColorFactor": [*PLAIN, 1]}}, "")
        if "material" in primitive:
            index = primitive.get("material", self.asset.index_into("materials"))
            source = self.asset.entry("materials", index)
        pbr = source.child("pbrMetallicRoughness")
        factor, base = pbr.get("baseColorFactor", _RGBA, (1,) * 4), pbr.child("baseColorTexture")
        if older := source.extension("KHR_materials_pbrSpecularGlossiness"):
            factor, base = (
                older.get("diffuseFactor", _RGBA, (1,) * 4),
                older.child("diffuseTexture"),
            )
        colours = np.tile(np.array(factor, float), (len(points), 1))
        if (own := named.get("COLOR_0")) is not None:
            colours[:, : own.shape[1]] *= own[:, :4]
        glow = source.child("emissiveTexture")
        uv = _coordinates(base if "index" in base else glow, named)
        emission = source.get("emissiveFactor", _RGB, (0, 0, 0))
        if strength := source.extension("KHR_materials_emissive_strength"):
            times = strength.get("emissiveStrength", values.number, 1)
            emission = tuple(each * times for each in emission)
        cutoffs = {"OPAQUE": 0, "MASK": source.get("alphaCutoff", values.number, 0.5), "BLEND": -1}
        smoothness = 1 - min(max(pbr.get("roughnessFactor", values.number, 1), 0), 1)
        material = Material(
            emission,
            cutoffs[source.get("alphaMode", _ALPHA_MODE, "OPAQUE")],
            0.02 + 0.3 * smoothness * smoothness,
            source.extension("KHR_materials_unlit") is not None,
            source.raw.get("doubleSided") is True,
            *(-1 if uv is None else self._texture(each) for each in (base, glow)),
        )
        normals = named.get("NORMAL", np.zeros_like(points))
        mesh = self.model.add_mesh(
            points, triangles, material, normals, 0 if uv is None else uv, colours
        )
        sets = list(takewhile(lambda n: {f"JOINTS_{n}", f"WEIGHTS_{n}"} <= {*named}, count()))
        joints, weights = (
            np.hstack([points[:, :0], *(named[f"{name}_{n}"] for n in sets)])
            for name in ("JOINTS", "WEIGHTS")
        )
        return Primitive(mesh, points, normals, joints.astype(np.intp), weights)

    def _texture(self, info: Entry) -> int:
        """Returns the model's texture for a material's reference to one, or -1."""
        if "index" not in info:
            return -1
        asset = self.asset
        texture = asset.entry("textures", info.get("index", asset.index_into("textures")))
        others = texture.extension("EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu")
        owner = texture if "source" in texture else others
        if owner is None:
            return -1
        image = owner.get("source", asset.index_into("images"))
        if image not in self._images:
            self._images[image] = self._image(asset.entry("images", image))
        if (levels := self._images[image]) is None:
            return -1
        sampler = Entry({}, "")
        if "sampler" in texture:
            sampler = asset.entry("samplers", texture.get("sampler", asset.index_into("samplers")))
        wrap_u, wrap_v = (sampler.get(key, values.count, REPEAT) for key in ("wrapS", "wrapT"))
        nearest = sampler.raw.get("magFilter") == _NEAREST
        return self.model.add_texture(levels, wrap_u, wrap_v, nearest)

    def _image(self, image: Entry) -> range | None:
        try:
            if "uri" in image:
                data = self.asset.fetch(image)
            else:
                view = image.get("bufferView", self.asset.index_into("bufferViews"))
                data = bytes(self.reader.accessors.view(view))
            with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "BMP")) as opened:
                return self.model.add_image(opened)
        except InputError as error:
            reason = error.diagnostic.message
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            reason = "it cannot be read as a PNG, JPEG or WebP; save it as one"
        message = f"the picture is drawn without this texture: {reason}"
        self.warnings.append(Diagnostic("texture-not-drawn", "warning", image.pointer, message))
        return None


def _coordinates(info: Entry, named: dict[str, Floats]) -> Floats | None:
    """Returns the texture coordinates that a reference to a texture uses, transformed."""
    transform = info.extension("KHR_texture_transform") or Entry({}, "")
    number = transform.get("texCoord", values.count, info.get("texCoord", values.count, 0))
    if "index" not in info or (uv := named.get(f"TEXCOORD_{number}")) is None:
        return None
    u, v = (uv * transform.get("scale", _PAIR, (1, 1))).T
    angle = transform.get("rotation", values.number, 0.0)
    cos, sin = mathutil.cos(angle), mathutil.sin(angle)
    turned = np.column_stack([cos * u + sin * v, cos * v - sin * u])
    return np.asarray(turned + transform.get("offset", _PAIR, (0, 0)))
