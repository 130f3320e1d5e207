"""Draws a contact sheet: each prop beside the pieces of its collider."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..._util.files import PathLike
from ...diagnostics import Diagnostic
from ...scene.spec import SceneSpec
from ..debug_meshes import MOVING_COLOURS
from . import captions, check_picture, colours
from .camera import framing
from .encoders import DEFAULT_FPS, write_frames
from .figures import Figures
from .model import Instances, Model
from .stage import Stage

__all__ = ["write_sheet"]

MOST_PROPS = {".png": 240, ".gif": 24, ".mp4": 24}
TURN_SECONDS = 3
_AZIMUTH, _ELEVATION = 32.0, 26.0


class _Prop(NamedTuple):
    name: str
    caption: str
    model: Model
    views: tuple[Instances, Instances]  # its meshes, and its collider's pieces


def write_sheet(
    path: PathLike,
    scenes: Iterable[tuple[str, SceneSpec]],
    *,
    size: tuple[int, int] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Diagnostic]:
    """Draws the props of named scenes, as a .png or as a turntable in a .gif or .mp4.

    Copies of a prop are shown once. A scene with one prop lends it its name. Returns any warnings.
    """
    suffix, warnings = check_picture(path), list[Diagnostic]()
    props: list[_Prop] = []
    for name, spec in scenes:
        props += _props(name, spec, warnings)
        if len(props) > (most := MOST_PROPS[suffix]):
            message = f"{path} shows only the first {most} props; cook fewer at a time to see all"
            warnings.append(Diagnostic("sheet-full", "info", "", message))
            del props[most:]
            break
    columns = max(1, math.ceil(math.sqrt(len(props) * 0.7) - 0.2))
    rows = max(1, math.ceil(len(props) / columns))
    wide = max(360, 1100 // columns) if suffix == ".png" else max(220, 640 // columns)
    size = size or (columns * wide, rows * round(wide * 0.62))
    cell = size[0] // columns, size[1] // rows
    turns = 1 if suffix == ".png" else TURN_SECONDS * DEFAULT_FPS[suffix]

    def draw(frame: int) -> Image.Image:
        sheet = Image.new("RGB", size, colours.PAPER)
        for index, prop in enumerate(props):
            corner = index % columns * cell[0], index // columns * cell[1]
            sheet.paste(_cell(prop, cell, frame / turns, turns > 1), corner)
        return sheet

    write_frames(path, suffix, draw, range(turns), DEFAULT_FPS[suffix], progress)
    return warnings


def _props(name: str, spec: SceneSpec, warnings: list[Diagnostic]) -> Iterator[_Prop]:
    """Yields each body that has a collider, unless it is like an earlier one."""
    model = Model()
    figures = Figures(spec, model, with_solids=True)
    warnings += figures.warnings
    meshes, pieces = figures.instances(figures.at_start()), figures.solids(figures.at_start(), 1)
    alike: dict[object, list[int]] = {}
    for row, body in enumerate(spec.bodies):
        if body.colliders:
            key = meshes.mesh[meshes.row == row].tobytes(), pieces.mesh[pieces.row == row].tobytes()
            alike.setdefault(key, []).append(row)
    for row, *copies in alike.values():
        body, own = spec.bodies[row], pieces.take(pieces.row == row)
        own.tint[:, :3] = np.array(MOVING_COLOURS)[np.arange(len(own.mesh)) % len(MOVING_COLOURS)]
        shown = meshes.take(meshes.row == row)
        kinds = ", ".join(sorted({part.shape.type for part in body.colliders}))
        caption = f"{len(own.mesh)} piece{'s' * (len(own.mesh) != 1)} ({kinds})"
        caption += f", used {len(copies) + 1} times" if copies else ""
        yield _Prop(name if len(alike) == 1 else body.name, caption, model, (shown, own))


def _cell(prop: _Prop, size: tuple[int, int], turn: float, turning: bool) -> Image.Image:
    """Draws a prop's two views, turned by a share of a circle, over its name."""
    em, gap = max(10, min(size[0] // 27, 20)), 3
    view = max(size[0] // 2 - gap, 1), max(size[1] - round(3.1 * em) - gap, 1)
    points = prop.model.corners(Instances.join(*prop.views)).reshape(-1, 3)
    if turning:  # frame the cylinder that it turns in, so that its size stays the same
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = np.hypot(*(points - centre)[:, ::2].T).max()
        angles = np.radians(np.arange(0, 360, 15) + 360 * turn)
        rim = centre + radius * np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
        points = np.concatenate([rim + (0, y, 0) for y in np.ptp(points[:, 1]) * np.r_[-0.5, 0.5]])
    camera = framing(points, (_AZIMUTH + 360 * turn, _ELEVATION), view[0] / view[1])
    cell = Image.new("RGB", size, colours.PAPER)
    for index, instances in enumerate(prop.views):
        stage = Stage(prop.model, view, fine=not turning)
        stage.set_up(camera, instances)
        cell.paste(stage.frame(), (gap + index * view[0], gap))
    for line, (text, height) in enumerate([(prop.name, em), (prop.caption, round(0.85 * em))]):
        text = "".join(captions.wrapped(text, height, size[0] - 2 * em))
        at = size[0] / 2, gap + view[1] + em * (0.85 + 1.2 * line)
        ImageDraw.Draw(cell).text(at, text, colours.INK, captions.font(height), "mm")
    return cell
