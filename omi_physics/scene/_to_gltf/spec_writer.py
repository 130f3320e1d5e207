"""Adds the items of a `SceneSpec` to a glTF document, on new nodes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ..._geometry.mesh import Mesh
from ..._interchange.frames import Frame, relative_frame
from ..._interchange.transforms import unstretched
from ..._util.checks import Floats
from ...gltf.core import placing
from ...gltf.core.nodes import NodeTree
from ...gltf.core.report import Report
from ...gltf.document import NodeBody, altered
from ...gltf.exact_points import add_exact_mesh
from ...gltf.height_fields import add_height_field
from ...gltf.read.context import ReadContext
from ...gltf.read.scaling import scaled_field
from ...gltf.write.context import ExportContext
from ...gltf.write.vehicles import write_controls, write_part
from ...hull import convex_hull
from ...model import (
    STATIC,
    Collider,
    Gravity,
    JointAttach,
    Motion,
    Shape,
    Trigger,
)
from .._from_gltf.assembly import assemble
from ..colliders import ColliderSpec
from ..similarity import same_shape
from ..spec import GravityVolumeSpec, JointSpec, SceneSpec, VehicleSpec
from ..visuals import NodeSpec
from .surfaces import SurfaceWriter


def _inverse(stretch: Floats) -> Floats:
    return unstretched(stretch, np.eye(3)).T


class SpecWriter:
    """Writes into a context's document and asset. `write_physics` then gives them a dialect.

    `nodes` has the node of each of the spec's rows, and `joint_nodes` that of each joint.
    `stretches` has the world scale of the nodes that have one.
    """

    def __init__(self, source: ReadContext, spec: SceneSpec) -> None:
        self.source, self.spec, self.context = source, spec, ExportContext(source)
        self.asset, self.document = source.asset, source.document
        self.nodes, self.joint_nodes = [-1] * len(spec.bodies), [-1] * len(spec.joints)
        self.stretches: dict[int, Floats] = {}
        self.jointed = {row for joint in spec.joints for row in (joint.a, joint.b)}
        self._shapes: dict[int, tuple[Shape, int]] = {}  # by id, with the shape to keep it alive
        self._joints: dict[str, int] = {}  # by the repr of a definition
        self._mounts: dict[int, int] = {}
        self.document.options = spec.options
        for table in ("materials", "filters"):  # the spec's lists start with the file's
            written = getattr(self.document, table)
            for index, entry in enumerate(getattr(spec, table)):
                if index < len(written):
                    written[index] = entry
                else:
                    source.add(table, entry, "")

    def physics(self, node: int) -> NodeBody:
        """Returns the physics on a node, to be edited."""
        return self.document.node_bodies.setdefault(node, NodeBody())

    def read_back(self) -> SceneSpec:
        """Returns the scene that the document gives as it stands.

        Each shape keeps the index of its filter, with no stand-in for none. It is `write_physics`
        that makes the same pairs collide in a dialect.
        """
        source, report, filters = self.source, self.source.report, self.document.filters
        self.document.filters = [replace(each, collideWithUnfiltered=True) for each in filters]
        source.tree = NodeTree(self.asset)
        source.report = Report(self.asset)  # loading gives these warnings, and saving does not
        try:
            return assemble(source, source.tree.in_scene())
        finally:
            source.report, self.document.filters = report, filters

    def add_node(self, parent: int, name: str, frame: Frame) -> int:
        """Adds a node with no scale at a frame in a body's node, or in the scene if that is -1."""
        node = self.context.add_node(self.mount(parent), name, None, *frame)
        if parent < 0:
            scene = self.asset.entry("scenes", int(self.asset.json["scene"]))
            scene.raw.setdefault("nodes", []).append(node)
        return node

    def mount(self, node: int) -> int:
        """Returns a node that has the pose of `node` and no scale: itself, or a new child."""
        if node not in self.stretches:
            return node
        if node not in self._mounts:
            name = self.context.name_for(node, "Frame")
            if placing.is_sheared(self.stretches[node]):
                inverse = placing.affine(_inverse(self.stretches[node]))
                mount = placing.add_node(self.asset, {"name": name}, node, inverse)
            else:
                scale = [1 / (factor or 1) for factor in self.stretches[node].diagonal()]
                mount = self.context.add_node(node, name, scale=scale)
            self._mounts[node] = mount
        return self._mounts[node]

    def add_bodies(self, rows: Iterable[int], carried: Sequence[NodeSpec] = ()) -> None:
        """Adds a node for each of these bodies, in order, then `carried`, then the other shapes."""
        bodies = {row: self.spec.bodies[row] for row in rows}
        for row, body in bodies.items():
            if body.parent < 0:
                self.nodes[row] = self.add_node(-1, body.name, body.frame)
            else:
                frame = relative_frame(self.spec.bodies[body.parent].frame, body.frame)
                self.nodes[row] = self.context.add_node(-1, body.name, None, *frame)
        holders = self._add_carried(carried)
        for row, body in bodies.items():
            physics = self.physics(node := self.nodes[row])
            physics.options = body.options
            if body.parent >= 0:  # only now, as a parent may be a later row
                self.adopt(self.mount(self.nodes[body.parent]), node)
            elif body.kind != "trigger" or row in self.jointed:
                physics.motion = altered(body.motion or Motion(STATIC))
            self.add_colliders(node, body.colliders, holders.get(row, ()))
            self.add_triggers(node, body.triggers)

    def _add_carried(self, carried: Sequence[NodeSpec]) -> dict[int, list[int]]:
        """Adds nodes and their meshes. Returns, by row, the nodes that are to hold colliders."""
        meshes, added, holders = SurfaceWriter(self.asset), list[int](), dict[int, list[int]]()
        for each in carried:
            parent, frame = self.nodes[each.row] if each.row >= 0 else -1, each.frame
            if each.parent >= 0:
                parent = added[each.parent]
                frame = relative_frame(carried[each.parent].frame, frame)
            added.append(node := self.add_node(parent, each.name, frame))
            if surfaces := tuple(surface for surface in each.surfaces if len(surface.triangles)):
                self.asset.json["nodes"][node]["mesh"] = meshes.mesh(surfaces)
                if tuple(each.scale) != (1, 1, 1):
                    self.asset.json["nodes"][node]["scale"] = list(map(float, each.scale))
            if each.collider >= 0:
                holders.setdefault(each.row, []).append(node)
        return holders

    def adopt(self, parent: int, child: int) -> None:
        """Appends to a node's children."""
        self.asset.json["nodes"][parent].setdefault("children", []).append(child)

    def add_colliders(
        self, node: int, parts: tuple[ColliderSpec, ...], holders: Sequence[int] = ()
    ) -> None:
        """Gives colliders to a body's node, which must have a motion, or to a holder for each."""
        holders = holders if len(holders) == len(parts) else self._holders(node, parts, "Shape")
        for holder, part in zip(holders, parts, strict=True):
            shape = self.shape_index(part.shape)
            self.physics(holder).collider = Collider(shape, part.material, part.filter)

    def add_triggers(self, node: int, parts: tuple[ColliderSpec, ...]) -> None:
        """Gives a trigger of these parts to a body's node."""
        holders = self._holders(node, parts, "Trigger")
        if holders not in ([], [node]):
            self.physics(node).trigger, self.physics(node).trigger_nodes = Trigger(), tuple(holders)
        for holder, part in zip(holders, parts, strict=True):
            self.physics(holder).trigger = Trigger(self.shape_index(part.shape), part.filter)

    def _holders(self, node: int, parts: tuple[ColliderSpec, ...], role: str) -> list[int]:
        """Returns a node for each part: the body's own if it can be, and otherwise new ones."""
        if len(parts) == 1 and parts[0].centered and node not in self.stretches:
            return [node]
        return [
            self.add_node(node, self.context.name_for(node, f"{role}{number}"), part[1:3])
            for number, part in enumerate(parts)
        ]

    def shape_index(self, shape: Shape) -> int:
        """Adds a copy of a shape to the document on first use, with a mesh if it needs one."""
        if id(shape) not in self._shapes:
            if shape.type == "heightfield":
                own = add_height_field(self.asset, shape)
            else:
                own = altered(shape, mesh=-1 if shape.points is None else self._mesh(shape))
            self._shapes[id(shape)] = shape, self.source.add("shapes", own, "")
        return self._shapes[id(shape)][1]

    def _mesh(self, shape: Shape) -> int:
        """Returns a mesh with a shape's points. Its own `mesh` may be of another file, or stale."""
        assert shape.points is not None
        for known in self.document.shapes if shape.mesh >= 0 else ():
            if (known.type, known.mesh) == (shape.type, shape.mesh) and same_shape(known, shape):
                return shape.mesh
        if shape.type == "convex":
            return add_exact_mesh(self.asset, Mesh(*convex_hull(shape.points)))
        return add_exact_mesh(self.asset, Mesh(shape.points, np.asarray(shape.indices)))

    def attachment(self, joint: JointSpec, connected: int) -> JointAttach:
        """Returns what puts a joint on a node. Equal definitions are added to the document once."""
        if (key := repr(joint.definition)) not in self._joints:
            self._joints[key] = self.source.add("joints", deepcopy(joint.definition), "")
        return JointAttach(self._joints[key], connected, joint.collide, joint.options)

    def add_joint(self, index: int, name: str) -> None:
        """Adds two nodes for a joint, one at its frame on each body."""
        joint, nodes = self.spec.joints[index], [*self.nodes, -1]
        connected = self.add_node(nodes[joint.b], f"{name}_B", joint.frame_b)
        self.joint_nodes[index] = node = self.add_node(nodes[joint.a], name, joint.frame_a)
        self.physics(node).joint = self.attachment(joint, connected)

    def ordered_volumes(self) -> list[GravityVolumeSpec]:
        """Returns the spec's volumes, with priorities that keep the order of their sum.

        A file sums those of equal priority in the order of their nodes.
        """
        volumes = sorted(self.spec.volumes, key=lambda volume: -volume.field.priority)
        places = [(-field.priority, self.nodes[row]) for row, field in volumes]
        if places == sorted(places):
            return volumes
        return [
            GravityVolumeSpec(row, replace(field, priority=len(volumes) - place))
            for place, (row, field) in enumerate(volumes)
        ]

    def set_volume(self, node: int, field: Gravity) -> None:
        """Puts a gravity field on the node of a trigger."""
        shape = field.shape if field.type == "shaped" else None
        field = replace(field, shape=shape and self.document.shapes[self.shape_index(shape)])
        if node in self.stretches and not shape:
            stretch = self.stretches[node]
            unit = scaled_field(Gravity(radius=1), stretch).radius
            unscaled = scaled_field(field, _inverse(stretch))
            field = replace(unscaled, radius=field.radius / (unit or 1))
        self.physics(node).gravity = field

    def add_vehicle(self, node: int, vehicle: VehicleSpec) -> None:
        """Makes a body's node a vehicle, with a new node for each wheel and thruster."""
        if vehicle.controls:
            write_controls(self.asset, node, vehicle.controls)
        for number, part in enumerate(vehicle.parts):
            name = self.context.name_for(node, f"Part{number}")
            holder = self.add_node(node, name, (part.position, part.orientation))
            write_part(self.asset, holder, part)
