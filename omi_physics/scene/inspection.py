"""Lists what a scene holds, as `omi-sim inspect` shows it."""

from __future__ import annotations

from collections import Counter

from .._interchange import model_json
from .._interchange.model_json import DAMPINGS
from .._interchange.values import Json
from .._util.schema import Table
from ..model import DYNAMIC
from ._analysis.fields import DEFAULTS, gravity_fields, joint_fields, rounded_json, shape_fields
from .colliders import ColliderSpec
from .free_axes import free_axes
from .joint_names import name_by_bodies
from .loading import Scene
from .spec import BodySpec

_PARTS = {"CraftWheel": "wheels", "Thruster": "thrusters", "HoverThruster": "hoverThrusters"}


def inspect_scene(scene: Scene) -> Json:
    """Returns a scene's format, gravity, bodies and joints as JSON values.

    Masses and inertias include those that were computed. A body's `parent` is the name of the
    nearest body above it in the node tree. Fields that have their default value are left out.
    """
    spec = scene.spec
    names = [*scene.names, None]  # the last is for row -1
    rows = {node: row for row, node in enumerate(scene.nodes)} | {-1: -1}
    nearest, parents = spec.tree.nearest(rows), [*spec.tree.parent, -1]
    bodies = [
        _body(scene, row) | {"parent": names[rows[nearest[parents[node]]]]}
        for row, node in enumerate(scene.nodes)
    ]
    for row, field in spec.volumes:
        bodies[row]["gravity"] = gravity_fields(field)
    for row, vehicle in spec.vehicles.items():
        kinds = Counter(type(part).__name__ for part in vehicle.parts)
        bodies[row]["vehicle"] = {key: kinds[kind] for kind, key in _PARTS.items() if kinds[kind]}
    joints = [
        {"name": joint.name, "node": joint.node, "a": names[joint.a], "b": names[joint.b]}
        | {"bodies": name_by_bodies(spec, joint)}
        | {"enableCollision": joint.collide, "axes": joint_fields(joint.definition)}
        | {"freeAxes": free_axes(joint.definition)}
        | _options(joint.options)
        for joint in spec.joints
    ]
    result: Json = rounded_json({
        **spec.source.format(),
        "gravity": [spec.gravity.gravity * along for along in spec.gravity.direction],
        "counts": scene.counts() | {"joints": len(joints)},
        "bodies": bodies,
        "joints": joints,
        **_options(spec.options),
    })  # fmt: skip
    return result


def _options(options: Table) -> Json:
    return {"options": given} if (given := model_json.options(options)) else {}


def _without_defaults(fields: Json) -> Json:
    return {key: value for key, value in rounded_json(fields).items() if value != DEFAULTS.get(key)}


def _body(scene: Scene, row: int) -> Json:
    body = scene.spec.bodies[row]
    fields: Json = {"name": body.name, "node": body.node, "type": body.kind}
    fields.update(animated=body.animated, position=body.position)
    optional = {"orientation": body.orientation}
    if body.motion and body.moves:
        keys = ("linearVelocity", "angularVelocity", "gravityFactor", *DAMPINGS)
        optional |= {key: getattr(body.motion, key) for key in keys}
    if body.motion and body.kind == DYNAMIC:
        mass, center, moments, axes = scene.world.mass_properties(row)
        computed = {
            "mass": body.computed_mass,
            "centerOfMass": body.computed_center,
            "inertiaDiagonal": not any(body.motion.inertiaDiagonal),
        }
        fields.update(mass=mass, centerOfMass=center, inertiaDiagonal=moments)
        fields["computed"] = [key for key, is_computed in computed.items() if is_computed]
        optional["inertiaOrientation"] = axes
    fields |= _without_defaults(optional) | _options(body.options)
    fields["colliders"] = [_part(scene, part, body) for part in body.colliders]
    fields["triggers"] = [_part(scene, part, body) for part in body.triggers]
    return fields


def _part(scene: Scene, part: ColliderSpec, body: BodySpec) -> Json:
    node = body.node_of(part)
    fields = {"name": scene.spec.tree.names[node] if node >= 0 else body.name, "node": node}
    fields |= shape_fields(part.shape) | {
        "position": part.position,
        "orientation": part.orientation,
    }
    if part.material >= 0:
        fields |= model_json.material(scene.spec.materials[part.material])
    if part.filter >= 0:
        fields |= model_json.collision_filter(scene.spec.filters[part.filter])
    return _without_defaults(fields)
