"""Joints between bodies.

`SixAxisJoint` is the general joint. The others are presets, which derive its limits and drives from
a few attributes. Add one to a world with `add_joint_constraint`. A `JointCoupling` ties two
joints together.
"""

from .coupling import JointCoupling
from .distance import DistanceConstraint, DistanceJoint, SpringJoint
from .motors import AngularMotor, MotorJoint
from .presets import BallJoint, FixedJoint, HingeJoint, PointConstraint, SliderJoint
from .sixaxis import JointLoad, SixAxisJoint
from .twoaxis import TwoAxisHingeJoint, UniversalJoint

__all__ = [
    "AngularMotor",
    "BallJoint",
    "DistanceConstraint",
    "DistanceJoint",
    "FixedJoint",
    "HingeJoint",
    "JointCoupling",
    "JointLoad",
    "MotorJoint",
    "PointConstraint",
    "SixAxisJoint",
    "SliderJoint",
    "SpringJoint",
    "TwoAxisHingeJoint",
    "UniversalJoint",
]
