"""Puts the parts of a stage together as a `SceneSpec`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import mathutil
from ..._interchange import model_json
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._interchange.values import Json
from ..._util import checks
from ...model import DYNAMIC, ORIGIN, STATIC, Gravity, Motion, Shape
from ...model.options import NO_BODY_OPTIONS, NO_WORLD_OPTIONS, PairFriction
from .._usd.joint_form import DEGREE
from ..spec import BodySpec, GravityVolumeSpec, SceneSpec, pack_pose
from .animation import read_animation
from .articulations import Articulations
from .bodies import TRIGGER, Bodies, Body, unique_names
from .filtering import assign_filters
from .joints import read_joints
from .layers import Layers
from .masses import given_center, mass_fields
from .nodes import read_nodes
from .options import kept_options
from .prims import Prim
from .scene import UsdScene
from .stacked_joints import find_stacks, put_in_series
from .unread import report_unread

_MASS_ATTRIBUTES = ("mass", "density", "centerOfMass", "diagonalInertia", "principalAxes")


def read_stage(
    stage: Any, log: DiagnosticLog, layers: Layers | None = None, *, fixed_base: bool = False
) -> SceneSpec:
    """Returns the scene of a stage, with its visuals if it has `layers`. Faults go to the log."""
    scene = UsdScene(stage, log)
    bodies = Bodies(scene)
    joints = read_joints(scene, bodies)
    articulations = Articulations(bodies, joints)
    stacks = find_stacks(joints)
    settings = next((prim for prim in scene.prims if prim.type == "PhysicsScene"), None)
    spec = SceneSpec(joints=list(joints.values()), materials=bodies.materials)
    spec.filters = assign_filters(scene, bodies, articulations, settings, stacks)
    for body in articulations.floating_bases() if fixed_base else ():
        body.kind = STATIC
        body.prim.used |= body.prim.authored
    for body, name in zip(
        bodies.all, unique_names([each.prim for each in bodies.all]), strict=True
    ):
        spec.bodies.append(own := _body(scene, body, name))
        with scene.reading(body.prim):
            checks.place("position", own.position)
            _add_motion(scene, bodies, body, own)
        with scene.reading_kept(body.prim):
            for kept in body.prim.kept.get("gravity", ()):
                shape = kept["shape"] and Shape(**kept["shape"] | {"mesh": -1})
                spec.volumes.append(GravityVolumeSpec(body.row, Gravity(**kept | {"shape": shape})))
    if settings:
        with scene.reading(settings):
            _add_settings(scene, settings, bodies, spec)
    _report_other_scenes(scene, settings)
    spec.animation = read_animation(scene, bodies, spec.bodies)
    for stack in stacks:
        put_in_series(spec.bodies, stack)
    if layers:
        spec.nodes = read_nodes(scene, bodies, layers, {each.name for each in spec.joints})
    report_unread(scene)
    return spec


def _body(scene: UsdScene, body: Body, name: str) -> BodySpec:
    return BodySpec(
        name,
        pose=pack_pose(*scene.frame(body.prim)),
        colliders=tuple(part.collider for part in body.colliders),
        triggers=tuple(part.collider for part in body.triggers),
        parent=body.carrier.row if body.kind == TRIGGER and body.carrier else -1,
    )


def _add_motion(scene: UsdScene, bodies: Bodies, body: Body, spec: BodySpec) -> None:
    """Gives a body its options and, if it moves, its motion."""
    prim = body.prim
    asleep = {"asleep": True} if prim.flag("physics:startsAsleep", False) else {}
    spec.options = kept_options(scene, prim, NO_BODY_OPTIONS, **asleep)
    if body.kind != DYNAMIC:  # mass means nothing to it
        for each in {prim, *(part.holder for part in body.colliders)}:
            each.used.update(f"physics:{name}" for name in _MASS_ATTRIBUTES)
    if body.kind in (STATIC, TRIGGER):
        return
    fields: Json = {
        "gravityFactor": float(not prim.flag("physxRigidBody:disableGravity", False)),
        "linearDamping": prim.number("physxRigidBody:linearDamping", 0, 0),
        "angularDamping": prim.number("physxRigidBody:angularDamping", 0, 0),
    }
    signs = np.sign(scene.world.stretch[prim.index].diagonal())
    for key, name, unit in (  # they are along the body's own axes, which may be mirrored
        ("linearVelocity", "velocity", scene.metres * signs),
        ("angularVelocity", "angularVelocity", DEGREE * signs * signs.prod()),
    ):
        own = checks.bounded(f"physics:{name}", prim.vector(f"physics:{name}", ORIGIN)) * unit
        fields[key] = tuple((mathutil.quat_rotate(spec.orientation, own) + 0.0).tolist())
    if body.kind == DYNAMIC:
        prim.number("physics:density", 0, 0)
        fields |= mass_fields(scene, body, bodies.material_prims)
    elif (center := given_center(scene, prim)) is not None:
        fields["centerOfMass"] = tuple(center.tolist())
    spec.motion = Motion(body.kind, **fields)
    if "motion" in prim.kept:
        with scene.reading_kept(prim):
            kept, names = prim.kept["motion"], ("gravityFactor", *model_json.DAMPINGS)
            spec.motion = replace(spec.motion, **{n: kept[n] for n in names if n in kept})


def _add_settings(scene: UsdScene, prim: Prim, bodies: Bodies, spec: SceneSpec) -> None:
    """Reads gravity and the world's options. A negative magnitude is the earth's."""
    direction = checks.bounded("gravityDirection", prim.vector("physics:gravityDirection", ORIGIN))
    magnitude = prim.number("physics:gravityMagnitude", -1) * scene.metres
    if any(direction):
        spec.gravity.direction = tuple(mathutil.normalize(scene.upright(direction)).tolist())
    if magnitude >= 0:
        spec.gravity = replace(spec.gravity, gravity=magnitude)
    if not prim.flag("newton:gravityEnabled", True):
        spec.gravity.gravity = 0.0
    if "options" in prim.kept:
        rules = []
        with scene.reading_kept(prim):
            indices = {each.name: index for index, each in enumerate(bodies.material_prims)} | {
                "": -1
            }
            for rule in prim.kept["options"].get("pairFriction", ()):
                pair = tuple(indices[name] for name in rule["materials"])
                rules.append(PairFriction(**rule | {"materials": pair}))
        spec.options = kept_options(scene, prim, NO_WORLD_OPTIONS, pairFriction=rules)


def _report_other_scenes(scene: UsdScene, settings: Prim | None) -> None:
    for prim in scene.prims:
        owners = prim.targets("physics:simulationOwner")
        if settings and owners and settings.path not in owners:
            scene.report_loss(prim, "it belongs to another physics scene, but is in the first here")
        if prim.type == "PhysicsScene" and prim is not settings:
            prim.used |= prim.authored
            scene.log.add_grouped("not-imported", prim.path, "only the first physics scene is used")
