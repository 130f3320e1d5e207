"""Ray casts, shape casts and overlap queries against a world's colliders.

A query leaves out the bodies in `skip`, and what the collision filter with the index `filter` does
not meet, unless that is None. Of hits at the same distance, the lowest collider index wins, so the
layout of the BVHs does not show. `shapes` are tuples of a Geometry, a position and an orientation,
and stand for one compound.
"""
from libc.math cimport INFINITY, NAN

import numpy as np

from omi_physics._util.checks import LARGEST

from ..base.containers cimport Array, Key, contains_key, sort_unique
from ..collision.posed_shape cimport (PosedShape, SeparatingAxis, Sweep, bounds_of, pose_shape,
                                      stationary_sweep)
from ..collision.ray_cast cimport RayHit, cast_ray
from ..collision.shape_queries cimport cast_shape, closest_axis, shapes_overlap
from ..dynamics.contacts.pairs cimport filters_allow, part_of
from ..dynamics.records cimport Collider
from ..dynamics.world cimport World
from ..maths.linear cimport V3, dot, length, rotation_matrix, uniform, vmax, vmin, zero
from ..shapes.bvh cimport Aabb, bvh_cast_ray, bvh_query, make_aabb
from .columns cimport as_array
from .engine cimport Engine, as_quat, as_tuple, as_vector
from .geometry cimport Geometry
from .guard cimport guard_module

cdef const double CAST_GAP = 1e-6  # m, the gap at which a swept shape stops
cdef double largest = LARGEST

cdef struct QueryFilter:  # which colliders a query meets
    World* w
    Array[Key] skipped  # bodies, sorted
    int filter
    bint filtered, triggers  # whether `filter` applies; whether triggers and sensors count

cdef struct Ray:  # one ray, and its nearest hit so far
    QueryFilter* filter
    V3 start, path  # it ends at start + path
    int collider  # -1 while it has hit nothing
    RayHit hit

cdef struct RayBatch:  # the inputs and outputs of `nearest_hits`, with an entry for each ray
    QueryFilter* filter
    const V3* starts
    const V3* directions
    double max_distance
    int* bodies
    int* parts
    int* triangles
    double* distances
    V3* points
    V3* normals
    bint invalid  # a ray had no usable direction, or its start was out of range


cdef int prepare_filter(QueryFilter* query_filter, Engine engine, skip, filter) except -1:
    """Fills in a QueryFilter, and brings the world's BVHs up to date."""
    for body in skip:
        query_filter.skipped.push_back(<Key><long long>body)
    sort_unique(&query_filter.skipped)
    query_filter.filtered, query_filter.filter = filter is not None, filter or 0
    query_filter.triggers = False
    query_filter.w = engine.posed_world()
    return 0


cdef inline bint accepts(QueryFilter* query_filter, Collider* own) noexcept nogil:
    if (own.trigger or query_filter.w.bodies[own.body].sensor) and not query_filter.triggers:
        return False
    if query_filter.filtered and not filters_allow(query_filter.w, query_filter.filter, own.filter):
        return False
    return not contains_key(&query_filter.skipped, own.body)


cdef double keep_nearest(void* context, int index, double max_fraction) noexcept nogil:
    """Casts the ray at one collider, as a BVH visitor. Returns the nearest fraction so far."""
    cdef Ray* ray = <Ray*>context
    cdef Collider* collider = &ray.filter.w.colliders[index]
    cdef RayHit hit
    hit.fraction = ray.hit.fraction
    if (accepts(ray.filter, collider) and cast_ray(&collider.posed, ray.start, ray.path, &hit)
            and (hit.fraction < ray.hit.fraction or ray.collider < 0 or index < ray.collider)):
        ray.hit, ray.collider = hit, index
    return ray.hit.fraction


cdef double collect_candidate(void* context, int index, double max_fraction) noexcept nogil:
    """Lists a collider, as a BVH visitor that never shortens the ray."""
    (<Array[int]*>context).push_back(index)
    return max_fraction


cdef inline void cast_world_ray(Ray* ray, V3 start, V3 path) noexcept nogil:
    ray.start, ray.path, ray.collider, ray.hit.fraction = start, path, -1, 1
    for bvh in range(2):
        bvh_cast_ray(&ray.filter.w.bvhs[bvh], start, path, keep_nearest, ray)


cdef tuple hit_fields(Ray* ray, double max_distance):
    """Returns the fields of a `raycast.RayHit`."""
    return (ray.filter.w.colliders[ray.collider].body, ray.hit.fraction * max_distance,
            as_array(ray.start + ray.path * ray.hit.fraction), as_array(ray.hit.normal),
            ray.hit.triangle, part_of(ray.filter.w, ray.collider))


def nearest_hit(Engine engine, start, direction, double max_distance, skip, filter):
    """Casts a ray along a unit direction. Returns the fields of a `raycast.RayHit`, or None."""
    cdef QueryFilter query_filter
    cdef Ray ray
    prepare_filter(&query_filter, engine, skip, filter)
    ray.filter = &query_filter
    cast_world_ray(&ray, as_vector(start), as_vector(direction) * max_distance)
    return hit_fields(&ray, max_distance) if ray.collider >= 0 else None


def all_hits(Engine engine, start, direction, double max_distance, skip, filter):
    """Returns the fields of a `raycast.RayHit` for each collider on the ray, in no order."""
    cdef QueryFilter query_filter
    cdef Ray ray
    cdef Array[int] candidates
    prepare_filter(&query_filter, engine, skip, filter)
    ray.filter, ray.start, ray.path = (&query_filter, as_vector(start),
                                       as_vector(direction) * max_distance)
    for bvh in range(2):
        bvh_cast_ray(&query_filter.w.bvhs[bvh], ray.start, ray.path, collect_candidate, &candidates)
    hits = []
    for i in range(candidates.size()):
        ray.collider, ray.hit.fraction = -1, 1
        keep_nearest(&ray, candidates[i], 1)
        if ray.collider >= 0:
            hits.append(hit_fields(&ray, max_distance))
    return hits


cdef void cast_rays_job(void* context, int first, int last, int worker) noexcept nogil:
    """Checks, normalises and casts a range of a batch's rays, on one thread."""
    cdef RayBatch* batch = <RayBatch*>context
    cdef Ray ray
    cdef V3 start, direction
    cdef double norm
    ray.filter = batch.filter
    for i in range(first, last):
        start, direction = batch.starts[i], batch.directions[i]
        norm = length(direction)
        if not (0 < norm < INFINITY and length(start) <= largest):
            batch.invalid = True
            return
        cast_world_ray(&ray, start, V3(direction.x / norm, direction.y / norm,
                                       direction.z / norm) * batch.max_distance)
        if ray.collider < 0:
            batch.bodies[i] = batch.parts[i] = batch.triangles[i] = -1
            batch.distances[i] = INFINITY
            batch.points[i], batch.normals[i] = uniform(NAN), zero()
            continue
        batch.bodies[i] = ray.filter.w.colliders[ray.collider].body
        batch.parts[i], batch.triangles[i] = part_of(ray.filter.w, ray.collider), ray.hit.triangle
        batch.distances[i], batch.normals[i] = ray.hit.fraction * batch.max_distance, ray.hit.normal
        batch.points[i] = start + ray.path * ray.hit.fraction


def nearest_hits(Engine engine, const double[:, ::1] starts, const double[:, ::1] directions,
                 double max_distance, skip, filter):
    """Casts many rays on the thread pool, and returns the arrays of a `raycast.RayHits`.

    Unlike the other queries, this one checks its rays itself. It returns None if any is invalid.
    """
    cdef QueryFilter query_filter
    cdef RayBatch batch
    cdef int count = starts.shape[0]
    prepare_filter(&query_filter, engine, skip, filter)
    hits = (np.empty(count, np.int32), np.empty(count), np.empty((count, 3)),
            np.empty((count, 3)), np.empty(count, np.int32), np.empty(count, np.int32))
    cdef int[::1] bodies = hits[0], triangles = hits[4], parts = hits[5]
    cdef double[::1] distances = hits[1]
    cdef double[:, ::1] points = hits[2], normals = hits[3]
    batch = RayBatch(&query_filter, <V3*>&starts[0, 0], <V3*>&directions[0, 0], max_distance,
                     &bodies[0], &parts[0], &triangles[0], &distances[0], <V3*>&points[0, 0],
                     <V3*>&normals[0, 0], False)
    with nogil:
        query_filter.w.pool.check()
        query_filter.w.pool.run(cast_rays_job, &batch, 0, count, 512)
    return None if batch.invalid else hits


cdef PosedShape posed_shape_of(shape) except *:
    geometry, position, orientation = shape
    return pose_shape(&(<Geometry?>geometry).shape, as_vector(position),
                      rotation_matrix(as_quat(orientation)))


cdef void find_candidates(QueryFilter* query_filter, PosedShape* posed, V3 path,
                          Array[int]* found) noexcept:
    """Lists the accepted colliders whose fat AABBs meet the shape's, swept along `path`."""
    cdef V3 low, high
    cdef int kept = 0
    bounds_of(posed, &low, &high)
    cdef Aabb box = make_aabb(vmin(low, low + path) - uniform(CAST_GAP),
                              vmax(high, high + path) + uniform(CAST_GAP))
    found.clear()
    for bvh in range(2):
        bvh_query(&query_filter.w.bvhs[bvh], &box, found)
    for i in range(found.size()):
        found[0][kept] = found[0][i]
        kept += accepts(query_filter, &query_filter.w.colliders[found[0][i]])
    found.resize(kept)


def overlapping_bodies(Engine engine, shapes, skip, filter, bint triggers):
    """Returns the bodies that overlap any of the shapes."""
    cdef QueryFilter query_filter
    cdef Array[int] found, stack
    cdef PosedShape posed
    prepare_filter(&query_filter, engine, skip, filter)
    query_filter.triggers, bodies = triggers, set()
    for shape in shapes:
        posed = posed_shape_of(shape)
        find_candidates(&query_filter, &posed, zero(), &found)
        for i in range(found.size()):
            if shapes_overlap(&query_filter.w.colliders[found[i]].posed, &posed, &stack):
                bodies.add(query_filter.w.colliders[found[i]].body)
    return bodies


cdef double sweep_against(PosedShape* obstacle, PosedShape* posed, V3 path, Array[int]* stack,
                          SeparatingAxis* axis) noexcept:
    """Returns the fraction of the path at which the shape hits an obstacle, or -1.

    What it touches at the start is hit only if the path leads into it. `axis` gets the contact.
    """
    cdef Sweep at_rest = stationary_sweep(), sweep = stationary_sweep()
    sweep.translation = path
    axis[0] = closest_axis(obstacle, posed, CAST_GAP, stack)
    if axis.separation <= CAST_GAP and dot(axis.normal, path) < -1e-9 * length(path):
        return 0
    return cast_shape(obstacle, &at_rest, posed, &sweep, CAST_GAP, False, stack, axis)


def nearest_shape_hit(Engine engine, shapes, direction, double max_distance, skip, filter):
    """Casts the shapes along a unit direction. Returns the fields of a ShapeHit, or None."""
    cdef QueryFilter query_filter
    cdef Array[int] found, stack
    cdef PosedShape posed
    cdef SeparatingAxis axis, best
    cdef int collider = -1
    cdef V3 heading = as_vector(direction)
    cdef double fraction, distance = max_distance, span
    prepare_filter(&query_filter, engine, skip, filter)
    for shape in shapes:
        posed = posed_shape_of(shape)
        span = 0
        # Ever longer sweeps, so that a near hit does not pay for all that lies behind it.
        while span < distance:
            span = min(max(4 * span, 8 * posed.shape.outer_radius), max_distance)
            find_candidates(&query_filter, &posed, heading * span, &found)
            for i in range(found.size()):
                fraction = sweep_against(&query_filter.w.colliders[found[i]].posed, &posed,
                                         heading * span, &stack, &axis)
                if fraction >= 0 and (collider < 0 or fraction * span < distance or (
                        fraction * span == distance and found[i] < collider)):
                    collider, distance, best = found[i], fraction * span, axis
    if collider < 0:
        return None
    return (query_filter.w.colliders[collider].body,
            distance, np.array(as_tuple(best.point - best.normal * best.separation)),
            np.array(as_tuple(best.normal)), part_of(query_filter.w, collider))


guard_module(globals())
