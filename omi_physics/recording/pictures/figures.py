"""What a scene looks like: its meshes and its colliders' outlines, for any poses of its bodies."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import mathutil
from ..._geometry.shape_types import operations
from ..._util.checks import Floats
from ...gltf.core.invisible import invisible_meshes
from ...gltf.core.meshes import MeshReader
from ...gltf.core.nodes import NodeTree
from ...gltf.core.placing import matrix_of
from ...gltf.core.skins import bones_of, inverse_binds, skin_of
from ...scene._to_gltf.visuals import visual_asset
from ...scene.spec import SceneSpec, unpack_poses
from ..debug_meshes import STATIC_COLOUR, DebugMeshes, unit_parts
from ..page.visibility import expand_instances, remove_hidden_meshes
from ..trajectory import Trajectory
from ..wheels import hub_poses
from .colours import STATIC_BODY
from .gltf_meshes import GltfMeshes, Primitive
from .model import NOTHING, Instances, Material, Model, placed

_SEGMENTS = 24  # in a circle of an outline


class Pose(NamedTuple):
    """Where everything is at one moment."""

    bodies: Floats  # (rows, 4, 4)
    present: NDArray[np.bool_]  # (rows,) false for a body that is removed or was not recorded
    hubs: dict[int, Floats]  # the matrix of each turning wheel's node


class _Skin(NamedTuple):
    instance: int
    primitive: Primitive
    bones: list[int]
    inverse_binds: Floats


class Figures:
    """A scene's meshes, added to a model. A body that has none is shown by its colliders."""

    def __init__(self, spec: SceneSpec, model: Model, with_solids: bool = False) -> None:
        """`with_solids` also adds the colliders' surfaces, for `solids`."""
        self.spec, self.model = spec, model
        self._solids = self._add_solids() if with_solids else NOTHING
        self.asset = asset = visual_asset(spec)
        debug_meshes = DebugMeshes(asset, spec)
        debug_meshes.add_missing()
        material = asset.entry("materials", debug_meshes.material(STATIC_COLOUR))
        material.raw["pbrMetallicRoughness"]["baseColorFactor"] = [*STATIC_BODY, 1.0]
        remove_hidden_meshes(asset)
        expand_instances(asset)
        self.tree = tree = NodeTree(asset)
        self.start = matrix_of(*unpack_poses([body.pose for body in spec.bodies]))
        self._rest = tree.world_matrices()
        self._to_rest = np.linalg.inv(matrix_of(tree.world.position, tree.world.rotation))
        self._nodes = np.array(debug_meshes.nodes, np.intp)
        rows = {node: row for row, node in enumerate(debug_meshes.nodes)}
        self.row_of = np.array([rows.get(node, -1) for node in tree.nearest(rows)], np.intp)
        self._anchors: dict[tuple[int, ...], NDArray[np.intp]] = {}

        meshes, hidden = GltfMeshes(asset, model), set(invisible_meshes(asset))
        shown = [
            (node, primitive)
            for node in tree.in_scene()
            if "mesh" in tree.nodes[node] and tree.nodes[node]["mesh"] not in hidden
            for primitive in meshes.of_node(node)
        ]
        self.warnings = meshes.warnings
        self._shown = np.array([node for node, _ in shown], np.intp)
        self._meshes = np.array([primitive.mesh for _, primitive in shown], np.int32)
        self.rows = self.row_of[self._shown]  # of each instance
        self._skins = [
            skin
            for index, (node, primitive) in enumerate(shown)
            if (skin := self._skin(meshes.reader, index, node, primitive))
        ]
        for skin in self._skins:  # it counts as part of the body of its first bone that has one
            self.rows[skin.instance] = next((r for r in self.row_of[skin.bones] if r >= 0), -1)

    def _skin(self, reader: MeshReader, index: int, node: int, part: Primitive) -> _Skin | None:
        if "skin" not in self.tree.nodes[node] or not part.weights.size:
            return None
        skin = skin_of(self.asset, node)
        bones = bones_of(self.asset, skin)
        totals = part.weights.sum(axis=1, keepdims=True)
        part = part._replace(
            influences=part.influences.clip(0, len(bones) - 1),
            weights=part.weights / np.where(totals > 0, totals, 1),
        )
        return _Skin(index, part, bones, inverse_binds(reader, skin, len(bones))) if bones else None

    def _add_solids(self) -> Instances:
        """Returns an instance for each collider, in its body's frame."""
        parts = [(r, p) for r, body in enumerate(self.spec.bodies) for p in body.colliders]
        shapes, matrices = unit_parts([part for _, part in parts])
        meshes: dict[int, int] = {}
        for shape in shapes:
            if id(shape) not in meshes:
                surface, normals = operations(shape).shaded_surface(shape, _SEGMENTS)
                meshes[id(shape)] = self.model.add_mesh(*surface, Material(), normals)
        return Instances.of([meshes[id(s)] for s in shapes], matrices, row=[r for r, _ in parts])

    def solids(self, pose: Pose, tint: ArrayLike) -> Instances:
        """Places the colliders of the bodies that are present."""
        mesh, matrix, _, row = self._solids.take(pose.present[self._solids.row])
        return Instances.of(mesh, pose.bodies[row] @ matrix, tint, row)

    def frame_of(self, node: int, pose: Pose) -> Floats:
        """Returns a node's matrix in the world, without its scale."""
        rest = np.linalg.inv(self._to_rest[node])
        if (row := self.row_of[node]) < 0:
            return np.asarray(rest)
        return np.asarray(pose.bodies[row] @ self._to_rest[self._nodes[row]] @ rest)

    def at_start(self) -> Pose:
        """Returns the pose that the scene starts in."""
        return Pose(self.start, np.ones(len(self.start), bool), {})

    def changing(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Tells for each instance whether it depends on any of the bodies that `rows` marks."""
        marked = np.append(rows, False)
        found: NDArray[np.bool_] = marked[self.rows]
        for skin in self._skins:
            found[skin.instance] = marked[self.row_of[skin.bones]].any()
        return found

    def instances(self, pose: Pose) -> Instances:
        """Places every mesh, and bends the model's skins to suit. What is absent has no alpha."""
        if (hubs := tuple(pose.hubs)) not in self._anchors:
            anchors = self.tree.nearest({*self._nodes.tolist(), *hubs})
            self._anchors[hubs] = np.array(anchors[:-1], np.intp)
        moves = np.tile(np.eye(4), (len(self.tree) + 1, 1, 1))
        moves[self._nodes] = pose.bodies @ self._to_rest[self._nodes]
        for node, matrix in pose.hubs.items():
            moves[node] = matrix @ self._to_rest[node]
        world = moves[self._anchors[hubs]] @ self._rest
        found = Instances.of(self._meshes, world[self._shown], row=self.rows)
        found.tint[:, 3] = np.append(pose.present, True)[self.rows]
        for index, part, bones, binds in self._skins:
            matrices = world[bones] @ binds
            origin = matrices[0, :3, 3].copy()  # the vertices are float32, so they stay near it
            matrices[:, :3, 3] -= origin
            blend = np.einsum("vn,vnij->vij", part.weights, matrices[part.influences, :3])
            normals = mathutil.dot(blend[:, :, :3], part.normals[:, None])
            self.model.reshape(part.mesh, placed(blend, part.points), normals)
            found.matrix[index] = matrix_of(origin, (0, 0, 0, 1))
        return found

    def outlines(self, pose: Pose, layer: str, rows: NDArray[np.bool_]) -> Floats:
        """Returns the (N, 2, 3) lines of the "colliders" or the "triggers" of the marked bodies."""
        lines, owners = self._outlines[layer]
        kept = (rows & pose.present)[owners]
        return placed(pose.bodies[owners[kept], None], lines[kept])

    @cached_property
    def _outlines(self) -> dict[str, tuple[Floats, NDArray[Any]]]:
        """For each layer, its lines in their bodies' frames, and the row of each line."""
        found, drawn = {}, {}
        for layer in ("colliders", "triggers"):
            parts = [(r, p) for r, b in enumerate(self.spec.bodies) for p in getattr(b, layer)]
            lines, owners = [np.empty((0, 2, 3))], [np.empty(0, np.intp)]
            for (row, _), shape, matrix in zip(
                parts, *unit_parts([part for _, part in parts]), strict=True
            ):
                if id(shape) not in drawn:
                    points, edges = operations(shape).wireframe(shape, _SEGMENTS)
                    drawn[id(shape)] = shape, points[edges]
                lines.append(placed(matrix, drawn[id(shape)][1]))
                owners.append(np.full(len(lines[-1]), row))
            found[layer] = np.concatenate(lines), np.concatenate(owners)
        return found


class Playback:
    """Gives the pose of a scene at each frame of a trajectory, whose bodies match by name."""

    def __init__(self, figures: Figures, run: Trajectory) -> None:
        bodies = figures.spec.bodies
        rows = {body.name: row for row, body in enumerate(bodies)}
        names = run.name.tolist()
        self.run, self._start = run, figures.start
        self.columns = np.array([i for i, name in enumerate(names) if name in rows], np.intp)
        self.rows = np.array([rows[name] for name in names if name in rows], np.intp)
        self._hubs = hub_poses(run) if run.scene else {}
        self._last_step = np.array([-1 if body.moves else np.inf for body in bodies])
        self._last_step[self.rows] = np.inf
        for name in run.removed.keys() & rows.keys():
            self._last_step[rows[name]] = run.removed[name]
        own = set(self.rows.tolist())
        self._carried = [r for r, body in enumerate(bodies) if body.parent >= 0 and r not in own]
        self._carriers = [bodies[row].parent for row in self._carried]
        self._offsets = np.linalg.inv(self._start[self._carriers]) @ self._start[self._carried]

    def pose(self, frame: int) -> Pose:
        """Returns the pose at a frame, by its index."""
        run, bodies = self.run, self._start.copy()
        at = frame, self.columns
        bodies[self.rows] = matrix_of(
            run.position[at], mathutil.quat_normalize(run.orientation[at])
        )
        bodies[self._carried] = bodies[self._carriers] @ self._offsets
        present = run.step[frame] <= self._last_step
        present[self._carried] &= present[self._carriers]
        hubs = {node: matrix_of(p[frame], q[frame]) for node, (p, q) in self._hubs.items()}
        return Pose(bodies, present, hubs)

    def changing(self) -> NDArray[np.bool_]:
        """Tells for each body whether it moves or is removed during the run."""
        run, found = self.run, np.isfinite(self._last_step) & (self._last_step >= 0)
        moves = np.ptp(run.position, axis=0).any(axis=1) | np.ptp(run.orientation, axis=0).any(
            axis=1
        )
        found[self.rows] |= moves[self.columns]
        found[self._carried] |= found[self._carriers]
        return np.asarray(found)
