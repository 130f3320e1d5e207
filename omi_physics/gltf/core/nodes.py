"""Reads the nodes of a glTF file as a scene graph."""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ... import mathutil
from ..._interchange import limits, transforms, values
from ..._interchange.scene_graph import SceneGraph
from ..._interchange.transforms import Transforms
from ..._interchange.values import Json
from ..._util.checks import Floats
from ...diagnostics import InputError
from ...model import IDENTITY
from .container import Asset
from .entry import Entry
from .report import Report, node_name


class NodeTree(SceneGraph):
    """The scene graph of every node of an asset, whether or not it is in a scene.

    Faults go to `report`. Without one, the first error is raised.
    """

    def __init__(self, asset: Asset, report: Report | None = None) -> None:
        self.asset = asset
        log = report or Report(asset)
        limits.check(len(asset.table("nodes")), limits.NODES, "nodes", "/nodes")
        # Each name is copied, so that it does not keep the parsed JSON's memory in use. `values`
        # does the same for numbers, and has the measurement.
        names = [node_name(node).encode().decode() for node in self.nodes]
        super().__init__(names, _read_children(self.nodes, log), _read_transforms(self.nodes, log))
        self._check_structure()
        if report is None:
            log.raise_first_error()

    @cached_property
    def nodes(self) -> list[Json]:
        """The JSON object of each node. Delete the attribute to release them."""
        return [
            node if type(node) is dict else Entry(node, f"/nodes/{i}").raw
            for i, node in enumerate(self.asset.table("nodes"))
        ]

    def mesh_nodes(self) -> set[int]:
        """Returns the nodes that show a mesh."""
        return {node for node, raw in enumerate(self.nodes) if "mesh" in raw}

    def in_scene(self, scene: int | None = None) -> list[int]:
        """Returns the nodes of a scene, by default the file's own, each after its parent."""
        root, scenes = self.asset.root, self.asset.index_into("scenes")
        if scene is not None:
            scene = Entry({"scene": scene}, "").get("scene", scenes)
        elif self.asset.table("scenes"):
            scene = root.get("scene", scenes, 0)
        else:
            return self.parents_first()
        entry = self.asset.entry("scenes", scene)
        listed = dict.fromkeys(entry.get("nodes", values.each(self.asset.index_into("nodes")), ()))
        for node in listed:
            if self.parent[node] >= 0 and not any(up in listed for up in self.ancestors(node)):
                problem = (
                    f"lists node {node} without its parent, node {self.parent[node]}, which some"
                    " loaders apply to it and some do not; list its root, or make it one"
                )
                raise entry.error("nodes", problem, "bad-hierarchy")
        return self.below([node for node in listed if self.parent[node] < 0])

    def _check_structure(self) -> None:
        """Raises InputError if the nodes are nested too deep, or form a cycle."""
        if too_deep := self.levels[limits.NODE_DEPTH :]:
            pointer = f"/nodes/{too_deep[0][0]}"
            limits.check(len(self.levels), limits.NODE_DEPTH, "levels of nodes", pointer)
        if sum(map(len, self.levels)) < len(self):
            node = min(set(range(len(self))).difference(*self.levels))
            for _ in range(len(self)):  # from a node that hangs off the cycle, climb into it
                node = self.parent[node]
            message = "it is its own ancestor; take it out of the children of a node below it"
            raise InputError("bad-hierarchy", message, f"/nodes/{node}")


def _read_children(nodes: list[Json], report: Report) -> list[tuple[int, ...]]:
    """Returns each node's children. A child that already has a parent is reported and left out."""
    read = values.each(values.index_into(len(nodes), "nodes"))
    children: list[tuple[int, ...]] = [()] * len(nodes)
    parents: dict[int, int] = {}
    for index, node in enumerate(nodes):
        if "children" not in node:
            continue
        kept = []
        for child in report.get(node, "children", read, f"/nodes/{index}", ()):
            if child not in parents:
                parents[child] = index
                kept.append(child)
            else:
                message = (
                    f"its child {child} is already a child of node {parents[child]};"
                    " give each node one parent"
                )
                report.add("bad-hierarchy", f"/nodes/{index}/children", message)
        children[index] = tuple(kept)
    return children


def _read_transforms(nodes: list[Json], report: Report) -> Transforms:
    """Reads each node's local transform. An invalid property is reported and takes its default."""
    rotation = _read_column(nodes, report, "rotation", [0.0, 0.0, 0.0, 1.0])
    squared = mathutil.dot(rotation[:, :3], rotation[:, :3]) + rotation[:, 3] * rotation[:, 3]
    for node in np.flatnonzero(squared < 1e-12).tolist():
        message = "rotation is all zeros; write [0, 0, 0, 1] for no turn"
        report.add("invalid-value", f"/nodes/{node}/rotation", message)
        rotation[node] = IDENTITY
    unnormalised = np.abs(squared - 1) >= 1e-14  # the others keep their exact bits
    rotation[unnormalised] = mathutil.quat_normalize(rotation[unnormalised])
    local = Transforms.of(
        _read_column(nodes, report, "translation", [0.0] * 3),
        rotation,
        _read_column(nodes, report, "scale", [1.0] * 3),
    )
    if rows := [index for index, node in enumerate(nodes) if "matrix" in node]:
        matrices = _read_column(nodes, report, "matrix", np.eye(4).ravel().tolist())
        local.put(rows, transforms.from_matrices(matrices[rows]))
    return local


def _read_column(nodes: list[Json], report: Report, key: str, default: list[float]) -> Floats:
    """Reads one property of every node: in bulk, or one by one if there is a fault to report."""
    column, width = np.tile(default, (len(nodes), 1)), len(default)
    rows = [index for index, node in enumerate(nodes) if key in node]
    given: list[Any] = [nodes[row][key] for row in rows]
    if set(map(type, given)) == {list} and set(map(len, given)) == {width}:
        flat = list(chain.from_iterable(given))
        if set(map(type, flat)) <= {float, int}:
            numbers = np.array(flat)
            if numbers.dtype != object and (np.abs(numbers) <= values.LARGEST).all():
                column[rows] = numbers.reshape(-1, width)
                return column
    read = values.each(values.number, width)
    for row in rows:
        column[row] = report.get(nodes[row], key, read, f"/nodes/{row}", default)
    return column
