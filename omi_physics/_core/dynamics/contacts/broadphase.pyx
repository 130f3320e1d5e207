"""The broadphase: finds new pairs for the colliders whose fat AABBs changed.

There are two BVHs, one of static colliders and one of moving ones. A pair exists for as long as its
fat AABBs overlap; the narrowphase destroys it when they part. So a pair is new exactly when the
boxes overlap and did not at the last search, and no hash table of pairs is needed. New pairs are
sorted, so neither the shape of a BVH nor the number of threads can change a result.
"""
from ...base.containers cimport Key, key_high, key_low, prefetch, sort_unique
from ...base.offsets cimport CACHE_LINE
from ...base.prefetch cimport prefetch_record
from ...shapes.bvh cimport (BvhLeaf, aabbs_overlap, bvh_build, bvh_insert, bvh_move, bvh_query,
                            bvh_remove)
from ..records cimport (COLLIDER_POSE_BYTES, EDITED, MOVING_BVH, NO_BVH, STATIC, STATIC_BVH,
                        UNMOVED, Collider)
from ..world cimport Worker
from .pairs cimport create_pair, has_pair, index_joints, should_collide, unordered_key

cdef enum:
    # Moving leaves degrades a BVH. It is rebuilt after so many node visits for each collider in it,
    # by when searching it has cost about as much as three rebuilds.
    VISITS_PER_REBUILD = 24
    # Inserted colliders go under extra roots, which every query visits. A BVH is rebuilt when it
    # has more roots than this, plus one for each 1024 colliders.
    MAX_EXTRA_ROOTS = 8


cdef void add_to_bvh(World* w, int index) noexcept nogil:
    cdef Collider* collider = &w.colliders[index]
    collider.bvh = STATIC_BVH if w.bodies[collider.body].motion_type == STATIC else MOVING_BVH
    w.bvh_sizes[collider.bvh] += 1
    bvh_insert(&w.bvhs[collider.bvh], index, &collider.fat_aabb)


cdef void remove_from_bvh(World* w, int index) noexcept nogil:
    cdef Collider* collider = &w.colliders[index]
    w.bvh_sizes[collider.bvh] -= 1
    bvh_remove(&w.bvhs[collider.bvh], index)
    which, collider.bvh = collider.bvh, NO_BVH
    # A removed leaf's place is not used again, so edits with no step between them pile up roots.
    if w.bvhs[which].roots.size() > MAX_EXTRA_ROOTS + (w.colliders.size() >> 1):
        rebuild_bvh(w, which)


cdef void rebuild_bvh(World* w, int which) noexcept nogil:
    cdef BvhLeaf leaf
    w.leaves.clear()
    for i in range(w.colliders.size()):
        if w.colliders[i].bvh == which:
            leaf.box, leaf.item = w.colliders[i].fat_aabb, i
            w.leaves.push_back(leaf)
    bvh_build(&w.bvhs[which], w.leaves.data(), w.leaves.size())
    w.bvh_sizes[which], w.bvh_visits[which] = w.leaves.size(), 0


cdef void update_bvhs(World* w) noexcept nogil:
    for which in range(2):
        if w.bvhs[which].roots.size() > MAX_EXTRA_ROOTS + (w.colliders.size() >> 10):
            rebuild_bvh(w, which)


cdef void move_leaves(World* w) noexcept nogil:
    cdef bint touched[2]
    touched[0] = touched[1] = False
    for i in range(w.moved_colliders.size()):
        collider = &w.colliders[w.moved_colliders[i]]
        if i + 8 < w.moved_colliders.size():
            prefetch(&w.colliders[w.moved_colliders[i + 8]].fat_aabb)
            prefetch(&w.colliders[w.moved_colliders[i + 8]].bvh)
        if collider.bvh != NO_BVH:
            bvh_move(&w.bvhs[collider.bvh], w.moved_colliders[i], &collider.fat_aabb)
            touched[collider.bvh] = True
    for which in range(2):
        if (touched[which] and w.bvh_visits[which]
                > VISITS_PER_REBUILD * (<long long>w.bvh_sizes[which] + (w.colliders.size() >> 3))):
            rebuild_bvh(w, which)


cdef void find_pairs_job(void* context, int first, int last, int thread) noexcept nogil:
    """Lists the new pairs of a range of `w.moved_colliders`, by querying the BVHs."""
    cdef World* w = <World*>context
    cdef Worker* worker = &w.workers[thread]
    cdef int a, b
    for i in range(first, last):
        a = w.moved_colliders[i]
        moved = &w.colliders[a]
        if moved.bvh == NO_BVH:
            continue
        worker.found.clear()
        worker.bvh_visits += bvh_query(&w.bvhs[<int>MOVING_BVH], &moved.fat_aabb, &worker.found)
        if moved.bvh == MOVING_BVH:
            bvh_query(&w.bvhs[<int>STATIC_BVH], &moved.fat_aabb, &worker.found)
        for k in range(worker.found.size()):
            prefetch(&w.colliders[worker.found[k]].paired_aabb)
        for k in range(worker.found.size()):
            b = worker.found[k]
            other = &w.colliders[b]
            # Of two that moved, the one with the lower index reports the pair.
            if other.move_state != UNMOVED and b <= a:
                continue
            # After an edit, the old boxes do not tell whether the pair exists.
            if moved.move_state == EDITED or other.move_state == EDITED:
                if should_collide(w, a, b) and not has_pair(w, a, b):
                    worker.keys.push_back(unordered_key(a, b))
            elif not aabbs_overlap(&moved.paired_aabb, &other.paired_aabb) and should_collide(w, a,
                                                                                              b):
                worker.keys.push_back(unordered_key(a, b))


cdef inline void prefetch_for_pair(World* w, Key far, Key nearer, Key nearest) noexcept nogil:
    """Prefetches what `create_pair` will read for three pairs that are still to come.

    A collider leads to its body, and that to its first pair, so they are fetched in three rounds.
    """
    for side in range(2):
        prefetch_record(&w.colliders[key_low(far) if side else key_high(far)].body,
                        COLLIDER_POSE_BYTES - CACHE_LINE)
        prefetch(&w.bodies[w.colliders[key_low(nearer) if side else key_high(nearer)].body])
        body = &w.bodies[w.colliders[key_low(nearest) if side else key_high(nearest)].body]
        if body.first_pair >= 0:
            prefetch(w.pairs[body.first_pair].previous)


cdef void find_pairs(World* w) noexcept nogil:
    index_joints(w)
    if w.moved_colliders.empty():
        return
    move_leaves(w)
    update_bvhs(w)
    w.pool.run(find_pairs_job, w, 0, w.moved_colliders.size(), 128)
    w.keys.clear()
    for k in range(w.workers.size()):
        worker = &w.workers[k]
        for i in range(worker.keys.size()):
            w.keys.push_back(worker.keys[i])
        worker.keys.clear()
        w.bvh_visits[<int>STATIC_BVH] += worker.bvh_visits
        w.bvh_visits[<int>MOVING_BVH] += worker.bvh_visits
        worker.bvh_visits = 0
    for i in range(w.moved_colliders.size()):
        collider = &w.colliders[w.moved_colliders[i]]
        collider.move_state, collider.paired_aabb = UNMOVED, collider.fat_aabb
    w.moved_colliders.clear()
    sort_unique(&w.keys)
    for i in range(w.keys.size()):
        if i + 8 < w.keys.size():
            prefetch_for_pair(w, w.keys[i + 8], w.keys[i + 4], w.keys[i + 2])
        create_pair(w, key_high(w.keys[i]), key_low(w.keys[i]))
