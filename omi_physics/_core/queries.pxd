from .dynamics.motion cimport acceleration_of
from .dynamics.records cimport DYNAMIC
from .dynamics.state cimport World
from .maths.linear cimport V3, dot


cdef inline double fall_between(World* w, int a, int b, V3 normal) noexcept nogil:
    """m/s that a step of gravity and forces adds to the closing of two bodies."""
    cdef double closing = 0
    if w.bodies[a].mode == DYNAMIC:
        closing += dot(acceleration_of(w, &w.bodies[a]), normal)
    if w.bodies[b].mode == DYNAMIC:
        closing -= dot(acceleration_of(w, &w.bodies[b]), normal)
    return max(closing, 0) * w.clock.dt


cdef inline double reduced_mass(World* w, int a, int b) noexcept nogil:
    """0 for two bodies that cannot be pushed."""
    cdef double inverse = (w.bodies[a].inverse_mass * (w.bodies[a].mode == DYNAMIC)
                           + w.bodies[b].inverse_mass * (w.bodies[b].mode == DYNAMIC))
    return 1 / inverse if inverse > 0 else 0
