"""Writes the joints of a recipe into a cooked file, each as two nodes: one on each body."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._util.checks import Floats
from ...gltf.core.placing import add_node, matrix_of
from ...gltf.document import NodeBody
from ...gltf.read.context import ReadContext
from ...gltf.stand_ins import mark_joint_of
from ...model import JointAttach
from ...scene.spec import JointSpec
from ..recipe.rule import RecipeContext
from .couplings import couplings_of
from .definitions import axes_of, definition_of, options_of
from .ends import detach_parts
from .links import Link, Linker
from .strength import overload_warnings

if TYPE_CHECKING:
    from ..recipe.joint import JointRule

_SAME = 1e-6  # m, or the difference of two matrices' entries


def add_joints(rules: Sequence[JointRule], context: RecipeContext) -> None:
    """Adds the joints of the tables. Each replaces any that the file has under its name."""
    detach_parts(rules, context)
    linker = Linker(reading := context.read())
    links = _in_force([linker.links(rule, f"/joint/{i}") for i, rule in enumerate(rules)])
    definitions = [definition_of(link, linker) for link in links]
    by_name = {joint.name: joint.definition for joint in linker.spec.joints}
    by_name.update(zip([link.name for link in links], definitions, strict=True))
    couplings = {link: couplings_of(link, by_name) for link in links}
    frames = _Frames(reading, linker)
    nodes = [frames.place(link) for link in links]
    with context.editing() as reading:
        document = reading.document
        for node in frames.replaced:
            document.node_bodies[node].joint = None
        known = {repr(joint): index for index, joint in enumerate(document.joints)}
        for link, definition, (on_a, on_b) in zip(links, definitions, nodes, strict=True):
            if (key := repr(definition)) not in known:
                known[key] = reading.add("joints", definition, "")
            options = options_of(link, linker).replaced(couplings=couplings[link])
            joint = JointAttach(known[key], on_b, link.rule.collide, options)
            document.node_bodies.setdefault(on_a, NodeBody()).joint = joint
    context.diagnostics += linker.diagnostics + overload_warnings(context, links)


def _in_force(tables: list[list[Link]]) -> list[Link]:
    """Returns the links that no later one overrides, each with a name of its own."""
    last_of_name = {links[0].rule.name: links[0].pointer for links in tables}
    by_pair: dict[frozenset[int], list[Link]] = {}
    for link in (link for links in tables for link in links):
        if not link.rule.name or last_of_name[link.rule.name] == link.pointer:
            others = by_pair.setdefault(frozenset((link.a, link.b)), [])
            others[:] = [*(other for other in others if not _overrides(link, other)), link]
    kept, uses = [link for links in by_pair.values() for link in links], Counter[str]()
    for link in kept:
        uses[link.name] += 1
        link.name += f"_{uses[link.name]}" * (uses[link.name] > 1)
    return kept


def _overrides(later: Link, earlier: Link) -> bool:
    """Tells whether one of two links between the same bodies takes the other's place."""
    rules = later.rule, earlier.rule
    if any(rule.has_two_anchors for rule in rules):
        if later.rule.type != earlier.rule.type:
            return False
    elif any(rule.touching for rule in rules):
        return True
    return bool(np.allclose([later.on_a, later.on_b], [earlier.on_a, earlier.on_b], 0, _SAME))


class _Frames:
    """Adds the nodes of joints, or finds those that an earlier cook added."""

    def __init__(self, reading: ReadContext, linker: Linker) -> None:
        self._asset, self._tree, self._linker = reading.asset, reading.tree, linker
        self._physics = reading.document.node_bodies
        self._world = self._tree.world_matrices()
        self._old = {joint.name: joint for joint in linker.spec.joints}
        self.replaced: list[int] = []  # the nodes whose joints must be taken off

    def place(self, link: Link) -> tuple[int, int]:
        """Returns the nodes of the link's frames on `a` and on `b`."""
        axes = axes_of(link, self._linker)
        matrices = matrix_of(link.on_a, axes), matrix_of(link.on_b, axes)
        taken = self._tree.find(link.name)
        if old := self._old.get(link.name):
            ends = self._nodes_of(old)
            if (old.a, old.b) == (link.a, link.b) and np.allclose(
                self._world[list(ends)], matrices, 0, _SAME
            ):
                return ends
            self.replaced.append(old.node)
            for node in filter(self._is_bare, ends):
                self._tree.nodes[node].pop("name", None)
                taken = [other for other in taken if other != node]
        # A second node of that name would turn both names into NAME#INDEX.
        on_a = {"name": f"{link.name}_Joint" if taken else link.name}
        if taken:
            mark_joint_of(on_a, link.name)
        on_b = self._add({"name": f"{link.name}_B"}, link.b, link.b, matrices[1])
        return self._add(on_a, link.a, link.b, matrices[0]), on_b

    def _nodes_of(self, joint: JointSpec) -> tuple[int, int]:
        attachment = self._physics[joint.node].joint
        assert attachment
        return joint.node, attachment.connectedNode

    def _is_bare(self, node: int) -> bool:
        """Tells whether a node is nothing but the frame of a joint."""
        own = self._physics.get(node, NodeBody())
        is_leaf = self._tree.nodes[node].keys().isdisjoint(("mesh", "camera", "children"))
        return is_leaf and own == NodeBody(joint=own.joint)

    def _add(self, node: dict[str, str], row: int, held: int, matrix: Floats) -> int:
        """Adds a node at a world matrix: on a row's body, or for -1 in the scenes of `held`."""
        bodies = self._linker.spec.bodies
        if row >= 0:
            parent = bodies[row].node
            return add_node(self._asset, node, parent, np.linalg.solve(self._world[parent], matrix))
        index = add_node(self._asset, node, -1, matrix)
        root = [bodies[held].node, *self._tree.ancestors(bodies[held].node)][-1]
        for scene in self._asset.table("scenes"):
            if root in scene.get("nodes", ()):
                scene["nodes"].append(index)
        return index
