# Shapes that are moved through a world by sweeping, without turning, a skin clear of everything.
from ..collision.convex cimport Axis, Memory, Placed
from ..dynamics.state cimport World
from ..maths.containers cimport Array
from ..maths.linear cimport V3


cdef struct Part:
    Placed placed  # relative to the mover's position
    int filter

cdef struct OneWay:
    int body
    V3 side  # from which it blocks

cdef struct Obstacle:  # a convex piece of the world, and one of the mover
    Placed placed, own
    int collider
    V3 side  # zero unless it is one-way
    Memory memory
    Axis axis  # towards the mover when that was at `measured_at`: a plane that bounds the gap
    V3 measured_at

cdef struct Mover:
    World* w
    V3 position
    double skin  # m
    bint meets_dynamic
    Array[Part] parts
    Array[int] skipped  # bodies
    Array[OneWay] one_way
    # What is within `room` of the way from `start` to `end`. A move makes many sweeps, and each
    # of them can then rule most obstacles out by the plane that the last one found.
    Array[Obstacle] obstacles
    V3 start, end
    double room  # negative to have them looked for again
    Array[int] found, stack

cdef struct Hit:
    int collider
    double fraction  # of the path
    V3 point, normal  # on the obstacle, and away from it


cdef void start_mover(Mover* m, World* w, V3 position, double skin) noexcept nogil
cdef bint meets(Mover* m, int collider, int filter) noexcept nogil  # the filter is its part's
# Makes `obstacles` hold at least all that come within `reach` of the mover along the path.
cdef void look_around(Mover* m, V3 path, double reach) noexcept nogil
# Whether the obstacle is within `reach` now. If so, its axis is exact.
cdef bint is_within(Mover* m, Obstacle* obstacle, double reach) noexcept nogil
# Moves along the path until something opposes it. Returns whether anything did.
cdef bint sweep(Mover* m, V3 path, Hit* hit) noexcept nogil
# Moves out of whatever cannot be pushed. Where there is no room, stays put and returns false.
cdef bint recover(Mover* m) noexcept nogil
