"""The optional features of a physics engine."""

from __future__ import annotations

from enum import StrEnum

OWN_ENGINE = "omi"  # the name of the built-in engine


class Capability(StrEnum):
    """A feature that an engine may lack. docs/engines.md says what then happens to a scene."""

    GRAVITY_VOLUMES = "gravity-volumes"  # gravity that varies from place to place
    QUADRATIC_DRAG = "quadratic-drag"
    STATIC_FRICTION = "static-friction"  # a static coefficient that differs from the dynamic one
    TAPERED_SHAPES = "tapered-shapes"  # capsules and cylinders with two radii, other than cones
    SOFT_LIMITS = "soft-limits"  # a spring that acts only outside a joint's range
    LEAST_DISTANCE = "least-distance"  # a joint that keeps two points a minimum distance apart
    LEAST_ANGLE = "least-angle"  # a cone that keeps two axes a minimum angle apart
    TOTAL_ANGLE = "total-angle"  # a limit on all three angular axes together
    WHOLE_TURNS = "whole-turns"  # joint limits and targets beyond half a turn
    COUPLINGS = "couplings"  # joints that are tied together by a ratio
    FRICTION_IMPULSE = "friction-impulse"  # contact events report the friction impulse
    SWEPT_TRIGGERS = "swept-triggers"  # a body that crosses a trigger within one step is reported
    DETERMINISTIC = "deterministic"  # results have the same bits on every machine
    WATER = "water"
    VEHICLES = "vehicles"
    FULL_API = "full-api"  # snapshots, pair rules, sensors and the rest of PhysicsWorld
