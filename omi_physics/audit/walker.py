"""Walks the real character controller along a route, and measures what stops it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._geometry.shape_types import operations
from .._interchange.frames import compose_frames
from .._util.checks import Floats
from ..character import CharacterCapabilities, CharacterController
from ..model import KINEMATIC, CollisionFilter, Shape
from ..queries import ShapeHit, shape_cast
from ..raycast import RayHit, raycast
from ..world import PhysicsWorld
from .floor_plan import FLAT
from .obstacles import UNFILTERED, Obstacles, spelled

_DT = 1 / 30  # s. In one update the character walks a third of its radius.
_PATIENCE = 12  # updates on the ground that may bring it no nearer
_LONGEST_FALL = 600  # updates
_UP = np.array((0.0, 1.0, 0.0))
_FAN = mathutil.quat_from_rotation_vector(np.outer(np.arange(16) * math.pi / 16, _UP))
# Sixteen level directions, in order round the circle.
COMPASS = mathutil.quat_rotate(
    mathutil.quat_from_rotation_vector(np.outer(np.arange(16) * math.pi / 8, _UP)), (1, 0, 0))


class Walk(NamedTuple):
    """How far the character came along some waypoints."""

    passed: int  # the number of waypoints that it reached
    trail: Floats  # where its feet were
    arrives: bool


class Blocker(NamedTuple):
    """What stops the character."""

    text: str  # a clause, with the place and the amount
    position: Floats
    rows: tuple[int, ...]


def walk(obstacles: Obstacles, waypoints: Floats) -> Walk:
    """Steers the controller from the first waypoint through the others, among the shown bodies."""
    radius, height, step, slope = obstacles.capsule
    walker = CharacterController(obstacles.world, CharacterCapabilities(
        radius=radius, standHeight=height, stepHeight=step, maxSlope=slope, airControl=1,
        walkSpeed=radius / 3 / _DT), gravity=9.81 * radius / 0.3)
    middle = np.array((0, height / 2, 0))
    walker.safe_bind(waypoints[0] + middle + _UP * radius / 10, search=radius)
    trail, heading = [(walker.position - middle).tolist()], (0.0, 0.0, 0.0)
    tolerance = max(step, radius) + radius  # of a waypoint's height
    for index, (x, y, z) in enumerate(waypoints.tolist()):
        nearest, waited, fallen = math.inf, 0, 0
        while True:
            dx, dy, dz = x - trail[-1][0], y - trail[-1][1], z - trail[-1][2]
            distance = math.hypot(dx, dz)
            near = distance <= radius / 2
            if near and abs(dy) <= tolerance and (walker.grounded or index + 1 < len(waypoints)):
                break
            if dy >= -tolerance or not (near or nearest <= radius / 2):
                heading = (dx, 0, dz)  # above its waypoint, it goes straight on over the edge
            if distance < nearest - radius / 30:
                nearest, waited = distance, 0
            waited, fallen = waited + walker.grounded, fallen + (not walker.grounded)
            if waited > _PATIENCE or fallen > _LONGEST_FALL or dy > tolerance + distance * 4:
                return Walk(index, np.array(trail), False)
            dropping = not walker.grounded and (near or nearest <= radius / 2)
            walker.set_move((0, 0, 0) if dropping and not fallen % 2 else heading)
            walker.update(_DT)
            trail.append((walker.position - middle).tolist())
    return Walk(len(waypoints), np.array(trail), True)


def passage_width(
    world: PhysicsWorld, points: Floats, across: Floats, probe: float, reach: float,
    filter: CollisionFilter = UNFILTERED,
) -> tuple[float, Floats, tuple[int, ...]]:
    """Returns the least level distance between two surfaces with one of the points between them.

    It sweeps a sphere of radius `probe` as far as `reach` each way, along `across` and in a fan of
    other directions. It also returns the middle of that distance and the two bodies.
    """
    ball = Shape.sphere(probe)
    best: tuple[float, Floats, tuple[int, ...]] = math.inf, points[0], ()
    fan = mathutil.quat_rotate(_FAN, across if across.any() else (1, 0, 0))
    for point in points:
        for direction in fan:
            if (a := shape_cast(world, ball, point, direction, reach, filter=filter)) and (
                    b := shape_cast(world, ball, point, -direction, reach, filter=filter)):
                width = float(mathutil.length(a.point - b.point))
                # Two walls that meet in a corner do not face each other.
                if width < best[0] and mathutil.dot(a.normal, b.normal) < -0.5:
                    best = width, (a.point + b.point) / 2, (a.body, b.body)
    return best


def find_blocker(obstacles: Obstacles, feet: Floats, toward: Floats) -> Blocker | None:
    """Measures what is in the character's way towards a point. None if it touches nothing."""
    world, (radius, height, step, slope) = obstacles.world, obstacles.capsule
    ahead = (toward - feet) * FLAT
    if not ahead.any():
        return None
    ahead /= mathutil.length(ahead)

    def sweep(tall: float) -> ShapeHit | None:
        body = Shape.capsule(tall - 2 * radius, radius)
        return shape_cast(world, body, feet + _UP * (tall / 2 + radius / 300), ahead, 2 * radius,
                          filter=UNFILTERED)

    def ray(origin: Floats, direction: Floats, reach: float) -> RayHit | None:
        return raycast(world, origin, direction, reach, filter=UNFILTERED)

    if not (hit := sweep(height)):
        return None
    row, place = hit.body, np.array((hit.point[0], feet[1], hit.point[2]))
    name, at = obstacles.name(row), f"at {spelled(place)}"
    if row in obstacles.shut:
        return Blocker(f"the door {name} {at} {obstacles.notes[row]}", place, (row,))
    if row in obstacles.welded:
        return Blocker(f"{name} {at} is held shut by its joint", place, (row,))
    if row in obstacles.heavy:
        text = f"{name} {at} is in the way, and at {obstacles.masses[row]:.4g} kg too heavy to push"
        jammed = [door for door in sorted(obstacles.shut) if name in obstacles.notes[door]]
        text += "".join(f"; the door {obstacles.name(door)} {obstacles.notes[door]}"
                        for door in jammed)
        return Blocker(text, place, (row, *jammed))
    low = sweep(2 * radius)
    if hit.point[1] > feet[1] + radius * 1.05 and (
            not low or low.distance > hit.distance + radius / 4):
        ball, under = Shape.sphere(radius / 4), place + _UP * radius
        above = [shape_cast(world, ball, under + ahead * radius * k / 2, _UP, height,
                            filter=UNFILTERED) for k in range(4)]
        room = min([each.point[1] for each in (hit, *above) if each]) - feet[1]
        return Blocker(f"the ceiling under {name} {at} is {room:.2f} m high, and the character "
                       f"{height:g} m", place, (row,))
    level = feet + _UP * max(hit.point[1] - feet[1], step + radius / 2)
    width, middle, sides = passage_width(
        world, level + np.outer(np.arange(5) * radius / 3, ahead), ahead, radius / 10,
        2 * radius)
    if radius / 2 < width < 2.02 * radius:
        middle = np.array((middle[0], feet[1], middle[2]))
        between = " and ".join(map(obstacles.name, dict.fromkeys(sides)))
        return Blocker(f"the passage by {between} at {spelled(middle)} is {width:.2f} m wide, and "
                       f"the character {2 * radius:g} m", middle, sides)
    beyond, top = place - hit.normal * FLAT * radius / 10, None
    for lift in (height, 2 * height, 4 * height):  # from above the obstacle, if there is room
        top = ray(beyond + _UP * lift, -_UP, lift + radius)
        if top and top.distance > 0 and top.point[1] > feet[1] + radius / 30:
            break
        top = None
    if top and top.normal[1] < obstacles.capsule.cosine and hit.normal[1] > 0.05:
        degrees = math.degrees(math.acos(top.normal[1]))
        return Blocker(f"the slope of {name} {at} is {degrees:.0f}°, and the character climbs "
                       f"{slope:g}°", place, (row,))
    if top and step < (rise := top.point[1] - feet[1]) <= height:
        return Blocker(f"the step up to {obstacles.name(top.body)} {at} is {rise:.2f} m high, and "
                       f"the character climbs {step:g} m", place, (top.body,))
    text = f"{name} {at} is in the way"
    if row in obstacles.solids.bounds:
        text += f", and rises {obstacles.solids.bounds[row][1][1] - feet[1]:.2f} m"
    if obstacles.scene.spec.bodies[row].kind == KINEMATIC:
        text += "; it is kinematic, but no animation takes it away"
    return Blocker(text, place, (row,))


def can_slide(obstacles: Obstacles, row: int, heading: Floats) -> bool:
    """Tells whether a prop that is not shown has room to move by the character's width.

    It is pushed along `heading` or to either side of it, lifted clear of the floor's bumps.
    """
    world, radius = obstacles.world, obstacles.capsule.radius
    frame = obstacles.homes[row] + _UP * radius / 6, world.orientation[row]
    parts = [(part.shape, *compose_frames(frame, (part.position, part.orientation)))
             for part in obstacles.scene.spec.bodies[row].colliders
             if not operations(part.shape).is_concave]
    ahead = mathutil.dot(COMPASS, heading) >= -0.3 * mathutil.length(heading)
    return any(
        not any(shape_cast(world, shape, position + direction * radius / 30, direction, 2 * radius,
                           orientation=orientation, filter=UNFILTERED)
                for shape, position, orientation in parts)
        for direction in COMPASS[ahead])


def find_gap(obstacles: Obstacles, start: Floats, end: Floats) -> Blocker | None:
    """Measures the first stretch of a straight line that has no floor within a step of it."""
    radius, _, step, _ = obstacles.capsule
    length, reach = float(mathutil.length((end - start) * FLAT)), max(step, radius) + radius
    if length:  # the character's axis may already be beyond the edge that it stands on
        margin = (end - start) * radius / 2 / length
        start, end, length = start - margin, end + margin, length + radius
    count = int(min(length / radius * 30, 2000)) + 2
    points = np.linspace(start, end, count)
    missing = np.array([not raycast(obstacles.world, point + _UP * reach, -_UP, 2 * reach,
                                    filter=UNFILTERED) for point in points] + [False])
    if not missing.any():
        return None
    first = int(np.argmax(missing))
    last = first + int(np.argmin(missing[first:]))
    width, place = (last - first) * length / (count - 1), points[(first + last - 1) // 2]
    return Blocker(f"there is a gap of {width:.2f} m in the floor at {spelled(place)}", place, ())
