"""Keeps pairs and manifolds in the order in which the step reads them.

Free lists scatter new records through memory, and a large pile then waits on cache misses. After a
sort, each stage reads memory from end to end.
"""
from ...base.containers cimport Array
from ..records cimport ACTIVE, DEAD, LastTouch, Manifold, Pair

cdef enum:
    # Up to so many active pairs fit in the cache in any order.
    MAX_UNSORTED_PAIRS = 4096
    # They are sorted when the new pairs and manifolds, times this, are as many as all pairs and
    # bodies.
    RESORT_RATIO = 2

ctypedef fused Record:
    Pair
    LastTouch
    Manifold


cdef void rearrange(Record* records, Array[int]* places) noexcept nogil:
    """Moves record i to `places[i]`, or drops it if that is -1.

    It follows the permutation's cycles in place, as a copy would double the memory.
    """
    cdef Array[char] taken
    cdef Record carried, displaced
    cdef int at
    taken.assign(places.size(), False)
    for start in range(places.size()):
        if taken[start] or places[0][start] < 0:
            continue
        at, carried, taken[start] = places[0][start], records[start], True
        while not taken[at] and places[0][at] >= 0:
            displaced, taken[at] = records[at], True
            records[at], carried, at = carried, displaced, places[0][at]
        records[at] = carried


cdef inline int group_of(World* w, Pair* pair) noexcept nogil:
    """Returns a pair's sort key: its collider b, with sleeping pairs after all active ones."""
    return pair.b + (0 if pair.flags & ACTIVE else w.colliders.size())


cdef int place_pairs(World* w, Array[int]* places) noexcept nogil:
    """Finds each live pair's new index by a counting sort, and returns how many there are.

    It also rewrites `w.active_pairs` for the new indices.
    """
    cdef Array[int] starts
    starts.assign(2 * w.colliders.size() + 1, 0)
    places.assign(w.pairs.size(), -1)
    for i in range(w.pairs.size()):
        if not w.pairs[i].flags & DEAD:
            starts[group_of(w, &w.pairs[i]) + 1] += 1
    for group in range(starts.size() - 1):
        starts[group + 1] += starts[group]
    w.active_pairs.resize(starts[w.colliders.size()])
    for i in range(w.active_pairs.size()):
        w.active_pairs[i] = i
    for i in range(w.pairs.size()):
        if not w.pairs[i].flags & DEAD:
            places[0][i] = starts[group_of(w, &w.pairs[i])]
            starts[group_of(w, &w.pairs[i])] += 1
    return starts.back()


cdef inline void renumber(int* index, Array[int]* places) noexcept nogil:
    if index[0] >= 0:
        index[0] = places[0][index[0]]


cdef void sort_manifolds_in_memory(World* w) noexcept nogil:
    cdef Array[int] places
    cdef int count = 0, at
    places.assign(w.manifolds.size(), -1)
    for i in range(w.pairs.size()):
        at = w.pairs[i].manifold
        if at >= 0:
            w.pairs[i].manifold = count
        while at >= 0:
            manifold = &w.manifolds[at]
            places[at], at, manifold.pair = count, manifold.next, i
            count += 1
            manifold.next = count if at >= 0 else -1
    rearrange(w.manifolds.data(), &places)
    w.manifolds.resize(count)
    w.manifold_free_list.clear()


cdef void sort_pairs_in_memory(World* w) noexcept nogil:
    cdef Array[int] places
    if (w.active_pairs.size() <= MAX_UNSORTED_PAIRS
            or RESORT_RATIO * w.unsorted_count < w.pairs.size() + w.bodies.size()):
        return
    cdef int count = place_pairs(w, &places)
    rearrange(w.pairs.data(), &places)
    if not w.last_touches.empty():
        w.last_touches.resize(w.pairs.size())
        rearrange(w.last_touches.data(), &places)
    w.pairs.resize(count)
    w.pair_free_list.clear()
    for i in range(count):
        for side in range(2):
            renumber(&w.pairs[i].next[side], &places)
            renumber(&w.pairs[i].previous[side], &places)
    for body in range(w.bodies.size()):
        renumber(&w.bodies[body].first_pair, &places)
    sort_manifolds_in_memory(w)
    w.unsorted_count = 0
