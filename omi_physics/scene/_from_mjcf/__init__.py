"""The MJCF importer. MuJoCo compiles the file, and this package maps the compiled model."""

from __future__ import annotations

from .._imported.bodies import build_spec
from .._imported.source import ImportedFile
from ..spec import SceneSpec
from .compiling import compile_model
from .contacts import add_exclusions
from .drives import add_drives
from .equalities import add_equalities
from .geoms import add_geoms
from .losses import report_losses
from .tree import Tree


def read(source: ImportedFile) -> SceneSpec:
    """Imports a model."""
    tree = Tree(compile_model(source))
    add_geoms(tree)
    add_exclusions(tree)
    add_equalities(tree)
    transmissions = add_drives(tree)
    report_losses(tree.compiled, transmissions)
    return build_spec(source, tree.mechanism)
