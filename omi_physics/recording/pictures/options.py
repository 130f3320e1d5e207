"""What a picture shows, and how large it is."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral

from ...diagnostics import InputError

SIDES = range(16, 4097)  # pixels
MOST_FPS = 120


@dataclass(frozen=True)
class PictureOptions:
    """How to draw a picture. What is None is chosen to suit the scene and the format."""

    size: tuple[int, int] | None = None  # the width and the height in pixels
    # "front", "back", "left", "right", "top", "AZIMUTH,ELEVATION" in degrees, or a camera's name
    camera: str | None = None
    follow: str | None = None  # the name of a body to frame closely and keep in the middle
    fps: float | None = None  # frames a second of a .gif or .mp4
    colliders: bool = False  # whether to outline the colliders and triggers
    cutaway: bool = True  # whether to see through walls and ceilings that hide the action

    def __post_init__(self) -> None:
        if self.size is not None and not (
            len(self.size) == 2 and all(isinstance(n, Integral) and n in SIDES for n in self.size)
        ):
            limits = f"from {SIDES[0]} to {SIDES[-1]} pixels"
            message = f"a picture's width and height must each be {limits}, not {self.size}"
            raise InputError("invalid-value", message)
        if self.fps is not None and not (math.isfinite(self.fps) and 1 <= self.fps <= MOST_FPS):
            raise InputError("invalid-value", f"fps must be from 1 to {MOST_FPS}, not {self.fps:g}")
