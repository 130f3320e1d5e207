from ..dynamics.state cimport Arena, Impact, Link, Worker, World


# Fills `worker.impacts` from the struck links, in the order that `resolve_impacts` needs. If any of
# them is crushing, lists each row's contacts too.
cdef void list_impacts(World* w, Worker* worker, Arena* arena) noexcept nogil


cdef inline bint is_pushable(Arena* arena, int row) noexcept nogil:
    return 0 <= row < arena.bodies


cdef inline bint is_cushion(World* w, Link* link) noexcept nogil:
    """A soft surface that does not bounce takes a blow as its spring does."""
    cdef int surface = w.manifolds[link.index].surface
    return (surface >= 0 and w.surfaces[surface].softness > 0
            and w.surfaces[surface].restitution == 0)


cdef inline Impact impact_on(World* w, Worker* worker, Arena* arena, int link) noexcept nogil:
    cdef Impact impact
    cdef int a = worker.links[link].a
    impact.manifold, impact.link = &w.manifolds[worker.links[link].index], link
    impact.a = arena.rows + a if a >= 0 else arena.ground
    impact.b = arena.rows + worker.links[link].b
    impact.threshold = impact.closing_acceleration = impact.impulse = impact.friction_impulse = 0
    impact.severity, impact.kicks = 0, -1
    return impact
