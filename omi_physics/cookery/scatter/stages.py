"""Carries out `[[scatter]]` tables: copies are added before cooking, and placed after it.

Placing comes last so that it can avoid the real colliders, which may be larger than their meshes.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from ... import mathutil
from ..._geometry.mesh import join
from ..._interchange import limits, uris
from ..._interchange.values import Json
from ..._util.checks import Floats
from ...diagnostics import Diagnostic, InputError, Severity
from ...gltf.core.report import node_name
from ...gltf.extensions import EXTRAS_KEY
from ...gltf.read.context import ReadContext
from ...hull import convex_hull
from ...model import DYNAMIC
from ...model.vehicles import CraftWheel
from ...scene._from_gltf.assembly import assemble
from ...scene.spec import BodySpec
from ..hints import parse_hint
from ..options import CookOptions
from ..recipe.rule import RecipeContext, match_nodes
from .copying import Copier, Copy
from .placement import Placer, UpwardFaces, collider_mesh
from .props import Prop, named_props, read_prop_file, whole_file

if TYPE_CHECKING:
    from ..recipe.scatter import ScatterRule

_MARK = "scatter"  # the key in a copy's extras.omiSim that says which table made it
_SWELL = 1.01  # of a copy's hull, so that it holds the round shapes that it was tessellated from
_MOST_OVERHANG = 10  # a copy's width over that of what it lies on; more means a wrong unit
_SIDES = (-1, 1 - math.sqrt(2), math.sqrt(2) - 1, 1)
# An octagon round the unit circle about X.
_RIM = np.array([(0, y, z) for y in _SIDES for z in _SIDES if abs(y) != abs(z)])


@dataclass(eq=False)
class Scattering:
    """The copies that one table has added, and what they are to be placed over."""

    rule: ScatterRule
    pointer: str
    random: Random
    over: list[int]
    copies: list[Copy] = field(default_factory=list)


def add_copies(rules: Sequence[ScatterRule], context: RecipeContext) -> list[Scattering]:
    """Adds the copies of each table that the file does not have yet, all at the origin."""
    asset, scatterings = context.asset, []
    earlier = {_mark_of(node) for node in asset.table("nodes")}
    files: dict[tuple[Path, str, str], Copier] = {}
    for index, rule in enumerate(rules):
        pointer = f"/scatter/{index}"
        if rule.mark in earlier:
            text = f"the file has these copies already ({rule.mark}), so they are left as they are"
            _report(context, "already-scattered", text, pointer, "info")
            continue
        reading = context.read()
        over = match_nodes(reading, rule.over, f"{pointer}/over")
        copier = _open(rule, context, files, pointer) if rule.file else Copier(asset, reading)
        with _about_file(rule, pointer):
            props = _find_props(rule, copier.source, pointer)
            random = Random(f"{rule.seed} {rule.name or props[0].stem}")  # props get separate draws
            scattering = Scattering(rule, pointer, random, over)
            _add_nodes(scattering, props, copier, context)
        if any(prop.has_physics for prop in props):
            with context.editing() as target:
                copier.add_physics(target, scattering.copies, context.settings.selective)
        if not rule.file:
            _copy_rigs(scattering, context)
        _report_losses(copier, context, pointer)
        context.supports.update(reading.tree.below(over), reading.tree.with_ancestors(over))
        scatterings.append(scattering)
    for scattering in scatterings:
        if not scattering.rule.keep:
            _remove_originals(scattering, context)
    return scatterings


def _report(
    context: RecipeContext, code: str, text: str, pointer: str, severity: Severity = "warning"
) -> None:
    context.diagnostics.append(Diagnostic(code, severity, pointer, text))


def _mark_of(node: Any) -> str | None:
    for key in ("extras", EXTRAS_KEY, _MARK):
        node = node.get(key) if type(node) is dict else None
    return node if type(node) is str else None


@contextmanager
def _about_file(rule: ScatterRule, pointer: str) -> Iterator[None]:
    """Makes an error in a prop's file name that file, and point to the table."""
    try:
        yield
    except InputError as error:
        found = error.diagnostic
        if not rule.file or found.pointer.startswith(pointer):
            raise
        place = f" at {found.pointer}" if found.pointer else ""
        message = f"{rule.file}{place}: {found.message}"
        raise InputError(found.code, message, f"{pointer}/file") from None


def _open(
    rule: ScatterRule, context: RecipeContext, files: dict[tuple[Path, str, str], Copier], at: str
) -> Copier:
    """Returns the copier of a table's file, which is read once however many tables name it."""
    assert rule.file
    folder = context.folder.resolve()
    roots = [folder, *context.asset.roots]
    roots += [Path(context.asset_root).resolve()] if context.asset_root else []
    path = uris.locate(quote(rule.file), folder, roots, f"{at}/file")
    options = CookOptions(units=rule.units or "m", up=rule.up or "y")
    if (key := (path, options.units, options.up)) not in files:
        with _about_file(rule, at):
            reading, notes = read_prop_file(path, options, roots, context.asset_root)
        files[key] = Copier(context.asset, reading)
        context.inputs += [path, *(each for each in reading.asset.files() if each != path)]
        for note in notes:
            message = f"{rule.file}: {note.message}"
            context.diagnostics.append(replace(note, message=message, pointer=f"{at}/file"))
    return files[key]


def _find_props(rule: ScatterRule, source: ReadContext, pointer: str) -> list[Prop]:
    if rule.node:
        tree, matched = source.tree, match_nodes(source, rule.node, f"{pointer}/node")
        copied = set(tree.below([n for n, node in enumerate(tree.nodes) if _mark_of(node)]))
        props = named_props(source, [n for n in matched if n not in copied] or matched)
    else:
        props = [whole_file(source, Path(str(rule.file).replace("\\", "/")).stem)]
    if not (props := [prop for prop in props if prop.tops and prop.size()]):
        key = "node" if rule.node else "file"
        message = f"{key} names nothing that has a mesh or a collider"
        raise InputError("no-meshes", message, f"{pointer}/{key}")
    return props


def _between(random: Random, span: tuple[float, float]) -> float:
    return span[0] + (span[1] - span[0]) * random.random()


def _random_turn(rule: ScatterRule, random: Random) -> Floats:
    """Returns a yaw, followed by a tilt towards any side. The up axis covers its zone evenly."""
    yaw, side = math.radians(_between(random, rule.yaw)), math.tau * random.random()
    least, most = (mathutil.cos(math.radians(angle)) for angle in rule.tumble)
    cosine = _between(random, (least, most))
    sine = math.sqrt(max(1 - cosine, 0) / 2)  # of half the tilt
    tilt = sine * mathutil.cos(side), 0, sine * mathutil.sin(side), math.sqrt(1 - sine * sine)
    return mathutil.quat_mul(tilt, (0, mathutil.sin(yaw / 2), 0, mathutil.cos(yaw / 2)))


def _add_nodes(
    scattering: Scattering, props: list[Prop], copier: Copier, context: RecipeContext
) -> None:
    """Adds a table's copies to the file's scene. Several props take turns."""
    rule, random, asset = scattering.rule, scattering.random, context.asset
    total = len(asset.table("nodes")) + rule.count * max(len(prop.nodes) + 1 for prop in props)
    limits.check(total, limits.NODES, "nodes with the copies", f"{scattering.pointer}/count")
    taken = {parse_hint(node_name(node)).stem for node in asset.table("nodes")}
    factors = {prop: rule.size / prop.size() if rule.size else 1.0 for prop in props}
    last: dict[str, int] = defaultdict(int)  # the last number of each stem
    for index in range(rule.count):
        prop = props[index % len(props)]
        stem = rule.name or prop.stem
        last[stem] += 1
        while f"{stem}_{last[stem]}" in taken:
            last[stem] += 1
        turn, scale = _random_turn(rule, random), factors[prop] * _between(random, rule.scale)
        copy = copier.add(prop, stem, last[stem], taken, turn, scale)
        scattering.copies.append(copy)
        _set_mark(asset.json["nodes"][copy.root], rule.mark)
        if not prop.has_physics:
            context.groups.add(copy.root)
    if asset.table("scenes"):
        scene = asset.table("scenes")[asset.root.get("scene", asset.index_into("scenes"), 0)]
        scene.setdefault("nodes", []).extend(copy.root for copy in scattering.copies)


def _copy_rigs(scattering: Scattering, context: RecipeContext) -> None:
    """Makes the copies of the recipe's own vehicles wait to be tuned, as the originals do."""
    rigs, reserved = list(context.vehicles), set(context.reserved)
    for copy in scattering.copies:
        context.reserved.update(copy.nodes[node] for node in reserved & copy.nodes.keys())
        own = [rig for rig in rigs if rig.chassis in copy.nodes]
        context.vehicles += [rig.copied(copy.nodes, copy.scale) for rig in own]


def _set_mark(node: Json, mark: str) -> None:
    extras = node.get("extras", {})
    node["extras"] = (extras if type(extras) is dict else {"value": extras}) | {
        EXTRAS_KEY: {_MARK: mark}
    }


def _report_losses(copier: Copier, context: RecipeContext, pointer: str) -> None:
    if dropped := copier.merger.dropped:
        text = f"the copies do not get the prop's {', '.join(sorted(dropped))}"
        _report(context, "not-copied", text, pointer)
    if joints := copier.lost_joints:
        text = "the copies do not get joints that lead out of the prop: "
        text += ", ".join(sorted(joints))
        _report(context, "not-copied", text, pointer)
    dropped.clear()
    joints.clear()


def _remove_originals(scattering: Scattering, context: RecipeContext) -> None:
    """Takes a table's props out of every scene. Their nodes stay, so that no index changes."""
    asset = context.asset
    tops = {top for copy in scattering.copies for top in copy.prop.tops}
    gone = {node for copy in scattering.copies for node in copy.nodes}
    context.vehicles = [rig for rig in context.vehicles if rig.chassis not in gone]
    if not asset.table("scenes"):
        asset.json.update(scene=0, scenes=[{"nodes": list(context.read().tree.levels[0])}])
    for table, key in (("scenes", "nodes"), ("nodes", "children")):
        for holder in asset.table(table):
            holder[key] = [node for node in holder.get(key, ()) if node not in tops]
            if not holder[key]:
                del holder[key]


def place_copies(scatterings: Sequence[Scattering], context: RecipeContext) -> None:
    """Moves the cooked copies to their places, table by table."""
    waiting = {copy.root for each in scatterings for copy in each.copies}
    for scattering in scatterings:
        reading = context.read()
        root_of = reading.tree.nearest(waiting)
        bodies: dict[int, list[BodySpec]] = defaultdict(list)  # by copy's root; the others at -1
        triggers: dict[int, list[BodySpec]] = defaultdict(list)  # likewise, as if they were solid
        for body in assemble(reading, reading.tree.in_scene()).bodies:
            if body.colliders and not body.options.sensor:
                bodies[root_of[body.node]].append(body)
            elif body.triggers:
                triggers[root_of[body.node]].append(replace(body, colliders=body.triggers))
        placer = _placer(scattering, reading, bodies[-1])
        hulls = _Hulls(reading, scattering.pointer)
        rule, pointer = scattering.rule, scattering.pointer
        for done, copy in enumerate(scattering.copies):
            height = _between(scattering.random, rule.height)
            hull = hulls.of(copy, bodies[copy.root] or triggers[copy.root])
            _check_width(scattering, mathutil.quat_rotate(copy.turn, hull), placer.width)
            position = placer.place(copy.prop, hull, copy.turn, height)
            if position is None:
                message = (
                    f"there is room for only {done} of the {rule.count} copies over"
                    f" {', '.join(rule.over)}; lower the count, the size or the height"
                )
                raise InputError("no-room", message, f"{pointer}/count")
            translation = [round(value, 9) + 0.0 for value in position.tolist()]
            context.asset.json["nodes"][copy.root]["translation"] = translation
            waiting.remove(copy.root)
        if placer.stacked:
            text = f"{placer.stacked} of the {rule.count} copies found no room beside the others,"
            _report(context, "scatter-layers", f"{text} and are above them", pointer, "info")


def _check_width(scattering: Scattering, hull: Floats, room: float) -> None:
    """Raises InputError if a copy's turned hull dwarfs the faces, which are `room` metres wide."""
    rule, width = scattering.rule, np.ptp(hull[:, ::2], axis=0).max() / _SWELL
    if width > _MOST_OVERHANG * room:
        message = (
            f"a copy of {rule.file or ', '.join(rule.node)} is {width:.4g} m wide, and"
            f" {', '.join(rule.over)} only {room:.4g} m; set {rule.sizing_keys}"
        )
        raise InputError("no-room", message, f"{scattering.pointer}/size")


def _placer(scattering: Scattering, reading: ReadContext, bodies: list[BodySpec]) -> Placer:
    """Sorts the level's bodies into those that are scattered over, and obstacles."""
    over, pointer = set(reading.tree.below(scattering.over)), f"{scattering.pointer}/over"
    supports, meshes = [], []
    fixed, loose = list[BodySpec](), list[BodySpec]()
    for body in bodies:
        if parts := [part for part in body.colliders if body.node_of(part) in over]:
            supports.append(body)
            meshes.append(collider_mesh(body, parts))
        else:
            (loose if body.kind == DYNAMIC else fixed).append(body)
    if not (faces := UpwardFaces(join(meshes), scattering.rule.slope)):
        problem = "no collider in the scene; cook it too, or name the body that it is part of"
        if supports:
            problem = f"no face within {scattering.rule.slope:g}° of facing up; raise the slope,"
            problem += " or check its normals and --up"
        raise InputError("no-surface", f"{', '.join(scattering.rule.over)} has {problem}", pointer)
    return Placer(faces, supports, fixed, loose, scattering.random)


class _Hulls:
    """Makes the hull of each copy's colliders, once for all the copies that have the same."""

    def __init__(self, reading: ReadContext, pointer: str) -> None:
        self._reading, self._pointer = reading, pointer
        self._known: dict[tuple[Any, ...], Floats] = {}

    def of(self, copy: Copy, bodies: list[BodySpec]) -> Floats:
        """Returns the vertices at the copy's scale, before it is turned."""
        if not bodies:
            message = (
                f"{self._reading.tree.names[copy.root]!r} got no collider, so it cannot be placed;"
                " a skinned prop needs a [[ragdoll]], and neither skip nor --node may leave it out"
            )
            raise InputError("no-collider", message, self._pointer)
        physics = self._reading.document.node_bodies
        holders = (physics[body.node_of(part)] for body in bodies for part in body.colliders)
        parts = (holder.collider or holder.trigger for holder in holders)
        if (key := (copy.prop, *(part and part.shape for part in parts))) not in self._known:
            points = join(collider_mesh(body, body.colliders) for body in bodies).points
            points = np.concatenate([points, *self._wheel_rims(copy)])
            back = mathutil.quat_rotate(mathutil.quat_conjugate(copy.turn), points) / copy.scale
            points = convex_hull(back)[0]
            centre = (points.min(axis=0) + points.max(axis=0)) / 2
            self._known[key] = centre + (points - centre) * _SWELL
        return np.asarray(self._known[key] * copy.scale)

    def _wheel_rims(self, copy: Copy) -> Iterator[Floats]:
        """Yields points round each wheel of a vehicle, which has no collider, in world space."""
        own = set(copy.nodes.values())
        for node, _, wheel in self._reading.vehicles:
            if isinstance(wheel, CraftWheel) and node in own:
                yield self._reading.tree.world.take([node]).apply(wheel.radius * _RIM)
