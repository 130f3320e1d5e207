"""A character's body in the world, and the reports of what static things it touches."""

from __future__ import annotations

import math

import numpy as np

from .. import model
from .._core.game import walkers
from ..checks import Vec3
from ..contactevents import BodyRef, ContactEvent
from ..world import PhysicsWorld


def capsule_shape(height: float, radius: float) -> model.Shape:
    """`height` is from end to end."""
    return model.Shape.capsule(max(height - 2 * radius, 0), radius)


class Sensor:
    def __init__(self, world: PhysicsWorld, size: tuple[float, float], position: Vec3) -> None:
        self.world = world
        self._shapes: dict[tuple[float, float], int] = {}
        self._touching: dict[BodyRef, ContactEvent] = {}
        self.ref = world.ref(
            world.add_body(
                model.Motion(type=model.KINEMATIC),
                model.Collider(self._shape(size)),
                position=position,
                sensor=True,
            )
        )

    def _shape(self, size: tuple[float, float]) -> int:
        """A little fuller than the character's skin, so as to touch what that stands on."""
        if size not in self._shapes:
            extra = 2 * walkers.SKIN
            self._shapes[size] = self.world.add_shape(
                capsule_shape(size[0] + 2 * extra, size[1] + extra)
            )
        return self._shapes[size]

    def resize(self, size: tuple[float, float]) -> None:
        self.world.set_shape(self.ref.index, self._shape(size))

    def report(self, touches: walkers.Touches, velocity: Vec3) -> None:
        """Tells the world how the touches differ from those of the last call."""
        if not (touches or self._touching):
            return
        world, own = self.world, self.ref.index
        before, self._touching, events = self._touching, {}, []
        for body in sorted(touches):
            if world.reports_pair(own, body):
                other = world.ref(body)
                event = before.pop(other, None)
                if event is None or world.report_persist:
                    phase = "persist" if event else "begin"
                    event = self._event(phase, other, touches[body], velocity)
                    events.append(event)
                self._touching[other] = event
        for other, last in before.items():
            if not world.alive(other):
                events.append(last._ended("removed", *self._now))
            elif world.reports_pair(own, other.index):
                events.append(last._ended("separated", *self._now))
        if events and world.contact_reporting != "off":
            world.report_contact_events(events)

    def remove(self) -> None:
        world, touching, self._touching = self.world, self._touching, {}
        if not world.alive(self.ref):
            return
        ends = [
            last._ended("removed", *self._now)
            for last in touching.values()
            if world.reports_pair(last.a.index, last.b.index)
        ]
        try:
            world.remove_body(self.ref.index)
        finally:  # a listener may have raised
            world.report_contact_events(ends)

    def _event(
        self, phase: str, other: BodyRef, touch: tuple[float, Vec3, Vec3], velocity: Vec3
    ) -> ContactEvent:
        gap, point, (x, y, z) = touch
        vx, vy, vz = velocity
        parting = vx * x + vy * y + vz * z
        slip = math.sqrt(max(vx * vx + vy * vy + vz * vz - parting * parting, 0.0))
        a, b, sign = (other, self.ref, 1) if other.index < self.ref.index else (self.ref, other, -1)
        return ContactEvent(
            phase,
            a,
            b,
            np.array(point),
            np.array((x, y, z)) * sign,
            max(0.0, -parting),
            0.0,
            0.0,
            slip,
            max(0.0, -gap),
            1,
            self.world.step_count,
            self.world.time,
            solved=False,
        )

    @property
    def _now(self) -> tuple[int, float]:
        return self.world.step_count, self.world.time
