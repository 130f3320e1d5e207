"""Makes seeded height fields, and the meshes that have the same surfaces."""

import numpy as np

from omi_physics.model import Shape

from .shapes import grid


def hills(seed, samples=(41, 29), height=0.5, holes=0.0):
    """Returns smooth heights, of which the fraction `holes` is NaN."""
    rng = np.random.default_rng(seed)
    i, k = np.indices(samples)
    heights = sum(np.sin(a * i + b * k + 9 * c) for a, b, c in rng.uniform(-0.4, 0.4, (4, 3)))
    return np.where(rng.random(samples) < holes, np.nan, heights * height / 4)


def mesh_of(heights, size):
    """Returns the mesh of a height field, less the triangles that have a corner at a hole."""
    xs, zs = ((np.arange(n) / (n - 1) - 0.5) * side
              for n, side in zip(heights.shape, size, strict=True))
    whole = grid(xs, zs, lambda x, z: np.nan_to_num(heights))
    solid = ~np.isnan(heights).ravel()[whole.indices].any(axis=1)
    return Shape.trimesh(whole.points, whole.indices[solid])
