"""Drives the dynamic body that stands for a solid character in the solver.

Sweeps move the character. Its body is put where the character is before each step, with the
velocity and the force that it presses with. The solver then finds what that does to other bodies,
and what they do to it. Only the body's velocity is read back.
"""
from ..api.engine cimport Engine, as_tuple, as_vector
from ..api.guard cimport guard_module
from ..dynamics.changes cimport add_external_impulse
from ..dynamics.contacts.broadphase cimport find_pairs
from ..dynamics.contacts.materials cimport ALWAYS_MINIMUM
from ..dynamics.contacts.pairs cimport next_pair, other_body
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport DYNAMIC, PASS_THROUGH, TRIGGER, Body, CombineRule
from ..dynamics.world cimport World
from ..maths.linear cimport V3, cross, is_zero, length, widen, zero
from .body_access cimport is_debris, teleport_body

cdef const double IDLE_DISTANCE = 0.003  # m that an idle body may be from its character
cdef const double MAX_REACTION = 100  # m/s² that the feet may give a light body underfoot


def insist_on_minimum(Engine engine, int material, bint friction):
    """Gives a material's contacts the lesser restitution, and if asked the lesser friction."""
    engine.w.materials[material].restitution_combine = <CombineRule>ALWAYS_MINIMUM
    if friction:
        engine.w.materials[material].friction_combine = <CombineRule>ALWAYS_MINIMUM


def contacts(Engine engine, int index):
    """Returns a body's velocity, and each dynamic body that pressed on it in the last step.

    Each of those comes with the normal of the contact, which points at the body.
    """
    cdef World* w = engine.synced_world()
    cdef int at = w.bodies[index].first_pair if w.slot_of[index] >= 0 else -1, manifold
    pressing = []
    while at >= 0:
        pair = &w.pairs[at]
        manifold = pair.manifold if w.bodies[other_body(pair, index)].motion_type == DYNAMIC else -1
        while manifold >= 0:
            if w.manifolds[manifold].impulse > 0:
                pressing.append((other_body(pair, index), as_tuple(
                    widen(w.manifolds[manifold].normal) * (1 if pair.body[1] == index else -1))))
            manifold = w.manifolds[manifold].next
        at = next_pair(w, at, index)
    return as_tuple(w.bodies[index].velocity), sorted(pressing)


cdef void pass_through_debris(World* w, int index, double size, double mass) noexcept nogil:
    w.pool.check()
    find_pairs(w)
    cdef int at = w.bodies[index].first_pair
    while at >= 0:
        pair = &w.pairs[at]
        if not pair.flags & TRIGGER and is_debris(&w.bodies[other_body(pair, index)], size, mass):
            pair.flags |= PASS_THROUGH
        at = next_pair(w, at, index)


def drive(Engine engine, int index, position, velocity, bint idle, push, double weight, int ground,
          feet, double dt, tuple debris):
    """Puts a body at a position with a velocity, and loads it for the next step.

    `push` is a force on it, in N, whose opposite acts at `feet` on the dynamic body `ground`,
    unless that is -1. An `idle` body that is already in place is left alone, so that it can sleep.
    """
    cdef World* w = engine.synced_world()
    cdef Body* body = &w.bodies[index]
    cdef V3 impulse = as_vector(push) * dt
    cdef double excess
    if not (idle and length(body.position - as_vector(position)) < IDLE_DISTANCE):
        body.velocity, body.angular_velocity = as_vector(velocity), zero()
        teleport_body(w, index, as_vector(position))
    pass_through_debris(w, index, debris[0], debris[1])
    if ground >= 0 and not is_zero(impulse):
        excess = length(impulse) * w.bodies[ground].inverse_mass / (MAX_REACTION * dt)
        impulse = impulse * (1 / max(excess, 1))
        add_external_impulse(w, ground, -impulse,
                             cross(impulse, as_vector(feet) - w.bodies[ground].center))
        wake(w, ground)
    if weight or not is_zero(impulse):
        add_external_impulse(w, index, impulse - V3(0, weight * dt, 0), zero())


guard_module(globals())
