"""The options of the verbs that draw a .png, .gif or .mp4."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from omi_physics.recording.pictures import PictureOptions


class _Size(click.ParamType):  # type: ignore[type-arg]
    """The type of an option whose value is a width and a height."""

    name = "WxH"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×,]\s*(\d{1,9})\s*", value)):
            self.fail(f"{value!r} is not a width and a height such as 1280x720", param, ctx)
        return int(found[1]), int(found[2])


_OPTIONS = (
    click.option("--size", type=_Size(), metavar="WxH", help="Of a picture, in pixels."),
    click.option(
        "--camera",
        metavar="VIEW",
        help="Of a picture: front, back, left, right, top, AZIMUTH,ELEVATION or a camera's name.",
    ),
    click.option("--follow", metavar="BODY", help="Keep this body in the middle of a picture."),
    click.option("--fps", type=float, metavar="N", help="Frames a second (.gif 20, .mp4 30)."),
    click.option("--colliders", is_flag=True, help="Outline the colliders in a picture."),
    click.option(
        "--cutaway/--no-cutaway", default=True, help="See through walls that hide the action (yes)."
    ),
)


def picture_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that `picture_options_from` reads to a command."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def picture_options_from(options: dict[str, Any]) -> PictureOptions:
    """Takes the options of `picture_options` out of a command's keyword arguments."""
    return PictureOptions(**{each.name: options.pop(each.name) for each in fields(PictureOptions)})
