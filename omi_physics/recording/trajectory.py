"""The recorded motion of a scene's bodies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.checks import Floats
from .._util.files import PathLike
from ..accuracy import AccuracyLimit
from ..diagnostics import Diagnostic
from ._formats import read_columns, trajectory_writer
from ._formats.columns import FORMAT_VERSION, FRAME_COLUMNS
from .events import Event
from .joint_log import JointLog, join_logs, select_frames

if TYPE_CHECKING:
    from ..scene import Scene


def degrees_between(a: Floats, b: Floats) -> Floats:
    """Returns the angle in degrees of the rotation from each quaternion of `a` to that of `b`.

    They need not be of unit length, and q counts as -q. For unit quaternions the angle is 4
    atan2(|a - b|, |a + b|), with the shorter chord first. Unlike the arc cosine of the dot product,
    this is exactly 0 for equal inputs.
    """
    a, b = mathutil.quat_normalize(a), mathutil.quat_normalize(b)
    chords = np.sort([np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1)], axis=0)
    return np.asarray(np.degrees(4 * np.arctan2(*chords)))


@dataclass(eq=False, repr=False)
class Trajectory:
    """The recorded motion of B bodies over F frames, with the arrays of the .npz as attributes.

    Attributes:
        step: (F,) the number of steps taken at each frame.
        time: (F,) seconds.
        node: (B,) each body's glTF node, or -1 for a body that has none, such as a probe.
        name: (B,) each body's name.
        position: (F, B, 3) the node's origin in world space, in metres.
        orientation: (F, B, 4) quaternions x, y, z, w, in world space.
        linear_velocity: (F, B, 3) of the centre of mass, in m/s.
        angular_velocity: (F, B, 3) in world space, in rad/s.
        awake: (F, B) whether the body was awake.
        events: The contact and trigger events. Empty unless contacts were recorded.
        removed: By name, the last step of each body that was removed during the run.
        scene: The scene that was run. None for a trajectory read from a file.
        missing: The columns that the file lacked, which were filled with defaults.
        accuracy_limits: Where the engine fell short of its usual accuracy. Not saved in files.
        joints: The joint log at the same frames, if it was recorded. It has its own `save`.
    """

    step: NDArray[np.int64]
    time: Floats
    node: NDArray[np.int64]
    name: NDArray[np.str_]
    position: Floats
    orientation: Floats
    linear_velocity: Floats
    angular_velocity: Floats
    awake: NDArray[np.bool_]
    events: list[Event] = field(default_factory=list)
    removed: dict[str, int] = field(default_factory=dict)
    scene: Scene | None = None
    missing: frozenset[str] = frozenset()
    accuracy_limits: list[AccuracyLimit] = field(default_factory=list)
    joints: JointLog | None = None

    format: ClassVar[int] = FORMAT_VERSION  # the version of the file formats

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self.name)} bodies in {len(self.step)} frames>"

    def frames(self, which: slice | NDArray[Any]) -> Trajectory:
        """Returns the frames selected by a slice, a mask or indices. All events are kept."""
        columns = {column: getattr(self, column)[which] for column in FRAME_COLUMNS}
        return replace(self, joints=self.joints and select_frames(self.joints, which), **columns)

    @classmethod
    def join(cls, batches: Sequence[Trajectory]) -> Trajectory:
        """Concatenates consecutive parts of one run into one trajectory."""
        if len(batches) == 1:
            return batches[0]
        columns: dict[str, Any] = {
            column: np.concatenate([getattr(batch, column) for batch in batches])
            for column in FRAME_COLUMNS
        }
        events = [event for batch in batches for event in batch.events]
        logs = [batch.joints for batch in batches if batch.joints]
        joints = join_logs(logs) if len(logs) == len(batches) else None
        return replace(batches[-1], events=events, joints=joints, **columns)

    def save(self, path: PathLike) -> list[Diagnostic]:
        """Writes the trajectory in the format of the path's suffix, and returns any warnings.

        The suffix is .npz, .csv or .jsonl for the data, .glb, .gltf or .html for a replay, or .png,
        .gif or .mp4 for a picture. Replays and pictures need `scene`.
        """
        warnings: list[Diagnostic] = []
        with trajectory_writer(path, warnings) as write:
            write(self)
        return warnings

    @classmethod
    def load(cls, path: PathLike) -> Trajectory:
        """Reads a .npz, .csv or .jsonl file. Raises InputError if it is not a valid trajectory."""
        return cls(**read_columns(path))
