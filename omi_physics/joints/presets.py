"""Named joints, given in world coordinates as the bodies stand when the joint is added."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import checks, mathutil
from ..checks import Vec
from ..model import IDENTITY, Joint, JointLimit
from .sixaxis import Frame, SixAxisJoint, pose_of

if TYPE_CHECKING:
    from ..world._constraints import WorldConstraints


def frame_on(world: WorldConstraints, body: int, anchor: Vec, axes: Vec = IDENTITY) -> Frame:
    position, orientation = pose_of(world, body)
    inverse = mathutil.quat_conjugate(orientation)
    return mathutil.quat_rotate(inverse, anchor - position), mathutil.quat_mul(inverse, axes)


class BallJoint(SixAxisJoint):
    """The two bodies share a point."""

    def __init__(self, a: int, b: int, anchor: Vec) -> None:
        super().__init__(a, b, Joint([JointLimit(linearAxes=(0, 1, 2), min=0, max=0)]))
        self.anchor = checks.place("anchor", anchor)

    def _bind(self, world: WorldConstraints) -> None:
        self.frame_a, self.frame_b = (frame_on(world, end, self.anchor) for end in (self.a, self.b))
        super()._bind(world)
