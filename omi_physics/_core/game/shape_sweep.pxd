# Shape casts and depenetration for a mover: a set of shapes that is moved through the world by
# sweeping, outside the solver. A mover never rotates, and keeps a gap, its skin, from what it
# meets.
from ..base.containers cimport Array
from ..collision.posed_shape cimport PosedShape, SeparatingAxis, SimplexCache
from ..dynamics.world cimport World
from ..maths.linear cimport V3


cdef struct MoverPart:  # one shape of a mover
    PosedShape posed  # relative to the mover's position
    int filter  # its collision filter, or -1

cdef struct OneWay:  # a one-way platform
    int body
    V3 side  # the direction, from the body, of the side from which it blocks

cdef struct Obstacle:  # a convex shape or triangle of the world, paired with one of the mover
    # The first in the world, the second relative to the mover's position.
    PosedShape posed, mover_shape
    int collider
    V3 side  # as in OneWay; zero if it blocks from every side
    SimplexCache cache
    # The separating axis towards the mover when that was at `measured_at`. It gives a lower bound
    # on the gap at any other position.
    SeparatingAxis axis
    V3 measured_at

cdef struct Mover:
    World* w
    V3 position
    double skin  # m
    bint hits_dynamic  # whether dynamic bodies block it
    double debris_size, debris_mass  # m and kg: a body that is under both does not
    Array[MoverPart] parts
    Array[int] skipped  # bodies that it passes through
    Array[OneWay] one_way
    # A cache of what is within `search_radius` of the path from `start` to `end`. A move makes many
    # sweeps, and each can rule most obstacles out by the axis that the last one found.
    Array[Obstacle] obstacles
    V3 start, end
    double search_radius  # m; negative to have the obstacles collected again
    Array[int] found, stack  # scratch; `found` holds the colliders of the last BVH query

cdef struct SweepHit:
    int collider
    double fraction  # of the path
    V3 point, normal  # on the obstacle, and away from it


cdef void init_mover(Mover* m, World* w, V3 position, double skin) noexcept nogil
# Whether a collider blocks a part of the mover that has the collision filter `filter`.
cdef bint collides_with(Mover* m, int collider, int filter) noexcept nogil
# Makes `obstacles` hold at least all that come within `distance` of the mover along the path.
cdef void collect_obstacles(Mover* m, V3 path, double distance) noexcept nogil
# Whether the obstacle blocks the mover and is within `distance` of it. If so, its axis is exact.
cdef bint is_within(Mover* m, Obstacle* obstacle, double distance) noexcept nogil
# Moves along the path until an obstacle that it approaches is a skin away. Returns whether one
# stopped it. `hit.fraction` is 1 if none did.
cdef bint sweep_mover(Mover* m, V3 path, SweepHit* hit) noexcept nogil
# Pushes the mover a skin clear of static and kinematic bodies. If there is no room, it stays where
# it was and the result is false.
cdef bint depenetrate(Mover* m) noexcept nogil
