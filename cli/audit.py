"""`omi-sim audit`: finds a level's holes, blocked ways, restless props and costly ones."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from omi_physics._util import markdown
from omi_physics._util.files import refuse_overwrite
from omi_physics._util.grouping import grouped, name_stem
from omi_physics.audit import AuditCharacter, AuditReport, PropCost, audit
from omi_physics.audit.report import check_output
from omi_physics.diagnostics import Diagnostic
from omi_physics.scene.settings import parse_value

from .findings import fails, print_findings, severity_counts, totals
from .options import PATH, format_option, import_options
from .output import FINDINGS, aligned, counted, print_diagnostics, print_json, print_text, progress
from .pictures import picture_options, picture_options_from
from .simulation import settings_from

_COSTS_SHOWN = 5  # rows of the table
_COST_HEADER = ("prop", "copies", "pieces", "vertices", "contacts", "share each")
_ABILITIES = {
    "height": ("M", "The character's height"),
    "radius": ("M", "Its radius"),
    "step": ("M", "The highest step that it climbs"),
    "slope": ("DEGREES", "The steepest slope that it walks up"),
}


class _Place(click.ParamType):  # type: ignore[type-arg]
    """The type of an option whose value is X,Y,Z or a node's name."""

    name = "NODE|X,Y,Z"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        numbers = parse_value(value)
        if not isinstance(numbers, list):
            return value
        if len(numbers) != 3:
            self.fail(f"{value!r} is not three numbers such as 0,1,0", param, ctx)
        return numbers


def _character_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, (unit, meaning) in reversed(_ABILITIES.items()):
        text = f"{meaning} ({getattr(AuditCharacter(), name):g})."
        command = click.option(f"--{name}", type=float, metavar=unit, help=text)(command)
    return command


@click.command(epilog="Example: omi-sim audit level.glb --from 0,1,0 --to Exit -o audit.html")
@click.argument("path", metavar="LEVEL", type=PATH)
@click.option("--from", "start", type=_Place(), help="Where the character starts.")
@click.option("--to", "goals", type=_Place(), multiple=True, help="What it must reach; repeatable.")
@_character_options
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Show the findings in the level, as .html, .png, .gif or .mp4; repeatable.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--ignore", metavar="CODE,...", multiple=True, help="Leave out these codes.")
@click.option("--all", "show_all", is_flag=True, help="List each prop, and group none.")
@click.option("--ground", is_flag=True, default=None, help="Add a floor under the scene.")
@click.option(
    "--set", multiple=True, metavar="BODY.FIELD=VALUE", help="Change a value; repeatable."
)
@click.option("--scene", type=click.IntRange(0), metavar="N", help="Which of the file's scenes.")
@click.option("--config", type=PATH, metavar="FILE", help="Read this instead of NAME.sim.toml.")
@import_options
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Threads (all cores).")
@picture_options
@format_option("github", "markdown")
def command(
    path: Path,
    start: Any,
    goals: tuple[Any, ...],
    outputs: tuple[Path, ...],
    strict: bool,
    ignore: tuple[str, ...],
    show_all: bool,
    output_format: str,
    **options: Any,
) -> None:
    """Find what players will run into in a level.

    Reports holes, goals that cannot be reached, pits, meshes and colliders that do not match, props
    that move or escape, and props over budget. Exits 1 if there is an error. The [audit] table of
    NAME.sim.toml holds the same settings, the budgets and the findings that are intended.
    """
    look = picture_options_from(options)
    abilities = {name: value for name in _ABILITIES if (value := options.pop(name)) is not None}
    settings = settings_from(path, options)
    character = settings.audit.character.replaced(**abilities)
    settings = settings.overridden(audit=settings.audit.replaced(character=character))
    for output in outputs:
        check_output(output)
        refuse_overwrite(output, filter(None, [path, settings.path]))
    codes = [code.strip().lower() for each in ignore for code in each.split(",") if code.strip()]
    with progress("Auditing") as done:
        report = audit(
            path, settings, start=start, goals=goals or None, ignore=codes, progress=done
        )
    for output in outputs:
        with progress(f"Writing {output.name}") as done:
            print_diagnostics(report.save(output, look, group=not show_all, progress=done))
    failed = fails({path: report.findings}, strict)
    if output_format == "json":
        print_json(_json(path, report, outputs))
    else:
        _print(path, report, output_format, show_all, failed)
    if failed:
        raise click.exceptions.Exit(FINDINGS)


def _json(path: Path, report: AuditReport, outputs: tuple[Path, ...]) -> dict[str, Any]:
    counts = severity_counts({path: report.findings})
    return {
        "path": path,
        "diagnostics": report.findings,
        "errors": counts["error"],
        "warnings": counts["warning"],
        "accepted": report.accepted,
        "walkable_area": report.walkable_area,
        "routes": report.routes,
        "props": report.props,
        "outputs": outputs,
    }


def _print(path: Path, report: AuditReport, output_format: str, every: bool, failed: bool) -> None:
    """Prints the costs, the findings and a summary as text, annotations or Markdown."""
    costs = _cost_rows(report.props, every)
    if output_format == "text" and costs:
        print_text("\n".join(aligned([_COST_HEADER, *costs])))

    def cost_table(most: int) -> str:
        header = [title.capitalize() for title in _COST_HEADER]
        table = markdown.table(header, costs, lambda row: [markdown.code(row[0]), *row[1:]], most)
        return markdown.blocks("### The costliest props", table) if costs else ""

    print_findings(
        {path: report.findings if every else report.grouped_findings()},
        output_format,
        verb="audit",
        failed=failed,
        summary=_summary(path, report),
        place=_where,
        appendix=cost_table,
    )


def _cost_rows(props: list[PropCost], every: bool) -> list[tuple[str, ...]]:
    """Returns the table of costs. Copies of a prop share the row of the costliest of them."""
    groups = [[each] for each in props]
    if not every:
        groups = grouped(props, lambda each: (name_stem(each.name), each.pieces, each.vertices))
    return [
        (cost.name, *map(str, (1 + len(rest), cost.pieces, cost.vertices, cost.contacts)))
        + (f"{cost.share:.2%}",)
        for cost, *rest in groups[: None if every else _COSTS_SHOWN]
    ]


def _summary(path: Path, report: AuditReport) -> str:
    parts = [counted(len(report.props), "prop")]
    if report.walkable_area is not None:
        parts.append(f"{report.walkable_area:,.0f} m² walkable")
    if report.routes:
        reached = sum(route.arrives for route in report.routes)
        parts.append(f"{reached} of {counted(len(report.routes), 'goal')} reached")
    accepted = f", {len(report.accepted)} accepted" * bool(report.accepted)
    return f"{', '.join(parts)}: {totals({path: report.findings})}{accepted}"


def _where(found: Diagnostic) -> str:
    position = getattr(found, "position", None)
    return ", ".join(f"{round(x, 2) + 0.0:g}" for x in position) if position else found.pointer
