"""Floors, walls, ramps and stairs for things that walk and drive. Each begins at x = `start`."""

import numpy as np

from omi_physics.model import Shape
from support.worlds import Z, fix, turn


def add_block(world, start, height, length=20, bottom=0.0, **more):
    size, centre = (length, height, 40), (start + length / 2, bottom + height / 2, 0)
    return fix(world, Shape.box(size), centre, **more)


def add_ramp(world, start, degrees, length=40, **more):
    """Its top rises along +X through (start, 0), and goes as far the other way."""
    angle = np.radians(degrees)
    centre = (start + np.sin(angle) / 2, -np.cos(angle) / 2, 0)
    return fix(world, Shape.box((2 * length, 1, 2 * length)), centre, turn(Z, angle), **more)


def terrain(height, half_width=20, cells=40):
    """A mesh of `height(x, z)`."""
    x, z = np.meshgrid(*[np.linspace(-half_width, half_width, cells + 1)] * 2, indexing="ij")
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    row = cells + 1
    triangles = np.concatenate([np.stack([corner, corner + 1, corner + row], 1),
                                np.stack([corner + 1, corner + row + 1, corner + row], 1)])
    return Shape.trimesh(np.stack([x, height(x, z) + 0 * x, z], -1).reshape(-1, 3), triangles)
