"""Finds the part of a body that is under water, by cutting its surface with the water's planes.

Each basin takes its part from what the earlier ones left, so waters that overlap do not add up.
"""
from ...collision.posed_shape cimport pose_shape, surface_support
from ...maths.linear cimport (M3, compose, conjugate, cross, dot, from_columns, inverse_rotate,
                              inverse_transform, length_sq, perpendicular, quat_from_rotvec,
                              rotation_matrix, transform, unit, zero)
from ...shapes.shape cimport SPHERE
from .clipping cimport add_boundary, split_solid
from .facets cimport CUT, WATERPLANE, add_facet, area_of, half_space
from .round_shapes cimport round_displacement
from .surfaces cimport add_surface, add_union_surface, is_revolved

# A basin's face is its surface if the upward part of its normal is more than this.
cdef const double SURFACE_COSINE = 0.7
# The fraction of a body's radius within which it touches a basin's plane without crossing it.
cdef const double GRAZE = 1e-9
# The factor by which a round shape's polyhedron may reach beyond the body's outer radius.
cdef const double POLYHEDRON_REACH = 1.05


cdef int sole_collider(World* w, int body) noexcept nogil:
    """Returns a body's solid collider if it has exactly one, or else -1."""
    cdef int c = w.bodies[body].first_collider, found = -1
    while c >= 0:
        if not w.colliders[c].trigger:
            if found >= 0:
                return -1
            found = c
        c = w.colliders[c].next
    return found


cdef M3 turned_upright(PosedShape* posed, V3 up) noexcept nogil:
    """Returns a basis for a round shape that does not depend on its spin, so no facet is felt."""
    cdef V3 axis = up if posed.kind == SPHERE else posed.basis.y, side = cross(up, axis)
    side = unit(side) if length_sq(side) > 1e-12 else perpendicular(axis)
    return from_columns(cross(axis, side), axis, side)


cdef void begin_immersion(World* w, int index, double lookahead, Immersion* im) noexcept nogil:
    body, c = &w.bodies[index], sole_collider(w, index)
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    cdef M3 axes = rotation_matrix(conjugate(body.principal_axes))
    im.body, im.lookahead, im.whole, im.revolved = index, lookahead, True, False
    im.center = body.center + body.velocity * lookahead
    im.orientation = compose(quat_from_rotvec(body.angular_velocity * lookahead),
                             compose(body.orientation, body.principal_axes))
    im.up = inverse_rotate(im.orientation, state.up)
    im.dry.clear()
    if c >= 0:
        collider = &w.colliders[c]
        im.posed = pose_shape(
            collider.posed.shape, transform(&axes, collider.local_position - body.local_center),
            rotation_matrix(compose(conjugate(body.principal_axes), collider.local_orientation)))
        im.revolved = is_revolved(im.posed.kind)
        if im.revolved:
            im.posed.basis = turned_upright(&im.posed, im.up)
        add_surface(&im.posed, &im.dry)
        return
    cdef Array[Facet]* surface = &state.unions[index]
    if surface.empty():
        add_union_surface(w, index, surface)
    for i in range(surface.size()):
        facet = &surface[0][i]
        add_facet(&im.dry, transform(&axes, facet.a - body.local_center),
                  transform(&axes, facet.b - body.local_center),
                  transform(&axes, facet.c - body.local_center), facet.kind)


cdef Displacement measure(Array[Facet]* solid) noexcept nogil:
    """Sums the signed tetrahedra between the origin and the facets of a closed surface."""
    cdef Displacement total
    cdef double volume
    total.volume, total.moment = 0, zero()
    for i in range(solid.size()):
        facet = &solid[0][i]
        volume = dot(area_of(facet), facet.a) / 3
        total.volume += volume
        total.moment = total.moment + (facet.a + facet.b + facet.c) * (volume / 4)
    return total


cdef Displacement measure_revolved(PosedShape* posed, HalfSpace plane) noexcept nogil:
    """Returns the part of the true round shape, not of its polyhedron, within a half-space."""
    cdef Displacement part = round_displacement(posed.shape, half_space(
        inverse_transform(&posed.basis, plane.normal),
        plane.offset - dot(plane.normal, posed.position)))
    part.moment = transform(&posed.basis, part.moment) + posed.position * part.volume
    return part


cdef inline HalfSpace local_plane(Immersion* im, HalfSpace plane, V3 shift) noexcept nogil:
    """Returns a plane of the world, moved by `shift`, in the body's frame."""
    return half_space(inverse_rotate(im.orientation, plane.normal),
                      plane.offset + dot(plane.normal, shift - im.center))


cdef bint immerse(World* w, Basin* basin, bint last, Immersion* im) noexcept nogil:
    cdef HalfSpace* planes = w.water_scratch.get[WaterState]().planes.data() + basin.first_plane
    cdef double radius = w.bodies[im.body].outer_radius * POLYHEDRON_REACH
    cdef int trigger = w.waters[basin.water].body
    cdef V3 shift = w.bodies[trigger].velocity * im.lookahead if trigger >= 0 else zero()
    cdef HalfSpace plane
    for p in range(basin.plane_count):
        if local_plane(im, planes[p], shift).offset <= -radius:
            return False
    im.wet.swap(im.dry)
    im.dry.clear()
    im.clipper.boundaries.clear()
    for p in range(basin.plane_count):
        plane = local_plane(im, planes[p], shift)
        if plane.offset >= radius or im.revolved and plane.offset >= dot(
                plane.normal, surface_support(&im.posed, plane.normal)):
            continue
        if not im.whole:  # or it would take the lid that another water left at the same level
            plane.offset -= GRAZE * radius
        add_boundary(&im.clipper, plane,
                     WATERPLANE if dot(plane.normal, im.up) > SURFACE_COSINE else CUT)
    if not im.clipper.boundaries.empty():
        im.spare.clear()
        split_solid(&im.clipper, &im.wet, &im.spare, <Array[Facet]*>NULL if last else &im.dry)
        im.wet.swap(im.spare)
    if im.revolved and im.whole and im.clipper.boundaries.size() == 1:
        im.displaced = measure_revolved(&im.posed, im.clipper.boundaries[0].plane)
    else:
        im.displaced = measure(&im.wet)
    im.whole &= im.wet.empty()
    return not im.wet.empty() or im.displaced.volume > 0
