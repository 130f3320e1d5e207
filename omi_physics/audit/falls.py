"""Reports the holes, gaps in walls and open edges that the character or a prop can fall from."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import mathutil
from .._util.checks import Floats
from ..diagnostics import InputError, Severity
from ..model import CollisionFilter
from ..recording.annotations import Area
from ..scene.colliders import colliders_key, support_distances
from .findings import Finding
from .floor_plan import Capsule, FloorPlan, Mask
from .obstacles import UNFILTERED, Obstacles, spelled
from .openings import Gap, Hole, Openings, exact_clearance, likely_floors
from .walker import passage_width, walk

_FINEST = 1 / 10  # the narrowest crack that is looked for, over the character's radius
_WIDE = 0.6  # the same, for a hole that is reported even if nothing in the level fits it
_SMALLEST_FLOOR = 10.0  # its area, over the square of the character's radius
_SMALLEST_ROOM = 40.0  # the same, for a floor whose walls are checked when there is no start
_MOST_NAMES = 4  # of the bodies at a hole's rim
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class _Prop(NamedTuple):
    """A prop's size along its own axes."""

    thickness: float  # the least
    breadth: float  # the next
    row: int


class Falls:
    """The findings and the areas of one level's holes and gaps.

    `reached` has the nodes of the level's bare plan that the character comes to, if it has a start.
    """

    def __init__(self, obstacles: Obstacles, reached: Mask | None) -> None:
        self._obstacles, self._unit = obstacles, obstacles.capsule.radius
        self.findings: list[Finding] = []
        self.areas: list[Area] = []
        self._holes: list[Floats] = []
        self._gaps: list[tuple[Floats, float]] = []
        self._door_boxes = list(_door_boxes(obstacles))
        plan = obstacles.plan(obstacles.fixed)
        floors = likely_floors(plan, _SMALLEST_FLOOR * self._unit**2)
        rooms = likely_floors(plan, _SMALLEST_ROOM * self._unit**2) if reached is None else reached
        self.floors = floors = floors | rooms
        self._check_character(plan, floors, rooms)
        self._check_cracks(_smallest_prop(obstacles), plan, floors, rooms)

    def _check_character(self, plan: FloorPlan, floors: Mask, rooms: Mask) -> None:
        obstacles, openings = self._obstacles, Openings(plan, floors, self._unit)
        for hole in openings.holes():
            if clearance := exact_clearance(plan, hole, 2 * self._unit):
                self._add_hole(plan, openings, hole, clearance, "the character falls through it")
        obstacles.show(obstacles.fixed)
        explained = np.zeros(len(floors), bool)
        for gap in openings.gaps(rooms):
            explained[gap.path[-1]] = True
            points, nodes = plan.waypoints(gap.path, *plan.position[gap.path[[0, -1]]])
            door = self._door_on(points, self._unit)
            if door >= 0 and door not in obstacles.opened | obstacles.moved:
                continue
            width, place, sides = self._measure(plan, gap, UNFILTERED)
            firm = points[plan.on_floor[nodes]]
            if width < 2 * self._unit or len(firm) and not walk(obstacles, firm).arrives:
                continue
            if door >= 0:
                self.findings.append(obstacles.finding("open-edge", "info", (
                    f"the door {obstacles.name(door)} at {spelled(place)} leads out of the level: "
                    "there is no floor beyond it"), place, self._unit, (door,)))
            else:
                self._add_gap(width, place, sides, "the character", "error")
        edges = openings.edges(plan.without_ledges(rooms))
        near, _ = plan.backwards.search(np.flatnonzero(explained), plan.solid, 20 * self._unit)
        if len(edges := edges[np.isinf(near[edges])]):
            lowest = edges[np.argmin(plan.nodes["touch"][edges])]
            place = plan.position[lowest].copy()
            place[1] = plan.nodes["touch"][lowest]
            self.findings.append(obstacles.finding("open-edge", "info", (
                f"the level's outer edge has no wall, as at {spelled(place)}, so what goes over it "
                "falls"), place, self._unit, (int(plan.nodes["body"][lowest]),)))

    def _check_cracks(
        self, prop: _Prop | None, coarse: FloorPlan, floors: Mask, rooms: Mask
    ) -> None:
        """Looks for the holes, cracks and slits that are too narrow for the character."""
        obstacles, solids = self._obstacles, self._obstacles.solids
        wide = _WIDE * self._unit
        thickness, filter, name = wide, UNFILTERED, ""
        if prop:
            thickness = max(prop.thickness, _FINEST * self._unit)
            collider = obstacles.scene.spec.bodies[prop.row].colliders[0]
            filter = obstacles.world.filter_for(collider.filter)
            name = f"the prop {obstacles.name(prop.row)}"
        rows, least = obstacles.fixed | obstacles.doors, min(thickness, wide)
        ball = Capsule(least / 2, least, least / 4, coarse.capsule.slope)
        try:
            plan = FloorPlan(solids.triangles(rows, filter), ball, solids.low, solids.high,
                             coarse.cell)
        except InputError:
            self.findings.append(Finding("ground-skipped", "info", "", (
                f"the level is too large to search for cracks as thin as {least:.2f} m")))
            return
        nodes = np.flatnonzero(plan.on_floor)
        above = coarse.nodes_at(plan.position[nodes], self._unit)
        same = (above >= 0) & coarse.on_floor[above] & (
            np.abs(coarse.height_at(above, plan.position[nodes]) - plan.position[nodes, 1])
            < self._unit)
        # What lies under the character's floor, such as the hollow in a plinth, is not that floor.
        same &= plan.nodes["top"][nodes] - plan.position[nodes, 1] > 2 * self._unit - least
        floors, rooms = (plan.graph.flood(nodes[same & each[above]], plan.solid)
                         for each in (floors, rooms))
        openings = Openings(plan, floors, self._unit)
        known = plan.nodes_at(np.array(self._holes).reshape(-1, 3), 0)
        for hole in openings.holes():
            if np.isin(plan.nodes["column"][known], hole.nodes).any():
                continue
            if prop and (clearance := exact_clearance(plan, hole, thickness, prop.breadth)):
                self._add_hole(plan, openings, hole, clearance, f"{name} falls through it")
            elif clearance := exact_clearance(plan, hole, wide):
                self._add_hole(plan, openings, hole, clearance, (
                    "neither the character nor any prop of the level fits through it"), "warning")
        if not prop:
            return
        obstacles.show(rows)
        for gap in openings.gaps(rooms):
            points = plan.position[gap.path]
            if self._door_on(points, 2 * self._unit) >= 0 or any(
                    mathutil.length(points - place).min() < reach for place, reach in self._gaps):
                continue
            width, place, sides = self._measure(plan, gap, filter)
            if width >= prop.breadth:
                self._add_gap(width, place, sides, name, "warning")

    def _add_hole(
        self, plan: FloorPlan, openings: Openings, hole: Hole, clearance: float, effect: str,
        severity: Severity = "error",
    ) -> None:
        self._holes.append(hole.widest)
        obstacles, level = self._obstacles, hole.position[1]
        size = f"a hole of {hole.length:.1f} m by {hole.width:.1f} m"
        if clearance < max(hole.width / 2, 3 * self._unit):
            size = f"a gap {clearance:.2f} m wide and {hole.length:.1f} m long"
            if hole.length < 1.5 * clearance:
                size = f"a hole {clearance:.2f} m across"
        # The floor beside it says more about what is missing than a wall does.
        step, bounds = max(obstacles.capsule.step, self._unit), obstacles.solids.bounds
        rows = sorted(hole.rows, key=lambda row: row in bounds and bounds[row][1][1] > level + step)
        message = (f"the floor has {size} at {spelled(hole.position)}, next to "
                   f"{obstacles.name(rows[0])}; {effect}")
        self.findings.append(obstacles.finding(
            "floor-hole", severity, message, hole.position, hole.length / 2, rows[:_MOST_NAMES]))
        chosen = np.zeros(len(plan.solid), bool)
        chosen[hole.nodes] = True
        # A rim that is nearly level gives one flat patch, and not a terrace for each part of it.
        heights = np.where(np.abs(openings.heights - level) <= step, level, openings.heights)
        self.areas.append(Area("hole", plan.surface(chosen, heights)))

    def _add_gap(
        self, width: float, place: Floats, sides: tuple[int, ...], faller: str, severity: Severity
    ) -> None:
        self._gaps.append((place, width / 2 + 3 * self._unit))
        names = " and ".join(map(self._obstacles.name, dict.fromkeys(sides)))
        message = (f"the wall has a gap of {width:.2f} m at {spelled(place)}"
                   f"{f', by {names}' if sides else ''}; {faller} can leave the level through it")
        self.findings.append(
            self._obstacles.finding("wall-gap", severity, message, place, width / 2, sides))

    def _measure(
        self, plan: FloorPlan, gap: Gap, filter: CollisionFilter
    ) -> tuple[float, Floats, tuple[int, ...]]:
        """Returns a gap's width, its middle on the floor, and the bodies on each side."""
        points = plan.position[gap.path]
        points[:, 1] = plan.nodes["touch"][gap.path]
        lift, extent = plan.capsule.height / 2, float(mathutil.length(gap.across))
        stride = max(1, int(self._unit / 3 / plan.cell))
        width, middle, sides = passage_width(
            self._obstacles.world, points[::-stride] + (0, lift, 0), gap.across,
            plan.radius * 0.9, extent + 4 * self._unit, filter)
        if not sides:  # no two surfaces face each other across it
            return extent + 2 * plan.radius, points[0], ()
        return width, middle - (0, lift, 0), sides

    def _door_on(self, points: Floats, reach: float) -> int:
        """Returns the row of a door that is, or began, within `reach` of the points, or -1."""
        for row, low, high in self._door_boxes:
            if ((points >= low - reach) & (points <= high + reach)).all(axis=1).any():
                return row
        return -1


def _door_boxes(obstacles: Obstacles) -> Iterator[tuple[int, Floats, Floats]]:
    """Yields each door's row and bounding box, as it is and as it was before props swung it."""
    for row in sorted(obstacles.doors & obstacles.solids.bounds.keys()):
        yield row, *obstacles.solids.bounds[row]
        body = obstacles.scene.spec.bodies[row]
        reach = support_distances(body.colliders, [body.frame] * len(body.colliders), _AXES)
        yield row, -reach[3:], reach[:3]


def _smallest_prop(obstacles: Obstacles) -> _Prop | None:
    """Returns the thinnest loose prop, if it is thinner than the character."""
    bodies = obstacles.scene.spec.bodies
    kinds = {colliders_key(bodies[row].colliders): row for row in sorted(obstacles.loose)[::-1]}
    best = _Prop(2 * obstacles.capsule.radius, -math.inf, -1)
    for row in kinds.values():
        parts = bodies[row].colliders
        reach = support_distances(parts, [((0, 0, 0), (0, 0, 0, 1))] * len(parts), _AXES)
        thickness, breadth, _ = sorted((reach[:3] + reach[3:]).tolist())
        best = min(best, _Prop(thickness, breadth, row))
    return best if best.row >= 0 else None
