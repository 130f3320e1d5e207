"""Writes bodies: their motion, their mass, their colliders and their triggers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import fields
from math import inf
from typing import NamedTuple

import numpy as np

from ... import massprops, mathutil
from ..._interchange import model_json
from ..._interchange.frames import compose_frames, relative_frame
from ...model import DYNAMIC, KINEMATIC, Motion, Shape
from .._usd.custom_data import INFINITE
from .._usd.inertia import computed_inertia
from .._usd.joint_form import DEGREE
from ..colliders import ColliderSpec
from ..spec import BodySpec
from .prims import Prim
from .shapes import ShapeWriter
from .stage import StageWriter


class WrittenPart(NamedTuple):
    """The prim of a collider or a trigger."""

    prim: Prim
    row: int
    filter: int
    is_trigger: bool


def write_bodies(stage: StageWriter, materials: list[Prim], inertia: bool) -> list[WrittenPart]:
    """Writes every body. With `inertia` False, moments that the spec leaves out stay out."""
    spec, shapes, written = stage.spec, ShapeWriter(stage), []
    for row, body in enumerate(spec.bodies):
        prim = stage.bodies[row].prim
        if body.motion and body.moves:
            _write_motion(stage, prim, body, body.motion)
            _write_mass(stage, prim, body, body.motion, inertia)
        else:
            prim.keep(body=body.kind)  # USD has static colliders, but no static body
        _write_options(stage, prim, body)
        for is_trigger, parts in ((False, body.colliders), (True, body.triggers)):
            for part in parts:
                shape = _add_part(stage, shapes, row, part, is_trigger)
                if part.material >= 0:
                    shape.bind(materials[part.material], "physics")
                written.append(WrittenPart(shape, row, part.filter, is_trigger))
    _keep_gravity_volumes(stage)
    return written


def _write_motion(stage: StageWriter, prim: Prim, body: BodySpec, motion: Motion) -> None:
    prim.apply("PhysicsRigidBodyAPI")
    if motion.type == KINEMATIC:
        prim.set("physics:kinematicEnabled", "bool", True)
    back = mathutil.quat_conjugate(body.orientation)  # velocities are along the body's own axes
    for name, velocity, unit in (
        ("velocity", motion.linearVelocity, 1),
        ("angularVelocity", motion.angularVelocity, DEGREE),
    ):
        if any(velocity):
            prim.set(f"physics:{name}", "vector3f", mathutil.quat_rotate(back, velocity) / unit)
    names = ("gravityFactor", *model_json.DAMPINGS)
    if kept := {n: getattr(motion, n) for n in names if getattr(motion, n) != getattr(Motion, n)}:
        prim.keep(motion=kept)
        stage.note_kept(body, ", ".join(kept))


def _write_mass(
    stage: StageWriter, prim: Prim, body: BodySpec, motion: Motion, inertia: bool
) -> None:
    """Writes the whole inertia, as programs differ in how they compute it from colliders."""
    prim.apply("PhysicsMassAPI")
    prim.set("physics:centerOfMass", "point3f", motion.centerOfMass)
    if motion.type != DYNAMIC:
        return
    mass = INFINITE if motion.mass == inf else motion.mass
    prim.set("physics:mass", "float", mass)
    moments, axes = motion.inertiaDiagonal, motion.inertiaOrientation
    if inf in (motion.mass, *moments):
        prim.keep(infinite=True)
        stage.note_kept(body, "infinite mass or inertia")
    if not any(moments):
        if not inertia and body.colliders:
            return
        tensor = computed_inertia(body.colliders, mass, motion.centerOfMass)
        moments, axes = massprops.principal_axes(tensor)
        prim.keep(computedInertia=True)
    prim.set("physics:diagonalInertia", "float3", np.nan_to_num(moments, posinf=INFINITE))
    prim.set("physics:principalAxes", "quatf", axes)


def _write_options(stage: StageWriter, prim: Prim, body: BodySpec) -> None:
    options = model_json.options(body.options)
    if body.moves and options.pop("asleep", False):
        prim.set("physics:startsAsleep", "uniform bool", True)
    if options:
        prim.keep(options=options)
        stage.note_kept(body, ", ".join(options))


def _add_part(
    stage: StageWriter, shapes: ShapeWriter, row: int, part: ColliderSpec, is_trigger: bool
) -> Prim:
    """Adds a shape below its node, or below its body if USD would give that node to another."""
    body, parent = stage.spec.bodies[row], stage.bodies[row]
    frame = part.position, part.orientation
    if part.node not in (-1, body.node):
        node = stage.node(part.node)
        if (node.body if is_trigger else node.solid) == row:
            parent, frame = node, relative_frame(node.frame, compose_frames(body.frame, frame))
    name = f"{parent.prim.spec.name}_{'trigger' if is_trigger else 'collider'}"
    prim = shapes.add(parent.prim, name, part.shape, frame, body)
    prim.set("purpose", "uniform token", "guide")
    if is_trigger:
        prim.keep(trigger=part.shape.type)
        stage.note_kept(body, "triggers")
        return prim
    prim.apply("PhysicsCollisionAPI")
    if prim.spec.typeName == "Mesh":
        prim.apply("PhysicsMeshCollisionAPI")
        approximation = "convexHull" if part.shape.type == "convex" else "none"
        prim.set("physics:approximation", "uniform token", approximation)
    return prim


def _keep_gravity_volumes(stage: StageWriter) -> None:
    """Keeps each volume on its body."""
    kept = defaultdict(list)
    for row, field in stage.spec.volumes:
        shape = field.shape and {each.name: vars(field.shape)[each.name] for each in fields(Shape)}
        kept[row].append(vars(field) | {"shape": shape})
        stage.note_kept(stage.spec.bodies[row], "gravity volumes")
    for row, own in kept.items():
        stage.bodies[row].prim.keep(gravity=own)
