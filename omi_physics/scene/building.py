"""Puts a layout into the engine."""

from __future__ import annotations

from typing import Any

from ..capability import OWN_ENGINE
from ..checks import FieldError
from ..diagnostics import InputError
from ..gravity import GravityVolume, TriggerRegion
from ..joints import SixAxisJoint
from ..model import Collider, Trigger
from ..world import PhysicsWorld
from ..world._bodies import Mould
from .layout import Layout, Part, figure, joined

_MOST_MOULDS = 1024  # kept at a time: where no two bodies are alike, they only take memory


def build_world(layout: Layout, engine: str = OWN_ENGINE) -> PhysicsWorld:
    """A world whose rows, materials, filters and joints have the layout's indices."""
    if engine == OWN_ENGINE:
        world = PhysicsWorld(gravity=layout.gravity)
    else:
        from ..engines import new_world

        world = new_world(engine, gravity=layout.gravity)
    for material in layout.materials:
        world.add_material(material)
    for filter_ in layout.filters:
        world.add_filter(filter_)
    _add_bodies(world, layout)
    for row, body in enumerate(layout.bodies):
        if body.parent >= 0 and layout.bodies[body.parent].moves:
            world.attach(row, body.parent)
    for link in layout.joints:
        joint = SixAxisJoint(link.a, link.b, link.joint, link.frame_a, link.frame_b, link.collide)
        try:
            world.add_joint_constraint(joint)
        except FieldError as error:
            raise _refusal(layout, link.node, "joint", error) from None
    for row, field in layout.volumes:
        try:
            world.add_gravity_volume(GravityVolume(field, TriggerRegion(row)))
        except FieldError as error:
            raise _refusal(layout, layout.bodies[row].node, "trigger", error) from None
    return world


def _add_bodies(world: PhysicsWorld, layout: Layout) -> None:
    shapes: dict[Any, int] = {}
    moulds: dict[Any, Mould] = {}

    def indices(parts: tuple[Part, ...]) -> tuple[int, ...]:
        """The shape, material and filter of a collider or trigger with these parts."""
        first = parts[0]
        plain = len(parts) == 1 and first.centered
        key = id(first.shape) if plain else figure(parts)
        if key not in shapes:
            shapes[key] = world.add_shape(joined(parts))
        return (shapes[key], first.material, first.filter) if plain else (shapes[key], -1, -1)

    for body in layout.bodies:
        try:
            solid = body.colliders and indices(body.colliders)
            sensing = body.triggers and indices(body.triggers)[::2]
            if (key := (id(body.motion), solid, sensing)) not in moulds:
                if len(moulds) == _MOST_MOULDS:
                    moulds.clear()
                if body.motion:
                    body.motion._recheck()  # reading assigns to fields
                collider = Collider(*solid) if solid else None
                trigger = Trigger(*sensing) if sensing else None
                moulds[key] = world._mould(body.motion, collider, trigger)
            world._cast(moulds[key], *body.frame, body.name)
        except FieldError as error:
            raise _refusal(layout, body.node, "motion", error) from None


def _refusal(layout: Layout, node: int, part: str, error: FieldError) -> InputError:
    """For a value that is valid in a file, but beyond what the engine can hold."""
    pointer = layout.reading.pointer(node, part, error.field) if node >= 0 else ""
    return InputError("invalid-value", str(error), pointer)
