"""Writes collision shapes as geometric prims."""

from __future__ import annotations

from collections import Counter
from math import inf

from ... import massprops
from ..._geometry.shape_types.height_field import is_all_holes, samples_of
from ..._geometry.tessellate import surface
from ..._interchange.frames import Frame
from ...model import DYNAMIC, Shape
from .._usd.custom_data import EXACT_POINTS
from ..spec import BodySpec
from .prims import Prim
from .stage import StageWriter

_HALF_SPACE = Shape.plane()


class ShapeWriter:
    """Writes shapes. A mesh that several colliders share is written once."""

    def __init__(self, stage: StageWriter) -> None:
        self._stage = stage
        parts = (part for body in stage.spec.bodies for part in body.colliders + body.triggers)
        self._uses = Counter(id(part.shape) for part in parts)
        self._prototypes: dict[int, Prim] = {}

    def add(self, parent: Prim, name: str, shape: Shape, frame: Frame, body: BodySpec) -> Prim:
        """Adds a prim that has the shape, at `frame` in its parent."""
        if shape.type == "box":
            prim = parent.child(name, "Cube")
            prim.set("size", "double", 1)
            prim.set_extent([-0.5] * 3, [0.5] * 3)
            prim.place(frame, shape.size)
            return prim
        if shape.type in ("sphere", "capsule", "cylinder"):
            prim = _add_round(parent, name, shape)
        elif shape.type == "plane" and shape == _HALF_SPACE and body.kind != DYNAMIC:
            prim = parent.child(name, "Plane")
            prim.set("axis", "uniform token", "Y")
            prim.set_extent((-1, 0, -1), (1, 0, 1))
        else:
            prim = self._add_mesh(parent, name, shape, body)
        prim.place(frame)
        return prim

    def _add_mesh(self, parent: Prim, name: str, shape: Shape, body: BodySpec) -> Prim:
        prim = parent.child(name, "Mesh")
        if shape.type == "plane":  # USD's own is infinite, and cannot be dynamic
            prim.keep(plane=[shape.size[0], shape.size[2], shape.doubleSided])
            if inf in shape.size:
                self._stage.note_kept(body, "such plane as this, which is written 200 m wide")
        elif shape.type == "heightfield":
            if is_all_holes(shape):
                return prim
            prim.keep(heightField=[samples_of(shape), shape.size[::2]])
        if self._uses[id(shape)] == 1:
            _set_mesh(prim, shape)
            return prim
        if id(shape) not in self._prototypes:
            scope = self._stage.scope("Prototypes", abstract=True)
            self._prototypes[id(shape)] = scope.child(name, "Mesh")
            _set_mesh(self._prototypes[id(shape)], shape)
        prim.refer_to(self._prototypes[id(shape)])
        return prim


def _set_mesh(prim: Prim, shape: Shape) -> None:
    mesh = surface(shape)
    prim.set_mesh(mesh)
    if shape.type == "heightfield":
        prim.set(EXACT_POINTS, "custom point3d[]", mesh.points)


def _add_round(parent: Prim, name: str, shape: Shape) -> Prim:
    is_tapered = shape.type != "sphere" and shape.radiusBottom != shape.radiusTop
    if is_tapered and not (shape.type == "cylinder" and shape.radiusTop == 0):
        prim = parent.child(name, f"{shape.type.title()}_1")
        prim.set("radiusBottom", "double", shape.radiusBottom)
        prim.set("radiusTop", "double", shape.radiusTop)
    else:
        prim = parent.child(name, "Cone" if is_tapered else shape.type.title())
        prim.set("radius", "double", shape.radius)
    if shape.type != "sphere":
        prim.set("height", "double", shape.height)
        prim.set("axis", "uniform token", "Y")
    prim.set_extent(*massprops.bounds(shape))
    return prim
