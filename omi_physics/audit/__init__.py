"""Audits a level: finds holes, blocked ways, restless props and costly ones."""

from ..scene._config.audit import Acceptance, AuditCharacter, AuditSettings, Budget
from .costs import PropCost
from .findings import Finding
from .pipeline import audit
from .report import AuditReport

__all__ = [
    "Acceptance",
    "AuditCharacter",
    "AuditReport",
    "AuditSettings",
    "Budget",
    "Finding",
    "PropCost",
    "audit",
]
