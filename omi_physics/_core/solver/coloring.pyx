from libc.string cimport memset

from ..dynamics.state cimport CONTACT_KINDS, ConstraintRef
from ..maths.containers cimport lowest_bit

ctypedef unsigned long long Colors

cdef enum:
    COLORS = 64
    # Constraints that found no free colour, on a body that touches very many: solved one at a time.
    OVERFLOW = 47
    # The colours above that are for constraints to what cannot be pushed. Solved last, those win.
    KEYS = COLORS + COLORS * CONTACT_KINDS

cdef const Colors BELOW_OVERFLOW = 0x7fffffffffffULL


cdef inline int take_color(World* w, ConstraintRef* constraint, Colors* used) noexcept nogil:
    cdef Colors* one = used + w.body_slots[max(constraint.a, constraint.b)].row
    cdef Colors* two = one
    cdef Colors free = ~one[0] & ~BELOW_OVERFLOW << 1
    if min(constraint.a, constraint.b) >= 0:
        two = used + w.body_slots[min(constraint.a, constraint.b)].row
        free = ~(one[0] | two[0]) & BELOW_OVERFLOW
    if free == 0:
        return OVERFLOW
    one[0] |= free & -free
    two[0] |= free & -free
    return lowest_bit(free)


cdef void cut(Worker* worker, int first, int last, int width, bint alone) noexcept nogil:
    """Joints share a bundle only if their rows are alike."""
    cdef int start = first
    cdef ConstraintRef* constraints = worker.constraints.data()
    while start < last:
        if alone or start == first:
            worker.stages.push_back(worker.bundle_starts.size())
        worker.bundle_starts.push_back(start)
        end = min(start + (1 if alone else width), last)
        while CONTACT_KINDS <= constraints[start].kind != constraints[end - 1].kind:
            end -= 1
        start = end


cdef void color_constraints(World* w, Batch* batch, int width, Worker* worker) noexcept nogil:
    cdef int ends[<int>KEYS + 1]
    cdef int* members = w.batch_constraints.data() + batch.first_constraint
    cdef int key, first = 0
    memset(ends, 0, sizeof(ends))
    worker.colors_used.assign(2 * batch.bodies, 0)
    worker.sort_keys.resize(batch.constraints)
    worker.constraints.resize(batch.constraints)
    for i in range(batch.constraints):
        constraint = &w.constraints[members[i]]
        if constraint.kind >= CONTACT_KINDS:
            key = take_color(w, constraint, worker.colors_used.data() + batch.bodies)
        else:  # by the number of points too, so that few lanes wait on points they don't have
            key = (COLORS + take_color(w, constraint, worker.colors_used.data()) * CONTACT_KINDS
                   + constraint.kind)
        worker.sort_keys[i] = key
        ends[key + 1] += 1
    for key in range(<int>KEYS):
        ends[key + 1] += ends[key]
    for i in range(batch.constraints):
        worker.constraints[ends[worker.sort_keys[i]]] = w.constraints[members[i]]
        ends[worker.sort_keys[i]] += 1
    worker.stages.clear()
    worker.bundle_starts.clear()
    for color in range(2 * COLORS):
        key = color if color < COLORS else COLORS + (color - COLORS + 1) * CONTACT_KINDS - 1
        if ends[key] > first:
            cut(worker, first, ends[key], width, color % COLORS == OVERFLOW)
            first = ends[key]
    worker.stages.push_back(worker.bundle_starts.size())
    worker.bundle_starts.push_back(batch.constraints)
