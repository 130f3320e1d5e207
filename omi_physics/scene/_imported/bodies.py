"""Makes a `SceneSpec` of a `Mechanism`: merges fixed links into bodies, and turns Y up."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ... import mathutil
from ..._interchange.frames import Frame, compose_frames, relative_frame
from ..._util.checks import Vec
from ...model import DYNAMIC, IDENTITY, ORIGIN, STATIC, CollisionFilter, Gravity, Motion
from ..colliders import ColliderSpec
from ..spec import BodySpec, JointSpec, SceneSpec, pack_pose
from ..visuals import NodeSpec
from . import masses
from .links import WORLD, Inertial, LinkCollider, Mechanism
from .source import ImportedFile


def build_spec(source: ImportedFile, mechanism: Mechanism) -> SceneSpec:
    """Returns the scene of a mechanism. Bodies are in the order of the links that name them.

    Only world poses are turned, so each link keeps its own axes.
    """
    return _Builder(source, mechanism).spec


class _Builder:
    """The state of one `build_spec`. The result is in `spec`."""

    def __init__(self, source: ImportedFile, mechanism: Mechanism) -> None:
        self.source, self.mechanism, self.links = source, mechanism, mechanism.links
        self._up = mathutil.quat_to_matrix(mechanism.up).round(14)  # a quarter turn is then exact
        self.spec = SceneSpec(materials=list(mechanism.materials), options=mechanism.options)
        if gravity := mechanism.gravity:
            self.spec.gravity = Gravity(
                gravity=gravity.gravity, direction=self._upright(gravity.direction))
        self.rows: list[int] = []  # of each link
        self.frames: list[Frame] = []  # of each link, in its body
        self.members = mechanism.bodies()  # the links of each body
        self._filters = _Filters(mechanism, self.spec.filters)
        self._add_bodies()
        self._add_nodes()
        source.report(
            "not-imported", "these links show a shape with no texture coordinates, so its texture"
            " is left out", [
                link.name for link in self.links for shown in link.visuals
                for each in shown.surfaces if each.material.texture and each.uvs is None])
        self.spec.joints = [each for joint in mechanism.joints if (each := self._joint(joint))]
        self._add_masses()

    def _upright(self, vector: Vec) -> Vec:
        """Turns a vector of the file's world."""
        return tuple((mathutil.dot(self._up, vector) + 0.0).tolist())

    def _in_world(self, frame: Frame) -> Frame:
        turned = mathutil.quat_normalize(mathutil.quat_mul(self.mechanism.up, frame[1]))
        return self._upright(frame[0]), tuple(turned.tolist())

    def _add_bodies(self) -> None:
        for index, root in enumerate(self.mechanism.roots()):
            link = self.links[index]
            if root != index:
                self.rows.append(self.rows[root])
                self.frames.append(relative_frame(self.links[root].frame, link.frame))
                continue
            self.rows.append(len(self.spec.bodies))
            self.frames.append((ORIGIN, IDENTITY))
            motion = None if link.type == STATIC else Motion(
                link.type, linearVelocity=self._upright(link.linear_velocity),
                angularVelocity=self._upright(link.angular_velocity))
            pose = pack_pose(*self._in_world(link.frame))
            self.spec.bodies.append(BodySpec(link.name, motion, pose))

    def _add_nodes(self) -> None:
        """Adds a node for each merged link, collider and visual, and gives bodies the colliders."""
        nodes, own = self.spec.nodes, []
        colliders: list[list[ColliderSpec]] = [[] for _ in self.members]
        taken = {each.name for each in self.links} | {each.name for each in self.mechanism.joints}

        def unused(name: str, link: str, role: str) -> str:
            """A shape gives way to a link or a joint of its name, by which users call those."""
            stem = name if name and name not in taken else f"{name or link}_{role}"
            name, number = stem, 0
            while name in taken:
                name = f"{stem}{(number := number + 1)}"
            taken.add(name)
            return name

        for index, link in enumerate(self.links):
            row, frame = self.rows[index], self.frames[index]
            own.append(-1 if link.fixed_to is None else len(nodes))
            if link.fixed_to is not None:
                nodes.append(NodeSpec(link.name, row, frame, own[link.fixed_to]))
            for part in link.colliders:
                name = unused(part.name, link.name, "collider")
                at = compose_frames(frame, part.frame)
                nodes.append(NodeSpec(name, row, at, own[index], collider=len(colliders[row])))
                filter_ = self._filters.of(index, part)
                colliders[row].append(ColliderSpec(part.shape, *at, part.material, filter_))
            for shown in link.visuals:
                name = unused(shown.name, link.name, "visual" if shown.surfaces else "site")
                at = compose_frames(frame, shown.frame)
                nodes.append(NodeSpec(name, row, at, own[index], shown.surfaces, shown.scale))
        for body, parts in zip(self.spec.bodies, colliders, strict=True):
            body.colliders = tuple(parts)

    def _joint(self, joint: JointSpec) -> JointSpec | None:
        (a, frame_a), (b, frame_b) = (
            (WORLD, self._in_world(frame)) if link == WORLD
            else (self.rows[link], compose_frames(self.frames[link], frame))
            for link, frame in ((joint.a, joint.frame_a), (joint.b, joint.frame_b))
        )
        if a == b:
            message = f"joint {joint.name!r} has both ends on one body, so it is left out"
            self.source.report("idle-joint", message)
            return None
        return replace(joint, a=a, b=b, frame_a=frame_a, frame_b=frame_b)

    def _add_masses(self) -> None:
        bodies, inertials, impossible = self.spec.bodies, list[Inertial | None](), []
        for body, members in zip(bodies, self.members, strict=True):
            parts = {
                self.links[index]: masses.placed(inertial, self.frames[index])
                for index in members if (inertial := self.links[index].inertial) and inertial.mass
            }
            impossible += [link.name for link, part in parts.items() if masses.is_impossible(part)]
            inertials.append(whole := masses.total(list(parts.values())))
            if body.motion and whole:
                lifted = sum(part.mass * (1 - link.gravity_factor) for link, part in parts.items())
                body.motion.gravityFactor = 1 - lifted / whole.mass
        self.source.report(
            "impossible-inertia", "no solid has the inertia of these links, as a principal moment"
            " is negative or more than the other two together; compute it again", impossible)
        masses.fill_masses(self.source, bodies, self.spec.joints, inertials)
        for body, inertial in zip(bodies, inertials, strict=True):
            if body.motion and inertial and body.kind == DYNAMIC:
                body.motion = masses.as_motion(inertial, body.motion)


class _Filters:
    """Makes the collision filters that keep excluded links and groups apart.

    Each filter only refuses, so all still collide with the ground, probes and added bodies.
    """

    def __init__(self, mechanism: Mechanism, filters: list[CollisionFilter]) -> None:
        self._filters, self._indices = filters, dict[tuple[tuple[str, ...], ...], int]()
        links = mechanism.links
        taken = {group for pair in mechanism.excluded_groups for group in pair}
        self._systems = []  # of each link
        for index, link in enumerate(links):
            self._systems.append(f"{link.name}#{index}" if link.name in taken else link.name)
            taken.add(link.name)
        pairs = [
            (self._systems[a], self._systems[b]) for a, b in mechanism.excluded_links
            if a != b and links[a].colliders and links[b].colliders
        ]
        self._refused: dict[str, set[str]] = defaultdict(set)
        for a, b in (*pairs, *mechanism.excluded_groups):
            self._refused[a].add(b)
            self._refused[b].add(a)

    def of(self, link: int, part: LinkCollider) -> int:
        """Returns the index of a collider's filter, or -1 if it needs none."""
        systems = tuple(filter(self._refused.__contains__, (self._systems[link], *part.groups)))
        if not systems:
            return -1
        refused = tuple(sorted(set[str]().union(*(self._refused[each] for each in systems))))
        if (key := (systems, refused)) not in self._indices:
            self._indices[key] = len(self._filters)
            self._filters.append(CollisionFilter(systems, None, refused))
        return self._indices[key]
