"""The inertia that the engine gives a body whose motion has none."""

from __future__ import annotations

from ... import massprops
from ..._util.checks import Floats, Vec
from ...model import Shape
from ..colliders import ColliderSpec, combined_shape


def computed_inertia(colliders: tuple[ColliderSpec, ...], mass: float, center: Vec) -> Floats:
    """Returns the 3 × 3 tensor about `center` of colliders of one density, in kg·m²."""
    shape = combined_shape(colliders) if colliders else Shape.plane()  # which has no volume
    return massprops.inertia_tensor(shape, mass, about=center)
