# What all the wide kernels share: the parameters of a batch, and bodies' rows in lanes.
from ..dynamics.state cimport SolverBody
from ..maths.lanes cimport (LANES, W3, Octet, Symmetric, WQuat, gather, lane, octet, scatter,
                            set_lane, splat, wquat)
from ..maths.linear cimport V3, Quat


cdef enum:  # offsets into a SolverBody, in floats
    VELOCITY = 0
    TRAVEL = 8
    ROTATION = 16
    MASS = 24
    FREE = 32
    LINEAR_MASS = 40

# A stiff spring as a constraint (Catto 2024), for a row of mass m, speed v and error C:
#     Δλ = −mass_scale·m·(v + bias_rate·C) − impulse_scale·λ
cdef struct Softness:
    float bias_rate, mass_scale, impulse_scale

cdef struct SubstepParams:
    float h, per_h, dt
    # A symmetric sub-step applies half of its forces before the bodies move, and half after.
    bint symmetric
    float kick, per_kick  # s for which forces act at once, and so what an impulse is a force times
    int bodies  # rows that can be pushed
    bint turns_inertia
    Softness contact, fixed_contact, joint
    float push_out  # m/s, at most
    float lasting_share  # of the way from a lasting load to the present one, in a step
    float least_core  # m, of the thinnest body of the batch
    SolverBody* rows
    SolverBody* ground  # read in place of whatever does not move
    SolverBody* sink  # written in its place, and by spare lanes
    void* blank  # a manifold of zeros, for spare lanes

cdef struct Side:  # one end of a bundle of constraints
    float* source[<int>LANES]
    float* target[<int>LANES]


cdef inline Softness softness(double stiffness, double damping, double h) noexcept nogil:
    """`stiffness` is the angular frequency times the sub-step, and `damping` the damping ratio."""
    cdef double a = 2 * damping + stiffness, impulse_scale = 1 / (1 + stiffness * a)
    return Softness(stiffness / (h * a), 1 - impulse_scale, impulse_scale)


cdef inline void set_side(Side* side, int i, int row, const SubstepParams* params) noexcept nogil:
    side.source[i] = <float*>(params.rows + row if row >= 0 else params.ground)
    side.target[i] = <float*>(params.rows + row if row >= 0 else params.sink)


cdef inline void put_velocities(Side* side, W3 velocity, W3 spin) noexcept nogil:
    scatter(side.target, VELOCITY, octet(velocity, spin, splat(0), splat(0)))


cdef inline void get_inertia(Side* side, Symmetric* inverse_inertia) noexcept nogil:
    cdef Octet mass = gather(side.source, MASS)
    inverse_inertia.diagonal, inverse_inertia.mixed = mass.a, mass.b


cdef inline W3 get_mass(Side* side, Symmetric* inverse_inertia) noexcept nogil:
    get_inertia(side, inverse_inertia)
    return gather(side.source, LINEAR_MASS).a


cdef inline WQuat get_rotation(float** rows) noexcept nogil:
    cdef Octet rotation = gather(rows, ROTATION)
    return wquat(rotation.a, rotation.b.x)


cdef inline void set_vector(W3* lanes, int i, V3 value) noexcept nogil:
    set_lane(&lanes.x, i, value.x)
    set_lane(&lanes.y, i, value.y)
    set_lane(&lanes.z, i, value.z)


cdef inline V3 vector_at(W3* lanes, int i) noexcept nogil:
    return V3(lane(lanes.x, i), lane(lanes.y, i), lane(lanes.z, i))


cdef inline void set_quat(WQuat* lanes, int i, Quat value) noexcept nogil:
    set_vector(&lanes.v, i, value.v)
    set_lane(&lanes.w, i, value.w)
