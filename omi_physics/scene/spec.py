"""`SceneSpec`: a scene's physics as plain data, whatever the format of its file.

An importer produces one, `overrides` edits it, `building` turns it into a world, and an exporter
writes it. Everything is explicit: SI units, Y up, poses in world space, scale applied to the
shapes, and masses given. The smallest spec is a list of bodies:

    ball = ColliderSpec(Shape.sphere(0.5))
    spec = SceneSpec([BodySpec("Ball", Motion(), pack_pose((0, 2, 0)), (ball,))])
"""

from __future__ import annotations

import struct
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._interchange.frames import Frame
from .._interchange.scene_graph import SceneGraph
from .._util.checks import Floats, Vec
from .._util.spelling import suggestion
from ..diagnostics import Diagnostic, InputError
from ..model import (
    IDENTITY,
    MOTION_TYPES,
    ORIGIN,
    STATIC,
    CollisionFilter,
    Gravity,
    Joint,
    Material,
    Motion,
)
from ..model.options import (
    NO_BODY_OPTIONS,
    NO_JOINT_OPTIONS,
    NO_WORLD_OPTIONS,
    BodyOptions,
    JointOptions,
    WorldOptions,
)
from .animation import Animation
from .colliders import ColliderSpec
from .source_map import SourceMap
from .visuals import NodeSpec

if TYPE_CHECKING:
    from ..model.vehicles import CraftPart, VehicleBody

_POSE = struct.Struct("7d")


def pack_pose(position: Vec = ORIGIN, orientation: Vec = IDENTITY) -> bytes:
    """Packs a position and a quaternion for `BodySpec.pose`.

    Bytes take a quarter of the memory of two tuples of floats. With tuples, the peak memory of
    loading 10,000 bodies is 3 to 4 MB (9 to 15%) higher.
    """
    return _POSE.pack(*position, *orientation)


def pack_poses(positions: Floats, orientations: Floats) -> list[bytes]:
    """Does `pack_pose` for each row of an (N, 3) and an (N, 4) array."""
    return list(np.hstack([positions, orientations]).view(f"V{_POSE.size}").ravel().tolist())


def unpack_poses(poses: list[bytes]) -> tuple[Floats, Floats]:
    """Returns the (N, 3) positions and the (N, 4) orientations of packed poses."""
    numbers = np.frombuffer(b"".join(poses)).reshape(-1, 7)
    return numbers[:, :3], numbers[:, 3:]


@dataclass(slots=True, eq=False)
class BodySpec:
    """A body. Its index in `SceneSpec.bodies` is its row in the world."""

    name: str  # unique among the bodies
    motion: Motion | None = None  # None for a static body, or a trigger that follows `parent`
    pose: bytes = pack_pose()  # in world space
    colliders: tuple[ColliderSpec, ...] = ()
    triggers: tuple[ColliderSpec, ...] = ()
    node: int = -1  # in `SceneSpec.tree`; -1 if it has none, like the ground and probes
    parent: int = -1  # the row of the body that carries this trigger, or -1
    animated: bool = False  # whether `SceneSpec.animation` moves it
    computed_mass: bool = False  # whether the importer computed the mass, as the file gave none
    computed_center: bool = False  # the same for the centre of mass
    options: BodyOptions = NO_BODY_OPTIONS

    @property
    def kind(self) -> str:
        """The motion's type, or "trigger" for a body that is only a trigger."""
        if self.motion:
            return self.motion.type
        return "trigger" if self.triggers and not self.colliders else STATIC

    @property
    def moves(self) -> bool:
        """Whether it is dynamic or kinematic."""
        return self.motion is not None and self.motion.type != STATIC

    @property
    def frame(self) -> Frame:
        """Its position and orientation at the start."""
        numbers = _POSE.unpack(self.pose)
        return numbers[:3], numbers[3:]

    @property
    def position(self) -> Vec:
        """Its position at the start, in metres."""
        return self.frame[0]

    @property
    def orientation(self) -> Vec:
        """Its orientation at the start."""
        return self.frame[1]

    def node_of(self, part: ColliderSpec) -> int:
        """Returns the node that holds one of its colliders or triggers."""
        return part.node if part.node >= 0 else self.node


@dataclass(slots=True, eq=False)
class JointSpec:
    """A joint between the bodies of rows `a` and `b`. Either may be -1, for the world."""

    name: str  # unique among the joints
    definition: Joint  # its limits and drives, which other joints may share
    a: int
    b: int
    frame_a: Frame = (ORIGIN, IDENTITY)  # in the frame of body `a`
    frame_b: Frame = (ORIGIN, IDENTITY)
    collide: bool = False  # whether the two bodies still collide with each other
    node: int = -1  # in `SceneSpec.tree`, or -1
    options: JointOptions = NO_JOINT_OPTIONS


class GravityVolumeSpec(NamedTuple):
    """A gravity field that acts within the trigger of the body at `row`, in that body's frame."""

    row: int
    field: Gravity


class VehicleSpec(NamedTuple):
    """The wheels and thrusters of one body, placed in its frame."""

    controls: VehicleBody | None  # None if each part only follows its own settings
    parts: list[CraftPart]
    nodes: list[int]  # of each part


@dataclass(eq=False, repr=False)
class SceneSpec:
    """A whole scene. Many `Scene` objects may share one, so change only a `copy`."""

    bodies: list[BodySpec] = field(default_factory=list)
    joints: list[JointSpec] = field(default_factory=list)
    gravity: Gravity = field(default_factory=Gravity)  # the world's, which is directional
    materials: list[Material] = field(default_factory=list)
    filters: list[CollisionFilter] = field(default_factory=list)
    volumes: list[GravityVolumeSpec] = field(default_factory=list)
    vehicles: dict[int, VehicleSpec] = field(default_factory=dict)  # by row
    tree: SceneGraph = field(default_factory=SceneGraph)  # the file's nodes, if it has any
    animation: Animation = field(default_factory=Animation)
    source: SourceMap = field(default_factory=SourceMap)
    diagnostics: list[Diagnostic] = field(default_factory=list)  # the importer's warnings and notes
    # The row of each node that is a body or holds a body's shape. By default, from `bodies`.
    rows: dict[int, int] = field(default_factory=dict)
    options: WorldOptions = NO_WORLD_OPTIONS
    # Nodes and meshes for an exporter to write. A spec from glTF has none, as its file holds them.
    nodes: list[NodeSpec] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.rows:
            for row, body in enumerate(self.bodies):
                nodes = [body.node, *(part.node for part in body.colliders + body.triggers)]
                self.rows.update({node: row for node in nodes if node >= 0})

    def copy(self) -> SceneSpec:
        """Returns a copy with its own lists of bodies, joints and materials.

        The items are still shared, so replace them rather than edit them.
        """
        return replace(
            self, bodies=[*self.bodies], joints=[*self.joints], materials=[*self.materials]
        )

    def counts(self) -> dict[str, int]:
        """Counts the bodies of each kind. One that also has a trigger counts as a trigger too."""
        kinds = Counter(body.kind for body in self.bodies)
        counts = {kind: kinds[kind] for kind in reversed(MOTION_TYPES)}
        return counts | {"trigger": sum(bool(body.triggers) for body in self.bodies)}

    def row(self, body: str | int) -> int:
        """Returns a body's row, by the name or the index of its node or of one of its shapes'.

        Raises InputError unless exactly one body matches.
        """
        if isinstance(body, str):
            nodes = self.tree.find(body)
            rows = {self.rows[node] for node in nodes if node in self.rows}
            if len(rows) > 1:
                rows = {row for row in rows if self.bodies[row].node in nodes} or rows
            rows = rows or {row for row, each in enumerate(self.bodies) if each.name == body}
        else:
            rows = {self.rows[body]} if body in self.rows else set()
        if len(rows) == 1:
            return rows.pop()
        if rows:
            names = ", ".join(repr(self.bodies[row].name) for row in sorted(rows)[:5])
            raise InputError(
                "ambiguous-body", f"{len(rows)} bodies are {body!r}: choose from {names}"
            )
        cure = suggestion(str(body), (each.name for each in self.bodies))
        message = f"there is no body {body!r}{cure or '; `omi-sim inspect` lists them'}"
        raise InputError("unknown-body", message)
