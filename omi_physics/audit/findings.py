"""The record of one thing that an audit found."""

from __future__ import annotations

from dataclasses import dataclass

from .._util.checks import Vec3
from ..diagnostics import Diagnostic


@dataclass(frozen=True)
class Finding(Diagnostic):
    """A diagnostic that has a place in the level."""

    position: Vec3 | None = None  # in world space; None if it concerns the level as a whole
    radius: float = 0.0  # m: how far it extends from `position`
    bodies: tuple[str, ...] = ()  # the names of the bodies concerned, the main one first
    step: int | None = None  # the step of the level's run at which it shows, if it needs a run
