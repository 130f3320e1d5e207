"""`PhysicsWorld`: checks what it is given, and has the compiled core do the work.

The class is built in layers, a file each: settings, tables, columns, bodies, edits, pushes,
constraints, queries, reports, rules, stepping, snapshots.
"""

from ._columns import BodyRecord, BodyTuning
from ._queries import BodyState
from ._settings import ContactSolver
from ._snapshots import ENGINE_REVISION, PhysicsWorld, Snapshot
from ._stepping import Frames, RecordingStopped

__all__ = [
    "ENGINE_REVISION",
    "BodyRecord",
    "BodyState",
    "BodyTuning",
    "ContactSolver",
    "Frames",
    "PhysicsWorld",
    "RecordingStopped",
    "Snapshot",
]
