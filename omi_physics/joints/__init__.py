"""Joints. There is one, `SixAxisJoint`; the named ones fill in its description."""

from .presets import BallJoint
from .sixaxis import SixAxisJoint

__all__ = ["BallJoint", "SixAxisJoint"]
