"""Finds the regions that the waters fill, and the bodies that may be in them.

A pool finds its bodies through its trigger's pairs. A sea tests each awake body's bounding sphere.
"""
from libc.math cimport INFINITY

from ...base.containers cimport Array, key_high, make_key, sort_unique
from ...maths.linear cimport dot, is_zero, length, unit, unit_axis
from ..contacts.pairs cimport next_pair
from ..islands.sleep cimport wake
from ..records cimport DYNAMIC, TRIGGER, Body
from .facets cimport Facet, half_space
from .immersion cimport Basin, WaterState
from .surfaces cimport add_bounds

cdef const double PARALLEL_COSINE = 1 - 1e-12


cdef inline V3 up_of(World* w) noexcept nogil:
    return unit_axis(1) if is_zero(w.settings.gravity) else -unit(w.settings.gravity)


cdef inline bint may_reach_sea(World* w, Body* body, V3 up, double level) noexcept nogil:
    return body.motion_type == DYNAMIC and body.first_collider >= 0 and (
        dot(body.center, up) - body.outer_radius - length(body.velocity) * w.clock.dt <= level)


cdef void add_basin(World* w, WaterState* state, int index, int collider) noexcept nogil:
    """Adds the part of a water that is in one of its trigger's colliders, or with -1 the sea."""
    cdef Water* water = &w.waters[index]
    cdef int first = state.planes.size(), kept = first
    cdef double level = water.level
    if collider >= 0:
        level += dot(w.bodies[water.body].position, state.up)
        add_bounds(&w.colliders[collider].posed, &state.planes)
    # The level and a level top are merged, so that only one plane cuts a body that floats.
    for p in range(first, state.planes.size()):
        if dot(state.planes[p].normal, state.up) > PARALLEL_COSINE:
            level = min(level, state.planes[p].offset + dot(
                state.up - state.planes[p].normal, w.colliders[collider].posed.position))
        else:
            state.planes[kept] = state.planes[p]
            kept += 1
    state.planes.resize(kept)
    if level < INFINITY:
        state.planes.push_back(half_space(state.up, level))
    state.basins.push_back(Basin(index, first, state.planes.size() - first))


cdef void visit_sea(World* w, WaterState* state, Water* sea) noexcept nogil:
    for slot in range(w.awake.size()):
        if may_reach_sea(w, &w.bodies[w.awake[slot]], state.up, sea.level):
            state.visits.push_back(make_key(w.awake[slot], state.basins.size()))


cdef void visit_pool(World* w, WaterState* state, int collider) noexcept nogil:
    cdef int trigger = w.colliders[collider].body, index = w.bodies[trigger].first_pair
    while index >= 0:
        pair = &w.pairs[index]
        if (pair.a == collider and w.slot_of[pair.body[1]] >= 0
                and w.bodies[pair.body[1]].motion_type == DYNAMIC):
            state.visits.push_back(make_key(pair.body[1], state.basins.size()))
        index = next_pair(w, index, trigger)


cdef WaterState* find_basins(World* w, bint visited) noexcept nogil:
    """Makes the basins: all of them, or only those that are `visited`, with their visits."""
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    state.up = up_of(w)
    state.basins.clear()
    state.planes.clear()
    state.visits.clear()
    if state.unions.size() < w.bodies.size():
        state.unions.resize(w.bodies.size())
    for i in range(w.waters.size()):
        if w.waters[i].body < 0:
            if visited:
                visit_sea(w, state, &w.waters[i])
            add_basin(w, state, i, -1)
            continue
        c = w.bodies[w.waters[i].body].first_collider
        while c >= 0:
            if w.colliders[c].trigger:
                before = state.visits.size()
                if visited:
                    visit_pool(w, state, c)
                if not visited or state.visits.size() > before:
                    add_basin(w, state, i, c)
            c = w.colliders[c].next
    return state


cdef void find_all_basins(World* w) noexcept nogil:
    find_basins(w, False)


cdef void find_visits(World* w) noexcept nogil:
    cdef WaterState* state = find_basins(w, True)
    sort_unique(&state.visits)
    state.first_visits.clear()
    for i in range(state.visits.size()):
        if i == 0 or key_high(state.visits[i]) != key_high(state.visits[i - 1]):
            state.first_visits.push_back(i)
    state.first_visits.push_back(state.visits.size())


cdef void wake_in_water(World* w, Water* water) noexcept nogil:
    cdef V3 up = up_of(w)
    if water.body < 0:
        for body in range(w.bodies.size()):
            if w.bodies[body].alive and may_reach_sea(w, &w.bodies[body], up, water.level):
                wake(w, body)
        return
    cdef int index = w.bodies[water.body].first_pair
    while index >= 0:
        pair = &w.pairs[index]
        if pair.flags & TRIGGER and w.bodies[pair.body[1]].motion_type == DYNAMIC and (
                pair.body[0] == water.body):
            wake(w, pair.body[1])
        index = next_pair(w, index, water.body)


cdef bint update_water(World* w, Water* water) noexcept nogil:
    cdef bint changed = water.changed
    if water.body >= 0:
        trigger = &w.bodies[water.body]
        changed |= not (is_zero(trigger.position - water.position)
                        and is_zero(trigger.orientation.v - water.orientation.v))
        water.position, water.orientation = trigger.position, trigger.orientation
    water.changed = False
    return changed


cdef void wake_in_changed_waters(World* w) noexcept nogil:
    for i in range(w.waters.size()):
        if update_water(w, &w.waters[i]):
            wake_in_water(w, &w.waters[i])


cdef void colliders_changed(World* w, int body, bint trigger) noexcept nogil:
    cdef Array[Facet] nothing
    if w.waters.empty():
        return
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    if body < state.unions.size():
        state.unions[body].swap(nothing)
    for i in range(w.waters.size() if trigger else 0):
        w.waters[i].changed |= w.waters[i].body == body


cdef void forget_surfaces(World* w) noexcept nogil:
    w.water_scratch.get[WaterState]().unions.clear()
