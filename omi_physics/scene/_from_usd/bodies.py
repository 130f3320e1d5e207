"""Finds a stage's bodies, and gives each its colliders and triggers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pxr import UsdGeom, UsdShade

from ..._interchange import surfaces
from ...diagnostics import InputError
from ...model import DYNAMIC, KINEMATIC, STATIC, Material
from ..colliders import ColliderSpec
from .colliders import COLLIDER_TYPES, ShapeReader
from .prims import Prim
from .scene import UsdScene, frame_in

TRIGGER = "trigger"  # the kind of a body that is only a trigger
_PHYSX_MODES = {
    "average": "average",
    "min": "minimum",
    "max": "maximum",
    "multiply": "multiply",
    "": None,
}


class Part(NamedTuple):
    """One shape of a body."""

    collider: ColliderSpec
    prim: Prim  # that has the geometry
    holder: Prim  # that has the CollisionAPI: the same, or an Xform above it


@dataclass(eq=False)
class Body:
    """A prim that becomes a body."""

    prim: Prim
    kind: str  # a type of motion, or TRIGGER
    row: int
    carrier: Body | None  # the nearest body above it that is not only a trigger
    colliders: list[Part] = field(default_factory=list)
    triggers: list[Part] = field(default_factory=list)


class Bodies:
    """The bodies of a scene as the list `all`, and its physics `materials`, with their prims."""

    def __init__(self, scene: UsdScene) -> None:
        self._scene, self._shapes = scene, ShapeReader(scene)
        self.all: list[Body] = []
        self.materials: list[Material] = []
        self.material_prims: list[Prim] = []
        self._material_indices: dict[str, int] = {}  # by path
        self._nearest: dict[Prim | None, Body | None] = {None: None}
        self._holders: dict[Prim | None, Prim | None] = {None: None}
        for prim in scene.prims:
            if "PhysicsMaterialAPI" in prim.apis:
                with scene.reading(prim):
                    self._add_material(prim)
        for prim in scene.prims:
            self._nearest[prim] = self._nearest[prim.parent]
            self._holders[prim] = self._holders[prim.parent]
            with scene.reading(prim):
                self._add(prim)

    def nearest(self, prim: Prim) -> Body | None:
        """Returns the body at or above a prim."""
        return self._nearest[prim]

    def solid(self, prim: Prim) -> Body | None:
        """Returns the body at or above a prim that is not only a trigger."""
        body = self._nearest[prim]
        return body.carrier if body and body.kind == TRIGGER else body

    def _add_material(self, prim: Prim) -> None:
        names = ("staticFriction", "dynamicFriction", "restitution")
        static, dynamic, restitution = (prim.number(f"physics:{name}", 0, 0) for name in names)
        modes = [
            prim.kept.get(key)
            or _PHYSX_MODES[prim.token(f"physxMaterial:{key}Mode", _PHYSX_MODES, "")]
            for key in surfaces.COEFFICIENTS
        ]
        if "physics:staticFriction" not in prim.authored:  # as converters from MuJoCo leave it
            static = dynamic
        prim.number("physics:density", 0, 0)
        self.materials.append(Material(static, dynamic, restitution, *modes))
        self._material_indices[prim.path] = len(self.material_prims)
        self.material_prims.append(prim)

    def _add(self, prim: Prim) -> None:
        if kind := self._kind(prim):
            self._new_body(prim, kind)
        if "PhysicsCollisionAPI" in prim.apis or prim.kept.get("trigger"):
            is_enabled = prim.flag("physics:collisionEnabled", True)
            self._holders[prim] = prim if is_enabled else None
            if not is_enabled:
                prim.used |= prim.authored
        if not (holder := self._holders[prim]):
            return
        is_trigger = bool(holder.kept.get("trigger") or "PhysxTriggerAPI" in holder.apis)
        if prim.type in COLLIDER_TYPES:
            self._holders[prim] = None if holder is prim else holder
            self._add_shapes(prim, holder, is_trigger)
        elif prim.prim.IsA(UsdGeom.Gprim):
            self._scene.report_loss(prim, f"a {prim.type} cannot be a collider here; use a Mesh")
        elif holder is prim and not self.solid(prim):
            self._new_body(prim, TRIGGER if is_trigger else STATIC)

    def _kind(self, prim: Prim) -> str:
        """Returns the kind of body that a prim is, or "" for none."""
        if "PhysicsRigidBodyAPI" not in prim.apis:
            return kind if (kind := prim.kept.get("body")) in (STATIC, TRIGGER) else ""
        if not prim.prim.IsA(UsdGeom.Xformable):
            message = (
                f"a rigid body needs a transform; make it an Xform, not a {prim.type or 'prim'}"
            )
            raise InputError("invalid-value", message, prim.path)
        if prim.flag("physics:rigidBodyEnabled", True):
            return KINEMATIC if prim.flag("physics:kinematicEnabled", False) else DYNAMIC
        prim.used |= prim.authored
        above = self.solid(prim)  # which takes its colliders, if that moves
        return "" if above and above.kind != STATIC else STATIC

    def _new_body(self, prim: Prim, kind: str) -> Body:
        self.all.append(body := Body(prim, kind, len(self.all), self.solid(prim)))
        self._nearest[prim] = body
        if self._holders[prim] is not prim:  # a collider above it does not reach into it
            self._holders[prim] = None
        return body

    def _add_shapes(self, prim: Prim, holder: Prim, is_trigger: bool) -> None:
        body = self.nearest(prim) if is_trigger else self.solid(prim)
        body = body or self._new_body(prim, TRIGGER if is_trigger else STATIC)
        material, outer = (
            -1 if is_trigger else self._material_of(prim),
            self._scene.frame(body.prim),
        )
        (body.triggers if is_trigger else body.colliders).extend(
            Part(ColliderSpec(shape, *frame_in(outer, frame), material), prim, holder)
            for shape, frame in self._shapes.shapes(prim, holder)
        )

    def _material_of(self, prim: Prim) -> int:
        """Returns the index of the physics material that is bound to a collider, or -1."""
        if not self.materials:
            return -1

        def bound(usd_prim: object) -> int:
            material, _ = UsdShade.MaterialBindingAPI(usd_prim).ComputeBoundMaterial("physics")
            return self._material_indices.get(str(material.GetPath()), -1) if material else -1

        index = bound(prim.prim)
        subsets = UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(prim.prim))
        if {bound(subset.GetPrim()) for subset in subsets} - {index, -1}:
            self._scene.report_loss(prim, "the physics materials of its subsets are not used")
        return index


def unique_names(prims: Sequence[Prim]) -> list[str]:
    """Returns each prim's name, with `#` and its place in the list if that is repeated."""
    uses = Counter(prim.name for prim in prims)
    return [p.name if uses[p.name] == 1 else f"{p.name}#{index}" for index, p in enumerate(prims)]
