from libc.math cimport INFINITY

from ..collision.convex cimport Placed, farthest, triangle_of
from ..maths.containers cimport prefetch
from ..maths.linear cimport V3, dot, narrow, unapply, widen, zero
from ..shapes.shape cimport MESH, PLANE
from .records cimport DOMINATED, DYNAMIC, FIXED, SKIPPED, UNSOLVED, Manifold, Pair
from .sleep cimport wake
from .state cimport GROUND, Link

include "../tuning.pxi"


cdef inline bint is_asleep(World* w, int body) noexcept nogil:
    return body >= 0 and w.slot[body] < 0 and w.bodies[body].mode == DYNAMIC


cdef inline bint is_awake(World* w, int body) noexcept nogil:
    return body >= 0 and w.slot[body] >= 0


cdef inline int end_of(World* w, int body) noexcept nogil:
    if not is_awake(w, body):
        return GROUND
    return w.slot[body] if w.bodies[body].mode == DYNAMIC else -2 - w.slot[body]


cdef void wake_jointed(World* w) noexcept nogil:
    cdef int awake = -1
    while awake != w.awake.size():  # again, for a chain that was put to sleep link by link
        awake = w.awake.size()
        for j in range(w.joint_order.size()):
            link = &w.joint_order[j]
            if is_awake(w, link.a) and is_asleep(w, link.b):
                wake(w, link.b)
            elif is_awake(w, link.b) and is_asleep(w, link.a):
                wake(w, link.a)


cdef void link_joints(World* w) noexcept nogil:
    cdef Link link
    for j in range(w.joint_order.size()):
        link = w.joint_order[j]
        link.a, link.b = end_of(w, link.a), end_of(w, link.b)
        if max(link.a, link.b) >= 0:
            joint = &w.joints[link.index]
            link.load, link.strain = joint.load, joint.strain
            for r in range(joint.first_row + joint.locks, joint.first_row + joint.row_count):
                row = &w.joint_rows[r]
                if row.target_velocity != 0 and row.damping > 0 and row.max_force > 0:
                    wake(w, w.awake[max(link.a, link.b)])  # a motor never rests, however slow
            w.links.push_back(link)


cdef bint obstacle_of(World* w, Manifold* manifold, Placed* piece) noexcept nogil:
    cdef Placed* whole = &w.colliders[w.pairs[manifold.pair].a].placed
    if whole.kind == MESH and manifold.triangle < 0:
        return False
    piece[0] = triangle_of(whole, manifold.triangle) if whole.kind == MESH else whole[0]
    return True


cdef double underside(Placed* placed, V3 up) noexcept nogil:
    if placed.kind != MESH:
        return dot(farthest(placed, -up), up)
    cdef V3 local = unapply(&placed.basis, up)
    cdef double lowest = INFINITY
    for v in range(placed.shape.vertices.size()):
        lowest = min(lowest, dot(placed.shape.vertices[v], local))
    return lowest + dot(placed.position, up)


cdef bint hides(World* w, Manifold* floor, Manifold* other) noexcept nogil:
    """Whether the other obstacle lies wholly under a floor that the body stays above.

    That is the side of the next tile of a flush floor, which a sagging body would trip on.
    """
    cdef V3 up = widen(floor.normal)
    cdef Placed ground, obstacle
    cdef int mover = w.pairs[floor.pair].b
    cdef double level, lowest = 0
    if floor.pair == other.pair and other.triangle >= 0 and (
            w.colliders[w.pairs[other.pair].a].placed.shape.triangles[other.triangle].bend < 1):
        return False  # the mesh's own neighbours have dealt with it
    if (dot(up, widen(other.normal)) > 1 - 1e-7 or mover != w.pairs[other.pair].b
            or not obstacle_of(w, floor, &ground) or not obstacle_of(w, other, &obstacle)
            or obstacle.kind == PLANE or w.colliders[mover].placed.kind == PLANE):
        return False
    level = dot(ground.position if ground.kind == PLANE else farthest(&ground, up), up)
    if dot(farthest(&obstacle, up), up) > level + SLOP:
        return False
    for i in range(floor.count):
        lowest = min(lowest, floor.points[i].separation)
    return underside(&w.colliders[mover].placed, up) > level + lowest - SLOP


cdef void drop_hidden(World* w, int head) noexcept nogil:
    """Among one body's contacts with things that cannot be pushed."""
    cdef int other = head, floor
    while other >= 0:
        floor = head
        while floor >= 0 and not (floor != other and w.links[floor].index >= 0 and hides(
                w, &w.manifolds[w.links[floor].index], &w.manifolds[w.links[other].index])):
            floor = w.chain_next[floor]
        if floor >= 0:
            leave_unsolved(w, &w.manifolds[w.links[other].index])
            w.links[other].index = -1
        other = w.chain_next[other]


cdef void leave_unsolved(World* w, Manifold* manifold) noexcept nogil:
    w.pairs[manifold.pair].good_until = -1  # only the solver keeps separations up to date
    manifold.approach = manifold.impulse = manifold.friction_impulse = manifold.slip = 0
    manifold.load = manifold.strain = manifold.twist = 0
    narrow(manifold.friction, zero())
    for i in range(manifold.count):
        manifold.points[i].force = 0


cdef void drop_ghosts(World* w) noexcept nogil:
    cdef int kept = 0
    w.chain_head.assign(w.awake.size(), -1)
    w.chain_next.resize(w.links.size())
    for i in range(w.links.size()):
        if w.links[i].a < 0:
            w.chain_next[i], w.chain_head[w.links[i].b] = w.chain_head[w.links[i].b], i
    for slot in range(w.awake.size()):
        if w.chain_head[slot] >= 0 and w.chain_next[w.chain_head[slot]] >= 0:
            drop_hidden(w, w.chain_head[slot])
    for i in range(w.links.size()):
        if kept < i:
            w.links[kept] = w.links[i]
        kept += w.links[i].index >= 0
    w.links.resize(kept)


cdef inline void link_pair(World* w, Pair* pair) noexcept nogil:
    cdef Link link
    link.index = pair.manifold
    if pair.flags & (UNSOLVED | SKIPPED):
        while link.index >= 0:
            leave_unsolved(w, &w.manifolds[link.index])
            link.index = w.manifolds[link.index].next
        return
    if is_asleep(w, pair.body[0]) and not pair.flags & DOMINATED:
        wake(w, pair.body[0])
    if is_asleep(w, pair.body[1]):
        wake(w, pair.body[1])
    link.a, link.b = w.slot[pair.body[0]], w.slot[pair.body[1]]
    if pair.flags & (FIXED | DOMINATED):
        link.a = -2 - link.a  # which leaves GROUND as it is
    while link.index >= 0:
        manifold = &w.manifolds[link.index]
        link.kind, link.load, link.strain = manifold.count - 1, manifold.load, manifold.strain
        if manifold.buried:
            link.load = link.strain = 0  # its springs are strained on purpose
        link.approach = manifold.approach if manifold.load <= 0 else 0
        w.links.push_back(link)
        link.index = manifold.next


cdef void collect_links(World* w) noexcept nogil:
    cdef int examined = w.outcome.size(), i
    w.links.clear()
    for i in range(examined):
        if i + 16 < examined and w.outcome[i + 16] >= 0:
            prefetch(&w.pairs[w.active[i + 16]])
            prefetch(&w.manifolds[w.outcome[i + 16]])
        if w.outcome[i] >= 0:
            link_pair(w, &w.pairs[w.active[i]])
    i = examined
    while i < w.active.size():  # pairs of the bodies just woken: nothing of theirs has moved
        if w.pairs[w.active[i]].manifold >= 0:
            link_pair(w, &w.pairs[w.active[i]])
        i += 1
    drop_ghosts(w)
    link_joints(w)
