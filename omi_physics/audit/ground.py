"""Surveys a level's geometry: its holes and gaps, and where a character can walk."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..recording.annotations import Area, Route
from ..scene import Scene
from ..scene._config.audit import AuditCharacter
from .falls import Falls
from .findings import Finding
from .floor_plan import Capsule
from .obstacles import Obstacles
from .openings import likely_floors
from .places import Place
from .routes import Routes

__all__ = ["GroundSurvey", "Place", "survey_ground"]


@dataclass
class GroundSurvey:
    """What `survey_ground` found."""

    findings: list[Finding] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    walkable_area: float = 0.0  # m², seen from above; with no start, that of all floors


def survey_ground(
    scene: Scene, character: AuditCharacter, start: Place | None, goals: Sequence[Place],
    progress: Callable[[int, int], None] | None = None,
) -> GroundSurvey:
    """Surveys a scene whose props have settled. The scene is changed, so it is of no use after.

    Goals need a start. Raises InputError if the character cannot stand at the start.
    """
    report = progress or (lambda done, total: None)
    capsule = Capsule(character.radius, max(character.height, 2 * character.radius),
                      character.step, min(character.slope, 90))
    places = [np.array(place.position, float) for place in (start, *goals) if place]
    obstacles, stages = Obstacles(scene, capsule, places), len(goals) + 3
    routes = Routes(obstacles, start) if start else None
    report(1, stages)
    falls = Falls(obstacles, routes.bare.reached if routes else None)
    survey = GroundSurvey(falls.findings, falls.areas)
    report(2, stages)
    if routes:
        for done, goal in enumerate(goals, 3):
            route, finding = routes.to_goal(goal)
            survey.routes.append(route)
            survey.findings += [finding] if finding else []
            report(done, stages)
        _add_floors(survey, routes, goals)
    else:
        plan = obstacles.plan(obstacles.fixed)
        survey.areas.append(Area("walkable", plan.surface(falls.floors & plan.on_floor)))
        survey.walkable_area = plan.area(falls.floors)
    survey.areas = [area for area in survey.areas if len(area.triangles)]
    report(stages, stages)
    return survey


def _add_floors(survey: GroundSurvey, routes: Routes, goals: Sequence[Place]) -> None:
    """Adds the pits, and the areas that the character can and cannot reach."""
    bare, plan = routes.bare.plan, routes.pushing.plan
    in_pit = np.zeros(len(bare.solid), bool)
    for finding, nodes in routes.pits(goals):
        survey.findings.append(finding)
        in_pit[nodes] = True
    walkable = plan.without_ledges(routes.pushing.walkable()) & plan.on_floor
    survey.walkable_area = plan.area(walkable)
    others = likely_floors(plan, plan.capsule.height**2) & plan.on_floor & ~routes.pushing.reached
    if in_pit.any():
        walkable[walkable] = ~in_pit[bare.nodes_at(plan.position[walkable], plan.cell)]
    survey.areas += [Area("walkable", plan.surface(walkable)),
                     Area("unreachable", plan.surface(others)),
                     Area("pit", bare.surface(in_pit & bare.on_floor))]
