"""`WorldInternals`: the parts of a world, and the one handle on them for the rest of the library.

Joints, vehicles, characters, queries, scenes and other engines reach it as `world._internals`, and
use no other private member of a world. It is not public, and may change in any release.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import model
from .._core.api.engine import Engine
from .._core.parts.body_rows import BodyRemover
from .._util.checks import FieldError, Floats
from ..joints import SixAxisJoint
from ..joints.interface import World
from ._bodies import BodySet
from ._body_factory import BodyFactory
from ._body_records import BodyRecord
from ._edits import BodyEditor
from ._encoding import DigestCache
from ._events import EventQueue, EventSink
from ._forces import ForceAccumulator
from ._forking import watch_forks
from ._gravity import GravityVolumeSet
from ._hooks import ContactHooks
from ._joints import JointSet
from ._settings import WorldSettings
from ._shapes import ShapeTable
from ._simulation import CoreSimulation, Simulation, query_filter
from ._stepping import TimeAccumulator
from ._tables import FilterTable, GeometryTable, IndexedTable, MaterialTable
from ._water import WaterSet


class WorldInternals:
    """The parts of one world, and the operations that span several of them.

    The methods here take the lock. The parts and the engine never do, so hold `lock` while you use
    one, unless no other thread can have the world yet.

    Each part refers only to parts that are made before it, and none to the world. With no cycle of
    references, a world and its threads are freed as soon as the caller drops it.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.engine = engine = Engine()  # the compiled core's side of this world
        self.materials = MaterialTable(engine)
        self.filters = FilterTable(engine)
        self.geometries = GeometryTable(engine)
        self.shapes = ShapeTable(self.geometries, self.materials, self.filters)
        self.bodies = bodies = BodySet(engine, self.shapes)
        self.joints = JointSet(engine, bodies)
        self.drives = self.joints.drives
        self.couplings = self.joints.couplings
        self.forces = ForceAccumulator(engine, bodies)
        self.gravity_volumes = GravityVolumeSet(engine, bodies, self.geometries)
        self.waters = WaterSet(engine, bodies)
        self.settings = settings = WorldSettings(engine, self.gravity_volumes)
        self.accumulator = TimeAccumulator(settings)
        self.factory = BodyFactory(bodies, self.shapes, settings)
        self.editor = BodyEditor(engine, bodies, self.shapes, settings)
        self.events = EventQueue(engine, bodies, self.joints, settings)
        self.hooks = ContactHooks(engine, bodies, self.events)
        self.simulation: Simulation = CoreSimulation(
            engine, settings, self.filters, bodies, self.editor, self.forces, self.events,
            self.hooks, self.gravity_volumes)
        self.remover = BodyRemover(self)
        self.digests = DigestCache()
        watch_forks(self)

    def body(self, i: int) -> BodyRecord:
        """Returns a body's record. Raises IndexError if no body is in that row."""
        with self.lock:
            return self.bodies.get(i)

    def pose(self, i: int) -> tuple[Floats, Floats]:
        """Returns a copy of a body's position and orientation. For -1 it is the world's frame."""
        if i == -1:
            return np.array(model.ORIGIN), np.array(model.IDENTITY)
        with self.lock:
            row = self.bodies.check_row(i)
            return self.engine.read("position", row), self.engine.read("orientation", row)

    def read(self, column: str, i: int) -> Floats:
        """Returns a copy of one body's entry in a writable column."""
        with self.lock:
            return self.engine.read(column, self.bodies.check_row(i))

    def write(self, column: str, i: int, value: Any) -> None:
        """Sets one body's entry in a writable column, with immediate effect."""
        with self.lock:
            self.engine.write(column, self.bodies.check_row(i), value)

    def query_filter(
        self, skip: Iterable[int], filter: model.CollisionFilter | None
    ) -> tuple[list[int], int | None]:
        """Returns a query's `skip` and `filter` as the core takes them, for its next query."""
        with self.lock:
            return query_filter(self.bodies, self.filters, skip, filter)

    def attach(self, i: int, parent: int) -> None:
        """Makes a body follow another."""
        with self.lock:
            self.bodies.attach(i, parent)
            self.simulation.body_attached(i, parent)

    def remove_body(self, i: int, report: EventSink) -> None:
        """Removes a body from every part, and passes the events of its contacts to `report`."""
        with self.lock:
            if not self.simulation.MIRRORS_BODIES and self.remover.remove_if_alone(i, report):
                return
            try:
                row = self.bodies.check_row(i)
            except IndexError:
                if self.bodies.is_empty(i):
                    return
                raise
            self.engine.read_assignments(row)  # a bad write raises before anything is taken apart
            events = self.simulation.removal_events(row)
            self.joints.remove_of_body(row)
            self.gravity_volumes.remove_of_body(row)
            self.waters.remove_of_body(row)
            self.bodies.remove(row)
            self.editor.forget(row)
            self.forces.forget(row)
            self.simulation.body_removed(row)
            self.events.flush(report)
            if events:
                report(events)

    def remove_entry(self, table: IndexedTable[Any], index: int) -> None:
        """Removes a shape, a material or a filter from its table, unless it is in use."""
        with self.lock:
            if not table.remove_if_unused(index):
                index = table.check("index", index)
                user = self.shapes.name_user(table, index, self.bodies.records)
                raise FieldError("index", f"is {index}, a {table.NOUN} in use by {user}")

    def update_joint(self, world: World, joint: SixAxisJoint) -> None:
        """Makes a change to the attributes of one of `world`'s joints take effect."""
        with self.lock:
            self.joints.update(world, joint)
            self.simulation.joint_changed(joint)
