"""Contacts of a triangle mesh with a convex shape."""
from libc.math cimport fabs

from ..maths.containers cimport prefetch
from ..maths.linear cimport (V3, absolute, apply, columns, cross, dot, is_zero, length, squared,
                             unapply, zero)
from ..shapes.shape cimport BOX, CAPSULE, SPHERE, Shape, Triangle
from ..tuning cimport BEND_SAFETY, RISING, SLOP, SMOOTH
from .axis cimport closing_along, find_axis
from .convex cimport (Axis, Memory, Placed, Travel, center_of, farthest, place, seen_from, support,
                      to_local, to_world, triangle_normal, triangle_of)
from .facets cimport clip_above, is_outermost, keep_patch
from .meeting cimport Contacts, Encounter, approach, spare_patch
from .nearest cimport over_triangle
from .patch cimport Patch, clip_patch
from .pieces cimport triangles_near


cdef inline Axis face_axis(const Placed* triangle, const Placed* other) noexcept nogil:
    """Triangles have two sides: the one that counts is where the other shape's centre is."""
    cdef Axis axis
    cdef V3 corner = triangle.basis.x
    corner = corner + triangle.position
    axis.normal, axis.near_a, axis.near_b = triangle_normal(triangle), 0, 0
    if dot(center_of(other) - corner, axis.normal) < 0:
        axis.normal = -axis.normal
    axis.point, axis.witnessed = farthest(other, -axis.normal), False
    axis.separation = dot(axis.point - corner, axis.normal)
    return axis


cdef void clip_to_triangle(Encounter* pieces, Axis face, Patch* patch) noexcept nogil:
    """The points straight over the triangle, but none deeper than the shapes truly overlap."""
    cdef double floor = min(BEND_SAFETY * pieces.axis.separation, 0) - 2 * SLOP
    if dot(face.normal, pieces.axis.normal) < -0.5:
        face.normal = -face.normal
    clip_above(pieces, face.normal, floor, patch)


cdef void meet_triangle(Meeting* meeting, const Placed* triangle, Axis face,
                        bint may_sweep) noexcept nogil:
    cdef const Placed* other = meeting.b
    cdef Encounter pieces
    cdef Memory memory
    memory.normal, memory.count = face.normal, 0
    if face.separation > -other.shape.inner and over_triangle(triangle.basis,
                                                              face.point - triangle.position):
        pieces.axis = face
        pieces.axis.witnessed = True
    else:
        find_axis(triangle, other, meeting.reach, &memory, &pieces.axis)
    pieces.a, pieces.b = triangle[0], other[0]
    # A shape that glides in the triangle's plane is not about to hit its edge.
    if not approach(meeting, &pieces, may_sweep and fabs(face.separation) > 4 * SLOP, &memory):
        return
    patch = spare_patch(meeting.contacts)
    if is_outermost(meeting.a, triangle.triangle, pieces.axis.normal,
                    RISING + length(meeting.travel_a.turn)):
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    else:
        clip_to_triangle(&pieces, face_axis(&pieces.a, &pieces.b) if pieces.time else face, patch)
        if pieces.axis.separation < meeting.buried.separation:
            meeting.buried = pieces.axis
            meeting.buried.normal = face.normal
    keep_patch(meeting, patch, pieces.time)


cdef inline double core_below(const Placed* other, V3 direction) noexcept nogil:
    """The least that any point of the core has along the direction."""
    cdef V3 local
    cdef int hint = 0
    if other.kind == SPHERE:
        return dot(other.position, direction)
    local = unapply(&other.basis, direction)
    if other.kind == BOX:
        return dot(other.position, direction) - dot(absolute(local), other.shape.half)
    if other.kind == CAPSULE and other.shape.bottom == other.shape.top:
        return dot(other.position, direction) - fabs(local.y) * other.shape.half_height
    return dot(support(other, -direction, &hint), direction)


cdef inline bint is_beside(Shape* mesh, Triangle* triangle, const Placed* other) noexcept nogil:
    """Whether it is so far to the side of a smooth triangle that a neighbour must carry it."""
    cdef V3 corner, outward
    cdef double lean = BEND_SAFETY * triangle.bend * other.radius + SLOP, distance
    for k in range(3):
        corner = mesh.vertices[triangle.corner[k]]
        outward = cross(mesh.vertices[triangle.corner[(k + 1) % 3]] - corner, triangle.normal)
        distance = core_below(other, outward) - dot(corner, outward)
        if distance > 0 and distance * distance > lean * lean * squared(outward):
            return True
    return False


cdef void meet_triangles(Meeting* meeting) noexcept nogil:
    """Everything is in the mesh's frame. Most triangles are dismissed without a search."""
    cdef const Placed* other = meeting.b
    cdef Shape* mesh = meeting.a.shape
    cdef Placed piece
    cdef Axis face
    cdef V3 corner, center = center_of(other), shift = meeting.travel_b.shift
    cdef double margin, inner = other.shape.inner
    cdef bint smooth
    found = &meeting.contacts.stack
    shift = shift - meeting.travel_a.shift
    triangles_near(meeting.a, meeting.travel_a, other, meeting.travel_b, meeting.margin, found)
    face.witnessed, face.near_a, face.near_b = False, 0, 0
    for i in range(found.size()):
        prefetch(&mesh.triangles[found[0][i]])
        prefetch(&mesh.triangles[found[0][i]].bend)
    for i in range(found.size()):
        for k in range(3):
            prefetch(&mesh.vertices[mesh.triangles[found[0][i]].corner[k]])
    for i in range(found.size()):
        triangle = &mesh.triangles[found[0][i]]
        corner = mesh.vertices[triangle.corner[0]]
        face.normal = triangle.normal * (1 if dot(center - corner, triangle.normal) >= 0 else -1)
        face.separation = core_below(other, face.normal) - other.radius - dot(corner, face.normal)
        margin = meeting.margin + max(closing_along(face.normal, meeting.travel_a,
                                                    meeting.travel_b), 0)
        if face.separation > margin:
            continue
        smooth = (triangle.bend < SMOOTH and face.separation > -0.5 * inner
                  and squared(cross(shift, face.normal)) < inner * inner
                  and meeting.travel_a.swing + meeting.travel_b.swing < inner
                  and (face.separation < inner or is_zero(meeting.travel_a.shift)))
        if smooth and is_beside(mesh, triangle, other):
            continue
        piece = triangle_of(meeting.a, found[0][i])
        if smooth and other.kind == BOX:
            patch = spare_patch(meeting.contacts)
            clip_patch(&piece, other, &face, margin, patch)
            keep_patch(meeting, patch, 0)
        else:
            face.point = farthest(other, -face.normal)
            meet_triangle(meeting, &piece, face, not smooth)
    found.clear()


cdef inline Travel travel_seen_from(const Placed* frame, const Travel* travel) noexcept nogil:
    cdef Travel local = travel[0]
    local.pivot = to_local(frame, local.pivot)
    local.shift, local.turn = unapply(&frame.basis, local.shift), unapply(&frame.basis, local.turn)
    return local


cdef void meet_convex_shape(Meeting* given) noexcept nogil:
    cdef Meeting meeting = given[0]
    cdef Contacts* contacts = given.contacts
    cdef Placed mesh = place(given.a.shape, zero(), columns(V3(1, 0, 0), V3(0, 1, 0), V3(0, 0, 1)))
    cdef Placed other = seen_from(given.a, given.b)
    cdef Travel travel_a = travel_seen_from(given.a, given.travel_a)
    cdef Travel travel_b = travel_seen_from(given.a, given.travel_b)
    meeting.a, meeting.b, meeting.travel_a, meeting.travel_b = &mesh, &other, &travel_a, &travel_b
    meeting.buried.separation, meeting.buried.witnessed = -2 * SLOP, False
    meet_triangles(&meeting)
    if contacts.count == 0 and meeting.buried.witnessed:  # so deep that each triangle gave way
        patch = spare_patch(contacts)
        patch.normal, patch.time, patch.triangle, patch.count = meeting.buried.normal, 0, -1, 1
        patch.points[0].at = meeting.buried.point
        patch.points[0].separation = meeting.buried.separation
        contacts.count = 1
    for i in range(contacts.count):
        patch = &contacts.patches[i]
        patch.normal = apply(&given.a.basis, patch.normal)
        for k in range(patch.count):
            patch.points[k].at = to_world(given.a, patch.points[k].at)
