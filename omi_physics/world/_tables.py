"""The shapes, materials, filters and joint descriptions that bodies name by index."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .. import checks, cooking, massprops, model
from .._core import editing
from ..checks import Quat, Vec, Vec3
from ..massprops import MassProperties
from ._settings import WorldSettings

LIGHTEST, HEAVIEST = 1e-9, 1e15  # kg: the solver's float32 has room for what follows from these


class Part(NamedTuple):
    """One collider, as the core takes it."""

    geometry: int
    position: Vec
    orientation: Vec
    material: int
    filter: int
    trigger: bool


class WorldTables(WorldSettings):
    def _start(self) -> None:
        super()._start()
        self.shapes: list[model.Shape] = []
        self.materials: list[model.Material] = []
        self.filters: list[model.CollisionFilter] = []
        self.joints: list[model.Joint] = []
        self.pair_friction: dict[tuple[int, int], tuple[float, float]] = {}
        self._systems: dict[str, int] = {}
        self._filter_slots: list[int] = []  # in the core, which also holds those of queries
        self._core_filters: dict[tuple[tuple[int, ...], ...], int] = {}
        self._parts: dict[tuple[int, int, int, bool, bool], list[Part]] = {}
        self._geometries: dict[tuple[int, bool], list[int]] = {}
        self._unit_inertias: dict[tuple[int, Vec3], tuple[Vec3, Quat]] = {}

    def add_shape(self, shape: model.Shape) -> int:
        """Changes to the shape after a body has used it have no effect."""
        if not isinstance(shape, model.Shape):
            raise checks.FieldError("shape", f"must be a Shape, not {shape!r}")
        with self._lock:
            self.shapes.append(shape)
            return len(self.shapes) - 1

    def add_material(self, mat: model.Material) -> int:
        checked = replace(mat)
        modes = (*model.COMBINE_MODES, None)
        with self._lock:
            editing.add_material(
                self._engine, checked.staticFriction, checked.dynamicFriction, checked.restitution,
                modes.index(checked.frictionCombine), modes.index(checked.restitutionCombine))
            self.materials.append(mat)
            return len(self.materials) - 1

    def add_filter(self, filt: model.CollisionFilter) -> int:
        with self._lock:
            self._filter_slots.append(self._core_filter(filt))
            self.filters.append(filt)
            return len(self.filters) - 1

    def add_joint(self, joint: model.Joint) -> int:
        """Lists a joint's description. `add_joint_constraint` is what joins two bodies."""
        with self._lock:
            self.joints.append(joint)
            return len(self.joints) - 1

    def material_for(self, index: int) -> model.Material:
        index = checks.table_index("material", index, len(self.materials))
        return self.materials[index] if index >= 0 else model.Material()

    def filter_for(self, index: int) -> model.CollisionFilter:
        index = checks.table_index("filter", index, len(self.filters))
        return self.filters[index] if index >= 0 else model.CollisionFilter()

    def set_pair_friction(
        self, material_a: int, material_b: int, static_mu: float, dynamic_mu: float
    ) -> None:
        """Gives two materials their own friction, in place of the combined one."""
        with self._lock:
            self.pair_friction[self._material_pair(material_a, material_b)] = (
                checks.number("static_mu", static_mu, 0), checks.number("dynamic_mu", dynamic_mu, 0))
            editing.set_pair_frictions(self._engine, self.pair_friction.items())

    def pair_friction_for(self, material_a: int, material_b: int) -> tuple[float, float] | None:
        return self.pair_friction.get(self._material_pair(material_a, material_b))

    def _material_pair(self, a: int, b: int) -> tuple[int, int]:
        a = checks.table_index("material_a", a, len(self.materials))
        b = checks.table_index("material_b", b, len(self.materials))
        return min(a, b), max(a, b)

    def _core_filter(self, rule: model.CollisionFilter) -> int:
        runs = tuple(
            tuple(sorted({self._systems.setdefault(name, len(self._systems)) for name in names}))
            for names in (rule.collisionSystems, rule.collideWithSystems or (),
                          rule.notCollideWithSystems))
        if runs not in self._core_filters:
            editing.add_filter(self._engine, runs)
            self._core_filters[runs] = len(self._core_filters)
        return self._core_filters[runs]

    def _parts_of(self, shape: int, material: int, rule: int, trigger: bool, solid: bool) -> list[Part]:
        key = (shape, material, rule, trigger, solid)
        if key in self._parts:
            return self._parts[key]
        if checks.table_index("shape", shape, len(self.shapes)) < 0:
            return []
        leaves = list(cooking.leaves(self.shapes[shape]))
        if (shape, solid) not in self._geometries:
            cook = cooking.cook_solid if solid else cooking.cook
            self._geometries[shape, solid] = [
                self._engine.add_geometry(cook(leaf.shape)) for leaf in leaves]
        parts = []
        for leaf, geometry in zip(leaves, self._geometries[shape, solid], strict=True):
            own_material = checks.table_index(
                "physicsMaterial", material if leaf.physicsMaterial == -1 else leaf.physicsMaterial,
                len(self.materials))
            own_rule = checks.table_index(
                "collisionFilter", rule if leaf.collisionFilter == -1 else leaf.collisionFilter,
                len(self.filters))
            parts.append(Part(geometry, leaf.position, leaf.orientation, own_material,
                              self._filter_slots[own_rule] if own_rule >= 0 else -1, trigger))
        self._parts[key] = parts
        return parts

    def _mass_of(self, motion: model.Motion, shape: int) -> MassProperties:
        mass, center = motion.mass, checks.vector("centerOfMass", motion.centerOfMass)
        if motion.type != model.DYNAMIC:
            return MassProperties(mass, center, model.ORIGIN, model.IDENTITY)
        if not (LIGHTEST <= mass <= HEAVIEST or mass == float("inf")):
            raise checks.FieldError("mass", f"must be from {LIGHTEST:g} to {HEAVIEST:g}, not {mass}")
        if any(motion.inertiaDiagonal):
            return MassProperties(
                mass, center, checks.vector("inertiaDiagonal", motion.inertiaDiagonal, infinite=True),
                checks.quaternion("inertiaOrientation", motion.inertiaOrientation))
        key = (shape, center)
        if key not in self._unit_inertias:
            figure = self.shapes[shape] if shape >= 0 else model.Shape.plane()
            self._unit_inertias[key] = massprops.principal_axes(
                massprops.inertia_tensor(figure, 1.0, center))
        (x, y, z), axes = self._unit_inertias[key]
        return MassProperties(mass, center, (x * mass, y * mass, z * mass), axes)
