"""The calls of PhysicsWorld that would answer for a core that is never stepped are refused."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar

from ..diagnostics import InputError
from ..world import PhysicsWorld

World = TypeVar("World", bound=PhysicsWorld)

# What is right on any engine as it is inherited.
_INHERITED = """
    add_shape add_material add_filter add_joint add_body add_bodies add_joint_constraint
    add_gravity_volume remove_joint_constraint joint_constraints material_for filter_for
    body_count live_body_count ref alive handle_of is_sensor mass_properties dynamic_mask
    aabb_min aabb_max overlaps trigger_overlaps prev_position prev_orientation
    position orientation linear_velocity angular_velocity force torque gravity_factor
    linear_damping angular_damping quadratic_drag motion_type mass inv_mass inv_inertia
    collider_shape collider_material collider_filter trigger_shape trigger_filter
    place_body move_kinematic apply_impulse apply_angular_impulse apply_force apply_torque
    apply_acceleration set_force set_torque threads engine
    contact_reporting report_contacts reports_pair report_contact_events add_contact_listener
    remove_contact_listener add_trigger_listener remove_trigger_listener
    gravity shapes materials filters joints bodies center_of_mass velocity_at record advance
    accuracy_limits clear_accuracy_limits
"""


def refusing_the_rest(kind: type[World]) -> type[World]:
    for name in {*dir(PhysicsWorld)} - {*vars(kind), *_INHERITED.split()}:
        if not name.startswith("_"):
            setattr(kind, name, _refusal(name))
    return kind


def _refusal(name: str) -> property:
    def refuse(world: PhysicsWorld, *_: Any) -> NoReturn:
        raise InputError("engine-cannot", f"engine {world.engine!r} has no {name}; use the default")

    return property(refuse, refuse)
