"""Contacts with a triangle mesh, free of the bumps that its inner edges would give."""
from libc.math cimport fabs

from ..maths.containers cimport prefetch
from ..maths.linear cimport (V3, absolute, apply, columns, cross, dot, is_zero, length, squared,
                             unapply, zero)
from ..shapes.shape cimport BOX, CAPSULE, HULL, MESH, PLANE, SPHERE, Shape, Triangle
from .axis cimport closing_along, find_axis
from .convex cimport (Axis, Memory, Placed, Travel, center_of, farthest, forget, place, seen_from,
                      support, to_local, to_world, triangle_normal, triangle_of)
from .gjk cimport search_axis
from .meeting cimport Contacts, Encounter, approach, spare_patch, sway_of, wind_back
from .nearest cimport over_triangle
from .patch cimport MAX_POINTS, Patch, clip_patch, deepest_of, reduce_patch
from .pieces cimport triangles_near, visit_pieces

include "../tuning.pxi"

cdef const double LEVEL = 2e-3  # rad within which a triangle's corners are level on an axis
cdef const double RISING = 1e-4  # rad by which a neighbour may rise above a contact's plane
cdef const double MESH_RISING = 0.05  # the same between two meshes, which lie face on face
# Cosines within which the patches of neighbouring triangles become one. A round shape needs each
# facet's own normal, or the facets would act as a flat spot on it.
cdef const double SAME_FOR_FLAT = 0.999
cdef const double SAME_FOR_ROUND = 0.999999
cdef const double SMOOTH = 0.3  # the bend below which a triangle pushes only on what is over it


cdef inline bint rises(Shape* mesh, int base, int other, V3 normal, double by) noexcept nogil:
    cdef V3 edge = mesh.vertices[other] - mesh.vertices[base]
    cdef double height = dot(edge, normal)
    return height > 0 and height * height > by * by * squared(edge)


cdef bint is_outermost(const Placed* mesh, int index, V3 direction, double by) noexcept nogil:
    """Whether the mesh can push along `direction` from this triangle.

    It cannot from an edge or a vertex beside which a neighbour rises further that way: pushing
    there is what makes ghost bumps.
    """
    cdef Shape* shape = mesh.shape
    cdef V3 normal = unapply(&mesh.basis, direction)
    cdef int top = 0
    cdef int* corner = shape.triangles[index].corner
    for k in range(1, 3):
        if rises(shape, corner[top], corner[k], normal, 0):
            top = k
    cdef int vertex = corner[top], after = (top + 1) % 3, before = (top + 2) % 3, apex
    cdef bint after_level = not rises(shape, corner[after], vertex, normal, LEVEL)
    cdef bint before_level = not rises(shape, corner[before], vertex, normal, LEVEL)
    if after_level and before_level:
        return True
    if after_level or before_level:
        apex = shape.triangles[index].across[top if after_level else before]
        return apex < 0 or not rises(shape, vertex, apex, normal, by)
    for i in range(shape.ring.start[vertex], shape.ring.start[vertex + 1]):
        if rises(shape, vertex, shape.ring.entries[i], normal, by):
            return False
    return True


cdef inline void add_once(Patch* patch, V3 at, double separation) noexcept nogil:
    """Neighbouring triangles give the same point on what they share."""
    for i in range(patch.count):
        if squared(patch.points[i].at - at) < 1e-10:
            patch.points[i].separation = min(patch.points[i].separation, separation)
            return
    patch.points[patch.count].at, patch.points[patch.count].separation = at, separation
    patch.count += 1


cdef void keep_patch(Meeting* meeting, Patch* patch, double time) noexcept nogil:
    """Adds the spare patch to one with its normal, or else to the list."""
    cdef Contacts* contacts = meeting.contacts
    cdef V3 delay
    cdef double same = SAME_FOR_ROUND
    if meeting.b.kind == BOX or meeting.b.kind == HULL or meeting.b.kind == MESH:
        same = SAME_FOR_FLAT
    if patch.count == 0:
        return
    if time > 0:
        wind_back(meeting, patch, time)
    for i in range(contacts.count):
        other = &contacts.patches[i]
        if dot(other.normal, patch.normal) < same:
            continue
        if deepest_of(patch) < deepest_of(other):
            other.normal, other.triangle = patch.normal, patch.triangle
        if other.count + patch.count > MAX_POINTS:
            reduce_patch(other, sway_of(meeting))
            reduce_patch(patch, sway_of(meeting))
        delay = meeting.travel_b.shift
        delay = delay * (other.time - time)
        for k in range(patch.count):
            add_once(other, patch.points[k].at + delay, patch.points[k].separation)
        return
    contacts.count += 1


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


cdef void clip_above(Encounter* pieces, V3 normal, double floor, Patch* patch) noexcept nogil:
    cdef Axis face
    cdef int kept = 0
    face.normal, face.witnessed, face.near_a, face.near_b = normal, False, 0, 0
    clip_patch(&pieces.a, &pieces.b, &face, pieces.margin, patch)
    for i in range(patch.count):
        patch.points[kept] = patch.points[i]
        kept += patch.points[i].separation >= floor
    patch.count = kept


cdef void clip_to_larger(Meeting* meeting, Encounter* pieces, Patch* patch) noexcept nogil:
    """Rests one mesh's triangle on the face of the larger mesh's.

    Triangles that already cross do not show the way out. It is the front of a closed mesh, and the
    side of an open one where the other's centre is.
    """
    cdef bint first = meeting.a.shape.outer >= meeting.b.shape.outer
    cdef Placed* face = &pieces.a if first else &pieces.b
    cdef const Placed* small = meeting.b if first else meeting.a
    cdef V3 normal = triangle_normal(face)
    cdef double side = dot(normal, pieces.axis.normal) * (1 if first else -1)
    cdef double floor = -2 * pieces.b.radius
    if pieces.axis.separation < -pieces.b.radius:
        side = 1 if face.shape.closed else dot(center_of(small) - center_of(face), normal)
        floor = -2 * small.shape.inner
    clip_above(pieces, normal if (side > 0) == first else -normal, floor, patch)


cdef void clip_to_triangle(Encounter* pieces, Axis face, Patch* patch) noexcept nogil:
    """The points straight over the triangle, but none deeper than the shapes truly overlap."""
    cdef double floor = min(1.5 * pieces.axis.separation, 0) - 2 * SLOP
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
                    RISING + pieces.time * length(meeting.travel_a.turn)):
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    else:
        clip_to_triangle(&pieces, face_axis(&pieces.a, &pieces.b) if pieces.time else face, patch)
        if pieces.axis.separation < meeting.buried.separation:
            meeting.buried = pieces.axis
            meeting.buried.normal = face.normal
    keep_patch(meeting, patch, pieces.time)


cdef inline bint faces_away(const Placed* triangle, V3 direction) noexcept nogil:
    """Whether it would push with its inner side, which would hold a sunken solid under."""
    cdef double facing = dot(triangle_normal(triangle), direction)
    return triangle.shape.closed and (facing if triangle.shape.inside_out else -facing) > 0.5


cdef bint meet_two_triangles(void* context, const Placed* a, const Placed* b) noexcept nogil:
    cdef Meeting* meeting = <Meeting*>context
    cdef Encounter pieces
    cdef Memory memory
    cdef V3 normal
    cdef double by
    cdef bint first
    forget(&memory)
    pieces.a, pieces.b = a[0], b[0]
    pieces.b.radius = min(MESH_SKIN, 0.02 * min(a.shape.outer, b.shape.outer))
    search_axis(&pieces.a, &pieces.b, meeting.reach, &memory, &pieces.axis)
    if not approach(meeting, &pieces, True, &memory):
        return True
    by = MESH_RISING + pieces.time * (length(meeting.travel_a.turn) + length(meeting.travel_b.turn))
    patch = spare_patch(meeting.contacts)
    first = a.shape.outer >= b.shape.outer
    if pieces.axis.separation >= -pieces.b.radius and faces_away(
            &pieces.b if first else &pieces.a,
            -pieces.axis.normal if first else pieces.axis.normal):
        return True
    if (is_outermost(meeting.a, a.triangle, pieces.axis.normal, by)
            and is_outermost(meeting.b, b.triangle, -pieces.axis.normal, by)):
        for side in range(2):
            normal = triangle_normal(&pieces.b if side else &pieces.a)
            if squared(cross(normal, pieces.axis.normal)) < MESH_RISING * MESH_RISING:
                pieces.axis.normal = normal if dot(normal, pieces.axis.normal) > 0 else -normal
                break
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    else:
        clip_to_larger(meeting, &pieces, patch)
    keep_patch(meeting, patch, pieces.time)
    return True


cdef bint meet_plane(void* context, const Placed* triangle, const Placed* plane) noexcept nogil:
    cdef Meeting* meeting = <Meeting*>context
    cdef Encounter pieces
    pieces.a, pieces.b = triangle[0], plane[0]
    find_axis(triangle, plane, meeting.reach, NULL, &pieces.axis)
    if approach(meeting, &pieces, False, NULL):
        patch = spare_patch(meeting.contacts)
        clip_patch(triangle, plane, &pieces.axis, pieces.margin, patch)
        keep_patch(meeting, patch, 0)
    return True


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
    cdef double lean = 1.5 * triangle.bend * other.radius + SLOP, distance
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


cdef void meet_mesh(Meeting* meeting) noexcept nogil:
    if meeting.b.kind == MESH or meeting.b.kind == PLANE:
        visit_pieces(meeting.a, meeting.travel_a, meeting.b, meeting.travel_b, meeting.margin,
                     &meeting.contacts.stack,
                     meet_two_triangles if meeting.b.kind == MESH else meet_plane, meeting)
    else:
        meet_convex_shape(meeting)
