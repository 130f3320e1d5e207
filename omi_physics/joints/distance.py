"""Rods, ropes and springs between a point on each of two bodies."""

from __future__ import annotations

from .. import mathutil
from .._interchange.frames import Frame
from .._util import checks
from .._util.checks import FieldError, Floats, Vec
from ..model import IDENTITY, Joint, JointLimit
from .interface import World
from .presets import ALL_AXES, Preset


class _BetweenPoints(Preset):
    """The base of joints between two anchors. One that is left out is the centre of mass."""

    _RESISTED_AXES = ()

    def __init__(self, a: int, b: int, anchor_a: Vec | None, anchor_b: Vec | None) -> None:
        super().__init__(a, b)
        self._anchors: list[Vec | None] = []
        for name, body, anchor in (("anchor_a", a, anchor_a), ("anchor_b", b, anchor_b)):
            if anchor is None and body == -1:
                raise FieldError(name, "is needed, as that end is the world")
            self._anchors.append(None if anchor is None else checks.place(name, anchor))

    def distance(self, world: World) -> float:
        """Returns the distance between the two anchors, in m."""
        return float(mathutil.length(self.anchor_b(world) - self.anchor_a(world)))

    def distance_rate(self, world: World) -> float:
        """Returns the speed at which the anchors move apart, in m/s."""
        on_a, on_b = self.anchor_a(world), self.anchor_b(world)
        velocity: Floats = self._relative_velocity(world, on_a, on_b)
        return float(mathutil.dot(velocity, on_b - on_a)) / (self.distance(world) or 1)

    def _placement(self, world: World) -> tuple[Frame, Frame]:
        on_a, on_b = (world.center_of_mass(body) if anchor is None else anchor
                      for body, anchor in zip((self.a, self.b), self._anchors, strict=True))
        return (on_a, IDENTITY), (on_b, IDENTITY)


class DistanceJoint(_BetweenPoints):
    """A rod that keeps two anchors `length` apart, by default their present distance.

    With a lower `min_length` it is a rope. An anchor that is left out is that body's centre of
    mass.
    """

    def __init__(
        self, a: int, b: int, anchor_a: Vec | None = None, anchor_b: Vec | None = None,
        length: float | None = None, min_length: float | None = None,
    ) -> None:
        super().__init__(a, b, anchor_a, anchor_b)
        self.length, self.min_length = length, min_length

    def _bind(self, world: World) -> None:
        super()._bind(world)
        if self.length is None:
            self.length = self.distance(world)

    def _description(self) -> Joint:
        most = least = checks.amount("length", self.length, 0)
        if self.min_length is not None:
            least = checks.amount("min_length", self.min_length, 0, most)
        return Joint([JointLimit(ALL_AXES, (), least, most)])


DistanceConstraint = DistanceJoint


class SpringJoint(_BetweenPoints):
    """A spring between two anchors, with a `rest_length` that is by default their distance.

    `stiffness` is in N/m and `damping` in N·s/m. An anchor that is left out is that body's centre
    of mass.
    """

    def __init__(
        self, a: int, b: int, anchor_a: Vec | None = None, anchor_b: Vec | None = None,
        rest_length: float | None = None, stiffness: float = 100.0, damping: float = 1.0,
    ) -> None:
        super().__init__(a, b, anchor_a, anchor_b)
        self.rest_length, self.stiffness, self.damping = rest_length, stiffness, damping

    def _bind(self, world: World) -> None:
        super()._bind(world)
        if self.rest_length is None:
            self.rest_length = self.distance(world)

    def _description(self) -> Joint:
        rest = checks.amount("rest_length", self.rest_length, 0)
        return Joint([JointLimit(ALL_AXES, (), rest, rest, self.stiffness, self.damping)])
