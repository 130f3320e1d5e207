"""Converts between a joint and what a file can hold of it: a description, and `JointOptions`."""

from __future__ import annotations

from math import inf, pi

from .._interchange.frames import Frame
from .._util import checks
from ..model import Joint
from ..model.options import (
    ANGULAR_MOTOR,
    MOTOR,
    NO_JOINT_OPTIONS,
    SIX_AXIS,
    UNIVERSAL,
    JointOptions,
)
from .drives import drive_on, idle_drive, settings_of
from .interface import World
from .motors import AngularMotor, MotorJoint, heading_rows, motor_rows
from .resistance import with_resistance
from .rows import Coordinate, RowSet
from .sixaxis import SixAxisJoint, SolverParams
from .twoaxis import UniversalJoint, universal_rows

_FORMS = ((AngularMotor, ANGULAR_MOTOR), (MotorJoint, MOTOR), (UniversalJoint, UNIVERSAL))


class TunedJoint(SixAxisJoint):
    """A SixAxisJoint that also has a preset's stops, or its way of measuring angles."""

    stop_bounce = 0.0  # The restitution of its hard limits.
    stop_erp: float | None = None  # The fraction of an overshoot that a step removes.
    _form = SIX_AXIS
    _cosine = 0.0

    def _rows(self) -> RowSet:
        described = super()._rows()
        if self._form == SIX_AXIS:
            return described
        if self._form == UNIVERSAL:
            rows = universal_rows(self.joint, self._cosine)
        else:
            rows = (motor_rows if self._form == MOTOR else heading_rows)(self.joint)
        return rows._replace(fields=described.fields)

    def _solver_params(self) -> SolverParams:
        erp = None if self.stop_erp is None else checks.amount("stop_erp", self.stop_erp, 0, 1)
        bounce = checks.amount("stop_bounce", self.stop_bounce, 0, 1)
        return super()._solver_params()._replace(stop_bounce=bounce, stop_erp=erp)


def new_joint(
    a: int, b: int, description: Joint, frames: tuple[Frame, Frame], collide: bool,
    options: JointOptions,
) -> SixAxisJoint:
    """Makes a joint that has the options. Add it to a world with the rows of `starting_rows`."""
    if options is NO_JOINT_OPTIONS:
        return SixAxisJoint(a, b, description, *frames, collide)
    is_plain = (options.form, options.stopBounce, options.stopErp) == (SIX_AXIS, 0, None)
    joint = (SixAxisJoint if is_plain else TunedJoint)(a, b, description, *frames, collide)
    joint.break_force, joint.break_torque = options.breakForce, options.breakTorque
    joint.cfm, joint.friction = options.cfm, options.friction
    joint.passive_damping, joint.armature = options.passiveDamping, options.armature
    if options.erp is not None:
        joint.erp = options.erp
    for axis, force in enumerate(options.feedforward or ()):
        if force:
            drive = drive_on(joint.joint, axis) or idle_drive(axis)
            joint._adopt_drive(axis, settings_of(drive, force))
    if isinstance(joint, TunedJoint):
        joint.stop_bounce, joint.stop_erp = options.stopBounce, options.stopErp
        joint._form, joint._cosine = options.form, options.axisCosine
    return joint


def starting_rows(joint: SixAxisJoint, options: JointOptions) -> RowSet:
    """Returns a joint's rows, with its twists starting where the options say."""
    rows, angles = joint._rows(), options.startAngles
    if angles is None:
        return rows
    return rows.started_at(angles)


def describe_joint(world: World, joint: SixAxisJoint) -> tuple[Joint, JointOptions, bool]:
    """Returns the description and the options of a joint in a world, as they are simulated.

    The last value tells whether they give the same rows. A subclass may have rows of its own.
    """
    rows, params = world._internals.joints.applied_rows(joint), joint._solver_params()
    description = rows.description() or joint.joint
    form = next((name for kind, name in _FORMS if isinstance(joint, kind)), SIX_AXIS)
    options = JointOptions(
        breakForce=params.break_force, breakTorque=params.break_torque, erp=params.erp,
        cfm=params.cfm, stopBounce=params.stop_bounce, stopErp=params.stop_erp,
        friction=params.resistance.friction, passiveDamping=params.resistance.damping,
        armature=params.resistance.armature,
        feedforward=params.feedforward if any(params.feedforward) else None,
        form=getattr(joint, "_form", form), axisCosine=getattr(joint, "_cosine", 0.0))
    twin = new_joint(joint.a, joint.b, description, (joint.frame_a, joint.frame_b), False, options)
    twin_rows = with_resistance(twin._rows(), params.resistance).rows
    is_exact = [row[:-1] for row in twin_rows] == [row[:-1] for row in rows.rows]  # but `start`
    # A twist is first read within half a turn of its start, so only one further away must be told.
    angles = {axis: angle for axis, angle in world._internals.joints.twists(joint).items()
              if abs(angle) < inf}
    starts = {row.axis: row.start for row in twin_rows if row.coordinate == Coordinate.TWIST}
    if any(abs(angle - starts.get(axis, 0.0)) > 0.9 * pi for axis, angle in angles.items()):
        options = options.replaced(startAngles=[angles.get(axis, 0.0) for axis in range(3)])
    return description, options, is_exact
