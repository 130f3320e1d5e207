"""Questions about a world. None of them changes what it will do."""
from libc.math cimport INFINITY, NAN

import numpy as np

from .collision.convex cimport Axis, bounds_of
from .collision.overlap cimport nearest_axis
from .collision.rays cimport RayHit, cast_ray
from .dynamics.broadphase cimport update_trees
from .dynamics.fields cimport field_at
from .dynamics.pairs cimport filters_agree, index_joints, may_pair
from .dynamics.records cimport Collider
from .dynamics.state cimport World
from .engine cimport Engine, as_tuple, as_vector
from .maths.containers cimport Array
from .maths.linear cimport V3, lower, uniform, upper
from .shapes.tree cimport cast, query

cdef struct Ray:
    World* w
    V3 start, path
    const int* skipped
    int skipped_count
    int filter
    bint filtered
    int collider
    RayHit hit


cdef World* current(Engine engine) except NULL:
    engine.read_columns()
    update_trees(&engine.w)
    return &engine.w


def bounds(Engine engine):
    """The low and the high corner of each body's colliders, or its origin if it has none."""
    cdef World* w = current(engine)
    cdef V3 low, high, own_low, own_high
    table = np.empty((2, w.bodies.size(), 3))
    cdef double[:, :, ::1] view = table
    for i in range(w.bodies.size()):
        collider = w.bodies[i].first_collider
        low, high = uniform(INFINITY), uniform(-INFINITY)
        if collider < 0:
            low = high = w.bodies[i].position
        while collider >= 0:
            bounds_of(&w.colliders[collider].placed, &own_low, &own_high)
            low, high = lower(low, own_low), upper(high, own_high)
            collider = w.colliders[collider].next
        (<V3*>&view[0, i, 0])[0], (<V3*>&view[1, i, 0])[0] = low, high
    return table


def overlaps(Engine engine):
    """The depth of each pair of bodies that would collide and that overlap now."""
    cdef World* w = current(engine)
    cdef Array[int] found, stack
    cdef Axis axis
    depths = {}
    index_joints(w)
    for a in range(w.colliders.size()):
        own = &w.colliders[a]
        found.clear()
        if own.tree == 1 and not own.trigger:
            for which in range(2):
                query(&w.trees[which], &own.fat, &found)
        for i in range(found.size()):
            other = &w.colliders[found[i]]
            if other.trigger or (other.tree == 1 and found[i] <= a) or not may_pair(w, a, found[i]):
                continue
            axis = nearest_axis(&other.placed, &own.placed, 0, &stack)
            if axis.separation < 0:
                pair = min(own.body, other.body), max(own.body, other.body)
                depths[pair] = max(depths.get(pair, 0), -axis.separation)
    return depths


def gravity_at(Engine engine, int field, point):
    return as_tuple(field_at(&engine.w, &engine.w.fields[field], as_vector(point)))


cdef double meet_ray(void* context, int index, double reach) noexcept nogil:
    cdef Ray* ray = <Ray*>context
    cdef Collider* own = &ray.w.colliders[index]
    cdef RayHit hit = ray.hit
    if own.trigger or ray.w.bodies[own.body].sensor or (
            ray.filtered and not filters_agree(ray.w, ray.filter, own.filter)):
        return ray.hit.fraction
    for i in range(ray.skipped_count):
        if ray.skipped[i] == own.body:
            return ray.hit.fraction
    if cast_ray(&own.placed, ray.start, ray.path, &hit) and (
            hit.fraction < ray.hit.fraction or ray.collider < 0 or index < ray.collider):
        ray.hit, ray.collider = hit, index
    return ray.hit.fraction


def cast_rays(Engine engine, const double[:, ::1] starts, const double[:, ::1] paths,
              const int[::1] skipped, filter):
    """For each ray its body (-1 for none), triangle, fraction of the path, and normal."""
    cdef Ray ray
    ray.w, ray.filtered, ray.filter = current(engine), filter is not None, filter or 0
    ray.skipped, ray.skipped_count = &skipped[0], skipped.shape[0]
    count = starts.shape[0]
    answer = np.full(count, -1), np.full(count, -1), np.full(count, NAN), np.zeros((count, 3))
    cdef Py_ssize_t[::1] bodies = answer[0], triangles = answer[1]
    cdef double[::1] fractions = answer[2]
    cdef double[:, ::1] normals = answer[3]
    with nogil:
        for i in range(starts.shape[0]):
            ray.start, ray.path = (<V3*>&starts[i, 0])[0], (<V3*>&paths[i, 0])[0]
            ray.collider, ray.hit.fraction = -1, 1
            for which in range(2):
                cast(&ray.w.trees[which], ray.start, ray.path, meet_ray, &ray)
            if ray.collider >= 0:
                bodies[i], triangles[i] = ray.w.colliders[ray.collider].body, ray.hit.triangle
                fractions[i] = ray.hit.fraction
                (<V3*>&normals[i, 0])[0] = ray.hit.normal
    return answer
