"""The part of a world that moves its bodies: the interface, and the core's implementation.

`omi_physics.engines` has the other implementation. Every other part is the same on any engine.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import model
from .._core.api import body_queries, contact_hooks, editing, spatial_queries
from .._core.api.engine import SIMD, Engine
from .._util import checks
from .._util.capability import Capability
from .._util.checks import Floats, Vec3
from ..diagnostics import NonFiniteState
from ..joints import SixAxisJoint
from ._bodies import BodySet
from ._edits import BodyEditor
from ._events import EventQueue, EventSink
from ._forces import ForceAccumulator
from ._gravity import GravityVolumeSet
from ._hooks import ContactHooks, Pair, attempt
from ._settings import SolverOverrides, WorldSettings
from ._tables import FilterTable

Hit: TypeAlias = tuple[Any, ...]  # the fields of a RayHit, or of a RayHits, in order


class Simulation(ABC):
    """What depends on the engine that steps a world. The caller holds the lock, and has checked
    rows, vectors and `dt`.
    """

    MIRRORS_BODIES = True  # whether it must be told of each removal, having bodies of its own
    capabilities: frozenset[Capability]
    simd: str  # the name of the SIMD kernels in use

    @property
    @abstractmethod
    def time(self) -> float:
        """The seconds that have been stepped."""

    @property
    @abstractmethod
    def step_count(self) -> int:
        """The number of steps that have been taken."""

    @abstractmethod
    def step(self, dt: float, report: EventSink) -> None:
        """Takes one step, and passes its events to `report`."""

    @abstractmethod
    def needs_python(self) -> bool:
        """Returns whether Python has work to do in the next step, so the core cannot run alone."""

    @abstractmethod
    def awake(self) -> NDArray[np.bool_]:
        """Returns whether each body is awake. The array must not be written or kept."""

    @abstractmethod
    def at_rest(self) -> bool:
        """Returns whether every dynamic body is asleep."""

    @abstractmethod
    def wake(self, row: int) -> None:
        """Wakes a body."""

    @abstractmethod
    def interpolated_poses(self, alpha: float) -> tuple[Floats, Floats]:
        """Returns the positions and orientations a fraction `alpha` through the last step."""

    @abstractmethod
    def cast_ray(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        """Returns a ray's nearest hit within `reach` metres. `direction` is of unit length."""

    @abstractmethod
    def cast_ray_all(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> list[Hit]:
        """Returns a ray's hits in any order, at least the nearest one on each body."""

    @abstractmethod
    def cast_rays(
        self, starts: Floats, directions: Floats, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        """Returns many rays' nearest hits, as an array for each field.

        These rays have not been checked: the result is None if one is not finite or has no length.
        """

    # The world calls the rest as it changes, for an engine that keeps its own copy of the world.

    def body_attached(self, row: int, parent: int) -> None:
        """Is called after a body has been attached to another."""
        return

    def removal_events(self, row: int) -> list[Any]:
        """Is called before a body is removed. Returns events to report besides the core's."""
        return []

    def body_removed(self, row: int) -> None:
        """Is called after a body and its joints have been removed."""
        return

    def shape_changed(self, row: int) -> None:
        """Is called when the heights of a body's height field are edited."""
        return

    def joint_changed(self, joint: SixAxisJoint) -> None:
        """Is called after an attribute of a joint has changed."""
        return


class CoreSimulation(Simulation):
    """Steps a world in the compiled core, which holds all the state that a step changes."""

    MIRRORS_BODIES = False
    capabilities = frozenset(Capability)
    simd = SIMD

    def __init__(
        self, engine: Engine, settings: WorldSettings, filters: FilterTable, bodies: BodySet,
        editor: BodyEditor, forces: ForceAccumulator, events: EventQueue, hooks: ContactHooks,
        volumes: GravityVolumeSet,
    ) -> None:
        self._engine, self._settings, self._filters = engine, settings, filters
        self._bodies, self._editor, self._forces = bodies, editor, forces
        self._events, self._hooks, self._volumes = events, hooks, volumes

    @property
    def time(self) -> float:
        return self._engine.time

    @property
    def step_count(self) -> int:
        return self._engine.step_count

    def step(self, dt: float, report: EventSink) -> None:
        self._settings.apply()
        if self.needs_python():
            self._step_in_halves(dt, report)
            return
        diverged_body = self._engine.step(dt)
        if self._engine.has_events:
            self._events.flush(report)
        if self._engine.has_backend_error:
            self._engine.raise_backend_error()
        if diverged_body >= 0:
            raise NonFiniteState(diverged_body, self.step_count)

    def needs_python(self) -> bool:
        hooks, volumes = self._hooks, self._volumes
        return bool(hooks.pair_rule or hooks.contact_filter or hooks.platform_filter
                    or self._forces.pending or self._editor.keep_asleep or self._settings.overrides
                    or (volumes.in_core and volumes.has_custom_regions()))

    def awake(self) -> NDArray[np.bool_]:
        return self._engine.untracked_view("awake")

    def at_rest(self) -> bool:
        self._engine.import_columns()
        return self._engine.at_rest

    def wake(self, row: int) -> None:
        editing.wake_body(self._engine, row)

    def interpolated_poses(self, alpha: float) -> tuple[Floats, Floats]:
        return body_queries.interpolated_poses(self._engine, alpha)

    def cast_ray(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        rows, index = query_filter(self._bodies, self._filters, skip, filter)
        return spatial_queries.nearest_hit(self._engine, start, direction, reach, rows, index)

    def cast_ray_all(
        self, start: Vec3, direction: Vec3, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> list[Hit]:
        rows, index = query_filter(self._bodies, self._filters, skip, filter)
        return spatial_queries.all_hits(self._engine, start, direction, reach, rows, index)

    def cast_rays(
        self, starts: Floats, directions: Floats, reach: float, skip: Iterable[int],
        filter: model.CollisionFilter | None,
    ) -> Hit | None:
        rows, index = query_filter(self._bodies, self._filters, skip, filter)
        return spatial_queries.nearest_hits(self._engine, starts, directions, reach, rows, index)

    def _step_in_halves(self, dt: float, report: EventSink) -> None:
        """Detects collisions, runs the hooks, and then solves with what Python has to add.

        The step is always finished. The first exception of a callback is raised afterwards.
        """
        engine, hooks = self._engine, self._hooks
        failures: list[Exception] = []
        answers: dict[Pair, Any] = {}
        verdicts: dict[Pair, int] = {}
        weights = self._volumes.custom_weights(self._settings.gravity)
        self._detect_collisions(dt)
        if has_hooks := bool(hooks.pair_rule or hooks.contact_filter or hooks.platform_filter):
            answers, verdicts = hooks.run(dt, failures)
            # A hook's write to a column that is refused here has been undone, so the step goes on.
            attempt(failures, engine.import_columns)
            if contact_hooks.was_edited(engine):  # a hook has edited the world
                self._detect_collisions(dt)
        self._editor.keep_asleep.clear()
        wrenches = self._forces.take()
        for ref, weight in weights.items():
            if self._bodies.is_alive(ref):  # a hook may have removed it
                given = wrenches.get(ref.index, (0.0,) * 6)
                wrenches[ref.index] = (*np.add(given[:3], weight).tolist(), *given[3:])
        diverged_body = contact_hooks.finish_step(
            engine, answers, verdicts, self._settings.overrides or SolverOverrides(),
            wrenches, has_hooks)
        attempt(failures, self._events.flush, report)
        engine.raise_backend_error()
        if diverged_body >= 0:
            raise NonFiniteState(diverged_body, self.step_count)
        if failures:
            raise failures[0]

    def _detect_collisions(self, dt: float) -> None:
        self._engine.begin_step(dt)
        if self._editor.keep_asleep:
            contact_hooks.deactivate_sleeping_pairs(self._engine, self._editor.keep_asleep)


def query_filter(
    bodies: BodySet, filters: FilterTable, skip: Iterable[int], filter: model.CollisionFilter | None
) -> tuple[list[int], int | None]:
    """Returns a query's `skip` and `filter` as the core takes them: rows, and a filter's index."""
    rows = []
    for row in skip:
        if 0 <= (index := operator.index(row)) < len(bodies.records):
            rows.append(index)
    if filter is None:
        return rows, None
    return rows, filters.for_query(checks.instance("filter", filter, model.CollisionFilter))
