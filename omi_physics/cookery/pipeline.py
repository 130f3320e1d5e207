"""Cooks a whole asset: runs the stages of its recipe around the cooking of its bodies."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .._util.files import PathLike, suffix_of
from ..diagnostics import Diagnostic, InputError
from ..gltf.core.container import SUFFIXES, Asset, Source, read_asset
from ..gltf.core.report import Report
from ..gltf.write.inertia import leave_out_inertia
from ..scene.convert import change_dialect
from ..scene.settings import prefix_errors
from .additions import Additions
from .advice import already_cooked, falling_floor, loose_parts, unasked_dynamic
from .arranging import join_nodes, nodes_with_physics, prop_roots
from .bodies import BodyCooker
from .empties import add_stand_ins
from .importing import MESH_SUFFIXES, convert_axes, import_mesh
from .joints.ends import spec_of
from .naming import name_bodies
from .options import CookOptions
from .plan import Plan, find_nodes
from .recipe import Recipe
from .recipe.ragdoll import RagdollRule
from .recipe.rule import RecipeContext
from .results import Cooked
from .settings import Selection
from .uncooking import uncook


def cook_asset(
    source: Source,
    options: CookOptions,
    recipe: Recipe,
    asset_root: PathLike | None,
    progress: Callable[[int, int], None] | None,
    on_mesh: Callable[[int, int, str], None] | None,
) -> Cooked:
    """Does the work of `cook`, once the libraries that it needs are known to be installed."""
    is_path = isinstance(source, str | os.PathLike)
    unitless = is_path and suffix_of(source, (*SUFFIXES, *MESH_SUFFIXES), "cooked") in MESH_SUFFIXES
    if unitless:
        asset, groups, notes = import_mesh(Path(source), options, asset_root)
    else:
        asset, groups, notes = read_asset(source, asset_root).copy(), [], []
        convert_axes(asset, options)
    inputs = [*([Path(source)] if is_path else []), *asset.files()]
    if options.ragdoll:
        implied = RagdollRule(node=tuple(options.nodes), from_option=True)
        recipe = replace(recipe, ragdoll=(*recipe.ragdoll, implied))
    folder = recipe.path.parent if recipe.path else Path()
    context = RecipeContext(asset, options, recipe, folder, asset_root, groups=set(groups))
    settings = context.settings
    settings.file_stem = Path(source).stem if is_path else ""
    if options.force:
        uncook(context)
    if options.one_body:
        _join_all(context)
    additions = Additions(context.read()) if any(recipe._kinds()) else None
    with prefix_errors(recipe.path):
        for kind, rules in recipe._kinds():
            kind.prepare(rules, context)
        for kind, rules in recipe._kinds():
            kind.plan(rules, context)
    reading = context.read()
    plan = Plan(
        reading, options.nodes, options.motion, context.groups, context.reserved,
        separate=context.separate, supports=context.supports, settings=settings,
    )
    if not (options.nodes or context.groups or context.reserved or any(recipe._kinds())):
        notes += loose_parts(reading, plan)
    copies = {copy.root: each.rule for each in context.scatterings for copy in each.copies}
    scattered = {node: rule for root, rule in copies.items() for node in reading.tree.below([root])}
    kept = sorted(node for node in plan.kept if node not in scattered)
    notes += already_cooked(plan, settings, kept)
    add_stand_ins(plan)
    name_bodies(plan, reading.tree, settings.file_stem)
    cooker = BodyCooker(reading, plan, settings, unitless, on_mesh, scattered)
    # The asset's own warnings include the losses of an import.
    from_reading = {"repaired-file", "newer-gltf", *(found.code for found in asset.warnings)}
    notes += [found for found in reading.report.diagnostics if found.code in from_reading]

    bodies = context.bodies
    for done, body in enumerate(plan.bodies):
        if progress:
            progress(done, len(plan.bodies))
        bodies.append(cooker.cook(body))
    losses = cooker.write() if bodies or settings.previous else []
    with prefix_errors(recipe.path):
        for kind, rules in recipe._kinds():
            kind.apply(rules, context)
    cooker.check_masses(bodies)
    cooked = context.read()
    if not (bodies or cooked.document.node_bodies):
        reasons = [*plan.diagnostics, *(found for found in notes if found.code == "newer-gltf")]
        problem = "the recipe skips every mesh" if context.reserved else "no scene shows a mesh"
        problem = reasons[0].message if reasons else problem
        raise InputError("no-meshes", f"there is nothing to cook: {problem}")
    added = {"copies": [cooked.tree.names[root] for root in copies]}
    if additions:
        added |= additions.names(cooked, spec_of(cooked))
    notes += falling_floor(cooked, unasked_dynamic(plan, settings) - context.separate)
    losses += context.diagnostics + _finish(asset, options)
    if not options.inertia:
        bodies = [replace(b, inertia_diagonal=None, inertia_orientation=None) for b in bodies]
    return Cooked(
        asset,
        cooker.cache.results(),
        bodies,
        [reading.tree.names[node] for node in kept],
        [*notes, *plan.diagnostics, *cooker.cache.diagnostics.values(), *losses],
        list(dict.fromkeys([*inputs, *filter(None, [recipe.path]), *context.inputs])),
        **added,
    )


def _join_all(context: RecipeContext) -> None:
    """Joins the meshes of each scene, or those that `nodes` selects, that have no physics yet."""
    settings = context.settings
    for scene in range(len(context.asset.table("scenes"))) or [None]:
        reading = context.read()
        tree = reading.tree
        nodes = set(prop_roots(tree, scene))
        if patterns := context.options.nodes:
            matched = {node for each in patterns for node in find_nodes(tree, each)}
            nodes = matched.intersection(tree.below(nodes), tree.with_ancestors(tree.mesh_nodes()))
        nodes -= nodes_with_physics(reading)
        if members := Selection.of(tree, nodes, nodes).topmost(tree):
            body = join_nodes(reading, members, None, settings.file_stem, centred=bool(patterns))
            settings.joined[body] = members


def _finish(asset: Asset, options: CookOptions) -> list[Diagnostic]:
    """Applies `inertia` and `to` to the whole file. Returns what was lost, or had to be kept."""
    report = Report(asset)
    if not options.inertia:
        leave_out_inertia(report)
    if options.to:
        change_dialect(report, options.to)
    report.raise_first_error()
    return [d for d in report.diagnostics if d.code in ("conversion-loss", "inertia-kept")]
