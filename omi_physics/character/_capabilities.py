"""The settings of a character."""

from __future__ import annotations

from dataclasses import dataclass

from .._util.checks import between, size
from .._util.schema import Tunable


@dataclass
class CharacterCapabilities(Tunable):
    """What a character can do. Speeds are in m/s and lengths in m. A change acts at once."""

    walkSpeed: float = 3.0
    runSpeed: float = 6.0
    sprintSpeed: float = 9.0
    crouchSpeed: float = 1.5
    canSprint: bool = True
    canCrouch: bool = True
    canJump: bool = True
    canFly: bool = True
    flySpeed: float = 8.0
    swimSpeed: float = 2.0
    swimDrag: float = 4.0  # The rate, in 1/s, at which water slows sinking, floating and pushes.
    jumpHeight: float = 1.2
    stepHeight: float = 0.35
    maxSlope: float = 50.0  # The steepest slope that it can stand on, in degrees.
    eyeHeight: float = 1.6  # The height of the eye above the feet, when standing.
    standHeight: float = 1.8
    crouchHeight: float = 1.0
    radius: float = 0.3
    airControl: float = 0.4  # The fraction of its speed in the air that follows `set_move`.
    pushFriction: float = 6.0  # The rate, in 1/s, at which the ground slows a push.
    terminalVelocity: float = 55.0  # Its greatest speed of falling; 0 for no limit.
    suppressOverVoid: bool = False  # Whether it hovers while there is nothing at all below it.
    coyoteTime: float = 0.12  # How long after leaving the ground it can still jump, in s.
    jumpBuffer: float = 0.12  # How long a jump that was asked for in the air is remembered, in s.
    pushForce: float = 400.0  # The most, in N, that a character with a mass pushes or resists with.
    swimInWater: bool = False  # Whether it swims by itself in the world's deep water.

    _rules = {
        "maxSlope": between(0, 90),
        "airControl": between(0, 1),
        "radius": size,
        "standHeight": size,
        "crouchHeight": size,
    }
