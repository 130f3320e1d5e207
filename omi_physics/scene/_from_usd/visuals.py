"""Reads what a geometric prim shows: a surface for each of its materials."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Tf, UsdGeom, UsdShade

from ... import mathutil
from ..._interchange import transforms
from ..._util.checks import FieldError, Floats, Vec
from ...diagnostics import InputError
from ...model import Shape
from ..visuals import Surface, shape_surface
from .geometry import IMPLICIT, Faces, implicit_shape, read_faces
from .layers import Layers
from .materials import Look, MaterialReader
from .prims import Prim
from .scene import UsdScene

DRAWN_TYPES = (*IMPLICIT, "Mesh")


class VisualReader:
    """Reads visuals. Instances of one prim share their surfaces, and so one mesh in a file."""

    def __init__(self, scene: UsdScene, layers: Layers) -> None:
        self._scene, self._materials = scene, MaterialReader(layers, scene.time, scene.log)
        self._known: dict[Any, tuple[Surface, ...]] = {}

    def of(self, prim: Prim) -> tuple[tuple[Surface, ...], Vec]:
        """Returns a prim's surfaces and their scale. If it has a fault, it warns and gives none."""
        stretch, surfaces = self._scene.world.stretch[prim.index], tuple[Surface, ...]()
        try:
            surfaces = self._mesh(prim) if prim.type == "Mesh" else self._implicit(prim)
        except (InputError, FieldError, Tf.ErrorException) as error:
            reason = error.diagnostic.message if isinstance(error, InputError) else "it is damaged"
            self._scene.log.add("missing-visual", prim.path, f"it is not shown: {reason}")
        if any(each.material.texture and each.uvs is None for each in surfaces):
            message = "it has no texture coordinates, so its texture is left out"
            self._scene.log.add_grouped("not-imported", prim.path, message)
        if np.count_nonzero(stretch - np.diag(stretch.diagonal())):  # a node cannot have shear
            return tuple(_sheared(surface, stretch) for surface in surfaces), (1, 1, 1)
        return surfaces, tuple(stretch.diagonal().tolist())

    def _implicit(self, prim: Prim) -> tuple[Surface, ...]:
        metres, material = self._scene.metres, self._materials.of(prim.prim, prim.prim).material
        shape, turn = implicit_shape(prim, metres)
        if prim.type == "Plane":
            width, length = (prim.number(name, 2) * metres for name in ("width", "length"))
            is_turned = prim.get("axis") == "X"
            shape = Shape.plane(length, width) if is_turned else Shape.plane(width, length)
        if (key := (repr(shape), turn, material)) not in self._known:
            own = shape_surface(shape, material)
            normals = None if own.normals is None else mathutil.quat_rotate(turn, own.normals)
            self._known[key] = (
                replace(own, points=mathutil.quat_rotate(turn, own.points), normals=normals),
            )
        return self._known[key]

    def _mesh(self, prim: Prim) -> tuple[Surface, ...]:
        usd_prim = prim.prim
        subsets = UsdShade.MaterialBindingAPI(usd_prim).GetMaterialBindSubsets()
        looks = [
            self._materials.of(each, usd_prim)
            for each in (usd_prim, *(s.GetPrim() for s in subsets))
        ]
        source = usd_prim.GetPrimInPrototype() if usd_prim.IsInstanceProxy() else usd_prim
        if (key := (source.GetPath(), *looks)) not in self._known:
            faces = read_faces(prim, self._scene.metres)
            owners = np.zeros(len(faces.faces), int)  # the index of each triangle's look
            for index, subset in enumerate(subsets, 1):
                listed = np.array(subset.GetIndicesAttr().Get(self._scene.time) or (), int)
                owners[np.isin(faces.faces, listed)] = index
            normals = self._at_corners(prim, faces, "normals", 3)
            self._known[key] = tuple(
                self._surface(prim, faces, owners == index, normals, look)
                for index, look in enumerate(looks)
                if (owners == index).any()
            )
        return self._known[key]

    def _surface(
        self, prim: Prim, faces: Faces, chosen: Any, normals: Floats | None, look: Look
    ) -> Surface:
        """Makes a surface of some triangles, with a vertex for each corner that differs."""
        uvs = self._at_corners(prim, faces, look.uv_name, 2) if look.material.texture else None
        columns = [faces.indices[faces.corners][..., None], normals, uvs]
        corners = np.concatenate([each[chosen] for each in columns if each is not None], axis=-1)
        corners = np.ascontiguousarray(corners.reshape(-1, corners.shape[-1]), np.float64)
        rows = corners.view(f"V{corners.shape[1] * 8}").ravel()
        _, first, triangles = np.unique(rows, return_index=True, return_inverse=True)
        vertices = corners[first]
        return Surface(
            faces.points[vertices[:, 0].astype(int)],
            triangles.reshape(-1, 3),
            None if normals is None else vertices[:, 1:4],
            None if uvs is None else look.gltf_coordinates(vertices[:, -2:]),
            look.material,
        )

    def _at_corners(self, prim: Prim, faces: Faces, name: str, width: int) -> Floats | None:
        """Returns a primvar at each corner of each triangle, or None if it does not fit."""
        primvar = UsdGeom.PrimvarsAPI(prim.prim).GetPrimvar(name)
        if primvar and primvar.HasAuthoredValue() and primvar.GetTypeName().scalarType != "asset":
            given, interpolation = (
                primvar.ComputeFlattened(self._scene.time),
                primvar.GetInterpolation(),
            )
        elif name == "normals":
            given, interpolation = prim.get(name), UsdGeom.Mesh(prim.prim).GetNormalsInterpolation()
        else:
            return None
        places = {
            "constant": np.zeros_like(faces.corners),
            "uniform": np.repeat(faces.faces[:, None], 3, axis=1),
            "faceVarying": faces.corners,
        }.get(interpolation, faces.indices[faces.corners])
        values = np.array(given)
        if (
            values.dtype.kind != "f"
            or values.shape[1:] != (width,)
            or not np.isfinite(values).all()
        ):
            return None
        return values[places] if places.max(initial=0) < len(values) else None


def _sheared(surface: Surface, stretch: Floats) -> Surface:
    normals, is_mirrored = surface.normals, transforms.determinant(stretch) < 0
    if normals is not None:
        normals = mathutil.normalize(transforms.unstretched(stretch.T, normals))
    return replace(
        surface,
        points=transforms.stretched(stretch, surface.points),
        normals=normals,
        triangles=surface.triangles[:, :: -1 if is_mirrored else 1],
    )
