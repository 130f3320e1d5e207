"""Options that several verbs share."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click

from omi_physics._util.capability import OWN_ENGINE

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def _matches(path: Path) -> list[Path]:
    """Returns the paths that a pattern with * or ? matches, or else the path itself.

    The shells of Windows leave patterns to the program. Brackets are common in names, so they are
    not special.
    """
    pattern = str(path).replace("[", "[[]")
    is_pattern = ("*" in pattern or "?" in pattern) and not os.path.lexists(path)
    found = sorted(glob.glob(pattern, recursive=True)) if is_pattern else []
    return [Path(each) for each in found] or [path]


class _Path(click.Path):
    """A path. As an argument, it may be a pattern that matches one file."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if os.name == "nt":  # its shells do not all expand these
            value = os.path.expandvars(os.path.expanduser(value))
        path: Any = super().convert(value, param, ctx)
        if not isinstance(param, click.Argument) or param.nargs != 1:
            return path
        first, *more = _matches(path)
        if more:
            self.fail(f"{value!r} matches {len(more) + 1} files; name one", param, ctx)
        return first


# Whether a path exists is left to the library, whose message is one line.
PATH = _Path(path_type=Path, readable=False)

paths_argument: Decorator = click.argument(
    "paths",
    metavar="PATH...",
    type=PATH,
    nargs=-1,
    required=True,
    callback=lambda _ctx, _param, paths: tuple(each for path in paths for each in _matches(path)),
)


def format_option(*more: str) -> Decorator:
    """Returns the option `--format`: text, json or one of `more`. Its value is `output_format`."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *more], case_sensitive=False),
        default="text",
        help="How to print the result.",
    )


def _packages(_ctx: click.Context, _param: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Returns the folders of the `--package` options by name, or None if there is none."""
    folders = {}
    for text in texts:
        name, _, place = (part.strip() for part in text.partition("="))
        if not (name and place):
            raise click.BadParameter(f"{text!r} is not of the form NAME=DIR")
        folders[name] = Path(os.path.expanduser(place))  # no shell expands a ~ after the =
        if not folders[name].is_dir():
            raise click.BadParameter(f"there is no folder {place}")
    return folders or None


def import_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that say how a scene is read: `asset_root`, `packages` and `fixed_base`."""
    command = click.option(
        "--fixed-base", is_flag=True, help="Fix the root of an imported robot to the world."
    )(command)
    command = click.option(
        "--package",
        "packages",
        metavar="NAME=DIR",
        multiple=True,
        callback=_packages,
        help="Where package://NAME/ leads; repeatable.",
    )(command)
    return click.option(
        "--asset-root",
        type=PATH,
        metavar="DIR",
        help="One more folder that the file's URIs may reach.",
    )(command)


def _engine_names(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[str]:
    """Completes the name of an engine in the shell."""
    from omi_physics.engines import names

    return [name for name in names() if name.startswith(typed)]


engine_option: Decorator = click.option(
    "--engine",
    type=str.casefold,
    default=OWN_ENGINE,
    metavar="NAME",
    shell_complete=_engine_names,
    help="Step with another engine, such as rapier.",
)

jobs_option: Decorator = click.option(
    "-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes to use (all cores)."
)

scheduler_option: Decorator = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler."
)

no_inertia_option: Decorator = click.option(
    "--no-inertia",
    "inertia",
    is_flag=True,
    callback=lambda context, option, given: not given,
    help="Leave out moments of inertia, which Babylon.js misreads; engines then compute them.",
)

all_option: Decorator = click.option(
    "--all", "show_all", is_flag=True, help="List every body; else a long list groups like ones."
)

in_place_option: Decorator = click.option(
    "--in-place", is_flag=True, help="Allow the output to replace the input."
)
