"""The severity of each finding about props, meshes and budgets."""

from __future__ import annotations

from ..diagnostics import Severity

_ERRORS = "prop-falls-out prop-inside prop-floating prop-moves prop-restless prop-escapes"
_ERRORS += " prop-tunnels joint-breaks over-budget"
_WARNINGS = "mesh-without-collider invisible-collider meshes-unread audit-unused"

SEVERITY: dict[str, Severity] = {
    **dict.fromkeys(_ERRORS.split(), "error"),
    **dict.fromkeys(_WARNINGS.split(), "warning"),
}
