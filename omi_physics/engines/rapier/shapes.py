"""Converts the model's shapes and poses to Rapier's."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np
import rapier3d as rapier

from ... import mathutil
from ..._geometry import core_shapes
from ..._geometry.shape_types.height_field import as_trimesh
from ..._util.checks import Vec
from ...model import Shape
from ..interface import Piece

_UPSIDE_DOWN = (1.0, 0.0, 0.0, 0.0)


def pose(position: Vec, orientation: Vec) -> Any:
    """Returns a position and an orientation as Rapier's isometry."""
    return rapier.Isometry3(list(position), list(orientation))


def pose_of(piece: Piece) -> Any:
    """Returns a piece's pose. Rapier's cones point up, so one that points down is turned over."""
    if piece.shape.type == "cylinder" and piece.shape.radiusBottom == 0:
        return pose(piece.position, mathutil.quat_mul(piece.orientation, _UPSIDE_DOWN))
    return pose(piece.position, piece.orientation)


def shared_shape(shape: Shape) -> Any:
    """Returns Rapier's shape for one of the model's that is not a compound."""
    make = rapier.SharedShape
    if shape.type == "box":
        return make.cuboid(*(side / 2 for side in shape.size))
    if shape.type == "sphere" or (shape.type == "capsule" and shape.height == 0):
        return make.ball(shape.radius)
    if shape.type == "capsule":
        return make.capsule_y(shape.height / 2, shape.radius)
    if shape.type == "cylinder" and shape.radiusBottom == shape.radiusTop:
        return make.cylinder(shape.height / 2, shape.radius)
    if shape.type == "cylinder":
        return make.cone(shape.height / 2, shape.radius)
    if shape.type == "plane" and shape.size[0] == shape.size[2] == inf and not shape.doubleSided:
        return make.halfspace((0, 1, 0))
    if shape.type == "convex":  # built by the core first, which gives a flat hull a thickness
        return make.convex_hull(core_shapes.build_geometry(shape).vertices.astype(np.float32))
    if shape.type == "plane":
        geometry = core_shapes.build_geometry(shape)
        shape = Shape.trimesh(geometry.vertices, geometry.triangles)
    if shape.type == "heightfield":  # as a mesh, which has the same triangles and holes
        shape = as_trimesh(shape)
    return make.trimesh(
        np.array(shape.points, np.float32),
        np.array(shape.indices, np.uint32),
        rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED,
    )
