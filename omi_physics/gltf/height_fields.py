"""Writes a height field as a mesh, with its grid in the mesh's `extras.omiSim`.

No dialect has height fields. Any reader gets the same surface, and this one gets the field back.
"""

from __future__ import annotations

from .._geometry.shape_types.height_field import samples_of
from .._geometry.tessellate import surface
from ..model import Shape
from .core.container import Asset
from .exact_points import add_exact_mesh
from .extensions import EXTRAS_KEY, EXTRAS_VERSION


def add_height_field(asset: Asset, field: Shape) -> Shape:
    """Adds the mesh of a height field, and returns a triangle mesh shape that names it."""
    index = add_exact_mesh(asset, surface(field))
    extras = asset.json["meshes"][index].setdefault("extras", {})
    own = extras.setdefault(EXTRAS_KEY, {"version": EXTRAS_VERSION})
    own["heightField"] = {"samples": list(samples_of(field)), "size": list(field.size[::2])}
    return Shape("trimesh", mesh=index)
