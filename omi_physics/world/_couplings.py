"""The couplings between a world's joints, and the slots that they take in the core."""

from __future__ import annotations

import weakref
from math import tau
from typing import TYPE_CHECKING, NamedTuple

from .._core.api import coupling_editing
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import FieldError
from ..joints import JointCoupling, SixAxisJoint
from ..joints.interface import World
from ..model.joints import JointAxis
from ._tables import Saved

if TYPE_CHECKING:
    from ._joints import JointSet

_ROLES = "leader", "follower"


class _Entry(NamedTuple):
    """A coupling as the core has it. Each pair is the leader's and then the follower's."""

    slot: int
    serials: tuple[int, ...]
    axes: tuple[JointAxis, ...]
    ratio: float
    offset: float


class CouplingSet:
    """A world's couplings. Each is known by its two joints, which can have only one."""

    def __init__(self, engine: Engine, joints: JointSet) -> None:
        self._engine = engine
        self._joints: JointSet = weakref.proxy(joints)  # which owns this set
        self._entries: dict[frozenset[int], _Entry] = {}  # by the joints' serial numbers
        self._partners: dict[int, tuple[int, ...]] = {}  # by serial number, and of those
        self._free_slots: list[int] = []

    def save(self) -> Saved:
        entries = tuple((slot, serials, tuple(map(tuple, axes)), ratio, offset)
                        for slot, serials, axes, ratio, offset in self._entries.values())
        return entries, tuple(self._free_slots)

    def restore(self, saved: Saved) -> None:
        entries, free_slots = saved
        self._entries, self._partners, self._free_slots = {}, {}, list(free_slots)
        for slot, serials, axes, ratio, offset in entries:
            self._list(_Entry(slot, serials, tuple(map(JointAxis._make, axes)), ratio, offset))

    def listed(self) -> list[JointCoupling]:
        """Returns the couplings, with their offsets, in the order in which they were added."""
        return [self._coupling(entry) for entry in self._entries.values()]

    def add(self, world: World, coupling: JointCoupling) -> JointCoupling:
        """Checks a coupling and adds it, in place of any that its two joints have."""
        checks.instance("coupling", coupling, JointCoupling)
        joints = [self._own(role, getattr(coupling, role)) for role in _ROLES]
        if joints[0] is joints[1]:
            raise FieldError("follower", "must differ from the leader")
        axes = tuple(map(_axis_of, _ROLES, joints))
        positions = [_position(world, *each) for each in zip(joints, axes, strict=True)]
        offset = coupling.offset
        if offset is None:
            offset = positions[1] - coupling.ratio * positions[0]
        serials = tuple(joint._serial for joint in joints)
        if frozenset(serials) in self._entries:
            self._drop(frozenset(serials))
        slot = self._free_slots[-1] if self._free_slots else len(self._entries)
        entry = _Entry(slot, serials, axes, coupling.ratio, offset)
        self._send(entry, positions)
        del self._free_slots[-1:]
        self._list(entry)
        return self._coupling(entry)

    def remove(self, coupling: JointCoupling) -> None:
        """Removes the coupling of the same two joints, if they have one."""
        if entry := self._find(checks.instance("coupling", coupling, JointCoupling)):
            self._drop(frozenset(entry.serials))

    def remove_of_joint(self, serial: int) -> None:
        """Removes the couplings of a joint that is leaving the world."""
        for partner in self._partners.get(serial, ()):
            self._drop(frozenset((serial, partner)))

    def check_change(self, joint: SixAxisJoint) -> None:
        """Raises FieldError if a coupled joint's description has changed its free axis."""
        for partner in self._partners.get(joint._serial, ())[:1]:
            entry = self._entries[frozenset((joint._serial, partner))]
            if joint._free_axis() != entry.axes[entry.serials.index(joint._serial)]:
                raise FieldError("joint", "must keep its one free axis while it has a coupling")

    def joint_moved(self, serial: int) -> None:
        """Tells the core that a joint has another slot."""
        for partner in self._partners.get(serial, ()):
            entry = self._entries[frozenset((serial, partner))]
            self._send(entry, coupling_editing.coupling_state(self._engine, entry.slot)[0])

    def load(self, coupling: JointCoupling) -> float:
        """Does what `JointCoupling.load` says."""
        entry = self._get(coupling)
        return coupling_editing.coupling_state(self._engine, entry.slot)[1]

    def error(self, world: World, coupling: JointCoupling) -> float:
        """Does what `JointCoupling.error` says, with the whole turns that the core has counted."""
        entry, positions = self._get(coupling), []
        counted = coupling_editing.coupling_state(self._engine, entry.slot)[0]
        for serial, axis, near in zip(entry.serials, entry.axes, counted, strict=True):
            position = _position(world, self._joints.by_serial[serial], axis)
            if axis.type == "angular":
                position += tau * round((near - position) / tau)
            positions.append(position)
        return positions[1] - entry.ratio * positions[0] - entry.offset

    def _own(self, role: str, joint: SixAxisJoint) -> SixAxisJoint:
        if (own := self._joints.find(joint)) is None:
            raise FieldError(role, "is not in the world; add it with add_joint_constraint first")
        return own

    def _find(self, coupling: JointCoupling) -> _Entry | None:
        leader, follower = map(self._joints.find, (coupling.leader, coupling.follower))
        if leader is None or follower is None:
            return None
        entry = self._entries.get(frozenset((leader._serial, follower._serial)))
        return entry if entry and entry.serials[0] == leader._serial else None

    def _get(self, coupling: JointCoupling) -> _Entry:
        if (entry := self._find(coupling)) is None:
            raise FieldError("coupling", "is not in the world")
        return entry

    def _coupling(self, entry: _Entry) -> JointCoupling:
        leader, follower = (self._joints.by_serial[serial] for serial in entry.serials)
        return JointCoupling(leader, follower, entry.ratio, entry.offset)

    def _send(self, entry: _Entry, positions: list[float] | tuple[float, float]) -> None:
        slots = [self._joints._allocations[serial].slot for serial in entry.serials]
        coupling_editing.set_coupling(
            self._engine, entry.slot, slots, [axis.axis for axis in entry.axes],
            [axis.type == "linear" for axis in entry.axes], entry.ratio, entry.offset, positions)

    def _list(self, entry: _Entry) -> None:
        self._entries[frozenset(entry.serials)] = entry
        for serial, partner in (entry.serials, entry.serials[::-1]):
            self._partners[serial] = (*self._partners.get(serial, ()), partner)

    def _drop(self, serials: frozenset[int]) -> None:
        slot = self._entries.pop(serials).slot
        coupling_editing.remove_coupling(self._engine, slot)
        self._free_slots.append(slot)
        for serial in serials:
            if others := tuple(each for each in self._partners.pop(serial) if each not in serials):
                self._partners[serial] = others


def _axis_of(role: str, joint: SixAxisJoint) -> JointAxis:
    if (axis := joint._free_axis()) is None:
        raise FieldError(role, "must be a hinge or a slider: a joint with one free axis")
    return axis


def _position(world: World, joint: SixAxisJoint, axis: JointAxis) -> float:
    """Returns a joint's position on its free axis, in m or rad."""
    if axis.type == "linear":
        return float(joint._offset(world)[axis.axis])
    return float(joint._twist(world, axis.axis))
