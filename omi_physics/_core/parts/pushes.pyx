"""Checks and applies an impulse, or a force for one step. `PhysicsWorld` documents the arguments.

`pending` is the `ForceAccumulator`'s: a force and then a torque, six numbers, by row.
"""
from omi_physics._util.checks import LARGEST, FieldError

from ..api.arguments cimport checked_bounded, checked_place
from ..api.engine cimport Engine
from ..api.guard cimport guard_module
from ..dynamics.bodies.forces cimport angular_response, free_axes
from ..dynamics.changes cimport velocity_changed
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport DYNAMIC, Body
from ..maths.linear cimport V3, Velocity, cross, length, rotate, vmul, zero
from ..solver.impact.rotor_impulses cimport share_with_rotors
from .body_rows cimport checked_row

cdef double largest = LARGEST

cdef struct Push:  # an impulse or a force on a body, in the world's axes
    int row
    V3 linear, angular  # the second is about the centre of mass


cdef Push push_at(Engine engine, i, field, vector, point, bint local) except *:
    """Returns the push of a vector that acts at `point`, or at the centre of mass if it is None."""
    cdef int row = checked_row(engine, i, "body")
    cdef V3 linear = checked_bounded(field, vector)
    cdef V3 arm = zero() if point is None else checked_place("point", point)
    engine.read_body(row)
    cdef Body* body = &engine.w.bodies[row]
    if point is not None:
        arm = rotate(body.orientation, arm - body.local_center) if local else arm - body.center
    if local:
        linear = rotate(body.orientation, linear)
    return Push(row, linear, cross(arm, linear))


cdef Push couple(Engine engine, i, field, vector, bint local) except *:
    """Returns the push of a vector that only turns the body."""
    cdef Push push = push_at(engine, i, field, vector, None, local)
    return Push(push.row, zero(), push.linear)


cdef int add_impulse(Engine engine, Push push) except -1:
    cdef Body* body = &engine.w.bodies[push.row]
    if body.motion_type != DYNAMIC:
        return 0
    cdef V3 velocity = body.velocity + vmul(push.linear, free_axes(body.locks)) * body.inverse_mass
    cdef V3 angular_velocity = body.angular_velocity + angular_response(body, push.angular)
    if not length(velocity) + length(angular_velocity) <= largest:
        raise FieldError("impulse", f"would give body {push.row} a speed of over {LARGEST:g}")
    if body.rotor_count:
        engine.read_columns()
        share_with_rotors(&engine.w, push.row, Velocity(velocity - body.velocity,
                                                        angular_velocity - body.angular_velocity))
        return 0
    body.velocity, body.angular_velocity = velocity, angular_velocity
    velocity_changed(&engine.w, push.row)
    wake(&engine.w, push.row)
    return 0


cdef int add_force(Engine engine, dict pending, Push push) except -1:
    cdef V3 force = zero(), torque = zero()
    if engine.w.bodies[push.row].motion_type != DYNAMIC:
        return 0
    row = <object>push.row
    earlier = pending.get(row)
    if earlier is not None:
        force.x, force.y, force.z, torque.x, torque.y, torque.z = earlier
    force, torque = force + push.linear, torque + push.angular
    pending[row] = force.x, force.y, force.z, torque.x, torque.y, torque.z
    wake(&engine.w, push.row)
    return 0


def apply_impulse(Engine engine, i, impulse, point, bint local):
    add_impulse(engine, push_at(engine, i, "impulse", impulse, point, local))


def apply_angular_impulse(Engine engine, i, impulse, bint local):
    add_impulse(engine, couple(engine, i, "impulse", impulse, local))


def apply_force(Engine engine, dict pending, i, force, point, bint local):
    add_force(engine, pending, push_at(engine, i, "force", force, point, local))


def apply_torque(Engine engine, dict pending, i, torque, bint local):
    add_force(engine, pending, couple(engine, i, "torque", torque, local))


guard_module(globals())
