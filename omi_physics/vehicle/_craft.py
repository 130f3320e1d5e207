"""A vehicle of wheels and thrusters, as the OMI extensions describe one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._core.game import crafts
from .._util.checks import FieldError, Vec
from ..model.vehicles import CraftPart, CraftWheel, HoverThruster, Thruster, VehicleBody
from ..world import PhysicsWorld
from ._base import Vehicle, is_nonzero_step
from ._car import SCRUB_RELAXATION
from ._car_parts import VehicleTuning


class Craft(Vehicle):
    """A vehicle as the OMI extensions describe it. Call `update(dt)` before each `world.step(dt)`.

    It keeps copies of `spec` and of the parts. With no `spec` it has no dampeners, and its parts
    follow only their own target ratios.
    """

    _STATE = ("spec", "wheels", "thrusters", "_last_load", "_anchors")
    _tyre_settings = (SCRUB_RELAXATION, VehicleTuning.ground_recovery, VehicleTuning.recovery_speed)

    def __init__(
        self,
        world: PhysicsWorld,
        body: int,
        spec: VehicleBody | None = None,
        parts: Iterable[CraftPart] = (),
    ) -> None:
        super().__init__(world, body)
        self._standalone = spec is None
        self.spec = replace(spec or VehicleBody(angularDampeners=False, linearDampeners=False))
        self.wheels: list[CraftWheel] = []
        self.thrusters: list[Thruster | HoverThruster] = []
        for part in parts:
            if isinstance(part, CraftWheel):
                world._internals.materials.check("physicsMaterial", part.physicsMaterial)
                self.wheels.append(replace(part))
            elif isinstance(part, Thruster | HoverThruster):
                self.thrusters.append(replace(part))
            else:
                raise FieldError("parts", f"must be wheels and thrusters, not {part!r}")
        self._register(world)

    def control(self, linear: Vec | None = None, angular: Vec | None = None) -> None:
        """Sets the activations that are given.

        A `linear` of (0, 0, 1) is full ahead, and an `angular` of (0, 1, 0) is hard left.
        """
        if linear is not None:
            self.spec.linearActivation = linear
        if angular is not None:
            self.spec.angularActivation = angular

    def update(self, dt: float) -> None:
        """Applies the forces of the wheels and thrusters for the coming step of `dt`."""
        if is_nonzero_step(dt):
            with self.world._internals.lock:
                self.world._internals.settings.apply()
                self._last_load = crafts.update(
                    self.world._internals.engine, self._row(), self, dt, self._last_load
                )

    def _user_of_material(self, index: int) -> str | None:
        if self.in_world and any(wheel.physicsMaterial == index for wheel in self.wheels):
            return f"a wheel of body {self.body}"
        return None

    def _components(self) -> Iterable[object]:
        return self.spec, *self.wheels, *self.thrusters
