"""A mechanism as robot formats describe it: links, each with its own mass, shapes and frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from ..._interchange.frames import Frame
from ..._util.checks import Floats, Vec
from ...model import DYNAMIC, IDENTITY, ORIGIN, Gravity, Material, Shape
from ...model.options import NO_WORLD_OPTIONS, WorldOptions
from ..spec import JointSpec
from ..visuals import Surface

_HALF = 0.7071067811865476  # the square root of a half
Z_UP = (-_HALF, 0.0, 0.0, _HALF)  # the rotation that takes a world with Z up to one with Y up
Y_TO_Z = (_HALF, 0.0, 0.0, _HALF)  # the rotation that lays a shape's Y axis along Z
WORLD = -1  # stands for the world where the index of a link is expected


class Inertial(NamedTuple):
    """A mass in kg, its centre, and its 3 × 3 inertia tensor about that centre in kg·m²."""

    mass: float
    center: Floats
    tensor: Floats


class LinkCollider(NamedTuple):
    """A shape of a link."""

    name: str  # may be empty
    shape: Shape
    frame: Frame = (ORIGIN, IDENTITY)  # in the link's frame
    material: int = -1  # an index into `Mechanism.materials`
    groups: tuple[str, ...] = ()  # the collision groups that it is in


class LinkVisual(NamedTuple):
    """A mesh of a link, or with no surfaces a named place on it."""

    name: str  # may be empty
    frame: Frame = (ORIGIN, IDENTITY)  # in the link's frame
    surfaces: tuple[Surface, ...] = ()
    scale: Vec = (1.0, 1.0, 1.0)


@dataclass(eq=False)
class Link:
    """A rigid part. It becomes a body, or a node of the body of the link that it is fixed to."""

    name: str
    frame: Frame  # at the start, in metres and in the file's own world axes
    inertial: Inertial | None = None  # in its own frame
    colliders: list[LinkCollider] = field(default_factory=list)
    visuals: list[LinkVisual] = field(default_factory=list)
    fixed_to: int | None = None  # an earlier link, into whose body it is merged
    # The fields below are read only from a link that is fixed to no other.
    type: str = DYNAMIC
    linear_velocity: Vec = ORIGIN  # of its body's centre of mass, in the file's world axes
    angular_velocity: Vec = ORIGIN
    gravity_factor: float = 1.0  # a body has the mean of its links', weighted by mass


@dataclass(eq=False)
class Mechanism:
    """The links and joints of a file. `bodies.build_spec` makes a `SceneSpec` of it."""

    up: Vec = Z_UP  # the rotation from the file's world axes to those with Y up
    links: list[Link] = field(default_factory=list)
    # Here `a` and `b` are links or WORLD, and the frames are in those links' or the file's world.
    joints: list[JointSpec] = field(default_factory=list)
    gravity: Gravity | None = None  # in the file's world axes; None is the default
    materials: list[Material] = field(default_factory=list)
    excluded_links: set[tuple[int, int]] = field(default_factory=set)  # pairs that do not collide
    excluded_groups: set[tuple[str, str]] = field(default_factory=set)  # the same, of groups
    options: WorldOptions = NO_WORLD_OPTIONS

    def add(self, link: Link) -> int:
        """Adds a link, and returns its index."""
        self.links.append(link)
        return len(self.links) - 1

    def roots(self) -> list[int]:
        """Returns, for each link, the one that gives its body a name and a frame."""
        roots: list[int] = []
        for index, link in enumerate(self.links):
            roots.append(index if link.fixed_to is None else roots[link.fixed_to])
        return roots

    def bodies(self) -> list[list[int]]:
        """Returns the links of each body, its root first, in the order of the spec's rows."""
        members: dict[int, list[int]] = {}
        for link, root in enumerate(self.roots()):
            members.setdefault(root, []).append(link)
        return list(members.values())

    def exclude(self, links: list[int], others: list[int]) -> None:
        """Keeps each of some links from colliding with each of some others."""
        self.excluded_links.update(product(links, others))
