# Copies the soft step's solver bodies into the bodies of a ConstraintSystem.
from libc.math cimport sqrt

from ...dynamics.records cimport Body
from ...dynamics.world cimport SolverBody
from ...maths.linear cimport V3, Quat, compose, normalized, quat, rotation_matrix, widen
from ..direct.system cimport Pose, RigidBody, cholesky_factor


cdef inline Quat rotation_of(SolverBody* body) noexcept nogil:
    """Returns the body's rotation since the start of the step."""
    return quat(widen(body.delta_rotation), body.delta_rotation[3])


cdef inline void copy_pose(RigidBody* body, SolverBody* source, Body* start) noexcept nogil:
    """Sets the pose to that of `source`, which is relative to the body's state at `start`."""
    body.pose = Pose(start.center + widen(source.delta_position),
                     normalized(compose(rotation_of(source), start.orientation)))
    body.rotation = rotation_matrix(body.pose.orientation)


cdef inline void copy_mass_factors(RigidBody* body, SolverBody* source) noexcept nogil:
    body.linear_factor = V3(sqrt(<double>source.inverse_mass[0]),
                            sqrt(<double>source.inverse_mass[1]),
                            sqrt(<double>source.inverse_mass[2]))
    body.angular_factor = cholesky_factor(source.inverse_inertia)
