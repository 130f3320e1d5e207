"""The colours that pictures use, in linear RGB unless they are for Pillow."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..._util.checks import Floats

BACKGROUND = (0.74, 0.79, 0.86)
KEY_LIGHT, SKY_LIGHT, GROUND_LIGHT = (1.08, 0.98, 0.82), (0.52, 0.57, 0.67), (0.30, 0.27, 0.24)
PLAIN = (0.55, 0.55, 0.55)  # of a mesh with no material
STATIC_BODY = (0.40, 0.42, 0.45)  # of one that is drawn from its colliders
SEE_THROUGH = 0.09  # the alpha of a wall that would hide the action
GHOST, GHOST_LINE = (0.9, 0.05, 0.75, 0.28), (0.85, 0.0, 0.65)  # no body's palette has magenta
COLLIDER_LINE, TRIGGER_LINE = (0.02, 0.75, 0.12), (1.0, 0.6, 0.0)
AREAS = {
    "walkable": (0.03, 0.62, 0.20, 0.36),
    "unreachable": (0.95, 0.58, 0.02, 0.45),
    "pit": (0.35, 0.08, 0.85, 0.55),
    "hole": (0.95, 0.02, 0.02, 0.8),
}

# For Pillow.
INK, PAPER = "#1c2330", "#ffffff"
SEVERITIES = {"error": "#d6212b", "warning": "#c26a00", "info": "#2467c9"}
ROUTES = {True: "#1463e6", False: "#d6212b"}  # by whether it arrives


def to_linear(encoded: ArrayLike) -> Floats:
    """Decodes sRGB values from 0 to 1."""
    c = np.asarray(encoded, float)
    return np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)


def to_bytes(linear: ArrayLike) -> np.typing.NDArray[np.uint8]:
    """Encodes linear values from 0 to 1 as 8-bit sRGB."""
    c = np.asarray(linear, float)
    encoded = np.where(c <= 0.0031308, c * 12.92, 1.055 * c ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(encoded * 255), np.uint8)


def for_pillow(linear: tuple[float, ...]) -> str:
    """Returns a linear colour as #RRGGBB."""
    return "#" + to_bytes(linear[:3]).tobytes().hex()
