"""Gives a world the options of a `SceneSpec`, and reads them back from it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._interchange.frames import compose_frames
from .._util.capability import OWN_ENGINE
from ..gravity import BoxRegion, GravityVolume, Region, SphereRegion, TriggerRegion
from ..model import DYNAMIC, IDENTITY, Gravity
from ..model.options import (
    CENTER_OF_MASS,
    NO_BODY_OPTIONS,
    NO_WORLD_OPTIONS,
    OVERLAP,
    BodyOptions,
    PairFriction,
    WorldOptions,
)
from ..world import PhysicsWorld
from ..world._body_records import BodyTuning
from .spec import BodySpec, SceneSpec

_NO_TUNING = BodyTuning()


def _settings(world: PhysicsWorld) -> Iterator[tuple[str, Any, str]]:
    """Yields each WorldOptions field that is an attribute, with its owner and its name there."""
    settings = world._internals.settings
    for option in fields(WorldOptions):
        name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", option.name)
        for owner in (settings, settings.solver):
            if name in vars(owner):
                yield option.name, owner, name


def apply_options(world: PhysicsWorld, spec: SceneSpec) -> None:
    """Applies the options of a spec and of its bodies, to a world that is otherwise complete."""
    for option, owner, name in _settings(world) if spec.options != NO_WORLD_OPTIONS else ():
        if (value := getattr(spec.options, option)) is not None:
            is_solver = owner is world._internals.settings.solver
            setattr(world.contact_solver if is_solver else world, name, value)
    for rule in spec.options.pairFriction:
        world.set_pair_friction(*rule.materials, rule.staticFriction, rule.dynamicFriction)
    if spec.options.water:
        world.set_water(spec.options.water)
    bodies = enumerate(spec.bodies)
    given = {row: body.options for row, body in bodies if body.options is not NO_BODY_OPTIONS}
    for row, options in given.items():
        _apply_to_body(world, row, options)
        if options.water and spec.bodies[row].triggers:
            world.set_water(options.water, row)
    world._internals.waters.settle()
    for row, options in given.items():  # last, as most changes wake bodies
        if options.asleep and spec.bodies[row].kind == DYNAMIC and world.engine == OWN_ENGINE:
            world.sleep(row)


def _apply_to_body(world: PhysicsWorld, row: int, options: BodyOptions) -> None:
    """Calls only the methods that are needed, as another engine refuses most of them."""
    if any(options.lockedTranslation + options.lockedRotation):
        world.set_locks(row, options.lockedTranslation, options.lockedRotation)
    if any(options.axisDamping):
        world.set_axis_damping(row, options.axisDamping)
    if options.dominance:
        world.set_dominance(row, options.dominance)
    if not options.continuous:
        world.set_continuous(row, False)
    if options.extraSubsteps:
        world.set_extra_substeps(row, options.extraSubsteps)
    thresholds = options.sleepLinearSpeed, options.sleepAngularSpeed, options.sleepTime
    if thresholds != (None, None, None):
        world.set_sleep(row, *thresholds)
    if any(options.force):
        world.set_force(row, options.force)
    if any(options.torque):
        world.set_torque(row, options.torque)


def world_options(world: PhysicsWorld) -> WorldOptions:
    """Returns a world's settings that are not those of a new one, its pair friction and sea."""
    changed = {
        option: getattr(owner, name)
        for (option, owner, name), (_, default, _) in zip(
            _settings(world), _settings(PhysicsWorld()), strict=True
        )
        if getattr(owner, name) != getattr(default, name)
    }
    solver = world._internals.settings.solver
    if vars(solver)["_has_threshold"]:  # it applies even at the default's value
        changed["restitutionThreshold"] = solver.restitution_threshold
    rules = world._internals.materials.pair_friction.items()
    frictions = tuple(PairFriction(k, *v) for k, v in rules)
    return WorldOptions(**changed, pairFriction=frictions, water=world.waters.get(None))


def body_options(world: PhysicsWorld) -> dict[int, BodyOptions]:
    """Returns the options of the bodies that have any, by row."""
    force, torque = np.array(world.force), np.array(world.torque)
    asleep = world.dynamic_mask() & ~np.array(world.awake)
    in_columns = (asleep | force.any(axis=1) | torque.any(axis=1)).tolist()
    found, waters = {}, world.waters
    for row, body in enumerate(world.bodies):
        if body and (in_columns[row] or body.sensor or body.tuning != _NO_TUNING or row in waters):
            tuning = body.tuning
            linear, angular, time = tuning.sleep or (None, None, None)
            found[row] = BodyOptions(
                sensor=body.sensor, lockedTranslation=tuning.locked_translation,
                lockedRotation=tuning.locked_rotation, axisDamping=tuning.axis_damping,
                dominance=tuning.dominance, continuous=tuning.continuous,
                extraSubsteps=tuning.extra_substeps, sleepLinearSpeed=linear,
                sleepAngularSpeed=angular, sleepTime=time, asleep=asleep[row], force=force[row],
                torque=torque[row], water=waters.get(row))
    return found


def wake_all(spec: SceneSpec) -> None:
    """Makes every body start awake, as an edit may have taken away what one rested on."""
    for row, body in enumerate(spec.bodies):
        if body.options.asleep:
            spec.bodies[row] = replace(body, options=body.options.replaced(asleep=False))


def can_bound_region(body: BodySpec, bodies: list[BodySpec]) -> bool:
    """Tells whether a body's trigger is fixed in the world, as its `gravityRegion` may require."""
    if body.options.gravityRegion == OVERLAP:
        return True
    carried = body.moves or (body.parent >= 0 and bodies[body.parent].moves)
    if carried or body.orientation != IDENTITY:
        return False
    kinds = [(part.shape.type, part.orientation) for part in body.triggers]
    return body.options.gravityRegion != CENTER_OF_MASS or kinds in (
        [("sphere", IDENTITY)], [("box", IDENTITY)])


def gravity_volume(spec: SceneSpec, row: int, field: Gravity) -> GravityVolume:
    """Makes the volume of the field on a body's trigger."""
    body = spec.bodies[row]
    if body.options.gravityRegion == OVERLAP or not can_bound_region(body, spec.bodies):
        return GravityVolume(field, TriggerRegion(row))
    region: Region | None = None
    if body.options.gravityRegion == CENTER_OF_MASS:
        (part,) = body.triggers
        center, _ = compose_frames(body.frame, (part.position, IDENTITY))
        is_box, half = part.shape.type == "box", np.divide(part.shape.size, 2)
        region = BoxRegion(center, half) if is_box else SphereRegion(center, part.shape.radius)
    return GravityVolume(replace(field, center=np.add(field.center, body.position)), region)
