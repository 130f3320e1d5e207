"""`PhysicsWorld`: checks what it is given, and has the compiled core do the work.

The class is built in layers, a file each: settings, tables, bodies, constraints, reports, stepping.
"""

from ._bodies import BodyRecord
from ._snapshots import ENGINE_REVISION, PhysicsWorld, Snapshot
from ._stepping import Frames, RecordingStopped

__all__ = ["ENGINE_REVISION", "BodyRecord", "Frames", "PhysicsWorld", "RecordingStopped", "Snapshot"]
