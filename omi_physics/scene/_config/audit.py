"""The `[audit]` table of a .sim.toml: the character that walks the level, and the budgets."""

from __future__ import annotations

from dataclasses import dataclass

from ..._util import checks
from ..._util.schema import Table, key


@dataclass(frozen=True, kw_only=True)
class AuditCharacter(Table):
    """The size and abilities of the character for which a level is audited."""

    height: float = key(checks.strict_positive, 1.8)  # m
    radius: float = key(checks.strict_positive, 0.3)  # m
    step: float = key(checks.strict_non_negative, 0.35)  # m: the highest step that it climbs
    slope: float = key(checks.strict_non_negative, 50.0)  # degrees: the steepest that it walks up
