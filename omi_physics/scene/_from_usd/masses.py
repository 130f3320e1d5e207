"""Resolves a body's mass, centre of mass and inertia by the rules of MassAPI."""

from __future__ import annotations

from itertools import takewhile
from math import inf
from typing import Any

import numpy as np

from ... import massprops
from ..._interchange import mirrors, transforms
from ..._interchange.values import Json
from ..._util.checks import Floats, Vec
from ...model import IDENTITY, ORIGIN
from .._imported import masses
from .._imported.links import Inertial
from .._usd.custom_data import INFINITE
from .._usd.inertia import computed_inertia
from ..colliders import combined_shape
from .bodies import Body, Part
from .prims import Prim
from .scene import UsdScene, frame_in

_BARE_INERTIA = 0.004  # m² for each kg of a body with no volume: a ball of radius 0.1 m, as OpenUSD


def mass_fields(scene: UsdScene, body: Body, materials: list[Prim]) -> Json:
    """Returns the fields of a dynamic body's Motion that say how its mass is distributed.

    The inertia is left to the engine if that would compute the same.
    """
    by_holder: dict[Prim, list[Part]] = {}
    for part in body.colliders:
        by_holder.setdefault(part.holder, []).append(part)
    weighed = [_weigh(scene, body, own, materials) for own in by_holder.values()]
    whole = masses.total([each for each in weighed if each.mass])
    prim, colliders = body.prim, tuple(part.collider for part in body.colliders)
    mass = _given_mass(scene, prim) or (whole.mass if whole else scene.kilograms)
    center = given_center(scene, prim)
    if center is None:
        center = whole.center if whole else np.zeros(3)
    if given := _given_inertia(scene, prim):
        moments, axes = given
        tensor = masses.rotated(np.diag(moments), axes)
    else:
        tensor = mass * _BARE_INERTIA * np.eye(3)
        if whole:
            shift = masses.point_tensor(whole.center - center)
            tensor = mass * (whole.tensor / whole.mass + shift)
        moments, axes = massprops.principal_axes(tensor)
    if not given or prim.kept.get("computedInertia"):
        computed = computed_inertia(colliders, mass, tuple(center.tolist()))
        if np.abs(computed - tensor).max() <= 1e-5 * np.abs(tensor).max():
            moments, axes = ORIGIN, IDENTITY
    if prim.kept.get("infinite"):
        mass, *moments = (inf if each >= INFINITE else each for each in (mass, *moments))
    return {
        "mass": mass,
        "centerOfMass": tuple(center.tolist()),
        "inertiaDiagonal": tuple(moments),
        "inertiaOrientation": axes,
    }


def given_center(scene: UsdScene, prim: Prim) -> Floats | None:
    """Returns a prim's own centre of mass in its frame, if it has one."""
    center = prim.vector("physics:centerOfMass", (-inf,) * 3)
    is_given = "PhysicsMassAPI" in prim.apis and np.isfinite(center).all()
    return scene.point_in(prim, center) if is_given else None


def _given_mass(scene: UsdScene, prim: Prim) -> float:
    return (
        prim.number("physics:mass", 0, 0) * scene.kilograms if "PhysicsMassAPI" in prim.apis else 0
    )


def _given_inertia(scene: UsdScene, prim: Prim) -> tuple[Any, Vec] | None:
    """Returns a prim's own principal moments and axes, if it has them. Scale changes neither."""
    moments, axes = (
        prim.vector("physics:diagonalInertia", ORIGIN),
        prim.rotation("physics:principalAxes"),
    )
    if "PhysicsMassAPI" not in prim.apis or not moments.any():
        return None
    if moments.min() < 0:
        raise prim.error("physics:diagonalInertia", "cannot be negative")
    signs = transforms.signs_of(scene.world.stretch[prim.index])
    unit = scene.kilograms * scene.metres * scene.metres
    return (moments * unit).tolist(), mirrors.mirrored_rotation(axes, signs)


def _density(scene: UsdScene, body: Body, part: Part, materials: list[Prim]) -> float:
    """Returns the nearest density in the body, or else the material's, or else water's."""
    below = takewhile(lambda prim: prim is not body.prim, part.prim.ancestry())
    sources = [prim for prim in (*below, body.prim) if "PhysicsMassAPI" in prim.apis]
    if part.collider.material >= 0:
        sources.append(materials[part.collider.material])
    unit = scene.kilograms / (scene.metres * scene.metres * scene.metres)
    given = [prim.number("physics:density", 0, 0) * unit for prim in sources]
    return next(filter(None, given), masses.DENSITY)


def _weigh(scene: UsdScene, body: Body, parts: list[Part], materials: list[Prim]) -> Inertial:
    """Returns the mass of the shapes of one collider, in the body's frame."""
    shape, holder = combined_shape(tuple(part.collider for part in parts)), parts[0].holder
    mass = massprops.volume(shape) * _density(scene, body, parts[0], materials)
    center = massprops.centroid(shape)
    if holder is not body.prim:
        mass = _given_mass(scene, holder) or mass
    tensor = massprops.inertia_tensor(shape, mass, tuple(center.tolist()))
    if holder is not body.prim:
        frame = frame_in(scene.frame(body.prim), scene.frame(holder))
        if (given := given_center(scene, holder)) is not None:
            center = masses.placed(Inertial(mass, given, tensor), frame).center
        if own := _given_inertia(scene, holder):
            tensor = masses.rotated(masses.rotated(np.diag(own[0]), own[1]), frame[1])
    return Inertial(mass, center, tensor)
