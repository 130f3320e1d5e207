"""`PhysicsWorld2D`, with its stepping, events and queries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from .. import model, queries, sliding
from .._util import checks
from .._util.checks import Floats, Vec
from ..contactevents import Contact, ContactEvent, JointEvent, TriggerEvent
from ..raycast import DEFAULT_RANGE, RayHit, bodies_along, raycast
from ..world import Snapshot
from .edits import Edits2D
from .plane import angle_of, contact_to_2d, quat_of, to_2d, to_3d
from .shapes import Shape2D, checked_shape

Event = TypeVar("Event")
Listener: TypeAlias = Callable[[Event], None]

_LENGTH_OPTIONS = ("step_height", "skin_width")


@dataclass(frozen=True)
class _Listener2D:
    """Converts events to 2D for a listener. Two that wrap one function are equal, for removal."""

    fn: Listener[Any]
    unit: float

    def __call__(self, event: Any) -> None:
        self.fn(to_2d(event, self.unit))


class PhysicsWorld2D(Edits2D):
    """Rigid bodies in a plane. Every length, given or returned, is in the world's own unit.

    >>> from omi_physics.planar import Circle, PhysicsWorld2D
    >>> world = PhysicsWorld2D(gravity=(0, 1000), units_per_metre=100)  # pixels, with Y down
    >>> ball = world.add_body(Circle(20), position=(50, 0))
    >>> world.step(1.0)
    >>> world.position[ball].tolist()
    [50.0, 500.0]

    Events and hits are those of the 3D world, with two-component vectors. `core` is that world,
    in metres, for its settings, clock and hash.
    """

    def step(self, dt: float) -> None:
        """Advances the simulation by one step of `dt` seconds."""
        with self._in_core() as core:
            self._enable_one_way()
            core.step(dt)

    def advance(self, real_dt: float) -> float:
        """Takes the fixed steps that fit in a frame. Returns the fraction of a step left over."""
        with self._in_core() as core:
            self._enable_one_way()
            return core.advance(real_dt)

    def writeback(self, alpha: float = 1.0) -> tuple[Floats, Floats]:
        """Returns positions and angles to draw, a fraction `alpha` through the last step."""
        with self._in_core() as core:
            positions, orientations = core.writeback(alpha)
        return positions[:, :2] * self._unit, angle_of(orientations)

    def snapshot(self) -> Snapshot:
        """Saves the world's state. After `restore`, the same calls give the same bits again."""
        with self._in_core() as core:
            return core.snapshot()

    def restore(self, saved: Snapshot) -> None:
        """Returns the world to a snapshot, undoing even the adding and removing of bodies."""
        with self._in_core() as core:
            hooks = core._internals.hooks
            # With no filter, a restore would forget which bodies are passing through platforms.
            hooks.platform_filter = self._one_way_filter
            try:
                core.restore(saved)
            finally:
                if not self._one_way:
                    hooks.platform_filter = None
                    hooks.restore()

    def __copy__(self) -> PhysicsWorld2D:
        """Returns an independent world, as copying a 3D one does."""
        twin = PhysicsWorld2D(units_per_metre=self._unit)
        twin.core.threads = self.core.threads
        twin.core.set_pair_rule(self.core._internals.hooks.pair_rule)
        twin.restore(self.snapshot())
        return twin

    def add_contact_listener(self, fn: Listener[ContactEvent]) -> Listener[ContactEvent]:
        """Calls `fn` with each contact event as its step ends. Turns reporting on."""
        self.core.add_contact_listener(self._wrap_listener(fn))
        self.core.contact_reporting = "all"
        return fn

    def add_area_listener(self, fn: Listener[TriggerEvent]) -> Listener[TriggerEvent]:
        """Calls `fn` as a body enters or leaves an area. Turns reporting on."""
        self.core.add_trigger_listener(self._wrap_listener(fn))
        self.core.contact_reporting = "all"
        return fn

    def add_joint_listener(self, fn: Listener[JointEvent]) -> Listener[JointEvent]:
        """Calls `fn` when a joint breaks."""
        self.core.add_joint_listener(self._wrap_listener(fn))
        return fn

    def remove_listener(self, fn: Listener[Any]) -> None:
        """Stops calling `fn`, whichever kinds of event it listens to."""
        self.core.remove_contact_listener(self._wrap_listener(fn))
        self.core.remove_trigger_listener(self._wrap_listener(fn))
        self.core.remove_joint_listener(self._wrap_listener(fn))

    def drain_events(self) -> list[Any]:
        """Takes and returns the logged events, oldest first. Contacts need reporting to be on."""
        return [to_2d(event, self._unit) for event in self.core.contact_log.drain()]

    def contacts_of(self, i: int) -> list[Contact]:
        """Returns where a body touches others, asleep or not."""
        with self._in_core() as core:
            return [contact_to_2d(contact, self._unit) for contact in core.contacts_of(i)]

    def bodies_in(self, area: int) -> list[int]:
        """Returns the rows that are in an area now, static and sleeping ones included."""
        with self._in_core() as core:
            return core.trigger_overlaps(area)

    def raycast(
        self,
        origin: Vec,
        direction: Vec,
        max_distance: float | None = None,
        *,
        skip: Iterable[int] = (),
        filter: model.CollisionFilter | None = None,
    ) -> RayHit | None:
        """Returns a ray's nearest hit, or None."""
        with self._in_core() as core:
            hit = raycast(core, *self._ray(origin, direction, max_distance), skip, filter)
        return to_2d(hit, self._unit)

    def bodies_along(
        self,
        origin: Vec,
        direction: Vec,
        max_distance: float | None = None,
        *,
        skip: Iterable[int] = (),
        filter: model.CollisionFilter | None = None,
    ) -> list[RayHit]:
        """Returns the first hit on each body that a ray passes through, nearest first."""
        with self._in_core() as core:
            hits = bodies_along(core, *self._ray(origin, direction, max_distance), skip, filter)
        return [to_2d(hit, self._unit) for hit in hits]

    def shape_cast(
        self,
        shape: Shape2D,
        origin: Vec,
        direction: Vec,
        max_distance: float,
        angle: float = 0.0,
        *,
        skip: Iterable[int] = (),
        filter: model.CollisionFilter | None = None,
    ) -> queries.ShapeHit | None:
        """Sweeps a shape along a line without turning it, and returns its first hit or None."""
        with self._in_core() as core:
            hit = queries.shape_cast(
                core,
                checked_shape(shape).solid(self._unit),
                *self._ray(origin, direction, max_distance),
                orientation=quat_of(angle),
                skip=skip,
                filter=filter,
            )
        return to_2d(hit, self._unit)

    def overlap_shape(
        self,
        shape: Shape2D,
        position: Vec,
        angle: float = 0.0,
        *,
        skip: Iterable[int] = (),
        filter: model.CollisionFilter | None = None,
        areas: bool = False,
    ) -> list[int]:
        """Returns the rows of the bodies that overlap a shape; with `areas`, of areas too."""
        solid = checked_shape(shape).solid(self._unit)
        at = to_3d("position", position, self._unit)
        with self._in_core() as core:
            return queries.overlap_shape(core, solid, at, quat_of(angle), skip, filter, areas)

    def overlap_point(
        self,
        point: Vec,
        *,
        skip: Iterable[int] = (),
        filter: model.CollisionFilter | None = None,
        areas: bool = False,
    ) -> list[int]:
        """Returns the rows of the bodies that contain a point; with `areas`, of areas too."""
        at = to_3d("point", point, self._unit)
        with self._in_core() as core:
            return queries.overlap_point(core, at, skip, filter, areas)

    def move_and_collide(
        self, i: int, velocity: Vec, dt: float = 1.0, **options: Any
    ) -> queries.ShapeHit | None:
        """Moves a kinematic body until something stops it, and returns that hit or None.

        `options` are those of `sliding.move_and_collide`.
        """
        with self._in_core() as core:
            hit = sliding.move_and_collide(
                core, i, to_3d("velocity", velocity, self._unit), dt, **self._sweep_options(options)
            )
        return to_2d(hit, self._unit)

    def move_and_slide(
        self, i: int, velocity: Vec, dt: float, *, up_direction: Vec | None = None, **options: Any
    ) -> sliding.Slide:
        """Moves a kinematic body as a character, sliding along what it meets.

        `options` are those of `sliding.move_and_slide`. Up is against gravity unless it is given.
        With neither, as in a game seen from above, every surface is a wall.
        """
        x, y = self.gravity
        up = to_3d("up_direction", (-x, -y) if up_direction is None else up_direction)
        with self._in_core() as core:
            slide = sliding.move_and_slide(
                core,
                i,
                to_3d("velocity", velocity, self._unit),
                dt,
                up_direction=up if any(up) else None,
                **self._sweep_options(options),
            )
        return to_2d(slide, self._unit)

    def _ray(self, origin: Vec, direction: Vec, reach: float | None) -> tuple[Vec, Vec, float]:
        metres = DEFAULT_RANGE
        if reach is not None:
            metres = checks.positive("max_distance", reach, infinite=True) / self._unit
        return to_3d("origin", origin, self._unit), to_3d("direction", direction), metres

    def _wrap_listener(self, fn: Listener[Any]) -> _Listener2D:
        return _Listener2D(checks.function("fn", fn), self._unit)

    def _sweep_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Returns a sweep's options in metres, with the one-way platforms added."""
        lengths = {
            name: checks.number(name, options[name], 0) / self._unit
            for name in _LENGTH_OPTIONS
            if name in options
        }
        return (
            options | lengths | {"one_way": {row: self._solid_side(row) for row in self._one_way}}
        )
