"""Plays animations on kinematic bodies by setting their velocities, so that they push others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._interchange import transforms
from .._interchange.channels import Channel, ChannelGroup, grouped
from .._interchange.scene_graph import SceneGraph
from .._interchange.transforms import Transforms
from .._util.checks import Floats
from ..world import PhysicsWorld

# NumPy is quick only on large arrays, so coming steps are sampled together, up to both limits.
_POSES_AHEAD = 8192
_STEPS_AHEAD = 128


class _DrivenNodes(NamedTuple):
    """The nodes of the animated bodies, and their ancestors.

    All fields but `rows` and `nodes` hold indices into `nodes`.
    """

    rows: NDArray[np.intp]  # of the world
    nodes: NDArray[np.intp]
    of_rows: NDArray[np.intp]  # the node of each row
    levels: list[tuple[NDArray[np.intp], NDArray[np.intp]]]  # below the roots: nodes and parents
    groups: list[tuple[ChannelGroup, NDArray[np.intp]]]  # with the node of each channel


class Animation:
    """A scene's animation channels, which play once from time 0 and then hold their last pose.

    `nodes` are those that a channel moves, and `end` is the time of the last key in seconds. The
    importer fills `rows` with the bodies to drive.
    """

    def __init__(self, tree: SceneGraph | None = None, channels: Sequence[Channel] = ()) -> None:
        self.tree = SceneGraph() if tree is None else tree
        self.channels = list(channels)
        self.nodes = {channel.node for channel in channels}
        self.end = max((float(channel.times[-1]) for channel in channels), default=0.0)
        self.rows: dict[int, int] = {}  # the node of each row that it drives
        self._ahead: dict[float, tuple[Floats, Floats]] = {}  # sampled poses, by time

    def local_at(self, time: float) -> Transforms:
        """Returns every node's local transform at a time."""
        local = self.tree.local.copy()
        for group in self._groups:
            _set_property(local, group.nodes, group.path, group.at(np.array([time]))[0])
        return local

    def drive(self, world: PhysicsWorld, dt: float) -> None:
        """Gives each animated body the velocity that takes it to its pose after the next step."""
        present, time = self._present(world), world.time + dt
        rows = self._driven.rows[present]
        if world.time > self.end:
            world.linear_velocity[rows] = world.angular_velocity[rows] = 0
            return
        if (poses := self._ahead.get(time)) is None:
            steps = max(1, min(_STEPS_AHEAD, _POSES_AHEAD // len(self.rows)))
            times = np.cumsum([time] + [dt] * (steps - 1))  # added as the world's clock adds them
            self._ahead = dict(
                zip(times.tolist(), zip(*self.poses(times), strict=True), strict=True)
            )
            poses = self._ahead[time]
        with world._internals.lock:
            world._internals.forces.move_kinematics(rows, poses[0][present], poses[1][present], dt)

    def _present(self, world: PhysicsWorld) -> slice | list[int]:
        """Selects the driven bodies that have not been removed. Others may have their rows."""
        generations = world._internals.bodies.generations
        if not any(map(generations.__getitem__, self.rows)):
            return slice(None)
        return [at for at, row in enumerate(self._driven.rows) if not generations[row]]

    def is_playing(self, world: PhysicsWorld) -> bool:
        """Tells whether `drive` has more to do. Its last call stops the bodies."""
        if not self.rows:
            return False
        if world.time <= self.end:
            return True
        rows = self._driven.rows[self._present(world)]
        return bool(world.linear_velocity[rows].any() or world.angular_velocity[rows].any())

    def poses(self, times: Floats) -> tuple[Floats, Floats]:
        """Returns the driven bodies' world positions (T, B, 3) and orientations (T, B, 4)."""
        driven = self._driven
        frames = len(driven.nodes) * np.arange(len(times))[:, None]  # the first row of each time
        posed = self.tree.local.take(np.tile(driven.nodes, len(times)))
        for group, indices in driven.groups:
            _set_property(posed, frames + indices, group.path, group.at(times))
        for indices, parents in driven.levels:
            own, above = (frames + indices).ravel(), (frames + parents).ravel()
            posed.put(own, transforms.compose(posed.take(above), posed.take(own)))
        return posed.position[frames + driven.of_rows], posed.rotation[frames + driven.of_rows]

    @cached_property
    def _groups(self) -> list[ChannelGroup]:
        return grouped(self.channels)

    @cached_property
    def _driven(self) -> _DrivenNodes:
        """The part of the tree that `poses` needs. It is made on first use, once `rows` is full."""
        nodes = np.array(self.tree.with_ancestors(self.rows.values()), np.intp)
        index_of = np.full(len(self.tree), -1)
        index_of[nodes] = np.arange(len(nodes))
        parent, levels = np.array(self.tree.parent), []
        for level in map(np.array, self.tree.levels[1:]):
            if len(level := level[index_of[level] >= 0]):
                levels.append((index_of[level], index_of[parent[level]]))
        groups = grouped([channel for channel in self.channels if index_of[channel.node] >= 0])
        return _DrivenNodes(
            np.array(list(self.rows), np.intp), nodes, index_of[list(self.rows.values())], levels,
            [(group, index_of[group.nodes]) for group in groups],
        )  # fmt: skip


def _set_property(local: Transforms, rows: Any, path: str, value: Floats) -> None:
    if path == "scale":
        local.stretch[rows] = value[..., None] * np.eye(3)
    else:
        (local.position if path == "translation" else local.rotation)[rows] = value
