"""`omi-sim inspect`: shows the physics of a scene as a tree."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import click

from omi_physics import load_scene
from omi_physics._util.grouping import grouped, name_stem
from omi_physics.scene.comparison import format_value
from omi_physics.scene.inspection import inspect_scene

from .options import PATH, all_option, format_option, import_options
from .output import counted, mass_range, print_json, print_text
from .reading import read_source

_UNITS = {"mass": " kg", "inertiaDiagonal": " kg·m²", "volume": " m³", "area": " m²"}
_BODY_HEAD = ("name", "node", "type", "animated", "parent", "position", "orientation")
_MASS = ("mass", "centerOfMass", "inertiaDiagonal", "inertiaOrientation")
_OWN_LINES = ("colliders", "triggers", "gravity", "vehicle", "computed", "options")
# The fields in which the parts of two copies may differ, as copies are often scaled.
_GEOMETRY = (
    *("name", "node", "position", "orientation", "centroid", "low", "high", "volume", "area"),
    *("size", "radius", "height", "radiusBottom", "radiusTop", "vertices", "triangles"),
)
_LONG_TREE = 100  # lines: a longer tree groups what is alike


@click.command("inspect", epilog="Example: omi-sim inspect scenes/chain.gltf")
@click.argument("source", metavar="SCENE", type=PATH)
@click.option("--scene", "scene_index", type=int, metavar="N", help="Which of the file's scenes.")
@all_option
@import_options
@format_option()
def command(
    source: Path,
    scene_index: int | None,
    show_all: bool,
    output_format: str,
    **reading: Any,
) -> None:
    """Show a scene's bodies, shapes, masses, joints and triggers.

    Sizes are as simulated, with the nodes' scale applied.
    """
    scene = load_scene(read_source(source, **reading), asset_root=reading["asset_root"],
                       scene=scene_index)
    found = inspect_scene(scene)
    if output_format == "json":
        print_json(found | {"diagnostics": scene.diagnostics})
        return
    counts = found["counts"]
    bodies = ", ".join(f"{counts[kind]} {kind}" for kind in ("dynamic", "kinematic", "static"))
    age = "an older form of " if found["legacy"] else ""
    tree = list(_tree(found, group=False))
    if len(tree) > _LONG_TREE and not show_all:
        shorter = list(_tree(found, group=True))
        if len(shorter) < len(tree):
            tree = [*shorter, "", "Like things are grouped; --all lists each."]
    lines = [
        f"{source}: {age}{found['dialect'].upper()} ({', '.join(found['extensions'])})",
        f"{bodies}, {counted(counts['trigger'], 'trigger')}, {counted(counts['joints'], 'joint')};"
        f" gravity {_format_value(found['gravity'])} m/s²",
        *([f"settings: {_fields(found['options'])}"] if "options" in found else []),
        "",
        *tree,
    ]
    if scene.diagnostics:
        lines += ["", "Ignored, or read by a rule:", *(f"  {each}" for each in scene.diagnostics)]
    print_text("\n".join(line.replace("\n", "\\n") for line in lines))


def _tree(found: dict[str, Any], group: bool) -> Iterator[str]:
    """Yields the lines of the tree of bodies, each with its details and joints below it.

    With `group`, the first of several like bodies or parts stands for them all.
    """
    bodies_by_parent: dict[str | None, list[Any]] = {}
    for body in found["bodies"]:
        bodies_by_parent.setdefault(body["parent"], []).append(body)
    joints: dict[str | None, list[str]] = {}
    for joint in found["joints"]:
        own, other = (joint["a"], joint["b"]) if joint["a"] else (joint["b"], None)
        axes = joint["axes"] | ({"enableCollision": True} if joint["enableCollision"] else {})
        axes |= joint.get("options", {})
        is_numbered = joint["name"].endswith(f"#{joint['node']}")
        name = f"{joint['bodies']} ({joint['name']})" if is_numbered else joint["name"]
        line = f"joint {name} to {other or 'the world'}: {_fields(axes) or 'free'}"
        line += f"; free axes: {' '.join(joint['freeAxes']) or 'none'}"
        joints.setdefault(own, []).append(line)

    def groups_below(parent: str | None) -> list[list[Any]]:
        def likeness(body: dict[str, Any]) -> Hashable:
            is_unique = not group or body["name"] in joints or body["name"] in bodies_by_parent
            return body["name"] if is_unique else _body_likeness(body)

        return grouped(bodies_by_parent.get(parent, ()), likeness)

    # Each entry has a group of bodies or a finished line, its prefix, and its children's indent.
    stack: list[tuple[Any, str, str]] = [(each, "", "") for each in reversed(groups_below(None))]
    while stack:
        item, prefix, indent = stack.pop()
        if isinstance(item, str):
            yield prefix + item
            continue
        body = item[0]
        kind = body["type"] + (", animated" if body["animated"] else "")
        masses = [each["mass"] for each in item if "mass" in each]
        more = _more(item) + (f", of {mass_range(masses, digits=4)}" if masses[1:] else "")
        yield f"{prefix}{body['name']}: {kind}, at {_format_value(body['position'])}{more}"
        children = [
            *_details(body, group),
            *joints.get(body["name"], ()),
            *groups_below(body["name"]),
        ]
        for number, child in enumerate(reversed(children)):
            branch, stem = ("├─ ", "│  ") if number else ("└─ ", "   ")
            stack.append((child, indent + branch, indent + stem))


def _body_likeness(body: dict[str, Any]) -> Hashable:
    """Returns what copies of a body share: the stem of its name, and all but its pose and size."""
    parts = [(kind, _part_likeness(p)) for kind in ("colliders", "triggers") for p in body[kind]]
    own = ("name", "node", "position", "orientation", "colliders", "triggers", *_MASS)
    return name_stem(body["name"]), _fields(body, *own), *parts


def _part_likeness(part: dict[str, Any]) -> Hashable:
    return name_stem(part["name"]), _fields(part, *_GEOMETRY)


def _more(group: list[Any]) -> str:
    """Returns the words that follow the first of a group of bodies or parts."""
    return f"; and {len(group) - 1} more like it, up to {group[-1]['name']}" * (len(group) > 1)


def _details(body: dict[str, Any], group: bool) -> Iterator[str]:
    """Yields the lines that describe one body: its mass, other fields, colliders and triggers."""
    if "mass" in body:
        yield ", ".join(
            _fields({key: body[key]}) + (" (computed)" if key in body["computed"] else "")
            for key in _MASS
            if key in body
        )
    if rest := _fields(body, *_BODY_HEAD, *_MASS, *_OWN_LINES):
        yield rest
    if "options" in body:
        yield _fields(body["options"])
    for kind in ("collider", "trigger"):
        for parts in grouped(body[f"{kind}s"], _part_likeness if group else id):
            part = parts[0]
            name = "" if part["node"] == body["node"] else f" {part['name']}"
            sizes = _fields(part, "name", "node", "shape", "centroid")
            yield f"{kind}{name}: {part['shape']}, {sizes or 'endless'}{_more(parts)}"
    if "vehicle" in body:
        yield f"vehicle: {_fields(body['vehicle']) or 'no parts'}"
    if "gravity" in body:
        yield f"gravity volume: {_fields(body['gravity'])}"


def _fields(fields: dict[str, Any], *left_out: str) -> str:
    """Formats fields as "key value unit", with commas between them."""
    shown = {key: value for key, value in fields.items() if key not in left_out}
    return ", ".join(
        f"{key} {_format_value(value)}{_UNITS.get(key, '')}" for key, value in shown.items()
    )


def _format_value(value: Any) -> str:
    return format_value(value, digits=4)
