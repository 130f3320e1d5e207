"""Warns of physics that is valid, but that engines will not simulate as it was meant."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from math import inf
from typing import Any

import numpy as np

from ... import massprops, mathutil
from ..._geometry.shape_types import operations
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._util.checks import Floats
from ...model import DYNAMIC, IDENTITY, ORIGIN, Motion, Shape
from ..colliders import ColliderSpec, colliders_key, combined_shape, support_distances
from ..loading import Scene
from ..spec import BodySpec, SceneSpec
from ..wheel_hubs import wheel_hubs
from .filter_lint import lint_filters

_OVERLAP = 0.01  # m: engines let resting bodies sink about half as far
_GAP = 0.01  # m, between a joint's frames
_SCENE_RATIO = 1000  # of masses; iterative solvers squeeze the light body out from under the heavy
_JOINT_RATIO = 100  # of masses; joints stretch at a lower ratio
_SLACK = 1.001  # a factor that allows for rounding in the file
# Towards the faces, edges and corners of a cube.
_DIRECTIONS = [
    d / mathutil.length(d) for d in map(np.array, product((-1, 0, 1), repeat=3)) if d.any()
]


def lint(scene: Scene, log: DiagnosticLog, *, is_imported: bool = False) -> None:
    """Adds warnings about a scene that has not been stepped yet.

    If it `is_imported`, its spacers' masses are not judged, as the importer chose most of them.
    """
    spacers = _spacers(scene.spec) if is_imported else set()
    _overlaps(scene, log)
    _joints(scene, log, spacers)
    _couplings(scene, log)
    _masses(scene.spec, log, spacers)
    lint_filters(scene.spec, log)


def _spacers(spec: SceneSpec) -> set[int]:
    """Returns the rows that have no collider and only put two joints in series, as in a hip."""
    between = {joint.a for joint in spec.joints} & {joint.b for joint in spec.joints}
    return {row for row in between if row >= 0 and not spec.bodies[row].colliders}


def _overlaps(scene: Scene, log: DiagnosticLog) -> None:
    bodies, source = scene.spec.bodies, scene.spec.source
    deepest: dict[int, tuple[float, int]] = {}  # one warning for each dynamic body, at most
    for a, b, depth in scene.world.overlaps():
        a, b = (b, a) if bodies[b].kind == DYNAMIC else (a, b)
        if depth > _OVERLAP and bodies[a].kind == DYNAMIC:
            deepest[a] = max(deepest.get(a, (0.0, -1)), (depth, b))
    for row, (depth, other) in sorted(deepest.items()):
        message = (
            f"it starts {depth:.3g} m inside {bodies[other].name!r}, and engines may throw them"
            " apart; move it clear, or let `omi-sim settle` place it"
        )
        log.add("starts-overlapping", source.pointer(bodies[row]), message)


def _joints(scene: Scene, log: DiagnosticLog, spacers: set[int]) -> None:
    source = scene.spec.source
    for joint in scene.spec.joints:
        pointer = source.pointer(joint, "joint")
        if (gap := scene.joints[joint.name].gap(scene.world)) > _GAP:
            message = (
                f"its joint's two frames start {gap:.3g} m outside its limits, so the bodies will"
                " snap together; put this node and the connected one at the same place"
            )
            log.add("joint-frames-apart", pointer, message)
        rows = (row for row in (joint.a, joint.b) if row >= 0 and row not in spacers)
        ends = [scene.spec.bodies[row] for row in rows]
        if found := _mass_ratio(ends, _JOINT_RATIO, "joint"):
            log.add("extreme-mass-ratio", pointer, found[1])


def _couplings(scene: Scene, log: DiagnosticLog) -> None:
    specs = dict(zip(scene.joints.values(), scene.spec.joints, strict=True))
    for coupling in scene.world.couplings:
        if abs(error := coupling.error(scene.world)) > _GAP:
            message = (
                f"its joint does not start where its coupling to {specs[coupling.leader].name!r}"
                " puts it, so the bodies will snap into place; move them, or set the offset to"
                f" {(coupling.offset or 0) + error:.6g}"
            )
            pointer = scene.spec.source.pointer(specs[coupling.follower], "joint")
            log.add("joint-frames-apart", pointer, message)


def _mass_ratio(bodies: list[BodySpec], limit: int, coupling: str) -> tuple[BodySpec, str] | None:
    """Returns the heaviest body and a message, if it is `limit` times the lightest or more."""
    masses = [
        (body.motion.mass, index)
        for index, body in enumerate(bodies)
        if body.motion and body.kind == DYNAMIC and body.motion.mass < inf
    ]
    if not masses:
        return None
    (light, lightest), (heavy, heaviest) = min(masses), max(masses)
    if heavy < limit * light:
        return None
    message = (
        f"{bodies[heaviest].name!r} ({heavy:g} kg) is {heavy / light:,.0f} times as heavy as"
        f" {bodies[lightest].name!r} ({light:g} kg), which makes their {coupling}"
        f" unsteady in most engines; keep the ratio below {limit}"
    )
    return bodies[heaviest], message


def _masses(spec: SceneSpec, log: DiagnosticLog, spacers: set[int]) -> None:
    source = spec.source
    judged = [body for row, body in enumerate(spec.bodies) if row not in spacers]
    if found := _mass_ratio(judged, _SCENE_RATIO, "contact"):
        log.add("extreme-mass-ratio", source.pointer(found[0], "motion", "mass"), found[1])
    faults: dict[Any, list[tuple[str, str, str]]] = {}  # copies of one prop are checked once
    wheels: dict[int, list[ColliderSpec]] = {}  # a vehicle stands on these as on its colliders
    for hub in wheel_hubs(spec):
        ball = ColliderSpec(Shape.sphere(hub.wheel.radius), tuple(hub.centre.tolist()))
        wheels.setdefault(hub.row, []).append(ball)
    for row, body in enumerate(spec.bodies):
        if not (motion := body.motion) or body.kind != DYNAMIC:
            continue
        if body.colliders and row in wheels:
            body = replace(body, colliders=(*body.colliders, *wheels[row]))
        inertia = (motion.mass, motion.inertiaDiagonal) if any(motion.inertiaDiagonal) else None
        key = colliders_key(body.colliders), motion.centerOfMass, inertia
        if key not in faults:
            faults[key] = _mass_faults(body, motion)
        for code, field, message in faults[key]:
            log.add(code, source.pointer(body, "motion", field), message)
        if any(operations(part.shape).is_concave for part in body.colliders):
            message = (
                "it is dynamic and has a triangle mesh, which many engines refuse or replace by its"
                " hull; split it into convex pieces with `omi-sim cook --shape decompose`"
            )
            log.add("moving-trimesh", source.pointer(body), message)


def _mass_faults(body: BodySpec, motion: Motion) -> list[tuple[str, str, str]]:
    """Returns the code, field and message of each fault in a body's centre of mass and inertia."""
    found = []
    center, most = np.array(motion.centerOfMass), inf
    if body.colliders and all(operations(part.shape).has_volume for part in body.colliders):
        low, high = massprops.bounds(combined_shape(body.colliders))
        farthest = np.maximum(np.abs(low - center), np.abs(high - center))
        most = motion.mass * float(mathutil.dot(farthest, farthest))
        if (outside := _distance_outside(body, center, (low + high) / 2)) > 1e-3 * (
            high - low
        ).max():
            message = (
                f"its centre of mass is {outside:.3g} m outside its colliders, so it will not lie"
                " as it looks; set centerOfMass to a point inside them"
            )
            found.append(("center-of-mass-outside", "centerOfMass", message))
    least, middle, largest = sorted(motion.inertiaDiagonal)
    problem = ""
    if inf > largest > (least + middle) * _SLACK:
        problem = f"its moment of inertia {largest:g} is more than the other two together"
    elif inf > largest > most * _SLACK:
        problem = (
            f"its moment of inertia {largest:g} is more than its mass and size allow, {most:.3g}"
        )
    if problem:
        message = f"{problem}, which no solid has; remove the inertia to have it computed"
        found.append(("impossible-inertia", "inertiaDiagonal", message))
    return found


def _distance_outside(body: BodySpec, point: Floats, middle: Floats) -> float:
    """Returns a lower bound on how far a point is outside the hull of a body's colliders."""
    if not (distance := mathutil.length(point - middle)):
        return 0.0
    directions = np.array([*_DIRECTIONS, (point - middle) / distance])
    extents = support_distances(body.colliders, [(ORIGIN, IDENTITY)], directions)
    return float((mathutil.dot(point, directions) - extents).max())
