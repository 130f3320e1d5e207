"""Turns the differences of a failed check into the markers that a reviewer is shown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..recording.annotations import Annotations, Marker
from .difference import POSE_KINDS, Difference
from .provenance import Change

# By kind. A cause comes before its effects, and every rule of [[expect]] has the rank _OF_A_RULE.
_RANKS = {"not-finite": 0, "physics": 0, "position": 1, "orientation": 1, "body": 2, "event": 3}
_RANKS |= {"length": 5, "baseline": 5, "hash": 7}
_OF_A_RULE, _OF_A_REPEAT = 4, 6
_PICTURED_FINDINGS, _PICTURED_CHANGES = 6, 2  # more would hide the scene


def by_importance(differences: Iterable[Difference]) -> list[Difference]:
    """Puts the first difference of each kind ahead, so that a thousand bodies bury no rule."""
    seen, ranked = set(), []
    for each in differences:
        kind = POSE_KINDS[0] if each.kind in POSE_KINDS else each.kind
        ranked.append((_OF_A_REPEAT if kind in seen else _RANKS.get(kind, _OF_A_RULE), each))
        seen.add(kind)
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])]


def marker_of(difference: Difference) -> Marker:
    """Returns the marker of a difference, with no position."""
    step = difference.step
    if difference.kind == "body":
        step = 0
    elif difference.kind == "length":
        step = min(difference.expected, difference.found)
    return Marker(
        title=difference.kind,
        message=difference.message,
        body=difference.body,
        step=step,
        amount=difference.amount,
        allowance=difference.allowance,
    )


def marker_of_change(change: Change) -> Marker:
    """Returns a marker that tells of an edit, which is no failure in itself."""
    return Marker(f"{change.what} changed", change.message, "info")


def abridged(annotations: Annotations) -> Annotations:
    """Returns the first few findings and changes, in few words, for a picture."""
    findings = [each for each in annotations.markers if each.severity != "info"]
    changes = [each for each in annotations.markers if each.severity == "info"]
    shown = [
        replace(each, message=f"step {each.step}: {each.amount}; allowed {each.allowance}")
        if each.allowance
        else each
        for each in findings[:_PICTURED_FINDINGS]
    ]
    count = f": {len(shown)} of {len(findings)} findings" * (len(shown) < len(findings))
    return Annotations(annotations.heading + count, shown + changes[:_PICTURED_CHANGES])
