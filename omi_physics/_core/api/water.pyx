"""Sets a world's waters, and tells what is in them. Callers have checked their arguments.

`body` is the index of a pool's trigger, or -1 for the sea.
"""
from libc.math cimport INFINITY
from libc.string cimport memset

from ..base.containers cimport make_room
from ..dynamics.records cimport Water
from ..dynamics.water.basins cimport (find_all_basins, flow_at, forget_surfaces, update_water,
                                      wake_in_water)
from ..dynamics.water.immersion cimport Immersion, WaterState, begin_immersion, immerse
from ..dynamics.world cimport World
from ..maths.linear cimport V3, dot, rotate, zero
from .engine cimport Engine, as_tuple, as_vector
from .guard cimport guard_module


def set_water(Engine engine, int body, water):
    """Gives a trigger or the sea a `model.Water`, or with None takes it away."""
    cdef World* w = engine.synced_world()
    cdef Water record
    cdef int kept = 0, at
    make_room(&w.waters, 1)
    for i in range(w.waters.size()):
        if w.waters[i].body == body:
            wake_in_water(w, &w.waters[i])
        else:
            w.waters[kept] = w.waters[i]
            kept += 1
    w.waters.resize(kept)
    if water is None:
        if w.waters.empty():  # edits are not followed while there is no water
            forget_surfaces(w)
        return
    memset(&record, 0, sizeof(record))
    record.body, record.changed, record.current = body, True, as_vector(water.current)
    record.level = water.level if water.level is not None else 0 if body < 0 else INFINITY
    record.density, record.drag = water.density, water.drag
    record.linear_drag, record.damping = water.linearDrag, water.damping
    # Pools go by their trigger's index. As an unsigned number, the sea's -1 comes last.
    w.waters.push_back(record)
    at = kept
    while at > 0 and <unsigned>w.waters[at - 1].body > <unsigned>body:
        w.waters[at] = w.waters[at - 1]
        at -= 1
    w.waters[at] = record


def settle(Engine engine):
    """Takes the bodies to be at rest in the waters as they are, so that none is woken for them."""
    for i in range(engine.w.waters.size()):
        update_water(&engine.w, &engine.w.waters[i])


def displacement(Engine engine, int index):
    """Returns the volume of a body that is under water, and its centroid or None."""
    cdef World* w = engine.synced_world()
    cdef Immersion im
    cdef double volume = 0
    cdef V3 moment = zero()
    if w.waters.empty():
        return 0.0, None
    find_all_basins(w)
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    begin_immersion(w, index, 0, &im)
    for i in range(state.basins.size()):
        if immerse(w, &state.basins[i], False, &im) and w.waters[state.basins[i].water].density:
            volume, moment = volume + im.displaced.volume, moment + im.displaced.moment
    if volume <= 0:
        return 0.0, None
    return volume, as_tuple(im.center + rotate(im.orientation, moment * (1 / volume)))


def water_at(Engine engine, point):
    """Returns the `body`, the depth and the velocity of the water at a point, or else None."""
    cdef World* w = engine.synced_world()
    cdef V3 at = as_vector(point)
    cdef double depth, inside, rising
    find_all_basins(w)
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    for i in range(state.basins.size()):
        basin, depth = &state.basins[i], INFINITY
        for p in range(basin.first_plane, basin.first_plane + basin.plane_count):
            inside = state.planes[p].offset - dot(state.planes[p].normal, at)
            rising = dot(state.planes[p].normal, state.up)
            if inside < 0:
                break
            if rising > 0:
                depth = min(depth, inside / rising)
        else:
            water = &w.waters[basin.water]
            return (water.body, depth, as_tuple(flow_at(w, water, at))) if water.density else None
    return None


guard_module(globals())
