"""The OMI physics data model, as dataclasses that validate their fields.

Field names follow the glTF extensions. Units are SI, Y is up, and quaternions are x, y, z, w.
"""

from .bodies import DYNAMIC, KINEMATIC, MOTION_TYPES, STATIC, Collider, Motion, Trigger
from .contacts import (
    AVERAGE,
    COMBINE_MODES,
    MATERIAL_PRESETS,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    CollisionFilter,
    ContactParameters,
    Material,
    combine,
)
from .frames import IDENTITY, ORIGIN
from .gravity import DIRECTIONAL, GRAVITY_TYPES, POINT, Gravity
from .joints import Joint, JointAttach, JointDrive, JointLimit
from .options import BodyOptions, Coupling, JointOptions, PairFriction, WorldOptions
from .shapes import SHAPE_TYPES, Shape, ShapePart
from .water import Water

__all__ = [
    "AVERAGE",
    "COMBINE_MODES",
    "DIRECTIONAL",
    "DYNAMIC",
    "GRAVITY_TYPES",
    "IDENTITY",
    "KINEMATIC",
    "MATERIAL_PRESETS",
    "MAXIMUM",
    "MINIMUM",
    "MOTION_TYPES",
    "MULTIPLY",
    "ORIGIN",
    "POINT",
    "SHAPE_TYPES",
    "STATIC",
    "BodyOptions",
    "Collider",
    "CollisionFilter",
    "ContactParameters",
    "Coupling",
    "Gravity",
    "Joint",
    "JointAttach",
    "JointDrive",
    "JointLimit",
    "JointOptions",
    "Material",
    "Motion",
    "PairFriction",
    "Shape",
    "ShapePart",
    "Trigger",
    "Water",
    "WorldOptions",
    "combine",
]
