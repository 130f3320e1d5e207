"""Sets aside the findings that a level's .sim.toml says are intended."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from math import dist

from ..scene._config.audit import Acceptance
from .findings import Finding
from .prop_codes import SEVERITY

_NEAR = 1.0  # m beyond a finding's radius, within which `at` still means it


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Tells whether a name is one of the patterns, or matches one."""
    normal = (unicodedata.normalize("NFC", pattern) for pattern in patterns)
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in normal)


def unused(pointer: str, reason: str) -> Finding:
    """Makes the warning for a table of `[audit]` that has no effect."""
    message = f"this table of the .sim.toml has no effect, as {reason}; correct it or remove it"
    return Finding("audit-unused", SEVERITY["audit-unused"], pointer, message)


class Acceptances:
    """The `[[audit.accept]]` tables of one audit. `accepted` gathers the findings that match."""

    def __init__(self, tables: Sequence[Acceptance]) -> None:
        self._tables = tables
        self._used: set[int] = set()
        self.accepted: list[Finding] = []

    def remaining(self, findings: Iterable[Finding]) -> list[Finding]:
        """Returns the findings that no table accepts."""
        kept: list[Finding] = []
        for finding in findings:
            accepting = {i for i, table in enumerate(self._tables) if _accepts(table, finding)}
            self._used |= accepting
            (self.accepted if accepting else kept).append(finding)
        return kept

    def unused(self) -> list[Finding]:
        """Returns a warning for each table that has accepted nothing."""
        return [
            unused(f"/audit/accept/{index}", f"it matches no {' or '.join(table.code)} finding")
            for index, table in enumerate(self._tables)
            if index not in self._used
        ]


def _accepts(table: Acceptance, finding: Finding) -> bool:
    if finding.code not in map(str.lower, table.code):
        return False
    if table.name and not any(matches(name, table.name) for name in finding.bodies):
        return False
    return table.at is None or (
        finding.position is not None and dist(table.at, finding.position) <= finding.radius + _NEAR
    )
