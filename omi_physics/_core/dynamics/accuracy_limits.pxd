# Keeps `World.accuracy_limits` bounded, and in an order that does not depend on the threads.
from libcpp cimport bool
from libcpp.algorithm cimport sort

from .records cimport AccuracyLimit
from .world cimport World

cdef enum:
    MAX_LIMITS_OF_REMOVED_BODIES = 256


cdef inline bool is_older(const AccuracyLimit& a, const AccuracyLimit& b) noexcept nogil:
    if a.last_step != b.last_step:
        return a.last_step < b.last_step
    if a.body != b.body:
        return a.body < b.body
    return a.generation < b.generation if a.generation != b.generation else a.cause < b.cause


cdef inline bint is_of_removed_body(World* w, const AccuracyLimit* limit) noexcept nogil:
    return limit.generation != w.bodies[limit.body].generation


cdef inline void link_accuracy_limits(World* w) noexcept nogil:
    """Rebuilds each body's list of its accuracy limits, after they have moved in the array."""
    for i in range(w.accuracy_limits.size()):
        w.accuracy_limits[i].next = w.bodies[w.accuracy_limits[i].body].first_accuracy_limit = 0
    for i in range(w.accuracy_limits.size()):
        limit = &w.accuracy_limits[i]
        if not is_of_removed_body(w, limit):
            limit.next = w.bodies[limit.body].first_accuracy_limit
            w.bodies[limit.body].first_accuracy_limit = i + 1


cdef inline void sort_accuracy_limits(World* w) noexcept nogil:
    sort(w.accuracy_limits.data(), w.accuracy_limits.data() + w.accuracy_limits.size(), is_older)
    link_accuracy_limits(w)


cdef inline void drop_old_accuracy_limits(World* w) noexcept nogil:
    """Drops all but the latest of the accuracy limits of removed bodies."""
    cdef int count, oldest
    while True:
        count, oldest = 0, -1
        for i in range(w.accuracy_limits.size()):
            if is_of_removed_body(w, &w.accuracy_limits[i]):
                count += 1
                if oldest < 0 or is_older(w.accuracy_limits[i], w.accuracy_limits[oldest]):
                    oldest = i
        if count <= MAX_LIMITS_OF_REMOVED_BODIES:
            break
        w.accuracy_limits[oldest] = w.accuracy_limits.back()
        w.accuracy_limits.pop_back()
    link_accuracy_limits(w)
