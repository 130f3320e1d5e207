"""Plays a file's animations on its bodies, as velocities, so that they carry and push others."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checks import Floats
from ..gltf import transforms
from ..gltf.animations import Channel
from ..gltf.nodes import NodeTree
from ..gltf.transforms import Transforms
from ..world import PhysicsWorld

_POSES_AHEAD = 8192  # NumPy is quick only on many at once, so coming steps are sampled together
_STEPS_AHEAD = 128


class Animation:
    """Every animation plays once from time 0 of the world's clock, and then holds its last pose."""

    def __init__(self, tree: NodeTree, channels: list[Channel]) -> None:
        self.tree = tree
        self.channels = channels
        self.nodes = {channel.node for channel in channels}
        self.end = max((float(channel.times[-1]) for channel in channels), default=0.0)
        self.rows: dict[int, int] = {}  # each row that it drives, and that row's node
        self._ahead: dict[float, tuple[Floats, Floats]] = {}

    def local_at(self, time: float) -> Transforms:
        """Every node's local transform. Only nodes that move physics are animated."""
        local = self.tree.local.copy()
        for channel in self.channels:
            _set(local, channel.node, channel.path, channel.at(np.array([time]))[0])
        return local

    def drive(self, world: PhysicsWorld, dt: float) -> None:
        """Gives each animated body the velocity that takes it to its pose after the next step."""
        time = world.time + dt
        if (poses := self._ahead.get(time)) is None:
            steps = max(1, min(_STEPS_AHEAD, _POSES_AHEAD // len(self.rows)))
            times = np.cumsum([time] + [dt] * (steps - 1))  # added as the world's clock adds them
            self._ahead = dict(
                zip(times.tolist(), zip(*self.poses(times), strict=True), strict=True)
            )
            poses = self._ahead[time]
        for row, position, orientation in zip(self.rows, *poses, strict=True):
            if world.bodies[row] is None:  # removed
                continue
            if world.time > self.end:
                world.linear_velocity[row] = world.angular_velocity[row] = 0
            else:
                world.move_kinematic(row, position, orientation, dt)

    def is_playing(self, world: PhysicsWorld) -> bool:
        """Whether `drive` has more to do. The last thing that it does is to stop the bodies."""
        rows = list(self.rows)
        return bool(rows) and (
            world.time <= self.end
            or bool(world.linear_velocity[rows].any() or world.angular_velocity[rows].any())
        )

    def poses(self, times: Floats) -> tuple[Floats, Floats]:
        """The driven rows' positions (T, B, 3) and orientations (T, B, 4)."""
        tree, channels = self.tree, dict[int, list[Channel]]()
        for channel in self.channels:
            channels.setdefault(channel.node, []).append(channel)
        world: dict[int, Transforms] = {}
        for node in tree.leading_to(self.rows.values()):
            local = tree.local.take([node] * len(times))
            for channel in channels.get(node, ()):
                _set(local, slice(None), channel.path, channel.at(times))
            above = world.get(tree.parent[node])
            world[node] = local if above is None else transforms.compose(above, local)
        driven = [world[node] for node in self.rows.values()]
        return (
            np.stack([each.position for each in driven], axis=1),
            np.stack([each.rotation for each in driven], axis=1),
        )


def _set(local: Transforms, rows: Any, path: str, value: Floats) -> None:
    if path == "scale":
        local.stretch[rows] = value[..., None] * np.eye(3)
    else:
        (local.position if path == "translation" else local.rotation)[rows] = value
