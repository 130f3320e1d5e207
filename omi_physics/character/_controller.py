"""The character controller, which decides a character's velocity. The core sweeps its capsule."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from .._core.api.geometry import Geometry
from .._core.game import characters
from .._geometry import core_shapes
from .._util import checks
from .._util.checks import Floats, Vec, Vec3, within
from ..model import ORIGIN
from ..world import PhysicsWorld
from ..world._participants import Rider
from ..world._stepping import LONGEST_STEP
from ._capabilities import CharacterCapabilities
from ._sensor import Sensor, capsule_shape
from ._solid import Motion, SolidBody

MODES = ("walk", "run", "sprint", "crouch")
_CEILING = 2  # the core's number for that kind of surface
_VOID_DEPTH = 10000.0  # how far down `suppressOverVoid` looks for ground, in m
_MIN_PUSH = 1e-3  # the speed, in m/s, below which a push is dropped
# The fractions of its height that are under water when it stops swimming, starts to, and floats.
_WADES, _SWIMS, _FLOATS = 0.6, 0.7, 0.8


class CharacterController(Rider):
    """A walking character. Call `update` once for each step of the world.

    `position` is the centre of its upright capsule, and Y is up. Static and kinematic bodies block
    and carry it, and dynamic ones pass through it. With `body=True` it has a sensor in the world,
    which enters triggers and has its contacts reported; the attribute `body` is then that sensor's
    row.

    With a `mass`, in kg, it is solid: dynamic bodies block and carry it too, and it pushes them and
    weighs on them. `body` is then the row of a dynamic body that stands for it.
    """

    TOUCH_SKIN = 0.02  # The distance, in m, within which a static body counts as touched.

    _STATE = (
        "caps", "gravity_mag", "position", "vy", "velocity", "grounded", "ground_normal",
        "crouching", "flying", "swimming", "buoyancy", "mode", "move_dir", "fly_dir", "push",
        "stuck", "body", "_last_position", "_ground_anchor", "_ground_velocity", "_walk_velocity",
        "_coyote", "_buffered", "_size", "_capsule", "_sensor", "_current")

    def __init__(
        self,
        world: PhysicsWorld,
        capabilities: CharacterCapabilities | None = None,
        position: Vec = (0, 0, 0),
        gravity: float = 9.81,
        body: bool = False,
        *,
        mass: float | None = None,
    ) -> None:
        start = checks.place("position", position)
        self.world = world
        self.caps = capabilities or CharacterCapabilities()
        self.gravity_mag = within("gravity", gravity)
        self.position: Floats = np.array(start)
        self.vy = 0.0  # m/s, upward
        self.velocity: Floats = np.zeros(3)  # of the last update; writing it does nothing
        self.grounded = False
        self.ground_normal: Floats | None = None
        self.crouching = False
        self.flying = False
        self.swimming = False
        self.buoyancy = 0.0
        self.mode = "walk"
        self.move_dir: Floats = np.zeros(3)
        self.fly_dir: Floats = np.zeros(3)
        self.push: Floats = np.zeros(3)  # the horizontal velocity left from impulses, in m/s
        self.stuck = False  # it overlaps something, and has no way out
        self._last_position = start  # to notice when the caller writes `position`
        self._ground_anchor: characters.GroundAnchor | None = None  # where it stands on a body
        self._ground_velocity = ORIGIN  # the velocity of the ground that it last stood on
        self._walk_velocity = ORIGIN  # its own velocity over that ground
        self._coyote = self._buffered = -1.0  # the seconds left of each
        self._size = (self.height, self.caps.radius)
        self._capsule = _capsule_geometry(*self._size)
        self._current = ORIGIN  # the velocity of the water that it swims in
        self._sensor: Sensor | None = None
        if mass is not None:
            self._sensor = SolidBody(world, self._size, start, checks.positive("mass", mass))
        elif body:
            self._sensor = Sensor(world, self._size, start)
        self.body = self._sensor.ref.index if self._sensor else None
        self._register(world)

    @property
    def height(self) -> float:
        """The capsule's present height from end to end, in m, standing or crouching."""
        caps = self.caps
        return max(caps.crouchHeight if self.crouching else caps.standHeight, 2 * caps.radius)

    def base(self) -> Floats:
        """Returns the lowest point of the capsule, between its feet."""
        return np.add(self.position, (0, -self.height / 2, 0))

    def eye(self) -> Floats:
        """Returns the position of its eye. Crouching lowers the eye as much as the head."""
        below_top = self.caps.standHeight - self.caps.eyeHeight
        return np.add(self.position, (0, self.height / 2 - below_top, 0))

    def speed(self) -> float:
        """Returns the speed, in m/s, at which it moves in its present mode."""
        caps = self.caps
        if self.flying:
            return caps.flySpeed
        if self.swimming:
            return caps.swimSpeed
        if self.crouching or self.mode == "crouch":
            return caps.crouchSpeed
        if self.mode == "walk":
            return caps.walkSpeed
        return caps.sprintSpeed if self.mode == "sprint" and caps.canSprint else caps.runSpeed

    def terminal_velocity(self) -> float:
        """Returns its greatest speed of falling, in m/s, which is infinite if it has no limit."""
        return self.caps.terminalVelocity or math.inf

    def set_move(self, direction: Vec, mode: str = "walk") -> None:
        """Sets the direction to move in, and the mode: walk, run, sprint or crouch.

        Only the horizontal heading of `direction` counts, and zero stops it. Both stay set until
        the next call.
        """
        checks.one_of("mode", mode, MODES)
        x, _, z = checks.place("direction", direction)
        self.move_dir, self.mode = np.array(_unit(x, 0.0, z)), mode

    def set_fly_move(self, direction: Vec) -> None:
        """Sets the direction to fly or swim in, in 3D. While it is zero, `set_move` steers."""
        self.fly_dir = np.array(_unit(*checks.place("direction", direction)))

    def set_fly(self, flying: bool) -> bool:
        """Starts or stops flying. Returns False if it cannot fly."""
        if flying and not self.caps.canFly:
            return False
        if flying and not self.flying:
            self._leave_ground()
            self.vy, self._ground_velocity = 0.0, ORIGIN
        self.flying = bool(flying)
        return True

    def set_swim(self, swimming: bool, buoyancy: float = 0.9) -> None:
        """Starts or stops swimming.

        `buoyancy` is the fraction of its weight that the water carries, so above 1 it floats up.
        """
        self.buoyancy = within("buoyancy", buoyancy) if swimming else 0.0
        self.swimming = bool(swimming)

    def set_crouch(self, crouch: bool) -> bool:
        """Crouches or stands up, keeping the feet in place.

        Returns False if it cannot crouch, or has no room to stand.
        """
        if bool(crouch) == self.crouching:
            return True
        if crouch and not self.caps.canCrouch:
            return False
        with self.world._internals.lock:
            if not crouch and not self._has_headroom():
                return False
            self.crouching = bool(crouch)
            self._resize()
            self._move_sensor(checks.place("velocity", self.velocity))
        return True

    def jump(self) -> bool:
        """Jumps if it can, and returns whether it did.

        If it is asked shortly before landing, it jumps when it lands.
        """
        caps = self.caps
        if not caps.canJump or self.flying or self.swimming:
            return False
        if not self.grounded and self._coyote < 0:
            self._buffered = caps.jumpBuffer
            return False
        lift = self._ground_velocity[1] if self.grounded else 0.0
        self.vy = lift + math.sqrt(2 * within("gravity", self.gravity_mag) * caps.jumpHeight)
        self._leave_ground()
        return True

    def apply_impulse(self, velocity: Vec) -> None:
        """Adds a velocity, in m/s, as from a jump pad. The ground slows the horizontal part."""
        x, y, z = checks.place("velocity", velocity)
        self.push = np.add(self.push, (x, 0, z))
        if y > 0 and self.grounded:
            self.vy = self._ground_velocity[1]
            self._leave_ground()
        self.vy += y

    def safe_bind(self, position: Vec, search: float = 4.0) -> bool:
        """Places it at rest near a position, clear of obstacles and down on the floor.

        It searches `search` metres up for room, and as far down for a floor. If there is no room,
        it is left at `position` with `stuck` set, and the result is False.
        """
        place, search = checks.place("position", position), within("search", search)
        with self.world._internals.lock:
            self._resize()
            spot = characters.find_placement(
                self.world._internals.engine, self._capsule, place, search, self.caps.maxSlope,
                self._solidity(),
            )
            self._leave_ground()
            self.vy, self.push, self.velocity = 0.0, np.zeros(3), np.zeros(3)
            self._ground_velocity = self._walk_velocity = ORIGIN
            self.stuck = spot is None
            self._arrive(*(spot or (place, None)))
            self._move_sensor(ORIGIN)
        return not self.stuck

    def remove(self) -> None:
        """Removes its body from the world. The character can go on walking without one."""
        sensor, self._sensor, self.body = self._sensor, None, None
        if sensor:
            with self.world._internals.lock:
                sensor.remove(self.world)

    def update(self, dt: float) -> None:
        """Moves the character for `dt` seconds."""
        if not 0 < dt <= LONGEST_STEP:
            within("dt", dt, 0, LONGEST_STEP)
            return
        world, caps = self.world, self.caps
        with world._internals.lock:
            self._resize()
            start = characters.checked_vector("position", self.position)
            if start != self._last_position:
                self._ground_anchor = None
            if caps.swimInWater:
                self._follow_water(start)
            if solid := self._solid():
                braced = caps.pushForce * dt / solid.mass if self.grounded else 0.0
                if knock := solid.knock(world, self._ground_velocity, braced):
                    self.push = np.array(knock)
            vx, rise, vz = self._advance_velocity(start, dt)
            listening = not solid and self._sensor is not None and world.contact_reporting != "off"
            position, moved, self.stuck, ground, blocks, touches = characters.move(
                world._internals.engine,
                self._capsule,
                start,
                self._ground_anchor,
                (vx * dt, rise * dt, vz * dt),
                self.flying,
                caps.maxSlope,
                caps.stepHeight,
                self.TOUCH_SKIN if listening else 0,
                solid.solidity() if solid else None,
            )
            arrival = vx, rise if self.flying or self.swimming else self.vy, vz
            for kind, normal, _ in blocks:
                self._stop_at(kind, normal)
            self._arrive(position, ground)
            if ground:
                velocity = moved[0] / dt + ground[1][0], ground[1][1], moved[2] / dt + ground[1][2]
            else:
                climb = moved[1] / dt if self.flying or self.swimming else self.vy
                velocity = moved[0] / dt, climb, moved[2] / dt
            if solid:
                solid.follow(world, self._motion(ground, blocks, velocity[1]), dt)
            self.velocity = np.array(velocity)
            self._update_jump_timers(dt)
            if not solid and self._move_sensor(velocity) and self._sensor:
                self._sensor.report(world, touches or {}, arrival)

    def _upright_shape(self) -> tuple[Geometry, Vec]:
        return self._capsule, self.position

    def _lift(self, displacement: Vec3) -> None:
        self.position = np.add(self.position, displacement)

    def _components(self) -> Iterable[object]:
        return filter(None, (self.caps, self._sensor))

    def _solid(self) -> SolidBody | None:
        """Returns its body if it is solid. A caller may have removed that."""
        if isinstance(self._sensor, SolidBody) and self.world.alive(self._sensor.ref):
            return self._sensor
        return None

    def _solidity(self) -> characters.Solidity | None:
        solid = self._solid()
        return solid.solidity() if solid else None

    def _motion(
        self, ground: characters.Ground | None, blocks: list[characters.Block], rise: float
    ) -> Motion:
        """Describes the update that has just moved it, for its solid body."""
        speed, carried = self.speed(), self._ground_velocity
        has_footing = ground or self.flying or self.swimming
        x, _, z = self._walk_velocity if has_footing else (self.move_dir * speed).tolist()
        push_x, _, push_z = self.push.tolist()
        return Motion(
            self._last_position, ground, blocks, (x, 0.0, z),
            (carried[0] + push_x, rise, carried[2] + push_z),
            characters.checked_vector("velocity", self.velocity),
            self.caps.pushForce if has_footing else 0.0, self.gravity_mag)

    def _follow_water(self, position: Vec3) -> None:
        """Starts or stops swimming by the depth of the water, which then carries it."""
        found = self.world.water_at(position)
        under = min(found.depth / self.height + 0.5, 1.0) if found else 0.0
        self.set_swim(under > (_WADES if self.swimming else _SWIMS), under / _FLOATS)
        self._current = checks.vector("current", found.velocity) if found else ORIGIN

    def _advance_velocity(self, position: Vec3, dt: float) -> Vec3:
        """Applies input, gravity and drag for `dt`, and returns the mean velocity over it."""
        caps, speed = self.caps, self.speed()
        vy = checks.number("vy", self.vy)
        x, y, z = characters.checked_vector("move_dir", self.move_dir)
        if self.flying or self.swimming:
            if any(aim := characters.checked_vector("fly_dir", self.fly_dir)):
                x, y, z = aim
            if not self.flying:
                sinking = self.gravity_mag * (1 - self.buoyancy)
                self.vy = (vy - sinking * dt) / (1 + caps.swimDrag * dt)
            else:
                self.vy = vy / (1 + caps.pushFriction * dt)
            self._walk_velocity, self._ground_velocity = (x * speed, 0.0, z * speed), ORIGIN
            push_x, push_z = self._damp_push(
                caps.pushFriction if self.flying else caps.swimDrag, dt
            )
            vx, vy, vz = x * speed + push_x, y * speed + self.vy, z * speed + push_z
            if caps.swimInWater and not self.flying:
                return vx + self._current[0], vy + self._current[1], vz + self._current[2]
            return vx, vy, vz

        self.vy = max(vy - self.gravity_mag * dt, -self.terminal_velocity())
        if self.grounded:
            self._walk_velocity = x * speed, 0.0, z * speed
            push_x, push_z = self._damp_push(caps.pushFriction, dt)
            return x * speed + push_x, (vy + self.vy) / 2, z * speed + push_z

        if caps.suppressOverVoid and self.vy < 0 and not characters.has_ground(
            self.world._internals.engine, self._capsule, position, _VOID_DEPTH, self._solidity()
        ):
            self.vy = vy = 0.0
        steered, kept = speed * caps.airControl, 1 - caps.airControl
        push_x, push_z = self._damp_push(0, dt)
        carried, rise = self._ground_velocity, (vy + self.vy) / 2
        if self._ground_anchor:  # it has only just jumped, and the ground itself moves it once more
            carried, rise = ORIGIN, rise - carried[1]
        return (
            x * steered + self._walk_velocity[0] * kept + carried[0] + push_x,
            rise,
            z * steered + self._walk_velocity[2] * kept + carried[2] + push_z,
        )

    def _damp_push(self, friction: float, dt: float) -> tuple[float, float]:
        """Damps `push`, and returns its X and Z. A push of v moves it v / friction at any `dt`."""
        x, _, z = characters.checked_vector("push", self.push)
        if friction and (x or z):
            left = 1 / (1 + friction * dt) if abs(x) + abs(z) > _MIN_PUSH else 0
            x, z = x * left, z * left
            self.push = np.array((x, 0.0, z))
        return x, z

    def _stop_at(self, kind: int, normal: Vec3) -> None:
        """Removes the velocity that goes into a ceiling or a wall."""
        if kind == _CEILING:
            self.vy = min(self.vy, 0.0)
        elif not self.grounded or self.push.any():
            wall = _unit(normal[0], 0.0, normal[2])
            self.push = np.array(_clip_to_wall(characters.checked_vector("push", self.push), wall))
            self._ground_velocity = _clip_to_wall(self._ground_velocity, wall)

    def _arrive(self, position: Vec3, ground: characters.Ground | None) -> None:
        """Stores the result of a move: the new position, and the ground under it if any."""
        self.position, self._last_position = np.array(position), position
        if ground:
            normal, self._ground_velocity, self._ground_anchor = ground
            self.grounded, self.ground_normal, self.vy = True, np.array(normal), 0.0
        else:
            if self.grounded:
                self.vy += self._ground_velocity[1]
            self.grounded, self.ground_normal, self._ground_anchor = False, None, None

    def _leave_ground(self) -> None:
        """Marks it as airborne. The ground anchor lasts one more update, as the ground may move."""
        self.grounded, self.ground_normal = False, None
        self._coyote = self._buffered = -1.0

    def _update_jump_timers(self, dt: float) -> None:
        """Runs the timers of coyote time and the jump buffer, and takes a buffered jump."""
        self._buffered -= dt
        self._coyote = self.caps.coyoteTime if self.grounded else self._coyote - dt
        if self.grounded and self._buffered >= 0:
            self.jump()

    def _push_out(self, position: Vec) -> tuple[Floats, bool]:
        """Returns where its capsule would be pushed to from a position, and whether it is stuck.

        It changes nothing. OpenGLContext calls it by this name, to choose where a walker starts.
        """
        with self.world._internals.lock:
            clear, _, stuck, *_ = characters.move(
                self.world._internals.engine, self._capsule, checks.place("position", position),
                None, ORIGIN, False, self.caps.maxSlope, 0.0, 0.0, self._solidity())
        return np.array(clear), stuck

    def _has_headroom(self) -> bool:
        caps = self.caps
        standing = max(caps.standHeight, 2 * caps.radius)
        x, y, z = checks.place("position", self.position)
        return characters.fits(
            self.world._internals.engine,
            _capsule_geometry(standing, caps.radius),
            (x, y + (standing - self.height) / 2, z),
            self._solidity(),
        )

    def _resize(self) -> None:
        """Updates the capsule after a crouch or a change of `caps`, keeping the feet in place."""
        size = (self.height, self.caps.radius)
        if size == self._size:
            return
        x, y, z = before = checks.place("position", self.position)
        after = x, y + (size[0] - self._size[0]) / 2, z
        if before == self._last_position:
            self._last_position = after
        self.position, self._size, self._capsule = np.array(after), size, _capsule_geometry(*size)
        if self._sensor and self.world.alive(self._sensor.ref):
            self._sensor.resize(self.world, size)

    def _move_sensor(self, velocity: Vec3) -> bool:
        """Moves the sensor, and returns whether there is one. A caller may have removed it."""
        if self._sensor and not self.world.alive(self._sensor.ref):
            self._sensor = self.body = None
        if isinstance(self._sensor, SolidBody):
            self._sensor.place(self.world, characters.checked_vector("position", self.position))
        elif self._sensor:
            characters.place_sensor(
                self.world._internals.engine,
                self._sensor.ref.index,
                characters.checked_vector("position", self.position),
                velocity,
            )
        return self._sensor is not None


def _capsule_geometry(height: float, radius: float) -> Geometry:
    return core_shapes.build_geometry(capsule_shape(height, radius))


def _unit(x: float, y: float, z: float) -> Vec3:
    length = math.sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length else ORIGIN


def _clip_to_wall(velocity: Vec3, wall: Vec3) -> Vec3:
    """Returns a velocity without the horizontal part that goes into a wall with this normal."""
    into = min(velocity[0] * wall[0] + velocity[2] * wall[2], 0.0)
    return velocity[0] - wall[0] * into, velocity[1], velocity[2] - wall[2] * into
