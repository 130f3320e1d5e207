"""Passes the options in a document's `extras.omiSim` on to its spec."""

from __future__ import annotations

from ...gltf.extensions import EXTRAS_KEY
from ...gltf.read.context import ReadContext
from ...model.options import NO_BODY_OPTIONS
from ..options import can_bound_region
from ..spec import SceneSpec


def add_options(context: ReadContext, spec: SceneSpec, nodes: list[int]) -> None:
    """Gives the spec and its bodies their options, and reports those of no use."""
    physics, report = context.document.node_bodies, context.report
    spec.options = context.document.options
    given = {node for node, body in physics.items() if body.options is not NO_BODY_OPTIONS}
    for node in sorted(given.intersection(nodes)):
        if node not in spec.rows or (body := spec.bodies[spec.rows[node]]).node != node:
            message = f"it is no body, so its extras.{EXTRAS_KEY} is ignored; move that to its body"
            report.add_grouped("ignored-field", f"/nodes/{node}", message)
            continue
        body.options = physics[node].options
        if body.options.water and not body.triggers:
            message = "its water has no volume to fill; give the node a trigger of its own"
            report.add_grouped("ignored-field", f"/nodes/{node}", message)
        if not can_bound_region(body, spec.bodies):
            message = (
                "gravityRegion needs a trigger of one sphere or box that is neither turned nor"
                " moving, so its gravity acts on what overlaps the trigger"
            )
            report.add_grouped("ignored-field", f"/nodes/{node}", message)
