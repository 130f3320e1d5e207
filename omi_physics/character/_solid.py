"""The dynamic body of a character that has a mass, and what it exchanges with other bodies."""

from __future__ import annotations

import math
from typing import NamedTuple

from .. import model
from .._core.game import characters, solid_characters
from .._util.checks import Vec3
from ..model import ORIGIN
from ..world import PhysicsWorld
from ._sensor import Sensor

# A body is debris, which a character passes through, if it is under both of these.
_DEBRIS_SIZE = 0.25  # its outer radius over the character's radius
_DEBRIS_MASS = 0.02  # its mass over the character's
_GRIP = 2.0  # the coefficient of friction of its feet on a dynamic body


class Motion(NamedTuple):
    """What a character did in an update, and what it was trying to do."""

    position: Vec3
    ground: characters.Ground | None
    blocks: list[characters.Block]
    wish: Vec3  # m/s, its own velocity, had nothing been in the way
    drift: Vec3  # m/s that it has from its ground, from impulses and from falling
    before: Vec3  # m/s, its velocity in the update before
    force: float  # N, the most that it can push with
    gravity: float  # m/s²


def _material(world: PhysicsWorld, grips: bool) -> int:
    """Returns the material that stands on a dynamic body, or the one that slides along things."""
    friction, rule = (_GRIP, model.MAXIMUM) if grips else (0, model.MINIMUM)
    index = world._internals.materials.intern(
        ("character", grips), lambda: model.Material(friction, friction, 0, rule, model.MINIMUM))
    solid_characters.insist_on_minimum(world._internals.engine, index, not grips)
    return index


class SolidBody(Sensor):
    """A character's body, as a dynamic capsule that stays upright and has no gravity of its own."""

    _EXTRA = 1.1 * characters.SKIN  # it touches what the character does, and barely overlaps it

    def __init__(
        self, world: PhysicsWorld, size: tuple[float, float], position: Vec3, mass: float
    ) -> None:
        self.mass, self._radius = mass, size[1]
        self._grips = False
        self._standing_on = -1  # the row of a dynamic body
        # While it pushes: its speed and its force in that direction, as the last step began.
        self._pushing: tuple[float, float] | None = None
        self._velocity: Vec3 = ORIGIN  # after the last step
        self._pressing: list[tuple[int, Vec3]] = []  # what it met then, other than its ground
        super().__init__(world, size, position)

    def _add_body(self, world: PhysicsWorld, shape: int, position: Vec3) -> int:
        motion = model.Motion(mass=self.mass, gravityFactor=0)
        row = world.add_body(motion, model.Collider(shape, _material(world, False)),
                             position=position)
        world._internals.write("linear_damping", row, 0.0)
        world.set_locks(row, rotation=(True, True, True))
        return row

    def resize(self, world: PhysicsWorld, size: tuple[float, float]) -> None:
        super().resize(world, size)
        self._radius = size[1]

    def solidity(self) -> characters.Solidity:
        """Returns its row, and the outer radius and the mass under which a body is debris."""
        return self.ref.index, _DEBRIS_SIZE * self._radius, _DEBRIS_MASS * self.mass

    def knock(self, world: PhysicsWorld, ground: Vec3, braced: float) -> Vec3 | None:
        """Reads the last step. If a body hit it, returns its horizontal velocity over `ground`.

        That is less the speed `braced`, which the character can stop in one step.
        """
        self._velocity, met = solid_characters.contacts(world._internals.engine, self.ref.index)
        self._pressing = [each for each in met if each[0] != self._standing_on]
        if self._pushing or not self._pressing:
            return None
        x, z = self._velocity[0] - ground[0], self._velocity[2] - ground[2]
        speed = math.sqrt(x * x + z * z)
        left = 1 - braced / speed if speed > braced else 0.0
        return x * left, 0.0, z * left

    def place(self, world: PhysicsWorld, position: Vec3) -> None:
        """Puts it at rest at a position."""
        self._pushing, self._standing_on = None, -1
        solid_characters.drive(world._internals.engine, self.ref.index, position, ORIGIN, False,
                               ORIGIN, 0.0, -1, ORIGIN, 1.0, self.solidity()[1:])

    def follow(self, world: PhysicsWorld, motion: Motion, dt: float) -> None:
        """Puts it where the character is, and loads it with its weight and its push for `dt`."""
        support, feet = -1, ORIGIN
        if motion.ground:
            row, _, _, point = motion.ground[2]
            if world._internals.body(row).motion.type == model.DYNAMIC:
                support, feet = row, point
        vx, vy, vz = motion.drift
        lands = support >= 0 and self._standing_on < 0
        if lands:  # with the speed of its fall, unless it has struck the body already
            vy = min(vy, self._velocity[1])
        push = ORIGIN
        if direction := self._direction(motion, support):
            x, z = direction
            speed, force = self._press(motion, x, z, dt)
            gain = speed - (vx * x + vz * z)
            vx, vz, push = vx + x * gain, vz + z * gain, (x * force, 0.0, z * force)
        else:
            self._pushing = None
        # Its feet hold it on a dynamic body, unless that would take up the push.
        if (grips := support >= 0 and not direction) != self._grips:
            world.set_material(self.ref.index, _material(world, grips))
        is_idle = bool(motion.ground) and support == self._standing_on and not any(motion.wish)
        is_idle &= not (self._pressing and support < 0 and any(self._velocity))
        self._grips, self._standing_on = grips, support
        solid_characters.drive(
            world._internals.engine, self.ref.index, motion.position, (vx, vy, vz), is_idle, push,
            self.mass * motion.gravity if support >= 0 else 0.0, support, feet, dt,
            self.solidity()[1:])

    def _direction(self, motion: Motion, support: int) -> tuple[float, float] | None:
        """Returns the X and Z of the direction in which it presses on dynamic bodies, if any."""
        normals = [normal for _, normal, body in motion.blocks if body not in (-1, support)]
        if not normals and self._pushing:  # what it pushes keeps just ahead of it
            normals = [normal for _, normal in self._pressing]
        wish_x, _, wish_z = motion.wish
        against = [normal for normal in normals if normal[0] * wish_x + normal[2] * wish_z < 0]
        x, z = -sum(normal[0] for normal in against), -sum(normal[2] for normal in against)
        length = math.sqrt(x * x + z * z)
        return (x / length, z / length) if length else None

    def _press(self, motion: Motion, x: float, z: float, dt: float) -> tuple[float, float]:
        """Returns its speed along a direction, and the force that would bring that to its wish.

        It arrives with the speed that it had, so a push begins as an inelastic collision.
        """
        wanted = (motion.wish[0] + motion.drift[0]) * x + (motion.wish[2] + motion.drift[2]) * z
        if self._pushing:
            speed = self._velocity[0] * x + self._velocity[2] * z
            last_speed, last_force = self._pushing
            resistance = last_force - self.mass * (speed - last_speed) / dt
        else:
            speed, resistance = min(motion.before[0] * x + motion.before[2] * z, wanted), 0.0
        force = min(max(resistance + self.mass * (wanted - speed) / dt, 0.0), motion.force)
        self._pushing = speed, force
        return speed, force
