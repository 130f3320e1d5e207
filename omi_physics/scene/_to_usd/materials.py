"""Writes glTF's materials as networks of UsdPreviewSurface."""

from __future__ import annotations

import hashlib
from typing import Any

from pxr import Sdf

from ... import mathutil
from ..._interchange import values
from ..._util.checks import Vec
from ...diagnostics import InputError
from ...gltf.core.accessors import AccessorReader
from ...gltf.core.container import Asset
from ...gltf.core.entry import Entry
from .._usd.joint_form import DEGREE
from .prims import Prim
from .stage import StageWriter

_PAIR, _RGB, _RGBA = (values.each(values.number, length) for length in (2, 3, 4))
_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}  # of the formats that a .usdz may hold


def uv_name(number: int) -> str:
    """Returns the name of the primvar for a set of texture coordinates."""
    return f"st{number or ''}"


class MaterialWriter:
    """Writes each material when it is first asked for."""

    def __init__(self, stage: StageWriter, asset: Asset, accessors: AccessorReader) -> None:
        self._stage, self._asset, self._accessors = stage, asset, accessors
        self._prims: dict[int, Prim] = {}
        self._images: dict[int, str] = {}

    def is_double_sided(self, index: int) -> bool:
        """Tells whether a material shows back faces. In USD that is up to the mesh."""
        return self._asset.entry("materials", index).raw.get("doubleSided") is True

    def of(self, index: int) -> Prim:
        """Returns the prim of one of the asset's materials."""
        if index not in self._prims:
            source = self._asset.entry("materials", index)
            name = source.get("name", values.text, "")
            self._prims[index] = prim = self._stage.scope("Materials").child(name, "Material")
            surface = _shader(prim, "Surface", "UsdPreviewSurface")
            prim.connect("outputs:surface", "token", surface.set("outputs:surface", "token"))
            self._set_inputs(source, prim, surface)
        return self._prims[index]

    def _set_inputs(self, source: Entry, material: Prim, surface: Prim) -> None:
        def feed(name: str, value: Any, texture: Prim | None, channel: str) -> None:
            type_name = {"normal": "normal3f"}.get(name, "color3f" if channel == "rgb" else "float")
            if texture:
                output = texture.set(
                    f"outputs:{channel}", "float3" if channel == "rgb" else "float"
                )
                surface.connect(f"inputs:{name}", type_name, output)
            elif value is not None:
                surface.set(f"inputs:{name}", type_name, value)

        def texture(owner: Entry, key: str, space: str, scale: Vec, bias: Vec = ()) -> Prim | None:
            return self._texture(material, key, owner.child(key), space, scale, bias)

        pbr = source.child("pbrMetallicRoughness")
        colour = pbr.get("baseColorFactor", _RGBA, (1,) * 4)
        metallic = pbr.get("metallicFactor", values.number, 1)
        roughness = pbr.get("roughnessFactor", values.number, 1)
        if older := source.extension("KHR_materials_pbrSpecularGlossiness"):
            colour, metallic = older.get("diffuseFactor", _RGBA, (1,) * 4), 0
            roughness = 1 - older.get("glossinessFactor", values.number, 1)
        base = texture(
            older or pbr, "diffuseTexture" if older else "baseColorTexture", "sRGB", colour
        )
        feed("diffuseColor", colour[:3], base, "rgb")
        if (mode := source.get("alphaMode", values.text, "OPAQUE")) != "OPAQUE":
            feed("opacity", colour[3], base, "a")
            if mode == "MASK":
                feed("opacityThreshold", source.get("alphaCutoff", values.number, 0.5), None, "")
        packed = texture(pbr, "metallicRoughnessTexture", "raw", (1, roughness, metallic, 1))
        feed("roughness", roughness, packed, "g")
        feed("metallic", metallic, packed, "b")
        glow = source.get("emissiveFactor", _RGB, (0, 0, 0))
        if strength := source.extension("KHR_materials_emissive_strength"):
            glow = tuple(c * strength.get("emissiveStrength", values.number, 1) for c in glow)
        if any(glow):
            feed(
                "emissiveColor", glow, texture(source, "emissiveTexture", "sRGB", (*glow, 1)), "rgb"
            )
        normals = texture(source, "normalTexture", "raw", (2, 2, 2, 1), (-1, -1, -1, 0))
        feed("normal", None, normals, "rgb")
        feed("occlusion", None, texture(source, "occlusionTexture", "raw", (1, 1, 1, 1)), "r")

    def _texture(
        self, material: Prim, name: str, info: Entry, space: str, scale: Vec, bias: Vec
    ) -> Prim | None:
        """Adds the shaders for a material's reference to a texture, if it has one."""
        if "index" not in info:
            return None
        asset = self._asset
        texture = asset.entry("textures", info.get("index", asset.index_into("textures")))
        if not (path := self._image_path(texture)):
            return None
        prim = _shader(material, name, "UsdUVTexture")
        prim.set("inputs:file", "asset", Sdf.AssetPath(f"./{path}"))
        prim.set("inputs:sourceColorSpace", "token", space)
        prim.set("inputs:scale", "float4", scale)
        if bias:
            prim.set("inputs:bias", "float4", bias)
        sampler = Entry({}, "")
        if "sampler" in texture:
            sampler = asset.entry("samplers", texture.get("sampler", asset.index_into("samplers")))
        for key in ("wrapS", "wrapT"):
            prim.set(
                f"inputs:{key}", "token", _WRAPS.get(sampler.get(key, values.count, 0), "repeat")
            )
        prim.connect("inputs:st", "float2", _coordinates(material, name, info))
        return prim

    def _image_path(self, texture: Entry) -> str:
        """Adds a texture's image to the stage's, and returns its path, or "" if it is unusable."""
        asset, index = self._asset, texture.get("source", self._asset.index_into("images"), -1)
        if index not in self._images:
            self._images[index], data, reason = "", b"", "it is not a PNG or a JPEG; save it as one"
            try:
                if index >= 0 and "uri" in (image := asset.entry("images", index)):
                    data = bytes(asset.fetch(image))
                elif index >= 0:
                    view = image.get("bufferView", asset.index_into("bufferViews"))
                    data = bytes(self._accessors.view(view))
            except InputError as error:
                reason = error.diagnostic.message
            if suffix := next(
                (s for start, s in _SIGNATURES.items() if data.startswith(start)), ""
            ):
                self._images[index] = f"textures/{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
                self._stage.textures[self._images[index]] = data
            else:
                message = f"a texture is not written to USD: {reason}"
                self._stage.log.add("visuals-left-out", texture.pointer, message)
        return self._images[index]


def _shader(material: Prim, name: str, kind: str) -> Prim:
    prim = material.child(name, "Shader")
    prim.set("info:id", "uniform token", kind)
    return prim


def _coordinates(material: Prim, name: str, info: Entry) -> Any:
    """Adds the shaders that give a texture its coordinates, and returns their output."""
    transform = info.extension("KHR_texture_transform")
    number = info.get("texCoord", values.count, 0)
    reader = _shader(material, f"{name}Coordinates", "UsdPrimvarReader_float2")
    number = transform.get("texCoord", values.count, number) if transform else number
    reader.set("inputs:varname", "string", uv_name(number))
    output = reader.set("outputs:result", "float2")
    if not transform:
        return output
    angle, scale = (
        transform.get("rotation", values.number, 0.0),
        transform.get("scale", _PAIR, (1, 1)),
    )
    u, v = transform.get("offset", _PAIR, (0, 0))
    # glTF scales and rotates about the picture's top left corner, and USD about its bottom left.
    shift = u + scale[1] * mathutil.sin(angle), 1 - v - scale[1] * mathutil.cos(angle)
    prim = _shader(material, f"{name}Transform", "UsdTransform2d")
    prim.connect("inputs:in", "float2", output)
    prim.set("inputs:rotation", "float", angle / DEGREE)
    prim.set("inputs:scale", "float2", scale)
    prim.set("inputs:translation", "float2", shift)
    return prim.set("outputs:result", "float2")
