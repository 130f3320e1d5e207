from ..maths.cache cimport fetch
from ..maths.containers cimport lowest_bit
from ..maths.lanes cimport LANES, Lanes, at_most, bits, lane, least, load_lanes, most, splat
from ..maths.linear cimport component

cdef enum:
    BALANCED_BELOW = 24  # deeper nodes split by count, which bounds the depth and so the stack
    STACK = 512

cdef const float NOWHERE = 3e38

# A cast widens each box by more than float32 can lose, so it misses none that the path touches.
# Rounding costs 2⁻²⁴ of the start, and 2⁻²⁴ of the path for each of a slab's three operations.
cdef const double CAST_SLACK = 4e-7  # of the start's and the path's sizes along an axis
cdef const double LEAST_CAST_SLACK = 1e-9  # m, for a path in a plane through the origin


cdef inline void set_place(Node* node, int child, const Box* box) noexcept nogil:
    for axis in range(3):
        node.low[axis][child], node.high[axis][child] = box.low[axis], box.high[axis]


cdef inline Box empty_box() noexcept nogil:
    cdef Box box
    for axis in range(3):
        box.low[axis], box.high[axis] = NOWHERE, -NOWHERE
    return box


cdef int add_node(Tree* tree, int parent) noexcept nogil:
    cdef Box nothing = empty_box()
    tree.nodes.emplace_back()
    for child in range(8):
        set_place(&tree.nodes.back(), child, &nothing)
    tree.nodes.back().parent = parent
    return tree.nodes.size() - 1


cdef inline void set_item(Tree* tree, int place, int item, const Box* box) noexcept nogil:
    if item >= tree.place.size():
        tree.place.resize(item + 1)
    tree.place[item] = place
    tree.nodes[place >> 3].child[place & 7] = ~item
    set_place(&tree.nodes[place >> 3], place & 7, box)


cdef int split(Leaf* leaves, int count) noexcept nogil:
    """Parts the leaves at the middle of their centres' longest axis; returns the first's size."""
    cdef Lanes low = splat(NOWHERE), high = -low, centre
    cdef int axis = 0, left = 0
    cdef Leaf leaf
    for i in range(count):
        centre = load_lanes(leaves[i].box.low) + load_lanes(&leaves[i].box.low[3])
        low, high = least(low, centre), most(high, centre)
    for k in range(1, 3):
        if lane(high - low, k) > lane(high - low, axis):
            axis = k
    cdef float middle = lane((low + high) * splat(0.5), axis)
    for i in range(count):  # no branch to mispredict
        leaf = leaves[i]
        leaves[i] = leaves[left]
        leaves[left] = leaf
        left += leaf.box.low[axis] + leaf.box.high[axis] < middle
    return left if 0 < left < count else count // 2


cdef Box grow(Tree* tree, Leaf* leaves, int count, int parent, int depth) noexcept nogil:
    cdef int node = add_node(tree, parent), parts = 1, largest, left
    cdef int first[8]
    cdef int size[8]
    cdef Box whole = empty_box(), box
    first[0], size[0] = 0, count
    if count <= 8:
        parts = count
        for i in range(count):
            first[i], size[i] = i, 1
    while count > 8 and parts < 8:
        largest = 0
        for i in range(parts):
            if size[i] > size[largest]:
                largest = i
        if size[largest] <= 8:
            break
        left = size[largest] // 2
        if depth < BALANCED_BELOW:
            left = split(leaves + first[largest], size[largest])
        first[parts], size[parts] = first[largest] + left, size[largest] - left
        size[largest] = left
        parts += 1
    for i in range(parts):
        if size[i] == 1:
            box = leaves[first[i]].box
            set_item(tree, 8 * node + i, leaves[first[i]].item, &box)
        else:
            tree.nodes[node].child[i] = tree.nodes.size()
            box = grow(tree, leaves + first[i], size[i], 8 * node + i, depth + 1)
            set_place(&tree.nodes[node], i, &box)
        for axis in range(3):
            whole.low[axis] = min(whole.low[axis], box.low[axis])
            whole.high[axis] = max(whole.high[axis], box.high[axis])
    return whole


cdef void build(Tree* tree, Leaf* leaves, int count) noexcept nogil:
    tree.nodes.clear()
    tree.roots.clear()
    tree.vacancies = 0
    if count:
        tree.roots.push_back(0)
        grow(tree, leaves, count, -1, 0)


cdef void insert(Tree* tree, int item, const Box* box) noexcept nogil:
    if tree.vacancies == 0:
        tree.roots.push_back(add_node(tree, -1))
        tree.vacancies = 8
    tree.vacancies -= 1
    set_item(tree, 8 * tree.roots.back() + tree.vacancies, item, box)


cdef void move(Tree* tree, int item, const Box* box) noexcept nogil:
    cdef int place = tree.place[item]
    cdef Node* node = &tree.nodes[place >> 3]
    set_place(node, place & 7, box)
    while node.parent >= 0:  # ancestors only grow: a rebuild tightens them
        child = node.parent & 7
        node = &tree.nodes[node.parent >> 3]
        for axis in range(3):
            node.low[axis][child] = min(node.low[axis][child], box.low[axis])
            node.high[axis][child] = max(node.high[axis][child], box.high[axis])


cdef void remove(Tree* tree, int item) noexcept nogil:
    cdef Box nothing = empty_box()
    set_place(&tree.nodes[tree.place[item] >> 3], tree.place[item] & 7, &nothing)


cdef int query(Tree* tree, const Box* box, Array[int]* found) noexcept nogil:
    cdef int stack[STACK]
    cdef int height, visits = 0, child
    cdef unsigned hits
    cdef Node* node
    cdef Lanes x0 = splat(box.low[0]), y0 = splat(box.low[1]), z0 = splat(box.low[2])
    cdef Lanes x1 = splat(box.high[0]), y1 = splat(box.high[1]), z1 = splat(box.high[2])
    for r in range(tree.roots.size()):
        stack[0], height = tree.roots[r], 1
        while height:
            height -= 1
            visits += 1
            node, hits = &tree.nodes[stack[height]], 0
            for half in range(8 // LANES):
                k = half * LANES
                hits |= bits(at_most(most(load_lanes(&node.low[0][k]), x0),
                                     least(load_lanes(&node.high[0][k]), x1))
                             & at_most(most(load_lanes(&node.low[1][k]), y0),
                                       least(load_lanes(&node.high[1][k]), y1))
                             & at_most(most(load_lanes(&node.low[2][k]), z0),
                                       least(load_lanes(&node.high[2][k]), z1))) << k
            while hits:
                child = node.child[lowest_bit(hits)]
                hits &= hits - 1
                if child < 0:
                    found.push_back(~child)
                else:
                    fetch(&tree.nodes[child], sizeof(Node))
                    stack[height] = child
                    height += 1
    return visits


cdef void cast(Tree* tree, V3 start, V3 path, Visitor visit, void* context) noexcept nogil:
    cdef int stack[STACK]
    cdef float entry[STACK]
    cdef Lanes near_origin[3]
    cdef Lanes far_origin[3]
    cdef Lanes pace[3]
    cdef int to_near[3]  # floats from a node's low bounds to those that the ray meets first
    cdef bint forward
    cdef Lanes enter, leave, limit
    cdef double reach = 1, step, origin, slack
    cdef int height, base, j
    cdef unsigned hits
    for axis in range(3):
        step, origin = component(path, axis), component(start, axis)
        forward = step >= 0
        to_near[axis] = 0 if forward else 3 * 8
        slack = CAST_SLACK * (fabs(origin) + fabs(step)) + LEAST_CAST_SLACK
        slack = slack if forward else -slack
        near_origin[axis], far_origin[axis] = splat(origin + slack), splat(origin - slack)
        pace[axis] = splat(1 / step if fabs(step) > 1e-18 else 1e18 if forward else -1e18)
    for r in range(tree.roots.size()):
        stack[0], entry[0], height = tree.roots[r], 0, 1
        while height:
            height -= 1
            if entry[height] > reach:
                continue
            if stack[height] < 0:
                reach = visit(context, ~stack[height], reach)
                continue
            node, base, limit = &tree.nodes[stack[height]], height, splat(rounded(reach, 1))
            for half in range(8 // LANES):
                k = half * LANES
                enter, leave = splat(0), limit
                for axis in range(3):
                    near = &node.low[axis][k] + to_near[axis]
                    far = &node.high[axis][k] - to_near[axis]
                    enter = most(enter, (load_lanes(near) - near_origin[axis]) * pace[axis])
                    leave = least(leave, (load_lanes(far) - far_origin[axis]) * pace[axis])
                hits = bits(at_most(enter, leave))
                while hits:  # the nearest child ends on top
                    i = lowest_bit(hits)
                    hits &= hits - 1
                    if node.child[k + i] >= 0:
                        fetch(&tree.nodes[node.child[k + i]], sizeof(Node))
                    j = height
                    while j > base and entry[j - 1] < lane(enter, i):
                        stack[j], entry[j] = stack[j - 1], entry[j - 1]
                        j -= 1
                    stack[j], entry[j] = node.child[k + i], lane(enter, i)
                    height += 1
