"""Describes a scene's physics as JSON that is the same in every format, for diffs and baselines."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..._interchange import model_json, surfaces
from ..._interchange.filters import describe_filters
from ..._interchange.frames import Frame, compose_frames, relative_frame
from ..._interchange.model_json import DAMPINGS
from ..._interchange.values import Json
from ...model import DYNAMIC, IDENTITY, ORIGIN, Gravity, Shape
from ..colliders import ColliderSpec
from ..spec import BodySpec, JointSpec, SceneSpec
from .fields import (
    DEFAULTS,
    gravity_fields,
    joint_fields,
    pair_frictions,
    rounded_json,
    shape_fields,
    vehicle_fields,
    world_option_fields,
)
from .keyframes import BodyAnimations
from .labels import Labels

# The fields of each item, under "world" or "KIND PATH". KIND is body, collider, trigger, joint,
# gravity, vehicle or part, and PATH is the names of the node and its ancestors. The items of each
# kind are in the spec's order.
Description: TypeAlias = dict[str, Json]


def describe(spec: SceneSpec) -> Description:
    """Describes a spec. A shape's pose is relative to its body if that moves, else to the world."""
    return _Describer(spec).describe()


def _material_pairs(spec: SceneSpec) -> surfaces.MaterialPairs:
    uses = [
        (part.material, row if body.kind == DYNAMIC else -1)
        for row, body in enumerate(spec.bodies)
        for part in body.colliders
    ]
    return surfaces.MaterialPairs(spec.materials, uses)


class _Describer:
    def __init__(self, spec: SceneSpec) -> None:
        self.spec = spec
        self.labels = Labels(spec)
        used = {part.filter for body in spec.bodies for part in body.colliders + body.triggers}
        filters_matter = surfaces.separating_filter(spec.filters, used) >= 0
        self.filters = describe_filters(spec.filters, used) if filters_matter else {}
        self.pairs = _material_pairs(spec) if surfaces.has_combine_modes(spec.materials) else None
        self.materials = [*spec.materials, surfaces.NO_MATERIAL]
        self.shapes: dict[int, Json] = {}

    def describe(self) -> Description:
        spec, gravity = self.spec, self.spec.gravity
        entries: Description = {
            "world": {"gravity": np.multiply(gravity.direction, gravity.gravity)}
        }
        if settings := world_option_fields(spec.options):
            entries["settings"] = settings
        labels, animations = self.labels, BodyAnimations(spec.animation)
        for row, body in enumerate(spec.bodies):
            if body.kind != "trigger":
                keys = {"animation": animations.digest(row)} if row in spec.animation.rows else {}
                entries[f"body {self._path(body)}"] = self._body(body) | keys
            shapes = labels.colliders[row] + labels.triggers[row]
            for label, part in zip(shapes, body.colliders + body.triggers, strict=True):
                entries[label] = self._part(body, part)
            if body.kind == "trigger" and body.options.water:  # it has no entry as a body
                for label in labels.triggers[row]:
                    entries[label] = entries[label] | {
                        "water": model_json.options(body.options.water)}
        for label, joint in zip(labels.joints, spec.joints, strict=True):
            entries[label] = self._joint(joint)
        for label, (row, field) in zip(labels.volumes, spec.volumes, strict=True):
            entries[label] = self._volume(spec.bodies[row], field)
        entries |= self._vehicles() if spec.vehicles else {}
        return {
            label: {k: v for k, v in rounded_json(fields).items() if v != DEFAULTS.get(k)}
            for label, fields in entries.items()
        }

    def _vehicles(self) -> Description:
        spec, entries = self.spec, {}
        for row, vehicle in spec.vehicles.items():
            path = self._path(spec.bodies[row])
            if vehicle.controls:
                entries[f"vehicle {path}"] = vehicle_fields(vehicle.controls)
            for label, part in zip(self.labels.vehicle_parts[row], vehicle.parts, strict=True):
                fields = vehicle_fields(part)
                if (index := fields.pop("physicsMaterial", -1)) >= 0:
                    fields["staticFriction"] = spec.materials[index].staticFriction
                entries[label] = {"of": path} | fields
        return entries

    def _path(self, body: BodySpec) -> str:
        return self.labels.path_of(body)

    def _on_moving_body(self, body: BodySpec, frame: Frame) -> tuple[str | None, Frame]:
        """Returns the moving body that carries a frame of `body`, and the frame within it.

        If none does, returns None and the frame in world space.
        """
        if body.moves:
            return self._path(body), frame
        frame = body.frame if frame == (ORIGIN, IDENTITY) else compose_frames(body.frame, frame)
        if body.parent >= 0 and (carrier := self.spec.bodies[body.parent]).moves:
            return self._path(carrier), relative_frame(carrier.frame, frame)
        return None, frame

    def _body(self, body: BodySpec) -> Json:
        fields: Json = {"type": body.kind} | model_json.options(body.options)
        if not (body.motion and body.moves):
            # With no collider, only its place tells a joint's anchor from another.
            return fields if body.colliders else fields | {"at": body.position}
        names = ["linearVelocity", "angularVelocity"]
        if body.kind == DYNAMIC:
            names += ["mass", "centerOfMass", "gravityFactor", *DAMPINGS]
            if any(body.motion.inertiaDiagonal):
                names += ["inertiaDiagonal", "inertiaOrientation"]
        elif any(body.motion.angularVelocity):
            names += ["centerOfMass"]  # what it turns about
        fields.update(position=body.position, orientation=body.orientation)
        return fields | {name: getattr(body.motion, name) for name in names}

    def _part(self, body: BodySpec, part: ColliderSpec) -> Json:
        carrier, (position, orientation) = self._on_moving_body(
            body, (part.position, part.orientation)
        )
        fields = {"of": self._path(body), "body": carrier, **self._shape(part.shape)}
        fields["position"] = position
        if fields["shape"] != "sphere":
            fields["orientation"] = orientation
        if part.material >= 0:
            fields |= self._material(part.material)
        if frictions := pair_frictions(self.spec.options, part.material):
            fields["pairFriction"] = frictions
        return fields | self.filters.get(part.filter, {})

    def _material(self, index: int) -> Json:
        """Describes a material. A combine mode is included only if it changes some contact."""
        material = self.materials[index]
        fields = model_json.material(material)
        others = [self.materials[i] for i in self.pairs.partners(index)] if self.pairs else []
        for key in surfaces.COEFFICIENTS:
            unset = replace(material, **{key: None})  # type: ignore[arg-type]
            if all(
                surfaces.combined(material, other, key) == surfaces.combined(unset, other, key)
                for other in others
            ):
                fields.pop(key, None)
        return fields

    def _shape(self, shape: Shape) -> Json:
        if id(shape) not in self.shapes:
            self.shapes[id(shape)] = shape_fields(shape)
        return self.shapes[id(shape)]

    def _joint(self, joint: JointSpec) -> Json:
        fields: Json = {"enableCollision": joint.collide}
        for end, row, frame in (("A", joint.a, joint.frame_a), ("B", joint.b, joint.frame_b)):
            body, frame = (
                self._on_moving_body(self.spec.bodies[row], frame) if row >= 0 else (None, frame)
            )
            fields |= {
                f"body{end}": body,
                f"position{end}": frame[0],
                f"orientation{end}": frame[1],
            }
        return fields | joint_fields(joint.definition) | model_json.options(joint.options)

    def _volume(self, body: BodySpec, field: Gravity) -> Json:
        fields = gravity_fields(field) | {"gravityRegion": body.options.gravityRegion}
        return fields | {"position": body.position, "orientation": body.orientation}
