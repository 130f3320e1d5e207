"""Finds the character's routes to its goals, what blocks the others, and the pits on the way."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.checks import Floats
from ..diagnostics import InputError
from ..model import Shape
from ..queries import overlap_shape
from ..recording.annotations import Route
from .barriers import Crossing, find_crossing
from .findings import Finding
from .floor_plan import FLAT, Capsule, Mask, Nodes, groups_of, path_to
from .obstacles import UNFILTERED, Obstacles, spelled
from .places import Footing, Place, find_footing
from .walker import COMPASS, Blocker, Walk, can_slide, find_blocker, find_gap, walk

_MOST_TRIES = 16  # routes to one goal that the controller may refute
_APPROACH = 12  # nodes of the way to a pit's rim, along which the controller walks into it
_REFUTED = 1e4  # the factor on the cost of a place where the controller stopped
_SAMPLES = 1000  # of each of two floors, among which their nearest points are first looked for


class Attempt(NamedTuple):
    """A walk along a path of a plan."""

    trail: Floats
    toward: Floats | None = None  # where it was going when it stopped; None if it arrived
    node: int = -1  # the node that it did not reach


class Reach:
    """Where a capsule comes to from the start, among some of the level's bodies."""

    def __init__(
        self, obstacles: Obstacles, rows: set[int], start: Place, capsule: Capsule | None = None
    ) -> None:
        self.obstacles, self.rows, self.start = obstacles, rows, start
        self.plan = plan = obstacles.plan(rows, capsule)
        self.footing = self.footing_of(start)
        self.source = self.footing.nodes[:1]
        self.reached = plan.graph.flood(self.source, plan.solid)
        self._costs: Floats | None = None
        self._search: tuple[Floats, NDArray[np.int32]] | None = None

    def footing_of(self, place: Place) -> Footing:
        """Returns the nodes that count as a place."""
        self.obstacles.show(self.rows)
        return find_footing(self.obstacles, self.plan, place)

    def path(self, ends: Nodes) -> Nodes | None:
        """Returns the cheapest path to any of some nodes, or None if there is none."""
        if not self.reached[ends].any():
            return None
        if self._search is None:
            costs = self.plan.costs if self._costs is None else self._costs
            self._search = self.plan.graph.search(self.source, self.plan.solid, costs=costs)
        distances, parents = self._search
        return path_to(int(ends[np.argmin(distances[ends])]), parents)

    def points(self, path: Nodes, end: Floats) -> tuple[Floats, Nodes]:
        """Returns the waypoints of a path that leads towards `end`, and the node of each."""
        return self.plan.waypoints(path, np.array(self.start.position), end)

    def follow(self, path: Nodes, end: Floats) -> Attempt:
        """Walks the controller along a path. It is put on and off each lift."""
        self.obstacles.show(self.rows)
        points, nodes = self.points(path, end)
        pairs = zip(nodes.tolist(), nodes[1:].tolist(), strict=False)
        cuts = [index + 1 for index, pair in enumerate(pairs) if pair in self.plan.rides]
        trails = []
        for leg in np.split(np.arange(len(nodes)), cuts):
            firm = np.flatnonzero(self.plan.on_floor[nodes[leg]])
            if not len(firm):
                continue
            leg = leg[firm[0] : firm[-1] + 1]
            done = walk(self.obstacles, points[leg])
            trails.append(done.trail)
            if not done.arrives:
                stop = leg[done.passed]
                return Attempt(np.vstack(trails), points[stop], int(nodes[stop]))
        return Attempt(np.vstack(trails or [points]))

    def confirm(self, ends: Nodes, end: Floats) -> Attempt | None:
        """Walks to any of some nodes, and tries other ways while the controller refutes them.

        Returns the walk that arrived, else the first that did not, or None if there is no path.
        """
        first = None
        for _ in range(_MOST_TRIES):
            if (path := self.path(ends)) is None:
                break
            attempt = self.follow(path, end)
            if attempt.toward is None:
                return attempt
            first = first or attempt
            self._costs = costs = self.plan.costs.copy() if self._costs is None else self._costs
            if costs[attempt.node] >= _REFUTED:
                break
            radius = self.plan.capsule.radius
            near = self.plan.standing_near(attempt.toward, attempt.toward, 2 * radius)
            costs[near[np.abs(self.plan.position[near, 1] - attempt.toward[1]) < radius]] = _REFUTED
            costs[attempt.node], self._search = _REFUTED, None
        return first

    def walkable(self) -> Mask:
        """Returns the nodes that it reaches, less those that lie beyond a refuted place."""
        if self._costs is None:
            return self.reached
        return self.plan.graph.flood(self.source, self.plan.solid & (self._costs < _REFUTED))


class Routes:
    """The walks of one character from its start."""

    def __init__(self, obstacles: Obstacles, start: Place) -> None:
        self._obstacles, self._start = obstacles, start
        self._abler: dict[Capsule, Reach] = {}
        self.bare = Reach(obstacles, obstacles.fixed, start)  # with no props and no doors
        self.pushing = Reach(obstacles, obstacles.fixed | obstacles.shut | obstacles.heavy, start)
        if not len(self.pushing.source):
            raise InputError("bad-start", (
                f"the start {start.name!r} {self.pushing.footing.fault}; "
                "choose a place on the floor, or above it"))

    @cached_property
    def _careful(self) -> Reach:
        """The reach among all props. The character may step on light ones, but pushes none."""
        if not self._obstacles.light:
            return self.pushing
        return Reach(self._obstacles, self.pushing.rows | self._obstacles.light, self._start)

    def to_goal(self, goal: Place) -> tuple[Route, Finding | None]:
        """Returns the route to a goal, with a finding if it is blocked or needs props pushed."""
        obstacles, end = self._obstacles, np.array(goal.position, float)
        attempt = None
        for reach in dict.fromkeys((self._careful, self.pushing)):
            footing = reach.footing_of(goal)
            attempt = reach.confirm(footing.nodes, end)
            if attempt and attempt.toward is None:
                pushed = None if reach is self._careful else self._pushed(goal, attempt.trail)
                return Route(goal.name, _thinned(attempt.trail), True), pushed
        if len(footing.nodes) or len(self.bare.footing_of(goal).nodes):
            trail, blocker = self._blocked(goal, footing.nodes, attempt)
            if blocker is None:
                return Route(goal.name, _thinned(trail), True), None
        else:
            trail = self.pushing.plan.nearest_points(self.pushing.source,
                                                     np.array(self._start.position))
            blocker = Blocker(f"it {footing.fault}", end, (footing.row,))
        message = f"{goal.name!r} cannot be reached from {self._start.name!r}: {blocker.text}"
        return Route(goal.name, _thinned(trail), False), obstacles.finding(
            "unreachable", "error", message, blocker.position, obstacles.capsule.radius,
            (*blocker.rows, goal.body))

    def pits(self, goals: Sequence[Place]) -> Iterator[tuple[Finding, Nodes]]:
        """Yields each floor of the bare plan that it can enter, and leave for no start or goal."""
        obstacles, bare, plan = self._obstacles, self.bare, self.bare.plan
        radius = obstacles.capsule.radius
        ends = np.concatenate([bare.source, *(bare.footing_of(goal).nodes for goal in goals)])
        safe = plan.backwards.flood(ends, plan.solid)
        home = plan.area(safe & bare.reached)
        for nodes in groups_of(plan.graph.components(bare.reached & ~safe)):
            if (area := plan.area(nodes)) < radius**2:
                continue
            floor = nodes[plan.on_floor[nodes]]
            middle = np.average(plan.position[floor], axis=0, weights=plan.side[floor] ** 2)
            places = plan.nearest_points(floor, middle)
            place = places[np.argmin(mathutil.length(places - middle))]
            path = bare.path(floor)
            if path is None or not self._traps(place, path, safe):
                continue
            rim = path[safe[path]][-1]
            drop = plan.nodes["touch"][rim] - plan.nodes["touch"][path[-1]]
            row = int(plan.nodes["body"][path[-1]])
            message = (f"the character can drop {drop:.2f} m on to {obstacles.name(row)} at "
                       f"{spelled(place)}, and cannot get back from those {area:.1f} m²")
            yield obstacles.finding("pit", "warning" if area < home else "info", message, place,
                                    math.sqrt(area) / 2 + radius, (row,)), nodes

    def _traps(self, place: Floats, path: Nodes, safe: Mask) -> bool:
        """Tells whether the controller gets into a pit, and neither props nor its own legs help."""
        bare, plan, radius = self.bare, self.bare.plan, self._obstacles.capsule.radius
        among_props = self.pushing.plan.nodes_at(plan.position[path[safe[path]][-_APPROACH:]],
                                                 radius)
        if not self.pushing.reached[among_props].any():
            return False
        entry = path[max(int(safe[path].sum()) - _APPROACH, 0):]
        if bare.follow(entry, place).toward is not None:
            return False
        careful, spot = self._careful, Place("", tuple(place))
        inside = careful.footing_of(spot).nodes
        if careful.plan.graph.flood(inside, careful.plan.solid)[careful.source].any():
            return False
        self._obstacles.show(bare.rows)
        for direction in COMPASS[::2]:
            far = place + direction * 30 * radius
            passed = plan.nodes_at(walk(self._obstacles, np.array([place, far])).trail, radius / 3)
            if (safe & plan.on_floor)[passed[passed >= 0]].any():
                return False
        return True

    def _pushed(self, goal: Place, trail: Floats) -> Finding | None:
        """Names the first light prop that a trail passes through."""
        obstacles, (radius, height, step, _) = self._obstacles, self._obstacles.capsule
        obstacles.show(self._careful.rows)
        body = Shape.box((radius, max(height - step, radius), radius))
        for index, feet in list(enumerate(trail))[::2]:
            touched = overlap_shape(obstacles.world, body, feet + (0, (height + step) / 2, 0),
                                    filter=UNFILTERED)
            for row in sorted(set(touched) & obstacles.light - {goal.body}):
                message = (f"the way to {goal.name!r} is free only if the character pushes "
                           f"{obstacles.name(row)} ({obstacles.masses[row]:.3g} kg) aside at "
                           f"{spelled(feet)}")
                obstacles.show(self.pushing.rows)
                if can_slide(obstacles, row, trail[min(index + 3, len(trail) - 1)]
                             - trail[max(index - 3, 0)]):
                    return obstacles.finding("pushed-aside", "info", message, feet, radius, (row,))
                return obstacles.finding("pushed-aside", "warning", (
                    f"{message}, where it has no room to slide"), feet, radius, (row,))
        return None

    def _easier(self) -> Iterator[Reach]:
        """Yields reaches with ever fewer obstacles: no props, then a small body, or long legs."""
        radius, height, step, slope = self._obstacles.capsule
        yield self.bare
        rows = self._obstacles.fixed - self._obstacles.welded
        for capsule in (Capsule(radius / 2.5, max(height / 3, radius), step, slope),
                        Capsule(radius, height, 2 * max(step, radius), slope),
                        Capsule(radius, height, max(step, height), 85)):
            if capsule not in self._abler:
                self._abler[capsule] = Reach(self._obstacles, rows, self._start, capsule)
            yield self._abler[capsule]

    def _blocked(
        self, goal: Place, ends: Nodes, refuted: Attempt | None
    ) -> tuple[Floats, Blocker | None]:
        """Walks as near to a goal as it can. Returns the trail and what ends it, if anything does.

        The way is that which an easier level or an abler character would take, or that which the
        lowest bodies close, or else a straight line between the nearest points of the two floors.
        """
        obstacles, reach, end = self._obstacles, self.pushing, np.array(goal.position, float)
        if refuted and refuted.toward is not None:
            return refuted.trail, self._explain(refuted.trail, refuted.toward, refuted.toward)
        for easier in self._easier():
            if (path := easier.path(easier.footing_of(goal).nodes)) is None:
                continue
            points, _ = easier.points(path, end)
            nodes = reach.plan.nodes_at(points, obstacles.capsule.radius / 3)
            shared = np.flatnonzero(
                (nodes >= 0) & (reach.reached & reach.plan.on_floor)[nodes]
                & (points[:, 1] - reach.plan.height_at(nodes, points) < obstacles.capsule.radius))
            if len(shared):
                trail, done = self._walk_on(int(nodes[shared[-1]]), points[shared[-1]:])
                if done.arrives:
                    return trail, None
                ahead = points[shared[-1]:][done.passed:]
                return trail, self._explain(trail, ahead[min(1, len(ahead) - 1)], ahead[-1])
        plan = reach.plan
        beyond = (plan.graph.flood(ends, plan.solid) & plan.backwards.flood(ends, plan.solid)
                  & plan.on_floor)
        near, start, far = (
            find_crossing(obstacles, plan, reach.rows, reach.reached & plan.on_floor, beyond)
            or self._nearest_pair(beyond, end))
        trail, _ = self._walk_on(near, np.array([start, far]))
        return trail, self._explain(trail, far, far, start)

    def _walk_on(self, node: int, points: Floats) -> tuple[Floats, Walk]:
        """Walks to a node, and on through points. The trail ends before any fall."""
        before = self.pushing.confirm(np.array([node]), points[0])
        self._obstacles.show(self.pushing.rows)
        done = walk(self._obstacles, points)
        lowest = points[:, 1].min() - self._obstacles.capsule.radius
        kept = done.trail[: max(1, int((done.trail[:, 1] >= lowest).sum()))]
        return np.vstack([before.trail, kept] if before else [kept]), done

    def _explain(
        self, trail: Floats, toward: Floats, end: Floats, start: Floats | None = None
    ) -> Blocker:
        """Says what stopped a walk. `start` is given if it was a straight line to `end`."""
        obstacles, feet = self._obstacles, trail[-1]
        obstacles.show(self.pushing.rows)
        gap = None if start is None else find_gap(obstacles, start, np.r_[end[0], start[1], end[2]])
        blocker = find_blocker(obstacles, feet, toward)
        if gap and start is not None and (not blocker or mathutil.length(gap.position - start)
                                          < mathutil.length(blocker.position - start)):
            return gap
        rise = end[1] - feet[1]
        return blocker or Blocker(
            f"its floor is {abs(rise):.2f} m {'above' if rise > 0 else 'below'} the nearest that "
            f"the character reaches, at {spelled(feet)}" if abs(rise) > obstacles.capsule.step
            else f"the character is stuck at {spelled(feet)}", feet, ())

    def _nearest_pair(self, beyond: Mask, end: Floats) -> Crossing:
        """Returns the shortest straight way to the floor `beyond`, or to `end` if it is empty."""
        plan = self.pushing.plan
        own = np.flatnonzero(self.pushing.reached & plan.on_floor)
        own = own if len(own) else self.pushing.source
        other = np.flatnonzero(beyond)
        targets = plan.nearest_points(other, end) if len(other) else end[None]
        some = targets[:: len(targets) // _SAMPLES + 1]
        apart = mathutil.length(plan.position[own[:: len(own) // _SAMPLES + 1], None] - some)
        far = some[np.argmin(apart.min(axis=0) + mathutil.length((some - end) * FLAT) / 10)]
        for _ in range(2):
            places = plan.nearest_points(own, far)
            near = int(np.argmin(mathutil.length(places - far)))
            far = targets[np.argmin(mathutil.length(targets - places[near]))]
        return Crossing(int(own[near]), plan.nearest_points(own[[near]], far)[0], far)


def _thinned(trail: Floats) -> Floats:
    """Keeps every third point of a trail, and its last."""
    return np.vstack([trail[:-1:3], trail[-1:]])
