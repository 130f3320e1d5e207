"""`PhysicsWorld`: the public face of a world. Each method delegates to one of its parts."""

from __future__ import annotations

import copy
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import model
from .._core.api import body_queries
from .._core.api.columns import Column
from .._core.parts import pushes
from .._util import checks
from .._util.capability import OWN_ENGINE, Capability
from .._util.checks import Floats, Vec
from ..accuracy import AccuracyLimit
from ..backend import NumpyBackend, as_backend
from ..contactevents import (
    BodyRef,
    Contact,
    ContactEvent,
    ContactLog,
    JointEvent,
    PairPreview,
    TriggerEvent,
)
from ..gravity import GravityVolume
from ..joints import JointCoupling, SixAxisJoint
from ..massprops import MassProperties
from ..model.options import MAX_EXTRA_SUBSTEPS
from . import _heights, _queries, _recording, _snapshots
from ._body_records import MOTION_CODES, BodyRecord, BodyState
from ._descriptors import DerivedColumn, forwarded
from ._events import trigger_listener
from ._internals import WorldInternals
from ._joint_groups import JointGroup, JointOrAxis
from ._participants import ParticipantRegistry, Rider, participants_of
from ._recording import Frames
from ._settings import ContactSolver, Reporting
from ._snapshots import Snapshot
from ._stepping import LONGEST_STEP, SHORTEST_STEP, checked_dt
from ._water import Displacement, WaterSample

AnyJoint = TypeVar("AnyJoint", bound=SixAxisJoint)


class PhysicsWorld:
    """Rigid bodies under gravity, with their state in NumPy columns.

    >>> from omi_physics import PhysicsWorld, model
    >>> world = PhysicsWorld()
    >>> ball = world.add_body(model.Motion(), model.Collider(world.add_shape(model.Shape.sphere())))
    >>> world.step(1.0)
    >>> float(world.position[ball, 1])
    -4.905

    A body is named by its row, `i`, in the columns. Writing to a column takes effect in the next
    call, and wakes the body. Adding bodies may replace a column's array, so take it from the world
    again afterwards. Settings may be assigned at any time, and are checked when they are next used.

    An edit keeps a body's row, pose, velocity and joints. It wakes the body and whatever rested on
    it; with `wake=False`, every sleeping body stays asleep.

    Any thread may call a world; calls wait for each other. `engine` is the name of the engine that
    steps it.
    """

    engine = OWN_ENGINE

    def __init__(
        self,
        gravity: model.Gravity | None = None,
        fixed_dt: float = 1 / 60,
        max_frame: float = 0.25,
        backend: Any = None,
        sleep_enabled: bool = True,
        default_linear_damping: float = 0.0,
        default_angular_damping: float = 0.0,
        gpu_threshold: int = 10000,
    ) -> None:
        self._internals = WorldInternals()
        if gravity:
            self.gravity = gravity
        self.fixed_dt = checks.positive("fixed_dt", fixed_dt)
        self.max_frame = checks.positive("max_frame", max_frame)
        self.backend = as_backend(backend)
        self.gpu_threshold = gpu_threshold
        self.sleep_enabled = sleep_enabled
        self.default_linear_damping = default_linear_damping
        self.default_angular_damping = default_angular_damping

    # ---- Settings ----

    fixed_dt: float = forwarded(
        "settings.fixed_dt", "The length, in s, of the steps that `advance` takes.")
    max_frame: float = forwarded(
        "settings.max_frame", "The most time, in s, that `advance` counts for one frame.")
    backend: NumpyBackend = forwarded(
        "settings.backend", "The backend that moves the bodies that nothing touches: CPU or GPU.")
    gpu_threshold: int = forwarded(
        "settings.gpu_threshold", "The fewest free bodies for which a GPU backend takes a step.")
    sleep_enabled: bool = forwarded(
        "settings.sleep_enabled", "Whether bodies that have come to rest are put to sleep.")
    sleep_linear_speed: float = forwarded(
        "settings.sleep_linear_speed", "The speed, in m/s, below which a body may fall asleep.")
    sleep_angular_speed: float = forwarded(
        "settings.sleep_angular_speed", "The spin, in rad/s, below which a body may fall asleep.")
    sleep_time: float = forwarded(
        "settings.sleep_time", "How long, in s, a body must stay below both speeds to fall asleep.")
    default_linear_damping: float = forwarded(
        "settings.default_linear_damping", "The linear damping, in 1/s, of bodies added with none.")
    default_angular_damping: float = forwarded(
        "settings.default_angular_damping",
        "The angular damping, in 1/s, of bodies added with none.")
    joint_iterations: int = forwarded(
        "settings.joint_iterations",
        "Sets the minimum number of sub-steps: four in each 1/60 s for every ten iterations.")

    @property
    def gravity(self) -> model.Gravity:
        """The world's own gravity. It may be replaced, or edited in place."""
        return self._internals.settings.gravity

    @gravity.setter
    def gravity(self, gravity: model.Gravity) -> None:
        self._internals.settings.gravity = checks.instance("gravity", gravity, model.Gravity)

    @property
    def contact_solver(self) -> ContactSolver:
        """The settings that override the contact solver's own tuning. Edit them in place."""
        return self._internals.settings.solver

    @property
    def threads(self) -> int:
        """How many threads a step may use. The result is the same for any number."""
        return self._internals.engine.threads

    @threads.setter
    def threads(self, count: int) -> None:
        with self._internals.lock:
            self._internals.settings.set_threads(count)

    @property
    def simd(self) -> str:
        """The SIMD kernels in use: 'avx2' or 'baseline'. The result is the same for both."""
        return self._internals.simulation.simd

    def capabilities(self) -> frozenset[Capability]:
        """Returns what the world's engine can do."""
        return self._internals.simulation.capabilities

    # ---- Shapes, materials and filters ----

    @property
    def shapes(self) -> list[model.Shape | None]:
        """The shapes by index, with None where one was removed. The list is read-only."""
        return self._internals.shapes.items

    @property
    def materials(self) -> list[model.Material | None]:
        """The materials by index, with None where one was removed. The list is read-only."""
        return self._internals.materials.items

    @property
    def filters(self) -> list[model.CollisionFilter | None]:
        """The filters by index, with None where one was removed. The list is read-only."""
        return self._internals.filters.items

    def add_shape(self, shape: model.Shape) -> int:
        """Adds a shape, and returns the index by which colliders and triggers refer to it.

        The world copies the shape when it is first used, so changes after that have no effect.
        """
        with self._internals.lock:
            return self._internals.shapes.add(shape)

    def get_heights(
        self, shape: int, start: Sequence[int] = (0, 0), count: Sequence[int] | None = None
    ) -> Floats:
        """Returns a copy of a height field's heights, from the sample `start`, which is (i, k).

        `count` is the number of samples along x and z. By default they reach to the field's end.
        """
        with self._internals.lock:
            return _heights.get_heights(self._internals, shape, start, count)

    def set_heights(self, shape: int, start: Sequence[int], heights: ArrayLike) -> None:
        """Writes a 2D array into a height field, from the sample `start`, which is (i, k).

        NaN makes a hole. Bodies near the change are woken, and those that the ground rises into are
        lifted. It changes this world alone, and not the `Shape` that was added.
        """
        with self._internals.lock:
            riders = [each for each in participants_of(self) if isinstance(each, Rider)]
            _heights.set_heights(self._internals, riders, shape, start, heights)

    def add_material(self, mat: model.Material) -> int:
        """Adds a copy of a material, and returns the index by which colliders refer to it."""
        with self._internals.lock:
            return self._internals.materials.add(mat)

    def add_filter(self, filt: model.CollisionFilter) -> int:
        """Adds a copy of a collision filter, and returns its index, for colliders and triggers."""
        with self._internals.lock:
            return self._internals.filters.add(filt)

    def remove_shape(self, index: int) -> None:
        """Removes a shape and frees its memory. A later shape will get its index.

        Raises ValueError if a body has the shape, or if it has been removed already.
        """
        self._internals.remove_entry(self._internals.shapes, index)

    def remove_material(self, index: int) -> None:
        """Removes a material and its pair frictions. A later material will get its index.

        Raises ValueError if a body, a compound or a wheel uses it, or if it has been removed.
        """
        with self._internals.lock:
            self._participants.refuse_if_material_used(index)
            self._internals.remove_entry(self._internals.materials, index)

    def remove_filter(self, index: int) -> None:
        """Removes a collision filter. A later filter will get its index.

        Raises ValueError if a body or a compound uses it, or if it has been removed already.
        """
        self._internals.remove_entry(self._internals.filters, index)

    def material_for(self, index: int) -> model.Material:
        """Returns the material with an index, or the default material for -1."""
        return self._internals.materials.get(index)

    def filter_for(self, index: int) -> model.CollisionFilter:
        """Returns the collision filter with an index, or the default filter for -1."""
        return self._internals.filters.get(index)

    def set_pair_friction(
        self, material_a: int, material_b: int, static_mu: float, dynamic_mu: float
    ) -> None:
        """Sets the friction coefficients between two materials, in place of the combined ones."""
        with self._internals.lock:
            materials = self._internals.materials
            materials.set_pair_friction(material_a, material_b, static_mu, dynamic_mu)

    def pair_friction_for(self, material_a: int, material_b: int) -> tuple[float, float] | None:
        """Returns the static and dynamic friction that two materials were given, or None."""
        materials = self._internals.materials
        return materials.pair_friction.get(materials.pair_key(material_a, material_b))

    @property
    def pair_friction(self) -> dict[tuple[int, int], tuple[float, float]]:
        """A copy of all that `set_pair_friction` has set, by the two materials, lower first."""
        return dict(self._internals.materials.pair_friction)

    # ---- Columns ----

    position = Column("The (N, 3) positions of the bodies' origins, in m.")
    orientation = Column("The (N, 4) orientations, as unit quaternions x, y, z, w.")
    linear_velocity = Column("The (N, 3) velocities of the centres of mass, in m/s.")
    angular_velocity = Column("The (N, 3) angular velocities in the world's axes, in rad/s.")
    force = Column("The (N, 3) forces, in N, that act in every step until they are changed.")
    torque = Column("The (N, 3) torques, in N·m, that act in every step until they are changed.")
    gravity_factor = Column("The factor by which gravity is multiplied for each body.")
    linear_damping = Column("The rate, in 1/s, at which each body's linear velocity decays.")
    angular_damping = Column("The rate, in 1/s, at which each body's angular velocity decays.")
    quadratic_drag = Column("Each body's drag, in 1/m: it slows by this times its speed squared.")
    awake = Column("Whether each body is awake. Writing to it wakes a body or puts it to sleep.")

    motion_type = DerivedColumn(
        "Each body's motion type, as an index into `model.MOTION_TYPES`. It is read-only.")
    mass = DerivedColumn("Each body's mass, in kg. It is read-only.")
    inv_mass = DerivedColumn(
        "The inverse of each dynamic body's mass, and 0 for the other bodies. It is read-only.")
    inv_inertia = DerivedColumn(
        "The (N, 3) inverse principal moments; 0 unless a body is dynamic. It is read-only.")
    collider_shape = DerivedColumn("The index of each collider's shape, or -1. It is read-only.")
    collider_material = DerivedColumn(
        "The index of each collider's material, or -1. It is read-only.")
    collider_filter = DerivedColumn("The index of each collider's filter, or -1. It is read-only.")
    trigger_shape = DerivedColumn("The index of each trigger's shape, or -1. It is read-only.")
    trigger_filter = DerivedColumn("The index of each trigger's filter, or -1. It is read-only.")

    @property
    def aabb_min(self) -> Floats:
        """The (N, 3) lower corners of the bodies' bounding boxes. It is computed when read."""
        with self._internals.lock:
            return np.asarray(body_queries.bounds(self._internals.engine)[0])

    @property
    def aabb_max(self) -> Floats:
        """The (N, 3) upper corners of the bodies' bounding boxes. It is computed when read."""
        with self._internals.lock:
            return np.asarray(body_queries.bounds(self._internals.engine)[1])

    def refit_aabbs(self, margin: float = 0.05) -> None:
        """Does nothing, as bounding boxes are always up to date."""

    @property
    def prev_position(self) -> Floats:
        """A copy of the positions before the last step. A body placed since is at its new place."""
        return self.writeback(0)[0]

    @property
    def prev_orientation(self) -> Floats:
        """A copy of the orientations before the last step, as for `prev_position`."""
        return self.writeback(0)[1]

    def dynamic_mask(self) -> NDArray[np.bool_]:
        """Returns, for each row, whether it holds a dynamic body."""
        return np.asarray(self.motion_type == MOTION_CODES[model.DYNAMIC])

    # ---- Adding and removing bodies ----

    def add_body(
        self,
        motion: model.Motion | None = None,
        collider: model.Collider | None = None,
        trigger: model.Trigger | None = None,
        position: Vec = (0, 0, 0),
        orientation: Vec = (0, 0, 0, 1),
        handle: Any = None,
        report_contacts: bool = False,
        sensor: bool = False,
        *,
        density: float | None = None,
    ) -> int:
        """Adds a body, and returns its row. With no `motion` it is static.

        `handle` is any object of yours, which `handle_of` gives back. A `sensor` reports contacts
        but pushes nothing. A `density`, in kg/m³, sets the mass from the collider's volume.
        """
        with self._internals.lock:
            return self._internals.factory.add(
                motion, collider, trigger, position, orientation, handle, report_contacts, sensor,
                density)

    def add_bodies(
        self,
        motion: model.Motion | None,
        collider: model.Collider | None,
        positions: ArrayLike,
        orientations: ArrayLike | None = None,
        *,
        trigger: model.Trigger | None = None,
        report_contacts: bool = False,
        density: float | None = None,
    ) -> NDArray[np.intp]:
        """Adds an identical body at each of (N, 3) positions, and returns their rows.

        If any argument is refused, no body is added.
        """
        with self._internals.lock:
            return self._internals.factory.add_many(
                motion, collider, trigger, positions, orientations, report_contacts, density)

    def attach(self, i: int, parent: int) -> None:
        """Makes a body with no collider follow `parent` rigidly. Use it for a moving trigger."""
        self._internals.attach(i, parent)

    def remove_body(self, i: int) -> None:
        """Removes a body and its joints. What rested on it wakes, and its row will be reused.

        Does nothing if the row is empty already.
        """
        self._internals.remove_body(i, self.report_contact_events)

    # ---- Reading bodies ----

    @property
    def bodies(self) -> list[BodyRecord | None]:
        """The record of the body in each row, or None where one was removed. It is read-only."""
        return self._internals.bodies.records

    @property
    def body_count(self) -> int:
        """The number of rows, including those of removed bodies."""
        return len(self._internals.bodies.records)

    @property
    def live_body_count(self) -> int:
        """The number of bodies, not counting removed ones."""
        return self._internals.bodies.live_count

    def ref(self, i: int) -> BodyRef:
        """Returns a reference to a body, which will not match a later body in the same row.

        For a row that is empty, it refers to the body that was removed, and so is not `alive`.
        """
        with self._internals.lock:
            return self._internals.bodies.ref(i)

    def alive(self, ref: BodyRef) -> bool:
        """Returns whether the body that `ref` refers to is still in the world."""
        with self._internals.lock:
            return self._internals.bodies.is_alive(ref)

    def handle_of(self, ref: BodyRef) -> Any:
        """Returns the handle that a body was added with, or None if it has been removed."""
        with self._internals.lock:
            return self._internals.bodies.get(ref.index).handle if self.alive(ref) else None

    def is_sensor(self, i: int) -> bool:
        """Returns whether a body was added as a sensor."""
        return self._internals.body(i).sensor

    def mass_properties(self, i: int) -> MassProperties:
        """Returns a body's mass, centre of mass, and principal moments and axes."""
        return self._internals.body(i).mass

    def body_state(self, i: int) -> BodyState:
        """Returns a copy of everything that the world holds for a body."""
        return _queries.body_state(self._internals, i)

    def center_of_mass(self, i: int) -> Floats:
        """Returns a body's centre of mass, in world coordinates."""
        with self._internals.lock:
            row = self._internals.bodies.check_row(i)
            return np.array(body_queries.center_of_mass(self._internals.engine, row))

    def velocity_at(self, i: int, point: Vec) -> Floats:
        """Returns the velocity, in m/s, of the point of a body that is at `point` in the world."""
        with self._internals.lock:
            point, row = checks.place("point", point), self._internals.bodies.check_row(i)
            return np.array(body_queries.velocity_at(self._internals.engine, row, point))

    # ---- Editing bodies ----

    def place_body(
        self, i: int, position: Vec | None = None, orientation: Vec | None = None,
        margin: float = 0.05, *, wake: bool = True,
    ) -> None:
        """Teleports a body, keeping its velocity. `margin` is unused, as bounds need none.

        The body forgets its past, and its joints their whole turns, unless it is only nudged.
        """
        with self._internals.lock:
            self._internals.editor.place(i, position, orientation, wake)

    def set_motion_type(self, i: int, type: str, *, wake: bool = True) -> None:
        """Makes a body static, kinematic or dynamic. It keeps its mass.

        A body that is made static stops, and gets its velocity back when it is freed again. One
        that is made dynamic with `wake=False` sleeps where it is until something wakes it.
        """
        with self._internals.lock:
            self._internals.editor.set_motion_type(i, type, wake)

    def set_mass(
        self, i: int, mass: float | None = None, *, density: float | None = None,
        center: Vec | None = None, inertia: Vec | None = None, wake: bool = True,
    ) -> None:
        """Changes a body's mass, centre of mass or inertia, keeping those that are not given.

        `center` and `inertia`, the principal moments in kg·m², are in the body's frame. An inertia
        of zeros is computed from the collider. One that was given earlier scales with the mass.
        """
        with self._internals.lock:
            self._internals.editor.set_mass(i, mass, density, center, inertia, wake)

    def set_shape(self, i: int, shape: int, *, wake: bool = True) -> None:
        """Replaces the shape of a body's collider, or of its trigger if it has only that."""
        with self._internals.lock:
            self._internals.editor.set_shape(i, shape, wake)

    def set_scale(self, i: int, scale: Vec | float, *, wake: bool = True) -> None:
        """Scales a body's shapes, relative to the size that they were added at. Its mass stays.

        The scaled shape is in `shapes` for as long as a body has it.
        """
        with self._internals.lock:
            self._internals.editor.set_scale(i, scale, wake)

    def set_material(self, i: int, material: int) -> None:
        """Replaces a collider's material. Parts of a compound that name their own keep it."""
        with self._internals.lock:
            self._internals.editor.set_material(i, material)

    def set_filter(self, i: int, filter: int, *, wake: bool = True) -> None:
        """Replaces the filter of a body's collider, or of its trigger if it has only that."""
        with self._internals.lock:
            self._internals.editor.set_filter(i, filter, wake)

    def set_locks(
        self, i: int, translation: Sequence[bool] | None = None,
        rotation: Sequence[bool] | None = None,
    ) -> None:
        """Stops a dynamic body moving along, or turning about, the world's axes that are true."""
        with self._internals.lock:
            self._internals.editor.set_locks(i, translation, rotation)

    def set_axis_damping(self, i: int, damping: Vec) -> None:
        """Damps a body's spin about each of its own axes, in 1/s, on top of `angular_damping`."""
        with self._internals.lock:
            self._internals.editor.set_axis_damping(i, damping)

    def set_dominance(self, i: int, group: int) -> None:
        """Sets a body's dominance group, from -127 to 127. Those of lower groups cannot push it."""
        with self._internals.lock:
            self._internals.editor.tune(i, dominance=checks.whole("group", group, -127, 127))

    def set_continuous(self, i: int, continuous: bool = True) -> None:
        """Turns a body's continuous collision detection on or off.

        Without it, a fast body costs less but may pass through things.
        """
        with self._internals.lock:
            self._internals.editor.tune(i, continuous=bool(continuous))

    def set_extra_substeps(self, i: int, count: int) -> None:
        """Gives a body at least `count` more sub-steps at 60 Hz, with all it touches or joins."""
        count = checks.whole("count", count, 0, MAX_EXTRA_SUBSTEPS)
        with self._internals.lock:
            self._internals.editor.tune(i, extra_substeps=count)

    def set_exact_rotation(self, i: int, exact: bool = True) -> None:
        """Does nothing but check the row, as every body's rotation is integrated exactly."""
        self._internals.body(i)

    # ---- Sleep ----

    def wake(self, i: int) -> None:
        """Wakes a body, and the others of its island: those that it touches or is jointed to."""
        with self._internals.lock:
            self._internals.simulation.wake(self._internals.bodies.check_row(i))

    def sleep(self, i: int) -> None:
        """Stops a dynamic body where it is, until something wakes it."""
        with self._internals.lock:
            self._internals.editor.sleep(i)

    def set_sleep(
        self, i: int, linear: float | None = None, angular: float | None = None,
        after: float | None = None,
    ) -> None:
        """Gives a body its own sleep thresholds, in m/s, rad/s and s.

        One that is not given keeps the body's earlier value, or else takes the world's present one.
        """
        with self._internals.lock:
            self._internals.editor.set_sleep(i, linear, angular, after)

    @property
    def at_rest(self) -> bool:
        """Whether every dynamic body is asleep."""
        with self._internals.lock:
            self._internals.drives.send_writes()
            return self._internals.simulation.at_rest()

    # ---- Impulses, forces and kinematic moves ----

    def apply_impulse(
        self, i: int, impulse: Vec, point: Vec | None = None, *, local: bool = False
    ) -> None:
        """Applies an impulse, in N·s, to a dynamic body, at its centre of mass or at `point`.

        The point and the vector are in world coordinates. With `local`, both are in the body's
        frame, and the point is measured from its origin. If a joint of the body has `armature`,
        the rotor takes its share at once, so the bodies that it connects change their velocities.
        """
        with self._internals.lock:
            pushes.apply_impulse(self._internals.engine, i, impulse, point, local)

    def apply_angular_impulse(self, i: int, impulse: Vec, *, local: bool = False) -> None:
        """Applies an angular impulse, in N·m·s, to a dynamic body; with `local`, in its axes."""
        with self._internals.lock:
            pushes.apply_angular_impulse(self._internals.engine, i, impulse, local)

    def apply_force(
        self, i: int, force: Vec, point: Vec | None = None, *, local: bool = False
    ) -> None:
        """Applies a force, in N, to a dynamic body throughout the next step only.

        Such forces add to each other and to the column `force`. `point` and `local` are as for
        `apply_impulse`.
        """
        internals = self._internals
        with internals.lock:
            pushes.apply_force(internals.engine, internals.forces.pending, i, force, point, local)

    def apply_torque(self, i: int, torque: Vec, *, local: bool = False) -> None:
        """Applies a torque, in N·m, to a dynamic body throughout the next step only."""
        internals = self._internals
        with internals.lock:
            pushes.apply_torque(internals.engine, internals.forces.pending, i, torque, local)

    def apply_acceleration(
        self, i: int, acceleration: Vec, point: Vec | None = None, *, local: bool = False
    ) -> None:
        """Calls `apply_force` with an acceleration, in m/s², times the body's mass."""
        with self._internals.lock:
            mass = self._internals.bodies.get(i).mass.mass
            rate = checks.bounded("acceleration", acceleration)
            self.apply_force(i, np.multiply(rate, mass if mass < np.inf else 0), point, local=local)

    def set_force(self, i: int, force: Vec) -> None:
        """Sets a force, in N, that acts at the centre of mass in every step until it is reset."""
        self._internals.write("force", i, checks.bounded("force", force))

    def set_torque(self, i: int, torque: Vec) -> None:
        """Sets a torque, in N·m, that acts in every step until it is reset."""
        self._internals.write("torque", i, checks.bounded("torque", torque))

    def move_kinematic(self, i: int, position: Vec, orientation: Vec, dt: float) -> None:
        """Sets the velocities that bring a body to a pose in `dt`, so it carries what is on it."""
        with self._internals.lock:
            self._internals.forces.move_kinematic(i, position, orientation, dt)

    # ---- Joints and gravity volumes ----

    def add_joint_constraint(self, constraint: AnyJoint) -> AnyJoint:
        """Adds a joint from `omi_physics.joints`, which joins its two bodies, and returns it."""
        with self._internals.lock:
            self._internals.joints.add(self, constraint)
        return constraint

    def joint_group(self, joints: Iterable[JointOrAxis] | Mapping[str, JointOrAxis]) -> JointGroup:
        """Returns joints as arrays, in the given order, to read, drive and place them together.

        Each entry is a joint with one free axis, or any joint and an axis, as in `(ball, "rx")`.
        The keys of a mapping become the group's `names`.
        """
        return JointGroup(self, joints)

    def remove_joint_constraint(self, constraint: SixAxisJoint) -> None:
        """Removes a joint. Does nothing if it has broken, or was removed with one of its bodies.

        A joint of another world is refused, unless one world is a copy of the other.
        """
        with self._internals.lock:
            self._internals.joints.remove(self, constraint)

    @property
    def joint_constraints(self) -> list[SixAxisJoint]:
        """A new list of the joints that are in the world, in the order in which they were added."""
        with self._internals.lock:
            return list(self._internals.joints.by_serial.values())

    def add_coupling(self, coupling: JointCoupling) -> JointCoupling:
        """Ties two joints together, in place of any coupling that they have.

        Returns the coupling with its offset. It lasts until either joint breaks or is removed.
        """
        with self._internals.lock:
            return self._internals.couplings.add(self, coupling)

    def remove_coupling(self, coupling: JointCoupling) -> None:
        """Removes a coupling. Does nothing if it has gone already, as it does with either joint."""
        with self._internals.lock:
            self._internals.couplings.remove(coupling)

    @property
    def couplings(self) -> list[JointCoupling]:
        """A new list of the couplings between joints, in the order in which they were added."""
        with self._internals.lock:
            return self._internals.couplings.listed()

    def add_joint(self, joint: model.Joint) -> int:
        """Lists a joint's description in `joints`, and returns its index.

        This has no effect on the simulation: `add_joint_constraint` is what joins two bodies.
        """
        with self._internals.lock:
            return self._internals.joints.add_description(joint)

    @property
    def joints(self) -> list[model.Joint]:
        """The descriptions that `add_joint` has listed, by index. The list is read-only."""
        return self._internals.joints.descriptions

    gravity_volumes: list[GravityVolume] = forwarded(
        "gravity_volumes.items", "The gravity volumes. Remove one from this list to take it away.")

    def add_gravity_volume(self, volume: GravityVolume) -> GravityVolume:
        """Adds a gravity field that acts in a region, and returns it."""
        with self._internals.lock:
            return self._internals.gravity_volumes.add(volume)

    # ---- Water ----

    def set_water(self, water: model.Water | None, body: int | None = None) -> None:
        """Sets the sea, or with `body` fills that body's trigger as a pool. None takes it away.

        A change wakes the bodies that were in the water, or will be.
        """
        with self._internals.lock:
            self._internals.waters.set(water, body)

    @property
    def waters(self) -> dict[int | None, model.Water]:
        """A copy of the waters: each pool by its body's row, and the sea by None."""
        with self._internals.lock:
            return self._internals.waters.items.copy()

    def displacement(self, i: int) -> Displacement:
        """Returns the volume of a body's colliders that is under water, and its centroid."""
        with self._internals.lock:
            self._internals.settings.apply()
            return self._internals.waters.displacement(i)

    def water_at(self, point: Vec) -> WaterSample | None:
        """Returns the water at a point, with its depth and velocity there; None if it is dry."""
        with self._internals.lock:
            self._internals.settings.apply()
            return self._internals.waters.sample(point)

    # ---- Contacts and overlaps ----

    def contacts_of(self, i: int) -> list[Contact]:
        """Returns where a body touches others, asleep or not. It needs no contact reporting."""
        return _queries.contacts_of(self._internals, i)

    @property
    def contacts(self) -> list[Contact]:
        """Every contact in the world. Each is listed once, with the lower row as its `body`."""
        with self._internals.lock:
            return [contact for row, body in enumerate(self.bodies) if body
                    for contact in self.contacts_of(row) if row < contact.other]

    def impact_on(
        self, i: int, above: float = 0.0, skip_static: bool = False,
        among: Container[int] | None = None,
    ) -> tuple[int, float] | None:
        """Returns the row that struck a body hardest in the last step, and their closing speed.

        Speeds up to `above` m/s are ignored; a resting body closes at the speed that gravity gives
        it in one step. Only the rows `among` count, if given. With no impact the result is None.
        """
        return _queries.impact_on(self._internals, i, above, skip_static, among)

    def trigger_overlaps(self, i: int) -> list[int]:
        """Returns the rows that are in a body's trigger now, static and sleeping ones included."""
        return _queries.trigger_overlaps(self._internals, i)

    def overlaps(self) -> list[tuple[int, int, float]]:
        """Returns (a, b, depth in m) for each pair of bodies that can collide and now overlap."""
        return _queries.overlaps(self._internals)

    # ---- Events ----

    contact_log: ContactLog = forwarded(
        "events.log", "The log of contact, trigger and joint events. Drain it to read them.")
    log_events: bool = forwarded(
        "events.log_events", "Whether events go to `contact_log`. Listeners are called either way.")
    report_persist: bool = forwarded(
        "settings.report_persist", "Whether pairs that go on touching give an event in each step.")
    contact_listeners: list[Callable[[ContactEvent], None]] = forwarded(
        "events.contact_listeners", "The functions that are called with each contact event.")
    trigger_listeners: list[Callable[[TriggerEvent], None]] = forwarded(
        "events.trigger_listeners", "The functions that are called with each trigger event.")
    joint_listeners: list[Callable[[JointEvent], None]] = forwarded(
        "events.joint_listeners", "The functions that are called when a joint breaks.")

    @property
    def contact_reporting(self) -> Reporting:
        """Which pairs give events: none ('off', at no cost), those 'flagged', or 'all'."""
        return self._internals.settings.reporting

    @contact_reporting.setter
    def contact_reporting(self, level: Reporting) -> None:
        with self._internals.lock:
            self._internals.events.set_reporting(level)

    def report_contacts(self, i: int, on: bool = True) -> None:
        """Flags a body, so that its pairs give events while `contact_reporting` is 'flagged'."""
        with self._internals.lock:
            self._internals.events.set_flag(i, on)

    def reports_pair(self, a: int, b: int) -> bool:
        """Returns whether two rows give events, by `contact_reporting` and their flags."""
        return self._internals.events.reports_pair(a, b)

    def add_contact_listener(
        self, fn: Callable[[ContactEvent], None]
    ) -> Callable[[ContactEvent], None]:
        """Calls `fn` with each contact event as its step ends. Turns reporting on if it is off."""
        with self._internals.lock:
            self.contact_listeners.append(checks.function("fn", fn))
            self._internals.events.ensure_reporting()
        return fn

    def remove_contact_listener(self, fn: Callable[[ContactEvent], None]) -> None:
        """Stops calling `fn` with contact events. Does nothing if it is not listening."""
        if fn in self.contact_listeners:
            self.contact_listeners.remove(fn)

    def add_trigger_listener(self, fn: Callable[..., None]) -> Callable[..., None]:
        """Calls `fn` with each trigger event as its step ends. Turns reporting on if it is off.

        An `fn` that needs three arguments gets the phase, the trigger's row and the other's row.
        """
        with self._internals.lock:
            self.trigger_listeners.append(trigger_listener(checks.function("fn", fn)))
            self._internals.events.ensure_reporting()
        return fn

    def remove_trigger_listener(self, fn: Callable[..., None]) -> None:
        """Stops calling `fn` with trigger events. Does nothing if it is not listening."""
        if fn in self.trigger_listeners:
            self.trigger_listeners.remove(fn)

    def add_joint_listener(self, fn: Callable[[JointEvent], None]) -> Callable[[JointEvent], None]:
        """Calls `fn` when a joint breaks, whatever the level of reporting."""
        self.joint_listeners.append(checks.function("fn", fn))
        return fn

    def remove_joint_listener(self, fn: Callable[[JointEvent], None]) -> None:
        """Stops calling `fn` when a joint breaks. Does nothing if it is not listening."""
        if fn in self.joint_listeners:
            self.joint_listeners.remove(fn)

    def report_contact_events(self, events: list[Any]) -> None:
        """Logs events and calls the listeners with them. If one raises, the rest are still called.

        Events that a listener causes wait their turn, so every listener sees the log's order.
        """
        with self._internals.lock:
            self._internals.events.publish(events)

    # ---- Contact hooks ----

    def set_pair_rule(self, rule: Callable[[int, int], Any] | None) -> None:
        """Calls `rule(a, b)` in each step for each awake pair that is near enough to be solved.

        It returns False to let the two pass through each other, None to use their materials, or a
        `model.ContactParameters`. `a` is the body that the other cannot push, or else the lower
        row. A `rule` of None removes the rule.
        """
        with self._internals.lock:
            self._internals.hooks.set_pair_rule(rule)

    def set_contact_filter(self, fn: Callable[[PairPreview], Any] | None) -> None:
        """Asks `fn` for a Verdict on each reported pair, in the step in which it would first touch.

        This turns reporting on if it is off. An `fn` of None removes the filter.
        """
        with self._internals.lock:
            self._internals.hooks.set_contact_filter(fn)

    # ---- Stepping ----

    @property
    def time(self) -> float:
        """The time that has been simulated, in s."""
        return self._internals.simulation.time

    @property
    def step_count(self) -> int:
        """The number of steps that have been taken."""
        return self._internals.simulation.step_count

    def step(self, dt: float) -> None:
        """Advances the simulation by one step of `dt` seconds. A `dt` of 0 does nothing.

        If a listener, filter or rule raises, the step is finished before the first exception is
        raised again.
        """
        if not (type(dt) is float and SHORTEST_STEP <= dt <= LONGEST_STEP):
            if dt == 0:
                return
            dt = checked_dt(dt)
        internals = self._internals
        with internals.lock:
            if internals.events.in_callback:
                internals.events.refuse_in_callback("step")
            internals.drives.send_writes()
            internals.simulation.step(dt, self.report_contact_events)

    def advance(self, real_dt: float) -> float:
        """Takes as many steps of `fixed_dt` as fit in a frame's time, counting at most `max_frame`.

        The time that is left over is kept for the next call. Returns it as a fraction of a step,
        which is the `alpha` for `writeback`.
        """
        with self._internals.lock:
            self._internals.events.refuse_in_callback("advance")
            return self._internals.accumulator.advance(real_dt, self.step)

    def writeback(self, alpha: float = 1.0) -> tuple[Floats, Floats]:
        """Returns positions and orientations to draw, a fraction `alpha` through the last step."""
        with self._internals.lock:
            return self._internals.simulation.interpolated_poses(checks.amount("alpha", alpha))

    def frame(self, rows: Sequence[int] | NDArray[Any]) -> Frames:
        """Returns the present state of some bodies, as one frame."""
        return _recording.frame(self._internals, rows)

    def record(
        self, dt: float, steps: int, rows: Sequence[int] | NDArray[Any], every: int = 1,
        until_rest: bool = False,
    ) -> Frames:
        """Takes many steps in one call, and returns frames of the bodies in `rows`.

        A frame is taken after each step whose number is a multiple of `every`. With `until_rest`,
        it stops once the world is at rest. Unless the world has listeners, a filter or a rule, the
        call cannot be interrupted.
        """
        return _recording.record(self._internals, self.step, self.report_contact_events, dt, steps,
                                 rows, every, until_rest)

    # ---- Diagnostics ----

    def state_hash(self) -> str:
        """Returns a digest of every body's pose, velocities and sleep.

        It is the same on every machine, if the engine has the capability `deterministic`.
        """
        return _recording.state_hash(self._internals)

    @contextmanager
    def profile(self) -> Iterator[dict[str, float]]:
        """Times the steps taken in a `with` block. Afterwards its dict has each stage's seconds."""
        seconds: dict[str, float] = {}
        with self._internals.lock:
            self._internals.engine.profile(True)
        try:
            yield seconds
        finally:
            with self._internals.lock:
                seconds.update(self._internals.engine.profile(False))

    def counts(self) -> dict[str, int]:
        """Returns counts of the work that the last step did, by name."""
        with self._internals.lock:
            return self._internals.engine.counts()

    def accuracy_limits(self) -> list[AccuracyLimit]:
        """Returns where the steps so far fell short of the usual accuracy.

        There is a record for each cause and body, earliest first. Other engines report none.
        """
        return _queries.accuracy_limits(self._internals)

    def clear_accuracy_limits(self) -> None:
        """Forgets the accuracy limits so far, so that later ones can be told from them."""
        with self._internals.lock:
            self._internals.engine.clear_accuracy_limits()

    # ---- Snapshots and copies ----

    def snapshot(self) -> Snapshot:
        """Saves the world's state. After `restore`, the same calls give the same bits again."""
        return _snapshots.save(self._internals, self._participants)

    def restore(self, saved: Snapshot) -> None:
        """Returns the world to a snapshot, undoing even the adding and removing of bodies.

        Its characters, vehicles and kinematic movers go back too. Listeners, the log, the filter,
        the rule and attributes that you added to the world stay as they are.
        """
        _snapshots.restore(self, self._internals, self._participants, saved)

    @cached_property
    def _participants(self) -> ParticipantRegistry:
        """It is made on first use, as unpickling may finish a participant before its world."""
        return ParticipantRegistry()

    def __getstate__(self) -> tuple[Any, ...]:
        """Returns what a copy or a pickle keeps: all but the listeners and the log.

        That includes the rule and the filter, which affect the simulation, and the attributes that
        a caller or a subclass has added.
        """
        hooks = self._internals.hooks
        added = {name: copy.copy(value) if isinstance(value, list | dict | set) else value
                 for name, value in vars(self).items()
                 if name not in ("_internals", "_participants")}
        return (self.snapshot(), self.threads, hooks.pair_rule, hooks.contact_filter,
                hooks.platform_filter, self._internals.joints.lineage, added)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._internals = WorldInternals()
        hooks = self._internals.hooks
        (saved, self.threads, hooks.pair_rule, hooks.contact_filter, hooks.platform_filter,
         lineage, added) = state
        vars(self).update(added)
        self.restore(saved)
        self._internals.joints.lineage = lineage
