"""Reads the mesh files of a URDF with `trimesh`, which gets every file through the import."""

from __future__ import annotations

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ... import mathutil
from ..._util.checks import Floats
from ..._util.optional import require
from ...diagnostics import InputError
from .._imported.source import ImportedFile
from .._imported.xml_files import parse_xml
from ..visuals import Surface, VisualMaterial

PLAIN = VisualMaterial()  # of a surface to which its file gives no material
_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb", ".gltf", ".off")
_OTHER_TEXTURES = ("normal", "occlusion", "emissive", "metallicRoughness")


class _Resolver:
    """Gives `trimesh` the materials and textures that a mesh names."""

    def __init__(self, source: ImportedFile, folder: Path) -> None:
        self._source, self._folder = source, folder

    def get(self, name: str) -> bytes:
        """Reads a file. Exporters write paths of their own machine, so the bare name is tried."""
        with self._source.optional("a mesh's material or texture"):
            try:
                return self._source.read(self._source.locate(name, self._folder))
            except InputError as error:
                try:
                    bare = self._source.locate(PureWindowsPath(name).name, self._folder)
                except InputError:
                    raise error from None
                return self._source.read(bare)
        raise FileNotFoundError(name)

    __getitem__ = get


def read_mesh(source: ImportedFile, path: Path) -> tuple[Surface, ...]:
    """Returns a file's surfaces in metres, in its own axes as ROS takes them.

    Raises InputError if it cannot be read or has no triangles.
    """
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        message = f"{path.name} is not one of {', '.join(_SUFFIXES)}; export it as one"
        raise InputError("unreadable", message)
    trimesh, data = require("trimesh", "urdf"), source.read(path)
    unit = 1.0
    try:
        if suffix == ".dae":
            require("collada", "urdf")
            given = parse_xml(data, path.name).find("asset/unit")  # which also bounds its entities
            unit = 1.0 if given is None else float(given.get("meter", "1").replace(",", "."))
        with _quiet():
            scene = trimesh.load_scene(
                io.BytesIO(data), file_type=suffix[1:], resolver=_Resolver(source, path.parent),
                process=suffix == ".stl")  # which joins the corners that STL repeats
            placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
            surfaces = tuple(
                _surface(mesh, matrix[:3] * unit, smooth=suffix != ".stl")
                for matrix, name in placed
                if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces))
            if any(map(_has_other_paint, scene.geometry.values())):
                source.report("not-imported", f"{path.name}: its vertex colours, and textures"
                              " other than its colour, are left out")
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the readers raise errors of every kind for a damaged file
        message = f"{path.name} cannot be read ({error!r:.200}); export it again"
        raise InputError("unreadable", message) from None
    if not surfaces or not all((abs(each.points) < 1e30).all() for each in surfaces):
        raise InputError("unreadable", f"{path.name} has no sound triangles; export it again")
    return surfaces


@contextmanager
def _quiet() -> Iterator[None]:
    """Keeps `trimesh` from logging tracebacks, and NumPy from warning of its degenerate faces."""
    logger = logging.getLogger("trimesh")
    disabled, logger.disabled = logger.disabled, True
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        logger.disabled = disabled


def _surface(mesh: Any, matrix: Floats, smooth: bool) -> Surface:
    """Converts a `Trimesh`, and applies a 3 × 4 matrix to it."""
    rows, triangles = matrix[:, :3], np.asarray(mesh.faces)
    points = mathutil.dot(np.asarray(mesh.vertices)[:, None], rows) + matrix[:, 3]
    cofactors = mathutil.cross(rows[[1, 2, 0]], rows[[2, 0, 1]])
    if mathutil.dot(rows[0], cofactors[0]) < 0:  # it mirrors
        triangles, cofactors = triangles[:, ::-1], -cofactors
    normals = None
    if smooth and (given := mesh._cache["vertex_normals"]) is not None:  # only the file's own
        normals = mathutil.dot(np.asarray(given)[:, None], cofactors / abs(cofactors).max())
    stored = np.asarray(getattr(mesh.visual, "uv", None))
    uvs = stored * (1, -1) + (0, 1) if stored.shape == (len(points), 2) else None
    return Surface(points, triangles, normals, uvs, _material(mesh.visual))


def _has_other_paint(mesh: Any) -> bool:
    """Tells whether a mesh has colours or textures that `_material` does not read."""
    material = getattr(mesh.visual, "material", None)
    return getattr(mesh.visual, "kind", None) in ("vertex", "face") or any(
        getattr(material, f"{role}Texture", None) is not None for role in _OTHER_TEXTURES)


def _material(visual: Any) -> VisualMaterial:
    if (material := getattr(visual, "material", None)) is None:
        return PLAIN
    if hasattr(material, "to_pbr"):
        if material.name in (None, "material_0") and not material.kwargs:  # trimesh's stand-in
            return PLAIN
        material = material.to_pbr()
    texture, factor = None, material.baseColorFactor
    if (image := material.baseColorTexture) is not None:
        kind = "JPEG" if image.format == "JPEG" else "PNG"
        image.convert("RGB" if kind == "JPEG" else "RGBA").save(stored := io.BytesIO(), kind)
        texture = stored.getvalue()
    elif factor is None:
        return PLAIN
    color = (1.0,) * 4 if factor is None else tuple((factor / 255).tolist())
    return VisualMaterial(material.name or "", color, texture=texture)
