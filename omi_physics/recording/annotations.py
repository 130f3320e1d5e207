"""What a page or a picture shows on top of a run: findings, areas of floor and routes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .._util.checks import Floats, Vec3
from ..diagnostics import Severity

__all__ = ["Annotations", "Area", "Marker", "Route"]


@dataclass(frozen=True)
class Marker:
    """One finding of a check or an audit, as a reviewer sees it. Its texts are shown as text."""

    title: str  # the kind of finding, such as "position" or "floor-hole"
    message: str  # the whole finding in one line
    severity: Severity = "error"
    body: str | None = None  # the name of the body or joint concerned
    step: int | None = None  # the first step at which it shows
    position: Vec3 | None = None  # its place in the world; if None, that of `body` at `step`
    radius: float = 0.0  # m: how far it extends from `position`
    amount: str = ""  # what was measured, with its unit, such as "0.12 m" or "26.9°"
    allowance: str = ""  # what would have passed, with its unit


@dataclass(frozen=True, eq=False)
class Area:
    """A surface to tint.

    A character can reach "walkable" floor and could stand on "unreachable" floor. It cannot leave a
    "pit", and it falls through a "hole".
    """

    kind: Literal["walkable", "unreachable", "pit", "hole"]
    triangles: Floats  # (N, 3, 3) corners in world space, on the surface itself


@dataclass(frozen=True, eq=False)
class Route:
    """A character's way towards a goal. One that is blocked ends where it is blocked."""

    goal: str  # as the user named it
    points: Floats  # (N, 3) in world space, on the floor
    arrives: bool  # whether it ends at the goal


@dataclass(frozen=True, eq=False)
class Annotations:
    """All that is shown on top of a run. Markers are numbered from 1, in this order."""

    heading: str = ""  # such as "Check failed" or "Audit"
    markers: Sequence[Marker] = ()  # the most important first
    areas: Sequence[Area] = ()
    routes: Sequence[Route] = ()
