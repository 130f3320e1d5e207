"""What a `SceneSpec` holds besides physics: the nodes that bodies carry, and their meshes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._geometry.shape_types import operations
from .._interchange.frames import Frame
from .._util.checks import Floats, Vec
from ..model import IDENTITY, ORIGIN, Shape

_SEGMENTS = 32  # sides of a circle in the mesh of a round shape


class VisualMaterial(NamedTuple):
    """The look of a surface, in glTF's metallic-roughness model."""

    name: str = ""
    color: Vec = (0.6, 0.6, 0.6, 1.0)  # red, green, blue and alpha, from 0 to 1
    metallic: float = 0.0
    roughness: float = 0.7
    texture: bytes | None = None  # a PNG or JPEG file, which `color` multiplies
    emissive: Vec = ORIGIN


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles of one material. Nodes that show the same objects share one mesh in a file."""

    points: Floats
    triangles: NDArray[Any]
    normals: Floats | None = None  # one for each point; without them the faces are flat
    uvs: Floats | None = None  # one for each point, with (0, 0) at the image's top left
    material: VisualMaterial = VisualMaterial()


class NodeSpec(NamedTuple):
    """A named place on a body: a link that was merged into it, a collider, a mesh or a marker."""

    name: str
    row: int  # of the body that carries it, or -1 for the world
    frame: Frame = (ORIGIN, IDENTITY)  # in that body's frame
    parent: int = -1  # an earlier entry of `SceneSpec.nodes` with no scale, or -1 for the body
    surfaces: tuple[Surface, ...] = ()
    scale: Vec = (1.0, 1.0, 1.0)  # of the surfaces; a negative factor mirrors them
    collider: int = -1  # which of the body's colliders it holds; these come in the body's order


def shape_surface(shape: Shape, material: VisualMaterial) -> Surface:
    """Returns the surface of a collision shape, to show it."""
    mesh, normals = operations(shape).shaded_surface(shape, _SEGMENTS)
    return Surface(mesh.points, mesh.triangles, normals, material=material)
