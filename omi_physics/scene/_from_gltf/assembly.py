"""Turns the nodes of a glTF document into the bodies, joints and gravity volumes of a spec."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ... import massprops
from ..._interchange import mirrors, transforms, values
from ..._interchange.frames import Frame, relative_frame
from ..._interchange.transforms import Transforms
from ..._util.checks import FieldError
from ...gltf.document import NodeBody
from ...gltf.extensions import OMI_GRAVITY
from ...gltf.read.animations import nodes_to_animate, read_channels
from ...gltf.read.context import ReadContext
from ...gltf.read.ownership import Ownership, ends_of_joint
from ...gltf.read.scaling import ShapeScaler, scaled_field
from ...gltf.stand_ins import joint_origin
from ...model import DYNAMIC, IDENTITY, ORIGIN, Gravity, Shape
from ..animation import Animation
from ..colliders import ColliderSpec
from ..spec import BodySpec, GravityVolumeSpec, JointSpec, SceneSpec, pack_poses
from .couplings import resolve_couplings
from .filters import scene_filters
from .motions import MotionResolver
from .options import add_options
from .source_map import GltfSourceMap


def assemble(context: ReadContext, nodes: list[int], *, animated: bool = True) -> SceneSpec:
    """Builds the spec of `nodes`, which lists each after its parent. Faults go to the report."""
    return _Assembly(context, nodes, animated).spec


class _Assembly:
    """The state of one `assemble`. The result is in `spec`."""

    def __init__(self, context: ReadContext, nodes: list[int], animated: bool) -> None:
        self.context, self.report, self.tree = context, context.report, context.tree
        document = context.document
        self.physics = document.node_bodies
        animation = self._animation(nodes) if animated else Animation(self.tree, [])
        self.local = animation.local_at(0.0) if animation.channels else self.tree.local
        self.world = self.tree.accumulated(self.local) if animation.channels else self.tree.world
        self.nodes = self._in_range(nodes, self.world)
        self.scaled = (self.world.stretch != np.eye(3)).any(axis=(1, 2)).tolist()
        self.ownership = Ownership(context, self.nodes, animation.nodes)
        self.scaler = ShapeScaler(context)
        self._hulls: dict[int, bool] = {}  # whether it is usable, by the id of a shape
        gravity = document.global_gravity or Gravity()
        filters, self._stand_ins = scene_filters(document)
        self.spec = SceneSpec(
            gravity=gravity,
            materials=document.materials,
            filters=filters,
            tree=self.tree,
            animation=animation,
            source=GltfSourceMap(context),
        )
        self._add_bodies()
        self._add_colliders()
        self._add_triggers()
        self._add_motions()
        self._add_joints_and_volumes()
        add_options(context, self.spec, self.nodes)
        if context.vehicles:
            from .vehicles import add_vehicles  # imported on use, to keep start-up short

            add_vehicles(context, self.spec, self.nodes, self.ownership.owner, self._in_body)

    def _animation(self, nodes: list[int]) -> Animation:
        """Reads the channels that move a node with physics, or one of its ancestors."""
        if "animations" not in self.context.asset.json:
            return Animation(self.tree, [])
        present = self.physics.keys() & set(nodes)
        present |= {end for node in present for end in ends_of_joint(node, self.physics[node])}
        channels = read_channels(self.context, nodes_to_animate(self.context, present))
        for channel in channels:
            if channel.path == "scale" and len(np.unique(channel.keys, axis=0)) > 1:
                message = (
                    "it animates a scale, but shapes keep the size that they have at the start"
                )
                self.report.add_grouped("animation-ignored", channel.pointer, message)
        return Animation(self.tree, channels)

    def _in_range(self, nodes: list[int], world: Transforms) -> list[int]:
        """Leaves out, and reports, the nodes whose world position or scale is too large."""
        sizes = np.abs(np.hstack([world.position, world.stretch.reshape(-1, 9)])).max(axis=1)
        too_far = np.flatnonzero(~(sizes <= values.LARGEST)).tolist()
        if not too_far:
            return nodes
        excluded = self.tree.nearest(set(too_far))
        for node in nodes:
            if excluded[node] >= 0 and node in self.physics:
                message = (
                    f"its world position or scale is above {values.LARGEST:g}; check the units"
                )
                self.report.add_grouped("invalid-value", f"/nodes/{node}", message)
        return [node for node in nodes if excluded[node] < 0]

    @cached_property
    def _in_body(self) -> Transforms:
        """Each node's transform in the frame of its solid body, or of the world if it has none."""
        return self.tree.accumulated(self.local, self.ownership.solids)

    @cached_property
    def _in_trigger(self) -> Transforms:
        return self.tree.accumulated(self.local, self.ownership.triggers.keys())

    def _add_bodies(self) -> None:
        spec, ownership, names = self.spec, self.ownership, self.tree.names
        poses = pack_poses(self.world.position, self.world.rotation)
        for row, node in enumerate(sorted({*ownership.solids, *ownership.triggers})):
            spec.rows[node] = row
            spec.bodies.append(BodySpec(names[node], None, poses[node], (), (), node))
        for node, row in spec.rows.items():
            carrier = node if ownership.owner[node] == node else ownership.carrier_of(node)
            if carrier not in (node, -1):
                spec.bodies[row].parent = spec.rows[carrier]
            elif ownership.is_animated(node):
                spec.bodies[row].animated = True
                spec.animation.rows[row] = node

    def _parts(
        self, node: int, index: int, frame: Frame, material: int, filter_: int
    ) -> list[ColliderSpec]:
        """Scales the shape at `index` for a node, and places it at `frame` in its body.

        The list is empty if there is no shape, or if it is unusable.
        """
        if index < 0 or (shape := self.context.load_shape(index)) is None:
            return []
        shape = self.context.as_height_field(shape)
        if shape.parts:  # a capsule or a cylinder that lies along another axis
            (inner,) = shape.parts
            stretch = self.world.stretch[[node]]
            outer = Transforms(np.array([frame[0]]), np.array([frame[1]]), stretch)
            turned = transforms.compose(outer, Transforms.rigid(ORIGIN, inner.orientation))
            scaled, frame = self.scaler.apply(inner.shape, turned.stretch[0], node), turned.frame(0)
        elif self.scaled[node]:
            scaled = self.scaler.apply(shape, self.world.stretch[node], node)
            if shape.type == "plane" and self.world.stretch[node, 1, 1] < 0:  # it faces -Y
                frame = frame[0], mirrors.half_turned(frame[1], np.array([1, -1, -1]))
        else:
            scaled = shape
        if scaled is None or (scaled.points is not None and not self._has_hull(scaled, node)):
            return []
        return [ColliderSpec(scaled, *frame, material, self._stand_ins.get(filter_, filter_), node)]

    def _add_colliders(self) -> None:
        spec, owners = self.spec, self.ownership.owner
        bodies, rows = spec.bodies, spec.rows
        gathered: dict[int, list[ColliderSpec]] = {}  # those of child nodes, by owner
        shared: dict[int, tuple[ColliderSpec, ...]] = {}  # by the id of a Collider
        for node, written in self.physics.items():
            if not (collider := written.collider) or (owner := owners[node]) < 0:
                continue
            is_shareable = owner == node and not self.scaled[node]
            if is_shareable and id(collider) in shared:
                bodies[rows[node]].colliders = shared[id(collider)]
                continue
            frame = (ORIGIN, IDENTITY) if owner == node else self._in_body.frame(node)
            surface = collider.physicsMaterial, collider.collisionFilter
            found = self._parts(node, collider.shape, frame, *surface)
            if owner != node:
                gathered.setdefault(owner, []).extend(found)
                rows.setdefault(node, rows[owner])
            elif found:
                bodies[rows[node]].colliders = own = (ColliderSpec(*found[0][:5]),)
                if is_shareable and found[0].shape is self.context.document.shapes[collider.shape]:
                    shared[id(collider)] = own
        for owner, found in gathered.items():
            body = bodies[rows[owner]]
            body.colliders = tuple(sorted([*body.colliders, *found], key=body.node_of))

    def _add_triggers(self) -> None:
        spec = self.spec
        for root, members in self.ownership.triggers.items():
            parts: list[ColliderSpec] = []
            inherited: dict[int, int] = {}  # the filter of the trigger that lists a member
            for node in members:
                written = self.physics[node]
                assert written.trigger
                own = written.trigger.collisionFilter
                filter_ = own if own >= 0 else inherited.get(node, -1)
                inherited.update(dict.fromkeys(written.trigger_nodes, filter_))
                frame = (ORIGIN, IDENTITY) if node == root else self._in_trigger.frame(node)
                parts += self._parts(node, written.trigger.shape, frame, -1, filter_)
                spec.rows.setdefault(node, spec.rows[root])
            spec.bodies[spec.rows[root]].triggers = tuple(sorted(parts, key=lambda p: p.node))
            if not parts and not self.report.errors:
                message = "its trigger has no shape, so nothing enters it; give it or a child one"
                self.report.add("ignored-field", self.context.pointer(root, "trigger"), message)

    def _add_motions(self) -> None:
        resolver, stretch = MotionResolver(self.context), self.world.stretch
        jointed = {
            self.ownership.owner[end]
            for node, written in self.physics.items() if written.joint
            for end in ends_of_joint(node, written)
        }
        for body in self.spec.bodies:
            node = body.node
            body.motion = resolver.resolve(body, stretch[node] if self.scaled[node] else None)
            if body.colliders or body.kind != DYNAMIC or self.report.errors:
                continue
            # A link with an inertia of its own is held by its joints, and needs no collider.
            if not (node in jointed and body.motion and all(body.motion.inertiaDiagonal)):
                message = (
                    "it is dynamic but has no collider, so it falls through everything, with the"
                    " inertia of a ball 1 m across unless it has its own; add a collider"
                )
                self.report.add_grouped(
                    "no-collider", self.context.pointer(node, "motion"), message
                )

    def _has_hull(self, shape: Shape, node: int) -> bool:
        """Builds a convex shape's hull, and reports one that is flat or cannot be built."""
        if id(shape) not in self._hulls:
            self._hulls[id(shape)] = False
            try:
                if massprops.is_flat(shape):
                    message = "its convex shape is flat, so it is made 1 mm thick; extrude the mesh"
                    self.report.add("flat-hull", f"/nodes/{node}", message)
                self._hulls[id(shape)] = True
            except FieldError as error:
                message = f"its mesh's {error}; check the mesh and its scale"
                self.report.add("degenerate-shape", f"/nodes/{node}", message)
        return self._hulls[id(shape)]

    def _add_joints_and_volumes(self) -> None:
        present = set(self.nodes)
        self._position_signs: dict[int, float] = {}  # by the node of each joint that is scaled
        for node, written in self.physics.items():
            if written.joint and node in present:
                self._add_joint(node, written, present)
            if written.gravity and node in present:
                self._add_volume(node, written.gravity)
        self._restore_moved_joints()
        resolve_couplings(self.context, self.spec.joints, self._position_signs)

    def _restore_moved_joints(self) -> None:
        """Gives each joint that a conversion moved to a new node its old name and place."""
        places = {joint.node: joint.node for joint in self.spec.joints}
        taken = set(places)
        for joint in self.spec.joints:
            if (origin := joint_origin(self.tree, joint.node)) not in taken:
                taken.add(origin)
                places[joint.node], joint.name = origin, self.tree.names[origin]
        self.spec.joints.sort(key=lambda joint: places[joint.node])

    def _add_joint(self, node: int, written: NodeBody, present: set[int]) -> None:
        assert written.joint
        spec, ends = self.spec, ends_of_joint(node, written)
        owners = [self.ownership.owner[end] for end in ends]
        for end in ends:
            if end >= 0 and end not in present:
                message = (
                    f"its joint leads to {self.report.node(end)}, which is not in the scene; add it"
                )
                self.report.add("outside-scene", self.context.pointer(node, "joint"), message)
                return
        a, b = (spec.rows.get(owner, -1) for owner in owners)
        if a == b or all(row < 0 or spec.bodies[row].kind != DYNAMIC for row in (a, b)):
            problem = "both ends on one body" if a == b >= 0 else "no dynamic body at either end"
            message = f"its joint has {problem}, so it does nothing; check connectedNode"
            self.report.add_grouped("idle-joint", self.context.pointer(node, "joint"), message)
            if a == b:
                return
        if written.joint_bodies:
            frame_a, frame_b = (self._frame_in(owner, node) for owner in owners)
        else:
            frame_a, frame_b = map(self._in_body.frame, ends)
        joint, collide = (
            self.context.document.joints[written.joint.joint],
            written.joint.enableCollision,
        )
        options = written.joint.options
        framed = [node, node] if written.joint_bodies else list(ends)
        if any(self.scaled[end] for end in framed):
            signs = transforms.signs_of(self.world.stretch[framed])
            turn = mirrors.matching_signs(self.world.rotation[framed], signs)
            joint = mirrors.mirrored_joint(joint, signs[0])
            options = mirrors.mirrored_options(options, signs[0])
            self._position_signs[node] = mirrors.position_sign(joint, signs[0])
            frame_b = frame_b[0], mirrors.half_turned(frame_b[1], turn)
        spec.joints.append(
            JointSpec(self.tree.names[node], joint, a, b, frame_a, frame_b, collide, node, options)
        )

    def _frame_in(self, body: int, node: int) -> Frame:
        """Returns a node's frame relative to the node `body`, or to the world if that is -1."""
        if body < 0:
            return self.world.frame(node)
        return relative_frame(self.world.frame(body), self.world.frame(node))

    def _add_volume(self, node: int, gravity: Gravity) -> None:
        row = self.spec.rows[node] if node in self.ownership.triggers else -1
        if row < 0 or not self.spec.bodies[row].triggers:
            message = "its gravity has no volume to act in; give the node a trigger of its own"
            pointer = f"/nodes/{node}/extensions/{OMI_GRAVITY}"
            self.report.add("ignored-field", pointer, message)
            return
        if gravity.shape:  # the shape that attracts is scaled like a collider
            index = self._shape_indices[id(gravity.shape)]
            if not (parts := self._parts(node, index, (ORIGIN, IDENTITY), -1, -1)):
                return
            gravity = replace(gravity, shape=parts[0].shape)
        elif self.scaled[node]:
            gravity = scaled_field(gravity, self.world.stretch[node])
        self.spec.volumes.append(GravityVolumeSpec(row, gravity))

    @cached_property
    def _shape_indices(self) -> dict[int, int]:
        return {id(shape): index for index, shape in enumerate(self.context.document.shapes)}
