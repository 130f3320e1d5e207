"""Writes the physics scene and the physics materials."""

from __future__ import annotations

import numpy as np

from ... import mathutil
from ..._interchange import model_json, surfaces
from ..._interchange.values import Json
from .prims import Prim
from .stage import StageWriter


def write_materials(stage: StageWriter) -> list[Prim]:
    """Writes each of the spec's materials, and returns their prims."""
    prims = []
    for index, material in enumerate(stage.spec.materials):
        prim = stage.scope("PhysicsMaterials").child(f"Material{index}", "Material")
        prim.apply("PhysicsMaterialAPI")
        for name in ("staticFriction", "dynamicFriction", "restitution"):
            prim.set(f"physics:{name}", "float", getattr(material, name))
        modes = {key: getattr(material, key) for key in surfaces.COEFFICIENTS}
        if any(modes.values()):
            prim.keep(**modes)
        prims.append(prim)
    if surfaces.has_combine_modes(stage.spec.materials):
        stage.note_kept(None, "combine modes")
    return prims


def write_scene(stage: StageWriter, materials: list[Prim], filters: list[Json]) -> None:
    """Writes gravity, and keeps the world's options and the collision `filters`."""
    spec, prim = stage.spec, stage.root.prim.child("PhysicsScene", "PhysicsScene")
    pull = np.multiply(spec.gravity.direction, spec.gravity.gravity)
    magnitude = float(mathutil.length(pull))
    prim.set("physics:gravityDirection", "vector3f", pull / magnitude if magnitude else (0, -1, 0))
    prim.set("physics:gravityMagnitude", "float", magnitude)
    if options := model_json.options(spec.options):
        stage.note_kept(None, ", ".join(options))
        for rule in options.get("pairFriction", ()):
            rule["materials"] = [
                materials[i].spec.name if i >= 0 else "" for i in rule["materials"]
            ]
        prim.keep(options=options)
    if filters:
        prim.keep(filters=filters)
