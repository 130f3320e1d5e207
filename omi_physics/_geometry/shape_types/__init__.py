"""The table of shape operations: for each `Shape.type`, one class that does all that depends on it.

A compound is not in the table. The modules beside this package take one apart into its leaves.
docs/extending.md lists the steps for adding a shape.
"""

from ...model import Shape
from .base import ShapeType
from .box import Box
from .height_field import HeightField
from .meshes import ConvexHull, TriangleMesh
from .plane import Plane
from .round import Capsule, Cylinder, Sphere

SHAPE_OPERATIONS: dict[str, ShapeType] = {
    "box": Box(),
    "sphere": Sphere(),
    "capsule": Capsule(),
    "cylinder": Cylinder(),
    "convex": ConvexHull(),
    "trimesh": TriangleMesh(),
    "plane": Plane(),
    "heightfield": HeightField(),
}


def operations(shape: Shape) -> ShapeType:
    """Returns the operations for a shape that is not a compound."""
    return SHAPE_OPERATIONS[shape.type]
