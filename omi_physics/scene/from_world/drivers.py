"""Describes what drives a world from outside: vehicles, and Python code that no file can hold."""

from __future__ import annotations

from dataclasses import replace

from ...model.vehicles import CraftPart, CraftWheel, VehicleBody
from ...vehicle import Craft
from ...world import PhysicsWorld
from ...world._participants import participants_of
from ..origin import Origin
from ..spec import SceneSpec, VehicleSpec

_NO_CONTROLS = VehicleBody(angularDampeners=False, linearDampeners=False)  # of a Craft given none


def add_drivers(
    spec: SceneSpec, world: PhysicsWorld, origin: Origin, rows: dict[int, int]
) -> list[str]:
    """Adds the vehicles that OMI can describe. Returns a loss for each other thing."""
    losses, crafts = [], dict[int, VehicleSpec]()
    for each in participants_of(world):
        if not getattr(each, "in_world", True):
            continue
        if not isinstance(each, Craft) or rows[each.body] in crafts:
            losses.append(f"a {type(each).__name__} is Python code, and is not saved")
            continue
        row, parts = rows[each.body], [*each.wheels, *each.thrusters]
        controls = None if each._standalone and each.spec == _NO_CONTROLS else replace(each.spec)
        crafts[row] = VehicleSpec(controls, [replace(part) for part in parts], [-1] * len(parts))
        if any(map(_is_under_way, parts)) or (each._standalone and controls):
            name = repr(spec.bodies[row].name or row)
            losses.append(f"vehicle {name}: its present steering and thrust are not saved")
    # A world that has outlived its scene, or is a copy, has the file's vehicles but no Craft.
    loaded = origin.spec.vehicles.items()
    spec.vehicles = {rows[r]: v for r, v in loaded if r in rows and origin.body(world, r)} | crafts

    hooks = world._internals.hooks
    filter = hooks.contact_filter or hooks.platform_filter
    for name, hook in (("pair rule", hooks.pair_rule), ("contact filter", filter)):
        if hook:
            losses.append(f"the {name} is a Python function, and is not saved")
    if world._internals.gravity_volumes.has_custom_regions():
        losses.append("a gravity volume whose region is Python code is not saved")
    if world._internals.forces.pending:
        losses.append("forces that were applied for the next step only are not saved")
    return losses


def _is_under_way(part: CraftPart) -> bool:
    """Tells whether something that changes at a limited rate has left its starting value."""
    if isinstance(part, CraftWheel):
        is_steered = part.steering and part.steeringChangeRate >= 0
        return bool(is_steered or (part.force and part.propulsionForceChangeRate >= 0))
    is_aimed = tuple(part.gimbal) != replace(part).gimbal and part.gimbalChangeRate >= 0
    return is_aimed or bool(part.output and part._thrust_settings()[2] >= 0)
