"""Builds a world from a `SceneSpec`."""

from __future__ import annotations

from typing import Any

from .._util import checks
from .._util.capability import OWN_ENGINE
from .._util.checks import FieldError
from ..diagnostics import InputError
from ..joints import JointCoupling
from ..joints._options import new_joint, starting_rows
from ..joints.rows import RowSet
from ..joints.sixaxis import SolverParams
from ..model import Collider, Trigger
from ..world import PhysicsWorld
from ..world._bodies import BodyTemplate
from .colliders import ShapeIndices
from .options import apply_options, gravity_volume
from .spec import BodySpec, JointSpec, SceneSpec, unpack_poses

_BATCH = 1024  # bodies added in one call; if no two are alike, more would only take memory


def build_world(spec: SceneSpec, engine: str = OWN_ENGINE) -> PhysicsWorld:
    """Returns a new world whose bodies, materials, filters and joints have the spec's indices."""
    if engine == OWN_ENGINE:
        world = PhysicsWorld(gravity=spec.gravity)
    else:
        from ..engines import new_world

        world = new_world(engine, gravity=spec.gravity)
    for material in spec.materials:
        world.add_material(material)
    for filter_ in spec.filters:
        world.add_filter(filter_)
    _add_bodies(world, spec)
    for row, body in enumerate(spec.bodies):
        if body.parent >= 0 and spec.bodies[body.parent].moves:
            world.attach(row, body.parent)
    _add_joints(world, spec)
    _add_couplings(world, spec)
    for row, field in spec.volumes:
        try:
            world.add_gravity_volume(gravity_volume(spec, row, field))
        except FieldError as error:
            raise _input_error(spec, spec.bodies[row], "trigger", error) from None
    apply_options(world, spec)
    return world


def _add_bodies(world: PhysicsWorld, spec: SceneSpec) -> None:
    """Adds the bodies in batches. Those that differ only in pose and name are prepared once."""
    indices, factory = ShapeIndices(world.add_shape).of, world._internals.factory

    def template_of(body: BodySpec, known: dict[Any, BodyTemplate]) -> BodyTemplate:
        same = id(body.motion), id(body.colliders), id(body.triggers), body.options.sensor
        if template := known.get(same):
            return template
        solid = body.colliders and indices(body.colliders)
        sensor = body.triggers and indices(body.triggers)[::2]
        if (key := (id(body.motion), solid, sensor, body.options.sensor)) not in known:
            if body.motion:
                body.motion._recheck()  # an importer may have assigned to its fields
            collider = Collider(*solid) if solid else None
            trigger = Trigger(*sensor) if sensor else None
            known[key] = factory.template(body.motion, collider, trigger, body.options.sensor)
        known[same] = known[key]
        return known[key]

    bodies = spec.bodies
    colliders = sum([len(body.colliders) + len(body.triggers) for body in bodies])
    world._internals.bodies.reserve(len(bodies), colliders, sum([body.moves for body in bodies]))
    for first in range(0, len(bodies), _BATCH):
        batch, templates, known = bodies[first : first + _BATCH], [], dict[Any, BodyTemplate]()
        positions, orientations = unpack_poses([body.pose for body in batch])
        in_reach = checks.in_reach(positions).tolist()
        for body, is_in_reach in zip(batch, in_reach, strict=True):
            try:
                templates.append(template_of(body, known))
                if not is_in_reach:
                    checks.place("position", body.position)  # raises the error
            except FieldError as error:
                raise _input_error(spec, body, "motion", error) from None
        handles = [body.name for body in batch]
        world._internals.bodies.instantiate_each(templates, positions, orientations, handles)


def _add_joints(world: PhysicsWorld, spec: SceneSpec) -> None:
    settings: dict[tuple[int, int], tuple[RowSet, SolverParams]] = {}
    for each in spec.joints:
        frames, options = (each.frame_a, each.frame_b), each.options
        joint = new_joint(each.a, each.b, each.definition, frames, each.collide, options)
        try:
            joint._bind(world)
            if (key := (id(each.definition), id(options))) not in settings:
                settings[key] = starting_rows(joint, options), joint._solver_params()
            world._internals.joints.add_bound(world, joint, *settings[key])
        except FieldError as error:
            raise _input_error(spec, each, "joint", error) from None


def _add_couplings(world: PhysicsWorld, spec: SceneSpec) -> None:
    built = dict(zip([each.name for each in spec.joints], world.joint_constraints, strict=True))
    for each in spec.joints:
        for coupling in each.options.couplings:
            try:
                if coupling.leader not in built:
                    raise FieldError("leader", f"must name a joint, not {coupling.leader!r}")
                world.add_coupling(JointCoupling(
                    built[coupling.leader], built[each.name], coupling.ratio, coupling.offset))
            except FieldError as error:
                raise _input_error(spec, each, "joint", error) from None


def _input_error(
    spec: SceneSpec, item: BodySpec | JointSpec, part: str, error: FieldError
) -> InputError:
    """Makes the error for a value that a file may hold but the engine cannot."""
    pointer = spec.source.pointer(item, part, error.field)
    return InputError("invalid-value", str(error), pointer)
