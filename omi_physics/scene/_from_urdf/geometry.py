"""Makes the colliders and visuals of a URDF's links."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ..._interchange.frames import Frame, compose_frames
from ..._util.checks import FieldError, Vec
from ...diagnostics import InputError
from ...hull import convex_hull
from ...model import ORIGIN, Shape
from .._imported.links import Y_TO_Z, LinkCollider, LinkVisual
from .._imported.source import ImportedFile
from ..visuals import Surface, VisualMaterial, shape_surface
from .meshes import PLAIN, read_mesh
from .parsing import origin_of


class GeometryReader:
    """Reads each mesh, hull and material of one robot once."""

    def __init__(self, source: ImportedFile, robot: Any) -> None:
        self._source = source
        # A material that a visual defines may be used by name elsewhere.
        inline = (visual.material for link in robot.links for visual in link.visuals)
        self._named = {
            each.name: each for each in (*inline, *robot.materials)
            if each and each.name and (each.color or each.texture)
        }
        self._meshes: dict[Path, tuple[Surface, ...]] = {}
        self._painted: dict[tuple[Path, VisualMaterial], tuple[Surface, ...]] = {}
        self._hulls: dict[tuple[Path, Vec], Shape] = {}
        self._textures: dict[str, bytes | None] = {}

    def colliders(self, link: Any, element: Element) -> Iterator[LinkCollider]:
        """Yields a link's colliders. A mesh gives its hull, or an error if it is missing."""
        for part, written in zip(link.collisions, element.findall("collision"), strict=True):
            try:
                if mesh := part.geometry.mesh:
                    yield LinkCollider(part.name or "", self._hull(mesh), origin_of(written))
                else:
                    yield LinkCollider(part.name or "", *_primitive(part.geometry, written))
            except FieldError as error:
                message = f"link {link.name!r}: a collider is left out, as its {error}"
                self._source.report("ignored-field", message)
            except InputError as error:
                found = error.diagnostic
                message = f"link {link.name!r} needs a collision mesh: {found.message}"
                self._source.report(found.code, message)

    def visuals(self, link: Any, element: Element) -> Iterator[LinkVisual]:
        """Yields a link's visuals. A mesh that is missing gives a warning."""
        for part, written in zip(link.visuals, element.findall("visual"), strict=True):
            material, name = self._material(part.material), part.name or ""
            if mesh := part.geometry.mesh:
                with self._source.optional("a visual mesh"):
                    surfaces = self._painted_mesh(self._source.locate(mesh.filename), material)
                    yield LinkVisual(name, origin_of(written), surfaces, _scale(mesh))
                continue
            try:
                shape, frame = _primitive(part.geometry, written)
            except FieldError:  # it has no size, which is how a visual is hidden
                continue
            yield LinkVisual(name, frame, (shape_surface(shape, material),))

    def _mesh(self, path: Path) -> tuple[Surface, ...]:
        if path not in self._meshes:
            self._meshes[path] = read_mesh(self._source, path)
        return self._meshes[path]

    def _painted_mesh(self, path: Path, material: VisualMaterial) -> tuple[Surface, ...]:
        """Gives the URDF's material to those surfaces of a mesh that have none of their own."""
        if (path, material) not in self._painted:
            self._painted[path, material] = tuple(
                replace(each, material=material) if each.material is PLAIN else each
                for each in self._mesh(path))
        return self._painted[path, material]

    def _hull(self, mesh: Any) -> Shape:
        key = path, scale = self._source.locate(mesh.filename), _scale(mesh)
        if key not in self._hulls:
            points = np.vstack([each.points for each in self._mesh(path)]) * scale
            self._hulls[key] = Shape.convex(convex_hull(points)[0])
        return self._hulls[key]

    def _material(self, given: Any) -> VisualMaterial:
        if given and not (given.color or given.texture):
            given = self._named.get(given.name)
        if not given:
            return PLAIN
        if (image := given.texture and given.texture.filename) and image not in self._textures:
            self._textures[image] = self._source.texture(image)
        color = (*given.color.rgba.tolist(), 1.0)[:4] if given.color else (1.0,) * 4
        return VisualMaterial(given.name or "", color, texture=self._textures.get(image))


def _scale(mesh: Any) -> Vec:
    return tuple(np.broadcast_to(1.0 if mesh.scale is None else mesh.scale, 3).tolist())


def _primitive(geometry: Any, written: Element) -> tuple[Shape, Frame]:
    """Returns a box, a sphere, a cylinder or a capsule, and its frame in the link."""
    frame = origin_of(written)
    if geometry.box:
        return Shape.box(tuple(geometry.box.size.tolist())), frame
    if geometry.sphere:
        return Shape.sphere(geometry.sphere.radius), frame
    make = Shape.cylinder if written.find("geometry/capsule") is None else Shape.capsule
    shape = make(geometry.cylinder.length, geometry.cylinder.radius)
    return shape, compose_frames(frame, (ORIGIN, Y_TO_Z))
