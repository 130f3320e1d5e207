"""Prints the diagnostics of files as text, annotations or Markdown, for `validate` and `audit`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from omi_physics._util import markdown
from omi_physics.diagnostics import Diagnostic

from .output import counted, github_annotation, print_text

Found: TypeAlias = Mapping[Path, Sequence[Diagnostic]]

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}  # the gravest first


def severity_counts(found: Found) -> Counter[str]:
    """Counts the diagnostics of all files by severity."""
    return Counter(each.severity for diagnostics in found.values() for each in diagnostics)


def totals(found: Found) -> str:
    """Formats the counts as "1 error, 2 warnings"."""
    counts = severity_counts(found)
    return f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}"


def fails(found: Found, strict: bool) -> bool:
    """Tells whether there is an error or, if `strict`, a warning."""
    counts = severity_counts(found)
    return bool(counts["error"] or (strict and counts["warning"]))


def verdict(verb: str, failed: bool) -> str:
    """Returns the heading that a summary in Markdown starts with."""
    return f"## {'❌' if failed else '✅'} omi-sim {verb} {'failed' if failed else 'passed'}"


def print_findings(
    found: Found,
    output_format: str,
    *,
    verb: str,
    failed: bool,
    summary: str,
    place: Callable[[Diagnostic], str] = lambda each: each.pointer,
    appendix: Callable[[int], str] = lambda most: "",
) -> None:
    """Prints each file's diagnostics and a line of `summary`, as 'text', 'github' or 'markdown'.

    The other arguments are for Markdown, which starts with whether the command `verb` has `failed`.
    `place` gives the plain text of the column "Where". `appendix(most)` gives Markdown for the end,
    with at most that many items in a list.
    """
    if output_format == "markdown":
        head = verdict(verb, failed), markdown.text(summary)
        print_text(
            markdown.fitted(
                lambda most: markdown.blocks(*head, _sections(found, place, most), appendix(most))
            )
        )
        return
    for path, diagnostics in found.items():
        for each in diagnostics:
            print_text(_annotation(path, each) if output_format == "github" else f"{path}: {each}")
    print_text(summary)


def _annotation(path: Path, found: Diagnostic) -> str:
    message = f"{found.message} (at {found.pointer})" if found.pointer else found.message
    return github_annotation(_LEVELS[found.severity], path.as_posix(), found.code, message)


def _rank(found: Diagnostic) -> int:
    return list(_LEVELS).index(found.severity)


def _sections(found: Found, place: Callable[[Diagnostic], str], most: int) -> str:
    """Returns a table for each file that has diagnostics. Errors come first, so none is cut off."""

    def row(each: Diagnostic) -> list[str]:
        severity = "**error**" if each.severity == "error" else each.severity
        where, message = markdown.code(place(each)), markdown.text(each.message)
        return [severity, markdown.code(each.code), where, message]

    def section(path: Path) -> str:
        header, rows = ("Severity", "Code", "Where", "Finding"), sorted(found[path], key=_rank)
        heading = f"### {markdown.code(path.as_posix())}"
        return markdown.blocks(heading, markdown.table(header, rows, row, most))

    paths = sorted(filter(found.get, found), key=lambda path: min(map(_rank, found[path])))
    return markdown.sections(paths, section, "files", most)
