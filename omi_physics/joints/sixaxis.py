"""The joint of the glTF extensions: limits and drives between a frame on each of two bodies."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import checks, mathutil
from ..checks import FieldError, Floats, Vec
from ..model import IDENTITY, ORIGIN, Joint
from .rows import Coordinate, Law, rows_of

if TYPE_CHECKING:
    from ..world._constraints import WorldConstraints

Frame: TypeAlias = tuple[Vec, Vec]  # a position and an orientation, from the body's origin


def pose_of(world: WorldConstraints, body: int) -> tuple[Floats, Floats]:
    if body == -1:
        return np.array(ORIGIN), np.array(IDENTITY)
    row = world._row(body)
    return world._engine.peek("position")[row], world._engine.peek("orientation")[row]


class SixAxisJoint:
    """Joins bodies `a` and `b`; -1 is the world. b's frame is measured in the axes of a's."""

    _serial = 0  # given by the world
    collide_connected = False

    def __init__(
        self, a: int, b: int, joint: Joint, frame_a: Frame = (ORIGIN, IDENTITY),
        frame_b: Frame = (ORIGIN, IDENTITY), collide_connected: bool = False,
    ) -> None:
        self.a, self.b, self.joint = a, b, joint
        self.frame_a, self.frame_b = frame_a, frame_b
        self.collide_connected = collide_connected

    def _bind(self, world: WorldConstraints) -> None:
        """Called as the joint is added."""
        self.frame_a, self.frame_b = (
            (checks.place(name, position), checks.quaternion(name, orientation))
            for name, (position, orientation) in (("frame_a", self.frame_a),
                                                  ("frame_b", self.frame_b)))

    def set_drive(self, world: WorldConstraints, index: int, **fields: Any) -> None:
        """Changes fields of one drive, such as `positionTarget`, and wakes the bodies."""
        drives = list(self.joint.drives)
        if not 0 <= index < len(drives):
            raise FieldError("index", f"is {index}, but the joint has {len(drives)} drives")
        drives[index] = replace(drives[index], **fields)
        world._retune(self, replace(self.joint, drives=drives))

    def anchor_a(self, world: WorldConstraints) -> Floats:
        return self._in_world(world, self.a, self.frame_a)[0]

    def anchor_b(self, world: WorldConstraints) -> Floats:
        return self._in_world(world, self.b, self.frame_b)[0]

    def gap(self, world: WorldConstraints) -> float:
        """Metres by which the frames are outside the joint's hard linear limits."""
        start, axes = self._in_world(world, self.a, self.frame_a)
        offset = mathutil.quat_rotate(mathutil.quat_conjugate(axes), self.anchor_b(world) - start)
        total = 0.0
        for row in rows_of(self.joint).rows:
            if row.law == Law.SPRING or row.coordinate > Coordinate.RADIUS:
                continue
            value = offset[row.axis]
            if row.coordinate == Coordinate.RADIUS:
                value = mathutil.length(offset * (np.arange(3) != row.axis))
            excess = max(row.low - value, value - row.high, 0.0)
            total += excess * excess
        return float(np.sqrt(total))

    @staticmethod
    def _in_world(world: WorldConstraints, body: int, frame: Frame) -> tuple[Floats, Floats]:
        position, orientation = pose_of(world, body)
        return (position + mathutil.quat_rotate(orientation, frame[0]),
                mathutil.quat_mul(orientation, frame[1]))
