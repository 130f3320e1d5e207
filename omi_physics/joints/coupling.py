"""Couplings, which tie the positions of two joints together as gears do."""

from __future__ import annotations

from dataclasses import dataclass

from .._util import checks
from .interface import World
from .sixaxis import SixAxisJoint


@dataclass(frozen=True)
class JointCoupling:
    """Holds two hinges or sliders at `follower = ratio * leader + offset`, in radians and metres.

    Add it with `world.add_coupling`. It acts both ways, so either joint can drive the other. With
    no `offset`, it takes the one at which the joints stand when it is added.
    """

    leader: SixAxisJoint
    follower: SixAxisJoint
    ratio: float = 1.0
    offset: float | None = None

    def __post_init__(self) -> None:
        checks.instance("leader", self.leader, SixAxisJoint)
        checks.instance("follower", self.follower, SixAxisJoint)
        object.__setattr__(self, "ratio", checks.amount("ratio", self.ratio))
        if self.offset is not None:
            object.__setattr__(self, "offset", checks.amount("offset", self.offset))

    def load(self, world: World) -> float:
        """Returns the mean force or torque that it applied to the follower in the last step.

        That is in N or N·m, and positive if it raised the follower's position. The leader had
        `-ratio` times as much.
        """
        with world._internals.lock:
            return world._internals.joints.couplings.load(self)

    def error(self, world: World) -> float:
        """Returns how far the follower is ahead of where the leader puts it, in m or rad."""
        with world._internals.lock:
            return world._internals.joints.couplings.error(world, self)
