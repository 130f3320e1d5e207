"""`PhysicsWorld`, which holds rigid bodies and steps them, and the records that it returns.

The class is in `world.py`. It checks its arguments and delegates to the parts that it owns, a file
each; `_internals.py` lists them. The compiled core does the physics.
"""

from ._body_records import BodyRecord, BodyState, BodyTuning
from ._joint_groups import JointGroup
from ._recording import Frames, RecordingStopped
from ._settings import ContactSolver
from ._snapshots import ENGINE_REVISION, Snapshot
from ._water import Displacement, WaterSample
from .world import PhysicsWorld

__all__ = [
    "ENGINE_REVISION",
    "BodyRecord",
    "BodyState",
    "BodyTuning",
    "ContactSolver",
    "Displacement",
    "Frames",
    "JointGroup",
    "PhysicsWorld",
    "RecordingStopped",
    "Snapshot",
    "WaterSample",
]
