"""Writes collision filters as collision groups and filtered pairs."""

from __future__ import annotations

from collections import defaultdict

from ..._interchange.values import Json
from ...model import CollisionFilter
from .bodies import WrittenPart
from .stage import StageWriter


def write_filtering(stage: StageWriter, parts: list[WrittenPart]) -> list[Json]:
    """Keeps apart the colliders that the spec's filters do. Returns the filters to keep as data.

    Two filters that each belong to one whole body make a filtered pair. Any others make groups.
    """
    table = [*stage.spec.filters, CollisionFilter()]
    users: dict[int, list[WrittenPart]] = defaultdict(list)
    for part in parts:
        if part.filter >= 0:
            part.prim.keep(filter=part.filter)
        if not part.is_trigger:
            users[part.filter].append(part)
    apart = {a: [b for b in users if not table[a].collides_with(table[b])] for a in users}
    bodies = {
        index: stage.bodies[own[0].row].prim
        for index, own in users.items()
        if all(part.row == own[0].row for part in own)
        and (body := stage.spec.bodies[own[0].row]).moves
        and len(body.colliders) == len(own)
    }
    in_groups = {
        a: others
        for a in users
        if (others := [b for b in apart[a] if a not in bodies or b not in bodies])
    }
    for a, prim in bodies.items():
        if paired := [bodies[b] for b in apart[a] if b > a and b in bodies]:
            prim.apply("PhysicsFilteredPairsAPI")
            prim.relate("physics:filteredPairs", paired)
    groups = {
        index: stage.scope("CollisionGroups").child(
            "_".join(table[index].collisionSystems) or "Unnamed", "PhysicsCollisionGroup"
        )
        for index in in_groups
    }
    for index, group in groups.items():
        group.relate("collection:colliders:includes", [part.prim for part in users[index]])
        group.relate("physics:filteredGroups", [groups[other] for other in in_groups[index]])
    return [vars(each) for each in stage.spec.filters]
