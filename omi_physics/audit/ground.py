"""Surveys a level's geometry: its holes and gaps, and where a character can walk."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._util.checks import Vec3
from ..recording.annotations import Area, Route
from ..scene import Scene
from ..scene._config.audit import AuditCharacter
from .findings import Finding


class Place(NamedTuple):
    """A start or a goal."""

    name: str  # as the user gave it
    position: Vec3
    body: int = -1  # the row, if the user named a body


@dataclass
class GroundSurvey:
    """What `survey_ground` found."""

    findings: list[Finding] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    walkable_area: float = 0.0  # m²


def survey_ground(
    scene: Scene, character: AuditCharacter, start: Place | None, goals: Sequence[Place],
    progress: Callable[[int, int], None] | None = None,
) -> GroundSurvey:
    """Surveys a scene whose props have settled. The scene is changed, so it is of no use after."""
    return GroundSurvey()
