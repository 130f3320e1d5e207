"""The Stepper for Rapier."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from math import isfinite, nan
from typing import Any

import rapier3d as rapier

from ... import model
from ..._util.checks import FARTHEST, Vec
from ...joints import SixAxisJoint
from ...massprops import MassProperties
from ..interface import Accepts, Piece, RayStrike, Stepper, Touch
from .joints import generic_joints
from .shapes import pose_of, shared_shape

# A contact point is reported if its gap is within this distance, in m, of the smallest gap.
_GAP_TOLERANCE = 0.004
_BUILDERS = {
    model.STATIC: rapier.RigidBody.fixed,
    model.KINEMATIC: rapier.RigidBody.kinematic_velocity_based,
    model.DYNAMIC: rapier.RigidBody.dynamic,
}
_ATTRIBUTES = {
    "position": "translation",
    "orientation": "rotation",
    "linear_velocity": "linvel",
    "angular_velocity": "angvel",
    "gravity_factor": "gravity_scale",
    "linear_damping": "linear_damping",
    "angular_damping": "angular_damping",
}


class _Hooks:
    """Applies glTF's rules where Rapier's differ: any number of systems, and the combine modes."""

    def __init__(self, pieces: dict[Any, tuple[int, Piece]]) -> None:
        self._pieces = pieces

    @staticmethod
    def needed_by(piece: Piece) -> Any:
        """Returns the hooks that Rapier must call for a piece's collider."""
        hooks = rapier.ActiveHooks.NONE
        if piece.filter.collideWithSystems or piece.filter.notCollideWithSystems:
            hooks |= rapier.ActiveHooks.FILTER_CONTACT_PAIRS
        modes = {piece.material.frictionCombine, piece.material.restitutionCombine}
        if modes - {None, model.AVERAGE}:
            hooks |= rapier.ActiveHooks.MODIFY_SOLVER_CONTACTS
        return hooks

    def filter_contact_pair(self, context: Any) -> Any:
        a, b = self._pair(context)
        return rapier.SolverFlags.COMPUTE_IMPULSES if a.filter.collides_with(b.filter) else None

    def modify_solver_contacts(self, context: Any) -> None:
        a, b = (piece.material for piece in self._pair(context))
        mode = _combine_mode(a.frictionCombine, b.frictionCombine)
        context.friction = model.combine(a.dynamicFriction, b.dynamicFriction, mode)
        mode = _combine_mode(a.restitutionCombine, b.restitutionCombine)
        context.restitution = model.combine(a.restitution, b.restitution, mode)

    def _pair(self, context: Any) -> tuple[Piece, Piece]:
        return self._pieces[context.collider1][1], self._pieces[context.collider2][1]


def _combine_mode(*modes: str | None) -> str:
    """Returns the combine mode that has priority among these, by glTF's order."""
    return next((mode for mode in model.COMBINE_MODES if mode in modes), model.AVERAGE)


class RapierStepper(Stepper):
    """A simulation in Rapier, with Rapier's default solver settings and no cap on speed."""

    def __init__(self) -> None:
        self._world: Any = rapier.PhysicsWorld()
        self._world.integration_parameters.normalized_max_linear_velocity = FARTHEST  # no clamp
        self._handles = {-1: self._world.add_body(rapier.RigidBody.fixed())}
        self._pieces: dict[Any, tuple[int, Piece]] = {}  # by collider
        # Rapier's shapes, by the identity of the model's. An entry goes when that shape does.
        self._shapes: dict[int, tuple[weakref.ref[model.Shape], Any]] = {}
        self._world.physics_hooks = _Hooks(self._pieces)
        self._sleeps = True
        self._queries_stale = False

    def configure(self, gravity: Vec, sleep_enabled: bool, threads: int) -> None:
        self._world.gravity, self._sleeps = tuple(gravity), sleep_enabled
        self._world.set_num_threads(threads)
        activation = rapier.RigidBodyActivation
        for body in map(self._body, self._handles):
            body.activation = activation.active() if sleep_enabled else activation.cannot_sleep()
        self._world.wake_up_all(True)

    def add_body(self, row: int, kind: str, mass: MassProperties, pieces: Sequence[Piece]) -> None:
        # To Rapier, a mass or a moment of 0 is infinite.
        amount, *moments = (each if isfinite(each) else 0.0 for each in (mass.mass, *mass.moments))
        properties = rapier.MassProperties(mass.center, amount, moments, mass.orientation)
        builder = _BUILDERS[kind]().additional_mass_properties(properties)
        builder = builder.can_sleep(self._sleeps).allow_fast_rotation(True)
        self._handles[row] = self._world.add_body(builder)
        for piece in pieces:
            collider = rapier.Collider.new(self._shape(piece.shape)).density(0)
            collider = collider.position(pose_of(piece))
            collider = collider.friction(piece.material.dynamicFriction)
            collider = collider.restitution(piece.material.restitution)
            collider = collider.active_hooks(_Hooks.needed_by(piece))
            self._pieces[self._world.add_collider(collider, self._handles[row])] = row, piece
        self._body(row).recompute_mass_properties_from_colliders(self._world.colliders)

    def remove_body(self, row: int) -> None:
        for collider in self._body(row).colliders:
            del self._pieces[collider]
        self._world.remove_body(self._handles.pop(row))

    def write(self, row: int, column: str, value: Any) -> None:
        body = self._body(row)
        if column == "force":
            body.reset_forces(True)
            body.add_force(value, True)
        elif column == "torque":
            body.reset_torques(True)
            body.add_torque(value, True)
        elif column in _ATTRIBUTES:
            setattr(body, _ATTRIBUTES[column], value)
        body.wake_up(True)
        self._queries_stale = True

    def add_joint(self, joint: SixAxisJoint) -> Any:
        ends = self._handles[joint.a], self._handles[joint.b]
        return [
            self._world.impulse_joints.insert(*ends, each, True) for each in generic_joints(joint)
        ]

    def remove_joint(self, added: Any) -> None:
        for handle in added:
            self._world.impulse_joints.remove(handle, True)

    def step(self, dt: float) -> None:
        self._world.integration_parameters.dt = dt
        self._world.step()
        self._queries_stale = False

    def read(self, row: int) -> tuple[Sequence[float], bool]:
        body = self._body(row)
        if not body.is_enabled:  # as Rapier leaves a body that stopped being finite
            body.is_enabled = True
            return [nan] * 13, True
        state = (
            *body.translation.to_tuple(),
            *body.rotation.to_tuple(),
            *body.linvel.to_tuple(),
            *body.angvel.to_tuple(),
        )
        return state, not body.is_sleeping

    def touches(self) -> Iterator[Touch]:
        """Returns the contacts from Rapier's manifolds, as it hides the solver's ones on a mesh."""
        for pair in self._world.narrow_phase.contact_pairs():
            manifolds = pair.manifolds if pair.has_any_active_contact else ()
            found = [(point, manifold) for manifold in manifolds for point in manifold.points]
            if not found:
                continue
            a, b = self._pieces[pair.collider1][0], self._pieces[pair.collider2][0]
            deepest, manifold = min(found, key=lambda each: each[0].dist)
            widest_gap = max(deepest.dist, 0) + _GAP_TOLERANCE
            near = [point for point, _ in found if point.dist <= widest_gap]
            on_second = self._body(a).is_dynamic and not self._body(b).is_dynamic
            frame = self._world.colliders[pair.collider2 if on_second else pair.collider1].position
            points = [
                frame.transform_point(point.local_p2 if on_second else point.local_p1)
                for point in near
            ]
            yield Touch(
                a,
                b,
                [point.to_tuple() for point in points],
                manifold.data.normal.to_tuple(),
                -deepest.dist,
                pair.total_impulse_magnitude(),
                parts=(self._part(pair.collider1), self._part(pair.collider2)),
            )

    def overlapping(self, piece: Piece, accepts: Accepts) -> list[int]:
        found: list[Any] = []
        self._queries().intersect_shape(
            pose_of(piece), self._shape(piece.shape), found.append, self._query_filter(accepts)
        )
        return [self._pieces[collider][0] for collider in found]

    def cast_ray(
        self, start: Vec, direction: Vec, reach: float, accepts: Accepts
    ) -> RayStrike | None:
        found = self._queries().cast_ray_and_get_normal(
            rapier.Ray(list(start), list(direction)), reach, True, self._query_filter(accepts)
        )
        if found is None:
            return None
        collider, hit = found
        row = self._pieces[collider][0]
        return RayStrike(row, hit.toi, hit.normal.to_tuple(), self._part(collider))

    def _part(self, collider: Any) -> int:
        return int(self._body(self._pieces[collider][0]).colliders.index(collider))

    def _body(self, row: int) -> Any:
        return self._world.rigid_bodies[self._handles[row]]

    def _shape(self, shape: model.Shape) -> Any:
        known, key = self._shapes, id(shape)
        if key not in known:
            known[key] = weakref.ref(shape, lambda _: known.pop(key, None)), shared_shape(shape)
        return known[key][1]

    def _queries(self) -> Any:
        """Returns Rapier's query pipeline, updated if a body has been written since the step."""
        if self._queries_stale:
            self._world.update_query_pipeline()
            self._queries_stale = False
        return self._world.query_pipeline

    def _query_filter(self, accepts: Accepts) -> Any:
        def passes(handle: Any, _collider: Any) -> bool:
            row, piece = self._pieces[handle]
            return accepts(row, piece.filter)

        return rapier.QueryFilter().predicate(passes)
