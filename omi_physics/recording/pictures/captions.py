"""Writes on pictures: numbered markers, routes, and the legend beside them."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ... import mathutil
from ..._util.checks import Floats
from ..annotations import Annotations, Marker
from . import colours
from .camera import Camera

MOST_MARKERS = 50  # that are drawn, of which the legend lists as many as fit
_SMOOTH = 2  # shapes are drawn this many times too large, and then reduced


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Returns the font that the package carries, so that text is the same on every machine."""
    data = files(__package__).joinpath("font/DejaVuSans.ttf").read_bytes()
    return ImageFont.truetype(io.BytesIO(data), size, layout_engine=ImageFont.Layout.BASIC)


def wrapped(text: str, size: int, width: float, most: int = 1) -> list[str]:
    """Breaks text into at most `most` lines that fit a width. An ellipsis marks what is cut off."""
    text = " ".join(unicodedata.normalize("NFC", text[:1000]).split())
    text = "".join(c if c.isprintable() else "\ufffd" for c in text)
    lines: list[str] = []
    while text and len(lines) < most:
        if font(size).getlength(text) <= width:
            return [*lines, text]
        end = next(n for n in count(1) if font(size).getlength(text[: n + 1] + "…") > width)
        if len(lines) == most - 1:
            return [*lines, text[:end] + "…"]
        end = text.rfind(" ", end // 2, end + 1) + 1 or end
        lines.append(text[:end].rstrip())
        text = text[end:]
    return lines


def text_size(size: tuple[int, int]) -> int:
    """Returns the height of text, in pixels, that suits a picture."""
    return max(10, round(min(size[0] / 84, size[1] / 36)))


def legend(annotations: Annotations, has_ghost: bool, size: tuple[int, int]) -> Image.Image | None:
    """Returns the panel for the right side of a picture, or None if there is nothing to say."""
    kinds = {area.kind for area in annotations.areas if len(area.triangles)}
    keys = [(colours.for_pillow(c), kind) for kind, c in colours.AREAS.items() if kind in kinds]
    for arrives in sorted({route.arrives for route in annotations.routes}, reverse=True):
        keys.append((colours.ROUTES[arrives], "route" if arrives else "blocked route"))
    if has_ghost:
        keys.append((colours.for_pillow(colours.GHOST_LINE), "baseline, where it differs"))
    if not (keys or annotations.markers or annotations.heading) or size[0] < 320:
        return None
    em = text_size(size) * _SMOOTH
    panel = Image.new("RGB", (round(size[0] * 0.28) * _SMOOTH, size[1] * _SMOOTH), colours.PAPER)
    draw, y, pitch = ImageDraw.Draw(panel), 1.0 * em, 1.35 * em
    for line in wrapped(annotations.heading, round(1.3 * em), panel.width - 2 * em, 2):
        draw.text((em, y), line, colours.INK, font(round(1.3 * em)))
        y += 1.7 * em
    bottom = panel.height - 0.6 * em - 1.5 * em * len(keys)
    for index, (colour, name) in enumerate(keys):
        top = bottom + 1.5 * em * index
        draw.rounded_rectangle((em, top, 2.4 * em, top + em), em / 4, colour)
        draw.text((3.1 * em, top + em / 2), name, colours.INK, font(em), "lm")
    y += 0.6 * em
    markers = annotations.markers
    for index, marker in enumerate(markers):
        width = panel.width - 3.8 * em
        title = wrapped(
            f"{marker.title}: {marker.body}" if marker.body else marker.title, em, width
        )
        small = round(0.9 * em)
        lines = wrapped(marker.message, small, width, 6 if len(markers) < 5 else 3)
        if y + pitch * (len(lines) + 2) > bottom:
            draw.text((3.1 * em, y), f"and {len(markers) - index} more", colours.INK, font(em))
            break
        _badge(draw, (1.7 * em, y + 0.6 * em), index + 1, marker, em)
        draw.text((3.1 * em, y), "".join(title), colours.SEVERITIES[marker.severity], font(em))
        for line in lines:
            y += pitch * 0.92
            draw.text((3.1 * em, y), line, colours.INK, font(small))
        y += 1.5 * pitch
    return panel.reduce(_SMOOTH)


def mark(
    image: Image.Image,
    camera: Camera,
    annotations: Annotations,
    places: Sequence[Floats | None],
    em: int,
) -> None:
    """Draws the routes, and each marker that has a place, over all else."""
    size, em = (image.width * _SMOOTH, image.height * _SMOOTH), em * _SMOOTH
    layer = Image.new("RGBA", size)
    draw = ImageDraw.Draw(layer)
    for route in annotations.routes:
        seen = camera.project(np.reshape(route.points, (-1, 3)), size)
        if path := [(x, y) for x, y, nearness in seen.tolist() if _is_near(x, y, nearness, size)]:
            for colour, width in ((colours.PAPER, 0.42), (colours.ROUTES[route.arrives], 0.24)):
                draw.line(path, colour, round(width * em), "curve")
                for end in (path[0], path[-1]):
                    draw.circle(end, (0.2 + width / 2) * em, colour)
    badges: list[tuple[Floats, int, Marker]] = []
    for number, (marker, place) in enumerate(zip(annotations.markers, places, strict=False), 1):
        if place is None:
            continue
        x, y, nearness = camera.project(place, size).tolist()
        if not _is_near(x, y, nearness, size):
            continue
        ring = min(max(marker.radius * nearness * camera.zoom * size[1], 0.4 * em), size[1] / 3)
        taken = [spot for spot, _, _ in badges]
        spots = np.array([x, y]) + _SPOTS * (ring + 1.5 * em)
        spots = spots.clip(em, np.subtract(size, em))
        spot = next(
            (s for s in spots if all(mathutil.length([*s - t, 0]) > 2 * em for t in taken)),
            spots[0],
        )
        rim = np.array([x, y]) + (spot - (x, y)) * ring / max(float(np.hypot(*spot - (x, y))), ring)
        for colour, width in ((colours.PAPER, 0.32), (colours.SEVERITIES[marker.severity], 0.16)):
            draw.circle((x, y), ring + width * em / 2, None, colour, round(width * em))
            draw.line([*rim, *spot], colour, round(width * em))
        badges.append((spot, number, marker))
    for spot, number, marker in reversed(badges):
        _badge(draw, tuple(spot), number, marker, em)
    layer = layer.reduce(_SMOOTH)
    image.paste(layer, mask=layer)


# Where a badge may go, best first, in units of its distance from the marker.
_SPOTS = np.array([(x * far, y * far) for far in (1, 1.9) for x, y in (
    (0, -1), (0.9, -0.5), (-0.9, -0.5), (0.9, 0.5), (-0.9, 0.5), (0, 1)
)])  # fmt: skip


def _is_near(x: float, y: float, nearness: float, size: tuple[int, int]) -> bool:
    """Tells whether a projected point is ahead of the camera, and not far outside the picture."""
    return nearness > 0 and -0.1 < x / size[0] < 1.1 and -0.1 < y / size[1] < 1.1


def _badge(draw: ImageDraw.ImageDraw, at: Any, number: int, marker: Marker, em: int) -> None:
    draw.circle(at, 0.92 * em, colours.SEVERITIES[marker.severity], colours.PAPER, round(em / 8))
    draw.text(at, str(number), colours.PAPER, font(em), "mm")


def stamp(image: Image.Image, text: str, em: int) -> None:
    """Writes a line in the lower left corner."""
    at = 0.8 * em, image.height - 0.8 * em
    ImageDraw.Draw(image).text(
        at, text, colours.INK, font(em), "ls", stroke_width=2, stroke_fill=colours.PAPER
    )
