"""`omi-sim check`: compares scenes with their baselines and expectations."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import click

from omi_physics.regression import CheckReport, check
from omi_physics.regression.report import STALE, accuracy_findings, report_lines

from .markdown_reports import check_report
from .options import (
    PATH,
    engine_option,
    format_option,
    import_options,
    jobs_option,
    paths_argument,
    scheduler_option,
)
from .output import (
    FINDINGS,
    MISUSE,
    github_annotation,
    print_diagnostics,
    print_json,
    print_text,
    printable,
    progress,
)
from .pictures import picture_options, picture_options_from


@click.command(epilog="Example: omi-sim check scenes/ --format markdown -o failure.png")
@paths_argument
@click.option("--update", is_flag=True, help="Write the baselines instead of comparing with them.")
@click.option(
    "--html", type=PATH, metavar="DIR", help="Write a replay of each failure into this folder."
)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="Show the first failure in this .html, .png, .gif or .mp4, and others in FILE with -NAME "
    "before the suffix. Older files by these names are deleted. Repeatable.",
)
@click.option(
    "--baseline/--no-baseline", "ghost", default=True, help="Show the baseline in a picture (yes)."
)
@picture_options
@engine_option
@jobs_option
@scheduler_option
@import_options
@format_option("junit", "github", "markdown")
def command(
    paths: tuple[Path, ...],
    update: bool,
    html: Path | None,
    outputs: tuple[Path, ...],
    ghost: bool,
    engine: str,
    jobs: int | None,
    scheduler: str | None,
    asset_root: Path | None,
    packages: dict[str, Path] | None,
    fixed_base: bool,
    output_format: str,
    **options: Any,
) -> None:
    """Compare scenes with their baselines and expectations.

    Beside NAME.gltf, NAME.baseline.jsonl records what the scene did, and the optional NAME.sim.toml
    says how to run it and what must hold. Folders are searched for scenes. On another engine, a
    scene is judged by its expectations alone.
    """
    with progress("Checking") as advance:
        report = check(
            paths,
            update=update,
            engine=engine,
            jobs=jobs,
            scheduler=scheduler,
            asset_root=asset_root,
            packages=packages,
            fixed_base=fixed_base,
            pages=html,
            outputs=outputs,
            picture=picture_options_from(options),
            ghost=ghost,
            progress=advance,
        )
    print_diagnostics(
        replace(found, message=f"{scene.path}: {found.message}")
        for scene in report.scenes
        for found in scene.diagnostics
    )
    counts = Counter(scene.status for scene in report.scenes)
    totals = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    if output_format == "json":
        print_json({**vars(report), "counts": counts})
    elif output_format == "junit":
        click.echo(_junit(report))
    elif output_format == "markdown":
        print_text(check_report(report, totals))
    else:
        lines = _annotations(report) if output_format == "github" else _text(report)
        print_text("\n".join([*lines, totals]))
    sys.exit(MISUSE if counts["error"] else FINDINGS if counts["failed"] else 0)


def _text(report: CheckReport) -> list[str]:
    """Formats the report as lines for a terminal, less the diagnostics, which go to stderr."""
    lines = []
    for scene in report.scenes:
        lines.append(f"{scene.status if scene.ok else scene.status.upper():<8}{scene.path}")
        lines += [f"    {line}" for line in report_lines(replace(scene, diagnostics=[]))]
    lines += [f"removed {path}: it is not from this check" for path in report.removed]
    return lines + [f"stale   {path}: {STALE}" for path in report.stale]


def _annotations(report: CheckReport) -> list[str]:
    """Formats the report as GitHub Actions annotations."""
    lines = []
    for scene in report.scenes:
        if scene.status != "skipped" and (message := "\n".join(report_lines(scene))):
            level, title = "notice" if scene.ok else "error", f"omi-sim check: {scene.status}"
            lines.append(github_annotation(level, scene.path.as_posix(), title, message))
        lines += [
            github_annotation("warning", scene.path.as_posix(), found.code, found.message)
            for found in accuracy_findings(scene)
        ]
    stale = [path.as_posix() for path in report.stale]
    return lines + [github_annotation("warning", path, "Stale baseline", STALE) for path in stale]


def _junit(report: CheckReport) -> bytes:
    """Formats the report as JUnit XML, with a test case for each scene and stale baseline."""
    cases = [(scene.path, scene.status, report_lines(scene)) for scene in report.scenes]
    cases += [(path, "skipped", [STALE]) for path in report.stale]
    warnings = {scene.path: accuracy_findings(scene) for scene in report.scenes}
    counts = Counter(status for _, status, _ in cases)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="omi-sim check", tests=str(len(cases)))
    for attribute, status in (("failures", "failed"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(counts[status]))  # type: ignore[index]
    for path, status, lines in cases:
        name = printable(path.as_posix())
        case = ElementTree.SubElement(suite, "testcase", classname="omi-sim", name=name, file=name)
        if lines:
            tag = {"failed": "failure", "error": "error", "skipped": "skipped"}.get(status)
            message = {"message": printable(lines[0])} if tag else {}
            detail = ElementTree.SubElement(case, tag or "system-out", message)
            detail.text = printable("\n".join(lines))
        if warnings.get(path):
            stderr = ElementTree.SubElement(case, "system-err")
            stderr.text = printable("\n".join(map(str, warnings[path])))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
