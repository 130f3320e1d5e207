"""The second layer of PhysicsWorld2D: editing bodies and applying forces."""

from __future__ import annotations

from .. import model
from .._util import checks
from .._util.checks import FieldError, Floats, Vec, Vec3
from .bodies import Bodies2D, MassModel
from .plane import quat_of, to_3d
from .shapes import Shape2D, checked_shape


class Edits2D(Bodies2D):
    """Methods that convert their arguments, and call the 3D world's method of the same name."""

    def place_body(
        self, i: int, position: Vec | None = None, angle: float | None = None, *, wake: bool = True
    ) -> None:
        """Teleports a body, keeping its velocity."""
        turn = None if angle is None else quat_of(angle)
        with self._in_core() as core:
            core.place_body(i, self._point("position", position), turn, wake=wake)

    def set_motion_type(self, i: int, type: str, *, wake: bool = True) -> None:
        """Makes a body static, kinematic or dynamic. It keeps its mass."""
        with self._in_core() as core:
            core.set_motion_type(i, type, wake=wake)

    def set_mass(
        self, i: int, mass: float | None = None, *, density: float | None = None,
        moment: float | None = None, wake: bool = True,
    ) -> None:
        """Changes a body's mass, directly or by a `density` by area, or its moment of inertia.

        If no moment is given, the old one scales with the mass.
        """
        with self._in_core() as core:
            masses = self._mass_model(i)
            if density is not None:
                if mass is not None:
                    raise FieldError("density", "and mass cannot both be given")
                mass = masses.mass_for(density)
            inertia = None if moment is None else self._inertia(moment)
            core.set_mass(i, mass, inertia=inertia, wake=wake)
            own_moment = masses.own_moment or moment is not None
            self._mass_models[i] = masses._replace(own_moment=own_moment)

    def set_shape(self, i: int, shape: Shape2D, *, wake: bool = True) -> None:
        """Replaces the shape of a body or an area.

        The centre of mass moves to the new shape's. The mass stays, and so does a moment that was
        given.
        """
        with self._in_core() as core, self._indices(checked_shape(shape)) as (index,):
            core.set_shape(i, index, wake=wake)
            if i in self._mass_models:
                self._mass_models[i] = masses = self._mass_models[i]._replace(shape=shape)
                center, moment = masses.center_and_moment(core.mass_properties(i).mass, self._unit)
                inertia = None if masses.own_moment else self._inertia(moment)
                core.set_mass(i, center=center, inertia=inertia, wake=wake)

    def set_material(self, i: int, material: model.Material | None) -> None:
        """Replaces a body's material. None is the default material."""
        with self._in_core() as core, self._indices(material) as (index,):
            core.set_material(i, index)

    def set_filter(
        self, i: int, filter: model.CollisionFilter | None, *, wake: bool = True
    ) -> None:
        """Replaces the collision filter of a body or an area. None is the default filter."""
        with self._in_core() as core, self._indices(filter) as (index,):
            core.set_filter(i, index, wake=wake)

    def wake(self, i: int) -> None:
        """Wakes a body, and those that it touches or is jointed to."""
        with self._in_core() as core:
            core.wake(i)

    def sleep(self, i: int) -> None:
        """Stops a dynamic body where it is, until something wakes it."""
        with self._in_core() as core:
            core.sleep(i)

    def set_sleep(
        self, i: int, linear: float | None = None, angular: float | None = None,
        after: float | None = None,
    ) -> None:
        """Gives a body its own sleep thresholds. An infinite `after` keeps it awake."""
        speed = None if linear is None else checks.number("linear", linear) / self._unit
        with self._in_core() as core:
            core.set_sleep(i, speed, angular, after)

    def apply_impulse(self, i: int, impulse: Vec, point: Vec | None = None) -> None:
        """Applies an impulse at a body's centre of mass, or at a point in the world."""
        push = to_3d("impulse", impulse, self._unit)
        with self._in_core() as core:
            core.apply_impulse(i, push, self._point("point", point))

    def apply_angular_impulse(self, i: int, impulse: float) -> None:
        """Applies an angular impulse to a body."""
        with self._in_core() as core:
            core.apply_angular_impulse(i, self._about_z("impulse", impulse))

    def apply_force(self, i: int, force: Vec, point: Vec | None = None) -> None:
        """Applies a force throughout the next step only, at the centre of mass or at `point`."""
        with self._in_core() as core:
            core.apply_force(i, to_3d("force", force, self._unit), self._point("point", point))

    def apply_torque(self, i: int, torque: float) -> None:
        """Applies a torque throughout the next step only."""
        with self._in_core() as core:
            core.apply_torque(i, self._about_z("torque", torque))

    def move_kinematic(self, i: int, position: Vec, angle: float, dt: float) -> None:
        """Sets the velocities that bring a body to a pose in `dt`, so it carries what is on it."""
        with self._in_core() as core:
            core.move_kinematic(i, to_3d("position", position, self._unit), quat_of(angle), dt)

    def center_of_mass(self, i: int) -> Floats:
        """Returns a body's centre of mass, in world coordinates."""
        with self._in_core() as core:
            return core.center_of_mass(i)[:2] * self._unit

    def velocity_at(self, i: int, point: Vec) -> Floats:
        """Returns the velocity of the point of a body that is at `point` in the world."""
        with self._in_core() as core:
            return core.velocity_at(i, to_3d("point", point, self._unit))[:2] * self._unit

    def _mass_model(self, i: int) -> MassModel:
        if self.core.ref(i).index not in self._mass_models:
            raise FieldError("i", f"is {i}, an area, which has no mass")
        return self._mass_models[i]

    def _point(self, field: str, point: Vec | None) -> Vec3 | None:
        return None if point is None else to_3d(field, point, self._unit)

    def _about_z(self, field: str, amount: float) -> Vec3:
        """Returns a 2D torque or angular impulse as a 3D one, in SI units."""
        return 0.0, 0.0, checks.number(field, amount) / (self._unit * self._unit)
