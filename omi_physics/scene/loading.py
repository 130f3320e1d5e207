"""Loads a file as a `Scene`: a world, with the names that the file gives its contents."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .._util.capability import OWN_ENGINE
from .._util.checks import Vec
from .._util.files import PathLike
from ..accuracy import AccuracyLimit
from ..contactevents import BodyRef
from ..diagnostics import Diagnostic
from ..joints import SixAxisJoint
from ..model import DYNAMIC
from ..world import JointGroup
from ._imported.source import ImportOptions
from .building import build_world
from .hierarchy import Hierarchy, Node
from .importers import SceneSource, importer_for, translated
from .joint_axes import JointSelector, select_axes
from .joint_names import resolve_joints
from .origin import ORIGIN_ATTRIBUTE, Origin
from .overrides import add_ground, add_probes, override, set_gravity
from .spec import SceneSpec

if TYPE_CHECKING:
    from ..recording import Trajectory
    from ..vehicle import Craft


class Scene:
    """A loaded file: its `world`, and the names that lead from the file to the world's rows.

    `names` and `nodes` give each row's name and node index. The node of the ground or a probe is
    -1. `recorded` lists the dynamic and kinematic rows, in node order. `joints` holds the joints by
    name, and `vehicles` the vehicles by the names of their bodies. `diagnostics` holds the warnings
    and notes of loading.
    """

    # `recording` is built on this class, so it cannot be imported here. `omi_physics/__init__.py`
    # sets this to `recording.record`.
    _record: ClassVar[Callable[..., Trajectory]]
    # It sets this to `omi_gltf.save_world`, as this module knows no file format.
    _save: ClassVar[Callable[..., list[Diagnostic]]]

    def __init__(self, layout: SceneSpec, engine: str = OWN_ENGINE) -> None:
        self.spec = spec = layout
        self.tree = spec.tree
        self.animation = spec.animation
        self.diagnostics: list[Diagnostic] = list(spec.diagnostics)
        self.world = build_world(spec, engine)
        self.names = [body.name for body in spec.bodies]
        self.nodes = [body.node for body in spec.bodies]
        self.recorded = [row for row, body in enumerate(spec.bodies) if body.moves]
        self.joints: dict[str, SixAxisJoint] = {
            joint.name: built
            for joint, built in zip(spec.joints, self.world.joint_constraints, strict=True)
        }
        self._origin = vars(self.world)[ORIGIN_ATTRIBUTE] = Origin(spec)
        self.vehicles: dict[str, Craft] = {}
        if spec.vehicles:
            self._add_vehicles(engine)

    def _add_vehicles(self, engine: str) -> None:
        from ..vehicle import Craft  # imported on use, to keep start-up short

        for row, vehicle in self.spec.vehicles.items():
            body = self.spec.bodies[row]
            if engine == OWN_ENGINE and body.kind == DYNAMIC:
                self.vehicles[body.name] = Craft(self.world, row, vehicle.controls, vehicle.parts)
                continue
            reason = f"it is {body.kind}" if engine == OWN_ENGINE else f"{engine} has no vehicles"
            message = f"{body.name!r} is not driven as a vehicle: {reason}"
            pointer = self.spec.source.pointer(body)
            self.diagnostics.append(Diagnostic("not-simulated", "warning", pointer, message))

    @property
    def layout(self) -> SceneSpec:
        """The description that the world was built from, with the overrides applied.

        It can be passed to `load_scene`, like the result of `read_layout`.
        """
        return self.spec

    @property
    def asset(self) -> Any:
        """The parsed file that the scene was loaded from, or None if there was none."""
        return self.spec.source.asset

    def body(self, body: str | int) -> int:
        """Returns a body's row in the world, by its name or its node's index.

        The node of one of its colliders gives the same row. Raises InputError unless exactly one
        body matches.
        """
        return self.spec.row(body)

    def joint(self, name: str, other: str | None = None) -> SixAxisJoint:
        """Returns a joint by the name of its node, or by the names of its two bodies.

        The bodies may come in either order, as `joint("Post", "Door")` or `joint("Post:Door")`, and
        one is enough if it has only one joint. Raises InputError unless exactly one joint fits.
        """
        name = name if other is None else f"{name}:{other}"
        (found,) = resolve_joints(self.spec, name, patterns=False)
        return self.joints[found.name]

    def joint_group(self, joints: JointSelector | Iterable[JointSelector] = "*") -> JointGroup:
        """Returns joints as arrays, to read, drive and place them together.

        Give a name as `joint` takes it, a pattern such as "joint*", a name and an axis such as
        ("Hip", "rx"), or a list of those. Entries come in the order given. A pattern gives the
        joints with one free axis that it matches, in the order of the file's nodes. Raises
        InputError if a name or a pattern gives none.
        """
        return self.world.joint_group(select_axes(self.spec, self.joints, joints))

    def node(self, node: str | int) -> Node:
        """Returns any node of the file, by name or index, to read its current pose or move it."""
        return self._hierarchy.find(node)

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self.spec, self.world, self._origin.moved)

    def counts(self) -> dict[str, int]:
        """Counts the dynamic, kinematic and static bodies and the triggers, as loaded."""
        return self.spec.counts()

    def _identify(self, ref: BodyRef) -> tuple[str, int]:
        """Returns a body's name and node. One that was added after loading is named by its row."""
        if ref.index < len(self.names) and ref.generation == 0:
            return self.names[ref.index], self.nodes[ref.index]
        return f"(body {ref.index})", -1

    def _is_replaced(self, row: int) -> bool:
        """Tells whether a loaded body was removed, and its row was then given to another."""
        return self.world.ref(row).generation > 0

    def accuracy_limits(self) -> list[AccuracyLimit]:
        """Returns the world's accuracy limits, with the names of the bodies that were loaded."""
        return [
            replace(limit, name=self.names[limit.body.index])
            if limit.body.index < len(self.names) and limit.body.generation == 0
            else limit
            for limit in self.world.accuracy_limits()
        ]

    @property
    def animating(self) -> bool:
        """Whether the file's animations still move a body, so that `animate` is needed."""
        return self.animation.is_playing(self.world)

    def animate(self, dt: float) -> None:
        """Prepares a step of `dt` seconds: drives the animated bodies and updates the vehicles."""
        if self.animating:
            self.animation.drive(self.world, dt)
        for vehicle in self.vehicles.values():
            if vehicle.in_world:
                vehicle.update(dt)

    def step(self, dt: float = 1 / 60) -> None:
        """Advances the world by `dt` seconds, with the file's animations and vehicles."""
        self.animate(dt)
        self.world.step(dt)

    def run(self, steps: int | None = None, **options: Any) -> Trajectory:
        """Steps the scene, by default 600 times, and returns its trajectory.

        `options` are those of `recording.record`, such as `seconds`, `dt` and `contacts`.
        """
        return Scene._record(self, steps, **options)

    def save(
        self,
        path: PathLike,
        to: Literal["omi", "khr", "godot"] | None = None,
        *,
        allow_loss: bool = False,
    ) -> list[Diagnostic]:
        """Writes the scene as it is now, with its file's visuals, and returns the warnings.

        `to` is "omi", "khr" or "godot". What cannot be saved raises InputError, unless `allow_loss`
        is True. It is `omi_gltf.save_world` of the scene's world.
        """
        return Scene._save(self.world, path, to=to, allow_loss=allow_loss)


def load_scene(
    source: SceneSource,
    *,
    asset_root: PathLike | None = None,
    scene: int | None = None,
    gravity: Vec | None = None,
    ground: bool = False,
    probes: Iterable[Vec] = (),
    overrides: Mapping[str, Any] | None = None,
    engine: str = OWN_ENGINE,
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> Scene:
    """Loads a file and builds its world. Raises InputError if the file cannot be run.

    `source` is a path, a file's bytes, a dict of glTF JSON, a pygltflib.GLTF2 or the result of
    `read_layout`, and is never changed. `asset_root` is one more folder that its URIs may reach.
    `scene` picks one of the file's scenes. `gravity`, in m/s², replaces the file's. `ground` adds
    a floor, and `probes` adds a small ball at each point. `overrides` changes fields, as in
    {"Crate.mass": 5}. `engine` names the engine that steps the world.

    A path may also be of a URDF, MJCF or USD file. `packages` then gives the folder of each package
    that its `package://` paths name, and `fixed_base` fixes the root of each robot to the world.
    """
    with _gc_paused():
        spec = read_layout(
            source, asset_root=asset_root, scene=scene, packages=packages, fixed_base=fixed_base
        ).copy()
        if gravity is not None:
            set_gravity(spec, gravity)
        add_probes(spec, probes)
        if ground:
            add_ground(spec)
        for key, value in (overrides or {}).items():
            override(spec, key, value)
        log = spec.source.new_log()
        with log.catching():  # the log adds the name of the body to an error's message
            loaded = Scene(spec, engine)
        log.raise_first_error()
        if engine != OWN_ENGINE:
            from .foreign_engine import hand_over  # imported on use, to keep start-up short

            loaded.diagnostics += hand_over(loaded.world, spec)
        return loaded


def read_layout(
    source: SceneSource,
    *,
    asset_root: PathLike | None = None,
    scene: int | None = None,
    need_physics: bool = True,
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> SceneSpec:
    """Reads a file into a description of its scene, without building a world.

    Pass the result to `load_scene` to make many variants of a file that is read once. Raises
    InputError for the first error. A file with no physics is one, unless `need_physics` is False.
    """
    source = translated(source, ImportOptions(asset_root, packages, fixed_base))
    return importer_for(source).read(source, asset_root, scene, need_physics)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pauses the cyclic garbage collector.

    Loading makes many objects and no cycles, so the collector would only rescan them. With it
    running, 10,000 bodies take 30 to 50% more CPU time to load, and no less memory.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
