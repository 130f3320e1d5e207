"""Sorts a level's bodies by what they do to a character: fixed, heavy, light, a door or a lift."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from .. import mathutil
from .._util.checks import Floats, Vec3
from ..diagnostics import Severity
from ..model import DYNAMIC, STATIC, CollisionFilter
from ..model.joints import locked_axes
from ..scene import Scene
from .findings import Finding
from .floor_plan import PLAN, Capsule, FloorPlan, Lift
from .solids import Solids

PUSHABLE = 40.0  # kg: the heaviest prop that the character pushes out of its way
_PUSH = 400.0  # N with which it pushes a door
_LEAST_PUSH = 3.0  # m/s² that even the heaviest door is given, as one that is free opens in time
_PUSH_STEPS = 90  # at 60 Hz
_OPEN = math.radians(60)  # a door that turns this far is out of the way
_POSES = 257  # at which an animation is sampled
UNFILTERED = CollisionFilter()  # the character's filter


class Obstacles:
    """The bodies of a level, as sets of rows. Making it opens the doors, and makes all static."""

    def __init__(self, scene: Scene, capsule: Capsule, places: Sequence[Floats]) -> None:
        self.scene, self.world, self.capsule = scene, scene.world, capsule
        world, bodies = scene.world, scene.spec.bodies
        records = world.bodies
        rows = [row for row, body in enumerate(bodies)
                if body.colliders and records[row] is not None and not body.options.sensor]
        self._lows, self._highs = np.array(world.aabb_min), np.array(world.aabb_max)
        self.masses = np.array(world.mass)
        props = {row for row in rows if bodies[row].kind == DYNAMIC}
        held, self.welded = self._jointed(props)
        self.doors = {row for row in held - self.welded
                      if self._highs[row, 1] - self._lows[row, 1] >= capsule.height / 2}
        self.loose = props - held
        movable = props - self.doors - self.welded
        self.light = {row for row in movable if self.masses[row] <= PUSHABLE}
        self.heavy = movable - self.light
        self.fixed = set(rows) - movable - self.doors
        self.notes: dict[int, str] = {}  # why a door stays shut
        self.opened: set[int] = set()  # the doors that get out of the way
        self.moved: set[int] = set()  # the others that open far enough to be tried
        self.lifts: list[Lift] = []
        for row in self.heavy:
            world.set_motion_type(row, STATIC)
        self._open_doors()
        self._follow_animation()
        self.shut = self.doors - self.opened
        for row in props - self.heavy:
            world.set_motion_type(row, STATIC)
        self.solids = Solids(scene, rows, places, 8 * capsule.radius)
        self._shown, self.homes = set(rows), np.array(world.position)
        self._plans: dict[tuple[frozenset[int], Capsule], FloorPlan] = {}

    def plan(self, rows: Collection[int], capsule: Capsule | None = None) -> FloorPlan:
        """Returns the plan among these bodies, for the character or for another capsule."""
        key = frozenset(rows), capsule or self.capsule
        if key not in self._plans:
            self._plans[key] = FloorPlan(
                self.solids.triangles(rows, UNFILTERED), key[1], self.solids.low, self.solids.high,
                self.capsule.radius / 3, self.lifts)
        return self._plans[key]

    def show(self, rows: set[int]) -> None:
        """Leaves only these bodies in the level, for queries. The rest wait far above it."""
        away = (0, 2 * (self.solids.high[1] - self.solids.low[1]) + 1000, 0)
        for row in sorted(rows ^ self._shown):
            self.world.place_body(row, self.homes[row] + (0 if row in rows else away))
        self._shown = set(rows)

    def name(self, row: int) -> str:
        """Returns a body's name in quotes, for a message."""
        return repr(self.scene.names[row])

    def finding(
        self, code: str, severity: Severity, message: str, position: Floats, radius: float,
        rows: Sequence[int] = (),
    ) -> Finding:
        """Makes a finding that points at the first of its bodies."""
        spec, rows = self.scene.spec, [row for row in dict.fromkeys(rows) if row >= 0]
        pointer = spec.source.pointer(spec.bodies[rows[0]]) if rows else ""
        names = tuple(self.scene.names[row] for row in rows)
        return Finding(code, severity, pointer, message, rounded(position, 3),
                       round(float(radius), 3), names)

    def _jointed(self, props: set[int]) -> tuple[set[int], set[int]]:
        """Returns the props that are jointed to something that is no prop, and those welded so."""
        held: set[int] = set()
        welds: dict[int, set[int]] = {}
        joints = [each for each in self.scene.spec.joints
                  if self.scene.joints[each.name]._world() is not None]  # those that still hold
        for joint in joints:
            for own, other in ((joint.a, joint.b), (joint.b, joint.a)):
                if own in props and len(locked_axes(joint.definition)) == 6:
                    welds.setdefault(other if other in props else -1, set()).add(own)
                if own in props and other not in props:
                    held.add(own)
        welded, pending = set(), [-1]
        while pending:
            found = welds.pop(pending.pop(), set())
            welded |= found
            pending += found
        held |= {own for joint in joints
                 for own, other in ((joint.a, joint.b), (joint.b, joint.a))
                 if own in props and other in welded}
        return held | welded, welded

    def _open_doors(self) -> None:
        """Pushes each door every way in turn, and leaves it where it went farthest.

        A door that gets out of the way is put back, and listed in `opened`.
        """
        world, pending = self.world, sorted(self.doors)
        if not pending:
            return
        saved = world.snapshot()
        homes = {row: (world.center_of_mass(row), np.array(world.orientation[row]))
                 for row in pending}
        best: dict[int, tuple[float, Floats, Floats]] = {}
        jams: dict[int, set[int]] = {row: set() for row in pending}
        for direction in np.vstack([np.eye(3), -np.eye(3)])[[2, 5, 0, 3, 1, 4]]:
            for _ in range(_PUSH_STEPS if pending else 0):
                for row in pending:
                    force = max(_PUSH, _LEAST_PUSH * min(self.masses[row], 1e6))
                    world.apply_force(row, direction * force, local=True)
                world.step(1 / 60)
            for row in pending:
                center, orientation = homes[row]
                travel = float(mathutil.length(world.center_of_mass(row) - center))
                turn = mathutil.quat_mul(world.orientation[row],
                                         mathutil.quat_conjugate(orientation))
                angle = float(mathutil.length(mathutil.rotation_vector(turn)))
                if angle >= _OPEN or travel >= (self._highs - self._lows)[row].max():
                    self.opened.add(row)
                jams[row] |= {each.other for each in world.contacts_of(row)}
                if row not in best or travel > best[row][0]:
                    best[row] = (travel, np.array(world.position[row]),
                                 np.array(world.orientation[row]))
                    self.notes[row] = (f"opens only {math.degrees(angle):.0f}°" if angle > 0.01
                                       else f"moves only {travel:.2f} m")
            pending = [row for row in pending if row not in self.opened]
            world.restore(saved)
        for row in pending:
            travel, position, orientation = best[row]
            world.place_body(row, position, orientation)
            if travel >= 2 * self.capsule.radius:
                self.moved.add(row)
            if props := sorted(jams[row] & (self.heavy | self.light)):
                self.notes[row] += f", as {' and '.join(map(self.name, props[:2]))} jam"
                self.notes[row] += "s it" if len(props) == 1 else " it"

    def _follow_animation(self) -> None:
        """Sorts the animated bodies: one that is flat and wide is a lift, and any other a door."""
        animation, world = self.scene.animation, self.world
        if not animation.rows:
            return
        positions, orientations = animation.poses(np.linspace(0, animation.end, _POSES))
        for column, row in enumerate(animation.rows):
            if row not in self.fixed:
                continue
            way, size = positions[:, column], self._highs[row] - self._lows[row]
            turned = np.abs((orientations[:, column] * orientations[0, column]).sum(axis=1)).min()
            travel = float(mathutil.length(np.ptp(way, axis=0)))
            shifts = np.roll(way, -int(np.argmin(way[:, 1])), axis=0) - world.position[row]
            if size[PLAN].min() >= 2 * self.capsule.radius and (
                    size[1] < self.capsule.height or np.ptp(way[:, 1]) > travel / 2):
                if travel > self.capsule.step:
                    lows, highs = self._lows[row] + shifts, self._highs[row] + shifts
                    self.lifts.append(Lift(row, lows, highs))
                    world.place_body(row, world.position[row] + shifts[0])
            elif travel >= 2 * self.capsule.radius or turned <= mathutil.cos(_OPEN / 2):
                world.place_body(row, way[0], orientations[0, column])
                self.fixed.remove(row)
                self.doors.add(row)
                self.opened.add(row)


def rounded(point: Floats, digits: int = 2) -> Vec3:
    """Rounds a point for a finding, with no negative zero."""
    x, y, z = (np.round(point, digits) + 0.0).tolist()
    return x, y, z


def spelled(point: Floats) -> str:
    """Writes a point for a message."""
    return f"({', '.join(f'{each:.10g}' for each in rounded(point))})"
