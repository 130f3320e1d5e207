"""Makes meshes from collision shapes, to show the bodies that have no mesh of their own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._geometry.shape_types import operations
from .._interchange.transforms import determinant
from .._interchange.values import Json
from .._util.checks import Floats
from ..gltf.core.container import Asset
from ..gltf.core.invisible import invisible_meshes
from ..gltf.core.meshes import add_mesh
from ..gltf.core.placing import add_node, add_nodes, affine, matrix_of
from ..model import Shape
from ..scene.colliders import ColliderSpec
from ..scene.spec import BodySpec, SceneSpec
from .water_surfaces import water_surfaces

# Linear RGB. Neighbours in a stack get different colours, so that they can be told apart.
MOVING_COLOURS = (
    (0.80, 0.28, 0.08), (0.09, 0.32, 0.66), (0.82, 0.56, 0.08),
    (0.12, 0.46, 0.22), (0.62, 0.11, 0.13), (0.33, 0.20, 0.58), (0.08, 0.48, 0.50),
)  # fmt: skip
STATIC_COLOUR = (0.17, 0.19, 0.22)
WATER_COLOUR = (0.02, 0.22, 0.45, 0.55)  # with alpha
MANY_BODIES = 500  # so many are seen from afar, so their round shapes get fewer segments


def unit_parts(parts: Sequence[ColliderSpec]) -> tuple[Sequence[Shape], Floats]:
    """Returns each collider's unit shape, and the matrix that scales and places it in its body."""
    if not parts:
        return [], np.empty((0, 4, 4))
    shapes, scales = zip(
        *(operations(part.shape).unit_shape(part.shape) for part in parts), strict=True
    )
    positions, orientations = zip(*((p.position, p.orientation) for p in parts), strict=True)
    return shapes, matrix_of(positions, orientations, scales)


class DebugMeshes:
    """Adds debug meshes to a spec's `visual_asset`.

    `nodes` has the node of each row. Bodies that had none, such as the ground, are given one.
    """

    def __init__(self, asset: Asset, spec: SceneSpec) -> None:
        self.asset, self.spec, self.tree = asset, spec, spec.tree
        self._primitives: dict[int, Json] = {}
        self._meshes: dict[tuple[int, Any], int] = {}
        self._materials: dict[Any, int] = {}
        self.nodes = [body.node if body.node >= 0 else self._add_root(body) for body in spec.bodies]

    def add_missing(self) -> None:
        """Adds a mesh for each collider of each body that no mesh of the file shows, and water."""
        bodies, shown = self.spec.bodies, self._shown_nodes()
        stretches = np.r_[self.tree.world.stretch, [np.eye(3)]][[body.node for body in bodies]]
        visible = np.flatnonzero(determinant(stretches) != 0).tolist()
        parts = [
            (r, p) for r in visible if bodies[r].node not in shown for p in bodies[r].colliders
        ]
        shapes, matrices = unit_parts([part for _, part in parts])
        rows, nodes = [row for row, _ in parts], []
        for row, shape in zip(rows, shapes, strict=True):
            colour = (
                MOVING_COLOURS[row % len(MOVING_COLOURS)] if bodies[row].moves else STATIC_COLOUR
            )
            nodes.append({"name": f"{bodies[row].name}_shape", "mesh": self.mesh(shape, colour)})
        unscaled = (
            affine(np.linalg.inv(stretches[rows])) @ matrices
        )  # the shapes are already scaled
        add_nodes(self.asset, nodes, [self.nodes[row] for row in rows], unscaled)
        self._add_water(stretches)

    def _add_water(self, stretches: Floats) -> None:
        """Adds a see-through surface to the sea, and to each pool whose node has no mesh."""
        hidden, nodes = invisible_meshes(self.asset), self.asset.table("nodes")
        for row, points, triangles in water_surfaces(self.spec):
            middle = points.mean(axis=0)  # the vertices are float32, so they stay near it
            parent, matrix = -1, matrix_of(middle, (0, 0, 0, 1))
            if row >= 0:
                parent, shown = self.nodes[row], nodes[self.nodes[row]].get("mesh")
                if (shown is not None and shown not in hidden) or not determinant(stretches[row]):
                    continue
                pose = matrix_of(*self.spec.bodies[row].frame) @ affine(stretches[row])
                matrix = np.linalg.inv(pose) @ matrix
            mesh = add_mesh(self.asset, points - middle, triangles)
            self.asset.json["meshes"][mesh]["primitives"][0]["material"] = self._water_material
            node = add_node(self.asset, {"name": "Water_surface", "mesh": mesh}, parent, matrix)
            if parent < 0:
                self._scene_roots().append(node)

    @cached_property
    def _water_material(self) -> int:
        paint = {"baseColorFactor": [*WATER_COLOUR], "metallicFactor": 0, "roughnessFactor": 0.6}
        material = {"name": "Water", "pbrMetallicRoughness": paint, "doubleSided": True}
        return self.asset.append("materials", material | {"alphaMode": "BLEND"})

    def _scene_roots(self) -> list[int]:
        scene = self.asset.json["scenes"][self.asset.json["scene"]]
        roots: list[int] = scene.setdefault("nodes", [])
        return roots

    def mesh(self, shape: Shape, colour: tuple[float, float, float]) -> int:
        """Returns the index of the glTF mesh of a shape in a colour, adding it on first use."""
        if (id(shape), colour) not in self._meshes:
            if id(shape) not in self._primitives:
                segments = 32 if len(self.spec.bodies) < MANY_BODIES else 12
                mesh, normals = operations(shape).shaded_surface(shape, segments)
                add_mesh(self.asset, *mesh, normals=normals)
                self._primitives[id(shape)] = self.asset.json["meshes"].pop()["primitives"][0]
            primitive = {**self._primitives[id(shape)], "material": self.material(colour)}
            mesh_json = {"name": shape.type, "primitives": [primitive]}
            self._meshes[id(shape), colour] = self.asset.append("meshes", mesh_json)
        return self._meshes[id(shape), colour]

    def material(self, colour: tuple[float, float, float]) -> int:
        """Returns the index of the glTF material of a colour, adding it on first use."""
        if colour not in self._materials:
            paint = {"baseColorFactor": [*colour, 1.0], "metallicFactor": 0, "roughnessFactor": 0.7}
            material = {"name": "Collider", "pbrMetallicRoughness": paint, "doubleSided": True}
            self._materials[colour] = self.asset.append("materials", material)
        return self._materials[colour]

    def _add_root(self, body: BodySpec) -> int:
        pose = matrix_of(body.position, body.orientation)
        node = add_node(self.asset, {"name": body.name}, -1, pose)
        self._scene_roots().append(node)
        return node

    def _shown_nodes(self) -> set[int]:
        """Returns the nodes of the bodies that a mesh of the file already shows."""
        tree, bodies = self.tree, self.spec.bodies
        owner = tree.nearest({body.node for body in bodies if body.colliders or body.moves} - {-1})
        hidden, nodes = invisible_meshes(self.asset), self.asset.table("nodes")[: len(tree)]
        meshes = [n for n, raw in enumerate(nodes) if "mesh" in raw and raw["mesh"] not in hidden]
        bones = [
            joint
            for skin in self.asset.root.children("skins")
            for joint in skin.raw.get("joints", ())
        ]
        shown = {owner[node] for node in (*meshes, *bones)}
        # A static collider is often a child or a sibling of the mesh that it is for.
        beside = {each for node in meshes if owner[node] < 0 for each in (node, tree.parent[node])}
        beside = {*beside, *meshes} - {-1}
        static = (body.node for body in bodies if body.node >= 0 and not body.moves)
        shown.update(node for node in static if tree.parent[node] in beside)
        return shown - {-1}
