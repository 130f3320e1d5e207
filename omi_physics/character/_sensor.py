"""A character's sensor body, and the events for the static bodies that the character touches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .. import model
from .._core.game import characters
from .._util.checks import Vec3
from ..contactevents import BodyRef, ContactEvent
from ..world import PhysicsWorld


def capsule_shape(height: float, radius: float) -> model.Shape:
    """Returns a capsule whose `height` is measured from end to end."""
    return model.Shape.capsule(max(height - 2 * radius, 0), radius)


@contextmanager
def _sensor_shape(world: PhysicsWorld, size: tuple[float, float]) -> Iterator[int]:
    """Yields a capsule's index. It is a little larger, to reach what the character stands on."""
    extra, shapes = 2 * characters.SKIN, world._internals.shapes
    with world._internals.lock:
        index = shapes.intern(
            ("character", size), lambda: capsule_shape(size[0] + 2 * extra, size[1] + extra))
        try:
            yield index
        finally:
            shapes.drop_if_unused(index)


class Sensor:
    """A character's body in the world, and the contacts that it has last reported.

    Each method is passed the world, so that a snapshot can hold a sensor without its world.
    """

    def __init__(self, world: PhysicsWorld, size: tuple[float, float], position: Vec3) -> None:
        self._touching: dict[BodyRef, ContactEvent] = {}
        with _sensor_shape(world, size) as shape:
            self.ref = world.ref(world.add_body(
                model.Motion(model.KINEMATIC), model.Collider(shape), position=position,
                sensor=True))

    def resize(self, world: PhysicsWorld, size: tuple[float, float]) -> None:
        """Gives the body the capsule for a height and a radius."""
        with _sensor_shape(world, size) as shape:
            world.set_shape(self.ref.index, shape)

    def report(self, world: PhysicsWorld, touches: characters.Touches, velocity: Vec3) -> None:
        """Reports the events that lead from the last call's contacts to these."""
        if not (touches or self._touching):
            return
        own, now = self.ref.index, (world.step_count, world.time)
        before, self._touching, events = self._touching, {}, []
        for body in sorted(touches):
            if world.reports_pair(own, body):
                other = world.ref(body)
                event = before.pop(other, None)
                if event is None or world.report_persist:
                    phase = "persist" if event else "begin"
                    event = self._event(phase, other, touches[body], velocity, now)
                    events.append(event)
                self._touching[other] = event
        for other, last in before.items():
            if not world.alive(other):
                events.append(last._ended("removed", *now))
            elif world.reports_pair(own, other.index):
                events.append(last._ended("separated", *now))
        if events and world.contact_reporting != "off":
            world.report_contact_events(events)

    def remove(self, world: PhysicsWorld) -> None:
        """Removes the body from the world, and reports the end of its contacts."""
        touching, self._touching = self._touching, {}
        if not world.alive(self.ref):
            return
        ends = [last._ended("removed", world.step_count, world.time) for last in touching.values()
                if world.reports_pair(last.a.index, last.b.index)]
        try:
            world.remove_body(self.ref.index)
        finally:  # a listener may have raised
            world.report_contact_events(ends)

    def _event(
        self, phase: str, other: BodyRef, touch: tuple[float, Vec3, Vec3], velocity: Vec3,
        now: tuple[int, float],
    ) -> ContactEvent:
        gap, point, (x, y, z) = touch
        vx, vy, vz = velocity
        normal_speed = vx * x + vy * y + vz * z
        slip = math.sqrt(max(vx * vx + vy * vy + vz * vz - normal_speed * normal_speed, 0.0))
        a, b, sign = (other, self.ref, 1) if other.index < self.ref.index else (self.ref, other, -1)
        return ContactEvent(
            phase, a, b, np.array(point), np.array((x, y, z)) * sign,
            approach=max(0.0, -normal_speed), impulse=0.0, friction_impulse=0.0, slip=slip,
            depth=max(0.0, -gap), points=1, step=now[0], time=now[1], solved=False)
