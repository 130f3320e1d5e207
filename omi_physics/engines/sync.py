"""Keeps another engine in agreement with what is added to, changed in and removed from a world."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import model
from .._geometry import core_shapes
from .._geometry.shape_types.height_field import is_all_holes
from .._util.capability import Capability
from ..diagnostics import InputError
from ..joints import SixAxisJoint
from ..joints.rows import RowSet
from ..world import BodyRecord, PhysicsWorld
from ..world._body_records import INPUT_COLUMNS
from . import requirements
from .interface import Piece, Stepper
from .requirements import Shortfall

# The material of a collider that has none. The other collider's combine modes win over it.
_NO_MATERIAL = model.Material(frictionCombine=None, restitutionCombine=None)


class EngineSync:
    """Remembers what a stepper has been sent, and sends it the differences."""

    def __init__(self, world: PhysicsWorld, stepper: Stepper) -> None:
        self._world, self._stepper = world, stepper
        self.bodies: dict[int, BodyRecord] = {}  # those that the engine has, by row
        self.triggers: dict[int, list[Piece]] = {}
        self._joints: dict[SixAxisJoint, Any] = {}
        # Each joint's rows and feed-forward, as it was sent.
        self._joint_rows: dict[SixAxisJoint, tuple[RowSet, tuple[float, ...]]] = {}
        self._settings: tuple[Any, ...] = ()
        self.mark_columns_sent()

    def shortfalls(self) -> list[Shortfall]:
        """Returns what the engine lacks for the things that it has not been sent yet."""
        found = dict.fromkeys(self._requirements())
        return [
            Shortfall(self._world.engine, capability, owner)
            for capability, owner in found
            if capability not in self._stepper.capabilities
        ]

    def update(self) -> list[Shortfall]:
        """Sends everything that is new or changed, and returns what had to be approximated.

        If something cannot be approximated, it raises InputError and sends nothing.
        """
        self._drop_stale_joints()
        shortfalls = self.shortfalls()
        for shortfall in shortfalls:
            if shortfall.fatal:
                raise InputError(shortfall.code, str(shortfall))
        self._send_settings()
        self._send_columns(self._send_bodies())
        for joint in self._new_joints():
            approximated = requirements.approximate_joint(joint, self._stepper.capabilities)
            self._joints[joint] = self._stepper.add_joint(approximated)
            rows = self._world._internals.joints.applied_rows(joint)
            self._joint_rows[joint] = rows, joint._feedforward
        return shortfalls

    def mark_columns_sent(self) -> None:
        """Records that the engine agrees with the world's columns as they are now."""
        self._world._internals.engine.import_columns()  # normalises the orientations
        self._columns = {name: getattr(self._world, name).copy() for name in INPUT_COLUMNS}

    def remove_body(self, row: int) -> None:
        """Removes from the engine a body that has left the world, and its joints."""
        self._drop_stale_joints()
        self.triggers.pop(row, None)
        if self.bodies.pop(row, None):
            self._stepper.remove_body(row)

    def resend_body(self, row: int) -> None:
        """Removes a body and its joints from the engine, so that `update` sends them afresh."""
        for joint in [joint for joint in self._joints if row in (joint.a, joint.b)]:
            self.remove_joint(joint)
        self.remove_body(row)

    def remove_joint(self, joint: SixAxisJoint) -> None:
        """Removes a joint from the engine. If the world still has it, `update` sends it afresh."""
        if joint in self._joints:
            del self._joint_rows[joint]
            self._stepper.remove_joint(self._joints.pop(joint))

    def _requirements(self) -> Iterator[tuple[Capability, int | SixAxisJoint]]:
        """Yields each capability that is needed, with the row or joint that needs it."""
        world = self._world
        if world.gravity.type != model.DIRECTIONAL:
            yield Capability.GRAVITY_VOLUMES, -1
        for volume in world.gravity_volumes:
            yield Capability.GRAVITY_VOLUMES, getattr(volume.region, "body", -1)
        for pool in world.waters:
            yield Capability.WATER, -1 if pool is None else pool
        for row in np.flatnonzero(world.quadratic_drag).tolist():
            if world.bodies[row]:
                yield Capability.QUADRATIC_DRAG, row
        for row, body in self._new_bodies():
            if body.sensor:
                yield Capability.FULL_API, row
            for piece in self._pieces(body.collider) + self._pieces(body.trigger):
                yield from ((need, row) for need in requirements.required_by_piece(piece))
        for joint in self._new_joints():
            yield from ((need, joint) for need in requirements.required_by_joint(joint))
        for coupling in world.couplings:
            yield Capability.COUPLINGS, coupling.follower

    def _new_bodies(self) -> list[tuple[int, BodyRecord]]:
        if len(self.bodies) == self._world.live_body_count:
            return []
        rows = enumerate(self._world.bodies)
        return [(row, body) for row, body in rows if body and row not in self.bodies]

    def _new_joints(self) -> list[SixAxisJoint]:
        return [joint for joint in self._world.joint_constraints if joint not in self._joints]

    def _drop_stale_joints(self) -> None:
        """Removes the joints that have left the world, or whose drives have changed."""
        joints = self._world._internals.joints
        for joint, (rows, feedforward) in list(self._joint_rows.items()):
            if (not joints.holds(joint) or joints.applied_rows(joint) is not rows
                    or joint._feedforward != feedforward):
                self.remove_joint(joint)

    def _send_settings(self) -> None:
        world = self._world
        gravity = world.gravity
        settings = (gravity.gravity, *gravity.direction, world.sleep_enabled, world.threads)
        if settings != self._settings:
            world._internals.settings.apply()  # which checks them
            down = np.divide(gravity.direction, np.linalg.norm(gravity.direction) or 1)
            pull = (down * gravity.gravity).tolist()
            self._stepper.configure(pull, world.sleep_enabled, world.threads)
            self._settings = settings

    def _send_bodies(self) -> list[int]:
        """Sends the new bodies, and returns their rows."""
        new, capabilities = self._new_bodies(), self._stepper.capabilities
        for row, body in new:
            solid, trigger = (
                [requirements.approximate_piece(piece, capabilities)
                 for piece in self._pieces(holder)]
                for holder in (body.collider, body.trigger)
            )
            self._stepper.add_body(row, body.motion.type, body.mass, solid)
            self.bodies[row] = body
            if trigger:
                self.triggers[row] = trigger
        return [row for row, _ in new]

    def _send_columns(self, new_rows: list[int]) -> None:
        """Sends each entry that has changed, and every entry of the new rows."""
        self._world._internals.engine.import_columns()  # checks what was written
        for name, known in self._columns.items():
            column = getattr(self._world, name)
            changed = np.nonzero(column[: len(known)] != known)[0]
            for row in sorted({*changed.tolist(), *new_rows} & self.bodies.keys()):
                value = column[row].tolist()
                self._stepper.write(row, name, tuple(value) if column.ndim > 1 else value)
            self._columns[name] = column.copy()

    def _pieces(self, holder: model.Collider | model.Trigger | None) -> list[Piece]:
        """Flattens a collider or a trigger into pieces."""
        if holder is None or holder.shape < 0:
            return []
        world = self._world
        whole = model.ShapePart(
            world._internals.shapes.frozen(holder.shape),
            collisionFilter=holder.collisionFilter,
            physicsMaterial=getattr(holder, "physicsMaterial", -1),
        )
        return [
            Piece(
                leaf.shape,
                leaf.position,
                leaf.orientation,
                world.material_for(leaf.physicsMaterial) if leaf.physicsMaterial >= 0
                else _NO_MATERIAL,
                world.filter_for(leaf.collisionFilter),
            )
            for leaf in core_shapes.leaves(model.Shape.compound([whole]))
            if not is_all_holes(leaf.shape)
        ]
