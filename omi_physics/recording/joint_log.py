"""The recorded positions, efforts and loads of a scene's joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.capability import OWN_ENGINE
from .._util.checks import Floats
from .._util.files import PathLike
from ..scene._config.target_tables import JOINT_LOG_VERSION
from ..scene.free_axes import NamedAxis, free_axes
from ._formats.joint_log import READINGS, joint_writer

if TYPE_CHECKING:
    from ..scene import Scene

_FRAME_COLUMNS = ("step", "time", *READINGS)
_LOAD_WIDTH = 12  # the four vectors of a JointLoad
_WIDTH = 4 + _LOAD_WIDTH  # the numbers read for an entry: active, position, velocity and effort too


@dataclass(eq=False, repr=False)
class JointLog:
    """The state of a scene's joints over F frames, in E entries.

    A joint has an entry for each free axis, or one with no axis if it is fixed. Units are m, m/s
    and N on an axis that slides, and rad, rad/s and N·m on one that rotates. What an entry lacks is
    NaN, as is all of one whose joint has broken or been removed.

    Attributes:
        step: (F,) the number of steps taken at each frame.
        time: (F,) seconds.
        node: (E,) the glTF node of each entry's joint.
        name: (E,) its joint's name.
        axis: (E,) "x", "y" or "z" if it slides, "rx", "ry" or "rz" if it rotates, or else "".
        position, velocity: (F, E) of the joint's `b` relative to its `a`.
        effort: (F, E) what the drives applied to `b`, as a signed mean over the last step.
        force, torque: (F, E, 3) the whole joint's mean load on `b` in that step, in world space.
        peak_force, peak_torque: (F, E) the sizes of its peak loads, which are what breaks a joint.
        active: (F, E) whether the joint was still in the world.
    """

    step: NDArray[np.int64]
    time: Floats
    node: NDArray[np.int64]
    name: NDArray[np.str_]
    axis: NDArray[np.str_]
    position: Floats
    velocity: Floats
    effort: Floats
    force: Floats
    torque: Floats
    peak_force: Floats
    peak_torque: Floats
    active: NDArray[np.bool_]

    format: ClassVar[int] = JOINT_LOG_VERSION  # the version of the file formats

    def __repr__(self) -> str:
        return f"<JointLog of {len(self.name)} entries in {len(self.step)} frames>"

    def save(self, path: PathLike) -> None:
        """Writes the log as .csv or .jsonl, as `omi-sim run --joints` does."""
        with joint_writer(path) as write:
            write(self)


def select_frames(log: JointLog, which: slice | NDArray[Any]) -> JointLog:
    """Returns the frames selected by a slice, a mask or indices."""
    return replace(log, **{column: getattr(log, column)[which] for column in _FRAME_COLUMNS})


def join_logs(parts: Sequence[JointLog]) -> JointLog:
    """Concatenates consecutive parts of one run's log."""
    columns: dict[str, Any] = {
        column: np.concatenate([getattr(part, column) for part in parts])
        for column in _FRAME_COLUMNS
    }
    return replace(parts[0], **columns)


def all_entries(scene: Scene) -> list[NamedAxis]:
    """Returns the entries of a log of all the scene's joints."""
    joints = scene.joints.items()
    return [NamedAxis(name, axis) for name, j in joints for axis in free_axes(j.joint) or [""]]


class JointReader:
    """Reads some entries at each frame of a run, and gives them out as parts of a log."""

    def __init__(self, scene: Scene, entries: Sequence[NamedAxis]) -> None:
        self._world = scene.world
        self._entries = [(scene.joints[name], axis) for name, axis in entries]
        nodes = {joint.name: joint.node for joint in scene.spec.joints}
        self._labels = (
            np.array([nodes[entry.joint] for entry in entries], np.int64),
            np.array([entry.joint for entry in entries], np.str_),
            np.array([entry.axis for entry in entries], np.str_),
        )
        self._frames: list[Floats] = []

    def read(self) -> None:
        """Takes a frame of the joints as they are now. Another engine has no efforts or loads."""
        world, numbers = self._world, list[float]()
        joints, has_loads = world._internals.joints, world.engine == OWN_ENGINE
        load, loaded = [nan] * _LOAD_WIDTH, None
        with world._internals.lock:
            for joint, axis in self._entries:
                if not joints.holds(joint):
                    numbers += [0.0] + [nan] * (_WIDTH - 1)
                    continue
                if has_loads and joint is not loaded:
                    load, loaded = [x for vector in joints.load(joint) for x in vector], joint
                numbers += (
                    1.0,
                    joint.position(world, axis) if axis else nan,
                    joint.velocity(world, axis) if axis else nan,
                    joint.effort(world, axis) if axis and has_loads else nan,
                    *load,
                )
        self._frames.append(np.array(numbers))

    def take(self, step: NDArray[np.int64], time: Floats) -> JointLog:
        """Returns the frames read since the last call, which had these steps and times."""
        table = np.reshape(self._frames, (len(step), len(self._entries), _WIDTH)) + 0.0  # no -0
        self._frames = []
        force, torque, peak_force, peak_torque = np.split(table[..., 4:], 4, axis=-1)
        return JointLog(
            step, time, *self._labels, position=table[..., 1], velocity=table[..., 2],
            effort=table[..., 3], force=force, torque=torque,
            peak_force=mathutil.length(peak_force), peak_torque=mathutil.length(peak_torque),
            active=table[..., 0] > 0,
        )
