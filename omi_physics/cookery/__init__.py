"""Makes colliders and mass for plain meshes: `cook` for a file, `cook_shape` for bare geometry.

Both need the `cook` extra, which is imported when they are called.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._geometry.mesh import Mesh
from .._util import checks
from .._util.files import PathLike
from .._util.optional import require
from ..gltf.core.container import Source
from ..model import IDENTITY, ORIGIN, Shape, ShapePart
from ..scene._imported.source import ImportOptions
from ..scene.formats import reader_for
from ..scene.importers import translated
from ..scene.settings import sidecar_path
from ..world._settings import available_cores
from .materials import MATERIALS
from .options import PRIMITIVES, SHAPES, CookOptions
from .recipe import SUFFIX, Recipe, read_recipe
from .results import Cooked, CookedBody, CookedMesh

__all__ = [
    "MATERIALS",
    "CookOptions",
    "Cooked",
    "CookedBody",
    "CookedMesh",
    "Recipe",
    "cook",
    "cook_shape",
    "read_recipe",
]

_FILE_LIBRARIES = ("charset_normalizer", "mapbox_earcut")  # those that read mesh files


def cook(
    source: Source,
    options: CookOptions | None = None,
    *,
    recipe: Recipe | PathLike | None = None,
    asset_root: PathLike | None = None,
    jobs: int | None = 1,
    cache: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    on_mesh: Callable[[int, int, str], None] | None = None,
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> Cooked:
    """Gives the meshes of a file colliders and mass. Call `save` on the result to write it.

    `source` is a glTF, in any form that `load_scene` takes, or the path of an .obj, .stl or .ply.
    `recipe` is a `Recipe` or the path of one; by default it is NAME.cook.toml beside the source.
    `asset_root` is one more folder that its URIs may reach. `progress(done, total)` is called
    before each body. `on_mesh(number, total, name)` is called before each mesh is first fitted,
    with its number from 1 and the name of a node that shows it.

    `jobs` is the number of processes that fit meshes, or None for one on each core. `cache` is a
    folder in which fits are kept between calls. Neither changes the result. `packages` and
    `fixed_base` are as in `load_scene`.
    """
    jobs = available_cores() if jobs is None else checks.strict_positive_count("jobs", jobs)
    _require_extra(*_FILE_LIBRARIES)
    from .fitter import cook_with
    from .pipeline import cook_asset

    if recipe is None and isinstance(source, str | os.PathLike):
        recipe = beside if (beside := sidecar_path(source, SUFFIX)).exists() else None
    if not isinstance(recipe, Recipe):
        recipe = Recipe() if recipe is None else read_recipe(recipe)
    if reader_for(source):  # a mesh file has no base to fix
        source = translated(source, ImportOptions(asset_root, packages, fixed_base))
    run = partial(cook_asset, source, options or CookOptions(), recipe, asset_root)
    return cook_with(run, cache, jobs, progress, on_mesh)


def cook_shape(
    points: ArrayLike,
    indices: ArrayLike | None = None,
    strategy: str = "auto",
    dynamic: bool = True,
) -> Shape | list[Shape]:
    """Returns a collider for a mesh, in the space of `points`; for a decomposition, a list.

    `strategy` is a `--shape` of `omi-sim cook`, 'convex' (a hull) or 'primitive' (the smallest of
    box, sphere, capsule and cylinder). Unless `dynamic`, 'auto' may keep the triangle mesh. A
    primitive that is rotated or off the origin comes as a compound of one part. Points with no
    `indices` are treated as their convex hull, except by 'decompose'.
    """
    checks.one_of("strategy", strategy, (*SHAPES, "convex", "primitive"))
    given = Shape.convex(points) if indices is None else Shape.trimesh(points, indices)
    assert given.points is not None
    _require_extra()
    from .. import hull
    from .fit import fit_mesh

    if strategy == "decompose" and given.indices is None:
        return list(map(Shape.convex, hull.approximate_convex_decomposition(given.points)))
    mesh = Mesh(given.points, np.empty((0, 3), int) if given.indices is None else given.indices)
    wanted = {"convex": ["hull"], "primitive": PRIMITIVES}.get(strategy, [strategy])
    fits = (fit_mesh(mesh, shape, not dynamic, CookOptions()) for shape in wanted)
    fit = min(fits, key=lambda fit: fit.volume_error)
    shapes = [_standalone_shape(piece, np.ptp(mesh.points, axis=0).max()) for piece in fit.pieces]
    return shapes if "decompose" in (fit.shape, strategy) else shapes[0]


def _standalone_shape(piece: ShapePart, size: float) -> Shape:
    """Returns a piece's own shape, or a compound of it if it is offset or rotated."""
    centred = np.allclose(piece.position, ORIGIN, atol=1e-6 * size)
    upright = np.allclose(piece.orientation, IDENTITY, rtol=0, atol=1e-6)
    return piece.shape if centred and upright else Shape.compound([piece])


def _require_extra(*more: str) -> None:
    for module in ("scipy", "trimesh", *more):
        require(module, "cook")
