"""The state of one export, and the tree of prims that stands for the spec's nodes.

Every Xform is rigid. A node's scale goes to its meshes alone, since the spec's shapes already have
it, and UsdPhysics forbids a sheared body and an unevenly scaled round shape.
"""

from __future__ import annotations

from itertools import count
from math import ceil

import numpy as np
from pxr import Sdf

from ... import mathutil
from ..._interchange.frames import Frame, relative_frame
from ..._util.version import __version__
from ...model import IDENTITY, ORIGIN
from ..spec import BodySpec, JointSpec, SceneSpec
from .prims import Prim

TIME_CODES_PER_SECOND = 60
_MOST_SAMPLES = 36_000  # of one animation, apart from its keys; a longer one is sampled more thinly
_WORLD: Frame = (ORIGIN, IDENTITY)


class Xform:
    """A prim of the tree, with its pose in the world and the bodies that it is part of."""

    def __init__(self, prim: Prim, frame: Frame, parent: Xform | None) -> None:
        self.prim, self.frame = prim, frame
        # The rows of the nearest bodies at or above it, or -1: any, a solid one and a moving one.
        self.body: int = parent.body if parent else -1
        self.solid: int = parent.solid if parent else -1
        self.mover: int = parent.mover if parent else -1


class StageWriter:
    """Holds the `layer` that is being written, its `textures` by path, and the `log`."""

    def __init__(self, spec: SceneSpec) -> None:
        self.spec, self.log = spec, spec.source.new_log()
        self.layer = Sdf.Layer.CreateAnonymous(".usda")
        self.textures: dict[str, bytes] = {}
        tree, animation = spec.tree, spec.animation
        self.world = tree.accumulated(animation.local_at(0.0)) if animation.channels else tree.world
        taken = {*tree.names, *(body.name for body in spec.bodies)}
        name = next(each for n in count() if (each := f"World{n or ''}") not in taken)
        self.root = Xform(Prim(self.layer.pseudoRoot).child(name, "Xform"), _WORLD, None)
        self.nodes: dict[int, Xform] = {}
        self.bodies: dict[int, Xform] = {}  # by row
        self._scopes: dict[str, Prim] = {}
        self._row_of = {body.node: row for row, body in enumerate(spec.bodies) if body.node >= 0}
        self._add_tree()

    def node(self, node: int) -> Xform:
        """Returns the prim of a node, and adds it with its ancestors if need be."""
        missing = [node]
        while missing[-1] >= 0 and missing[-1] not in self.nodes:
            missing.append(self.spec.tree.parent[missing[-1]])
        for each in reversed(missing[:-1]):
            parent = self.nodes.get(self.spec.tree.parent[each], self.root)
            if each in self._row_of:
                self.nodes[each] = self._add_body(self._row_of[each], parent)
            else:
                self.nodes[each] = self._add(self.name_of(each), self.world.frame(each), parent)
        return self.nodes[node]

    def name_of(self, node: int) -> str:
        """Returns a node's name as its file has it, which may be empty."""
        return self.spec.tree.names[node].removesuffix(f"#{node}")

    def scope(self, name: str, *, abstract: bool = False) -> Prim:
        """Returns a scope under the root. An abstract one holds prims that are only referred to."""
        if name not in self._scopes:
            specifier = Sdf.SpecifierClass if abstract else Sdf.SpecifierDef
            self._scopes[name] = self.root.prim.child(name, "Scope", specifier=specifier)
        return self._scopes[name]

    def note_kept(self, item: BodySpec | JointSpec | None, what: str) -> None:
        """Reports that something is only in the custom data."""
        message = (
            f"UsdPhysics has no {what}; omi-sim keeps that in custom data, which others ignore"
        )
        pointer = self.spec.source.pointer(item) if item else ""
        self.log.add_grouped("kept-as-custom-data", pointer, message)

    def finish(self) -> None:
        """Writes the layer's own metadata."""
        self.layer.defaultPrim = self.root.prim.spec.name
        self.layer.customLayerData = {"creator": f"omi-sim {__version__}"}
        self.root.prim.spec.kind = "component"
        for key, value in (("upAxis", "Y"), ("metersPerUnit", 1.0), ("kilogramsPerUnit", 1.0)):
            self.layer.pseudoRoot.SetInfo(key, value)

    def _add_tree(self) -> None:
        """Adds the bodies. Other nodes are added when something needs them."""
        for row, body in enumerate(self.spec.bodies):
            if body.node >= 0:
                self.node(body.node)
            else:
                self._add_body(row, self.root)

    def _add(self, name: str, frame: Frame, parent: Xform) -> Xform:
        prim = parent.prim.child(name, "Xform")
        prim.place(frame if parent.frame == _WORLD else relative_frame(parent.frame, frame))
        return Xform(prim, frame, parent)

    def _add_body(self, row: int, parent: Xform) -> Xform:
        body = self.spec.bodies[row]
        if body.parent in self.bodies and parent.mover != self.bodies[body.parent].mover:
            parent = self.bodies[body.parent]
        elif not body.moves and body.parent < 0 and parent.mover >= 0:
            parent = self.root  # below a moving body, it would be part of that
        name = body.name.removesuffix(f"#{body.node}")
        if row in self.spec.animation.rows:
            xform = Xform(parent.prim.child(name, "Xform"), body.frame, parent)
            self._animate(row, xform.prim, parent)
        else:
            xform = self._add(name, body.frame, parent)
        xform.body = row
        if body.kind != "trigger":
            xform.solid = row
        if body.moves:
            xform.mover = row
        self.bodies[row] = xform
        return xform

    def _animate(self, row: int, prim: Prim, parent: Xform) -> None:
        """Writes a body's path as time samples."""
        animation, layer = self.spec.animation, self.layer
        if not layer.HasEndTimeCode():
            end = ceil(animation.end * TIME_CODES_PER_SECOND)
            keys = [channel.times * TIME_CODES_PER_SECOND for channel in animation.channels]
            codes = np.concatenate([np.linspace(0, end, min(end, _MOST_SAMPLES) + 1), *keys])
            self._codes = np.unique(codes.round(3))
            self._poses = animation.poses(self._codes / TIME_CODES_PER_SECOND)
            layer.timeCodesPerSecond = TIME_CODES_PER_SECOND
            layer.startTimeCode, layer.endTimeCode = 0, end
        positions, turns = (each[:, [*animation.rows].index(row)] for each in self._poses)
        if parent.mover < 0:
            back = mathutil.quat_conjugate(parent.frame[1])
            positions = mathutil.quat_rotate(back, positions - parent.frame[0])
            turns = mathutil.quat_mul(back, turns)
        prim.animate(self._codes, positions, turns, in_world=parent.mover >= 0)
        message = f"its animation is written as {TIME_CODES_PER_SECOND} poses a second"
        self.log.add_grouped(
            "conversion-loss", self.spec.source.pointer(self.spec.bodies[row]), message
        )
