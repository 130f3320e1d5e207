"""The URDF importer. `yourdfpy` parses the file, and `trimesh` its meshes."""

from __future__ import annotations

from .._imported.bodies import build_spec
from .._imported.links import Mechanism
from .._imported.source import ImportedFile
from ..building import build_world
from ..spec import SceneSpec
from .parsing import parse_urdf
from .tree import read_tree

_OVERLAP = 1e-4  # m: links that start deeper than this in each other never collide


def read(source: ImportedFile) -> SceneSpec:
    """Imports a robot."""
    mechanism = read_tree(source, parse_urdf(source))
    spec = build_spec(source, mechanism)
    if not source.log.errors and _exclude_overlaps(source, mechanism, spec):
        spec = build_spec(source, mechanism)
    return spec


def _exclude_overlaps(source: ImportedFile, mechanism: Mechanism, spec: SceneSpec) -> bool:
    """Keeps bodies that overlap at the start from colliding. Tells whether there are any.

    URDF has no exclusions, and its authors count on the simulator to leave such pairs alone.
    """
    bodies = mechanism.bodies()
    pairs = sorted((a, b) for a, b, depth in build_world(spec).overlaps() if depth > _OVERLAP)
    for a, b in pairs:
        mechanism.exclude(bodies[a], bodies[b])
    source.report(
        "starts-overlapping", "these links overlap at the start, so they are kept from colliding;"
        " give them colliders that are clear of each other",
        [f"{spec.bodies[a].name} / {spec.bodies[b].name}" for a, b in pairs])
    return bool(pairs)
