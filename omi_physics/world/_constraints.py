"""What acts on a world's bodies besides contact: joints and gravity volumes."""

from __future__ import annotations

from typing import Any, TypeVar

from .. import model
from .._core import editing
from ..checks import FieldError
from ..gravity import GravityVolume, TriggerRegion
from ..joints import SixAxisJoint
from ..joints.rows import rows_of
from ._bodies import WorldBodies

AnyJoint = TypeVar("AnyJoint", bound=SixAxisJoint)


class WorldConstraints(WorldBodies):
    def _start(self) -> None:
        super()._start()
        self.gravity_volumes: list[GravityVolume] = []
        self._joined: dict[int, SixAxisJoint] = {}  # by serial number, in the order of adding
        self._joint_slots: dict[int, tuple[int, int]] = {}  # the core's index, and the row count
        self._spare_slots: dict[int, tuple[int, ...]] = {}  # by row count
        self._layouts: dict[tuple[Any, ...], int] = {}
        self._joint_serial = 0
        self._joint_capacity = 0
        self._applied_volumes: list[GravityVolume] = []

    @property
    def joint_constraints(self) -> list[SixAxisJoint]:
        return list(self._joined.values())

    def add_joint_constraint(self, constraint: AnyJoint) -> AnyJoint:
        with self._lock:
            if self._joined.get(constraint._serial) is constraint:
                raise FieldError("constraint", "is already in the world")
            ends = [-1 if end == -1 else self._row(end) for end in (constraint.a, constraint.b)]
            if ends[0] == ends[1]:
                raise FieldError("b", f"must differ from a, but both are {ends[0]}")
            constraint._bind(self)
            plan = rows_of(constraint.joint)
            count, spare = len(plan.rows), self._spare_slots.get(len(plan.rows), ())
            slot = spare[-1] if spare else self._joint_capacity
            editing.add_joint(
                self._engine, slot, ends, (constraint.frame_a, constraint.frame_b), plan.rows,
                plan.locks, self._layouts.setdefault(plan.layout, len(self._layouts)),
                constraint.collide_connected)
            self._spare_slots[count] = spare[:-1]
            self._joint_capacity += not spare
            constraint._serial = self._joint_serial = self._joint_serial + 1
            self._joined[constraint._serial] = constraint
            self._joint_slots[constraint._serial] = slot, count
            return constraint

    def remove_joint_constraint(self, constraint: SixAxisJoint) -> None:
        with self._lock:
            slot, count = self._slot_of(constraint)
            editing.remove_joint(self._engine, slot)
            self._spare_slots[count] = (*self._spare_slots.get(count, ()), slot)
            del self._joined[constraint._serial], self._joint_slots[constraint._serial]

    def _slot_of(self, constraint: SixAxisJoint) -> tuple[int, int]:
        known = self._joined.get(constraint._serial)
        if known is None or (known.a, known.b) != (constraint.a, constraint.b):
            raise FieldError("constraint", "is not in the world")
        return self._joint_slots[constraint._serial]

    def _retune(self, constraint: SixAxisJoint, joint: model.Joint) -> None:
        with self._lock:
            slot, _ = self._slot_of(constraint)
            known, plan = self._joined[constraint._serial], rows_of(joint)
            if plan.layout == rows_of(known.joint).layout:
                editing.retune_joint(self._engine, slot, plan.rows)
                known.joint = constraint.joint = joint
            else:
                self.remove_joint_constraint(constraint)
                constraint.joint = joint
                self.add_joint_constraint(constraint)

    def add_gravity_volume(self, volume: GravityVolume) -> GravityVolume:
        with self._lock:
            if isinstance(volume.region, TriggerRegion):
                self._row(volume.region.body, "region")
            self.gravity_volumes.append(volume)
            return volume

    def _apply_settings(self) -> None:
        super()._apply_settings()
        if self.gravity_volumes == self._applied_volumes:
            return
        editing.clear_fields(self._engine)
        for volume in sorted(self.gravity_volumes, key=lambda volume: -volume.priority):
            if isinstance(volume.region, TriggerRegion):
                self._row(volume.region.body, "region")
            volume._add_to(self._engine)
        self._applied_volumes = list(self.gravity_volumes)

    def _remove(self, i: int) -> None:
        for constraint in list(self._joined.values()):
            if i in (constraint.a, constraint.b):
                self.remove_joint_constraint(constraint)
        self.gravity_volumes[:] = [volume for volume in self.gravity_volumes
                                   if volume.region != TriggerRegion(i)]
        super()._remove(i)
