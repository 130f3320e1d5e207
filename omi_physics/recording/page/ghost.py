"""Lines up the samples of a baseline with the frames of the run that it is shown beside."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ... import mathutil
from ..._util.checks import Floats
from ..trajectory import Trajectory, degrees_between

GHOST_METRES, GHOST_DEGREES = 1e-4, 0.05  # a ghost nearer than both is not drawn
_SAME_TIME = 1e-6  # s


def matching_frames(ghost: Trajectory, run: Trajectory) -> NDArray[np.intp]:
    """Returns the run's frame at the time of each of the ghost's samples, or -1 if it has none."""
    frames = np.searchsorted(run.time, ghost.time - _SAME_TIME).clip(max=len(run.time) - 1)
    return np.where(abs(run.time[frames] - ghost.time) <= _SAME_TIME, frames, -1)


def ghost_states(ghost: Trajectory, run: Trajectory, origin: Floats) -> Floats:
    """Returns (F, B, 10): each ghost pose, whether to draw it, and its metres and degrees off.

    Each sample must have a matching frame. A body that the run did not record is compared with
    where it starts if it cannot move, and is never drawn if it can.
    """
    assert run.scene
    frames = matching_frames(ghost, run)
    columns = {name: index for index, name in enumerate(run.name.tolist())}
    still = {body.name: body for body in run.scene.spec.bodies if not body.moves}
    position, orientation = ghost.position.copy(), ghost.orientation.copy()
    present = np.ones(position.shape[:2], bool)
    for index, name in enumerate(ghost.name.tolist()):
        if name in columns:
            position[:, index] = run.position[frames, columns[name]]
            orientation[:, index] = run.orientation[frames, columns[name]]
        elif name in still:
            position[:, index], orientation[:, index] = still[name].frame
        if name in ghost.removed:
            present[:, index] = ghost.step <= ghost.removed[name]
    metres = mathutil.length(ghost.position - position)
    degrees = degrees_between(ghost.orientation, orientation)
    differs = present & ((metres > GHOST_METRES) | (degrees > GHOST_DEGREES))
    gaps = np.stack([differs, metres, degrees], axis=-1)
    return np.concatenate([ghost.position - origin, ghost.orientation, gaps], axis=-1)
