"""Greedy graph colouring, which finds the constraints that may be solved at the same time."""
from libc.string cimport memset

from ...base.containers cimport Array, Key, key_high, key_low, lowest_bit, make_key, sort_unique
from ...dynamics.records cimport MAX_MANIFOLD_POINTS
from ...dynamics.world cimport ConstraintRef, TreeJoint, coupled_mechanism, is_joint
from .partition cimport MAX_PARTITIONS, partition_batch

ctypedef unsigned long long Colors  # a bit for each colour

cdef enum:
    COLORS = 64
    # The colour of constraints that found no free one, on a body that touches very many: see
    # `add_overflow_stages`. Colours below it are for constraints between two dynamic bodies. Those
    # above it are for constraints to what cannot be pushed, which are solved last and so win.
    OVERFLOW = 47
    MAX_SECTIONS = MAX_PARTITIONS + 1
    MAX_KEYS = MAX_SECTIONS * COLORS * (1 + MAX_MANIFOLD_POINTS)

cdef const Colors BELOW_OVERFLOW = 0x7fffffffffffULL  # colours 0 to 46


cdef inline int take_color(World* w, ConstraintRef* constraint, Colors* used) noexcept nogil:
    """Returns the lowest colour that the constraint's dynamic bodies both lack, or OVERFLOW.

    Marks it in `used`, which is indexed by solver body.
    """
    cdef Colors* used_1 = used + w.body_slots[max(constraint.a, constraint.b)].solver_index
    cdef Colors* used_2 = used_1
    cdef Colors free = ~used_1[0] & ~BELOW_OVERFLOW << 1
    if min(constraint.a, constraint.b) >= 0:
        used_2 = used + w.body_slots[min(constraint.a, constraint.b)].solver_index
        free = ~(used_1[0] | used_2[0]) & BELOW_OVERFLOW
    if free == 0:
        return OVERFLOW
    used_1[0] |= free & -free
    used_2[0] |= free & -free
    return lowest_bit(free)


cdef void add_stage(Worker* worker, int first, int last, int width) noexcept nogil:
    """Cuts a range of independent constraints into bundles, as one stage.

    Joints share a bundle only if they have the same layout. They arrive sorted by it.
    """
    cdef int start = first
    cdef ConstraintRef* constraints = worker.colored.data()
    worker.stages.push_back(worker.bundle_starts.size())
    while start < last:
        worker.bundle_starts.push_back(start)
        end = min(start + width, last)
        while constraints[start].layout != constraints[end - 1].layout:
            end -= 1
        start = end


cdef void add_overflow_stages(World* w, Batch* batch, Worker* worker, int first, int last,
                              int width) noexcept nogil:
    """Splits the constraints of the overflow colour into as many stages as they need.

    Each gets the first stage after those that its bodies are in so far. Within a stage they are
    sorted by their number of points.
    """
    cdef Array[int] stages  # of each body
    cdef Array[Key] keys
    cdef Array[ConstraintRef] refs
    cdef int start = 0, stage
    stages.assign(batch.body_count, 0)
    for i in range(last - first):
        refs.push_back(worker.colored[first + i])
        stage_1 = &stages[w.body_slots[max(refs[i].a, refs[i].b)].solver_index]
        other_end = min(refs[i].a, refs[i].b)
        stage_2 = &stages[w.body_slots[other_end].solver_index] if other_end >= 0 else stage_1
        stage = stage_1[0] = stage_2[0] = max(stage_1[0], stage_2[0]) + 1
        keys.push_back(make_key(stage * MAX_MANIFOLD_POINTS + max(refs[i].point_count - 1, 0), i))
    sort_unique(&keys)
    for i in range(keys.size()):
        worker.colored[first + i] = refs[key_low(keys[i])]
    for end in range(1, keys.size() + 1):
        if end == keys.size() or (key_high(keys[end]) // MAX_MANIFOLD_POINTS
                                  != key_high(keys[start]) // MAX_MANIFOLD_POINTS):
            add_stage(worker, first + start, first + end, width)
            start = end


cdef inline TreeJoint* tree_joint_of(World* w, int constraint) noexcept nogil:
    """Returns a joint's place in its tree, or NULL for a contact or a joint that is in no tree."""
    if not is_joint(&w.constraints[constraint]):
        return NULL
    entry = &w.tree_joints[w.constraints[constraint].index]
    return entry if entry.topology >= 0 else NULL


cdef int list_coupled_joints(World* w, const int* members, int count,
                             Worker* worker) noexcept nogil:
    """Puts the joints of coupled mechanisms first, in no bundle, and returns their number.

    `members` must list them last.
    """
    cdef int first = count
    while (first > 0 and is_joint(&w.constraints[members[first - 1]])
           and coupled_mechanism(w, w.constraints[members[first - 1]].index) >= 0):
        first -= 1
    for i in range(first, count):
        worker.colored[i - first] = w.constraints[members[i]]
    return count - first


cdef int bundle_trees(World* w, const int* members, int count, int taken, int width,
                      Worker* worker) noexcept nogil:
    """Makes groups of up to `width` trees of one topology, with a bundle for each of their joints.

    They follow the first `taken` of `worker.colored`. Returns where they end. `members` must list
    the contacts first, then the trees one after another, then the other joints.
    """
    cdef int first = count, lanes
    while first > 0 and is_joint(&w.constraints[members[first - 1]]):
        first -= 1
    while first < count and tree_joint_of(w, members[first]):
        tree, lanes = tree_joint_of(w, members[first]), 0
        for at in range(first, min(first + width * tree.count, count)):
            if w.tree_joints[w.constraints[members[at]].index].topology != tree.topology:
                break
            lanes += (at - first) % tree.count == 0
        worker.tree_starts.push_back(worker.bundle_starts.size())
        for place in range(tree.count):
            worker.bundle_starts.push_back(taken)
            for lane in range(lanes):
                worker.colored[taken] = w.constraints[members[first + lane * tree.count + place]]
                taken += 1
        first += lanes * tree.count
    worker.tree_starts.push_back(worker.bundle_starts.size())
    return taken


cdef inline int sort_key(World* w, Batch* batch, ConstraintRef* constraint, int sections,
                         Colors* used) noexcept nogil:
    """Colours a constraint, and returns the key that puts it in the order of solving.

    Joints come before contacts. Each are sorted by section, then colour, and contacts then by their
    number of points. Of several sections, 0 has the constraints between two partitions.

    `used` has an array of colours, by solver body, for each of: contacts, joints, and if there are
    several sections, the contacts and the joints of section 0. Partitions have no body in common,
    so they share the first two.
    """
    cdef int section = 0, other_end = min(constraint.a, constraint.b)
    if sections > 1:
        section = 1 + w.body_slots[max(constraint.a, constraint.b)].partition
        if other_end >= 0 and 1 + w.body_slots[other_end].partition != section:
            section, used = 0, used + 2 * batch.body_count
    if is_joint(constraint):
        return section * COLORS + take_color(w, constraint, used + batch.body_count)
    return (sections * COLORS + constraint.point_count - 1
            + MAX_MANIFOLD_POINTS * (section * COLORS + take_color(w, constraint, used)))


cdef void add_section(World* w, Batch* batch, Worker* worker, int first, const int* ends,
                      int keys_per_color, int width) noexcept nogil:
    """Makes a stage of each colour of a section. `ends` starts at the section's first key."""
    worker.section_starts.push_back(worker.stages.size())
    cdef int color = 0, last
    while first < ends[COLORS * keys_per_color - 1]:
        last = ends[(color + 1) * keys_per_color - 1]
        if last > first and color == OVERFLOW:
            add_overflow_stages(w, batch, worker, first, last, width)
        elif last > first:
            add_stage(worker, first, last, width)
        first, color = last, color + 1


cdef void color_constraints(World* w, Batch* batch, int width, Worker* worker) noexcept nogil:
    cdef int ends[<int>MAX_KEYS + 1]
    cdef int* members = w.batch_constraints.data() + batch.first_constraint
    cdef int partitions = partition_batch(w, batch)
    cdef int sections = partitions + (partitions > 1), key, first
    cdef int keys = sections * COLORS * (1 + MAX_MANIFOLD_POINTS)
    memset(ends, 0, (keys + 1) * sizeof(int))
    worker.stages.clear()
    worker.bundle_starts.clear()
    worker.tree_starts.clear()
    worker.section_starts.clear()
    worker.colors_used.assign(2 * min(sections, 2) * batch.body_count, 0)
    worker.sort_keys.resize(batch.constraint_count)
    worker.colored.resize(batch.constraint_count)
    cdef int coupled = list_coupled_joints(w, members, batch.constraint_count, worker)
    cdef int count = batch.constraint_count - coupled
    first = ends[0] = bundle_trees(w, members, count, coupled, width, worker)
    # A counting sort, which is stable. It leaves in `ends` where each key's constraints end.
    for i in range(count):
        key = -1
        if not tree_joint_of(w, members[i]):
            key = sort_key(w, batch, &w.constraints[members[i]], sections,
                           worker.colors_used.data())
            ends[key + 1] += 1
        worker.sort_keys[i] = key
    for key in range(keys):
        ends[key + 1] += ends[key]
    for i in range(count):
        key = worker.sort_keys[i]
        if key >= 0:
            worker.colored[ends[key]] = w.constraints[members[i]]
            ends[key] += 1
    # Cut the joints' sections, and then the contacts', into stages and bundles.
    key = 0
    for section in range(2 * sections):
        keys_per_color = 1 if section < sections else <int>MAX_MANIFOLD_POINTS
        add_section(w, batch, worker, first, ends + key, keys_per_color, width)
        key += COLORS * keys_per_color
        first = ends[key - 1]
    worker.section_starts.push_back(worker.stages.size())
    worker.stages.push_back(worker.bundle_starts.size())
    worker.bundle_starts.push_back(batch.constraint_count)
