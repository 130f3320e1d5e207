"""Walks a URDF's tree from its root, and makes the links and joints of a `Mechanism`."""

from __future__ import annotations

from collections import Counter
from math import inf
from typing import Any

import numpy as np

from ..._interchange.frames import Frame, compose_frames, relative_frame
from ..._util.checks import FieldError
from ..._util.spelling import suggestion
from ...diagnostics import InputError
from ...model import IDENTITY, ORIGIN, STATIC, Joint, JointDrive, Material
from ...model.options import Coupling, JointOptions
from .._imported import axes, masses
from .._imported.links import WORLD, Inertial, Link, Mechanism
from .._imported.source import ImportedFile
from ..spec import JointSpec
from .geometry import GeometryReader
from .parsing import Urdf, origin_of

_KINDS = {"revolute": "angular", "continuous": "angular", "prismatic": "linear"}
_TYPES = (*_KINDS, "fixed", "floating", "planar", "spherical")
_WORLD_NAME = "world"  # of the link that stands for the world


def read_tree(source: ImportedFile, urdf: Urdf) -> Mechanism:
    """Returns the robot with each joint at 0, or as near it as its limits allow."""
    return _Tree(source, urdf).mechanism


class _Tree:
    """The state of one `read_tree`. The result is in `mechanism`."""

    def __init__(self, source: ImportedFile, urdf: Urdf) -> None:
        self.source, self.urdf, self.mechanism = source, urdf, Mechanism()
        robot, root = urdf.robot, urdf.root
        self.links = {
            link.name: (link, element)
            for link, element in zip(robot.links, root.findall("link"), strict=True)
        }
        self.joints = {joint.name: joint for joint in robot.joints}
        self.children = {joint.child for joint in robot.joints}
        self.origins = {each.get("name"): origin_of(each) for each in root.findall("joint")}
        self.geometry = GeometryReader(source, robot)
        self._check()
        self._drop_idle_mimics()
        self.ranges = {
            joint.name: self._range(joint) for joint in robot.joints if joint.type in _KINDS}
        self.starts = self._starts()
        self._walk()
        self._fix_massless_roots()
        self._exclude_neighbours()

    def _check(self) -> None:
        """Raises InputError unless the joints have known types, and links that exist."""
        robot, log = self.urdf.robot, self.source.log
        if not robot.links:
            log.add("invalid-model", "", "the robot has no link; add one")
        for names, problem in (
            ([link.name for link in robot.links], "several links are named"),
            ([joint.name for joint in robot.joints], "several joints are named"),
            ([joint.child for joint in robot.joints], "URDF has no loops, but two joints lead to"),
        ):
            for name, count in Counter(names).items():
                if count > 1:
                    log.add("invalid-model", "", f"{problem} {name!r}; keep one")
        for joint in robot.joints:
            if (kind := joint.type.strip().lower()) not in _TYPES:
                cure = suggestion(kind, _TYPES) or f"; the types are {', '.join(_TYPES)}"
                log.add("invalid-model", "", f"joint {joint.name!r} has the type {kind!r}{cure}")
            joint.type = kind
            if kind in (*_KINDS, "planar") and not np.any(joint.axis):
                log.add("invalid-model", "", f"joint {joint.name!r} has an axis of 0; give one")
            for link in (joint.parent, joint.child):
                if link not in self.links and not link == joint.parent == _WORLD_NAME:
                    cure = suggestion(link, self.links) or "; add it"
                    message = f"joint {joint.name!r} names {link!r}, which is no link{cure}"
                    log.add("invalid-model", "", message)
        log.raise_first_error()

    def _drop_idle_mimics(self) -> None:
        """Drops each mimic that does not tie a hinge or a slider to another, with a warning."""
        movable = {name for name, joint in self.joints.items() if joint.type in _KINDS}
        for name, joint in self.joints.items():
            if not (mimic := joint.mimic):
                continue
            back = mimic.joint in movable and self.joints[mimic.joint].mimic
            if not {name, mimic.joint} <= movable or (back and back.joint == name):
                joint.mimic = None
                if joint.type != "fixed":
                    cure = "" if mimic.joint in self.joints else suggestion(mimic.joint, movable)
                    self.source.report(
                        "idle-coupling", f"joint {name!r} does not mimic {mimic.joint!r}, as that"
                        f" needs two hinges or sliders, of which only one follows{cure}")

    def _range(self, joint: Any) -> tuple[float, float]:
        """Returns a joint's limits. Exporters write 0 to 0, or a reversed range, for none."""
        limit = joint.limit
        if joint.type == "continuous" or not limit or limit.lower is limit.upper is None:
            return -inf, inf
        lower, upper = limit.lower or 0.0, limit.upper or 0.0
        if lower > upper or lower == upper == 0:
            message = (f"joint {joint.name!r} has the limits {lower:g} to {upper:g}, which are read"
                       " as none; give it a range, or make it fixed")
            self.source.report("ignored-field", message)
            return -inf, inf
        return lower, upper

    def _starts(self) -> dict[str, float]:
        """Returns the start position of each hinge and slider. A mimic follows its leader."""
        starts: dict[str, float] = {}
        for name in self.ranges:
            chain: dict[str, None] = {}  # from this joint to its last leader
            while name in self.ranges and name not in starts and name not in chain:
                chain[name] = None
                name = mimic.joint if (mimic := self.joints[name].mimic) else ""
            for name in reversed(chain):
                position, mimic = 0.0, self.joints[name].mimic
                if mimic and mimic.joint in starts:
                    position = mimic.multiplier * starts[mimic.joint] + mimic.offset
                starts[name] = axes.start_within(self.source, name, position, *self.ranges[name])
        return starts

    def _walk(self) -> None:
        """Adds the links, each after its parent, and the joints in the file's order."""
        below: dict[str, list[Any]] = {}
        for joint in self.joints.values():
            below.setdefault(joint.parent, []).append(joint)
        indices: dict[str, int] = {}
        made: dict[str, JointSpec | None] = {}
        for root in (name for name in {**self.links, **below} if name not in self.children):
            indices[root] = self._add_root(root)
            waiting = below.get(root, [])[::-1]
            while waiting:
                joint = waiting.pop()
                made[joint.name] = self._add_child(joint, indices[joint.parent])
                indices[joint.child] = len(self.mechanism.links) - 1
                waiting += below.get(joint.child, [])[::-1]
        if circle := [name for name in self.links if name not in indices]:
            message = f"the joints above link {circle[0]!r} form a loop, which URDF cannot have"
            raise InputError("invalid-model", message)
        self.mechanism.joints = [each for name in self.joints if (each := made[name])]

    def _add_root(self, name: str) -> int:
        if name == _WORLD_NAME:
            parsed = self.links[name][0] if name in self.links else None
            if not (parsed and (parsed.visuals or parsed.collisions)):
                return WORLD
        link = self._link(name, (ORIGIN, IDENTITY))
        if name == _WORLD_NAME or self.source.options.fixed_base:
            link.type = STATIC
        return self.mechanism.add(link)

    def _add_child(self, joint: Any, parent: int) -> JointSpec | None:
        """Adds a joint's child link. Returns the joint, unless it is fixed or floating."""
        links, origin = self.mechanism.links, self.origins[joint.name]
        turn = ORIGIN, axes.along(joint.axis) if joint.type in (*_KINDS, "planar") else IDENTITY
        frame_a = compose_frames(origin, turn)
        if start := self.starts.get(joint.name):
            moved = compose_frames(frame_a, axes.displacement(_KINDS[joint.type], start))
            origin = compose_frames(moved, relative_frame(turn, (ORIGIN, IDENTITY)))
        frame = origin if parent == WORLD else compose_frames(links[parent].frame, origin)
        child = self.mechanism.add(link := self._link(joint.child, frame))
        if joint.type in ("fixed", "floating"):
            if joint.parent != _WORLD_NAME or joint.parent in self.children:
                link.fixed_to = parent if joint.type == "fixed" else None
            elif joint.type == "fixed" or self.source.options.fixed_base:
                link.type = STATIC
            return None
        try:
            definition, options = self._definition(joint), self._options(joint)
        except FieldError as error:
            raise InputError("invalid-value", f"joint {joint.name!r}: {error}") from None
        return JointSpec(joint.name, definition, parent, child, frame_a, turn, options=options)

    def _definition(self, joint: Any) -> Joint:
        if joint.type == "planar":
            return Joint(axes.lock((0,), (1, 2)))
        if joint.type == "spherical":
            return Joint(axes.lock(axes.ALL))
        definition = axes.one_axis_joint(kind := _KINDS[joint.type], *self.ranges[joint.name])
        if joint.limit and (joint.limit.effort or 0) > 0:  # a motor that is off until it gets gains
            definition.drives.append(JointDrive(kind, maxForce=joint.limit.effort))
        return definition

    def _options(self, joint: Any) -> JointOptions:
        dynamics, mimic = joint.dynamics, joint.mimic
        return JointOptions(
            friction=float(dynamics and dynamics.friction or 0),
            passiveDamping=float(dynamics and dynamics.damping or 0),
            startAngles=axes.start_angles(
                _KINDS.get(joint.type, ""), self.starts.get(joint.name, 0)),
            couplings=(Coupling(mimic.joint, mimic.multiplier, mimic.offset),) if mimic else (),
        )

    def _link(self, name: str, frame: Frame) -> Link:
        parsed, element = self.links[name]
        link, material = Link(name, frame), -1
        if (given := parsed.inertial) and given.mass:
            if given.mass < 0:
                self.source.report("invalid-value", f"link {name!r} has a negative mass; mend it")
            tensor = np.zeros((3, 3)) if given.inertia is None else given.inertia
            own = Inertial(given.mass, np.zeros(3), tensor)
            link.inertial = masses.placed(own, origin_of(element.findall("inertial")[0]))
        if (friction := self.urdf.frictions.get(name)) is not None and parsed.collisions:
            if (surface := Material(friction, friction)) not in self.mechanism.materials:
                self.mechanism.materials.append(surface)
            material = self.mechanism.materials.index(surface)
        link.colliders = [
            each._replace(material=material) for each in self.geometry.colliders(parsed, element)]
        link.visuals = list(self.geometry.visuals(parsed, element))
        return link

    def _massless(self) -> set[int]:
        """Returns the first link of each body that has no mass."""
        links = self.mechanism.links
        return {body[0] for body in self.mechanism.bodies()
                if not any(links[each].inertial for each in body)}

    def _fix_massless_roots(self) -> None:
        """Fixes each root that has no mass to the world, as that is how fixtures are written."""
        names = []
        for link in (self.mechanism.links[index] for index in sorted(self._massless())):
            if link.name not in self.children and link.type != STATIC:
                link.type = STATIC
                names.append(link.name)
        self.source.report("massless-link", "a root that has no mass is fixed to the world", names)

    def _exclude_neighbours(self) -> None:
        """Keeps apart the bodies that only massless links lie between, as a joint keeps its two."""
        roots, massless = self.mechanism.roots(), self._massless()
        bodies = {body[0]: body for body in self.mechanism.bodies()}
        above = {joint.b: roots[joint.a] for joint in self.mechanism.joints if joint.a != WORLD}
        for body, parent in above.items():
            while parent in massless and parent in above:
                self.mechanism.exclude(bodies[body], bodies[parent := above[parent]])
