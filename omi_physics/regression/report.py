"""Formats the results of `check` and `diff` as lines of text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..diagnostics import Diagnostic
from ..scene.accuracy import ACCURACY_LIMITED
from .checking import SceneResult
from .difference import POSE_KINDS
from .poses import Comparison

STALE = "no scene has this baseline any more; delete it"

_LINES_OF_A_KIND = 6
_PATH_KINDS = (*POSE_KINDS, "body")


def _truncated(items: Sequence[object], noun: str) -> list[str]:
    """Returns the first few items as lines, and a line that counts the rest."""
    more = len(items) - _LINES_OF_A_KIND
    return [*map(str, items[:_LINES_OF_A_KIND]), *[f"... and {more} more {noun}"] * (more > 0)]


def report_lines(result: SceneResult) -> list[str]:
    """Returns the lines that say why a scene failed, or what is worth knowing though it passed."""
    paths = [found for found in result.differences if found.kind in _PATH_KINDS]
    others = [found for found in result.differences if found.kind not in _PATH_KINDS]
    lines = [str(found) for found in result.diagnostics if found.severity == "error"]
    lines += _truncated(paths, "bodies") + _truncated(others, "findings")
    for what in ("asset", "settings", "engine"):
        lines += _truncated([c for c in result.changes if c.what == what], f"changes of the {what}")
    lines += unchanged(result)
    return lines + result.notes + [f"{label}: {path}" for label, path in failure_files(result)]


def unchanged(result: SceneResult) -> list[str]:
    """Returns a line that names what a failure cannot be blamed on, if there is anything."""
    same = {"asset", "settings", "engine"} - {change.what for change in result.changes}
    is_useful = result.compared and not result.ok and bool(same)
    return [f"unchanged since the baseline: {', '.join(sorted(same))}"] * is_useful


def failure_files(result: SceneResult) -> list[tuple[str, Path]]:
    """Returns each file that shows a scene's failure, after the word "replay" or "picture"."""
    paths = filter(None, [result.page, *result.outputs])
    return [("replay" if path.suffix.lower() == ".html" else "picture", path) for path in paths]


def accuracy_findings(result: SceneResult) -> list[Diagnostic]:
    """Returns the warnings that the scene's run fell short of the usual accuracy."""
    return [found for found in result.diagnostics if found.code == ACCURACY_LIMITED]


def comparison_lines(comparison: Comparison) -> list[str]:
    """Returns the differences between two trajectories as lines, with a summary last."""
    worst = f"{comparison.position_error:.3g} m"
    worst += "" if comparison.angle_error is None else f" and {comparison.angle_error:.3g}°"
    verdict = "different" if comparison.differences else "the same"
    scope = f"{comparison.bodies} bodies in {comparison.frames} frames"
    if comparison.angle_error is None:
        scope += ", positions only"
    paths = [found for found in comparison.differences if found.kind in _PATH_KINDS]
    others = [str(found) for found in comparison.differences if found.kind not in _PATH_KINDS]
    return [*others, *_truncated(paths, "bodies"), f"{verdict}: {scope}; at most {worst} apart"]
