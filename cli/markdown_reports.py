"""Formats the results of `check` and `diff` as Markdown, for a pull request or a job summary."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from omi_physics._util import markdown
from omi_physics._util.markdown import blocks, bullets, code, folded, table, text
from omi_physics.regression import CheckReport, Difference, SceneResult
from omi_physics.regression.markers import by_importance, marker_of
from omi_physics.regression.report import STALE, accuracy_findings, failure_files, unchanged

from .findings import verdict
from .output import counted

_COLUMNS = ("Finding", "Body", "Step", "Amount", "Allowed", "Largest")


def check_report(report: CheckReport, totals: str) -> str:
    """Returns the verdict, a section for each scene that failed, and a folded list of the rest."""
    failed = [scene for scene in report.scenes if not scene.ok]
    others = [scene for scene in report.scenes if scene.ok]
    others.sort(key=lambda scene: (scene.status == "skipped", not _remarks(scene)))
    warnings = [
        f"{code(scene.path.as_posix())}: {text(found.message)}"
        for scene in report.scenes
        for found in accuracy_findings(scene)
    ]
    warnings += [f"{code(path.as_posix())}: {text(STALE)}" for path in report.stale]

    def document(most: int) -> str:
        return blocks(
            verdict("check", bool(failed)),
            f"{counted(len(report.scenes), 'scene')}: {totals}",
            markdown.sections(failed, lambda scene: _failure(scene, most), "failed scenes", most),
            "### Warnings" * bool(warnings),
            bullets(warnings, str, most),
            folded(
                counted(len(others), "other scene" if failed else "scene"),
                table(("Scene", "Status", "Notes"), others, _scene_row, most),
            ),
        )

    return markdown.fitted(document)


def diff_report(names: Sequence[Path], differences: Sequence[object], totals: str) -> str:
    """Returns the verdict on two files, and their differences: measured ones in a table."""
    measured = [each for each in differences if isinstance(each, Difference) and each.amount]
    told = [each for each in differences if not (isinstance(each, Difference) and each.amount)]
    heading = "## ❌ omi-sim diff: different" if differences else "## ✅ omi-sim diff: the same"
    files = " and ".join(code(path.as_posix()) for path in names)

    def document(most: int) -> str:
        lists = bullets(told, _line, most), table(_COLUMNS, measured, _row, most)
        return blocks(heading, files, text(totals), *lists)

    return markdown.fitted(document)


def _remarks(scene: SceneResult) -> list[str]:
    return [*map(str, scene.changes), *scene.notes]


def _scene_row(scene: SceneResult) -> list[str]:
    return [code(scene.path.as_posix()), scene.status, text("; ".join(_remarks(scene)))]


def _failure(scene: SceneResult, most: int) -> str:
    """Returns a scene's section: what was edited, then what differs, then where to see it."""
    differences = by_importance(scene.differences)
    measured = [each for each in differences if each.body or each.amount]
    # A new hash says nothing beside another difference.
    told = [each for each in differences if not (each.body or each.amount)]
    told = [each for each in told if each.kind != "hash" or len(differences) == 1]
    errors = [each for each in scene.diagnostics if each.severity == "error"]
    lines = [*errors, *told, *scene.notes, *scene.changes, *unchanged(scene)]
    files = [f"{label} {code(path.as_posix())}" for label, path in failure_files(scene)]
    count = f", with {counted(len(differences), 'finding')}" * bool(differences)
    return blocks(
        f"### {code(scene.path.as_posix())}: {scene.status}{count}",
        bullets(lines, _line, most),
        table(_COLUMNS, measured, _row, most),
        folded("Each finding in full", bullets(differences if measured else [], _line, most, most)),
        f"See {', '.join(files)}." * bool(files),
    )


def _line(item: object) -> str:
    return text(str(item))


def _row(found: Difference) -> list[str]:
    step = marker_of(found).step
    amounts = map(text, (found.amount, found.allowance, found.peak))
    return [text(found.kind), code(found.body or ""), "" if step is None else str(step), *amounts]
