"""Turns collision groups, filtered pairs and self-collision into collision filters."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations_with_replacement

from pxr import Sdf, UsdPhysics

from ...model import CollisionFilter
from ..spec import JointSpec
from .articulations import Articulations
from .bodies import Bodies, Part
from .prims import Prim
from .scene import UsdScene

_SELF_COLLISION = ("physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled")


def assign_filters(
    scene: UsdScene,
    bodies: Bodies,
    articulations: Articulations,
    settings: Prim | None,
    stacks: list[list[JointSpec]],
) -> list[CollisionFilter]:
    """Gives each part of the bodies the index of its filter, and returns the filters.

    Each only refuses, so all still collide with the ground, probes and added bodies. `settings` is
    the physics scene, which may keep the filters that the file was written from. The two bodies
    of each of the `stacks` are kept apart, as no one joint will connect them.
    """
    rules = _Rules(scene, bodies, articulations)
    for joint, *_ in stacks:
        if joint.a >= 0 and not joint.collide:
            a, b = (bodies.all[row].prim for row in (joint.a, joint.b))
            rules.add_pair(a, b)
    indices: dict[tuple[tuple[str, ...], ...], int] = {}
    of_prim = {}
    for prim in rules.prims:
        key = tuple(sorted(rules.systems[prim])), tuple(sorted(rules.refused[prim]))
        of_prim[prim] = indices.setdefault(key, len(indices)) if any(key) else -1
    filters = [CollisionFilter(systems, None, refused) for systems, refused in indices]
    if settings and "filters" in settings.kept:
        with scene.reading_kept(settings):
            kept = [CollisionFilter(**each) for each in settings.kept["filters"]]
            of_kept = {prim: int(prim.kept.get("filter", -1)) for prim in rules.prims}
            if _filter_alike(bodies, (filters, of_prim), (kept, of_kept)):
                filters, of_prim = kept, of_kept
    for body in bodies.all:
        for parts in (body.colliders, body.triggers):
            parts[:] = [
                Part(part.collider._replace(filter=of_prim[part.prim]), *part[1:]) for part in parts
            ]
    return filters


def _filter_alike(bodies: Bodies, *schemes: tuple[list[CollisionFilter], dict[Prim, int]]) -> bool:
    """Tells whether two sets of filters keep the same colliders apart."""
    if not all(-1 <= i < len(table) for table, indices in schemes for i in indices.values()):
        return False
    rows = defaultdict(set)  # of the bodies that have each pair of indices
    for body in bodies.all:
        for part in body.colliders:
            rows[tuple(indices[part.prim] for _, indices in schemes)].add(body.row)
    first, second = ([*table, CollisionFilter()] for table, _ in schemes)
    return all(
        first[a[0]].collides_with(first[b[0]]) == second[a[1]].collides_with(second[b[1]])
        for a, b in combinations_with_replacement(rows, 2)
        if len(rows[a] | rows[b]) > 1
    )


class _Rules:
    """The `systems` that each of the `prims` with a shape is in, and those `refused` by it."""

    def __init__(self, scene: UsdScene, bodies: Bodies, articulations: Articulations) -> None:
        self._scene, self._bodies, self._articulations = scene, bodies, articulations
        parts = [part for body in bodies.all for part in body.colliders + body.triggers]
        self.prims = list(dict.fromkeys(part.prim for part in parts))
        self.systems: dict[Prim, set[str]] = defaultdict(set)
        self.refused: dict[Prim, set[str]] = defaultdict(set)
        self._below: dict[Prim, list[Prim]] = defaultdict(list)
        for prim in self.prims:
            for above in prim.ancestry():
                self._below[above].append(prim)
        self._add_groups([prim for prim in scene.prims if prim.type == "PhysicsCollisionGroup"])
        for prim in scene.prims:
            with scene.reading(prim):
                self._add_pairs(prim)

    def add_pair(self, first: Prim, second: Prim) -> None:
        """Keeps the colliders of two prims apart."""
        self._separate(self._colliders_of(first), self._colliders_of(second), second.path)

    def _separate(self, first: list[Prim], second: list[Prim], system: str) -> None:
        """Keeps two sets of colliders apart, by putting the second in a system."""
        if first and second:
            for prim in first:
                self.refused[prim].add(system)
            for prim in second:
                self.systems[prim].add(system)

    def _add_groups(self, groups: list[Prim]) -> None:
        names: dict[str, str] = {}  # by path; groups that are merged share one
        members: dict[str, list[Prim]] = defaultdict(list)
        for group in groups:
            with self._scene.reading(group):
                names[group.path] = name = str(group.get("physics:mergeGroup") or group.path)
                collection = UsdPhysics.CollisionGroup(group.prim).GetCollidersCollectionAPI()
                query = collection.ComputeMembershipQuery()
                members[name] += (p for p in self.prims if query.IsPathIncluded(Sdf.Path(p.path)))
        allowed: dict[str, set[str]] = {}  # by each inverted group
        for group in (each for each in groups if each.path in names):
            with self._scene.reading(group):
                own = names[group.path]
                listed = {names[p] for p in group.targets("physics:filteredGroups") if p in names}
                if group.flag("physics:invertFilteredGroups", False):
                    allowed.setdefault(own, set()).update(listed)
                    continue
                for other in listed:
                    self._separate(members[own], members[other], other)
        for own, listed in allowed.items():
            inside = {prim for name in listed for prim in members[name]}
            outside = [prim for prim in self.prims if prim not in inside]
            self._separate(members[own], outside, f"refused by {own}")

    def _add_pairs(self, prim: Prim) -> None:
        flags = [prim.flag(name, True) for name in _SELF_COLLISION]
        if "PhysicsArticulationRootAPI" in prim.apis and not all(flags):
            for number, own in enumerate(self._articulated(prim)):
                self._separate(own, own, f"{prim.path} articulation {number}")
        if "PhysicsFilteredPairsAPI" in prim.apis:
            for path in prim.targets("physics:filteredPairs"):
                if other := self._scene.by_path.get(path):
                    self.add_pair(prim, other)

    def _articulated(self, root: Prim) -> list[list[Prim]]:
        """Returns the colliders of each articulation that a root marks."""
        trees = self._articulations.marked_by(root)
        return [[part.prim for body in tree for part in body.colliders] for tree in trees]

    def _colliders_of(self, prim: Prim) -> list[Prim]:
        """Returns the colliders of a body, of an articulation, or at and below any other prim."""
        if (body := self._bodies.nearest(prim)) and body.prim is prim:
            return [part.prim for part in body.colliders + body.triggers]
        if "PhysicsArticulationRootAPI" in prim.apis:
            return [each for own in self._articulated(prim) for each in own]
        return self._below[prim]
