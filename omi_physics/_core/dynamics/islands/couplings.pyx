"""Finds the mechanisms that couplings tie together, and makes one island of each.

A coupled mechanism is a set of dynamic bodies that joints and at least one coupling connect. It
wakes and sleeps as a whole. A coupling acts while both of its joints are alive and one of them has
a dynamic body. It is solved with the follower if that has one, and otherwise with the leader.
"""
from ...base.containers cimport Array, find_root, key_high, key_low, make_key, sort_unique
from ..records cimport Coupling
from ..world cimport JointLink


cdef inline bint unite(int* parents, int a, int b) noexcept nogil:
    """Joins two sets of a union-find under the lower root. Returns False if they were one."""
    a, b = find_root(parents, a), find_root(parents, b)
    parents[max(a, b)] = min(a, b)
    return a != b


cdef inline void start_sets(Array[int]* parents, int count) noexcept nogil:
    parents.resize(count)
    for i in range(count):
        parents[0][i] = i


cdef int joint_solved_with(World* w, Coupling* coupling) noexcept nogil:
    """Returns the joint that a coupling is solved with, or -1 if it does not act."""
    if coupling.alive and w.joints[coupling.joint[0]].alive and w.joints[coupling.joint[1]].alive:
        for side in range(1, -1, -1):
            if dynamic_end(w, coupling.joint[side]) >= 0:
                return coupling.joint[side]
    return -1


cdef void find_loops(World* w) noexcept nogil:
    """Marks the couplings that close a loop. All joints with no dynamic body count as one."""
    cdef Array[int] parents
    cdef int ends[2]
    start_sets(&parents, w.joints.size() + 1)
    for i in range(w.coupling_order.size()):
        coupling = &w.couplings[w.coupling_order[i]]
        for side in range(2):
            ends[side] = coupling.joint[side]
            if dynamic_end(w, ends[side]) < 0:
                ends[side] = w.joints.size()
        if not unite(parents.data(), ends[0], ends[1]):
            w.joint_links[joint_solved_with(w, coupling)].closes_loop = True


cdef void number_mechanisms(World* w) noexcept nogil:
    """Gives the joints of each coupled mechanism the index of its lowest body."""
    cdef Array[int] parents
    cdef Array[char] is_coupled  # by root
    cdef int a, b
    start_sets(&parents, w.bodies.size())
    for j in range(w.joints.size()):
        a, b = w.joints[j].body[0], w.joints[j].body[1]
        if (w.joints[j].alive and w.joints[j].row_count and min(a, b) >= 0
                and w.bodies[a].motion_type == DYNAMIC and w.bodies[b].motion_type == DYNAMIC):
            unite(parents.data(), a, b)
    for i in range(w.coupling_order.size()):
        coupling = &w.couplings[w.coupling_order[i]]
        a, b = dynamic_end(w, coupling.joint[0]), dynamic_end(w, coupling.joint[1])
        if min(a, b) >= 0:
            unite(parents.data(), a, b)
    is_coupled.assign(w.bodies.size(), False)
    for j in range(w.joints.size()):
        if w.joint_links[j].coupling_count:
            is_coupled[find_root(parents.data(), dynamic_end(w, j))] = True
    for j in range(w.joints.size()):
        a = dynamic_end(w, j) if w.joints[j].alive else -1
        if a >= 0 and is_coupled[find_root(parents.data(), a)]:
            w.joint_links[j].mechanism = find_root(parents.data(), a)


cdef void link_couplings(World* w) noexcept nogil:
    w.keys.clear()
    w.coupling_order.clear()
    w.joint_links.clear()
    for c in range(w.couplings.size()):
        joint = joint_solved_with(w, &w.couplings[c])
        if joint >= 0:
            w.keys.push_back(make_key(joint, c))
    if w.keys.empty():
        return
    sort_unique(&w.keys)
    w.joint_links.assign(w.joints.size(), JointLink(-1, 0, 0, False, 0))
    for i in range(w.keys.size()):
        link = &w.joint_links[key_high(w.keys[i])]
        link.first_coupling = i - link.coupling_count
        link.coupling_count += 1
        w.coupling_order.push_back(key_low(w.keys[i]))
    find_loops(w)
    number_mechanisms(w)


cdef void join_coupled_bodies(World* w) noexcept nogil:
    for i in range(w.coupling_order.size()):
        coupling = &w.couplings[w.coupling_order[i]]
        a, b = dynamic_end(w, coupling.joint[0]), dynamic_end(w, coupling.joint[1])
        if min(a, b) >= 0 and w.slot_of[a] >= 0:
            unite(w.union_parents.data(), w.slot_of[a], w.slot_of[b])
