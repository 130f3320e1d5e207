"""Reads skins: their bones and inverse bind matrices, and the weights of a skinned mesh."""

from __future__ import annotations

from itertools import count, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._geometry.mesh import Mesh
from ..._interchange import values
from ..._util.checks import Floats
from .container import Asset
from .entry import Entry
from .meshes import DRACO, MeshReader


class SkinnedMesh(NamedTuple):
    """A mesh in its bind pose, and what moves each of its vertices."""

    mesh: Mesh
    bones: list[int]  # the nodes that are the skin's joints
    inverse_binds: Floats  # (bones, 4, 4): from the mesh's space to each bone's
    influences: NDArray[np.intp]  # (vertices, N) indices into `bones`
    weights: Floats  # (vertices, N); a row sums to 1, or to 0 if nothing moves the vertex


def skin_of(asset: Asset, node: int) -> Entry:
    """Returns the skin of a node that has one."""
    return asset.entry("skins", asset.entry("nodes", node).get("skin", asset.index_into("skins")))


def bones_of(asset: Asset, skin: Entry) -> list[int]:
    """Returns the nodes that are a skin's joints."""
    return list(skin.get("joints", values.each(asset.index_into("nodes")), ()))


def read_skinned(meshes: MeshReader, node: int) -> SkinnedMesh:
    """Reads the mesh and the skin of a node. Raises InputError if they do not agree."""
    asset = meshes.asset
    skin = skin_of(asset, node)
    bones = bones_of(asset, skin)
    index = asset.entry("nodes", node).get("mesh", asset.index_into("meshes"))
    mesh = meshes.geometry(index, node)
    blocks = [
        _influences(meshes, primitive, len(bones))
        for primitive in asset.entry("meshes", index).children("primitives")
        if "POSITION" in primitive.child("attributes")
    ]
    shape = len(mesh.points), max((block.shape[1] for block, _ in blocks), default=0)
    influences, weights, row = np.zeros(shape, np.intp), np.zeros(shape), 0
    for own_influences, own_weights in blocks:
        rows, width = own_weights.shape
        influences[row : row + rows, :width] = own_influences
        weights[row : row + rows, :width] = own_weights
        row += rows
    totals = weights.sum(axis=1, keepdims=True)
    weights /= np.where(totals > 0, totals, 1)
    return SkinnedMesh(mesh, bones, inverse_binds(meshes, skin, len(bones)), influences, weights)


def inverse_binds(meshes: MeshReader, skin: Entry, bones: int) -> Floats:
    """Returns the (bones, 4, 4) matrices from a skinned mesh's space to each bone's."""
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (bones, 1, 1))
    index = skin.get("inverseBindMatrices", meshes.asset.index_into("accessors"))
    columns = meshes.accessors.floats(index, "MAT4")
    if len(columns) < bones:
        problem = f"has {len(columns)} matrices for {bones} joints; export the file again"
        raise skin.error("inverseBindMatrices", problem)
    return columns[:bones].reshape(-1, 4, 4).swapaxes(1, 2)


def _influences(
    meshes: MeshReader, primitive: Entry, bones: int
) -> tuple[NDArray[np.intp], Floats]:
    """Returns the bones and the weights of those vertices that `MeshReader.geometry` keeps."""
    reader, accessor = meshes.accessors, meshes.asset.index_into("accessors")
    attributes = primitive.child("attributes")
    if primitive.extension(DRACO):
        problem = "are compressed with Draco, whose skin weights are not read; export without it"
        raise primitive.error("attributes", problem, "bad-compression")
    vertices = len(reader.read(attributes.get("POSITION", accessor), "VEC3"))
    influences, weights = np.zeros((vertices, 0), np.intp), np.zeros((vertices, 0))
    for number in takewhile(lambda n: f"JOINTS_{n}" in attributes, count()):
        name = f"JOINTS_{number}"
        joints = reader.read(attributes.get(name, accessor), "VEC4").astype(np.intp)
        shares = reader.floats(attributes.get(f"WEIGHTS_{number}", accessor), "VEC4").clip(min=0)
        if not len(joints) == len(shares) == vertices:
            problem = f"and its weights must each have {vertices} values; export the mesh again"
            raise attributes.error(name, problem)
        joints[shares == 0] = 0
        if vertices and not 0 <= joints.min() <= joints.max() < bones:
            problem = f"reaches joint {joints.max()} of {bones}; export the mesh again"
            raise attributes.error(name, problem, "dangling-index")
        influences, weights = np.c_[influences, joints], np.c_[weights, shares]
    if "indices" not in primitive:
        return influences, weights
    used = np.unique(reader.indices(primitive.get("indices", accessor)))
    return influences[used], weights[used]
