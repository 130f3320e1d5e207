"""Finds the mechanisms that joints make of dynamic bodies, and the order in which to solve them.

A mechanism is a connected set of joints and dynamic bodies. It is a tree if its dynamic bodies form
no loop among themselves. Each joint to the world, or to a body that is not dynamic, counts as a
leaf, so a bridge between two banks is a tree too. The soft step solves a tree exactly, and trees of
one topology side by side in SIMD lanes. A mechanism with a coupling (couplings.pyx) is no tree, and
its joints come last. This runs only after joints have changed.
"""
from ...base.containers cimport Array, Key, key_high, key_low, make_key, sort_unique
from ..records cimport DYNAMIC
from ..world cimport OrderedJoint, TreeJoint, coupled_mechanism
from .couplings cimport link_couplings

cdef struct GraphSearch:
    Array[int] order  # joints, mechanism by mechanism, as they were found
    Array[char] joint_seen, body_seen
    # Sort keys: (hash of topology, start in `order`) for each tree, and (layout, joint) for each
    # joint of a mechanism with a loop, or (mechanism, joint) if that has a coupling.
    Array[Key] trees, others, coupled


cdef inline bint is_dynamic(World* w, int body) noexcept nogil:
    return body >= 0 and w.bodies[body].motion_type == DYNAMIC


cdef inline bint is_solved(World* w, int joint) noexcept nogil:
    """Returns whether a joint is alive, has rows and has a dynamic body."""
    return w.joints[joint].alive and w.joints[joint].row_count and (
        is_dynamic(w, w.joints[joint].body[0]) or is_dynamic(w, w.joints[joint].body[1]))


cdef void list_body_joints(World* w) noexcept nogil:
    """Fills each body's list with the indices of its joints, in ascending order."""
    w.keys.clear()
    for j in range(w.joints.size()):
        for side in range(2 if is_solved(w, j) else 0):
            if w.joints[j].body[side] >= 0:
                w.keys.push_back(make_key(w.joints[j].body[side], j))
    sort_unique(&w.keys)
    w.first_joint.clear()
    w.body_joints.clear()
    for i in range(w.keys.size()):
        while w.first_joint.size() <= key_high(w.keys[i]):
            w.first_joint.push_back(i)
        w.body_joints.push_back(key_low(w.keys[i]))


cdef bint visit(World* w, GraphSearch* search, int body, int parent) noexcept nogil:
    """Queues a body's unseen joints as children of the joint at the place `parent`.

    Returns False if the body was reached before, which means that the mechanism has a loop.
    """
    if not is_dynamic(w, body):
        return True
    if search.body_seen[body]:
        return False
    search.body_seen[body] = True
    for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
        joint = w.body_joints[i]
        if not search.joint_seen[joint]:
            search.joint_seen[joint] = True
            search.order.push_back(joint)
            w.tree_joints[joint] = TreeJoint(-1, 0, parent, w.joints[joint].body[0] == body)
    return True


cdef void find_mechanism(World* w, GraphSearch* search, int root) noexcept nogil:
    """Finds the mechanism of the joint `root`, and adds it to one of the lists of sort keys.

    The search is breadth first, from the joint's fixed end if it has one, or else from its first
    body.
    """
    cdef int first = search.order.size(), at = first, count
    cdef unsigned topology = 0
    cdef int coupled = coupled_mechanism(w, root)
    cdef bint is_tree = coupled < 0
    ends = w.joints[root].body
    if is_dynamic(w, ends[0]) and is_dynamic(w, ends[1]):
        visit(w, search, ends[0], -1)
    else:
        search.joint_seen[root] = True
        search.order.push_back(root)
        w.tree_joints[root] = TreeJoint(-1, 0, -1, is_dynamic(w, ends[1]))
    while at < search.order.size():
        joint = search.order[at]
        is_tree &= visit(w, search, w.joints[joint].body[w.tree_joints[joint].child], at - first)
        at += 1
    count = at - first
    for i in range(first, at):
        joint = search.order[i]
        node = &w.tree_joints[joint]
        node.count, node.parent = count, count - 1 - node.parent  # reversed: leaves first
        topology = (topology * 31 + w.joints[joint].layout) * 1009 + 2 * node.parent + node.child
        if coupled >= 0:
            search.coupled.push_back(make_key(coupled, joint))
        elif not is_tree:
            search.others.push_back(make_key(w.joints[joint].layout, joint))
    if is_tree:
        search.trees.push_back(make_key(topology >> 1, first))


cdef bint have_same_topology(World* w, const int* one, const int* two) noexcept nogil:
    """Returns whether two trees, as lists of joints, have the same layouts in the same places."""
    for i in range(w.tree_joints[one[0]].count):
        a, b = &w.tree_joints[one[i]], &w.tree_joints[two[i]]
        if (a.count != b.count or a.parent != b.parent or a.child != b.child
                or w.joints[one[i]].layout != w.joints[two[i]].layout):
            return False
    return True


cdef inline void append_joint(World* w, int index) noexcept nogil:
    joint = &w.joints[index]
    w.joint_order.push_back(OrderedJoint(joint.body[0], joint.body[1], index, joint.layout))


cdef void order_joints(World* w) noexcept nogil:
    cdef GraphSearch search
    cdef Array[int] places  # of each joint, in `joint_order`
    cdef int topology = -1
    link_couplings(w)
    list_body_joints(w)
    w.tree_joints.resize(w.joints.size())
    search.joint_seen.assign(w.joints.size(), False)
    search.body_seen.assign(w.first_joint.size(), False)
    for floating in range(2):  # a mechanism that is fixed to something has its root there
        for j in range(w.joints.size()):
            if is_solved(w, j) and not search.joint_seen[j] and (floating or not (
                    is_dynamic(w, w.joints[j].body[0]) and is_dynamic(w, w.joints[j].body[1]))):
                find_mechanism(w, &search, j)
    # Sorting by hash brings equal topologies together. Hashes may collide, so neighbours are
    # compared.
    sort_unique(&search.trees)
    sort_unique(&search.others)
    sort_unique(&search.coupled)
    w.joint_order.clear()
    for t in range(search.trees.size()):
        joints = search.order.data() + key_low(search.trees[t])
        topology += t == 0 or not have_same_topology(w, joints, search.order.data()
                                                     + key_low(search.trees[t - 1]))
        for i in range(w.tree_joints[joints[0]].count - 1, -1, -1):
            w.tree_joints[joints[i]].topology = topology
            append_joint(w, joints[i])
    for i in range(search.others.size()):
        append_joint(w, key_low(search.others[i]))
    for i in range(search.coupled.size()):
        append_joint(w, key_low(search.coupled[i]))
    # Turn the bodies' lists from joint indices into places in `joint_order`.
    places.resize(w.joints.size())
    for i in range(w.joint_order.size()):
        places[w.joint_order[i].index] = i
    for i in range(w.body_joints.size()):
        w.body_joints[i] = places[w.body_joints[i]]
