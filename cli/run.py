"""`omi-sim run`: steps a scene, writes its trajectory and prints a summary."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from omi_physics._util.capability import OWN_ENGINE
from omi_physics._util.grouping import first_few
from omi_physics.recording.runs import RunSummary, run_scene
from omi_physics.recording.verification import Verification

from .options import PATH, format_option
from .output import FINDINGS, counted, print_diagnostics, print_json, print_text, progress
from .pictures import picture_options, picture_options_from
from .simulation import settings_from, simulation_options

_NAMES_SHOWN = 4


@click.command(
    epilog="Example: omi-sim run scenes/dominoes.gltf --seconds 5 -o run.npz -o run.html"
)
@click.argument("path", metavar="SCENE", type=PATH)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Write the run as .npz, .csv, .jsonl, .glb, .gltf, .html, .png, .gif or .mp4; repeatable.",
)
@click.option(
    "--contacts", type=PATH, metavar="FILE", help="Log contacts and triggers as .jsonl or .csv."
)
@click.option(
    "--joints",
    type=PATH,
    metavar="FILE",
    help="Log each joint's position, velocity, effort and load as .csv or .jsonl.",
)
@click.option("--persist", is_flag=True, help="Also log each step that a contact or overlap lasts.")
@click.option("--every", type=click.IntRange(1), metavar="K", help="Record every Kth step (1).")
@click.option(
    "--body", "bodies", multiple=True, metavar="GLOB", help="Record only these; repeatable."
)
@click.option("--profile", is_flag=True, help="Also report the time in each stage of a step.")
@click.option(
    "--verify",
    is_flag=True,
    help="Also run at a quarter of the step, and tell for how long each body agrees.",
)
@simulation_options
@picture_options
@format_option()
def command(
    path: Path,
    outputs: tuple[Path, ...],
    contacts: Path | None,
    joints: Path | None,
    persist: bool,
    profile: bool,
    verify: bool,
    output_format: str,
    **options: Any,
) -> None:
    """Step a scene and say what happened.

    Settings and timed inputs, such as pushes and tables of joint targets, are read from
    NAME.sim.toml beside the scene, if there is one.
    """
    picture = picture_options_from(options)
    settings = settings_from(path, options)
    scene = settings.load_scene(path)
    print_diagnostics(scene.diagnostics)
    if profile and settings.engine != OWN_ENGINE:
        raise click.UsageError("--profile times the stages of our own engine; leave out --engine")
    refined = settings.load_scene(path) if verify else None
    with progress("Running and verifying" if verify else "Running") as report, ExitStack() as timer:
        seconds = timer.enter_context(scene.world.profile()) if profile else {}
        summary = run_scene(
            scene,
            settings,
            outputs,
            contacts,
            joints=joints,
            persist=persist,
            verify_with=refined,
            progress=report,
            picture=picture,
        )
    print_diagnostics(summary.diagnostics[len(scene.diagnostics) :])
    written = [*outputs, *filter(None, [contacts, joints])]
    stages = {name: 1000 * total / max(summary.steps, 1) for name, total in seconds.items()}
    profile_rows: dict[str, Mapping[str, float]] = {}
    if profile:
        profile_rows = {"ms_per_step": stages, "last_step": scene.world.counts()}
    if output_format == "json":
        extra = {"profile": profile_rows} if profile else {}
        print_json({"scene": path, **vars(summary), "outputs": written, **extra})
    else:
        print_text(
            "\n".join([_text(path, summary, written), *map(_profile_line, profile_rows.items())])
        )
    sys.exit(FINDINGS if summary.failure else 0)


def _text(path: Path, summary: RunSummary, written: list[Path]) -> str:
    """Formats the summary for a terminal, leaving out the rows that are empty."""
    parts = [f"{count} {kind}" for kind, count in summary.bodies.items() if count]
    if summary.joints:
        parts.append(counted(summary.joints, "joint"))
    moved = [f"{name} ({metres:.3g} m)" for name, metres in summary.moved.items()]
    rows = {
        "bodies": ", ".join(parts),
        "moved": _listed(moved) or "nothing",
        "asleep": f"all {len(summary.asleep)}" if summary.at_rest and summary.asleep else "",
        "awake": _listed(summary.awake),
        "fell out": _listed(summary.fell),
        "removed": _listed(summary.removed),
        "broken": _listed(summary.broken),
        "events": "" if summary.events is None else str(summary.events),
        **(_verification_rows(summary.verification) if summary.verification else {}),
        "state hash": summary.state_hash,
        "wrote": ", ".join(map(str, written)),
    }
    rows["asleep"] = rows["asleep"] or _listed(summary.asleep)
    stepper = summary.simd if summary.engine == OWN_ENGINE else summary.engine
    heading = (
        f"{path}: {counted(summary.steps, 'step')}, {summary.time:g} s "
        f"({stepper}, {counted(summary.threads, 'thread')})"
    )
    return "\n".join([heading, *(f"  {label:<11} {text}" for label, text in rows.items() if text)])


def _verification_rows(found: Verification) -> dict[str, str]:
    bodies = counted(len(found.bodies), "body", "bodies")
    parted = [f"{body.name} (after {body.agrees_for:.3g} s)" for body in found.parted]
    return {
        "verified": f"{found.agreeing} of {bodies} agree for all {found.time:g} s with a run at "
        f"dt {found.dt:.3g}, within {found.position_tolerance:.0%} of their size and "
        f"{found.angle_tolerance:g}°",
        "first apart": _listed(parted),
        "cut short": f"in the second run, {found.stopped}" if found.stopped else "",
    }


def _profile_line(row: tuple[str, Mapping[str, float]]) -> str:
    figures = ", ".join(f"{name} {round(value, 4)}" for name, value in row[1].items())
    return f"  {row[0]:<11} {figures}".replace("_", " ")


def _listed(names: Collection[str]) -> str:
    """Joins the first few names, and counts the rest."""
    return first_few(names, _NAMES_SHOWN)
