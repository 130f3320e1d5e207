"""What things are made of: typical values for a dry piece on another of its kind."""

from __future__ import annotations

from typing import NamedTuple

from ..model import Material

DEFAULT_DENSITY = 1000.0  # kg/m³


class Substance(NamedTuple):
    density: float  # kg/m³
    surface: Material


MATERIALS = {
    "wood": Substance(600.0, Material(0.5, 0.4, 0.2)),
    # These two set the rule: a ball should bounce, and ice slide, on any floor.
    "rubber": Substance(1100.0, Material(1.0, 0.9, 0.8, restitutionCombine="maximum")),
    "ice": Substance(917.0, Material(0.1, 0.03, 0.05, frictionCombine="minimum")),
    "iron": Substance(7870.0, Material(0.6, 0.45, 0.1)),
    "stone": Substance(2600.0, Material(0.7, 0.6, 0.1)),
}
