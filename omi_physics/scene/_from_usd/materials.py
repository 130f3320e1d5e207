"""Reads UsdPreviewSurface materials, and display colours where there is none."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from pxr import UsdGeom, UsdShade

from ... import mathutil
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._util.checks import Floats, Vec
from .._usd.joint_form import DEGREE
from ..visuals import VisualMaterial
from .layers import Layers


class Look(NamedTuple):
    """A material, and where its texture's coordinates come from."""

    material: VisualMaterial
    uv_name: str = "st"  # of the primvar
    uv_transform: Vec = (1.0, 1.0, 0.0, 0.0, 0.0)  # the scale, the degrees and the translation

    def gltf_coordinates(self, st: Floats) -> Floats:
        """Transforms texture coordinates, and measures them from the picture's top left."""
        scale_s, scale_t, degrees, shift_s, shift_t = self.uv_transform
        cos, sin = mathutil.cos(degrees * DEGREE), mathutil.sin(degrees * DEGREE)
        s, t = st[:, 0] * scale_s, st[:, 1] * scale_t
        return np.column_stack([cos * s - sin * t + shift_s, 1 - (sin * s + cos * t + shift_t)])


class MaterialReader:
    """Reads each material once."""

    def __init__(self, layers: Layers, time: Any, log: DiagnosticLog) -> None:
        self._layers, self._time, self._log = layers, time, log
        self._looks: dict[Any, Look | None] = {}  # by path

    def of(self, usd_prim: Any, gprim: Any) -> Look:
        """Returns the look of a geometric prim, or of one of its subsets."""
        material, _ = UsdShade.MaterialBindingAPI(usd_prim).ComputeBoundMaterial("preview")
        if material:
            prim = material.GetPrim()
            path = (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()
            if path not in self._looks:
                self._looks[path] = self._read(material)
            if look := self._looks[path]:
                return look
        primvars, plain = UsdGeom.PrimvarsAPI(gprim), VisualMaterial()
        colour, opacity = (
            self._numbers(primvars.FindPrimvarWithInheritance(name).GetAttr(), default)
            for name, default in (("displayColor", plain.color[:3]), ("displayOpacity", (1.0,)))
        )
        return Look(plain._replace(color=_fractions((*colour, *opacity))))

    def _read(self, material: Any) -> Look | None:
        surface, path = material.ComputeSurfaceSource()[0], str(material.GetPath())
        if not surface or surface.GetShaderId() != "UsdPreviewSurface":
            if any(output.HasConnectedSource() for output in material.GetOutputs()):
                message = "it has no UsdPreviewSurface, so the display colour is shown instead"
                self._log.add_grouped("not-imported", path, message)
            return None
        for name in (each.GetBaseName() for each in surface.GetInputs()):
            if (feeding := _upstream(surface, name)) and not (
                name == "diffuseColor" and _source(feeding, "file")
            ):
                message = f"the texture or shader that gives its {name} is left out"
                self._log.add_grouped("not-imported", path, message)
        colour, texture = self._input(surface, "diffuseColor", (0.18, 0.18, 0.18)), None
        opacity, look = self._input(surface, "opacity", (1.0,)), Look(VisualMaterial())
        if (image := _upstream(surface, "diffuseColor")) and (file := _source(image, "file")):
            texture, look = self._layers.texture(file), self._coordinates(image, look)
            colour = (
                self._input(image, "scale", (1.0,) * 4)[:3] if texture else look.material.color[:3]
            )
        prim = material.GetPrim()
        return look._replace(
            material=VisualMaterial(
                str(prim.GetMetadata("displayName") or prim.GetName()),
                _fractions((*colour, *opacity)),
                _fractions(self._input(surface, "metallic", (0.0,)))[0],
                _fractions(self._input(surface, "roughness", (0.5,)))[0],
                texture,
                _fractions(self._input(surface, "emissiveColor", (0.0, 0.0, 0.0))),
            )
        )

    def _coordinates(self, image: Any, look: Look) -> Look:
        """Follows a texture's coordinates back through any transform to their primvar."""
        reader = _upstream(image, "st")
        if reader and reader.GetShaderId() == "UsdTransform2d":
            look = look._replace(
                uv_transform=(
                    *self._input(reader, "scale", (1.0, 1.0)),
                    *self._input(reader, "rotation", (0.0,)),
                    *self._input(reader, "translation", (0.0, 0.0)),
                )
            )
            reader = _upstream(reader, "in")
        name = reader and _source(reader, "varname")
        if name and name.GetTypeName() in ("string", "token"):
            return look._replace(uv_name=name.Get(self._time) or "st")
        return look

    def _input(self, shader: Any, name: str, default: Vec) -> Vec:
        return self._numbers(_source(shader, name), default)

    def _numbers(self, attribute: Any, default: Vec) -> Vec:
        """Returns an attribute's numbers, or the mean of an array of them, or else `default`."""
        if attribute and attribute.GetTypeName().scalarType != "asset":
            given = np.array(attribute.Get(self._time))
            fits = given.dtype.kind in "fi" and given.size and not given.size % len(default)
            if fits and np.isfinite(given).all():
                return tuple(given.reshape(-1, len(default)).mean(axis=0, dtype=float).tolist())
        return default


def _fractions(numbers: Vec) -> Vec:
    return tuple(np.clip(numbers, 0, 1).tolist())


def _source(shader: Any, name: str) -> Any:
    """Returns the attribute that gives an input its value, through any connections, or None."""
    own = shader.GetInput(name)
    return next(iter(own.GetValueProducingAttributes()), None) if own else None


def _upstream(shader: Any, name: str) -> Any:
    """Returns the shader whose output feeds an input, or None."""
    source = _source(shader, name)
    is_output = source and source.GetName().startswith("outputs:")
    return UsdShade.Shader(source.GetPrim()) if is_output else None
