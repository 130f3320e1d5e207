"""Sets the entries of a world's tables of geometries, materials and collision filters.

Callers have checked their arguments. An `index` is that of an entry, or the next after the last.
"""
from ..base.containers cimport make_room
from ..dynamics.records cimport CombineRule, Filter, Material
from ..dynamics.world cimport World
from .engine cimport Engine
from .geometry cimport Geometry
from .guard cimport guard_module


def set_geometry(Engine engine, int index, Geometry geometry):
    """Replaces a geometry that nothing uses. None leaves its place empty."""
    engine.w.shapes[index] = NULL if geometry is None else &geometry.shape
    engine.geometries[index] = geometry


def set_material(Engine engine, int index, double static, double dynamic, double restitution,
                 int friction_combine, int restitution_combine):
    if index == engine.w.materials.size():
        make_room(&engine.w.materials, 1)
        engine.w.materials.emplace_back()
    engine.w.materials[index] = Material(static, dynamic, restitution,
                                         <CombineRule>friction_combine,
                                         <CombineRule>restitution_combine)


def drop_pair_frictions(Engine engine, int material):
    """Drops the pair frictions of a material that nothing uses, so no contact changes."""
    cdef World* w = &engine.w
    cdef int kept = 0
    for i in range(w.pair_frictions.size()):
        w.pair_frictions[kept] = w.pair_frictions[i]
        kept += w.pair_frictions[i].a != material and w.pair_frictions[i].b != material
    w.pair_frictions.resize(kept)


cdef void erase_lists(World* w, int index) noexcept:
    """Takes a filter's lists out of `w.systems`, and closes the gap."""
    cdef int first = w.filters[index].start[0], end = w.filters[index].start[3]
    cdef int count = end - first
    if count and end < w.systems.size():
        for i in range(end, w.systems.size()):
            w.systems[i - count] = w.systems[i]
        for i in range(w.filters.size()):
            for k in range(4 if w.filters[i].start[0] >= end else 0):
                w.filters[i].start[k] -= count
    w.systems.resize(w.systems.size() - count)
    for k in range(4):
        w.filters[index].start[k] = 0


def set_filter(Engine engine, int index, system_lists):
    """Sets a filter from three sorted lists: the systems it is in, meets only and never meets."""
    cdef World* w = &engine.w
    cdef int count = sum(map(len, system_lists))
    make_room(&w.systems, count)
    if index == w.filters.size():
        make_room(&w.filters, 1)
        w.filters.emplace_back()
    erase_lists(w, index)
    if not count:
        return
    cdef Filter* filter = &w.filters[index]
    filter.start[0] = w.systems.size()
    for k in range(3):
        for system in system_lists[k]:
            w.systems.push_back(<int>system)
        filter.start[k + 1] = w.systems.size()


def truncate_filters(Engine engine, int count):
    """Drops the filters after the first `count`."""
    while engine.w.filters.size() > count:
        erase_lists(&engine.w, engine.w.filters.size() - 1)
        engine.w.filters.pop_back()


guard_module(globals())
