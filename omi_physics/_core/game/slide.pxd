# Sweeps that go on along what they meet: over floors, up steps, beside walls.
from ..maths.containers cimport Array
from ..maths.linear cimport V3
from .sweep cimport Mover


cdef enum Kind:
    FLOOR, WALL, CEILING

cdef struct Touch:
    int collider
    Kind kind
    V3 point, normal
    double distance  # m into the move
    double approach  # m/s

cdef struct Floor:
    int collider  # -1 for none
    V3 point
    V3 normal  # of the surface, also where a round foot rests on its edge

cdef struct Slide:
    V3 up  # zero makes everything a wall
    double floor_cosine  # of the steepest floor
    double step_height
    int most_slides
    bint may_perch  # whether it can be standing on an edge too steep for a floor, as after a step
    V3 velocity  # deflected as the motion is
    Floor floor
    double travelled
    Array[Touch] touches  # what blocked it, in order


cdef void start_slide(Slide* s, V3 up, double slope_degrees, double step_height,
                      int most_slides) noexcept nogil
cdef void slide(Mover* m, Slide* s, V3 motion) noexcept nogil
# Lowers the mover on to a floor within `depth`. If there is none it stays where it was.
cdef bint drop(Mover* m, Slide* s, double depth) noexcept nogil
