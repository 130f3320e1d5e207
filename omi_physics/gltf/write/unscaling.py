"""Takes the scale off physics nodes and applies it to what they hold, for Godot.

Godot resets the scale of a dynamic body, and supports only a uniform, positive scale on other
bodies and on shapes. A node's world scale includes its ancestors', so the scale is pushed down from
the root: each of those nodes keeps its position and rotation in the world, and every other node
keeps its whole world transform.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._interchange import mirrors, transforms
from ..._interchange.transforms import Transforms, signs_of
from ..._util.checks import Floats
from ...model import DYNAMIC, Shape
from ..core import placing
from ..core.nodes import NodeTree
from ..document import NodeBody
from ..read.scaling import ShapeScaler, scaled_field
from ..stand_ins import joint_origin
from .context import ExportContext
from .node_contents import NodeContents, add_stretched_child

_NOISE = 1e-5  # relative: a scale this close to another differs by an exporter's rounding


def bake_scales(context: ExportContext) -> None:
    """Removes each scale that Godot cannot simulate, or reports it if it has to stay."""
    tree, contents = context.tree, NodeContents(context)
    wanted = _badly_scaled(context)
    if not wanted:
        return
    scaled = [*(tree.world.stretch != np.eye(3)).any(axis=(1, 2)).tolist(), False]  # -1: the world
    affected = [n for n in tree.with_ancestors(wanted) if scaled[n] or scaled[tree.parent[n]]]
    blocked = tree.nearest(_unalterable(context, contents, affected, scaled))
    for node in sorted(wanted):
        if blocked[node] >= 0:
            message = (
                "Godot cannot simulate its scale, and an animation, a skin or a mirrored vehicle"
                " depends on that scale; apply it in the program that made the file"
            )
            context.report_loss(f"/nodes/{node}", message)
    needed = set(tree.with_ancestors(node for node in wanted if blocked[node] < 0))
    chosen = needed.intersection(affected)
    baker = _Baker(context, contents, chosen)
    for node in affected:
        if node in chosen:
            baker.unscale(node)
    _mirror_joints(context, tree, chosen)
    context.reread_tree()


def _badly_scaled(context: ExportContext) -> set[int]:
    """Returns the physics nodes whose world scale Godot does not support. A scale of 0 is left."""
    stretch, bodies = context.tree.world.stretch, context.bodies
    dynamic = {n for n, body in bodies.items() if body.motion and body.motion.type == DYNAMIC}
    result = set()
    for node in np.flatnonzero((stretch != np.eye(3)).any(axis=(1, 2))).tolist():
        if bodies.get(node, NodeBody()) != NodeBody() and transforms.determinant(stretch[node]):
            size = 1.0 if node in dynamic else abs(stretch[node, 0, 0])
            if np.abs(stretch[node] - size * np.eye(3)).max() > _NOISE * size:
                result.add(node)
    return result


def _unalterable(
    context: ExportContext, contents: NodeContents, nodes: list[int], scaled: list[bool]
) -> set[int]:
    """Returns those of `nodes` whose transform cannot change without changing something else."""
    tree = context.tree
    resized = context.animated_nodes(("scale",))
    bones = {node for joints in contents.skins for node in joints}
    vehicles = {node for node, _, _ in context.source.vehicles}
    return {
        node
        for node in nodes
        if node in resized
        or node in bones  # its inverse bind matrix undoes the scale
        or (scaled[tree.parent[node]] and contents.is_keyed(node))  # its keys are in scaled space
        or (node in vehicles and signs_of(tree.world.stretch[node]).min() < 0)  # never rewritten
    }


class _Baker:
    """Takes the scale off the `chosen` nodes. `tree` stays as it was before any of them."""

    def __init__(self, context: ExportContext, contents: NodeContents, chosen: set[int]) -> None:
        self.context, self.contents, self.chosen = context, contents, chosen
        self.tree, self.nodes = context.tree, context.asset.json["nodes"]
        self._scaler = ShapeScaler(context.source)
        self._indices = {id(shape): index for index, shape in enumerate(context.document.shapes)}

    def unscale(self, node: int) -> None:
        """Gives a node no scale. Its parent must have none by now."""
        stretch = self.tree.world.stretch[node]
        position, rotation, _ = self._in_unscaled_parent(node)
        placing.set_transform(self.nodes[node], position, rotation, (1, 1, 1))
        if (stretch == np.eye(3)).all():
            return
        self.contents.move_scale_to_child(node, stretch)
        self._pass_to_children(node, stretch)
        if body := self.context.bodies.get(node):
            self._scale_physics(node, body, stretch)

    def _in_unscaled_parent(self, node: int) -> Transforms:
        """Returns the transform that keeps a node in place once its parent has no scale."""
        parent, local = self.tree.parent[node], self.tree.local.take([node])
        if parent < 0:
            return local.take(0)
        above = Transforms.rigid()._replace(stretch=self.tree.world.stretch[[parent]])
        return transforms.compose(above, local).take(0)

    def _pass_to_children(self, node: int, stretch: Floats) -> None:
        """Applies a node's scale to its children.

        A child that has keys, or would be sheared, moves below a new node that holds the scale.
        """
        held = []
        for child in self.tree.children[node]:
            if child not in self.chosen:
                position, rotation, own = self._in_unscaled_parent(child)
                if placing.is_sheared(own) or self.contents.is_keyed(child):
                    held.append(child)
                else:
                    placing.set_transform(self.nodes[child], position, rotation, own.diagonal())
        if held:
            holder = add_stretched_child(self.context, node, "Scale", stretch)
            self.nodes[holder]["children"] = held
            moved, children = set(held), self.nodes[node]["children"]
            children[:] = [child for child in children if child not in moved]

    def _scale_physics(self, node: int, body: NodeBody, stretch: Floats) -> None:
        if motion := body.motion:
            body.motion = replace(
                motion,
                centerOfMass=transforms.stretched(stretch, motion.centerOfMass),
                inertiaOrientation=mirrors.mirrored_rotation(
                    motion.inertiaOrientation, signs_of(stretch)
                ),
            )
        for part in (body.collider, body.trigger):
            if part and part.shape >= 0:
                part.shape = self._scaled_shape(node, part.shape)
        if body.gravity and body.gravity.shape:
            index = self._scaled_shape(node, self._indices[id(body.gravity.shape)])
            body.gravity = replace(body.gravity, shape=self.context.document.shapes[index])
        elif body.gravity:
            body.gravity = scaled_field(body.gravity, stretch)

    def _scaled_shape(self, node: int, index: int) -> int:
        """Returns the index of a shape at a node's scale. The shape is added if it is new."""
        source = self.context.source
        shape = self.context.document.shapes[index]
        if shape.mesh >= 0 and shape.points is None:
            source.load_shape(index)
        scaled: Shape = self._scaler.apply(shape, self.tree.world.stretch[node], node) or shape
        if id(scaled) not in self._indices:
            self._indices[id(scaled)] = self.context.add_entry("shapes", scaled, index)
        return self._indices[id(scaled)]


def _mirror_joints(context: ExportContext, before: NodeTree, unscaled: set[int]) -> None:
    """Keeps the meaning of each joint at one of whose ends a mirror has been removed."""
    names, position_signs = {}, {}
    for node, body in list(context.bodies.items()):
        if not body.joint:
            continue
        ends = [node, body.joint.connectedNode]
        old, rotations = signs_of(before.world.stretch[ends]), before.world.rotation[ends]
        new = np.where([[end in unscaled] for end in ends], 1.0, old)
        joint = context.document.joints[body.joint.joint]
        if (mirrored := mirrors.mirrored_joint(joint, old[0] * new[0])) is not joint:
            body.joint.joint = context.add_entry("joints", mirrored, body.joint.joint)
        body.joint.options = mirrors.mirrored_options(body.joint.options, old[0] * new[0])
        names[node] = before.names[joint_origin(before, node)]
        position_signs[names[node]] = mirrors.position_sign(joint, old[0] * new[0])
        scale = mirrors.matching_signs(rotations, old) * new[0] * new[1]
        if (old != new).any() and scale.min() < 0:
            name = context.name_for(ends[1], "B")
            body.joint.connectedNode = context.add_node(ends[1], name, scale=tuple(scale))
    for node, name in names.items():
        if attachment := context.bodies[node].joint:
            attachment.options = mirrors.mirrored_couplings(
                attachment.options, position_signs[name], position_signs)
