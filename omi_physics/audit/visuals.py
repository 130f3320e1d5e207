"""Finds visible meshes that have no collider, and colliders with nothing visible.

A mesh and a collider that the hierarchy pairs are sound. The rest are judged by geometry, with
short rays through points on their surfaces.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._interchange.transforms import stretched
from .._util.checks import FieldError, Floats
from ..diagnostics import InputError
from ..gltf.core.nodes import NodeTree
from ..model import Collider, Shape
from ..raycast import cast_rays
from ..scene import Scene
from ..scene.settings import Settings
from ..scene.spec import SceneSpec
from ..world import PhysicsWorld
from .findings import Finding
from .prop_codes import SEVERITY
from .surfaces import Surface, solid_colliders, visible_meshes

_NEAR = 0.25  # m: how far a collider may be from the surface that it stands for
_SMALL = 0.4  # m: a mesh that is no longer than this along any axis is decoration
_SOLID = 0.5  # the share of a mesh's surface that must be near a collider
_SEEN = 0.15  # the share of a collider's exposed surface that must be near a mesh
_SIBLINGS = 16  # a node with more children is a folder, whose children have nothing in common
_SKIN = 0.01  # m
_DOWN = np.array([0.0, -1.0, 0.0])
# The corners of a patch of floor on each side of a point, in m. It is wider than a wall's top.
_PATCH = np.array([(x, 0.0, z) for x in (1.0, 2.2) for z in (-0.6, 0.6)])
_PATCHES = np.array([_PATCH, -_PATCH, _PATCH[:, ::-1], -_PATCH[:, ::-1]])
_FAULTS = {
    "mesh-without-collider": "is visible but has no collider; cook it",
    "invisible-collider": "is solid but has nothing visible; remove it",
}


def compare_visuals(scene: Scene, settings: Settings) -> list[Finding]:
    """Returns the findings of a scene that has not been stepped. With no meshes it has none."""
    spec, tree = scene.spec, scene.tree
    if not isinstance(tree, NodeTree):
        return []
    try:
        meshes = visible_meshes(scene.asset, tree, settings.scene)
    except InputError as error:
        cause = error.diagnostic
        message = f"meshes and colliders were not compared: {cause.message}"
        return [Finding("meshes-unread", SEVERITY["meshes-unread"], cause.pointer, message)]
    if not meshes:
        return []
    colliders = solid_colliders(spec)
    paired = set(_paired(spec, meshes, colliders))
    bare = [
        mesh
        for mesh in meshes
        if mesh not in paired
        and (mesh.high - mesh.low).max() > _SMALL
        and "skin" not in scene.asset.entry("nodes", mesh.node)
        and _lacks_collider(scene.world, mesh, settings.audit.character.height)
    ]
    unseen = [collider for collider in colliders if collider not in paired]
    if unseen:
        drawn = _world_of(meshes), _world_of([mesh for mesh in meshes if mesh not in paired])
        unseen = [each for each in unseen if _is_unseen(scene.world, *drawn, each)]
    return _findings(spec, "mesh-without-collider", bare) + _findings(
        spec, "invisible-collider", unseen
    )


def _paired(spec: SceneSpec, meshes: list[Surface], colliders: list[Surface]) -> Iterator[Surface]:
    """Yields the meshes and colliders that the hierarchy accounts for.

    Those of one moving body go together, and so do a mesh and a collider inside it on the same
    node or a next one. A trigger's mesh is a pickup or a marker, which needs no collider.
    """
    tree, rows = spec.tree, {body.node: row for row, body in enumerate(spec.bodies)}
    owners, shown = tree.nearest(rows), {mesh.node for mesh in meshes}
    by_node, by_parent = defaultdict(list), defaultdict(list)
    for collider in colliders:
        by_node[collider.node].append(collider)
        if collider.node not in shown:
            by_parent[tree.parent[collider.node]].append(collider)
    drawn = set()
    for mesh in meshes:
        if (owner := owners[mesh.node]) >= 0:
            body = spec.bodies[rows[owner]]
            if body.moves and body.colliders:
                drawn.add(rows[owner])
            if rows[owner] in drawn or body.kind == "trigger" or body.options.sensor:
                yield mesh
                continue
        parent = tree.parent[mesh.node]
        near = by_node[mesh.node] + by_parent[mesh.node]
        if parent >= 0 and parent not in shown and len(tree.children[parent]) <= _SIBLINGS:
            near += by_node[parent] + by_parent[parent]
        slack = _NEAR + 0.1 * (mesh.high - mesh.low)
        for each in near:
            if (each.low >= mesh.low - slack).all() and (each.high <= mesh.high + slack).all():
                yield from (mesh, each)
    yield from (each for each in colliders if spec.rows.get(each.node) in drawn)


def _hits(
    world: PhysicsWorld, origins: Floats, directions: Floats, reach: float
) -> NDArray[np.bool_]:
    """Tells which rays hit something. `origins` may have any number of axes."""
    if not origins.size:
        return np.zeros(origins.shape[:-1], bool)
    hits = cast_rays(world, origins.reshape(-1, 3), directions, reach)
    return np.asarray(hits.body >= 0).reshape(origins.shape[:-1])


def _lacks_collider(world: PhysicsWorld, mesh: Surface, height: float) -> bool:
    """Tells whether most of a mesh is far from any collider, where a character could touch it.

    That leaves out ceilings and backdrops, which have no floor within `height` below or beside.
    """
    points, normals = mesh.samples
    solid = _hits(world, points + _NEAR * normals, -normals, 2 * _NEAR)
    if solid.sum() >= _SOLID * len(solid):
        return False
    bare = points[~solid]
    beside = _hits(world, bare[:, None, None] + _PATCHES - _NEAR * _DOWN, _DOWN, height + _NEAR)
    return bool(_hits(world, bare, _DOWN, height).any() or beside.all(axis=2).any())


def _is_unseen(
    world: PhysicsWorld, drawn: PhysicsWorld, unpaired: PhysicsWorld, collider: Surface
) -> bool:
    """Tells whether the faces of a collider that one could run into have next to no mesh.

    Its underside does not count, nor a face that lies against another collider. A mesh of
    `drawn` counts near its faces. One of `unpaired`, which it may stand for, counts inside too.
    """
    points, normals = collider.samples
    exposed = ~_hits(world, points + _SKIN * normals, normals, _NEAR)
    exposed &= mathutil.dot(normals, _DOWN) < 0.9
    points, normals = points[exposed], normals[exposed]
    depth = max(_NEAR, float((collider.high - collider.low).min()) / 2)
    seen = _hits(drawn, points + _NEAR * normals, -normals, 2 * _NEAR)
    seen |= _hits(unpaired, points, -normals, depth)
    return bool(seen.sum() < _SEEN * len(seen))


def _world_of(meshes: list[Surface]) -> PhysicsWorld:
    """Returns a world that has the meshes as static bodies, for rays to hit."""
    world = PhysicsWorld()
    shapes: dict[tuple[int, bytes], int] = {}
    for each in meshes:
        stretch = each.transform.stretch
        try:
            if (key := (id(each.mesh), stretch.tobytes())) not in shapes:
                shape = Shape.trimesh(stretched(stretch, each.mesh.points), each.mesh.triangles)
                shapes[key] = world.add_shape(shape)
            world.add_body(None, Collider(shapes[key]), None, *each.transform.frame(0))
        except FieldError:  # it is scaled to nothing, or is beyond the engine's range
            continue
    return world


def _findings(spec: SceneSpec, code: str, surfaces: list[Surface]) -> list[Finding]:
    """Returns a finding for each node, at the largest of its surfaces. The largest come first."""
    found: dict[int, Finding] = {}
    for each in sorted(surfaces, key=lambda each: -float(mathutil.length(each.high - each.low))):
        name, size = spec.tree.names[each.node], each.high - each.low
        message = (
            f"{name!r} ({' × '.join(f'{round(x, 2):g}' for x in size.tolist())} m) {_FAULTS[code]},"
            " or accept it in [[audit.accept]]"
        )
        x, y, z = (np.round((each.low + each.high) / 2, 4) + 0.0).tolist()
        radius = round(float(mathutil.length(size)) / 2, 4)
        pointer = f"/nodes/{each.node}"
        finding = Finding(code, SEVERITY[code], pointer, message, (x, y, z), radius, (name,))
        found.setdefault(each.node, finding)
    return list(found.values())
