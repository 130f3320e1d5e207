"""Edits a `SceneSpec` as the options ask: `--gravity`, `--ground`, `--probe` and `--set`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from math import inf
from typing import Any

import numpy as np

from .. import mathutil
from .._interchange import values
from .._interchange.frames import compose_frames, relative_frame
from .._interchange.surfaces import NO_MATERIAL
from .._util import checks
from .._util.checks import FieldError, Vec
from .._util.spelling import suggestion
from ..diagnostics import InputError
from ..model import (
    COMBINE_MODES,
    DYNAMIC,
    IDENTITY,
    MOTION_TYPES,
    ORIGIN,
    STATIC,
    Gravity,
    Joint,
    Motion,
    Shape,
    Water,
)
from .colliders import ColliderSpec, support_distances
from .joint_names import find_joints, no_joint_message
from .options import wake_all
from .spec import BodySpec, JointSpec, SceneSpec, pack_pose

PROBE_RADIUS = 0.1  # m

_DOWN = np.array([(0.0, -1.0, 0.0)])
_POSE = {"position": values.vector, "orientation": values.quaternion}
_MOTION = {
    "type": values.choice(*MOTION_TYPES),
    "mass": values.mass,
    "inertiaDiagonal": values.each(values.moment, 3),
    **dict.fromkeys(("centerOfMass", "linearVelocity", "angularVelocity"), values.vector),
    **dict.fromkeys(("gravityFactor", "linearDamping", "angularDamping"), values.number),
}
_SURFACE = {
    **dict.fromkeys(
        ("friction", "staticFriction", "dynamicFriction", "restitution"), values.number
    ),
    **dict.fromkeys(("frictionCombine", "restitutionCombine"), values.choice(*COMBINE_MODES)),
}
_JOINT = {"stiffness": values.bound, "damping": values.number, "enableCollision": values.boolean}
_FIELDS: dict[str, Any] = {**_POSE, **_MOTION, **_SURFACE, **_JOINT}
_VECTORS = ("position", "centerOfMass", "linearVelocity", "angularVelocity")
# [NAME.]water.FIELD, or [NAME.]water.current.x
_WATER_KEY = re.compile(rf"(?:(.+)\.)?water\.({'|'.join(Water._rules)})(?:(?<=current)\.([xyz]))?")


def set_gravity(spec: SceneSpec, gravity: Vec) -> None:
    """Replaces the world's gravity with an acceleration in m/s²."""
    acceleration = _vector("gravity", gravity)
    strength = float(mathutil.length(acceleration))
    direction = np.divide(acceleration, strength) if strength else Gravity.direction
    spec.gravity = Gravity(gravity=strength, direction=direction)
    wake_all(spec)


def add_probes(spec: SceneSpec, points: Iterable[Vec]) -> None:
    """Adds a small dynamic ball of 1 kg at each point. They are named Probe, Probe2 and so on."""
    ball = (ColliderSpec(Shape.sphere(PROBE_RADIUS)),)
    for point in points:
        name = _free_name(spec, "Probe")
        spec.bodies.append(BodySpec(name, Motion(), pack_pose(_vector("probe", point)), ball))


def add_ground(spec: SceneSpec) -> None:
    """Adds an infinite plane named Ground, at y = 0 or below the lowest collider or wheel."""
    parts = [part for body in spec.bodies for part in body.colliders]
    frames = [body.frame for body in spec.bodies for _ in body.colliders]
    height = min(0.0, -float(support_distances(parts, frames, _DOWN)[0])) if parts else 0.0
    if spec.vehicles:
        height = min(height, _lowest_wheel(spec))
    name, plane = _free_name(spec, "Ground"), (ColliderSpec(Shape.plane()),)
    spec.bodies.append(BodySpec(name, None, pack_pose((0.0, height, 0.0)), plane))


def _lowest_wheel(spec: SceneSpec) -> float:
    """Returns the height of the bottom of the lowest wheel as modelled, or infinity for none."""
    from .wheel_hubs import wheel_hubs  # imported on use, to keep start-up short

    bottoms = (
        compose_frames(spec.bodies[hub.row].frame, (hub.centre, IDENTITY))[0][1] - hub.wheel.radius
        for hub in wheel_hubs(spec)
    )
    return min(bottoms, default=inf)


def added_names(spec: SceneSpec, probes: int, ground: bool) -> list[str]:
    """Returns the names that so many probes, and then the ground, would get in a scene."""
    named = replace(spec, bodies=[body for body in spec.bodies if body.node < 0])
    for stem in ["Probe"] * probes + ["Ground"] * ground:
        named.bodies.append(BodySpec(_free_name(named, stem)))
    return [body.name for body in named.bodies[len(named.bodies) - probes - ground :]]


def _free_name(spec: SceneSpec, stem: str) -> str:
    """Returns `stem`, with a number after it if that is needed to make the name unique."""
    added = {body.name for body in spec.bodies if body.node < 0}
    name, number = stem, 1
    while name in added or spec.tree.find(name):
        number += 1
        name = f"{stem}{number}"
    return name


def _vector(name: str, value: Any) -> Vec:
    try:
        return values.vector(list(checks.vector(name, value)))
    except (FieldError, values.InvalidValue) as error:
        raise InputError("bad-override", f"{name} {error.problem}") from None


def override(spec: SceneSpec, key: str, value: Any) -> None:
    """Sets the field that `key` names: NAME.FIELD, or NAME.FIELD.x for one axis of a vector.

    NAME is a body or a joint, or a pattern such as `Crate*`. NAME.water.FIELD sets the water in
    a trigger, and water.FIELD the sea; either is added if there is none. Raises InputError for a
    bad key or value.
    """
    if (match := _WATER_KEY.fullmatch(key)) and not find_joints(spec, key.rpartition(".")[0]):
        return _override_water(spec, key, match, value)
    target, _, field = key.rpartition(".")
    axis = None
    if field in ("x", "y", "z") and target.rpartition(".")[2] in _VECTORS:
        axis, (target, _, field) = "xyz".index(field), target.rpartition(".")
    if field not in _FIELDS or not target:
        cure = (target and suggestion(field, _FIELDS)) or f"; FIELD is one of {', '.join(_FIELDS)}"
        raise InputError("bad-override", f"cannot set {key!r}, which is not NAME.FIELD{cure}")
    try:
        value = (_FIELDS[field] if axis is None else values.number)(np.asarray(value).tolist())
        if field in _JOINT:
            for index in _joints(spec, target):
                spec.joints[index] = _changed_joint(spec.joints[index], field, value)
        else:
            before = {row: spec.bodies[row] for row in _rows(spec, target, field)}
            for row, body in before.items():
                spec.bodies[row] = _changed_body(
                    spec, body, field, _with_axis(body, field, axis, value)
                )
            if field in _POSE:
                _carry_triggers(spec, before)
        wake_all(spec)
    except (FieldError, values.InvalidValue) as error:
        raise InputError("bad-override", f"cannot set {key!r}: {field} {error.problem}") from None


def _override_water(spec: SceneSpec, key: str, match: re.Match[str], value: Any) -> None:
    target, field, axis = match.groups()

    def changed(old: Water | None) -> Water:
        water, given = old or Water(), np.asarray(value).tolist()
        if axis:
            given = [given if each == axis else water.current[i] for i, each in enumerate("xyz")]
        convert = values.vector if field == "current" else values.number
        return water.replaced(**{field: convert(given)})

    try:
        if target is None:
            spec.options = spec.options.replaced(water=changed(spec.options.water))
        for row in _rows(spec, target, "water") if target else ():
            body = spec.bodies[row]
            options = body.options.replaced(water=changed(body.options.water))
            spec.bodies[row] = replace(body, options=options)
    except (FieldError, values.InvalidValue) as error:
        raise InputError("bad-override", f"cannot set {key!r}: {field} {error.problem}") from None
    wake_all(spec)


def _rows(spec: SceneSpec, target: str, field: str) -> list[int]:
    """Returns the rows that a name or a pattern selects. A pattern skips unsuitable bodies."""
    if spec.tree.find(target) or not any(mark in target for mark in "*?["):
        row = spec.row(target)
        if problem := _why_inapplicable(spec.bodies[row], field):
            raise FieldError(field, f"does nothing, since the body {problem}")
        return [row]
    bodies = enumerate(spec.bodies)
    rows = [
        row for row, b in bodies if fnmatchcase(b.name, target) and not _why_inapplicable(b, field)
    ]
    if not rows:
        raise FieldError(field, f"belongs to no body that matches {target!r}")
    return rows


def _why_inapplicable(body: BodySpec, field: str) -> str:
    """Says why setting the field would do nothing to the body, or returns "" if it would work."""
    if field in _SURFACE:
        return "" if body.colliders else "has no collider"
    if field == "water":
        return "" if body.triggers else "has no trigger"
    if body.animated:
        return "follows an animation"
    if field in _POSE or (field == "type" and body.kind != "trigger"):
        return ""
    if body.kind == DYNAMIC or (body.moves and field in _VECTORS):
        return ""
    return f"is {'a trigger' if body.kind == 'trigger' else body.kind}; set its type first"


def _joints(spec: SceneSpec, target: str) -> list[int]:
    if not (found := find_joints(spec, target)):
        raise InputError("bad-override", no_joint_message(spec, target))
    return found


def _changed_joint(joint: JointSpec, field: str, value: Any) -> JointSpec:
    if field == "enableCollision":
        return replace(joint, collide=value)
    limits = [replace(limit, **{field: value}) for limit in joint.definition.limits]
    return replace(joint, definition=Joint(limits, joint.definition.drives))


def _with_axis(body: BodySpec, field: str, axis: int | None, value: Any) -> Any:
    """Returns the field's new value: `value` itself, or the vector with one axis set to it."""
    if axis is None:
        return value
    vector = list(getattr(body if field in _POSE else body.motion, field))
    vector[axis] = value
    return tuple(vector)


def _changed_body(spec: SceneSpec, body: BodySpec, field: str, value: Any) -> BodySpec:
    if field == "position":
        return replace(body, pose=pack_pose(value, body.orientation))
    if field == "orientation":
        return replace(body, pose=pack_pose(body.position, checks.quaternion(field, value)))
    if field in _SURFACE:
        parts = [_with_material_field(spec, part, field, value) for part in body.colliders]
        return replace(body, colliders=tuple(parts))
    motion, changes = body.motion or Motion(STATIC), {field: value}
    if field == "mass" and value > 0 and motion.mass < inf:  # a given inertia scales too
        changes["inertiaDiagonal"] = np.multiply(motion.inertiaDiagonal, value / motion.mass)
    elif value == STATIC:
        changes.update(linearVelocity=ORIGIN, angularVelocity=ORIGIN)
    return replace(body, motion=replace(motion, **changes))


def _carry_triggers(spec: SceneSpec, before: dict[int, BodySpec]) -> None:
    """Moves triggers along with their parents. `before` has the moved bodies as they were."""
    for row, trigger in enumerate(spec.bodies):
        if trigger.parent in before:
            within = relative_frame(before[trigger.parent].frame, before.get(row, trigger).frame)
            frame = compose_frames(spec.bodies[trigger.parent].frame, within)
            spec.bodies[row] = replace(trigger, pose=pack_pose(*frame))


def _with_material_field(
    spec: SceneSpec, part: ColliderSpec, field: str, value: Any
) -> ColliderSpec:
    """Gives a collider a changed copy of its material, so that other users keep the original."""
    material = spec.materials[part.material] if part.material >= 0 else NO_MATERIAL
    fields = ("staticFriction", "dynamicFriction") if field == "friction" else (field,)
    changed = replace(material, **dict.fromkeys(fields, value))
    if changed not in spec.materials[-1:]:
        spec.materials.append(changed)
    return part._replace(material=len(spec.materials) - 1)
