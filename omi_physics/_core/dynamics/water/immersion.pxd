from ...base.containers cimport Array, Key
from ...collision.posed_shape cimport PosedShape
from ...maths.linear cimport V3, Quat
from ..world cimport World
from .clipping cimport Clipper
from .facets cimport Facet, HalfSpace
from .round_shapes cimport Displacement


cdef struct Basin:  # a convex region of water: a sea, or one shape of a pool's trigger
    int water  # in `World.waters`
    int first_plane, plane_count  # in `WaterState.planes`

cdef struct SavedBody:  # what water changes in a Body for the length of a step
    V3 force, torque, inverse_moments
    double inverse_mass

cdef struct WaterState:  # `World.water_scratch`
    V3 up
    Array[Basin] basins
    Array[HalfSpace] planes
    Array[Key] visits  # each body that may be in water, with each basin that it may be in; sorted
    Array[int] first_visits  # where each body's run of those begins, and an end mark
    Array[SavedBody] saved  # by run
    # By body: the surface of a compound in the body's frame, from when it first gets wet.
    Array[Array[Facet]] unions

# A body as it is cut up among the waters. All of it is in the frame of the body's principal axes,
# with the origin at its centre of mass. It is `Worker.water_scratch`.
cdef struct Immersion:
    int body
    V3 center  # these two place that frame in the world
    Quat orientation
    double lookahead  # s after the start of the step, at which the body and the water are taken
    V3 up
    bint revolved  # it is a single sphere, capsule or cylinder
    PosedShape posed  # the shape of a body that has only one
    bint whole  # no water has taken a part of it yet
    Array[Facet] dry  # the solid that no water has taken
    Array[Facet] wet  # the solid that the last basin took
    Array[Facet] spare
    Clipper clipper
    Displacement displaced  # of `wet`


# Starts an Immersion of a body, at the pose that its velocities give it after `lookahead` seconds.
cdef void begin_immersion(World* w, int body, double lookahead, Immersion* im) noexcept nogil
# Moves the part of `dry` that is in a basin to `wet`, and measures it. Returns whether there is
# any. For the `last` basin, `dry` is not kept.
cdef bint immerse(World* w, Basin* basin, bint last, Immersion* im) noexcept nogil
