"""The log of diagnostics about a stage."""

from __future__ import annotations

from collections.abc import Sequence

from ..._interchange.diagnostic_log import DiagnosticLog


class PrimLog(DiagnosticLog):
    """A log whose pointers are the paths of prims, or of their properties."""

    def subjects(self, pointers: Sequence[str]) -> list[str]:
        names = (pointer.rpartition("/")[2].partition(".")[0] for pointer in pointers)
        return [name and f"prim {name!r}" for name in names]
