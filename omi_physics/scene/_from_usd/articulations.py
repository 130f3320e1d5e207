"""Finds the sets of bodies that joints connect.

The engine solves any tree of joints exactly, so an articulation needs no other treatment. It only
says which bodies a filter applies to, and which one `--fixed-base` holds.
"""

from __future__ import annotations

from collections import defaultdict

from ...model import DYNAMIC
from ..spec import JointSpec
from .bodies import Bodies, Body
from .prims import Prim


class Articulations:
    """The sets of dynamic bodies that joints connect, directly or not."""

    def __init__(self, bodies: Bodies, joints: dict[Prim, JointSpec]) -> None:
        self._bodies, self._joints = bodies, joints
        self._dynamic = {body.row for body in bodies.all if body.kind == DYNAMIC}
        neighbours = defaultdict(list)
        for joint in joints.values():
            if {joint.a, joint.b} <= self._dynamic:
                neighbours[joint.a].append(joint.b)
                neighbours[joint.b].append(joint.a)
        self._first: dict[int, int] = {}  # the first row of each row's set
        self._sets: dict[int, list[Body]] = {}  # by their first rows
        for first in sorted(self._dynamic):
            if first not in self._first:
                self._first[first], self._sets[first] = first, [bodies.all[first]]
                for body in self._sets[first]:
                    for row in neighbours[body.row]:
                        if row not in self._first:
                            self._first[row] = first
                            self._sets[first].append(bodies.all[row])
        self._marked: dict[Prim, set[int]] = defaultdict(set)  # the first rows, by a root
        ends = [(body.prim, (body.row,)) for body in bodies.all]
        for prim, rows in ends + [(prim, (joint.a, joint.b)) for prim, joint in joints.items()]:
            for above in prim.ancestry():
                if "PhysicsArticulationRootAPI" in above.apis:
                    self._marked[above].update(self._first[r] for r in rows if r in self._first)

    def marked_by(self, root: Prim) -> list[list[Body]]:
        """Returns each set that has a body or a joint at or below an articulation root."""
        return [self._sets[first] for first in sorted(self._marked[root])]

    def floating_bases(self) -> list[Body]:
        """Returns the base of each set of two or more that no joint holds to anything else.

        That is the body marked as the root, or else the first that is no joint's second body.
        """
        joints = self._joints.values()
        held = {
            self._first.get(row)
            for joint in joints
            if not {joint.a, joint.b} <= self._dynamic
            for row in (joint.a, joint.b)
        }
        carried = {joint.b for joint in joints}
        return [
            min(
                own,
                key=lambda body: (
                    "PhysicsArticulationRootAPI" not in body.prim.apis,
                    body.row in carried,
                    body.row,
                ),
            )
            for first, own in self._sets.items()
            if len(own) > 1 and first not in held
        ]
