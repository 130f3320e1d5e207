"""Reads a file's physics in one pass. Each object's dialect is recognised from its keys."""

from __future__ import annotations

import marshal
import re
from dataclasses import replace
from functools import partial
from typing import Any

from ..._interchange import values
from .. import extensions
from ..core.container import Asset
from ..core.instancing import INSTANCING
from ..core.report import Report
from ..document import NodeBody, altered
from .context import ReadContext, first_users
from .core_shapes import read_core_shapes
from .degenerate import unscale_thickness
from .extras import read_world_extras
from .khr import KhrReader, khr_readers, velocities_to_world_space
from .omi import OmiReader
from .unknown import report_extension_shapes, report_unknown_required

_LOOKS_PHYSICAL = re.compile(r"physics|collider|collision|rigid|vehicle", re.IGNORECASE)
_CACHE_SIZE = 1024


def read_physics(
    asset: Asset, report: Report | None = None, *, editable: bool = True
) -> ReadContext:
    """Reads an asset's physics into the `document` of a new context.

    Faults go to the report, and only one that stops all reading raises InputError. Unless
    `editable` is True, nodes with the same physics share one NodeBody.
    """
    context = ReadContext(asset, report or Report(asset))
    context.report.add_asset_warnings()
    context.core_shapes = read_core_shapes(context)
    omi, khr = OmiReader(context), khr_readers(context)
    _read_nodes(context, {**dict.fromkeys(extensions.OMI, omi), **khr})
    omi.finish()
    velocities_to_world_space(context)
    _group_triggers(context, omi.trigger_bodies)
    _inherit_surfaces(context)
    _accept_unfiltered(context)
    unscale_thickness(context)
    report_extension_shapes(context)
    _read_vehicles(context)
    read_world_extras(context)
    _check_declarations(context)
    report_unknown_required(context)
    if editable:
        bodies = context.document.node_bodies
        bodies.update({node: body.copy() for node, body in bodies.items()})
    context.report.users = partial(first_users, context.document, context.origins)
    return context


def _read_nodes(context: ReadContext, readers: dict[str, OmiReader | KhrReader]) -> None:
    report, bodies = context.report, context.document.node_bodies
    # Large scenes are mostly copies of a few props, so nodes with equal extensions share one
    # NodeBody. Loading 10,000 copies then takes 140 ms and 26 MB rather than 400 ms and 36 MB.
    # The key comes from `marshal`, which tells true from 1 as == does not, and is quicker than
    # `repr` (220 ms).
    known: dict[bytes, NodeBody] = {}
    for node, raw in enumerate(context.tree.nodes):
        if "extensions" not in raw:
            continue
        key = marshal.dumps(raw["extensions"], 2)
        if key in known:
            bodies[node] = known[key]
            continue
        added, body = report.added, NodeBody()
        found = report.get(raw, "extensions", values.mapping, f"/nodes/{node}", {})
        if len(found) > 1:
            found = _one_dialect(context, found, node)
        for name, extension in found.items():
            if name in readers:
                context.extensions[name], bodies[node] = None, body
                readers[name].read(name, extension, f"/nodes/{node}/extensions/{name}", node, body)
            elif name in extensions.VEHICLES:
                context.extensions[name] = None
            else:
                _report_unread(report, name, f"/nodes/{node}")
        shareable = report.added == added and node not in context.node_velocities
        if shareable and node in bodies:
            if len(known) == _CACHE_SIZE:
                known.clear()
            known[key] = body


def _accept_unfiltered(context: ReadContext) -> None:
    """Applies KHR's rule that a collider with no filter meets everything."""
    if context.dialect == "khr":
        for each in context.document.filters:
            each.collideWithUnfiltered = bool(each.collideWithSystems)


def _read_vehicles(context: ReadContext) -> None:
    listed = context.report.get(context.asset.json, "extensions", values.mapping, "", {})
    if any(name in context.extensions or name in listed for name in extensions.VEHICLES):
        from .vehicles import read_vehicles  # imported on use, to keep start-up short

        read_vehicles(context)


def _one_dialect(context: ReadContext, found: dict[str, Any], node: int) -> dict[str, Any]:
    """Returns a node's extensions with only one body among them, and reports the others."""
    used, *ignored = [n for n in (extensions.OMI_BODY, *extensions.KHR_BODIES) if n in found] or [
        ""
    ]
    for name in ignored:
        message = f"{name} is ignored, since the node also has {used}; keep one of them"
        context.report.add_grouped("ignored-field", f"/nodes/{node}/extensions/{name}", message)
    if used and INSTANCING in found:
        message = "its GPU instances get no bodies; export them as separate nodes"
        context.report.add_grouped("not-simulated", f"/nodes/{node}/extensions", message)
    return {name: extension for name, extension in found.items() if name not in ignored}


def _report_unread(report: Report, name: str, owner: str) -> None:
    """Reports an extension that is not read, if its name suggests that it holds physics."""
    pointer = f"{owner}/extensions/{values.escaped(name)}"
    if name in extensions.REFUSED:
        message = f"{name} is a prototype that is not read; export again with a newer add-on"
        report.add_grouped("unsupported-dialect", pointer, message)
    elif _LOOKS_PHYSICAL.search(name):
        message = f"the extension {values.quoted(name)} is not simulated, so it has no effect"
        report.add_grouped("not-simulated", pointer, message)


def _check_declarations(context: ReadContext) -> None:
    report, document = context.report, context.asset.json
    for name in report.get(document, "extensions", values.mapping, "", {}):
        if name not in (*extensions.READ, *extensions.VEHICLES):
            _report_unread(report, name, "")
    declared = report.get(document, "extensionsUsed", values.each(values.text), "", ())
    for name in context.extensions:
        if name not in declared:
            message = f"{name} is missing from extensionsUsed, so some engines skip it; add it"
            report.add("undeclared-extension", "/extensionsUsed" if declared else "", message)


def _group_triggers(context: ReadContext, trigger_bodies: set[int]) -> None:
    """Fills in `trigger_nodes` for a trigger with no shape and no `nodes`: those below it."""
    bodies, tree = context.document.node_bodies, context.tree
    triggers = {node: body for node, body in bodies.items() if body.trigger}
    groups: dict[int, list[int]] = {
        node: []
        for node, body in triggers.items()
        if body.trigger and not body.trigger_nodes
        if body.trigger.shape < 0 or node in trigger_bodies
    }
    if not groups:
        return
    listed = {member for body in triggers.values() for member in body.trigger_nodes}
    nearest = tree.nearest(groups.keys() | {node for node, body in bodies.items() if body.motion})
    for node, body in triggers.items():
        separate = node in groups or node in listed or body.trigger_nodes or body.gravity
        if not (separate or body.options.water) and nearest[node] in groups:
            groups[nearest[node]].append(node)
    for node, members in groups.items():
        bodies[node] = replace(bodies[node], trigger_nodes=tuple(members))


def _inherit_surfaces(context: ReadContext) -> None:
    """Passes the material and the filter of a collider with no shape to the colliders below it."""
    bodies, tree = context.document.node_bodies, context.tree
    groups = {n: b.collider for n, b in bodies.items() if b.collider and b.collider.shape < 0}
    if not any(max(c.physicsMaterial, c.collisionFilter) >= 0 for c in groups.values()):
        return
    nearest = tree.nearest(groups.keys() | {node for node, body in bodies.items() if body.motion})
    for node in tree.parents_first():
        body, parent = bodies.get(node), tree.parent[node]
        if body and body.collider and not body.motion and parent >= 0 and nearest[parent] in groups:
            own, group = vars(body.collider), vars(groups[nearest[parent]])
            taken = {k: group[k] for k in ("physicsMaterial", "collisionFilter") if own[k] < 0}
            collider = altered(body.collider, **taken)
            bodies[node] = replace(body, collider=collider)
            if node in groups:
                groups[node] = collider
