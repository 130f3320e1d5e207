"""Draws a run as a .png, .gif or .mp4, with no browser, GPU or display."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._util.files import PathLike, check_writable, suffix_of
from ..._util.optional import require
from ...diagnostics import Diagnostic, InputError
from .options import PictureOptions

if TYPE_CHECKING:
    from ...scene import Scene
    from ..annotations import Annotations
    from ..trajectory import Trajectory

__all__ = ["SUFFIXES", "PictureOptions", "check_options", "check_picture", "write_picture"]

SUFFIXES = (".png", ".gif", ".mp4")  # of the files that `write_picture` writes


def check_picture(path: PathLike) -> str:
    """Returns a picture's suffix. Raises InputError if it cannot be written, or needs an extra.

    Call it before long work, so that the mistake shows at once.
    """
    suffix = suffix_of(path, SUFFIXES, "a picture")
    check_writable(path)
    if suffix == ".mp4":
        require("av", "video")
    return suffix


def check_options(options: PictureOptions, scene: Scene) -> None:
    """Raises InputError if the options name a body or a camera that the scene lacks."""
    if options.follow is not None or options.camera is not None:
        from .runs import check_names

        check_names(scene, options)


def write_picture(
    path: PathLike,
    trajectory: Trajectory,
    *,
    options: PictureOptions | None = None,
    ghost: Trajectory | None = None,
    annotations: Annotations | None = None,
    start_step: int | None = None,
    body: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Diagnostic]:
    """Draws a trajectory, which must come from a run and not from a file. Returns any warnings.

    A .png shows `start_step`, or else the end. A .gif or .mp4 plays the whole run in real time.
    `ghost` is another run to show beside it, matched by body name, at the steps that both have.
    `body` is framed closely. `progress` is called with the frames drawn and their total.
    """
    from .runs import draw_run  # imported on use, to keep start-up short

    suffix = check_picture(path)
    if trajectory.scene is None:
        message = f"{path} shows the scene, which a trajectory from a file lacks; run the scene"
        raise InputError("needs-scene", message)
    options = options or PictureOptions()
    return draw_run(
        path, suffix, trajectory, options, ghost, annotations, start_step, body, progress
    )
