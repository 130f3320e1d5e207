"""Joints. There is one, `SixAxisJoint`; the named ones fill in its description."""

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
    "JointLoad",
    "MotorJoint",
    "PointConstraint",
    "SixAxisJoint",
    "SliderJoint",
    "SpringJoint",
    "TwoAxisHingeJoint",
    "UniversalJoint",
]
