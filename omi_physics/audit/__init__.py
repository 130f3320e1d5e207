"""Audits a level: finds holes, blocked ways, restless props and costly ones."""

from .findings import Finding

__all__ = ["Finding"]
