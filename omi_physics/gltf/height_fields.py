"""Writes a height field as a mesh, with its grid in the mesh's `extras.omiSim`.

No dialect has height fields. Any reader gets the same surface, and this one gets the field back.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .._geometry.shape_types.height_field import samples_of
from .._geometry.tessellate import surface
from .._interchange import values
from ..model import Shape
from ..model.shapes import MAX_SAMPLES, MAX_SIDE_SAMPLES
from .core.container import Asset
from .exact_points import add_exact_mesh
from .extensions import EXTRAS_KEY, EXTRAS_VERSION


class Grid(NamedTuple):
    """Where a height field's samples are. Each field is a pair, along x and z."""

    samples: tuple[int, int]
    size: tuple[float, float]  # m


def add_height_field(asset: Asset, field: Shape) -> Shape:
    """Adds the mesh of a height field, and returns a triangle mesh shape that names it."""
    index = add_exact_mesh(asset, surface(field))
    extras = asset.json["meshes"][index].setdefault("extras", {})
    own = extras.setdefault(EXTRAS_KEY, {"version": EXTRAS_VERSION})
    own["heightField"] = {"samples": list(samples_of(field)), "size": list(field.size[::2])}
    return Shape("trimesh", mesh=index)


def decoded_grid(value: Any) -> Grid:
    """Converts the field `heightField`."""
    if values.mapping(value).keys() != set(Grid._fields):
        raise values.InvalidValue(f"must have samples and size, not {values.quoted(value)}")
    nx, nz = values.each(values.integer, 2)(value["samples"])
    if min(nx, nz) < 2 or max(nx, nz) > MAX_SIDE_SAMPLES or nx * nz > MAX_SAMPLES:
        raise values.InvalidValue(f"cannot have {nx} x {nz} samples")
    x, z = values.each(values.size, 2)(value["size"])
    return Grid((nx, nz), (x, z))
