"""Lists what a level shows and what it collides with, as meshes placed in the world."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .. import mathutil
from .._geometry.mesh import Mesh
from .._geometry.tessellate import surface
from .._interchange import transforms
from .._interchange.frames import compose_frames
from .._interchange.transforms import Transforms
from .._util.checks import Floats
from ..gltf.core.container import Asset
from ..gltf.core.entry import Entry
from ..gltf.core.instancing import read_instances
from ..gltf.core.invisible import invisible_meshes
from ..gltf.core.meshes import MeshReader
from ..gltf.core.nodes import NodeTree
from ..recording.page.visibility import remove_hidden_meshes
from ..scene.spec import SceneSpec

_SAMPLES = 64  # points on a surface
_SEGMENTS = 16  # of a round collider
# The steps of a sequence that covers the unit square evenly: inverse powers of the plastic ratio.
_STRIDES = (0.7548776662466927, 0.5698402909980532)
_CORNERS = np.array(list(product((False, True), repeat=3)))


@dataclass(frozen=True, eq=False)
class Surface:
    """One copy of a mesh or a collider. Copies share their `mesh`."""

    node: int
    mesh: Mesh
    transform: Transforms  # of one node
    low: Floats  # the corners of its bounding box in the world
    high: Floats

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Points in the world that are spread over it by area, and the unit normal at each."""
        mesh = Mesh(self.transform.apply(self.mesh.points), self.mesh.triangles)
        normals = mesh.area_normals
        areas = mathutil.length(normals)
        if not areas.any():
            return np.empty((0, 3)), np.empty((0, 3))
        index, total = np.arange(_SAMPLES) + 0.5, np.cumsum(areas)
        chosen = np.searchsorted(total, index / _SAMPLES * total[-1])
        shares = index[:, None] * _STRIDES % 1
        u, v = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares).T[..., None]
        a, b, c = mesh.points[mesh.triangles[chosen].T]
        return a + u * (b - a) + v * (c - a), normals[chosen] / areas[chosen, None]


def _placed(copies: list[tuple[int, Mesh, Transforms]]) -> list[Surface]:
    """Makes a Surface of each node, mesh and transform."""
    if not copies:
        return []
    meshes = {id(mesh): mesh.points for _, mesh, _ in copies}
    boxes = {key: np.where(_CORNERS, p.max(axis=0), p.min(axis=0)) for key, p in meshes.items()}
    every = Transforms(*map(np.concatenate, zip(*(each[2] for each in copies), strict=True)))
    local = np.array([boxes[id(mesh)] for _, mesh, _ in copies])
    corners = np.array([every.apply(local[:, corner]) for corner in range(len(_CORNERS))])
    bounds = zip(copies, corners.min(axis=0), corners.max(axis=0), strict=True)
    return [Surface(*copy, low, high) for copy, low, high in bounds]


def visible_meshes(asset: Asset, tree: NodeTree, scene: int | None) -> list[Surface]:
    """Returns each mesh that a scene draws, with a copy for each instance."""
    remove_hidden_meshes(asset := asset.copy())
    reader, invisible = MeshReader(asset), set(invisible_meshes(asset))
    copies = []
    for node in tree.in_scene(scene):
        if "mesh" in (entry := asset.entry("nodes", node)):
            index = entry.get("mesh", asset.index_into("meshes"))
            if index not in invisible and len((mesh := reader.geometry(index, node)).triangles):
                copies += [(node, mesh, each) for each in _instances(reader, tree, node, entry)]
    return _placed(copies)


def _instances(reader: MeshReader, tree: NodeTree, node: int, entry: Entry) -> list[Transforms]:
    if (local := read_instances(reader.accessors, entry)) is None:
        return [tree.world.take([node])]
    count = len(local.position)
    placed = transforms.compose(tree.world.take([node] * count), local)
    return [placed.take([index]) for index in range(count)]


def solid_colliders(spec: SceneSpec) -> list[Surface]:
    """Returns each collider that the file has, but for sensors and infinite planes."""
    meshes: dict[int, Mesh] = {}
    copies = []
    for body in spec.bodies:
        for part in body.colliders if body.node >= 0 and not body.options.sensor else ():
            if np.isfinite(part.shape.size).all():
                if id(part.shape) not in meshes:
                    meshes[id(part.shape)] = surface(part.shape, _SEGMENTS)
                frame = compose_frames(body.frame, (part.position, part.orientation))
                transform = Transforms.rigid(*frame)
                copies.append((body.node_of(part), meshes[id(part.shape)], transform))
    return _placed(copies)
