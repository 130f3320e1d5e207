"""Reports whatever has a physical meaning and was not read."""

from __future__ import annotations

import re
from math import isinf

from pxr import Gf

from .joints import JOINT_TYPES
from .prims import Prim
from .scene import UsdScene

_PHYSICAL_PROPERTY = re.compile(r"(physics|physx\w*|omniphysics|newton|mjc|drive|limit|state):")
_PHYSICAL_TYPE = re.compile(r"Physics|Physx|OmniPhysics|Newton|Mjc")
_READ_TYPES = (*JOINT_TYPES, "PhysicsScene", "PhysicsCollisionGroup")
# Schemas that change what is simulated, even with no attribute.
_PHYSICAL_API = re.compile(
    r"(Physics|Physx|OmniPhysics|Newton|Mjc)\w*"
    r"(Deformable|Particle|Cloth|Vehicle|Tendon|Force|SurfaceVelocity|CharacterController|Attachment)"
)
# Properties that tune another engine's solver or cooker, or only name things.
_TUNING = re.compile(
    r"(physxScene|physxArticulation|physx\w*Collision|physxCookedData|physxContactReport):"
    r"|mjc:(option|compiler|flag):|newton:(xpbd|kamino):|physics:(engine$|tensor:)"
    r"|:(sol(ref|imp|mix)\w*|solver\w+|\w+Threshold|enable\w*CCD"
    r"|maxDepenetrationVelocity|retainAccelerations|cfmScale|group|inertia|maxhullvert"
    r"|maxHullVertices|maxSolverIterations|timeStepsPerSecond|contactGap|contactMargin)$"
)


def report_unread(scene: UsdScene) -> None:
    """Reports each prim, schema and property of physics that the scene has no use for."""
    for prim in scene.prims:
        with scene.reading(prim):
            if _PHYSICAL_TYPE.match(prim.type) and prim.type not in _READ_TYPES:
                scene.report_loss(prim, f"a {prim.type} is not simulated")
                continue
            for api in sorted(filter(_PHYSICAL_API.match, prim.apis)):
                scene.report_loss(prim, f"{api} is not simulated")
            for name in sorted(filter(_PHYSICAL_PROPERTY.match, prim.authored)):
                _report_property(scene, prim, name)


def _report_property(scene: UsdScene, prim: Prim, name: str) -> None:
    attribute, pointer = prim.prim.GetAttribute(name), f"{prim.path}.{name}"
    if attribute and attribute.ValueMightBeTimeVarying():
        message = f"{name} is animated, but only its value at the start is used"
        scene.log.add_grouped("conversion-loss", pointer, message)
    if name in prim.used or _changes_nothing(prim, name):
        return
    if _TUNING.search(name):
        message = "the settings of another engine's solver are not used"
        scene.log.add_grouped("not-imported", pointer, message)
    else:
        scene.log.add_grouped("conversion-loss", pointer, f"{name} is not simulated")


def _changes_nothing(prim: Prim, name: str) -> bool:
    """Tells whether a property is empty, zero or infinite, or a flag that is as it is here."""
    if not (attribute := prim.prim.GetAttribute(name)):
        return not prim.targets(name)
    if attribute.GetTypeName().scalarType == "asset":
        return False
    value = prim.get(name)
    if isinstance(value, bool):
        return value == bool(re.search(r"Enabled$|:enableGyroscopicForces$", name))
    if isinstance(value, Gf.Vec3f | Gf.Vec3d):
        return not any(value)
    return value is None or (isinstance(value, int | float) and (not value or isinf(value)))
