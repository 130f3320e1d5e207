"""The options of the verbs that run a scene, which override those in NAME.sim.toml."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from omi_physics.scene.settings import Settings, parse_value, read_settings

from .options import PATH, engine_option, import_options


class _Vector(click.ParamType):  # type: ignore[type-arg]
    """The type of an option whose value is X,Y,Z."""

    name = "X,Y,Z"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        numbers = parse_value(value)
        if not isinstance(numbers, list) or len(numbers) != 3:
            self.fail(f"{value!r} is not three numbers such as 0,-9.81,0", param, ctx)
        return numbers


def assignments(option: str, texts: Iterable[str]) -> dict[str, str]:
    """Splits each `NAME.field=VALUE` of a repeatable option, and returns the values by target."""
    found = {}
    for text in texts:
        target, equals, value = text.rpartition("=")
        if not (equals and value.strip()):
            raise click.BadParameter(f"{text!r} is not of the form Crate.mass=5", param_hint=option)
        if target.strip() in found:
            raise click.BadParameter(f"{target} is given twice", param_hint=option)
        found[target.strip()] = value
    return found


_OPTIONS = (
    click.option("--steps", type=click.IntRange(0), metavar="N", help="Steps to run (600)."),
    click.option("--seconds", type=float, metavar="S", help="Time to run, instead of --steps."),
    click.option(
        "--until-rest",
        is_flag=True,
        default=None,
        help="Stop once everything sleeps; after 60 s at most, unless a length is given.",
    ),
    click.option("--dt", metavar="SECONDS", help="The length of a step (1/60)."),
    click.option("--sleep/--no-sleep", default=None, help="Let bodies at rest sleep (they do)."),
    click.option("--gravity", type=_Vector(), help="World gravity in m/s², instead of the file's."),
    click.option("--ground", is_flag=True, default=None, help="Add a floor under the scene."),
    click.option(
        "--probe", "probes", type=_Vector(), multiple=True, help="Add a ball here; repeatable."
    ),
    click.option(
        "--set", multiple=True, metavar="BODY.FIELD=VALUE", help="Change a value; repeatable."
    ),
    click.option(
        "--scene", type=click.IntRange(0), metavar="N", help="Which of the file's scenes."
    ),
    click.option("--config", type=PATH, metavar="FILE", help="Read this instead of NAME.sim.toml."),
    import_options,
    engine_option,
    click.option("--threads", type=click.IntRange(1), metavar="N", help="Threads (all cores)."),
)


def simulation_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that `settings_from` reads."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def settings_from(scene_path: Path, options: Mapping[str, Any]) -> Settings:
    """Returns the settings of the scene's .sim.toml, overridden by each option that was given."""
    given = {name: value for name, value in options.items() if value is not None and value != ()}
    asset_root, packages = given.pop("asset_root", None), given.pop("packages", None)
    fixed_base = given.pop("fixed_base", False)
    if "set" in given:
        given["set"] = {k: parse_value(v) for k, v in assignments("--set", given["set"]).items()}
    settings = read_settings(scene_path, given.pop("config", None)).overridden(**given)
    return settings.with_import_options(asset_root, packages, fixed_base)
